//! The target standard error and the compute budget of a free energy estimate.

use nmf_core::{Error, Result, require_parameter};
use serde::{Deserialize, Serialize};

const MAX_BUDGET_SECONDS: f64 = 1e7;

/// The standard error to aim for, and the maximum compute budget to spend on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedPrecision")]
pub struct Precision {
    std_error: f64,
    budget_seconds: f64,
}

impl Precision {
    /// Checks that both values are positive, and that `budget_seconds` is at most 10⁷. The budget is in approximate
    /// CPU seconds, counted from operations and not timed, so that results are reproducible. One pass is always
    /// made, whatever the budget.
    pub fn new(std_error: f64, budget_seconds: f64) -> Result<Self> {
        require_parameter!(std_error > 0.0, "std_error" = std_error, "must be positive");
        require_parameter!(
            budget_seconds > 0.0 && budget_seconds <= MAX_BUDGET_SECONDS,
            "effort" = budget_seconds,
            "must be above 0 and at most {MAX_BUDGET_SECONDS:e}"
        );
        Ok(Self { std_error, budget_seconds })
    }

    /// The standard error to aim for.
    pub fn std_error(self) -> f64 {
        self.std_error
    }

    /// The compute budget, in approximate CPU seconds.
    pub fn budget_seconds(self) -> f64 {
        self.budget_seconds
    }
}

impl Default for Precision {
    fn default() -> Self {
        Self { std_error: 0.0125, budget_seconds: 8.0 }
    }
}

/// The deserialised fields of a [`Precision`], before validation.
#[derive(Deserialize)]
struct UncheckedPrecision {
    std_error: f64,
    budget_seconds: f64,
}

impl TryFrom<UncheckedPrecision> for Precision {
    type Error = Error;

    fn try_from(fields: UncheckedPrecision) -> Result<Self> {
        Self::new(fields.std_error, fields.budget_seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deserialising_validates_the_fields() {
        let json = serde_json::to_string(&Precision::default()).unwrap();
        assert_eq!(serde_json::from_str::<Precision>(&json).unwrap(), Precision::default());
        let error = serde_json::from_str::<Precision>(&json.replace("0.0125", "-1")).unwrap_err();
        assert!(error.to_string().contains("`std_error` = -1 must be positive"), "{error}");
    }
}
