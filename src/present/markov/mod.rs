//! The reports of `markov`: a run of the multiplicative updates, in floating point or in exact rationals.

mod exact;
mod float;

pub use exact::build_exact_markov_report;
pub use float::build_markov_report;

use crate::experiment::markov::{ChainSpec, ConfidenceInterval, Splitting, StartSolution};
use crate::present::cell::Fields;
use nmf_report::{Cell, Report};

/// The confidence level of the reported intervals.
pub(super) const CONFIDENCE_LEVEL: f64 = 0.95;
const TITLE: &str = "Multiplicative updates as a Markov chain";

/// Adds the chain's stationary weights and splitting tree to the settings.
fn add_chain_settings(report: Report, chain: &ChainSpec) -> Report {
    let tree = match chain.splitting {
        Splitting::Halving => "halving",
        Splitting::Peeling => "peeling",
    };
    let distribution =
        if chain.weights.is_empty() { "uniform".into() } else { Cell::from(chain.weights.clone()) };
    report.with_setting("pi", distribution).with_setting("tree", tree)
}

/// Formats `pass`, or the names of the failed checks.
fn format_check_result(failures: &[String]) -> Cell {
    if failures.is_empty() { "pass".into() } else { format!("FAIL ({})", failures.join(", ")).into() }
}

/// Formats the note for a zero of W whose update `ratio` exceeds 1, which violates the KKT conditions.
fn describe_blocked_entry(ratio: Cell) -> String {
    format!(
        "In the last step a zero of W has the ratio {ratio}, above 1. The error would fall if that entry could \
         grow, but no update moves a zero, so the point is not stationary."
    )
}

/// Formats an estimate as `value (lower to upper)`.
pub(super) fn format_interval(ConfidenceInterval { value, lower, upper }: ConfidenceInterval) -> String {
    format!("{value:.2} ({lower:.2} to {upper:.2})")
}

/// Lists the final error, ln Πσ and distance from the best solution, for the 1-based `start`.
pub(super) fn list_solution_fields((start, solution): (usize, &StartSolution)) -> Fields {
    vec![
        ("start", start.into()),
        ("relative_error", solution.relative_error.into()),
        ("log_sigma_product", solution.log_sigma_product.into()),
        ("distance", solution.distance.into()),
    ]
}
