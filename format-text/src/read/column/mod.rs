//! Builds arrays from cells, one column of a block at a time.

mod floats;
mod nested;
mod nesting;
mod scalar;
mod strings;
mod typed;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use arrow_schema::{DataType, Field};
use pilaster_encoding::text::{Numbers, Span};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::{Error, Projection, Result};

pub use self::nesting::Nesting;
use super::losses::{Losses, shown};
use crate::dialect::Dialect;
use crate::value::number::mark_shown_by;
use crate::value::{Cause, Spelling, is_usual_null};

pub trait Column {
    /// Adds a row for each cell. It may change `cells` and append to `text`.
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch);

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)>;
}

/// Space that all columns share, so that it stays in cache.
#[derive(Default)]
pub struct Scratch {
    numbers: Numbers,
    misses: Vec<u32>,
    words: [Vec<u32>; 3],
}

/// How the cells of a column are written.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// The separators, escape and NULL marker within a cell.
    pub dialect: &'a Dialect,
    pub nesting: Nesting,
    pub spelling: Spelling,
    /// The NULL marker, which a typed column also takes from between quotes.
    pub null: &'a [u8],
    /// A guess at the rows to come.
    pub capacity: usize,
    /// As in Hive, a map from JSON has each key once.
    pub merges_keys: bool,
}

/// A column of the `projection` of `field`.
pub fn column<'a>(field: &Field, projection: &Projection, rules: Rules<'a>) -> Result<Box<dyn Column + 'a>> {
    let built = match field.data_type() {
        data_type if data_type.is_nested() => nested::column(field, projection, rules),
        DataType::Utf8 | DataType::Binary => Ok(strings::column(field, rules)),
        _ => typed::column(field, rules),
    };
    Ok(nesting::undone_before(built?, field.data_type(), rules))
}

/// The rows that are NULL, in any order.
#[derive(Default)]
struct NullRows(Vec<u32>);

impl NullRows {
    fn push(&mut self, row: usize) {
        self.0.push(row as u32);
    }

    fn buffer(&self, rows: usize) -> Option<NullBuffer> {
        self.0.first()?;
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        self.0.iter().for_each(|&row| valid.set_bit(row as usize, false));
        Some(valid.finish().into())
    }
}

const OR_NULL: &str = "give --on-bad-cell null to make such cells NULL";

/// The error for a cell that does not fit `field`, and the way out.
fn describe(cell: &[u8], cause: Cause, field: &Field) -> (Error, String) {
    let (value, name) = (shown(cell), type_text(field));
    let (message, help) = match cause {
        Cause::Unreadable => {
            let help = match cell.trim_ascii() {
                word if is_usual_null(word) => {
                    format!("give --null '{}' if it means NULL", String::from_utf8_lossy(word))
                }
                number if field.data_type().is_numeric() && mark_shown_by(number) == Some(b',') => {
                    "give --decimal-comma if that is what it has".into()
                }
                _ => format!("declare another type, or {OR_NULL}"),
            };
            (format!("{value} is not a valid {name}"), help)
        }
        Cause::OutOfRange => {
            (format!("{value} is out of range for {name}"), format!("declare a wider type, or {OR_NULL}"))
        }
        Cause::Inexact => (
            format!("{value} would be cut or rounded as {name}"),
            "declare a wider type, or give --on-bad-cell null to cut or round it as Hive does".into(),
        ),
        Cause::AmbiguousDate => (
            format!("{value} is ambiguous: it may start with the day or the month"),
            "give --date-order day-first or --date-order month-first".into(),
        ),
        Cause::AmbiguousComma => (
            format!("{value} is ambiguous: its mark may be for decimals or for thousands"),
            "give --decimal-comma or --decimal-point".into(),
        ),
        Cause::Zoned => (
            format!("{value} has an offset from UTC, which {name} cannot hold"),
            "declare the column as timestamp with local time zone".into(),
        ),
        Cause::NotUtf8 if cell.starts_with(b"\"") && cell.ends_with(b"\"\xff") => {
            (format!("{} has half a surrogate pair", shown(&cell[..cell.len() - 1])), OR_NULL.into())
        }
        Cause::NotUtf8 => {
            (format!("{value} is not UTF-8"), "name the encoding with --encoding, such as gbk or windows-1252".into())
        }
    };
    let error = Error::bad_value(message);
    // No wider type helps with these.
    let is_final = matches!(cause, Cause::NotUtf8);
    (if is_final { error.with_help(&help) } else { error }, help)
}
