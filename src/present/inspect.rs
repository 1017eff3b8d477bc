//! The report of `inspect`: how an input file was interpreted.

use nmf_input::{Dataset, Labels};
use nmf_numeric::matrix::Matrix;
use nmf_report::{Cell, Report, Table, TableColumn};

/// The max number of rows and of columns in the preview.
const PREVIEW_SIZE: usize = 6;

/// Tabulates the top-left corner of the matrix with its labels. A missing cell is shown as `NA`.
fn tabulate_preview(dataset: &Dataset) -> Table {
    let (rows, cols) = dataset.matrix.shape();
    let (rows, cols) = (rows.min(PREVIEW_SIZE), cols.min(PREVIEW_SIZE));
    let is_missing = |row, col| dataset.mask.as_ref().is_some_and(|mask| !mask.is_observed(row, col));
    let entry =
        |row, col| if is_missing(row, col) { Cell::from("NA") } else { dataset.matrix.get(row, col).into() };
    let titles = std::iter::once(String::new()).chain((0..cols).map(|col| dataset.cols.name(col)));
    let row_cells = |row| {
        let entries = (0..cols).map(|col| entry(row, col));
        std::iter::once(dataset.rows.name(row).into()).chain(entries).collect()
    };
    Table {
        columns: titles.map(|title| TableColumn { key: title.clone(), title }).collect(),
        rows: (0..rows).map(row_cells).collect(),
        ..Table::default()
    }
    .with_caption(format!("The first {rows} × {cols} entries"))
}

/// Builds a report of the shape, total, labels and first entries of a dataset.
pub fn build_inspect_report(dataset: &Dataset) -> Report {
    let (rows, cols) = dataset.matrix.shape();
    let total = dataset.matrix.total();
    let zeros = dataset.zeros();
    let first =
        |labels: &Labels| labels.0.as_ref().map(|names| names[..names.len().min(PREVIEW_SIZE)].to_vec());
    let non_count = dataset.first_non_count();
    let is_integer_total = non_count.is_none() && total < u64::MAX as f64;
    let summary = vec![
        ("rows", rows.into()),
        ("cols", cols.into()),
        ("n", dataset.n.into()),
        ("total", if is_integer_total { (total as u64).into() } else { total.into() }),
        ("nonzeros", zeros.nonzero_count.into()),
        ("missing", dataset.missing().into()),
        ("zero_rows", zeros.rows.into()),
        ("zero_cols", zeros.cols.into()),
        ("counts", non_count.is_none().into()),
        ("sparse", matches!(dataset.matrix, Matrix::Sparse(_)).into()),
    ];
    let labels =
        vec![("first_rows", first(&dataset.rows).into()), ("first_cols", first(&dataset.cols).into())];
    let results = Table::of([[summary.clone(), labels].concat()], |fields| fields);

    let mut report = Report::new("inspect", "How the input is read", results);
    report.views = vec![Table::of([summary], |fields| fields), tabulate_preview(dataset)];
    report.notes.push(format!("Read as: {}.", dataset.reading.join("; ")));
    report.notes.extend(non_count.map(|entry| format!("Not all entries are counts: {entry}.")));
    report
}
