//! The kernels for a dense count matrix, in tiles of 8 × 8 cells that stay in registers.

use super::layout::FactorTable;
use super::partition::{CountPartition, MIN_RATE, log_ratio_term};
use crate::matrix::Matrix;
use crate::simd::{LANES, Lanes, SimdBlock, sum_each_vector};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// The groups of the longer axis that are processed together, so that their weights stay in the cache.
const GROUPS_PER_PANEL: usize = 32;

/// 8 × 8 counts: a block for each index in a group of the shorter axis, with lanes along the longer axis.
type CountTile = [SimdBlock; LANES];

pub struct DenseCounts {
    /// Row-major, with the groups of the shorter axis as rows.
    tiles: Vec<CountTile>,
    long_group_count: usize,
}

impl DenseCounts {
    /// Copies `matrix` into tiles. `is_tall` says whether its rows are the longer axis, and `axis_lengths` has the
    /// shorter length first.
    pub fn new(matrix: &Matrix, is_tall: bool, axis_lengths: [usize; 2]) -> Self {
        let [short_group_count, long_group_count] = axis_lengths.map(|length| length.div_ceil(LANES));
        let mut tiles = vec![CountTile::default(); short_group_count * long_group_count];
        matrix.for_each_nonzero(|row, column, count| {
            let (short, long) = if is_tall { (column, row) } else { (row, column) };
            tiles[short / LANES * long_group_count + long / LANES][short % LANES].0[long % LANES] = count;
        });
        Self { tiles, long_group_count }
    }

    /// The count at these indices of the shorter and the longer axis.
    pub fn get(&self, short: usize, long: usize) -> f64 {
        self.tiles[short / LANES * self.long_group_count + long / LANES][short % LANES].0[long % LANES]
    }

    /// One partition's part of the E-step: overwrites `long_sums`, and adds to `short_sums`.
    #[simd]
    pub fn accumulate_statistics<S: Simd>(
        &self,
        simd: S,
        partition: CountPartition,
        short_sums: &mut [SimdBlock],
        long_sums: &mut [SimdBlock],
    ) {
        let rank = partition.rank;
        long_sums.fill(SimdBlock::default());
        // The shorter axis's sums keep their lanes apart until the end of a panel.
        let mut unreduced = vec![CountTile::default(); rank];
        let panels =
            partition.long.chunks(GROUPS_PER_PANEL * rank).zip(long_sums.chunks_mut(GROUPS_PER_PANEL * rank));
        for (panel, (long, long_sums)) in panels.enumerate() {
            let groups = partition.short.chunks_exact(rank).zip(short_sums.chunks_exact_mut(rank));
            for (group, (short, short_sums)) in groups.enumerate() {
                let tiles = &self.tiles
                    [group * self.long_group_count + partition.first_group + panel * GROUPS_PER_PANEL..];
                let columns = long.chunks_exact(rank).zip(long_sums.chunks_exact_mut(rank));
                for (tile, (long, long_sums)) in tiles.iter().zip(columns) {
                    let mut ratios = multiply_tile(simd, short, long);
                    for (ratio, counts) in ratios.iter_mut().zip(tile) {
                        *ratio = counts.load(simd) / *ratio;
                    }
                    for (((u, v), v_sum), u_sums) in short.iter().zip(long).zip(long_sums).zip(&mut unreduced)
                    {
                        let v = v.load(simd);
                        let mut sum = v_sum.load(simd);
                        for i in 0..LANES {
                            sum = ratios[i].mul_add(u.0[i], sum);
                            u_sums[i].store(ratios[i].mul_add(v, u_sums[i].load(simd)));
                        }
                        v_sum.store(sum);
                    }
                }
                for (sum, tile) in short_sums.iter_mut().zip(&mut unreduced) {
                    let mut rows = [Lanes::splat(simd, 0.0); LANES];
                    for (row, block) in rows.iter_mut().zip(tile) {
                        *row = std::mem::take(block).load(simd);
                    }
                    sum.add(sum_each_vector(rows));
                }
            }
        }
    }

    /// Sets `sums` to the total of the partitions' sums for the shorter axis.
    pub fn reduce_partial_sums(partial_sums: &[Vec<SimdBlock>], sums: &mut FactorTable) {
        sums.blocks.copy_from_slice(&partial_sums[0]);
        for partial in &partial_sums[1..] {
            for (sum, term) in sums.blocks.iter_mut().zip(partial) {
                sum.0 = std::array::from_fn(|lane| sum.0[lane] + term.0[lane]);
            }
        }
    }

    /// Σ P − X + X ln(X/P) over the partition's cells, where P is `n` times the product of the weights.
    #[simd]
    pub fn compute_divergence<S: Simd>(&self, simd: S, partition: CountPartition, n: f64) -> f64 {
        let mut sum = Lanes::splat(simd, 0.0);
        for (group, short) in partition.short.chunks_exact(partition.rank).enumerate() {
            let tiles = &self.tiles[group * self.long_group_count + partition.first_group..];
            for (tile, long) in tiles.iter().zip(partition.long.chunks_exact(partition.rank)) {
                for (product, counts) in multiply_tile(simd, short, long).into_iter().zip(tile) {
                    let count = counts.load(simd);
                    let rate = product * n;
                    sum += (rate - count) + log_ratio_term(count, rate);
                }
            }
        }
        sum.reduce_sum()
    }
}

/// One tile of the product of the two factors' weights, plus [`MIN_RATE`].
#[inline(always)]
fn multiply_tile<S: Simd>(simd: S, short: &[SimdBlock], long: &[SimdBlock]) -> [Lanes<S>; LANES] {
    let mut products = [Lanes::splat(simd, MIN_RATE); LANES];
    for (u, v) in short.iter().zip(long) {
        let v = v.load(simd);
        for (product, &u) in products.iter_mut().zip(&u.0) {
            *product = v.mul_add(u, *product);
        }
    }
    products
}
