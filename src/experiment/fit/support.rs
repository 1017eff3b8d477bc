//! Restricts a matrix to its non-empty rows and columns. The empty ones carry no information on the components, so
//! they are excluded from the fit, and are zero in the factors.

use crate::{Error, Result};
use ndarray::{Array2, ArrayView2, Axis};
use nmf_core::require;
use nmf_numeric::csr::CsrBuilder;
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::FitModel;
use nmf_numeric::mask::Mask;
use nmf_numeric::matrix::Matrix;
use std::borrow::Cow;

/// The limit on the entries of U and V together, including empty rows and columns.
const MAX_ENTRIES: usize = 500_000_000;

/// The rows and columns that were fitted.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Support {
    /// The shape of the full matrix.
    pub shape: (usize, usize),
    /// The indices of the fitted rows, in increasing order.
    pub rows: Vec<usize>,
    /// The indices of the fitted columns, in increasing order.
    pub cols: Vec<usize>,
    /// The number of non-zero cells in the fitted part.
    pub nonzeros: usize,
    /// The number of missing cells in the fitted part.
    pub missing: usize,
}

impl Support {
    /// Finds the rows and columns to fit. An empty row is kept if a fixed component is positive there, since its zeros
    /// are evidence on that component's weights. If all `rank` components are fixed, a row where all are zero is
    /// excluded. Returns an error if no non-zero cell remains.
    pub(crate) fn from_model(model: FitModel, rank: usize) -> Result<Self> {
        let (rows, cols) = model.matrix.shape();
        let support = Self::from_allowed(
            model,
            [
                Vec::from_iter(
                    (0..rows)
                        .map(|row| rank > model.count_fixed_components() || has_fixed_component(model, row)),
                ),
                vec![true; cols],
            ],
        );
        require!(
            support.nonzeros > 0,
            Data,
            "the fixed components are zero in every non-empty row of the matrix"
        );
        Ok(support)
    }

    /// Finds the non-empty rows and columns of the submatrix that `allowed`, a flag per row and per column, selects. An
    /// allowed empty row is also kept if a fixed component is positive there.
    pub(super) fn from_allowed(model: FitModel, allowed: [Vec<bool>; 2]) -> Self {
        let shape = model.matrix.shape();
        let mut used = [vec![false; shape.0], vec![false; shape.1]];
        let mut nonzeros = 0;
        for row in (0..shape.0).filter(|&row| allowed[0][row]) {
            let before = nonzeros;
            let mut mark = |value: f64, allowed: bool, used: &mut bool| {
                let counts = allowed & (value != 0.0);
                (*used, nonzeros) = (*used | counts, nonzeros + usize::from(counts));
            };
            match model.matrix {
                Matrix::Dense(values) => {
                    let cells = values
                        .row(row)
                        .to_slice()
                        .expect("a matrix is row-major")
                        .iter()
                        .zip(&allowed[1])
                        .zip(&mut used[1]);
                    cells.for_each(|((value, allowed), used)| mark(*value, *allowed, used));
                }
                Matrix::Sparse(values) => {
                    let stored = values.outer_view(row).expect("the row exists");
                    stored.iter().for_each(|(col, value)| mark(*value, allowed[1][col], &mut used[1][col]));
                }
            }
            used[0][row] = nonzeros > before || has_fixed_component(model, row);
        }
        let listed = |mask: &Mask| {
            mask.iter_listed_cells()
                .filter(|&(row, col)| used[0][row as usize] && used[1][col as usize])
                .count()
        };
        let [rows, cols] =
            used.each_ref().map(|used| Vec::from_iter((0..used.len()).filter(|&index| used[index])));
        let missing = |mask: &Mask| {
            if mask.lists_observed() { rows.len() * cols.len() - listed(mask) } else { listed(mask) }
        };
        Self { shape, nonzeros, missing: model.mask.map_or(0, missing), rows, cols }
    }

    /// Returns the numbers of excluded rows and columns.
    pub fn count_excluded(&self) -> (usize, usize) {
        (self.shape.0 - self.rows.len(), self.shape.1 - self.cols.len())
    }

    /// The smaller dimension of the fitted part, which is a rank at which it is fitted exactly.
    pub fn full_rank(&self) -> usize {
        self.rows.len().min(self.cols.len())
    }

    /// The default number of restarts: 8, decreasing to 2 as the number of non-zero cells grows.
    pub fn default_restarts(&self) -> usize {
        ((1 << 19) / self.nonzeros.max(1)).clamp(2, 8)
    }

    /// Extracts the fitted part of the matrix, of its mask and of the fixed components.
    pub(crate) fn restrict<'a>(&self, model: FitModel<'a>) -> RestrictedData<'a> {
        if self.count_excluded() == (0, 0) {
            return RestrictedData::unrestricted(model);
        }
        let fixed_u = model.fixed_u.map(|fixed| fixed.select(Axis(0), &self.rows));
        let shape = (self.rows.len(), self.cols.len());
        let [rows, cols] =
            [(&self.rows, self.shape.0), (&self.cols, self.shape.1)].map(|(kept, full_length)| {
                let mut new_indices = vec![u32::MAX; full_length];
                kept.iter()
                    .enumerate()
                    .for_each(|(to_new_index, &index)| new_indices[index] = to_new_index as u32);
                new_indices
            });
        let to_new_index =
            |row: usize, col: usize| (rows[row].max(cols[col]) < u32::MAX).then_some((rows[row], cols[col]));
        let matrix = match model.matrix {
            Matrix::Dense(values) => {
                Matrix::Dense(Array2::from_shape_fn(shape, |(i, j)| values[(self.rows[i], self.cols[j])]))
            }
            Matrix::Sparse(values) => {
                let mut builder = CsrBuilder::new(shape.1);
                for &row in &self.rows {
                    let stored = values.outer_view(row).expect("the row exists");
                    let nonzeros = stored.iter().filter(|(_, value)| **value != 0.0);
                    builder.push_row(
                        nonzeros.filter_map(|(col, value)| Some((to_new_index(row, col)?.1, *value))),
                    );
                }
                Matrix::Sparse(builder.build().expect("the new indices are inside the support"))
            }
        };
        let mask =
            model.mask.map(|mask| mask.map_cells(shape, |row, col| to_new_index(row as usize, col as usize)));
        RestrictedData {
            matrix: Cow::Owned(matrix),
            mask: mask.filter(|mask| mask.missing() > 0).map(Cow::Owned),
            n: model.n,
            fixed_u,
        }
    }

    /// Rejects a rank at which the factors of the full matrix would exceed [`MAX_ENTRIES`].
    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        let entries = (self.shape.0 + self.shape.1).saturating_mul(rank);
        require!(
            entries <= MAX_ENTRIES,
            TooLarge,
            "at ⟦rank {rank}⟧ the factors would hold more than {MAX_ENTRIES} numbers"
        );
        Ok(())
    }

    /// Extends factors of the fitted part to the full matrix, with zeros for the excluded rows and columns.
    pub(crate) fn expand(&self, Factors { u, v }: Factors) -> Result<Factors> {
        if self.count_excluded() == (0, 0) {
            return Ok(Factors { u, v });
        }
        let pad_with_zeros = |values: ArrayView2<f64>, axis: Axis, kept: &[usize], full_length: usize| {
            let mut shape = values.raw_dim();
            let mut zeros = Vec::new();
            shape[axis.index()] = full_length;
            let too_large = |_| {
                Error::TooLarge(format!("cannot allocate a factor with {full_length} rows or columns").into())
            };
            zeros.try_reserve_exact(shape[0] * shape[1]).map_err(too_large)?;
            zeros.resize(shape[0] * shape[1], 0.0);
            let mut padded = Array2::from_shape_vec(shape, zeros).expect("the shape fits");
            kept.iter()
                .zip(values.axis_iter(axis))
                .for_each(|(&index, values)| padded.index_axis_mut(axis, index).assign(&values));
            Ok::<_, Error>(padded)
        };
        Ok(Factors {
            u: pad_with_zeros(u.view(), Axis(0), &self.rows, self.shape.0)?,
            v: pad_with_zeros(v.view(), Axis(1), &self.cols, self.shape.1)?,
        })
    }
}

/// Whether some fixed component is positive in `row`.
fn has_fixed_component(model: FitModel, row: usize) -> bool {
    model.fixed_u.is_some_and(|fixed| fixed.row(row).iter().any(|value| *value > 0.0))
}

/// The data of a fit, restricted to a [`Support`].
pub struct RestrictedData<'a> {
    pub matrix: Cow<'a, Matrix>,
    pub mask: Option<Cow<'a, Mask>>,
    pub n: f64,
    pub fixed_u: Option<Array2<f64>>,
}

impl<'a> RestrictedData<'a> {
    /// Wraps all of `model`, borrowing its matrix and mask.
    pub fn unrestricted(model: FitModel<'a>) -> Self {
        let fixed_u = model.fixed_u.map(|fixed| fixed.to_owned());
        Self { matrix: Cow::Borrowed(model.matrix), mask: model.mask.map(Cow::Borrowed), n: model.n, fixed_u }
    }

    pub fn as_model(&self) -> FitModel<'_> {
        FitModel {
            matrix: &self.matrix,
            mask: self.mask.as_deref(),
            n: self.n,
            fixed_u: self.fixed_u.as_ref().map(|array| array.view()),
        }
    }
}

/// Computes the row sums and the column sums.
pub fn compute_margins(matrix: &Matrix) -> [Vec<f64>; 2] {
    let mut totals = <[usize; 2]>::from(matrix.shape()).map(|length| vec![0.0; length]);
    matrix.for_each_nonzero(|row, col, value| {
        totals[0][row] += value;
        totals[1][col] += value;
    });
    totals
}
