//! Timestamp columns.
//!
//! Readers take a second off a time before 1970 that has milliseconds, and writers add it. That leaves no way to store
//! the last second before 1970 in the stripe's zone, so a stripe that holds such a wall clock is given another zone.

use std::sync::atomic::Ordering;

use pilaster_encoding::orc::hash;
use pilaster_scan::calendar::{Calendar, missing_from_hybrid, proleptic_seconds_to_hybrid};
use pilaster_scan::layout::{TimestampValues, for_each_valid};
use pilaster_scan::{Error, Result, spell};

use super::column::{Group, Values};
use super::statistics::{Summary, widen};
use super::stream::IntegerStream;
use crate::TIMESTAMP_EPOCH;
use crate::proto::{StreamKind, TypeKind};

const NANOS_PER_MILLI: u32 = 1_000_000;

/// A zone with a fixed offset for a stripe's timestamps to count in.
#[derive(Clone, Copy, PartialEq)]
pub struct StripeZone {
    hours_ahead: i64,
    /// Java asks whether a time is before 1970 in UTC, and older C++ whether its wall clock is. If set, the zone
    /// will not do for a value on which they differ.
    avoids_dispute: bool,
}

impl StripeZone {
    pub const UTC: Self = Self { hours_ahead: 0, avoids_dispute: true };

    /// The zones to try when UTC will not do, best first.
    pub fn others() -> impl Iterator<Item = Self> {
        let careful = [1, -1].map(|hours_ahead| Self { hours_ahead, avoids_dispute: true });
        careful.into_iter().chain((1..=14).map(|hours_ahead| Self { hours_ahead, avoids_dispute: false }))
    }

    pub fn name(self) -> String {
        // The signs of these names are the reverse of the usual ones.
        if self.hours_ahead == 0 { "UTC".into() } else { format!("Etc/GMT{:+}", -self.hours_ahead) }
    }
}

pub(super) fn timestamps(out: &mut Values, groups: &[Group]) -> Result<()> {
    let settings = out.context.settings;
    let mut streams = [
        IntegerStream::new(StreamKind::Data, true, settings),
        IntegerStream::new(StreamKind::Secondary, false, settings),
    ];
    let (mut values, mut seconds, mut fractions) = (Vec::new(), Vec::new(), Vec::new());
    for group in groups {
        values.clear();
        for array in &group.arrays {
            let timestamps = TimestampValues::of(array)?;
            for_each_valid(array, |row| values.push(timestamps.get(row)));
        }
        seconds.clear();
        fractions.clear();
        let mut bounds = None;
        for (index, value) in values.iter_mut().enumerate() {
            seconds.push(stored_seconds(out, value).map_err(|error| group.at_value(error, index))?);
            fractions.push(packed_nanos(value.1));
            widen(&mut bounds, value, value);
        }
        streams[0].push_group(&seconds);
        streams[1].push_group(&fractions);
        let in_millis = |(seconds, nanos): (i64, u32)| {
            (seconds * 1000 + i64::from(nanos / NANOS_PER_MILLI), (nanos % NANOS_PER_MILLI) as i32)
        };
        let summary = Summary::Timestamps { bounds: bounds.map(|(min, max)| (in_millis(min), in_millis(max))) };
        out.end_group(summary, || values.iter().map(|&value| hash::integer(in_millis(value).0)).collect());
    }
    out.streams.extend(streams.map(IntegerStream::finish));
    Ok(())
}

/// Moves `value` to the file's calendar, and returns what its DATA stream holds.
#[inline]
fn stored_seconds(out: &Values, value: &mut (i64, u32)) -> Result<i64> {
    let (seconds, nanos) = *value;
    let refuse = |why: &str| {
        Error::bad_value(format!("{} {why}", spell::to_string(|out| spell::timestamp(seconds, nanos, out))))
    };
    if seconds.unsigned_abs() > (i64::MAX / 1024) as u64 {
        return Err(Error::bad_value(format!("a timestamp {seconds} seconds from 1970 is outside ORC's range")));
    }
    if out.context.settings.calendar() == Calendar::Hybrid {
        value.0 = proleptic_seconds_to_hybrid(seconds).ok_or_else(missing_from_hybrid)?;
    }
    let is_wall_clock = out.column.kind == TypeKind::Timestamp;
    let zone = if is_wall_clock { out.context.zone } else { StripeZone::UTC };
    let (unix, has_millis) = (value.0 - 3600 * zone.hours_ahead, nanos >= NANOS_PER_MILLI);
    let is_rounded_up = unix < 0 && has_millis;
    let is_disputed = has_millis && (unix < 0) != (value.0 < 0) && value.0 != -1;
    if (is_rounded_up && unix == -1) || (is_disputed && zone.avoids_dispute) {
        out.context.needs_other_zone.fetch_or(is_wall_clock, Ordering::Relaxed);
        return Err(refuse("is in the last second before 1970, which ORC readers would show one second late")
            .with_help("write Parquet, or with --compat legacy, which stores instants as wall clocks"));
    }
    Ok(value.0 + i64::from(is_rounded_up) - TIMESTAMP_EPOCH)
}

/// Two or more trailing zeros are dropped, and the low three bits hold their number less one.
#[inline]
fn packed_nanos(nanos: u32) -> i64 {
    if nanos == 0 || !nanos.is_multiple_of(100) {
        return i64::from(nanos) << 3;
    }
    let (mut rest, mut code) = match nanos {
        _ if nanos.is_multiple_of(1_000_000) => (nanos / 1_000_000, 5),
        _ if nanos.is_multiple_of(1000) => (nanos / 1000, 2),
        _ => (nanos / 100, 1),
    };
    while rest.is_multiple_of(10) {
        (rest, code) = (rest / 10, code + 1);
    }
    i64::from(rest) << 3 | code
}
