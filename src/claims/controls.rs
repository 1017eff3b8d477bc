//! Negative controls: given a wrong prediction or a corrupted measurement, a check must not return its usual
//! verdict.

use super::measured::{coefficient, free_energy, rank_selection, table_1, variational};
use super::{Finding, Scenario, Verdict, VerificationContext};
use crate::Result;
use crate::experiment::select::Criterion;
use crate::experiment::truth::NamedTruth;
use nmf_exact::rational::{integer, ratio};

fn assert_undecided(findings: impl IntoIterator<Item = Result<Finding>>) {
    for finding in findings.into_iter().map(Result::unwrap) {
        assert_eq!(finding.verdict, Verdict::Undecided, "{}", finding.evidence);
    }
}

#[test]
#[ignore = "a long study"]
fn wrong_predictions_get_no_verdict() {
    let context = &VerificationContext::new(3);
    let ends = [Scenario::with_named_truth(NamedTruth::Ends, 2, [ratio(1, 4), ratio(1, 4)])];
    let rigid = [Scenario::with_named_truth(NamedTruth::Rigid, 3, [ratio(1, 4), ratio(1, 4)])];
    for shift in [-0.25, 0.25] {
        assert_undecided([
            coefficient::check_exact_lambda_in_survey(shift, context),
            coefficient::check_shape_curve(shift, context),
            coefficient::check_non_generic_truths(&ends, shift, context),
            coefficient::check_lower_bounds_attained(&rigid, shift, context),
            table_1::check_waic_expansion(shift, context),
            free_energy::check_exact_gap(shift, context),
            variational::check_slopes_at_small_shapes(shift, context),
        ]);
    }
    assert_undecided([
        coefficient::check_upper_bound(
            "λ* − 1",
            |coefficients| coefficients.best_upper() - integer(1),
            context,
        ),
        coefficient::check_positive_product_bound(integer(1), context),
        coefficient::refute_positive_product_hypothesis(ratio(1, 2), context),
        coefficient::check_regression_lower_bound(ratio(1, 2), context),
        coefficient::check_likelihood_invariance(0.5, context),
        table_1::check_generalization_bound(integer(1), context),
        table_1::check_limits(|coefficients| &coefficients.lambda_upper, context),
        table_1::refute_growth_conjecture([ratio(1, 4), ratio(1, 2)], context),
        free_energy::refute_theorem_2_1(|coefficients| &coefficients.lambda_vb_sharp, context),
        free_energy::check_theorem_3_2(|coefficients| &coefficients.lambda_upper - ratio(1, 2), context),
        free_energy::refute_theorem_3_3(|coefficients| coefficients.gap_slope.upper.clone(), context),
        free_energy::check_log_log_term(|_| 1, context),
        free_energy::check_multiplicities(|_| 1, context),
        free_energy::check_multiplicities(|_| 6, context),
        free_energy::refute_section_4_1(integer(1), context),
        variational::check_phase_diagram(|coefficients| &coefficients.lambda_vb, context),
    ]);
    let swapped = rank_selection::compare_criteria(Criterion::Vb, Criterion::Printed, context).unwrap();
    assert_eq!(swapped.verdict, Verdict::Supported);

    let mut entries = table_1::measure_entries(&[1000], context).unwrap();
    assert_eq!(table_1::evaluate_table(entries.clone()).verdict, Verdict::Supported);
    entries[3].ours.lambda_hat.value += 0.4;
    entries[1].ours.values.iter_mut().step_by(2).for_each(|value| *value += 0.6);
    assert_undecided([Ok(table_1::evaluate_instability(&entries)), Ok(table_1::evaluate_table(entries))]);
}

#[test]
fn an_unreliable_measurement_supports_nothing() {
    let mut gaps = VerificationContext::new(1)
        .measure_gaps(&[Scenario::with_named_truth(NamedTruth::Paper, 1, [integer(1), integer(1)])])
        .unwrap();
    let verdict =
        |gaps: &[_]| free_energy::conclude_if_reliable(Verdict::Supported, true, gaps, String::new()).verdict;
    assert_eq!(verdict(&gaps), Verdict::Supported);
    gaps[0].monte_carlo_error = 100.0;
    assert_eq!(verdict(&gaps), Verdict::Undecided);
}
