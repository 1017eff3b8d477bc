//! The padded, aligned matrix storage that the SIMD kernels work on.

use crate::simd::LANES;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use std::ops::{Deref, DerefMut};

/// A row-major matrix whose rows are padded with zeros to a multiple of the vector length, and are aligned to
/// cache lines.
pub(super) struct PaddedMatrix {
    storage: Vec<f64>,
    /// The index in `storage` of the first aligned entry.
    offset: usize,
    column_count: usize,
}

/// The length of a padded row. A single column has its own kernels, and is not padded.
pub(super) fn padded_len(column_count: usize) -> usize {
    if column_count == 1 { 1 } else { column_count.next_multiple_of(LANES) }
}

impl PaddedMatrix {
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        let length = row_count * padded_len(column_count);
        let mut storage = vec![0.0; length + LANES];
        let offset = storage.as_ptr().align_offset(LANES * size_of::<f64>()).min(LANES);
        storage.truncate(offset + length);
        Self { storage, offset, column_count }
    }

    pub fn from_view(values: ArrayView2<f64>) -> Self {
        let mut matrix = Self::zeros(values.nrows(), values.ncols());
        let padded = ArrayViewMut2::from_shape((values.nrows(), padded_len(values.ncols())), &mut matrix);
        padded.expect("complete rows").slice_axis_mut(Axis(1), (..values.ncols()).into()).assign(&values);
        matrix
    }

    /// The matrix without its padding.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        let width = padded_len(self.column_count);
        let padded = ArrayView2::from_shape((self.len() / width, width), self).expect("complete rows");
        padded.split_at(Axis(1), self.column_count).0
    }
}

impl Deref for PaddedMatrix {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.storage[self.offset..]
    }
}

impl DerefMut for PaddedMatrix {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.offset..]
    }
}

/// Overwrites `total` with the elementwise sum of `terms`, added in order, or with zeros if there are none.
pub(super) fn sum_into<'a>(total: &mut [f64], mut terms: impl Iterator<Item = &'a [f64]>) {
    let Some(first) = terms.next() else { return total.fill(0.0) };
    total.copy_from_slice(&first[..total.len()]);
    for term in terms {
        total.iter_mut().zip(term).for_each(|(sum, value)| *sum += value);
    }
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    ndarray::aview1(left).dot(&ndarray::aview1(right))
}
