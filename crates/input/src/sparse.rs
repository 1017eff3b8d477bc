//! The sparse layouts that files use: coordinate (COO) lists, and the CSR or CSC arrays of SciPy, AnnData and 10x.

use crate::builder::DatasetBuilder;
use crate::limits;
use crate::options::{Blank, Options};
use nmf_core::{Error, Result};
use nmf_numeric::csr::CsrBuilder;
use nmf_numeric::matrix::Matrix;

/// Converts the dimensions that a file declares to `(rows, cols)`, within the size limits.
pub fn parse_shape(sizes: &[impl Copy + TryInto<usize> + std::fmt::Debug]) -> Result<(usize, usize)> {
    let dimensions: Option<Vec<usize>> = sizes.iter().map(|size| (*size).try_into().ok()).collect();
    let Some(&[rows, cols]) = dimensions.as_deref() else {
        return Err(Error::data(format!("invalid shape {sizes:?}: expected two dimensions")));
    };
    limits::check_shape(rows, cols)?;
    Ok((rows, cols))
}

/// Builds the matrix, with a note of how many duplicate entries were summed.
fn build_with_duplicate_note(csr_builder: CsrBuilder) -> Result<DatasetBuilder> {
    let entry_count = csr_builder.count_entries();
    let matrix = csr_builder.build()?;
    let duplicate_count = entry_count - matrix.nnz();
    let mut builder = DatasetBuilder::from(Matrix::Sparse(matrix));
    if duplicate_count > 0 {
        builder.reading.push(format!("repeated entries summed: {duplicate_count}"));
    }
    Ok(builder)
}

/// The unvalidated arrays of a CSR or CSC matrix, under SciPy's names.
pub struct CompressedArrays {
    pub shape: (usize, usize),
    pub is_csr: bool,
    pub indptr: Vec<u32>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl CompressedArrays {
    /// Validates the arrays and converts them to CSR, summing duplicate entries.
    pub fn into_builder(self) -> Result<DatasetBuilder> {
        let Self { shape, is_csr, indptr, indices, values } = self;
        let indptr = indptr.into_iter().map(|offset| offset as usize).collect();
        build_with_duplicate_note(CsrBuilder::from_compressed(shape, is_csr, indptr, indices, values)?)
    }
}

/// Collects `(row, column, value)` triplets in any order.
#[derive(Default)]
pub struct CooBuilder {
    triplets: Vec<(u32, u32, f64)>,
    /// Set if an absent entry means a missing cell, so that an explicit zero must be stored.
    keeps_zeros: bool,
}

impl CooBuilder {
    /// Starts an empty list, which stores explicit zeros only if `options.blank` is `Missing`.
    pub fn new(options: &Options) -> Self {
        Self { triplets: Vec::new(), keeps_zeros: options.blank == Some(Blank::Missing) }
    }

    /// Appends an entry at zero-based indices, skipping a zero unless `keeps_zeros`. The indices are not checked here;
    /// the error is for the size limit or a failed allocation.
    #[inline]
    pub fn push(&mut self, row: usize, col: usize, value: f64) -> Result<()> {
        if value == 0.0 && !self.keeps_zeros {
            return Ok(());
        }
        limits::try_push(&mut self.triplets, (row as u32, col as u32, value))
    }

    /// Groups the triplets by row.
    pub fn into_csr_builder(self, rows: usize, cols: usize) -> Result<CsrBuilder> {
        CsrBuilder::from_triplets((rows, cols), self.triplets.iter().copied())
    }

    /// Converts the triplets to CSR, summing duplicate entries.
    pub fn into_builder(self, rows: usize, cols: usize) -> Result<DatasetBuilder> {
        build_with_duplicate_note(self.into_csr_builder(rows, cols)?)
    }
}
