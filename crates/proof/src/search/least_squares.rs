//! Non-negative least squares in floating point, to select the few columns that an exact solution needs.

use super::semidefinite::FLOPS_PER_STEP;
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::simplex::SparseColumn;
use nmf_linalg::{ActiveSet, ActiveSetProblem, NormalEquations, add_multiple, dot};

/// A residual with at most this norm counts as zero.
const RESIDUAL_TOLERANCE: f64 = 1e-11;
/// A column is added only if the negative gradient exceeds this.
const MIN_NEGATIVE_GRADIENT: f64 = 1e-13;
/// The relative damping of the normal equations, at the level of their rounding error.
const DAMPING: f64 = 1e-15;
/// The second Newton step is iterative refinement. It recovers the accuracy that forming AᵀA loses.
const NEWTON_STEPS: usize = 2;

/// The (row, value) pairs of a sparse column.
type FloatColumn = Vec<(usize, f64)>;

/// Minimises ‖Ax − e₀‖ over x ≥ 0, where A is the equilibrated `columns` and e₀ the first unit vector.
/// Returns the support of x and the norm of the residual.
pub fn find_nearest_combination(
    columns: &[SparseColumn],
    row_count: usize,
    budget: &mut StepBudget,
) -> Result<(Vec<usize>, f64), BudgetExhausted> {
    let columns = equilibrate_columns(columns, row_count);
    let mut state = ActiveSet::default();
    state.reset(std::iter::repeat_n(0.0, columns.len()));
    let mut problem = SparseNnls {
        entry_count: columns.iter().map(Vec::len).sum(),
        columns,
        row_count,
        equations: NormalEquations::default(),
        has_new_column: false,
        residual_norm: f64::INFINITY,
        budget,
    };
    state.minimize(&mut problem, usize::MAX)?;
    Ok((state.free_variables().to_vec(), problem.residual_norm))
}

/// The problem of [`find_nearest_combination`]. It charges each iteration to the budget.
struct SparseNnls<'a> {
    columns: Vec<FloatColumn>,
    row_count: usize,
    entry_count: usize,
    equations: NormalEquations,
    /// Whether the next subproblem follows the addition of a column.
    has_new_column: bool,
    /// The norm of the residual when a column was last selected.
    residual_norm: f64,
    budget: &'a mut StepBudget,
}

impl SparseNnls<'_> {
    /// e₀ − Ax, where x has these `weights` on the free variables.
    fn compute_residual(&self, state: &ActiveSet, weights: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut residual = vec![0.0; self.row_count];
        residual[0] = 1.0;
        for (&variable, weight) in state.free_variables().iter().zip(weights) {
            self.columns[variable].iter().for_each(|&(row, entry)| residual[row] -= weight * entry);
        }
        residual
    }
}

impl ActiveSetProblem for SparseNnls<'_> {
    type Error = BudgetExhausted;

    fn solve_subproblem(&mut self, state: &ActiveSet, minimizer: &mut Vec<f64>) -> Result<(), Self::Error> {
        let free_variables = state.free_variables();
        let Some(&newest) = free_variables.last() else { return Ok(()) };
        if !std::mem::take(&mut self.has_new_column) {
            self.budget.spend((4 * self.row_count * (free_variables.len() + 1)) as u64 / FLOPS_PER_STEP)?;
        }
        // Columns are added one at a time, so only the newest can be missing from the factorisation.
        let mut newest_column = vec![0.0; self.row_count];
        self.columns[newest].iter().for_each(|&(row, entry)| newest_column[row] = entry);
        self.equations.update(state, |_, other| dot_sparse(&self.columns[other], &newest_column), DAMPING);

        minimizer.extend(free_variables.iter().map(|&variable| state.point()[variable]));
        for _ in 0..NEWTON_STEPS {
            let residual = self.compute_residual(state, minimizer.iter().copied());
            let mut step =
                Vec::from_iter(free_variables.iter().map(|&k| dot_sparse(&self.columns[k], &residual)));
            self.equations.solve(&mut step);
            add_multiple(minimizer, 1.0, &step);
        }
        Ok(())
    }

    /// Selects the column with the steepest gradient, unless the residual is zero or has stopped decreasing.
    fn select_entering_variable(&mut self, state: &ActiveSet) -> Result<Option<usize>, Self::Error> {
        let flops = 4 * self.entry_count + 8 * self.row_count * state.free_variables().len();
        self.budget.spend(flops as u64 / FLOPS_PER_STEP)?;
        let residual = self.compute_residual(state, state.free_variables().iter().map(|&k| state.point()[k]));
        let previous_norm = std::mem::replace(&mut self.residual_norm, dot(&residual, &residual).sqrt());
        if !(self.residual_norm > RESIDUAL_TOLERANCE && self.residual_norm < previous_norm) {
            return Ok(None);
        }
        self.has_new_column = true;
        let negative_gradient = state.held_variables().map(|k| (k, dot_sparse(&self.columns[k], &residual)));
        let steepest = negative_gradient.max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(steepest.filter(|&(_, value)| value > MIN_NEGATIVE_GRADIENT).map(|(variable, _)| variable))
    }
}

fn dot_sparse(column: &FloatColumn, vector: &[f64]) -> f64 {
    column.iter().map(|&(row, entry)| entry * vector[row]).sum()
}

/// Converts `columns` to floats, and scales rows and columns towards unit norm, which preserves the support of every
/// solution. Row 0 only has to be positive, so each of its entries is replaced by 1.
fn equilibrate_columns(columns: &[SparseColumn], row_count: usize) -> Vec<FloatColumn> {
    let to_floats =
        |column: &SparseColumn| column.iter().map(|(row, entry)| (*row, entry.to_f64())).collect();
    let mut columns: Vec<FloatColumn> = columns.iter().map(to_floats).collect();
    for _ in 0..3 {
        let mut row_maxima = vec![0.0_f64; row_count];
        columns.iter().flatten().for_each(|&(row, entry)| row_maxima[row] = row_maxima[row].max(entry.abs()));
        for column in &mut columns {
            column.iter_mut().for_each(|(row, entry)| *entry /= row_maxima[*row].sqrt());
            let norm = column.iter().filter(|(row, _)| *row > 0).map(|(_, x)| x * x).sum::<f64>().sqrt();
            column.iter_mut().for_each(|(row, entry)| *entry = if *row == 0 { 1.0 } else { *entry / norm });
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;
    use nmf_exact::number::Number;

    /// Runs `find_nearest_combination` on dense `columns`, and returns the sorted support and the residual norm.
    fn solve(columns: &[[i64; 3]]) -> (Vec<usize>, f64) {
        let to_sparse = |column: &[i64; 3]| {
            let nonzeros = column.iter().enumerate().filter(|(_, entry)| **entry != 0);
            nonzeros.map(|(row, &entry)| (row, Number::from_integer(entry))).collect()
        };
        let columns: Vec<SparseColumn> = columns.iter().map(to_sparse).collect();
        let (mut support, norm) = find_nearest_combination(&columns, 3, &mut StepBudget::new(1000)).unwrap();
        support.sort_unstable();
        (support, norm)
    }

    #[test]
    fn exact_combination_is_found_between_nearly_opposite_columns() {
        let (support, norm) = solve(&[[1, 10_000, 10_001], [0, -1, -1], [0, 1, 1], [0, -10_000, -10_002]]);
        assert!(support == [0, 1, 3] && norm < RESIDUAL_TOLERANCE, "{support:?}, {norm}");
    }

    #[test]
    fn infeasible_system_leaves_a_residual() {
        assert!(solve(&[[1, 1, 0], [1, 0, 1], [0, 1, -1]]).1 > 0.1);
    }
}
