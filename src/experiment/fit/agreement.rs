//! Measures whether independent restarts converge to the same solution.

use ndarray::Array2;
use nmf_numeric::factors::Factors;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The limits on the number of stored solutions, and on their total number of entries.
const MAX_STORED_RESTARTS: usize = 32;
const MAX_STORED_ENTRIES: usize = 20_000_000;

/// How well the final objectives of independent restarts agree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestartAgreement {
    /// The number of restarts.
    pub restarts: usize,
    /// The number of restarts whose objective is within the tolerance of the best, including the best.
    pub at_best: usize,
    /// The second-best objective minus the best.
    pub runner_up_gap: f64,
}

impl RestartAgreement {
    /// Counts the restarts' final `objectives` within the absolute `tolerance` of the minimum; `None` for fewer than
    /// two.
    pub(crate) fn from_objectives(objectives: &[f64], tolerance: f64) -> Option<Self> {
        let mut sorted = objectives.to_vec();
        sorted.sort_by(f64::total_cmp);
        let runner_up_gap = sorted.get(1)? - sorted[0];
        let at_best = sorted.iter().filter(|&&value| value <= sorted[0] + tolerance).count();
        Some(Self { restarts: sorted.len(), at_best, runner_up_gap })
    }

    /// Compares the restarts' final excess free energies, with a tolerance of 1 nat or 1e-4 × `excesses[0]`, whichever
    /// is larger; `None` for one restart. Panics if `excesses` is empty.
    pub(crate) fn from_free_energies(excesses: &[f64]) -> Option<Self> {
        Self::from_objectives(excesses, (1e-4 * excesses[0]).max(1.0))
    }
}

/// The solutions of the first restarts, by restart index.
#[derive(Default)]
pub struct RestartSolutions(Mutex<BTreeMap<usize, Factors>>);

impl RestartSolutions {
    /// Stores the solution of a restart, if it is within the storage limits.
    pub fn record(&self, restart: usize, solution: &Factors) {
        if restart < MAX_STORED_RESTARTS.min(MAX_STORED_ENTRIES / (solution.u.len() + solution.v.len())) {
            self.0.lock().expect("no holder panics").insert(restart, solution.clone());
        }
    }

    /// Computes the cosine similarity of each column of `best.u` with its matched column in each stored solution. The
    /// result has a row per solution, except the most similar one, which is taken to be `best` itself.
    pub fn compute_similarities(self, best: &Factors) -> Array2<f64> {
        let cosines = |solution: Factors| {
            let order = best.match_components(&solution, 0);
            let cosine = |(k, &matched): (usize, &usize)| {
                let best_column = best.u.column(k);
                let matched_column = solution.u.column(matched);
                best_column.dot(&matched_column)
                    / (best_column.dot(&best_column) * matched_column.dot(&matched_column))
                        .sqrt()
                        .max(f64::MIN_POSITIVE)
            };
            Vec::from_iter(order.iter().enumerate().map(cosine))
        };
        let mut rows: Vec<_> =
            self.0.into_inner().expect("no holder panics").into_values().map(cosines).collect();
        // The most similar solution is the best restart itself.
        let closest =
            (0..rows.len()).max_by(|&a, &b| rows[a].iter().sum::<f64>().total_cmp(&rows[b].iter().sum()));
        closest.map(|index| rows.remove(index));
        Array2::from_shape_fn((rows.len(), best.rank()), |(restart, k)| rows[restart][k])
    }
}
