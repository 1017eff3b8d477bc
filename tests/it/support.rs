//! Helpers that run the binary.

use serde_json::Value;

/// Creates a command for the `nmf-verify` binary under test.
pub fn create_command() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_nmf-verify"))
}

/// Runs the binary, asserts success, and returns its standard output.
pub fn run_for_stdout(arguments: &[&str]) -> String {
    let run = create_command().args(arguments).assert().success();
    String::from_utf8(run.get_output().stdout.clone()).unwrap()
}

/// Runs the binary with `--format json`, asserts success, and parses its output.
pub fn run_for_json(arguments: &[&str]) -> Value {
    serde_json::from_str(&run_for_stdout(&[arguments, &["--format", "json"]].concat())).unwrap()
}

/// Runs the binary, asserts the exit code 2, and returns its standard error.
pub fn run_expecting_error(arguments: &[&str]) -> String {
    let run = create_command().args(arguments).assert().code(2);
    String::from_utf8(run.get_output().stderr.clone()).unwrap()
}
