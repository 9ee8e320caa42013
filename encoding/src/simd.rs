//! Run-time choice of instruction set, and loops shaped for it.

use arrow_buffer::{BooleanBuffer, Buffer};

/// Whether the processor has AVX2 and the scalar extensions that came with it.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn has_avx2() -> bool {
    use std::sync::LazyLock;
    static PRESENT: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("movbe")
            && is_x86_feature_detected!("pclmulqdq")
    });
    *PRESENT
}

/// Runs `kernel` compiled for the widest vectors that the processor has.
///
/// Only code inlined into the call is recompiled, so mark the closure and what it calls `#[inline(always)]`.
///
/// ```
/// let values = [3_i64, 9, 4];
/// let largest = pilaster_encoding::simd::vectorized(#[inline(always)] || values.iter().fold(0, |a, &b| a.max(b)));
/// assert_eq!(largest, 9);
/// ```
#[inline]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,movbe")]
        fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `has_avx2` detected every feature that `with_avx2` enables.
        return unsafe { with_avx2(kernel) };
    }
    kernel()
}

/// Asks for `values[index]` to be brought into cache. An index out of range does no harm.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, whatever its address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// A bit for each of up to 64 values: whether it passes `test`.
#[inline(always)]
fn mask_word<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> u64 {
    let mut passed = [0_u8; 64];
    passed.iter_mut().zip(values).for_each(|(slot, &value)| *slot = test(value).into());
    // The product has the lowest bit of each of 8 bytes in its top byte.
    let packed = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    passed.as_chunks().0.iter().rfold(0, |word, bytes| word << 8 | packed(bytes))
}

#[inline(always)]
fn mask_words<T: Copy>(values: &[T], whole: impl Fn(&[T; 64]) -> u64, test: impl Fn(T) -> bool) -> BooleanBuffer {
    let (blocks, rest) = values.as_chunks();
    let mut words = vec![0; blocks.len() + 1];
    vectorized(
        #[inline(always)]
        || {
            for (word, block) in words.iter_mut().zip(blocks) {
                *word = whole(block).to_le();
            }
        },
    );
    words[blocks.len()] = mask_word(rest, test).to_le();
    BooleanBuffer::new(Buffer::from_vec(words), 0, values.len())
}

/// Which of `values` pass `test`, which should have no branch.
#[inline]
pub fn mask<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    mask_words(
        values,
        #[inline(always)]
        |block| mask_word(block, &test),
        &test,
    )
}

/// Which of `keys` have a verdict of 1. A run of one key is looked up once, and a key out of range has none.
pub fn mask_by_key(keys: &[i32], verdicts: &[u8]) -> BooleanBuffer {
    let passing = verdicts.iter().position(|&verdict| verdict == 1).unwrap_or(0)
        ..verdicts.iter().rposition(|&verdict| verdict == 1).map_or(0, |last| last + 1);
    // One value, or a range in a sorted dictionary, needs no look-ups.
    if !verdicts[passing.clone()].contains(&0) {
        let (first, count) = (passing.start as i32, passing.len() as u32);
        return mask(keys, |key| (key.wrapping_sub(first) as u32) < count);
    }
    let passes = |key: i32| verdicts.get(key as usize) == Some(&1);
    mask_words(
        keys,
        #[inline(always)]
        |block| match block.iter().fold(true, |same, &key| same & (key == block[0])) {
            true => u64::from(passes(block[0])).wrapping_neg(),
            false => mask_word(block, passes),
        },
        passes,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn masks_agree_with_a_plain_loop(
            runs in prop::collection::vec((-1..7_i32, prop_oneof![1..3_usize, 1..200_usize]), 0..40),
            verdicts in prop::collection::vec(0..2_u8, 0..6),
        ) {
            let keys: Vec<i32> = runs.iter().flat_map(|&(key, count)| vec![key; count]).collect();
            prop_assert_eq!(mask(&keys, |key| key > 2), keys.iter().map(|&key| key > 2).collect());
            let expected = keys.iter().map(|&key| verdicts.get(key as usize) == Some(&1)).collect();
            prop_assert_eq!(mask_by_key(&keys, &verdicts), expected);
        }
    }
}
