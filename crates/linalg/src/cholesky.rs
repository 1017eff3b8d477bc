//! The Cholesky factorisation A = RᵀR, with updates that add or remove a row and column of A.

use crate::vector::{Rotation, add_multiple, dot, into_row_major, subtract_combination};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayViewMut2, Axis};
use std::ops::Range;

/// The rows that are factorised between two matrix products.
const PANEL_ROWS: usize = 32;
/// Up to this size, packing the operands of a matrix product costs more than the product saves.
const MAX_UNBLOCKED_SIZE: usize = 96;

/// The upper triangular factor R of a symmetric matrix A = RᵀR. The default is that of the 0 × 0 matrix.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// A row-major square with `stride` rows. R is the upper triangle of its first `size` rows and columns.
    entries: Vec<f64>,
    stride: usize,
    size: usize,
}

impl Cholesky {
    /// Factorises a symmetric matrix, given by its upper triangle. `None` if it is not positive definite.
    pub fn factorize(matrix: Array2<f64>) -> Option<Self> {
        let mut factor = Self::from_unfactorized(matrix);
        let size = factor.size;
        let panel_rows = if size <= MAX_UNBLOCKED_SIZE { MAX_UNBLOCKED_SIZE } else { PANEL_ROWS };
        for first_row in (0..size).step_by(panel_rows) {
            let panel = first_row..size.min(first_row + panel_rows);
            if first_row > 0 {
                factor.subtract_earlier_panels(panel.clone());
            }
            for row in panel {
                let pivot = factor.eliminate_row(first_row..row);
                if !(pivot > 0.0 && pivot.is_finite()) {
                    return None;
                }
                factor.normalize_row(row, pivot.sqrt());
            }
        }
        Some(factor)
    }

    /// Factorises a positive semidefinite matrix, given by its upper triangle.
    ///
    /// A row is *dependent* if its pivot is at most `tolerance` times its diagonal entry. Its pivot is then made
    /// infinite, so that [`solve`](Self::solve) drops its equation and sets its unknown to zero.
    pub fn factorize_semidefinite(matrix: Array2<f64>, tolerance: f64) -> Self {
        let mut factor = Self::from_unfactorized(matrix);
        for row in 0..factor.size {
            let min_pivot = tolerance * factor.row(row)[0].abs();
            let pivot = factor.eliminate_row(0..row);
            factor.normalize_row(row, if pivot > min_pivot { pivot.sqrt() } else { f64::INFINITY });
        }
        factor
    }

    /// Whether [`factorize_semidefinite`](Self::factorize_semidefinite) found `row` dependent on earlier rows.
    pub fn is_dependent(&self, row: usize) -> bool {
        self.row(row)[0].is_infinite()
    }

    /// Overwrites the right-hand side b with the solution x of Ax = b.
    pub fn solve(&self, vector: &mut [f64]) {
        assert_eq!(vector.len(), self.size, "the right-hand side must have one entry per row");
        self.solve_lower(vector);
        for index in (0..self.size).rev() {
            let row = self.row(index);
            vector[index] = (vector[index] - dot(&row[1..], &vector[index + 1..])) / row[0];
        }
    }

    /// Updates the factor for a new last column of A, which ends in its diagonal entry and is overwritten.
    /// `damping` times that entry is added to the pivot, which keeps it positive for a dependent column.
    pub(crate) fn push_column(&mut self, column: &mut [f64], damping: f64) {
        let size = self.size;
        if size == self.stride {
            self.grow();
        }
        let (above, diagonal) = column.split_at_mut(size);
        self.solve_lower(above);
        diagonal[0] = ((diagonal[0] - dot(above, above)).max(0.0) + damping * diagonal[0]).sqrt();
        for (row, &entry) in column.iter().enumerate() {
            self.entries[row * self.stride + size] = entry;
        }
        self.size += 1;
    }

    /// Updates the factor for the removal of row and column `index` of A.
    pub(crate) fn remove_column(&mut self, index: usize) {
        for (row, entries) in self.entries.chunks_exact_mut(self.stride).take(self.size).enumerate() {
            let first_moved = row.max(index + 1);
            entries.copy_within(first_moved..self.size, first_moved - 1);
        }
        self.size -= 1;
        // The later columns now have one entry below the diagonal, which Givens rotations eliminate.
        for row in index..self.size {
            let (upper, lower) = self.entries[row * self.stride..].split_at_mut(self.stride);
            let (rotation, _) = Rotation::eliminate(upper[row], lower[row]);
            rotation.apply(&mut upper[row..self.size], &mut lower[row..self.size]);
        }
    }

    /// Resets the factor to size 0, and keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.size = 0;
    }

    /// Takes over the entries of A, to be factorised in place.
    fn from_unfactorized(matrix: Array2<f64>) -> Self {
        assert!(matrix.is_square(), "a Cholesky factorisation needs a square matrix, not {:?}", matrix.dim());
        let size = matrix.nrows();
        Self { entries: into_row_major(matrix), stride: size, size }
    }

    /// Row `index` of R, from the diagonal on.
    #[inline]
    fn row(&self, index: usize) -> &[f64] {
        &self.entries[index * self.stride..][index..self.size]
    }

    /// Subtracts from the `panel` rows the contribution of all rows above them, in one matrix product.
    fn subtract_earlier_panels(&mut self, panel: Range<usize>) {
        let matrix = ArrayViewMut2::from_shape((self.size, self.size), &mut self.entries).expect("a square");
        let (_, trailing_columns) = matrix.split_at(Axis(1), panel.start);
        let (finished, unfinished) = trailing_columns.split_at(Axis(0), panel.start);
        let (mut panel_rows, _) = unfinished.split_at(Axis(0), panel.len());
        let (multipliers, _) = finished.view().split_at(Axis(1), panel.len());
        general_mat_mul(-1.0, &multipliers.t(), &finished, 1.0, &mut panel_rows);
    }

    /// Subtracts the contribution of the `finished` rows from the row after them, and returns its pivot.
    fn eliminate_row(&mut self, finished: Range<usize>) -> f64 {
        let (above, current) = self.entries.split_at_mut(finished.end * self.stride);
        let target = &mut current[finished.end..self.size];
        subtract_combination(target, finished.len(), |k| {
            let source = &above[(finished.start + k) * self.stride + finished.end..];
            (source[0], source)
        });
        target[0]
    }

    /// Sets the diagonal entry of `row`, and divides the rest of the row by it.
    fn normalize_row(&mut self, row: usize, diagonal: f64) {
        let entries = &mut self.entries[row * self.stride..][row..self.size];
        let inverse = diagonal.recip();
        entries.iter_mut().for_each(|entry| *entry *= inverse);
        entries[0] = diagonal;
    }

    /// Overwrites b with the solution y of Rᵀy = b, by forward substitution.
    fn solve_lower(&self, vector: &mut [f64]) {
        for index in 0..self.size {
            let row = self.row(index);
            let value = vector[index] / row[0];
            vector[index] = value;
            add_multiple(&mut vector[index + 1..], -value, &row[1..]);
        }
    }

    /// Doubles the number of rows and columns that the storage can hold, to at least 8.
    fn grow(&mut self) {
        let stride = (2 * self.stride).max(8);
        let mut entries = vec![0.0; stride * stride];
        for row in 0..self.size {
            entries[row * stride..][row..self.size].copy_from_slice(self.row(row));
        }
        *self = Self { entries, stride, size: self.size };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, draw_matrix};
    use ndarray::{Array1, array};

    fn draw_positive_definite(size: usize) -> Array2<f64> {
        let columns = draw_matrix((2 * size, size), 1);
        columns.t().dot(&columns)
    }

    /// The matrix RᵀR, where R is `factor`.
    fn reconstruct(factor: &Cholesky) -> Array2<f64> {
        let entry = |(i, j): (usize, usize)| if i <= j { factor.row(i)[j - i] } else { 0.0 };
        let upper = Array2::from_shape_fn((factor.size, factor.size), entry);
        upper.t().dot(&upper)
    }

    #[test]
    fn factor_reproduces_the_matrix_from_its_upper_triangle() {
        for size in [0, 1, 2, 7, 33, MAX_UNBLOCKED_SIZE, MAX_UNBLOCKED_SIZE + 1, 150] {
            let matrix = draw_positive_definite(size);
            let upper =
                Array2::from_shape_fn((size, size), |(i, j)| if i <= j { matrix[(i, j)] } else { f64::NAN });
            assert_close(&reconstruct(&Cholesky::factorize(upper.clone()).unwrap()), &matrix, 1e-12);
            assert_close(&reconstruct(&Cholesky::factorize_semidefinite(upper, 1e-15)), &matrix, 1e-12);
        }
    }

    #[test]
    fn solve_inverts_the_product() {
        let matrix = draw_positive_definite(21);
        let expected = Array1::linspace(-1.0, 1.0, 21);
        let mut actual = matrix.dot(&expected).to_vec();
        Cholesky::factorize(matrix).unwrap().solve(&mut actual);
        assert!(actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-12));
    }

    #[test]
    fn matrix_that_is_not_positive_definite_is_rejected() {
        for off_diagonal in [1.0, 2.0, f64::NAN] {
            assert!(Cholesky::factorize(array![[1.0, off_diagonal], [off_diagonal, 1.0]]).is_none());
        }
    }

    #[test]
    fn dependent_equation_is_dropped() {
        let matrix = array![[1.0, 2.0, 0.0], [2.0, 4.0, 0.0], [0.0, 0.0, 4.0]];
        let factor = Cholesky::factorize_semidefinite(matrix, 1e-15);
        assert_eq!([0, 1, 2].map(|row| factor.is_dependent(row)), [false, true, false]);
        let mut vector = [3.0, 6.0, 8.0];
        factor.solve(&mut vector);
        assert_eq!(vector, [3.0, 0.0, 2.0]);
    }

    #[test]
    fn updates_give_the_factor_of_the_submatrix() {
        let matrix = draw_positive_definite(20);
        let mut factor = Cholesky::default();
        for column in 0..20 {
            factor.push_column(&mut matrix.column(column).to_vec()[..=column], 0.0);
        }
        let mut kept = Vec::from_iter(0..20);
        for index in [19, 0, 7, 7, 14] {
            factor.remove_column(index);
            kept.remove(index);
            assert_close(&reconstruct(&factor), &matrix.select(Axis(0), &kept).select(Axis(1), &kept), 1e-12);
        }
    }
}
