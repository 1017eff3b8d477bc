//! Surveys the slope of the variational free energy. Nothing is sampled, so the comparison uses a tolerance.

use super::families::SurveySetting;
use super::verdict::SurveyVerdict;
use crate::Result;
use crate::experiment::gap::{SLOPE_TOLERANCE, compute_corner_slope, variational_slope};
use crate::experiment::runner::Runner;
use crate::experiment::truth::Truth;
use nmf_exact::model::Model;
use nmf_proof::coefficients::Coefficients;
use serde::Serialize;

/// The range of n over which a slope is measured, and the range that is used if that slope misses the theory's.
pub const SLOPE_SAMPLE_SIZES: [[f64; 2]; 2] = [[1e8, 1e10], [1e11, 1e13]];

/// The variational slope of one setting.
#[derive(Clone, Debug, Serialize)]
pub struct SurveyedSlope {
    /// The setting.
    pub setting: SurveySetting,
    /// The exact coefficients of the setting, or their bounds.
    pub coefficients: Coefficients,
    /// The slope over the first range of [`SLOPE_SAMPLE_SIZES`].
    pub first: f64,
    /// If `first` missed the theory's value, the minimum slope of F̄_n and of the corner minima over the second
    /// range.
    pub second: Option<f64>,
}

impl SurveyedSlope {
    /// The slope at the largest n at which it was measured.
    pub fn last(&self) -> f64 {
        self.second.unwrap_or(self.first)
    }

    /// Compares the last slope with the theory's value plus `shift`. A mismatch is `Undecided` if the slopes over the
    /// two ranges of n differ by more than `SLOPE_TOLERANCE`.
    pub fn classify(&self, shift: f64) -> SurveyVerdict {
        match self.coefficients.vb_slope.signed_distance(self.last() - shift) {
            discrepancy if discrepancy.abs() <= SLOPE_TOLERANCE => {
                SurveyVerdict::from_matched_prediction(&self.coefficients.vb_slope)
            }
            _ if (self.last() - self.first).abs() > SLOPE_TOLERANCE => SurveyVerdict::Undecided,
            discrepancy if discrepancy < 0.0 => SurveyVerdict::Lower,
            _ => SurveyVerdict::Higher,
        }
    }
}

/// The cached unit of work: one setting.
#[derive(Serialize)]
struct SlopeUnit<'a> {
    model: &'a Model,
    truth: &'a Truth,
    seed: u64,
}

impl SlopeUnit<'_> {
    /// Returns the slope over the first range of n and, if it differs from the theory by more than `SLOPE_TOLERANCE`,
    /// the minimum slope of F̄_n and of the corner minima over the second range.
    fn measure_slopes(&self) -> Result<(f64, Option<f64>)> {
        let &Self { model, truth, seed } = self;
        let [first_range, second_range] = SLOPE_SAMPLE_SIZES;
        let first = variational_slope(model, truth, &first_range, seed)?;
        let discrepancy = truth.compute_poisson_coefficients(model).vb_slope.signed_distance(first);
        if discrepancy.abs() > SLOPE_TOLERANCE {
            let second = variational_slope(model, truth, &second_range, seed)?;
            return Ok((first, Some(second.min(compute_corner_slope(model, truth, second_range)?))));
        }
        Ok((first, None))
    }
}

/// Measures the variational slope of each setting.
pub fn survey_slopes(settings: &[SurveySetting], seed: u64, runner: &Runner) -> Result<Vec<SurveyedSlope>> {
    let units = Vec::from_iter(settings.iter().map(|SurveySetting { model, truth, .. }| SlopeUnit {
        model,
        truth,
        seed,
    }));
    let slopes = runner.run("slopes", &units, SlopeUnit::measure_slopes)?;
    let surveyed = settings.iter().zip(slopes).map(|(setting, (first, second))| SurveyedSlope {
        coefficients: setting.truth.compute_poisson_coefficients(&setting.model),
        setting: setting.clone(),
        first,
        second,
    });
    Ok(surveyed.collect())
}
