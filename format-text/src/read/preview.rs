//! The first rows of delimited text, and what they say about its delimiter, title and header.

use std::collections::HashSet;

use pilaster_encoding::text::Span;
use pilaster_scan::{Error, Result};

use super::chunk::Chunk;
use super::infer::{Kind, Profile};
use super::rows::{Rows, unescape};
use crate::dialect::{Dialect, Family};
use crate::value::Spelling;

const PREVIEW_ROWS: usize = 100;
pub const FEWEST_ROWS: usize = 5;
const MOST_TITLE_ROWS: usize = 20;
const ANY_SPELLING: Spelling = Spelling {
    lenient: true,
    only_java_words: false,
    inferred: true,
    decimal_mark: None,
    doubts_point: false,
    empty_is_text: false,
    date_order: None,
};

pub struct Line {
    /// Where the next one starts.
    pub end: usize,
    /// Without quotes, and trimmed if they had none.
    pub cells: Vec<Vec<u8>>,
    /// Each delimiter has a space after it, unless the field is empty or quoted.
    is_padded: bool,
    has_padding: bool,
}

impl Line {
    fn new(rows: &Rows, at: usize, dialect: &Dialect, text: &mut Vec<u8>) -> Self {
        let row = rows.rows[at];
        let mut raw: Vec<_> = (0..row.width as usize).map(|column| rows.field(row, column)).collect();
        let has_space = |cell: &Span| cell.of(text).starts_with(b" ");
        let needs_none = |cell: &Span| cell.is_empty() || cell.of(text).first() == dialect.quote.as_ref();
        let is_padded = raw[1..].iter().all(|cell| has_space(cell) || needs_none(cell));
        let has_padding = raw[1..].iter().any(has_space);
        raw[1..].iter_mut().for_each(|cell| cell.start += u32::from(dialect.padded && has_space(cell)));
        let unquoted = |&cell| if dialect.family == Family::Csv { unescape(text, cell, dialect) } else { cell };
        let cells: Vec<_> = raw.iter().map(unquoted).collect();
        let cells = cells
            .iter()
            .zip(raw)
            .map(|(cell, raw)| if *cell == raw { raw.of(text).trim_ascii() } else { cell.of(text) });
        let end = rows.rows.get(at + 1).map_or(rows.next, |next| next.line_start as usize);
        Self { end, cells: cells.map(Vec::from).collect(), is_padded, has_padding }
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_blank(&self) -> bool {
        self.cells.len() == 1 && self.filled() == 0
    }
}

pub struct Preview {
    pub lines: Vec<Line>,
    /// What is wrong with the quotes, if anything.
    pub error: Option<Error>,
}

fn kind_of<'a>(cells: impl IntoIterator<Item = &'a Vec<u8>>) -> Kind {
    let mut profile = Profile::default();
    cells.into_iter().for_each(|cell| profile.observe(cell, &ANY_SPELLING));
    profile.kind
}

fn is_typed(kind: Kind) -> bool {
    !matches!(kind, Kind::Nothing | Kind::Text)
}

impl Preview {
    pub fn new(sample: &mut Chunk, dialect: &Dialect) -> Self {
        let (mut rows, mut lines, length) = (Rows::new(dialect, sample.rows.start, 1), Vec::new(), sample.text.len());
        let error = loop {
            let step = rows.advance(sample);
            lines.extend(
                (0..rows.rows.len().min(PREVIEW_ROWS)).map(|at| Line::new(&rows, at, dialect, &mut sample.text)),
            );
            if !matches!(step, Ok(true)) || lines.len() >= FEWEST_ROWS {
                break step.err();
            }
        };
        sample.text.truncate(length);
        Self { lines, error }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Line> + Clone {
        self.lines.iter().filter(|line| !line.is_blank())
    }

    /// The commonest number of fields, and the larger of two that are as common.
    fn usual_width(&self) -> usize {
        let widths = self.rows().map(|line| line.cells.len());
        let distinct: HashSet<usize> = widths.clone().collect();
        distinct
            .into_iter()
            .max_by_key(|&width| (widths.clone().filter(|&other| other == width).count(), width))
            .unwrap_or(0)
    }

    fn column_kind(&self, first_line: usize, column: usize) -> Kind {
        kind_of(self.lines[first_line..].iter().filter_map(|line| line.cells.get(column)))
    }

    /// The line where the table starts, which is its header if there are titles above it.
    pub fn table_start(&self) -> usize {
        let (width, first) = (self.usual_width(), self.lines.iter().take_while(|line| line.is_blank()).count());
        let is_full = |line: &Line| line.cells.len() >= width && line.filled() > (width / 2).max(1);
        // A header with an empty first name, as data frames write, is no title.
        let is_title = |line: &Line| !is_full(line) && (line.filled() == 0 || !line.cells[0].is_empty());
        let has_values = |line: &Line| line.cells.iter().any(|cell| is_typed(kind_of([cell])));
        let is_header = |at: &usize| {
            let (above, line) = (&self.lines[first..*at], &self.lines[*at]);
            let after_gap =
                above.last().is_some_and(|last| last.filled() == 0) && above.iter().all(|line| line.filled() < width);
            let over_values = || (0..width).any(|column| is_typed(self.column_kind(at + 1, column)));
            is_full(line) && !has_values(line) && (after_gap || above.iter().all(is_title) && over_values())
        };
        let looks_like_header =
            self.lines.get(first).is_none_or(|line| is_full(line) && !has_values(line) && line.filled() == width);
        let mut candidates = first + 1..self.lines.len().min(first + MOST_TITLE_ROWS);
        candidates.find(is_header).filter(|_| !looks_like_header).unwrap_or(first)
    }

    /// Whether the line at `at` has the values that those below it have, rather than names.
    pub fn is_data(&self, at: usize) -> bool {
        let Some(line) = self.lines.get(at) else { return false };
        let kinds =
            line.cells.iter().enumerate().map(|(column, cell)| (kind_of([cell]), self.column_kind(at + 1, column)));
        let kinds: Vec<(Kind, Kind)> = kinds.collect();
        let has_name = kinds.iter().any(|&(own, below)| own == Kind::Text && is_typed(below));
        // A pivot table has years above columns of other numbers.
        let is_year = |cell: &Vec<u8>| cell.len() == 4 && (&b"1800"[..]..&b"2200"[..]).contains(&&cell[..]);
        let typed = || (0..kinds.len()).filter(|&column| is_typed(kinds[column].0));
        let has_others = |column: usize| {
            self.lines[at + 1..]
                .iter()
                .filter_map(|line| line.cells.get(column))
                .any(|cell| !cell.is_empty() && !is_year(cell))
        };
        let has_years = typed().all(|column| is_year(&line.cells[column])) && typed().any(has_others);
        !has_name
            && !has_years
            && kinds.iter().any(|&(own, below)| is_typed(own) && (own == below || below == Kind::Nothing))
    }

    /// How well the delimiter fits: whether the quotes are sound, and how many rows are as wide as the first.
    fn fit(&self, wanted_width: Option<usize>) -> Option<(bool, bool, usize)> {
        let table = &self.lines[self.table_start()..];
        let width = table.first().map(|line| line.cells.len()).filter(|&width| width > 1)?;
        let agreeing = table.iter().filter(|line| line.cells.len() == width).count();
        Some((self.error.is_none(), wanted_width == Some(width), 1000 * agreeing / self.rows().count().max(1)))
    }

    /// Whether the header and every row have a space after each delimiter.
    fn is_padded(&self) -> bool {
        let table = &self.lines[self.table_start()..];
        table.iter().all(|line| line.is_padded)
    }
}

/// Chooses the delimiter of CSV, or of Hive text that lacks Hive's own. `width` is that of a declared schema.
pub fn sniff_delimiter(sample: &mut Chunk, dialect: &mut Dialect, width: Option<usize>) {
    let start = &sample.text[sample.rows.clone()][..sample.rows.len().min(1 << 16)];
    let is_hive = dialect.family == Family::Hive;
    if is_hive && (width == Some(1) || start.contains(&dialect.delimiter())) {
        return;
    }
    // Of two that fit alike, the later wins. Text of one column is likelier to have commas in it than tabs.
    let candidates: &[u8] = if is_hive && width.is_none() { b"\t" } else { b"|,;\t" };
    let is_free =
        |byte: &u8| !dialect.separators[1..3].contains(byte) && ![dialect.quote, dialect.escape].contains(&Some(*byte));
    let present: Vec<u8> = candidates.iter().copied().filter(|byte| start.contains(byte) && is_free(byte)).collect();
    if !is_hive && present.iter().all(|&byte| byte == dialect.delimiter()) {
        return;
    }
    let fit = |byte: u8| {
        let mut candidate = dialect.clone();
        candidate.separators[0] = byte;
        let fit = Preview::new(sample, &candidate).fit(width)?;
        let (_, is_wanted, agreement) = fit;
        let is_sure = if width.is_some() { is_wanted } else { agreement == 1000 };
        (!is_hive || is_sure).then_some((fit, byte))
    };
    if let Some((_, byte)) = present.into_iter().filter_map(fit).max_by_key(|(fit, _)| *fit) {
        dialect.separators[0] = byte;
    }
}

/// The preview under the final dialect. It finds out whether CSV with a header has spaces after its delimiters.
pub fn settle_padding(sample: &mut Chunk, dialect: &mut Dialect, may_have_header: bool) -> Result<Preview> {
    let mut preview = Preview::new(sample, dialect);
    let first_is_padded =
        preview.lines.get(preview.table_start()).is_some_and(|line| line.is_padded && line.has_padding);
    if dialect.family == Family::Csv && may_have_header && first_is_padded && dialect.delimiter() != b' ' {
        let padded = Dialect { padded: true, ..dialect.clone() };
        let second = Preview::new(sample, &padded);
        if second.is_padded() {
            (preview, *dialect) = (second, padded);
        }
    }
    match preview.error.take() {
        Some(error) if preview.lines.is_empty() => Err(error),
        _ => Ok(preview),
    }
}
