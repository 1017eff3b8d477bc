//! Metropolis–Hastings updates of each row of one factor, given the other factor. They need no latent counts.
//!
//! The search directions come from Gram–Schmidt on the other factor, with the components in random order. The
//! first direction moves one entry, the second exchanges mass within a pair, and so on up to all components.

use super::gram_schmidt::orthogonalize_last;
use super::line_proposal::{MovingEntries, QuadraticLogDensity, propose_along_line, store_accepted};
use super::target::TemperedTarget;
use super::workspace::MoveWorkspace;
use crate::mcmc::lane_factors::{LaneFactors, dot_rows};
use crate::simd::Lanes;
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// Updates each row of the factor that `axis` selects, with one step along each of the `rank` directions.
#[simd]
pub(super) fn update_rows<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
    axis: usize,
) {
    let MoveWorkspace { simd_rng, order, bases, scratch: [row, proposed, means, new_means], .. } = workspace;
    let posterior = target.posterior;
    let rank = factors.rank;
    let zero = Lanes::splat(simd, 0.0);
    let (own, other) = factors.split_by_axis(axis);
    let prior = posterior.prior.for_axis(axis);
    let basis = &mut bases[1 - axis];
    let metric = &target.row_information[axis];
    let row_total = target.row_totals[axis];
    for (position, &k) in order.iter().enumerate() {
        // The ridge bounds an entry's range by what its prior and its row's total allow.
        let inverse_range = other.sum_component(simd, k) * (2.0 / row_total);
        basis.ridges[position]
            .store(inverse_range.mul_add(inverse_range, prior.rate.powi(2) / prior.shape.max(1.0)));
        orthogonalize_last(simd, basis, &order[..=position], other, metric);
    }
    let means = &mut means[..other.length];
    let new_means = &mut new_means[..other.length];
    let [data, weights, responses] = [&posterior.means, &target.weights, &target.responses]
        .map(|pair| pair[axis].as_slice().expect("row-major").chunks_exact(other.length));
    for (i, ((data, weights), responses)) in data.zip(weights).zip(responses).enumerate() {
        for (j, mean) in means.iter_mut().enumerate() {
            mean.store(dot_rows(simd, rank, (own, i), (other, j)));
        }
        for (entry, &k) in row.iter_mut().zip(&*order) {
            *entry = own.component(k)[i];
        }
        for position in 0..rank {
            // A step t adds t · direction to the row, and t · mean_rate to its means.
            let direction = basis.coefficients(position);
            let mean_rate = basis.residual(position);
            let mut prior_gradient = zero;
            for coefficient in direction {
                prior_gradient = coefficient.load(simd).mul_add(-prior.rate, prior_gradient);
            }
            let mut quadratic = QuadraticLogDensity { gradient: prior_gradient, curvature: zero };
            for (((mean_rate, mean), &x), &weight) in
                mean_rate.iter().zip(&*means).zip(responses).zip(weights)
            {
                let weighted = mean_rate.load(simd) * weight;
                quadratic.gradient = weighted.mul_add(-mean.load(simd) + x, quadratic.gradient);
                quadratic.curvature = weighted.mul_add(mean_rate.load(simd), quadratic.curvature);
            }
            let block = MovingEntries { entries: &row[..=position], direction, shape: prior.shape, proposed };
            let proposal = propose_along_line(&mut [block], quadratic, simd_rng);

            let mut log_likelihood_change = zero;
            for (j, (((mean_rate, mean), new_mean), &x)) in
                mean_rate.iter().zip(&*means).zip(&mut *new_means).zip(data).enumerate()
            {
                let old_mean = mean.load(simd);
                let mut proposed_mean = mean_rate.load(simd).mul_add(proposal.step, old_mean);
                // The incremental update has lost precision to cancellation, so recompute the mean.
                if proposed_mean.simd_lt(old_mean * 1e-3).any_true() {
                    proposed_mean = zero;
                    for (index, &k) in order.iter().enumerate() {
                        let entry = if index <= position { &proposed[index] } else { &row[index] };
                        proposed_mean =
                            entry.load(simd).mul_add(other.component(k)[j].load(simd), proposed_mean);
                    }
                }
                new_mean.store(proposed_mean);
                log_likelihood_change +=
                    posterior.likelihood.compute_log_ratio(proposed_mean, old_mean).evaluate(x);
            }
            let log_ratio = log_likelihood_change
                .mul_add(target.exposure, prior_gradient.mul_add(proposal.step, proposal.log_ratio));
            let accepted = simd_rng.sample_acceptance(log_ratio, proposal.density_ratio);
            store_accepted(simd, accepted, &mut row[..=position], proposed);
            store_accepted(simd, accepted, means, new_means);
        }
        for (entry, &k) in row.iter().zip(&*order) {
            own.component_mut(k)[i] = *entry;
        }
    }
}
