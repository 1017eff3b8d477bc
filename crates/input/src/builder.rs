//! A matrix as a reader produces it, before validation: missing cells are NaN, and summary rows may remain.

use crate::axis::AXIS_NAMES;
use crate::dataset::DatasetContents;
use crate::quoting::format_list;
use crate::{Dataset, Labels, entries, limits};
use ndarray::{Array2, Axis};
use nmf_core::{Error, Result};
use nmf_numeric::csr;
use nmf_numeric::mask::Mask;
use nmf_numeric::matrix::{Matrix, retain_dense};
use nmf_numeric::observed::ObservedMatrix;
use num_rational::BigRational as Rational;

/// The output of a format's reader, which [`build`](Self::build) validates into a [`Dataset`].
pub struct DatasetBuilder {
    /// In row-major order.
    pub matrix: Matrix,
    /// The same values as rationals, if they were requested and the file is a wide table.
    pub exact_values: Option<Array2<Rational>>,
    /// The row labels and the column labels.
    pub labels: [Labels; 2],
    /// The number of matrices that were summed.
    pub n: usize,
    /// Notes on how the file was interpreted.
    pub reading: Vec<String>,
    /// Those of the notes that report excluded data.
    pub exclusion_notes: Vec<String>,
    /// Describes the first entry of a repeat that is not a count.
    pub summed_non_count: Option<String>,
    /// Set if the reader found no missing, negative or infinite entry, which saves a pass.
    pub is_validated: bool,
    /// Set if a sparse matrix omits only the entries that the file omits.
    pub is_sparse_format: bool,
    /// Set if every row and column is data, whatever its label.
    pub skips_summary_detection: bool,
    /// Text to append to the error for an invalid entry.
    pub invalid_entry_advice: String,
}

impl From<Matrix> for DatasetBuilder {
    fn from(matrix: Matrix) -> Self {
        Self {
            matrix,
            exact_values: None,
            labels: Default::default(),
            n: 1,
            reading: Vec::new(),
            exclusion_notes: Vec::new(),
            summed_non_count: None,
            is_validated: false,
            is_sparse_format: true,
            skips_summary_detection: false,
            invalid_entry_advice: String::new(),
        }
    }
}

/// Whether all values are finite and have no minus sign. There is no early exit, so the loop is vectorised.
fn are_all_valid(values: &[f64]) -> bool {
    values.iter().fold(true, |all, value| all & value.is_sign_positive() & (*value <= f64::MAX))
}

/// Whether all values are finite and above zero.
fn are_all_positive(values: &[f64]) -> bool {
    values.iter().fold(true, |all, value| all & (*value > 0.0) & (*value <= f64::MAX))
}

impl DatasetBuilder {
    /// Appends `note` to `reading`, the notes on how the file was interpreted.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.reading.push(note.into());
        self
    }

    /// Adds a note that reports excluded data.
    pub fn push_exclusion_note(&mut self, note: String) {
        self.exclusion_notes.push(note.clone());
        self.reading.push(note);
    }

    /// Notes which rows or columns were excluded and why, unless `names` is empty.
    pub fn note_excluded(&mut self, axis: Axis, names: &[impl AsRef<str>], reason: &str) {
        if !names.is_empty() {
            let axis_name = AXIS_NAMES[axis.0];
            let plural = if names.len() > 1 { "s" } else { "" };
            self.push_exclusion_note(format!(
                "the {axis_name}{plural} {} left out ({reason})",
                format_list(names)
            ));
        }
    }

    /// The number of rows or of columns.
    pub fn get_length(&self, axis: Axis) -> usize {
        <[usize; 2]>::from(self.matrix.shape())[axis.0]
    }

    /// Keeps the rows or columns that `is_kept` marks, with their labels.
    pub fn retain(&mut self, axis: Axis, is_kept: &[bool]) {
        self.labels[axis.0].retain(is_kept);
        self.matrix.retain(axis, |index| is_kept[index]);
        if let Some(exact_values) = &mut self.exact_values {
            retain_dense(exact_values, axis, |index| is_kept[index]);
        }
    }

    /// Returns the `(row, column)` of each cell that holds NaN, and sets those cells and any −0 to zero. Rejects a
    /// negative or infinite entry.
    fn extract_missing_cells(&mut self) -> Result<Vec<(u32, u32)>> {
        let [rows, cols] = &self.labels;
        let mut missing = Vec::new();
        let mut check_row = |row: usize, values: &mut [f64], columns: Option<&[u32]>| {
            if are_all_valid(values) {
                return Ok(());
            }
            for (index, value) in values.iter_mut().enumerate() {
                let col = columns.map_or(index, |columns| columns[index] as usize);
                if let Some(value_error) = entries::find_value_error(*value) {
                    let (row, col) = (rows.format_position(row), cols.format_position(col));
                    return Err(Error::data(format!(
                        "row {row}, column {col} holds {value:?}, which {value_error}"
                    )));
                }
                if value.is_nan() {
                    limits::try_push(&mut missing, (row as u32, col as u32))?;
                }
                *value = if value.is_nan() { 0.0 } else { value.abs() };
            }
            Ok(())
        };
        match &mut self.matrix {
            Matrix::Dense(values) => {
                values.rows_mut().into_iter().enumerate().try_for_each(|(row, values)| {
                    check_row(row, values.into_slice().expect("the matrix is stored by rows"), None)
                })?
            }
            Matrix::Sparse(values) => {
                for (row, mut stored) in values.outer_iterator_mut().enumerate() {
                    let columns = stored.indices().to_vec();
                    let mut checked = stored.data().to_vec();
                    check_row(row, &mut checked, Some(&columns))?;
                    stored.iter_mut().zip(checked).for_each(|((_, value), checked)| *value = checked);
                }
            }
        }
        Ok(missing)
    }

    /// Validates the entries and builds the mask. With `is_absent_missing`, a cell that a sparse matrix does not
    /// store is missing, and otherwise zero.
    pub fn build(mut self, is_absent_missing: bool) -> Result<Dataset> {
        let shape = self.matrix.shape();
        limits::check_shape(shape.0, shape.1)?;
        // For most sparse matrices, this one pass rules out missing cells, invalid entries and stored zeros.
        let is_positive = matches!(&self.matrix, Matrix::Sparse(values) if are_all_positive(values.data()));
        let missing = if self.is_validated || is_positive {
            Vec::new()
        } else {
            self.extract_missing_cells()
                .map_err(|error| error.with_context("", &self.invalid_entry_advice))?
        };
        let mut mask = (!missing.is_empty()).then(|| Mask::from_missing(shape, missing));
        if let Matrix::Sparse(values) = &mut self.matrix {
            if is_absent_missing {
                let stored = Mask::from_observed(shape, values.iter().map(|(_, cell)| cell).collect());
                mask = Some(mask.iter().fold(stored, |stored, mask| stored.intersect(mask)));
            }
            if !is_positive {
                csr::retain_entries(values, |_, _, value| value != 0.0);
            }
        }
        let mask = mask.filter(|mask| mask.missing() > 0);
        let [rows, cols] = self.labels;
        Ok(Dataset(DatasetContents {
            observed: ObservedMatrix { matrix: self.matrix, mask, n: self.n },
            rows,
            cols,
            reading: self.reading,
            exclusion_notes: self.exclusion_notes,
            summed_non_count: self.summed_non_count,
        }))
    }
}
