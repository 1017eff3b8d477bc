//! The count matrix, stored for the two passes that read it: sufficient statistics, and the divergence.
//!
//! The longer axis is partitioned according to the size of the data alone. Each partition accumulates into its own
//! copy of the shorter axis's sums, so the result does not depend on the number of threads.

use super::dense::DenseCounts;
use super::layout::FactorTable;
use super::partition::CountPartition;
use super::sparse::SparseCounts;
use crate::matrix::Matrix;
use crate::simd::{LANES, Lanes, SimdBlock, ln};
use crate::special::{HALF_LN_TAU, ln_gamma_minus_stirling};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

/// A cell of the sparse kernel costs about as much as this many of the dense one.
const SPARSE_CELL_COST: usize = 6;
/// Up to this many cells, dense storage is used however sparse the matrix is.
const MAX_ALWAYS_DENSE_CELLS: usize = 1 << 12;
/// The number of dense cells that justifies another partition.
const MIN_CELLS_PER_PARTITION: usize = 1 << 16;
const MAX_PARTITIONS: usize = 32;

enum CountStorage {
    Dense(DenseCounts),
    Sparse(SparseCounts),
}

/// The counts X, in the storage that is faster for their density.
pub struct CountMatrix {
    storage: CountStorage,
    /// The lengths of the shorter axis (0) and the longer axis (1). Every pair in this module is in that order.
    pub axis_lengths: [usize; 2],
    /// Whether the rows are the longer axis.
    pub is_tall: bool,
    pub total: f64,
    /// −ln of the Poisson likelihood of X at the rates X.
    pub saturated: f64,
    groups_per_partition: usize,
}

/// Buffers that are reused from one pass to the next.
#[derive(Default)]
pub struct CountBuffers {
    partial_sums: Vec<Vec<SimdBlock>>,
    row_major: Vec<SimdBlock>,
}

impl CountMatrix {
    /// Copies `matrix` into dense or sparse storage, and computes its total and its saturated term.
    pub fn new(matrix: &Matrix) -> Self {
        let (rows, columns) = matrix.shape();
        let is_tall = rows > columns;
        let axis_lengths = [rows.min(columns), rows.max(columns)];
        let mut values = Vec::new();
        matrix.for_each_nonzero(|_, _, count| values.push(count));
        let nonzero_count = values.len();
        let total = values.iter().sum();
        let saturated = dispatch!(Level::new(), simd => compute_saturated_term(simd, &values));
        drop(values);

        let cells = rows.saturating_mul(columns);
        let (storage, cost) = if cells <= MAX_ALWAYS_DENSE_CELLS.max(nonzero_count * SPARSE_CELL_COST) {
            (CountStorage::Dense(DenseCounts::new(matrix, is_tall, axis_lengths)), cells)
        } else {
            (
                CountStorage::Sparse(SparseCounts::new(matrix, is_tall, axis_lengths)),
                nonzero_count * SPARSE_CELL_COST,
            )
        };
        // Clearing and adding a partition's copy of the sums must stay a small fraction of its work.
        let max_useful_count = (cost / MIN_CELLS_PER_PARTITION).min((cost / (256 * axis_lengths[0])).max(2));
        let partition_count = 1 << max_useful_count.clamp(1, MAX_PARTITIONS).ilog2();
        let groups_per_partition = axis_lengths[1].div_ceil(LANES).div_ceil(partition_count);
        Self { storage, axis_lengths, is_tall, total, saturated, groups_per_partition }
    }

    /// Converts a pair between the orders (U, V) and (shorter axis, longer axis).
    pub fn orient<T>(&self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_tall { [second, first] } else { [first, second] }
    }

    /// A function from the indices (shorter axis, longer axis) to the count; `None` if the storage is sparse.
    pub fn get_dense_accessor(&self) -> Option<impl Fn(usize, usize) -> f64> {
        let CountStorage::Dense(dense) = &self.storage else { return None };
        Some(|short, long| dense.get(short, long))
    }

    /// The E-step. With R = X ⊘ (the product of the two `weights`), sets each factor's `sums` to R times the other
    /// factor's weights. An entry's weight times its sum is the count allocated to it.
    pub fn accumulate_statistics(
        &self,
        weights: &[FactorTable; 2],
        sums: &mut [FactorTable; 2],
        buffers: &mut CountBuffers,
    ) {
        let [short, long] = weights;
        let [short_sums, long_sums] = sums;
        let rank = short.rank;
        let partition_len = self.groups_per_partition * rank;
        let CountBuffers { partial_sums, row_major } = buffers;
        let short = self.arrange_for_kernel(short, row_major);
        partial_sums.resize(long.blocks.len().div_ceil(partition_len), Vec::new());
        let partitions = (
            long.blocks.par_chunks(partition_len),
            long_sums.blocks.par_chunks_mut(partition_len),
            &mut *partial_sums,
        );
        partitions.into_par_iter().enumerate().for_each(|(index, (long, long_sums, short_sums))| {
            short_sums.clear();
            short_sums.resize(short.len(), SimdBlock::default());
            let partition =
                CountPartition { first_group: index * self.groups_per_partition, rank, short, long };
            match &self.storage {
                CountStorage::Dense(counts) => dispatch!(Level::new(), simd =>
                    counts.accumulate_statistics(simd, partition, short_sums, long_sums)),
                CountStorage::Sparse(counts) => dispatch!(Level::new(), simd =>
                    counts.accumulate_statistics(simd, partition, short_sums, long_sums)),
            }
        });
        match &self.storage {
            CountStorage::Dense(_) => DenseCounts::reduce_partial_sums(partial_sums, short_sums),
            CountStorage::Sparse(_) => SparseCounts::reduce_partial_sums(partial_sums, short_sums),
        }
    }

    /// Σ P − X + X ln(X/P), half the Poisson deviance, where P is `n` times the product of the two tables.
    pub fn compute_divergence(
        &self,
        [short, long]: &[FactorTable; 2],
        n: f64,
        buffers: &mut CountBuffers,
    ) -> f64 {
        let rank = short.rank;
        let arranged = self.arrange_for_kernel(short, &mut buffers.row_major);
        let partitions =
            long.blocks.par_chunks(self.groups_per_partition * rank).enumerate().map(|(index, long)| {
                let partition = CountPartition {
                    first_group: index * self.groups_per_partition,
                    rank,
                    short: arranged,
                    long,
                };
                match &self.storage {
                    CountStorage::Dense(counts) => {
                        dispatch!(Level::new(), simd => counts.compute_divergence(simd, partition, n))
                    }
                    CountStorage::Sparse(counts) => {
                        dispatch!(Level::new(), simd => counts.compute_divergence(simd, partition, n))
                    }
                }
            });
        let visited: f64 = partitions.collect::<Vec<_>>().iter().sum();
        match &self.storage {
            CountStorage::Dense(_) => visited,
            CountStorage::Sparse(_) => visited + (n * sum_product(short, long) - self.total),
        }
    }

    /// The shorter axis's weights in the layout that this storage's kernel reads.
    fn arrange_for_kernel<'a>(
        &self,
        short: &'a FactorTable,
        buffer: &'a mut Vec<SimdBlock>,
    ) -> &'a [SimdBlock] {
        match &self.storage {
            CountStorage::Dense(_) => &short.blocks,
            CountStorage::Sparse(_) => SparseCounts::to_row_major(short, buffer),
        }
    }
}

/// The sum of all cells of the product of two factors.
pub fn sum_product(short: &FactorTable, long: &FactorTable) -> f64 {
    short.sum_components().iter().zip(long.sum_components()).map(|(short, long)| short * long).sum()
}

/// −ln of the saturated Poisson likelihood: Σ X − X ln X + ln X! over the positive `counts`.
#[simd]
fn compute_saturated_term<S: Simd>(simd: S, counts: &[f64]) -> f64 {
    let mut sum = 0.0;
    for chunk in counts.chunks(LANES) {
        let x = Lanes::from_fn(simd, |lane| chunk.get(lane).map_or(1.0, |x| x.max(1e-100)));
        let terms = ln(x) * 0.5 + HALF_LN_TAU + ln_gamma_minus_stirling(x);
        sum += terms.as_slice()[..chunk.len()].iter().sum::<f64>();
    }
    sum
}
