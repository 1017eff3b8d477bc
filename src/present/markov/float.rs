//! The report of `markov` in floating point.

use super::{
    CONFIDENCE_LEVEL, TITLE, add_chain_settings, describe_blocked_entry, format_check_result,
    format_interval, list_solution_fields,
};
use crate::experiment::markov::{
    MultiStartSolutions, ROUNDING_TOLERANCE, Settings, Start, StepRecord, UpdateRun, choose_checkpoints,
};
use crate::present::cell::{Fields, nest_fields};
use nmf_report::files::npy_bytes;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// The max number of steps in the display table.
const MAX_TABLE_STEPS: usize = 20;
/// The max number of steps in a figure.
const MAX_PLOTTED_STEPS: usize = 300;

/// Lists the error, ratios and checks of the 1-based `step`. The results of the whole run are in the last
/// step's row.
fn list_step_fields(run: &UpdateRun, step: usize) -> Fields {
    let StepRecord { error, ratios, log_sigma_product } = run.steps[step - 1];
    let mut fields = vec![
        ("step", step.into()),
        ("error", error.into()),
        ("sigma", ratios.sigma().into()),
        ("log_sigma_product", log_sigma_product.into()),
        ("largest_ratio", ratios.max().into()),
        ("zero_ratio", ratios.max_at_zeros().into()),
        ("blocked", ratios.is_blocked().into()),
    ];
    if let Some(error) = run.refit_error {
        fields.push(("refit_error", (step == run.steps.len()).then_some(error).into()));
    }
    if let Some(solutions) = &run.solutions {
        let list_solutions =
            || (1..).zip(&solutions.0).map(list_solution_fields).map(nest_fields).collect::<Vec<_>>();
        fields.push(("starts", (step == run.steps.len()).then(list_solutions).into()));
    }
    if let Some(certificate) = run.certificates.get(step - 1) {
        fields.extend([
            ("checks", format_check_result(&certificate.list_failures())),
            ("deviation", certificate.deviation.into()),
        ]);
    }
    fields
}

/// Builds the display table for about `MAX_TABLE_STEPS` steps, which `choose_checkpoints` selects.
fn tabulate_steps(run: &UpdateRun) -> Table {
    let has_zeros = run.steps.iter().any(|step| step.ratios.max_at_zeros().is_some());
    let is_displayed = |key: &str| {
        !matches!(key, "blocked" | "refit_error" | "starts") && (has_zeros || key != "zero_ratio")
    };
    Table::of(choose_checkpoints(run.steps.len(), MAX_TABLE_STEPS), |step| {
        list_step_fields(run, step).into_iter().filter(|(key, _)| is_displayed(key)).collect()
    })
}

/// Plots `value` against the step number on a logarithmic axis, skipping steps where it is undefined.
fn plot_steps(
    run: &UpdateRun,
    name: &str,
    title: &str,
    y: PlotAxis,
    value: impl Fn(&StepRecord) -> Option<f64>,
) -> Figure {
    let point = |step: usize| Some(PlotPoint::new(step as f64, value(&run.steps[step - 1])?));
    let points = choose_checkpoints(run.steps.len(), MAX_PLOTTED_STEPS).into_iter().filter_map(point);
    let series = vec![Series::new("", SeriesStyle::Line, 0, points)];
    Figure {
        name: name.into(),
        title: title.into(),
        x: PlotAxis::logarithmic("step"),
        y,
        series,
        ..Figure::default()
    }
}

/// Adds a table of the solutions from random starts, and the rank correlation of Πσ with their errors.
fn add_solutions(mut report: Report, solutions: &MultiStartSolutions) -> Report {
    let table = Table::of((1..).zip(&solutions.0), list_solution_fields).with_caption(
        "Where random starts end. The distance is to the start with the least error, up to scaling and \
         permutation; it runs from 0 to 1.41.",
    );
    report.attachments.push(Table { name: "starts".into(), ..table.clone() });
    report.views.push(table);
    report.with_note(match solutions.estimate_correlation(CONFIDENCE_LEVEL) {
        Some(correlation) => format!(
            "Over these starts, the rank correlation of Πσ with the final error is {}, with a 95% interval. \
             It would be near 1 if Πσ predicted the error.",
            format_interval(correlation)
        ),
        None => "Whether Πσ predicts the error is not available: that takes five starts that differ in both."
            .into(),
    })
}

/// Builds the report of a run of at least one step, with the final W and H as .npy files.
pub fn build_markov_report(run: &UpdateRun, settings: &Settings) -> Report {
    let steps = run.steps.len();
    let last = run.steps[run.steps.len() - 1];
    let init = match settings.start {
        Start::Made { init, .. } => init.name(),
        Start::Given(_) => "given",
    };
    let mut report = Report::new("markov", TITLE, Table::of(1..=steps, |step| list_step_fields(run, step)))
        .with_setting("rank", run.factors.rank())
        .with_setting("iterations", steps)
        .with_setting("init", init)
        .with_note("σ is the second singular value of the chain of W's update. Πσ bounds that chain's mixing, not the error.");
    report.views = vec![tabulate_steps(run)];
    report.figures = vec![
        plot_steps(
            run,
            "error",
            "The error after each step",
            PlotAxis::logarithmic("‖X − WH‖²"),
            |step| Some(step.error),
        ),
        plot_steps(run, "sigma", "The product of σ", PlotAxis::linear("ln Πσ"), |step| {
            step.log_sigma_product
        }),
    ];
    for (name, factor) in [("markov-w.npy", &run.factors.u), ("markov-h.npy", &run.factors.v)] {
        let values = factor.as_standard_layout();
        report
            .files
            .push((name.into(), npy_bytes(factor.shape(), values.as_slice().expect("row-major order"))));
    }
    if steps > MAX_TABLE_STEPS {
        report = report.with_note(format!("JSON and CSV hold all {steps} steps."));
    }
    if let Some(ratio) = last.ratios.max_at_zeros().filter(|_| last.ratios.is_blocked()) {
        report = report.with_note(describe_blocked_entry(ratio.into()));
    }
    if let Some((epsilon, error)) = settings.gillis.zip(run.refit_error) {
        report = report.with_setting("preprocess", "gillis").with_setting("epsilon", epsilon).with_note(format!(
            "The errors are those on the preprocessed matrix. With W kept and H fitted again, the error on the \
             original is {}.",
            Cell::Real(error)
        ));
    }
    if let Some(chain) = &settings.certify {
        let failed = run.certificates.iter().filter(|step| !step.list_failures().is_empty()).count();
        report = add_chain_settings(report.with_setting("certify", true), chain).with_note(format!(
            "{} of {steps} steps pass every exact check, for W and for H, and lie within {ROUNDING_TOLERANCE:e} of the exact update.",
            steps - failed
        ));
    }
    match &run.solutions {
        Some(solutions) => add_solutions(report.with_setting("starts", solutions.0.len()), solutions),
        None => report,
    }
}
