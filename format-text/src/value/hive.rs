//! Single values, read and spelled as Hive's casts do. They are the rules of its text files.

use pilaster_scan::calendar::NANOS_PER_SECOND;

use super::number::{self, Number};
use super::time::Moment;
use super::{Parsed, Spelling};
pub use crate::write::java_float::write as spell_float;

fn as_hive_has_it<T>(parsed: Parsed<T>) -> Option<T> {
    parsed.map_or_else(|misfit| misfit.instead, Some)
}

/// Any fraction is cut off.
pub fn integer(text: &str) -> Option<i128> {
    number::scaled(text.trim_ascii().as_bytes(), &Spelling::default(), None).ok().map(|(value, _)| value)
}

/// The value times `10^scale`, rounded half away from zero.
pub fn decimal(text: &str, scale: i8) -> Option<i128> {
    number::scaled(text.trim_ascii().as_bytes(), &Spelling::default(), Some(scale)).ok().map(|(value, _)| value)
}

/// The digits that a number needs before its point, and those that it has after it.
pub fn digits(text: &str) -> Option<(i64, i64)> {
    Number::split(text.as_bytes()).map(|number| (number.whole_digits(), number.scale().max(0)))
}

#[doc(hidden)]
pub fn double(text: &str) -> Option<f64> {
    as_hive_has_it(number::float(text.as_bytes(), &Spelling { only_java_words: true, ..Spelling::default() }))
}

#[doc(hidden)]
pub fn float(text: &str) -> Option<f32> {
    as_hive_has_it(number::float(text.as_bytes(), &Spelling { only_java_words: true, ..Spelling::default() }))
}

/// Days since 1970.
pub fn date(text: &str) -> Option<i64> {
    Moment::parse(text.as_bytes(), &Spelling::default()).ok().filter(|own| !own.has_clock).map(|own| own.days)
}

/// The [`date`] that `text` starts with.
pub fn leading_date(text: &str) -> Option<i64> {
    date(text.trim_ascii().split(|c: char| !c.is_ascii_digit() && c != '-').next()?)
}

/// Nanoseconds since 1970.
pub fn timestamp(text: &str) -> Option<i128> {
    let moment =
        Moment::parse(text.trim_ascii().as_bytes(), &Spelling::default()).ok().filter(|own| own.offset.is_none())?;
    Some(i128::from(moment.seconds()) * i128::from(NANOS_PER_SECOND) + i128::from(moment.nanos))
}
