//! From plain values of a fixed width to what an Arrow array holds. Each function appends to `out`.

use arrow_buffer::{ArrowNativeType, IntervalMonthDayNano, i256};
use bytemuck::{Pod, pod_read_unaligned};
use pilaster_encoding::parquet::bits::padded;
use pilaster_encoding::simd::vectorized;
use pilaster_scan::calendar::SECONDS_PER_DAY;
use pilaster_scan::{Error, Result};

use crate::read::time::int96_parts;

/// Takes the plain values and their width.
pub type Convert<T> = fn(&[u8], usize, &mut Vec<T>) -> Result<()>;

pub fn copy<T: Pod>(plain: &[u8], _: usize, out: &mut Vec<T>) -> Result<()> {
    vectorized(
        #[inline(always)]
        || out.extend(plain.chunks_exact(size_of::<T>()).map(pod_read_unaligned::<T>)),
    );
    Ok(())
}

/// Writers differ on whether a small unsigned value is extended by its sign, so either will do.
pub fn narrow<T: Pod>(plain: &[u8], _: usize, out: &mut Vec<T>) -> Result<()> {
    let (values, bits) = (plain.as_chunks::<4>().0, 8 * size_of::<T>());
    let fitting = -(1 << (bits - 1))..1 << bits;
    let all_fit = vectorized(
        #[inline(always)]
        || {
            out.extend(values.iter().map(|value| pod_read_unaligned::<T>(&value[..size_of::<T>()])));
            values.iter().fold(true, |all, &value| all & fitting.contains(&i32::from_le_bytes(value)))
        },
    );
    all_fit.then_some(()).ok_or_else(|| Error::corrupt(format!("a value does not fit its declared {bits} bits")))
}

pub fn widen<T: From<i32> + From<i64>>(plain: &[u8], width: usize, out: &mut Vec<T>) -> Result<()> {
    vectorized(
        #[inline(always)]
        || match width {
            4 => out.extend(plain.as_chunks().0.iter().map(|&value| T::from(i32::from_le_bytes(value)))),
            _ => out.extend(plain.as_chunks().0.iter().map(|&value| T::from(i64::from_le_bytes(value)))),
        },
    );
    Ok(())
}

/// The unscaled value of a decimal.
pub trait Unscaled: ArrowNativeType {
    /// The big-endian number in the `width` bytes from `start`, where `width` is from 1 to the size of this type.
    fn read(bytes: &[u8], start: usize, width: usize) -> Self;
}

macro_rules! unscaled {
    ($($native:ty),*) => {$(
        impl Unscaled for $native {
            #[inline(always)]
            fn read(bytes: &[u8], start: usize, width: usize) -> Self {
                Self::from_be_bytes(padded(bytes, start)) >> (8 * (size_of::<Self>() - width)) as u8
            }
        }
    )*};
}
unscaled!(i64, i128, i256);

/// A decimal of any length. No bytes are zero.
pub fn decimal<T: Unscaled>(bytes: &[u8]) -> Result<T> {
    let (extension, digits) = bytes.split_at(bytes.len().saturating_sub(size_of::<T>()));
    let Some(&top) = digits.first() else { return Ok(T::default()) };
    if extension.iter().any(|&byte| byte != (top as i8 >> 7) as u8) {
        return Err(Error::corrupt("a decimal has more digits than its type"));
    }
    Ok(T::read(digits, 0, digits.len()))
}

pub fn big_endian<T: Unscaled>(plain: &[u8], width: usize, out: &mut Vec<T>) -> Result<()> {
    if width > size_of::<T>() {
        return plain.chunks_exact(width).try_for_each(|value| decimal(value).map(|value| out.push(value)));
    }
    vectorized(
        #[inline(always)]
        || out.extend((0..plain.len() / width).map(move |index| T::read(plain, index * width, width))),
    );
    Ok(())
}

pub fn int96(plain: &[u8], _: usize, out: &mut Vec<i128>) -> Result<()> {
    out.extend(plain.as_chunks::<12>().0.iter().map(|value| int96_parts(value)));
    Ok(())
}

pub fn intervals(plain: &[u8], width: usize, out: &mut Vec<IntervalMonthDayNano>) -> Result<()> {
    let interval = |value: &[u8]| {
        let [months, days, milliseconds] = [0, 4, 8].map(|start| u32::from_le_bytes(padded(value, start)));
        IntervalMonthDayNano::new(months as i32, days as i32, i64::from(milliseconds) * 1_000_000)
    };
    out.extend(plain.chunks_exact(width).map(interval));
    Ok(())
}

/// arrow-rs stores Arrow's 64-bit dates as they are.
pub fn days_of_milliseconds(plain: &[u8], _: usize, out: &mut Vec<i32>) -> Result<()> {
    const PER_DAY: i64 = 1000 * SECONDS_PER_DAY;
    for milliseconds in plain.as_chunks().0.iter().map(|&value| i64::from_le_bytes(value)) {
        let days = i32::try_from(milliseconds / PER_DAY).ok().filter(|_| milliseconds % PER_DAY == 0);
        out.push(days.ok_or_else(|| Error::bad_value(format!("{milliseconds} milliseconds are not a date")))?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_extended_by_their_sign() {
        assert_eq!(decimal::<i64>(&[0xfe, 0x0c]).ok(), Some(-500));
        assert_eq!(decimal::<i64>(&[0xff; 11]).ok(), Some(-1));
        assert_eq!(decimal::<i256>(&[0x80]).ok(), Some(i256::from(-128)));
        assert_eq!(decimal::<i128>(&[]).ok(), Some(0));
        assert!(decimal::<i64>(&[0, 0x80, 0, 0, 0, 0, 0, 0, 0]).is_err());
    }
}
