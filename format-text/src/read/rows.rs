//! Finds the rows and cells of a chunk, a cache-sized block at a time.

use memchr::memchr2;
use pilaster_encoding::text::{Index, Span};
use pilaster_scan::{Error, Result};

use super::chunk::{Chunk, after_line_end};
use super::losses::{Loss, Losses};
use super::open_csv;
use crate::dialect::{Dialect, Family};

const BLOCK_BYTES: usize = 32 << 10;
/// This bounds memory where short lines stand for wide rows.
pub const MOST_CELLS: usize = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Row {
    /// Where its line starts.
    pub line_start: u32,
    /// Where its first field starts.
    pub start: u32,
    /// The place of its first field among the field ends.
    pub first: u32,
    pub width: u32,
}

/// How many fields a row should have, and what becomes of one that has not.
#[derive(Debug, Clone, Copy)]
pub struct RowShape {
    pub width: usize,
    pub pads_short: bool,
    pub cuts_long: bool,
    pub last_takes_rest: bool,
}

/// The rows of the current block.
pub struct Rows<'a> {
    dialect: &'a Dialect,
    block_bytes: usize,
    most_rows: usize,
    /// Where the next block starts.
    pub next: usize,
    index: Index,
    pub rows: Vec<Row>,
    /// The width of every row, if they have the same one and none was left out.
    uniform: Option<usize>,
}

impl<'a> Rows<'a> {
    /// The rows from `start`, in blocks that suit a table of `columns`.
    pub fn new(dialect: &'a Dialect, start: usize, columns: usize) -> Self {
        let (block_bytes, most_rows) = (BLOCK_BYTES.max(columns * 256), MOST_CELLS.div_ceil(columns.max(1)));
        Self { dialect, block_bytes, most_rows, next: start, index: Index::default(), rows: Vec::new(), uniform: None }
    }

    /// Moves to the next block, if there is one. After an error, the rows are those that could be made out.
    pub fn advance(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let (start, end, mut size) = (self.next, chunk.rows.end, self.block_bytes);
        self.rows.clear();
        if start >= end {
            return Ok(false);
        }
        loop {
            self.index.scan(&chunk.text, start..end.min(start + size), &self.dialect.syntax(), false);
            if self.index.rows > self.most_rows && size == self.block_bytes {
                size = self.most_rows;
                continue;
            }
            if self.index.rows > 0 {
                break;
            }
            if start + size >= end {
                return Err(chunk.locate(unclosed_quote(), self.index.ends.last().map_or(start, |&end| end as usize)));
            }
            size = 2 * size + 1;
        }
        self.list_rows(&chunk.text[..end]);
        if self.dialect.family == Family::OpenCsv {
            self.uniform = None;
            open_csv::split_fields(chunk, self.dialect, &mut self.rows, &mut self.index.ends)?;
        }
        self.check_trailers(chunk).map(|()| true)
    }

    fn list_rows(&mut self, text: &[u8]) {
        let (ends, delimiter) = (&mut self.index.ends, self.dialect.delimiter());
        let ends_row = |end: &u32| text[*end as usize] != delimiter;
        ends.truncate(ends.iter().rposition(ends_row).map_or(0, |last| last + 1));
        let width = ends.len() / self.index.rows;
        let (mut next, mut is_uniform) = (self.next as u32, width * self.index.rows == ends.len());
        self.rows.extend(ends.chunks_exact(width).enumerate().map(|(row, fields)| {
            is_uniform &= ends_row(&fields[width - 1]);
            let start = std::mem::replace(&mut next, after_line_end(text, fields[width - 1] as usize) as u32);
            Row { line_start: start, start, first: (row * width) as u32, width: width as u32 }
        }));
        self.uniform = is_uniform.then_some(width);
        if !is_uniform {
            self.rows.clear();
            let mut first = 0;
            next = self.next as u32;
            for (last, &end) in (0..).zip(ends.iter()).filter(|(_, end)| ends_row(end)) {
                self.rows.push(Row { line_start: next, start: next, first, width: last + 1 - first });
                (first, next) = (last + 1, after_line_end(text, end as usize) as u32);
            }
        }
        self.next = next as usize;
    }

    /// Text after a closing quote shows that the opening one was data, and may have swallowed rows.
    fn check_trailers(&self, chunk: &Chunk) -> Result<()> {
        let ends_field = |at: &usize| {
            let next = chunk.text[*at..].iter().find(|&&byte| byte == self.dialect.delimiter() || byte != b' ');
            next.is_some_and(|&byte| matches!(byte, b'\n' | b'\r') || byte == self.dialect.delimiter())
        };
        let mut trailers = self.index.trailers.iter().map(|&at| at as usize).take_while(|&at| at < self.next);
        let Some(at) = trailers.find(|at| !ends_field(at)) else { return Ok(()) };
        let row = self.rows.iter().rfind(|row| row.start as usize <= at).map_or(at, |row| row.start as usize);
        let error = Error::bad_value("a quoted field has text after its closing quote").with_help(
            r"double the quotes within it, give --escape '\' if they are escaped, or --quote none if they are data",
        );
        Err(chunk.locate(error, row))
    }

    /// Leaves out blank lines and checks the width of the other rows.
    pub fn apply(&mut self, shape: RowShape, chunk: &Chunk, losses: &mut Losses) -> Result<()> {
        let skips_blanks = match self.dialect.family {
            Family::Csv => shape.width > 1,
            family => family == Family::Json,
        };
        if self.uniform == Some(shape.width) && self.dialect.family != Family::Json {
            return Ok(());
        }
        let listed = self.rows.len();
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|&row| {
            !(skips_blanks && row.width == 1 && self.field(row, 0).of(&chunk.text).trim_ascii().is_empty())
        });
        self.uniform = self.uniform.filter(|_| rows.len() == listed);
        for row in rows.iter().filter(|row| row.width as usize != shape.width) {
            let (first, width) = (row.first as usize, row.width as usize);
            let loss = if width < shape.width { Loss::ShortRow } else { Loss::LongRow };
            if loss == Loss::LongRow && shape.last_takes_rest {
                self.index.ends[first + shape.width - 1] = self.index.ends[first + width - 1];
            } else if loss == Loss::ShortRow
                || (shape.width..width).any(|extra| self.field(*row, extra).len() > usize::from(self.dialect.padded))
            {
                if !(if loss == Loss::ShortRow { shape.pads_short } else { shape.cuts_long }) {
                    return Err(chunk.locate(wrong_width(width, shape.width), row.line_start as usize));
                }
                losses.add(loss, 1);
            }
        }
        self.rows = rows;
        Ok(())
    }

    /// A field as it stands in the text, or NULL if the row is too short to have it.
    #[inline(always)]
    pub fn field(&self, row: Row, column: usize) -> Span {
        let at = row.first as usize + column;
        match column {
            _ if column >= row.width as usize => Span::NULL,
            0 => Span { start: row.start, end: self.index.ends[at] },
            _ => Span { start: self.index.ends[at - 1] + 1, end: self.index.ends[at] },
        }
    }

    /// The cells of one column. CSV has its NULLs marked and its quotes taken off.
    pub fn column(&self, column: usize, text: &mut Vec<u8>, cells: &mut Vec<Span>) {
        cells.clear();
        match self.uniform {
            Some(width) if (1..width).contains(&column) => {
                let rows = self.index.ends.chunks_exact(width);
                cells.extend(rows.map(|ends| Span { start: ends[column - 1] + 1, end: ends[column] }));
            }
            _ => cells.extend(self.rows.iter().map(|&row| self.field(row, column))),
        }
        if self.dialect.padded && column > 0 {
            cells.iter_mut().filter(|cell| cell.of(text).starts_with(b" ")).for_each(|cell| cell.start += 1);
        }
        if let (Family::Csv | Family::OpenCsv, Some(null)) = (self.dialect.family, &self.dialect.null) {
            mark_nulls(text, cells, null);
        }
        self.unquote(text, cells);
    }

    pub fn unquote(&self, text: &mut Vec<u8>, cells: &mut [Span]) {
        match self.dialect.quote {
            _ if self.dialect.family != Family::Csv || !self.index.has_quotes => {}
            Some(quote) if !self.index.has_escapes => {
                for cell in cells {
                    let quoted = u32::from(text.get(cell.start as usize) == Some(&quote));
                    *cell = Span { start: cell.start + quoted, end: cell.end - quoted };
                }
            }
            _ => cells.iter_mut().for_each(|cell| *cell = unescape(text, *cell, self.dialect)),
        }
    }
}

pub fn mark_nulls(text: &[u8], cells: &mut [Span], null: &[u8]) {
    let Some(first) = null.first() else {
        return cells.iter_mut().for_each(|cell| *cell = if cell.is_empty() { Span::NULL } else { *cell });
    };
    let is_null = |cell: &&mut Span| text.get(cell.start as usize) == Some(first) && cell.of(text) == null;
    cells.iter_mut().filter(is_null).for_each(|cell| *cell = Span::NULL);
}

/// A CSV cell without its quotes and escapes. If it has any inside, that is a copy at the end of `text`.
#[inline]
fn unescape(text: &mut Vec<u8>, cell: Span, dialect: &Dialect) -> Span {
    let quote = dialect.quote.filter(|quote| cell.of(text).first() == Some(quote));
    let Some(either) = quote.or(dialect.escape).filter(|_| !cell.is_null()) else { return cell };
    let mut rest = cell.range();
    if let Some(quote) = quote {
        rest =
            rest.start + 1..rest.start + text[rest.clone()].iter().rposition(|&byte| byte == quote).unwrap_or(0).max(1);
    }
    let (start, inner) = (text.len(), Span::new(rest.start, rest.end));
    while let Some(at) = memchr2(either, dialect.escape.unwrap_or(either), &text[rest.clone()]) {
        let at = rest.start + at;
        // An escape before an ordinary byte is data, as in a Windows path.
        let next = text[at + 1..rest.end].first().copied();
        let escapes = next.is_some()
            && [dialect.quote, dialect.escape, Some(dialect.delimiter()), Some(b'\n'), Some(b'\r')].contains(&next);
        text.extend_from_within(rest.start..at);
        text.push(text[at + usize::from(escapes)]);
        rest.start = at + 1 + usize::from(escapes);
    }
    if text.len() == start {
        return inner;
    }
    text.extend_from_within(rest);
    Span::new(start, text.len())
}

pub fn unclosed_quote() -> Error {
    Error::truncated("a quote is never closed").with_help("if quotes are data and the file is whole, give --quote none")
}

fn wrong_width(found: usize, wanted: usize) -> Error {
    let fields = if found == 1 { "field" } else { "fields" };
    Error::bad_value(format!("the row has {found} {fields}, but the table has {wanted}")).with_help(
        "check --delimiter, drop lines that are no rows with --skip-header-lines or --skip-footer-lines, \
         or give --on-bad-cell null to pad short rows and cut long ones",
    )
}
