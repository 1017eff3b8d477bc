//! The division of X into blocks for the cache, and partitions for the threads.
//!
//! The longer axis is divided into blocks of rows, and consecutive blocks form a partition. Each partition has its
//! own partial sums, which are added in order. The division depends only on the problem, so the result is the same
//! for every number of threads.

use super::padded::padded_len;
use super::products::{DenseBlock, RowBlock, SparseBlock};
use crate::matrix::{Csr, Matrix};
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// The largest number of threads that one fit can use.
const MAX_PARTITIONS: usize = 16;
/// A block or partition with its own sums needs this many entries per column, or adding the sums would dominate.
const MIN_ENTRIES_PER_SUM: usize = 48;
/// The number of multiplications that justifies another thread.
const MIN_WORK_PER_THREAD: usize = 1_000_000;
/// The number of entries that fit in the L2 cache.
const L2_CACHE_ENTRIES: usize = 100_000;
/// The number of rows of the long factor that fit in the L2 cache, at common ranks.
const SPARSE_BLOCK_ROWS: usize = 4_096;

/// X in its tall orientation, divided into blocks of rows.
pub(super) struct BlockedMatrix<'a> {
    /// X, or Xᵀ if X is wide: its rows stream past the short factor, which stays in the cache.
    tall: Cow<'a, Matrix>,
    pub is_transposed: bool,
    /// The first row of each block, followed by the number of rows.
    block_starts: Vec<usize>,
    /// The transpose of each sparse block.
    transposes: Vec<Csr>,
}

/// Calls `work` on the items in parallel. A single item stays on the calling thread.
pub(super) fn for_each_parallel<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync + Send) {
    match items {
        [only] => work(only),
        _ => items.par_iter_mut().with_max_len(1).for_each(work),
    }
}

/// A row-major copy, made in strips that stay in the cache.
fn to_row_major(values: ArrayView2<f64>) -> Array2<f64> {
    let mut copy = Array2::zeros(values.dim());
    for first_column in (0..values.ncols()).step_by(32) {
        let strip = (first_column..values.ncols().min(first_column + 32)).into();
        copy.slice_axis_mut(Axis(1), strip).assign(&values.slice_axis(Axis(1), strip));
    }
    copy
}

/// The largest power of two up to `limit`, or 1. That many tasks divide evenly among most machines' threads.
fn floor_power_of_two(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

/// Divides the rows into blocks of about equal work, where a row's overhead counts as eight entries. Returns the first
/// row of each block, followed by the number of rows.
fn find_sparse_block_starts(matrix: &Csr) -> Vec<usize> {
    let (long, short) = matrix.shape();
    let work_before = |row: usize| matrix.indptr().index(row) + 8 * row;
    let work = work_before(long);
    let count = floor_power_of_two(
        (work / (MIN_ENTRIES_PER_SUM * short)).min(MAX_PARTITIONS.max(2 * long / SPARSE_BLOCK_ROWS)),
    );
    let mut block_starts = vec![0];
    for row in 1..=long {
        if work_before(row) * count >= work * block_starts.len() {
            block_starts.push(row);
        }
    }
    block_starts
}

impl<'a> BlockedMatrix<'a> {
    /// Divides `matrix` into blocks, after copying it if it is wide or not row-major. It must have at least one row and
    /// one column.
    pub fn new(matrix: &'a Matrix) -> Self {
        let is_transposed = matrix.shape().1 > matrix.shape().0;
        let copy = match matrix {
            Matrix::Dense(values) => {
                let tall = if is_transposed { values.t() } else { values.view() };
                (is_transposed || !tall.is_standard_layout()).then(|| Matrix::Dense(to_row_major(tall)))
            }
            Matrix::Sparse(values) => {
                is_transposed.then(|| Matrix::Sparse(values.transpose_view().to_other_storage()))
            }
        };
        let tall = copy.map_or(Cow::Borrowed(matrix), Cow::Owned);
        let (block_starts, transposes) = match &*tall {
            Matrix::Dense(values) => {
                // A dense block should still be in the cache for its second product.
                let height = (8_192 / values.ncols()).clamp(32, 256).next_multiple_of(8);
                ((0..values.nrows()).step_by(height).chain([values.nrows()]).collect(), Vec::new())
            }
            Matrix::Sparse(values) => {
                let block_starts = find_sparse_block_starts(values);
                let transpose =
                    |ends: &[usize]| values.slice_outer(ends[0]..ends[1]).to_other_storage().transpose_into();
                let transposes = block_starts.par_windows(2).map(transpose).collect();
                (block_starts, transposes)
            }
        };
        Self { tall, is_transposed, block_starts, transposes }
    }

    /// Converts a pair between the orders (rows, columns) and (longer axis, shorter axis).
    pub fn orient<T>(&self, (first, second): (T, T)) -> (T, T) {
        if self.is_transposed { (second, first) } else { (first, second) }
    }

    /// X, or Xᵀ if X has more columns than rows.
    pub fn tall(&self) -> &Matrix {
        &self.tall
    }

    /// The lengths of the longer and the shorter axis.
    pub fn tall_shape(&self) -> (usize, usize) {
        self.tall.shape()
    }

    /// Every entry of a dense matrix, or the stored entries of a sparse one.
    pub fn stored_values(&self) -> &[f64] {
        match &*self.tall {
            Matrix::Dense(values) => values.as_slice().expect("row-major order"),
            Matrix::Sparse(values) => values.data(),
        }
    }

    /// The range of all block indices.
    pub fn all_blocks(&self) -> Range<usize> {
        0..self.block_starts.len() - 1
    }

    /// The range of blocks in each partition, for a factor with `rank` columns.
    pub fn partition_blocks(&self, rank: usize) -> Vec<Range<usize>> {
        let (long, short) = self.tall_shape();
        let blocks = self.all_blocks().len();
        let work = self.stored_values().len() + long * rank;
        let max_useful_count =
            (work * padded_len(rank) / MIN_WORK_PER_THREAD).min(work / (MIN_ENTRIES_PER_SUM * short));
        let count = floor_power_of_two(max_useful_count.min(blocks).min(MAX_PARTITIONS));
        (0..count).map(|partition| partition * blocks / count..(partition + 1) * blocks / count).collect()
    }

    /// The rows that `blocks` cover.
    pub fn row_range(&self, blocks: Range<usize>) -> Range<usize> {
        self.block_starts[blocks.start]..self.block_starts[blocks.end]
    }

    /// The largest number of rows in one of `blocks`.
    pub fn max_block_rows(&self, blocks: Range<usize>) -> usize {
        blocks.map(|index| self.row_range(index..index + 1).len()).max().unwrap_or(0)
    }

    /// Each of `blocks`, with the index range of its rows' entries in a padded factor of `rank` columns. Index 0 is the
    /// start of the first of `blocks`.
    pub fn iter_blocks(
        &self,
        blocks: Range<usize>,
        rank: usize,
    ) -> impl Iterator<Item = (RowBlock<'_>, Range<usize>)> {
        let first_row = self.block_starts[blocks.start];
        let (_, columns) = self.tall_shape();
        blocks.map(move |index| {
            let rows = self.row_range(index..index + 1);
            let span = (rows.start - first_row) * padded_len(rank)..(rows.end - first_row) * padded_len(rank);
            let block = match &*self.tall {
                Matrix::Dense(_) => {
                    let values = &self.stored_values()[rows.start * columns..rows.end * columns];
                    let exceeds_cache = self.stored_values().len() > L2_CACHE_ENTRIES;
                    RowBlock::Dense(DenseBlock {
                        values,
                        stride: columns,
                        rows: rows.len(),
                        columns,
                        exceeds_cache,
                    })
                }
                Matrix::Sparse(matrix) => RowBlock::Sparse {
                    original: SparseBlock::from_csr(matrix, rows),
                    transpose: SparseBlock::from_csr(&self.transposes[index], 0..columns),
                },
            };
            (block, span)
        })
    }
}
