//! The leading singular triplets of a small dense matrix.

use crate::eigen::{Eigenpairs, compute_leading_eigenpairs};
use crate::householder::orthonormalize_columns;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use std::f64::consts::SQRT_2;

/// A ≈ `left` · diag(`values`) · `right`ᵀ.
#[derive(Clone, Debug)]
pub struct TruncatedSvd {
    /// The left singular vectors, as columns.
    pub left: Array2<f64>,
    /// The singular values, in decreasing order.
    pub values: Array1<f64>,
    /// The right singular vectors, as columns.
    pub right: Array2<f64>,
}

/// The `max_count` largest singular values and their vectors, or all if there are fewer. The vectors of a value
/// at the level of rounding error are arbitrary. `None` where [`compute_leading_eigenpairs`] fails.
pub fn compute_leading_singular_triplets(matrix: ArrayView2<f64>, max_count: usize) -> Option<TruncatedSvd> {
    let size = matrix.ncols();
    if matrix.nrows() < size {
        let TruncatedSvd { left, values, right } = compute_leading_singular_triplets(matrix.t(), max_count)?;
        return Some(TruncatedSvd { left: right, values, right: left });
    }
    // With A = QR, the matrix with rows (0, R) and (Rᵀ, 0) has the eigenvalues ±σ and the eigenvectors
    // (Qᵀu, ±v)/√2. Unlike AᵀA, it keeps the singular values below 10⁻⁸ σ₁.
    let basis = orthonormalize_columns(matrix);
    let mut symmetric = Array2::zeros((2 * size, 2 * size));
    let (_, mut upper_right) = symmetric.view_mut().split_at(Axis(0), size).0.split_at(Axis(1), size);
    upper_right.assign(&basis.t().dot(&matrix));
    let count = max_count.min(size);
    let Eigenpairs { values, vectors } = compute_leading_eigenpairs(symmetric.view(), count)?;
    let (left, right) = vectors.view().split_at(Axis(0), size);
    Some(TruncatedSvd {
        left: basis.dot(&left) * SQRT_2,
        values: values.iter().take(count).map(|value| value.max(0.0)).collect(),
        right: &right * SQRT_2,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, assert_orthonormal_columns, draw_matrix};
    use ndarray::array;

    #[test]
    fn all_triplets_reproduce_the_matrix() {
        for shape in [(1, 1), (4, 4), (30, 7), (5, 40)] {
            let matrix = draw_matrix(shape, 1);
            let svd = compute_leading_singular_triplets(matrix.view(), usize::MAX).unwrap();
            assert_orthonormal_columns(&svd.left);
            assert_orthonormal_columns(&svd.right);
            assert_close(&(&svd.left * &svd.values).dot(&svd.right.t()), &matrix, 1e-13);
        }
    }

    #[test]
    fn small_singular_values_are_resolved() {
        let [left, right] = [9, 6].map(|size| orthonormalize_columns(draw_matrix((size, 3), 1).view()));
        let matrix = (left * array![1e-12, 1.0, 1e-6]).dot(&right.t());
        let values = compute_leading_singular_triplets(matrix.view(), 4).unwrap().values;
        assert!((values - array![1.0, 1e-6, 1e-12, 0.0]).iter().all(|error| error.abs() < 1e-14));
    }
}
