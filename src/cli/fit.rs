//! `nmf-verify fit`: the factorisation of a matrix at a given rank.

use super::enum_parser::create_enum_parser;
use super::model_flags::{PriorArguments, SummedInputArguments, create_smc_precision};
use super::numbers::parse_count;
use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::fit::{self, FitSettings, Method, Runs};
use crate::present::fit::ComponentNames;
use crate::{Result, present};
use nmf_core::require;
use nmf_numeric::dispersion::CountLaw;
use nmf_numeric::sampler;
use nmf_numeric::sampler::Schedule;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum MethodName {
    /// Variational Bayes: fast, and takes large sparse counts
    Vb,
    /// Markov chain Monte Carlo: the posterior itself
    Gibbs,
    /// Sequential Monte Carlo: the posterior and the free energy
    Smc,
    /// Multiplicative updates for the squared error: accepts non-integer data
    Mur,
    /// Coordinate descent for the squared error: the fastest, and accepts non-integer data
    Hals,
}

#[derive(clap::Args)]
#[command(
    about = "Factorise a matrix",
    after_help = "Examples:
  nmf-verify fit counts.csv --rank 5 --out results
  nmf-verify fit counts.csv --rank 3 --method gibbs --save-draws --out results
  nmf-verify fit spectra.npy --rank 4
  nmf-verify fit new-samples.csv --fixed-u results/fit-u.csv --out projected"
)]
pub struct FitArguments {
    /// H, the number of components [default with --fixed-u: that file's]
    #[arg(long, value_name = "H", value_parser = parse_count, allow_hyphen_values = true, required_unless_present = "fixed_u")]
    rank: Option<usize>,
    /// Known components, such as an earlier fit-u.csv: they are held fixed, and joined to the rows by label
    #[arg(long, value_name = "FILE")]
    fixed_u: Option<PathBuf>,
    /// How to fit [default: vb for counts, hals for other numbers]
    #[arg(long, value_enum)]
    method: Option<MethodName>,
    /// The distribution of a count [default: negative-binomial if the counts are overdispersed]
    #[arg(long, value_parser = create_enum_parser::<CountLaw>())]
    likelihood: Option<CountLaw>,
    /// Write no intervals under --out, and save the time of sampling them
    #[arg(long)]
    no_intervals: bool,
    /// vb, hals, mur: random starts [default: 8, fewer for a large matrix]
    #[arg(long, value_parser = parse_count)]
    restarts: Option<usize>,
    /// vb, hals, mur: run exactly T iterations from each start [default: until convergence]
    #[arg(long, value_name = "T", value_parser = parse_count)]
    iterations: Option<usize>,
    /// gibbs: the number of chains [default: 8]
    #[arg(long, value_parser = parse_count)]
    chains: Option<usize>,
    /// gibbs: sweeps before the first draw. Without this and --thin, both grow until the chains agree
    #[arg(long, value_parser = parse_count)]
    warmup: Option<usize>,
    /// gibbs: draws kept from each chain
    #[arg(long, value_parser = parse_count)]
    draws: Option<usize>,
    /// gibbs: sweeps from one draw to the next
    #[arg(long, value_parser = parse_count)]
    thin: Option<usize>,
    /// gibbs: write u_draws.npy and v_draws.npy under --out, as ArviZ reads them
    #[arg(long)]
    save_draws: bool,
    /// smc: the compute budget for reducing the standard error, in approximate CPU seconds
    #[arg(long)]
    effort: Option<f64>,
    #[command(flatten)]
    input: SummedInputArguments,
    #[command(flatten)]
    prior: PriorArguments,
}

impl FitArguments {
    /// Builds the method and its options from the flags. Rejects a flag that the method would ignore.
    fn resolve_method(&self) -> Result<Method> {
        use MethodName::{Gibbs, Hals, Mur, Smc, Vb};
        let &Self { method, restarts, iterations, chains, warmup, draws, thin, effort, .. } = self;
        require!(
            matches!(method, None | Some(Vb | Mur | Hals)) || restarts.or(iterations).is_none(),
            Data,
            "--restarts and --iterations belong to --method vb, hals and mur"
        );
        require!(
            method == Some(Gibbs) || (chains.or(warmup).or(draws).or(thin).is_none() && !self.save_draws),
            Data,
            "--chains, --warmup, --draws, --thin and --save-draws belong to --method gibbs"
        );
        require!(method == Some(Smc) || effort.is_none(), Data, "--effort belongs to --method smc");
        let default = sampler::ChainOptions::default();
        let Some(method) = method else { return Ok(Method::Automatic(Runs { restarts, iterations })) };
        Ok(match method {
            Vb => Method::Variational(Runs { restarts, iterations }),
            Mur => Method::Updates(Runs { restarts, iterations }),
            Hals => Method::Hals(Runs { restarts, iterations }),
            Smc => Method::Smc(create_smc_precision(effort)?),
            Gibbs => Method::Gibbs(sampler::ChainOptions {
                chains: chains.unwrap_or(default.chains),
                schedule: Schedule {
                    warmup: warmup.unwrap_or(default.schedule.warmup),
                    draws: draws.unwrap_or(default.schedule.draws),
                    thin: thin.unwrap_or(default.schedule.thin),
                },
                extend: warmup.or(thin).is_none(),
            }),
        })
    }
}

/// Reads the matrix and any fixed components, fits the model, and emits the report.
pub fn run_fit(arguments: FitArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    let method = arguments.resolve_method()?;
    let prior = arguments.prior.into_prior_choice();
    require!(
        !arguments.save_draws || global.out.is_some(),
        Data,
        "--save-draws needs --out, the output directory"
    );
    let dataset = arguments.input.read_dataset()?;
    let fixed = arguments.fixed_u.map(|path| nmf_input::read_components(&path, &dataset)).transpose()?;
    let by_position = fixed.as_ref().is_some_and(|fixed| fixed.by_position);
    let (names, fixed_u) = fixed.map(|fixed| (fixed.names, fixed.values)).unzip();
    let names = ComponentNames(names.as_deref().unwrap_or_default());
    let settings = FitSettings {
        rank: arguments.rank.or(fixed_u.as_ref().map(|fixed| fixed.ncols())).expect("clap requires one"),
        method,
        likelihood: arguments.likelihood,
        prior,
        fixed_u,
        intervals: global.out.is_some() && !arguments.no_intervals,
        keep_draws: arguments.save_draws,
        seed: global.seed,
    };
    let factorisation = fit::fit(&dataset, &settings, &ProgressReporter::new("steps"))?;
    let mut report = present::fit::build_fit_report(&dataset, &settings, &factorisation, &names);
    report.notes.push(
        "With --out DIR, U is in fit-u.csv and V, transposed, in fit-v.csv, and fit.html has the figures."
            .into(),
    );
    if by_position {
        report.notes.insert(0, "The rows of --fixed-u were joined by position, as one of the files has no row labels: they must be in the same order.".into());
    }
    if global.out.is_some() {
        report = present::fit::add_fit_files(report, &dataset, &factorisation, &names);
    }
    // Free the matrices before the report is rendered.
    drop((dataset, factorisation));
    global.emit_report(report)?;
    Ok(CheckStatus::Passed)
}
