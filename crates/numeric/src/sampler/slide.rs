//! The slide move: a shear with steps on a log scale, along the faces of the positive orthant.
//!
//! Proportional rows, or zeros in the true factors, let a group of μ entries vanish together. At a distance x
//! from that face the prior density is x^(μ(φ − 1)), so the posterior mass may lie within n^−½ of it, which a
//! proposal on a linear scale almost never reaches.
//!
//! The move is uₖ → uₖ + t Σ cₗ uₗ, vₗ → vₗ − t cₗ vₖ, which preserves UV and has Jacobian 1. As in the
//! simplex method, c comes from elimination at pivot rows where uₖ is small, so that those entries do not
//! change.

use super::elimination::{MAX_SLIDE_COMPONENTS, ROUNDING_TOLERANCE};
use super::line_proposal::store_accepted;
use super::target::TemperedTarget;
use super::workspace::MoveWorkspace;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY};
use crate::simd::{Lanes, LogProduct, SimdBlock, exp, ln};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// The probability that a proposal is centred on the current point's mirror image, at the same distance from
/// the line's other endpoint.
const MIRROR_PROBABILITY: f64 = 0.25;

/// Slides component `order[0]` of the factor that `axis` selects, against one partner component, then two,
/// and so on.
#[simd]
pub(super) fn apply_slide_move<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
    axis: usize,
) {
    let MoveWorkspace { simd_rng, order, elimination, .. } = workspace;
    let zero = Lanes::splat(simd, 0.0);
    let one = Lanes::splat(simd, 1.0);
    let (own, other) = factors.split_by_axis(axis);
    let priors = [axis, 1 - axis].map(|axis| target.posterior.prior.for_axis(axis));
    let k = order[0];
    let max_log_step = target.log_range + 3.0;
    for level in 0..(order.len() - 1).min(own.length).min(MAX_SLIDE_COMPONENTS) {
        if level > 0 {
            elimination.sample_pivot(simd, level - 1, own.component(k), simd_rng);
        }
        let partners = &order[1..level + 2];
        elimination.compute_direction(simd, own, partners);

        // The entries with the largest relative rates of change determine the endpoints.
        let (own_proposed, partners_proposed) = elimination.proposed.split_at_mut(own.length);
        let mut max_rise_rate = zero;
        let mut max_fall_rate = zero;
        let terms = own.component(k).iter().zip(&elimination.directions[level]);
        for ((entry, direction), proposed) in terms.zip(&mut *own_proposed) {
            let rate = direction.load(simd) / entry.load(simd);
            max_rise_rate = max_rise_rate.max(rate);
            max_fall_rate = max_fall_rate.max(-rate);
            proposed.store(rate);
        }
        let terms = partners.iter().zip(&elimination.coefficients[level]);
        for ((&l, coefficient), proposed) in terms.zip(partners_proposed.chunks_exact_mut(other.length)) {
            for ((entry, source), proposed) in other.component(l).iter().zip(other.component(k)).zip(proposed)
            {
                let rate = -coefficient.load(simd) * source.load(simd) / entry.load(simd);
                max_rise_rate = max_rise_rate.max(rate);
                max_fall_rate = max_fall_rate.max(-rate);
                proposed.store(rate);
            }
        }

        // The proposal is a symmetric random walk in ln(lower_distance / upper_distance), where these are the
        // distances to the line's two endpoints.
        let lower_distance = max_rise_rate.recip();
        let upper_distance = max_fall_rate.recip();
        let mirror_shift = simd_rng
            .sample_uniform(simd)
            .simd_lt(MIRROR_PROBABILITY)
            .select(ln(upper_distance / lower_distance) * 2.0, zero);
        let uniform = simd_rng.sample_uniform(simd).mul_add(2.0, -1.0);
        let odds_multiplier = exp((uniform * uniform.abs()).mul_add(max_log_step, mirror_shift));
        let upper_multiplier =
            (lower_distance + upper_distance) / lower_distance.mul_add(odds_multiplier, upper_distance);
        let endpoints = LineEndpoints {
            offsets: [lower_distance, -upper_distance],
            multipliers: [upper_multiplier * odds_multiplier, upper_multiplier],
        };

        let mut change = PriorChange::new(simd);
        change.propose_entries(&endpoints, own.component(k), own_proposed);
        let mut other_change = PriorChange::new(simd);
        for (&l, proposed) in partners.iter().zip(partners_proposed.chunks_exact_mut(other.length)) {
            other_change.propose_entries(&endpoints, other.component(l), proposed);
        }
        let mut log_ratio = ln(endpoints.multipliers[0]) + ln(endpoints.multipliers[1]);
        for (change, prior) in [change, other_change].into_iter().zip(priors) {
            log_ratio += change.entry_ratios.ln() * (prior.shape - 1.0) - change.sum_change * prior.rate;
        }
        let (own_proposed, partners_proposed) = elimination.proposed.split_at(own.length);
        let pivot_ratio = if level == 0 {
            one
        } else {
            elimination.compute_pivot_probability_ratio(simd, level, own.component(k), own_proposed)
        };
        let accepted = simd_rng.sample_acceptance(log_ratio, pivot_ratio)
            & change.min_entry.min(other_change.min_entry).simd_gt(MIN_ENTRY)
            & (endpoints.multipliers[0] * endpoints.multipliers[1]).simd_gt(0.0);
        if accepted.any_true() {
            store_accepted(simd, accepted, own.component_mut(k), own_proposed);
            for (&l, proposed) in partners.iter().zip(partners_proposed.chunks_exact(other.length)) {
                store_accepted(simd, accepted, other.component_mut(l), proposed);
            }
        }
    }
}

/// The position relative to each endpoint of the line, and the factor by which the proposal multiplies it.
struct LineEndpoints<S: Simd> {
    offsets: [Lanes<S>; 2],
    multipliers: [Lanes<S>; 2],
}

/// The sufficient statistics for the change in a gamma prior's density: Π (new / old) and Σ (new − old).
#[derive(Clone, Copy)]
struct PriorChange<S: Simd> {
    entry_ratios: LogProduct<S>,
    sum_change: Lanes<S>,
    /// The minimum over the old and the new entries.
    min_entry: Lanes<S>,
}

impl<S: Simd> PriorChange<S> {
    /// The change before any entry is proposed.
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self {
            entry_ratios: LogProduct::one(simd),
            sum_change: Lanes::splat(simd, 0.0),
            min_entry: Lanes::splat(simd, 1.0),
        }
    }

    /// Replaces the relative rates in `proposed` by the proposed entries, and accumulates their change. Each
    /// entry is computed from the endpoint at which it is smallest, so that it keeps its precision
    /// arbitrarily near that endpoint.
    #[inline(always)]
    fn propose_entries(
        &mut self,
        endpoints: &LineEndpoints<S>,
        entries: &[SimdBlock],
        proposed: &mut [SimdBlock],
    ) {
        let simd = self.sum_change.simd;
        for (entry, proposed) in entries.iter().zip(proposed) {
            let entry = entry.load(simd);
            let rate = proposed.load(simd);
            let is_rising = rate.simd_gt(0.0);
            let scaled_fraction = rate * is_rising.select(endpoints.offsets[0], endpoints.offsets[1]);
            let fixed_fraction = scaled_fraction
                .simd_gt(1.0 - ROUNDING_TOLERANCE)
                .select(Lanes::splat(simd, 0.0), -scaled_fraction + 1.0);
            let ratio = scaled_fraction.mul_add(
                is_rising.select(endpoints.multipliers[0], endpoints.multipliers[1]),
                fixed_fraction,
            );
            self.entry_ratios.multiply(ratio);
            self.sum_change = entry.mul_add(ratio - 1.0, self.sum_change);
            self.min_entry = self.min_entry.min(entry.min(entry * ratio));
            proposed.store(entry * ratio);
        }
    }
}
