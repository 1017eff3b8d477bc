//! A bijection that contracts each row of one factor towards its least-squares fit, given the other factor.
//!
//! When the exposure grows by a factor e^δ, the posterior contracts by e^(−δ/2) in each regular direction.
//! Moving the particles by that much, and multiplying their weights by the Jacobian, removes that direction's
//! variance from the weights. The estimate is unbiased for any such map, so only the Jacobian has to be
//! exact.
//!
//! A direction is one of the `rank` conjugate directions in which the LDLᵀ factorisation diagonalises a row's
//! Hessian.

use crate::mcmc::lane_factors::MIN_ENTRY;
use crate::prior::Gamma;
use crate::simd::{Lanes, LogProduct, SimdBlock, exp};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array2;

/// An entry u with conditional variance σ² is moved in the coordinate u − BARRIER · σ²/u, which keeps it
/// positive. The move is then a translation far from zero, and a scaling near zero.
const BARRIER: f64 = 0.25;

/// Three contraction rates, as multiples of the natural rate δ/2: for the directions that this factor owns;
/// for all directions that the data constrain; and a correction for the part of the first kind that the other
/// factor also contracts.
pub(super) type ContractionRates = [f64; 3];

/// The Gaussian approximation of the posterior at one exposure, for one factor.
pub(super) struct ContractionGeometry {
    /// The mean data matrix, transposed if this factor is V.
    pub data: Array2<f64>,
    /// The inverse variance of each cell of `data`.
    pub weights: Array2<f64>,
    /// The weights of an average row.
    pub metric: Vec<f64>,
    /// `lift · lowerᵀ` is the projection on the singular vectors that the data resolve, across this factor's
    /// rows.
    pub lift: Array2<f64>,
    pub lower: Array2<f64>,
    /// This factor owns the directions with a larger curvature. A redundant component is a product of two
    /// vectors of small norm, and the factor with the smaller one must contract it.
    pub owning_curvature: f64,
    /// Below this curvature, the prior constrains a direction more tightly than the data do.
    pub prior_curvature: f64,
    pub exposure: f64,
    pub prior: Gamma,
}

/// One application of the map.
pub(super) struct ContractionStep<'a> {
    pub geometry: &'a ContractionGeometry,
    pub rates: ContractionRates,
    /// δ, the increase in ln exposure. It is at most ½.
    pub log_exposure_step: f64,
    pub exposure: f64,
}

/// Buffers that [`contract_factor`] reuses between calls.
#[derive(Default)]
pub(super) struct ContractionWorkspace {
    /// The other factor's components during Gram–Schmidt.
    residuals: Vec<SimdBlock>,
    /// The elementwise product of each pair of the other factor's components.
    products: Vec<SimdBlock>,
    /// The packed lower triangle of one row's Hessian, which is overwritten by its LDLᵀ factors.
    hessian: Vec<SimdBlock>,
    weighted_residuals: Vec<SimdBlock>,
    /// For each direction, `lowerᵀ` times the offsets of the rows processed so far.
    projections: Vec<SimdBlock>,
    /// The pivoting swaps, each with the mask of the lanes to which it applies.
    swaps: Vec<(usize, usize, SimdBlock)>,
    directions: Vec<DirectionState>,
}

/// The rates of one direction, and its state in the current row.
#[derive(Clone, Copy, Default)]
struct DirectionState {
    /// The multiplier of the offset.
    contraction: SimdBlock,
    /// The fraction of the offset's projection on the resolved singular vectors that is added back.
    shared_correction: SimdBlock,
    /// The inverse of the LDLᵀ pivot.
    variance: SimdBlock,
    /// The distance from the least-squares minimum.
    offset: SimdBlock,
    /// The change in this direction's entry.
    displacement: SimdBlock,
}

/// Applies the map to the factor `own`, and returns ln(Jacobian · ratio of prior densities) for each lane. `own`
/// and `other` store each component contiguously. `other` is permuted during the call and then restored.
#[simd]
pub(super) fn contract_factor<S: Simd>(
    simd: S,
    step: &ContractionStep,
    own: &mut [SimdBlock],
    other: &mut [SimdBlock],
    workspace: &mut ContractionWorkspace,
) -> SimdBlock {
    let ContractionGeometry { data, weights, prior, .. } = step.geometry;
    let (rows, cols) = data.dim();
    let zero = Lanes::splat(simd, 0.0);
    let rank = own.len() / rows;
    pivot_and_set_rates(simd, step, own, other, workspace);
    let ContractionWorkspace {
        products, hessian, weighted_residuals, projections, directions, swaps, ..
    } = workspace;
    products.clear();
    for (k, l) in (0..rank).flat_map(|k| (0..=k).map(move |l| (k, l))) {
        for (a, b) in other[k * cols..][..cols].iter().zip(&other[l * cols..][..cols]) {
            products.push(SimdBlock((a.load(simd) * b.load(simd)).to_array()));
        }
    }
    hessian.resize(get_row_offset(rank), SimdBlock::default());
    weighted_residuals.resize(cols, SimdBlock::default());
    projections.clear();
    projections.resize(rank * step.geometry.lift.ncols(), SimdBlock::default());

    let mut entry_ratios = LogProduct::one(simd);
    let mut jacobian = LogProduct::one(simd);
    let mut sum_change = zero;
    let min_curvature = 1e-6 * step.geometry.prior_curvature / step.geometry.exposure;
    for i in 0..rows {
        let [data, weights, lift, lower] = [data, weights, &step.geometry.lift, &step.geometry.lower]
            .map(|matrix| matrix.row(i).to_slice().expect("row-major"));
        for (j, ((weighted_residual, &x), &weight)) in
            weighted_residuals.iter_mut().zip(data).zip(weights).enumerate()
        {
            let mut residual = Lanes::splat(simd, -x);
            for k in 0..rank {
                residual = own[k * rows + i].load(simd).mul_add(other[k * cols + j].load(simd), residual);
            }
            weighted_residual.store(residual * weight);
        }
        for (entry, products) in hessian.iter_mut().zip(products.chunks_exact(cols)) {
            entry.store(compute_weighted_sum(simd, products, weights));
        }
        for k in 0..rank {
            let ridge = hessian[get_row_offset(k) + k].load(simd).mul_add(1e-12, min_curvature);
            let mut gradient = ridge * own[k * rows + i].load(simd);
            for (entry, weighted_residual) in other[k * cols..][..cols].iter().zip(&*weighted_residuals) {
                gradient = entry.load(simd).mul_add(weighted_residual.load(simd), gradient);
            }
            factorize_last_row(hessian, &mut directions[..=k], ridge, gradient);
        }

        let leverage: f64 = lift.iter().zip(lower).map(|(a, b)| a * b).sum();
        // An entry's minimum depends only on the later entries, so the Jacobian is triangular.
        for k in (0..rank).rev() {
            let direction = directions[k];
            let old = own[k * rows + i].load(simd);
            let offset = direction.offset.load(simd);
            let shared_correction = direction.shared_correction.load(simd);
            // Doubling the earlier rows' part of the projection gives a triangular map with the same
            // quadratic form as the full projection.
            let mut shared_offset = zero;
            for ((projection, &lift), &lower) in projections[k * lift.len()..].iter_mut().zip(lift).zip(lower)
            {
                shared_offset = projection.load(simd).mul_add(2.0 * lift, shared_offset);
                projection.store(offset.mul_add(lower, projection.load(simd)));
            }
            let contraction = direction.contraction.load(simd) * shared_correction.mul_add(leverage, 1.0);
            let mut shift = (contraction - 1.0).mul_add(offset, shared_correction * shared_offset);
            for l in k + 1..rank {
                shift = hessian[get_row_offset(l) + k]
                    .load(simd)
                    .mul_add(-directions[l].displacement.load(simd), shift);
            }
            let barrier = direction.variance.load(simd) * (BARRIER / step.exposure);
            let new_barrier = barrier * contraction * contraction;
            let new = positive_root(old + shift - contraction * barrier / old, new_barrier);
            entry_ratios.multiply(new / old);
            jacobian.multiply(contraction * old.mul_add(old, barrier) / new.mul_add(new, new_barrier));
            sum_change += new - old;
            directions[k].displacement.store(new - old);
            own[k * rows + i].store(old.simd_gt(MIN_ENTRY).select(new.max(MIN_ENTRY), old));
        }
    }
    for &(k, l, mask) in swaps.iter().rev() {
        swap_components(simd, own, rows, (k, l), mask);
        swap_components(simd, other, cols, (k, l), mask);
    }
    SimdBlock((entry_ratios.ln() * (prior.shape + 1.0) + jacobian.ln() - sum_change * prior.rate).to_array())
}

/// Solves u − barrier/u = image for u > 0, without cancellation.
#[inline(always)]
pub(super) fn positive_root<S: Simd>(image: Lanes<S>, barrier: Lanes<S>) -> Lanes<S> {
    let half = image * 0.5;
    let larger_root = half.abs() + half.mul_add(half, barrier).sqrt();
    half.simd_gt(0.0).select(larger_root, barrier / larger_root)
}

/// Returns the index at which row `k` of a packed lower triangle starts.
#[inline(always)]
fn get_row_offset(k: usize) -> usize {
    k * (k + 1) / 2
}

/// Computes Σ weightᵢ · termᵢ, with four accumulators to shorten the dependency chain.
#[inline(always)]
fn compute_weighted_sum<S: Simd>(simd: S, terms: &[SimdBlock], weights: &[f64]) -> Lanes<S> {
    let (terms, last_terms) = terms.as_chunks::<4>();
    let (weights, last_weights) = weights.as_chunks::<4>();
    let mut sums = [Lanes::splat(simd, 0.0); 4];
    for (terms, weights) in terms.iter().zip(weights) {
        for part in 0..4 {
            sums[part] = terms[part].load(simd).mul_add(weights[part], sums[part]);
        }
    }
    for (term, &weight) in last_terms.iter().zip(last_weights) {
        sums[0] = term.load(simd).mul_add(weight, sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// Computes row k = `directions.len() − 1` of the LDLᵀ factorisation of `hessian` in place, with `ridge` added to
/// its diagonal entry. Sets that direction's variance, and its offset by forward substitution from entry k of the
/// gradient, `gradient`.
#[inline(always)]
fn factorize_last_row<S: Simd>(
    hessian: &mut [SimdBlock],
    directions: &mut [DirectionState],
    ridge: Lanes<S>,
    mut gradient: Lanes<S>,
) {
    let simd = ridge.simd;
    let k = directions.len() - 1;
    let (earlier, row) = hessian.split_at_mut(get_row_offset(k));
    for l in 0..k {
        let mut entry = row[l].load(simd);
        for m in 0..l {
            entry = row[m].load(simd).mul_add(-earlier[get_row_offset(l) + m].load(simd), entry);
        }
        row[l].store(entry);
    }
    let mut pivot = row[k].load(simd) + ridge;
    for l in 0..k {
        let entry = row[l].load(simd);
        let multiplier = entry * directions[l].variance.load(simd);
        pivot = multiplier.mul_add(-entry, pivot);
        gradient = directions[l].offset.load(simd).mul_add(-entry, gradient);
        row[l].store(multiplier);
    }
    let variance = pivot.max(ridge).recip();
    directions[k].variance.store(variance);
    directions[k].offset.store(gradient * variance);
}

/// Reorders each lane's components in `own` and `other` by pivoted Gram–Schmidt on `other`, which puts redundant
/// ones last, and records the swaps in `workspace`. Sets each direction's contraction from its curvature in an
/// average row.
#[inline(always)]
fn pivot_and_set_rates<S: Simd>(
    simd: S,
    step: &ContractionStep,
    own: &mut [SimdBlock],
    other: &mut [SimdBlock],
    workspace: &mut ContractionWorkspace,
) {
    let geometry = step.geometry;
    let ContractionWorkspace { residuals, swaps, directions, .. } = workspace;
    let (rows, cols) = geometry.data.dim();
    let rank = own.len() / rows;
    other.clone_into(residuals);
    swaps.clear();
    directions.resize(rank, DirectionState::default());
    for (k, direction) in directions.iter_mut().enumerate() {
        let mut norm = compute_inner_product(simd, residuals, &geometry.metric, k, k);
        for l in k + 1..rank {
            let candidate_norm = compute_inner_product(simd, residuals, &geometry.metric, l, l);
            let is_longer = candidate_norm.simd_gt(norm);
            if is_longer.any_true() {
                let mask =
                    SimdBlock(is_longer.select(Lanes::splat(simd, 1.0), Lanes::splat(simd, 0.0)).to_array());
                swap_components(simd, residuals, cols, (k, l), mask);
                swap_components(simd, other, cols, (k, l), mask);
                swap_components(simd, own, rows, (k, l), mask);
                swaps.push((k, l, mask));
                norm = norm.max(candidate_norm);
            }
        }
        for l in k + 1..rank {
            let multiplier =
                compute_inner_product(simd, residuals, &geometry.metric, k, l) / norm.max(1e-300);
            for j in 0..cols {
                let remainder = residuals[k * cols + j]
                    .load(simd)
                    .mul_add(-multiplier, residuals[l * cols + j].load(simd));
                residuals[l * cols + j].store(remainder);
            }
        }
        let curvature = norm * geometry.exposure;
        let owned = curvature / (curvature + geometry.owning_curvature);
        let constrained = curvature / (curvature + geometry.prior_curvature);
        let rates = step.rates.map(|rate| rate * step.log_exposure_step / 2.0);
        direction.contraction.store(exp(-(owned * rates[0] + constrained * rates[1])));
        direction.shared_correction.store(owned * rates[2]);
    }
}

/// Computes the inner product of vectors `k` and `l`, weighted by `metric`. `vectors` stores them consecutively,
/// with `metric.len()` entries each.
#[inline(always)]
fn compute_inner_product<S: Simd>(
    simd: S,
    vectors: &[SimdBlock],
    metric: &[f64],
    k: usize,
    l: usize,
) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for ((a, b), &weight) in vectors[k * metric.len()..].iter().zip(&vectors[l * metric.len()..]).zip(metric)
    {
        sum = (a.load(simd) * weight).mul_add(b.load(simd), sum);
    }
    sum
}

/// Swaps components `k` < `l`, of `length` entries each, in the lanes where `mask` is 1.
#[inline(always)]
fn swap_components<S: Simd>(
    simd: S,
    entries: &mut [SimdBlock],
    length: usize,
    (k, l): (usize, usize),
    mask: SimdBlock,
) {
    let mask = mask.load(simd).simd_gt(0.0);
    let (first, second) = entries.split_at_mut(l * length);
    for (a, b) in first[k * length..][..length].iter_mut().zip(second) {
        let old_a = a.load(simd);
        let old_b = b.load(simd);
        a.store(mask.select(old_b, old_a));
        b.store(mask.select(old_a, old_b));
    }
}
