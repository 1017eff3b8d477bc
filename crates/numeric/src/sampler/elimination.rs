//! Gaussian elimination with random pivots, which gives the slide move its directions.

use super::simd_rng::SimdRng;
use crate::mcmc::lane_factors::LaneMatrix;
use crate::simd::{LANES, Lanes, SimdBlock};
use fearless_simd::{Simd, prelude::*};

/// The maximum number of partners of one component, and of components moved in one round of slides. It bounds
/// the cost at a high rank.
pub(super) const MAX_SLIDE_COMPONENTS: usize = 6;
/// A difference below this fraction of its terms is rounding error, and is treated as zero.
pub(super) const ROUNDING_TOLERANCE: f64 = 4.0 * f64::EPSILON;

/// The slide directions for one component. The direction at level l combines the first l + 1 partner
/// components so that it is zero at the pivot rows of all earlier levels.
#[derive(Clone, Debug)]
pub(super) struct PivotElimination {
    pub directions: [Vec<SimdBlock>; MAX_SLIDE_COMPONENTS],
    /// For each level, the coefficient of each partner in its direction.
    pub coefficients: [[SimdBlock; MAX_SLIDE_COMPONENTS]; MAX_SLIDE_COMPONENTS],
    /// For each level, the pivot row in each lane.
    pivots: [[usize; LANES]; MAX_SLIDE_COMPONENTS],
    /// A buffer for the slide move. For each entry that moves it holds the relative rate of change, and later
    /// the proposed value.
    pub proposed: Vec<SimdBlock>,
}

impl PivotElimination {
    /// Allocates the buffers for components of at most `length` entries.
    pub fn new(length: usize) -> Self {
        Self {
            directions: std::array::from_fn(|_| vec![SimdBlock::default(); length]),
            coefficients: Default::default(),
            pivots: Default::default(),
            proposed: vec![SimdBlock::default(); length * (MAX_SLIDE_COMPONENTS + 1)],
        }
    }

    /// Returns each lane's element of `entries` at its pivot row for `level`.
    #[inline(always)]
    fn gather_at_pivot<S: Simd>(&self, simd: S, level: usize, entries: &[SimdBlock]) -> Lanes<S> {
        SimdBlock(std::array::from_fn(|lane| entries[self.pivots[level][lane]].0[lane])).load(simd)
    }

    /// Computes and stores the direction and the coefficients at level `partners.len() − 1`. `partners` holds the
    /// indices of the components of `matrix` to combine. All earlier levels must have pivots.
    #[inline(always)]
    pub fn compute_direction<S: Simd>(&mut self, simd: S, matrix: &LaneMatrix, partners: &[usize]) {
        let level = partners.len() - 1;
        let zero = Lanes::splat(simd, 0.0);
        let mut weights = [zero; MAX_SLIDE_COMPONENTS];
        weights[level] = Lanes::splat(simd, 1.0);
        for earlier in 0..level {
            let mut remainder = zero;
            for (&l, weight) in partners.iter().zip(weights) {
                remainder =
                    self.gather_at_pivot(simd, earlier, matrix.component(l)).mul_add(weight, remainder);
            }
            let multiplier = remainder / self.gather_at_pivot(simd, earlier, &self.directions[earlier]);
            for (weight, coefficient) in weights.iter_mut().zip(&self.coefficients[earlier][..=earlier]) {
                *weight -= coefficient.load(simd) * multiplier;
            }
        }
        for (coefficient, weight) in self.coefficients[level].iter_mut().zip(weights) {
            coefficient.store(weight);
        }
        for (i, direction) in self.directions[level][..matrix.length].iter_mut().enumerate() {
            let mut sum = zero;
            let mut magnitude = zero;
            for (&l, weight) in partners.iter().zip(weights) {
                let term = matrix.component(l)[i].load(simd) * weight;
                sum += term;
                magnitude += term.abs();
            }
            direction.store(sum.abs().simd_lt(magnitude * ROUNDING_TOLERANCE).select(zero, sum));
        }
    }

    /// Sums the pivot weights |directionᵢ| / entryᵢ over the rows i.
    #[inline(always)]
    fn sum_pivot_weights<S: Simd>(&self, simd: S, level: usize, entries: &[SimdBlock]) -> Lanes<S> {
        let mut total = Lanes::splat(simd, 0.0);
        for (direction, entry) in self.directions[level].iter().zip(entries) {
            total += direction.load(simd).abs() / entry.load(simd);
        }
        total
    }

    /// Draws each lane's pivot row for `level`, with probability proportional to |directionᵢ| / entryᵢ.
    #[inline(always)]
    pub fn sample_pivot<S: Simd>(
        &mut self,
        simd: S,
        level: usize,
        entries: &[SimdBlock],
        simd_rng: &mut SimdRng,
    ) {
        let mut remainder = self.sum_pivot_weights(simd, level, entries) * simd_rng.sample_uniform(simd);
        let mut pivot_row = Lanes::splat(simd, 0.0);
        for (direction, entry) in self.directions[level].iter().zip(&entries[..entries.len() - 1]) {
            remainder -= direction.load(simd).abs() / entry.load(simd);
            pivot_row = remainder.simd_gt(0.0).select(pivot_row + 1.0, pivot_row);
        }
        self.pivots[level] = pivot_row.to_array().map(|row| row as usize);
    }

    /// Computes the Hastings correction: the probability of the pivots before `level` given the `new`
    /// entries, divided by that given the `old` ones.
    #[inline(always)]
    pub fn compute_pivot_probability_ratio<S: Simd>(
        &self,
        simd: S,
        level: usize,
        old: &[SimdBlock],
        new: &[SimdBlock],
    ) -> Lanes<S> {
        let mut ratio = Lanes::splat(simd, 1.0);
        for earlier in 0..level {
            ratio *= self.sum_pivot_weights(simd, earlier, old) * self.gather_at_pivot(simd, earlier, old)
                / (self.sum_pivot_weights(simd, earlier, new) * self.gather_at_pivot(simd, earlier, new));
        }
        ratio
    }
}
