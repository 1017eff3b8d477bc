//! The entrywise multiplicative update, and the extremes of its ratios, which the Markov-chain analysis needs.

use crate::simd::{LANES, Lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

/// The sentinel for a ratio that does not exist. Actual ratios are never negative.
const ABSENT: f64 = -1.0;

/// The extremes of the ratios d = XHᵀ ⊘ WHHᵀ of one update. The Markov chain's *states* are W's positive entries.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpdateRatios {
    max: f64,
    second_max: f64,
    max_at_zeros: f64,
}

impl UpdateRatios {
    pub(super) const EMPTY: Self = Self { max: ABSENT, second_max: ABSENT, max_at_zeros: ABSENT };

    /// d₍₁₎, the largest ratio at a state, which the transition matrix leaves out as a scalar factor.
    /// `None` if there is no state.
    pub fn max(&self) -> Option<f64> {
        (self.max >= 0.0).then_some(self.max)
    }

    /// σ = d₍₂₎/d₍₁₎, the second singular value of the transition matrix in ℓ²(π). A single state is
    /// mixed already, so it has σ = 0. `None` if no state has a positive ratio.
    pub fn sigma(&self) -> Option<f64> {
        (self.max > 0.0).then(|| self.second_max.max(0.0) / self.max)
    }

    /// The largest ratio at a zero of W, which may be infinite; `None` if no zero has a ratio. Above 1, the error would
    /// fall if that entry could grow, so the point is not stationary.
    pub fn max_at_zeros(&self) -> Option<f64> {
        (self.max_at_zeros >= 0.0).then_some(self.max_at_zeros)
    }

    /// Whether [`max_at_zeros`](Self::max_at_zeros) exceeds 1 by more than rounding error.
    pub fn is_blocked(&self) -> bool {
        self.max_at_zeros > 1.0 + 1e-9
    }

    /// The extremes over two disjoint sets of entries together.
    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            max: self.max.max(other.max),
            second_max: self.max.min(other.max).max(self.second_max).max(other.second_max),
            max_at_zeros: self.max_at_zeros.max(other.max_at_zeros),
        }
    }
}

/// `factor` ← `factor` ∘ `numerator` ⊘ `denominator`, with a ratio of 1 where the denominator is 0. Subnormal results
/// become 0. Returns the extremes of the ratios if `track_ratios` is set, and else `UpdateRatios::EMPTY`.
pub(super) fn multiply_by_ratios(
    factor: &mut [f64],
    numerator: &[f64],
    denominator: &[f64],
    track_ratios: bool,
) -> UpdateRatios {
    let multiply = |factor: &mut [f64], numerator: &[f64], denominator: &[f64]| {
        dispatch!(Level::new(), simd => {
            multiply_vectors_by_ratios(simd, factor, numerator, denominator, track_ratios)
        })
    };
    let (full_vectors, tail) = factor.split_at_mut(factor.len() / LANES * LANES);
    let ratios = multiply(full_vectors, numerator, denominator);
    if tail.is_empty() {
        return ratios;
    }
    // Only a factor of rank one ends within a vector.
    let [mut padded_tail, numerators, denominators] =
        [tail, &numerator[full_vectors.len()..], &denominator[full_vectors.len()..]].map(|values| {
            std::array::from_fn::<_, LANES, _>(|lane| if lane < tail.len() { values[lane] } else { 0.0 })
        });
    let ratios = ratios.merge(multiply(&mut padded_tail, &numerators, &denominators));
    tail.copy_from_slice(&padded_tail[..tail.len()]);
    ratios
}

/// [`multiply_by_ratios`] for a `factor` whose length is a multiple of the vector length.
#[simd]
fn multiply_vectors_by_ratios<S: Simd>(
    simd: S,
    factor: &mut [f64],
    numerator: &[f64],
    denominator: &[f64],
    track_ratios: bool,
) -> UpdateRatios {
    let zero = Lanes::splat(simd, 0.0);
    let one = Lanes::splat(simd, 1.0);
    let absent = Lanes::splat(simd, ABSENT);
    let [mut max, mut second_max, mut max_at_zeros] = [absent; 3];
    let fractions = numerator.chunks_exact(LANES).zip(denominator.chunks_exact(LANES));
    for (entries, (numerators, denominators)) in factor.chunks_exact_mut(LANES).zip(fractions) {
        let old = Lanes::from_slice(simd, entries);
        let numerators = Lanes::from_slice(simd, numerators);
        let denominators = Lanes::from_slice(simd, denominators);
        let quotient = numerators / denominators;
        let ratio = denominators.simd_eq(zero).select(one, quotient);
        let is_state = old.simd_gt(zero);
        let new = is_state.select(old * ratio, zero);
        // Entries that tend to zero shrink geometrically, and many processors are slow on subnormal numbers.
        new.simd_lt(f64::MIN_POSITIVE).select(zero, new).store_slice(entries);
        if track_ratios {
            let state_ratio = is_state.select(ratio, absent);
            second_max = second_max.max(max.min(state_ratio));
            max = max.max(state_ratio);
            // The padding has 0/0, which fails this comparison.
            max_at_zeros = (quotient.simd_gt(max_at_zeros) & !is_state).select(quotient, max_at_zeros);
        }
    }
    if !track_ratios {
        return UpdateRatios::EMPTY;
    }
    let largest = max.reduce_max();
    let is_largest = max.simd_eq(largest);
    let tied = is_largest.to_bitmask().count_ones() > 1;
    let second_largest = if tied { largest } else { is_largest.select(second_max, max).reduce_max() };
    UpdateRatios { max: largest, second_max: second_largest, max_at_zeros: max_at_zeros.reduce_max() }
}
