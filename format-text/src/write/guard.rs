//! Quotes or escapes the cells that would otherwise not read back, and refuses those that cannot be saved.

use pilaster_encoding::text::{Span, find_any};
use pilaster_scan::Result;

use super::leaf::Kind;
use super::unreadable;
use crate::TextOptions;
use crate::dialect::{BYTE_ORDER_MARK, Dialect, Family};

const FORMULA_STARTS: &[u8] = b"=+-@\t\r";

#[derive(Clone)]
pub struct Guard {
    dialect: Dialect,
    /// The bytes that a bare cell cannot hold. Some may be repeated.
    special: [u8; 5],
    /// A number, date or word could hold a special byte or spell the NULL marker.
    pub checks_all_kinds: bool,
    guards_formulas: bool,
    /// Readers trim names that are not quoted.
    is_header: bool,
}

impl Guard {
    pub fn new(dialect: &Dialect, options: &TextOptions) -> Self {
        let special =
            [dialect.delimiter(), b'\n', b'\r', dialect.quote.unwrap_or(b'\n'), dialect.escape.unwrap_or(b'\n')];
        let in_values = |byte: &u8| {
            byte.is_ascii_alphanumeric()
                || b" +-.:".contains(byte)
                || *byte == b',' && options.decimal_comma == Some(true)
        };
        let checks_all_kinds = dialect.family == Family::OpenCsv
            || special.iter().any(in_values)
            || dialect.null.as_ref().is_some_and(|null| null.first().is_some_and(in_values));
        Self {
            dialect: dialect.clone(),
            special,
            checks_all_kinds,
            guards_formulas: options.for_spreadsheet,
            is_header: false,
        }
    }

    pub fn for_names(&self) -> Self {
        Self { is_header: true, ..self.clone() }
    }

    /// Protects `cells`, which lie in `text` from `start`, in order if their kind is checked. An error's row counts within them.
    pub fn protect(&self, text: &mut Vec<u8>, start: usize, cells: &mut [Span], kind: Kind) -> Result<()> {
        let is_free_form = matches!(kind, Kind::Text | Kind::Binary | Kind::Nested);
        match self.dialect.family {
            Family::HiveResult | Family::Json => return Ok(()),
            Family::Hive if kind == Kind::Nested => return Ok(()),
            _ if !is_free_form && !self.checks_all_kinds => return Ok(()),
            _ => {}
        }
        let (end, null) = (text.len(), self.dialect.null.as_deref().unwrap_or_default());
        let guards_formulas = self.guards_formulas && is_free_form;
        let looks_at_each = self.dialect.family == Family::OpenCsv || guards_formulas || self.is_header;
        let mut next_special = find_any(&text[..end], start, self.special);
        if next_special == end && !looks_at_each && !has_short_cell(cells, null.len()) {
            return Ok(());
        }
        for (row, cell) in cells.iter_mut().enumerate() {
            if cell.is_null() {
                self.check_null(is_free_form).map_err(|error| error.at_row(row as u64))?;
                continue;
            }
            // What lies under a NULL is not written.
            if next_special < cell.start as usize {
                next_special = find_any(&text[..end], cell.start as usize, self.special);
            }
            let has_special = next_special < cell.end as usize;
            if has_special {
                next_special = find_any(&text[..end], cell.end as usize, self.special);
            }
            if has_special || looks_at_each || cell.is_empty() || cell.len() == null.len() && cell.of(text) == null {
                *cell = self.rewrite(text, *cell, has_special, guards_formulas).map_err(|e| e.at_row(row as u64))?;
            }
        }
        Ok(())
    }

    fn check_null(&self, is_free_form: bool) -> Result<()> {
        if is_free_form && self.dialect.null.is_none() {
            return self
                .dialect
                .unreadable("OpenCSVSerde has no NULL", "choose its spelling with --null, which may be ''");
        }
        Ok(())
    }

    /// Appends the safe form of `cell` to `text`.
    fn rewrite(&self, text: &mut Vec<u8>, cell: Span, has_special: bool, guards_formulas: bool) -> Result<Span> {
        let (start, value) = (text.len(), cell.of(text));
        let is_formula = guards_formulas && value.first().is_some_and(|first| FORMULA_STARTS.contains(first));
        let is_trimmed = self.is_header && (value.trim_ascii() != value || value.starts_with(BYTE_ORDER_MARK));
        let is_null = self.dialect.null.as_deref() == Some(value);
        let may_pass_for_delimiter = self.is_header && value.iter().any(|byte| b",;|\t".contains(byte));
        let needs_quotes =
            has_special || may_pass_for_delimiter || is_formula || is_trimmed || is_null || value.is_empty();
        if self.dialect.family == Family::OpenCsv && memchr::memchr2(b'\n', b'\r', value).is_some() {
            self.dialect.unreadable("the value holds a line end, which ends a row in OpenCSVSerde", "write CSV")?;
        }
        match (self.dialect.family, self.dialect.quote) {
            (Family::Csv, Some(_)) if !needs_quotes => return Ok(cell),
            (_, Some(quote)) => {
                text.push(quote);
                text.extend(is_formula.then_some(b'\''));
                self.append_within_quotes(text, cell, quote);
                text.push(quote);
            }
            (_, None) => {
                text.extend(is_formula.then_some(b'\''));
                text.extend_from_within(cell.range());
                escape(text, start, 1, &self.dialect)?;
            }
        }
        Ok(Span::new(start, text.len()))
    }

    fn append_within_quotes(&self, text: &mut Vec<u8>, cell: Span, quote: u8) {
        let (escape, mut rest) = (self.dialect.escape.unwrap_or(quote), cell.range());
        while let Some(at) = memchr::memchr2(quote, escape, &text[rest.clone()]).map(|at| rest.start + at) {
            text.extend_from_within(rest.start..at);
            let byte = text[at];
            text.extend([if self.dialect.family == Family::OpenCsv { byte } else { escape }, byte]);
            rest.start = at + 1;
        }
        text.extend_from_within(rest);
    }
}

fn has_short_cell(cells: &[Span], null_length: usize) -> bool {
    cells.iter().fold(false, |any, cell| any | !cell.is_null() & (cell.is_empty() | (cell.len() == null_length)))
}

/// Escapes the value that ends `text` from `start`, which lies within `levels` separators and has no quotes.
pub fn escape(text: &mut Vec<u8>, start: usize, levels: usize, dialect: &Dialect) -> Result<()> {
    let is_null = |value: &[u8]| dialect.null.as_deref() == Some(value);
    let is_special = |byte: &u8| {
        matches!(byte, b'\n' | b'\r') || dialect.separators[..levels].contains(byte) || Some(*byte) == dialect.escape
    };
    if let Some(first) = text[start..].iter().position(is_special) {
        let Some(escape) = dialect.escape else {
            let reason = format!("the value holds '{}', which divides the text", text[start + first].escape_ascii());
            return dialect.unreadable(reason, r"give --escape '\' or other delimiters, or write CSV");
        };
        for byte in text.split_off(start + first) {
            match (byte, dialect.family) {
                (b'\n', Family::Hive) => text.extend([escape, b'n']),
                (b'\r', Family::Hive) => text.extend([escape, b'r']),
                (b'n' | b'r', Family::Hive) if is_special(&byte) => {
                    return Err(unreadable("an escaped n or r is a line end", "choose other delimiters"));
                }
                _ => text.extend(is_special(&byte).then_some(escape).into_iter().chain([byte])),
            }
        }
    }
    if is_null(&text[start..]) {
        // An escape before an ordinary byte changes nothing but the spelling.
        let ordinary = text[start..].first().filter(|byte| !matches!(byte, b'n' | b'r') && !is_special(byte));
        match dialect
            .escape
            .filter(|_| dialect.family == Family::Hive && ordinary.is_some() && dialect.wrote_unreadable.is_none())
        {
            Some(escape) => text.insert(start, escape),
            None => return dialect.unreadable("the value is spelled as NULL is", "choose another marker with --null"),
        }
    }
    Ok(())
}
