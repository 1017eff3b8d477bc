//! Checks of the poster's second theorem and corollary, on the limit of the updates and their rate of
//! convergence.

use super::examples::{
    ExampleStep, attach_exact_runs, check_small_runs, create_exact_fit, create_non_stationary_fixed_point,
    format_matrix, format_vector,
};
use crate::Result;
use crate::claims::{Finding, Verdict, VerificationContext};
use ndarray::Array2;
use nmf_exact::rational::{Rational, integer, ratio};
use nmf_exact::soules::{Basis, MixingBound, Tree, compute_mixing_bounds, integers};
use num_traits::{One, Signed, Zero};

/// Whether both are fixed points with identity transitions and different errors, so that neither is a scaling
/// or permutation of the other.
fn are_distinct_fixed_points(first: &ExampleStep, second: &ExampleStep) -> bool {
    first.has_identity_transition() && second.has_identity_transition() && first.error() != second.error()
}

/// Refutes the second theorem with two distinct fixed points that both satisfy its conditions.
pub(super) fn refute_unique_solution(_: &VerificationContext) -> Result<Finding> {
    let fit = create_exact_fit()?;
    let constant_fit =
        ExampleStep::new(fit.x.clone(), integers([[1, 1], [1, 1]]), Array2::from_elem((2, 2), ratio(9, 4)))?;
    let finding = Finding::new(
        Verdict::Refuted.if_established(are_distinct_fixed_points(&fit, &constant_fit)),
        format!(
            "{} is a fixed point with error {}, and {} is another with error {}. At both every ratio is 1, so the \
             only transition matrix is the identity, and both conditions hold. The start decides the solution.",
            fit.describe(),
            fit.error(),
            constant_fit.format_factors(),
            constant_fit.error()
        ),
    );
    attach_exact_runs(finding, &[fit.clone_inputs(), constant_fit.clone_inputs()], 2)
}

/// Checks that the printed mixing bound is imaginary, and that the corrected χ² bound holds and is attained.
pub(super) fn check_corollary(_: &VerificationContext) -> Result<Finding> {
    let basis = Basis::new(&[integer(1), integer(2)], Tree::halving(2))?;
    let distribution = basis.stationary_distribution();
    let sigma = ratio(1, 2);
    let transition = basis.build_transition(&[integer(1), sigma.clone()])?;
    let printed_square = &distribution[0] - integer(1);
    let MixingBound { distance, bound } =
        compute_mixing_bounds(&basis, &[(&transition, sigma.clone())])?.remove(0);
    let attained = transition.has_spectrum(&[integer(1), sigma]) && distance == bound;
    // A run that loses a state has no common stationary distribution, so only its first step is checked.
    let (holds, runs) = check_small_runs(|run| {
        let step = &run.steps[0];
        let first_step_only = || {
            let link = step.w_transition.as_ref()?;
            compute_mixing_bounds(&link.basis, &[(&link.transition, step.w_update.sigma()?)]).ok()
        };
        run.mixing
            .clone()
            .or_else(first_step_only)
            .is_some_and(|states| states.iter().all(MixingBound::holds))
    })?;
    Ok(Finding::new(
        Verdict::Corrected.if_established(printed_square.is_negative() && attained && holds),
        format!(
            "As printed the factor is imaginary: π = {} gives the square root of {printed_square}. With K = S₁⋯Sₙ and \
             a common π, Σ (K(j, y) − π(y))²/π(y) ≤ (1/π(j) − 1) Πσ². That π and S = {} give {distance} on the left and \
             {bound} on the right for j = 1. It holds from every state, for as long as W keeps its states, in {runs}.",
            format_vector(&distribution),
            format_matrix(&transition.entries())
        ),
    ))
}

/// Refutes that Πσ, the product of the steps' second eigenvalues, measures convergence: an exact fit has Πσ = 1, and a
/// fixed point with positive error has Πσ → 0 if the zeros of W count as states.
pub(super) fn refute_convergence_speed(_: &VerificationContext) -> Result<Finding> {
    let fit = create_exact_fit()?;
    let fixed_point = create_non_stationary_fixed_point()?;
    let sigma = fit.w_update.sigma().unwrap_or_default();
    let mut ratios: Vec<&Rational> = fixed_point.w_update.ratios.iter().collect();
    ratios.sort_by(|a, b| b.cmp(a));
    let sigma_with_zeros = ratios[1] / ratios[0];
    let converged_without_mixing = fit.is_fixed() && fit.error().is_zero() && sigma.is_one();
    let mixes_without_converging =
        fixed_point.is_fixed() && fixed_point.error().is_positive() && sigma_with_zeros < integer(1);
    let finding = Finding::new(
        Verdict::Refuted.if_established(converged_without_mixing && mixes_without_converging),
        format!(
            "Πσ bounds the chain's mixing, not the error. {} has converged, with error {}, yet Πσ = {sigma} for ever. \
             If zeros of W count as states, {} stays at error {} while Πσ = ({sigma_with_zeros})ⁿ.",
            fit.describe(),
            fit.error(),
            fixed_point.describe(),
            fixed_point.error()
        ),
    );
    attach_exact_runs(finding, &[fit.clone_inputs(), fixed_point.clone_inputs()], 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permuted_solution_or_a_non_fixed_point_is_no_counterexample() {
        let fit = create_exact_fit().unwrap();
        let other = |w, h| ExampleStep::new(fit.x.clone(), integers(w), integers(h)).unwrap();
        assert!(!are_distinct_fixed_points(&fit, &other([[1, 2], [2, 1]], [[1, 2], [2, 1]])));
        assert!(!are_distinct_fixed_points(&fit, &other([[1, 1], [1, 1]], [[2, 2], [2, 2]])));
    }
}
