//! Models in which each factor entry has its own rate: missing or down-weighted cells, priors that differ between
//! rows or columns, and fixed components.

use super::factor::GammaFactor;
use super::layout::{FactorTable, occupied_lanes};
use crate::fit_model::CountModel;
use crate::mask::Mask;
use crate::matrix::Csr;
use crate::prior::Gamma;
use crate::simd::{LANES, Lanes, SimdBlock, ln};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array2;

/// A fixed entry is a concentrated gamma distribution, whose rate is this multiple of the prior's.
const FIXED_ENTRY_CONCENTRATION: f64 = 1e14;
/// A listed cell of a mask costs about as much as this many dense ones.
const LISTED_CELL_COST: usize = 16;

/// The weight of each cell, stored both by rows and by columns.
enum CellWeights {
    Equal,
    /// For each group of one axis, a block for each index of the other.
    Dense([Vec<SimdBlock>; 2]),
    /// `base` in every cell, plus the values in `cells`.
    Listed {
        base: f64,
        cells: [Csr; 2],
    },
}

impl CellWeights {
    /// Dense weights, with `weight(row, column)` in each cell.
    fn from_fn((rows, columns): (usize, usize), weight: impl Fn(usize, usize) -> f64) -> Self {
        let mut by_axis = [(rows, columns), (columns, rows)]
            .map(|(own, other)| vec![SimdBlock::default(); own.div_ceil(LANES) * other]);
        for (row, column) in ndarray::indices((rows, columns)) {
            let weight = weight(row, column);
            by_axis[0][row / LANES * columns + column].0[row % LANES] = weight;
            by_axis[1][column / LANES * rows + row].0[column % LANES] = weight;
        }
        Self::Dense(by_axis)
    }

    /// Weight 1 in the observed cells and 0 in the missing ones, in the cheaper representation.
    fn from_mask(mask: &Mask, (rows, columns): (usize, usize)) -> Self {
        let listed = mask.iter_listed_cells().count();
        if rows * columns <= LISTED_CELL_COST * listed {
            return Self::from_fn((rows, columns), |row, column| f64::from(mask.is_observed(row, column)));
        }
        let (base, value) = if mask.lists_observed() { (0.0, 1.0) } else { (1.0, -1.0) };
        let (row_indices, column_indices) = mask.iter_listed_cells().unzip();
        let cells =
            sprs::TriMatI::from_triplets((rows, columns), row_indices, column_indices, vec![value; listed]);
        Self::Listed { base, cells: [cells.to_csr(), cells.transpose_view().to_csr()] }
    }

    /// Sets `sums` to the weight matrix times `other`. `axis` is 0 for sums by rows of X, and 1 for sums by columns.
    fn multiply(&self, axis: usize, other: &FactorTable, sums: &mut FactorTable) {
        let base = match self {
            Self::Dense(by_axis) => {
                return dispatch!(Level::new(), simd => multiply_dense(simd, &by_axis[axis], other, sums));
            }
            Self::Listed { base, .. } => *base,
            Self::Equal => 1.0,
        };
        let totals: Vec<_> =
            other.sum_components().into_iter().map(|total| SimdBlock([base * total; LANES])).collect();
        sums.blocks.chunks_mut(other.rank).for_each(|group| group.copy_from_slice(&totals));
        if let Self::Listed { cells, .. } = self {
            let listed: Array2<f64> = &cells[axis] * &other.to_array();
            listed.indexed_iter().for_each(|(index, term)| sums[index] = (sums[index] + term).max(0.0));
        }
    }
}

/// Sets `sums` to the dense `weights` times `other`.
#[simd]
fn multiply_dense<S: Simd>(simd: S, weights: &[SimdBlock], other: &FactorTable, sums: &mut FactorTable) {
    for (weights, sums) in weights.chunks(other.row_count).zip(sums.blocks.chunks_mut(other.rank)) {
        for (k, sum) in sums.iter_mut().enumerate() {
            let mut terms = [Lanes::splat(simd, 0.0); LANES];
            let (full_groups, rest) = weights.as_chunks::<LANES>();
            for (weights, values) in full_groups.iter().zip(other.blocks.chunks_exact(other.rank)) {
                for lane in 0..LANES {
                    terms[lane] = weights[lane].load(simd).mul_add(values[k].0[lane], terms[lane]);
                }
            }
            for (weight, &value) in rest.iter().zip(&other.blocks[other.blocks.len() - other.rank + k].0) {
                terms[0] = weight.load(simd).mul_add(value, terms[0]);
            }
            let [a, b, c, d, e, f, g, h] = terms;
            sum.store(((a + b) + (c + d)) + ((e + f) + (g + h)));
        }
    }
}

/// The cell weights, prior scales and fixed components. An `axis` is 0 for the shorter axis, and 1 for the longer.
pub struct HeterogeneousModel {
    weights: CellWeights,
    /// The axis that U belongs to.
    u_axis: usize,
    /// Each row's prior rate relative to that of its factor, with one block per group.
    relative_rates: [Vec<SimdBlock>; 2],
    /// The shapes of the fixed components, and their common rate.
    fixed: Option<(FactorTable, f64)>,
    /// Σ y ln w over the weighted counts y = w·x, which the kernels leave out of the divergence.
    pub ln_weights: f64,
}

impl HeterogeneousModel {
    /// `weights`, if given, are the cell weights, zero in the missing cells; otherwise observed cells have weight 1.
    /// `is_tall` says whether the rows are the longer axis, and `ln_weights` is stored in the field of that name.
    pub fn new(model: &CountModel, weights: Option<&Array2<f64>>, is_tall: bool, ln_weights: f64) -> Self {
        let shape = model.data.matrix.shape();
        let u_axis = usize::from(is_tall);
        let weights = match (weights, model.data.mask) {
            (Some(weights), _) => CellWeights::from_fn(shape, |row, column| weights[(row, column)]),
            (None, Some(mask)) => CellWeights::from_mask(mask, shape),
            (None, None) => CellWeights::Equal,
        };
        let relative_rates = [u_axis, 1 - u_axis].map(|factor| {
            let rates: Vec<_> =
                model.iter_prior_rates(factor).map(|rate| rate / model.prior.for_axis(factor).rate).collect();
            let block = |rates: &[f64]| {
                SimdBlock(std::array::from_fn(|lane| rates.get(lane).map_or(1.0, |rate| *rate)))
            };
            rates.chunks(LANES).map(block).collect()
        });
        let fixed = model.data.fixed_u.map(|values| {
            let rate = FIXED_ENTRY_CONCENTRATION * model.prior.u().rate;
            let mut shapes = FactorTable::filled(values.nrows(), values.ncols(), 1.0);
            values.indexed_iter().for_each(|(index, value)| shapes[index] = (value * rate).max(1e-3));
            (shapes, rate)
        });
        Self { weights, u_axis, relative_rates, fixed, ln_weights }
    }

    /// The number of fixed components, and the axis of the factor in which they are fixed.
    pub fn fixed_count_and_axis(&self) -> (usize, usize) {
        (self.fixed.as_ref().map_or(0, |(shapes, _)| shapes.rank), self.u_axis)
    }

    /// Writes `value(shape, rate)` for each fixed entry into `table`, if `axis` is that of U.
    pub fn write_fixed_components(
        &self,
        axis: usize,
        table: &mut FactorTable,
        value: impl Fn(f64, f64) -> f64,
    ) {
        let Some((shapes, rate)) = self.fixed.as_ref().filter(|_| axis == self.u_axis) else { return };
        ndarray::indices((shapes.row_count, shapes.rank))
            .into_iter()
            .for_each(|index| table[index] = value(shapes[index], *rate));
    }

    /// Sets `sums` to each entry's exposure: the weighted sum of the other factor's means.
    pub fn compute_exposures(&self, axis: usize, other_means: &FactorTable, sums: &mut FactorTable) {
        self.weights.multiply(usize::from(axis != self.u_axis), other_means, sums);
    }

    /// Sets each free entry's rate to its optimum, the prior's rate plus `n` times its exposure. Fixed entries are
    /// reset to their fixed shape and rate.
    pub fn set_rates(
        &self,
        axis: usize,
        factor: &mut GammaFactor,
        prior: Gamma,
        exposures: &FactorTable,
        n: f64,
    ) {
        let scales = factor.scales.get_or_insert_with(|| exposures.clone());
        let groups = scales.blocks.chunks_mut(exposures.rank).zip(exposures.blocks.chunks(exposures.rank));
        for ((scales, exposures), relative) in groups.zip(&self.relative_rates[axis]) {
            for (scale, exposure) in scales.iter_mut().zip(exposures) {
                scale.0 = std::array::from_fn(|lane| {
                    (prior.rate * relative.0[lane] + n * exposure.0[lane]).recip()
                });
            }
        }
        factor.rates.fill(1.0);
        self.write_fixed_components(axis, scales, |_, rate| rate.recip());
        self.write_fixed_components(axis, &mut factor.shapes, |shape, _| shape);
    }

    /// Rescales each free component as (u·c, v/c) to minimise its divergence from the prior. UV is unchanged.
    pub fn balance_scales(
        &self,
        factors: &mut [GammaFactor; 2],
        priors: [Gamma; 2],
        means: &[FactorTable; 2],
    ) {
        let [first, second] = [0, 1].map(|axis| {
            let mut sums = vec![SimdBlock::default(); means[axis].rank];
            for (means, relative) in means[axis].blocks.chunks(sums.len()).zip(&self.relative_rates[axis]) {
                for (sum, mean) in sums.iter_mut().zip(means) {
                    sum.0 = std::array::from_fn(|lane| sum.0[lane] + mean.0[lane] * relative.0[lane]);
                }
            }
            Vec::from_iter(sums.iter().map(|sum| sum.sum() * priors[axis].rate))
        });
        let half =
            (means[0].row_count as f64 * priors[0].shape - means[1].row_count as f64 * priors[1].shape) / 2.0;
        for k in self.fixed_count_and_axis().0..first.len() {
            let root = (half * half + first[k] * second[k]).sqrt();
            let scale = if half >= 0.0 { (half + root) / first[k] } else { second[k] / (root - half) };
            factors[0].rates[k] = scale.recip();
            factors[1].rates[k] = scale;
        }
    }

    /// The Kullback–Leibler divergence of one factor's free components from their prior.
    pub fn compute_prior_divergence(&self, axis: usize, factor: &GammaFactor, prior: Gamma) -> f64 {
        // With every rate equal to the prior's, a summary holds the part that depends on the shapes alone.
        let at_unit_rate = GammaFactor::summarize_components(
            &factor.shapes,
            &vec![1.0; factor.rates.len()],
            Gamma { rate: 1.0, ..prior },
        );
        let rate_terms = dispatch!(Level::new(), simd => self.sum_rate_terms(simd, axis, factor, prior));
        let first_free = if axis == self.u_axis { self.fixed_count_and_axis().0 } else { 0 };
        at_unit_rate
            .iter()
            .zip(rate_terms)
            .skip(first_free)
            .map(|(shapes, rates)| shapes.prior_divergence + rates.sum())
            .sum()
    }

    /// For each component, Σ α(t − 1) − φ ln t, where t is the prior's rate over the entry's.
    #[simd]
    fn sum_rate_terms<S: Simd>(
        &self,
        simd: S,
        axis: usize,
        factor: &GammaFactor,
        prior: Gamma,
    ) -> Vec<SimdBlock> {
        let GammaFactor { shapes, rates, scales } = factor;
        let scales = scales.as_ref().expect("a heterogeneous state has been updated");
        let mut sums = vec![SimdBlock::default(); shapes.rank];
        let groups = shapes.blocks.chunks(shapes.rank).zip(scales.blocks.chunks(shapes.rank));
        for (group, ((alphas, scales), relative)) in groups.zip(&self.relative_rates[axis]).enumerate() {
            let lane_mask = occupied_lanes(simd, group, shapes.row_count);
            for (((alpha, scale), rate), sum) in alphas.iter().zip(scales).zip(rates).zip(&mut sums) {
                let ratio = relative.load(simd) * scale.load(simd) * (prior.rate / rate);
                sum.add((alpha.load(simd) * (ratio - 1.0) - ln(ratio) * prior.shape) * lane_mask);
            }
        }
        sums
    }
}
