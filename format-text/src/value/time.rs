//! Dates and times in every accepted spelling.

use std::sync::LazyLock;

use pilaster_scan::calendar::{SECONDS_PER_DAY, days_from_civil, days_in_month};

use super::number::split_digits;
use super::{Cause, Spelling};
use crate::DateOrder;

/// A date and perhaps a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Moment {
    pub days: i64,
    pub has_clock: bool,
    pub second_of_day: i64,
    pub nanos: u32,
    /// It has digits below the nanosecond that are not zero.
    pub too_precise: bool,
    /// Seconds east of UTC.
    pub offset: Option<i64>,
}

impl Moment {
    pub fn parse(cell: &[u8], spelling: &Spelling) -> Result<Self, Cause> {
        let mut text = Cursor(spelling.trimmed(cell));
        let date = text.date(spelling).ok_or(Cause::Unreadable)?;
        let clock = if text.0.is_empty() { Some(Self::default()) } else { text.clock(spelling) };
        let clock = clock.filter(|_| text.0.is_empty()).ok_or(Cause::Unreadable)?;
        Ok(Self { days: date.days(spelling.date_order)?, ..clock })
    }

    /// Since 1970, in UTC if there is an offset.
    pub fn seconds(&self) -> i64 {
        self.days * SECONDS_PER_DAY + self.second_of_day - self.offset.unwrap_or(0)
    }
}

/// The order of day and month that `cell` must have, if only one makes it a date.
pub fn order_shown_by(cell: &[u8]) -> Option<DateOrder> {
    let date = Cursor(cell.trim_ascii()).date(&Spelling { lenient: true, ..Spelling::default() })?;
    match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| date.days(Some(order)).is_ok()) {
        [true, false] => Some(DateOrder::DayFirst),
        [false, true] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Date {
    Known {
        year: i64,
        month: u32,
        day: u32,
    },
    /// Day and month in either order.
    YearLast {
        first: u32,
        second: u32,
        year: i64,
    },
}

impl Date {
    fn days(self, order: Option<DateOrder>) -> Result<i64, Cause> {
        let (year, month, day) = match (self, order) {
            (Self::Known { year, month, day }, _) => (year, month, day),
            (Self::YearLast { first, second, year }, Some(DateOrder::DayFirst)) => (year, second, first),
            (Self::YearLast { first, second, year }, Some(DateOrder::MonthFirst)) => (year, first, second),
            (Self::YearLast { first: a @ 1..=12, second: b @ 1..=12, .. }, None) if a != b => {
                return Err(Cause::AmbiguousDate);
            }
            (Self::YearLast { first, second, year }, None) => (year, first.min(second), first.max(second)),
        };
        let exists = (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day);
        if exists { Ok(days_from_civil(year, month, day)) } else { Err(Cause::Unreadable) }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn eat(&mut self, word: &str) -> Option<()> {
        let (head, rest) = self.0.split_at_checked(word.len())?;
        head.eq_ignore_ascii_case(word.as_bytes()).then(|| self.0 = rest)
    }

    fn eat_any<'w>(&mut self, words: &[&'w str]) -> Option<&'w str> {
        words.iter().copied().find(|word| self.eat(word).is_some())
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let (digits, rest) = split_digits(self.0);
        (fewest..=most).contains(&digits.len()).then(|| {
            self.0 = rest;
            digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
        })
    }

    /// Runs `read`, and stays in place if that fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    fn date(&mut self, spelling: &Spelling) -> Option<Date> {
        let iso = self.attempt(|text| text.year_first(spelling));
        if iso.is_some() || !spelling.lenient && spelling.date_order.is_none() {
            return iso;
        }
        let compact = |text: &mut Self| {
            let number = text.number(8, 8).filter(|_| !spelling.inferred)?;
            Some(Date::Known { year: (number / 10_000).into(), month: number / 100 % 100, day: number % 100 })
        };
        self.attempt(|text| text.year_last(spelling)).or_else(|| self.attempt(Self::named)).or_else(|| compact(self))
    }

    fn year_first(&mut self, spelling: &Spelling) -> Option<Date> {
        let sign = if !spelling.inferred && self.eat("-").is_some() { -1 } else { 1 };
        let year = sign * i64::from(self.number(4, if spelling.inferred { 4 } else { 7 })?);
        let separator = self.eat_any(if spelling.lenient { &["-", "/", ".", "年"] } else { &["-"] })?;
        // Unpadded `2024.1.2` is more often a version.
        let fewest = if separator == "." && spelling.inferred { 2 } else { 1 };
        let month = self.number(fewest, 2)?;
        self.eat(if separator == "年" { "月" } else { separator })?;
        let day = self.number(fewest, 2)?;
        self.eat(if separator == "年" { "日" } else { "" })?;
        Some(Date::Known { year, month, day })
    }

    fn year_last(&mut self, spelling: &Spelling) -> Option<Date> {
        let first = self.number(1, 2)?;
        let separator = self.eat_any(&["/", "-", "."])?;
        let second = self.number(1, 2)?;
        self.eat(separator)?;
        let year = self.number(4, 4)?.into();
        // Countries that write points put the day first.
        Some(match (separator, spelling.date_order) {
            (".", None) => Date::Known { year, month: second, day: first },
            _ => Date::YearLast { first, second, year },
        })
    }

    /// `31 Jan 2024`, `31-JAN-2024` or `January 31, 2024`.
    fn named(&mut self) -> Option<Date> {
        let gap = |text: &mut Self| text.eat_any(&[", ", " ", "-", "/"]).map(drop);
        let leading_day = self.attempt(|text| text.number(1, 2).filter(|_| gap(text).is_some()));
        let month = self.month_name()?;
        gap(self)?;
        let day = leading_day.or_else(|| self.number(1, 2).filter(|_| gap(self).is_some()))?;
        Some(Date::Known { year: self.number(4, 4)?.into(), month, day })
    }

    fn month_name(&mut self) -> Option<u32> {
        #[rustfmt::skip]
        const NAMES: [&str; 12] = [
            "january", "february", "march", "april", "may", "june",
            "july", "august", "september", "october", "november", "december",
        ];
        NAMES.iter().position(|name| self.eat_any(&[name, &name[..3]]).is_some()).map(|month| month as u32 + 1)
    }

    fn clock(&mut self, spelling: &Spelling) -> Option<Moment> {
        self.eat_any(&[" ", "T"])?;
        let mut hour = self.number(1, 2)?;
        self.eat(":")?;
        let fewest = if spelling.inferred { 2 } else { 1 };
        let minute = self.number(fewest, 2)?;
        let second = if self.eat(":").is_some() { self.number(fewest, 2)? } else { 0 };
        let mut moment = Moment { has_clock: true, ..Moment::default() };
        if self.eat_any(if spelling.lenient { &[".", ","] } else { &["."] }).is_some() {
            let (digits, rest) = split_digits(self.0);
            digits.first()?;
            moment.nanos = nanos_of(digits);
            (moment.too_precise, self.0) = (digits.iter().skip(9).any(|&digit| digit != b'0'), rest);
        }
        if let Some(half) = self.eat_any(if spelling.lenient { &[" am", "am", " pm", "pm"] } else { &[] }) {
            hour = Some(hour).filter(|hour| (1..=12).contains(hour))? % 12 + if half.ends_with("pm") { 12 } else { 0 };
        }
        moment.offset = self.attempt(Self::offset);
        moment.second_of_day = (hour * 3600 + minute * 60 + second).into();
        (hour < 24 && minute < 60 && second < 60).then_some(moment)
    }

    fn offset(&mut self) -> Option<i64> {
        self.eat_any(&[" "]);
        if self.eat_any(&["Z", "UTC", "GMT"]).is_some() && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat_any(&["+", "-"])? == "-" { -1 } else { 1 };
        let (hours, minutes) = match self.number(4, 4) {
            Some(both) => (both / 100, both % 100),
            None => (self.number(2, 2)?, if self.eat(":").is_some() { self.number(2, 2)? } else { 0 }),
        };
        (hours < 24 && minutes < 60).then_some(sign * i64::from(hours * 3600 + minutes * 60))
    }
}

/// The nanoseconds in the digits after a point.
#[inline]
pub fn nanos_of(digits: &[u8]) -> u32 {
    let digits = &digits[..digits.len().min(9)];
    digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')) * 10_u32.pow(9 - digits.len() as u32)
}

const FIRST_YEAR: usize = 1900;
const YEARS: usize = 256;

/// Reads the usual `2020-02-29` and `12:34:56` a word at a time. It gives up on anything else, and on far years.
pub struct QuickCalendar {
    /// For 16 months a year, the day before the first one times 32, plus the month's length.
    months: Box<[i32; YEARS * 16]>,
}

pub const NO_DATE: i32 = i32::MIN;

/// The two-digit number that starts at each byte of `word`, and whether it has digits where `pattern` has zeros and
/// equals it elsewhere.
#[inline(always)]
fn digit_pairs(word: u32, pattern: [u8; 4]) -> ([u32; 4], bool) {
    let values = word ^ u32::from_le_bytes(pattern);
    let headroom = u32::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0x7f - 9 } else { 0x7f }));
    let pairs = values.wrapping_mul(10).wrapping_add(values >> 8);
    ([0, 8, 16, 24].map(|shift| pairs >> shift & 0xff), (values | values.wrapping_add(headroom)) & 0x8080_8080 == 0)
}

#[inline(always)]
fn word_at<const N: usize>(text: &[u8; N], at: usize) -> u32 {
    text[at..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word))
}

impl QuickCalendar {
    pub fn get() -> &'static Self {
        static CALENDAR: LazyLock<QuickCalendar> = LazyLock::new(|| {
            let entry = |index: usize| match ((FIRST_YEAR + index / 16) as i64, index as u32 % 16) {
                (year, month @ 1..=12) => {
                    (days_from_civil(year, month, 1) as i32 - 1) * 32 + days_in_month(year, month) as i32
                }
                _ => 0,
            };
            QuickCalendar { months: Box::new(std::array::from_fn(entry)) }
        });
        &CALENDAR
    }

    /// The parts of a date that [`Self::days_of`] takes.
    #[inline(always)]
    pub fn words(text: &[u8; 10]) -> (u32, u32, u32) {
        (word_at(text, 0), word_at(text, 4), word_at(text, 6))
    }

    /// The day number, or [`NO_DATE`]. It has no branch, so that a loop over it vectorises.
    #[inline(always)]
    pub fn days_of(&self, (year, month, day): (u32, u32, u32)) -> i32 {
        let ([century, _, year, _], has_year) = digit_pairs(year, *b"0000");
        let ([_, month, _, _], has_month) = digit_pairs(month, *b"-00-");
        let ([_, _, day, _], has_day) = digit_pairs(day, *b"0-00");
        let year = (century * 100 + year).wrapping_sub(FIRST_YEAR as u32);
        let entry = self.months[(year % YEARS as u32 * 16 + month % 16) as usize];
        let exists = (year < YEARS as u32) & (month < 16) & (day.wrapping_sub(1) < entry as u32 & 31);
        if has_year & has_month & has_day & exists { (entry >> 5) + day as i32 } else { NO_DATE }
    }

    #[inline(always)]
    pub fn days(&self, text: &[u8; 10]) -> Option<i32> {
        Some(self.days_of(Self::words(text))).filter(|&days| days != NO_DATE)
    }

    #[inline(always)]
    pub fn seconds(&self, text: &[u8; 19]) -> Option<i64> {
        let ([hour, ..], has_hour) = digit_pairs(word_at(text, 11), *b"00:0");
        let ([minute, ..], has_minute) = digit_pairs(word_at(text, 14), *b"00:0");
        let ([_, _, second, _], has_second) = digit_pairs(word_at(text, 15), *b"0:00");
        let days = i64::from(self.days(text.first_chunk()?)?);
        let exists = matches!(text[10], b' ' | b'T') & (hour < 24) & (minute < 60) & (second < 60);
        (has_hour & has_minute & has_second & exists)
            .then_some(days * SECONDS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_quick_calendar_agrees_with_the_full_parser(
            text in "(19|20)[0-9/]{2}-[01][0-9]-[0-3][0-9:][ T][0-2][0-9][:;][0-6][0-9]:[0-6][0-9]"
        ) {
            let full = Moment::parse(text.as_bytes(), &Spelling::default()).ok().map(|moment| moment.seconds());
            prop_assert_eq!(QuickCalendar::get().seconds(text.as_bytes().try_into().unwrap()), full);
        }
    }
}
