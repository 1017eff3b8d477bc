//! Estimators of the learning coefficient λ and the singular fluctuation ν from posterior draws.
//!
//! Every likelihood is a ratio to that of the truth, which is the posterior's reference. ℓ is its logarithm.

// For the workspace's own experiments, which guarantee matching shapes.
#![doc(hidden)]

use super::likelihood::LogLikelihoodRatio;
use super::sampler::{LaneFactors, Posterior};
use super::simd::{LANES, Lanes, SimdBlock, exp};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

/// Matrices scored together, so that each draw is loaded once for all of them.
const MATRICES_PER_TILE: usize = 4;

/// The Gibbs loss (nK(w) + nKₙ(w)) / 2 of each chain, where w is its `factors`, and K and Kₙ are the means of −ℓ
/// under the truth and over the data. Its posterior mean tends to λ, and it needs only the sum of the n data
/// matrices.
pub fn compute_gibbs_loss(posterior: &Posterior, factors: &LaneFactors) -> [f64; LANES] {
    let population = posterior.compute_log_ratio(factors, posterior.reference());
    let empirical = posterior.compute_log_ratio(factors, posterior.data());
    std::array::from_fn(|lane| -0.5 * posterior.n() * (population[lane] + empirical[lane]))
}

/// The singular fluctuation: half the functional variance Σₜ Var ℓ(xₜ), with its sum over the n matrices
/// replaced by the expectation. As ℓ is linear in x, that is n Σ Var(x) · Var(∂ℓ/∂x) over the cells.
pub fn estimate_singular_fluctuation(posterior: &Posterior, trace: &[LaneFactors]) -> f64 {
    0.5 * posterior.n()
        * dispatch!(Level::new(), simd => sum_natural_parameter_variances(simd, posterior, trace))
}

/// Σ Var(x) · Var(∂ℓ/∂x) over the cells, where ∂ℓ/∂x is the natural parameter relative to the truth's.
#[simd]
fn sum_natural_parameter_variances<S: Simd>(simd: S, posterior: &Posterior, trace: &[LaneFactors]) -> f64 {
    let likelihood = posterior.likelihood();
    let draw_count = (trace.len() * LANES) as f64;
    let mut total = 0.0;
    for ((i, j), &truth) in posterior.reference().indexed_iter() {
        let [mut sum, mut squares] = [Lanes::splat(simd, 0.0); 2];
        for factors in trace {
            let coefficient = likelihood
                .compute_log_ratio(factors.compute_product_entry(simd, i, j), Lanes::splat(simd, truth))
                .natural;
            sum += coefficient;
            squares = coefficient.mul_add(coefficient, squares);
        }
        let variance = (squares.reduce_sum() - sum.reduce_sum().powi(2) / draw_count) / (draw_count - 1.0);
        total += likelihood.variance(truth) * variance;
    }
    total
}

/// WBIC's estimate of λ, from draws at the inverse temperature β = 1 / ln n.
///
/// WBIC − nSₙ is their mean of nKₙ, whose expectation is λ/β − ν(β) (Watanabe 2013). The offset ν(β) is β
/// times their [singular fluctuation](estimate_singular_fluctuation). Uncorrected, it would bias the estimate
/// by ν / ln n.
pub fn estimate_wbic_coefficient(posterior: &Posterior, trace: &[LaneFactors], beta: f64) -> f64 {
    let log_ratio_sum: f64 =
        trace.iter().flat_map(|factors| posterior.compute_log_ratio(factors, posterior.data())).sum();
    beta * (beta * estimate_singular_fluctuation(posterior, trace)
        - posterior.n() * log_ratio_sum / (trace.len() * LANES) as f64)
}

/// Summaries over the posterior of ℓ(w) = ln p(x | w) − ln q(x), averaged over matrices x.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PredictiveScores {
    /// ln E_w\[exp ℓ\], the log predictive density ratio. The paper's equation (3) omits this logarithm.
    pub log_predictive: f64,
    /// The posterior mean of ℓ.
    pub mean: f64,
    /// The posterior variance of ℓ.
    pub variance: f64,
}

/// The posterior draws as linear functions of a matrix x: ℓ(w) = offset + Σ coefficient · x.
pub struct PosteriorPredictive {
    /// For each group of eight draws, the offset and then one coefficient per cell.
    terms: Vec<SimdBlock>,
    cell_count: usize,
}

impl PosteriorPredictive {
    /// Precomputes the linear function of each draw in `trace`.
    pub fn new(posterior: &Posterior, trace: &[LaneFactors]) -> Self {
        let terms = dispatch!(Level::new(), simd => linearize_draws(simd, posterior, trace));
        Self { terms, cell_count: posterior.reference().len() }
    }

    /// The mean scores of `matrices`, which has one row per cell, in row-major order, and one column per matrix.
    pub fn score_matrices(&self, matrices: ArrayView2<f64>) -> PredictiveScores {
        dispatch!(Level::new(), simd => score_tiles(simd, self, matrices))
    }

    /// E_q E_w\[ℓ\] = −E_w\[K(w)\]. As ℓ is linear in x, scoring the true means gives it exactly.
    pub fn compute_expected_log_ratio(&self, truth: &Array2<f64>) -> f64 {
        self.score_matrices(truth.flatten().insert_axis(ndarray::Axis(1)).view()).mean
    }
}

/// Computes [`PosteriorPredictive::terms`].
#[simd]
fn linearize_draws<S: Simd>(simd: S, posterior: &Posterior, trace: &[LaneFactors]) -> Vec<SimdBlock> {
    let width = posterior.reference().len() + 1;
    let mut terms = vec![SimdBlock::default(); trace.len() * width];
    for (factors, terms) in trace.iter().zip(terms.chunks_exact_mut(width)) {
        let mut offset = Lanes::splat(simd, 0.0);
        for (((i, j), &truth), coefficient) in posterior.reference().indexed_iter().zip(&mut terms[1..]) {
            let LogLikelihoodRatio { natural, cumulant } = posterior
                .likelihood()
                .compute_log_ratio(factors.compute_product_entry(simd, i, j), Lanes::splat(simd, truth));
            coefficient.store(natural);
            offset -= cumulant;
        }
        terms[0].store(offset);
    }
    terms
}

/// Evaluates ℓ for every draw on each tile of matrices, and averages the matrices' scores.
#[simd]
fn score_tiles<S: Simd>(
    simd: S,
    predictive: &PosteriorPredictive,
    matrices: ArrayView2<f64>,
) -> PredictiveScores {
    let width = predictive.cell_count + 1;
    let matrix_count = matrices.ncols();
    let zero = Lanes::splat(simd, 0.0);
    let group_count = predictive.terms.len() / width;
    let draw_count = (group_count * LANES) as f64;
    let mut tile = vec![[0.0; MATRICES_PER_TILE]; predictive.cell_count];
    let mut log_ratios = vec![[SimdBlock::default(); MATRICES_PER_TILE]; group_count];
    let mut total = PredictiveScores::default();
    for first in (0..matrix_count).step_by(MATRICES_PER_TILE) {
        for (cell, values) in tile.iter_mut().enumerate() {
            *values = std::array::from_fn(|index| matrices[(cell, (first + index).min(matrix_count - 1))]);
        }
        for (terms, log_ratios) in predictive.terms.chunks_exact(width).zip(&mut log_ratios) {
            let mut sums = [terms[0].load(simd); MATRICES_PER_TILE];
            for (coefficient, values) in terms[1..].iter().zip(&tile) {
                for index in 0..MATRICES_PER_TILE {
                    sums[index] = coefficient.load(simd).mul_add(values[index], sums[index]);
                }
            }
            for index in 0..MATRICES_PER_TILE {
                log_ratios[index].store(sums[index]);
            }
        }
        for index in 0..MATRICES_PER_TILE.min(matrix_count - first) {
            let mut sum = zero;
            let mut max = Lanes::splat(simd, f64::NEG_INFINITY);
            for log_ratios in &log_ratios {
                sum += log_ratios[index].load(simd);
                max = max.max(log_ratios[index].load(simd));
            }
            let mean = sum.reduce_sum() / draw_count;
            // Subtracting the maximum keeps the exponentials from overflowing (log-sum-exp).
            let max = max.reduce_max();
            let [mut squares, mut ratios] = [zero; 2];
            for log_ratios in &log_ratios {
                let log_ratio = log_ratios[index].load(simd);
                squares = (log_ratio - mean).mul_add(log_ratio - mean, squares);
                ratios += exp(log_ratio - max);
            }
            total.log_predictive += max + (ratios.reduce_sum() / draw_count).ln();
            total.mean += mean;
            total.variance += squares.reduce_sum() / draw_count;
        }
    }
    let matrix_count = matrix_count as f64;
    PredictiveScores {
        log_predictive: total.log_predictive / matrix_count,
        mean: total.mean / matrix_count,
        variance: total.variance / matrix_count,
    }
}
