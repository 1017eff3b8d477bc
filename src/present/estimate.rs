//! The report of `estimate`: each estimate of λ beside its bounds and convergence diagnostics.

use super::bounds;
use super::deviations::{TheoryComparison, describe_deviations};
use crate::experiment::Position;
use crate::experiment::estimate::{Estimate, EstimateOptions};
use crate::present::cell::{Fields, ToCell};
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_proof::coefficients::Coefficients;
use nmf_report::{Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// The significance level of the one-sided test of λ̂ ≤ λ̄ in each row.
const LEVEL: f64 = 0.001;
/// More curves than this make a figure unreadable.
pub const MAX_CURVES: usize = 6;

/// Returns the paper's bound λ̄ if its hypotheses hold, and otherwise the best upper bound for this truth.
fn get_tested_bound(coefficients: &Coefficients) -> &Rational {
    if coefficients.positive_factors { &coefficients.lambda_upper } else { coefficients.best_upper() }
}

/// Returns `supported` if λ̂ passes the test against `get_tested_bound`, and `None` if the chains did not converge.
/// Otherwise it returns `undecided`: λ is a limit, so an excess at finite n refutes nothing.
fn evaluate_bound(estimate: &Estimate) -> Option<&'static str> {
    let supported = estimate.exceeds(get_tested_bound(&estimate.coefficients), LEVEL) == Some(false);
    estimate.converged().then_some(if supported { "supported" } else { "undecided" })
}

/// Lists the exact coefficients, then the estimate, its diagnostics and its verdict.
pub fn list_estimate_fields(estimate: &Estimate) -> Fields {
    let Estimate { setting, diagnostics, .. } = estimate;
    let mut fields = bounds::list_coefficient_fields(&setting.model, &estimate.coefficients);
    fields.extend([
        ("n", setting.n.into()),
        ("likelihood", setting.likelihood.name().into()),
        ("estimator", estimate.estimator.name().into()),
        ("replicates", estimate.values.len().into()),
        ("lambda_hat", estimate.lambda_hat.value.into()),
        ("std_error", estimate.lambda_hat.error.into()),
        ("max_rhat", diagnostics.map(|diagnostics| diagnostics.max_rhat).into()),
        ("min_ess", diagnostics.map(|diagnostics| diagnostics.min_ess).into()),
        ("sweeps", estimate.sweeps.into()),
        ("converged", estimate.converged().into()),
        ("verdict", evaluate_bound(estimate).into()),
    ]);
    fields
}

/// Keeps the fields in `keys`, and replaces their keys by display titles.
pub fn select_titled_fields(fields: Fields, keys: &[&str]) -> Fields {
    fields
        .into_iter()
        .filter(|(key, _)| keys.contains(key))
        .map(|(key, cell)| (bounds::get_column_title(key), cell))
        .collect()
}

/// The keys that identify a model.
pub const MODEL_KEYS: [&str; 6] = ["rows", "cols", "rank", "true_rank", "phi_u", "phi_v"];

/// Builds the display table, with one row per estimate. The prior rates and the likelihood appear only if they vary.
pub fn tabulate_estimates<'a>(estimates: impl IntoIterator<Item = &'a Estimate> + Clone) -> Table {
    let varies = |key: &str| {
        let mut cells =
            estimates.clone().into_iter().flat_map(list_estimate_fields).filter(|field| field.0 == key);
        cells.next().is_some_and(|first| cells.any(|other| other != first))
    };
    let mut keys = [&MODEL_KEYS[..], &["lambda_upper", "lambda_sharp", "n", "estimator"]].concat();
    let printed = estimates.clone().into_iter().all(|estimate| estimate.coefficients.positive_factors);
    keys.extend(["theta_u", "theta_v", "likelihood"].into_iter().filter(|key| varies(key)));
    Table::of(estimates.clone(), |estimate| {
        let mut row = select_titled_fields(list_estimate_fields(estimate), &keys);
        row.extend([
            ("λ", estimate.coefficients.lambda.to_cell()),
            ("λ̂", estimate.lambda_hat.to_cell()),
            ("R-hat", estimate.diagnostics.map(|diagnostics| format!("{:.3}", diagnostics.max_rhat)).into()),
            ("ESS", estimate.diagnostics.map(|diagnostics| diagnostics.min_ess as usize).into()),
            (
                if printed { "λ̂ ≤ λ̄" } else { "λ̂ ≤ bound" },
                evaluate_bound(estimate).unwrap_or("not converged").into(),
            ),
        ]);
        row
    })
}

/// Formats a model for a legend. The sizes are omitted if they are those of Table 1.
pub fn format_model_label(model: &Model) -> String {
    let sizes = model.sizes();
    let u = &model.prior_u().shape;
    let v = &model.prior_v().shape;
    let shapes = if u == v { format!("φ = {u}") } else { format!("φ = ({u}, {v})") };
    if sizes == crate::experiment::table1::SIZES {
        return shapes;
    }
    format!("{}×{}, H = {}, H0 = {}, {shapes}", sizes.rows, sizes.cols, sizes.rank, sizes.true_rank)
}

/// Plots λ̂ against n, if there are at most [`MAX_CURVES`] models and each has several sample sizes.
pub fn plot_estimates(estimates: &[Estimate]) -> Option<Figure> {
    let curves: Vec<_> = estimates.chunk_by(|a, b| a.setting.model == b.setting.model).collect();
    if curves.len() > MAX_CURVES || curves.iter().any(|curve| curve.len() < 2) {
        return None;
    }
    let mut series = Vec::new();
    for (colour, curve) in curves.into_iter().enumerate() {
        let point = |estimate: &Estimate| {
            PlotPoint::with_error(
                estimate.setting.n as f64,
                estimate.lambda_hat.value,
                2.0 * estimate.lambda_hat.error,
            )
        };
        let horizontal_line = |bound: &Rational| {
            curve
                .iter()
                .map(|estimate| PlotPoint::new(estimate.setting.n as f64, to_f64(bound)))
                .collect::<Vec<_>>()
        };
        let coefficients = &curve[0].coefficients;
        series.push(Series::new(
            format_model_label(&curve[0].setting.model),
            SeriesStyle::Points,
            colour,
            curve.iter().map(point),
        ));
        if coefficients.positive_factors {
            series.push(Series::new(
                "",
                SeriesStyle::Dashed,
                colour,
                horizontal_line(&coefficients.lambda_upper),
            ));
        }
        series.push(Series::new("", SeriesStyle::Line, colour, horizontal_line(coefficients.best_upper())));
    }
    Some(Figure {
        name: "lambda-against-n".into(),
        title: "The estimate against n".into(),
        caption: "Points are λ̂ with two standard errors. Dashed lines are the printed bound λ̄, and solid lines the exact λ, or else the best bound on it.".into(),
        x: PlotAxis::logarithmic("sample size n"),
        y: PlotAxis::linear("learning coefficient"),
        series,
    })
}

/// Pairs λ̂ with its proved bounds and its generic value.
fn compare_with_theory(estimate: &Estimate) -> TheoryComparison<'_> {
    TheoryComparison {
        label: format!("λ̂ at {}, n = {:e}", format_model_label(&estimate.setting.model), estimate.setting.n),
        measured: estimate.lambda_hat,
        proved: (&estimate.coefficients.lambda, estimate.compare_with_bounds()),
        generic: (&estimate.coefficients.generic.lambda, estimate.compare_with_generic()),
    }
}

/// Adds `options` to the report's settings, and notes on non-convergence and on deviations from the theory.
pub fn annotate_report<'a>(
    report: Report,
    estimates: impl Iterator<Item = &'a Estimate> + Clone,
    options: &EstimateOptions,
) -> Report {
    let mut report = report
        .with_setting("replicates", options.replicates)
        .with_setting("std_error", options.std_error)
        .with_setting("estimator", options.estimator.map_or("auto", |estimator| estimator.name()))
        .with_setting("protocol", options.protocol.name())
        .with_setting("length", options.length)
        .with_setting("effort", options.effort)
        .with_setting("normal_limit", options.normal_limit);
    let mut note = |applies: fn(&Estimate) -> bool, note: String| {
        report.notes.extend(estimates.clone().any(applies).then_some(note))
    };
    note(
        |estimate| !estimate.converged(),
        format!(
            "Some chains did not converge (R-hat above {} or ESS below {}). Those rows have no verdict, and their λ̂ may be biased; ⟦effort⟧ lets them run longer.",
            Diagnostics::MAX_RHAT,
            Diagnostics::MIN_ESS
        ),
    );
    note(
        |estimate| estimate.rejoined > 0,
        "Some chains were trapped in a mode of higher loss, and were restarted from the others. λ̂ is that of the mode of lowest loss, which holds the mass as n grows.".into(),
    );
    note(
        |estimate| evaluate_bound(estimate) == Some("undecided"),
        format!(
            "In the `undecided` rows λ̂ lies above the bound at the level {LEVEL}, or is too uncertain to tell. λ is a limit, so try a larger ⟦n⟧, or more ⟦replicates⟧."
        ),
    );
    report.notes.extend(describe_deviations(&Vec::from_iter(estimates.clone().map(compare_with_theory))));
    report.notes.extend(bounds::describe_truth_assumptions(estimates.map(|estimate| &estimate.coefficients)));
    report
}

/// Lists the fields that only `estimate` reports: the WBIC estimate, the singular fluctuation ν̂, and the
/// comparisons with the theory.
fn list_secondary_fields(estimate: &Estimate) -> Fields {
    vec![
        ("lambda_wbic", estimate.wbic.map(|wbic| wbic.value).into()),
        ("lambda_wbic_std_error", estimate.wbic.map(|wbic| wbic.error).into()),
        ("nu_hat", estimate.nu_hat.value.into()),
        ("nu_std_error", estimate.nu_hat.error.into()),
        ("rejoined", estimate.rejoined.into()),
        ("against_bounds", estimate.compare_with_bounds().map(Position::name).into()),
        ("against_generic", estimate.compare_with_generic().map(Position::name).into()),
    ]
}

/// Builds the display table of the WBIC estimate and ν̂.
fn tabulate_secondary_estimates(estimates: &[Estimate]) -> Table {
    let keys = [&MODEL_KEYS[..], &["n"]].concat();
    let table = Table::of(estimates, |estimate| {
        let mut row = select_titled_fields(list_estimate_fields(estimate), &keys);
        row.extend([("λ̂ by WBIC", estimate.wbic.to_cell()), ("ν̂", estimate.nu_hat.to_cell())]);
        row
    });
    table.with_caption("A second estimate of λ, and the singular fluctuation ν")
}

/// Builds the results, the display tables and the figure.
pub fn build_estimate_report(estimates: &[Estimate], options: &EstimateOptions) -> Report {
    let results = Table::of(estimates, |estimate| {
        [list_estimate_fields(estimate), list_secondary_fields(estimate)].concat()
    });
    let mut report = Report::new("estimate", "Estimated learning coefficients", results)
        .with_setting("wbic", options.wbic);
    report.views.push(tabulate_estimates(estimates));
    report.views.push(tabulate_secondary_estimates(estimates));
    let theory = estimates.iter().map(|estimate| (&estimate.setting.model, &estimate.coefficients));
    report.views.extend(bounds::tabulate_generic(theory));
    if options.wbic && estimates.iter().any(|estimate| estimate.converged() && estimate.wbic.is_none()) {
        report.notes.push(
            "Some rows have no estimate by WBIC: it needs n ≥ 3, and tempered chains that converge.".into(),
        );
    }
    report.figures.extend(plot_estimates(estimates));
    annotate_report(report, estimates.iter(), options)
}
