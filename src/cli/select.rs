//! `nmf-verify select`: rank selection for a matrix.

use super::enum_parser::create_enum_parser;
use super::model_flags::{PriorArguments, SummedInputArguments, create_smc_precision};
use super::numbers::{ValueList, parse_count};
use super::shard::ShardArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::select::{Criterion, Settings, select};
use crate::{Result, present};
use nmf_core::require;
use nmf_numeric::dispersion::CountLaw;

/// The flags that control the fit at each rank, shared with `calibrate`.
#[derive(clap::Args)]
pub struct RankFitArguments {
    /// The deciding criterion; the others are shown beside it [default: sharp for counts, held-out for other numbers]
    #[arg(long, value_parser = create_enum_parser::<Criterion>())]
    criterion: Option<Criterion>,
    /// The distribution of a count [default: negative-binomial if the counts are overdispersed]
    #[arg(long, value_parser = create_enum_parser::<CountLaw>())]
    likelihood: Option<CountLaw>,
    /// Treat integers as measurements, not counts: score least-squares fits on held-out cells
    #[arg(long)]
    least_squares: bool,
    /// Random starts at each rank [default: 8, falling to 2 for a large matrix]
    #[arg(long, value_parser = parse_count)]
    restarts: Option<usize>,
    /// Also estimate the free energy itself, by sequential Monte Carlo (slow)
    #[arg(long)]
    smc: bool,
    /// The compute budget of SMC for one rank, in approximate CPU seconds
    #[arg(long)]
    effort: Option<f64>,
    #[command(flatten)]
    pub sweep: ShardArguments,
}

impl RankFitArguments {
    /// Builds the selection settings, with no list of ranks. `--criterion smc` implies `--smc`.
    pub fn build_settings(&self, prior: PriorArguments, global: &GlobalArguments) -> Result<Settings> {
        let smc = self.smc || self.criterion == Some(Criterion::Smc);
        require!(smc || self.effort.is_none(), Data, "--effort needs --smc");
        let smc = smc.then_some(create_smc_precision(self.effort)?);
        Ok(Settings {
            ranks: None,
            criterion: self.criterion,
            likelihood: self.likelihood,
            least_squares: self.least_squares,
            prior: prior.into_prior_choice(),
            restarts: self.restarts,
            smc,
            seed: global.seed,
        })
    }
}

#[derive(clap::Args)]
#[command(
    about = "Choose the rank of a matrix",
    after_help = "Examples:
  nmf-verify select counts.csv
  nmf-verify select counts.csv --ranks 1..10 --smc --out results"
)]
pub struct SelectArguments {
    /// The ranks to compare, such as 1..10 or 4,8,16 [default: increasing until the criterion has passed its minimum]
    #[arg(long, allow_hyphen_values = true)]
    ranks: Option<ValueList<usize>>,
    #[command(flatten)]
    fitting: RankFitArguments,
    #[command(flatten)]
    input: SummedInputArguments,
    #[command(flatten)]
    prior: PriorArguments,
}

/// Fits each candidate rank, and reports the best by the chosen criterion.
pub fn run_select(
    SelectArguments { ranks, fitting, input, prior }: SelectArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let settings = Settings { ranks: ranks.map(|list| list.0), ..fitting.build_settings(prior, global)? };
    let dataset = input.read_dataset()?;
    if let Some(selection) =
        fitting.sweep.run_job(global, "fits", |runner| select(&dataset, &settings, runner))?
    {
        global.emit_report(present::select::build_select_report(&dataset, &settings, &selection))?;
    }
    Ok(CheckStatus::Passed)
}
