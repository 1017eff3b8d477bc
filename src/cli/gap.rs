//! `nmf-verify gap`: the variational and Bayesian free energies over a grid of sample sizes.

use super::numbers::{ValueList, parse_count, parse_real};
use super::shard::ShardArguments;
use super::simulation::TruthArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::gap::{Gap, GapOptions, gap};
use crate::{Result, present};
use nmf_numeric::likelihood::Likelihood;

#[derive(clap::Args)]
#[command(
    about = "Measure the variational and the true free energy, and their slopes in log n",
    after_help = "Examples:
  nmf-verify gap --paper-truth --phi 1/4,1/2,1,2
  nmf-verify gap --rows 2 --cols 6 --n 1e4,1e6,1e8 --simulate"
)]
pub struct GapArguments {
    /// The sample sizes [default: 1e4,1e5,1e6,1e7,1e8,1e9]
    #[arg(long, allow_hyphen_values = true)]
    n: Option<ValueList<u128>>,
    /// Average over simulated data sets, in place of the counts n·U0V0
    #[arg(long)]
    simulate: bool,
    /// How many data sets to simulate
    #[arg(long, value_name = "D", default_value = "8", value_parser = parse_count, requires = "simulate")]
    replicates: usize,
    /// The target standard error of F_n [default: 0.1, rising to 0.2 for larger models]
    #[arg(long, value_name = "E", value_parser = parse_real, allow_hyphen_values = true)]
    std_error: Option<f64>,
    /// The compute budget for each pass over the sample sizes, in approximate CPU seconds
    #[arg(long, default_value_t = GapOptions::default().effort, value_parser = parse_real, allow_hyphen_values = true)]
    effort: f64,
    #[command(flatten)]
    truth: TruthArguments,
    #[command(flatten)]
    sweep: ShardArguments,
}

/// Measures the free energies of each model, and emits the report unless `--shard` is given. Returns
/// `CheckStatus::Failed` if a Monte Carlo estimate is unreliable.
pub fn run_gap(
    GapArguments { n, simulate, replicates, std_error, effort, truth, sweep }: GapArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let mut sample_sizes = n.map_or(GapOptions::default().sample_sizes, |list| list.0);
    sample_sizes.sort_unstable();
    sample_sizes.dedup();
    let options = GapOptions {
        sample_sizes,
        simulations: simulate.then_some(replicates),
        std_error,
        effort,
        seed: global.seed,
    };
    let simulated = truth.build_simulation_grid(Likelihood::Poisson, global.seed)?;
    let Some(gaps) = sweep.run_job(global, "curves", |runner| gap(&simulated.cells, &options, runner))?
    else {
        return Ok(CheckStatus::Passed);
    };
    global.emit_report(simulated.annotate_report(present::gap::build_gap_report(&gaps, &options)))?;
    Ok(CheckStatus::from_passed(gaps.iter().all(Gap::is_reliable)))
}
