//! Converts results to reports. It is the only layer that knows both the mathematics and the tables.
//!
//! In the submodules, a `list_*_fields` function gives a row under its JSON keys, and `list_*_cells` a row
//! under display titles. Their notes refer to parameters as a [`Message`] does: the functions here write the
//! library's names, and the command line writes its flags.

pub(crate) mod bounds;
pub(crate) mod calibration;
mod cell;
mod deviations;
pub(crate) mod estimate;
mod factor_table;
pub(crate) mod fit;
pub(crate) mod gap;
pub(crate) mod inspect;
pub(crate) mod markov;
pub(crate) mod poster;
pub(crate) mod prove;
pub(crate) mod rlct;
pub(crate) mod search;
pub(crate) mod select;
pub(crate) mod survey;
pub(crate) mod table1;
pub(crate) mod verify;

pub use factor_table::factor_csv;
pub use fit::ComponentNames;
pub use nmf_report::files::npy_bytes;
pub use poster::build_poster_report as poster_report;
pub use verify::{DetailLevel, build_verify_report as verify_report};

use crate::Message;
use crate::experiment::estimate::{Estimate, EstimateOptions};
use crate::experiment::fit::{Factorisation, FitSettings};
use crate::experiment::gap::{Gap, GapOptions};
use crate::experiment::select::{Selection, Settings};
use crate::experiment::table1::Table1;
use nmf_input::Dataset;
use nmf_report::Report;

/// Formats each note of `report` as a [`Message`], which decides how the parameters in it are written.
pub(crate) fn format_notes(mut report: Report, format_message: impl Fn(&Message) -> String) -> Report {
    report.notes = report.notes.into_iter().map(|note| format_message(&note.into())).collect();
    report
}

/// Builds the report of `estimate`: each λ̂ beside its bounds and diagnostics.
pub fn estimate_report(estimates: &[Estimate], options: &EstimateOptions) -> Report {
    format_notes(estimate::build_estimate_report(estimates, options), Message::to_string)
}

/// Builds the report of `table1`: the measured Table 1 beside the published one.
pub fn table1_report(table: &Table1) -> Report {
    format_notes(table1::build_table1_report(table), Message::to_string)
}

/// Builds the report of `gap`: the free energies and their slopes beside the theoretical values.
pub fn gap_report(gaps: &[Gap], options: &GapOptions) -> Report {
    format_notes(gap::build_gap_report(gaps, options), Message::to_string)
}

/// Builds the report of `select`: each criterion at each rank, and the chosen rank.
pub fn select_report(dataset: &Dataset, settings: &Settings, selection: &Selection) -> Report {
    format_notes(select::build_select_report(dataset, settings, selection), Message::to_string)
}

/// Builds the report of `fit` for a `factorisation` of `dataset`: its summary and its components.
pub fn fit_report(
    dataset: &Dataset,
    settings: &FitSettings,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> Report {
    format_notes(fit::build_fit_report(dataset, settings, factorisation, names), Message::to_string)
}

/// Adds the factors, intervals, draws and figures to a [`fit_report`], for writing to a directory.
pub fn with_fit_files(
    report: Report,
    dataset: &Dataset,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> Report {
    format_notes(fit::add_fit_files(report, dataset, factorisation, names), Message::to_string)
}
