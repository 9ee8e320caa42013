//! Run-time choice of instruction set.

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
