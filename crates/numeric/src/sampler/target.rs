//! The tempered posterior, with the Gaussian approximation from which the moves propose.

use super::posterior::{Posterior, pair_with_transpose};
use crate::likelihood::Likelihood;
use ndarray::{Array2, Axis, Zip};

/// The posterior with its likelihood raised to `exposure` / n: that of `exposure` matrices with the same
/// mean.
///
/// Proposals use a Gaussian approximation of the likelihood about fixed means, the expansion point. The
/// chains are correct for any expansion point, and efficient for one near their current UV.
pub struct TemperedTarget<'a> {
    pub(super) posterior: &'a Posterior,
    pub(super) exposure: f64,
    /// The precision of each cell's Gaussian approximation, and the transpose of that matrix.
    pub(super) weights: [Array2<f64>; 2],
    /// The mean of each cell's Gaussian approximation (the working response), and the transpose of that matrix.
    pub(super) responses: [Array2<f64>; 2],
    /// The Fisher information of each cell in an average row of the data, and in an average column.
    pub(super) row_information: [Vec<f64>; 2],
    /// The sum of an average row of the expansion point, and of an average column.
    pub(super) row_totals: [f64; 2],
    /// ln of an active component's contribution to Σ(UV), divided by the largest one that the data cannot detect.
    pub(super) log_range: f64,
}

impl<'a> TemperedTarget<'a> {
    /// Approximates the likelihood of `exposure` matrices about the means `expansion_point`.
    pub fn new(posterior: &'a Posterior, exposure: f64, expansion_point: &Array2<f64>) -> Self {
        // Where the mean is far below the data, the observed information exceeds the Fisher information.
        let curvature_ratio = Zip::from(expansion_point).and(posterior.data()).map_collect(|&mean, &x| {
            if posterior.likelihood == Likelihood::Normal { 1.0 } else { (x / mean).clamp(1.0, 1e50) }
        });
        let responses = expansion_point + (posterior.data() - expansion_point) / &curvature_ratio;
        let variance =
            expansion_point.mapv(|mean| posterior.likelihood.variance(mean).max(1e-100)) / curvature_ratio;
        let weights = variance.mapv(|variance| exposure / variance);
        let lengths = [0, 1].map(|axis| expansion_point.len_of(Axis(axis)) as f64);
        let row_information = [0, 1].map(|axis| {
            variance.sum_axis(Axis(axis)).into_iter().map(|sum| exposure * lengths[axis] / sum).collect()
        });
        let row_totals = lengths.map(|length| expansion_point.sum() / length);
        let log_range = 0.5 * (&weights * expansion_point * expansion_point).sum().ln_1p();
        Self {
            posterior,
            exposure,
            weights: pair_with_transpose(&weights),
            responses: pair_with_transpose(&responses),
            row_information,
            row_totals,
            log_range,
        }
    }

    /// Whether this is the untempered posterior of integer Poisson counts.
    pub(super) fn has_integer_counts(&self) -> bool {
        self.posterior.counts.is_some() && self.exposure == self.posterior.n
    }

    /// Whether an average row or column has the information of fewer counts than a threshold: 3 divided by the
    /// smaller prior shape, clamped to the range from 3 to 100.
    pub(super) fn is_weakly_informed(&self) -> bool {
        let (rows, cols) = self.posterior.shape();
        let count_threshold = (3.0 / self.posterior.min_prior_shape()).clamp(3.0, 100.0);
        self.exposure * self.posterior.information < count_threshold * rows.max(cols) as f64
    }

    /// Changes the exposure without refitting the proposals, which is efficient only for a small change.
    pub fn set_exposure(&mut self, exposure: f64) {
        self.exposure = exposure;
    }
}
