//! Statistics of a row group, merged into those of stripes and of the file.

use bytes::Bytes;
use pilaster_scan::spell;

use crate::proto::*;

/// Longer strings are stated as bounds.
const MOST_STRING_BYTES: usize = 1024;

#[derive(Debug, Clone, Default)]
pub struct Statistics {
    pub values: u64,
    pub has_null: bool,
    pub stored_bytes: Option<u64>,
    pub summary: Summary,
}

/// The least and the greatest value, if there are any.
pub type Bounds<T> = Option<(T, T)>;

#[derive(Debug, Clone, Default)]
pub enum Summary {
    #[default]
    None,
    /// A copied stripe states none, so the file cannot either.
    Unstated,
    Booleans {
        trues: u64,
    },
    Integers {
        bounds: Bounds<i64>,
        sum: i128,
    },
    /// The bounds leave NaN out. Readers see it in the sum.
    Doubles {
        bounds: Bounds<f64>,
        sum: f64,
    },
    Strings {
        bounds: Bounds<Bytes>,
        bytes: u64,
    },
    Binary {
        bytes: u64,
    },
    Decimals {
        bounds: Bounds<i128>,
        sum: Option<i128>,
        scale: u8,
    },
    Dates {
        bounds: Bounds<i64>,
    },
    /// Milliseconds, and the nanoseconds after them.
    Timestamps {
        bounds: Bounds<(i64, i32)>,
    },
    Collections {
        bounds: Bounds<i64>,
        items: u64,
    },
}

pub fn widen<T: PartialOrd + Clone>(bounds: &mut Bounds<T>, min: &T, max: &T) {
    let (least, greatest) = bounds.get_or_insert_with(|| (min.clone(), max.clone()));
    if min < least {
        least.clone_from(min);
    }
    if max > greatest {
        greatest.clone_from(max);
    }
}

fn merge_bounds<T: PartialOrd + Clone>(bounds: &mut Bounds<T>, other: &Bounds<T>) {
    other.iter().for_each(|(min, max)| widen(bounds, min, max));
}

impl Statistics {
    pub fn merge(&mut self, other: &Self) {
        use Summary::*;
        self.values += other.values;
        self.has_null |= other.has_null;
        self.stored_bytes = other.stored_bytes.map(|more| self.stored_bytes.unwrap_or(0) + more);
        match (&mut self.summary, &other.summary) {
            (Unstated, _) => {}
            (Booleans { trues: total }, Booleans { trues: more })
            | (Binary { bytes: total }, Binary { bytes: more }) => *total += more,
            (Integers { bounds, sum }, Integers { bounds: other, sum: more }) => {
                merge_bounds(bounds, other);
                *sum += more;
            }
            (Doubles { bounds, sum }, Doubles { bounds: other, sum: more }) => {
                merge_bounds(bounds, other);
                *sum += more;
            }
            (Strings { bounds, bytes }, Strings { bounds: other, bytes: more }) => {
                merge_bounds(bounds, other);
                *bytes += more;
            }
            (Decimals { bounds, sum, .. }, Decimals { bounds: other, sum: more, .. }) => {
                merge_bounds(bounds, other);
                *sum = sum.zip(*more).and_then(|(sum, more)| sum.checked_add(more));
            }
            (Dates { bounds }, Dates { bounds: other }) => merge_bounds(bounds, other),
            (Timestamps { bounds }, Timestamps { bounds: other }) => merge_bounds(bounds, other),
            (Collections { bounds, items }, Collections { bounds: other, items: more }) => {
                merge_bounds(bounds, other);
                *items += more;
            }
            (first, other) => first.clone_from(other),
        }
    }

    /// Old readers take a missing minimum for "all NULL", so for them no newer field stands alone.
    pub fn to_message(&self, for_old_readers: bool) -> ColumnStatistics {
        let mut message = ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            bytes_on_disk: self.stored_bytes,
            ..Default::default()
        };
        match self.summary.clone() {
            Summary::None | Summary::Unstated => {}
            Summary::Booleans { trues } => message.bucket_statistics = Some(BucketStatistics { count: vec![trues] }),
            Summary::Integers { bounds, sum } => {
                let (minimum, maximum) = bounds.unzip();
                message.int_statistics = Some(IntegerStatistics { minimum, maximum, sum: sum.try_into().ok() });
            }
            Summary::Doubles { bounds, sum } => {
                // Java orders -0.0 below 0.0, so a zero bound covers both.
                let bounds = bounds.map(|(min, max)| (if min == 0.0 { -0.0 } else { min }, max + 0.0));
                let (minimum, maximum) = bounds.or((self.values > 0).then_some((f64::NAN, f64::NAN))).unzip();
                message.double_statistics = Some(DoubleStatistics { minimum, maximum, sum: Some(sum) });
            }
            Summary::Strings { bounds, bytes } => {
                message.string_statistics = Some(string_message(bounds, bytes, for_old_readers))
            }
            Summary::Binary { bytes } => message.binary_statistics = Some(BinaryStatistics { sum: Some(bytes as i64) }),
            Summary::Decimals { bounds, sum, scale } => {
                let text = |value| decimal_text(value, scale);
                let (minimum, maximum) = bounds.map(|(min, max)| (text(min), text(max))).unzip();
                let sum = sum.filter(|sum| sum.unsigned_abs() < 10_u128.pow(38)).map(text);
                message.decimal_statistics = Some(DecimalStatistics { minimum, maximum, sum });
            }
            Summary::Dates { bounds } => {
                let (minimum, maximum) = bounds.map(|(min, max)| (min as i32, max as i32)).unzip();
                message.date_statistics = Some(DateStatistics { minimum, maximum });
            }
            Summary::Timestamps { bounds } => {
                let (minimum_utc, maximum_utc) = bounds.map(|(min, max)| (min.0, max.0)).unzip();
                // Each is stored plus one. Spark cuts its literals to milliseconds, so the minimum must not be finer.
                let (minimum_nanos, maximum_nanos) = bounds.map(|(_, max)| (1, max.1 + 1)).unzip();
                let (minimum, maximum) = minimum_utc.zip(maximum_utc).filter(|_| for_old_readers).unzip();
                message.timestamp_statistics = Some(TimestampStatistics {
                    minimum,
                    maximum,
                    minimum_utc,
                    maximum_utc,
                    minimum_nanos,
                    maximum_nanos,
                });
            }
            Summary::Collections { bounds, items } => {
                let (min_children, max_children) = bounds.map(|(min, max)| (min as u64, max as u64)).unzip();
                message.collection_statistics =
                    Some(CollectionStatistics { min_children, max_children, total_children: Some(items) });
            }
        }
        message
    }
}

/// A decimal as Java prints it, with no trailing zeros. Bloom filters hash this text.
pub fn decimal_text(value: i128, scale: u8) -> String {
    let mut text = spell::to_string(|out| spell::decimal(value, scale, out));
    if scale > 0 {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    }
    text
}

fn string_message(bounds: Bounds<Bytes>, bytes: u64, whole: bool) -> StringStatistics {
    let mut message = StringStatistics { sum: Some(bytes as i64), ..Default::default() };
    let Some((min, max)) = bounds else { return message };
    let prefix = |value: &Bytes| {
        let too_long = value.get(..MOST_STRING_BYTES).filter(|_| !whole && value.len() > MOST_STRING_BYTES);
        too_long?.utf8_chunks().next().map(|chunk| chunk.valid().to_owned())
    };
    message.lower_bound = prefix(&min).map(Bytes::from);
    message.upper_bound = prefix(&max).and_then(successor).map(Bytes::from);
    message.minimum = message.lower_bound.is_none().then_some(min);
    message.maximum = message.upper_bound.is_none().then_some(max);
    message
}

/// A short string above all that start with `prefix`.
fn successor(mut prefix: String) -> Option<String> {
    loop {
        if let Some(next) = (prefix.pop()?..=char::MAX).nth(1) {
            prefix.push(next);
            return Some(prefix);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_strings_become_bounds() {
        let long = Bytes::from("中".repeat(400));
        let message = string_message(Some((long.clone(), long.clone())), 0, false);
        assert_eq!((&message.minimum, &message.maximum), (&None, &None));
        assert!(message.lower_bound() < &long[..] && &long[..] < message.upper_bound());
        assert_eq!(message.lower_bound(), "中".repeat(341).as_bytes());
        assert_eq!(string_message(Some((long.clone(), long.clone())), 0, true).maximum, Some(long));
    }

    #[test]
    fn decimals_lose_trailing_zeros_only_after_the_point() {
        assert_eq!(
            [(1500, 3), (100, 0), (0, 2), (-10_000, 2)].map(|(v, s)| decimal_text(v, s)),
            ["1.5", "100", "0", "-100"]
        );
    }
}
