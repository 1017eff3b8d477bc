//! Settings survive a round trip through JSON with validation, and results serialise.

use ndarray::array;
use nmf_verify::experiment::fit::Method;
use nmf_verify::experiment::gap::{Gap, GapOptions};
use nmf_verify::experiment::search::{BoundDirection, Comparison, Conjecture, Search, SearchOutcome};
use nmf_verify::experiment::survey::{SurveyedEstimate, SurveyedSlope, draw_settings};
use nmf_verify::experiment::{NamedTruth, markov, select};
use nmf_verify::numeric::Precision;
use nmf_verify::numeric::likelihood::Likelihood;
use nmf_verify::{
    Dataset, EstimateOptions, FitSettings, Model, Setting, Sizes, Table1, Truth, choose_rank, factorise,
    ratio,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json, to_value};

fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn assert_round_trips<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(value: T) {
    assert_eq!(round_trip(&value), value);
}

fn get_error<T: DeserializeOwned + std::fmt::Debug>(value: Value) -> String {
    from_value::<T>(value).unwrap_err().to_string()
}

#[test]
fn settings_round_trip() {
    let method = Method::Smc(Precision::new(0.2, 3.0).unwrap());
    assert_round_trips(FitSettings { method, fixed_u: Some(array![[0.1], [0.9]]), ..FitSettings::rank(2) });
    assert_round_trips(select::Settings {
        criterion: Some(select::Criterion::HeldOut),
        ..Default::default()
    });
    assert_round_trips(EstimateOptions { std_error: Some(0.01), ..Default::default() });
    assert_round_trips(GapOptions { sample_sizes: vec![10, 10u128.pow(24)], ..Default::default() });
}

#[test]
fn a_truth_keeps_its_factors_and_its_exact_structure() {
    assert_round_trips(Truth::named(NamedTruth::Rigid));
    assert_round_trips(Truth::random(Sizes::new(4, 3, 2, 2), 7).fitted_under(Likelihood::Bernoulli));
    for setting in draw_settings(1, 8, 6, 1).unwrap() {
        assert_eq!(round_trip(&setting).truth, setting.truth, "{:?}", setting.family);
    }
}

#[test]
fn a_search_keeps_its_bound_direction_and_conditions() {
    let conjecture = Conjecture::parse("H0*(M+N-H0)/2").unwrap();
    let conditional = conjecture.clone().given("H == H0").unwrap();
    for conjecture in [conjecture.with_direction(BoundDirection::Lower), conditional] {
        assert_eq!(round_trip(&Search::new(conjecture, 5, 1)).compare().unwrap(), Comparison::Proved);
    }
    let closure = Conjecture::from_fn("constant", |_| ratio(1, 1));
    assert!(to_value(closure).unwrap_err().to_string().contains("closure"));
}

#[test]
fn omitted_options_take_their_defaults() {
    let options: EstimateOptions = from_value(json!({"estimator": "algorithm-1"})).unwrap();
    assert_eq!(
        options,
        EstimateOptions { estimator: Some("algorithm-1".parse().unwrap()), ..Default::default() }
    );
}

#[test]
fn invalid_settings_are_rejected_by_name() {
    assert!(get_error::<EstimateOptions>(json!({"replicate": 3})).contains("unknown field `replicate`"));
    assert!(get_error::<Precision>(json!({"std_error": -1.0, "budget_seconds": 1.0})).contains("std_error"));
    let mut model = to_value(Model::with_shape(Sizes::new(4, 4, 2, 1), ratio(1, 2)).unwrap()).unwrap();
    model["prior_u"]["shape"] = json!("-1/2");
    assert!(get_error::<Model>(model).contains("shape_u"));
    assert!(get_error::<Truth>(to_value(Truth::random(Sizes::new(0, 1, 1, 1), 1)).unwrap()).contains("rows"));
}

#[test]
fn an_estimate_writes_rationals_as_fractions() {
    let setting =
        Setting::random(Model::with_shape(Sizes::new(2, 2, 1, 1), ratio(1, 2)).unwrap(), 1_000_000, 1);
    let estimate =
        to_value(setting.estimate_with(&EstimateOptions { replicates: 2, ..Default::default() }).unwrap())
            .unwrap();
    assert_eq!(estimate["coefficients"]["lambda_exact"], "3/2");
    assert_eq!(estimate["setting"]["model"]["prior_u"]["shape"], "1/2");
}

#[test]
fn fits_and_selections_name_their_bounds_and_criteria() {
    let dataset = Dataset::dense(array![[100.0, 200.0], [300.0, 600.0]]).unwrap();
    let fitted = to_value(factorise(&dataset, 1).unwrap()).unwrap();
    let get_bound = |name: &str| fitted["intervals"]["Ok"][name]["v"]["data"][0].as_f64().unwrap();
    assert!(get_bound("lower") < get_bound("upper"));
    let selection = to_value(choose_rank(&dataset).unwrap()).unwrap();
    assert!(selection["candidates"][0]["values"]["sharp"].is_f64(), "{selection}");
}

/// Compiles only if the remaining settings and results are owned and serialisable.
const _: () = {
    const fn require_result<T: Serialize + Send + Sync + 'static>() {}
    const fn require_settings<T: Serialize + DeserializeOwned + Send + Sync + 'static>() {}
    require_result::<(Table1, Gap, SurveyedEstimate, SurveyedSlope, SearchOutcome, select::CalibrationRecord)>(
    );
    require_result::<(markov::UpdateRun, markov::ExactRun, markov::MarkovStep, markov::Poster)>();
    require_settings::<(Setting, select::Planted, markov::Settings, markov::PosterDesign)>();
};
