//! Runs one replicate's chains until they converge, and restarts those that are stuck in a region of higher loss.

use crate::{Progress, Result};
use ndarray::{Array2, Axis};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_numeric::losses::compute_gibbs_loss;
use nmf_numeric::sampler::{GibbsSampler, LaneFactors, Posterior, Schedule, monitor};
use nmf_numeric::simd::LANES;
use statrs::statistics::Statistics;
use std::f64::consts::LN_2;

/// The number of batches in the batch-means estimate of the standard error of a chain's mean loss.
const BATCH_COUNT: usize = 8;
/// Chains count as stuck if their loss is this many standard errors above that of the others.
const MIN_SPLIT_SCORE: f64 = 4.0;
/// The maximum number of times that stuck chains are restarted before the run is extended.
const MAX_RELOCATION_ROUNDS: usize = 3;
/// Chains may lie on different faces of the parameter space if that changes λ by at most this fraction.
const FACE_TOLERANCE: f64 = 0.01;
/// A region is abandoned only if its excess loss has reduced its posterior mass by this many nats since the data
/// began to dominate the prior.
const MIN_LOG_MASS_RATIO: f64 = 20.0;

/// The draws of eight chains, with their losses and convergence diagnostics.
pub(super) struct DiagnosedDraws {
    pub trace: Vec<LaneFactors>,
    /// The Gibbs loss, indexed by (chain, draw).
    pub losses: Array2<f64>,
    pub diagnostics: Option<Diagnostics>,
}

impl DiagnosedDraws {
    /// Computes the losses and diagnostics of `trace`, the draws from `posterior` tempered to the sample size
    /// `exposure`. That is n times the inverse temperature, so n for untempered draws.
    pub fn new(posterior: &Posterior, trace: Vec<LaneFactors>, exposure: f64) -> Self {
        let traces = std::slice::from_ref(&trace);
        let losses = monitor::compute_series(traces, LANES, |factors| compute_gibbs_loss(posterior, factors))
            * (exposure / posterior.n());
        let [fit, min_fraction] = monitor::compute_likelihood_and_fraction_series(posterior, traces, LANES);
        // A large model has many faces with the same λ, between which chains mix slowly. So these two statistics are
        // monitored only if the chains differ enough to matter. Each vanishing entry lowers λ by less than ½.
        let tolerance = FACE_TOLERANCE * losses.sum() / losses.len() as f64;
        let face_statistics = [
            (monitor::compute_vanishing_entry_series(posterior, traces, LANES), 2.0 * tolerance),
            (min_fraction.mapv(f64::ln), LN_2),
        ];
        let differing = face_statistics.iter().filter(|(series, tolerance)| {
            let means = series.sum_axis(Axis(1)) / series.ncols() as f64;
            Statistics::max(&means) - Statistics::min(&means) > *tolerance
        });
        let monitored = differing.map(|(series, _)| series).chain([&fit, &losses]);
        let diagnostics = Diagnostics::from_quantities(monitored.map(|series| series.view()));
        Self { trace, losses, diagnostics }
    }

    pub fn is_converged(&self) -> bool {
        self.diagnostics.is_some_and(Diagnostics::converged)
    }

    /// Sorts the chains by increasing mean loss, and finds the most significant split into two groups. Returns `(order,
    /// split)`, where the chains `order[split..]` have the higher loss. `None` if no split has a difference above both
    /// `margin` and `MIN_SPLIT_SCORE` standard errors.
    fn split_chains_by_loss(&self, margin: f64) -> Option<([usize; LANES], usize)> {
        let batch_length = self.losses.ncols() / BATCH_COUNT;
        let batch_means = Array2::from_shape_fn((LANES, BATCH_COUNT), |(lane, batch)| {
            self.losses.row(lane).iter().skip(batch * batch_length).take(batch_length).sum::<f64>()
                / batch_length as f64
        });
        let means = batch_means.sum_axis(Axis(1)) / BATCH_COUNT as f64;
        let variance = batch_means.var_axis(Axis(1), 1.0).sum() / batch_means.len() as f64;
        let mut order = std::array::from_fn(|lane| lane);
        order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
        let sorted = order.map(|lane| means[lane]);
        let scores = (1..LANES).filter_map(|split| {
            let excess = sorted[split..].mean() - sorted[..split].mean();
            let score = excess / (variance * LANES as f64 / (split * (LANES - split)) as f64).sqrt();
            (excess > margin && score > MIN_SPLIT_SCORE).then_some((score, split))
        });
        scores.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, split)| (order, split))
    }
}

/// The schedule and the compute budget of one replicate's chains.
pub(super) struct ReplicateSampler<'a> {
    pub posterior: &'a Posterior,
    pub schedule: Schedule,
    pub effort: f64,
    pub progress: &'a dyn Progress,
    /// The number of stuck chains that have been restarted so far.
    pub relocated_chain_count: usize,
}

impl ReplicateSampler<'_> {
    /// Samples at the tempered sample size `exposure`, extending `run` until it converges or `self.effort` is spent.
    /// Adds the number of restarted chains to `self.relocated_chain_count`.
    ///
    /// The posterior mass of a region whose loss is higher by Δ decays as n^−Δ, and λ is the minimum of the regions'
    /// coefficients. So a chain that is stuck in such a region is restarted from one of the best chains.
    pub fn sample_until_converged(
        &mut self,
        run: &mut GibbsSampler,
        exposure: f64,
    ) -> Result<DiagnosedDraws> {
        let Self { posterior, schedule, effort, progress, .. } = *self;
        let max_extension = monitor::compute_max_extension(posterior, schedule, effort);
        let margin = MIN_LOG_MASS_RATIO / (exposure * posterior.information()).ln_1p();
        let (draws, ..) = monitor::run_until_converged(schedule, max_extension, progress, |schedule| {
            let mut draws = DiagnosedDraws::new(posterior, run.collect_draws(schedule)?, exposure);
            for _ in 0..MAX_RELOCATION_ROUNDS {
                let Some((order, split)) =
                    draws.split_chains_by_loss(margin).filter(|_| !draws.is_converged())
                else {
                    break;
                };
                let best_lanes = order[..split.div_ceil(2)].iter().cycle();
                order[split..]
                    .iter()
                    .zip(best_lanes)
                    .for_each(|(&lane, &source_lane)| run.copy_chain(lane, source_lane));
                self.relocated_chain_count += LANES - split;
                run.adapt_to_exposure(exposure, schedule.warmup / 4)?;
                draws = DiagnosedDraws::new(posterior, run.collect_draws(schedule)?, exposure);
            }
            if !draws.is_converged() {
                run.increase_slide_rounds();
            }
            let diagnostics = draws.diagnostics;
            Ok((draws, diagnostics))
        })?;
        Ok(draws)
    }
}
