//! Gillis' preprocessing (JMLR 13, 2012): subtracts from each column the largest non-negative combination of the
//! others that keeps it non-negative. The result is sparser, so it has fewer factorisations.

use super::bounded_nnls::{NnlsTarget, NormalizedColumns, combine_rows};
use super::problem::check_factor;
use super::{Factors, LeastSquares};
use crate::matrix::Matrix;
use ndarray::{Array1, Array2};
use nmf_core::{Error, Progress, Result, Silent, require, require_parameter};
use rayon::prelude::*;

/// There is one quadratic program per column, each over all the other columns.
const MAX_COLUMNS: usize = 5_000;
/// The preprocessing works on a dense copy of the matrix.
const MAX_CELLS: usize = 50_000_000;
/// The residual of a unit column counts as zero below this norm, as rescaling would amplify its rounding error.
const MIN_RESIDUAL_NORM: f64 = 1e-7;
/// A residual entry of a unit column below this belongs to an active bound, and is set to zero.
const ZERO_TOLERANCE: f64 = 1e-10;
/// Two unit columns are multiples of each other if their inner product is within this of 1.
const COLLINEARITY_TOLERANCE: f64 = 1e-13;

/// A matrix X, prepared for Gillis' preprocessing and for refitting a factor to it afterwards.
///
/// ```
/// use nmf_numeric::{matrix::Matrix, updates::Gillis};
///
/// let matrix = Matrix::Dense(ndarray::array![[2.0, 1.0], [1.0, 2.0]]);
/// let reduced = Gillis::new(&matrix)?.reduced(0.0)?;
/// assert!((reduced[[0, 0]] - 1.5).abs() < 1e-9 && reduced[[0, 1]] == 0.0);
/// # Ok::<(), nmf_core::Error>(())
/// ```
pub struct Gillis {
    columns: NormalizedColumns,
}

fn non_convergence_error(column: usize) -> Error {
    Error::data(format!(
        "the quadratic program of column {} did not converge; columns may be too nearly dependent",
        column + 1
    ))
}

/// Builds the matrix that has these `columns`. Panics if there are none.
fn stack_columns(columns: &[Array1<f64>]) -> Array2<f64> {
    Array2::from_shape_fn((columns[0].len(), columns.len()), |(i, j)| columns[j][i])
}

impl Gillis {
    /// Rejects a matrix that is too large, or that [`LeastSquares::new`] rejects.
    pub fn new(matrix: &Matrix) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        require!(
            columns <= MAX_COLUMNS && rows.saturating_mul(columns) <= MAX_CELLS,
            TooLarge,
            "Gillis' preprocessing takes at most {MAX_COLUMNS} columns and {MAX_CELLS} cells, \
             and the matrix is {rows} × {columns}"
        );
        LeastSquares::new(matrix)?;
        Ok(Self { columns: NormalizedColumns::new(&matrix.to_dense()) })
    }

    /// P(X) = X(I − B). Column i of B minimises ‖Xᵢ − Xb‖² over b ≥ 0 with Xb ≤ Xᵢ + ε‖Xᵢ‖∞, and does not use Xᵢ or
    /// its multiples, which would cancel each other. ε is `epsilon`, which must be in the range 0 ≤ ε < 1. Entries
    /// of P(X) can be negative if ε > 0.
    pub fn reduced(&self, epsilon: f64) -> Result<Array2<f64>> {
        self.reduce_with_progress(epsilon, &Silent)
    }

    /// Computes P(X) as `reduced` does, checking `progress` for cancellation before each column.
    fn reduce_with_progress(&self, epsilon: f64, progress: &dyn Progress) -> Result<Array2<f64>> {
        require_parameter!(
            (0.0..1.0).contains(&epsilon),
            "epsilon" = epsilon,
            "must be at least 0 and less than 1"
        );
        // Collecting every result first makes the reported error independent of the number of threads.
        let results: Vec<_> = (0..self.columns.norms.len())
            .into_par_iter()
            .map(|index| progress.check_cancelled().and_then(|()| self.reduce_column(index, epsilon)))
            .collect();
        Ok(stack_columns(&results.into_iter().collect::<Result<Vec<_>>>()?))
    }

    /// Column `index` of P(X).
    fn reduce_column(&self, index: usize, epsilon: f64) -> Result<Array1<f64>> {
        let NormalizedColumns { vectors, norms, gram } = &self.columns;
        let column = vectors.row(index);
        let relaxation = epsilon * column.fold(0.0, |max: f64, &entry| max.max(entry));
        let (upper_bounds, zero_bounds): (Vec<_>, Vec<_>) =
            column.iter().map(|entry| entry + relaxation).enumerate().partition(|&(_, bound)| bound > 0.0);
        // An upper bound of zero excludes every column that is positive in its row.
        let is_allowed = |&other: &usize| {
            gram[[index, other]] > 0.0
                && gram[[index, other]] < 1.0 - COLLINEARITY_TOLERANCE
                && other != index
                && zero_bounds.iter().all(|&(row, _)| vectors[[other, row]] == 0.0)
        };
        let allowed_columns = (0..norms.len()).filter(is_allowed).collect();
        let target = NnlsTarget { correlations: gram.row(index), allowed_columns, upper_bounds };
        let support = self.columns.solve_nnls(&target).ok_or_else(|| non_convergence_error(index))?;
        let residual = &column - &combine_rows(vectors, support);
        if residual.dot(&residual).sqrt() < MIN_RESIDUAL_NORM {
            return Ok(Array1::zeros(residual.len()));
        }
        let feasible = residual.mapv_into(|entry| entry.max(-relaxation));
        Ok(feasible.mapv_into(|entry| if entry.abs() < ZERO_TOLERANCE { 0.0 } else { entry * norms[index] }))
    }

    /// The matrix to factorise: P(X) with negative entries set to zero, and columns rescaled to their norms in X.
    /// `epsilon` is as in `reduced`. It is an error if the result is all zero.
    pub fn preprocess(&self, epsilon: f64) -> Result<Matrix> {
        self.preprocess_with_progress(epsilon, &Silent)
    }

    /// As [`preprocess`](Self::preprocess), checking for cancellation before each column.
    pub fn preprocess_with_progress(&self, epsilon: f64, progress: &dyn Progress) -> Result<Matrix> {
        let mut reduced = self.reduce_with_progress(epsilon, progress)?.mapv_into(|entry| entry.max(0.0));
        for (mut column, original_norm) in reduced.columns_mut().into_iter().zip(&self.columns.norms) {
            let norm = column.dot(&column).sqrt();
            column *= if norm > 0.0 { original_norm / norm } else { 0.0 };
        }
        require!(
            reduced.iter().any(|&entry| entry > 0.0),
            Data,
            "Gillis' preprocessing reduces this matrix to zero: its columns are almost multiples of each other"
        );
        Ok(Matrix::Dense(reduced))
    }

    /// Fits H to the original X by non-negative least squares, with W fixed. Returns the factors and ‖X − WH‖².
    pub fn refit(&self, w: Array2<f64>) -> Result<(Factors, f64)> {
        let NormalizedColumns { vectors, norms, .. } = &self.columns;
        let (row_count, rank) = w.dim();
        require!(
            row_count == vectors.ncols(),
            Data,
            "W has {row_count} rows, but the matrix has {}",
            vectors.ncols()
        );
        check_factor("W", w.view())?;
        let basis = NormalizedColumns::new(&w);
        let correlations = vectors.dot(&basis.vectors.t());
        let mut h = Array2::zeros((rank, norms.len()));
        let mut error = 0.0;
        for (index, correlations) in correlations.rows().into_iter().enumerate() {
            let target =
                NnlsTarget { correlations, allowed_columns: (0..rank).collect(), upper_bounds: Vec::new() };
            let support = basis.solve_nnls(&target).ok_or_else(|| non_convergence_error(index))?;
            support.iter().for_each(|&(k, weight)| h[[k, index]] = weight * norms[index] / basis.norms[k]);
            let residual = &vectors.row(index) - &combine_rows(&basis.vectors, support);
            error += residual.dot(&residual) * norms[index].powi(2);
        }
        Ok((Factors { u: w, v: h }, error))
    }
}
