//! The Metropolis-within-Gibbs sampler for NMF with gamma priors. Its cost does not grow with n.
//!
//! Eight chains run in the lanes of each SIMD vector. A sweep updates the rows of U and the columns of V, and
//! then moves along the set of equal products UV. Some sweeps also include Cemgil's Gibbs sweep.

mod chains;
mod elimination;
mod gauge;
mod gibbs;
mod gram_schmidt;
mod line_proposal;
mod log_walk;
pub mod monitor;
mod paper_protocol;
mod posterior;
mod row_update;
mod simd_rng;
mod slide;
mod starts;
mod target;
mod warm_up;
mod workspace;

pub use crate::mcmc::lane_factors::LaneFactors;
pub use crate::mcmc::schedule::Schedule;
pub(crate) use chains::GibbsChains;
#[cfg(test)]
pub(crate) use chains::McmcMove;
pub use paper_protocol::run_paper_protocol;
pub use posterior::{MAX_SUM, Posterior};
pub(crate) use target::TemperedTarget;
pub use warm_up::GibbsSampler;

use crate::diagnostics::Diagnostics;
use crate::mcmc::driver::{McmcMethod, run_chains};
use crate::random::create_rng;
use crate::simd::LANES;
use ndarray::Array4;
use nmf_core::{Progress, Result, Silent};
use serde::{Deserialize, Serialize};

/// The compute budget of the longest attempt, in approximate CPU seconds per group of eight chains.
const EXTENSION_BUDGET_SECONDS: f64 = 60.0;

/// How many chains [`sample`] runs, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainOptions {
    /// The number of chains. Up to eight cost the same as one.
    pub chains: usize,
    /// The schedule of the first attempt.
    pub schedule: Schedule,
    /// Whether a run that has not converged is repeated with a longer warm-up and more thinning. This needs
    /// at least 400 draws over all chains.
    pub extend: bool,
}

impl Default for ChainOptions {
    fn default() -> Self {
        Self { chains: LANES, schedule: Schedule { warmup: 500, draws: 250, thin: 4 }, extend: true }
    }
}

/// Draws from the posterior. The components are not aligned or rescaled between draws.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draws {
    /// U, indexed by (chain, draw, row, component).
    pub u: Array4<f64>,
    /// V, indexed by (chain, draw, component, column).
    pub v: Array4<f64>,
    /// The worst R-hat and ESS of the monitored quantities; `None` for fewer than four draws per chain.
    pub diagnostics: Option<Diagnostics>,
    /// The schedule of the last attempt.
    pub schedule: Schedule,
}

/// Samples `posterior` with chains that start from the prior, and returns the draws of the last attempt.
///
/// ```
/// use nmf_numeric::Likelihood;
/// use nmf_numeric::prior::{Gamma, Prior};
/// use nmf_numeric::sampler::{ChainOptions, Posterior, sample};
///
/// let gamma = Gamma { shape: 1.0, rate: 1.0 };
/// let counts = ndarray::array![[3.0, 1.0], [0.0, 4.0]];
/// let posterior = Posterior::new(Likelihood::Poisson, counts.view(), 1.0, 2, Prior::new(gamma, gamma)?)?;
/// let draws = sample(&posterior, ChainOptions::default(), 1)?;
/// assert!(draws.diagnostics.is_some_and(|diagnostics| diagnostics.converged()));
/// # Ok::<(), nmf_core::Error>(())
/// ```
pub fn sample(posterior: &Posterior, options: ChainOptions, seed: u64) -> Result<Draws> {
    sample_watched(posterior, options, seed, &Silent)
}

/// [`sample`] with progress reporting. It checks `progress` for cancellation before every sweep.
pub fn sample_watched(
    posterior: &Posterior,
    options: ChainOptions,
    seed: u64,
    progress: &dyn Progress,
) -> Result<Draws> {
    let ChainOptions { chains, schedule, extend } = options;
    let (rows, cols) = posterior.shape();
    let rank = posterior.rank();
    schedule.validate(chains, (rows, cols), rank)?;
    // With fewer draws, even independent ones could fail to reach the minimum effective sample size.
    let can_converge = (chains * schedule.draws) as f64 >= 2.0 * Diagnostics::MIN_ESS;
    let budget_seconds = if extend && can_converge { EXTENSION_BUDGET_SECONDS } else { 0.0 };
    let max_length = monitor::compute_max_extension(posterior, schedule, budget_seconds);

    let method = GibbsMethod { posterior, seed, max_length, progress };
    let (trace, diagnostics, schedule) = run_chains(&method, chains, schedule, 1, progress)?;
    let u = Array4::from_shape_fn((chains, schedule.draws, rows, rank), |(chain, draw, i, k)| {
        trace.draws[chain / LANES][draw].get_u_entry(chain % LANES, i, k)
    });
    let v = Array4::from_shape_fn((chains, schedule.draws, rank, cols), |(chain, draw, k, j)| {
        trace.draws[chain / LANES][draw].get_v_entry(chain % LANES, k, j)
    });
    Ok(Draws { u, v, diagnostics, schedule })
}

/// The Gibbs sampler, as the MCMC driver runs it.
struct GibbsMethod<'a> {
    posterior: &'a Posterior,
    seed: u64,
    /// The maximum length of an attempt, as a multiple of the first.
    max_length: usize,
    progress: &'a dyn Progress,
}

impl<'a> McmcMethod for GibbsMethod<'a> {
    type Group = GibbsSampler<'a>;

    /// Restarts from the prior on every attempt, so that a longer attempt also anneals more slowly.
    fn warm_up(
        &self,
        index: usize,
        _previous: Option<Self::Group>,
        schedule: Schedule,
    ) -> Result<Self::Group> {
        let rng = create_rng(self.seed, "chains", &[index as u64, schedule.thin as u64]);
        GibbsSampler::from_annealing(self.posterior, schedule.warmup, None, rng, self.progress)
    }

    fn compute_monitored(&self, _group: &Self::Group, factors: &LaneFactors) -> Vec<[f64; LANES]> {
        monitor::compute_monitored(self.posterior, factors)
    }

    fn choose_next_length(&self, length: usize, diagnostics: Diagnostics) -> Option<usize> {
        monitor::choose_next_length(length, self.max_length, diagnostics)
    }
}

#[cfg(test)]
mod tests;
