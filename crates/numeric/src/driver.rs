//! The loop that every optimiser shares: restarts, stopping rules, progress reports and cancellation.

use nmf_core::{Progress, Result, require_parameter};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MAX_RESTARTS: usize = 100_000;

/// The objective and the convergence measure after a batch of iterations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct IterationStatus {
    /// The value that the solver minimises.
    pub objective: f64,
    /// The solver's measure of distance from a stationary point, independent of the data's scale.
    pub residual: f64,
}

/// An iterative optimiser: an initialisation and an iteration, which a [`Driver`] runs.
pub trait Solver: Sync {
    /// The state of one restart.
    type State: Send;

    /// The number of iterations between two convergence checks.
    fn check_interval(&self) -> usize;

    /// Whether restarts may run in parallel. If not, they run in sequence and each uses all threads.
    fn allows_parallel_restarts(&self) -> bool {
        true
    }

    /// The initial state of a restart.
    fn initialize(&self, restart_index: usize) -> Result<Self::State>;

    /// Advances `state` by exactly `iterations` iterations, and returns its objective and residual.
    fn iterate(&self, state: &mut Self::State, iterations: usize) -> Result<IterationStatus>;

    /// Tries to move from a stationary point to one with a lower objective, and returns whether it did.
    fn escape_stationary_point(&self, _state: &mut Self::State, _progress: &dyn Progress) -> Result<bool> {
        Ok(false)
    }
}

/// The stopping rule of a restart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    /// After exactly this many iterations.
    After(usize),
    /// At a stationary point, or else at the iteration limit.
    Converged {
        /// The largest residual that counts as stationary.
        tolerance: f64,
        /// The iteration limit.
        max_iterations: usize,
    },
}

/// The restart with the lowest objective, and a summary of all restarts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BestRestart<State> {
    /// The final state of the best restart.
    pub state: State,
    /// Its final objective and residual.
    pub status: IterationStatus,
    /// Whether it ended at a stationary point; `None` under [`Stop::After`].
    pub converged: Option<bool>,
    /// The final objective of each restart, in order.
    pub objectives: Vec<f64>,
    /// The total over all restarts.
    pub iterations: usize,
}

/// Runs a [`Solver`] from several initial states, and keeps the best result.
#[derive(Clone, Copy)]
pub struct Driver<'a> {
    /// The number of initial states.
    pub restarts: usize,
    /// When each restart ends.
    pub stop: Stop,
    /// Receives status reports, and can cancel the run.
    pub progress: &'a dyn Progress,
}

impl Driver<'_> {
    /// Runs every restart, and returns the one with the lowest objective. `on_restart_finished` gets the index and
    /// final state of each, in no fixed order.
    pub fn run<S: Solver>(
        &self,
        solver: &S,
        on_restart_finished: impl Fn(usize, &S::State) + Sync,
    ) -> Result<BestRestart<S::State>> {
        require_parameter!(
            (1..=MAX_RESTARTS).contains(&self.restarts),
            "restarts" = self.restarts,
            "must be from 1 to {MAX_RESTARTS}"
        );
        let (Stop::After(max_iterations) | Stop::Converged { max_iterations, .. }) = self.stop;
        require_parameter!(max_iterations >= 1, "iterations" = max_iterations, "must be at least 1");
        let restart = |index| {
            self.run_restart(solver, index, max_iterations)
                .inspect(|best| on_restart_finished(index, &best.state))
        };
        let keep_better = |first: BestRestart<S::State>, second: BestRestart<S::State>| {
            let objectives = [&first.objectives[..], &second.objectives].concat();
            let iterations = first.iterations + second.iterations;
            let best = if second.status.objective < first.status.objective { second } else { first };
            Ok(BestRestart { objectives, iterations, ..best })
        };
        // Inside the pool, a parallel loop needs no hand-off from the calling thread.
        rayon::scope(|_| {
            if solver.allows_parallel_restarts() {
                let all = (0..self.restarts).into_par_iter().with_max_len(1).map(restart);
                all.try_reduce_with(keep_better).expect("there is a restart")
            } else {
                (1..self.restarts).try_fold(restart(0)?, |best, index| keep_better(best, restart(index)?))
            }
        })
    }

    /// Runs one restart until the stopping rule applies.
    fn run_restart<S: Solver>(
        &self,
        solver: &S,
        index: usize,
        max_iterations: usize,
    ) -> Result<BestRestart<S::State>> {
        let mut state = solver.initialize(index)?;
        let mut iterations = 0;
        loop {
            self.progress.check_cancelled()?;
            let batch_size = solver.check_interval().clamp(1, max_iterations - iterations);
            let status = solver.iterate(&mut state, batch_size)?;
            iterations += batch_size;
            self.progress
                .status(&|| format!("restart {} of {}, iteration {iterations}", index + 1, self.restarts));
            let converged = match self.stop {
                Stop::After(_) => None,
                Stop::Converged { tolerance, .. } => Some(status.residual <= tolerance),
            };
            if iterations == max_iterations
                || converged == Some(true) && !solver.escape_stationary_point(&mut state, self.progress)?
            {
                return Ok(BestRestart {
                    state,
                    status,
                    converged,
                    objectives: vec![status.objective],
                    iterations,
                });
            }
        }
    }
}
