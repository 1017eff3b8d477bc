//! The grid of models and truths for the commands that simulate data.

use super::grid::{ModelArguments, PAPER_SIZES};
use super::true_factors::TrueFactorArguments;
use crate::Result;
use crate::experiment::truth::Truth;
use crate::present::bounds::list_factor_cells;
use nmf_exact::model::{Model, Sizes};
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::sampler::Posterior;
use nmf_proof::coefficients::TruthStructure;
use nmf_report::{Cell, Report};
use std::collections::HashMap;
use std::sync::Arc;

/// Returns the default sizes for `truth`, whose U0 has `column_count` columns: its M, N and H0, and an H one greater
/// than `column_count`. Also clears `model.true_rank` if that equals `column_count`, because a zero truth has H0 = 0
/// although its files have columns.
pub fn resolve_default_sizes(
    model: &mut ModelArguments,
    truth: &TruthStructure,
    column_count: usize,
) -> Sizes {
    model.true_rank.take_if(|list| list.0 == [column_count]);
    truth.sizes(column_count + 1)
}

#[derive(clap::Args)]
pub struct TruthArguments {
    #[command(flatten)]
    files: TrueFactorArguments,
    /// Use Table 1's truth, U0 = (1, 2, 3, 1)ᵀ and V0 = (1, 9, 9, 1); scaled below 1 for bernoulli
    #[arg(long, conflicts_with_all = ["u0", "truth"], help_heading = "Truth")]
    paper_truth: bool,
    #[command(flatten)]
    model: ModelArguments,
}

/// The models of a grid, each with its truth, and the settings and note that describe the grid.
pub struct SimulationGrid {
    pub cells: Vec<(Model, Arc<Truth>)>,
    meta: Vec<(String, Cell)>,
    note: Option<String>,
}

impl TruthArguments {
    /// Pairs each model with the given truth, or with a random one. Models with the same M, N and H0 share
    /// their random truth.
    pub fn build_simulation_grid(mut self, likelihood: Likelihood, seed: u64) -> Result<SimulationGrid> {
        let (given, defaults) = match self.files.read_factors()? {
            Some([u, v]) => {
                let truth = Truth::exact(&u, &v)?;
                let defaults = resolve_default_sizes(&mut self.model, truth.structure(), u.ncols());
                (Some(Arc::new(truth)), defaults)
            }
            None => (self.paper_truth.then(|| Truth::paper().fitted_under(likelihood).into()), PAPER_SIZES),
        };
        let grid = self.model.build_grid(defaults)?;
        let mut meta = self.model.list_settings(defaults);
        meta.push(("skipped".into(), grid.skipped_count.into()));
        meta.push(("truth".into(), given.as_deref().map_or("random".into(), format_truth)));
        let note = grid.describe_skipped();
        let mut random_truths = HashMap::<Sizes, Arc<Truth>>::new();
        let mut cells = Vec::new();
        for model in grid.models {
            let sizes = model.sizes();
            Posterior::check_size((sizes.rows, sizes.cols), sizes.rank)?;
            let draw = || Truth::random(sizes, seed).fitted_under(likelihood).into();
            let truth = given.clone().unwrap_or_else(|| {
                random_truths.entry(Sizes { rank: 0, ..sizes }).or_insert_with(draw).clone()
            });
            cells.push((model, truth));
        }
        Ok(SimulationGrid { cells, meta, note })
    }
}

impl SimulationGrid {
    /// Adds the grid's settings, and the note on skipped combinations.
    pub fn annotate_report(self, mut report: Report) -> Report {
        report.meta.extend(self.meta);
        report.notes.extend(self.note);
        report
    }
}

/// Converts a truth to a cell with the keys `u0` and `v0`.
fn format_truth(truth: &Truth) -> Cell {
    Cell::Map(["u0", "v0"].map(String::from).into_iter().zip(list_factor_cells(truth)).collect())
}
