//! The report of `calibrate`: how often each criterion recovers a planted rank.

use super::fit::assumptions;
use crate::experiment::select::calibration::{CalibrationRecord, EXTRA_RANKS};
use crate::experiment::select::{Planted, Settings};
use crate::present::cell::Fields;
use nmf_report::{Report, Table};
use std::cmp::Ordering;

/// Builds a report with the fractions of too low, exact and too high ranks, per design and criterion.
/// `records` must not be empty.
pub fn build_calibration_report(records: &[CalibrationRecord], settings: &Settings) -> Report {
    let design_fields = |record: &CalibrationRecord| -> Fields {
        let Planted { counts, concentration, dispersion, .. } = record.design;
        vec![
            ("counts", counts.into()),
            ("concentration", concentration.into()),
            ("dispersion", dispersion.into()),
            ("matrices", record.errors.len().into()),
        ]
    };
    let outcomes = [("too_low", Ordering::Less), ("exact", Ordering::Equal), ("too_high", Ordering::Greater)];
    let results = Table::of(records, |record| {
        let fractions = outcomes.map(|(key, outcome)| (key, record.compute_fraction(outcome).into()));
        [design_fields(record), vec![("criterion", record.criterion.name().into())], fractions.into()]
            .concat()
    });
    let view = Table::of(records.chunk_by(|a, b| design_fields(a) == design_fields(b)), |records| {
        let cells = records.iter().map(|record| {
            let [low, exact, high] =
                outcomes.map(|(_, outcome)| (100.0 * record.compute_fraction(outcome)).round());
            let is_best = records.iter().all(|other| {
                other.compute_fraction(Ordering::Equal) <= record.compute_fraction(Ordering::Equal)
            });
            let mark = if is_best && exact > 0.0 { " best" } else { "" };
            (record.criterion.name(), format!("{exact} ({low}, {high}){mark}").into())
        });
        design_fields(&records[0]).into_iter().chain(cells).collect()
    });
    let mut report = Report::new("calibrate", "How often each criterion finds a planted rank", results)
        .with_setting("restarts", settings.restarts)
        .with_setting("effort", settings.smc.map(|options| options.budget_seconds()));
    report.views = vec![view.with_caption("Percent exact (too low, too high): higher is better")];
    let Planted { size, depth_spread, deep_column, empty_rows, light_rows, .. } = records[0].design;
    let report = report
        .with_setting("likelihood", settings.likelihood.map(|likelihood| likelihood.name()))
        .with_setting("size", size);
    let report = report.with_setting("depth_spread", depth_spread).with_setting("deep_column", deep_column);
    let report = report.with_setting("empty_rows", empty_rows).with_setting("light_rows", light_rows);
    assumptions::add_prior_settings(report, &settings.prior).with_note(format!(
        "counts is the expected total of a column, concentration the Dirichlet parameter of the components, and \
         dispersion the variance over the mean. Each matrix is fitted at every rank from 1 up to the planted one plus {EXTRA_RANKS}."
    ))
}
