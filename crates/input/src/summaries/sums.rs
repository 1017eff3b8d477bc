//! Tests whether a row or column is the sum of others.
//!
//! An `index` selects a row or column along the axis, and a `position` selects an entry within it.

use crate::axis::ROWS;
use ndarray::{Axis, Slice};
use nmf_numeric::matrix::Matrix;
use std::ops::Range;

/// Allows for the rounding of printed values.
const RELATIVE_TOLERANCE: f64 = 1e-3;

/// The number of leading positions that [`may_end_in_total`] inspects.
const MAX_PROBED_POSITIONS: usize = 64;

/// Whether `sum` differs from `total` by at most `RELATIVE_TOLERANCE` times `total`.
fn is_close(sum: f64, total: f64) -> bool {
    (sum - total).abs() <= RELATIVE_TOLERANCE * total
}

/// A fast necessary test that the last row or column is the sum of three or more others. It compares them at one
/// position: that of the last one's largest entry among the first `MAX_PROBED_POSITIONS`.
pub fn may_end_in_total(matrix: &Matrix, axis: Axis) -> bool {
    let shape = <[usize; 2]>::from(matrix.shape());
    let length = shape[axis.0];
    let position_count = shape[1 - axis.0];
    let entry = |index, position| {
        let (row, col) = if axis == ROWS { (index, position) } else { (position, index) };
        matrix.get(row, col).max(0.0)
    };
    let entries =
        (0..position_count.min(MAX_PROBED_POSITIONS)).map(|position| (position, entry(length - 1, position)));
    let largest = entries.max_by(|left, right| left.1.total_cmp(&right.1)).filter(|(_, total)| *total > 0.0);
    let adds_up = |(position, total): (usize, f64)| {
        let within = |sum: f64, index| Some(sum + entry(index, position)).filter(|sum| *sum <= 2.0 * total);
        (0..length - 1).try_fold(0.0, within).is_some_and(|sum| is_close(sum, total))
    };
    length > 3 && position_count > 2 && largest.is_some_and(adds_up)
}

/// The totals of the rows, or of the columns. Missing cells count as zero, as in a spreadsheet's sums.
pub struct AxisSums<'a> {
    matrix: &'a Matrix,
    axis: Axis,
    /// The positions that are compared: those of data, and not of totals along the other axis.
    is_compared: &'a [bool],
    /// The sum at each index, over the compared positions.
    pub totals: Vec<f64>,
    /// The largest entry at each index, over the other positions.
    corner_maxima: Vec<f64>,
    /// The number of non-zero entries at each index, over the compared positions.
    nonzero_counts: Vec<usize>,
    /// The number of compared positions with any non-zero entry.
    occupied_count: usize,
}

impl<'a> AxisSums<'a> {
    /// Sums each row or column along `axis`. `is_compared` has one flag for each position along the other axis.
    pub fn new(matrix: &'a Matrix, axis: Axis, is_compared: &'a [bool]) -> Self {
        let count = <[usize; 2]>::from(matrix.shape())[axis.0];
        let mut totals = vec![0.0; count];
        let mut corner_maxima = vec![0.0; count];
        let empty = Self {
            matrix,
            axis,
            is_compared,
            totals: Vec::new(),
            corner_maxima: Vec::new(),
            nonzero_counts: Vec::new(),
            occupied_count: 0,
        };
        let mut nonzero_counts = vec![0; count];
        let mut is_occupied = vec![false; is_compared.len()];
        empty.for_each_entry(0..count, |index, position, value| match is_compared[position] {
            true => {
                totals[index] += value;
                nonzero_counts[index] += usize::from(value > 0.0);
                is_occupied[position] |= value > 0.0;
            }
            false => corner_maxima[index] = value.max(corner_maxima[index]),
        });
        let occupied_count = is_occupied.into_iter().filter(|is_occupied| *is_occupied).count();
        Self { totals, corner_maxima, nonzero_counts, occupied_count, ..empty }
    }

    /// Whether `index` is zero at most positions that have data. A total is non-zero at all of them.
    pub fn is_sparse(&self, index: usize) -> bool {
        2 * self.nonzero_counts[index] < self.occupied_count
    }

    /// Calls `entry(index, position, value)` for each stored entry of the rows or columns `indices`. NaN and negative
    /// values are passed as zero.
    fn for_each_entry(&self, indices: Range<usize>, mut entry: impl FnMut(usize, usize, f64)) {
        let mut entry = |row, col, value: f64| match self.axis {
            ROWS => entry(row, col, value.max(0.0)),
            _ => entry(col, row, value.max(0.0)),
        };
        let (all_rows, all_cols) = self.matrix.shape();
        let (rows, cols) = if self.axis == ROWS { (indices, 0..all_cols) } else { (0..all_rows, indices) };
        for row in rows {
            match self.matrix {
                Matrix::Dense(values) => {
                    let values = values.row(row).slice_axis_move(Axis(0), Slice::from(cols.clone()));
                    cols.clone().zip(values).for_each(|(col, value)| entry(row, col, *value));
                }
                Matrix::Sparse(values) => {
                    let stored = values.indptr().outer_inds_sz(row);
                    let stored = values.indices()[stored.clone()].iter().zip(&values.data()[stored]);
                    let inside = stored.filter(|(col, _)| cols.contains(&(**col as usize)));
                    inside.for_each(|(col, value)| entry(row, *col as usize, *value));
                }
            }
        }
    }

    /// Whether `scale` times the row or column `index` is close to the sum of those in `parts` that `is_data` marks, at
    /// every compared position.
    fn equals_sum(&self, index: usize, scale: f64, parts: Range<usize>, is_data: &[bool]) -> bool {
        let mut pairs = vec![(0.0, 0.0); self.is_compared.len()];
        self.for_each_entry(parts, |part, position, value| {
            pairs[position].0 += if is_data[part] { value } else { 0.0 }
        });
        self.for_each_entry(index..index + 1, |_, position, value| pairs[position].1 = scale * value);
        pairs.iter().zip(self.is_compared).all(|((sum, total), compared)| !compared || is_close(*sum, *total))
    }

    /// Whether the row or column `index` is the mean of those that `is_data` marks, of which there must be at least
    /// two.
    pub fn is_mean(&self, index: usize, is_data: &[bool]) -> bool {
        let count = is_data.iter().filter(|is_data| **is_data).count();
        count > 1 && self.equals_sum(index, count as f64, 0..is_data.len(), is_data)
    }

    /// The `candidates` that equal the sum of all the other (data) rows or columns, or of those between the candidate
    /// and another candidate or an end. A sole candidate, or one for which `is_rare_word(index)` holds, must sum at
    /// least two parts, as it may equal its neighbour by chance.
    pub fn find_totals(&self, candidates: &[usize], is_rare_word: impl Fn(usize) -> bool) -> Vec<usize> {
        let length = self.totals.len();
        let mut is_data = vec![true; length];
        candidates.iter().for_each(|index| is_data[*index] = false);
        // One prefix for each candidate, between those for the two ends.
        let mut running = PrefixSum { end: 0, total: 0.0, data_count: 0 };
        let mut prefixes = vec![running];
        for index in 0..=length {
            if is_data.get(index) == Some(&true) {
                running.total += self.totals[index];
                running.data_count += 1;
            } else {
                prefixes.push(PrefixSum { end: index, ..running });
            }
        }
        let is_total = |prefix: &&PrefixSum| {
            let index = prefix.end;
            let min_part_count = if candidates.len() > 1 && !is_rare_word(index) { 1 } else { 2 };
            let total = self.totals[index];
            // Long form may have one line for the grand total, and none for each row's.
            if total == 0.0 {
                return running.total > 0.0 && is_close(running.total, self.corner_maxima[index]);
            }
            let find_nearest = |target: f64| {
                let next = prefixes.partition_point(|other| other.total < target);
                prefixes[next.saturating_sub(1)..prefixes.len().min(next + 1)].iter()
            };
            let current = &prefixes[prefixes.partition_point(|other| other.end < index)];
            let ranges_before = find_nearest(prefix.total - total).map(|other| (other, current));
            let ranges_after = find_nearest(prefix.total + total).map(|other| (current, other));
            let full_range = (&prefixes[0], &prefixes[prefixes.len() - 1]);
            ranges_before.chain(ranges_after).chain([full_range]).any(|(from, to)| {
                to.data_count >= from.data_count + min_part_count
                    && is_close(to.total - from.total, total)
                    && self.equals_sum(index, 1.0, from.end..to.end, &is_data)
            })
        };
        prefixes[1..prefixes.len() - 1].iter().filter(is_total).map(|prefix| prefix.end).collect()
    }
}

/// The total and the number of the data rows or columns before the index `end`.
#[derive(Clone, Copy)]
struct PrefixSum {
    end: usize,
    total: f64,
    data_count: usize,
}
