//! Sums repeats of one matrix, matching rows and columns by label.

use crate::quoting::format_path;
use crate::sparse::CooBuilder;
use crate::{Dataset, Labels, labels};
use nmf_core::{Error, Result, require};
use nmf_numeric::matrix::Matrix;
use std::path::Path;

/// The index in the sum of each of the repeat's rows or columns; `None` if neither has labels.
fn match_labels(
    sum: &Labels,
    repeat: &Labels,
    axis_name: &str,
    first_path: &Path,
) -> Result<Option<Vec<usize>>> {
    let first_path = format_path(first_path);
    match (&sum.0, &repeat.0) {
        (Some(sum), Some(repeat)) => labels::join_labels(sum, repeat, axis_name, first_path).map(Some),
        (None, None) => Ok(None),
        _ => Err(Error::data(format!(
            "only one of this file and {first_path} has {axis_name} labels to join by"
        ))),
    }
}

/// Adds each entry of `repeat` to the cell of `sum` that `map_cell` gives.
fn add_entries(
    sum: &mut Matrix,
    repeat: &Matrix,
    map_cell: impl Fn(usize, usize) -> (usize, usize),
) -> Result<()> {
    match sum {
        Matrix::Dense(sum) => repeat.for_each_nonzero(|row, col, value| sum[map_cell(row, col)] += value),
        Matrix::Sparse(sum) => {
            let mut permuted = CooBuilder::default();
            let mut status = Ok(());
            repeat.for_each_nonzero(|row, col, value| {
                let (row, col) = map_cell(row, col);
                if status.is_ok() {
                    status = permuted.push(row, col, value);
                }
            });
            status?;
            *sum = &*sum + &permuted.into_csr_builder(sum.rows(), sum.cols())?.build()?;
        }
    }
    Ok(())
}

/// Adds `repeat`, read from `path`, to `sum`, which has the labels and order of the file at `first_path`. A cell that
/// is missing from any repeat is missing from the sum. `is_second_file` means that `sum` still holds only the first
/// file.
pub fn add_repeat(
    mut sum: Dataset,
    first_path: &Path,
    repeat: &Dataset,
    path: &Path,
    is_second_file: bool,
) -> Result<Dataset> {
    let row_indices = match_labels(&sum.rows, &repeat.rows, "row", first_path)?;
    let col_indices = match_labels(&sum.cols, &repeat.cols, "column", first_path)?;
    let (rows, cols) = sum.matrix.shape();
    let (repeat_rows, repeat_cols) = repeat.matrix.shape();
    require!(
        (rows, cols) == (repeat_rows, repeat_cols),
        Data,
        "it is {repeat_rows} × {repeat_cols}, but {} is {rows} × {cols}",
        format_path(first_path)
    );

    let find_non_count = |dataset: &Dataset, path: &Path| {
        dataset.first_non_count().map(|entry| format!("{}: {entry}", format_path(path)))
    };
    if is_second_file {
        sum.0.summed_non_count = find_non_count(&sum, first_path);
        sum.0.reading.push("files summed as repeats".into());
    }
    let contents = &mut sum.0;
    if contents.summed_non_count.is_none() {
        contents.summed_non_count = find_non_count(repeat, path);
    }
    for note in repeat.exclusion_notes.iter().filter(|note| !contents.exclusion_notes.contains(note)) {
        contents.reading.push(format!("in {}, {note}", format_path(path)));
    }

    let map_index =
        |indices: &Option<Vec<usize>>, index: usize| indices.as_ref().map_or(index, |indices| indices[index]);
    let map_cell = |row, col| (map_index(&row_indices, row), map_index(&col_indices, col));
    add_entries(&mut contents.observed.matrix, &repeat.matrix, map_cell)?;
    contents.observed.n += repeat.n;

    let repeat_mask = repeat.mask.as_ref().map(|mask| {
        mask.map_cells((rows, cols), |row, col| {
            let (row, col) = map_cell(row as usize, col as usize);
            Some((row as u32, col as u32))
        })
    });
    // The sum's own mask is applied again, as the repeat may have added values to its missing cells.
    match repeat_mask.or_else(|| sum.mask.clone()) {
        Some(mask) => sum.with_mask(&mask),
        None => Ok(sum),
    }
}
