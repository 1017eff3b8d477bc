//! The report of `gap`: the measured free energies and their slopes in ln n, beside the theoretical values.

use super::bounds;
use super::deviations::{TheoryComparison, describe_deviations};
use super::estimate::{MAX_CURVES, MODEL_KEYS, format_model_label, select_titled_fields};
use crate::experiment::Position;
use crate::experiment::gap::{FreeEnergies, Gap, GapOptions};
use crate::present::cell::{Fields, ToCell};
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::statistics::Measured;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// Lists the exact coefficients, the measured slopes, and the free energies at each sample size.
fn list_gap_fields(gap: &Gap) -> Fields {
    let slope = |part: fn(FreeEnergies) -> f64| gap.slopes.map(part).into();
    let curve = |part: fn(&FreeEnergies) -> f64| {
        gap.free_energies.iter().map(|(_, energies_at_n)| part(energies_at_n)).collect::<Vec<_>>().into()
    };
    let [vb_against_bounds, bayes_against_bounds] = gap.compare_with_bounds();
    let [vb_against_generic, bayes_against_generic] = gap.compare_with_generic();
    let mut fields = bounds::list_coefficient_fields(&gap.model, &gap.coefficients);
    fields.extend([
        ("vb_slope", slope(|slopes| slopes.variational.value)),
        ("bayes_slope", slope(|slopes| slopes.bayes.value)),
        ("gap_slope", slope(|slopes| slopes.gap.value)),
        ("std_error", slope(|slopes| slopes.gap.error)),
        ("reliable", gap.is_reliable().into()),
        ("spare_on", gap.redundant_active.into()),
        ("n", gap.free_energies.iter().map(|grid_point| grid_point.0).collect::<Vec<_>>().into()),
        ("vb_free_energy", curve(|energies_at_n| energies_at_n.variational.value)),
        ("bayes_free_energy", curve(|energies_at_n| energies_at_n.bayes.value)),
        ("bayes_std_error", curve(|energies_at_n| energies_at_n.bayes.error)),
        ("gap", curve(|energies_at_n| energies_at_n.gap.value)),
        ("vb_against_bounds", vb_against_bounds.map(Position::name).into()),
        ("vb_against_generic", vb_against_generic.map(Position::name).into()),
        ("bayes_against_bounds", bayes_against_bounds.map(Position::name).into()),
        ("bayes_against_generic", bayes_against_generic.map(Position::name).into()),
    ]);
    fields
}

/// Pairs the slopes of F̄_n and F_n with their limits. A single sample size has no slopes.
fn compare_with_theory(gap: &Gap) -> Vec<TheoryComparison<'_>> {
    let Some(slopes) = gap.slopes else { return Vec::new() };
    let coefficients = &gap.coefficients;
    let [vb_against_bounds, bayes_against_bounds] = gap.compare_with_bounds();
    let [vb_against_generic, bayes_against_generic] = gap.compare_with_generic();
    vec![
        TheoryComparison {
            label: format!("the slope of F̄ at {}", format_model_label(&gap.model)),
            measured: slopes.variational,
            proved: (&coefficients.vb_slope, vb_against_bounds),
            generic: (&coefficients.generic.vb_slope, vb_against_generic),
        },
        TheoryComparison {
            label: format!("the slope of F at {}", format_model_label(&gap.model)),
            measured: slopes.bayes,
            proved: (&coefficients.lambda, bayes_against_bounds),
            generic: (&coefficients.generic.lambda, bayes_against_generic),
        },
    ]
}

/// Formats `value` with its standard error, or rounded to two decimals if that error is zero.
fn format_measurement(value: Measured) -> Cell {
    if value.error > 0.0 { value.to_cell() } else { round_to_hundredths(value.value) }
}

fn round_to_hundredths(value: f64) -> Cell {
    ((value * 100.0).round() / 100.0).into()
}

/// Lists the model's sizes, prior shapes and prior rates under their display titles.
fn list_prior_cells(gap: &Gap) -> Fields {
    let keys = [&MODEL_KEYS[..], &["theta_u", "theta_v"]].concat();
    select_titled_fields(bounds::list_coefficient_fields(&gap.model, &gap.coefficients), &keys)
}

/// Returns `value`, a coefficient from the paper, if the truth of `gap` has positive factors as the paper assumes.
fn filter_applicable<'a>(gap: &Gap, value: &'a Rational) -> Option<&'a Rational> {
    gap.coefficients.positive_factors.then_some(value)
}

/// Tabulates each measured slope beside its limit and the paper's value.
pub fn tabulate_slopes(gaps: &[Gap]) -> Table {
    let table = Table::of(gaps, |gap| {
        let coefficients = &gap.coefficients;
        let slope = |part: fn(FreeEnergies) -> Measured| gap.slopes.map(part).map(format_measurement).into();
        let mut row = list_prior_cells(gap);
        row.extend([
            ("F̄ slope", slope(|slopes| slopes.variational)),
            ("F̄ limit", coefficients.vb_slope.to_cell()),
            ("λ_vb", filter_applicable(gap, &coefficients.lambda_vb).into()),
            ("F slope", slope(|slopes| slopes.bayes)),
            ("λ", coefficients.lambda.to_cell()),
            ("λ̄", filter_applicable(gap, &coefficients.lambda_upper).into()),
            ("gap slope", slope(|slopes| slopes.gap)),
            ("gap limit", coefficients.gap_slope.to_cell()),
            ("λ̲", filter_applicable(gap, &coefficients.gap_lower).into()),
        ]);
        row
    });
    table.with_caption(
        "Slopes in ln n: each measured one, then its limit for this truth, then the paper's value",
    )
}

/// Tabulates F̄ₙ − nSₙ, Fₙ − nSₙ and the gap F̄ₙ − Fₙ for each model and n. The last two columns subtract from the
/// gap λ̲ ln n (if the true factors are positive) and the exact gap slope times ln n (if that slope is known).
pub fn tabulate_free_energies(gaps: &[Gap]) -> Table {
    let rows = gaps.iter().flat_map(|gap| gap.free_energies.iter().map(move |grid_point| (gap, grid_point)));
    let table = Table::of(rows, |(gap, &(n, energies_at_n))| {
        let corrected =
            |slope| round_to_hundredths(Gap::compute_corrected_error((n, energies_at_n), slope).value);
        let mut row = list_prior_cells(gap);
        row.extend([
            ("n", n.into()),
            ("F̄ − nS", format_measurement(energies_at_n.variational)),
            ("F − nS", format_measurement(energies_at_n.bayes)),
            ("F̄ − F", format_measurement(energies_at_n.gap)),
            ("less λ̲ ln n", filter_applicable(gap, &gap.coefficients.gap_lower).map(corrected).into()),
            ("less exact", gap.coefficients.gap_slope.exact().map(corrected).into()),
        ]);
        row
    });
    table.with_caption("Free energies. The last two columns are what is left of F̄ − F after the printed and the exact correction")
}

/// Plots the two free energies against n, and their gap. Returns no figure for more than [`MAX_CURVES`]
/// models or a single sample size.
pub fn plot_free_energies(gaps: &[Gap]) -> Vec<Figure> {
    if gaps.len() > MAX_CURVES || gaps.iter().any(|gap| gap.slopes.is_none() || gap.free_energies.is_empty())
    {
        return Vec::new();
    }
    let mut energies = Vec::new();
    let mut errors = Vec::new();
    for (colour, gap) in gaps.iter().enumerate() {
        let points = |part: fn(&FreeEnergies) -> Measured| {
            gap.free_energies.iter().map(move |(n, energies_at_n)| {
                PlotPoint::with_error(*n as f64, part(energies_at_n).value, 2.0 * part(energies_at_n).error)
            })
        };
        energies.push(Series::new(
            format_model_label(&gap.model),
            SeriesStyle::LineAndPoints,
            colour,
            points(|energies_at_n| energies_at_n.bayes),
        ));
        energies.push(Series::new(
            "",
            SeriesStyle::Dashed,
            colour,
            points(|energies_at_n| energies_at_n.variational),
        ));
        errors.push(Series::new(
            format_model_label(&gap.model),
            SeriesStyle::LineAndPoints,
            colour,
            points(|energies_at_n| energies_at_n.gap),
        ));
        let Some(lower) = filter_applicable(gap, &gap.coefficients.gap_lower) else { continue };
        let first = gap.free_energies[0].0 as f64;
        let start = gap.free_energies[0].1.gap.value;
        let line = |n: f64| PlotPoint::new(n, start + to_f64(lower) * (n / first).ln());
        errors.push(Series::new(
            "",
            SeriesStyle::Dashed,
            colour,
            gap.free_energies.iter().map(|grid_point| line(grid_point.0 as f64)),
        ));
    }
    let figure = |name: &str, title: &str, y: &str, caption: &str, series| Figure {
        name: name.into(),
        title: title.into(),
        caption: caption.into(),
        x: PlotAxis::logarithmic("sample size n"),
        y: PlotAxis::linear(y),
        series,
    };
    vec![
        figure(
            "gap-free-energies",
            "The two free energies",
            "free energy − nSₙ (nats)",
            "Points are Fₙ with two standard errors; dashed lines are F̄ₙ.",
            energies,
        ),
        figure(
            "gap-approximation-error",
            "The variational approximation error",
            "F̄ₙ − Fₙ (nats)",
            "Points have two standard errors. Dashed lines grow as λ̲ ln n from the first point: by Theorem 3.3 no curve could fall ever further below its line.",
            errors,
        ),
    ]
}

/// Plots `points`, each a model and whether a redundant component is active, in the (φ_U, φ_V) plane. Draws the
/// paper's phase boundary, a + b = (M + N)/2, and this project's, min(a, b) = (M + N)/2. Returns `None` if `points`
/// is empty, the models differ in their sizes, or H = H0.
pub fn plot_phase_diagram(points: &[(Model, bool)]) -> Option<Figure> {
    let sizes = points.first()?.0.sizes();
    if sizes.rank == sizes.true_rank || points.iter().any(|(model, _)| model.sizes() != sizes) {
        return None;
    }
    let locate =
        |model: &Model| PlotPoint::new(to_f64(&model.prior_u().shape), to_f64(&model.prior_v().shape));
    // Mφ_U and Nφ_V reach (M + N)/2 at the shapes x and y.
    let half = (sizes.rows + sizes.cols) as f64 / 2.0;
    let (x, y) = (half / sizes.rows as f64, half / sizes.cols as f64);
    let axis_limit = points
        .iter()
        .map(|(model, _)| locate(model))
        .fold(2.0 * x.max(y), |limit, point| limit.max(point.x).max(point.y));
    let measured = |is_active: bool| {
        points.iter().filter(move |point| point.1 == is_active).map(|point| locate(&point.0))
    };
    let series = vec![
        Series::new(
            "printed phase line",
            SeriesStyle::Dashed,
            2,
            [PlotPoint::new(0.0, y), PlotPoint::new(x, 0.0)],
        ),
        Series::new(
            "sharp phase line",
            SeriesStyle::Line,
            3,
            [PlotPoint::new(x, axis_limit), PlotPoint::new(x, y), PlotPoint::new(axis_limit, y)],
        ),
        Series::new("redundant component inactive", SeriesStyle::Points, 0, measured(false)),
        Series::new("redundant component active", SeriesStyle::Points, 1, measured(true)),
    ];
    Some(Figure {
        name: "gap-phase-diagram".into(),
        title: "The phases of variational Bayes".into(),
        caption: "Each point is the minimum of F̄ₙ at the largest n. Theorem 2.1 has redundant components active above the dashed line; the sharp coefficient has them active only beyond the solid corner.".into(),
        x: PlotAxis::linear("prior shape φ_U"),
        y: PlotAxis::linear("prior shape φ_V"),
        series: series.into_iter().filter(|series| !series.points.is_empty()).collect(),
    })
}

/// Builds the `gap` report: one result row per model, the settings in `options`, the display tables and the figures.
/// Adds notes on assumptions about the truth, deviations from theory, and unconverged Monte Carlo runs.
pub fn build_gap_report(gaps: &[Gap], options: &GapOptions) -> Report {
    let mut report = Report::new("gap", "The variational approximation error", Table::of(gaps, list_gap_fields))
        .with_setting("n", options.sample_sizes.clone())
        .with_setting("simulate", options.simulations.is_some())
        .with_setting("replicates", options.simulations)
        .with_setting("std_error", options.std_error)
        .with_setting("effort", options.effort)
        .with_note("The slope of F tends to λ − (m − 1)/ln n. The limits are this project's own, and unrefereed; that of F̄ is for Cemgil's mean field only.");
    report.notes.extend(bounds::describe_truth_assumptions(gaps.iter().map(|gap| &gap.coefficients)));
    report.notes.extend(describe_deviations(&Vec::from_iter(gaps.iter().flat_map(compare_with_theory))));
    let unreliable: Vec<_> =
        gaps.iter().filter(|gap| !gap.is_reliable()).map(|gap| format_model_label(&gap.model)).collect();
    if !unreliable.is_empty() {
        report.notes.push(format!(
            "UNRELIABLE: Monte Carlo did not converge, so F is likely too high, at {}. Raise ⟦effort⟧.",
            unreliable.join("; ")
        ));
    }
    report.views = vec![tabulate_slopes(gaps), tabulate_free_energies(gaps)];
    report.views.extend(bounds::tabulate_generic(gaps.iter().map(|gap| (&gap.model, &gap.coefficients))));
    report.figures = plot_free_energies(gaps);
    // Both phase lines assume positive factors.
    let positive = gaps.iter().filter(|gap| gap.coefficients.positive_factors);
    report.figures.extend(plot_phase_diagram(
        &positive.map(|gap| (gap.model.clone(), gap.redundant_active)).collect::<Vec<_>>(),
    ));
    report
}
