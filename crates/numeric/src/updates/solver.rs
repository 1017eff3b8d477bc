//! Both least-squares methods as a [`Solver`]: initialisation, the stationarity test, and escape from plateaus.

use super::extrapolation::Extrapolation;
use super::iteration::FactorWithGram;
use super::rule::UpdateRule;
use super::{Factors, Init, LeastSquares, Updates};
use crate::driver::{BestRestart, Driver, IterationStatus, Solver, Stop};
use crate::random::{Rng, create_rng};
use ndarray::Axis;
use nmf_core::{Progress, Result, require_parameter};
use nmf_linalg::Cholesky;
use serde::{Deserialize, Serialize};

/// The floor of the error in relative tests, as a fraction of the clipped ‖X‖². An exact fit would never stop without it.
const RELATIVE_ERROR_FLOOR: f64 = 1e-8;
/// A component is redundant if less than this fraction of its squared norm lies outside the span of the others.
const DEPENDENCE_TOLERANCE: f64 = 1e-4;
/// The iterations after removing redundant components, and again after reinitialising them.
const TRIAL_ITERATIONS: usize = 50;
/// The fraction of the error that such a trial must remove to be accepted.
const MIN_TRIAL_IMPROVEMENT: f64 = 1e-3;

/// How the squared error is minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Lee and Seung's updates, from random starts.
    Multiplicative,
    /// Coordinate descent with extrapolation. The first start is from the SVD, and the others are random.
    Hals,
}

/// The result of the multiplicative updates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeastSquaresFit {
    /// W and H.
    pub factors: Factors,
    /// ‖X − WH‖².
    pub error: f64,
    /// The number of steps.
    pub iterations: usize,
    /// Whether it stopped by the tolerance of [`Stop::Converged`].
    pub converged: bool,
}

/// An algorithm with its problem and settings.
pub struct LeastSquaresSolver<'a> {
    /// The data to factorise.
    pub problem: &'a LeastSquares<'a>,
    /// The update method.
    pub algorithm: Algorithm,
    /// The number of components, including fixed ones.
    pub rank: usize,
    /// When each restart ends.
    pub stop: Stop,
    /// The seed of the random initialisations.
    pub seed: u64,
    /// The initial factors of every restart, instead of the algorithm's own.
    pub initial_factors: Option<&'a Factors>,
}

/// The state of one restart.
pub struct LeastSquaresState<'a> {
    updates: Updates<'a>,
    extrapolation: Extrapolation,
    error: f64,
    rng: Rng,
}

impl<'a> LeastSquaresSolver<'a> {
    /// Runs the restarts and returns the best. Under [`Stop::Converged`], its V is then solved exactly for its U.
    /// `on_restart_finished` gets the index and the final state of each restart.
    pub fn minimize(
        &self,
        restarts: usize,
        progress: &dyn Progress,
        on_restart_finished: impl Fn(usize, &Updates) + Sync,
    ) -> Result<BestRestart<Factors>> {
        self.problem.check_rank(self.rank)?;
        let (rank, fixed_count) = (self.rank, self.problem.fixed_count());
        require_parameter!(
            rank >= fixed_count,
            "rank" = rank,
            "must be at least the {fixed_count} components of ⟦fixed_u⟧"
        );
        if let Some(factors) = self.initial_factors {
            self.problem.check_factors(factors)?;
            require_parameter!(
                rank == factors.rank(),
                "rank" = rank,
                "differs from the initial factors' rank {}",
                factors.rank()
            );
        }
        let driver = Driver { restarts, stop: self.stop, progress };
        let BestRestart {
            state: LeastSquaresState { mut updates, .. },
            mut status,
            converged,
            mut objectives,
            iterations,
        } = driver.run(self, |index, state| on_restart_finished(index, &state.updates))?;
        if converged.is_some() {
            updates.update_v(UpdateRule::ExactNnls);
            let previous_error = std::mem::replace(&mut status.objective, updates.compute_error()?);
            objectives
                .iter_mut()
                .filter(|objective| **objective == previous_error)
                .for_each(|objective| *objective = status.objective);
        }
        Ok(BestRestart { state: updates.to_factors(), status, converged, objectives, iterations })
    }

    /// Creates a restart's state at `start`, which is not validated. Its `error` is infinite until it is iterated.
    fn create_state(&self, start: &Factors, rng: Rng) -> LeastSquaresState<'a> {
        let updates = Updates::new_unchecked(self.problem, start);
        LeastSquaresState { updates, extrapolation: Extrapolation::new(), error: f64::INFINITY, rng }
    }

    /// Whether the algorithm is HALS and all of U is fixed, so that one exact update of V solves the problem.
    fn is_projection(&self) -> bool {
        self.algorithm == Algorithm::Hals && self.problem.fixed_count() == self.rank
    }

    /// Runs `iterations` iterations, and stores the final squared error in the state.
    fn run_iterations(
        &self,
        LeastSquaresState { updates, extrapolation, error, .. }: &mut LeastSquaresState,
        iterations: usize,
    ) -> Result<()> {
        for remaining in (0..iterations).rev() {
            match self.algorithm {
                _ if self.is_projection() => drop(updates.update_v(UpdateRule::ExactNnls)),
                Algorithm::Multiplicative => updates.advance(),
                Algorithm::Hals => {
                    *error = updates.run_hals_iteration(extrapolation)?;
                    continue;
                }
            }
            if remaining == 0 {
                *error = updates.compute_error()?;
            }
        }
        Ok(())
    }

    /// The smallest squared error that relative convergence tests divide by.
    fn error_floor(&self) -> f64 {
        RELATIVE_ERROR_FLOOR * self.problem.clipped_squared_norm
    }
}

impl<'a> Solver for LeastSquaresSolver<'a> {
    type State = LeastSquaresState<'a>;

    fn check_interval(&self) -> usize {
        match self.algorithm {
            _ if self.is_projection() => 1,
            Algorithm::Multiplicative => 10,
            Algorithm::Hals => 5,
        }
    }

    fn allows_parallel_restarts(&self) -> bool {
        self.problem.layout.partition_blocks(self.rank).len() == 1
    }

    fn initialize(&self, restart: usize) -> Result<LeastSquaresState<'a>> {
        let Self { problem, rank, .. } = *self;
        let mut rng = create_rng(self.seed, "updates", &[restart as u64]);
        let start = match (self.initial_factors, &problem.fixed_u) {
            (Some(initial_factors), _) => initial_factors.clone(),
            (_, Some(fixed_u)) => {
                problem.initialize_with_fixed_columns(fixed_u, rank, self.algorithm, &mut rng)?
            }
            _ if self.algorithm == Algorithm::Hals && restart == 0 => {
                problem.initialize_from_approximate_svd(rank, &mut rng)?
            }
            _ => problem.start(Init::Random, rank, &mut rng)?,
        };
        Ok(self.create_state(&start, rng))
    }

    /// Runs `iterations` iterations. The residual is the larger of two fractions of the error: the mean change per
    /// iteration, and the decrease that coordinate steps are certain to achieve. The second is computed only if the
    /// first is within tolerance; if it is above tolerance, the multiplicative method also runs one HALS iteration.
    fn iterate(&self, state: &mut LeastSquaresState<'a>, iterations: usize) -> Result<IterationStatus> {
        let previous_error = state.error;
        if self.algorithm == Algorithm::Hals && state.updates.has_scale_imbalance() {
            *state = self.create_state(
                &balance_scales(state.updates.to_factors(), self.problem.fixed_count()),
                state.rng.clone(),
            );
        }
        self.run_iterations(state, iterations)?;
        let scale = state.error.max(self.error_floor());
        let rounding_error = 4.0 * (f64::EPSILON.powi(2) * self.problem.squared_norm() * state.error).sqrt();
        let mut residual =
            ((previous_error - state.error).abs() - rounding_error).max(0.0) / (iterations as f64 * scale);
        if let Stop::Converged { tolerance, .. } = self.stop
            && residual <= tolerance
        {
            residual = residual.max(state.updates.measure_coordinate_gain() / (self.rank as f64 * scale));
            if residual > tolerance && self.algorithm == Algorithm::Multiplicative {
                // The updates have stalled short of a stationary point, at entries too small for them to move.
                state.error = state.updates.run_hals_iteration(&mut Extrapolation::new())?;
            }
        }
        Ok(IterationStatus { objective: state.error, residual })
    }

    /// Removes redundant components, refits the others, and reinitialises the removed ones. Replaces `state` and
    /// returns true if that lowers the error by `MIN_TRIAL_IMPROVEMENT`. Components that are zero, or that all fit the
    /// same outlying cell, row or column, are redundant: they are nearly stationary and fit nothing else.
    fn escape_stationary_point(
        &self,
        state: &mut LeastSquaresState<'a>,
        progress: &dyn Progress,
    ) -> Result<bool> {
        let is_dependent = [&state.updates.long, &state.updates.short].map(find_dependent_columns);
        let redundant = Vec::from_iter(
            (self.problem.fixed_count()..self.rank).filter(|&k| is_dependent[0][k] || is_dependent[1][k]),
        );
        if redundant.is_empty() || state.error <= self.error_floor() {
            return Ok(false);
        }
        let mut factors = state.updates.to_factors();
        let mut rng = state.rng.clone();
        for &k in &redundant {
            factors.u.column_mut(k).fill(0.0);
            factors.v.row_mut(k).fill(0.0);
        }
        let run_trial = |start: &Factors, rng: &Rng| {
            let mut trial = self.create_state(start, rng.clone());
            for _ in 0..TRIAL_ITERATIONS / self.check_interval() {
                progress.check_cancelled()?;
                self.run_iterations(&mut trial, self.check_interval())?;
            }
            Ok::<_, nmf_core::Error>(trial)
        };
        let reduced = run_trial(&factors, &rng)?;
        factors = reduced.updates.to_factors();
        self.problem.reinitialize_components(&mut factors, redundant, reduced.error, &mut rng);
        let reinitialized = run_trial(&factors, &rng)?;
        let is_better = reinitialized.error < (1.0 - MIN_TRIAL_IMPROVEMENT) * state.error;
        if is_better {
            *state = reinitialized;
        }
        Ok(is_better)
    }
}

/// Rescales each component after the first `fixed_count`, so that its column of U and row of V have equal norms.
fn balance_scales(mut factors: Factors, fixed_count: usize) -> Factors {
    for (mut u, mut v) in factors.u.columns_mut().into_iter().zip(factors.v.rows_mut()).skip(fixed_count) {
        let ratio = v.dot(&v).powf(0.25) / u.dot(&u).powf(0.25);
        if ratio.is_normal() {
            u *= ratio;
            v /= ratio;
        }
    }
    factors
}

/// Whether each column of a factor lies nearly in the span of the columns before it.
fn find_dependent_columns(factor: &FactorWithGram) -> Vec<bool> {
    let gram = factor.gram.view();
    let rank = gram.ncols();
    let (unpadded, _) = gram.split_at(Axis(0), rank);
    let cholesky = Cholesky::factorize_semidefinite(unpadded.to_owned(), DEPENDENCE_TOLERANCE);
    (0..rank).map(|k| cholesky.is_dependent(k)).collect()
}

impl LeastSquares<'_> {
    /// Runs the multiplicative updates from `start`, for at least one step. Under `Stop::Converged` it also takes a
    /// HALS step where they stall, reinitialises redundant components, and finally solves H exactly for W.
    pub fn fit(&self, start: &Factors, stop: Stop) -> Result<LeastSquaresFit> {
        self.check_factors(start)?;
        let solver = LeastSquaresSolver {
            problem: self,
            algorithm: Algorithm::Multiplicative,
            rank: start.rank(),
            stop,
            seed: 0,
            initial_factors: Some(start),
        };
        let BestRestart { state, status, converged, iterations, .. } =
            solver.minimize(1, &nmf_core::Silent, |_, _| ())?;
        Ok(LeastSquaresFit {
            factors: state,
            error: status.objective,
            iterations,
            converged: converged == Some(true),
        })
    }
}
