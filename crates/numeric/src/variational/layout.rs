//! The memory layout of a factor: each vector holds eight entries of one component.

use crate::simd::{LANES, Lanes, SimdBlock};
use fearless_simd::{Simd, prelude::*};
use ndarray::Array2;
use std::ops::{Index, IndexMut};

impl SimdBlock {
    /// Adds `value` to the block in place, lane by lane.
    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, value: Lanes<S>) {
        self.store(self.load(value.simd) + value);
    }

    pub(super) fn sum(&self) -> f64 {
        self.0.iter().sum()
    }
}

/// A value for each entry of U or Vᵀ, indexed by (row, component).
///
/// A *group* is eight rows, stored as one block per component. The last group is padded.
#[derive(Clone)]
pub struct FactorTable {
    pub row_count: usize,
    pub rank: usize,
    pub blocks: Vec<SimdBlock>,
}

impl FactorTable {
    pub fn filled(row_count: usize, rank: usize, value: f64) -> Self {
        Self { row_count, rank, blocks: vec![SimdBlock([value; LANES]); row_count.div_ceil(LANES) * rank] }
    }

    pub fn to_array(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.row_count, self.rank), |index| self[index])
    }

    /// Every value in storage order, including the padding.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.blocks.iter().flat_map(|block| block.0)
    }

    /// Each component's sum. The padding must hold zeros.
    pub fn sum_components(&self) -> Vec<f64> {
        let mut sums = vec![SimdBlock::default(); self.rank];
        for group in self.blocks.chunks(self.rank) {
            for (sum, block) in sums.iter_mut().zip(group) {
                sum.0 = std::array::from_fn(|lane| sum.0[lane] + block.0[lane]);
            }
        }
        sums.iter().map(SimdBlock::sum).collect()
    }

    /// The values of component `k`, without the padding.
    pub fn iter_component(&self, k: usize) -> impl Iterator<Item = f64> {
        self.blocks.iter().skip(k).step_by(self.rank).flat_map(|block| block.0).take(self.row_count)
    }
}

impl Index<(usize, usize)> for FactorTable {
    type Output = f64;

    fn index(&self, (row, k): (usize, usize)) -> &f64 {
        &self.blocks[row / LANES * self.rank + k].0[row % LANES]
    }
}

impl IndexMut<(usize, usize)> for FactorTable {
    fn index_mut(&mut self, (row, k): (usize, usize)) -> &mut f64 {
        &mut self.blocks[row / LANES * self.rank + k].0[row % LANES]
    }
}

/// 1 in the lanes of `group` that hold one of the `row_count` rows, and 0 in its padding.
#[inline(always)]
pub fn occupied_lanes<S: Simd>(simd: S, group: usize, row_count: usize) -> Lanes<S> {
    let lanes = Lanes::load_array(simd, [0., 1., 2., 3., 4., 5., 6., 7.]);
    (-lanes + (row_count - group * LANES) as f64).max(0.0).min(1.0)
}
