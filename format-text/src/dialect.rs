//! A format and its options, checked and with every default filled in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_schema::{DataType, Fields};
use pilaster_encoding::text::Syntax;
use pilaster_scan::types::child_fields;
use pilaster_scan::{Error, Result};

use crate::{OnBadCell, Quote, TextFormat, TextOptions};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const HIVE_NULL: &str = "\\N";

/// Formats that follow the same rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Hive,
    Csv,
    OpenCsv,
    Json,
    HiveResult,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Debug, Clone)]
pub struct Dialect {
    pub family: Family,
    /// By level of nesting, starting with the field delimiter.
    pub separators: Vec<u8>,
    /// Whether nested values are laid out with `separators`, rather than as JSON.
    pub nests_by_level: bool,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub null: Option<Vec<u8>>,
    /// A space follows each delimiter.
    pub padded: bool,
    /// Given if values that will not read back are written all the same. It says whether one has been.
    pub wrote_unreadable: Option<Arc<AtomicBool>>,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hive => "Hive text",
            Self::Csv => "CSV",
            Self::OpenCsv => "OpenCSVSerde text",
            Self::Json => "JSON Lines",
            Self::HiveResult => "Hive's result format",
        }
    }
}

impl Dialect {
    pub fn new(format: TextFormat, options: &TextOptions, direction: Direction) -> Result<Self> {
        let (family, delimiter, null) = match format {
            // JSON has no raw NUL, so each line is one field.
            TextFormat::JsonLines => (Family::Json, 0, None),
            TextFormat::HiveResult => (Family::HiveResult, b'\t', Some("NULL")),
            TextFormat::Tsv if options.open_csv => (Family::OpenCsv, b'\t', None),
            _ if options.open_csv => (Family::OpenCsv, b',', None),
            TextFormat::Hive => (Family::Hive, 1, Some(HIVE_NULL)),
            TextFormat::Csv => (Family::Csv, b',', Some("")),
            TextFormat::Tsv => (Family::Csv, b'\t', Some("")),
        };
        refuse_idle_options(family, options, direction)?;
        let mut separators: Vec<u8> = (1..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255).collect();
        separators[0] = options.delimiter.unwrap_or(delimiter);
        separators[1] = options.collection_delimiter.unwrap_or(separators[1]);
        separators[2] = options.map_key_delimiter.unwrap_or(separators[2]);
        let quote = match options.quote {
            Some(Quote::Byte(byte)) => Some(byte),
            Some(Quote::None) => None,
            None => matches!(family, Family::Csv | Family::OpenCsv).then_some(b'"'),
        };
        // In CSV, a quote that escapes itself is the usual doubling.
        let escape =
            options.escape.or((family == Family::OpenCsv).then_some(b'\\')).filter(|&byte| Some(byte) != quote);
        let nests_by_level =
            family == Family::Hive || options.collection_delimiter.or(options.map_key_delimiter).is_some();
        let null = options.null.as_deref().or(null).map(Vec::from);
        let wrote_unreadable = options.writes_unreadable.then(Arc::default);
        let dialect = Self { family, separators, nests_by_level, quote, escape, null, padded: false, wrote_unreadable };
        dialect.check_bytes(direction)?;
        Ok(dialect)
    }

    pub fn delimiter(&self) -> u8 {
        self.separators[0]
    }

    /// Refuses a value that would be read back as something else, unless such values are to be written.
    pub fn unreadable(&self, reason: impl std::fmt::Display, way_out: &str) -> Result<()> {
        let flag = self.wrote_unreadable.as_ref().ok_or_else(|| crate::write::unreadable(reason, way_out));
        flag.map(|flag| flag.store(true, Ordering::Relaxed))
    }

    /// How rows and fields are found. `OpenCSVSerde` finds its rows without regard to quotes.
    pub fn syntax(&self) -> Syntax {
        let Self { quote, escape, padded, .. } = *self;
        let (quote, escape) = if self.family == Family::OpenCsv { (None, None) } else { (quote, escape) };
        Syntax { delimiter: self.delimiter(), quote, escape, escapes_line_ends: self.family == Family::Csv, padded }
    }

    /// The rules within a cell that nests by level. A CSV cell has its quotes to protect it from the delimiter.
    pub fn within_cell(&self) -> Self {
        let mut inner = self.clone();
        if self.family != Family::Hive {
            (inner.family, inner.escape, inner.null) = (Family::Hive, None, Some(HIVE_NULL.into()));
            inner.separators[0] = b'\n';
        }
        inner
    }

    fn check_bytes(&self, direction: Direction) -> Result<()> {
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        if direction == Direction::Read && is_line_end(&self.delimiter()) {
            return Err(Error::invalid_argument("text with one field a line cannot be read as rows")
                .with_help("leave out --delimiter to read each line as one string"));
        }
        let others = [self.quote, self.escape, Some(self.separators[1]), Some(self.separators[2])];
        if others.iter().flatten().any(is_line_end) {
            return Err(Error::invalid_argument("only the field delimiter can be a line end"));
        }
        if [self.quote, self.escape].contains(&Some(self.delimiter())) {
            return Err(Error::invalid_argument("the delimiter cannot also be the quote or the escape"));
        }
        if self.family == Family::OpenCsv && self.quote.is_none() {
            return Err(Error::invalid_argument("OpenCSVSerde needs a quote"));
        }
        let null = self.null.as_deref().unwrap_or_default();
        let open_escape = null.iter().rev().take_while(|&&byte| Some(byte) == self.escape).count() % 2 == 1;
        if open_escape || null.iter().any(|b| is_line_end(b) || *b == self.delimiter() || Some(*b) == self.quote) {
            return Err(Error::invalid_argument("the NULL marker holds a delimiter, quote, escape or line end")
                .with_help("choose another with --null"));
        }
        Ok(())
    }

    /// How many separators `fields` need, once they are found to be distinct.
    pub fn checked_levels(&self, fields: &Fields) -> Result<usize> {
        let deepest = fields.iter().map(|field| levels(field.data_type())).max().filter(|_| self.nests_by_level);
        let used = self.separators.get(..1 + deepest.unwrap_or(0));
        let used = used.ok_or_else(|| Error::unsupported("the types nest more deeply than Hive text allows"))?;
        let is_taken = |level: usize| {
            let byte = used[level];
            used[..level].contains(&byte) || Some(byte) == self.escape || self.null.iter().flatten().any(|&b| b == byte)
        };
        match (1..used.len()).find(|&level| is_taken(level)) {
            Some(level) => Err(Error::invalid_argument(format!(
                "the separator of level {}, '{}', already has another meaning",
                level + 1,
                used[level].escape_ascii()
            ))
            .with_help("give --delimiter, --collection-delimiter and --map-key-delimiter different values")),
            None => Ok(used.len()),
        }
    }
}

/// A map takes two levels, since its child is the struct of its entries.
fn levels(data_type: &DataType) -> usize {
    let deepest = child_fields(data_type).iter().map(|field| levels(field.data_type())).max();
    deepest.unwrap_or(0) + usize::from(data_type.is_nested())
}

fn refuse_idle_options(family: Family, options: &TextOptions, direction: Direction) -> Result<()> {
    use Family::*;
    const DELIMITED: &[Family] = &[Hive, Csv, OpenCsv];
    const PLAIN: &[Family] = &[Hive, Csv, OpenCsv, HiveResult];
    const STORED: &[Family] = &[Hive, Csv, OpenCsv, Json];
    // Each option's name, whether it is set, and the families that take it for reading and for writing.
    let uses: [(&str, bool, &[Family], &[Family]); 17] = [
        ("--delimiter", options.delimiter.is_some(), DELIMITED, PLAIN),
        ("--collection-delimiter", options.collection_delimiter.is_some(), DELIMITED, DELIMITED),
        ("--map-key-delimiter", options.map_key_delimiter.is_some(), DELIMITED, DELIMITED),
        ("--null", options.null.is_some(), DELIMITED, PLAIN),
        ("--escape", options.escape.is_some(), DELIMITED, DELIMITED),
        ("--quote", options.quote.is_some(), &[Csv, OpenCsv], &[Csv, OpenCsv]),
        ("--header", options.header == Some(true), DELIMITED, PLAIN),
        ("--skip-header-lines", options.skip_header_lines > 0, STORED, &[]),
        ("--skip-footer-lines", options.skip_footer_lines > 0, STORED, &[]),
        ("--last-column-takes-rest", options.last_column_takes_rest, &[Hive], &[]),
        ("--open-csv", options.open_csv, &[OpenCsv], &[OpenCsv]),
        ("--on-bad-cell", options.on_bad_cell != OnBadCell::Error, STORED, &[]),
        ("--date-order", options.date_order.is_some(), STORED, &[]),
        ("--decimal-comma", options.decimal_comma == Some(true), DELIMITED, &[Csv]),
        ("--decimal-point", options.decimal_comma == Some(false), STORED, STORED),
        ("--infer-all", options.infer_all, STORED, &[]),
        ("--for-spreadsheet", options.for_spreadsheet, &[], &[Csv]),
    ];
    for (name, _, reading, writing) in uses.into_iter().filter(|(_, is_set, ..)| *is_set) {
        let (families, verb) = if direction == Direction::Read { (reading, "reading") } else { (writing, "writing") };
        if !families.contains(&family) {
            let hint = if name == "--quote" { "leave it out, or choose the format csv" } else { "leave it out" };
            let message = format!("{name} does not apply to {verb} {}", family.name());
            return Err(Error::invalid_argument(message).with_help(hint));
        }
    }
    Ok(())
}
