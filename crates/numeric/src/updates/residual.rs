//! The squared error summed cell by cell, for when it is too small relative to ‖X‖² for inner products.

use super::LeastSquares;
use super::layout::for_each_parallel;
use super::padded::{PaddedMatrix, dot, padded_len};
use super::products::RowBlock;
use crate::matrix::{Csr, Matrix};

/// The rows whose fitted values are computed together.
const TILE_ROWS: usize = 8;

/// The squared error over the observed cells. `long` and `short` are the factors on the longer and the shorter axis of
/// X, and `short_gram` is the Gram matrix of `short`.
///
/// For a sparse matrix the cost is limited to that of a few steps: only the rows of largest norm, where most digits
/// cancel, are expanded in full.
pub(super) fn sum_squared_residuals(
    problem: &LeastSquares,
    long: &PaddedMatrix,
    short: &PaddedMatrix,
    short_gram: &[f64],
) -> f64 {
    let layout = &problem.layout;
    let mask = problem.masks.as_ref().map(|(long_mask, _)| long_mask);
    let (rows, columns) = layout.tall_shape();
    let rank = long.view().ncols();
    let width = padded_len(rank);
    let mut visited = Vec::from_iter(0..rows);
    let mut total = 0.0;
    let max_visited_rows = (16 * layout.stored_values().len() + 100_000).div_ceil(columns);
    if let Matrix::Sparse(matrix) = layout.tall()
        && max_visited_rows < rows
    {
        let row_norms = Vec::from_iter(matrix.outer_iterator().map(|row| dot(row.data(), row.data())));
        visited.select_nth_unstable_by(max_visited_rows, |&a, &b| row_norms[b].total_cmp(&row_norms[a]));
        let skipped = visited.drain(max_visited_rows..);
        total = skipped
            .map(|row| {
                compute_sparse_row_error(
                    problem,
                    matrix,
                    row,
                    &long[row * width..][..width],
                    short,
                    short_gram,
                )
            })
            .sum();
    }
    let short_transposed = PaddedMatrix::from_view(short.view().t());
    let rows_per_task = visited.len().div_ceil(layout.partition_blocks(rank).len());
    let mut tasks = Vec::from_iter(visited.chunks(rows_per_task).map(|rows| (rows, 0.0)));
    for_each_parallel(&mut tasks, |(rows, error)| {
        let mut tile = PaddedMatrix::zeros(TILE_ROWS, rank);
        let mut fitted = PaddedMatrix::zeros(TILE_ROWS, columns);
        for rows in rows.chunks(TILE_ROWS) {
            for (&row, destination) in rows.iter().zip(tile.chunks_exact_mut(width)) {
                destination.copy_from_slice(&long[row * width..][..width]);
            }
            RowBlock::from_factor(&tile, rank).multiply(&short_transposed, columns, &mut fitted);
            for (&row, cells) in rows.iter().zip(fitted.chunks_exact_mut(padded_len(columns))) {
                if let Matrix::Sparse(matrix) = layout.tall() {
                    let entries = matrix.outer_view(row).expect("a row of the matrix");
                    entries.iter().for_each(|(column, entry)| cells[column] -= entry);
                } else {
                    let entries = &layout.stored_values()[row * columns..][..columns];
                    cells.iter_mut().zip(entries).for_each(|(cell, entry)| *cell -= entry);
                }
                let listed =
                    mask.map_or(&[][..], |mask| mask.get_listed_columns(row)).iter().map(|&j| j as usize);
                *error += if mask.is_some_and(|mask| mask.lists_observed()) {
                    listed.map(|column| cells[column].powi(2)).sum()
                } else {
                    listed.for_each(|column| cells[column] = 0.0);
                    dot(cells, cells)
                };
            }
        }
    });
    total + tasks.iter().map(|(_, error)| error).sum::<f64>()
}

/// The squared error in one sparse `row`, from inner products and without visiting its zeros. `factor_row` is that
/// row of the long factor.
fn compute_sparse_row_error(
    problem: &LeastSquares,
    matrix: &Csr,
    row: usize,
    factor_row: &[f64],
    short: &[f64],
    short_gram: &[f64],
) -> f64 {
    let fitted = |column: usize| dot(factor_row, &short[column * factor_row.len()..][..factor_row.len()]);
    let full_row_norm = || {
        short_gram
            .chunks(factor_row.len())
            .zip(factor_row)
            .map(|(gram_row, entry)| entry * dot(gram_row, factor_row))
            .sum::<f64>()
    };
    // The sum of the squared fitted values over the observed cells.
    let fitted_norm = problem.masks.as_ref().map_or_else(full_row_norm, |(mask, _)| {
        let listed = mask.get_listed_columns(row).iter().map(|&column| fitted(column as usize).powi(2)).sum();
        if mask.lists_observed() { listed } else { full_row_norm() - listed }
    });
    let entries = matrix.outer_view(row).expect("a row of the matrix");
    (fitted_norm + entries.iter().map(|(column, x)| x * (x - 2.0 * fitted(column))).sum::<f64>()).max(0.0)
}
