//! Exact checks of a floating-point run. Each step restarts from the float iterates, converted exactly, so the
//! size of the rationals does not grow with the number of steps.

use super::exact::{ChainSpec, list_failures, to_exact};
use crate::Result;
use ndarray::Array2;
use nmf_exact::rational::{Rational, to_f64};
use nmf_exact::soules::{ChainChecks, Update};
use nmf_numeric::updates::Factors;
use serde::Serialize;

/// The maximum relative error of a float update. An entry results from at most a few hundred operations on
/// non-negative numbers, each with a relative error of at most 1.2·10⁻¹⁶.
pub const ROUNDING_TOLERANCE: f64 = 1e-13;

/// The exact checks of one float step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StepCertificate {
    /// The checks of W's update and of H's; `None` if the factor became zero.
    pub checks: [Option<ChainChecks>; 2],
    /// The largest relative difference between an entry of the float iterates and its exact value.
    pub deviation: f64,
}

/// Computes the maximum over the entries of `abs(float − exact) / exact`. The divisor is at least 10⁻¹⁰⁰ times the
/// largest entry of `exact`.
fn compute_max_relative_error(float: &Array2<f64>, exact: &Array2<Rational>) -> f64 {
    let exact = exact.map(to_f64);
    // Entries that tend to zero underflow, and lose their relative accuracy.
    let floor = exact.fold(f64::MIN_POSITIVE, |floor, entry| floor.max(1e-100 * entry));
    float.iter().zip(exact).map(|(float, exact)| (float - exact).abs() / exact.max(floor)).fold(0.0, f64::max)
}

impl StepCertificate {
    /// Repeats the step from `before` in exact arithmetic, checks its Markov chains, and compares it with `after`.
    /// Fails if an entry is not finite.
    pub fn certify(
        x: &Array2<Rational>,
        before: &Factors,
        after: &Factors,
        chain: &ChainSpec,
    ) -> Result<Self> {
        let h = to_exact(&before.v)?;
        let w_update = Update::of_w(x, &to_exact(&before.u)?, &h)?;
        let h_update = Update::of_h(x, &to_exact(&after.u)?, &h)?;
        Ok(Self {
            checks: [chain.build_transition(&w_update)?, chain.build_transition(&h_update)?]
                .map(|transition| transition.map(|transition| transition.checks)),
            deviation: compute_max_relative_error(&after.u, &w_update.after)
                .max(compute_max_relative_error(&after.v, &h_update.after)),
        })
    }

    /// Lists the names of the checks that failed.
    pub fn list_failures(&self) -> Vec<String> {
        let mut failed = list_failures(self.checks);
        failed.extend((self.deviation > ROUNDING_TOLERANCE).then(|| "rounding".to_owned()));
        failed
    }
}
