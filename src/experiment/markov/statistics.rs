//! Rank correlations, proportions and their confidence intervals.

use crate::experiment::position::is_valid_level;
use nmf_numeric::statistics::{Measured, critical_t_value};
use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF, Normal};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker, Statistics};

/// A value with a two-sided confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ConfidenceInterval {
    /// The point estimate.
    pub value: f64,
    /// The lower confidence limit.
    pub lower: f64,
    /// The upper confidence limit.
    pub upper: f64,
}

impl ConfidenceInterval {
    /// Student's t interval for the mean of independent correlations; `None` for fewer than two, or an invalid
    /// `level`.
    pub(super) fn for_mean_correlation(values: &[f64], level: f64) -> Option<Self> {
        let Measured { value, error } =
            (values.len() >= 2 && is_valid_level(level)).then(|| Measured::mean_of(values))?;
        let half_width = critical_t_value(0.5 - level / 2.0, values.len()) * error;
        Some(Self { value, lower: (value - half_width).max(-1.0), upper: (value + half_width).min(1.0) })
    }

    /// Fisher's z interval for Spearman's correlation r = `value` of n = `pairs` observations, with the variance (1 +
    /// r²/2)/(n − 3) of Bonett and Wright; `None` for fewer than five pairs, or a `level` outside (0, 1).
    pub(super) fn for_rank_correlation(value: f64, pairs: usize, level: f64) -> Option<Self> {
        if pairs < 5 || !is_valid_level(level) {
            return None;
        }
        let std_error = ((1.0 + value * value / 2.0) / (pairs as f64 - 3.0)).sqrt();
        let half_width = Normal::standard().inverse_cdf(0.5 + level / 2.0) * std_error;
        // A correlation of ±1 would give a zero width, so it is clamped to that of ranks with one adjacent swap.
        let nearly_one = 1.0 - 12.0 / (pairs as f64 * ((pairs * pairs) as f64 - 1.0));
        let centre = value.clamp(-nearly_one, nearly_one).atanh();
        Some(Self {
            value,
            lower: (centre - half_width).tanh().min(value),
            upper: (centre + half_width).tanh().max(value),
        })
    }

    /// The exact Clopper–Pearson interval for a binomial proportion. Its limits are NaN if `level` is invalid.
    pub(super) fn for_proportion(successes: usize, trials: usize, level: f64) -> Self {
        let lower_bound = |successes: usize| {
            if !is_valid_level(level) {
                return f64::NAN;
            }
            Beta::new(successes as f64, (trials - successes + 1) as f64)
                .map_or(0.0, |distribution| distribution.inverse_cdf(0.5 - level / 2.0))
        };
        Self {
            value: successes as f64 / trials as f64,
            lower: lower_bound(successes),
            upper: 1.0 - lower_bound(trials - successes),
        }
    }
}

/// Computes Spearman's correlation, with ties at their mean rank; `None` if either variable is constant.
pub(super) fn compute_rank_correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let (first, second): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let [first, second] = [first, second].map(|values| Data::new(values).ranks(RankTieBreaker::Average));
    let correlation = (&first).covariance(&second) / ((&first).std_dev() * (&second).std_dev());
    correlation.is_finite().then(|| correlation.clamp(-1.0, 1.0))
}

/// Computes the sample quantile at `probability`. It is NaN if there are no values, or if `probability` is below 0 or
/// above 1.
pub fn compute_quantile(values: impl IntoIterator<Item = f64>, probability: f64) -> f64 {
    Data::new(Vec::from_iter(values)).quantile(probability)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_scipy() {
        let pairs = [(1.0, 2.0), (2.0, 1.0), (2.0, 4.0), (7.0, 3.0), (9.0, 50.0)];
        assert!((compute_rank_correlation(&pairs).unwrap() - 0.6668859289).abs() < 1e-9);
        assert_eq!(compute_rank_correlation(&[(1.0, 2.0), (1.0, 3.0)]), None);
        let mean = ConfidenceInterval::for_mean_correlation(&[0.1, 0.4, -0.2, 0.3], 0.95).unwrap();
        assert!((mean.upper - 0.5709980742).abs() < 1e-6);
        let proportion = ConfidenceInterval::for_proportion(3, 10, 0.95);
        assert!(
            (proportion.lower - 0.0667395112).abs() < 1e-6 && (proportion.upper - 0.6524528501).abs() < 1e-6
        );
        assert_eq!(ConfidenceInterval::for_proportion(10, 10, 0.95).upper, 1.0);
    }

    #[test]
    fn a_perfect_correlation_of_few_pairs_is_not_certain() {
        assert!(ConfidenceInterval::for_rank_correlation(1.0, 5, 0.95).unwrap().lower < 0.0);
        assert_eq!(ConfidenceInterval::for_rank_correlation(1.0, 4, 0.95), None);
    }
}
