//! Reads known components, such as a catalogue of signatures or an earlier `fit-u.csv`.

use crate::quoting::prefix_with_path;
use crate::read::read;
use crate::summaries::SummaryKind;
use crate::{Dataset, Layout, Options, labels, limits};
use ndarray::{Array2, ArrayView2};
use nmf_core::{Error, Result, require};
use std::path::Path;

/// The named columns of a factor U, with rows in the order of a dataset's.
#[derive(Clone, Debug, PartialEq)]
pub struct Components {
    /// From the file's header, or else `component_1` and so on.
    pub names: Vec<String>,
    /// A row for each row of the dataset, and a column for each name.
    pub values: Array2<f64>,
    /// Whether the rows were joined by position, because the table or the dataset has no labels.
    pub by_position: bool,
}

/// The default name of the component at a zero-based `index`: `component_1` and so on.
pub fn format_component_name(index: usize) -> String {
    format!("component_{}", index + 1)
}

/// Returns the dataset's row index for each of the `row_count` rows of a table of components, or `None` if the rows are
/// matched by position. An unmatched label, or a `row_count` other than the dataset's, is an error.
fn match_rows(
    table_labels: Option<&[String]>,
    row_count: usize,
    dataset: &Dataset,
) -> Result<Option<Vec<usize>>> {
    let expected_count = dataset.matrix.shape().0;
    let are_row_numbers =
        |names: &[String]| names.iter().all(|name| name.parse::<usize>().is_ok() && name != "0");
    let row_indices = match (&dataset.rows.0, table_labels) {
        (Some(dataset_labels), Some(table_labels)) => {
            Some(labels::join_labels(dataset_labels, table_labels, "row", "the matrix")?)
        }
        (None, Some(table_labels)) if are_row_numbers(table_labels) => {
            let row_numbers: Vec<_> = (0..expected_count).map(|row| dataset.rows.name(row)).collect();
            Some(labels::join_labels(&row_numbers, table_labels, "row", "the matrix")?)
        }
        _ => None,
    };
    require!(
        row_count == expected_count,
        Data,
        "it has {row_count} rows, but the matrix has {expected_count}"
    );
    Ok(row_indices)
}

/// Reorders the rows of `components`, which have `row_labels`, to follow the dataset's, as [`read_components`] does.
pub fn align_components(
    components: ArrayView2<f64>,
    row_labels: Option<&[String]>,
    dataset: &Dataset,
) -> Result<Array2<f64>> {
    let mut aligned = components.to_owned();
    let row_indices = match_rows(row_labels, components.nrows(), dataset)?.unwrap_or_default();
    for (row, index) in components.rows().into_iter().zip(row_indices) {
        aligned.row_mut(index).assign(&row);
    }
    Ok(aligned)
}

/// Converts a table that was read from a file to components whose rows follow the dataset's.
fn align_rows(table: &Dataset, dataset: &Dataset) -> Result<Components> {
    table.require_complete("a table of components")?;
    let (rows, component_count) = table.matrix.shape();
    limits::check_declared_size(rows as u128 * component_count as u128)?;
    let row_indices = match_rows(table.rows.0.as_deref(), rows, dataset)?;
    let by_position = row_indices.is_none();
    let row_indices = row_indices.unwrap_or_else(|| (0..rows).collect());
    let mut values = Array2::zeros((rows, component_count));
    table.for_each_nonzero(|row, col, value| values[(row_indices[row], col)] = value);
    let names =
        table.cols.0.clone().unwrap_or_else(|| (0..component_count).map(format_component_name).collect());
    Ok(Components { names, values, by_position })
}

/// Reads a table with a column for each component, and puts its rows in the order of the dataset's.
///
/// Rows are joined by label, and an unmatched label is an error. If the table or the dataset has no
/// labels, they are joined by position.
pub fn read_components(path: &Path, dataset: &Dataset) -> Result<Components> {
    // A row of the dataset is data, whatever its name.
    let is_summary_label = |name: &&String| SummaryKind::from_label(name, true).is_some();
    let keep_rows = dataset.rows.as_slice().iter().filter(is_summary_label).cloned().collect();
    let options = Options { layout: Some(Layout::Wide), keep_rows, ..Options::default() };
    let table = read(&[path], &options).map_err(|error| match error {
        // The options that the advice names would apply to the matrix, and not to this file.
        Error::Ambiguous(message) => Error::data(format!(
            "{}; a table of components has a header, row labels first, and then components alone, under names \
             that do not suggest totals or lengths",
            message.strip_advice()
        )),
        error => error,
    })?;
    align_rows(&table, dataset).map_err(prefix_with_path(path))
}
