//! The outcomes of comparing a measurement with the theory.

use nmf_proof::coefficients::Enclosure;
use serde::Serialize;
use strum::VariantArray;

/// How a measurement compares with the theory's prediction for its truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::VariantArray, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum SurveyVerdict {
    /// The value is known, and the measurement matches it.
    Agrees,
    /// Only bounds are known, and the measurement lies between them.
    #[strum(to_string = "within bounds")]
    WithinBounds,
    /// The measurement has converged to less than the value or the lower bound.
    Lower,
    /// The measurement has converged to more than the value or the upper bound.
    Higher,
    /// Stuck chains, a missed minimum or a slow crossover in n could explain the difference.
    Undecided,
}

impl SurveyVerdict {
    /// Every verdict.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the verdict is evidence against the theory.
    pub fn contradicts_theory(self) -> bool {
        matches!(self, Self::Lower | Self::Higher)
    }

    /// The verdict on a measurement that is consistent with `prediction`.
    pub(super) fn from_matched_prediction(prediction: &Enclosure) -> Self {
        if prediction.exact().is_some() { Self::Agrees } else { Self::WithinBounds }
    }
}
