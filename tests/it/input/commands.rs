//! The reader as the commands use it: standard input, the summary on standard error, and written factors.

use super::fixtures::gzip;
use crate::support;
use nmf_input::Options;
use tempfile::TempDir;

const CLEAN: &str = "site,left,right\nOld Town,1200,3.5\nMill,7,0\nHarbour,25,8\n";

#[test]
fn components_are_normalised_over_variables_and_project_new_observations() {
    let directory = TempDir::new().unwrap();
    let [fitted, projected] =
        ["fitted", "projected"].map(|name| format!("{}/{name}", directory.path().display()));
    let arguments = ["fit", "tests/cases/outer_concat.h5ad", "--no-intervals", "--drop-columns"];
    support::run_for_stdout(&[&arguments[..], &["d3", "--rank", "1", "--out", &fitted]].concat());
    let components = format!("{fitted}/fit-u.csv");
    let factor = nmf_input::read(&[&components], &Options::default()).unwrap();
    assert_eq!(factor.rows.0.clone().unwrap(), ["g1", "g2", "g3", "g4", "g5", "g6"]);
    assert!((factor.matrix.total() - 1.0).abs() < 1e-9);

    support::run_for_stdout(
        &[&arguments[..], &["c1,c2,c3,d1", "--fixed-u", &components, "--out", &projected]].concat(),
    );
    let weights = nmf_input::read(&[format!("{projected}/fit-v.csv")], &Options::default()).unwrap();
    assert_eq!(weights.rows.0.clone().unwrap(), ["d2", "d3"]);
}

#[test]
fn a_huge_matrix_with_three_entries_is_inspected() {
    let text = "%%MatrixMarket matrix coordinate real general\n9000000 9000000 3\n1 1 1\n5 7 2\n9000000 9 3";
    let arguments = ["inspect", "-", "--blank", "missing", "--format", "json"];
    let run = support::create_command().args(arguments).write_stdin(text).unwrap();
    let result = &serde_json::from_slice::<serde_json::Value>(&run.stdout).unwrap()["results"][0];
    assert_eq!(result["missing"], 9_000_000u64.pow(2) - 3);
    assert!(String::from_utf8(run.stderr).unwrap().contains("80999999999997 cells missing"));
}

#[test]
fn inspect_reads_standard_input_and_echoes_the_shape() {
    let run = support::create_command()
        .args(["inspect", "-", "--format", "json"])
        .write_stdin(gzip(CLEAN))
        .unwrap();
    let result = &serde_json::from_slice::<serde_json::Value>(&run.stdout).unwrap()["results"][0];
    assert_eq!(
        ["rows", "cols", "n", "total"].map(|key| result[key].as_f64().unwrap()),
        [3.0, 2.0, 1.0, 1243.5]
    );
    assert!(String::from_utf8(run.stderr).unwrap().starts_with("Read 3 × 2, total 1243.5"));
}
