//! The zigzag varints of a decimal column.

use crate::simd::vectorized;
use crate::varint::{self, unzigzag, zigzag};
use crate::{Error, Result};

const BLOCK: usize = 64;
const STAGED: usize = 512;
const CONTINUATIONS: u64 = 0x8080_8080_8080_8080;
/// A value of 38 digits takes this many bytes.
pub const MAX_BYTES: usize = 19;

/// Appends varints of up to eight bytes. It stops before a longer one, near the end of `input`, or near `wanted` values.
///
/// Returns the bytes consumed. Each block's value ends are found at once, so no branch depends on a length, and the
/// continuation bits are then dropped from several values at a time.
pub fn read_short(input: &[u8], out: &mut Vec<i64>, wanted: usize) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let (mut consumed, mut words) = (0, [0; STAGED + BLOCK]);
            loop {
                let room = wanted.saturating_sub(out.len());
                let (bytes, count) = stage(&input[consumed..], &mut words[..room.min(STAGED + BLOCK)]);
                if count == 0 {
                    return consumed;
                }
                out.extend(words[..count].iter().map(|&word| unzigzag(squeeze(word))));
                consumed += bytes;
            }
        },
    )
}

/// Puts the eight bytes from each varint's start into `words`. Returns the bytes consumed and the words filled.
#[inline(always)]
fn stage(input: &[u8], words: &mut [u64]) -> (usize, usize) {
    let (mut consumed, mut filled) = (0, 0);
    while let (Some(bytes), Some(slots)) =
        (input[consumed..].first_chunk::<{ BLOCK + 16 }>(), words[filled..].first_chunk_mut::<BLOCK>())
    {
        let continues = high_bits(bytemuck::from_bytes(&bytes[..BLOCK]));
        let pairs = continues & continues >> 1;
        let fours = pairs & pairs >> 2;
        if fours & fours >> 4 != 0 {
            break;
        }
        let count = continues.count_zeros() as usize;
        if count == BLOCK {
            slots.iter_mut().zip(bytes).for_each(|(slot, &byte)| *slot = byte.into());
        } else {
            let mut starts = !continues << 1 | 1;
            for eight in slots[..count.next_multiple_of(8)].as_chunks_mut::<8>().0 {
                for slot in eight {
                    let start = starts.trailing_zeros() as usize;
                    *slot = u64::from_le(bytemuck::pod_read_unaligned(&bytes[start..start + 8]));
                    starts &= starts.wrapping_sub(1);
                }
            }
        }
        consumed += BLOCK - continues.leading_ones() as usize;
        filled += count;
    }
    (consumed, filled)
}

/// The value of the varint at the front of `word`.
#[inline(always)]
fn squeeze(word: u64) -> u64 {
    let ends = !word & CONTINUATIONS;
    let sevens = word & (ends ^ ends.wrapping_sub(1)) & !CONTINUATIONS;
    let fourteens = sevens & 0x007f_007f_007f_007f | (sevens & 0x7f00_7f00_7f00_7f00) >> 1;
    let halves = fourteens & 0x0000_3fff_0000_3fff | (fourteens & 0x3fff_0000_3fff_0000) >> 2;
    halves & 0x0fff_ffff | (halves >> 32) << 28
}

#[inline(always)]
fn high_bits(bytes: &[u8; BLOCK]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    {
        let lanes: [std::arch::x86_64::__m128i; 4] = bytemuck::cast(*bytes);
        // SAFETY: every x86-64 processor has SSE2.
        let masks = lanes.map(|lane| unsafe { std::arch::x86_64::_mm_movemask_epi8(lane) } as u16);
        bytemuck::cast(masks)
    }
    #[cfg(not(target_arch = "x86_64"))]
    high_bits_scalar(bytes)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn high_bits_scalar(bytes: &[u8; BLOCK]) -> u64 {
    let gather =
        |eight: [u8; 8]| ((u64::from_le_bytes(eight) & CONTINUATIONS).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8;
    u64::from_le_bytes(bytemuck::cast::<_, [[u8; 8]; 8]>(*bytes).map(gather))
}

/// Reads one value of any length and advances `input` past it.
#[inline]
pub fn read_one(input: &mut &[u8]) -> Result<i128> {
    let mut value = 0_u128;
    for (index, &byte) in input.iter().enumerate() {
        if index == MAX_BYTES - 1 && byte > 3 {
            return Err(Error::Unsupported("a decimal has more than 38 digits"));
        }
        value |= u128::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *input = &input[index + 1..];
            return Ok((value >> 1) as i128 ^ -((value & 1) as i128));
        }
    }
    Err(Error::Truncated("a decimal"))
}

pub fn write_one(value: i128, out: &mut Vec<u8>) {
    let mut rest = ((value << 1) ^ (value >> 127)) as u128;
    while rest > u64::MAX.into() {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    varint::write(rest as u64, out);
}

/// Appends values that fit 64 bits. Those of up to eight bytes are spread to their varints by a vectorised pass.
pub fn write_narrow(values: &[i64], out: &mut Vec<u8>) {
    vectorized(
        #[inline(always)]
        || {
            for block in values.chunks(4 * BLOCK) {
                if block.iter().fold(0, |all, &value| all | zigzag(value)) >> 56 != 0 {
                    block.iter().for_each(|&value| varint::write(zigzag(value), out));
                    continue;
                }
                let mut words = [0; 4 * BLOCK];
                words.iter_mut().zip(block).for_each(|(word, &value)| *word = spread(zigzag(value)));
                let (mut bytes, mut length) = ([0; 8 * 4 * BLOCK + 8], 0);
                for word in &words[..block.len()] {
                    bytes[length..length + 8].copy_from_slice(&word.to_le_bytes());
                    length += (word & CONTINUATIONS).count_ones() as usize + 1;
                }
                out.extend_from_slice(&bytes[..length]);
            }
        },
    );
}

/// The varint of a value below 2^56.
#[inline(always)]
fn spread(value: u64) -> u64 {
    let halves = value & 0x0fff_ffff | (value >> 28) << 32;
    let fourteens = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
    let sevens = fourteens & 0x007f_007f_007f_007f | (fourteens & 0x3f80_3f80_3f80_3f80) << 1;
    // A byte continues if any byte above it is not zero.
    let mut above = ((sevens + !CONTINUATIONS) & CONTINUATIONS) >> 8;
    above |= above >> 8;
    above |= above >> 16;
    sevens | above | above >> 32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn block_kernels_agree_with_one_at_a_time(
            raw in prop::collection::vec((any::<i64>(), 0..64_u32), 0..600),
            least_shift in 0..64_u32,
        ) {
            let values: Vec<i64> = raw.iter().map(|(value, shift)| value >> least_shift.max(*shift)).collect();
            let (mut fast, mut slow) = (Vec::new(), Vec::new());
            write_narrow(&values, &mut fast);
            values.iter().for_each(|&value| write_one(value.into(), &mut slow));
            prop_assert_eq!(&fast, &slow);
            if let Some(block) = slow.first_chunk() {
                prop_assert_eq!(high_bits(block), high_bits_scalar(block));
            }

            let mut decoded = Vec::new();
            let mut rest = &slow[read_short(&slow, &mut decoded, values.len())..];
            decoded.resize_with(values.len(), || read_one(&mut rest).unwrap() as i64);
            prop_assert_eq!(decoded, values);
        }
    }

    #[test]
    fn the_widest_values() {
        for value in [i128::MIN, i128::MAX] {
            let mut bytes = Vec::new();
            write_one(value, &mut bytes);
            assert_eq!((bytes.len(), read_one(&mut &bytes[..])), (MAX_BYTES, Ok(value)));
        }
        assert!(read_one(&mut &[0xff; 30][..]).is_err());
    }
}
