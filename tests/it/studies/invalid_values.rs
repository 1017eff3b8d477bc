//! Public functions return an error or an undefined result for invalid values, and do not panic.

use ndarray::array;
use nmf_verify::experiment::gap::{Gap, compute_explicit_excess};
use nmf_verify::experiment::markov::{ChainSpec, StepCertificate};
use nmf_verify::experiment::search::{NamedBound, RandomCase, Search};
use nmf_verify::experiment::survey::{SurveyVerdict, classify_estimates};
use nmf_verify::{Error, EstimateOptions, Factors, Model, Setting, Sizes, Truth, integer};

fn create_model(sizes: Sizes) -> Model {
    Model::with_shape(sizes, integer(1)).unwrap()
}

fn assert_names_parameter<T: std::fmt::Debug>(result: nmf_verify::Result<T>, expected: &str) {
    assert!(matches!(&result, Err(Error::Parameter { name, .. }) if name == expected), "{result:?}");
}

#[test]
fn a_random_truth_of_invalid_sizes_fails_when_it_is_used() {
    let sizes = Sizes::new(0, 3, 1, 1);
    assert_names_parameter(Truth::try_random(sizes, 1), "rows");
    let truth = Truth::random(sizes, 1).with_repeated_rows();
    assert_names_parameter(Gap::measure(&create_model(Sizes::new(1, 1, 1, 0)), &truth, 1), "rows");
}

#[test]
fn a_random_setting_beyond_the_size_limit_is_too_large() {
    let setting = Setting::random(create_model(Sizes::new(usize::MAX, usize::MAX, 1, 1)), 100, 1);
    assert!(matches!(setting.estimate(), Err(Error::TooLarge(_))));
}

#[test]
fn a_truth_of_another_shape_is_rejected() {
    assert_names_parameter(
        compute_explicit_excess(&create_model(Sizes::new(5, 4, 2, 1)), &Truth::paper(), 1e6),
        "u0",
    );
}

#[test]
fn an_invalid_level_gives_no_verdict() {
    let options = EstimateOptions { replicates: 2, ..Default::default() };
    let estimate =
        Setting::random(create_model(Sizes::new(2, 2, 1, 1)), 1_000_000, 1).estimate_with(&options).unwrap();
    assert_eq!(estimate.exceeds(&integer(100), 0.01), Some(false));
    for level in [-1.0, 3.0, f64::NAN] {
        assert_eq!(estimate.exceeds(&integer(100), level), None);
        assert_eq!(classify_estimates(&estimate, &estimate, level), SurveyVerdict::Undecided);
    }
}

#[test]
fn an_invalid_search_case_is_rejected() {
    let case =
        RandomCase { sizes: Sizes::new(2, 2, 1, 1), shape_tenths: [5, 5], rate_indices: [0, 0], seed: 1 };
    let search = Search::new(NamedBound::Upper, 1, 1);
    assert_names_parameter(search.run_trial(&RandomCase { rate_indices: [0, 5], ..case }), "rate_indices");
    assert_names_parameter(Search { cases: 0, ..search }.run_trial(&case), "cases");
}

#[test]
fn a_step_with_a_non_finite_entry_cannot_be_certified() {
    let create_factors = |w| Factors { u: array![[w]], v: array![[1.0]] };
    let certificate = StepCertificate::certify(
        &array![[integer(2)]],
        &create_factors(1.0),
        &create_factors(f64::NAN),
        &ChainSpec::default(),
    );
    assert!(certificate.unwrap_err().to_string().contains("expected a finite number"));
}
