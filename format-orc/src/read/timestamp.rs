//! Timestamp columns: seconds from 2015 in the writer's zone, and packed nanoseconds.

use pilaster_scan::calendar::{Calendar, NANOS_PER_SECOND, hybrid_seconds_to_proleptic};
use pilaster_scan::layout::timestamp_array;
use pilaster_scan::zone::Zone;
use pilaster_scan::{Error, Result};

use super::column::{ValueReader, skipping};
use super::runs::IntegerReader;
use super::stripe::{ColumnStreams, Stripe};
use super::tail::CPP;
use crate::TIMESTAMP_EPOCH;
use crate::proto::{StreamKind, TypeKind};
use crate::schema::Column;

/// What the low three bits of a stored fraction multiply the rest by.
const DROPPED_ZEROS: [i64; 8] = [1, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Beyond this, even milliseconds overflow, so no writer's values lie there.
const MOST_SECONDS: u64 = 1 << 54;

pub fn writer_zone(stripe: &Stripe, column: &Column) -> Result<Zone> {
    let named = stripe.writer_zone.as_ref().or(stripe.file.zone_hint.as_ref());
    let zone = Zone::named(named.filter(|_| column.kind == TypeKind::Timestamp).map_or("UTC", String::as_str))?;
    Ok(if stripe.file.tail.footer.writer() == CPP { zone } else { zone.as_in_java() })
}

pub fn open(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    let readers = [streams.integers::<i64>(StreamKind::Data, true)?, streams.integers(StreamKind::Secondary, false)?];
    let (mut zone, calendar) = (writer_zone(streams.stripe, column)?, streams.stripe.file.calendar);
    let epoch = TIMESTAMP_EPOCH - zone.offset_at(TIMESTAMP_EPOCH);
    let data_type = column.field.data_type().clone();
    let skip =
        |readers: &mut [IntegerReader<i64>; 2], count| readers.iter_mut().try_for_each(|reader| reader.skip(count));
    Ok(skipping(readers, skip, move |[seconds_reader, nanos_reader], rows| {
        let (mut seconds, mut nanos) = (seconds_reader.read(rows.values())?, nanos_reader.read(rows.values())?);
        let mut in_range = true;
        for (second, nano) in seconds.iter_mut().zip(&mut nanos) {
            // Some writers store a negative fraction before 1970, so the shift keeps the sign.
            *nano = (*nano >> 3).saturating_mul(DROPPED_ZEROS[(*nano & 7) as usize]);
            in_range &= (second.unsigned_abs() < MOST_SECONDS) & (nano.unsigned_abs() < NANOS_PER_SECOND as u64);
            // Writers round milliseconds before 1970 towards zero.
            let unix = second.wrapping_add(epoch);
            *second = unix.wrapping_sub(i64::from(unix < 0 && *nano > 999_999));
        }
        if !in_range {
            return Err(Error::corrupt("a timestamp's seconds or nanoseconds are out of range"));
        }
        if !zone.is_utc() {
            seconds.iter_mut().for_each(|second| *second += zone.offset_at(*second));
        }
        if calendar == Calendar::Hybrid {
            seconds.iter_mut().for_each(|second| *second = hybrid_seconds_to_proleptic(*second));
        }
        timestamp_array(&data_type, &rows.spread(seconds), &rows.spread(nanos), rows.nulls)
    }))
}
