//! Exact row reduction: incremental Gaussian elimination on dense vectors, or on polynomials as sparse vectors.

use super::budget::{BudgetResult, StepBudget};
use super::monomial::Monomial;
use super::number::Number;
use super::polynomial::Polynomial;
use std::collections::HashMap;
use std::hash::Hash;

/// A vector over the rationals that [`Echelon`] can reduce.
pub trait EchelonRow {
    /// The index of a coordinate.
    type Coordinate: Eq + Hash;

    /// The first non-zero entry in a fixed order of the coordinates, or `None` for the zero vector.
    fn find_leading_entry(&self) -> Option<(Self::Coordinate, &Number)>;

    /// Computes `self −= multiple · row`, where `pivot` is the leading coordinate of `row`.
    fn eliminate(&mut self, pivot: &Self::Coordinate, multiple: &Number, row: &Self);

    /// The steps that one row operation on this vector is charged.
    fn row_operation_cost(&self) -> u64;
}

impl EchelonRow for Polynomial {
    type Coordinate = Monomial;

    fn find_leading_entry(&self) -> Option<(Monomial, &Number)> {
        self.terms().last().map(|(monomial, coefficient)| (monomial.clone(), coefficient))
    }

    fn eliminate(&mut self, _: &Monomial, multiple: &Number, row: &Self) {
        *self = &*self - &row.scale(multiple);
    }

    fn row_operation_cost(&self) -> u64 {
        self.cost()
    }
}

/// Dense vectors. All those in one [`Echelon`] must have the same length.
impl EchelonRow for Vec<Number> {
    type Coordinate = usize;

    fn find_leading_entry(&self) -> Option<(usize, &Number)> {
        self.iter().enumerate().find(|(_, entry)| !entry.is_zero())
    }

    fn eliminate(&mut self, &pivot: &usize, multiple: &Number, row: &Self) {
        subtract_multiple(&mut self[pivot..], multiple, &row[pivot..]);
    }

    /// Dense reductions are not charged: the callers' limits on the dimension bound their time.
    fn row_operation_cost(&self) -> u64 {
        0
    }
}

/// Linearly independent rows in echelon form, indexed by their pivots (leading coordinates).
///
/// Each row has a label, a polynomial that undergoes the same row operations, like the right half of an augmented
/// matrix. If input k is labelled with variable k, a label gives its row as a linear combination of the inputs.
pub struct Echelon<Row: EchelonRow> {
    /// Each row with its entry at the pivot and its label.
    rows: HashMap<Row::Coordinate, (Row, Number, Polynomial)>,
}

impl<Row: EchelonRow> Default for Echelon<Row> {
    fn default() -> Self {
        Self { rows: HashMap::new() }
    }
}

impl<Row: EchelonRow> Echelon<Row> {
    /// The dimension of the span of the inserted vectors.
    pub fn rank(&self) -> usize {
        self.rows.len()
    }

    /// Subtracts multiples of the rows from `vector` until its leading coordinate is not a pivot. Returns the
    /// remainder, and `label` after the same row operations. The remainder is zero if and only if `vector` is in the
    /// span.
    pub fn reduce(
        &self,
        mut vector: Row,
        mut label: Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<(Row, Polynomial)> {
        while let Some((coordinate, entry)) = vector.find_leading_entry()
            && let Some((row, pivot_entry, row_label)) = self.rows.get(&coordinate)
        {
            budget.spend(vector.row_operation_cost() + label.cost())?;
            let multiple = entry / pivot_entry;
            vector.eliminate(&coordinate, &multiple, row);
            if !row_label.is_zero() {
                label = &label - &row_label.scale(&multiple);
            }
        }
        Ok((vector, label))
    }

    /// Adds `vector` if it is independent of the rows, and returns `None`. Otherwise returns the linear
    /// dependency: the label of the combination that is zero.
    pub fn insert(
        &mut self,
        vector: Row,
        label: Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<Polynomial>> {
        let (remainder, label) = self.reduce(vector, label, budget)?;
        let Some((pivot, entry)) = remainder.find_leading_entry() else { return Ok(Some(label)) };
        let pivot_entry = entry.clone();
        self.rows.insert(pivot, (remainder, pivot_entry, label));
        Ok(None)
    }
}

impl Echelon<Vec<Number>> {
    /// Extends the span by an unlabelled vector.
    pub fn extend_span(&mut self, vector: Vec<Number>) {
        self.insert(vector, Polynomial::default(), &mut StepBudget::unlimited())
            .expect("the budget is unlimited");
    }

    /// Whether `vector` is a linear combination of the rows.
    pub fn contains(&self, vector: Vec<Number>) -> bool {
        self.reduce(vector, Polynomial::default(), &mut StepBudget::unlimited())
            .is_ok_and(|(remainder, _)| remainder.find_leading_entry().is_none())
    }
}

/// Computes the rank of the matrix with these rows, which must have the same length.
pub fn compute_rank(rows: impl IntoIterator<Item = Vec<Number>>) -> usize {
    let mut echelon = Echelon::default();
    rows.into_iter().for_each(|row| echelon.extend_span(row));
    echelon.rank()
}

/// Computes `target −= multiple · row`, skipping zeros.
pub(super) fn subtract_multiple(target: &mut [Number], multiple: &Number, row: &[Number]) {
    if multiple.is_zero() {
        return;
    }
    for (target, entry) in target.iter_mut().zip(row).filter(|(_, entry)| !entry.is_zero()) {
        *target = &*target - &(multiple * entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rank_counts_independent_rows() {
        let rank = |rows: [[i64; 3]; 3]| compute_rank(rows.map(|row| row.map(Number::from_integer).to_vec()));
        assert_eq!(rank([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), 2);
        assert_eq!(rank([[0, 2, 3], [4, 5, 6], [7, 8, 9]]), 3);
        assert_eq!(rank([[0; 3]; 3]), 0);
    }

    #[test]
    fn dependent_polynomial_gives_its_linear_dependency() {
        let [x, y, z] = [0, 1, 2].map(Polynomial::variable);
        let budget = &mut StepBudget::unlimited();
        let mut echelon = Echelon::default();
        assert_eq!(echelon.insert(&x + &y, x.clone(), budget), Ok(None));
        assert_eq!(echelon.insert(&x - &y, y.clone(), budget), Ok(None));
        // The third input, x, is the mean of the first two.
        let expected = &z - &(&x + &y).scale(&Number::HALF);
        assert_eq!(echelon.insert(x, z, budget), Ok(Some(expected)));
    }
}
