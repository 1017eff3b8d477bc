//! Poisson and negative binomial count distributions, and estimation of the dispersion from a fit.

use super::factors::Factors;
use super::fit_model::SparseEntries;
use super::simd::{LANES, Lanes, ln, ln_1p};
use super::special::ln_gamma_minus_stirling;
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

/// A dispersion is estimated from about this many cells, evenly spaced.
const SUBSAMPLE_CELL_COUNT: usize = 1 << 15;
/// With fewer residual degrees of freedom, the dispersion is not identifiable.
const MIN_DEGREES_OF_FREEDOM: f64 = 10.0;
/// The log-likelihood that the negative binomial must gain over the Poisson, beyond the penalty for its
/// parameter.
const MIN_LOG_LIKELIHOOD_GAIN: f64 = 3.0;
/// The smallest variance-to-mean ratio that justifies a dispersion parameter.
const MIN_DISPERSION: f64 = 1.15;
/// The search range of variance / mean − 1.
const EXCESS_DISPERSION_RANGE: [f64; 2] = [1e-3, 1e15];
/// The floor of every fitted mean.
pub const MIN_MEAN: f64 = 1e-14;

/// A family of count distributions, as a setting. [`Noise`] is a fitted member of one.
#[derive(
    Clone,
    Copy,
    Debug,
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
pub enum CountLaw {
    /// The papers' model: a count's variance is its mean
    Poisson,
    /// Counts vary more, by a dispersion that is estimated
    NegativeBinomial,
}

impl CountLaw {
    /// The family's name, in kebab case.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The distribution of a count given its mean: a [`CountLaw`] with a value for its dispersion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Noise {
    /// The variance is the mean.
    Poisson,
    /// Negative binomial, with the variance `factor` · mean.
    Linear {
        /// Above 1.
        factor: f64,
    },
    /// Negative binomial, with the variance mean + mean²/`size`.
    Quadratic {
        /// Positive.
        size: f64,
    },
}

impl Noise {
    /// The family that this distribution belongs to.
    pub fn law(self) -> CountLaw {
        if self == Self::Poisson { CountLaw::Poisson } else { CountLaw::NegativeBinomial }
    }

    /// The variance-to-mean ratio of a count with this mean.
    pub fn inflation(self, mean: f64) -> f64 {
        match self {
            Self::Poisson => 1.0,
            Self::Linear { factor } => factor,
            Self::Quadratic { size } => 1.0 + mean / size,
        }
    }

    /// −ln P(0) divided by the mean, if that is independent of the mean.
    pub(crate) fn zero_loss_per_mean(self) -> Option<f64> {
        match self {
            Self::Poisson => Some(1.0),
            Self::Linear { factor } => Some(factor.ln() / (factor - 1.0)),
            Self::Quadratic { .. } => None,
        }
    }

    /// Computes ln P(count) minus its Poisson value, in a form in which the large terms have cancelled.
    #[inline(always)]
    pub fn compute_log_ratio_to_poisson<S: Simd>(self, count: Lanes<S>, mean: Lanes<S>) -> Lanes<S> {
        let size = match self {
            Self::Poisson => return Lanes::splat(count.simd, 0.0),
            Self::Linear { factor } => mean * (factor - 1.0).recip(),
            Self::Quadratic { size } => Lanes::splat(count.simd, size),
        };
        let remainders = ln_gamma_minus_stirling(count + size) - ln_gamma_minus_stirling(size);
        (count + size) * ln_1p((count - mean) / (size + mean)) - ln_1p(count / size) * 0.5
            + (mean - count)
            + remainders
    }
}

/// How a fit selects its count distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum DispersionRule {
    /// Always Poisson.
    Poisson,
    /// Negative binomial, however near to Poisson.
    NegativeBinomial,
    /// Negative binomial if the counts are significantly overdispersed.
    Automatic,
    /// Negative binomial, up to a limit on the dispersion.
    Capped {
        /// The largest variance-to-mean ratio that is accepted.
        max_dispersion: f64,
        /// The distribution to use above that ratio.
        fallback: Noise,
    },
}

impl From<Option<CountLaw>> for DispersionRule {
    /// Forces the given `family`, or selects one automatically if it is `None`.
    fn from(family: Option<CountLaw>) -> Self {
        match family {
            Some(CountLaw::Poisson) => Self::Poisson,
            Some(CountLaw::NegativeBinomial) => Self::NegativeBinomial,
            None => Self::Automatic,
        }
    }
}

/// Observed counts and their fitted means, from which a dispersion is estimated.
pub struct DispersionEstimator {
    counts: Vec<f64>,
    means: Vec<f64>,
    /// The sum of the means of the observed zeros that are not stored; `None` if all are stored.
    implicit_zero_mean_sum: Option<f64>,
    allows_quadratic: bool,
}

impl DispersionEstimator {
    /// Pairs the observed counts in `cell_list` with their fitted means, n·UV.
    pub fn from_fit(cell_list: &SparseEntries, Factors { u, v }: &Factors, n: f64) -> Self {
        let by_column = Vec::from_iter(v.t().iter().map(|value| value * n));
        let rank = v.nrows();
        let mut implicit_zero_mean_sum = n * u.sum_axis(Axis(0)).dot(&v.sum_axis(Axis(1)));
        let mut counts = Vec::new();
        let mut means = Vec::new();
        for (cells, u) in cell_list.iter_rows().zip(u.rows()) {
            let u = u.to_vec();
            for cell in cells {
                let v = &by_column[cell.col as usize * rank..][..rank];
                let mean: f64 = u.iter().zip(v).map(|(u, v)| u * v).sum();
                implicit_zero_mean_sum -= mean;
                if cell.is_observed {
                    counts.push(cell.count);
                    means.push(mean.max(MIN_MEAN));
                }
            }
        }
        let implicit_zero_mean_sum =
            (!cell_list.has_every_observed_cell).then_some(implicit_zero_mean_sum.max(0.0));
        Self { counts, means, implicit_zero_mean_sum, allows_quadratic: implicit_zero_mean_sum.is_none() }
    }

    /// Takes (count, mean) pairs, with no implicit zeros.
    pub fn from_cells(cells: impl Iterator<Item = (f64, f64)>) -> Self {
        let (counts, means) = cells.map(|(count, mean)| (count, mean.max(MIN_MEAN))).unzip();
        Self { counts, means, implicit_zero_mean_sum: None, allows_quadratic: true }
    }

    /// Excludes the quadratic variance function unless `allowed`.
    pub fn with_quadratic_allowed(self, allowed: bool) -> Self {
        Self { allows_quadratic: self.allows_quadratic && allowed, ..self }
    }

    /// Computes the log-likelihood under `noise`, minus the Poisson log-likelihood.
    pub fn compute_log_likelihood_gain(&self, noise: Noise) -> f64 {
        self.compute_adjusted_gain(noise, 0.0)
    }

    /// Sums the log-likelihood gain over all cells, and ln(variance / mean) over the non-zero counts.
    #[simd]
    fn sum_over_cells<S: Simd>(&self, simd: S, noise: Noise) -> [f64; 2] {
        let mut sums = [Lanes::splat(simd, 0.0); 2];
        for (counts, means) in self.counts.chunks(LANES).zip(self.means.chunks(LANES)) {
            let count = Lanes::from_fn(simd, |lane| counts.get(lane).map_or(0.0, |count| *count));
            let mean = Lanes::from_fn(simd, |lane| means.get(lane).map_or(MIN_MEAN, |mean| *mean));
            let dispersion = Lanes::from_fn(simd, |lane| noise.inflation(mean[lane]));
            sums[0] += noise.compute_log_ratio_to_poisson(count, mean);
            sums[1] += count.simd_gt(0.0).select(ln(dispersion), Lanes::splat(simd, 0.0));
        }
        [sums[0].reduce_sum(), sums[1].reduce_sum()]
    }

    /// Computes the log-likelihood gain of `noise` over the Poisson with the Cox–Reid (1987) adjustment, for a fit
    /// with `parameters_per_count` parameters per non-zero count. Without the adjustment, the dispersion would be
    /// biased low by the fraction of the variance that the fit has absorbed.
    fn compute_adjusted_gain(&self, noise: Noise, parameters_per_count: f64) -> f64 {
        let [gain, ln_dispersion] = dispatch!(Level::new(), simd => self.sum_over_cells(simd, noise));
        let zeros = self
            .implicit_zero_mean_sum
            .zip(noise.zero_loss_per_mean())
            .map_or(0.0, |(means, zero_loss)| means * (1.0 - zero_loss));
        gain + zeros + parameters_per_count * ln_dispersion / 2.0
    }

    /// Keeps about [`SUBSAMPLE_CELL_COUNT`] evenly spaced cells.
    fn subsample(&self) -> Self {
        // A prime stride avoids aliasing with the columns.
        let stride = self.counts.len().div_ceil(SUBSAMPLE_CELL_COUNT).max(1);
        let stride =
            (stride..).find(|stride| (2..*stride).all(|factor| stride % factor != 0)).expect("primes");
        let [counts, means] =
            [&self.counts, &self.means].map(|all| Vec::from_iter(all.iter().copied().step_by(stride)));
        // The implicit zeros get the mean that makes the subsample's means sum to its counts, as in the full
        // fit.
        let shortfall = counts.iter().sum::<f64>() - means.iter().sum::<f64>();
        let implicit_zero_mean_sum =
            self.implicit_zero_mean_sum.map(|all| if stride == 1 { all } else { shortfall });
        Self { counts, means, implicit_zero_mean_sum, ..*self }
    }

    /// Computes the count-weighted mean of variance / mean, which is 1 for the Poisson distribution.
    pub fn compute_mean_dispersion(&self, noise: Noise) -> f64 {
        let weighted =
            self.counts.iter().zip(&self.means).map(|(count, mean)| count * noise.inflation(*mean));
        weighted.sum::<f64>() / self.counts.iter().sum::<f64>()
    }

    /// Returns the BIC penalty for the dispersion parameter.
    pub fn compute_parameter_penalty(&self) -> f64 {
        (self.counts.len().max(1) as f64).ln() / 2.0
    }

    /// Estimates variance / mean under the linear variance function, for a fit with `parameter_count` parameters.
    /// That ratio gives a common scale for comparing fits.
    pub fn estimate_linear_dispersion(&self, parameter_count: f64) -> f64 {
        let sample = self.subsample().with_quadratic_allowed(false);
        let fraction = sample.counts.len() as f64 / self.counts.len() as f64;
        sample
            .estimate_distribution(parameter_count * fraction, DispersionRule::NegativeBinomial)
            .inflation(0.0)
    }

    /// Selects a distribution by `rule`, for a fit with `parameter_count` parameters. An estimated negative
    /// binomial maximises the adjusted likelihood; its variance can be quadratic only if every observed cell is
    /// stored.
    pub fn estimate_distribution(&self, parameter_count: f64, rule: DispersionRule) -> Noise {
        let is_forced = match rule {
            DispersionRule::Poisson => return Noise::Poisson,
            DispersionRule::Capped { max_dispersion, fallback }
                if self.estimate_linear_dispersion(parameter_count) > max_dispersion =>
            {
                return fallback;
            }
            DispersionRule::Automatic
                if self.counts.len() as f64 - parameter_count < MIN_DEGREES_OF_FREEDOM =>
            {
                return Noise::Poisson;
            }
            rule => rule != DispersionRule::Automatic,
        };
        let nonzero_count = self.counts.iter().filter(|count| **count > 0.0).count() as f64;
        let sample = self.subsample();
        let fraction = (parameter_count / nonzero_count).min(0.95);
        let typical_mean = self.compute_mean_dispersion(Noise::Quadratic { size: 1.0 }) - 1.0;
        let linear = |excess: f64| Noise::Linear { factor: 1.0 + excess };
        let quadratic = |excess: f64| Noise::Quadratic { size: (typical_mean / excess).max(1e-3) };
        let families: [&dyn Fn(f64) -> Noise; 2] = [&linear, &quadratic];
        let best = families[..1 + usize::from(self.allows_quadratic)].iter().map(|family| {
            let ln_excess = maximize_by_golden_section(EXCESS_DISPERSION_RANGE.map(f64::ln), |ln_excess| {
                sample.compute_adjusted_gain(family(ln_excess.exp()), fraction)
            });
            let noise = family(ln_excess.exp());
            (noise, self.compute_adjusted_gain(noise, fraction))
        });
        let (noise, gain) = best.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is at least one family");
        if is_forced
            || gain > self.compute_parameter_penalty() + MIN_LOG_LIKELIHOOD_GAIN
                && self.compute_mean_dispersion(noise) > MIN_DISPERSION
        {
            noise
        } else {
            Noise::Poisson
        }
    }
}

/// Finds the maximiser of a unimodal function to within 0.01, by golden-section search.
fn maximize_by_golden_section([mut low, mut high]: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
    let golden = (5f64.sqrt() - 1.0) / 2.0;
    let mut inner = low + golden * (high - low);
    let mut inner_value = function(inner);
    while (high - low).abs() > 0.02 {
        let other = low + golden * (inner - low);
        let other_value = function(other);
        if other_value > inner_value {
            high = inner;
            inner = other;
            inner_value = other_value;
        } else {
            low = high;
            high = other;
        }
    }
    inner
}
