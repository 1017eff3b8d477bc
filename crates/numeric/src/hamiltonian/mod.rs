//! Hamiltonian Monte Carlo (HMC) from a fitted optimum, for matrices that are large, sparse, masked,
//! overdispersed or partly fixed. A leapfrog step costs one pass over the stored cells.

mod chains;
mod mass_matrix;
mod potential;
mod reparameterization;

use super::diagnostics::Diagnostics;
use super::dispersion::Noise;
use super::factors::Factors;
use super::fit_model::CountModel;
use super::mcmc::driver::{McmcMethod, run_chains};
use super::mcmc::lane_factors::LaneFactors;
use super::mcmc::schedule::Schedule;
use super::random::create_rng;
use super::simd::LANES;
use chains::{HmcChains, STEPS_PER_SWEEP};
use ndarray::{Array2, Axis};
use nmf_core::{Progress, Result, require, require_parameter};
use potential::PotentialEnergy;

/// The number of entries of UV that are monitored.
const MONITORED_ENTRY_COUNT: usize = 16;
/// The maximum number of entries of U and V together. Each of eight chains holds five copies of them.
const MAX_VARIABLES: usize = 5_000_000;

/// A posterior to sample, and a fit near its mode.
pub struct HmcProblem<'a, 'data> {
    /// The data and the prior.
    pub model: &'a CountModel<'data>,
    /// The distribution of a count, given its mean.
    pub noise: Noise,
    /// The variance-to-mean ratio of the counts, which sets the initial mass matrix.
    pub dispersion: f64,
    /// The fitted factors, near which the chains start.
    pub means: &'a Factors,
}

/// The length, storage and stopping rule of an HMC run.
pub struct HmcOptions {
    /// The number of chains.
    pub chains: usize,
    /// The schedule of the first attempt. One sweep is 16 leapfrog steps.
    pub schedule: Schedule,
    /// One draw in this many is returned. The diagnostics use all draws.
    pub storage_interval: usize,
    /// The approximate CPU time for all attempts. Until the chains converge, each attempt is twice as long as
    /// the last.
    pub budget_seconds: f64,
    /// The convergence criterion.
    pub is_converged: fn(Diagnostics) -> bool,
    /// The seed of every chain's random stream.
    pub seed: u64,
}

/// The draws, ordered by chain; their diagnostics; and the schedule of the attempt that produced them.
pub type McmcResult = (Vec<Factors>, Option<Diagnostics>, Schedule);

impl HmcProblem<'_, '_> {
    /// Estimates the CPU seconds that eight chains take on `schedule`.
    pub fn estimate_seconds(&self, schedule: Schedule) -> f64 {
        let data = self.model.data;
        let mut nonzero_count = 0;
        data.matrix.for_each_nonzero(|_, _, _| nonzero_count += 1);
        let stored_count = nonzero_count + data.mask.map_or(0, |mask| mask.iter_listed_cells().count());
        let cell_count = if self.noise.zero_loss_per_mean().is_some() {
            stored_count
        } else {
            data.count_observed_cells()
        };
        let (rows, cols) = data.matrix.shape();
        PotentialEnergy::estimate_gradient_seconds(cell_count, rows + cols, self.means.rank(), self.noise)
            * schedule.count_sweeps() as f64
            * STEPS_PER_SWEEP as f64
    }

    /// Samples the posterior, with chains that start near `means`. Returns the draws, the diagnostics and the
    /// schedule of the last attempt.
    pub fn sample(&self, options: &HmcOptions, progress: &dyn Progress) -> Result<McmcResult> {
        let Factors { u, v } = self.means;
        let shape = self.model.data.matrix.shape();
        require!(
            (u.nrows(), v.ncols()) == shape && u.ncols() == v.nrows() && !u.is_empty() && !v.is_empty(),
            Data,
            "the initial factors have shapes {:?} and {:?}, expected a non-empty product of shape {shape:?}",
            u.dim(),
            v.dim()
        );
        let variable_count = u.len() + v.len();
        require!(
            variable_count <= MAX_VARIABLES,
            TooLarge,
            "U and V have {variable_count} entries together, above the sampling limit of {MAX_VARIABLES}"
        );
        let &HmcOptions { chains, schedule, storage_interval, .. } = options;
        require_parameter!(
            storage_interval >= 1,
            "storage_interval" = storage_interval,
            "must be at least 1"
        );

        let method = HmcMethod {
            potential: &PotentialEnergy::new(self.model, self.noise, self.dispersion, self.means),
            initial_factors: self.means,
            options,
            first_attempt_seconds: self.estimate_seconds(schedule),
            progress,
        };
        let (trace, diagnostics, schedule) =
            run_chains(&method, chains, schedule, storage_interval, progress)?;
        Ok((trace.into_factors(), diagnostics, schedule))
    }
}

/// The Hamiltonian sampler, as the MCMC driver runs it.
struct HmcMethod<'a> {
    potential: &'a PotentialEnergy,
    initial_factors: &'a Factors,
    options: &'a HmcOptions,
    first_attempt_seconds: f64,
    progress: &'a dyn Progress,
}

impl<'a> McmcMethod for HmcMethod<'a> {
    type Group = HmcChains<'a>;

    /// Continues from the previous attempt's positions, step size and mass matrix, if there was one.
    fn warm_up(
        &self,
        index: usize,
        previous: Option<Self::Group>,
        schedule: Schedule,
    ) -> Result<Self::Group> {
        let mut chains = previous.unwrap_or_else(|| {
            let rng = create_rng(self.options.seed, "hamiltonian", &[index as u64]);
            HmcChains::from_fit(self.potential, self.initial_factors, rng, self.progress)
        });
        chains.warm_up(schedule)?;
        Ok(chains)
    }

    /// Computes the quantities of `compute_invariants`, and then the negative log-likelihood, for each chain.
    fn compute_monitored(&self, group: &Self::Group, factors: &LaneFactors) -> Vec<[f64; LANES]> {
        let by_lane: [Vec<f64>; LANES] = std::array::from_fn(|lane| {
            let (u, v) = factors.extract_lane(lane);
            compute_invariants(&u, &v)
        });
        let by_quantity = (0..by_lane[0].len()).map(|index| std::array::from_fn(|lane| by_lane[lane][index]));
        by_quantity.chain([group.negative_log_likelihoods()]).collect()
    }

    /// Doubles `length`. Returns `None` if the chains have converged, or if all attempts together would then exceed
    /// the budget.
    fn choose_next_length(&self, length: usize, diagnostics: Diagnostics) -> Option<usize> {
        // 1 + 2 + … + length + 2 · length.
        let total_length = 4.0 * length as f64 - 1.0;
        let is_affordable = total_length * self.first_attempt_seconds <= self.options.budget_seconds;
        (is_affordable && !(self.options.is_converged)(diagnostics)).then_some(2 * length)
    }
}

/// Computes the components' fractions of Σ(UV) in increasing order (omitted at rank 1), and then evenly spaced
/// entries of UV. None depends on the order or the scale of the components.
fn compute_invariants(u: &Array2<f64>, v: &Array2<f64>) -> Vec<f64> {
    let masses = u.sum_axis(Axis(0)) * v.sum_axis(Axis(1));
    // A single component's fraction is 1, so its diagnostics would measure only rounding error.
    let mut quantities = if masses.len() > 1 { (&masses / masses.sum()).to_vec() } else { Vec::new() };
    quantities.sort_by(f64::total_cmp);
    quantities.extend((0..MONITORED_ENTRY_COUNT).map(|index| {
        let row = index * u.nrows() / MONITORED_ENTRY_COUNT;
        // Multiplying by 7 permutes the indices, so that the entries do not all lie on the diagonal.
        let col = (index * 7 % MONITORED_ENTRY_COUNT) * v.ncols() / MONITORED_ENTRY_COUNT;
        u.row(row).dot(&v.column(col))
    }));
    quantities
}
