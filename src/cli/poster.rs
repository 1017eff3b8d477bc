//! `nmf-verify poster`: the experiments of Redko et al.

use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::markov::{Poster, PosterDesign};
use crate::{Result, present};

#[derive(clap::Args)]
#[command(
    about = "Run the experiments of Redko et al.'s poster; --out writes its figures",
    after_help = "Examples:
  nmf-verify poster --out reports
  nmf-verify poster --iterations 1000 --starts 50 --seed 2"
)]
pub struct PosterArguments {
    /// The rows of the matrices; each study has one matrix of each
    #[arg(long, value_delimiter = ',', value_name = "D,...", default_values_t = PosterDesign::default().dimensions)]
    dimensions: Vec<usize>,
    /// The columns of the mixture that NNDSVD is tried on
    #[arg(long, default_value_t = PosterDesign::default().samples)]
    samples: usize,
    /// The steps of each run
    #[arg(long, default_value_t = PosterDesign::default().iterations)]
    iterations: usize,
    /// Random starts on each matrix of 200 columns
    #[arg(long, default_value_t = PosterDesign::default().starts)]
    starts: usize,
    /// Random starts on each matrix of --samples columns
    #[arg(long, default_value_t = PosterDesign::default().large_starts)]
    large_starts: usize,
}

/// Runs the experiments behind the poster's three figures.
pub fn run_poster(arguments: PosterArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    let PosterArguments { dimensions, samples, iterations, starts, large_starts } = arguments;
    let design = PosterDesign { dimensions, samples, iterations, starts, large_starts };
    let poster = Poster::run(&design, global.seed, &ProgressReporter::new("matrices"))?;
    global.emit_report(present::poster::build_poster_report(&poster))?;
    Ok(CheckStatus::Passed)
}
