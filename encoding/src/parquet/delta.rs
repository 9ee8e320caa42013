//! `DELTA_BINARY_PACKED`: blocks of differences, less the block's smallest, bit-packed in miniblocks.

use super::{bits, room_for};
use crate::simd::vectorized;
use crate::{Error, Result, varint};

const CUT_OFF: Error = Error::Truncated("a block of deltas");

/// A physical integer type. All arithmetic wraps at its width.
pub trait Integer: bytemuck::Pod + Ord + Default + Into<i64> + Send + Sync {
    type Unsigned: Copy + Default + Into<u64> + std::ops::BitOr<Output = Self::Unsigned>;
    const BITS: u32;

    fn truncate(value: i64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn unsigned(self) -> Self::Unsigned;
}

macro_rules! integer {
    ($signed:ty, $unsigned:ty) => {
        impl Integer for $signed {
            type Unsigned = $unsigned;
            const BITS: u32 = <$signed>::BITS;

            #[inline(always)]
            fn truncate(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn unsigned(self) -> $unsigned {
                self as $unsigned
            }
        }
    };
}
integer!(i32, u32);
integer!(i64, u64);

/// Decodes a whole sequence of at most `most` values, and advances `input` past it.
pub fn decode<T: Integer>(input: &mut &[u8], most: usize) -> Result<Vec<T>> {
    let (block, miniblocks, count) = (varint::read(input)?, varint::read(input)?, varint::read(input)?);
    let mut last = T::truncate(varint::unzigzag(varint::read(input)?));
    let miniblock =
        block.checked_div(miniblocks).filter(|&size| size > 0 && size % 8 == 0 && size * miniblocks == block);
    let miniblock =
        miniblock.filter(|_| block < 1 << 31).ok_or(Error::Corrupt("deltas have an impossible block size"))?;
    if count > most as u64 {
        return Err(Error::Corrupt("there are more deltas than the page has values"));
    }
    if count.saturating_sub(1).div_ceil(block) * (1 + miniblocks) > input.len() as u64 {
        return Err(CUT_OFF);
    }
    let (count, miniblock) = (count as usize, miniblock as usize);
    let mut values = room_for(count)?;
    values.extend((count > 0).then_some(last));
    let mut unpacked = vec![0; miniblock.min(count)];
    while values.len() < count {
        let smallest = T::truncate(varint::unzigzag(varint::read(input)?));
        // The widths of miniblocks that hold no value may be anything.
        for &width in input.split_off(..miniblocks as usize).ok_or(CUT_OFF)? {
            let (wanted, width) = (miniblock.min(count - values.len()), u32::from(width));
            if wanted == 0 {
                break;
            } else if width > 64 {
                return Err(Error::Corrupt("deltas are wider than 64 bits"));
            } else if (wanted * width as usize).div_ceil(8) > input.len() {
                return Err(CUT_OFF);
            }
            let mut sum = last;
            let add = move |delta: u64| {
                sum = sum.plus(T::truncate(delta as i64).plus(smallest));
                sum
            };
            if width <= 32 {
                bits::unpack(input, width, 0, &mut unpacked[..wanted]);
                values.extend(unpacked[..wanted].iter().map(|&delta| u64::from(delta)).map(add));
            } else {
                values.extend((0..wanted).map(|index| bits::value_at(input, width, index)).map(add));
            }
            last = values[values.len() - 1];
            *input = input.get(miniblock / 8 * width as usize..).unwrap_or_default();
        }
    }
    Ok(values)
}

/// How many bits each packed value takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Tight,
    /// Values share a byte evenly or fill whole bytes, so that a codec sees equal values as equal bytes.
    Aligned,
}

impl Packing {
    #[inline(always)]
    pub fn width(self, needed: u32) -> u32 {
        match (self, needed) {
            (Self::Tight, _) | (_, 0) => needed,
            (Self::Aligned, ..8) => needed.next_power_of_two(),
            (Self::Aligned, _) => needed.next_multiple_of(8),
        }
    }
}

const MINIBLOCK: usize = 128;
const MINIBLOCKS: usize = 8;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS;

pub fn encode<T: Integer>(values: &[T], packing: Packing, out: &mut Vec<u8>) {
    [BLOCK, MINIBLOCKS, values.len()].into_iter().for_each(|number| varint::write(number as u64, out));
    varint::write(varint::zigzag(values.first().map_or(0, |&first| first.into())), out);
    let (mut deltas, mut offsets) = ([T::default(); BLOCK], [T::Unsigned::default(); MINIBLOCK]);
    let mut base = T::default();
    vectorized(
        #[inline(always)]
        || {
            for (before, after) in values.chunks(BLOCK).zip(values.get(1..).unwrap_or_default().chunks(BLOCK)) {
                let deltas = &mut deltas[..after.len()];
                deltas.iter_mut().zip(before.iter().zip(after)).for_each(|(delta, (a, b))| *delta = b.minus(*a));
                base = choose_base(deltas, base, packing);
                varint::write(varint::zigzag(base.into()), out);
                let widths = out.len();
                out.extend_from_slice(&[0; MINIBLOCKS]);
                for (index, deltas) in deltas.chunks(MINIBLOCK).enumerate() {
                    offsets.iter_mut().zip(deltas).for_each(|(offset, delta)| *offset = delta.minus(base).unsigned());
                    offsets[deltas.len()..].fill(Default::default());
                    let all = offsets.iter().fold(T::Unsigned::default(), |all, &offset| all | offset);
                    let width = packing.width(bits::width_of(all.into()));
                    out[widths + index] = width as u8;
                    bits::pack(&offsets, width, out);
                }
            }
        },
    );
}

/// What to subtract from a block's deltas. Aligned blocks keep the last base if it costs no bits, and else move it
/// by whole multiples of 256, so that equal deltas keep their low bytes from block to block.
#[inline(always)]
fn choose_base<T: Integer>(deltas: &[T], last: T, packing: Packing) -> T {
    let (low, high) = deltas.iter().fold((deltas[0], deltas[0]), |(low, high), &d| (low.min(d), high.max(d)));
    let width = |base: T| packing.width(bits::width_of(high.minus(base).unsigned().into()));
    let congruent = low.minus(T::truncate(low.minus(last).into() & 0xff));
    let usable = |&base: &T| packing == Packing::Aligned && base <= low && width(base) == width(low);
    [last, congruent].into_iter().find(usable).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn round_trip<T: Integer + std::fmt::Debug>(values: &[T]) {
        for packing in [Packing::Tight, Packing::Aligned] {
            let mut bytes = Vec::new();
            encode(values, packing, &mut bytes);
            bytes.push(42);
            let mut rest = &bytes[..];
            assert_eq!(decode::<T>(&mut rest, values.len()).unwrap(), values);
            assert_eq!(rest, [42]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn sequences_round_trip(noise in prop::collection::vec(any::<i64>(), 0..2200), shift in 0..64_u32) {
            round_trip(&noise.iter().map(|value| value >> shift).collect::<Vec<_>>());
            round_trip(&noise.iter().map(|value| (value >> shift) as i32).collect::<Vec<_>>());
        }
    }

    #[test]
    fn unused_widths_and_padding_may_hold_anything() {
        let bytes = [128, 1, 4, 3, 14, 3, 2, 255, 99, 77, 0b1111_0100];
        assert_eq!(decode::<i32>(&mut &bytes[..], 3), Ok(vec![7, 5, 4]));
        assert!(decode::<i32>(&mut &bytes[..], 2).is_err());
    }
}
