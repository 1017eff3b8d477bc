//! `nmf-verify bounds`: the exact coefficients of a grid of models.

use super::grid::{ModelArguments, PAPER_SIZES};
use super::numbers::{MAX_CELLS, ValueList};
use super::simulation::resolve_default_sizes;
use super::true_factors::TrueFactorArguments;
use super::{CheckStatus, GlobalArguments};
use crate::{Result, present};
use nmf_core::{require, require_parameter};
use nmf_exact::rational::{self, Rational};
use nmf_proof::coefficients::TruthStructure;
use num_traits::Signed;

#[derive(clap::Args)]
#[command(
    about = "The exact learning coefficient and variational error, beside the paper's bounds",
    after_help = "Examples:
  nmf-verify bounds --phi 1/4,1/2,1,2
  nmf-verify bounds --rows 96 --cols 500 --rank 5..10 --true-rank 5 --target-error 0.01
  nmf-verify bounds --u0 u.csv --v0 v.csv --rank 2..4 --phi 1/4"
)]
pub struct BoundsArguments {
    /// Also give the sample size at which Theorem 3.2 bounds the generalization error by E
    #[arg(long, value_name = "E", value_parser = rational::parse, allow_hyphen_values = true)]
    target_error: Option<Rational>,
    /// Also give Theorem 3.2's bound on the generalization error at these sample sizes
    #[arg(long, allow_hyphen_values = true)]
    n: Option<ValueList<u64>>,
    #[command(flatten)]
    files: TrueFactorArguments,
    #[command(flatten)]
    model: ModelArguments,
}

/// Computes the coefficients of each model, for a generic truth or the given one, and emits the report.
pub fn run_bounds(
    BoundsArguments { target_error, n, files, mut model }: BoundsArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    if let Some(error) = &target_error {
        require_parameter!(error.is_positive(), "target_error" = error, "must be positive");
    }
    let sample_sizes = n.map_or_else(Vec::new, |list| list.0);
    require_parameter!(!sample_sizes.contains(&0), "n" = 0, "must be at least 1");
    let mut truth = None;
    let mut defaults = PAPER_SIZES;
    if let Some([u, v]) = files.read_factors()? {
        defaults = resolve_default_sizes(
            &mut model,
            truth.insert(TruthStructure::from_factors(u.view(), v.view())?),
            u.ncols(),
        );
    }
    let grid = model.build_grid(defaults)?;
    let row_count = grid.models.len().saturating_mul(sample_sizes.len());
    require!(
        row_count <= MAX_CELLS,
        TooLarge,
        "--n and the model flags span more than {MAX_CELLS} cells: split the grid"
    );
    let note = grid.describe_skipped();
    let skipped = grid.skipped_count;
    let mut report = present::bounds::build_bounds_report(
        &grid.models,
        truth.as_ref(),
        &sample_sizes,
        target_error.as_ref(),
    )?;
    report.meta.extend(model.list_settings(defaults));
    if !sample_sizes.is_empty() {
        report = report.with_setting("n", sample_sizes);
    }
    report.notes.extend(note);
    global.emit_report(report.with_setting("skipped", skipped))?;
    Ok(CheckStatus::Passed)
}
