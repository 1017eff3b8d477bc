//! The `bounds` command: exact coefficients of models and of given truths, grids, and invalid flags.

use crate::support::{run_expecting_error, run_for_json, run_for_stdout};
use serde_json::{Value, json};

/// Runs `bounds` with the space-separated `flags`, and returns its JSON.
fn run_bounds(flags: &str) -> Value {
    run_for_json(&["bounds"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

/// Returns the value of `key` in every result of `report`.
fn get_column(report: &Value, key: &str) -> Value {
    report["results"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn table_1_has_the_printed_and_the_exact_values() {
    let report = run_bounds("--phi 0.25,1/2,1,2e0");
    assert_eq!(get_column(&report, "lambda_upper"), json!(["4", "9/2", "11/2", "15/2"]));
    assert_eq!(get_column(&report, "lambda_vb"), json!(["6", "8", "8", "8"]));
    assert_eq!(get_column(&report, "lambda_vb_sharp"), json!(["5", "6", "8", "8"]));
    assert_eq!(get_column(&report, "lambda_exact"), json!(["4", "9/2", "5", "5"]));
    assert_eq!(get_column(&report, "multiplicity"), json!([2, 2, 2, 2]));
    assert_eq!(get_column(&report, "phase"), json!(["below", "critical", "above", "above"]));
}

#[test]
fn each_exact_value_says_for_which_truths_it_holds() {
    let keys =
        ["lambda_exact", "multiplicity", "holds_for", "lambda_vb_exact", "gap_exact", "lambda_vb_status"];
    for (flags, expected) in [
        ("--true-rank 2 --phi 1/10", json!(["6", 1, "generic", "36/5", "6/5", "refuted"])),
        ("--true-rank 2 --rank 3 --phi 1", json!(["7", 2, "every", "12", "5", "not refuted"])),
        ("--rows 6 --cols 6 --rank 3 --phi 1/4", json!(["7", 3, "every", "9", "2", "refuted"])),
        (
            "--rows 5 --cols 5 --rank 3 --true-rank 3 --phi 1/4",
            json!(["21/2", 1, "generic", null, null, "refuted"]),
        ),
        // At the tie 2a = κ = 5, m is not known.
        ("--rank 3 --phi 5/8", json!(["6", null, "every", "9", "3", "refuted"])),
        ("--true-rank 0 --phi 1/4", json!(["2", 3, "every", "2", "0", null])),
    ] {
        let row = &run_bounds(flags)["results"][0];
        assert_eq!(json!(keys.map(|key| &row[key])), expected, "{flags}");
    }
}

#[test]
fn a_named_truth_gets_its_own_values_and_no_bound_that_fails() {
    let keys =
        ["lambda_exact", "multiplicity", "lambda_at_most", "lambda_vb_exact", "lambda_upper", "lambda_sharp"];
    for (flags, expected) in [
        ("ends --rank 2 --phi 1/4", json!(["7/2", 1, "7/2", "5", "5", "4"])),
        ("ends --rank 2 --phi 1/2", json!(["4", 3, "4", "6", "5", "4"])),
        (
            "repeated --rank 3 --phi-u 3/5 --phi-v 1/5",
            json!([null, null, "131/10", null, "147/10", "137/10"]),
        ),
        ("hexagon --rank 3 --phi 2", json!(["45/2", 1, "45/2", "27", null, null])),
        ("identity --rank 2 --phi-u 2 --phi-v 1/4", json!(["11/2", 1, "11/2", "13/2", null, null])),
        ("border --rank 1 --phi-u 2 --phi-v 1", json!(["13/2", 1, "13/2", "7", null, null])),
        ("border --rank 2 --phi-u 1/2 --phi-v 1/4", json!([null, null, "37/8", null, null, null])),
    ] {
        let row = &run_bounds(&format!("--truth {flags}"))["results"][0];
        assert_eq!(json!(keys.map(|key| &row[key])), expected, "{flags}");
    }
}

/// Runs `bounds` on the true factors `u` and `v`, whose rows are separated by `;`. Returns the truth's kind, the
/// exact λ and the truths for which it holds.
fn run_bounds_on_factors(u: &str, v: &str, flags: &str) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let [u, v] = [("u0", u), ("v0", v)].map(|(name, text)| {
        std::fs::write(directory.path().join(name), text.replace(';', "\n")).unwrap();
        format!("--{name} {}", directory.path().join(name).display())
    });
    let row = &run_bounds(&format!("{u} {v} {flags}"))["results"][0];
    json!([row["truth_kind"], row["lambda_exact"], row["holds_for"]])
}

#[test]
fn a_truth_is_classified_in_exact_arithmetic() {
    let two = |u| run_bounds_on_factors(u, "3,1;1,3", "--rank 2 --phi 1/4");
    assert_eq!(two("0.1,0.3;1/3,1;2,1"), json!(["proportional rows or columns", "11/4", "this truth"]));
    assert_eq!(two("0.1,0.3;0.33333333333333333333,1;2,1"), json!(["generic", "3", "this truth"]));
    assert_eq!(two("1,2;2,4;3,6"), json!(["lower linear rank", null, null]));
    assert_eq!(two("0,0;0,0;0,0"), json!(["zero", "1", "this truth"]));

    let three = |u, flags| run_bounds_on_factors(u, "5,1,1;1,5,1;1,1,5", flags);
    assert_eq!(three("4,1,1;1,4,1;1,1,4;2,3,4", "--phi 1/4"), json!(["generic", null, null]));
    assert_eq!(three("4,1,1;1,4,1;1,1,4;2,3,4", "--rank 3 --phi 3/4"), json!(["generic", "6", "this truth"]));
    assert_eq!(three("4,1,1;1,4,1;1,1,4;5,5,2", "--phi 1/4"), json!(["a zero minor", null, null]));
    assert_eq!(three("4,1,1;1,4,1;1,1,4;5,5,2", "--phi 1"), json!(["a zero minor", "6", "every"]));
}

#[test]
fn zeros_in_the_factors_count_only_if_they_cannot_be_filled() {
    let lambda = |u, v| run_bounds_on_factors(u, v, "--rank 3 --phi 2")[1].clone();
    // The hexagon with its rows, columns and components rescaled.
    let rescaled = "100,1,0;200,0,2;25,4,0;0,28,7;25,0,4;0,1,4";
    assert_eq!(lambda(rescaled, "0.16,0.48,0.04,0,0.04,0;1,0,4,4,0,9;0,3,0,1,4,36"), "45/2");
    // A smaller hexagon fits inside other triangles, so its factors can be made positive.
    let small = "4,3,0;4,0,3;3,4,0;0,4,3;3,0,4;0,3,4";
    assert_eq!(lambda(small, "9,1,1;1,9,1;1,1,9"), "9");
    assert_eq!(lambda("1,1,0;0,1,1;2,1,3", "1,2,0;3,1,1;1,1,4"), "9/2");
    // At ½ the hexagon has a second factorisation, and no exact value is claimed.
    assert_eq!(
        lambda("2,1,0;2,0,1;1,2,0;0,2,1;1,0,2;0,1,2", "2,2,1,0,1,0;1,0,2,2,0,1;0,1,0,1,2,2"),
        Value::Null
    );
    assert_eq!(lambda("1,0,0;0,2,0;0,0,3", "0,1,0;1,0,0;0,0,1"), "51/2");
}

#[test]
fn each_status_of_the_printed_gap_is_shown() {
    let get_status = |flags| run_bounds(flags)["results"][0]["gap_lower_status"].clone();
    assert_eq!(get_status("--rows 2 --cols 6"), "refuted");
    assert_eq!(get_status("--phi 9/4"), "vacuous");
    assert_eq!(get_status("--phi 2"), "not refuted");
    assert_eq!(get_status("--true-rank 2 --phi 1/10"), "unfounded");
    assert!(run_for_stdout(&["bounds", "--phi", "1/4"]).contains("refuted"));
}

#[test]
fn a_grid_skips_and_counts_cells_outside_the_domain() {
    let report = run_bounds("--rank 1..3 --true-rank 1..2,5 --phi-u 1/2 --phi-v 1,2");
    assert_eq!(get_column(&report, "rank"), json!([1, 1, 2, 2, 2, 2, 3, 3, 3, 3]));
    assert_eq!(report["meta"]["skipped"], 8);
    assert_eq!(report["results"][9]["holds_for"], "generic");
}

#[test]
fn the_sample_size_is_the_minimum_that_meets_the_target() {
    let row = &run_bounds("--target-error 0.003 --n 1834")["results"][0];
    assert_eq!(
        [&row["sample_size"], &row["sample_size_sharp"], &row["error_upper"]],
        ["1834", "1667", "11/3668"]
    );
}

#[test]
fn huge_sizes_are_exact() {
    let row = &run_bounds("--rows 1e19 --cols 1e19 --rank 1.8e19")["results"][0];
    assert_eq!(row["lambda_vb"], format!("18{}", "0".repeat(37)));
}

#[test]
fn bad_input_names_the_flag() {
    for (flags, cause) in [
        ("--rank 1 --true-rank 2", "--rank 1 is below --true-rank 2"),
        ("--rank 5..6 --true-rank 5", "none of the 2 cells"),
        ("--phi -1/2", "--phi"),
        ("--theta-v 1,0", "--theta-v"),
        ("--rows -3", "negative"),
        ("--cols 2.5", "not an integer"),
        ("--rank 5..2", "empty"),
        ("--rank 1..1e15", "at most"),
        ("--rows 1..9999 --cols 1..9999", "split the grid"),
        ("--target-error 0", "--target-error"),
        ("--n 0", "--n"),
        ("--truth ends --rows 5", "--rows 5 does not match"),
        ("--rank 0 --true-rank 0", "--rank"),
    ] {
        let message =
            run_expecting_error(&["bounds"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        assert!(message.contains(cause), "{flags}: {message}");
    }
}

#[test]
fn entries_of_a_truth_that_look_like_labels_are_entries() {
    for u in [
        "0,1\n1,1\n2,0\n3,5\n",
        "1,4\n2,1\n3,1\n4,7\n",
        ",0,1\n0,1,4\n1,2,1\n2,3,1\n3,4,7\n",
        ",a,5\n1,1,4\n2,2,1\n3,3,1\n4,4,7\n",
    ] {
        // At H = H0 = 2 and φ = 1, λ = M + N − 2.
        assert_eq!(run_bounds_on_factors(u, "5,1,2;1,7,3", "--rank 2")[1], "5", "{u}");
    }
}
