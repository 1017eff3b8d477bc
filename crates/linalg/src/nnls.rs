//! Non-negative least squares (NNLS) through the normal equations.

use crate::active_set::{ActiveSet, ActiveSetProblem};
use crate::cholesky::Cholesky;
use std::convert::Infallible;

/// A gradient entry below this fraction of its entry of Aᵀb may be rounding error.
pub const GRADIENT_TOLERANCE: f64 = 1e-14;
/// The relative damping of [`NnlsSolver`], which keeps its steps finite where columns are dependent.
const DAMPING: f64 = 1e-12;

/// The Cholesky factor of the Gram matrix G = AᵀA on the free variables, updated as those change.
#[derive(Clone, Debug, Default)]
pub struct NormalEquations {
    /// The variable of each row of the factor.
    variables: Vec<usize>,
    factor: Cholesky,
    column_buffer: Vec<f64>,
}

impl NormalEquations {
    /// Updates the factor to the free variables of `state`. Each new variable k reads `gram(k, l)` for itself
    /// and the variables l before it, and has `damping` · `gram(k, k)` added to its pivot.
    pub fn update(&mut self, state: &ActiveSet, gram: impl Fn(usize, usize) -> f64, damping: f64) {
        for (position, &variable) in state.free_variables().iter().enumerate() {
            while self.variables.get(position).is_some_and(|&factorized| factorized != variable) {
                self.remove(position);
            }
            if position == self.variables.len() {
                self.variables.push(variable);
                self.column_buffer.clear();
                self.column_buffer.extend(self.variables.iter().map(|&other| gram(variable, other)));
                self.factor.push_column(&mut self.column_buffer, damping);
            }
        }
        for position in (state.free_variables().len()..self.variables.len()).rev() {
            self.remove(position);
        }
    }

    /// Overwrites the negative gradient Aᵀ(b − Ax) on the free variables with the Newton step from x.
    pub fn solve(&self, negative_gradient: &mut [f64]) {
        self.factor.solve(negative_gradient);
    }

    /// Removes the variable at `position` in `variables`, and its row and column of the factor.
    fn remove(&mut self, position: usize) {
        self.variables.remove(position);
        self.factor.remove_column(position);
    }

    fn clear(&mut self) {
        self.variables.clear();
        self.factor.clear();
    }
}

/// Minimises ‖Ax − b‖² over x ≥ 0, given AᵀA and Aᵀb. It reuses its memory from one problem to the next.
#[derive(Clone, Debug, Default)]
pub struct NnlsSolver {
    state: ActiveSet,
    equations: NormalEquations,
}

impl NnlsSolver {
    /// Overwrites the non-negative starting `point` with the minimiser. `gram` gives the entries of AᵀA, and
    /// `correlations` is Aᵀb. A variable whose column of A is zero keeps its value. If the iteration limit is reached,
    /// `point` is the last iterate, and no error is reported.
    pub fn solve(&mut self, gram: impl Fn(usize, usize) -> f64, correlations: &[f64], point: &mut [f64]) {
        self.equations.clear();
        let mut problem = GramProblem { gram, correlations, equations: &mut self.equations };
        self.state.reset(
            point.iter().enumerate().map(|(k, &value)| if problem.has_effect(k) { value } else { 0.0 }),
        );
        let Ok(_) = self.state.minimize(&mut problem, 10 + 4 * point.len());
        for (variable, value) in point.iter_mut().enumerate() {
            if problem.has_effect(variable) {
                *value = self.state.point()[variable];
            }
        }
    }
}

/// An NNLS problem given by AᵀA and Aᵀb.
struct GramProblem<'a, G> {
    gram: G,
    correlations: &'a [f64],
    equations: &'a mut NormalEquations,
}

impl<G: Fn(usize, usize) -> f64> GramProblem<'_, G> {
    /// Whether the variable's column of A is not zero.
    fn has_effect(&self, variable: usize) -> bool {
        (self.gram)(variable, variable) > f64::MIN_POSITIVE
    }

    /// One entry of Aᵀ(b − Ax).
    fn compute_negative_gradient(&self, state: &ActiveSet, variable: usize) -> f64 {
        let terms =
            state.free_variables().iter().map(|&other| (self.gram)(variable, other) * state.point()[other]);
        self.correlations[variable] - terms.sum::<f64>()
    }
}

impl<G: Fn(usize, usize) -> f64> ActiveSetProblem for GramProblem<'_, G> {
    type Error = Infallible;

    /// Takes a Newton step from the current point, so that the damping biases only the step.
    fn solve_subproblem(&mut self, state: &ActiveSet, minimizer: &mut Vec<f64>) -> Result<(), Infallible> {
        let free_variables = state.free_variables();
        self.equations.update(state, &self.gram, DAMPING);
        minimizer
            .extend(free_variables.iter().map(|&variable| self.compute_negative_gradient(state, variable)));
        self.equations.solve(minimizer);
        minimizer
            .iter_mut()
            .zip(free_variables)
            .for_each(|(step, &variable)| *step += state.point()[variable]);
        Ok(())
    }

    /// Selects the variable that lowers the objective most when it moves alone.
    fn select_entering_variable(&mut self, state: &ActiveSet) -> Result<Option<usize>, Infallible> {
        let gains =
            state.held_variables().filter(|&variable| self.has_effect(variable)).filter_map(|variable| {
                let descent = self.compute_negative_gradient(state, variable);
                let is_significant = descent > GRADIENT_TOLERANCE * self.correlations[variable].abs();
                is_significant.then(|| (variable, descent * descent / (self.gram)(variable, variable)))
            });
        Ok(gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(variable, _)| variable))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{draw_low_rank_matrix, draw_matrix};
    use ndarray::{Array2, array, aview1};

    #[test]
    fn solution_satisfies_the_karush_kuhn_tucker_conditions() {
        let mut solver = NnlsSolver::default();
        let matrices =
            [draw_matrix((40, 25), 1), draw_matrix((12, 20), 2).abs(), draw_low_rank_matrix((30, 12), 4)];
        for (matrix, seed) in matrices.iter().cycle().zip(0..30) {
            let gram = matrix.t().dot(matrix);
            let correlations = matrix.t().dot(&draw_matrix((matrix.nrows(), 1), 10 + seed).column(0));
            for initial_value in [0.0, 1.0] {
                let mut point = vec![initial_value; matrix.ncols()];
                solver.solve(|k, l| gram[(k, l)], &correlations.to_vec(), &mut point);
                for (value, gradient) in point.iter().zip(gram.dot(&aview1(&point)) - &correlations) {
                    assert!(
                        *value >= 0.0 && gradient > -1e-9 && (value * gradient).abs() < 1e-9,
                        "seed {seed}"
                    );
                }
            }
        }
    }

    #[test]
    fn negative_unconstrained_value_is_held_at_zero() {
        let gram = array![[2.0, 1.0], [1.0, 2.0]];
        let mut point = [1.0, 1.0];
        NnlsSolver::default().solve(|k, l| gram[(k, l)], &[4.0, 1.0], &mut point);
        assert!((point[0] - 2.0).abs() < 1e-11 && point[1] == 0.0, "{point:?}");
    }

    #[test]
    fn variable_with_a_zero_column_keeps_its_value() {
        let gram = Array2::from_diag(&array![0.0, 1.0]);
        let mut point = [7.0, 0.0];
        NnlsSolver::default().solve(|k, l| gram[(k, l)], &[0.0, 3.0], &mut point);
        assert!(point[0] == 7.0 && (point[1] - 3.0).abs() < 1e-11, "{point:?}");
    }
}
