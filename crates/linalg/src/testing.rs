//! Test matrices and comparisons.

use ndarray::Array2;

/// Pseudo-random entries in [−1, 1), from a linear congruential generator.
pub fn draw_matrix(shape: (usize, usize), seed: u64) -> Array2<f64> {
    let mut state = seed;
    Array2::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    })
}

/// A matrix whose rank is at most `rank`.
pub fn draw_low_rank_matrix((row_count, column_count): (usize, usize), rank: usize) -> Array2<f64> {
    draw_matrix((row_count, rank), 1).dot(&draw_matrix((rank, column_count), 2))
}

/// Asserts that the shapes are equal and that each entry is within the absolute `tolerance`.
#[track_caller]
pub fn assert_close(actual: &Array2<f64>, expected: &Array2<f64>, tolerance: f64) {
    assert_eq!(actual.dim(), expected.dim());
    for (index, difference) in (actual - expected).indexed_iter() {
        assert!(
            difference.abs() <= tolerance,
            "at {index:?}: {}, expected {}",
            actual[index],
            expected[index]
        );
    }
}

#[track_caller]
pub fn assert_orthonormal_columns(matrix: &Array2<f64>) {
    assert_close(&matrix.t().dot(matrix), &Array2::eye(matrix.ncols()), 1e-13);
}
