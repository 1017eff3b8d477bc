//! `nmf-verify verify`: the checks of the claim registry.

use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::claims::{VerifiedClaim, select, verify};
use crate::present::verify::DetailLevel;
use crate::{Result, present};

#[derive(clap::Args)]
#[command(
    about = "The main job: check every claim of both papers",
    after_help = "Exits with 1 if a computed verdict differs from the one in the claim registry.

Examples:
  nmf-verify verify --out results
  nmf-verify verify hayashi.theorem-2.1 redko"
)]
pub struct VerifyArguments {
    /// Claims to check, with their evidence: an id, or a prefix of ids [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Print the evidence of every claim
    #[arg(long)]
    evidence: bool,
    /// Also print the tables behind the evidence, such as the steps from a witness's matrices
    #[arg(long)]
    witness: bool,
    /// List the claims without checking them
    #[arg(long)]
    list: bool,
}

/// Lists or checks the selected claims, and emits the report. Returns `CheckStatus::Failed` if a verdict differs from
/// the expected one.
pub fn run_verify(
    VerifyArguments { ids, evidence, witness, list }: VerifyArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let claims = select(&ids)?;
    if list {
        global.emit_report(present::verify::build_claim_list_report(&claims))?;
        return Ok(CheckStatus::Passed);
    }
    let rows = verify(&claims, global.seed, &ProgressReporter::new("claims"))?;
    let detail = match (witness, evidence || !ids.is_empty()) {
        (true, _) => DetailLevel::EvidenceTables,
        (false, true) => DetailLevel::Evidence,
        (false, false) => DetailLevel::Verdicts,
    };
    global.emit_report(present::verify::build_verify_report(&rows, detail).with_setting("ids", ids))?;
    Ok(CheckStatus::from_passed(rows.iter().all(VerifiedClaim::has_expected_verdict)))
}
