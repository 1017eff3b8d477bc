//! Convergence monitoring for the Gibbs sampler: the monitored quantities, and the rule for longer attempts.
//!
//! Every quantity is invariant to the order and the scale of the components.

use super::posterior::Posterior;
use crate::diagnostics::Diagnostics;
use crate::mcmc::driver::repeat_attempts;
use crate::mcmc::lane_factors::LaneFactors;
use crate::mcmc::schedule::Schedule;
pub use crate::mcmc::trace::compute_series;
use crate::simd::LANES;
use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::Array2;
use nmf_core::{Progress, Result};

/// The maximum number of entries of UV that are monitored.
const MONITORED_ENTRY_COUNT: usize = 16;

/// Computes each chain's smallest component's fraction of Σ(UV).
fn compute_min_mass_fraction(factors: &LaneFactors) -> [f64; LANES] {
    dispatch!(Level::new(), simd => factors.compute_min_mass_fraction(simd).to_array())
}

/// Computes the log-likelihood, the smallest component's fraction of Σ(UV), and evenly spaced entries of UV.
pub(super) fn compute_monitored(posterior: &Posterior, factors: &LaneFactors) -> Vec<[f64; LANES]> {
    let (rows, cols) = posterior.shape();
    let entry_count = MONITORED_ENTRY_COUNT.min(rows * cols);
    let entries = (0..entry_count).map(|index| {
        let row = if entry_count == rows * cols { index / cols } else { index * rows / entry_count };
        dispatch!(Level::new(), simd => factors.compute_product_entry(simd, row, index % cols).to_array())
    });
    let log_likelihood = posterior.compute_log_ratio(factors, posterior.data());
    [log_likelihood, compute_min_mass_fraction(factors)].into_iter().chain(entries).collect()
}

/// Computes the log-likelihood per matrix, relative to the reference means, and the smallest component's fraction
/// of Σ(UV), each indexed by (chain, draw). `groups` holds the draws of each group of eight chains.
pub fn compute_likelihood_and_fraction_series(
    posterior: &Posterior,
    groups: &[Vec<LaneFactors>],
    chain_count: usize,
) -> [Array2<f64>; 2] {
    [
        compute_series(groups, chain_count, |factors| posterior.compute_log_ratio(factors, posterior.data())),
        compute_series(groups, chain_count, compute_min_mass_fraction),
    ]
}

/// Computes a smooth count of the entries of U and V that are nearly too small for the data to resolve, indexed by
/// (chain, draw). It distinguishes chains near different faces, whose losses differ by far less than the noise.
pub fn compute_vanishing_entry_series(
    posterior: &Posterior,
    groups: &[Vec<LaneFactors>],
    chain_count: usize,
) -> Array2<f64> {
    // Well above the resolution, which is of order n^−½, and well below a typical entry.
    let threshold = (posterior.n * posterior.information).powf(-0.3).min(1e-3);
    let count_entries = |factors: &LaneFactors| dispatch!(Level::new(), simd => factors.count_vanishing_entries(simd, threshold).to_array());
    compute_series(groups, chain_count, count_entries)
}

/// Returns the largest factor by which `schedule` can be lengthened within about `budget_seconds` of CPU time. It
/// is at least 4 for a positive budget, and 1 otherwise.
pub fn compute_max_extension(posterior: &Posterior, schedule: Schedule, budget_seconds: f64) -> usize {
    let seconds = posterior.estimate_sweep_nanoseconds() as f64 * schedule.count_sweeps() as f64 * 1e-9;
    if budget_seconds > 0.0 { ((budget_seconds / seconds) as usize).max(4) } else { 1 }
}

/// Multiplies `length` by 2 to 8, according to the shortfall in effective sample size, up to `max_length`. Returns
/// `None` if the chains have converged or are in separate modes, or if `length` has reached `max_length`.
pub(super) fn choose_next_length(
    length: usize,
    max_length: usize,
    diagnostics: Diagnostics,
) -> Option<usize> {
    // Chains that still disagree this much after so long a run are in separate modes.
    let is_multimodal = length >= 64 && diagnostics.max_rhat >= 1.3;
    if diagnostics.converged() || length >= max_length || is_multimodal {
        return None;
    }
    let shortfall = (2.0 * Diagnostics::MIN_ESS / diagnostics.min_ess) as usize;
    Some(length.saturating_mul(shortfall.clamp(2, 8)).min(max_length))
}

/// Calls `run_attempt` on ever longer multiples of `schedule`, until the chains converge, prove to be in separate
/// modes, or reach the multiple `max_length`. Returns the last attempt's output, diagnostics and schedule.
pub fn run_until_converged<Output>(
    schedule: Schedule,
    max_length: usize,
    progress: &dyn Progress,
    run_attempt: impl FnMut(Schedule) -> Result<(Output, Option<Diagnostics>)>,
) -> Result<(Output, Option<Diagnostics>, Schedule)> {
    let extension_rule = |length, diagnostics| choose_next_length(length, max_length, diagnostics);
    repeat_attempts(schedule, extension_rule, progress, run_attempt)
}
