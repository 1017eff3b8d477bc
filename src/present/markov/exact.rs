//! The report of `markov` in exact rationals.

use super::{TITLE, add_chain_settings, describe_blocked_entry, format_check_result};
use crate::experiment::markov::{ExactRun, ExactStep};
use crate::present::cell::Fields;
use ndarray::Array2;
use nmf_exact::rational::{Rational, integer, to_f64};
use nmf_exact::soules::{MixingBound, ZeroRatio};
use nmf_report::{Cell, Report, Table, TableColumn};

/// The max number of states for which the first transition matrix is displayed.
const MAX_DISPLAYED_STATES: usize = 8;

/// Formats the exact fraction if its numerator and denominator total at most 64 bits, and otherwise a decimal
/// approximation.
fn format_fraction(value: &Rational) -> Cell {
    if value.numer().bits() + value.denom().bits() <= 64 {
        value.into()
    } else {
        format!("≈ {}", Cell::Real(to_f64(value))).into()
    }
}

/// Converts a matrix to a cell, as a list of rows.
fn format_matrix(matrix: &Array2<Rational>) -> Cell {
    matrix.rows().into_iter().map(|row| row.to_vec()).collect::<Vec<_>>().into()
}

/// Whether a zero of W has an update ratio above 1, so that the point is not stationary.
fn is_blocked(step: &ExactStep) -> bool {
    step.w_update.max_ratio_at_zeros > Some(ZeroRatio::Finite(integer(1)))
}

/// Lists the ratios, transition matrix, checks and iterates of one step. States are 1-based column-major
/// indices of W.
fn list_step_fields((number, step): (usize, &ExactStep)) -> Fields {
    let ExactStep { w_update, h_update, w_transition, .. } = step;
    let zero_ratio = match &w_update.max_ratio_at_zeros {
        Some(ZeroRatio::Finite(ratio)) => ratio.into(),
        _ => Cell::Unknown,
    };
    let states: Vec<usize> =
        w_update.states.iter().map(|(i, j)| j * w_update.before.nrows() + i + 1).collect();
    vec![
        ("step", number.into()),
        ("error", (&h_update.error_after).into()),
        ("sigma", w_update.sigma().into()),
        ("largest_ratio", w_update.max_ratio().into()),
        ("zero_ratio", zero_ratio),
        ("blocked", is_blocked(step).into()),
        ("checks", format_check_result(&step.list_failures())),
        ("ratios", w_update.ratios.t().into_iter().collect::<Vec<_>>().into()),
        ("states", states.into()),
        ("law", w_transition.as_ref().map(|chain_step| chain_step.basis.stationary_distribution()).into()),
        (
            "transition",
            w_transition.as_ref().map(|chain_step| format_matrix(&chain_step.transition.entries())).into(),
        ),
        ("w", format_matrix(&w_update.after)),
        ("h", format_matrix(&h_update.after)),
    ]
}

/// Tabulates the transition matrix of W's update with the ratios and the stationary distribution; `None` if the
/// update has no chain, or more than `MAX_DISPLAYED_STATES` states.
fn tabulate_transition_matrix(step: &ExactStep) -> Option<Table> {
    let chain_step = step
        .w_transition
        .as_ref()
        .filter(|chain_step| chain_step.basis.state_count() <= MAX_DISPLAYED_STATES)?;
    let entries = chain_step.transition.entries();
    let distribution = chain_step.basis.stationary_distribution();
    let name = |&(i, j): &(usize, usize)| format!("W({},{})", i + 1, j + 1);
    let titles =
        ["state", "ratio", "π"].map(String::from).into_iter().chain(step.w_update.states.iter().map(name));
    let row = |(state, index): (usize, &(usize, usize))| {
        let numbers =
            [&step.w_update.ratios[*index], &distribution[state]].into_iter().chain(entries.row(state));
        std::iter::once(name(index).into()).chain(numbers.map(format_fraction)).collect()
    };
    Some(Table {
        caption: "The transition matrix of W's first update.".into(),
        columns: titles.map(|title| TableColumn { key: title.clone(), title }).collect(),
        rows: step.w_update.states.iter().enumerate().map(row).collect(),
        ..Table::default()
    })
}

/// Builds the report of a run of at least one step. `init` is the name of the initialisation.
pub fn build_exact_markov_report(run: &ExactRun, init: &str) -> Report {
    let first = &run.steps[0];
    let last = &run.steps[run.steps.len() - 1];
    let report = Report::new("markov", TITLE, Table::of((1..).zip(&run.steps), list_step_fields))
        .with_setting("rank", first.w_update.before.ncols())
        .with_setting("iterations", run.steps.len())
        .with_setting("init", init)
        .with_setting("exact", true)
        .with_setting("w0", format_matrix(&first.w_update.before))
        .with_setting("h0", format_matrix(&first.h_update.before));
    let mut report = add_chain_settings(report, &run.chain).with_note(
        "Checked with no tolerance, for W and for H: S is non-negative, stochastic and reversible; its spectrum \
         is the ratios over the largest; it is similar to a Soules matrix; it and the absorbing chain give the \
         next iterate; the error does not rise. JSON and CSV hold every fraction in full.",
    );
    let steps = Table::of((1usize..).zip(&run.steps), |(number, step)| {
        vec![
            ("step", number.into()),
            ("error", format_fraction(&step.h_update.error_after)),
            ("sigma", step.w_update.sigma().as_ref().map(format_fraction).into()),
            ("largest_ratio", step.w_update.max_ratio().map(format_fraction).into()),
            ("states", step.w_update.states.len().into()),
            ("checks", format_check_result(&step.list_failures())),
        ]
    });
    report.views = std::iter::once(steps).chain(tabulate_transition_matrix(first)).collect();
    if let Some(ratio) = last.w_update.max_ratio_at_zeros.as_ref().filter(|_| is_blocked(last)) {
        report = report.with_note(describe_blocked_entry(match ratio {
            ZeroRatio::Finite(ratio) => format_fraction(ratio),
            ZeroRatio::Infinite => f64::INFINITY.into(),
        }));
    }
    report.with_note(match &run.mixing {
        Some(states) if states.iter().all(MixingBound::holds) => {
            "The corrected corollary holds from every state of W's chain."
        }
        Some(_) => "The corrected corollary FAILS for W's chain.",
        None => "The corollary does not apply: the steps of W's chain do not all have the same states.",
    })
}
