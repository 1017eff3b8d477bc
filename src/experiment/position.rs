//! Where a measurement at finite n lies relative to the limit that the theory gives.

use nmf_exact::model::Sizes;
use nmf_exact::rational::to_f64;
use nmf_numeric::statistics::Measured;
use nmf_proof::coefficients::Enclosure;
use serde::Serialize;

/// The significance level of the two-sided test that assigns a [`Position`].
pub const POSITION_LEVEL: f64 = 0.001;

/// A [`Position`] allows this multiple of the leading drift term. At default sample sizes the terms in 1/ln² n are
/// as large as that term.
pub(super) const DRIFT_FACTOR: f64 = 2.0;

/// A measurement relative to a value or to bounds, after allowing for its error and its drift in n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Position {
    /// Below the lower bound.
    Below,
    /// Consistent with the value or the bounds.
    Within,
    /// Above the upper bound.
    Above,
}

impl Position {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Classifies the result of [`compute_discrepancy`], which is `Within` up to `margin` in absolute value.
    pub(super) fn from_discrepancy(discrepancy: f64, margin: f64) -> Self {
        if discrepancy < -margin {
            Self::Below
        } else if discrepancy > margin {
            Self::Above
        } else {
            Self::Within
        }
    }
}

/// Computes (m − 1)/ln n, by which a measurement of λ at the sample size `n` lies below its limit; ln n is taken as
/// at least 1. If the `multiplicity` m is `None`, m = 2(H − H0) + 2.
pub(super) fn compute_drift(multiplicity: Option<usize>, sizes: Sizes, n: u128) -> f64 {
    let multiplicity = multiplicity.unwrap_or(2 * (sizes.rank - sizes.true_rank) + 2);
    (multiplicity - 1) as f64 / (n as f64).ln().max(1.0)
}

/// `measured` minus the nearest value between the bounds of `limit`, whose lower bound is reduced by `drift`.
pub(super) fn compute_discrepancy(measured: Measured, limit: &Enclosure, drift: f64) -> Measured {
    let nearest = measured.value.clamp(to_f64(&limit.lower) - drift, to_f64(&limit.upper));
    measured.minus(Measured::exact(nearest))
}

/// Whether `level` is a probability strictly between 0 and 1, as the level of a test or an interval must be.
pub(super) fn is_valid_level(level: f64) -> bool {
    level > 0.0 && level < 1.0
}
