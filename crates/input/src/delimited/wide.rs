//! Reads a wide table: one line for each row of the matrix.

use super::body::{BodyReader, DataLines};
use super::heuristics;
use super::plan::NonValueRole;
use super::preamble::Preamble;
use crate::builder::DatasetBuilder;
use crate::{Labels, Options, limits};
use ndarray::{Array2, Axis, Slice};
use nmf_core::{Error, Result, require};
use nmf_numeric::csr::CsrBuilder;
use nmf_numeric::matrix::Matrix;

/// At this many entries, the table switches to sparse storage if few enough of them are non-zero.
const SPARSITY_CHECK_ENTRIES: usize = 1 << 24;
const MIN_ENTRIES_PER_NONZERO: usize = 16;
/// The number of rows that [`check_not_long_form`] inspects.
const MAX_LONG_FORM_CHECK_ROWS: usize = 100_000;

/// Moves the row-major values in `dense`, `cols` to a row, to `sparse`, omitting zeros. Leaves `dense` empty, with
/// capacity for one row.
fn move_rows(dense: &mut Vec<f64>, cols: usize, sparse: &mut CsrBuilder) -> Result<()> {
    for row in dense.chunks(cols) {
        sparse.try_reserve(cols)?;
        let nonzeros = row.iter().enumerate().filter(|(_, value)| **value != 0.0);
        sparse.push_row(nonzeros.map(|(col, value)| (col as u32, *value)));
        limits::check_stored_size(sparse.count_entries())?;
    }
    dense.clear();
    dense.shrink_to(cols);
    Ok(())
}

/// Rejects three unlabelled columns as ambiguous if the first two look like the indices of long form.
fn check_not_long_form(values: &Array2<f64>) -> Result<()> {
    let top = values.slice_axis(Axis(0), Slice::from(..values.nrows().min(MAX_LONG_FORM_CHECK_ROWS)));
    if heuristics::has_improbably_unique_pairs(&top.column(0).to_vec(), &top.column(1).to_vec()) {
        return Err(Error::ambiguous(
            "no pair in the first two columns occurs twice, which is ambiguous",
            "give ⟦layout long⟧ if each line is a row label, a column label and a value, \
             or else ⟦layout wide⟧",
        ));
    }
    Ok(())
}

/// Reads the body of a wide table. The matrix is dense, unless it is large and mostly zero.
pub fn read(
    source: DataLines,
    body: &mut BodyReader,
    preamble: &Preamble,
    options: &Options,
) -> Result<DatasetBuilder> {
    let plan = body.plan;
    let cols = plan.width - plan.non_value_columns.len();
    let label_columns = Vec::from_iter(plan.iter_columns(NonValueRole::Label));
    // A factor of a 10x matrix has each feature's identifier and symbol in separate columns.
    let has_symbols = label_columns == [0, 1]
        && matches!(&body.headings[..], [corner, second, ..] if (corner == "row" || corner == "column") && second == "symbol");
    let mut rows = 0;
    let mut names = Vec::new();
    let mut symbols = Vec::new();
    let mut sparse = None;
    source.for_each_row(body, |_, labels, values| {
        rows += 1;
        match labels {
            [] => {}
            [name, symbol] if has_symbols => {
                limits::try_push(&mut names, name.clone()).map(|()| symbols.push(symbol.clone()))?
            }
            [name] => limits::try_push(&mut names, name.clone())?,
            _ => limits::try_push(&mut names, labels.join(" ").trim().to_owned())?,
        }
        if rows == SPARSITY_CHECK_ENTRIES.div_ceil(cols)
            && values.iter().filter(|value| **value != 0.0).count() < values.len() / MIN_ENTRIES_PER_NONZERO
        {
            sparse = Some(CsrBuilder::new(cols));
        }
        if let Some(sparse) = &mut sparse {
            move_rows(values, cols, sparse)?;
        }
        limits::check_shape(rows, cols)
    })?;
    let shape = (rows, cols);
    if let Some((declared_rows, declared_cols)) =
        preamble.shape.filter(|_| options.drop_rows.is_empty() && options.drop_columns.is_empty())
    {
        require!(
            (declared_rows, declared_cols) == shape,
            Data,
            "the file declares {declared_rows} × {declared_cols} values, but holds {rows} × {cols}"
        );
    }
    let matrix = match sparse {
        Some(sparse) => Matrix::Sparse(sparse.build()?),
        None => Matrix::Dense(
            Array2::from_shape_vec(shape, std::mem::take(&mut body.values)).expect("every row is full"),
        ),
    };
    if let (Matrix::Dense(values), 3, [], None, None) =
        (&matrix, cols, &label_columns[..], options.layout, options.label_columns)
    {
        check_not_long_form(values)?;
    }
    let row_labels = match names.iter().any(|name| !name.is_empty()) {
        _ if has_symbols => Labels::from_features(names.into_iter().zip(symbols)),
        true => names.into(),
        false => Labels::default(),
    };
    let headings = body
        .headings
        .iter()
        .enumerate()
        .filter(|(column_index, _)| !plan.non_value_columns.contains_key(column_index));
    let headings: Vec<_> = headings.map(|(_, heading)| heading.clone()).collect();
    Ok(DatasetBuilder {
        labels: [row_labels, if plan.header.is_empty() { Labels::default() } else { headings.into() }],
        exact_values: body
            .exact_values
            .take()
            .map(|values| Array2::from_shape_vec(shape, values).expect("every row is full")),
        is_sparse_format: false,
        skips_summary_detection: preamble.is_factor,
        ..matrix.into()
    })
}
