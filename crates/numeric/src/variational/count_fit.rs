//! Variational Bayes on counts whose dispersion is estimated during the fit.
//!
//! A negative-binomial count is fitted as a Poisson count with the weight mean/variance. This quasi-likelihood has
//! the right estimating equation and information (Wedderburn 1974). The deviance term of the free energy is then
//! taken from the negative-binomial likelihood itself.

use super::dispersion::{
    CONVERGED_DISPERSION_RATIO, DispersionStage, MAX_ESTIMATES, PilotFit, count_effective_parameters,
};
use super::factor::MeanKind;
use super::heterogeneous::HeterogeneousModel;
use super::moves::ComponentActivity;
use super::search::{LocalSearch, VariationalSolver};
use super::solver::{MeanFieldOptimizer, VariationalState};
use super::{FreeEnergy, Problem, SearchResult, VariationalOptions};
use crate::dispersion::{DispersionEstimator, DispersionRule, Noise};
use crate::factors::Factors;
use crate::fit_model::{CountModel, FitModel, SparseEntries};
use crate::matrix::Matrix;
use crate::random::create_rng;
use ndarray::Array2;
use nmf_core::{Progress, Result};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The quadratic variance needs every cell, so it is tried only up to this many, or this many per non-zero cell.
const MAX_DENSE_CELLS: usize = 1 << 20;
const MAX_CELLS_PER_NONZERO: usize = 8;
/// The search is repeated if the dispersion has since fallen by more than this ratio.
const REPEAT_SEARCH_RATIO: f64 = 1.5;
/// The options of a descent that only has to end near a minimum.
pub(super) const APPROXIMATE_OPTIONS: VariationalOptions =
    VariationalOptions { restarts: 1, iterations: None, tolerance: 2e-4, max_iterations: 400 };

/// The compute budget of the search for the minimum free energy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SearchBudget {
    /// One descent with a loose tolerance.
    Rough,
    /// This many restarts, with search moves from the best of them only.
    Lean(usize),
    /// Search moves from every restart.
    Full(VariationalOptions),
}

/// Counts, ready to be fitted at any rank and under any prior.
pub struct CountFitter<'a> {
    pub(super) data: FitModel<'a>,
    unweighted: Problem,
    listing: OnceLock<SparseEntries>,
    /// The seed of every random initialisation.
    pub seed: u64,
}

/// The best variational fit that was found, with its estimated dispersion.
pub struct CountFit {
    /// The posterior means.
    pub means: Factors,
    /// The distribution of a count.
    pub noise: Noise,
    /// The variance of the counts over their mean.
    pub dispersion: f64,
    /// The variational free energy under `noise`.
    pub free_energy: FreeEnergy,
    /// The final excess of each restart of the last search.
    pub restart_excesses: Vec<f64>,
    /// The number of active components.
    pub active_count: usize,
    /// The passes over the data, in total.
    pub iterations: usize,
    /// Whether the fit is a stationary point.
    pub converged: bool,
    problem: Problem,
    state: VariationalState,
}

/// The goodness of fit at the maximum likelihood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaximumLikelihoodFit {
    /// Half the Poisson deviance.
    pub divergence: f64,
    /// −ln of the likelihood, minus the saturated Poisson term.
    pub excess: f64,
    /// The variance of the counts about it, as a multiple of their means.
    pub dispersion: f64,
}

impl<'a> CountFitter<'a> {
    /// Rejects the data that [`Problem::new`] rejects.
    pub fn new(model: &CountModel<'a>, seed: u64) -> Result<Self> {
        let unweighted = Problem::new(model.data.matrix, model.data.n, model.prior)?;
        Ok(Self { data: model.data, unweighted, listing: OnceLock::new(), seed })
    }

    /// Rejects a `rank` that is 0, is above the supported maximum, or whose factors would not fit in memory.
    pub fn check_rank(&self, rank: usize) -> Result<()> {
        self.unweighted.check_rank(rank)
    }

    /// The residuals of the counts about the means of `state`, from which the dispersion is estimated.
    pub(super) fn measure_dispersion(&self, state: &VariationalState) -> DispersionEstimator {
        let listing = self.listing.get_or_init(|| {
            let (rows, columns) = self.data.matrix.shape();
            let mut nonzeros = 0;
            self.data.matrix.for_each_nonzero(|_, _, _| nonzeros += 1);
            self.data.collect_entries(rows * columns <= MAX_DENSE_CELLS.max(MAX_CELLS_PER_NONZERO * nonzeros))
        });
        let statistics =
            DispersionEstimator::from_fit(listing, &state.compute_means(&self.unweighted), self.data.n);
        // Weights are held for every cell of the matrix, observed or not.
        let (rows, columns) = self.data.matrix.shape();
        statistics.with_quadratic_allowed(
            rows * columns <= MAX_DENSE_CELLS.max(MAX_CELLS_PER_NONZERO * listing.len()),
        )
    }

    /// The problem in which each cell has the weight mean/variance under `noise`. Only quadratic noise uses the means
    /// of `state`; otherwise, or without a `state`, all observed cells get the weight at a mean of 0.
    pub(super) fn build_weighted_problem(
        &self,
        model: &CountModel,
        noise: Noise,
        state: Option<&VariationalState>,
    ) -> Result<Problem> {
        let is_tall = self.unweighted.counts.is_tall;
        let (Noise::Quadratic { .. }, Some(state)) = (noise, state) else {
            let heterogeneous =
                (!model.is_homogeneous()).then(|| HeterogeneousModel::new(model, None, is_tall, 0.0));
            let weight = noise.inflation(0.0).recip();
            return Ok(Problem {
                cell_weight: weight,
                heterogeneous,
                ..self.unweighted.with_prior(model.prior)
            });
        };
        let Factors { u, v } = state.compute_means(&self.unweighted);
        let mut weights = u.dot(&v);
        for ((row, column), weight) in weights.indexed_iter_mut() {
            let observed = self.data.mask.is_none_or(|mask| mask.is_observed(row, column));
            *weight = f64::from(observed) / noise.inflation(self.data.n * *weight);
        }
        let mut counts = Array2::zeros(weights.dim());
        let mut ln_weights = 0.0;
        self.data.matrix.for_each_nonzero(|row, column, count| {
            counts[(row, column)] = count * weights[(row, column)];
            ln_weights += counts[(row, column)] * weights[(row, column)].ln();
        });
        let heterogeneous = Some(HeterogeneousModel::new(model, Some(&weights), is_tall, ln_weights));
        Ok(Problem { heterogeneous, ..Problem::new(&Matrix::Dense(counts), self.data.n, model.prior)? })
    }

    /// Fits one rank, alternating between the search and the estimation of the dispersion.
    /// `on_restart_finished` gets the final means of each restart of the last search.
    pub fn fit(
        &self,
        model: &CountModel,
        rule: DispersionRule,
        rank: usize,
        budget: SearchBudget,
        progress: &dyn Progress,
        on_restart_finished: Option<&(dyn Fn(usize, Factors) + Sync)>,
    ) -> Result<CountFit> {
        self.check_rank(rank)?;
        let options = budget.to_options();
        // With a fixed number of iterations the dispersion is estimated only on request.
        let has_fixed_iterations = options.iterations.is_some();
        let rule = if has_fixed_iterations && rule == DispersionRule::Automatic {
            DispersionRule::Poisson
        } else {
            rule
        };
        let mut stage = self.run_pilot(model, rule, rank, PilotFit::SingleStart, progress)?;
        let mut last_search_dispersion = f64::INFINITY;
        let mut restart_excesses = Vec::new();
        let mut rounds = 1..;
        // A search may find a far better fit than the pilot, and with it less dispersion.
        let result = loop {
            let DispersionStage { problem, state, dispersion, .. } = &stage;
            let single_restart = VariationalOptions { restarts: 1, ..options };
            let needs_search = last_search_dispersion > REPEAT_SEARCH_RATIO * dispersion;
            let tries_moves = needs_search && matches!(budget, SearchBudget::Full(_));
            let initial_state = state.as_ref();
            let restarts = VariationalSolver {
                problem,
                rank,
                options: if needs_search { &options } else { &single_restart },
                seed: self.seed,
                initial_state,
                tries_moves,
                progress,
            };
            let report = |index, state: &VariationalState| {
                on_restart_finished
                    .filter(|_| needs_search)
                    .iter()
                    .for_each(|report| report(index, state.compute_means(problem)))
            };
            let mut result = if budget == SearchBudget::Rough {
                restarts.minimize_approximately()?
            } else {
                restarts.minimize(&report)?
            };
            if let (SearchBudget::Lean(_), true) = (budget, needs_search) {
                result = result.continue_from_best(|best| {
                    VariationalSolver {
                        options: &single_restart,
                        initial_state: Some(best),
                        tries_moves: true,
                        ..restarts
                    }
                    .minimize(&|_, _| ())
                })?;
            }
            if needs_search {
                last_search_dispersion = *dispersion;
                restart_excesses = std::mem::take(&mut result.restart_excesses);
            }
            stage.iterations += result.iterations;
            let may_reestimate =
                stage.noise != Noise::Poisson && !has_fixed_iterations && rounds.next() < Some(MAX_ESTIMATES);
            let estimated = may_reestimate.then(|| self.estimate_noise(&stage.problem, &result.state, rule));
            let all_active = ComponentActivity::from_state(&stage.problem, &result.state).inactive.is_empty();
            let Some(estimated) = estimated.filter(|&estimate| {
                !stage.is_within(CONVERGED_DISPERSION_RATIO, estimate)
                    && (all_active || estimate.1 < stage.dispersion)
            }) else {
                break result;
            };
            stage = self.advance_stage(model, stage, result.state, estimated)?;
        };

        let DispersionStage { problem, noise, dispersion, iterations, .. } = stage;
        let SearchResult { state, converged, .. } = result;
        let mut excess = state.excess;
        if noise != Noise::Poisson {
            let weighted_divergence =
                MeanFieldOptimizer::new(&problem, rank).compute_divergence(&state, MeanKind::Arithmetic);
            excess += self.evaluate_likelihood(model, noise, &state)?.1 - weighted_divergence;
        }
        Ok(CountFit {
            means: state.compute_means(&problem),
            free_energy: FreeEnergy { excess, saturated: self.unweighted.counts.saturated },
            active_count: ComponentActivity::from_state(&problem, &state).active.len(),
            noise,
            dispersion,
            restart_excesses,
            iterations,
            converged,
            problem,
            state,
        })
    }

    /// Returns `(divergence, excess)` at the means of `state`. `divergence` is half the Poisson deviance. `excess`
    /// subtracts the log-likelihood gain of `noise` over Poisson, and adds the penalty for its dispersion parameter.
    fn evaluate_likelihood(
        &self,
        model: &CountModel,
        noise: Noise,
        state: &VariationalState,
    ) -> Result<(f64, f64)> {
        let problem = self.build_weighted_problem(model, Noise::Poisson, None)?;
        let divergence = MeanFieldOptimizer::new(&problem, state.factors[0].rates.len())
            .compute_divergence(state, MeanKind::Arithmetic);
        let statistics = (noise != Noise::Poisson).then(|| self.measure_dispersion(state));
        Ok((
            divergence,
            divergence
                + statistics.map_or(0.0, |statistics| {
                    statistics.compute_parameter_penalty() - statistics.compute_log_likelihood_gain(noise)
                }),
        ))
    }

    /// Maximises the likelihood from `fit`, with its cell weights and without the prior.
    pub fn fit_maximum_likelihood(
        &self,
        model: &CountModel,
        fit: &CountFit,
        budget: SearchBudget,
        progress: &dyn Progress,
    ) -> Result<MaximumLikelihoodFit> {
        let rank = fit.means.rank();
        let options = match budget {
            SearchBudget::Rough => VariationalOptions { max_iterations: 16, ..APPROXIMATE_OPTIONS },
            SearchBudget::Lean(_) => VariationalOptions { max_iterations: 96, ..APPROXIMATE_OPTIONS },
            SearchBudget::Full(options) => {
                VariationalOptions { tolerance: 10.0 * options.tolerance, ..options }
            }
        };
        let mut search = LocalSearch::new(
            &fit.problem,
            rank,
            &options,
            create_rng(self.seed, "likelihood", &[rank as u64]),
        );
        let state = search.maximize_likelihood(fit.state.clone(), progress)?;
        let (divergence, excess) = self.evaluate_likelihood(model, fit.noise, &state)?;
        let linear = || {
            self.measure_dispersion(&state)
                .estimate_linear_dispersion(count_effective_parameters(&fit.problem, &state))
        };
        let dispersion = if fit.noise == Noise::Poisson { 1.0 } else { linear() };
        Ok(MaximumLikelihoodFit { divergence, excess, dispersion })
    }
}

impl SearchBudget {
    fn to_options(self) -> VariationalOptions {
        match self {
            Self::Rough => APPROXIMATE_OPTIONS,
            Self::Lean(restarts) => {
                VariationalOptions { restarts, tolerance: 2e-5, ..VariationalOptions::default() }
            }
            Self::Full(options) => options,
        }
    }
}

impl SearchResult {
    /// Runs `continuation` from the best restart's state, and replaces that restart's result.
    fn continue_from_best(
        mut self,
        continuation: impl FnOnce(&VariationalState) -> Result<Self>,
    ) -> Result<Self> {
        let continuation = continuation(&self.state)?;
        self.restart_excesses
            .iter_mut()
            .filter(|excess| **excess == self.state.excess)
            .for_each(|excess| *excess = continuation.state.excess);
        Ok(Self {
            restart_excesses: self.restart_excesses,
            iterations: self.iterations + continuation.iterations,
            ..continuation
        })
    }
}

impl VariationalSolver<'_> {
    /// Runs one descent until it stalls or reaches the iteration limit. It does not test stationarity, so `converged`
    /// is always false.
    fn minimize_approximately(&self) -> Result<SearchResult> {
        let mut restart = crate::driver::Solver::initialize(self, 0)?;
        restart.search.minimize_locally(&mut restart.state, f64::INFINITY, self.progress)?;
        let restart_excesses = vec![restart.state.excess];
        let iterations = restart.search.optimizer.iterations;
        Ok(SearchResult { state: restart.state, restart_excesses, iterations, converged: false })
    }
}
