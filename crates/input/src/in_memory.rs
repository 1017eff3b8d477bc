//! Constructors of a dataset from values in memory, with the same validation as for a file.

use crate::builder::DatasetBuilder;
use crate::sparse::CooBuilder;
use crate::{Dataset, Labels, limits};
use ndarray::{ArrayBase, Data, Ix2};
use nmf_core::{Result, require, require_parameter};
use nmf_numeric::mask::Mask;
use nmf_numeric::matrix::Matrix;
use sprs::{CsMatBase, SpIndex};
use std::ops::Deref;

/// Collects exactly `count` labels from `names`, which may be infinite; any other number is an error. `axis` is `rows`
/// or `columns`, for the error message.
fn collect_labels(names: impl IntoIterator<Item: ToString>, count: usize, axis: &str) -> Result<Labels> {
    let names: Vec<_> = names.into_iter().take(count + 1).map(|name| name.to_string()).collect();
    require!(names.len() <= count, Data, "there are more labels than the {count} {axis}");
    require!(names.len() == count, Data, "there are {} labels for {count} {axis}", names.len());
    Ok(names.into())
}

impl Dataset {
    /// Validates a matrix in either storage, as [`dense`](Self::dense) and [`sparse`](Self::sparse) do.
    pub fn new(matrix: Matrix) -> Result<Self> {
        match matrix {
            Matrix::Dense(values) => Self::dense(values),
            Matrix::Sparse(values) if values.is_csc() => Self::sparse(&values),
            csr => DatasetBuilder::from(csr).build(false),
        }
    }

    /// Takes an array or a view in any memory order. NaN is a missing cell; a negative or infinite entry is an error.
    ///
    /// ```
    /// let dataset = nmf_input::Dataset::dense(ndarray::array![[1.0, f64::NAN], [3.0, 4.0]])?
    ///     .with_row_labels(["ACTB", "CD4"])?;
    /// assert_eq!((dataset.matrix.total(), dataset.missing()), (8.0, 1));
    /// # Ok::<(), nmf_core::Error>(())
    /// ```
    pub fn dense(values: ArrayBase<impl Data<Elem = f64>, Ix2>) -> Result<Self> {
        limits::check_shape(values.nrows(), values.ncols())?;
        limits::check_declared_size(values.len() as u128)?;
        let values = if values.is_standard_layout() {
            values.into_owned()
        } else {
            values.as_standard_layout().into_owned()
        };
        DatasetBuilder::from(Matrix::Dense(values)).build(false)
    }

    /// Takes a `sprs` matrix in CSR or CSC order, and keeps it sparse. A stored NaN is a missing cell.
    pub fn sparse<I: SpIndex, P: SpIndex>(
        values: &CsMatBase<
            f64,
            I,
            impl Deref<Target = [P]>,
            impl Deref<Target = [I]>,
            impl Deref<Target = [f64]>,
            P,
        >,
    ) -> Result<Self> {
        let (rows, cols) = values.shape();
        let mut coo_builder = CooBuilder::default();
        limits::check_shape(rows, cols)?;
        for (outer, vector) in values.outer_iterator().enumerate() {
            for (inner, value) in vector.iter() {
                let (row, col) = if values.is_csr() { (outer, inner) } else { (inner, outer) };
                coo_builder.push(row, col, *value)?;
            }
        }
        coo_builder.into_builder(rows, cols)?.build(false)
    }

    /// Sets one label for each row.
    pub fn with_row_labels(mut self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        self.0.rows = collect_labels(names, self.matrix.shape().0, "rows")?;
        Ok(self)
    }

    /// Sets one label for each column.
    pub fn with_column_labels(mut self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        self.0.cols = collect_labels(names, self.matrix.shape().1, "columns")?;
        Ok(self)
    }

    /// Declares that the matrix is the sum of `n` observed matrices.
    pub fn with_repeats(mut self, n: usize) -> Result<Self> {
        require_parameter!(n > 0, "n" = n, "must be at least 1");
        self.0.observed.n = n;
        Ok(self)
    }

    /// Collects `(row, column)` indices, and rejects any outside the matrix.
    fn collect_cells(&self, cells: impl IntoIterator<Item = (usize, usize)>) -> Result<Vec<(u32, u32)>> {
        let (rows, cols) = self.matrix.shape();
        let mut checked = Vec::new();
        for (row, col) in cells {
            require!(
                row < rows && col < cols,
                Data,
                "the cell ({row}, {col}) lies outside the {rows} × {cols} matrix"
            );
            limits::try_push(&mut checked, (row as u32, col as u32))?;
        }
        Ok(checked)
    }

    /// Marks the zero-based `(row, column)` cells as missing, in addition to those that already are.
    pub fn with_missing(self, cells: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        let mask = Mask::from_missing(self.matrix.shape(), self.collect_cells(cells)?);
        self.with_mask(&mask)
    }

    /// Marks every cell except the zero-based `(row, column)` `cells` as missing, as for ratings. A sparse matrix stays
    /// sparse.
    pub fn with_only_observed(self, cells: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        let mask = Mask::from_observed(self.matrix.shape(), self.collect_cells(cells)?);
        self.with_mask(&mask)
    }

    /// Marks the cells that `mask` does not observe as missing too, and discards their values.
    pub fn with_mask(mut self, mask: &Mask) -> Result<Self> {
        self.0.observed.apply_mask(mask)?;
        Ok(self)
    }

    /// The matrix alone, with zero in its missing cells.
    pub fn into_matrix(self) -> Matrix {
        self.0.observed.matrix
    }
}
