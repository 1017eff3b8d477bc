//! Compares the solutions from different random starts, up to scaling and permutation.

use super::statistics::{ConfidenceInterval, compute_rank_correlation};
use super::trace::record_steps;
use crate::{Progress, Result};
use nmf_core::require_parameter;
use nmf_numeric::random::create_rng;
use nmf_numeric::updates::{Factors, Init, LeastSquares};
use rayon::prelude::*;
use serde::Serialize;

const MAX_STARTS: usize = 1_000;
/// The limit on the entries of all runs' factors, which are stored until the best run is known.
const MAX_KEPT_ENTRIES: usize = 500_000_000;

/// The solution from one start.
#[derive(Clone, Debug, Serialize)]
pub struct StartSolution {
    /// W and H.
    pub factors: Factors,
    /// ‖X − WH‖²/‖X‖².
    pub relative_error: f64,
    /// ln Πσ; `None` if an update had no chain.
    pub log_sigma_product: Option<f64>,
    /// The [`Factors::distance`] to the solution with the minimum error.
    pub distance: f64,
}

/// The solutions from random starts, in the order of the starts.
#[derive(Clone, Debug, Serialize)]
pub struct MultiStartSolutions(pub Vec<StartSolution>);

impl MultiStartSolutions {
    /// Runs `iterations` steps from each of `starts` random starts, and computes each solution's distance to the one
    /// with the minimum error. Fails if `starts` is below 2 or above a limit of at most 1000.
    pub fn solve(
        problem: &LeastSquares,
        rank: usize,
        starts: usize,
        iterations: usize,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (rows, columns) = problem.shape();
        let max_starts = MAX_STARTS.min(MAX_KEPT_ENTRIES / (rows + columns).saturating_mul(rank.max(1)));
        require_parameter!(
            (2..=max_starts).contains(&starts),
            "starts" = starts,
            "must be from 2 to {max_starts}"
        );
        progress.plan(starts.saturating_mul(iterations));
        let solve = |index| {
            let start = problem.start(Init::Random, rank, &mut create_rng(seed, "markov start", &[index]))?;
            let (records, factors) = record_steps(problem, &start, iterations, |_, _| {
                progress.advance();
                progress.check_cancelled()
            })?;
            let last = records[iterations - 1];
            let relative_error = last.error / problem.squared_norm();
            Ok(StartSolution {
                factors,
                relative_error,
                log_sigma_product: last.log_sigma_product,
                distance: 0.0,
            })
        };
        let mut solutions: Vec<StartSolution> =
            (0..starts as u64).into_par_iter().map(solve).collect::<Result<_>>()?;
        let best =
            (0..starts).min_by(|&a, &b| solutions[a].relative_error.total_cmp(&solutions[b].relative_error));
        let best = best.expect("two starts or more");
        for index in (0..starts).filter(|&index| index != best) {
            solutions[index].distance = solutions[index].factors.distance(&solutions[best].factors)?;
        }
        Ok(Self(solutions))
    }

    /// The maximum distance of a solution from the best.
    pub fn max_distance(&self) -> f64 {
        self.0.iter().map(|solution| solution.distance).fold(0.0, f64::max)
    }

    /// The maximum relative error of a solution.
    pub fn max_relative_error(&self) -> f64 {
        self.0.iter().map(|solution| solution.relative_error).fold(0.0, f64::max)
    }

    /// Estimates Spearman's correlation of Πσ with the error, at the confidence `level`. Returns `None` if there are
    /// fewer than five starts, if a start has no Πσ, if Πσ or the error is constant, or if `level` is not in (0, 1).
    pub fn estimate_correlation(&self, level: f64) -> Option<ConfidenceInterval> {
        let pairs =
            self.0.iter().map(|solution| Some((solution.log_sigma_product?, solution.relative_error)));
        let correlation = compute_rank_correlation(&pairs.collect::<Option<Vec<_>>>()?)?;
        ConfidenceInterval::for_rank_correlation(correlation, self.0.len(), level)
    }
}
