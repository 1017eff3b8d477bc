//! The four likelihoods of Hayashi's section 4.3. Each is a one-parameter exponential family with mean UV.
//!
//! Simulations and the Gibbs sampler use these. A fit to counts instead selects a family with
//! [`CountLaw`](crate::CountLaw), and reports the fitted member, with its dispersion, as
//! [`Noise`](crate::Noise).

use super::random::Rng;
use super::simd::{Lanes, ln_1p, ln_ratio};
use fearless_simd::{Simd, prelude::*};
use rand::RngExt;
use rand_distr::{Binomial, Gamma, Poisson, StandardNormal};
use serde::{Deserialize, Serialize};

/// 2⁵³, up to which every integer is exactly representable as an `f64`.
pub const MAX_COUNT: f64 = 9_007_199_254_740_992.0;

/// The distribution of one entry of a matrix, given its mean.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum Likelihood {
    /// Counts.
    #[default]
    Poisson,
    /// With variance 1.
    Normal,
    /// Positive reals.
    Exponential,
    /// The prior is cut off where an entry of UV reaches 1.
    Bernoulli,
}

/// A log-likelihood ratio as a linear function of the observation x: x · `natural` − `cumulant`. The fields
/// are the differences in the natural parameter and in the cumulant function.
pub(crate) struct LogLikelihoodRatio<S: Simd> {
    pub natural: Lanes<S>,
    pub cumulant: Lanes<S>,
}

impl<S: Simd> LogLikelihoodRatio<S> {
    /// Returns the log-likelihood ratio of the observation `x`.
    #[inline(always)]
    pub fn evaluate(&self, x: f64) -> Lanes<S> {
        self.natural.mul_sub(x, self.cumulant)
    }
}

impl Likelihood {
    /// Every likelihood, in declaration order.
    pub const ALL: [Self; 4] = [Self::Poisson, Self::Normal, Self::Exponential, Self::Bernoulli];

    /// The lower-case name, as in flags and reports.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The exclusive upper bound on the mean.
    pub fn max_mean(self) -> f64 {
        if self == Self::Bernoulli { 1.0 } else { f64::INFINITY }
    }

    /// The variance of one observation with this mean.
    pub fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Poisson => mean,
            Self::Normal => 1.0,
            Self::Exponential => mean * mean,
            Self::Bernoulli => mean * (1.0 - mean),
        }
    }

    /// Computes ln p(x | `to`) − ln p(x | `from`) as a linear function of x, where `to` and `from` are means. It
    /// works from their difference, so that it stays accurate when multiplied by n = 10¹².
    #[inline(always)]
    pub(crate) fn compute_log_ratio<S: Simd>(self, to: Lanes<S>, from: Lanes<S>) -> LogLikelihoodRatio<S> {
        let difference = to - from;
        let (natural, cumulant) = match self {
            Self::Poisson => (ln_ratio(to, from), difference),
            Self::Normal => (difference, difference * (to + from) * 0.5),
            Self::Exponential => (difference / to / from, ln_ratio(to, from)),
            Self::Bernoulli => {
                let log_failure_ratio = ln_1p(difference / (from - 1.0));
                let infinity = Lanes::splat(to.simd, f64::INFINITY);
                (ln_ratio(to, from) - log_failure_ratio, to.simd_lt(1.0).select(-log_failure_ratio, infinity))
            }
        };
        LogLikelihoodRatio { natural, cumulant }
    }

    /// Fills `sums` with independent sums of `n` observations, or with NaN if `mean` is outside the
    /// likelihood's range. Sums above [`MAX_COUNT`] are drawn from the normal approximation.
    pub fn sample_sums(self, mean: f64, n: u128, sums: &mut [f64], rng: &mut Rng) {
        const IN_RANGE: &str = "the mean is in range, with a positive variance, and n is positive";
        if !mean.is_finite() || (self != Self::Normal && !(0.0..=self.max_mean()).contains(&mean)) {
            return sums.fill(f64::NAN);
        }
        let count = n as f64;
        let is_exactly_representable = count * mean.max(1.0) <= MAX_COUNT;
        match self {
            _ if n == 0 || self.variance(mean) == 0.0 => sums.fill(count * mean),
            Self::Poisson if is_exactly_representable => {
                let distribution = Poisson::new(count * mean).expect(IN_RANGE);
                sums.fill_with(|| rng.sample(distribution));
            }
            Self::Exponential if is_exactly_representable => {
                let distribution = Gamma::new(count, mean).expect(IN_RANGE);
                sums.fill_with(|| rng.sample(distribution));
            }
            Self::Bernoulli if is_exactly_representable => {
                let distribution = Binomial::new(n as u64, mean).expect(IN_RANGE);
                sums.fill_with(|| rng.sample(distribution) as f64);
            }
            _ => {
                let std_dev = (count * self.variance(mean)).sqrt();
                sums.fill_with(|| count * mean + std_dev * rng.sample::<f64, _>(StandardNormal));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::create_rng;

    fn sample_sum(likelihood: Likelihood, mean: f64, n: u128) -> f64 {
        let mut sum = [0.0];
        likelihood.sample_sums(mean, n, &mut sum, &mut create_rng(1, "test", &[]));
        sum[0]
    }

    #[test]
    fn a_mean_out_of_range_gives_nan() {
        assert!(sample_sum(Likelihood::Poisson, -1.0, 3).is_nan());
        assert!(sample_sum(Likelihood::Bernoulli, 1.5, 3).is_nan());
        assert!(sample_sum(Likelihood::Normal, -1.0, 3).is_finite());
    }

    #[test]
    fn a_sum_with_zero_variance_equals_its_mean() {
        assert_eq!(sample_sum(Likelihood::Poisson, 0.0, 3), 0.0);
        assert_eq!(sample_sum(Likelihood::Poisson, 2.0, 0), 0.0);
        assert_eq!(sample_sum(Likelihood::Bernoulli, 1.0, 3), 3.0);
    }
}
