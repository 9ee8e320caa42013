//! Time zones by the names that Java writers put in files.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::{Error, Result};

/// 1900-01-01 in UTC. `java.util.TimeZone` knows nothing earlier and uses today's standard offset there.
const JAVA_HISTORY_START: i64 = -2_208_988_800;

/// Java's three-letter names that the time zone database lacks.
#[rustfmt::skip]
const JAVA_SHORT_NAMES: [(&str, &str); 25] = [
    ("ACT", "Australia/Darwin"), ("AET", "Australia/Sydney"), ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"), ("AST", "America/Anchorage"), ("BET", "America/Sao_Paulo"), ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"), ("CNT", "America/St_Johns"), ("CST", "America/Chicago"), ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"), ("ECT", "Europe/Paris"), ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"), ("JST", "Asia/Tokyo"), ("MIT", "Pacific/Apia"), ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"), ("PLT", "Asia/Karachi"), ("PNT", "America/Phoenix"), ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"), ("SST", "Pacific/Guadalcanal"), ("VST", "Asia/Ho_Chi_Minh"),
];

/// A zone that remembers the span of its last answer, since neighbouring values seldom differ in offset.
#[derive(Debug, Clone)]
pub struct Zone {
    rules: TimeZone,
    offset_before_1900: Option<i64>,
    span: Range<i64>,
    offset: i64,
}

impl Zone {
    /// Takes database names and their old aliases, Java's short names, and offsets such as `GMT+08:00`.
    pub fn named(name: &str) -> Result<Self> {
        let full_name = JAVA_SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, full)| full);
        let (rules, span, offset) = match fixed_offset(name) {
            Some(offset) => (TimeZone::fixed(offset), i64::MIN..i64::MAX, offset.seconds().into()),
            None => {
                let unknown = |_| Error::unsupported(format!("the time zone `{name}` is unknown"));
                (TimeZone::get(full_name).map_err(unknown)?, 0..0, 0)
            }
        };
        Ok(Self { rules, offset_before_1900: None, span, offset })
    }

    /// The zone as `java.util.TimeZone` sees it.
    pub fn as_in_java(mut self) -> Self {
        const JANUARY_2025: i64 = 1_736_000_000;
        const HALF_YEAR: i64 = 182 * 86_400;
        let standard = self.offset_at(JANUARY_2025).min(self.offset_at(JANUARY_2025 + HALF_YEAR));
        self.offset_before_1900 = Some(standard);
        self
    }

    /// True if the offset is always zero.
    pub fn is_utc(&self) -> bool {
        self.offset == 0 && self.span == (i64::MIN..i64::MAX)
    }

    /// True if the offset has not changed since a Unix time, and is not going to.
    pub fn is_steady_since(&mut self, unix_seconds: i64) -> bool {
        self.offset_at(unix_seconds);
        self.span.end == i64::MAX
    }

    /// The seconds to add to a Unix time to get the wall clock.
    #[inline]
    pub fn offset_at(&mut self, unix_seconds: i64) -> i64 {
        if !self.span.contains(&unix_seconds) {
            self.look_up(unix_seconds);
        }
        self.offset
    }

    fn look_up(&mut self, unix_seconds: i64) {
        if let Some(offset) = self.offset_before_1900.filter(|_| unix_seconds < JAVA_HISTORY_START) {
            (self.span, self.offset) = (i64::MIN..JAVA_HISTORY_START, offset);
            return;
        }
        let instant = |seconds: i64| {
            Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
        };
        let (now, next_second) = (instant(unix_seconds), instant(unix_seconds.saturating_add(1)));
        let floor = if self.offset_before_1900.is_some() { JAVA_HISTORY_START } else { i64::MIN };
        let start = self.rules.preceding(next_second).next().map_or(floor, |change| change.timestamp().as_second());
        let end = self.rules.following(now).next().map_or(i64::MAX, |change| change.timestamp().as_second());
        (self.span, self.offset) = (start.max(floor)..end, self.rules.to_offset(now).seconds().into());
    }
}

fn fixed_offset(name: &str) -> Option<Offset> {
    if matches!(name, "UTC" | "GMT" | "Z" | "Etc/UTC" | "Etc/GMT") {
        return Some(Offset::UTC);
    }
    let signed = name.strip_prefix("GMT").or_else(|| name.strip_prefix("UTC")).unwrap_or(name);
    let (sign, clock) =
        signed.strip_prefix('+').map(|rest| (1, rest)).or(signed.strip_prefix('-').map(|rest| (-1, rest)))?;
    let (hours, minutes) = match clock.split_once(':') {
        Some(parts) => parts,
        None if clock.len() > 2 => clock.split_at_checked(clock.len() - 2)?,
        None => (clock, "0"),
    };
    let (hours, minutes) = (i32::from(hours.parse::<u8>().ok()?), i32::from(minutes.parse::<u8>().ok()?));
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_offsets() {
        let offset = |name, seconds| Zone::named(name).unwrap().offset_at(seconds);
        assert_eq!(offset("US/Pacific", 0), -8 * 3600);
        assert_eq!(offset("PST", 1_593_561_600), -7 * 3600);
        assert_eq!(offset("GMT+05:30", 0), 19_800);
        assert_eq!(offset("GMT-8", 0), -8 * 3600);
        assert!(Zone::named("GMT").unwrap().is_utc());
        assert!(Zone::named("Mars/Olympus").is_err());
    }

    #[test]
    fn java_has_no_local_mean_time_before_1900() {
        let mut zone = Zone::named("Asia/Shanghai").unwrap();
        assert_eq!(zone.offset_at(JAVA_HISTORY_START - 1), 29_143);
        let mut zone = zone.as_in_java();
        assert_eq!(zone.offset_at(JAVA_HISTORY_START), 29_143);
        assert_eq!(zone.offset_at(JAVA_HISTORY_START - 1), 28_800);
    }
}
