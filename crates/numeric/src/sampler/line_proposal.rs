//! A Metropolis–Hastings proposal along a line through the positive orthant.
//!
//! Between the two endpoints, where an entry reaches zero, the posterior on the line is approximately a
//! Gaussian times Π xᵢ^(shape − 1). The proposal depends on the line but not on the chain's position on it.
//! It is a mixture: a truncated Student's t₂ in the interior and, for a shape below 1, a power-law spike like
//! the prior's at each endpoint.

use super::simd_rng::SimdRng;
use crate::mcmc::lane_factors::MIN_ENTRY;
use crate::simd::{Lanes, LogProduct, SimdBlock, exp, ln};
use fearless_simd::{Simd, mask64x8, prelude::*};

/// A finite substitute for an infinite endpoint.
const MAX_STEP: f64 = 1e100;
/// The scale of t₂ that maximises the acceptance rate for a standard normal target.
const T2_SCALE: f64 = 0.85;

/// A block of entries that move to `entries + t · direction`, and share the gamma prior's `shape`.
pub(super) struct MovingEntries<'a> {
    pub entries: &'a [SimdBlock],
    pub direction: &'a [SimdBlock],
    pub shape: f64,
    /// Receives the proposed entries.
    pub proposed: &'a mut [SimdBlock],
}

/// The log density gradient · t − curvature · t² / 2 on the line. It omits Π xᵢ^(shape − 1) and a constant.
pub(super) struct QuadraticLogDensity<S: Simd> {
    pub gradient: Lanes<S>,
    pub curvature: Lanes<S>,
}

/// A proposed step t. The proposal density and Π xᵢ^(shape − 1) contribute `density_ratio` · exp(`log_ratio`)
/// to its acceptance ratio.
pub(super) struct LineProposal<S: Simd> {
    pub step: Lanes<S>,
    /// The contribution of Π xᵢ^(shape − 1) and of the spikes.
    pub log_ratio: Lanes<S>,
    /// The contribution of t₂, which is not a logarithm because that would cost more.
    pub density_ratio: Lanes<S>,
}

/// The inverse distribution function of Student's t₂, with probabilities rescaled to (−1, 1). That
/// distribution function is z / √(2 + z²).
#[inline(always)]
pub(super) fn t2_quantile<S: Simd>(probability: Lanes<S>) -> Lanes<S> {
    probability / (probability.mul_add(-probability, 1.0).max(1e-30) * 0.5).sqrt()
}

/// The density of t₂ at `old` divided by its density at `new`.
#[inline(always)]
pub(super) fn t2_density_ratio<S: Simd>(old: Lanes<S>, new: Lanes<S>) -> Lanes<S> {
    let ratio = new.mul_add(new, 2.0) / old.mul_add(old, 2.0);
    ratio * ratio.sqrt()
}

/// Returns the lower and upper steps at which an entry reaches zero, and the distance from each at which that
/// entry equals [`MIN_ENTRY`].
#[inline(always)]
fn find_endpoints<S: Simd>(simd: S, blocks: &[MovingEntries]) -> ([Lanes<S>; 2], [Lanes<S>; 2]) {
    let mut endpoints = [Lanes::splat(simd, -MAX_STEP), Lanes::splat(simd, MAX_STEP)];
    let mut min_distances = [Lanes::splat(simd, 0.0); 2];
    for block in blocks {
        for (entry, direction) in block.entries.iter().zip(block.direction) {
            let direction = direction.load(simd);
            let inverse = direction.recip();
            let zero_step = -entry.load(simd) * inverse;
            let min_distance = inverse.abs() * MIN_ENTRY;
            let is_tighter = [
                direction.simd_gt(0.0) & zero_step.simd_gt(endpoints[0]),
                direction.simd_lt(0.0) & zero_step.simd_lt(endpoints[1]),
            ];
            for end in 0..2 {
                endpoints[end] = is_tighter[end].select(zero_step, endpoints[end]);
                min_distances[end] = is_tighter[end].select(min_distance, min_distances[end]);
            }
        }
    }
    (endpoints, min_distances)
}

/// Approximates the mode of the density between the endpoints `low` and `high`, and the distance over which the
/// density decays. Both are in units of the step t.
#[inline(always)]
fn approximate_mode_and_scale<S: Simd>(
    blocks: &[MovingEntries],
    [low, high]: [Lanes<S>; 2],
    quadratic: &QuadraticLogDensity<S>,
) -> (Lanes<S>, Lanes<S>) {
    let simd = low.simd;
    let width = high - low;
    let linear_term = quadratic.gradient;
    let curvature = quadratic.curvature.max(1e-250);
    let centre = (linear_term / curvature).max(low).min(high);
    let boundary_gradient = (linear_term - curvature * centre).abs();
    let max_exponent = blocks.iter().fold(0.0, |max: f64, block| max.max(block.shape - 1.0));
    if max_exponent == 0.0 {
        return (centre, (curvature.sqrt() + boundary_gradient).recip().min(width * 2.0));
    }
    // A shape above 1 moves the mode away from the endpoints: solve for the nearer one, then take a Newton
    // step.
    let discriminant = boundary_gradient.mul_add(boundary_gradient, curvature * (4.0 * max_exponent));
    let margin = ((boundary_gradient + discriminant.sqrt()).recip() * (2.0 * max_exponent)).min(width * 0.5);
    let start = centre.max(low + margin).min(high - margin);
    let mut gradient = linear_term - curvature * start;
    let mut total_curvature = curvature;
    for block in blocks.iter().filter(|block| block.shape > 1.0) {
        for (entry, direction) in block.entries.iter().zip(block.direction) {
            let relative_rate = direction.load(simd) / direction.load(simd).mul_add(start, entry.load(simd));
            gradient = relative_rate.mul_add(block.shape - 1.0, gradient);
            total_curvature = (relative_rate * relative_rate)
                .mul_add((block.shape - 1.0).powi(2) / block.shape, total_curvature);
        }
    }
    let centre = (start + gradient / total_curvature).max((start + low) * 0.5).min((start + high) * 0.5);
    (centre, total_curvature.sqrt().recip().min(width * 2.0))
}

/// Draws a step by inverse transform sampling, and writes the new entries to each block's `proposed`. The
/// first block must determine the lower endpoint, and the last block the upper one.
#[inline(always)]
pub(super) fn propose_along_line<S: Simd>(
    blocks: &mut [MovingEntries],
    quadratic: QuadraticLogDensity<S>,
    simd_rng: &mut SimdRng,
) -> LineProposal<S> {
    let simd = quadratic.gradient.simd;
    let zero = Lanes::splat(simd, 0.0);
    let one = Lanes::splat(simd, 1.0);
    let shapes = [blocks[0].shape, blocks[blocks.len() - 1].shape];
    let ([low, high], min_distances) = find_endpoints(simd, blocks);
    let (centre, scale) = approximate_mode_and_scale(blocks, [low, high], &quadratic);
    let scale = scale * T2_SCALE;
    let inverse_scale = scale.recip();

    // The mixture weights. A spike's density meets that of t₂ at `spike_width` from its endpoint.
    let spike_width = scale.min((high - low) * 0.5);
    let mut interior = [low, high];
    let mut interior_cdf = [zero; 2];
    let mut spike_masses = [zero; 2];
    for end in 0..2 {
        let has_spike = shapes[end] < 1.0;
        if has_spike {
            interior[end] += if end == 0 { spike_width } else { -spike_width };
        }
        let z = ((interior[end] - centre) * inverse_scale).max(-MAX_STEP).min(MAX_STEP);
        let inverse_root = z.mul_add(z, 2.0).sqrt().recip();
        interior_cdf[end] = z * inverse_root;
        if has_spike {
            let t2_density = inverse_root * inverse_root * inverse_root;
            spike_masses[end] = t2_density * spike_width * inverse_scale * (2.0 / shapes[end]);
        }
    }
    let total_mass = spike_masses[0] + (interior_cdf[1] - interior_cdf[0]) + spike_masses[1];
    let draw = simd_rng.sample_uniform(simd) * total_mass;
    let interior_step = t2_quantile(interior_cdf[0] + draw - spike_masses[0])
        .mul_add(scale, centre)
        .max(interior[0])
        .min(interior[1]);
    let density_ratio = t2_density_ratio(
        (zero.max(interior[0]).min(interior[1]) - centre) * inverse_scale,
        (interior_step - centre) * inverse_scale,
    );

    // A point in a spike is stored as an endpoint and an offset, which may be far below the endpoint's
    // rounding error.
    let in_spike = [draw.simd_lt(spike_masses[0]), (total_mass - draw).simd_lt(spike_masses[1])];
    let in_any_spike = in_spike[0] | in_spike[1];
    let mut base = interior_step;
    let mut offset = zero;
    let mut distance = spike_width;
    if in_any_spike.any_true() {
        let probability = in_spike[0].select(draw, total_mass - draw)
            / in_spike[0].select(spike_masses[0], spike_masses[1]);
        let power = in_spike[0].select(one * shapes[0].recip(), one * shapes[1].recip());
        distance = (spike_width * exp(ln(probability) * power))
            .max(in_spike[0].select(min_distances[0], min_distances[1]));
        base = in_spike[0].select(low, in_spike[1].select(high, interior_step));
        offset = in_spike[0].select(distance, in_spike[1].select(-distance, zero));
    }

    // Write the new entries, and accumulate the density ratios of the prior and of the spikes.
    let mut log_ratio = zero;
    let last = blocks.len() - 1;
    for (index, block) in blocks.iter_mut().enumerate() {
        let mut entry_ratios = LogProduct::one(simd);
        for ((entry, direction), proposed) in
            block.entries.iter().zip(block.direction).zip(&mut *block.proposed)
        {
            let entry = entry.load(simd);
            let direction = direction.load(simd);
            let at_base = direction.mul_add(base, entry);
            let vanishes: mask64x8<S> = in_any_spike & at_base.simd_lt(entry * (4.0 * f64::EPSILON));
            let new_entry = direction.mul_add(offset, vanishes.select(zero, at_base)).max(MIN_ENTRY);
            proposed.store(new_entry);
            if block.shape != 1.0 {
                entry_ratios.multiply(new_entry / entry);
            }
        }
        for (end, old_distance) in [-low, high].into_iter().enumerate() {
            if block.shape < 1.0 && index == [0, last][end] {
                entry_ratios
                    .multiply(old_distance.min(spike_width) / in_spike[end].select(distance, spike_width));
            }
        }
        if block.shape != 1.0 {
            log_ratio = entry_ratios.ln().mul_add(block.shape - 1.0, log_ratio);
        }
    }
    LineProposal { step: base + offset, log_ratio, density_ratio }
}

/// Copies `proposed` to `current` in the accepted lanes.
#[inline(always)]
pub(super) fn store_accepted<S: Simd>(
    simd: S,
    accepted: mask64x8<S>,
    current: &mut [SimdBlock],
    proposed: &[SimdBlock],
) {
    for (current, proposed) in current.iter_mut().zip(proposed) {
        current.store(accepted.select(proposed.load(simd), current.load(simd)));
    }
}
