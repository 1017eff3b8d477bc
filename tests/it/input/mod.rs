//! The reader through the command line. Its other tests are in `crates/input/tests`.

mod commands;
mod factors;
#[path = "../../../crates/input/tests/reader/fixtures.rs"]
mod fixtures;
mod limits;
mod suggestions;
mod workbooks;

use fixtures::*;
use nmf_input::{Dataset, Options};

/// Reads a file of the workspace's `tests/cases`.
fn read_case(name: &str, options: &Options) -> Result<Dataset, String> {
    nmf_input::read(&[format!("tests/cases/{name}")], options).map_err(|error| format_with_flags(&error))
}
