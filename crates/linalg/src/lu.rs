//! General linear systems, by Gaussian elimination with partial pivoting.

use crate::vector::{add_multiple, dot, into_row_major, subtract_combination};
use ndarray::Array2;
use std::ops::Range;

/// The columns that are eliminated before the rest of the matrix is updated.
const PANEL_COLUMNS: usize = 4;

/// Solves Ax = b, given the n × (n + 1) augmented matrix (A | b). `None` if x is not finite, as when a pivot
/// is zero.
pub fn solve_linear_system(augmented: Array2<f64>) -> Option<Vec<f64>> {
    let (size, stride) = augmented.dim();
    assert_eq!(stride, size + 1, "an augmented matrix must have one more column than rows");
    let mut entries = into_row_major(augmented);
    for first_column in (0..size).step_by(PANEL_COLUMNS) {
        let panel = first_column..size.min(first_column + PANEL_COLUMNS);
        factorize_panel(&mut entries, size, panel.clone());
        for row in panel.start + 1..size {
            let (above, current) = entries.split_at_mut(row * stride);
            let (multipliers, target) = current[..stride].split_at_mut(panel.end);
            subtract_combination(target, panel.end.min(row) - panel.start, |k| {
                (multipliers[panel.start + k], &above[(panel.start + k) * stride + panel.end..])
            });
        }
    }
    let mut solution = vec![0.0; size];
    for (index, row) in entries.chunks_exact(stride).enumerate().rev() {
        solution[index] = (row[size] - dot(&row[index + 1..size], &solution[index + 1..])) / row[index];
    }
    solution.iter().all(|value| value.is_finite()).then_some(solution)
}

/// Replaces the `panel` columns of `entries`, a row-major `size` × (`size` + 1) matrix, by their LU factors. Pivoting
/// swaps entire rows.
fn factorize_panel(entries: &mut [f64], size: usize, panel: Range<usize>) {
    let stride = size + 1;
    for column in panel.clone() {
        let (pivot_row, below) = entries[column * stride..].split_at_mut(stride);
        let mut max_magnitude = pivot_row[column].abs();
        let mut better_row = None;
        for row in below.chunks_exact_mut(stride) {
            if row[column].abs() > max_magnitude {
                max_magnitude = row[column].abs();
                better_row = Some(row);
            }
        }
        if let Some(row) = better_row {
            pivot_row.swap_with_slice(row);
        }
        let inverse_pivot = pivot_row[column].recip();
        for row in below.chunks_exact_mut(stride) {
            let multiplier = row[column] * inverse_pivot;
            row[column] = multiplier;
            add_multiple(&mut row[column + 1..panel.end], -multiplier, &pivot_row[column + 1..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::draw_matrix;
    use ndarray::array;

    #[test]
    fn solution_satisfies_every_equation() {
        for size in (0..10).chain([37, 100]) {
            let augmented = draw_matrix((size, size + 1), 3);
            let mut solution = solve_linear_system(augmented.clone()).unwrap();
            solution.push(-1.0);
            assert!(augmented.dot(&ndarray::aview1(&solution)).iter().all(|residual| residual.abs() < 1e-11));
        }
    }

    #[test]
    fn zero_diagonal_is_pivoted_away() {
        assert_eq!(solve_linear_system(array![[0.0, 2.0, 6.0], [4.0, 0.0, 8.0]]), Some(vec![2.0, 3.0]));
    }

    #[test]
    fn singular_system_has_no_solution() {
        assert_eq!(solve_linear_system(array![[1.0, 2.0, 1.0], [2.0, 4.0, 1.0]]), None);
    }
}
