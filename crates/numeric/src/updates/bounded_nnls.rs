//! Non-negative least squares with upper bounds on the fit: minimise ‖x − Ab‖² over b ≥ 0 with Ab ≤ u.
//!
//! With slack variables s = u − Ab every constraint says that a variable is non-negative, so [`ActiveSet`] solves
//! it. It starts at b = 0, so the linear systems are only as large as the support of b, and A may have
//! dependent columns.

use crate::random::Rng;
use ndarray::{Array1, Array2, ArrayView1};
use nmf_linalg::{ActiveSet, ActiveSetProblem, solve_linear_system};
use rand::{RngExt, SeedableRng};

/// The tolerances of one attempt, for columns and targets of unit norm.
#[derive(Clone, Copy)]
struct QpTolerances {
    /// A Lagrange multiplier above −`optimality` counts as non-negative.
    optimality: f64,
    /// The bounds are raised by distinct amounts of about this size, which removes degenerate vertices.
    perturbation: f64,
}

/// On nearly dependent columns rounding can make the method cycle. The next, looser tolerances are then tried.
const TOLERANCE_SCHEDULE: [QpTolerances; 4] = [
    QpTolerances { optimality: 1e-13, perturbation: 1e-11 },
    QpTolerances { optimality: 1e-11, perturbation: 1e-10 },
    QpTolerances { optimality: 1e-9, perturbation: 1e-9 },
    QpTolerances { optimality: 1e-7, perturbation: 1e-8 },
];

/// The columns of A, each scaled to norm 1 unless it is zero.
pub(super) struct NormalizedColumns {
    /// One column of A in each row.
    pub vectors: Array2<f64>,
    /// The norms before scaling.
    pub norms: Array1<f64>,
    /// The inner products of the scaled columns.
    pub gram: Array2<f64>,
}

/// A vector x to be fitted, and the constraints on its fit.
pub(super) struct NnlsTarget<'a> {
    /// Aᵀx.
    pub correlations: ArrayView1<'a, f64>,
    /// The columns of A that may have a non-zero weight.
    pub allowed_columns: Vec<usize>,
    /// Each bounded row with its entry of u, which is positive.
    pub upper_bounds: Vec<(usize, f64)>,
}

/// Σ weight · row, over the (row, weight) pairs in `terms`.
pub(super) fn combine_rows(rows: &Array2<f64>, terms: impl IntoIterator<Item = (usize, f64)>) -> Array1<f64> {
    let mut sum = Array1::zeros(rows.ncols());
    terms.into_iter().for_each(|(row, weight)| sum.scaled_add(weight, &rows.row(row)));
    sum
}

impl NormalizedColumns {
    pub fn new(matrix: &Array2<f64>) -> Self {
        let mut vectors = matrix.t().as_standard_layout().into_owned();
        let norms = Array1::from_iter(vectors.rows().into_iter().map(|row| row.dot(&row).sqrt()));
        for (mut row, &norm) in vectors.rows_mut().into_iter().zip(&norms) {
            row *= if norm > 0.0 { norm.recip() } else { 0.0 };
        }
        Self { gram: vectors.dot(&vectors.t()), vectors, norms }
    }

    /// The (column, weight) pairs of the support of a b that satisfies the Karush–Kuhn–Tucker (KKT) conditions for
    /// `target`. The weights apply to the scaled columns. `None` if the method fails at every tolerance.
    pub fn solve_nnls(&self, target: &NnlsTarget) -> Option<Vec<(usize, f64)>> {
        TOLERANCE_SCHEDULE.into_iter().find_map(|tolerances| self.solve_with_tolerances(target, tolerances))
    }

    /// Makes one attempt of `solve_nnls`. Returns `None` on a singular KKT system, or at the iteration limit.
    fn solve_with_tolerances(
        &self,
        target: &NnlsTarget,
        tolerances: QpTolerances,
    ) -> Option<Vec<(usize, f64)>> {
        let mut rng = Rng::seed_from_u64(0);
        let perturb = |&(row, bound): &(usize, f64)| {
            (row, bound + tolerances.perturbation * rng.random_range(1.0..2.0))
        };
        let bounds = Vec::from_iter(target.upper_bounds.iter().map(perturb));
        let mut state = ActiveSet::default();
        let initial_weights = std::iter::repeat_n(0.0, target.allowed_columns.len());
        state.reset(initial_weights.chain(bounds.iter().map(|&(_, bound)| bound)));
        let mut problem = SlackProblem { columns: self, target, tolerances, bounds, multipliers: Vec::new() };
        let converged = state.minimize(&mut problem, 100 + 20 * state.point().len()).ok()?;
        converged.then(|| problem.iter_support(&state).collect())
    }
}

/// The problem in standard form. Its variables are the allowed columns' weights, then one slack for each bound.
struct SlackProblem<'a, 'b> {
    columns: &'a NormalizedColumns,
    target: &'a NnlsTarget<'b>,
    tolerances: QpTolerances,
    /// The target's upper bounds, perturbed.
    bounds: Vec<(usize, f64)>,
    /// The row and the Lagrange multiplier of each active bound in the last subproblem.
    multipliers: Vec<(usize, f64)>,
}

/// Rounding has made the KKT system singular.
struct SingularKktSystem;

impl SlackProblem<'_, '_> {
    /// The (column, weight) pairs of the free weights.
    fn iter_support(&self, state: &ActiveSet) -> impl Iterator<Item = (usize, f64)> {
        let free_variables = state.free_variables().iter();
        free_variables.filter_map(|&variable| {
            Some((*self.target.allowed_columns.get(variable)?, state.point()[variable]))
        })
    }

    /// The (row, bound) pair of a slack variable; `None` for a weight.
    fn get_bound(&self, variable: usize) -> Option<(usize, f64)> {
        variable.checked_sub(self.target.allowed_columns.len()).map(|index| self.bounds[index])
    }

    /// The optimal weights of `free_columns` with the (row, bound) pairs of `active_bounds` as equalities, then
    /// those bounds' multipliers. `None` if the system is singular.
    fn solve_kkt_system(&self, free_columns: &[usize], active_bounds: &[(usize, f64)]) -> Option<Vec<f64>> {
        let NormalizedColumns { vectors, gram, .. } = self.columns;
        let column_count = free_columns.len();
        let size = column_count + active_bounds.len();
        let mut augmented = Array2::zeros((size, size + 1));
        for (i, &column) in free_columns.iter().enumerate() {
            for (j, &other) in free_columns.iter().enumerate() {
                augmented[(i, j)] = gram[(column, other)];
            }
            for (j, &(row, _)) in (column_count..).zip(active_bounds) {
                augmented[(i, j)] = vectors[(column, row)];
                augmented[(j, i)] = vectors[(column, row)];
            }
            augmented[(i, size)] = self.target.correlations[column];
        }
        for (i, &(_, bound)) in (column_count..).zip(active_bounds) {
            augmented[(i, size)] = bound;
        }
        solve_linear_system(augmented)
    }
}

impl ActiveSetProblem for SlackProblem<'_, '_> {
    type Error = SingularKktSystem;

    /// Appends the optimal value of each free variable to `minimizer`, and stores the active bounds' multipliers.
    fn solve_subproblem(&mut self, state: &ActiveSet, minimizer: &mut Vec<f64>) -> Result<(), Self::Error> {
        let free_columns = Vec::from_iter(self.iter_support(state).map(|(column, _)| column));
        let active_bounds =
            Vec::from_iter(state.held_variables().filter_map(|variable| self.get_bound(variable)));
        let solution = self.solve_kkt_system(&free_columns, &active_bounds).ok_or(SingularKktSystem)?;
        let (weights, multipliers) = solution.split_at(free_columns.len());
        self.multipliers.clear();
        self.multipliers.extend(active_bounds.iter().map(|&(row, _)| row).zip(multipliers.iter().copied()));

        let fitted =
            combine_rows(&self.columns.vectors, free_columns.iter().copied().zip(weights.iter().copied()));
        let slack_tolerance = self.tolerances.perturbation / 100.0;
        let mut weights = weights.iter();
        minimizer.extend(state.free_variables().iter().map(|&variable| match self.get_bound(variable) {
            Some((row, bound)) if fitted[row] > bound + slack_tolerance => bound - fitted[row],
            Some((row, bound)) => (bound - fitted[row]).max(0.0),
            None => *weights.next().expect("a weight for each free column"),
        }));
        // At a vertex the step is zero, so only rounding can make a variable negative.
        if active_bounds.len() >= free_columns.len() {
            minimizer.iter_mut().for_each(|value| *value = value.max(0.0));
        }
        Ok(())
    }

    /// Selects the variable with the most negative reduced gradient, which for a slack is its bound's multiplier.
    /// Returns `None` if no reduced gradient is negative beyond the optimality tolerance.
    fn select_entering_variable(&mut self, state: &ActiveSet) -> Result<Option<usize>, Self::Error> {
        let NormalizedColumns { vectors, gram, .. } = self.columns;
        let gradient = combine_rows(gram, self.iter_support(state)) - self.target.correlations;
        let held_columns =
            state.held_variables().map_while(|variable| self.target.allowed_columns.get(variable));
        let column_gradients = held_columns.map(|&column| {
            let bound_terms =
                self.multipliers.iter().map(|&(row, multiplier)| multiplier * vectors[(column, row)]);
            gradient[column] + bound_terms.sum::<f64>()
        });
        let slack_gradients = self.multipliers.iter().map(|&(_, multiplier)| multiplier);
        let scale = 1.0 + slack_gradients.clone().map(f64::abs).sum::<f64>();
        let candidates = state.held_variables().zip(column_gradients.chain(slack_gradients));
        let steepest = candidates.min_by(|a, b| a.1.total_cmp(&b.1));
        let threshold = -self.tolerances.optimality * scale;
        Ok(steepest.filter(|&(_, gradient)| gradient < threshold).map(|(variable, _)| variable))
    }
}
