//! Measures how often each criterion recovers the rank of simulated matrices.

use super::{Criterion, Planted, Settings, select};
use crate::experiment::runner::Runner;
use crate::{Progress, Result};
use nmf_core::{Prefixed, require_parameter};
use nmf_input::Dataset;
use nmf_numeric::random::create_rng;
use serde::Serialize;

/// Each matrix is fitted at every rank from 1 to this far above the planted one.
pub const EXTRA_RANKS: usize = 3;
const MAX_MATRICES: usize = 1_000_000;

/// The errors of one criterion on the designs that differ only in size and rank.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CalibrationRecord {
    /// The first of the pooled designs.
    pub design: Planted,
    /// The criterion that chose the ranks.
    pub criterion: Criterion,
    /// The chosen rank minus the planted rank, for each matrix.
    pub errors: Vec<i64>,
}

impl CalibrationRecord {
    /// Computes the fraction of matrices whose chosen rank compares with the planted rank as `outcome`.
    pub fn compute_fraction(&self, outcome: std::cmp::Ordering) -> f64 {
        self.errors.iter().filter(|&error| error.cmp(&0) == outcome).count() as f64 / self.errors.len() as f64
    }
}

/// The cached unit of work: one simulated matrix.
#[derive(Serialize)]
struct CalibrationUnit<'a> {
    planted: Planted,
    replicate: usize,
    settings: &'a Settings,
}

/// Runs [`select`] on `replicates` matrices of each design, and pools designs that differ only in size and rank.
/// `settings.ranks` is ignored.
pub fn calibrate(
    designs: &[Planted],
    replicates: usize,
    settings: &Settings,
    runner: &Runner,
) -> Result<Vec<CalibrationRecord>> {
    require_parameter!(
        (1..=MAX_MATRICES).contains(&designs.len().saturating_mul(replicates)),
        "replicates" = replicates,
        "times the number of settings must be from 1 to {MAX_MATRICES}"
    );
    designs.iter().try_for_each(Planted::validate)?;
    let settings = &Settings { ranks: None, ..settings.clone() };
    let unit = |planted, replicate| CalibrationUnit { planted, replicate, settings };
    let units: Vec<_> =
        designs.iter().flat_map(|&planted| (0..replicates).map(move |index| unit(planted, index))).collect();
    let choices = runner.run("calibrate", &units, |unit| choose_ranks(unit, runner.progress))?;

    let mut records: Vec<CalibrationRecord> = Vec::new();
    for (unit, choices) in units.iter().zip(choices) {
        let design = unit.planted;
        for (criterion, choice) in Criterion::ALL.into_iter().zip(choices) {
            let Some(error) = choice.map(|choice| choice as i64 - design.rank as i64) else { continue };
            let is_pooled = |other: Planted| {
                Planted { rows: design.rows, cols: design.cols, rank: design.rank, ..other } == design
            };
            match records.iter_mut().find(|record| record.criterion == criterion && is_pooled(record.design))
            {
                Some(record) => record.errors.push(error),
                None => records.push(CalibrationRecord { design, criterion, errors: vec![error] }),
            }
        }
    }
    Ok(records)
}

/// Simulates one matrix, and returns the rank that each of `Criterion::ALL` chooses; `None` for a criterion that was
/// not computed.
fn choose_ranks(
    &CalibrationUnit { planted, replicate, settings }: &CalibrationUnit,
    progress: &dyn Progress,
) -> Result<[Option<usize>; Criterion::ALL.len()]> {
    let mut rng = create_rng(settings.seed, "planted", &[planted.rank as u64, replicate as u64]);
    let dataset = Dataset::dense(planted.draw_with_rng(&mut rng)?.0)?;
    let ranks = Some((1..=planted.rank + EXTRA_RANKS).collect());
    let settings = Settings { ranks, ..settings.clone() };
    let prefixed = Prefixed { prefix: format!("a matrix of rank {}", planted.rank), inner: progress };
    let selection = select(&dataset, &settings, &Runner { progress: &prefixed, ..Runner::default() })?;
    // A cancelled selection is partial, and must not be cached.
    progress.check_cancelled()?;
    Ok(Criterion::ALL.map(|criterion| Some(selection.best_by(criterion)?.measurement.rank)))
}
