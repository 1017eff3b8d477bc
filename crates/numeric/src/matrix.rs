//! A data matrix, dense or sparse.

pub use crate::csr::Csr;

use crate::csr;
use ndarray::{Array2, Axis};
use std::borrow::Cow;

/// A matrix of floats, in dense or sparse storage.
#[derive(Clone, Debug, PartialEq)]
pub enum Matrix {
    /// In row-major order.
    Dense(Array2<f64>),
    /// The non-zero entries, in CSR order.
    Sparse(Csr),
}

impl Matrix {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(values) => values.dim(),
            Self::Sparse(values) => values.shape(),
        }
    }

    /// The entry at `(row, column)`; zero outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let value = match self {
            Self::Dense(values) => values.get((row, column)),
            Self::Sparse(values) => values.get(row, column),
        };
        value.copied().unwrap_or(0.0)
    }

    /// Calls `visit(row, column, value)` on each non-zero entry, in row-major order.
    pub fn for_each_nonzero(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let mut visit_nonzero = |row, column, value: f64| {
            if value != 0.0 {
                visit(row, column, value);
            }
        };
        match self {
            Self::Dense(values) => {
                for (row, values) in values.rows().into_iter().enumerate() {
                    values.iter().enumerate().for_each(|(column, &value)| visit_nonzero(row, column, value));
                }
            }
            Self::Sparse(values) => values
                .iter()
                .for_each(|(&value, (row, column))| visit_nonzero(row as usize, column as usize, value)),
        }
    }

    /// Iterates over the stored entries of each row as slices, for loops that should vectorise.
    pub fn iter_stored_rows(&self) -> impl Iterator<Item = StoredRow<'_>> {
        let row_count = match self {
            Self::Dense(values) => values.nrows(),
            Self::Sparse(values) => values.outer_dims(),
        };
        (0..row_count).map(|row| match self {
            Self::Dense(values) => {
                let values = values.row(row);
                let values = values.to_slice().map_or_else(|| values.to_vec().into(), Cow::from);
                StoredRow { values, columns: None }
            }
            Self::Sparse(values) => {
                let range = values.indptr().outer_inds_sz(row);
                StoredRow {
                    values: values.data()[range.clone()].into(),
                    columns: Some(&values.indices()[range]),
                }
            }
        })
    }

    /// Keeps, in place, the rows (`Axis(0)`) or else the columns whose index satisfies `is_kept`.
    pub fn retain(&mut self, axis: Axis, is_kept: impl Fn(usize) -> bool) {
        let axis = axis.min(Axis(1));
        match self {
            Self::Dense(values) => retain_dense(values, axis, is_kept),
            Self::Sparse(values) => {
                let length = <[usize; 2]>::from(values.shape())[axis.0];
                csr::retain_along_axis(values, axis, &Vec::from_iter((0..length).map(is_kept)));
            }
        }
    }

    /// The sum of all entries.
    pub fn total(&self) -> f64 {
        match self {
            Self::Dense(values) => values.sum(),
            Self::Sparse(values) => ndarray::aview1(values.data()).sum(),
        }
    }

    /// Copies the matrix into a dense array.
    pub fn to_dense(&self) -> Array2<f64> {
        match self {
            Self::Dense(values) => values.clone(),
            Self::Sparse(values) => values.to_dense(),
        }
    }
}

/// The stored entries of one row of a [`Matrix`].
pub struct StoredRow<'a> {
    /// The values, in column order. A dense row includes its zeros.
    pub values: Cow<'a, [f64]>,
    /// The column of each value; `None` for a dense row.
    pub columns: Option<&'a [u32]>,
}

/// [`Matrix::retain`] for a dense array of any element type. It reuses the memory of a row-major array.
pub fn retain_dense<T: Clone>(array: &mut Array2<T>, axis: Axis, is_kept: impl Fn(usize) -> bool) {
    let axis = axis.min(Axis(1));
    let flags: Vec<_> = (0..array.len_of(axis)).map(is_kept).collect();
    let (row_count, column_count) = array.dim();
    let mut shape = array.raw_dim();
    shape[axis.0] = flags.iter().filter(|is_kept| **is_kept).count();
    if !array.is_standard_layout() {
        *array = array.as_standard_layout().into_owned();
    }
    let empty = Array2::from_shape_vec((0, 0), Vec::new()).expect("no elements are needed");
    let (mut values, offset) = std::mem::replace(array, empty).into_raw_vec_and_offset();
    values.drain(..offset.unwrap_or(0));
    values.truncate(row_count * column_count);
    let mut cell = [0, 0];
    values.retain(|_| {
        let is_kept = flags[cell[axis.0]];
        cell = if cell[1] + 1 == column_count { [cell[0] + 1, 0] } else { [cell[0], cell[1] + 1] };
        is_kept
    });
    *array = Array2::from_shape_vec(shape, values).expect("entire rows or columns were kept");
}
