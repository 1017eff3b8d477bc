//! What the dense and the sparse kernels share: their input, and the logarithmic term of the divergence.

use crate::simd::{Lanes, SimdBlock, ln_1p};
use fearless_simd::Simd;

/// The floor of a cell's rate. Padding cells have no rate and no count, and it makes their ratio 0.
pub const MIN_RATE: f64 = 1e-280;

/// The weights that one task reads: all of the shorter axis, and the longer axis's groups from `first_group` on.
#[derive(Clone, Copy)]
pub struct CountPartition<'a> {
    pub first_group: usize,
    pub rank: usize,
    pub short: &'a [SimdBlock],
    pub long: &'a [SimdBlock],
}

/// X ln(X/P) for the count X and the rate P, with a rounding error proportional to X − P.
#[inline(always)]
pub fn log_ratio_term<S: Simd>(count: Lanes<S>, rate: Lanes<S>) -> Lanes<S> {
    count * ln_1p((count - rate) / rate)
}
