//! `gap`, against exact slopes and independent integrals.

mod free_energy;
mod truths;

use super::{get_number, run_for_results, split_arguments};
use crate::support::run_expecting_error;
use nmf_verify::exact::model::{GammaPrior, Model, Sizes};
use nmf_verify::exact::rational::{ratio, to_f64};
use nmf_verify::experiment::Truth;
use nmf_verify::experiment::gap::compute_explicit_excess;
use nmf_verify::proof::coefficients::Coefficients;

#[test]
fn table1s_settings_have_the_sharp_slopes_and_not_the_printed_ones() {
    let rows = run_for_results("gap --paper-truth --phi 1/4,1/2,1,2 --std-error 0.2");
    for (row, (variational, lambda)) in rows.iter().zip([(5.0, 4.0), (6.0, 4.5), (8.0, 5.0), (8.0, 5.0)]) {
        assert!(
            (get_number(row, "vb_slope") - variational).abs() < 0.05 && get_number(row, "std_error") < 0.1,
            "{row}"
        );
        assert!((lambda - 0.3..lambda).contains(&get_number(row, "bayes_slope")), "{row}");
        assert!(row["gap"].as_array().unwrap().iter().all(|gap| gap.as_f64().unwrap() > 0.0));
    }
    assert_eq!(
        (&rows[0]["lambda_vb"], &rows[0]["spare_on"], &rows[3]["spare_on"]),
        (&"6".into(), &false.into(), &true.into())
    );
}

#[test]
fn the_free_energy_matches_an_independent_integral() {
    // Laplace's method for the true component, times the prior mean of the redundant one's Gaussian likelihood over
    // six million draws: 88.047 ± 0.002.
    let row = &run_for_results("gap --paper-truth --phi 1/4 --n 1e6")[0];
    let first = |key: &str| row[key][0].as_f64().unwrap();
    assert!(
        (first("bayes_free_energy") - 88.047).abs() < 4.1 * first("bayes_std_error"),
        "level 0.001: {row}"
    );
    assert!((first("vb_free_energy") - 106.12).abs() < 0.01 && row["gap_slope"].is_null());
}

#[test]
fn tiny_shapes_and_a_prior_far_from_the_data_get_the_exact_free_energy() {
    // At rank one the integral is Dirichlet × Dirichlet × a one-dimensional integral over the mass.
    for (flags, exact) in [("--phi 0.1", 78.04), ("--phi 0.01", 97.38), ("--theta 100", 2362.18)] {
        let row = &run_for_results(&format!("gap --paper-truth --rank 1 --n 1e4 --std-error 0.2 {flags}"))[0];
        let first = |key: &str| row[key][0].as_f64().unwrap();
        assert!(
            (first("bayes_free_energy") - exact).abs() < 4.7 * first("bayes_std_error"),
            "level 0.001 in all: {row}"
        );
    }
}

#[test]
fn too_little_effort_is_reported_and_exits_with_one() {
    let flags = "gap --rows 20 --cols 20 --rank 4 --true-rank 3 --phi 0.05 --n 1e6 --effort 0.01";
    let run = crate::support::create_command().args(split_arguments(flags)).assert().code(1);
    assert!(String::from_utf8_lossy(&run.get_output().stdout).contains("UNRELIABLE"));
}

#[test]
fn simulated_counts_give_the_same_slopes() {
    let row =
        &run_for_results("gap --paper-truth --phi 1/4 --n 1e4,1e9 --simulate --replicates 6 --std-error 0.3")
            [0];
    assert!(
        (get_number(row, "gap_slope") - 1.12).abs() < 6.9 * get_number(row, "std_error"),
        "level 0.001: {row}"
    );
    assert!(get_number(row, "std_error") < 0.15);
}

#[test]
fn the_explicit_distribution_has_the_sharp_slope_in_each_of_its_forms() {
    for (sizes, u, v) in
        [(Sizes::new(3, 5, 4, 2), 1, 8), (Sizes::new(3, 5, 4, 2), 12, 2), (Sizes::new(4, 3, 3, 1), 12, 12)]
    {
        let prior = |quarters| GammaPrior::with_shape(ratio(quarters, 4));
        let model = Model::new(sizes, prior(u), prior(v)).unwrap();
        let excess_at = |n: f64| compute_explicit_excess(&model, &Truth::random(sizes, 1), n).unwrap();
        let slope = (excess_at(1e9) - excess_at(1e7)) / 100f64.ln();
        assert!(
            (slope - to_f64(&Coefficients::of(&model).lambda_vb_sharp)).abs() < 1e-3,
            "{model:?}: {slope}"
        );
    }
}

#[test]
fn invalid_sample_sizes_and_oversized_models_are_rejected() {
    for (flags, part) in [
        ("--n 0,10", "--n"),
        ("--n 1e4,1e17", "overflow"),
        ("--std-error 0", "--std-error"),
        ("--phi 0.001", "--phi"),
        ("--rows 2000 --cols 2000", "Monte Carlo"),
    ] {
        assert!(run_expecting_error(&split_arguments(&format!("gap {flags}"))).contains(part), "{flags}");
    }
}
