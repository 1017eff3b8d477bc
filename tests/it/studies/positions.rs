//! What `estimate` and `gap` say of a measurement outside the proved bounds, or away from the generic value.

use super::{get_number, split_arguments};
use crate::support::{run_for_json, run_for_stdout};
use nmf_verify::exact::model::{GammaPrior, Model};
use nmf_verify::experiment::Position;
use nmf_verify::experiment::estimate::{EstimateOptions, Setting};
use nmf_verify::experiment::gap::{GapOptions, gap};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::survey::{TruthFamily, draw_settings};
use nmf_verify::{Sizes, integer, present, ratio};

#[test]
fn estimate_says_that_a_truth_is_within_its_bounds_but_not_generic() {
    let arguments =
        split_arguments("estimate --truth ends --rank 2 --phi 1/4 --n 1e12 --replicates 16 --no-wbic");
    let result = &run_for_json(&arguments)["results"][0];
    assert!(result["against_bounds"] == "within" && result["against_generic"] == "below", "{result}");
    let text = run_for_stdout(&arguments);
    assert!(text.contains("Away from the generic value") && !text.contains("Outside the proved"), "{text}");
}

#[test]
fn an_estimate_outside_the_bounds_is_named_in_a_note() {
    let model = Model::with_shape(Sizes::new(3, 3, 1, 1), integer(1)).unwrap();
    let options = EstimateOptions { replicates: 16, ..Default::default() };
    let estimate = Setting::random(model, 10u128.pow(9), 1).estimate_with(&options).unwrap();
    for (shift, expected) in [(-0.5, Position::Below), (0.0, Position::Within), (0.5, Position::Above)] {
        let mut shifted = estimate.clone();
        shifted.lambda_hat.value += shift;
        assert_eq!(shifted.compare_with_bounds(), Some(expected));
        let notes = present::estimate_report(&[shifted], &options).notes;
        let has_note = notes.iter().any(|note| note.starts_with("Outside the proved bounds"));
        assert_eq!(has_note, expected != Position::Within, "{notes:?}");
        assert!(notes.iter().all(|note| !note.contains("--") && !note.contains('⟦')), "{notes:?}");
    }
}

#[test]
fn gap_compares_both_slopes_with_the_bounds_and_the_generic_values() {
    let result = &run_for_json(&split_arguments("gap --truth ends --rank 2 --phi 1/10 --n 1e8,1e10,1e12"))["results"]
        [0];
    assert!((get_number(result, "vb_slope") - 4.4).abs() < 0.01, "{result}");
    for slope in ["vb", "bayes"] {
        assert_eq!(result[format!("{slope}_against_bounds")], "within", "{result}");
        assert_eq!(result[format!("{slope}_against_generic")], "below", "{result}");
    }
}

/// Each of the 15 comparisons has the level 0.001.
#[test]
#[ignore = "a long study"]
fn bounds_never_exclude_the_measurements_of_truths_with_a_sparse_factorisation() {
    let settings = draw_settings(0, 8, 6, 1).unwrap();
    let truth =
        &settings.iter().find(|drawn| drawn.family == TruthFamily::SparseFactorisation).unwrap().truth;
    for twentieths in [[5, 5], [8, 8], [2, 12], [12, 12], [4, 20]] {
        let [prior_u, prior_v] = twentieths.map(|shape| GammaPrior::with_shape(ratio(shape, 20)));
        let model = Model::new(truth.sizes(3), prior_u, prior_v).unwrap();
        let setting = Setting { truth: truth.clone(), ..Setting::random(model.clone(), 10u128.pow(12), 1) };
        let estimate =
            setting.estimate_with(&EstimateOptions { replicates: 16, ..Default::default() }).unwrap();
        assert_eq!(estimate.compare_with_bounds(), Some(Position::Within), "{twentieths:?}");
        if twentieths == [5, 5] {
            assert_eq!(estimate.compare_with_generic(), Some(Position::Below));
        }
        let options = GapOptions { sample_sizes: vec![10u128.pow(9), 10u128.pow(13)], ..Default::default() };
        let measured = gap(&[(model, truth.clone())], &options, &Runner::default()).unwrap().remove(0);
        assert_eq!(measured.compare_with_bounds(), [Some(Position::Within); 2], "{:?}", measured.slopes);
    }
}
