//! `nmf-verify calibrate`: the accuracy of each rank selection criterion on planted matrices.

use super::model_flags::PriorArguments;
use super::numbers::{MAX_CELLS, ValueList, parse_count};
use super::select::RankFitArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::select::Planted;
use crate::experiment::select::calibration::calibrate;
use crate::{Result, present};
use nmf_core::require;
use nmf_exact::rational::{Rational, to_f64};

#[derive(clap::Args)]
#[command(
    about = "Measure how often each criterion of `select` finds a planted rank",
    after_help = "Examples:
  nmf-verify calibrate
  nmf-verify calibrate --rows 200 --cols 30 --true-rank 3..6 --counts 500 --dispersion 1,2,4"
)]
pub struct CalibrateArguments {
    /// The rows of each matrix
    #[arg(long, value_name = "M", default_value = "96", value_parser = parse_count)]
    rows: usize,
    /// The columns of each matrix
    #[arg(long, value_name = "N", default_value = "64", value_parser = parse_count)]
    cols: usize,
    /// The planted ranks
    #[arg(long, value_name = "H0", default_value = "2..10")]
    true_rank: ValueList<usize>,
    /// The expected totals of a column
    #[arg(long, default_value = "3000,1000,300,100")]
    counts: ValueList<Rational>,
    /// The Dirichlet parameters of the components; larger ones make them more alike
    #[arg(long, default_value = "0.3")]
    concentration: ValueList<Rational>,
    /// Each count's variance over its mean; 1 is Poisson
    #[arg(long, default_value = "1")]
    dispersion: ValueList<Rational>,
    /// Add mean²/SIZE to each count's variance
    #[arg(long)]
    size: Option<f64>,
    /// The standard deviation of ln of a column's depth
    #[arg(long, default_value_t = 0.0)]
    depth_spread: f64,
    /// Make the first column this many times deeper
    #[arg(long, default_value_t = 1.0)]
    deep_column: f64,
    /// Add this many rows of zeros
    #[arg(long, default_value = "0", value_parser = parse_count)]
    empty_rows: usize,
    /// Add this many rows of one or two counts
    #[arg(long, default_value = "0", value_parser = parse_count)]
    light_rows: usize,
    /// Matrices for each setting and rank
    #[arg(long, default_value = "2", value_parser = parse_count)]
    replicates: usize,
    #[command(flatten)]
    fitting: RankFitArguments,
    #[command(flatten)]
    prior: PriorArguments,
}

/// Runs rank selection on planted matrices, for every combination of the list-valued flags.
pub fn run_calibrate(arguments: CalibrateArguments, global: &GlobalArguments) -> Result<CheckStatus> {
    let CalibrateArguments { size, depth_spread, deep_column, empty_rows, light_rows, .. } = arguments;
    let CalibrateArguments {
        rows,
        cols,
        true_rank,
        counts,
        concentration,
        dispersion,
        replicates,
        fitting,
        prior,
        ..
    } = arguments;
    let settings = fitting.build_settings(prior, global)?;
    let [counts, concentrations, dispersions] =
        [counts, concentration, dispersion].map(|list| Vec::from_iter(list.0.iter().map(to_f64)));
    let design_count = [&counts, &concentrations, &dispersions]
        .map(Vec::len)
        .into_iter()
        .fold(true_rank.0.len(), usize::saturating_mul);
    require!(
        design_count <= MAX_CELLS,
        TooLarge,
        "--true-rank, --counts, --concentration and --dispersion span more than {MAX_CELLS} settings"
    );
    let mut designs = Vec::new();
    for (dispersion, concentration) in
        dispersions.iter().flat_map(|&d| concentrations.iter().map(move |&c| (d, c)))
    {
        for &counts in &counts {
            designs.extend(true_rank.0.iter().map(|&rank| Planted {
                rows,
                cols,
                rank,
                concentration,
                counts,
                dispersion,
                size,
                depth_spread,
                deep_column,
                empty_rows,
                light_rows,
            }));
        }
    }
    let records = fitting
        .sweep
        .run_job(global, "matrices", |runner| calibrate(&designs, replicates, &settings, runner))?;
    if let Some(records) = records {
        let report = present::calibration::build_calibration_report(&records, &settings)
            .with_setting("rows", rows)
            .with_setting("cols", cols);
        global.emit_report(
            report.with_setting("true_rank", true_rank.0).with_setting("replicates", replicates),
        )?;
    }
    Ok(CheckStatus::Passed)
}
