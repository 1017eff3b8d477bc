//! The observed data of a factorization: a matrix, its missing cells and its number of repeats.

use crate::csr;
use crate::fit_model::FitModel;
use crate::mask::Mask;
use crate::matrix::Matrix;
use nmf_core::{Result, require};

/// The sum of `n` observed matrices, with a mask of missing cells. A [`FitModel`] borrows one.
#[derive(Clone, Debug, PartialEq)]
pub struct ObservedMatrix {
    /// The sum, in row-major order. Entries are finite and non-negative, and zero where missing.
    pub matrix: Matrix,
    /// Which cells were observed; `None` if all were.
    pub mask: Option<Mask>,
    /// The number of matrices that were summed.
    pub n: usize,
}

impl ObservedMatrix {
    /// Borrows the data as a model with no fixed components.
    pub fn as_model(&self) -> FitModel<'_> {
        FitModel { matrix: &self.matrix, mask: self.mask.as_ref(), n: self.n as f64, fixed_u: None }
    }

    /// Marks the cells that `mask` does not observe as missing too, and sets them to zero. It is an error if the
    /// shapes of `mask` and the matrix differ.
    pub fn apply_mask(&mut self, mask: &Mask) -> Result<()> {
        let (rows, cols) = self.matrix.shape();
        let (mask_rows, mask_cols) = mask.shape();
        require!(
            mask.shape() == (rows, cols),
            Data,
            "the mask is {mask_rows} × {mask_cols}, but the matrix is {rows} × {cols}"
        );
        let mask = self.mask.as_ref().map_or_else(|| mask.clone(), |earlier| mask.intersect(earlier));
        match &mut self.matrix {
            Matrix::Dense(values) if mask.lists_observed() => values
                .indexed_iter_mut()
                .filter(|((row, column), _)| !mask.is_observed(*row, *column))
                .for_each(|(_, value)| *value = 0.0),
            Matrix::Dense(values) => mask
                .iter_listed_cells()
                .for_each(|(row, column)| values[(row as usize, column as usize)] = 0.0),
            Matrix::Sparse(values) => {
                csr::retain_entries(values, |row, column, _| mask.is_observed(row, column))
            }
        }
        self.mask = Some(mask).filter(|mask| mask.missing() > 0);
        Ok(())
    }

    /// Transposes the matrix and the mask. The result is again in row-major order.
    pub fn transpose(self) -> Self {
        let matrix = match self.matrix {
            Matrix::Dense(values) => Matrix::Dense(values.t().as_standard_layout().into_owned()),
            Matrix::Sparse(values) => Matrix::Sparse(values.transpose_into().into_csr()),
        };
        Self { matrix, mask: self.mask.as_ref().map(Mask::transpose), n: self.n }
    }
}
