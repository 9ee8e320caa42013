//! The logical Arrow type of a stored column.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, IntervalUnit, TimeUnit};
use pilaster_scan::{Error, Result};

use super::stored::StoredField;
use crate::metadata::{Annotation, Physical};

pub fn leaf_type(physical: Physical, annotation: Option<&Annotation>, stored: Option<StoredField>) -> Result<DataType> {
    use DataType::*;
    use TimeUnit::{Nanosecond, Second};
    let own = annotated_type(physical, annotation)?;
    Ok(match (own, stored.and_then(StoredField::temporal_type)) {
        (Timestamp(unit, Some(_)), Some(Timestamp(_, zone @ Some(_)))) => Timestamp(unit, zone),
        (_, Some(Timestamp(_, zone))) if physical == Physical::Int96 => Timestamp(Nanosecond, zone),
        // Types that Parquet lacks are stored as bare integers.
        (Int64, Some(stored @ (Duration(_) | Timestamp(Second, _)))) | (Int32, Some(stored @ Time32(Second))) => stored,
        (Int64, Some(Date64)) => Date32,
        (own, _) => own,
    })
}

/// An annotation that does not suit its physical type is ignored, as an unknown one is.
fn annotated_type(physical: Physical, annotation: Option<&Annotation>) -> Result<DataType> {
    use {Annotation as A, DataType::*, Physical as P};
    Ok(match (physical, annotation) {
        (_, Some(A::Null)) => Null,
        (P::Int32 | P::Int64 | P::ByteArray | P::Fixed(_), Some(&A::Decimal { precision, scale })) => {
            decimal_type(precision, scale)?
        }
        (P::Int32, Some(&A::Integer { bits, signed })) => match (bits, signed) {
            (8, true) => Int8,
            (16, true) => Int16,
            (_, true) => Int32,
            (8, false) => UInt8,
            (16, false) => UInt16,
            (_, false) => UInt32,
        },
        (P::Int64, Some(A::Integer { signed: false, .. })) => UInt64,
        (P::Int32, Some(A::Date)) => Date32,
        (P::Int32, Some(&A::Time { unit: unit @ TimeUnit::Millisecond, .. })) => Time32(unit),
        (P::Int64, Some(&A::Time { unit, .. })) if unit != TimeUnit::Millisecond => Time64(unit),
        (P::Int64, Some(&A::Timestamp { utc, unit })) => Timestamp(unit, utc.then(|| "UTC".into())),
        (P::ByteArray, Some(A::String | A::Enum | A::Json)) => Utf8,
        (P::Fixed(2), Some(A::Float16)) => Float16,
        (P::Fixed(12), Some(A::Interval)) => Interval(IntervalUnit::MonthDayNano),
        (P::Boolean, _) => Boolean,
        (P::Int32, _) => Int32,
        (P::Int64, _) => Int64,
        (P::Int96, _) => pilaster_scan::types::TIMESTAMP,
        (P::Float, _) => Float32,
        (P::Double, _) => Float64,
        (P::ByteArray, _) => Binary,
        (P::Fixed(width), _) => FixedSizeBinary(width as i32),
    })
}

fn decimal_type(precision: i32, scale: i32) -> Result<DataType> {
    if precision < 1 || !(0..=precision).contains(&scale) {
        return Err(Error::corrupt(format!("there is no type decimal({precision},{scale})")));
    }
    match u8::try_from(precision) {
        Ok(digits @ ..=DECIMAL128_MAX_PRECISION) => Ok(DataType::Decimal128(digits, scale as i8)),
        Ok(digits @ ..=DECIMAL256_MAX_PRECISION) => Ok(DataType::Decimal256(digits, scale as i8)),
        _ => Err(Error::unsupported(format!("decimals of {precision} digits are not supported; 76 is the most"))),
    }
}
