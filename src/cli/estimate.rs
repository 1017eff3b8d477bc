//! `nmf-verify estimate`: Monte Carlo estimates of the learning coefficient.

use super::enum_parser::create_enum_parser;
use super::numbers::{MAX_CELLS, ValueList};
use super::replicates::ReplicateArguments;
use super::shard::ShardArguments;
use super::simulation::TruthArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::estimate::{EstimateOptions, Setting, estimate};
use crate::{Result, present};
use nmf_core::require;
use nmf_numeric::likelihood::Likelihood;

#[derive(clap::Args)]
#[command(
    about = "Measure the learning coefficient of any setting on simulated data",
    after_help = "Examples:
  nmf-verify estimate --rows 6 --cols 5 --rank 3 --true-rank 2 --phi 1/2,2 --n 1e9
  nmf-verify estimate --paper-truth --phi 1/4 --n 1e3,1e6,1e12 --std-error 0.01"
)]
pub struct EstimateArguments {
    /// The number of matrices observed; a list runs each
    #[arg(long, default_value = "1000", allow_hyphen_values = true)]
    n: ValueList<u128>,
    /// The distribution of each entry, whose mean is that entry of UV
    #[arg(long, value_parser = create_enum_parser::<Likelihood>(), default_value = "poisson", ignore_case = true)]
    likelihood: Likelihood,
    /// Leave out WBIC's estimate of λ, which costs about a quarter more
    #[arg(long)]
    no_wbic: bool,
    #[command(flatten)]
    truth: TruthArguments,
    #[command(flatten)]
    replicates: ReplicateArguments,
    #[command(flatten)]
    sweep: ShardArguments,
}

/// Estimates λ for each combination of a model and a sample size.
pub fn run_estimate(
    EstimateArguments { n, likelihood, no_wbic, truth, replicates, sweep }: EstimateArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let simulated = truth.build_simulation_grid(likelihood, global.seed)?;
    require!(
        simulated.cells.len() * n.0.len() <= MAX_CELLS,
        TooLarge,
        "--n and the model flags span more than {MAX_CELLS} cells: split the grid"
    );
    let mut settings = Vec::new();
    for (model, truth) in &simulated.cells {
        settings.extend(n.0.iter().map(|&n| Setting {
            model: model.clone(),
            truth: truth.clone(),
            likelihood,
            n,
        }));
    }
    let default_replicates =
        settings.iter().map(Setting::usual_replicates).max().unwrap_or(EstimateOptions::default().replicates);
    let options =
        EstimateOptions { wbic: !no_wbic, ..replicates.into_options(default_replicates, global.seed) };
    if let Some(estimates) =
        sweep.run_job(global, "batches", |runner| estimate(&settings, &options, runner))?
    {
        let report =
            simulated.annotate_report(present::estimate::build_estimate_report(&estimates, &options));
        global.emit_report(report.with_setting("n", n.0).with_setting("likelihood", likelihood.name()))?;
    }
    Ok(CheckStatus::Passed)
}
