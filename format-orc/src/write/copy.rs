//! Takes stripes from another file without decoding them.

use std::ops::Range;

use arrow_array::types::Decimal128Type;
use pilaster_scan::Result;

use super::StripeAppender;
use super::statistics::{Bounds, Statistics, Summary};
use crate::OrcReader;
use crate::proto::{ColumnStatistics, StripeInformation, Type, TypeKind};
use crate::schema::Column;

/// A stripe of another file that can be copied as it is.
pub struct StoredStripe {
    pub(super) information: StripeInformation,
    pub(super) statistics: Vec<Statistics>,
}

impl StoredStripe {
    #[doc(hidden)]
    pub fn rows(&self) -> u64 {
        self.information.number_of_rows()
    }

    /// Where it lies in its file.
    pub fn bytes(&self) -> Range<u64> {
        let stripe = &self.information;
        stripe.offset()..stripe.offset() + stripe.index_length() + stripe.data_length() + stripe.footer_length()
    }
}

impl StripeAppender {
    /// All stripes of `file`, if they would read the same in this one.
    pub fn copyable(&self, file: &OrcReader) -> Result<Option<Vec<StoredStripe>>> {
        let (settings, Some(theirs)) = (&self.settings, file.portable_stripes()?) else { return Ok(None) };
        let types: Vec<Type> = settings.root.flattened().into_iter().map(Column::to_type).collect();
        let fits = types.len() == theirs.types.len()
            && types.iter().zip(theirs.types).all(|(ours, theirs)| is_same_type(ours, theirs))
            && theirs.framing.codec == settings.framing.codec
            && theirs.framing.block_bytes <= settings.framing.block_bytes
            && theirs.stride == settings.stride
            && theirs.calendar.is_none_or(|calendar| calendar == settings.calendar());
        let stored = |(information, stated): (StripeInformation, Vec<ColumnStatistics>)| {
            let statistics = types.iter().zip(&stated).map(|(column, stated)| statistics(column, stated));
            let statistics = statistics.collect::<Option<Vec<_>>>().filter(|all| all.len() == types.len())?;
            Some(StoredStripe { information, statistics })
        };
        Ok(fits.then(|| theirs.stripes.into_iter().map(stored).collect()).flatten())
    }
}

fn is_same_type(a: &Type, b: &Type) -> bool {
    (a.kind, &a.subtypes, &a.field_names) == (b.kind, &b.subtypes, &b.field_names)
        && match a.kind() {
            TypeKind::Decimal => (a.precision(), a.scale()) == (b.precision(), b.scale()),
            TypeKind::Char | TypeKind::Varchar => a.maximum_length() == b.maximum_length(),
            _ => true,
        }
}

/// The stated statistics in a form that merges, unless something is missing from them.
fn statistics(column: &Type, stated: &ColumnStatistics) -> Option<Statistics> {
    /// Stands for a sum that overflowed. It stays beyond 64 bits whatever is added.
    const OVERFLOWED: i128 = 1 << 96;
    let values = stated.number_of_values?;
    fn bounds<T>(values: u64, min: Option<T>, max: Option<T>) -> Option<Bounds<T>> {
        if values == 0 { Some(None) } else { min.zip(max).map(Some) }
    }
    let required = |sum: Option<i64>| sum.or((values == 0).then_some(0)).map(|sum| sum as u64);
    let stated = stated.clone();
    let summary = match column.kind() {
        TypeKind::Boolean => Summary::Booleans { trues: *stated.bucket_statistics?.count.first()? },
        TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long => {
            let ints = stated.int_statistics.unwrap_or_default();
            let sum = ints.sum.map_or(if values == 0 { 0 } else { OVERFLOWED }, i128::from);
            Summary::Integers { bounds: bounds(values, ints.minimum, ints.maximum)?, sum }
        }
        TypeKind::Float | TypeKind::Double => {
            // Other writers let a NaN spoil the bounds.
            let doubles = stated.double_statistics.unwrap_or_default();
            let sum = doubles.sum.or((values == 0).then_some(0.0)).filter(|sum| !sum.is_nan())?;
            Summary::Doubles { bounds: bounds(values, doubles.minimum, doubles.maximum)?, sum }
        }
        TypeKind::String | TypeKind::Char | TypeKind::Varchar => {
            let strings = stated.string_statistics.unwrap_or_default();
            Summary::Strings {
                bounds: bounds(values, strings.minimum, strings.maximum)?,
                bytes: required(strings.sum)?,
            }
        }
        TypeKind::Binary => Summary::Binary { bytes: required(stated.binary_statistics.unwrap_or_default().sum)? },
        TypeKind::Decimal => {
            let (decimals, scale) = (stated.decimal_statistics.unwrap_or_default(), column.scale() as u8);
            let parse =
                |text: Option<String>| arrow_cast::parse::parse_decimal::<Decimal128Type>(&text?, 38, scale as i8).ok();
            let bounds = bounds(values, parse(decimals.minimum), parse(decimals.maximum))?;
            Summary::Decimals { bounds, sum: parse(decimals.sum), scale }
        }
        TypeKind::Date => {
            let dates = stated.date_statistics.unwrap_or_default();
            Summary::Dates { bounds: bounds(values, dates.minimum.map(i64::from), dates.maximum.map(i64::from))? }
        }
        TypeKind::Timestamp | TypeKind::TimestampInstant => {
            let stamps = stated.timestamp_statistics.unwrap_or_default();
            let nanos = stamps.maximum_nanos.map_or(999_999, |nanos| nanos.saturating_sub(1).clamp(0, 999_999));
            let (min, max) = (stamps.minimum_utc.map(|min| (min, 0)), stamps.maximum_utc.map(|max| (max, nanos)));
            Summary::Timestamps { bounds: bounds(values, min, max)? }
        }
        TypeKind::List | TypeKind::Map => Summary::Unstated,
        TypeKind::Struct | TypeKind::Union => Summary::None,
        TypeKind::Geometry | TypeKind::Geography => return None,
    };
    Some(Statistics { values, has_null: stated.has_null?, stored_bytes: stated.bytes_on_disk, summary })
}
