//! What statistics say of some rows, and whether it is so.

use arrow_buffer::i256;
use arrow_schema::DataType;

use super::observed::Observed;
use crate::calendar::NANOS_PER_SECOND;
use crate::layout::nanos_per_tick;
use crate::predicate::Key;
use crate::spell;

/// Statistics of one column. What is `None` is not stated, or not by a writer that can be held to it.
#[derive(Debug, Clone, Default)]
pub struct Claim {
    /// Values that are not NULL.
    pub values: Option<u64>,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
    /// No value but NaN is below the first or above the second.
    pub bounds: Option<(Key, Key)>,
    /// The bounds are values of the column, so an engine may answer `min` and `max` with them.
    pub are_bounds_exact: bool,
    /// The sum of the keys, or of the lengths of strings.
    pub sum: Option<i256>,
}

impl Claim {
    /// The first thing that it says wrongly.
    pub(super) fn untruth(&self, seen: &Observed, data_type: &DataType) -> Option<String> {
        let counts =
            [("values", self.values, seen.values), ("NULLs", self.nulls, seen.nulls), ("NaNs", self.nans, seen.nans)];
        if let Some((what, Some(stated), real)) =
            counts.into_iter().find(|(_, stated, real)| stated.is_some_and(|n| n != *real))
        {
            return Some(format!("the count of {what} is given as {stated}, but is {real}"));
        }
        let differs = |what: &str, stated: &Key, real: &Key| {
            Some(format!("the {what} is given as {}, but is {}", spelled(stated, data_type), spelled(real, data_type)))
        };
        if let Some(((min, max), (least, greatest))) = self.bounds.as_ref().zip(seen.bounds.as_ref()) {
            if min > least || self.are_bounds_exact && min != least {
                return differs("minimum", min, least);
            }
            if max < greatest || self.are_bounds_exact && max != greatest {
                return differs("maximum", max, greatest);
            }
        }
        let what = if matches!(data_type, DataType::Utf8 | DataType::Binary) { "total length" } else { "sum" };
        self.sum.filter(|sum| *sum != seen.sum).and_then(|sum| differs(what, &Key::Whole(sum), &Key::Whole(seen.sum)))
    }
}

pub(super) fn spelled(key: &Key, data_type: &DataType) -> String {
    let whole = match key {
        Key::Bytes(bytes) => return format!("'{:.60}'", String::from_utf8_lossy(bytes)),
        Key::Whole(whole) => whole,
    };
    let typed = whole.to_i128().and_then(|number| match *data_type {
        DataType::Float16 | DataType::Float32 | DataType::Float64 => Some(format!("{:?}", key.to_float()?)),
        DataType::Decimal128(_, scale @ 0..) => Some(spell::to_string(|out| spell::decimal(number, scale as u8, out))),
        DataType::Date32 => {
            i32::try_from(number).ok().map(|days| spell::to_string(|out| spell::date(days.into(), out)))
        }
        DataType::Timestamp(unit, _) => {
            let (nanos, second) = (number.checked_mul(nanos_per_tick(unit).into())?, i128::from(NANOS_PER_SECOND));
            let seconds = nanos.div_euclid(second).try_into().ok()?;
            Some(spell::to_string(|out| spell::timestamp(seconds, nanos.rem_euclid(second) as u32, out)))
        }
        _ => None,
    });
    typed.unwrap_or_else(|| whole.to_string())
}
