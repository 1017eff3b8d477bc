//! Gauge moves: Metropolis–Hastings moves that leave UV unchanged, so that only the prior enters the
//! acceptance ratio.
//!
//! Updates of U given V move along the set of equal products in steps of order n^−½. These moves take steps
//! of order 1.

use super::gram_schmidt::orthogonalize_last;
use super::line_proposal::{
    MovingEntries, QuadraticLogDensity, propose_along_line, store_accepted, t2_density_ratio, t2_quantile,
};
use super::target::TemperedTarget;
use super::workspace::MoveWorkspace;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY};
use crate::simd::{Lanes, LogProduct, SimdBlock, exp, ln};
use fearless_simd::{Simd, mask64x8, prelude::*};
use fearless_simd_macros::simd;

/// Whether a component's `sum` is far above [`MIN_ENTRY`], both before and after scaling by `multiplier`.
/// Otherwise it may have underflowed entries, whose true size is unknown, and it must not be scaled.
#[inline(always)]
fn is_above_underflow<S: Simd>(sum: Lanes<S>, multiplier: Lanes<S>) -> mask64x8<S> {
    sum.min(sum * multiplier).simd_gt(MIN_ENTRY * 1e30)
}

/// Multiplies `entries` by `multiplier`, with `MIN_ENTRY` as a floor.
#[inline(always)]
fn scale_entries<S: Simd>(entries: &mut [SimdBlock], multiplier: Lanes<S>) {
    for entry in entries {
        entry.store((entry.load(multiplier.simd) * multiplier).max(MIN_ENTRY));
    }
}

/// Proposes uₖ → c uₖ, vₖ → vₖ / c for each component k.
///
/// In x = ln c the log density is (M φ_U − N φ_V) x − θ_U c Σuₖ − θ_V Σvₖ / c. The proposal is an independent
/// draw from Student's t₂ centred on its mode.
#[simd]
pub(super) fn apply_scale_move<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
) {
    let MoveWorkspace { simd_rng, .. } = workspace;
    let [u, v] = &mut factors.matrices;
    let one = Lanes::splat(simd, 1.0);
    let prior_u = target.posterior.prior.u();
    let prior_v = target.posterior.prior.v();
    let shape_difference = u.length as f64 * prior_u.shape - v.length as f64 * prior_v.shape;
    for k in 0..factors.rank {
        let sum_u = u.sum_component(simd, k);
        let sum_v = v.sum_component(simd, k);
        let rate_term_u = sum_u * prior_u.rate;
        let rate_term_v = sum_v * prior_v.rate;
        let curvature = (rate_term_u * rate_term_v).mul_add(4.0, shape_difference * shape_difference).sqrt();
        let larger_term = (curvature + shape_difference.abs()) * 0.5;
        let mode =
            ln(if shape_difference >= 0.0 { larger_term / rate_term_u } else { rate_term_v / larger_term });
        // For a component of small mass the density is a plateau, far narrower than its curvature implies.
        let proposal_scale =
            curvature.sqrt().recip().min(ln(rate_term_u * rate_term_v).min(0.0).mul_add(-0.4, 1.0));
        let z = t2_quantile(simd_rng.sample_uniform(simd).mul_add(2.0, -1.0));
        let step = z.mul_add(proposal_scale, mode);
        let multiplier = exp(step);
        let inverse_multiplier = exp(-step);
        let log_ratio = step * shape_difference
            - rate_term_u * (multiplier - 1.0)
            - rate_term_v * (inverse_multiplier - 1.0);
        let accepted = simd_rng.sample_acceptance(log_ratio, t2_density_ratio(mode / proposal_scale, z))
            & is_above_underflow(sum_u, multiplier)
            & is_above_underflow(sum_v, inverse_multiplier);
        scale_entries(u.component_mut(k), accepted.select(multiplier, one));
        scale_entries(v.component_mut(k), accepted.select(inverse_multiplier, one));
    }
}

/// Proposes uₖ → uₖ + t uₗ, vₗ → vₗ − t vₖ for every ordered pair of components. The Jacobian is 1.
#[simd]
pub(super) fn apply_shear_move<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
) {
    let MoveWorkspace { simd_rng, order, scratch: [new_u, new_v, negated, _], .. } = workspace;
    let [u, v] = &mut factors.matrices;
    let prior_u = target.posterior.prior.u();
    let prior_v = target.posterior.prior.v();
    for &k in &*order {
        for (negated, entry) in negated.iter_mut().zip(v.component(k)) {
            negated.store(-entry.load(simd));
        }
        for &l in order.iter().filter(|&&l| l != k) {
            let gradient = v.sum_component(simd, k) * prior_v.rate - u.sum_component(simd, l) * prior_u.rate;
            let mut blocks = [
                MovingEntries {
                    entries: u.component(k),
                    direction: u.component(l),
                    shape: prior_u.shape,
                    proposed: new_u,
                },
                MovingEntries {
                    entries: v.component(l),
                    direction: negated,
                    shape: prior_v.shape,
                    proposed: new_v,
                },
            ];
            let proposal = propose_along_line(
                &mut blocks,
                QuadraticLogDensity { gradient, curvature: Lanes::splat(simd, 0.0) },
                simd_rng,
            );
            let accepted = simd_rng.sample_acceptance(
                gradient.mul_add(proposal.step, proposal.log_ratio),
                proposal.density_ratio,
            );
            store_accepted(simd, accepted, u.component_mut(k), new_u);
            store_accepted(simd, accepted, v.component_mut(l), new_v);
        }
    }
}

/// Makes components active or inactive, gradually or in one step. An inactive component has a negligible mass,
/// which for component k is Σuₖ · Σvₖ.
///
/// In the factor that `axis` selects, the part of component k orthogonal to r partner components is stretched
/// by s. The mass of component k is divided by s, and the partners compensate in the other factor. A large s
/// turns a linear combination of the partners into a component of small mass and arbitrary direction, and a
/// small s reverses that. The projection coefficients do not depend on s, so the maps form a group, and the
/// stretch has Jacobian s^(length − r).
#[simd]
pub(super) fn apply_switch_move<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
    axis: usize,
) {
    let MoveWorkspace { simd_rng, order, bases, scratch: [stretched, ..], .. } = workspace;
    let rank = factors.rank;
    let zero = Lanes::splat(simd, 0.0);
    let one = Lanes::splat(simd, 1.0);
    let (own, other) = factors.split_by_axis(axis);
    let prior = target.posterior.prior.for_axis(axis);
    let other_prior = target.posterior.prior.for_axis(1 - axis);
    let basis = &mut bases[axis];
    let metric = &target.row_information[1 - axis];
    let length = own.length as f64;
    let other_length = other.length as f64;
    let total_shape = length * prior.shape;
    let other_total_shape = other_length * other_prior.shape;
    // The factor with the smaller total shape takes the change of mass, since shrinking it costs less prior
    // probability (Hayashi's Lemma 3.1).
    let own_fraction = 0.5 + 0.5 * (other_total_shape - total_shape).clamp(-1.0, 1.0);
    let min_log_step = (2.0 / (total_shape + other_total_shape).max(length + other_length)).ln();
    let max_log_step = target.log_range.ln_1p();
    basis.ridges.fill(SimdBlock::default());
    orthogonalize_last(simd, basis, &order[..1], own, metric);
    for position in 1..rank.min(own.length) {
        let k = order[position];
        orthogonalize_last(simd, basis, &order[..=position], own, metric);
        let log_stretch = simd_rng.sample_log_uniform_step(simd, min_log_step, max_log_step);
        let stretch = exp(log_stretch);
        let own_multiplier = exp(log_stretch * -own_fraction);
        let other_multiplier = (stretch * own_multiplier).recip();
        let transfer = stretch.recip() - 1.0;

        // Propose component k of this factor.
        let mut entry_ratios = LogProduct::one(simd);
        let mut min_entry = one;
        let mut sum_change = zero;
        let partners = order[..position].iter().zip(basis.coefficients(position));
        let entries = own.component(k).iter().zip(basis.residual(position));
        for (j, ((entry, residual), stretched)) in entries.zip(&mut *stretched).enumerate() {
            // The projection is recomputed: entry − residual could suffer cancellation, which 1/s would
            // magnify.
            let mut new_entry = residual.load(simd) * stretch;
            for (&l, coefficient) in partners.clone() {
                new_entry = own.component(l)[j].load(simd).mul_add(-coefficient.load(simd), new_entry);
            }
            entry_ratios.multiply(new_entry / entry.load(simd));
            min_entry = min_entry.min(new_entry);
            sum_change += new_entry.mul_sub(own_multiplier, entry.load(simd));
            stretched.store((new_entry * own_multiplier).max(MIN_ENTRY));
        }
        // Accumulate the effect of the compensating change in the other factor.
        let own_sum = own.sum_component(simd, k);
        let other_sum = other.sum_component(simd, k);
        let mut other_entry_ratios = LogProduct::one(simd);
        let mut other_sum_change = other_sum * (other_multiplier - 1.0);
        for (&l, coefficient) in partners.clone() {
            let transfer_weight = coefficient.load(simd) * transfer;
            other_sum_change = transfer_weight.mul_add(other_sum, other_sum_change);
            for (entry, source) in other.component(l).iter().zip(other.component(k)) {
                let new_entry = source.load(simd).mul_add(transfer_weight, entry.load(simd));
                other_entry_ratios.multiply(new_entry / entry.load(simd));
                min_entry = min_entry.min(new_entry);
            }
        }
        let exponent =
            length - position as f64 - own_fraction * total_shape - (1.0 - own_fraction) * other_total_shape;
        let log_ratio = log_stretch * exponent + entry_ratios.ln() * (prior.shape - 1.0)
            - sum_change * prior.rate
            + other_entry_ratios.ln() * (other_prior.shape - 1.0)
            - other_sum_change * other_prior.rate;
        let is_valid = min_entry.simd_gt(0.0)
            & is_above_underflow(own_sum, own_multiplier)
            & is_above_underflow(other_sum, other_multiplier);
        let accepted = simd_rng.sample_acceptance(log_ratio, one) & is_valid;
        if accepted.all_false() {
            continue;
        }
        store_accepted(simd, accepted, own.component_mut(k), stretched);
        for (&l, coefficient) in partners {
            let transfer_weight = accepted.select(coefficient.load(simd) * transfer, zero);
            for i in 0..other.length {
                let new_entry = other.component(k)[i]
                    .load(simd)
                    .mul_add(transfer_weight, other.component(l)[i].load(simd));
                other.component_mut(l)[i].store(new_entry.max(MIN_ENTRY));
            }
        }
        scale_entries(other.component_mut(k), accepted.select(other_multiplier, one));
        if position + 1 < rank {
            orthogonalize_last(simd, basis, &order[..=position], own, metric);
        }
    }
}
