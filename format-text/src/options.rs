//! What the user can say about a text file.

use std::str::FromStr;

use pilaster_scan::{Error, Result};

/// A kind of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextFormat {
    /// What Hive's `LazySimpleSerDe` stores.
    Hive,
    /// Quoted fields, by default with a header. The delimiter is inferred, and written as a comma.
    Csv,
    /// CSV with tabs.
    Tsv,
    /// One JSON object a line.
    JsonLines,
    /// What Hive's command line prints for a query. It can only be written.
    HiveResult,
}

/// What to do with a cell that does not fit its declared type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnBadCell {
    /// Stop, naming the line, column and value.
    #[default]
    Error,
    /// Hive's way: make it NULL, or cut or round it to fit, and count it.
    Null,
    /// The same, but a line of JSON that is no object is an error, as it is to Hive's `JsonSerDe`.
    NullInObjects,
}

/// `error` or `null`.
impl FromStr for OnBadCell {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "error" => Ok(Self::Error),
            "null" => Ok(Self::Null),
            _ => Err(Error::invalid_argument("choose error or null")),
        }
    }
}

/// How to read `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

/// `day-first` or `dmy`; `month-first` or `mdy`.
impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "day-first" | "dmy" => Ok(Self::DayFirst),
            "month-first" | "mdy" => Ok(Self::MonthFirst),
            _ => Err(Error::invalid_argument("choose day-first or month-first")),
        }
    }
}

/// What encloses a CSV field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quote {
    /// Quotes are data.
    None,
    /// This byte, usually `"`.
    Byte(u8),
}

/// `none`, or a byte as [`parse_byte`] takes it.
impl FromStr for Quote {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if matches!(text, "none" | "") { Ok(Self::None) } else { parse_byte(text).map(Self::Byte) }
    }
}

/// Settings of text that is read or written. What is not given follows from the format, or is inferred.
///
/// A setting that means nothing for the format or the direction is refused.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TextOptions {
    /// Separates fields.
    pub delimiter: Option<u8>,
    /// Separates the items of a column. In CSV it replaces JSON as the spelling of nested values.
    pub collection_delimiter: Option<u8>,
    /// The separator of the third level, which for a column of maps lies between key and value.
    pub map_key_delimiter: Option<u8>,
    /// The text that stands for NULL.
    pub null: Option<String>,
    /// Makes the next byte data.
    pub escape: Option<u8>,
    /// What encloses a CSV field.
    pub quote: Option<Quote>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// Lines to drop from the start, before any header is looked for.
    pub skip_header_lines: usize,
    /// Lines to drop from the end.
    pub skip_footer_lines: usize,
    /// The last column also holds the delimiters and fields after it.
    pub last_column_takes_rest: bool,
    /// Follow the rules of Hive's `OpenCSVSerde`.
    pub open_csv: bool,
    /// A label from the WHATWG Encoding Standard, such as `gbk`.
    pub encoding: Option<String>,
    /// What to do with a cell that does not fit its declared type.
    pub on_bad_cell: OnBadCell,
    /// How to read `01/02/2024`, where the other dates do not show it.
    pub date_order: Option<DateOrder>,
    /// Whether the decimal mark is a comma rather than a point.
    pub decimal_comma: Option<bool>,
    /// Infer types from the whole file rather than from its start.
    pub infer_all: bool,
    /// Write a byte order mark, and an apostrophe before text that a spreadsheet would run as a formula.
    pub for_spreadsheet: bool,
    /// As Hive does, write a value that will not read back, such as one that holds the delimiter. It is warned of.
    pub writes_unreadable: bool,
}

impl TextOptions {
    /// The options of a conversion's input and output. `plain` describes the input if that is text, else the output.
    pub fn of_input_and_output(plain: Self, out: Self, reads_text: bool, writes_text: bool) -> Result<(Self, Self)> {
        let unset = Self::default();
        if !writes_text && out != unset {
            return Err(Error::invalid_argument("--for-spreadsheet and the --out- options apply only to text output"));
        }
        match (reads_text, writes_text) {
            (true, _) => Ok((plain, out)),
            (false, true) => Ok((unset, merged(plain, out)?)),
            (false, false) if plain == unset => Ok((plain, out)),
            (false, false) => {
                Err(Error::invalid_argument("text options were given, but neither input nor output is text"))
            }
        }
    }
}

/// Both sets, for when both describe the output.
fn merged(plain: TextOptions, out: TextOptions) -> Result<TextOptions> {
    fn one<T>(name: &str, plain: Option<T>, out: Option<T>) -> Result<Option<T>> {
        if plain.is_some() && out.is_some() {
            return Err(Error::invalid_argument(format!("--{name} and --out-{name} both describe the output here")));
        }
        Ok(plain.or(out))
    }
    Ok(TextOptions {
        delimiter: one("delimiter", plain.delimiter, out.delimiter)?,
        collection_delimiter: one("collection-delimiter", plain.collection_delimiter, out.collection_delimiter)?,
        map_key_delimiter: one("map-key-delimiter", plain.map_key_delimiter, out.map_key_delimiter)?,
        null: one("null", plain.null, out.null)?,
        escape: one("escape", plain.escape, out.escape)?,
        quote: one("quote", plain.quote, out.quote)?,
        header: one("header", plain.header, out.header)?,
        encoding: one("encoding", plain.encoding, out.encoding)?,
        decimal_comma: one("decimal-comma", plain.decimal_comma, out.decimal_comma)?,
        open_csv: plain.open_csv || out.open_csv,
        for_spreadsheet: out.for_spreadsheet,
        ..plain
    })
}

/// A byte as people and Hive spell it: `,`, `tab`, `\t`, `\001`, `\x01`, `\u0001`, `^A`, or a number such as `9`.
pub fn parse_byte(text: &str) -> Result<u8> {
    let number = |digits: &str, radix| u8::from_str_radix(digits, radix).ok();
    let byte = match text.as_bytes() {
        [b'0'..=b'9', ..] => number(text, 10),
        [byte] => Some(*byte),
        b"tab" | b"\\t" => Some(b'\t'),
        b"\\n" => Some(b'\n'),
        b"\\r" => Some(b'\r'),
        [b'\\', b'0'..=b'7', ..] => number(&text[1..], 8),
        [b'\\', byte] if !byte.is_ascii_alphanumeric() => Some(*byte),
        [b'\\', b'x' | b'u', ..] => number(&text[2..], 16),
        [b'^', letter @ b'@'..=b'_'] => Some(letter - b'@'),
        _ => None,
    };
    byte.ok_or_else(|| {
        Error::invalid_argument(format!("`{text}` is not one byte"))
            .with_help(r"give one ASCII character, or a spelling such as '\t', '\001' or 9")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_have_many_spellings() {
        let spellings = [";", r"\073", r"\u007C", "44", "9", "tab", r"\x01", "^A", r"\\", r"\"];
        assert_eq!(&spellings.map(|text| parse_byte(text).unwrap()), b";;|,\t\t\x01\x01\\\\");
        assert!(["", "||", "256", "，", r"\q"].iter().all(|text| parse_byte(text).is_err()));
    }
}
