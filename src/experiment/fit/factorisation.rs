//! The result of a fit.

use super::{FitSettings, Method, PosteriorSample, RestartAgreement, Support};
use ndarray::{Array2, Axis};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_numeric::dispersion::Noise;
use nmf_numeric::factors::Factors;
use nmf_numeric::prior::Prior;
use nmf_numeric::sampler::Schedule;
use nmf_numeric::statistics::Measured;
use nmf_numeric::variational::FreeEnergy;
use serde::{Deserialize, Serialize, Serializer};

/// The posterior probability of each central credible interval.
pub const COVERAGE: f64 = 0.95;

/// Fitted factors, with their uncertainty and diagnostics.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Factorisation {
    /// The estimate, which is the posterior mean for a Bayesian method. Each column of U sums to 1, and UV is the
    /// mean of one matrix, including its missing cells. Fixed components come first, and the rest by decreasing
    /// row sum of V.
    pub factors: Factors,
    /// The lower and upper bounds of each entry's central 95% credible interval, or the reason that there are none.
    /// [`Self::interval_bounds`] returns them by name.
    #[serde(serialize_with = "serialize_intervals")]
    pub intervals: std::result::Result<[Factors; 2], NoIntervals>,
    /// The method that was used; never [`Method::Automatic`].
    pub method: Method,
    /// The prior and the likelihood; `None` for least squares.
    pub counts: Option<CountAssumptions>,
    /// The rows and columns that were fitted. The rest are empty, and are zero in the factors.
    pub support: Support,
    /// The statistics that are specific to the method.
    pub outcome: MethodOutcome,
    /// The settings of the fit, without `fixed_u`.
    pub(super) settings: FitSettings,
    /// The row labels of the fitted dataset, if it had any.
    pub(super) row_labels: Option<Vec<String>>,
}

/// The bounds of the central 95% credible interval of each entry of U and V.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct IntervalBounds<'a> {
    /// The 2.5% quantiles, or the estimate where that is lower.
    pub lower: &'a Factors,
    /// The 97.5% quantiles, or the estimate where that is higher.
    pub upper: &'a Factors,
}

/// Borrows the array `[lower, upper]` as an `IntervalBounds`, or copies the reason that there are no intervals.
fn name_bounds(intervals: &Result<[Factors; 2], NoIntervals>) -> Result<IntervalBounds<'_>, NoIntervals> {
    intervals.as_ref().map(|[lower, upper]| IntervalBounds { lower, upper }).map_err(|reason| *reason)
}

fn serialize_intervals<S: Serializer>(
    intervals: &Result<[Factors; 2], NoIntervals>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    name_bounds(intervals).serialize(serializer)
}

/// The prior and the likelihood that a Bayesian method used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountAssumptions {
    /// The prior of a row of U and a column of V, for a row and a column of average total.
    pub prior: Prior,
    /// Whether the prior mean is proportional to the total, for the rows and for the columns.
    pub has_prior_scales: [bool; 2],
    /// The numbers of low-count rows and columns that were excluded from the estimation of the components.
    pub low_count_excluded: (usize, usize),
    /// The distribution of a count, with its dispersion parameter.
    pub noise: Noise,
}

/// Why a fit has no intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoIntervals {
    /// They were not requested, or the number of iterations was fixed.
    NotRequested,
    /// Least squares has no posterior.
    NoPosterior,
    /// Sampling would exceed the default budget.
    TooCostly,
    /// The chains did not converge within the default budget.
    NotConverged,
    /// The counts are overdispersed, and the method supports only the Poisson likelihood.
    Overdispersed,
}

/// The convergence statistics of an optimiser's restarts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OptimizationSummary {
    /// The number of restarts.
    pub restarts: usize,
    /// The total number of iterations over all restarts.
    pub iterations: usize,
    /// Whether the best restart passes the method's stationarity test; `None` if the number of iterations was fixed.
    pub converged: Option<bool>,
    /// The agreement of the restarts' objectives; `None` for one restart.
    pub agreement: Option<RestartAgreement>,
    /// The cosine similarity of each column of U with its match in each other restart, with a row per restart.
    pub similarities: Array2<f64>,
}

/// The statistics that are specific to a method.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
pub enum MethodOutcome {
    /// The outcome of [`Method::Variational`].
    Variational {
        /// An upper bound on −ln p(X) under the Poisson likelihood, and an approximation under the others.
        free_energy: FreeEnergy,
        /// The number of active components.
        active: usize,
        /// The convergence of the restarts.
        optimization: OptimizationSummary,
    },
    /// The outcome of [`Method::Gibbs`].
    Gibbs {
        /// The schedule that was run, after any extension.
        schedule: Schedule,
        /// R̂ and the effective sample size; `None` for too few draws.
        diagnostics: Option<Diagnostics>,
        /// The posterior mean of the smallest component's fraction of the sum of UV.
        min_mass_fraction: f64,
        /// Every draw, if [`FitSettings::keep_draws`] was set.
        sample: Option<PosteriorSample>,
    },
    /// The outcome of [`Method::Smc`].
    Smc {
        /// −ln p(X).
        free_energy: Measured,
        /// The effective sample size of the weighted particles.
        effective_draws: f64,
        /// The posterior mean of the smallest component's fraction of the sum of UV.
        min_mass_fraction: f64,
    },
    /// The outcome of [`Method::Hals`] and [`Method::Updates`].
    LeastSquares {
        /// ‖X − n UV‖², over the observed cells of the summed matrix.
        error: f64,
        /// `error` divided by ‖X‖².
        relative_error: f64,
        /// The convergence of the restarts.
        optimization: OptimizationSummary,
    },
}

impl MethodOutcome {
    /// Applies `transform` to each stored draw.
    pub(super) fn map_draws(
        &mut self,
        transform: impl FnMut(Factors) -> crate::Result<Factors>,
    ) -> crate::Result<()> {
        if let Self::Gibbs { sample: Some(sample), .. } = self {
            sample.draws =
                std::mem::take(&mut sample.draws).into_iter().map(transform).collect::<crate::Result<_>>()?;
        }
        Ok(())
    }
}

impl Factorisation {
    /// Returns [`Self::intervals`] with named bounds.
    pub fn interval_bounds(&self) -> Result<IntervalBounds<'_>, NoIntervals> {
        name_bounds(&self.intervals)
    }

    /// Computes each component's fraction of the sum of UV.
    pub fn shares(&self) -> Vec<f64> {
        (self.factors.v.sum_axis(Axis(1)) / self.factors.v.sum()).to_vec()
    }

    /// Whether variational Bayes left component `k` inactive, so that it equals its prior. Inactive components come
    /// last.
    pub fn is_off(&self, k: usize) -> bool {
        matches!(self.outcome, MethodOutcome::Variational { active, .. } if k >= active)
    }

    /// The convergence statistics of the optimiser's restarts; `None` for MCMC and SMC.
    pub fn progression(&self) -> Option<&OptimizationSummary> {
        match &self.outcome {
            MethodOutcome::Variational { optimization, .. }
            | MethodOutcome::LeastSquares { optimization, .. } => Some(optimization),
            MethodOutcome::Gibbs { .. } | MethodOutcome::Smc { .. } => None,
        }
    }
}
