//! Gram–Schmidt orthogonalisation of the components of one factor.
//!
//! When components are redundant, some linear combination of them is nearly zero. The other factor is almost
//! unconstrained in that direction, which updates of single entries or of pairs cannot follow.

use crate::mcmc::lane_factors::LaneMatrix;
use crate::simd::{LANES, Lanes, SimdBlock};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// An orthogonal basis, built one component at a time. A component's position is its index in that order.
#[derive(Clone, Debug)]
pub(super) struct GramSchmidtBasis {
    rank: usize,
    length: usize,
    coefficients: Vec<SimdBlock>,
    residuals: Vec<SimdBlock>,
    inverse_squared_norms: Vec<SimdBlock>,
    /// The ridge penalty on the coefficient at each position.
    pub ridges: Vec<SimdBlock>,
}

impl GramSchmidtBasis {
    /// Allocates an empty basis for `rank` components of `length` entries each.
    pub fn new(rank: usize, length: usize) -> Self {
        let blocks = |count| vec![SimdBlock::default(); count];
        let coefficients = blocks(rank * rank);
        let residuals = blocks(rank * length);
        Self {
            rank,
            length,
            coefficients,
            residuals,
            inverse_squared_norms: blocks(rank),
            ridges: blocks(rank),
        }
    }

    /// The coefficients of the components at positions 0 to `position` in [`Self::residual`]. The last is 1.
    #[inline(always)]
    pub fn coefficients(&self, position: usize) -> &[SimdBlock] {
        &self.coefficients[position * self.rank..][..=position]
    }

    /// The component at `position`, minus its projection on the earlier ones.
    #[inline(always)]
    pub fn residual(&self, position: usize) -> &[SimdBlock] {
        &self.residuals[position * self.length..][..self.length]
    }
}

/// Orthogonalises the component of `matrix` that is last in `order` against the earlier ones, which must already be
/// in `basis`, and stores the result there. The inner product has the diagonal weights `metric`.
#[simd]
pub(super) fn orthogonalize_last<S: Simd>(
    simd: S,
    basis: &mut GramSchmidtBasis,
    order: &[usize],
    matrix: &LaneMatrix,
    metric: &[f64],
) {
    let position = order.len() - 1;
    let k = order[order.len() - 1];
    let (earlier_residuals, residual) = basis.residuals.split_at_mut(position * basis.length);
    let (earlier_coefficients, coefficients) = basis.coefficients.split_at_mut(position * basis.rank);
    let residual = &mut residual[..basis.length];
    let coefficients = &mut coefficients[..=position];
    residual.copy_from_slice(matrix.component(k));
    coefficients.fill(SimdBlock::default());
    coefficients[position] = SimdBlock([1.0; LANES]);
    for earlier in 0..position {
        let other = (
            &earlier_residuals[earlier * basis.length..],
            &earlier_coefficients[earlier * basis.rank..][..=earlier],
        );
        let projection = compute_inner_product(simd, (residual, coefficients), other, metric, &basis.ridges)
            * basis.inverse_squared_norms[earlier].load(simd);
        for (own, other) in [(&mut *residual, other.0), (&mut *coefficients, other.1)] {
            for (own, other) in own.iter_mut().zip(other) {
                own.store(other.load(simd).mul_add(-projection, own.load(simd)));
            }
        }
    }
    if position > 1 {
        // Large coefficients can cancel, so the residual is recomputed from the final ones to stay consistent
        // with them.
        for (j, residual) in residual.iter_mut().enumerate() {
            let mut sum = Lanes::splat(simd, 0.0);
            for (&l, coefficient) in order.iter().zip(&*coefficients) {
                sum = matrix.component(l)[j].load(simd).mul_add(coefficient.load(simd), sum);
            }
            residual.store(sum);
        }
    }
    let own = (&*residual, &*coefficients);
    basis.inverse_squared_norms[position]
        .store(compute_inner_product(simd, own, own, metric, &basis.ridges).recip());
}

/// Computes the inner product of two (residual, coefficients) pairs, weighted by `metric` and `ridges`
/// respectively.
#[inline(always)]
fn compute_inner_product<S: Simd>(
    simd: S,
    a: (&[SimdBlock], &[SimdBlock]),
    b: (&[SimdBlock], &[SimdBlock]),
    metric: &[f64],
    ridges: &[SimdBlock],
) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for ((a, b), &weight) in a.0.iter().zip(b.0).zip(metric) {
        sum = (a.load(simd) * weight).mul_add(b.load(simd), sum);
    }
    for ((a, b), ridge) in a.1.iter().zip(b.1).zip(ridges) {
        sum = (a.load(simd) * ridge.load(simd)).mul_add(b.load(simd), sum);
    }
    sum
}
