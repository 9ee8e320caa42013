//! Reads one value from its text. Column parsers and type inference both decide by these functions.

pub mod hive;
pub mod number;
pub mod time;

use crate::DateOrder;

/// The spellings that a column accepts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spelling {
    /// Also what people and spreadsheets write: spaces around a value, grouped digits, local dates, `yes`.
    pub lenient: bool,
    /// The type was inferred, so a value must lose nothing by it: `007` is no number.
    pub inferred: bool,
    /// `.` or `,` where it is known. Otherwise it is a point, and `1,234` is ambiguous.
    pub decimal_mark: Option<u8>,
    /// `1.234` is ambiguous too.
    pub doubts_point: bool,
    /// `""` is a string, because other values of the column have no quotes.
    pub empty_is_text: bool,
    /// As in Hive, `NaN` and `Infinity` are numbers, but `nan` and `inf` are not.
    pub only_java_words: bool,
    pub date_order: Option<DateOrder>,
}

/// Why a cell does not fit its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Unreadable,
    OutOfRange,
    /// The type would cut or round it.
    Inexact,
    AmbiguousDate,
    AmbiguousComma,
    /// It states a time zone, and the type has none.
    Zoned,
    NotUtf8,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Misfit<T> {
    pub cause: Cause,
    /// What Hive makes of the cell, if not NULL.
    pub instead: Option<T>,
}

impl<T> From<Cause> for Misfit<T> {
    fn from(cause: Cause) -> Self {
        Self { cause, instead: None }
    }
}

pub type Parsed<T> = Result<T, Misfit<T>>;

/// `value` itself if it is `exact`, or else a misfit that offers it.
pub fn exactly<T>(value: T, exact: bool) -> Parsed<T> {
    if exact { Ok(value) } else { Err(Misfit { cause: Cause::Inexact, instead: Some(value) }) }
}

impl Spelling {
    pub fn trimmed<'a>(&self, cell: &'a [u8]) -> &'a [u8] {
        if self.lenient { cell.trim_ascii() } else { cell }
    }

    /// The byte that is surely a decimal mark.
    pub fn point(&self) -> Option<u8> {
        self.decimal_mark.or((!self.doubts_point).then_some(b'.'))
    }

    pub fn boolean(&self, cell: &[u8]) -> Option<bool> {
        const WORDS: [[&str; 2]; 6] =
            [["false", "true"], ["f", "t"], ["no", "yes"], ["n", "y"], ["0", "1"], ["off", "on"]];
        let (cell, pairs) = (self.trimmed(cell), if self.lenient && !self.inferred { &WORDS[..] } else { &WORDS[..1] });
        let position = pairs.as_flattened().iter().position(|word| word.as_bytes().eq_ignore_ascii_case(cell))?;
        Some(position % 2 == 1)
    }
}

/// Whether programs commonly write `cell` for a missing value.
pub fn is_usual_null(cell: &[u8]) -> bool {
    ["NA", "N/A", "#N/A", "NULL", "None", "nil", "\\N", "-"]
        .iter()
        .any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
}
