//! Two-sided tests of the exact λ and the exact variational slope on many random settings.

mod families;
mod slopes;
mod verdict;

pub use super::gap::SLOPE_TOLERANCE;
pub use families::{SurveySetting, TruthFamily, draw_settings};
pub use slopes::{SLOPE_SAMPLE_SIZES, SurveyedSlope, survey_slopes};
pub use verdict::SurveyVerdict;

use super::estimate::{Estimate, EstimateOptions, Setting, estimate};
use super::position::{compute_discrepancy, compute_drift, is_valid_level};
use super::runner::Runner;
use super::search::{CONFIRM_N, SCREEN_N};
use crate::Result;
use nmf_exact::rational::to_f64;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::statistics::{Measured, critical_t_value};
use serde::Serialize;

/// The family-wise significance level of a survey, with Bonferroni's correction.
pub const LEVEL: f64 = 0.01;
/// The negative controls shift each prediction by this much.
pub const CONTROL_SHIFT: f64 = 0.25;
/// The significance level of the first, two-sided test of each setting.
const SCREEN_LEVEL: f64 = 0.01;
/// An estimate with a larger standard error has too little power to count as a match.
const MAX_STD_ERROR: f64 = 0.25;
/// The budget for extending each replicate, in approximate CPU seconds.
const EFFORT: f64 = 3.0;

/// The estimates of λ for one setting, and the verdict on them.
#[derive(Clone, Debug, Serialize)]
pub struct SurveyedEstimate {
    /// The setting.
    pub setting: SurveySetting,
    /// The estimate at n = 10¹².
    pub first: Estimate,
    /// The estimate at n = 10²⁴, if the first did not match the theory.
    pub second: Option<Estimate>,
    /// The verdict.
    pub agreement: SurveyVerdict,
}

impl SurveyedEstimate {
    /// The estimate at the largest n at which it was run.
    pub fn last(&self) -> &Estimate {
        self.second.as_ref().unwrap_or(&self.first)
    }
}

/// Computes λ̂ minus the nearest value that the theory, shifted by `shift`, allows. It allows λ or the range between
/// its bounds, minus a drift of up to (m − 1)/ln n. An unknown multiplicity m is taken as 2(H − H0) + 2.
pub fn compute_shifted_discrepancy(estimate: &Estimate, shift: f64) -> Measured {
    let Estimate { coefficients, lambda_hat, setting, .. } = estimate;
    let drift = compute_drift(coefficients.multiplicity, setting.model.sizes(), setting.n);
    compute_discrepancy(lambda_hat.minus(Measured::exact(shift)), &coefficients.lambda, drift)
}

/// Whether a two-sided t test at `level` rejects the theory shifted by `shift`.
fn differs_from_theory(estimate: &Estimate, shift: f64, level: f64) -> bool {
    compute_shifted_discrepancy(estimate, shift).score().abs()
        > critical_t_value(level / 2.0, estimate.values.len())
}

/// Whether λ̂ has converged, is precise, and is not rejected by a two-sided t test against the theory shifted by
/// `shift`. False if `level` is not in (0, 1).
pub fn matches_theory(estimate: &Estimate, shift: f64, level: f64) -> bool {
    is_valid_level(level)
        && estimate.converged()
        && estimate.lambda_hat.error <= MAX_STD_ERROR
        && !differs_from_theory(estimate, shift, level)
}

/// Counts the settings whose converged λ̂ rejects the theory shifted by `shift`, at the family-wise [`LEVEL`].
pub fn count_rejections(rows: &[SurveyedEstimate], shift: f64) -> usize {
    let rejects =
        |last: &&Estimate| last.converged() && differs_from_theory(last, shift, LEVEL / rows.len() as f64);
    rows.iter().map(SurveyedEstimate::last).filter(rejects).count()
}

/// Classifies a setting from its estimates `first`, at n = 10¹², and `second`, at 10²⁴, by two-sided tests at
/// `level`. The verdict is a match if `second` alone passes [`matches_theory`]. Otherwise it is `Lower` or `Higher`
/// if both converged, and `second` and the extrapolation 2λ̂₂ − λ̂₁ lie on that side of the bounds on λ, the latter
/// significantly. Any other case, or a `level` outside (0, 1), is `Undecided`.
pub fn classify_estimates(first: &Estimate, second: &Estimate, level: f64) -> SurveyVerdict {
    if !is_valid_level(level) {
        return SurveyVerdict::Undecided;
    }
    let lambda = &second.coefficients.lambda;
    if matches_theory(second, 0.0, level) {
        return SurveyVerdict::from_matched_prediction(lambda);
    }
    // Richardson extrapolation: ln n has doubled, so 2 λ̂₂ − λ̂₁ has no drift in 1/ln n, whatever the multiplicity.
    let doubled = Measured { value: 2.0 * second.lambda_hat.value, error: 2.0 * second.lambda_hat.error };
    let extrapolated_score =
        |bound| doubled.minus(first.lambda_hat).minus(Measured::exact(to_f64(bound))).score();
    let signed_discrepancy = compute_shifted_discrepancy(second, 0.0).value;
    let critical = critical_t_value(level / 2.0, second.values.len());
    match first.converged() && second.converged() {
        true if signed_discrepancy < 0.0 && extrapolated_score(&lambda.lower) < -critical => {
            SurveyVerdict::Lower
        }
        true if signed_discrepancy > 0.0 && extrapolated_score(&lambda.upper) > critical => {
            SurveyVerdict::Higher
        }
        _ => SurveyVerdict::Undecided,
    }
}

/// Estimates λ for each setting at n = 10¹², and again at 10²⁴ if that does not match the theory.
pub fn survey_estimates(
    settings: &[SurveySetting],
    replicates: usize,
    seed: u64,
    runner: &Runner,
) -> Result<Vec<SurveyedEstimate>> {
    let setting = |drawn: &SurveySetting| Setting {
        model: drawn.model.clone(),
        truth: drawn.truth.clone(),
        likelihood: Likelihood::Poisson,
        n: SCREEN_N,
    };
    let options = EstimateOptions { replicates, effort: EFFORT, seed, ..EstimateOptions::default() };
    let firsts = estimate(&settings.iter().map(setting).collect::<Vec<_>>(), &options, runner)?;
    let is_suspect = |first: &&Estimate| !matches_theory(first, 0.0, SCREEN_LEVEL);
    let repeated_settings =
        firsts.iter().filter(is_suspect).map(|first| Setting { n: CONFIRM_N, ..first.setting.clone() });
    let seconds = estimate(
        &repeated_settings.collect::<Vec<_>>(),
        &EstimateOptions { length: 2, normal_limit: true, ..options },
        runner,
    )?;

    let mut seconds = seconds.into_iter();
    let level = LEVEL / settings.len() as f64;
    let surveyed = firsts.into_iter().zip(settings).map(|(first, drawn)| {
        let second = if is_suspect(&&first) { seconds.next() } else { None };
        let matched = SurveyVerdict::from_matched_prediction(&first.coefficients.lambda);
        let agreement = second.as_ref().map_or(matched, |second| classify_estimates(&first, second, level));
        SurveyedEstimate { setting: drawn.clone(), first, second, agreement }
    });
    Ok(surveyed.collect())
}
