//! The kernels for a sparse count matrix, eight non-zero cells at a time.
//!
//! Here lanes run along the components, so that a cell reads its weights from adjacent cache lines.

use super::layout::{FactorTable, occupied_lanes};
use super::partition::{CountPartition, MIN_RATE, log_ratio_term};
use crate::matrix::Matrix;
use crate::prefetch::prefetch;
use crate::simd::{LANES, Lanes, SimdBlock, sum_each_vector, transpose_lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

/// The groups that one parallel task transposes.
const GROUPS_PER_TASK: usize = 128;
/// The number of cells ahead whose weights and sums are prefetched, since their addresses are irregular.
const PREFETCH_DISTANCE: usize = 16;

/// The non-zero counts, compressed along the longer axis. `short_indices` and `counts` end in padding.
pub struct SparseCounts {
    starts: Vec<usize>,
    short_indices: Vec<u32>,
    counts: Vec<f64>,
}

/// Eight cells with one index of the longer axis. Lanes past its last cell have a count of 0.
struct CellBatch<'a, S: Simd> {
    /// Each cell's weights on the shorter axis, and their offsets in that table.
    weights: [&'a [SimdBlock]; LANES],
    offsets: [usize; LANES],
    counts: Lanes<S>,
    /// Each cell's inner product of the two factors' weights.
    products: Lanes<S>,
}

impl<S: Simd> CellBatch<'_, S> {
    /// Adds each cell's ratio, count over product, times each factor's weights to the other factor's sums.
    #[inline(always)]
    fn add_statistics(
        &self,
        long_row: &[SimdBlock],
        long_row_sums: &mut [SimdBlock],
        short_sums: &mut [SimdBlock],
    ) {
        let simd = self.counts.simd;
        let ratios = (self.counts / self.products).to_array();
        for (&offset, &ratio) in self.offsets.iter().zip(&ratios) {
            for (sum, long_row) in short_sums[offset..offset + long_row.len()].iter_mut().zip(long_row) {
                sum.store(long_row.load(simd).mul_add(ratio, sum.load(simd)));
            }
        }
        for (offset, long_row_sum) in long_row_sums[..long_row.len()].iter_mut().enumerate() {
            let mut sum = Lanes::splat(simd, 0.0);
            for (weights, &ratio) in self.weights.iter().zip(&ratios) {
                sum = weights[offset].load(simd).mul_add(ratio, sum);
            }
            long_row_sum.add(sum);
        }
    }
}

impl SparseCounts {
    /// Compresses the non-zero cells of `matrix`. `is_tall` says whether its rows are the longer axis, and
    /// `axis_lengths` has the shorter length first.
    pub fn new(matrix: &Matrix, is_tall: bool, axis_lengths: [usize; 2]) -> Self {
        let mut starts = vec![0; axis_lengths[1].next_multiple_of(LANES) + 1];
        matrix.for_each_nonzero(|row, column, _| starts[1 + if is_tall { row } else { column }] += 1);
        for entry in 1..starts.len() {
            starts[entry] += starts[entry - 1];
        }
        let length = starts[starts.len() - 1] + PREFETCH_DISTANCE + LANES;
        let mut short_indices = vec![0; length];
        let mut counts = vec![0.0; length];
        let mut next = starts.clone();
        matrix.for_each_nonzero(|row, column, count| {
            let (short, long) = if is_tall { (column, row) } else { (row, column) };
            short_indices[next[long]] = short as u32;
            counts[next[long]] = count;
            next[long] += 1;
        });
        Self { starts, short_indices, counts }
    }

    /// Copies `table` into `buffer` with each row's components contiguous.
    pub fn to_row_major<'a>(table: &FactorTable, buffer: &'a mut Vec<SimdBlock>) -> &'a [SimdBlock] {
        let rank = table.rank;
        let group_len = rank.next_multiple_of(LANES);
        buffer.resize(table.blocks.len() / rank * group_len, SimdBlock::default());
        let level = Level::new();
        let groups = (table.blocks.par_chunks(rank), buffer.par_chunks_mut(group_len)).into_par_iter();
        groups
            .with_min_len(GROUPS_PER_TASK)
            .for_each(|(blocks, rows)| dispatch!(level, simd => transpose_group(simd, blocks, rows)));
        buffer
    }

    /// Sets `sums` to the total of the partitions' row-major sums for the shorter axis.
    pub fn reduce_partial_sums(partial_sums: &[Vec<SimdBlock>], sums: &mut FactorTable) {
        let group_len = sums.rank.next_multiple_of(LANES);
        let level = Level::new();
        let groups = sums.blocks.par_chunks_mut(sums.rank).with_min_len(GROUPS_PER_TASK);
        groups.enumerate().for_each(|(index, blocks)| {
            blocks.fill(SimdBlock::default());
            for partial in partial_sums {
                let rows = &partial[index * group_len..][..group_len];
                dispatch!(level, simd => add_transposed_group(simd, rows, blocks));
            }
        });
    }

    /// Loads the eight stored cells from index `start` on, with counts of 0 from index `end` on. `long_row` is their
    /// row of the longer axis's weights, and `short` is the shorter axis's weights in row-major order.
    #[inline(always)]
    fn load_batch<'a, S: Simd>(
        &self,
        simd: S,
        start: usize,
        end: usize,
        long_row: &[SimdBlock],
        short: &'a [SimdBlock],
    ) -> CellBatch<'a, S> {
        let mut offsets = [0; LANES];
        let mut weights = [&short[..long_row.len()]; LANES];
        let mut terms = [Lanes::splat(simd, 0.0); LANES];
        for (lane, &row) in self.short_indices[start..start + LANES].iter().enumerate() {
            offsets[lane] = row as usize * long_row.len();
            weights[lane] = &short[offsets[lane]..offsets[lane] + long_row.len()];
            for (long_row, weight) in long_row.iter().zip(weights[lane]) {
                terms[lane] = long_row.load(simd).mul_add(weight.load(simd), terms[lane]);
            }
        }
        let counts = Lanes::from_slice(simd, &self.counts[start..start + LANES]);
        let counts = counts * occupied_lanes(simd, 0, end - start);
        CellBatch { weights, offsets, counts, products: sum_each_vector(terms) + MIN_RATE }
    }

    /// Prefetches the rows of `tables` that a later batch than the one at `start` will need.
    #[inline(always)]
    fn prefetch_batch<S: Simd>(&self, simd: S, start: usize, width: usize, tables: [&[SimdBlock]; 2]) {
        prefetch(simd, &self.counts[start], LANES * PREFETCH_DISTANCE);
        for &row in &self.short_indices[start + PREFETCH_DISTANCE..][..LANES] {
            for offset in 0..width {
                prefetch(simd, &tables[0][0], row as usize * width + offset);
                prefetch(simd, &tables[1][0], row as usize * width + offset);
            }
        }
    }

    /// One partition's part of the E-step: overwrites `long_sums`, and adds to the row-major `short_sums`.
    #[simd]
    pub fn accumulate_statistics<S: Simd>(
        &self,
        simd: S,
        partition: CountPartition,
        short_sums: &mut [SimdBlock],
        long_sums: &mut [SimdBlock],
    ) {
        // With a constant width, the loops over it unroll and the weights stay in registers.
        match partition.rank.div_ceil(LANES) {
            1 => self.accumulate_at_width(simd, 1, partition, short_sums, long_sums),
            2 => self.accumulate_at_width(simd, 2, partition, short_sums, long_sums),
            3 => self.accumulate_at_width(simd, 3, partition, short_sums, long_sums),
            width => self.accumulate_at_width(simd, width, partition, short_sums, long_sums),
        }
    }

    /// The body of `accumulate_statistics`, where `width` is the number of SIMD blocks in one row of a factor.
    #[inline(always)]
    fn accumulate_at_width<S: Simd>(
        &self,
        simd: S,
        width: usize,
        partition: CountPartition,
        short_sums: &mut [SimdBlock],
        long_sums: &mut [SimdBlock],
    ) {
        let short_sums = &mut short_sums[..partition.short.len()];
        let mut long_row = vec![SimdBlock::default(); LANES * width];
        let mut long_row_sums = long_row.clone();
        let groups =
            partition.long.chunks_exact(partition.rank).zip(long_sums.chunks_exact_mut(partition.rank));
        for (group, (long, long_sums)) in groups.enumerate() {
            transpose_group(simd, long, &mut long_row);
            long_row_sums.fill(SimdBlock::default());
            long_sums.fill(SimdBlock::default());
            for block in long {
                prefetch(simd, block, partition.rank);
            }
            let spans = self.starts[(partition.first_group + group) * LANES..].windows(2);
            for ((long_row, long_row_sums), span) in
                long_row.chunks_exact(width).zip(long_row_sums.chunks_exact_mut(width)).zip(spans)
            {
                for start in (span[0]..span[1]).step_by(LANES) {
                    self.prefetch_batch(simd, start, width, [partition.short, short_sums]);
                    let batch = self.load_batch(simd, start, span[1], long_row, partition.short);
                    batch.add_statistics(long_row, long_row_sums, short_sums);
                }
            }
            add_transposed_group(simd, &long_row_sums, long_sums);
        }
    }

    /// Σ X ln(X/P) over the partition's counts X, where P is `n` times the product of the weights. The rest of the
    /// divergence needs no pass over the cells.
    #[simd]
    pub fn compute_divergence<S: Simd>(&self, simd: S, partition: CountPartition, n: f64) -> f64 {
        let width = partition.rank.div_ceil(LANES);
        let mut long_row = vec![SimdBlock::default(); LANES * width];
        let mut sum = Lanes::splat(simd, 0.0);
        for (group, long) in partition.long.chunks_exact(partition.rank).enumerate() {
            transpose_group(simd, long, &mut long_row);
            let spans = self.starts[(partition.first_group + group) * LANES..].windows(2);
            for (long_row, span) in long_row.chunks_exact(width).zip(spans) {
                for start in (span[0]..span[1]).step_by(LANES) {
                    self.prefetch_batch(simd, start, width, [partition.short; 2]);
                    let batch = self.load_batch(simd, start, span[1], long_row, partition.short);
                    sum += log_ratio_term(batch.counts, batch.products * n);
                }
            }
        }
        sum.reduce_sum()
    }
}

/// Copies one group from a block per component to consecutive blocks per row.
#[simd]
fn transpose_group<S: Simd>(simd: S, components: &[SimdBlock], rows: &mut [SimdBlock]) {
    let width = rows.len() / LANES;
    for (offset, components) in components.chunks(LANES).enumerate() {
        let mut square = [Lanes::splat(simd, 0.0); LANES];
        for (row, block) in square.iter_mut().zip(components) {
            *row = block.load(simd);
        }
        for (lane, row) in transpose_lanes(square).into_iter().enumerate() {
            rows[lane * width + offset].store(row);
        }
    }
}

/// The inverse of [`transpose_group`], which adds to `components` instead of overwriting them.
#[simd]
fn add_transposed_group<S: Simd>(simd: S, rows: &[SimdBlock], components: &mut [SimdBlock]) {
    let width = rows.len() / LANES;
    for (offset, components) in components.chunks_mut(LANES).enumerate() {
        let mut square = [Lanes::splat(simd, 0.0); LANES];
        for (lane, row) in square.iter_mut().enumerate() {
            *row = rows[lane * width + offset].load(simd);
        }
        for (block, row) in components.iter_mut().zip(transpose_lanes(square)) {
            block.add(row);
        }
    }
}
