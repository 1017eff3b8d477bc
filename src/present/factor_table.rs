//! A factor matrix as a labelled CSV file, which the input crate can read back.

use ndarray::ArrayView2;
use nmf_input::{Labels, format_component_name};
use nmf_report::{Cell, encode_csv};

/// Encodes a factor as CSV, with one record per row of `values`.
///
/// The first column holds the labels, under `label_heading` (`row` or `column`). 10x features have their
/// symbols in a second column. The first components are headed by `names`, and the rest are numbered.
pub fn factor_csv(
    label_heading: &str,
    labels: &Labels,
    names: &[String],
    values: ArrayView2<f64>,
) -> Vec<u8> {
    let keys = [label_heading].into_iter().chain(labels.symbol(0).map(|_| "symbol")).map(String::from);
    let generated_names = (names.len()..).map(format_component_name).filter(|name| !names.contains(name));
    let components = names.iter().cloned().chain(generated_names).take(values.ncols());
    let row_cells = |index: usize| {
        let label = [labels.identifier(index).into()].into_iter().chain(labels.symbol(index).map(Cell::from));
        label.chain(values.row(index).into_iter().map(|&value| value.into()))
    };
    encode_csv(keys.chain(components), (0..values.nrows()).map(row_cells))
        .expect("all records have the same length")
}
