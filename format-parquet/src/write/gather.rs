//! From Arrow arrays in any layout to a chunk's values in their physical type.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, IntervalMonthDayNanoType};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, IntervalMonthDayNano, i256};
use arrow_schema::DataType;
use pilaster_encoding::simd::vectorized;
use pilaster_scan::calendar::*;
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::layout::{DecimalValues, TimestampValues, for_each_valid};
use pilaster_scan::{Compat, Error, Result};

use super::form::{Form, Values};
use super::settings::Settings;
use super::{numbers, strings};
use crate::metadata::Physical;
use crate::read::JULIAN_DAY_OF_1970;
use crate::schema::Leaf;

/// Gathers the values that are not NULL, and chooses their form.
pub fn prepare(arrays: Vec<ArrayRef>, leaf: &Leaf, settings: &Settings) -> Result<(Box<dyn Values>, Form)> {
    use DataType::*;
    let arrays = arrays.iter().map(|array| widened(array, leaf)).collect::<Result<Vec<_>>>()?;
    let hybrid = settings.compat == Compat::Legacy;
    let int32 = |values| numbers::prepare::<i32>(values, leaf, settings);
    let int64 = |values| numbers::prepare::<i64>(values, leaf, settings);
    match (&leaf.data_type, leaf.physical) {
        (Null, _) => int32(Vec::new()),
        (Boolean, _) => int32(booleans(&arrays)),
        (Int8, _) => int32(dense::<i8, _>(&arrays, i32::from)),
        (UInt8, _) => int32(dense::<u8, _>(&arrays, i32::from)),
        (Int16, _) => int32(dense::<i16, _>(&arrays, i32::from)),
        (UInt16, _) => int32(dense::<u16, _>(&arrays, i32::from)),
        (Date32, _) if hybrid => int32(hybrid_days(dense(&arrays, |days: i32| days))?),
        (&Decimal128(digits, _), Physical::Int32) => {
            int32(narrow_decimals(&arrays, digits)?.into_iter().map(|value| value as i32).collect())
        }
        (&Decimal128(digits, _), Physical::Int64 | Physical::Fixed(..=8)) => int64(narrow_decimals(&arrays, digits)?),
        (_, Physical::Int32 | Physical::Float) => int32(dense(&arrays, |value: i32| value)),
        (_, Physical::Int64 | Physical::Double) => int64(dense(&arrays, |value: i64| value)),
        (_, Physical::ByteArray) => strings::prepare(&arrays, leaf, settings),
        (_, physical) => {
            let (width, mut plain) = (physical.width().unwrap_or(1), Vec::new());
            arrays.iter().try_for_each(|array| push_fixed(array, leaf, width, hybrid, &mut plain))?;
            strings::prepare_fixed(plain, width, leaf, settings)
        }
    }
}

fn widened(array: &ArrayRef, leaf: &Leaf) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Timestamp(..) if leaf.physical == Physical::Int96 => Ok(array.clone()),
        DataType::Time32(_) | DataType::Interval(_) => Ok(arrow_cast::cast(array, &leaf.data_type)?),
        _ if leaf.physical == Physical::Int96 => conform_array(array, &leaf.data_type, Target::AnyLayout),
        _ => conform_array(array, &leaf.data_type, Target::AnyButWide),
    }
}

fn dense<N: ArrowNativeType, T>(arrays: &[ArrayRef], convert: impl Fn(N) -> T + Copy) -> Vec<T> {
    let mut out = Vec::with_capacity(arrays.iter().map(|array| array.len() - array.null_count()).sum());
    arrays.iter().for_each(|array| push_dense(array, array.to_data().buffer(0), convert, &mut out));
    out
}

fn push_dense<N: Copy, T>(array: &dyn Array, values: &[N], convert: impl Fn(N) -> T + Copy, out: &mut Vec<T>) {
    let mut extend = |values: &[N]| {
        vectorized(
            #[inline(always)]
            || out.extend(values.iter().map(|&value| convert(value))),
        );
    };
    match array.nulls() {
        None => extend(&values[..array.len()]),
        Some(nulls) if nulls.null_count() < array.len() / 16 => {
            nulls.valid_slices().for_each(|(start, end)| extend(&values[start..end]));
        }
        Some(nulls) => out.extend(nulls.valid_indices().map(|row| convert(values[row]))),
    }
}

fn booleans(arrays: &[ArrayRef]) -> Vec<i32> {
    arrays.iter().flat_map(|array| array.as_boolean().iter().flatten()).map(i32::from).collect()
}

fn hybrid_days(days: Vec<i32>) -> Result<Vec<i32>> {
    let hybrid = |days: i32| i32::try_from(proleptic_to_hybrid(days.into())?).ok();
    days.into_iter().map(|days| hybrid(days).ok_or_else(missing_from_hybrid)).collect()
}

fn too_many_digits() -> Error {
    Error::bad_value("a decimal has more digits than its type").with_help("declare a larger precision with --schema")
}

fn narrow_decimals(arrays: &[ArrayRef], digits: u8) -> Result<Vec<i64>> {
    let mut out = Vec::with_capacity(arrays.iter().map(|array| array.len() - array.null_count()).sum());
    for array in arrays {
        let start = out.len();
        match DecimalValues::of(array)? {
            DecimalValues::Narrow(values) => push_dense(array, values, |value| value, &mut out),
            DecimalValues::Wide(values) => {
                push_dense(array, values, |value| value.try_into().unwrap_or(i64::MAX), &mut out)
            }
        }
        let limit = 10_i64.pow(digits.into());
        if numbers::span(&out[start..]).is_some_and(|(low, high)| low <= -limit || high >= limit) {
            return Err(too_many_digits());
        }
    }
    Ok(out)
}

fn try_each_valid(array: &dyn Array, mut visit: impl FnMut(usize) -> Result<()>) -> Result<()> {
    (0..array.len()).filter(|&row| array.nulls().is_none_or(|nulls| nulls.is_valid(row))).try_for_each(&mut visit)
}

fn push_fixed(array: &dyn Array, leaf: &Leaf, width: usize, hybrid: bool, out: &mut Vec<u8>) -> Result<()> {
    match leaf.data_type {
        DataType::Timestamp(..) => {
            let values = TimestampValues::of(array)?;
            try_each_valid(array, |row| push_int96(values.get(row), hybrid, out))
        }
        DataType::Decimal128(..) => {
            let values = DecimalValues::of(array)?;
            try_each_valid(array, |row| push_big_endian(&values.get(row).to_be_bytes(), width, out))
        }
        DataType::Decimal256(..) => {
            let values: &[i256] = array.as_primitive::<Decimal256Type>().values();
            try_each_valid(array, |row| push_big_endian(&values[row].to_be_bytes(), width, out))
        }
        DataType::Interval(_) => {
            let values = array.as_primitive::<IntervalMonthDayNanoType>().values();
            try_each_valid(array, |row| push_interval(values[row], out))
        }
        _ => {
            let data = array.to_data();
            let values = &data.buffers()[0][data.offset() * width..];
            for_each_valid(array, |row| out.extend_from_slice(&values[row * width..][..width]));
            Ok(())
        }
    }
}

fn push_int96((seconds, nanos): (i64, u32), hybrid: bool, out: &mut Vec<u8>) -> Result<()> {
    let out_of_range = || Error::bad_value(format!("a timestamp {seconds} seconds from 1970 does not fit INT96"));
    let day = seconds.div_euclid(SECONDS_PER_DAY);
    let day = if hybrid { proleptic_to_hybrid(day).ok_or_else(missing_from_hybrid)? } else { day };
    // Most readers take the day as unsigned.
    let day = i32::try_from(day + JULIAN_DAY_OF_1970).ok().filter(|&day| day >= 0).ok_or_else(out_of_range)?;
    out.extend_from_slice(&(seconds.rem_euclid(SECONDS_PER_DAY) * NANOS_PER_SECOND + i64::from(nanos)).to_le_bytes());
    out.extend_from_slice(&day.to_le_bytes());
    Ok(())
}

fn push_big_endian(bytes: &[u8], width: usize, out: &mut Vec<u8>) -> Result<()> {
    let (extension, digits) = bytes.split_at(bytes.len() - width);
    if extension.iter().any(|&byte| byte != (digits[0] as i8 >> 7) as u8) {
        return Err(too_many_digits());
    }
    out.extend_from_slice(digits);
    Ok(())
}

fn push_interval(interval: IntervalMonthDayNano, out: &mut Vec<u8>) -> Result<()> {
    let IntervalMonthDayNano { months, days, nanoseconds } = interval;
    let parts = [months.into(), days.into(), nanoseconds / 1_000_000].map(|part: i64| u32::try_from(part).ok());
    match parts {
        [Some(months), Some(days), Some(milliseconds)] if nanoseconds % 1_000_000 == 0 => {
            out.extend([months, days, milliseconds].into_iter().flat_map(u32::to_le_bytes));
            Ok(())
        }
        _ => Err(Error::bad_value("a Parquet interval holds only whole milliseconds, and no negative part")),
    }
}
