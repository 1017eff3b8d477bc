//! What `bounds` reports for one given truth, against the values for almost every truth.

use crate::support::run_for_json;
use serde_json::{Value, json};

/// Positive factors with no zero minor, whose product also has a factorisation with many zeros.
const RIGID: [&str; 2] = [
    "1,9,2;2,1,9;9,2,1;2,13,1;1,2,13;13,1,2",
    "7/76,11/76,39/76,3/19,2/19,14/19;39/76,7/76,11/76,14/19,3/19,2/19;11/76,39/76,7/76,2/19,14/19,3/19",
];
/// The factorisation of the same product that has twelve zeros.
const RIGID_SPARSE: [&str; 2] =
    ["0,2,1;1,0,2;2,1,0;0,3,1;1,0,3;3,1,0", "0,1,2,0,1,3;2,0,1,3,0,1;1,2,0,1,3,0"];

/// The values of `keys` in the first result of `bounds`. Rows of the factors are separated by `;`.
fn run_bounds(factors: [&str; 2], flags: &str, keys: &[&str]) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let [u0, v0] = [0, 1].map(|index| {
        let path = directory.path().join(format!("{index}.csv"));
        std::fs::write(&path, factors[index].replace(';', "\n")).unwrap();
        path.display().to_string()
    });
    let arguments: Vec<_> =
        ["bounds", "--u0", &u0, "--v0", &v0].into_iter().chain(flags.split(' ')).collect();
    let report = run_for_json(&arguments);
    keys.iter().map(|&key| report["results"][0][key].clone()).collect()
}

#[test]
fn a_truth_with_nonzero_minors_does_not_get_the_generic_values() {
    let run = |keys: &[&str]| run_bounds(RIGID, "--rank 3 --phi 1/4", keys);
    assert_eq!(run(&["lambda_exact", "lambda_at_least", "lambda_at_most"]), json!([null, "12", "27/2"]));
    assert_eq!(run(&["lambda_vb_at_least", "gap_exact", "multiplicity"]), json!(["15", null, null]));
    assert_eq!(run(&["lambda_generic", "lambda_vb_generic_at_least"]), json!(["27/2", "33/2"]));
}

#[test]
fn lambda_is_exact_once_the_shapes_add_up_to_one() {
    let run = |flags| run_bounds(RIGID, flags, &["lambda_exact", "multiplicity", "holds_for"]);
    assert_eq!(run("--rank 3 --phi 3/5"), json!(["27/2", 1, "this truth"]));
    assert_eq!(run("--rank 3 --phi-u 1/5 --phi-v 4/5"), json!(["27/2", null, "this truth"]));
    assert_eq!(run("--rank 4 --phi 3/5"), json!([null, null, null]));
}

#[test]
fn the_sparse_factorisation_attains_the_lower_bounds() {
    let values = run_bounds(RIGID_SPARSE, "--rank 3 --phi 1/4", &["lambda_exact", "lambda_vb_exact"]);
    assert_eq!(values, json!(["12", "15"]));
}

#[test]
fn redundant_components_get_the_bound_for_a_positive_product() {
    // (1 − φ)(M + N − 1)/2 + φρ(H), with ρ(4) = 15.
    assert_eq!(run_bounds(RIGID, "--rank 4 --phi 1/4", &["lambda_at_least"]), json!(["63/8"]));
}
