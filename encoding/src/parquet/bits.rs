//! Bit packing with the first value in the lowest bits.

use crate::simd::vectorized;

/// The bits that `largest` needs.
#[inline(always)]
pub fn width_of(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

/// The `N` bytes from `start`, with zeros for those past the end.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    #[cold]
    fn near_end<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
        std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
    }
    match bytes.get(start..).and_then(<[u8]>::first_chunk) {
        Some(window) => *window,
        None => near_end(bytes, start),
    }
}

/// [`padded`] as a number. Both paths give it in registers, where an array would go through the stack.
#[inline(always)]
pub fn padded_u128(bytes: &[u8], start: usize) -> u128 {
    #[cold]
    #[inline(never)]
    fn near_end(bytes: &[u8], start: usize) -> u128 {
        u128::from_le_bytes(padded(bytes, start))
    }
    match bytes.get(start..).and_then(<[u8]>::first_chunk) {
        Some(window) => u128::from_le_bytes(*window),
        None => near_end(bytes, start),
    }
}

/// Value number `index` among values of up to 64 bits. Bytes past the end count as zero.
#[inline(always)]
pub fn value_at(packed: &[u8], width: u32, index: usize) -> u64 {
    let bit = index * width as usize;
    // A value starts up to 7 bits into its first byte, so 8 bytes hold 56 bits of it.
    if width <= 56 {
        u64::from_le_bytes(padded(packed, bit / 8)) >> (bit % 8) & ((1 << width) - 1)
    } else {
        (padded_u128(packed, bit / 8) >> (bit % 8)) as u64 & u64::MAX >> (64 - width)
    }
}

/// Fills `out` with the values from number `first` on. It is quickest if `packed` goes on past them.
#[inline]
pub fn unpack(packed: &[u8], width: u32, first: usize, out: &mut [u32]) {
    let (head, rest) = out.split_at_mut((first.wrapping_neg() % 8).min(out.len()));
    unpack_scalar(packed, width, first, head);
    let first = first + head.len();
    let done = unpack_groups(packed.get(first / 8 * width as usize..).unwrap_or_default(), width, rest);
    unpack_scalar(packed, width, first + done, &mut rest[done..]);
}

#[inline(always)]
fn unpack_scalar(packed: &[u8], width: u32, first: usize, out: &mut [u32]) {
    for (index, slot) in out.iter_mut().enumerate() {
        *slot = value_at(packed, width, first + index) as u32;
    }
}

/// Unpacks whole groups of 8 values while that is quick, and returns how many values it did.
#[inline(always)]
fn unpack_groups(packed: &[u8], width: u32, out: &mut [u32]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if width <= avx2::WIDEST && crate::simd::has_avx2() {
        // SAFETY: AVX2 was just detected.
        return unsafe { avx2::unpack_groups(packed, width as usize, out) };
    }
    let (mut rest, mut done) = (packed, 0);
    for group in out.as_chunks_mut::<8>().0 {
        let Some(window) = rest.first_chunk::<40>().filter(|_| width <= 32) else { break };
        unpack_scalar(window, width, 0, group);
        (rest, done) = (&rest[width as usize..], done + 8);
    }
    done
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// With up to 7 bits before it, a value this wide still lies within a 32-bit lane.
    pub const WIDEST: u32 = 25;

    /// For each width, the 4 bytes that hold each of 8 values, and the bits to drop from them.
    /// The second half of a vector is loaded from the byte in which value 4 starts.
    static LANES: [([u32; 8], [u32; 8]); WIDEST as usize + 1] = {
        let mut lanes = [([0; 8], [0; 8]); WIDEST as usize + 1];
        let mut entry = 0;
        while entry < 8 * (WIDEST + 1) {
            let (width, lane) = (entry / 8, entry % 8);
            let byte = lane * width / 8 - lane / 4 * (width / 2);
            lanes[width as usize].0[lane as usize] = byte * 0x0101_0101 + 0x0302_0100;
            lanes[width as usize].1[lane as usize] = lane * width % 8;
            entry += 1;
        }
        lanes
    };

    #[target_feature(enable = "avx2")]
    pub fn unpack_groups(packed: &[u8], width: usize, out: &mut [u32]) -> usize {
        let (shuffle, shifts): (__m256i, __m256i) = (bytemuck::cast(LANES[width].0), bytemuck::cast(LANES[width].1));
        let mask = _mm256_set1_epi32((1 << width) - 1);
        let Some(last_start) = packed.len().checked_sub(width / 2 + 16) else { return 0 };
        let mut groups = out.len() / 8;
        if groups * width > last_start {
            groups = last_start / width;
        }
        for (index, group) in out.as_chunks_mut::<8>().0[..groups].iter_mut().enumerate() {
            // SAFETY: `index * width` is at most `last_start`, so both 16-byte loads end within `packed`.
            let bytes = unsafe {
                let start = packed.as_ptr().add(index * width);
                _mm256_loadu2_m128i(start.add(width / 2).cast(), start.cast())
            };
            *group =
                bytemuck::cast(_mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts), mask));
        }
        groups * 8
    }
}

/// Appends `values`, each of which fits `width` bits, and zeros up to a multiple of 8 values.
pub fn pack<T: Copy + Default + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let (start, length) = (out.len(), values.len().div_ceil(8) * width as usize);
    // Each step stores 8 bytes, however few it fills.
    out.resize(start + length + 8, 0);
    let room = &mut out[start..];
    vectorized(
        #[inline(always)]
        || match width {
            0 => {}
            8 => pack_bytes::<T, 1>(values, room),
            16 => pack_bytes::<T, 2>(values, room),
            32 => pack_bytes::<T, 4>(values, room),
            64 => pack_bytes::<T, 8>(values, room),
            1..=7 => pack_steps::<T, 8>(values, width, room),
            9..=14 => pack_steps::<T, 4>(values, width, room),
            15 | 17..=28 => pack_steps::<T, 2>(values, width, room),
            29..=31 | 33..=56 => pack_steps::<T, 1>(values, width, room),
            _ => {
                let mut sink = BitSink::new(room);
                for &value in values {
                    sink.put(value.into() & 0xffff_ffff, 32);
                    sink.put(value.into() >> 32, width - 32);
                }
            }
        },
    );
    out.truncate(start + length);
}

#[inline(always)]
fn pack_bytes<T: Copy + Into<u64>, const BYTES: usize>(values: &[T], room: &mut [u8]) {
    for (slot, &value) in room.as_chunks_mut::<BYTES>().0.iter_mut().zip(values) {
        slot.copy_from_slice(&value.into().to_le_bytes()[..BYTES]);
    }
}

/// Joins `STEP` values, of 56 bits at most together, before each store.
#[inline(always)]
fn pack_steps<T: Copy + Into<u64>, const STEP: usize>(values: &[T], width: u32, room: &mut [u8]) {
    let mut sink = BitSink::new(room);
    let (steps, rest) = values.as_chunks::<STEP>();
    for step in steps {
        sink.put(step.iter().rev().fold(0, |joined, &value| joined << width | value.into()), width * STEP as u32);
    }
    rest.iter().for_each(|&value| sink.put(value.into(), width));
}

struct BitSink<'a> {
    room: &'a mut [u8],
    position: usize,
    /// The bits of the byte at `position`, of which `filled` are in use.
    partial: u64,
    filled: u32,
}

impl<'a> BitSink<'a> {
    fn new(room: &'a mut [u8]) -> Self {
        Self { room, position: 0, partial: 0, filled: 0 }
    }

    #[inline(always)]
    fn put(&mut self, bits: u64, width: u32) {
        let (word, filled) = (self.partial | bits << self.filled, self.filled + width);
        self.room[self.position..self.position + 8].copy_from_slice(&word.to_le_bytes());
        self.position += filled as usize / 8;
        (self.partial, self.filled) = (word >> (filled & 56), filled % 8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(width: u32, count: u64) -> Vec<u64> {
        (1..=count).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15).checked_shr(64 - width).unwrap_or(0)).collect()
    }

    #[test]
    fn the_specifications_example() {
        let mut packed = Vec::new();
        pack(&[0_u8, 1, 2, 3, 4, 5, 6, 7], 3, &mut packed);
        assert_eq!(packed, [0b1000_1000, 0b1100_0110, 0b1111_1010]);
    }

    #[test]
    fn every_width_round_trips_on_the_fast_and_the_scalar_path() {
        for (width, count) in (0..=64).flat_map(|width| [1, 8, 13, 203].map(|count| (width, count))) {
            let (values, mut packed) = (noise(width, count), Vec::new());
            pack(&values, width, &mut packed);
            assert_eq!(packed.len(), values.len().div_ceil(8) * width as usize);
            assert!(values.iter().enumerate().all(|(index, &value)| value_at(&packed, width, index) == value));
            for first in [0, 3, 8].into_iter().filter(|&first| width <= 32 && first < values.len()) {
                let mut out = vec![9; values.len() - first];
                unpack(&packed, width, first, &mut out);
                assert!(out.iter().map(|&value| u64::from(value)).eq(values[first..].iter().copied()), "{width}");
            }
        }
    }
}
