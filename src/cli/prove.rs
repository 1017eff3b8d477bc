//! `nmf-verify prove`: proofs and refutations of the statements in claim files.

use super::console::print_to_stderr;
use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::{Error, Result, present};
use nmf_core::require;
use nmf_proof::{
    ClaimDocument, ClaimSource, StatementOutcome, export_coq_scripts, export_smt_scripts, prove_with_progress,
};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    about = "Prove or refute the statements of claim files, exactly and for every parameter value",
    after_help = "Examples:
  nmf-verify prove proofs/
  nmf-verify prove builtin:appendix-c.claims
  nmf-verify prove mine.claims --coq exported"
)]
pub struct ProveArguments {
    /// Claim files, or directories of .claims files; builtin:NAME is the binary's own copy of a file in proofs/
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also write each statement to this directory as SMT-LIB 2, for another solver
    #[arg(long, value_name = "DIR")]
    smt: Option<PathBuf>,
    /// Also write each file's theorems and proofs to this directory, for Coq to check
    #[arg(long, value_name = "DIR")]
    coq: Option<PathBuf>,
}

/// Proves the files in parallel, writes any SMT-LIB and Coq exports, and emits the report. Returns
/// `CheckStatus::Failed` if a statement does not have its expected outcome.
pub fn run_prove(
    ProveArguments { files, smt, coq }: ProveArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let sources = files.iter().map(|path| ClaimSource::list_sources(path)).collect::<Result<Vec<_>>>()?;
    let documents = sources.concat().into_iter().map(ClaimDocument::read).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = documents.iter().map(|document| document.source.to_string()).collect();
    let mut outcomes = Vec::new();
    let progress = ProgressReporter::new("statements");
    for proved in
        documents.par_iter().map(|document| prove_with_progress(document, &progress)).collect::<Vec<_>>()
    {
        outcomes.extend(proved?);
    }
    drop(progress);
    require!(!outcomes.is_empty(), Data, "there is no `claim` or `refute` in {}", names.join(", "));
    if let Some(directory) = smt {
        write_scripts(export_smt_scripts(&documents), &directory)?;
    }
    if let Some(directory) = coq {
        let scripts = export_coq_scripts(&outcomes).map(|(name, script)| {
            if !script.omitted.is_empty() {
                print_to_stderr(format_args!("{name} has no theorem for {}", script.omitted.join(", ")));
            }
            (name, script.text)
        });
        write_scripts(scripts, &directory)?;
    }
    global.emit_report(present::prove::build_prove_report(&outcomes).with_setting("files", names))?;
    Ok(CheckStatus::from_passed(outcomes.iter().all(StatementOutcome::is_as_expected)))
}

/// Writes each pair of a file name and a script into `directory`, which is created if needed.
fn write_scripts(mut scripts: impl Iterator<Item = (String, String)>, directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory).map_err(Error::at_path(directory))?;
    scripts.try_for_each(|(name, script)| {
        let path = directory.join(name);
        std::fs::write(&path, script).map_err(Error::at_path(&path))
    })
}
