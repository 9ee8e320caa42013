//! How a value sits within the value around it: its NULL marker, escapes and separators.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use memchr::{memchr, memchr2};
use pilaster_encoding::text::Span;
use pilaster_scan::Result;

use super::{Column, Rules, Scratch};
use crate::dialect::Dialect;
use crate::read::json;
use crate::read::losses::Losses;
use crate::read::rows::mark_nulls;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// A cell that is ready to parse. If its type is nested, it holds JSON.
    Cell,
    /// Hive's layout, with the level whose separator divides this value's parts.
    Level(usize),
    Json,
}

impl Nesting {
    /// The nesting of a value `levels` further in.
    pub fn inside(self, levels: usize) -> Self {
        match self {
            Self::Level(level) => Self::Level(level + levels),
            Self::Cell | Self::Json => Self::Json,
        }
    }

    /// Marks the NULLs among `cells`. If they have no parts, it also takes off their escapes and quotes.
    pub fn undo(self, text: &mut Vec<u8>, cells: &mut [Span], dialect: &Dialect, data_type: &DataType, inferred: bool) {
        match self {
            Self::Level(_) => {
                mark_nulls(text, cells, dialect.null.as_deref().unwrap_or_default());
                if let Some(escape) = dialect.escape.filter(|_| !data_type.is_nested()) {
                    cells.iter_mut().for_each(|cell| unescape(text, cell, escape));
                }
            }
            // An inferred number that turns up in quotes is a string after all.
            Self::Json if !data_type.is_nested() => {
                json::unquote(text, cells, inferred && (data_type.is_numeric() || *data_type == DataType::Boolean));
            }
            Self::Json | Self::Cell => {}
        }
    }
}

fn unescape(text: &mut Vec<u8>, cell: &mut Span, escape: u8) {
    if memchr(escape, cell.of(text)).is_none() {
        return;
    }
    let (start, mut positions) = (text.len(), cell.range());
    while let Some(at) = positions.next() {
        let escaped = if text[at] == escape { positions.next().map(|next| text[next]) } else { None };
        text.push(match escaped {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            other => other.unwrap_or(text[at]),
        });
    }
    *cell = Span::new(start, text.len());
}

/// Splits `cell` at its first `separator` that is not escaped. Without one, the second part is NULL.
#[inline]
pub fn split_once(text: &[u8], cell: Span, separator: u8, escape: Option<u8>) -> (Span, Span) {
    let (bytes, mut from) = (cell.of(text), 0);
    while let Some(at) = bytes.get(from..).and_then(|rest| memchr2(separator, escape.unwrap_or(separator), rest)) {
        if bytes[from + at] == separator {
            let end = cell.start + (from + at) as u32;
            return (Span { end, ..cell }, Span { start: end + 1, ..cell });
        }
        from += at + 2;
    }
    (cell, Span::NULL)
}

struct Undone<'a> {
    inner: Box<dyn Column + 'a>,
    data_type: DataType,
    rules: Rules<'a>,
}

/// `inner` behind [`Nesting::undo`].
pub fn undone_before<'a>(inner: Box<dyn Column + 'a>, data_type: &DataType, rules: Rules<'a>) -> Box<dyn Column + 'a> {
    if rules.nesting == Nesting::Cell { inner } else { Box::new(Undone { inner, data_type: data_type.clone(), rules }) }
}

impl Column for Undone<'_> {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch) {
        self.rules.nesting.undo(text, cells, self.rules.dialect, &self.data_type, self.rules.spelling.inferred);
        self.inner.push(text, cells, scratch);
    }

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        self.inner.finish()
    }
}
