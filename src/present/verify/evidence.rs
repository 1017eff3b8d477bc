//! The tables and figures behind a finding.

use super::commands;
use crate::claims::Evidence;
use crate::experiment::estimate::Estimate;
use crate::experiment::markov::ExactRun;
use crate::present::{calibration, estimate, gap, poster, survey, table1};
use ndarray::Array2;
use nmf_exact::model::{GammaPrior, Model};
use nmf_exact::rational::{Rational, ratio, to_f64};
use nmf_proof::coefficients::Coefficients;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Series, SeriesStyle, Table};

/// Builds the tables and figures that show `evidence`.
pub(super) fn render_evidence(evidence: &Evidence) -> (Vec<Table>, Vec<Figure>) {
    match evidence {
        Evidence::Table1(entries) => {
            (vec![table1::tabulate_entries(entries)], vec![table1::plot_entries(entries)])
        }
        Evidence::Estimates(estimates) => {
            (Vec::new(), estimate::plot_estimates(estimates).into_iter().collect())
        }
        Evidence::ShapeCurve(estimates) => (Vec::new(), vec![plot_shape_curve(estimates)]),
        Evidence::Survey(rows) => (Vec::new(), vec![survey::plot_residuals(rows)]),
        Evidence::Gaps(gaps) => (vec![gap::tabulate_slopes(gaps)], gap::plot_free_energies(gaps)),
        Evidence::Corrections(gaps) => (vec![gap::tabulate_free_energies(gaps)], Vec::new()),
        Evidence::Phases(points) => (Vec::new(), gap::plot_phase_diagram(points).into_iter().collect()),
        Evidence::Calibration(records, settings) => {
            (calibration::build_calibration_report(records, settings).views, Vec::new())
        }
        Evidence::Updates(runs) => {
            (runs.iter().map(|(x, run)| tabulate_updates(x, run)).collect(), Vec::new())
        }
        Evidence::Poster(results) => (poster::tabulate_poster(results), poster::plot_poster_figures(results)),
    }
}

/// Tabulates the iterates of an exact run on `x`. The caption is the command that reproduces it.
fn tabulate_updates(x: &Array2<Rational>, run: &ExactRun) -> Table {
    let cell = |matrix: &Array2<Rational>| {
        Cell::from(matrix.outer_iter().map(|row| row.to_vec()).collect::<Vec<_>>())
    };
    let table = Table::of((1usize..).zip(&run.steps), |(number, step)| {
        vec![
            ("step", number.into()),
            ("W", cell(&step.w_update.before)),
            ("H", cell(&step.h_update.before)),
            ("ratios d of W", cell(&step.w_update.ratios)),
            ("σ", step.w_update.sigma().into()),
            ("error after", (&step.h_update.error_after).into()),
        ]
    });
    let first = &run.steps[0];
    table.with_caption(commands::format_markov_command(
        [x, &first.w_update.before, &first.h_update.before],
        run.steps.len(),
    ))
}

/// Plots λ̂ against φ, with curves of the exact λ and the paper's bound up to the last estimate's shape. Panics if
/// `estimates` is empty.
fn plot_shape_curve(estimates: &[Estimate]) -> Figure {
    const STEPS: i64 = 64;
    let last = &estimates[estimates.len() - 1].setting;
    let shape = |model: &Model| model.prior_u().shape.clone();
    let sizes = last.model.sizes();
    let line = |value: fn(&Coefficients) -> &Rational| {
        (1..=STEPS).filter_map(move |step| {
            let prior = GammaPrior::with_shape(shape(&last.model) * ratio(step, STEPS));
            let model = Model::new(sizes, prior.clone(), prior).ok()?;
            Some(PlotPoint::new(to_f64(&shape(&model)), to_f64(value(&Coefficients::of(&model)))))
        })
    };
    let measured = estimates.iter().map(|estimate| {
        PlotPoint::with_error(
            to_f64(&shape(&estimate.setting.model)),
            estimate.lambda_hat.value,
            2.0 * estimate.lambda_hat.error,
        )
    });
    Figure {
        name: "lambda-against-phi".into(),
        title: "The learning coefficient against the prior's shape".into(),
        caption: format!(
            "A {} × {} matrix with {} true components, fitted with {}, at n = {:e}. Points have two standard errors.",
            sizes.rows, sizes.cols, sizes.true_rank, sizes.rank, last.n
        ),
        x: PlotAxis::linear("prior shape φ"),
        y: PlotAxis::linear("learning coefficient"),
        series: vec![
            Series::new(
                "the paper's bound",
                SeriesStyle::Dashed,
                1,
                line(|coefficients| &coefficients.lambda_upper),
            ),
            Series::new("exact λ", SeriesStyle::Line, 0, line(Coefficients::best_upper)),
            Series::new("measured", SeriesStyle::Points, 2, measured),
        ],
    }
}
