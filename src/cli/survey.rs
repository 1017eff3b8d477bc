//! `nmf-verify survey`: tests of the exact formulas in many random settings.

use super::numbers::parse_count;
use super::shard::ShardArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::survey::{draw_settings, survey_estimates, survey_slopes};
use crate::{Result, present};

#[derive(clap::Args)]
#[command(
    about = "Test the exact λ, or the exact variational slope, on many random settings",
    after_help = "Exits with 1 if a setting contradicts the theory.

Examples:
  nmf-verify survey --out results
  nmf-verify survey --cases 8 --replicates 8
  nmf-verify survey --variational"
)]
pub struct SurveyArguments {
    /// Settings with a generic truth
    #[arg(long, default_value = "200", value_parser = parse_count)]
    cases: usize,
    /// Settings with proportional rows or columns, or with zeros [default: half of --cases]
    #[arg(long, value_name = "CASES", value_parser = parse_count)]
    special: Option<usize>,
    /// The max number of rows and of columns
    #[arg(long, default_value = "8", value_parser = parse_count)]
    max_size: usize,
    /// Simulated data sets per setting
    #[arg(long, value_name = "D", default_value = "24", value_parser = parse_count)]
    replicates: usize,
    /// Measure the slope of the variational free energy, in place of λ
    #[arg(long, conflicts_with = "replicates")]
    variational: bool,
    #[command(flatten)]
    sweep: ShardArguments,
}

/// Measures λ, or the slope of F̄_n under `--variational`, in random settings, and emits the report unless `--shard` is
/// given. Returns `CheckStatus::Failed` if a setting contradicts the theory.
pub fn run_survey_command(
    SurveyArguments { cases, special, max_size, replicates, variational, sweep }: SurveyArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let special = special.unwrap_or(cases / 2);
    let settings = draw_settings(cases, special, max_size, global.seed)?;
    let result = sweep.run_job(global, "batches", |runner| {
        Ok(if variational {
            let rows = survey_slopes(&settings, global.seed, runner)?;
            (
                present::survey::build_slope_survey_report(&rows),
                rows.iter().any(|row| row.classify(0.0).contradicts_theory()),
            )
        } else {
            let rows = survey_estimates(&settings, replicates, global.seed, runner)?;
            let report = present::survey::build_survey_report(&rows).with_setting("replicates", replicates);
            (report, rows.iter().any(|row| row.agreement.contradicts_theory()))
        })
    })?;
    let Some((report, contradicted)) = result else { return Ok(CheckStatus::Passed) };
    global.emit_report(
        report
            .with_setting("cases", cases)
            .with_setting("special", special)
            .with_setting("max_size", max_size),
    )?;
    Ok(CheckStatus::from_passed(!contradicted))
}
