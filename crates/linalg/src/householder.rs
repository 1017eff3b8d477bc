//! Householder reflections, and the thin QR factorisation.
//!
//! A reflector is stored as the vector v of I − vvᵀ, so ‖v‖² = 2, or v = 0 for the identity. Matrices here hold
//! one vector in each row, so that every vector is contiguous.

use crate::vector::{add_multiple, dot};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

/// The reflectors that are applied together, by matrix products.
const BLOCK_SIZE: usize = 16;
/// With fewer vectors to reflect, the matrix products do not repay their overhead.
const MIN_BLOCKED_VECTORS: usize = 12;
/// A vector with a smaller squared norm counts as zero, in a matrix whose largest entry is 1.
const MIN_SQUARED_NORM: f64 = 1e-200;

/// The factor Q of the thin QR factorisation of a matrix with at least as many rows as columns.
///
/// Its columns are orthonormal even if the matrix is rank-deficient, and their span contains the matrix's.
pub fn orthonormalize_columns(matrix: ArrayView2<f64>) -> Array2<f64> {
    let (row_count, column_count) = matrix.dim();
    assert!(row_count >= column_count, "{column_count} columns of length {row_count} cannot be orthonormal");
    let (mut reflectors, _) = scale_to_unit_max(matrix.t());
    let block_starts = (0..column_count).step_by(BLOCK_SIZE);
    for start in block_starts.clone() {
        let trailing = trailing_submatrix(reflectors.view_mut(), start);
        let (mut block, later) = trailing.split_at(Axis(0), BLOCK_SIZE.min(column_count - start));
        factorize_block(block.view_mut());
        apply_block(block.view(), later);
    }

    // Q = H₁H₂⋯ applied to unit vectors. Reflector k leaves those before the k-th unchanged.
    let mut basis = Array2::zeros((column_count, row_count));
    basis.diag_mut().fill(1.0);
    for start in block_starts.rev() {
        let trailing = trailing_submatrix(reflectors.view_mut(), start);
        let (block, _) = trailing.split_at(Axis(0), BLOCK_SIZE.min(column_count - start));
        apply_reversed(block.view(), trailing_submatrix(basis.view_mut(), start));
    }
    basis.reversed_axes()
}

/// Returns a row-major copy of `matrix` divided by its largest magnitude, so that squares cannot overflow, and that
/// divisor, which is at least `f64::MIN_POSITIVE`.
pub(crate) fn scale_to_unit_max(matrix: ArrayView2<f64>) -> (Array2<f64>, f64) {
    let scale = matrix.fold(f64::MIN_POSITIVE, |max, entry| max.max(entry.abs()));
    let inverse = scale.recip();
    let mut scaled = Array2::zeros(matrix.dim());
    scaled.zip_mut_with(&matrix, |scaled, entry| *scaled = entry * inverse);
    (scaled, scale)
}

/// Overwrites `vector`, x, with the reflector that maps x to βe₁, and returns β = ±‖x‖. If ‖x‖² is below
/// `MIN_SQUARED_NORM`, both the reflector and β are zero.
pub(crate) fn make_reflector(vector: &mut [f64]) -> f64 {
    let squared_norm = dot(vector, vector);
    if squared_norm < MIN_SQUARED_NORM {
        vector.fill(0.0);
        return 0.0;
    }
    // The sign of β avoids cancellation in x₁ − β.
    let beta = -squared_norm.sqrt().copysign(vector[0]);
    vector[0] -= beta;
    let scale = (-beta * vector[0]).sqrt().recip();
    vector.iter_mut().for_each(|entry| *entry *= scale);
    beta
}

/// Applies the reflectors to each row of `vectors`, from the last reflector to the first.
pub(crate) fn apply_reversed(mut reflectors: ArrayView2<f64>, mut vectors: ArrayViewMut2<f64>) {
    reflectors.invert_axis(Axis(0));
    for block in reflectors.axis_chunks_iter(Axis(0), BLOCK_SIZE) {
        apply_block(block, vectors.view_mut());
    }
}

/// The view of `matrix` without its first `start` rows and its first `start` columns.
fn trailing_submatrix(matrix: ArrayViewMut2<f64>, start: usize) -> ArrayViewMut2<f64> {
    matrix.split_at(Axis(0), start).1.split_at(Axis(1), start).1
}

/// Unblocked QR: replaces row k by its reflector, which is zero before entry k. R is discarded.
fn factorize_block(mut block: ArrayViewMut2<f64>) {
    for k in 0..block.nrows() {
        let (mut finished, later) = block.view_mut().split_at(Axis(0), k + 1);
        let reflector = finished.row_mut(k).into_slice().expect("contiguous rows");
        reflector[..k].fill(0.0);
        make_reflector(&mut reflector[k..]);
        apply_reflector(reflector, later);
    }
}

/// Replaces each row x of `vectors` by (I − vvᵀ)x, where v is `reflector`.
fn apply_reflector(reflector: &[f64], mut vectors: ArrayViewMut2<f64>) {
    for vector in vectors.rows_mut() {
        let vector = vector.into_slice().expect("contiguous rows");
        let coefficient = dot(reflector, vector);
        add_multiple(vector, -coefficient, reflector);
    }
}

/// Applies the reflectors in order to each row of `vectors`, through the compact WY representation.
fn apply_block(reflectors: ArrayView2<f64>, mut vectors: ArrayViewMut2<f64>) {
    if vectors.nrows() < MIN_BLOCKED_VECTORS {
        for reflector in reflectors.rows() {
            apply_reflector(reflector.to_slice().expect("contiguous rows"), vectors.view_mut());
        }
        return;
    }
    let overlaps = reflectors.dot(&reflectors.t());
    let mut coefficients = vectors.dot(&reflectors.t());
    // Each reflector acts on a vector from which multiples of the earlier ones have been subtracted.
    for mut row in coefficients.rows_mut() {
        for k in 1..row.len() {
            row[k] -= (0..k).map(|earlier| row[earlier] * overlaps[(earlier, k)]).sum::<f64>();
        }
    }
    general_mat_mul(-1.0, &coefficients, &reflectors, 1.0, &mut vectors);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, assert_orthonormal_columns, draw_low_rank_matrix, draw_matrix};

    /// Checks that QᵀQ = I and that A = QR with R = QᵀA upper triangular. Q is computed from `matrix` times `scale`, to
    /// test for overflow and underflow.
    fn assert_is_thin_qr(matrix: &Array2<f64>, scale: f64) {
        let basis = orthonormalize_columns((matrix * scale).view());
        assert_orthonormal_columns(&basis);
        let mut upper = basis.t().dot(matrix);
        upper.indexed_iter_mut().filter(|((i, j), _)| i > j).for_each(|(_, entry)| *entry = 0.0);
        assert_close(&basis.dot(&upper), matrix, 1e-12);
    }

    #[test]
    fn q_is_orthonormal_and_reproduces_the_matrix() {
        for shape in [(3, 0), (1, 1), (5, 5), (40, 7), (33, 33), (200, 16), (150, 61)] {
            for scale in [1e-200, 1.0, 1e200] {
                assert_is_thin_qr(&draw_matrix(shape, 1), scale);
            }
        }
    }

    #[test]
    fn rank_deficient_matrix_still_gets_a_full_basis() {
        for matrix in [draw_low_rank_matrix((90, 40), 3), Array2::ones((50, 45)), Array2::zeros((6, 4))] {
            assert_is_thin_qr(&matrix, 1.0);
        }
    }
}
