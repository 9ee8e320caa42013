//! Brings stored dates and timestamps to the proleptic calendar and the writer's wall clock.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use pilaster_encoding::parquet::bits::padded;
use pilaster_scan::Result;
use pilaster_scan::calendar::*;
use pilaster_scan::layout::{TimestampValues, nanos_per_tick, not_a_layout, ticks_array, timestamp_array};
use pilaster_scan::zone::Zone;

use crate::metadata::Physical;
use crate::origin::Clock;
use crate::schema::Leaf;

pub const JULIAN_DAY_OF_1970: i64 = 2_440_588;
/// From 1900-01-01 on, Java's old and new classes agree on dates and on zones.
pub const AGREED_FROM_SECOND: i64 = -2_208_988_800;

/// An `INT96` as its seconds since 1970, in the high half, and its nanoseconds.
pub fn int96_parts(plain: &[u8]) -> i128 {
    const WRAP_MICROS: i128 = 1 << 64;
    let nanos = i64::from_le_bytes(padded(plain, 0));
    let days = i64::from(i32::from_le_bytes(padded(plain, 8))) - JULIAN_DAY_OF_1970;
    let (mut seconds, mut nanos) =
        (days * SECONDS_PER_DAY + nanos.div_euclid(NANOS_PER_SECOND), nanos.rem_euclid(NANOS_PER_SECOND));
    // Spark adds the Julian epoch in 64-bit microseconds, which wraps for its latest times. No real time is so early.
    if seconds < i64::MIN / 1_000_000 - 1 {
        let (whole, per_second) = (WRAP_MICROS * 1000 + i128::from(nanos), i128::from(NANOS_PER_SECOND));
        (seconds, nanos) = (seconds + (whole / per_second) as i64, (whole % per_second) as i64);
    }
    i128::from(seconds) << 64 | i128::from(nanos)
}

/// What is left to do once a batch of a column is decoded.
pub enum Adjuster {
    Nothing,
    HybridDates,
    HybridTicks(TimeUnit, Box<Rebase>),
    /// The decoder gives [`int96_parts`].
    Int96 {
        logical: DataType,
        rebase: Option<Box<Rebase>>,
        zone: Option<Zone>,
    },
}

/// Moves hybrid instants to those with the same date and time of day in one zone.
pub struct Rebase {
    old_rules: Zone,
    new_rules: Zone,
}

impl Rebase {
    fn new(clock: &Clock) -> Result<Box<Self>> {
        let zone = Zone::named(clock.calendar_zone.as_deref().unwrap_or("UTC"))?;
        Ok(Box::new(Self { old_rules: zone.clone().as_in_java(), new_rules: zone }))
    }

    #[inline]
    fn apply(&mut self, seconds: i64) -> i64 {
        if seconds >= AGREED_FROM_SECOND {
            return seconds;
        }
        let wall = hybrid_seconds_to_proleptic(seconds + self.old_rules.offset_at(seconds));
        let guess = wall - self.new_rules.offset_at(wall);
        wall - self.new_rules.offset_at(guess)
    }
}

impl Adjuster {
    pub fn new(leaf: &Leaf, clock: &Clock) -> Result<Self> {
        Ok(match (&leaf.data_type, leaf.physical) {
            (DataType::Date32, _) if clock.dates == Calendar::Hybrid => Self::HybridDates,
            (logical @ DataType::Timestamp(..), Physical::Int96) => {
                let zone = clock.int96_zone.as_deref().map(Zone::named).transpose()?.filter(|zone| !zone.is_utc());
                let rebase = (clock.int96 == Calendar::Hybrid).then(|| Rebase::new(clock)).transpose()?;
                let zone = if clock.old_zone_rules { zone.map(Zone::as_in_java) } else { zone };
                Self::Int96 { logical: logical.clone(), rebase, zone }
            }
            (&DataType::Timestamp(unit @ (TimeUnit::Millisecond | TimeUnit::Microsecond), Some(_)), _)
                if clock.instants == Calendar::Hybrid =>
            {
                Self::HybridTicks(unit, Rebase::new(clock)?)
            }
            _ => Self::Nothing,
        })
    }

    /// The Unix time from which timestamps stay as they are stored.
    pub fn changes_nothing_from(&self) -> i64 {
        match self {
            Self::Nothing | Self::HybridDates | Self::Int96 { rebase: None, zone: None, .. } => i64::MIN,
            Self::Int96 { zone: Some(_), .. } => i64::MAX,
            _ => AGREED_FROM_SECOND + SECONDS_PER_DAY,
        }
    }

    pub fn finish(&mut self, array: ArrayRef) -> Result<ArrayRef> {
        match self {
            Self::Nothing => Ok(array),
            Self::HybridDates => {
                let proleptic = |days: i32| hybrid_to_proleptic(days.into()) as i32;
                Ok(Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(proleptic)))
            }
            Self::HybridTicks(unit, rebase) => {
                let TimestampValues::Ticks(ticks, _) = TimestampValues::of(&array)? else {
                    return Err(not_a_layout(&array, "ticks"));
                };
                let per_second = NANOS_PER_SECOND / nanos_per_tick(*unit);
                let moved = |&ticks: &i64| {
                    let seconds = ticks.div_euclid(per_second);
                    ticks.saturating_add((rebase.apply(seconds) - seconds) * per_second)
                };
                ticks_array(array.data_type(), ticks.iter().map(moved).collect(), array.nulls().cloned())
            }
            Self::Int96 { logical, rebase, zone } => {
                let parts = array.as_primitive::<Decimal128Type>().values();
                let mut seconds: Vec<i64> = parts.iter().map(|parts| (parts >> 64) as i64).collect();
                let nanos: Vec<i64> = parts.iter().map(|&parts| parts as i64).collect();
                match (zone, rebase) {
                    (Some(zone), rebase) => {
                        let relabel = if rebase.is_some() { hybrid_seconds_to_proleptic } else { |seconds| seconds };
                        seconds.iter_mut().for_each(|seconds| *seconds = relabel(*seconds + zone.offset_at(*seconds)));
                    }
                    (None, Some(rebase)) => seconds.iter_mut().for_each(|seconds| *seconds = rebase.apply(*seconds)),
                    (None, None) => {}
                }
                timestamp_array(logical, &seconds, &nanos, array.nulls().cloned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(day: i32, nanos: i64) -> (i64, i64) {
        let parts = int96_parts(&[&nanos.to_le_bytes()[..], &day.to_le_bytes()].concat());
        ((parts >> 64) as i64, parts as i64)
    }

    #[test]
    fn int96_carries_its_nanoseconds_into_the_day() {
        assert_eq!(parts(2_440_588, -1), (-1, 999_999_999));
        assert_eq!(parts(2_440_587, 86_401_000_000_005), (1, 5));
        assert_eq!(parts(5_373_484, 86_399_999_999_999), (253_402_300_799, 999_999_999));
    }

    #[test]
    fn sparks_wrapped_year_290000_is_restored() {
        let julian_micros = 9_089_380_393_200_000_000_i64.wrapping_add(JULIAN_DAY_OF_1970 * 86_400_000_000);
        let (day, micros) = (julian_micros / 86_400_000_000, julian_micros % 86_400_000_000);
        assert_eq!(parts(day as i32, micros * 1000), (9_089_380_393_200, 0));
    }
}
