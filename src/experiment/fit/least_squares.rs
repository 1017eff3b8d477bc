//! Chooses the stopping rule and the restarts for minimising ‖X − n UV‖² over the observed cells.

use super::Runs;
use crate::{Progress, Result};
use nmf_numeric::driver::{BestRestart, Stop};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::FitModel;
pub use nmf_numeric::updates::Algorithm;
use nmf_numeric::updates::{LeastSquares, LeastSquaresSolver};

/// A run has converged when neither an iteration nor coordinate moves reduce the error by this fraction.
const TOLERANCE: f64 = 1e-6;
/// The tolerance of coordinate descent on a large matrix, where the last digit would take most of the time.
const LARGE_MATRIX_TOLERANCE: f64 = 1e-5;
const MAX_ITERATIONS: usize = 20_000;

/// Returns the restart with the minimum squared error, and ‖X‖². Its UV is the mean of one matrix, and the fixed
/// columns of U come first, unscaled. `on_restart_finished` receives the index and the solution of each restart.
pub fn minimise_squared_error(
    model: FitModel,
    rank: usize,
    algorithm: Algorithm,
    runs: Runs,
    seed: u64,
    progress: &dyn Progress,
    on_restart_finished: &(dyn Fn(usize, &Factors) + Sync),
) -> Result<(BestRestart<Factors>, f64)> {
    let problem = LeastSquares::from_model(model)?;
    // The number of restarts that take a few hundredths of a second in total.
    let affordable_restarts = (1 << 19) / problem.positive_count() / rank.max(8);
    let tolerance = if algorithm == Algorithm::Hals && affordable_restarts < 2 {
        LARGE_MATRIX_TOLERANCE
    } else {
        TOLERANCE
    };
    let stop =
        runs.iterations.map_or(Stop::Converged { tolerance, max_iterations: MAX_ITERATIONS }, Stop::After);
    let restarts = runs.restarts.unwrap_or(match algorithm {
        // The problem is convex.
        _ if problem.fixed_count() == rank => 1,
        Algorithm::Multiplicative => ((1 << 19) / problem.positive_count()).clamp(2, 8),
        Algorithm::Hals => affordable_restarts.clamp(1, 8),
    });
    let divide_by_n = |Factors { u, v }| Factors { u, v: v / model.n };
    let descent =
        LeastSquaresSolver { problem: &problem, algorithm, rank, stop, seed, initial_factors: None };
    let best = descent.minimize(restarts, progress, |index, updates| {
        on_restart_finished(index, &divide_by_n(updates.to_factors()))
    })?;
    Ok((BestRestart { state: divide_by_n(best.state), ..best }, problem.squared_norm()))
}
