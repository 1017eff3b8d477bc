//! Exact linear programming: the revised simplex method with the lexicographic rule, which cannot cycle.

use super::budget::{BudgetExhausted, StepBudget, estimate_cost};
use super::echelon::subtract_multiple;
use super::number::Number;
use std::cmp::Ordering;

/// The non-zero entries of a matrix column, as (row, value) pairs.
pub type SparseColumn = Vec<(usize, Number)>;

/// A basic feasible solution of {y ≥ 0 : A y = b}, where b ≥ 0 and A is the given columns followed by one slack column
/// for each row.
pub struct Simplex {
    columns: Vec<SparseColumn>,
    /// The basic column of each row.
    basis: Vec<usize>,
    /// Each row holds the value of its basic variable, followed by that row of the inverse basis matrix.
    tableau: Vec<Vec<Number>>,
}

/// Computes `duals · column`.
fn dot_sparse(duals: &[Number], column: &SparseColumn) -> Number {
    let used = column.iter().filter(|(row, _)| !duals[*row].is_zero());
    used.map(|(row, entry)| &duals[*row] * entry).sum()
}

impl Simplex {
    /// Starts from the all-slack basis. `limits` is b, and must be non-negative.
    pub fn new(mut columns: Vec<SparseColumn>, limits: &[Number]) -> Self {
        let row_count = limits.len();
        let basis = (columns.len()..columns.len() + row_count).collect();
        columns.extend((0..row_count).map(|row| vec![(row, Number::ONE)]));
        let mut tableau = vec![vec![Number::ZERO; 1 + row_count]; row_count];
        for (row, entries) in tableau.iter_mut().enumerate() {
            (entries[0], entries[1 + row]) = (limits[row].clone(), Number::ONE);
        }
        Self { columns, basis, tableau }
    }

    /// The given columns, followed by the slack columns.
    pub fn columns(&self) -> &[SparseColumn] {
        &self.columns
    }

    /// The non-zero coordinates of y, as (column, value) pairs.
    pub fn solution(&self) -> impl Iterator<Item = (usize, &Number)> {
        let values = self.tableau.iter().map(|row| &row[0]);
        self.basis.iter().copied().zip(values).filter(|(_, value)| !value.is_zero())
    }

    /// Computes the change of the objective per unit of `column`, given the dual solution `duals`.
    pub fn compute_reduced_cost(&self, column: usize, objective: &[Number], duals: &[Number]) -> Number {
        &objective[column] - &dot_sparse(duals, &self.columns[column])
    }

    /// Maximises `objective · y`, which must be bounded, by Dantzig's rule. Only columns in `allowed` may enter the
    /// basis. Returns the dual solution, for which no allowed column has a positive reduced cost.
    pub fn maximise(
        &mut self,
        objective: &[Number],
        allowed: &[usize],
        budget: &mut StepBudget,
    ) -> Result<Vec<Number>, BudgetExhausted> {
        let row_count = self.basis.len();
        // The objective value followed by the duals, in the layout of a tableau row.
        let mut objective_row = vec![Number::ZERO; 1 + row_count];
        for (row, &column) in self.tableau.iter().zip(&self.basis) {
            subtract_multiple(&mut objective_row, &-&objective[column], row);
        }
        let never_positive = objective.iter().all(|cost| cost.sign().is_le());
        let pricing_cost =
            estimate_cost(allowed.iter().flat_map(|&column| &self.columns[column]).map(|entry| &entry.1));
        loop {
            if never_positive && objective_row[0].is_zero() {
                return Ok(vec![Number::ZERO; row_count]);
            }
            budget.spend(
                pricing_cost.saturating_mul(estimate_cost(&objective_row)) / (1 + row_count as u64) / 2
                    + row_count as u64,
            )?;
            let reduced_costs = allowed
                .iter()
                .map(|&column| (self.compute_reduced_cost(column, objective, &objective_row[1..]), column));
            let best = reduced_costs.filter(|(cost, _)| cost.sign().is_gt()).min_by(|x, y| y.0.cmp(&x.0));
            let Some((cost, entering)) = best else { return Ok(objective_row.split_off(1)) };
            let row = self.pivot(entering, budget)?;
            subtract_multiple(&mut objective_row, &-cost, &self.tableau[row]);
        }
    }

    /// Brings the column `entering` into the basis by the lexicographic ratio test, and returns the index of the pivot
    /// row. Panics if the column can increase without bound.
    fn pivot(&mut self, entering: usize, budget: &mut StepBudget) -> Result<usize, BudgetExhausted> {
        let direction: Vec<_> =
            self.tableau.iter().map(|row| dot_sparse(&row[1..], &self.columns[entering])).collect();
        let by_ratio = |&x: &usize, &y: &usize| {
            let pairs =
                self.tableau[x].iter().zip(&self.tableau[y]).filter(|(p, q)| !(p.is_zero() && q.is_zero()));
            let mut orders = pairs.map(|(p, q)| (p * &direction[y]).cmp(&(q * &direction[x])));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        let blocking = (0..direction.len()).filter(|&row| direction[row].sign().is_gt());
        let leaving = blocking.min_by(by_ratio).expect("the objective is bounded");
        let cost = |entries: &[Number]| estimate_cost(entries.iter().filter(|entry| !entry.is_zero()));
        budget.spend(
            cost(&direction).saturating_mul(cost(&self.tableau[leaving]) + direction.len() as u64 / 8),
        )?;
        let pivot_row: Vec<_> =
            self.tableau[leaving].iter().map(|entry| entry / &direction[leaving]).collect();
        for (row, multiple) in self.tableau.iter_mut().zip(&direction) {
            subtract_multiple(row, multiple, &pivot_row);
        }
        (self.tableau[leaving], self.basis[leaving]) = (pivot_row, entering);
        Ok(leaving)
    }
}
