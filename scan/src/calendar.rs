//! Day numbers, counted from 1970-01-01, in the two calendars that warehouse files use.
//!
//! In memory every date is proleptic Gregorian. Java's older classes are *hybrid*: Julian before 1582-10-15.

use std::str::FromStr;

use crate::Error;

pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// 1582-10-15. From this day on the calendars agree.
pub const GREGORIAN_START: i64 = -141_427;

/// How a file counts the days before 1582-10-15.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calendar {
    /// Julian, as Java's older classes and Hive 2 do.
    Hybrid,
    /// Gregorian throughout, as Arrow does.
    Proleptic,
}

impl FromStr for Calendar {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "hybrid" => Ok(Self::Hybrid),
            "proleptic" => Ok(Self::Proleptic),
            _ => Err(Error::invalid_argument(format!("`{name}` is neither hybrid nor proleptic"))),
        }
    }
}

// Years here start in March, which puts the leap day last. These are the day numbers of March 1 in year 0.
const GREGORIAN_ORIGIN: i64 = -719_468;
const JULIAN_ORIGIN: i64 = -719_470;

#[inline(always)]
fn from_march(year: i64, month: u32, day: u32) -> (i64, i64) {
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    (year, i64::from((153 * month + 2) / 5 + day - 1))
}

#[inline(always)]
fn to_january(year: i64, day_of_year: u32) -> (i64, u32, u32) {
    let month = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month + 2) / 5 + 1;
    if month >= 10 { (year + 1, month - 9, day) } else { (year, month + 3, day) }
}

/// The day number of a proleptic Gregorian date. A day past the month's end runs into the next month.
#[inline]
pub fn days_from_civil(year: i64, month: u32, day: u32) -> i64 {
    let (year, day_of_year) = from_march(year, month, day);
    let centuries = year.div_euclid(100);
    GREGORIAN_ORIGIN + 365 * year + (year >> 2) - centuries + (centuries >> 2) + day_of_year
}

/// The proleptic Gregorian year, month and day.
#[inline]
pub fn civil_from_days(days: i64) -> (i64, u32, u32) {
    let quarter_days = 4 * (days - GREGORIAN_ORIGIN) + 3;
    let in_century = quarter_days.rem_euclid(146_097) as u32 | 3;
    to_january(100 * quarter_days.div_euclid(146_097) + i64::from(in_century / 1461), in_century % 1461 / 4)
}

pub fn days_in_month(year: i64, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The proleptic day with the same year, month and day. A Julian-only February 29 becomes March 1.
#[inline]
pub fn hybrid_to_proleptic(days: i64) -> i64 {
    if days >= GREGORIAN_START {
        return days;
    }
    let quarter_days = 4 * (days - JULIAN_ORIGIN) + 3;
    let (year, month, day) = to_january(quarter_days.div_euclid(1461), quarter_days.rem_euclid(1461) as u32 / 4);
    days_from_civil(year, month, day)
}

/// The hybrid day with the same year, month and day. 1582-10-05 to 1582-10-14 have none.
#[inline]
pub fn proleptic_to_hybrid(days: i64) -> Option<i64> {
    if days >= GREGORIAN_START {
        return Some(days);
    }
    let (year, month, day) = civil_from_days(days);
    let (year, day_of_year) = from_march(year, month, day);
    Some(JULIAN_ORIGIN + 365 * year + (year >> 2) + day_of_year).filter(|&hybrid| hybrid < GREGORIAN_START)
}

/// [`hybrid_to_proleptic`] for a wall clock in seconds.
#[inline]
pub fn hybrid_seconds_to_proleptic(seconds: i64) -> i64 {
    if seconds >= GREGORIAN_START * SECONDS_PER_DAY {
        return seconds;
    }
    let days = seconds.div_euclid(SECONDS_PER_DAY);
    seconds.saturating_add((hybrid_to_proleptic(days) - days) * SECONDS_PER_DAY)
}

/// [`proleptic_to_hybrid`] for a wall clock in seconds.
#[inline]
pub fn proleptic_seconds_to_hybrid(seconds: i64) -> Option<i64> {
    let days = seconds.div_euclid(SECONDS_PER_DAY);
    seconds.checked_add((proleptic_to_hybrid(days)? - days) * SECONDS_PER_DAY)
}

/// The error for a date that [`proleptic_to_hybrid`] has no answer for.
pub fn missing_from_hybrid() -> Error {
    Error::bad_value("the days from 1582-10-05 to 1582-10-14 do not exist in the calendar of older Hive")
        .with_help("write with --compat default")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_days() {
        assert_eq!(days_from_civil(1, 1, 1), -719_162);
        assert_eq!(days_from_civil(9999, 12, 31), 2_932_896);
        assert_eq!(days_from_civil(1582, 10, 15), GREGORIAN_START);
        assert_eq!(hybrid_to_proleptic(-719_164), -719_162);
        assert_eq!(civil_from_days(hybrid_to_proleptic(GREGORIAN_START - 1)), (1582, 10, 4));
        assert_eq!(proleptic_to_hybrid(days_from_civil(1582, 10, 10)), None);
    }

    #[test]
    fn conversions_invert() {
        for days in -800_000..200_000 {
            let (year, month, day) = civil_from_days(days);
            assert!((1..=days_in_month(year, month)).contains(&day));
            assert_eq!(days_from_civil(year, month, day), days);
            assert!(proleptic_to_hybrid(days).is_none_or(|hybrid| hybrid_to_proleptic(hybrid) == days));
        }
    }
}
