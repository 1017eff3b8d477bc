//! The small exact examples that the checks of the poster share, and their formatting.

use crate::Result;
use crate::claims::{Evidence, Finding, Reproduction};
use crate::experiment::markov::{ChainSpec, ExactRun, Splitting, run_exactly};
use ndarray::Array2;
use nmf_exact::rational::{Rational, integer};
use nmf_exact::soules::{Update, integers};
use num_traits::One;

/// Describes the runs of [`run_small_matrices`].
const SMALL_RUNS_DESCRIPTION: &str =
    "every non-zero 2 × 2 matrix with entries 0, 1 and 3, from W = H = [[1, 1], [1, 2]]";

/// Creates a chain specification whose stationary distribution is proportional to `weights`, by decreasing update
/// ratio.
pub fn create_chain(weights: [i64; 4], splitting: Splitting) -> ChainSpec {
    ChainSpec { weights: weights.map(integer).into(), splitting }
}

/// Creates W = H = `[[1, 1], [1, 2]]`.
pub fn create_initial_factors() -> [Array2<Rational>; 2] {
    [(); 2].map(|()| integers([[1, 1], [1, 2]]))
}

/// Runs two exact steps on each of the 80 non-zero 2 × 2 matrices with entries 0, 1 and 3. They cover zero rows and
/// columns, tied ratios, and entries that become zero.
fn run_small_matrices() -> Result<Vec<ExactRun>> {
    let run = |code: usize| {
        let [a, b, c, d] = [1, 3, 9, 27].map(|place_value| [0, 1, 3][code / place_value % 3]);
        let splitting = [Splitting::Halving, Splitting::Peeling][code % 2];
        run_exactly(
            &integers([[a, b], [c, d]]),
            &create_initial_factors(),
            2,
            &create_chain([1, 2, 3, 4], splitting),
        )
    };
    (1..81).map(run).collect()
}

/// Returns whether every run of `run_small_matrices` satisfies `holds`, and a phrase for the evidence that gives the
/// number that do.
pub fn check_small_runs(holds: impl Fn(&ExactRun) -> bool) -> Result<(bool, String)> {
    let runs = run_small_matrices()?;
    let passed = runs.iter().filter(|run| holds(run)).count();
    Ok((passed == runs.len(), format!("{passed} of {} two-step runs ({SMALL_RUNS_DESCRIPTION})", runs.len())))
}

/// One exact step of the multiplicative updates on X: W first, then H.
pub struct ExampleStep {
    pub x: Array2<Rational>,
    pub w_update: Update,
    h_update: Update,
}

impl ExampleStep {
    /// Computes one multiplicative update of `w` and then of `h`, for the matrix `x`.
    pub fn new(x: Array2<Rational>, w: Array2<Rational>, h: Array2<Rational>) -> Result<Self> {
        let [w_update, h_update] = Update::of_w_then_h(&x, &w, &h)?;
        Ok(Self { x, w_update, h_update })
    }

    /// Returns X, and W and H before the step.
    pub fn clone_inputs(&self) -> [Array2<Rational>; 3] {
        [&self.x, &self.w_update.before, &self.h_update.before].map(Array2::clone)
    }

    /// Whether the step changes neither factor.
    pub fn is_fixed(&self) -> bool {
        [&self.w_update, &self.h_update].iter().all(|update| update.before == update.after)
    }

    /// Whether the point is fixed with every update ratio 1. Then the transition matrix is similar to I, and
    /// so equals I, at every step.
    pub fn has_identity_transition(&self) -> bool {
        self.is_fixed() && self.w_update.ratios.iter().chain(&self.h_update.ratios).all(Rational::is_one)
    }

    /// ‖X − WH‖² after the step.
    pub fn error(&self) -> &Rational {
        &self.h_update.error_after
    }

    /// Formats W and H before the step.
    pub fn format_factors(&self) -> String {
        format!("W = {}, H = {}", format_matrix(&self.w_update.before), format_matrix(&self.h_update.before))
    }

    /// Formats X, and W and H before the step.
    pub fn describe(&self) -> String {
        format!("X = {}, {}", format_matrix(&self.x), self.format_factors())
    }
}

/// Creates a step from positive factors with X = WH.
pub fn create_exact_fit() -> Result<ExampleStep> {
    ExampleStep::new(integers([[5, 4], [4, 5]]), integers([[2, 1], [1, 2]]), integers([[2, 1], [1, 2]]))
}

/// Creates a step from a fixed point that is not stationary: increasing a zero of W would reduce the error.
pub fn create_non_stationary_fixed_point() -> Result<ExampleStep> {
    ExampleStep::new(integers([[2, 1], [1, 2]]), integers([[1, 0], [0, 1]]), integers([[2, 1], [0, 2]]))
}

/// Runs `step_count` exact steps from each `[X, W, H]` in `starts`, and attaches them to `finding` as its
/// data.
pub fn attach_exact_runs(
    finding: Finding,
    starts: &[[Array2<Rational>; 3]],
    step_count: usize,
) -> Result<Finding> {
    let run = |[x, w, h]: &[Array2<Rational>; 3]| {
        Ok((x.clone(), run_exactly(x, &[w.clone(), h.clone()], step_count, &ChainSpec::default())?))
    };
    let runs = starts.iter().map(run).collect::<Result<_>>()?;
    Ok(finding.with_reproductions([Reproduction::Evidence]).with_evidence_data(Evidence::Updates(runs)))
}

/// Formats values as `(a, b, c)`.
pub fn format_vector<'a>(values: impl IntoIterator<Item = &'a Rational>) -> String {
    format!("({})", values.into_iter().map(Rational::to_string).collect::<Vec<_>>().join(", "))
}

/// Formats a matrix as `[[a, b], [c, d]]`.
pub fn format_matrix(matrix: &Array2<Rational>) -> String {
    let rows: Vec<String> = matrix.rows().into_iter().map(format_vector).collect();
    format!("[{}]", rows.join(", ").replace('(', "[").replace(')', "]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_small_runs_can_fail_a_property() {
        assert!(!check_small_runs(|run| run.steps[0].w_update.max_ratio() <= Some(&integer(1))).unwrap().0);
    }
}
