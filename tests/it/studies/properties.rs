//! λ̂ against its bounds on random settings. Each property has the family-wise level 0.001.

use crate::support::{create_command, run_expecting_error, run_for_json};
use nmf_verify::Silent;
use nmf_verify::exact::model::Sizes;
use nmf_verify::exact::rational::ratio;
use nmf_verify::experiment::search::{
    BoundDirection, Comparison, Conjecture, NamedBound, RandomCase, Search,
};
use nmf_verify::proof::coefficients::Coefficients;
use quickcheck::{Gen, QuickCheck, TestResult};

const CASE_COUNT: u64 = 30;

fn stays_below(bound: NamedBound, case: &RandomCase) -> TestResult {
    let trial = Search::new(bound, CASE_COUNT as usize, 0).run_trial(case).unwrap().unwrap();
    trial.exceeds.map_or_else(TestResult::discard, |exceeds| TestResult::from_bool(!exceeds))
}

fn check_property(seed: u64, property: fn(RandomCase) -> TestResult) {
    let mut runner = QuickCheck::new()
        .rng(Gen::from_size_and_seed(8, seed))
        .tests(CASE_COUNT)
        .max_tests(CASE_COUNT + 3)
        .min_tests_passed(CASE_COUNT);
    runner.quickcheck(property);
}

#[test]
#[ignore = "a long study"]
fn the_estimate_stays_below_the_printed_bound() {
    check_property(1, |case| stays_below(NamedBound::Upper, &case));
}

#[test]
#[ignore = "a long study"]
fn the_estimate_stays_below_the_sharp_bound() {
    check_property(2, |case| stays_below(NamedBound::Sharp, &case));
}

#[test]
fn a_bound_too_low_by_a_half_is_rejected_where_it_is_attained() {
    let search = Search { lowered_by: ratio(1, 2), max_size: 4, ..Search::new(NamedBound::Upper, 12, 1) };
    for (sizes, tenths) in [
        (Sizes::new(4, 4, 2, 1), [5, 5]),
        (Sizes::new(6, 4, 3, 1), [2, 5]),
        (Sizes::new(8, 8, 1, 1), [40, 40]),
    ] {
        let case = RandomCase { sizes, shape_tenths: tenths, rate_indices: [0, 0], seed: 1 };
        assert_eq!(search.run_trial(&case).unwrap().unwrap().exceeds, Some(true), "{case:?}");
    }
    let outcome = search.run(&Silent).unwrap();
    let smallest = outcome.counterexample.as_ref().unwrap();
    let coefficients = Coefficients::of(&smallest.estimate.setting.model);
    assert!(!outcome.passed() && coefficients.best_upper() > &smallest.bound);
    assert_eq!(smallest.estimate.setting.model.sizes(), Sizes::new(1, 1, 1, 1), "shrinking stopped early");
}

#[test]
fn the_search_command_exits_with_one_on_a_counterexample() {
    let run = |lowered| {
        create_command().args(["search", "--cases", "8", "--max-size", "2", "--lower-by", lowered]).assert()
    };
    run("0").success();
    run("1/2").code(1);
}

#[test]
fn a_users_bound_is_proved_or_gets_a_smallest_counterexample_and_its_command() {
    let search = |bound| {
        create_command()
            .args(["search", "--cases", "2", "--max-size", "2", "--format", "json", "--bound", bound])
            .assert()
    };
    let meta = |output: &std::process::Output| {
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["meta"].take()
    };
    assert_eq!(meta(search("H*(M+N)/2").success().get_output())["decided_by"], "prover");
    let refuted = meta(search("H0*(M+N-H0)/2").code(1).get_output());
    let arguments: Vec<_> = refuted["counterexample"].as_str().unwrap().split(' ').skip(1).collect();
    assert!(arguments.join(" ").contains("--rows 2 --cols 2 --rank 2 --true-rank 1"), "{arguments:?}");
    assert_eq!(run_for_json(&arguments)["results"][0]["lambda_exact"], "2", "against the bound 3/2");
}

#[test]
fn directions_conditions_and_closures_are_compared_with_the_exact_coefficient() {
    let compare = |conjecture: Conjecture| Search::new(conjecture, 5, 1).compare().unwrap();
    let dimension = || Conjecture::parse("H0*(M+N-H0)/2").unwrap();
    assert_eq!(compare(dimension().with_direction(BoundDirection::Lower)), Comparison::Proved);
    assert_eq!(compare(dimension().given("H == H0 or H0 == min(M, N)").unwrap()), Comparison::Proved);
    let far = compare(dimension().given("M > 50").unwrap());
    assert_eq!(far.violation().unwrap().model.sizes(), Sizes::new(51, 2, 2, 1));
    let saturated =
        Conjecture::from_fn("MN/2", |model| ratio((model.sizes().rows * model.sizes().cols) as i64, 2));
    assert!(matches!(compare(saturated.clone()), Comparison::Open(_)));
    assert!(
        matches!(compare(saturated.with_direction(BoundDirection::Lower)), Comparison::FailsForOne(violation) if violation.lambda < violation.bound)
    );
}

#[test]
fn a_lower_bound_is_measured_from_below() {
    let case =
        RandomCase { sizes: Sizes::new(3, 3, 1, 1), shape_tenths: [10, 10], rate_indices: [0, 0], seed: 1 };
    let is_violated = |bound| {
        let search =
            Search::new(Conjecture::parse(bound).unwrap().with_direction(BoundDirection::Lower), 1, 1);
        search.run_trial(&case).unwrap().unwrap().exceeds
    };
    assert_eq!(["1", "5/2", "3"].map(is_violated), [Some(false), Some(false), Some(true)]);
}

#[test]
fn a_bound_that_cannot_be_tested_is_rejected() {
    assert!(
        run_expecting_error(&["search", "--bound", "H * (M + K)"])
            .contains("--bound:1:10: `K` is not declared")
    );
    assert!(run_expecting_error(&["search", "--bound", "M / (H - H0)"]).contains("divides by zero"));
    assert!(run_expecting_error(&["search", "--given", "H < H0"]).contains("contradictory"));
}
