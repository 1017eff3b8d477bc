//! `estimate` and `table1`, against reference values and exact coefficients.

use super::{get_number, run_for_results, split_arguments};
use crate::support::{run_expecting_error, run_for_stdout};
use nmf_verify::experiment::estimate::{EstimateOptions, Estimator, estimate_in_process};
use nmf_verify::experiment::table1;
use nmf_verify::numeric::Measured;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::statistics::Statistics;

/// λ̂ ± 0.01 from an independent implementation, at n = 500 and 1000 for each φ.
const REFERENCE: [f64; 8] = [3.67, 3.69, 3.97, 4.00, 4.47, 4.52, 4.72, 4.77];

/// Whether λ̂ is within 3.5 combined standard errors of `reference`: a test at the level 0.0005.
fn matches_reference(row: &serde_json::Value, reference: f64, error: f64) -> bool {
    (get_number(row, "lambda_hat") - reference).abs() < 3.5 * get_number(row, "std_error").hypot(error)
}

#[test]
fn table1_matches_the_reference_with_small_errors() {
    let rows = run_for_results("table1");
    assert_eq!(rows.len(), REFERENCE.len());
    for (row, reference) in rows.iter().zip(REFERENCE) {
        assert!(get_number(row, "std_error") <= 0.02 && matches_reference(row, reference, 0.01), "{row}");
        assert!(!matches_reference(row, reference + 0.15, 0.01));
        assert_eq!((&row["estimator"], &row["verdict"]), (&"algorithm-1".into(), &"supported".into()));
    }
    assert_eq!(
        (&rows[3]["phi_u"], &rows[3]["n"], &rows[3]["paper_lambda_hat"]),
        (&"1/2".into(), &1000.into(), &4.15.into())
    );
}

#[test]
fn at_a_trillion_the_estimates_reach_the_exact_coefficients() {
    for (row, lambda) in
        run_for_results("table1 --n 1e12 --replicates 64 --std-error 0.01").iter().zip([4.0, 4.5, 5.0, 5.0])
    {
        assert!(
            get_number(row, "std_error") <= 0.01 && (get_number(row, "lambda_hat") - lambda).abs() < 0.1,
            "{row}"
        );
        assert_eq!(row["estimator"], "gibbs-loss");
    }
}

#[test]
#[ignore = "a long study"]
fn several_true_components_mix_at_large_n() {
    for (flags, sharp) in [
        ("--rows 8 --cols 8 --rank 5 --true-rank 3 --n 1e12", 23.5),
        ("--rows 6 --cols 5 --rank 4 --true-rank 2 --n 1e24 --normal-limit", 11.5),
    ] {
        let row = &run_for_results(&format!("estimate {flags} --phi 1/2 --replicates 12"))[0];
        assert!(row["converged"] == true && matches_reference(row, sharp - 0.05, 0.05), "{row}");
    }
}

#[test]
fn every_likelihood_keeps_its_precision_at_huge_n() {
    for likelihood in ["poisson", "normal", "exponential", "bernoulli"] {
        let row = &run_for_results(&format!(
            "estimate --likelihood {likelihood} --n 1e22 --normal-limit --replicates 32"
        ))[0];
        assert!(matches_reference(row, 4.98, 0.02), "{row}");
    }
}

#[test]
fn a_test_without_power_supports_nothing() {
    assert_eq!(run_for_results("estimate --phi 2 --replicates 2")[0]["verdict"], "supported");
    assert_eq!(run_for_results("estimate --theta 1000 --n 100 --replicates 2")[0]["verdict"], "undecided");
}

#[test]
fn the_variance_over_forty_seeds_matches_the_reported_error() {
    let [_, model, ..] = table1::create_models();
    for estimator in [Estimator::Algorithm1, Estimator::GibbsLoss] {
        let run = |seed| {
            let options = EstimateOptions {
                replicates: 8,
                seed,
                estimator: Some(estimator),
                ..EstimateOptions::default()
            };
            estimate_in_process(&[table1::create_setting(model.clone(), 200)], &options).unwrap()[0]
                .lambda_hat
        };
        let runs: Vec<Measured> = (0..40).map(run).collect();
        let ratio =
            runs.iter().map(|run| run.value).variance() / runs.iter().map(|run| run.error.powi(2)).mean();
        // Two-sided at about 0.001. A stated error that is half or twice the right one falls outside.
        let range = [0.0002, 0.9998].map(|level| ChiSquared::new(39.0).unwrap().inverse_cdf(level) / 39.0);
        assert!(range[0] < ratio && ratio < range[1], "{estimator:?}: {ratio} outside {range:?}");
        assert!(range[0] > 0.25 && range[1] < 4.0);
    }
}

#[test]
fn extreme_shapes_and_sizes_give_finite_answers() {
    let grids = [
        "--phi 0.001,0.01,50 --n 1,500,1e12",
        "--rows 1 --cols 1,3 --rank 1,3 --n 1,1e9",
        "--theta 1e-6,1e6 --n 1,1e6",
    ];
    for row in
        grids.iter().flat_map(|grid| run_for_results(&format!("estimate {grid} --replicates 2 --effort 0")))
    {
        assert!(get_number(&row, "lambda_hat").is_finite() && get_number(&row, "std_error") > 0.0, "{row}");
    }
}

#[test]
fn the_papers_protocol_runs_and_gets_no_verdict_as_it_does_not_mix() {
    let row = &run_for_results("estimate --paper-truth --n 200 --protocol paper --replicates 6")[0];
    assert!((get_number(row, "lambda_hat") - 4.4).abs() < 0.7, "{row}");
    assert!(row["sweeps"] == 40_000 && row["converged"] == false && row["verdict"].is_null(), "{row}");
}

#[test]
fn output_depends_on_the_seed_and_not_on_the_thread_count() {
    for command in [
        "estimate --phi 1/4,2 --n 100,1e9 --replicates 20",
        "gap --n 1e3,1e5 --std-error 0.3",
        "search --cases 4 --max-size 3",
    ] {
        let run = |flags: &str| run_for_stdout(&split_arguments(&format!("{command} --format csv {flags}")));
        assert_eq!(run("--threads 1"), run("--threads 2"));
        assert_ne!(run("--threads 2"), run("--seed 2"));
    }
}

/// Writes U0 and V0 to files, and returns the flags that name them.
fn write_truth_files(directory: &tempfile::TempDir, u: &str, v: &str) -> String {
    let file = |name: &str, text: &str| {
        std::fs::write(directory.path().join(name), text).unwrap();
        format!("--{name} {}", directory.path().join(name).display())
    };
    format!("{} {}", file("u0", u), file("v0", v))
}

const REPEATED: [&str; 2] = ["3,1\n1,3\n3,1\n1,3\n3,1\n1,3\n3,1\n1,3\n", "4,1,3,1,2,1,5\n1,4,1,2,1,5,2\n"];
const ENDS: [&str; 2] = ["2,1\n2,1\n1,2\n1,2\n", "3,1\n1,3\n"];
const HEXAGON: [&str; 2] = [
    "1,0.25,0\n1,0,0.25\n0.25,1,0\n0.25,0,1\n0,1,0.25\n0,0.25,1\n",
    "1,1,0.25,0.25,0,0\n0.25,0,1,0,1,0.25\n0,0.25,0,1,0.25,1\n",
];
const IDENTITY: [&str; 2] = ["1,0\n0,1\n"; 2];
const ZERO: [&str; 2] = ["0\n0\n0\n", "0,0\n"];
const BORDER: [&str; 2] = ["1\n2\n3\n0\n", "2,1,3,0,0\n"];

/// Asserts that each λ̂ matches its entry of `lambdas`, which is λ − (m − 1)/ln n, and rejects that value plus ½.
fn assert_converges_to([u, v]: [&str; 2], flags: &str, lambdas: &[f64]) -> Vec<serde_json::Value> {
    let directory = tempfile::tempdir().unwrap();
    let rows = run_for_results(&format!(
        "estimate {} --n 1e12 --replicates 24 --no-wbic {flags}",
        write_truth_files(&directory, u, v)
    ));
    assert_eq!(rows.len(), lambdas.len());
    for (row, &lambda) in rows.iter().zip(lambdas) {
        assert!(
            row["converged"] == true
                && matches_reference(row, lambda, 0.02)
                && !matches_reference(row, lambda + 0.5, 0.02),
            "{row}"
        );
    }
    rows
}

#[test]
fn chains_find_the_thin_region_where_repeated_rows_vanish_together() {
    assert_converges_to(REPEATED, "--rank 3 --phi-u 3/5 --phi-v 1/5", &[13.1]);
    assert_converges_to(ENDS, "--rank 2 --phi 1/10,1/4,1/2,3/4", &[3.2, 3.5, 3.93, 4.0]);
}

#[test]
fn zero_rates_are_measured_and_get_no_bound_whose_hypotheses_fail() {
    let rows = [
        assert_converges_to(ZERO, "--rank 2 --phi-u 1/2 --phi-v 1/4,1", &[1.0, 3.0]),
        assert_converges_to(IDENTITY, "--rank 2 --phi-u 1/2,2 --phi-v 1/4", &[2.5, 5.5]),
        assert_converges_to(BORDER, "--rank 1 --phi-u 1/2,2 --phi-v 1/4,1", &[3.5, 5.0, 5.0, 6.5]),
    ];
    for row in rows.concat() {
        assert!(row["lambda_upper"].is_null() && row["verdict"] == "supported", "{row}");
    }
}

#[test]
#[ignore = "a long study"]
fn rigid_factors_and_redundant_components_with_a_zero_border_reach_their_coefficients() {
    assert_converges_to(HEXAGON, "--rank 3 --phi 1/2,1,2", &[13.5, 16.5, 22.5]);
    assert_converges_to(BORDER, "--rank 2 --phi-u 1/2,2 --phi-v 1/4,1", &[4.625, 7.0, 6.25, 11.0]);
}

#[test]
#[ignore = "a long study"]
fn a_model_of_the_size_of_real_data_converges_to_the_exact_coefficient() {
    let row =
        &run_for_results("estimate --rows 96 --cols 50 --rank 6 --true-rank 5 --phi 1/4 --n 1e9 --no-wbic")
            [0];
    assert!(row["converged"] == true && row["replicates"] == 8 && get_number(row, "rejoined") > 0.0, "{row}");
    // Chains that keep six active components would give 375.
    assert!(matches_reference(row, 358.75, 0.3) && !matches_reference(row, 363.0, 0.3), "{row}");
}

#[test]
fn wbic_gives_lambda_and_the_fluctuation_equals_it_only_in_a_regular_model() {
    let is_near = |row: &serde_json::Value, key: &str, error: &str, exact: f64| {
        (get_number(row, key) - exact).abs() < 4.0 * get_number(row, error).hypot(0.02)
    };
    let rows = run_for_results("estimate --rank 1,2 --phi 2 --n 1e12");
    for (row, lambda) in rows.iter().zip([3.5, 4.96]) {
        assert!(is_near(row, "lambda_wbic", "lambda_wbic_std_error", lambda), "{row}");
        assert!(!is_near(row, "lambda_wbic", "lambda_wbic_std_error", lambda + 0.5), "{row}");
    }
    assert!(
        is_near(&rows[0], "nu_hat", "nu_std_error", 3.5)
            && !is_near(&rows[1], "nu_hat", "nu_std_error", 4.96)
    );
    let without = &run_for_results("estimate --rank 1 --phi 2 --n 1e12 --no-wbic")[0];
    assert!(without["lambda_wbic"].is_null() && without["lambda_hat"] == rows[0]["lambda_hat"], "{without}");
}

#[test]
fn a_truth_of_lower_linear_rank_gets_only_the_printed_bound() {
    let directory = tempfile::tempdir().unwrap();
    let flags = write_truth_files(&directory, "1,2\n2,4\n3,6\n", "1,2,3\n3,1,1\n");
    let row = &run_for_results(&format!("estimate {flags} --rank 2 --replicates 4"))[0];
    assert!(
        row["lambda_upper"] == "5" && row["lambda_sharp"].is_null() && row["lambda_exact"].is_null(),
        "{row}"
    );
    let flags = write_truth_files(&directory, "1,2\n2,4\n3,1\n", "1,2,3\n3,1,1\n");
    assert_eq!(run_for_results(&format!("estimate {flags} --rank 2 --replicates 4"))[0]["lambda_exact"], "4");
}

#[test]
fn bad_input_names_the_flag_and_the_reason() {
    let directories = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let cases = [
        ("--rank 1 --true-rank 2".into(), ["--rank", "below"]),
        ("--rank 5 --true-rank 5".into(), ["--true-rank", "exceeds"]),
        ("--phi 0".into(), ["--phi", "positive"]),
        ("--phi -1/2".into(), ["--phi", "positive"]),
        ("--n 1e18".into(), ["--n", "overflow"]),
        ("--n 1e50".into(), ["--n", "overflow"]),
        ("--n 0".into(), ["--n", "at least 1"]),
        ("--n 1e9 --estimator algorithm-1".into(), ["--n", "gibbs-loss"]),
        ("--replicates 1".into(), ["--replicates", "standard error"]),
        ("--replicates 1e12".into(), ["--replicates", "limit"]),
        ("--rows 1e9 --cols 1e9".into(), ["rows", "cells"]),
        ("--paper-truth --rows 5".into(), ["--rows 5", "true factors"]),
        (
            write_truth_files(&directories[0], "1\n0\n", "1,2\n") + " --likelihood exponential",
            ["--likelihood", "zero rate"],
        ),
        (write_truth_files(&directories[1], "1,1\n2,1\n", "1,2\n"), ["--v0", "true rank"]),
        (
            write_truth_files(&directories[2], "1\n2\n", "1,2\n") + " --likelihood bernoulli",
            ["--likelihood", "below 1"],
        ),
    ];
    for (flags, parts) in cases {
        let message = run_expecting_error(&split_arguments(&format!("estimate {flags}")));
        assert!(parts.iter().all(|part| message.contains(part)), "{flags}: {message}");
    }
}
