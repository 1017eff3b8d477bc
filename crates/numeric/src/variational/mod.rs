//! Variational Bayes for X ~ Poisson(n UV) with gamma priors (Cemgil 2009).
//!
//! The variational free energy F̄ is the minimum over mean-field distributions q(S) q(U) q(V), where S allocates each
//! count to the components. It bounds −ln p(X) from above, with every constant included.
//!
//! ```
//! use ndarray::array;
//! use nmf_numeric::variational::{VariationalOptions, Problem};
//! use nmf_numeric::{matrix::Matrix, prior::{Gamma, Prior}};
//!
//! let counts = Matrix::Dense(array![[3.0, 1.0], [0.0, 4.0]]);
//! let flat = Gamma { shape: 1.0, rate: 1.0 };
//! let fit = Problem::new(&counts, 1.0, Prior::new(flat, flat)?)?.fit(2, &VariationalOptions::default(), 1)?;
//! assert!(fit.free_energy.total() > 8.988); // −ln p(X), by enumeration
//! # Ok::<(), nmf_core::Error>(())
//! ```

mod count_fit;
mod counts;
mod dense;
mod dispersion;
mod factor;
mod heterogeneous;
mod layout;
mod mean_field;
mod moves;
mod newton;
mod partition;
mod search;
mod solver;
mod sparse;

pub use count_fit::{CountFit, CountFitter, SearchBudget};
pub use mean_field::MeanField;

use super::driver::{Driver, Stop};
use super::matrix::Matrix;
use super::prior::{Gamma, Prior};
use super::random::create_rng;
use counts::CountMatrix;
use heterogeneous::HeterogeneousModel;
use nmf_core::{Error, Result, Silent, require, require_parameter};
use search::{LocalSearch, VariationalSolver};
use serde::{Deserialize, Serialize};
use solver::VariationalState;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_RANK: usize = 1000;
/// The largest number of entries in U and V together. A run holds about eight copies of them.
const MAX_VARIABLES: usize = 200_000_000;
/// At a stationary point, an iteration moves the entries by at most this many standard deviations.
const STATIONARITY_TOLERANCE: f64 = 0.01;
const MAX_TOTAL_COUNT: f64 = 1e24;

/// The settings of the search for the minimum free energy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariationalOptions {
    /// The number of random starts.
    pub restarts: usize,
    /// Runs exactly this many plain iterations from each start, with no momentum and no search moves.
    pub iterations: Option<usize>,
    /// A descent ends when eight iterations lower the excess by less than this fraction, twice in a row.
    pub tolerance: f64,
    /// The iteration limit of one descent.
    pub max_iterations: usize,
}

impl Default for VariationalOptions {
    fn default() -> Self {
        Self { restarts: 8, iterations: None, tolerance: 1e-6, max_iterations: 10_000 }
    }
}

/// A free energy, in two parts so that large counts cost it no precision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FreeEnergy {
    /// The free energy minus `saturated`. When X = n U₀V₀ this is the paper's F̄ₙ − nSₙ.
    pub excess: f64,
    /// −ln of the saturated Poisson likelihood, that of X at the rates X. It depends on the data alone.
    pub saturated: f64,
}

impl FreeEnergy {
    /// The free energy itself.
    pub fn total(self) -> f64 {
        self.excess + self.saturated
    }
}

/// The result of variational Bayes: the best local minimum that was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariationalFit {
    /// The approximate posterior.
    pub posterior: MeanField,
    /// Its free energy, an upper bound on the true one.
    pub free_energy: FreeEnergy,
    /// The excess at which each restart ended.
    pub restart_excesses: Vec<f64>,
    /// The number of active components: those with more counts than their prior alone accounts for.
    pub active_count: usize,
    /// Passes over the data, in all restarts and moves.
    pub iterations: usize,
    /// Whether it is a stationary point.
    pub converged: bool,
}

/// Summed counts with their exposure and prior, ready to be fitted at any rank.
pub struct Problem {
    counts: Arc<CountMatrix>,
    n: f64,
    /// The priors of the factors on the shorter and the longer axis.
    priors: [Gamma; 2],
    /// The weight that all cells share in the likelihood.
    cell_weight: f64,
    heterogeneous: Option<HeterogeneousModel>,
}

/// The final state of the best restart, and a summary of all restarts.
struct SearchResult {
    state: VariationalState,
    restart_excesses: Vec<f64>,
    iterations: usize,
    converged: bool,
}

impl Problem {
    /// Creates the problem for `counts`, the sum of `n` matrices, whose entries need not be integers. Rejects an empty
    /// matrix, `n` outside 1e-6 to 1e18, and a count or a total outside 0 to 1e24.
    pub fn new(counts: &Matrix, n: f64, prior: Prior) -> Result<Self> {
        let (rows, columns) = counts.shape();
        require!(rows > 0 && columns > 0, Data, "the matrix is {rows} × {columns}, so it has no cells");
        require_parameter!(
            (1e-6..=1e18).contains(&n),
            "n" = n,
            "must be between 1e-6 and 1e18 for variational Bayes"
        );
        let mut invalid = None;
        counts.for_each_nonzero(|row, column, count| {
            if !(0.0..=MAX_TOTAL_COUNT).contains(&count) {
                invalid.get_or_insert((row + 1, column + 1, count));
            }
        });
        if let Some((row, column, count)) = invalid {
            return Err(Error::data(format!(
                "row {row}, column {column} is {count:e}: a count must lie between 0 and {MAX_TOTAL_COUNT:e}"
            )));
        }
        let counts = Arc::new(CountMatrix::new(counts));
        require!(
            counts.total <= MAX_TOTAL_COUNT,
            Data,
            "the counts add up to {:e}, more than {MAX_TOTAL_COUNT:e}",
            counts.total
        );
        Ok(Self {
            priors: counts.orient([prior.u(), prior.v()]),
            counts,
            n,
            cell_weight: 1.0,
            heterogeneous: None,
        })
    }

    /// The problem with the same counts and `n` under another `prior`, without any cell weights, mask or fixed
    /// components. The counts are shared, not copied.
    pub fn with_prior(&self, prior: Prior) -> Self {
        let priors = self.counts.orient([prior.u(), prior.v()]);
        Self { counts: self.counts.clone(), n: self.n, priors, cell_weight: 1.0, heterogeneous: None }
    }

    /// Minimises the free energy, by restarts and by moves that deactivate and split components.
    pub fn fit(&self, rank: usize, options: &VariationalOptions, seed: u64) -> Result<VariationalFit> {
        let solver = VariationalSolver {
            problem: self,
            rank,
            options,
            seed,
            initial_state: None,
            tries_moves: true,
            progress: &Silent,
        };
        Ok(self.build_fit(solver.minimize(&|_, _| ())?))
    }

    /// Descends from `start` to a local minimum, or runs `options.iterations` plain iterations if that is set.
    pub fn refine(&self, start: &MeanField, options: &VariationalOptions) -> Result<VariationalFit> {
        let mut state = start.to_state(self)?;
        let mut search = LocalSearch::new(self, start.u_rate.len(), options, create_rng(0, "unused", &[]));
        match options.iterations {
            Some(iterations) => search.optimizer.run_steps_and_evaluate(&mut state, iterations),
            None => search.minimize_locally(&mut state, f64::INFINITY, &Silent)?,
        }
        let iterations = search.optimizer.iterations;
        let converged = options.iterations.is_none()
            && search.optimizer.compute_natural_gradient_norm(&state) <= STATIONARITY_TOLERANCE;
        Ok(self.build_fit(SearchResult {
            restart_excesses: vec![state.excess],
            state,
            iterations,
            converged,
        }))
    }

    /// The free energy of `posterior`, with the optimal allocation q(S) for it.
    pub fn evaluate_free_energy(&self, posterior: &MeanField) -> Result<FreeEnergy> {
        let options = VariationalOptions { iterations: Some(0), ..VariationalOptions::default() };
        Ok(self.refine(posterior, &options)?.free_energy)
    }

    fn build_fit(
        &self,
        SearchResult { state, restart_excesses, iterations, converged }: SearchResult,
    ) -> VariationalFit {
        VariationalFit {
            posterior: MeanField::from_state(self, &state),
            free_energy: FreeEnergy { excess: state.excess, saturated: self.counts.saturated },
            restart_excesses,
            active_count: moves::ComponentActivity::from_state(self, &state).active.len(),
            iterations,
            converged,
        }
    }

    /// Rejects a `rank` that is 0, is above the supported maximum, or whose factors would not fit in memory.
    pub fn check_rank(&self, rank: usize) -> Result<()> {
        require_parameter!((1..=MAX_RANK).contains(&rank), "rank" = rank, "must be from 1 to {MAX_RANK}");
        require!(
            self.variable_count(rank) <= MAX_VARIABLES,
            TooLarge,
            "at rank {rank} the factors would hold more than {MAX_VARIABLES} numbers"
        );
        Ok(())
    }

    /// The number of fixed components, and the axis of the factor in which they are fixed.
    fn fixed_count_and_axis(&self) -> (usize, usize) {
        self.heterogeneous.as_ref().map_or((0, 1), HeterogeneousModel::fixed_count_and_axis)
    }

    /// The number of entries in U and V together.
    fn variable_count(&self, rank: usize) -> usize {
        (self.counts.axis_lengths[0] + self.counts.axis_lengths[1]) * rank
    }

    /// The mean weighted count of a cell.
    fn mean_count(&self) -> f64 {
        self.cell_weight * self.counts.total
            / (self.counts.axis_lengths[0] as f64 * self.counts.axis_lengths[1] as f64)
    }
}

impl VariationalSolver<'_> {
    /// Runs every restart, and returns the best. `on_restart_finished` gets the index and final state of each.
    fn minimize(
        &self,
        on_restart_finished: &(dyn Fn(usize, &VariationalState) + Sync),
    ) -> Result<SearchResult> {
        let VariationalOptions { restarts, iterations, max_iterations, .. } = *self.options;
        self.problem.check_rank(self.rank)?;
        let stop = iterations
            .map_or(Stop::Converged { tolerance: STATIONARITY_TOLERANCE, max_iterations }, Stop::After);
        let passes = AtomicUsize::new(0);
        let best = Driver { restarts, stop, progress: self.progress }.run(self, |index, restart| {
            passes.fetch_add(restart.search.optimizer.iterations, Ordering::Relaxed);
            on_restart_finished(index, &restart.state);
        })?;
        Ok(SearchResult {
            state: best.state.state,
            restart_excesses: best.objectives,
            iterations: passes.into_inner(),
            converged: best.converged == Some(true),
        })
    }
}
