//! A random-walk Metropolis update of the logarithm of each entry.
//!
//! When the data amount to only a few counts, a small prior shape spreads an entry over many orders of
//! magnitude, and the likelihood is far from Gaussian. The Gibbs move handles that case for integer counts,
//! and this move for tempered or non-Poisson data.

use super::line_proposal::store_accepted;
use super::target::TemperedTarget;
use super::workspace::MoveWorkspace;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY, dot_rows};
use crate::simd::{Lanes, exp};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// Updates each entry of the factor that `axis` selects. The step size is log-uniform between the posterior's
/// scale and the prior's.
#[simd]
pub(super) fn apply_log_walk<S: Simd>(
    simd: S,
    factors: &mut LaneFactors,
    workspace: &mut MoveWorkspace,
    target: &TemperedTarget,
    axis: usize,
) {
    let MoveWorkspace { simd_rng, scratch: [means, new_means, ..], .. } = workspace;
    let posterior = target.posterior;
    let rank = factors.rank;
    let (own, other) = factors.split_by_axis(axis);
    let prior = posterior.prior.for_axis(axis);
    let means = &mut means[..other.length];
    // Approximately ln of the standard deviation of ln x, for a gamma variable x with this shape.
    let log_std_dev = |shape: f64| -shape.min(shape.sqrt()).ln();
    for (i, data) in posterior.means[axis].rows().into_iter().enumerate() {
        let row_total = target.exposure * data.sum().max(0.0);
        let min_log_step = log_std_dev(prior.shape + row_total) - 0.5;
        let max_log_step = log_std_dev(prior.shape) + 1.0;
        for (j, mean) in means.iter_mut().enumerate() {
            mean.store(dot_rows(simd, rank, (own, i), (other, j)));
        }
        for k in 0..rank {
            let step = simd_rng.sample_log_uniform_step(simd, min_log_step, max_log_step);
            let old = own.component(k)[i].load(simd);
            let new = old * exp(step);
            own.component_mut(k)[i].store(new);
            let mut log_likelihood_change = Lanes::splat(simd, 0.0);
            for (j, ((mean, new_mean), &x)) in means.iter().zip(&mut *new_means).zip(data).enumerate() {
                new_mean.store(dot_rows(simd, rank, (own, i), (other, j)));
                log_likelihood_change +=
                    posterior.likelihood.compute_log_ratio(new_mean.load(simd), mean.load(simd)).evaluate(x);
            }
            let log_ratio =
                log_likelihood_change * target.exposure + step * prior.shape - (new - old) * prior.rate;
            let accepted = simd_rng.sample_acceptance(log_ratio, Lanes::splat(simd, 1.0))
                & old.min(new).simd_gt(MIN_ENTRY);
            own.component_mut(k)[i].store(accepted.select(new, old));
            store_accepted(simd, accepted, means, new_means);
        }
    }
}
