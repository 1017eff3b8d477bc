//! A least-squares problem: a validated data matrix, with its layout and summary statistics.

use super::layout::BlockedMatrix;
use super::padded::padded_len;
use super::{Factors, masked_gram};
use crate::fit_model::FitModel;
use crate::mask::Mask;
use crate::matrix::Matrix;
use crate::simd::{LANES, Lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};
use nmf_core::{Error, Result, require, require_parameter};
use std::ops::RangeInclusive;

/// The range of the largest entry within which sums of squares neither overflow nor underflow.
const MATRIX_SCALE_RANGE: RangeInclusive<f64> = 1e-50..=1e50;
/// The corresponding range for each initial factor.
const FACTOR_SCALE_RANGE: RangeInclusive<f64> = 1e-75..=1e75;
/// The largest supported rank.
pub const MAX_RANK: usize = 2_000;
/// The largest rank if cells are missing, when every row has its own Gram matrix.
const MAX_MASKED_RANK: usize = 300;
/// An entry above this multiple of the median positive entry is an outlier.
const OUTLIER_RATIO: f64 = 1e3;
/// The smallest weight of a missing cell, which exceeds the rounding error of a row's Gram matrix.
const MIN_MISSING_WEIGHT: f64 = 1e-12;
const MAX_SWEEPS: usize = 20;
/// The largest number of entries in W and H together.
const MAX_FACTOR_ENTRIES: usize = 500_000_000;

/// A non-negative matrix X to be factorised.
pub struct LeastSquares<'a> {
    pub(super) layout: BlockedMatrix<'a>,
    /// The mask for the rows of the long factor, and for those of the short one.
    pub(super) masks: Option<(Mask, Mask)>,
    pub(super) fixed_u: Option<Array2<f64>>,
    pub(super) max_entry: f64,
    /// The mean of the observed cells.
    pub(super) mean: f64,
    /// The number of observed cells.
    pub(super) observed_count: f64,
    positive_count: usize,
    squared_norm: f64,
    /// ‖X‖² with outliers clipped, so that one huge cell does not set the scale.
    pub(super) clipped_squared_norm: f64,
}

/// Summary statistics from one pass over some values. A non-finite value makes the total non-finite.
struct EntryStatistics {
    min: f64,
    max: f64,
    total: f64,
    squares: f64,
    positive_count: usize,
}

impl EntryStatistics {
    fn from_values(values: &[f64]) -> Self {
        dispatch!(Level::new(), simd => accumulate_statistics(simd, values))
    }
}

/// Computes the statistics of `values` with zeros appended, so `min` is at most 0 and `max` is at least 0.
#[simd]
fn accumulate_statistics<S: Simd>(simd: S, values: &[f64]) -> EntryStatistics {
    let (vectors, tail) = values.as_chunks();
    let mut padded_tail = [0.0; LANES];
    padded_tail[..tail.len()].copy_from_slice(tail);
    let zero = Lanes::splat(simd, 0.0);
    let [mut min, mut max, mut total, mut squares, mut positive_count] = [zero; 5];
    for vector in vectors.iter().chain([&padded_tail]) {
        let x = Lanes::load_array_ref(simd, vector);
        min = min.min(x);
        max = max.max(x);
        total += x;
        squares = x * x + squares;
        positive_count = x.simd_gt(zero).select(positive_count + 1.0, positive_count);
    }
    EntryStatistics {
        min: min.reduce_min(),
        max: max.reduce_max(),
        total: total.reduce_sum(),
        squares: squares.reduce_sum(),
        positive_count: positive_count.reduce_sum() as usize,
    }
}

/// The median of a sample of about a thousand of the positive `values`; `None` if the sample is empty. `positive_count`
/// is the number of positive `values`, and must not be 0.
fn estimate_positive_median(values: &[f64], positive_count: usize) -> Option<f64> {
    // A constant stride could stay in one column, so the indices follow the golden-ratio sequence.
    let sample_index = |index: usize| (index as f64 * 0.618_033_988_749_895).fract() * values.len() as f64;
    let sample_range = 0..(1_000 * values.len() / positive_count).min(values.len());
    let mut sample =
        Vec::from_iter(sample_range.map(|index| values[sample_index(index) as usize]).filter(|&x| x > 0.0));
    let middle = sample.len().checked_sub(1)? / 2;
    Some(*sample.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// Fails at the first negative or non-finite entry, with its position counted from 1.
fn reject_invalid_entry(name: &str, mut entries: impl Iterator<Item = ((usize, usize), f64)>) -> Result<()> {
    let Some(((row, column), value)) = entries.find(|&(_, value)| !(value.is_finite() && value >= 0.0))
    else {
        return Ok(());
    };
    let [row, column] = [row + 1, column + 1];
    Err(Error::data(format!(
        "{name} has {value} at row {row}, column {column}; entries must be finite and not negative"
    )))
}

/// Rejects a negative or non-finite entry of `values`. `name` identifies the matrix in the error.
fn check_entries(name: &str, values: ArrayView2<f64>) -> Result<()> {
    reject_invalid_entry(name, values.indexed_iter().map(|(index, &value)| (index, value)))
}

/// Rejects a factor with a negative or non-finite entry, or whose scale could overflow.
pub(super) fn check_factor(name: &str, factor: ArrayView2<f64>) -> Result<()> {
    check_entries(name, factor)?;
    let max = factor.fold(0.0, |max, entry| entry.max(max));
    require!(
        max == 0.0 || FACTOR_SCALE_RANGE.contains(&max),
        Data,
        "the largest entry of {name} is {max:e}; rescale it to bring it within {FACTOR_SCALE_RANGE:?}"
    );
    Ok(())
}

impl<'a> LeastSquares<'a> {
    /// Validates `matrix` and divides it into blocks. Rejects an empty or all-zero matrix, a negative or non-finite
    /// entry, a largest entry outside 1e-50 to 1e50, and sparse storage by columns.
    pub fn new(matrix: &'a Matrix) -> Result<Self> {
        Self::from_model(FitModel::from_matrix(matrix))
    }

    /// As [`new`](Self::new), with the model's missing cells and fixed columns.
    pub fn from_model(FitModel { matrix, mask, fixed_u, .. }: FitModel<'a>) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        require!(rows > 0 && columns > 0, Data, "the matrix has {rows} rows and {columns} columns");
        require!(
            !matches!(matrix, Matrix::Sparse(values) if !values.is_csr()),
            Data,
            "a sparse matrix must be stored by rows"
        );
        if let Some(mask) = mask {
            let (mask_rows, mask_columns) = mask.shape();
            require!(
                mask.shape() == (rows, columns),
                Data,
                "the mask is {mask_rows} × {mask_columns}, but the matrix is {rows} × {columns}"
            );
        }
        let layout = BlockedMatrix::new(matrix);
        let values = layout.stored_values();
        let EntryStatistics { min, max, total, squares: squared_norm, positive_count } =
            EntryStatistics::from_values(values);
        if min < 0.0 || !total.is_finite() {
            match matrix {
                Matrix::Dense(values) => check_entries("the matrix", values.view())?,
                Matrix::Sparse(values) => {
                    let entries = values.iter().map(|(&value, (i, j))| ((i as usize, j as usize), value));
                    reject_invalid_entry("the matrix", entries)?;
                }
            }
        }
        require!(max > 0.0, Data, "the matrix has no positive entry, so there is nothing to factorise");
        require!(
            MATRIX_SCALE_RANGE.contains(&max),
            Data,
            "the largest entry is {max:e}; rescale the matrix to bring it within {MATRIX_SCALE_RANGE:?}"
        );
        if let Some(fixed) = fixed_u {
            require_parameter!(
                fixed.nrows() == rows,
                "fixed_u",
                "has {} rows, but the matrix has {rows}",
                fixed.nrows()
            );
            check_factor("⟦fixed_u⟧", fixed)?;
        }
        let clip_level = OUTLIER_RATIO * estimate_positive_median(values, positive_count).unwrap_or(max);
        let clipped_squared_norm = if max <= clip_level {
            squared_norm
        } else {
            values.iter().map(|x| x.min(clip_level).powi(2)).sum()
        };
        let mask = mask.filter(|mask| mask.missing() > 0);
        let observed_count = rows as f64 * columns as f64 - mask.map_or(0, Mask::missing) as f64;
        Ok(Self {
            masks: mask.map(|mask| layout.orient(masked_gram::build_factor_masks(mask, (rows, columns)))),
            layout,
            fixed_u: fixed_u.filter(|fixed| fixed.ncols() > 0).map(|fixed| fixed.to_owned()),
            max_entry: max,
            mean: total / observed_count,
            observed_count,
            positive_count,
            squared_norm,
            clipped_squared_norm,
        })
    }

    /// The number of fixed columns of W.
    pub fn fixed_count(&self) -> usize {
        self.fixed_u.as_ref().map_or(0, Array2::ncols)
    }

    /// The number of positive entries of X.
    pub fn positive_count(&self) -> usize {
        self.positive_count
    }

    /// The weight of a missing cell, which counts as a zero, in a fit with squared `error`. At weight 0 a redundant
    /// component can grow without bound there. The weight is half the parameters per cell times the relative error,
    /// clamped to `MIN_MISSING_WEIGHT..=0.5`, so its bias stays below the sampling error of the estimates.
    pub(super) fn compute_missing_weight(&self, rank: usize, error: f64) -> f64 {
        let (rows, columns) = self.shape();
        let parameters_per_cell =
            rank as f64 / rows as f64 + rank.saturating_sub(self.fixed_count()) as f64 / columns as f64;
        (parameters_per_cell / 2.0 * (error / self.clipped_squared_norm).min(1.0))
            .clamp(MIN_MISSING_WEIGHT, 0.5)
    }

    /// The coordinate-descent sweeps for a factor with this many `rows`: more where the matrix products that
    /// precede them are expensive.
    pub(super) fn choose_sweep_count(&self, rows: usize, rank: usize) -> usize {
        let entry_cost = if matches!(self.layout.tall(), Matrix::Sparse(_)) { 4 } else { 1 };
        let listed =
            self.masks.as_ref().map_or(0, |(mask, _)| mask.missing().min(self.observed_count as usize));
        let product_cost = entry_cost * self.layout.stored_values().len() + listed * rank;
        (2 + product_cost / (rows * rank)).min(MAX_SWEEPS)
    }

    /// The rows and columns of X.
    pub fn shape(&self) -> (usize, usize) {
        self.layout.orient(self.layout.tall_shape())
    }

    /// ‖X‖², the error of the zero matrix.
    pub fn squared_norm(&self) -> f64 {
        self.squared_norm
    }

    /// Rejects a `rank` of 0, one above `MAX_RANK` (`MAX_MASKED_RANK` if cells are missing), and one whose factors
    /// would exceed `MAX_FACTOR_ENTRIES`.
    pub(super) fn check_rank(&self, rank: usize) -> Result<()> {
        let max_rank = if self.masks.is_some() { MAX_MASKED_RANK } else { MAX_RANK };
        require_parameter!((1..=max_rank).contains(&rank), "rank" = rank, "must be from 1 to {max_rank}");
        let (long, short) = self.layout.tall_shape();
        require!(
            (long + short).saturating_mul(padded_len(rank)) <= MAX_FACTOR_ENTRIES,
            TooLarge,
            "factors of rank {rank} for this matrix would take more than {MAX_FACTOR_ENTRIES} numbers"
        );
        Ok(())
    }

    /// Rejects initial factors that do not match X, or that have invalid entries.
    pub(super) fn check_factors(&self, Factors { u: w, v: h }: &Factors) -> Result<()> {
        let (rows, columns) = self.shape();
        require!(w.nrows() == rows, Data, "W has {} rows, but the matrix has {rows}", w.nrows());
        require!(h.ncols() == columns, Data, "H has {} columns, but the matrix has {columns}", h.ncols());
        require!(w.ncols() == h.nrows(), Data, "W has {} columns, but H has {} rows", w.ncols(), h.nrows());
        self.check_rank(w.ncols())?;
        check_factor("W", w.view())?;
        check_factor("H", h.view())
    }
}
