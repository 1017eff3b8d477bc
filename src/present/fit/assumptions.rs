//! The settings and notes on the data, the prior and the likelihood, which `fit` and `select` share.

use crate::experiment::fit::{CountAssumptions, PriorChoice, Support};
use crate::present::cell::Fields;
use nmf_input::Dataset;
use nmf_numeric::dispersion::Noise;
use nmf_report::{Cell, Report};

/// Adds the prior's shapes and the rates that were given.
pub fn add_prior_settings(report: Report, PriorChoice { shapes, rates }: &PriorChoice) -> Report {
    let report = report.with_setting("phi_u", &shapes[0]).with_setting("phi_v", &shapes[1]);
    report.with_setting("theta_u", rates[0]).with_setting("theta_v", rates[1])
}

/// Explains why least squares was selected automatically.
pub fn explain_least_squares_choice(dataset: &Dataset) -> String {
    dataset.first_non_count().map_or_else(
        || "The entries are integers, but vary less than counts can, as ratings do. ⟦likelihood poisson⟧ takes them as counts.".into(),
        |entry| format!("The data are not counts: {entry}."),
    )
}

/// Adds the shape and total of the data, and notes on excluded and missing cells. `uncovered_row_count` is
/// the number of excluded rows that are not empty.
pub fn add_data_summary(
    report: Report,
    dataset: &Dataset,
    support: &Support,
    uncovered_row_count: usize,
) -> Report {
    let (rows, cols) = support.shape;
    let (excluded_rows, empty_cols) = support.count_excluded();
    let empty_rows = excluded_rows - uncovered_row_count;
    let report =
        report.with_setting("input", dataset.hash()).with_setting("rows", rows).with_setting("cols", cols);
    let report = report.with_setting("n", dataset.n).with_setting("total", dataset.matrix.total());
    let mut report = report
        .with_setting("empty_rows", empty_rows)
        .with_setting("empty_cols", empty_cols)
        .with_setting("missing", dataset.missing());
    if empty_rows + empty_cols > 0 {
        let unobserved_note =
            " That includes any that were never observed, whose zeros in the factors predict nothing.";
        let unobserved_note = if dataset.missing() > 0 { unobserved_note } else { "" };
        report = report.with_note(format!(
            "Excluded as empty: {empty_rows} of {rows} rows and {empty_cols} of {cols} columns.{unobserved_note}"
        ));
    }
    if dataset.missing() > 0 {
        report = report.with_note(format!(
            "{} missing cells are left out of the fit; UV predicts them.",
            dataset.missing()
        ));
    }
    report
}

/// Adds the likelihood, its estimated dispersion, the low-count rows and columns, and the scaling of the
/// prior.
pub fn add_count_assumptions(report: Report, choice: &PriorChoice, assumptions: &CountAssumptions) -> Report {
    let mut report =
        add_prior_settings(report, choice).with_setting("likelihood", assumptions.noise.law().name());
    report = report
        .with_setting("light_rows", assumptions.low_count_excluded.0)
        .with_setting("light_cols", assumptions.low_count_excluded.1);
    let (rows, cols) = assumptions.low_count_excluded;
    if rows + cols > 0 {
        report = report.with_note(format!(
            "Nearly empty, and so excluded from estimating the components: {rows} rows and {cols} columns."
        ));
    }
    let variance = match assumptions.noise {
        Noise::Poisson => None,
        Noise::Linear { factor } => Some(format!("{} · mean", Cell::Real(factor))),
        Noise::Quadratic { size } => Some(format!("mean + mean²/{}", Cell::Real(size))),
    };
    report.notes.extend(variance.map(|variance| format!(
        "The counts are taken to vary more than Poisson counts do: they are negative binomial, with the estimated variance {variance}. \
         ⟦likelihood poisson⟧ gives the papers' model."
    )));
    if choice.rates.iter().any(Option::is_none) {
        let scaled_axes = match assumptions.has_prior_scales {
            [true, true] => Some("row's and column's"),
            [true, false] => Some("row's"),
            [false, true] => Some("column's"),
            [false, false] => None,
        };
        let scale_note = scaled_axes.map_or_else(String::new, |axes| {
            format!(" Each {axes} prior mean is in proportion to its total, as the totals differ widely.")
        });
        report = report.with_note(format!(
            "The prior is scaled to the data: a rate θ that was not given makes the prior mean of an entry of UV, \
             H φ_U φ_V/(θ_U θ_V), the mean entry of one matrix.{scale_note}"
        ));
    }
    report
}

/// Lists the prior rates, the likelihood and its dispersion parameter. All are unknown for a least-squares
/// fit.
pub fn list_assumption_fields(assumptions: Option<&CountAssumptions>) -> Fields {
    let (factor, size) = match assumptions.map(|assumptions| assumptions.noise) {
        Some(Noise::Linear { factor }) => (Some(factor), None),
        Some(Noise::Quadratic { size }) => (None, Some(size)),
        _ => (None, None),
    };
    vec![
        ("theta_u", assumptions.map(|assumptions| assumptions.prior.u().rate).into()),
        ("theta_v", assumptions.map(|assumptions| assumptions.prior.v().rate).into()),
        ("likelihood", assumptions.map(|assumptions| assumptions.noise.law().name()).into()),
        ("variance_factor", factor.into()),
        ("size", size.into()),
    ]
}
