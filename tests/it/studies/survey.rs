//! The surveys of the exact values.

use super::{run_for_results, split_arguments};
use crate::support::{run_expecting_error, run_for_json};
use nmf_verify::exact::model::{Model, Sizes};
use nmf_verify::exact::rational::{integer, ratio};
use nmf_verify::experiment::estimate::{EstimateOptions, Setting};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::survey::{
    SurveySetting, SurveyVerdict, TruthFamily, classify_estimates, draw_settings, survey_slopes,
};
use nmf_verify::proof::coefficients::TruthKind;

#[test]
fn verdicts_distinguish_matching_lower_and_higher_coefficients() {
    let model = Model::with_shape(Sizes::new(3, 3, 2, 1), integer(2)).unwrap();
    let options = EstimateOptions { normal_limit: true, ..EstimateOptions::default() };
    let runs = [12, 24]
        .map(|power| Setting::random(model.clone(), 10u128.pow(power), 1).estimate_with(&options).unwrap());
    let shifted = |shifts: [f64; 2]| {
        let mut runs = runs.clone();
        runs.iter_mut().zip(shifts).for_each(|(run, shift)| run.lambda_hat.value += shift);
        classify_estimates(&runs[0], &runs[1], 0.001)
    };
    assert_eq!(shifted([0.0, 0.0]), SurveyVerdict::Agrees);
    assert_eq!(shifted([-0.5, -0.5]), SurveyVerdict::Lower);
    assert_eq!(shifted([0.5, 0.5]), SurveyVerdict::Higher);
    assert_eq!(shifted([-0.5, -0.25]), SurveyVerdict::Undecided, "a drift in 1/ln n");
}

#[test]
fn each_family_draws_truths_of_its_kind() {
    let settings = draw_settings(20, 70, 8, 1).unwrap();
    assert_eq!(settings.len(), 90);
    for drawn in settings {
        let expected = match drawn.family {
            TruthFamily::Generic | TruthFamily::SparseFactorisation => TruthKind::Generic,
            TruthFamily::RepeatedRows | TruthFamily::RepeatedColumns | TruthFamily::OneRepeat => {
                TruthKind::Proportional
            }
            TruthFamily::ZerosInFactors => TruthKind::ZerosInFactors,
            TruthFamily::ZeroCells | TruthFamily::ZeroBorder => TruthKind::ZeroCells,
            TruthFamily::Zero => TruthKind::Zero,
        };
        assert_eq!(drawn.truth.structure().kind(), expected, "{drawn:?}");
    }
}

#[test]
fn a_small_survey_of_slopes_agrees_and_rejects_a_shifted_formula() {
    let report = run_for_json(&split_arguments("survey --variational --cases 6 --max-size 4"));
    let truths: Vec<_> =
        report["results"].as_array().unwrap().iter().map(|row| row["truth"] == "generic").collect();
    assert_eq!(truths, [true, true, true, true, true, true, false, false, false]);
    for control in ["rejected_if_lowered", "rejected_if_raised"] {
        assert!(report["meta"][control].as_u64().unwrap() >= 3, "{}", report["meta"]);
    }
    assert!(run_expecting_error(&split_arguments("survey --cases 0")).contains("--cases"));
    assert!(run_expecting_error(&split_arguments("survey --cases 1e9")).contains("limit"));
}

#[test]
#[ignore = "a long study"]
fn a_small_survey_of_lambda_contradicts_nothing() {
    let rows = run_for_results("survey --cases 7 --special 7 --max-size 5 --replicates 6");
    assert!(rows.iter().filter(|row| row["agreement"] == "undecided").count() <= 2, "{rows:?}");
}

#[test]
fn a_corner_that_is_minimal_only_at_larger_n_is_no_contradiction() {
    let is_slow = |drawn: &SurveySetting| {
        drawn.model.sizes() == Sizes::new(3, 6, 2, 2) && drawn.model.prior_u().shape == ratio(2, 5)
    };
    let settings = Vec::from_iter(draw_settings(67, 0, 8, 20270104).unwrap().into_iter().filter(is_slow));
    let surveyed = &survey_slopes(&settings, 1, &Runner::default()).unwrap()[0];
    assert!((surveyed.first - 8.9).abs() < 0.01 && (surveyed.last() - 8.8).abs() < 0.01, "{surveyed:?}");
    assert_eq!(surveyed.classify(0.0), SurveyVerdict::Agrees);
    assert_ne!(surveyed.classify(-0.25), SurveyVerdict::Agrees);
}
