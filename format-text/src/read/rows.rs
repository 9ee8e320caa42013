//! Finds the rows and cells of a chunk, a cache-sized block at a time.

use arrow_schema::{DataType, Fields};
use memchr::memchr2;
use pilaster_encoding::simd::vectorized;
use pilaster_encoding::text::{Index, Span, gather};
use pilaster_scan::limits;
use pilaster_scan::{Error, Result};

use super::chunk::{Chunk, after_line_end};
use super::losses::{Loss, Losses};
use super::open_csv;
use crate::dialect::{Dialect, Family};

const BLOCK_BYTES: usize = 32 << 10;
/// This bounds memory where short lines stand for wide rows.
pub const MOST_CELLS: usize = 4 << 20;

/// The cells that a value takes even if it is NULL: one for each field of a struct.
pub fn cells_of(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => cells_in(fields).max(1),
        _ => 1,
    }
}

pub fn cells_in(fields: &Fields) -> usize {
    fields.iter().map(|field| cells_of(field.data_type())).sum()
}

#[derive(Debug, Clone, Copy, Default)]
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
    /// Where the index ends, and its field ends that lie in the row after the block.
    scanned: usize,
    unfinished: Vec<u32>,
    pub rows: Vec<Row>,
    /// The width of every row, if they have the same one and none was left out.
    uniform: Option<usize>,
    /// The columns that may have a quoted cell in this block, in order. `None` stands for all.
    quoted: Option<Vec<usize>>,
    /// The column and the row's first field of each cell that has more than a pair of quotes to take off, in order.
    escaped: Vec<(u32, u32)>,
}

impl<'a> Rows<'a> {
    /// The rows from `start`, in blocks that suit a table of `columns`, with those inside structs.
    pub fn new(dialect: &'a Dialect, start: usize, columns: usize) -> Self {
        let (block_bytes, most_rows) = (BLOCK_BYTES.max(columns * 256), MOST_CELLS.div_ceil(columns.max(1)));
        Self {
            dialect,
            block_bytes,
            most_rows,
            next: start,
            index: Index::default(),
            scanned: start,
            unfinished: Vec::new(),
            rows: Vec::new(),
            uniform: None,
            quoted: None,
            escaped: Vec::new(),
        }
    }

    /// The same rows in blocks of another size.
    pub fn in_blocks_of(self, bytes: usize) -> Self {
        Self { block_bytes: bytes, ..self }
    }

    /// Moves to the next block, if there is one. After an error, the rows are those that could be made out.
    pub fn advance(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let (start, end, mut size) = (self.next, chunk.rows.end, self.block_bytes);
        if start >= end {
            self.rows.clear();
            return Ok(false);
        }
        loop {
            self.scanned = end.min(start + size);
            self.index.scan(&chunk.text, start..self.scanned, &self.dialect.syntax(), false);
            if self.index.rows > self.most_rows {
                let mut row_ends =
                    self.index.ends.iter().filter(|&&end| chunk.text[end as usize] != self.dialect.delimiter());
                size = row_ends.nth(self.most_rows - 1).map_or(1, |&end| end as usize + 1 - start);
                continue;
            }
            if self.index.rows > 0 {
                break;
            }
            check_width(self.index.ends.len())
                .inspect_err(|_| self.rows.clear())
                .map_err(|error| chunk.locate(error, start))?;
            if start + size >= end {
                self.rows.clear();
                return Err(chunk.locate(unclosed_quote(), self.index.ends.last().map_or(start, |&end| end as usize)));
            }
            size = 2 * size + 1;
        }
        self.list_rows(&chunk.text[..end]);
        if self.dialect.family == Family::OpenCsv {
            self.uniform = None;
            open_csv::split_fields(chunk, self.dialect, &mut self.rows, &mut self.index.ends)?;
        }
        if self.index.ends.len() > limits::COLUMNS.most
            && let Some(&widest) = self.rows.iter().max_by_key(|row| row.width)
        {
            check_width(widest.width as usize)
                .inspect_err(|_| self.rows.clear())
                .map_err(|error| chunk.locate(error, widest.line_start as usize))?;
        }
        if self.dialect.family == Family::Csv {
            self.find_quoted(&chunk.text);
            self.find_escaped();
        }
        self.check_trailers(chunk).map(|()| true)
    }

    fn list_rows(&mut self, text: &[u8]) {
        let (ends, delimiter) = (&mut self.index.ends, self.dialect.delimiter());
        let ends_row = |end: &u32| text[*end as usize] != delimiter;
        self.unfinished = ends.split_off(ends.iter().rposition(ends_row).map_or(0, |last| last + 1));
        let width = ends.len() / self.index.rows;
        let (mut next, mut is_uniform) = (self.next as u32, width * self.index.rows == ends.len());
        self.rows.resize(self.index.rows, Row::default());
        for (row, first) in self.rows.iter_mut().zip((0..).step_by(width)) {
            let end = ends[first + width - 1] as usize;
            *row = Row { line_start: next, start: next, first: first as u32, width: width as u32 };
            next = end as u32 + 1;
            if text[end] != b'\n' {
                (is_uniform, next) = (is_uniform && text[end] == b'\r', after_line_end(text, end) as u32);
            }
        }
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

    /// Quotes tend to keep to a few columns. If those of the last block account for all, the others need no look.
    fn find_quoted(&mut self, text: &[u8]) {
        let (Some(width), Some(quote), false) = (self.uniform, self.dialect.quote, self.dialect.padded) else {
            return self.quoted = (self.index.quoted == 0).then(Vec::new);
        };
        if 2 * self.index.quoted > self.index.ends.len() {
            return self.quoted = None;
        }
        let starts_quoted = |start: usize| usize::from(text.get(start) == Some(&quote));
        let count = |column: usize| {
            self.rows.iter().map(|&row| starts_quoted(self.field(row, column).start as usize)).sum::<usize>()
        };
        let unfinished = std::iter::once(self.next).chain(self.unfinished.iter().map(|&end| end as usize + 1));
        let beyond: usize = unfinished.filter(|&start| start < self.scanned).map(starts_quoted).sum();
        let known = self.quoted.iter().flatten().map(|&column| count(column)).sum::<usize>();
        if known + beyond != self.index.quoted {
            let earlier =
                |column: &usize| self.quoted.as_ref().is_some_and(|quoted| quoted.binary_search(column).is_ok());
            self.quoted = Some((0..width).filter(|column| earlier(column) || count(*column) > 0).collect());
        } else if self.quoted.is_none() {
            self.quoted = Some(Vec::new());
        }
    }

    fn find_escaped(&mut self) {
        let (ends, rows, mut row) = (&self.index.ends, &self.rows, 0);
        self.escaped.clear();
        for &mark in self.index.marks.iter().take_while(|&&mark| (mark as usize) < self.next) {
            row += rows[row + 1..].iter().take_while(|next| next.start <= mark).count();
            let Row { first, width, .. } = rows[row];
            self.escaped
                .push((ends[first as usize..][..width as usize].partition_point(|&end| end < mark) as u32, first));
        }
        self.escaped.sort_unstable();
        self.escaped.dedup();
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
        self.column_of(&self.rows, column, text, cells);
    }

    /// The same for some of the block's rows, in their order.
    pub fn column_of(&self, rows: &[Row], column: usize, text: &mut Vec<u8>, cells: &mut Vec<Span>) {
        let null = self.dialect.null.as_deref().filter(|_| self.dialect.family != Family::Hive);
        cells.clear();
        let Some((first, last)) = rows.first().zip(rows.last()) else { return };
        let fields = first.first as usize..(last.first + last.width) as usize;
        match self.uniform {
            Some(width) if (1..width).contains(&column) && fields.len() == width * rows.len() => {
                gather(&self.index.ends[fields], width, column, cells);
            }
            Some(_) if column == 0 => {
                cells
                    .extend(rows.iter().map(|row| Span { start: row.start, end: self.index.ends[row.first as usize] }));
            }
            _ => cells.extend(rows.iter().map(|&row| self.field(row, column))),
        }
        if self.dialect.padded && column > 0 {
            cells.iter_mut().filter(|cell| cell.of(text).starts_with(b" ")).for_each(|cell| cell.start += 1);
        }
        null.inspect(|null| mark_nulls(text, cells, null));
        if self.dialect.family == Family::Csv {
            self.unquote(rows, column, text, cells);
        }
    }

    fn unquote(&self, rows: &[Row], column: usize, text: &mut Vec<u8>, cells: &mut [Span]) {
        let escaped = &self.escaped[self.escaped.partition_point(|&held| held < (column as u32, rows[0].first))..];
        let (mut row, mut rewritten, last) = (0, Vec::new(), (column as u32, rows[rows.len() - 1].first));
        for &(_, first) in escaped.iter().take_while(|&&held| held <= last) {
            row += rows[row..].iter().take_while(|row| row.first < first).count();
            if rows[row].first == first {
                rewritten.push((row, unescape(text, cells[row], self.dialect)));
            }
        }
        let may_be_quoted = self.quoted.as_ref().is_none_or(|quoted| quoted.binary_search(&column).is_ok());
        if let Some(quote) = self.dialect.quote.filter(|_| may_be_quoted) {
            let text = text.as_slice();
            for cell in &mut *cells {
                let quoted = u32::from(text.get(cell.start as usize) == Some(&quote));
                *cell = Span { start: cell.start + quoted, end: cell.end - quoted };
            }
        }
        rewritten.into_iter().for_each(|(row, cell)| cells[row] = cell);
    }
}

pub fn mark_nulls(text: &[u8], cells: &mut [Span], null: &[u8]) {
    let Some(first) = null.first() else {
        let mark = |cell: &mut Span| *cell = std::hint::select_unpredictable(cell.is_empty(), Span::NULL, *cell);
        return vectorized(
            #[inline(always)]
            || {
                if cells.iter().fold(false, |any, cell| any | cell.is_empty()) {
                    cells.iter_mut().for_each(mark)
                }
            },
        );
    };
    let is_null = |cell: &&mut Span| text.get(cell.start as usize) == Some(first) && cell.of(text) == null;
    cells.iter_mut().filter(is_null).for_each(|cell| *cell = Span::NULL);
}

/// A CSV cell without its quotes and escapes. If it has any inside, that is a copy at the end of `text`.
pub fn unescape(text: &mut Vec<u8>, cell: Span, dialect: &Dialect) -> Span {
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

fn check_width(fields: usize) -> Result<()> {
    limits::COLUMNS.with_way_out("check --delimiter, and that lines end with LF or CR").check("the row", fields)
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
