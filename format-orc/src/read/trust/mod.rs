//! Which of a file's statistics and Bloom filters can be believed, and what they then say.

use pilaster_encoding::orc::hash;
use pilaster_scan::calendar::*;
use pilaster_scan::predicate::Key;
use pilaster_scan::pushdown::Summary;
use pilaster_scan::zone::Zone;

use super::tail::{CPP, JAVA, Tail};
use crate::proto::{ColumnStatistics, StreamKind, StringStatistics, TimestampStatistics, TypeKind};
use crate::schema::Column;
use crate::write::decimal_text;
use crate::{TIMESTAMP_EPOCH, WRITER_ID};

const NANOS_PER_MILLI: i128 = 1_000_000;
/// More than two zones, or two editions of one zone's rules, can differ by.
const ZONE_DOUBT_SECONDS: i64 = 27 * 3600;

#[derive(Clone, Copy)]
pub struct Trust {
    /// The writer's id, if it is one whose faults are known.
    writer: Option<u32>,
    version: u32,
    /// Zeros if the footer does not say.
    software: [u32; 3],
    calendar: Calendar,
    has_integer_decimals: bool,
}

impl Trust {
    pub fn new(tail: &Tail, calendar: Calendar) -> Self {
        let mut parts = tail.footer.software_version().split(['.', '-']).map_while(|part| part.parse().ok());
        Self {
            writer: tail.has_proven_index().then(|| tail.footer.writer()),
            version: tail.postscript.writer_version(),
            software: std::array::from_fn(|_| parts.next().unwrap_or(0)),
            calendar,
            has_integer_decimals: tail.has_integer_decimals(),
        }
    }

    fn is_java_before(self, version: u32) -> bool {
        self.writer == Some(JAVA) && self.version < version
    }

    pub fn is_cpp_before(self, software: [u32; 3]) -> bool {
        self.writer == Some(CPP) && self.software < software
    }

    /// What `statistics` of `rows` rows show. `zone` is that of their stripe, if it is known.
    pub fn summary(self, column: &Column, statistics: &ColumnStatistics, rows: u64, zone: Option<&Zone>) -> Summary {
        // A union's counts do not show the NULLs in its variants.
        if self.writer.is_none() || column.kind == TypeKind::Union {
            return Summary::default();
        }
        let counts = (statistics.number_of_values, statistics.has_null);
        let bounds = self.bounds(column, statistics, zone);
        Summary {
            may_have_null: counts != (Some(rows), Some(false)),
            may_have_value: counts != (Some(0), Some(true)),
            may_have_nan: bounds.is_none(),
            bounds,
        }
    }

    fn bounds(self, column: &Column, statistics: &ColumnStatistics, zone: Option<&Zone>) -> Option<(Key, Key)> {
        let wholes = |min: Option<i64>, max: Option<i64>| Some((Key::whole(min?), Key::whole(max?)));
        match column.kind {
            _ if self.is_java_before(1) => None,
            TypeKind::Boolean => {
                let trues = *statistics.bucket_statistics.as_ref()?.count.first()?;
                Some((Key::whole(trues == statistics.number_of_values?), Key::whole(trues > 0)))
            }
            TypeKind::Byte if self.is_cpp_before([2, 1, 0]) => None,
            TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long => {
                statistics.int_statistics.as_ref().and_then(|own| wholes(own.minimum, own.maximum))
            }
            TypeKind::Float | TypeKind::Double => {
                // NaN shows in the sum alone.
                let own = statistics.double_statistics.as_ref().filter(|own| own.sum.is_some_and(f64::is_finite))?;
                // C++ takes a float's bounds before it narrows the value.
                let key = |bound: Option<f64>| {
                    let bound = bound.filter(|bound| !bound.is_nan())?;
                    Some(Key::float(if column.kind == TypeKind::Float { (bound as f32).into() } else { bound }))
                };
                key(own.minimum).zip(key(own.maximum))
            }
            TypeKind::String | TypeKind::Varchar => string_bounds(statistics.string_statistics.as_ref()?),
            TypeKind::Date => {
                let own = statistics.date_statistics.as_ref()?;
                let day = |day: i32| {
                    if self.calendar == Calendar::Hybrid { hybrid_to_proleptic(day.into()) } else { day.into() }
                };
                wholes(own.minimum.map(day), own.maximum.map(day))
            }
            TypeKind::Decimal => {
                let ((precision, scale), own) = (column.digits()?, statistics.decimal_statistics.as_ref()?);
                let around = |bound: &Option<String>| Key::around_decimal(bound.as_ref()?, scale as i8);
                let is_wrong = self.writer == Some(JAVA) && self.version == 6 && precision <= 18;
                Some((around(&own.minimum)?.0, around(&own.maximum)?.1)).filter(|_| !is_wrong)
            }
            TypeKind::Timestamp | TypeKind::TimestampInstant if !self.is_cpp_before([1, 7, 5]) => {
                self.timestamp_bounds(column, statistics.timestamp_statistics.as_ref()?, zone)
            }
            _ => None,
        }
    }

    /// True if from `seconds` on, the writer and this reader surely make the same wall clock of a stored time.
    fn agrees_on_clocks(self, column: &Column, zone: Option<&Zone>, seconds: i64) -> bool {
        let since = seconds.min(TIMESTAMP_EPOCH).saturating_sub(ZONE_DOUBT_SECONDS);
        let is_steady = || zone.is_some_and(|zone| zone.clone().is_steady_since(since));
        column.kind == TypeKind::TimestampInstant
            || self.writer == Some(WRITER_ID)
            || (matches!(self.writer, Some(JAVA | CPP)) && is_steady())
    }

    /// The bounds are milliseconds. Their fields for nanoseconds are not needed to cover every value.
    fn timestamp_bounds(self, column: &Column, own: &TimestampStatistics, zone: Option<&Zone>) -> Option<(Key, Key)> {
        let (min, max) = (own.minimum_utc?, own.maximum_utc?);
        let doubt = match min.div_euclid(1000) {
            // The calendars are up to a day apart on where a Julian leap day goes.
            first if first < GREGORIAN_START * SECONDS_PER_DAY => ZONE_DOUBT_SECONDS + SECONDS_PER_DAY,
            first if !self.agrees_on_clocks(column, zone, first) => ZONE_DOUBT_SECONDS,
            // Writers differ by a second on times before 1970, in UTC or in their own zone.
            first => i64::from(first < SECONDS_PER_DAY),
        };
        let nanos = |millis: i64, doubt: i64| {
            let seconds = millis.div_euclid(1000);
            let seconds =
                if self.calendar == Calendar::Hybrid { hybrid_seconds_to_proleptic(seconds) } else { seconds };
            (i128::from(seconds + doubt) * 1000 + i128::from(millis.rem_euclid(1000))) * NANOS_PER_MILLI
        };
        Some((Key::whole(nanos(min, -doubt)), Key::whole(nanos(max, doubt) + NANOS_PER_MILLI - 1)))
    }

    /// The hashes that `value` may have in a Bloom filter in a stream of `kind`, if that filter is sound.
    pub fn hashes(
        self,
        column: &Column,
        kind: StreamKind,
        encoding: u32,
        zone: Option<&Zone>,
        value: &Key,
    ) -> Option<Vec<u64>> {
        let is_cpp = self.writer == Some(CPP);
        let shifts_wrongly = self.is_cpp_before([1, 6, 12]) || (is_cpp && self.software == [1, 7, 0]);
        if !matches!(self.writer?, JAVA | CPP | WRITER_ID) || shifts_wrongly || encoding > 1 {
            return None;
        }
        // The first kind of stream may have strings in any charset, and timestamps in local time.
        let is_portable = kind == StreamKind::BloomFilterUtf8 || self.writer == Some(WRITER_ID);
        let integer = |value: i128| Some(vec![hash::integer(value.try_into().ok()?)]);
        match (column.kind, value) {
            (TypeKind::Byte | TypeKind::Float, _) if is_cpp => None,
            (TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long, _) => integer(value.to_i128()?),
            (TypeKind::Date, _) => integer(
                value.to_i128().filter(|&day| self.calendar == Calendar::Proleptic || day >= GREGORIAN_START.into())?,
            ),
            (TypeKind::Float | TypeKind::Double, _) => {
                let value = value.to_float()?;
                let forms = std::iter::once(value).chain((value == 0.0).then_some(-value));
                Some(forms.map(|form| hash::integer(form.to_bits() as i64)).collect())
            }
            _ if !is_portable => None,
            (TypeKind::String | TypeKind::Varchar | TypeKind::Binary, Key::Bytes(bytes)) => {
                Some(vec![hash::bytes(bytes)])
            }
            (TypeKind::Decimal, _) if !self.has_integer_decimals => {
                Some(vec![hash::bytes(decimal_text(value.to_i128()?, column.digits()?.1).as_bytes())])
            }
            (TypeKind::Timestamp | TypeKind::TimestampInstant, _)
                if encoding == 1 && !self.is_cpp_before([1, 7, 5]) =>
            {
                let millis = value.to_i128()?.div_euclid(NANOS_PER_MILLI);
                let seconds = i64::try_from(millis / 1000).ok()?;
                (seconds >= SECONDS_PER_DAY && self.agrees_on_clocks(column, zone, seconds)).then(|| integer(millis))?
            }
            _ => None,
        }
    }
}

fn string_bounds(own: &StringStatistics) -> Option<(Key, Key)> {
    // Java replaces bytes that are not UTF-8, which moves a bound, and C++ compares only up to a NUL.
    let is_intact = |bound: &&bytes::Bytes| str::from_utf8(bound).is_ok_and(|text| !text.contains(['\u{fffd}', '\0']));
    let key = |bound: Option<&bytes::Bytes>| Some(Key::Bytes(bound.filter(is_intact)?.to_vec()));
    key(own.minimum.as_ref().or(own.lower_bound.as_ref())).zip(key(own.maximum.as_ref().or(own.upper_bound.as_ref())))
}

#[cfg(test)]
mod tests;
