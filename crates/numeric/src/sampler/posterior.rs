//! The posterior to be sampled. It depends on the n matrices only through their sum.

use super::elimination::MAX_SLIDE_COMPONENTS;
use crate::likelihood::{Likelihood, MAX_COUNT};
use crate::mcmc::lane_factors::LaneFactors;
use crate::prior::Prior;
use crate::simd::{LANES, Lanes, SimdBlock};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};
use nmf_core::{Result, require, require_parameter};

/// The largest sum that the sampler accepts. Up to it, the posterior's relative width 1/√sum spans several
/// hundred floating-point values.
pub const MAX_SUM: f64 = 2e26;
const MAX_CELLS: usize = 4_000_000;
const MAX_RANK: usize = 200;

/// The posterior distribution of U and V, given the sum of n matrices.
#[derive(Clone, Debug)]
pub struct Posterior {
    pub(super) likelihood: Likelihood,
    pub(super) prior: Prior,
    pub(super) rank: usize,
    pub(super) n: f64,
    /// The mean of the n matrices, and its transpose, both row-major.
    pub(super) means: [Array2<f64>; 2],
    /// The summed counts, if they are Poisson and integer, as the Gibbs move requires.
    pub(super) counts: Option<Array2<u64>>,
    /// The means relative to which log-likelihoods are computed. By default they are near the data and in the
    /// likelihood's range.
    pub(super) reference: Array2<f64>,
    /// The squared signal-to-noise ratio of one matrix; for Poisson data, about its total count.
    pub(super) information: f64,
}

impl Posterior {
    /// Validates the data: `sums` is the sum of `n` independent matrices with mean UV.
    pub fn new(
        likelihood: Likelihood,
        sums: ArrayView2<f64>,
        n: f64,
        rank: usize,
        prior: Prior,
    ) -> Result<Self> {
        Self::check_size(sums.dim(), rank)?;
        require_parameter!(n >= 1.0 && n.is_finite(), "n" = n, "must be finite and at least 1");
        let min_sum = if likelihood == Likelihood::Normal { -MAX_SUM } else { 0.0 };
        let range = min_sum..=MAX_SUM.min(n * likelihood.max_mean());
        for ((i, j), sum) in sums.indexed_iter() {
            require!(
                range.contains(sum),
                Data,
                "row {}, column {}: the sum {sum} is outside the sampler's range of {:e} to {:e}",
                i + 1,
                j + 1,
                range.start(),
                range.end()
            );
        }
        let has_integer_counts = likelihood == Likelihood::Poisson
            && sums.iter().all(|&sum| sum.fract() == 0.0 && sum <= MAX_COUNT);
        let means = sums.mapv(|sum| sum / n);
        let reference = sums.mapv(|sum| (sum.max(0.0) + 0.5) / (n + 1.0));
        Ok(Self {
            likelihood,
            prior,
            rank,
            n,
            counts: has_integer_counts.then(|| sums.mapv(|sum| sum as u64)),
            information: reference.iter().map(|&mean| mean * mean / likelihood.variance(mean)).sum(),
            reference,
            means: pair_with_transpose(&means),
        })
    }

    /// Rejects a shape or a rank above the sampler's limits. It needs no dense matrix.
    pub fn check_size((rows, cols): (usize, usize), rank: usize) -> Result<()> {
        require_parameter!(
            (1..=MAX_RANK).contains(&rank),
            "rank" = rank,
            "must be from 1 to {MAX_RANK} for sampling"
        );
        require!(
            (1..=MAX_CELLS).contains(&rows.saturating_mul(cols)) && (rows + cols) * rank <= MAX_CELLS,
            TooLarge,
            "{rows} rows by {cols} columns at ⟦rank {rank}⟧ is outside the sampler's limits of 1 to {MAX_CELLS} cells and {MAX_CELLS} parameters"
        );
        Ok(())
    }

    /// Replaces the means relative to which log-likelihoods are computed by `reference`, such as the true means. It
    /// is an error if its shape is not the data's.
    pub fn with_reference(self, reference: Array2<f64>) -> Result<Self> {
        require!(
            reference.dim() == self.shape(),
            Data,
            "the reference means have shape {:?}, expected the data's shape {:?}",
            reference.dim(),
            self.shape()
        );
        Ok(Self { reference, ..self })
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.means[0].dim()
    }

    /// The number of components, H.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of matrices observed.
    pub fn n(&self) -> f64 {
        self.n
    }

    /// The squared signal-to-noise ratio of one matrix; for Poisson data, about its total count.
    pub fn information(&self) -> f64 {
        self.information
    }

    /// The distribution of each entry, given its mean.
    pub fn likelihood(&self) -> Likelihood {
        self.likelihood
    }

    /// The means relative to which log-likelihoods are computed.
    pub fn reference(&self) -> &Array2<f64> {
        &self.reference
    }

    /// The mean of the n matrices.
    pub fn data(&self) -> &Array2<f64> {
        &self.means[0]
    }

    /// Estimates the time of one sweep of eight chains. Budgets use this and not the clock, so that results
    /// are reproducible.
    pub(crate) fn estimate_sweep_nanoseconds(&self) -> usize {
        let (rows, cols) = self.shape();
        let partner_count = (self.rank - 1).min(MAX_SLIDE_COMPONENTS);
        let slide_cost =
            if self.min_prior_shape() < 1.0 { partner_count.pow(2) * (rows + cols + 40) * 2 } else { 0 };
        self.rank * (8 * rows * cols + (rows + cols) * (120 + 10 * self.rank))
            + slide_cost * self.rank.min(MAX_SLIDE_COMPONENTS)
    }

    pub(crate) fn prior(&self) -> Prior {
        self.prior
    }

    pub(super) fn min_prior_shape(&self) -> f64 {
        self.prior.u().shape.min(self.prior.v().shape)
    }

    /// Computes each chain's ln p(x | UV) − ln p(x | reference), averaged over matrices x whose mean is
    /// `data`.
    pub(crate) fn compute_log_ratio(&self, factors: &LaneFactors, data: &Array2<f64>) -> [f64; LANES] {
        dispatch!(Level::new(), simd => sum_log_ratios(simd, self, factors, data)).0
    }
}

/// Returns copies of the matrix and of its transpose, both row-major.
pub(super) fn pair_with_transpose(matrix: &Array2<f64>) -> [Array2<f64>; 2] {
    [matrix.view(), matrix.t()].map(|view| view.as_standard_layout().into_owned())
}

/// The SIMD kernel of [`Posterior::compute_log_ratio`].
#[simd]
fn sum_log_ratios<S: Simd>(
    simd: S,
    posterior: &Posterior,
    factors: &LaneFactors,
    data: &Array2<f64>,
) -> SimdBlock {
    let mut sum = Lanes::splat(simd, 0.0);
    for ((i, j), &reference_mean) in posterior.reference.indexed_iter() {
        sum += posterior
            .likelihood
            .compute_log_ratio(factors.compute_product_entry(simd, i, j), Lanes::splat(simd, reference_mean))
            .evaluate(data[(i, j)]);
    }
    SimdBlock(sum.to_array())
}
