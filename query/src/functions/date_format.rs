//! The patterns of Java's `SimpleDateFormat`, in American English.

use std::fmt::Write;

use pilaster_scan::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, days_in_month};
use pilaster_scan::zone::Zone;
use pilaster_scan::{Error, Result};

use super::dates::seconds_and_nanos;

pub(super) const DAY_NAMES: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";
/// The letters that parsing takes. The others name a day by its week.
const PARSED_LETTERS: &str = "yMLDdEaHkKhmsSzZX";

/// Sunday is 0.
pub(super) fn weekday(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

/// The year and number of a day's week, if weeks start on the weekday `first` and a year's first has `least` days in it.
pub(super) fn week_of_year(days: i64, first: i64, least: i64) -> (i64, i64) {
    let deciding = days - (weekday(days) - first).rem_euclid(7) + 7 - least;
    let year = civil_from_days(deciding).0;
    (year, (deciding - days_from_civil(year, 1, 1)) / 7 + 1)
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    Literal(char),
    /// A letter, and how often it stands there.
    Field(char, usize),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Pattern {
    text: String,
    parts: Vec<Part>,
}

impl Pattern {
    /// Becomes the pattern `text`, which it usually is already.
    pub fn of(&mut self, text: &str) -> Result<&Self> {
        if self.text == text {
            return Ok(self);
        }
        let (mut parts, mut is_quoted, mut characters) = (Vec::new(), false, text.chars().peekable());
        while let Some(c) = characters.next() {
            if c == '\'' && characters.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !c.is_ascii_alphabetic() {
                parts.push(Part::Literal(c));
            } else if LETTERS.contains(c) {
                parts.push(Part::Field(c, 1 + std::iter::from_fn(|| characters.next_if_eq(&c)).count()));
            } else {
                return Err(Error::bad_value(format!("`{c}` means nothing in the date pattern `{text}`"))
                    .with_help("put plain letters in single quotes"));
            }
        }
        *self = Self { text: text.to_owned(), parts };
        Ok(self)
    }

    /// `offset` is that of the wall clock from UTC, in seconds.
    pub fn format(&self, wall: i128, offset: i64) -> String {
        let (seconds, nanos) = seconds_and_nanos(wall);
        let (days, clock) = (seconds.div_euclid(SECONDS_PER_DAY), seconds.rem_euclid(SECONDS_PER_DAY));
        let ((year, month, day), hour) = (civil_from_days(days), clock / 3600);
        let zone = |separator: &str| {
            format!(
                "{}{:02}{separator}{:02}",
                if offset < 0 { '-' } else { '+' },
                offset.abs() / 3600,
                offset.abs() / 60 % 60
            )
        };
        let mut out = String::with_capacity(self.text.len() + 8);
        for &part in &self.parts {
            let Part::Field(letter, count) = part else {
                out.extend(if let Part::Literal(c) = part { Some(c) } else { None });
                continue;
            };
            let name = |full: &'static str| if count >= 4 { full } else { &full[..3] };
            let number = match letter {
                'y' => year,
                'Y' => week_of_year(days, 0, 1).0,
                'M' | 'L' if count < 3 => month.into(),
                'w' => week_of_year(days, 0, 1).1,
                'W' => (i64::from(day) + 5 - weekday(days)) / 7 + 1,
                'D' => days - days_from_civil(year, 1, 0),
                'd' => day.into(),
                'F' => day.div_ceil(7).into(),
                'u' => (weekday(days) + 6) % 7 + 1,
                'H' => hour,
                'k' => (hour + 23) % 24 + 1,
                'K' => hour % 12,
                'h' => (hour + 11) % 12 + 1,
                'm' => clock / 60 % 60,
                's' => clock % 60,
                'S' => (nanos / 1_000_000).into(),
                _ => {
                    match letter {
                        'M' | 'L' => out += name(MONTH_NAMES[month as usize - 1]),
                        'E' => out += name(DAY_NAMES[weekday(days) as usize]),
                        'a' => out += if hour < 12 { "AM" } else { "PM" },
                        'G' => out += "AD",
                        'z' if offset == 0 => out += "UTC",
                        'z' => out += &format!("GMT{}", zone(":")),
                        'X' if offset == 0 => out += "Z",
                        'X' if count == 1 => out += &zone("")[..3],
                        _ => out += &zone(if letter == 'X' && count > 2 { ":" } else { "" }),
                    }
                    continue;
                }
            };
            let _ = write!(
                out,
                "{:0count$}",
                if matches!(letter, 'y' | 'Y') && count == 2 { number.rem_euclid(100) } else { number }
            );
        }
        out
    }

    /// The wall clock in seconds that `text` starts with, and its offset from UTC if it states one.
    pub fn parse(&self, mut text: &str) -> Option<(i64, Option<i64>)> {
        let (mut year, mut month, mut day, mut day_of_year) = (1970, 1, 1, None);
        let (mut hour, mut of_half_day, mut is_afternoon, mut minute, mut second, mut offset) =
            (None, 0, false, 0, 0, None);
        for (position, &part) in self.parts.iter().enumerate() {
            let (letter, count) = match part {
                Part::Literal(c) => {
                    text = text.strip_prefix(c)?;
                    continue;
                }
                Part::Field(letter, count) => Some((letter, count)).filter(|_| PARSED_LETTERS.contains(letter))?,
            };
            text = text.trim_start_matches([' ', '\t']);
            match letter {
                'M' | 'L' if count >= 3 => month = take_name(&mut text, &MONTH_NAMES)? as i64 + 1,
                'E' => drop(take_name(&mut text, &DAY_NAMES)?),
                'a' => is_afternoon = take_name(&mut text, &["AM", "PM"])? == 1,
                'z' | 'Z' | 'X' => offset = Some(take_zone(&mut text)?),
                _ => {
                    // Only a number that touches the next one is held to its width.
                    let touches = matches!(self.parts.get(position + 1), Some(&Part::Field(next, own)) if !"EazZX".contains(next) && (next != 'M' || own < 3));
                    let length =
                        text.bytes().take(if touches { count } else { 9 }).take_while(u8::is_ascii_digit).count();
                    let number: i64 = text[..length].parse().ok()?;
                    text = &text[length..];
                    match letter {
                        'y' if count <= 2 && length == 2 => year = number + if number < 50 { 2000 } else { 1900 },
                        'y' => year = number,
                        'M' | 'L' => month = number,
                        'd' => day = number,
                        'D' => day_of_year = Some(number),
                        'H' => hour = Some(number),
                        'k' => hour = Some(number % 24),
                        'h' | 'K' => of_half_day = if number == 12 && letter == 'h' { 0 } else { number },
                        'm' => minute = number,
                        's' => second = number,
                        _ => {}
                    }
                }
            }
        }
        let hour = hour.unwrap_or(of_half_day + if is_afternoon { 12 } else { 0 });
        let exists = year <= 99_999
            && (1..=12).contains(&month)
            && (1..=days_in_month(year, month as u32).into()).contains(&day);
        (exists && hour < 24 && minute < 60 && second < 60).then(|| {
            let days = day_of_year.map_or_else(
                || days_from_civil(year, month as u32, day as u32),
                |own| days_from_civil(year, 1, 0) + own,
            );
            (days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second, offset)
        })
    }
}

/// Which of `names` comes next, in full or by its first three letters.
fn take_name(text: &mut &str, names: &[&str]) -> Option<usize> {
    let mut take = |name: &str| {
        text.get(..name.len()).filter(|start| start.eq_ignore_ascii_case(name)).map(|_| *text = &text[name.len()..])
    };
    names.iter().position(|name| take(name).or_else(|| take(name.get(..3)?)).is_some())
}

fn take_zone(text: &mut &str) -> Option<i64> {
    let (name, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"+-:".contains(c)).unwrap_or(text.len()));
    *text = rest;
    const WINTER_OF_2001: i64 = 980_000_000;
    Zone::named(name).ok().map(|mut zone| zone.offset_at(WINTER_OF_2001))
}
