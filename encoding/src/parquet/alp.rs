//! ALP: floats stored as bit-packed decimal digits, with exceptions for those that have none.

use super::{bits, room_for};
use crate::{Error, Result};

const CUT_OFF: Error = Error::Truncated("an ALP vector");

macro_rules! literals {
    ($($number:literal)*) => { [$($number),*] };
}

pub trait Float: bytemuck::Pod {
    /// Ten to the power `factor` and to the power minus `exponent`, if the type allows them.
    fn powers(factor: usize, exponent: usize) -> Option<(Self, Self)>;

    /// The specification fixes both multiplications and their order.
    fn from_digits(digits: u64, powers: (Self, Self)) -> Self;
}

impl Float for f32 {
    fn powers(factor: usize, exponent: usize) -> Option<(Self, Self)> {
        const UP: [f32; 11] = literals!(1e0 1e1 1e2 1e3 1e4 1e5 1e6 1e7 1e8 1e9 1e10);
        const DOWN: [f32; 11] = literals!(1e0 1e-1 1e-2 1e-3 1e-4 1e-5 1e-6 1e-7 1e-8 1e-9 1e-10);
        Some((*UP.get(factor)?, *DOWN.get(exponent)?))
    }

    #[inline(always)]
    fn from_digits(digits: u64, (up, down): (Self, Self)) -> Self {
        digits as i32 as f32 * up * down
    }
}

impl Float for f64 {
    fn powers(factor: usize, exponent: usize) -> Option<(Self, Self)> {
        const UP: [f64; 19] =
            literals!(1e0 1e1 1e2 1e3 1e4 1e5 1e6 1e7 1e8 1e9 1e10 1e11 1e12 1e13 1e14 1e15 1e16 1e17 1e18);
        const DOWN: [f64; 19] = literals!(
            1e0 1e-1 1e-2 1e-3 1e-4 1e-5 1e-6 1e-7 1e-8 1e-9 1e-10 1e-11 1e-12 1e-13 1e-14 1e-15 1e-16 1e-17 1e-18
        );
        Some((*UP.get(factor)?, *DOWN.get(exponent)?))
    }

    #[inline(always)]
    fn from_digits(digits: u64, (up, down): (Self, Self)) -> Self {
        digits as i64 as f64 * up * down
    }
}

/// Decodes a page of at most `most` values.
pub fn decode<F: Float>(page: &[u8], most: usize) -> Result<Vec<F>> {
    let (&[mode, integers, log_size, count @ ..], body) = page.split_first_chunk::<7>().ok_or(CUT_OFF)?;
    if (mode, integers) != (0, 0) {
        return Err(Error::Unsupported("this variant of the ALP encoding is not supported"));
    }
    let count = u32::from_le_bytes(count) as usize;
    if !(3..=15).contains(&log_size) || count > most {
        return Err(Error::Corrupt("an ALP page has an impossible size"));
    }
    let offsets = body.as_chunks::<4>().0.get(..count.div_ceil(1 << log_size)).ok_or(CUT_OFF)?;
    let mut values = room_for(count)?;
    for &offset in offsets {
        let vector = body.get(u32::from_le_bytes(offset) as usize..).ok_or(CUT_OFF)?;
        decode_vector(vector, (count - values.len()).min(1 << log_size), &mut values)?;
    }
    Ok(values)
}

fn decode_vector<F: Float>(mut vector: &[u8], count: usize, values: &mut Vec<F>) -> Result<()> {
    let size = size_of::<F>();
    let mut take = |length: usize| vector.split_off(..length).ok_or(CUT_OFF);
    let header = take(5 + size)?;
    let exceptions = usize::from(u16::from_le_bytes([header[2], header[3]]));
    let (reference, width) = (bits::value_at(&header[4..], 8 * size as u32, 0), u32::from(header[4 + size]));
    let powers = F::powers(header[1].into(), header[0].into()).filter(|_| width as usize <= 8 * size);
    let powers = powers.ok_or(Error::Corrupt("an ALP vector has an impossible exponent or width"))?;
    let packed = take((count * width as usize).div_ceil(8))?;
    let start = values.len();
    values.extend(
        (0..count).map(|row| F::from_digits(bits::value_at(packed, width, row).wrapping_add(reference), powers)),
    );
    let positions = take(2 * exceptions)?.as_chunks::<2>().0;
    for (&position, value) in positions.iter().zip(take(size * exceptions)?.chunks_exact(size)) {
        let slot = values.get_mut(start + usize::from(u16::from_le_bytes(position)));
        *slot.ok_or(Error::Corrupt("an ALP exception is outside its vector"))? = bytemuck::pod_read_unaligned(value);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specifications_example() {
        let mut page = vec![0, 0, 10, 4, 0, 0, 0, 4, 0, 0, 0, 4, 3, 1, 0];
        page.extend(3335_i64.to_le_bytes());
        page.push(15);
        bits::pack(&[11_665_u32, 11_665, 21_665, 0], 15, &mut page);
        page.truncate(page.len() - 7);
        page.extend([1, 0]);
        page.extend(f64::NAN.to_le_bytes());
        let values = decode::<f64>(&page, 4).unwrap();
        assert_eq!(format!("{values:?}"), "[1500.0, NaN, 2500.0, 333.5]");
        assert!((0..page.len()).all(|length| decode::<f64>(&page[..length], 4).is_err()));
    }
}
