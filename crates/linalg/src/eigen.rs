//! The symmetric eigenproblem, by tridiagonalisation and the implicit QR algorithm (Golub and Van Loan, §8.3).

use crate::householder::{apply_reversed, make_reflector, scale_to_unit_max};
use crate::vector::{Rotation, add_multiple, dot};
use ndarray::{Array1, Array2, ArrayView2};

/// The QR algorithm needs about two steps for each eigenvalue, and gives up after this many.
const MAX_STEPS_PER_EIGENVALUE: usize = 30;

/// The spectrum of a symmetric matrix, and its leading eigenvectors.
#[derive(Clone, Debug)]
pub struct Eigenpairs {
    /// All eigenvalues, in decreasing order.
    pub values: Array1<f64>,
    /// Orthonormal columns: the eigenvectors of the first eigenvalues.
    pub vectors: Array2<f64>,
}

/// All eigenvalues of a symmetric matrix, given by its upper triangle, and the eigenvectors of the
/// `vector_count` largest. `None` if an entry is not finite, or if the iteration does not converge.
pub fn compute_leading_eigenpairs(matrix: ArrayView2<f64>, vector_count: usize) -> Option<Eigenpairs> {
    let size = matrix.nrows();
    assert!(matrix.is_square() && vector_count <= size, "{vector_count} eigenvectors of {:?}", matrix.dim());
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return None;
    }
    let (mut reflectors, scale) = scale_to_unit_max(matrix);
    let mut tridiagonal = tridiagonalize(reflectors.as_slice_mut().expect("row-major order"), size);
    let rotations = tridiagonal.diagonalize()?;
    let mut order = Vec::from_iter(0..size);
    order.sort_by(|&a, &b| tridiagonal.diagonal[b].total_cmp(&tridiagonal.diagonal[a]));

    // Undoing the transformations on unit vectors costs time only for the eigenvectors requested.
    let mut entries = vec![0.0; size * vector_count];
    for (column, &row) in order[..vector_count].iter().enumerate() {
        entries[row * vector_count + column] = 1.0;
    }
    for &(row, rotation) in rotations.iter().rev() {
        let (first, second) = entries[row * vector_count..].split_at_mut(vector_count);
        rotation.inverse().apply(first, second);
    }
    let mut vectors = Array2::from_shape_fn((vector_count, size), |(k, row)| entries[row * vector_count + k]);
    apply_reversed(reflectors.view(), vectors.view_mut());
    let values = order.iter().map(|&index| tridiagonal.diagonal[index] * scale).collect();
    Some(Eigenpairs { values, vectors: vectors.reversed_axes() })
}

/// A symmetric tridiagonal matrix.
struct Tridiagonal {
    diagonal: Vec<f64>,
    /// Entry k couples rows k and k + 1. The last is zero.
    off_diagonal: Vec<f64>,
}

/// Reduces a row-major symmetric matrix to tridiagonal form, and leaves reflector k in its row k.
fn tridiagonalize(entries: &mut [f64], size: usize) -> Tridiagonal {
    let mut result = Tridiagonal { diagonal: Vec::new(), off_diagonal: Vec::new() };
    let mut buffer = vec![0.0; size];
    for k in 0..size {
        let (row, later_rows) = entries[k * size..].split_at_mut(size);
        let (leading, reflector) = row.split_at_mut(k + 1);
        result.diagonal.push(leading[k]);
        result.off_diagonal.push(make_reflector(reflector));
        leading.fill(0.0);

        // For the trailing block A, HAH = A − vwᵀ − wvᵀ with w = Av − (vᵀAv / 2) v.
        let v = &*reflector;
        let w = &mut buffer[..v.len()];
        w.fill(0.0);
        for (i, row) in later_rows.chunks_exact(size).enumerate() {
            let upper = &row[k + 1 + i..];
            w[i] += dot(upper, &v[i..]);
            add_multiple(&mut w[i + 1..], v[i], &upper[1..]);
        }
        let correction = dot(v, w) / 2.0;
        add_multiple(w, -correction, v);
        for (i, row) in later_rows.chunks_exact_mut(size).enumerate() {
            for ((entry, v_j), w_j) in row[k + 1 + i..].iter_mut().zip(&v[i..]).zip(&w[i..]) {
                *entry -= v[i] * w_j + w[i] * v_j;
            }
        }
    }
    result
}

impl Tridiagonal {
    /// Leaves the eigenvalues on the diagonal. Returns each rotation with the first of its two rows, in order. `None`
    /// if the iteration does not converge within `MAX_STEPS_PER_EIGENVALUE` steps per eigenvalue.
    fn diagonalize(&mut self) -> Option<Vec<(usize, Rotation)>> {
        let norm =
            self.diagonal.iter().chain(&self.off_diagonal).fold(0.0, |max, entry| entry.abs().max(max));
        let negligible = 0.5 * f64::EPSILON * norm;
        let mut remaining_steps = MAX_STEPS_PER_EIGENVALUE * self.diagonal.len();
        let mut rotations = Vec::new();
        for last in (1..self.diagonal.len()).rev() {
            while self.off_diagonal[last - 1].abs() > negligible {
                remaining_steps = remaining_steps.checked_sub(1)?;
                let split = self.off_diagonal[..last].iter().rposition(|entry| entry.abs() <= negligible);
                self.run_qr_step(split.map_or(0, |row| row + 1), last, &mut rotations);
            }
        }
        Some(rotations)
    }

    /// One implicit QR step with Wilkinson's shift, on the unreduced block of rows `first..=last`. Appends each
    /// rotation, with the first of its two rows, to `rotations`.
    fn run_qr_step(&mut self, first: usize, last: usize, rotations: &mut Vec<(usize, Rotation)>) {
        let Self { diagonal, off_diagonal } = self;
        let half_gap = (diagonal[last - 1] - diagonal[last]) / 2.0;
        let squared_coupling = off_diagonal[last - 1].powi(2);
        let root = (half_gap * half_gap + squared_coupling).sqrt().copysign(half_gap);
        let shift = diagonal[last] - squared_coupling / (half_gap + root);

        // Each rotation moves the bulge, the one entry outside the band, down by a row.
        let mut pivot = diagonal[first] - shift;
        let mut bulge = off_diagonal[first];
        for k in first..last {
            let (rotation @ Rotation { cos, sin }, norm) = Rotation::eliminate(pivot, bulge);
            rotations.push((k, rotation));
            if k > first {
                off_diagonal[k - 1] = norm;
            }
            let mixed = sin * (diagonal[k + 1] - diagonal[k]) + 2.0 * cos * off_diagonal[k];
            diagonal[k] += sin * mixed;
            diagonal[k + 1] -= sin * mixed;
            off_diagonal[k] = cos * mixed - off_diagonal[k];
            pivot = off_diagonal[k];
            if k + 1 < last {
                bulge = sin * off_diagonal[k + 1];
                off_diagonal[k + 1] *= cos;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, assert_orthonormal_columns, draw_low_rank_matrix, draw_matrix};
    use ndarray::{Axis, array};

    /// Checks that AV = VΛ with orthonormal V, and that the eigenvalues decrease and add up to the trace. The solver is
    /// given `matrix` times `scale`, to test for overflow and underflow.
    fn assert_are_eigenpairs(matrix: &Array2<f64>, vector_count: usize, scale: f64) {
        let Eigenpairs { values, vectors } =
            compute_leading_eigenpairs((matrix * scale).view(), vector_count).unwrap();
        let values = values / scale;
        let tolerance = 1e-13 * (1.0 + matrix.pow2().sum().sqrt());
        assert!(values.iter().is_sorted_by(|a, b| a >= b));
        assert!((values.sum() - matrix.diag().sum()).abs() <= tolerance);
        assert_orthonormal_columns(&vectors);
        let (leading, _) = values.view().split_at(Axis(0), vector_count);
        assert_close(&matrix.dot(&vectors), &(&vectors * &leading), tolerance);
    }

    #[test]
    fn eigenpairs_satisfy_their_equation() {
        for (size, vector_count) in [(0, 0), (1, 1), (2, 2), (3, 0), (9, 4), (40, 40), (128, 5), (100, 37)] {
            let matrix = draw_matrix((size, size), 1);
            for scale in [1e-200, 1.0, 1e200] {
                assert_are_eigenpairs(&(&matrix + &matrix.t()), vector_count, scale);
            }
        }
    }

    #[test]
    fn repeated_and_graded_eigenvalues_converge() {
        let low_rank = draw_low_rank_matrix((50, 50), 3);
        let graded =
            Array2::from_shape_fn((40, 40), |(i, j)| 1e-5f64.powi((i + j) as i32) / (1 + i + j) as f64);
        let swap = array![[0.0, 1.0], [1.0, 0.0]];
        let constant = [Array2::eye(7), Array2::ones((60, 60)), Array2::zeros((5, 5))];
        for matrix in [low_rank.t().dot(&low_rank), graded, swap].iter().chain(&constant) {
            assert_are_eigenpairs(matrix, matrix.nrows(), 1.0);
        }
    }

    #[test]
    fn non_finite_entry_is_rejected() {
        assert!(compute_leading_eigenpairs(array![[1.0, f64::NAN], [f64::NAN, 1.0]].view(), 1).is_none());
    }
}
