//! Constants, held exactly until the type of their column is known.

use std::fmt::{self, Display};

use bigdecimal::BigDecimal;
use jiff::fmt::temporal::Pieces;

use crate::calendar::{NANOS_PER_SECOND, SECONDS_PER_DAY, days_from_civil};
use crate::{Error, Result};

/// A constant. Numbers, booleans, text, bytes and `Option`s of them convert to one.
///
/// Text also serves for a column of numbers, booleans, dates or times, and is then read as that type.
#[derive(Debug, Clone, PartialEq)]
pub struct Literal(pub(super) Value);

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    Null,
    Boolean(bool),
    Number(BigDecimal),
    /// An infinity or NaN.
    Unbounded(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// Text that [`moment`] reads.
    Moment(String),
}

impl Literal {
    /// SQL's `NULL`.
    pub const NULL: Self = Self(Value::Null);

    /// A number with any count of digits, such as `19.99` or `1e-3`.
    pub fn number(text: &str) -> Result<Self> {
        number(text).map(Self).ok_or_else(|| Error::invalid_argument(format!("`{text}` is not a number")))
    }

    /// A date such as `2024-01-31`, perhaps with a time such as `12:30:00.5`, and perhaps an offset from UTC.
    pub fn timestamp(text: &str) -> Result<Self> {
        let unreadable = || Error::invalid_argument(format!("`{text}` is not a date or timestamp")).with_help(MOMENTS);
        moment(text).map(|_| Self(Value::Moment(text.to_owned()))).ok_or_else(unreadable)
    }
}

pub(super) const MOMENTS: &str = "write it as '2024-01-31' or '2024-01-31 12:30:00'";

pub(super) fn decimal(text: &str) -> Option<BigDecimal> {
    // The library also takes `1_000`, and exponents at which its arithmetic overflows.
    let number: BigDecimal = Some(text).filter(|text| !text.contains('_'))?.parse().ok()?;
    i32::try_from(number.fractional_digit_count()).is_ok().then_some(number)
}

pub(super) fn number(text: &str) -> Option<Value> {
    let is_word = || !text.contains(|c: char| c.is_ascii_digit());
    decimal(text).map(Value::Number).or_else(|| text.parse().ok().filter(|_| is_word()).map(Value::Unbounded))
}

/// Nanoseconds since 1970, and whether an offset has placed them in UTC.
pub(super) fn moment(text: &str) -> Option<(i128, bool)> {
    let pieces = Pieces::parse(text).ok().filter(|pieces| pieces.time_zone_annotation().is_none())?;
    let (date, offset) = (pieces.date(), pieces.to_numeric_offset());
    let days = days_from_civil(date.year().into(), date.month() as u32, date.day() as u32);
    let seconds = days * SECONDS_PER_DAY - offset.map_or(0, |offset| offset.seconds().into());
    Some((i128::from(seconds) * i128::from(NANOS_PER_SECOND) + pieces.time().map_or(0, nanos_of_day), offset.is_some()))
}

pub(super) fn nanos_of_day(time: jiff::civil::Time) -> i128 {
    time.duration_since(jiff::civil::Time::midnight()).as_nanos()
}

impl Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::Null => f.write_str("NULL"),
            Value::Boolean(value) => value.fmt(f),
            Value::Number(value) => value.fmt(f),
            Value::Unbounded(value) => value.fmt(f),
            Value::Text(text) => write!(f, "'{text}'"),
            Value::Moment(text) => write!(f, "the date or timestamp '{text}'"),
            Value::Bytes(bytes) => write!(f, "X'{}'", bytes.iter().map(|b| format!("{b:02X}")).collect::<String>()),
        }
    }
}

macro_rules! literals {
    ($($($native:ty),* => $value:expr;)*) => {$($(
        impl From<$native> for Literal {
            fn from(value: $native) -> Self {
                let convert: fn($native) -> Value = $value;
                Self(convert(value))
            }
        }
    )*)*};
}

literals! {
    i8, i16, i32, i64, i128, u8, u16, u32, u64 => |value| Value::Number(value.into());
    // The shortest digits that give the float, which are those that its author wrote.
    f32, f64 => |value| number(&format!("{value:e}")).unwrap_or(Value::Unbounded(f64::NAN));
    bool => Value::Boolean;
    &str => |text| Value::Text(text.to_owned());
    String => Value::Text;
    &[u8] => |bytes| Value::Bytes(bytes.to_vec());
    Vec<u8> => Value::Bytes;
}

impl<T: Into<Literal>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}
