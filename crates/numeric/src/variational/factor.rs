//! The gamma distributions of one factor's entries: their means, shape updates and divergence from the prior.

use super::layout::{FactorTable, occupied_lanes};
use crate::prior::Gamma;
use crate::simd::{Lanes, SimdBlock, ln};
use crate::special::{HALF_LN_TAU, digamma_minus_ln, exp_digamma, ln_gamma_minus_stirling, one_minus_exp};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use statrs::function::gamma::ln_gamma;

/// The groups in one parallel task. It is constant, so that sums do not depend on the number of threads.
const GROUPS_PER_TASK: usize = 128;

/// Independent gamma distributions, with a shape for each entry and a rate for each component.
#[derive(Clone)]
pub struct GammaFactor {
    pub shapes: FactorTable,
    pub rates: Vec<f64>,
    /// In a heterogeneous model, the divisor of each entry's rate.
    pub scales: Option<FactorTable>,
}

/// The mean of the factors' entries in proportion to which a count is allocated to the components.
#[derive(Clone, Copy, PartialEq)]
pub enum MeanKind {
    /// exp E\[ln u\], which minimises the free energy.
    Geometric,
    /// E\[u\]. Small entries can grow again under it, so it finds better starting points.
    Arithmetic,
}

/// Sums over the entries of one component.
#[derive(Clone, Copy, Default)]
pub struct ComponentSummary {
    pub mean: f64,
    /// The arithmetic mean minus the geometric mean.
    pub mean_gap: f64,
    /// The Kullback–Leibler divergence from the prior.
    pub prior_divergence: f64,
}

impl GammaFactor {
    pub fn from_prior(row_count: usize, rank: usize, prior: Gamma) -> Self {
        Self {
            shapes: FactorTable::filled(row_count, rank, prior.shape),
            rates: vec![prior.rate; rank],
            scales: None,
        }
    }

    /// Writes each entry's geometric or arithmetic mean, by `mean_kind`, to `means`, with zeros in the padding.
    pub fn compute_means(&self, mean_kind: MeanKind, means: &mut FactorTable) {
        let task_len = GROUPS_PER_TASK * means.rank;
        means.blocks.par_chunks_mut(task_len).enumerate().for_each(|(task, means)| {
            let first_group = task * GROUPS_PER_TASK;
            dispatch!(Level::new(), simd => self.compute_group_means(simd, first_group, mean_kind, means));
        });
    }

    /// [`compute_means`](Self::compute_means) for the groups from `first_group` on.
    #[simd]
    fn compute_group_means<S: Simd>(
        &self,
        simd: S,
        first_group: usize,
        mean_kind: MeanKind,
        means: &mut [SimdBlock],
    ) {
        let FactorTable { row_count, rank, ref blocks } = self.shapes;
        let groups = blocks[first_group * rank..].chunks_exact(rank).zip(means.chunks_exact_mut(rank));
        for (group, (shapes, means)) in groups.enumerate() {
            let lane_mask = occupied_lanes(simd, first_group + group, row_count);
            let scales = self.scales.as_ref().map(|scales| &scales.blocks[(first_group + group) * rank..]);
            for (k, ((shape, mean), rate)) in shapes.iter().zip(means).zip(&self.rates).enumerate() {
                let shape = shape.load(simd);
                let value = if mean_kind == MeanKind::Geometric { exp_digamma(shape) } else { shape };
                let value = if let Some(scales) = scales { value * scales[k].load(simd) } else { value };
                mean.store(value * lane_mask * rate.recip());
            }
        }
    }

    /// Sets each shape to the prior's plus the allocated count: `weights` ∘ `sums`, scaled and extrapolated by
    /// `update`. Returns each component's total allocated count. With momentum, `previous` supplies the last allocation
    /// and is overwritten with this one.
    pub fn update_shapes(
        &mut self,
        update: ShapeUpdate,
        weights: &FactorTable,
        sums: &FactorTable,
        previous: &mut FactorTable,
    ) -> Vec<f64> {
        let rank = weights.rank;
        let task_len = GROUPS_PER_TASK * rank;
        let tasks = (
            self.shapes.blocks.par_chunks_mut(task_len),
            weights.blocks.par_chunks(task_len),
            sums.blocks.par_chunks(task_len),
            previous.blocks.par_chunks_mut(task_len),
        );
        let totals = tasks.into_par_iter().map(|(shapes, weights, sums, previous)| {
            dispatch!(Level::new(), simd => update.apply(simd, rank, shapes, [weights, sums], previous))
        });
        let totals: Vec<_> = totals.collect();
        (0..rank).map(|k| totals.iter().map(|task| task[k].sum()).sum()).collect()
    }

    /// The summary of each component, for gamma distributions with these `shapes` and one rate per component.
    pub fn summarize_components(shapes: &FactorTable, rates: &[f64], prior: Gamma) -> Vec<ComponentSummary> {
        let tasks = shapes.blocks.par_chunks(GROUPS_PER_TASK * shapes.rank).enumerate();
        let sums = tasks.map(|(task, blocks)| {
            let first_group = task * GROUPS_PER_TASK;
            dispatch!(Level::new(), simd => Self::sum_shape_terms(simd, shapes, first_group, blocks, prior.shape))
        });
        let sums: Vec<_> = sums.collect();
        let constant = ln_gamma(prior.shape) - HALF_LN_TAU;
        let summary = |(k, &rate): (usize, &f64)| {
            let [shape, mean_gap, shape_terms] =
                [0, 1, 2].map(|term| sums.iter().map(|task| task[k][term].sum()).sum::<f64>());
            let per_entry = constant + prior.shape * (rate / prior.rate).ln();
            let prior_divergence =
                shape_terms + shapes.row_count as f64 * per_entry + shape * prior.rate / rate;
            ComponentSummary { mean: shape / rate, mean_gap: mean_gap / rate, prior_divergence }
        };
        rates.iter().enumerate().map(summary).collect()
    }

    /// For each component, the sums of α, α(1 − eᵍ) and (α − φ)g + (½ − φ) ln α − r over the shapes α. Here
    /// g = ψ(α) − ln α, and r is the remainder of Stirling's series for ln Γ(α).
    #[simd]
    fn sum_shape_terms<S: Simd>(
        simd: S,
        table: &FactorTable,
        first_group: usize,
        shapes: &[SimdBlock],
        phi: f64,
    ) -> Vec<[SimdBlock; 3]> {
        let mut sums = vec![[SimdBlock::default(); 3]; table.rank];
        for (group, shapes) in shapes.chunks_exact(table.rank).enumerate() {
            let lane_mask = occupied_lanes(simd, first_group + group, table.row_count);
            for (shape, sums) in shapes.iter().zip(&mut sums) {
                let shape = shape.load(simd);
                let gap = digamma_minus_ln(shape);
                let shape_terms =
                    (shape - phi) * gap + ln(shape) * (0.5 - phi) - ln_gamma_minus_stirling(shape);
                sums[0].add(shape * lane_mask);
                sums[1].add(shape * one_minus_exp(gap) * lane_mask);
                sums[2].add(shape_terms * lane_mask);
            }
        }
        sums
    }
}

/// The parameters that turn allocated counts into shapes.
#[derive(Clone, Copy)]
pub struct ShapeUpdate {
    pub prior_shape: f64,
    /// The multiplier of every count.
    pub data_fraction: f64,
    /// The fraction of the change since the last iteration that is added again.
    /// With `None`, this iteration's allocation is not recorded either.
    pub momentum: Option<f64>,
}

impl ShapeUpdate {
    /// Updates `shapes` from the weights and sums in `sources`, and returns each component's allocated counts.
    #[simd]
    fn apply<S: Simd>(
        self,
        simd: S,
        rank: usize,
        shapes: &mut [SimdBlock],
        sources: [&[SimdBlock]; 2],
        previous: &mut [SimdBlock],
    ) -> Vec<SimdBlock> {
        let mut totals = vec![SimdBlock::default(); rank];
        let cells = shapes.iter_mut().zip(sources[0]).zip(sources[1]).zip(previous);
        for ((((shape, weight), sum), previous), k) in cells.zip((0..rank).cycle()) {
            let allocated: Lanes<S> = weight.load(simd) * sum.load(simd) * self.data_fraction;
            let mut extrapolated = allocated;
            if let Some(momentum) = self.momentum {
                // A decrease is applied as a ratio, so that the count stays positive.
                let momentum_step = (allocated - previous.load(simd)) * momentum;
                extrapolated = momentum_step
                    .simd_lt(0.0)
                    .select(allocated * allocated / (allocated - momentum_step), allocated + momentum_step);
                previous.store(allocated);
            }
            shape.store(extrapolated + self.prior_shape);
            totals[k].add(extrapolated);
        }
        totals
    }
}
