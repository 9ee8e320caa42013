//! Bit packing with the most significant bit first, at the widths that RLE v2 has.

use std::mem::MaybeUninit;

use crate::varint::unzigzag;

/// An integer type that runs are decoded into. Wider values wrap, as in Java.
pub trait Lane: Copy + Default + bytemuck::Pod + sealed::Sealed {
    fn wrap(value: i64) -> Self;
    fn widen(self) -> i64;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for i32 {}
    impl Sealed for i64 {}
}

impl Lane for i32 {
    #[inline(always)]
    fn wrap(value: i64) -> Self {
        value as i32
    }

    #[inline(always)]
    fn widen(self) -> i64 {
        self.into()
    }
}

impl Lane for i64 {
    #[inline(always)]
    fn wrap(value: i64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> i64 {
        self
    }
}

/// Unpacking loads up to this many bytes past the last value's.
pub(super) const READ_SLACK: usize = 64;

/// Unpacks `count` values into the front of `out`, which needs room for seven more, and returns them.
///
/// `packed` must have [`READ_SLACK`] more bytes.
#[inline(always)]
pub(super) fn unpack<'a, T: Lane, const ZIGZAG: bool>(
    packed: &[u8],
    width: u32,
    count: usize,
    out: &'a mut [MaybeUninit<T>],
) -> &'a mut [T] {
    #[cfg(target_arch = "x86_64")]
    if width <= 32 && width != 30 && crate::simd::has_avx2() {
        // SAFETY: AVX2 was detected above, and the kernel writes `count` values or more.
        return unsafe {
            avx2::unpack::<T, ZIGZAG>(packed, width, count, out);
            out[..count].assume_init_mut()
        };
    }
    unpack_scalar::<T, ZIGZAG>(packed, width, &mut out[..count])
}

/// Widths over 32 are whole bytes, so a value and its offset in its first byte never exceed 64 bits.
#[inline(always)]
fn unpack_scalar<'a, T: Lane, const ZIGZAG: bool>(
    packed: &[u8],
    width: u32,
    out: &'a mut [MaybeUninit<T>],
) -> &'a mut [T] {
    for (index, slot) in out.iter_mut().enumerate() {
        let bit = index * width as usize;
        let value = big_endian_at(packed, bit / 8) << (bit % 8) >> (64 - width);
        slot.write(T::wrap(if ZIGZAG { unzigzag(value) } else { value as i64 }));
    }
    // SAFETY: the loop wrote every slot.
    unsafe { out.assume_init_mut() }
}

#[inline(always)]
pub(super) fn big_endian_at(bytes: &[u8], start: usize) -> u64 {
    u64::from_be(bytemuck::pod_read_unaligned(&bytes[start..start + 8]))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Lane, MaybeUninit};

    /// For each width: which bytes each of eight lanes takes, last byte first, and its offset in the first.
    /// Eight values fill `width` bytes. The upper four come from a second load, `width / 2` bytes on.
    static LAYOUTS: [([u8; 32], [u32; 8]); 33] = {
        let mut layouts = [([0; 32], [0; 8]); 33];
        let mut index = 0;
        while index < 33 * 32 {
            let (width, lane, byte) = (index / 32, index % 32 / 4, index % 4);
            let bit = lane * width - lane / 4 * (width / 2 * 8);
            layouts[width].0[4 * lane + byte] = (bit / 8 + 3 - byte) as u8;
            layouts[width].1[lane] = (bit % 8) as u32;
            index += 1;
        }
        layouts
    };

    /// Right for widths whose values, with their offsets, fit 32 bits: those up to 26, 28 and 32.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn unpack<T: Lane, const ZIGZAG: bool>(
        packed: &[u8],
        width: u32,
        count: usize,
        out: &mut [MaybeUninit<T>],
    ) {
        let (width, groups) = (width as usize, count.div_ceil(8));
        let (bytes, offsets): (__m256i, __m256i) = (bytemuck::cast(LAYOUTS[width].0), bytemuck::cast(LAYOUTS[width].1));
        let unused_bits = _mm256_set1_epi32(32 - width as i32);
        let packed = &packed[..groups * width + 16];
        for (group, slots) in out[..groups * 8].chunks_exact_mut(8).enumerate() {
            // SAFETY: both loads of 16 bytes start before `groups * width`, and `packed` has 16 bytes more.
            let raw = unsafe {
                let low = packed.as_ptr().add(group * width);
                _mm256_loadu2_m128i(low.add(width / 2).cast(), low.cast())
            };
            let mut values =
                _mm256_srlv_epi32(_mm256_sllv_epi32(_mm256_shuffle_epi8(raw, bytes), offsets), unused_bits);
            if ZIGZAG {
                let signs = _mm256_srai_epi32::<31>(_mm256_slli_epi32::<31>(values));
                values = _mm256_xor_si256(_mm256_srli_epi32::<1>(values), signs);
            }
            if size_of::<T>() == 4 {
                slots.write_copy_of_slice(bytemuck::cast_slice(&[values]));
            } else {
                let widen = |half| if ZIGZAG { _mm256_cvtepi32_epi64(half) } else { _mm256_cvtepu32_epi64(half) };
                let halves = [widen(_mm256_castsi256_si128(values)), widen(_mm256_extracti128_si256::<1>(values))];
                slots.write_copy_of_slice(bytemuck::cast_slice(&halves));
            }
        }
    }
}

/// Appends `values`, each of which must fit `width` bits, padded to a whole byte.
#[inline(always)]
pub(super) fn pack(values: &[u64], width: u32, out: &mut Vec<u8>) {
    let (start, length) = (out.len(), (values.len() * width as usize).div_ceil(8));
    out.resize(start + length + 16, 0);
    let room = &mut out[start..];
    match width {
        ..=7 => pack_groups::<8>(values, width, room),
        8..=14 => pack_groups::<4>(values, width, room),
        15..=28 => pack_groups::<2>(values, width, room),
        64 => room.chunks_exact_mut(8).zip(values).for_each(|(slot, value)| slot.copy_from_slice(&value.to_be_bytes())),
        _ => pack_groups::<1>(values, width, room),
    }
    out.truncate(start + length);
}

/// `GROUP` values take at most 56 bits, so with the up to 7 bits left over they go out in one store.
#[inline(always)]
fn pack_groups<const GROUP: usize>(values: &[u64], width: u32, room: &mut [u8]) {
    let (mut pending, mut bits, mut position) = (0_u64, 0, 0);
    let mut store = |group: &[u64; GROUP]| {
        let joined = group.iter().fold(0, |joined, value| joined << width | value);
        pending = pending << (width * GROUP as u32) | joined;
        bits += width * GROUP as u32;
        room[position..position + 8].copy_from_slice(&(pending << (64 - bits)).to_be_bytes());
        position += bits as usize / 8;
        bits %= 8;
    };
    let (groups, rest) = values.as_chunks::<GROUP>();
    groups.iter().for_each(&mut store);
    if !rest.is_empty() {
        store(&std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_scalar<T: Lane + PartialEq + std::fmt::Debug, const ZIGZAG: bool>(
        packed: &[u8],
        width: u32,
        count: usize,
    ) {
        let (mut fast, mut slow) = (vec![MaybeUninit::uninit(); count + 7], vec![MaybeUninit::uninit(); count]);
        let fast = unpack::<T, ZIGZAG>(packed, width, count, &mut fast);
        assert_eq!(fast, unpack_scalar::<T, ZIGZAG>(packed, width, &mut slow), "width {width}");
    }

    #[test]
    fn every_width_matches_bit_by_bit_packing() {
        for (width, count) in
            super::super::WIDTHS.map(u32::from).into_iter().flat_map(|w| [1, 7, 8, 61].map(|n| (w, n)))
        {
            let values: Vec<u64> =
                (1..=count as u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - width)).collect();
            let bits: Vec<u8> =
                values.iter().flat_map(|v| (0..width).rev().map(move |bit| (v >> bit & 1) as u8)).collect();
            let expected: Vec<u8> =
                bits.chunks(8).map(|byte| byte.iter().zip((0..8).rev()).map(|(b, at)| b << at).sum()).collect();
            let mut packed = Vec::new();
            pack(&values, width, &mut packed);
            assert_eq!(packed, expected, "width {width}");

            packed.extend([0xff; READ_SLACK]);
            let mut room = vec![MaybeUninit::uninit(); count];
            assert_eq!(bytemuck::cast_slice::<_, u64>(unpack_scalar::<i64, false>(&packed, width, &mut room)), values);
            agrees_with_scalar::<i32, false>(&packed, width, count);
            agrees_with_scalar::<i32, true>(&packed, width, count);
            agrees_with_scalar::<i64, false>(&packed, width, count);
            agrees_with_scalar::<i64, true>(&packed, width, count);
        }
    }
}
