//! Standard errors, regression slopes and t tests for independent replicates.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// An estimate with its standard error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Measured {
    /// Computes the sample mean and its standard error. The error is NaN for fewer than two values.
    pub fn mean_of(values: &[f64]) -> Self {
        Self { value: values.mean(), error: (values.variance() / values.len() as f64).sqrt() }
    }

    /// A value with a standard error of zero.
    pub fn exact(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    /// Subtracts an independent estimate. The errors add in quadrature.
    pub fn minus(self, other: Self) -> Self {
        Self { value: self.value - other.value, error: self.error.hypot(other.error) }
    }

    /// The t statistic: the value divided by its standard error.
    pub fn score(self) -> f64 {
        self.value / self.error
    }
}

impl std::fmt::Display for Measured {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = if self.error < 0.0095 { 3 } else { 2 };
        write!(formatter, "{:.digits$} ± {:.digits$}", self.value, self.error)
    }
}

/// Returns the one-sided critical value of Student's t at significance `level`, for a mean of
/// `replicate_count` values. It is infinite for fewer than two values, and NaN for a level outside [0, 1].
pub fn critical_t_value(level: f64, replicate_count: usize) -> f64 {
    if !(0.0..=1.0).contains(&level) {
        return f64::NAN;
    }
    StudentsT::new(0.0, 1.0, replicate_count as f64 - 1.0)
        .map_or(f64::INFINITY, |distribution| -distribution.inverse_cdf(level))
}

/// Computes the weights w for which Σ wᵢ yᵢ is the least-squares slope of y on x.
pub fn compute_slope_weights(x: &[f64]) -> Vec<f64> {
    let mean = x.mean();
    let sum_of_squares: f64 = x.iter().map(|x| (x - mean).powi(2)).sum();
    x.iter().map(|x| (x - mean) / sum_of_squares).collect()
}

/// Computes the least-squares slope of y on x.
pub fn fit_slope(x: &[f64], y: impl IntoIterator<Item = f64>) -> f64 {
    compute_slope_weights(x).iter().zip(y).map(|(weight, y)| weight * y).sum()
}

/// Computes ln(mean(exp(values))) without overflow.
pub fn ln_mean_exp(values: &[f64]) -> f64 {
    let max = Statistics::max(values);
    max + values.iter().map(|value| (value - max).exp()).mean().ln()
}

/// Computes half the Poisson deviance, ln Poisson(count | count) − ln Poisson(count | mean), without
/// cancellation.
pub fn half_deviance(count: f64, mean: f64) -> f64 {
    let excess = mean - count;
    if count == 0.0 { mean } else { excess - count * (excess / count).ln_1p() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_closed_form_values() {
        assert_eq!(Measured::mean_of(&[1.0, 3.0]), Measured { value: 2.0, error: 1.0 });
        assert!((fit_slope(&[0.0, 1.0, 2.0], [1.0, 5.0, 5.0]) - 2.0).abs() < 1e-15);
        assert!((ln_mean_exp(&[1000.0, 1000.0 + 3f64.ln()]) - 1000.0 - 2f64.ln()).abs() < 1e-12);
        // With one degree of freedom this is the Cauchy distribution, whose upper quartile is 1.
        assert!((critical_t_value(0.25, 2) - 1.0).abs() < 1e-6);
    }
}
