//! Checks of the poster's first theorem, on the Markov chains that generate the multiplicative updates.

use super::examples::{
    attach_exact_runs, check_small_runs, create_chain, create_initial_factors,
    create_non_stationary_fixed_point, format_matrix, format_vector,
};
use crate::Result;
use crate::claims::{Finding, Verdict, VerificationContext};
use crate::experiment::markov::{ChainSpec, ExactRun, Splitting, run_exactly};
use ndarray::Array2;
use nmf_exact::rational::{Rational, integer};
use nmf_exact::soules::{Update, ZeroRatio, integers};

/// Checks that no update increases the error, and that a fixed point need not be stationary.
pub(super) fn check_descent(_: &VerificationContext) -> Result<Finding> {
    let is_non_increasing = |update: &Update| update.error_after <= update.error_before;
    let (descends, runs) = check_small_runs(|run| {
        run.steps.iter().all(|step| is_non_increasing(&step.w_update) && is_non_increasing(&step.h_update))
    })?;
    let fixed_point = create_non_stationary_fixed_point()?;
    let Some(ZeroRatio::Finite(ratio)) = &fixed_point.w_update.max_ratio_at_zeros else {
        return Ok(Finding::new(Verdict::Undecided, "The witness has no zero with a finite ratio."));
    };
    Ok(Finding::new(
        Verdict::Checked.if_established(descends && fixed_point.is_fixed() && *ratio > integer(1)),
        format!(
            "No update raises the error in {runs}. {} is a fixed point, yet a zero of W has the ratio {ratio}: \
             the error would fall if it could grow.",
            fixed_point.describe()
        ),
    ))
}

/// Checks that the update ratios d cannot be the eigenvalues of a stochastic matrix, as printed, and that the
/// theorem holds for d / max d.
pub(super) fn check_eigenvalues(_: &VerificationContext) -> Result<Finding> {
    let start = [2, 1, 1].map(|entry| integers([[entry]]));
    let witness = Update::of_w(&start[0], &start[1], &start[2])?;
    let printed = &witness.ratios[[0, 0]];
    let (repaired, runs) = check_small_runs(|run| {
        let links = run.steps.iter().flat_map(|step| [&step.w_transition, &step.h_transition]);
        links.map(Option::as_ref).all(|link| link.is_some_and(|link| link.checks.passed()))
    })?;
    let finding = Finding::new(
        Verdict::Corrected.if_established(*printed > integer(1) && repaired),
        format!(
            "False as printed: X = [2], W = H = [1] has d = {printed}, and no stochastic matrix has an eigenvalue \
             above 1. The eigenvalues are d/d₍₁₎, and the largest ratio d₍₁₎ travels outside the chain. In that form \
             S is stochastic, reversible and similar to a Soules matrix, has that spectrum and gives the next \
             iterate, for W and for H, in {runs}."
        ),
    );
    attach_exact_runs(finding, &[start], 1)
}

/// Finds the (row, column) indices of the entries that are positive before `updates[0]`, and have the max update ratio
/// in every one of `updates`. Panics if `updates` is empty.
fn find_common_maximisers(updates: &[&Update]) -> Vec<(usize, usize)> {
    let is_always_largest = |index: &(usize, usize)| {
        updates.iter().all(|update| update.max_ratio() == Some(&update.ratios[*index]))
    };
    updates[0].states.iter().copied().filter(is_always_largest).collect()
}

/// Creates `[X, W, H]` for which the max ratio moves to another entry in the second step.
fn create_diagonal_example() -> [Array2<Rational>; 3] {
    [integers([[2, 0], [0, 1]]), integers([[4], [1]]), integers([[1, 1]])]
}

/// Runs two exact steps from the `[X, W, H]` of `create_diagonal_example`.
fn run_diagonal_example() -> Result<ExactRun> {
    let [x, w, h] = create_diagonal_example();
    run_exactly(&x, &[w, h], 2, &ChainSpec::default())
}

/// Refutes that one chain generates all the iterates.
///
/// If S = C diag(d / max d) C⁻¹ is stochastic, C⁻¹1 is an eigenvector of the diagonal matrix with eigenvalue
/// 1, so it is zero wherever the ratio is not maximal. A single basis C therefore requires an entry that has
/// the max ratio at every step, and the example has none.
pub(super) fn refute_single_chain(_: &VerificationContext) -> Result<Finding> {
    let run = run_diagonal_example()?;
    let updates = [&run.steps[0].w_update, &run.steps[1].w_update];
    let [first, second] = updates.map(|update| format_vector(&update.ratios));
    let finding = Finding::new(
        Verdict::Refuted.if_established(find_common_maximisers(&updates).is_empty()),
        format!(
            "Each step is similar to a stochastic matrix, but a chain needs one change of basis for all steps. Rows \
             that sum to 1 then force one entry of W to have the largest ratio at every step. X = diag(2, 1), \
             W = (4, 1)ᵀ, H = (1, 1) has d = {first} and then {second}."
        ),
    );
    attach_exact_runs(finding, &[create_diagonal_example()], 2)
}

/// Checks that a single chain with an added absorbing state generates every iterate.
pub(super) fn check_absorbing_chain(_: &VerificationContext) -> Result<Finding> {
    let generated = |run: &ExactRun| run.steps.iter().all(|step| step.absorbed);
    let (holds, runs) = check_small_runs(generated)?;
    Ok(Finding::new(
        Verdict::Checked.if_established(holds && generated(&run_diagonal_example()?)),
        format!(
            "The matrices [[diag(d)/d₍₁₎, 1 − d/d₍₁₎], [0, 1]] are stochastic, and their product gives every W and \
             every H on the witness of redko.one-chain and in {runs}."
        ),
    ))
}

/// Checks that two chains with different stationary distributions give the same update.
pub(super) fn check_non_uniqueness(_: &VerificationContext) -> Result<Finding> {
    let x = integers([[1, 2], [3, 4]]);
    let [w, h] = create_initial_factors();
    let update = Update::of_w(&x, &w, &h)?;
    let link = |weights| create_chain(weights, Splitting::Halving).build_transition(&update);
    let (Some(first), Some(second)) = (link([1, 2, 3, 4])?, link([1, 1, 1, 1])?) else {
        return Ok(Finding::new(Verdict::Undecided, "The example has no chain."));
    };
    // With σ < 1 the stationary distribution is unique, so it is the one for which the chain is reversible.
    let differ = update.sigma() < Some(integer(1))
        && first.basis.stationary_distribution() != second.basis.stationary_distribution();
    let [distribution, other_distribution] =
        [&first, &second].map(|link| format_vector(&link.basis.stationary_distribution()));
    let [row, other_row] = [&first, &second].map(|link| format_vector(link.transition.entries().row(0)));
    Ok(Finding::new(
        Verdict::Checked.if_established(differ && first.checks.passed() && second.checks.passed()),
        format!(
            "X = {}, W = H = {} has d = {}. The chain whose only stationary distribution is {distribution} has the first row {row}; \
             that with {other_distribution} has {other_row}. Both give the same next W.",
            format_matrix(&x),
            format_matrix(&w),
            format_vector(update.ratios.t())
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_with_a_common_maximiser_is_no_counterexample() {
        let start = [integers([[1], [1]]), integers([[1, 1]])];
        let run = run_exactly(&integers([[2, 0], [0, 1]]), &start, 2, &ChainSpec::default()).unwrap();
        assert_eq!(find_common_maximisers(&[&run.steps[0].w_update, &run.steps[1].w_update]), [(0, 0)]);
    }
}
