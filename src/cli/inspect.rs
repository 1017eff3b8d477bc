//! `nmf-verify inspect`: how an input file is parsed.

use super::input_files::InputArguments;
use super::{CheckStatus, GlobalArguments};
use crate::{Result, present};

#[derive(clap::Args)]
#[command(
    about = "Show how a file is read: its shape, total, labels and first entries",
    after_help = "Examples:
  nmf-verify inspect counts.csv
  nmf-verify inspect monday.tsv tuesday.tsv
  nmf-verify inspect by-year.csv --header yes --label-columns 1
  nmf-verify inspect survey.xlsx --sheet 2024 --drop-rows Total --blank zero
  nmf-verify inspect cells.h5ad --layer counts"
)]
pub struct InspectArguments {
    #[command(flatten)]
    source: InputArguments,
}

/// Reads the files, and reports their shape, labels and first entries.
pub fn run_inspect(arguments: InspectArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    global.emit_report(present::inspect::build_inspect_report(&arguments.source.read_dataset()?))?;
    Ok(CheckStatus::Passed)
}
