//! Software prefetching, for access patterns that the hardware prefetcher cannot predict.

use fearless_simd::Simd;

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch_cache_line(_sse2: Sse2, address: *const i8) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address);
    }
);

/// Prefetches the item `distance` positions after `item`, on x86-64 only. Nothing is read, so that position may be
/// out of bounds.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<S: Simd, T>(simd: S, item: &T, distance: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        prefetch_cache_line(sse2, std::ptr::from_ref(item).wrapping_add(distance).cast());
    }
}
