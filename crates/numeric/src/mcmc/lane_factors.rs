//! The factors U and V of eight chains, one chain in each SIMD lane.

use crate::simd::{LANES, Lanes, SimdBlock};
use fearless_simd::{Simd, prelude::*};
use ndarray::{Array2, ArrayView2};

/// The floor of every entry. It represents any smaller value, which a tiny prior shape often produces. The
/// likelihood cannot distinguish such values, and each move either is independent of their size or leaves
/// them unchanged.
pub const MIN_ENTRY: f64 = 1e-100;

/// U or Vᵀ in column-major order, so that each component is contiguous.
#[derive(Clone, Debug)]
pub struct LaneMatrix {
    /// The number of rows, which is the length of a component.
    pub(crate) length: usize,
    pub(crate) entries: Vec<SimdBlock>,
}

impl LaneMatrix {
    /// The entries of component `k`: column `k` of U, or row `k` of V.
    #[inline(always)]
    pub(crate) fn component(&self, k: usize) -> &[SimdBlock] {
        &self.entries[k * self.length..][..self.length]
    }

    #[inline(always)]
    pub(crate) fn component_mut(&mut self, k: usize) -> &mut [SimdBlock] {
        &mut self.entries[k * self.length..][..self.length]
    }

    /// Sums the entries of component `k`.
    #[inline(always)]
    pub(crate) fn sum_component<S: Simd>(&self, simd: S, k: usize) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, 0.0);
        for entry in self.component(k) {
            sum += entry.load(simd);
        }
        sum
    }
}

/// U and Vᵀ of eight chains. Storing V transposed lets one implementation of a move serve both factors: axis
/// 0 selects U, and axis 1 selects Vᵀ.
#[derive(Clone, Debug)]
pub struct LaneFactors {
    pub(crate) rank: usize,
    pub(crate) matrices: [LaneMatrix; 2],
}

impl LaneFactors {
    /// Creates factors in which every component is inactive: all entries are [`MIN_ENTRY`].
    pub(crate) fn new((rows, cols): (usize, usize), rank: usize) -> Self {
        let create_matrix =
            |length| LaneMatrix { length, entries: vec![SimdBlock([MIN_ENTRY; LANES]); length * rank] };
        Self { rank, matrices: [create_matrix(rows), create_matrix(cols)] }
    }

    /// Copies U and Vᵀ from slices that hold them in row-major order.
    pub(crate) fn from_rows(matrices: [&[SimdBlock]; 2], rank: usize) -> Self {
        let matrices = matrices.map(|rows| LaneMatrix {
            length: rows.len() / rank,
            entries: (0..rank).flat_map(|k| rows[k..].iter().step_by(rank).copied()).collect(),
        });
        Self { rank, matrices }
    }

    /// The shape of UV.
    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.matrices[0].length, self.matrices[1].length)
    }

    /// Returns the factor that `axis` selects, and then the other factor.
    #[inline(always)]
    pub(crate) fn split_by_axis(&mut self, axis: usize) -> (&mut LaneMatrix, &mut LaneMatrix) {
        let [u, v] = &mut self.matrices;
        if axis == 0 { (u, v) } else { (v, u) }
    }

    /// Computes entry (i, j) of UV.
    #[inline(always)]
    pub(crate) fn compute_product_entry<S: Simd>(&self, simd: S, i: usize, j: usize) -> Lanes<S> {
        dot_rows(simd, self.rank, (&self.matrices[0], i), (&self.matrices[1], j))
    }

    /// Computes each chain's smallest component mass, as a fraction of Σ(UV). The mass of component k is Σuₖ · Σvₖ,
    /// the sum of its contribution to UV.
    #[inline(always)]
    pub(crate) fn compute_min_mass_fraction<S: Simd>(&self, simd: S) -> Lanes<S> {
        let mut min_mass = Lanes::splat(simd, f64::INFINITY);
        let mut total = Lanes::splat(simd, 0.0);
        for k in 0..self.rank {
            let mass = self.matrices[0].sum_component(simd, k) * self.matrices[1].sum_component(simd, k);
            min_mass = min_mass.min(mass);
            total += mass;
        }
        min_mass / total
    }

    /// Computes a smooth count of the entries that are below `threshold` times the mean of their component.
    #[inline(always)]
    pub(crate) fn count_vanishing_entries<S: Simd>(&self, simd: S, threshold: f64) -> Lanes<S> {
        let mut count = Lanes::splat(simd, 0.0);
        for matrix in &self.matrices {
            for k in 0..self.rank {
                let cutoff = matrix.sum_component(simd, k) * (threshold / matrix.length as f64);
                for entry in matrix.component(k) {
                    count += cutoff / (cutoff + entry.load(simd));
                }
            }
        }
        count
    }

    /// Entry (i, k) of one chain's U.
    pub(crate) fn get_u_entry(&self, lane: usize, i: usize, k: usize) -> f64 {
        self.matrices[0].component(k)[i].0[lane]
    }

    /// Entry (k, j) of one chain's V.
    pub(crate) fn get_v_entry(&self, lane: usize, k: usize, j: usize) -> f64 {
        self.matrices[1].component(k)[j].0[lane]
    }

    /// Copies one chain's U and V.
    pub(crate) fn extract_lane(&self, lane: usize) -> (Array2<f64>, Array2<f64>) {
        let (rows, cols) = self.shape();
        (
            Array2::from_shape_fn((rows, self.rank), |(i, k)| self.get_u_entry(lane, i, k)),
            Array2::from_shape_fn((self.rank, cols), |(k, j)| self.get_v_entry(lane, k, j)),
        )
    }

    /// Sets one chain's first components to those of `u` and `v`, and makes its other components inactive.
    pub(crate) fn set_lane(&mut self, lane: usize, u: ArrayView2<f64>, v: ArrayView2<f64>) {
        for (matrix, values) in self.entries_mut().into_iter().zip([u.t(), v.view()]) {
            let padded = values.iter().chain(std::iter::repeat(&MIN_ENTRY));
            matrix.iter_mut().zip(padded).for_each(|(entry, value)| entry.0[lane] = value.max(MIN_ENTRY));
        }
    }

    /// The entries of U and of Vᵀ, in column-major order.
    pub(crate) fn entries_mut(&mut self) -> [&mut [SimdBlock]; 2] {
        self.matrices.each_mut().map(|matrix| &mut matrix.entries[..])
    }

    /// Overwrites the chain in `lane` with the chain in `source_lane` of `source`.
    pub(crate) fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        for (matrix, source) in self.matrices.iter_mut().zip(&source.matrices) {
            for (entry, source) in matrix.entries.iter_mut().zip(&source.entries) {
                entry.0[lane] = source.0[source_lane];
            }
        }
    }
}

/// Computes the dot product of row `i` of `a` and row `j` of `b`.
#[inline(always)]
pub(crate) fn dot_rows<S: Simd>(
    simd: S,
    rank: usize,
    (a, i): (&LaneMatrix, usize),
    (b, j): (&LaneMatrix, usize),
) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for k in 0..rank {
        sum = a.entries[k * a.length + i].load(simd).mul_add(b.entries[k * b.length + j].load(simd), sum);
    }
    sum
}
