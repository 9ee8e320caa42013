//! How a column's bounds are ordered, and when a file's bounds can be believed.

use std::cmp::Ordering;

use half::f16;
use pilaster_encoding::parquet::bits::padded;

use crate::metadata::{Annotation, ColumnOrder, Physical, Statistics};
use crate::origin::Origin;

/// An order on plain values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Signed,
    Unsigned,
    Float,
    Bytes,
    /// Big-endian two's complement of any length.
    Decimal,
    Int96,
}

impl Order {
    pub fn of(physical: Physical, annotation: Option<&Annotation>) -> Option<Self> {
        Some(match (physical, annotation) {
            (_, Some(Annotation::Interval | Annotation::Spatial { .. } | Annotation::Null)) => return None,
            (Physical::Int32 | Physical::Int64, Some(Annotation::Integer { signed: false, .. })) => Self::Unsigned,
            (Physical::Int32 | Physical::Int64 | Physical::Boolean, _) => Self::Signed,
            (Physical::Int96, _) => Self::Int96,
            (Physical::Float | Physical::Double, _) | (Physical::Fixed(2), Some(Annotation::Float16)) => Self::Float,
            (_, Some(Annotation::Decimal { .. })) => Self::Decimal,
            _ => Self::Bytes,
        })
    }

    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        let is_negative = |top: Option<&u8>| top.is_some_and(|&byte| byte >= 0x80);
        let unsigned = || a.iter().rev().cmp(b.iter().rev());
        match self {
            Self::Bytes => a.cmp(b),
            Self::Unsigned => unsigned(),
            Self::Signed => is_negative(b.last()).cmp(&is_negative(a.last())).then_with(unsigned),
            Self::Float => float(a).total_cmp(&float(b)),
            Self::Int96 => {
                let parts = |value| (i32::from_le_bytes(padded(value, 8)), i64::from_le_bytes(padded(value, 0)));
                parts(a).cmp(&parts(b))
            }
            Self::Decimal => is_negative(b.first()).cmp(&is_negative(a.first())).then_with(|| {
                let sign = if is_negative(a.first()) { &0xff } else { &0 };
                let extension = |own: &[u8]| std::iter::repeat_n(sign, a.len().max(b.len()) - own.len());
                extension(a).chain(a).cmp(extension(b).chain(b))
            }),
        }
    }

    pub fn is_nan(self, value: &[u8]) -> bool {
        self == Self::Float && float(value).is_nan()
    }
}

/// A plain float of any of the three widths.
pub fn float(plain: &[u8]) -> f64 {
    match plain.len() {
        2 => f16::from_le_bytes(padded(plain, 0)).into(),
        4 => f32::from_le_bytes(padded(plain, 0)).into(),
        _ => f64::from_le_bytes(padded(plain, 0)),
    }
}

/// Which of one column's bounds can be believed.
#[derive(Clone, Copy)]
pub struct Trust {
    order: Option<Order>,
    physical: Physical,
    /// The footer declares an order that we know for this type.
    declared: bool,
}

impl Trust {
    pub fn new(physical: Physical, order: Option<Order>, declared: Option<ColumnOrder>, origin: &Origin) -> Self {
        let is_bytes = matches!(physical, Physical::ByteArray | Physical::Fixed(_));
        let order = order.filter(|_| !(is_bytes && origin.has_corrupt_byte_bounds()));
        let declared = match declared {
            Some(ColumnOrder::TypeDefined) => order != Some(Order::Int96),
            Some(ColumnOrder::TotalFloat) => order == Some(Order::Float),
            Some(ColumnOrder::Int96Timestamp) => order == Some(Order::Int96),
            Some(ColumnOrder::Unknown) | None => false,
        };
        Self { order, physical, declared }
    }

    /// Bounds from `min_value` and `max_value`, or from the page index.
    pub fn ordered<'a>(&self, min: &'a [u8], max: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        self.sound(min, max).filter(|_| self.declared)
    }

    pub fn bounds<'a>(&self, statistics: &'a Statistics) -> Option<(&'a [u8], &'a [u8])> {
        let ordered = || self.ordered(statistics.min.as_ref()?, statistics.max.as_ref()?);
        ordered().or_else(|| {
            let (min, max) = self.sound(statistics.signed_min.as_ref()?, statistics.signed_max.as_ref()?)?;
            let compared_rightly = match self.order? {
                Order::Int96 => false,
                Order::Signed => true,
                _ => min == max || matches!(self.physical, Physical::Float | Physical::Double),
            };
            compared_rightly.then_some((min, max))
        })
    }

    fn sound<'a>(&self, min: &'a [u8], max: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let order = self.order?;
        let whole = |bound: &[u8]| order == Order::Bytes || self.physical.width().is_none_or(|n| n == bound.len());
        [min, max].iter().all(|bound| whole(bound) && !order.is_nan(bound)).then_some((min, max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_values_compare_as_their_type() {
        let rising = |order: Order, values: &[&[u8]]| values.is_sorted_by(|a, b| order.compare(a, b).is_lt());
        assert!(rising(Order::Signed, &[&(-300_i32).to_le_bytes(), &[255; 4], &[255, 0, 0, 0], &[0, 1, 0, 0]]));
        assert!(rising(Order::Unsigned, &[&[255, 0, 0, 0], &[0, 1, 0, 0], &[255; 4]]));
        assert!(rising(Order::Decimal, &[&[0xfe, 0xff], &[0x80], &[0xff, 0xff], &[0], &[0x7f], &[0, 0x80]]));
        assert!(rising(Order::Float, &[&[0, 0xc0], &[0, 0xbc], &[0, 0x80], &[0, 0], &[0, 0x3c]]));
    }

    #[test]
    fn only_sound_bounds_are_believed() {
        let believed = |physical, writer, declared, deprecated, min: &[u8], max: &[u8]| {
            let (min, max) = (Some(min.to_vec()), Some(max.to_vec()));
            let statistics = match deprecated {
                true => Statistics { signed_min: min, signed_max: max, ..Statistics::default() },
                false => Statistics { min, max, ..Statistics::default() },
            };
            Trust::new(physical, Order::of(physical, None), declared, &Origin::of(writer)).bounds(&statistics).is_some()
        };
        let (old, new) = (Some("parquet-mr version 1.6.0 (build x)"), Some("parquet-mr version 1.13.1 (build x)"));
        let declared = Some(ColumnOrder::TypeDefined);
        assert!(believed(Physical::ByteArray, new, declared, false, b"a", b"z"));
        assert!(!believed(Physical::ByteArray, new, None, false, b"a", b"z"));
        assert!(!believed(Physical::ByteArray, new, None, true, b"a", b"z"));
        assert!(believed(Physical::ByteArray, new, None, true, b"a", b"a"));
        assert!(!believed(Physical::ByteArray, old, None, true, b"a", b"a"));
        assert!(!believed(Physical::ByteArray, None, declared, false, b"a", b"z"));
        assert!(believed(Physical::Int32, old, None, true, &[0; 4], &[1; 4]));
        assert!(!believed(Physical::Float, new, declared, false, &[0; 4], &f32::NAN.to_le_bytes()));
        assert!(!believed(Physical::Int96, new, declared, false, &[0; 12], &[1; 12]));
        assert!(believed(Physical::Int96, new, Some(ColumnOrder::Int96Timestamp), false, &[0; 12], &[1; 12]));
    }
}
