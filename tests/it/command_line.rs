//! Tests of what the command line adds to the library: flags in notes, and the reading of true factors.

use crate::support::{create_command, run_for_stdout};
use serde_json::Value;

/// Runs `bounds` with `u0` as the text of the file of U0, and returns M, or `None` if the file is rejected.
fn read_row_count(u0: &str) -> Option<u64> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("u.csv"), u0).unwrap();
    std::fs::write(directory.path().join("v.csv"), "3,1\n1,3\n").unwrap();
    let arguments = ["bounds", "--u0", "u.csv", "--v0", "v.csv", "--format", "json"];
    let output = create_command().current_dir(&directory).args(arguments).output().unwrap();
    if output.status.code() == Some(2) {
        return None;
    }
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    Some(report["results"][0]["rows"].as_u64().unwrap())
}

#[test]
fn a_true_factor_has_numeric_labels_only_if_its_corner_is_empty() {
    assert_eq!(read_row_count(",5,7\n3,1,2\n9,2,1\n4,3,5\n"), Some(3));
    assert_eq!(read_row_count("1,2\n2,1\n3,5\n4,3\n"), Some(4));
}

#[test]
fn a_true_factor_with_another_empty_cell_is_rejected() {
    assert_eq!(read_row_count("6,5,7\n3,1,2\n,2,1\n4,3,5\n"), None);
}

#[test]
fn notes_write_parameters_as_flags() {
    let flags =
        "fit examples/counts.csv --rank 3 --method gibbs --warmup 1 --draws 20 --thin 1 --format markdown";
    let text = run_for_stdout(&Vec::from_iter(flags.split(' ')));
    assert!(text.contains("raise --warmup and --thin") && !text.contains('⟦'), "{text}");
}
