//! The report of `poster`: the poster's three figures, and whether Πσ predicts the error.

use super::markov::{CONFIDENCE_LEVEL, format_interval, list_solution_fields};
use crate::experiment::markov::{
    BaselineMethod, ConfidenceInterval, ConvergenceCurve, InitialisationStudy, MatrixFamily, Poster,
    compute_quantile,
};
use crate::present::cell::Fields;
use ndarray::ArrayView1;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// The lower and upper quantiles of the shaded band.
const BAND_QUANTILES: (f64, f64) = (0.1, 0.9);

/// Returns the family's JSON key and its description.
fn get_family_names(family: MatrixFamily) -> (&'static str, &'static str) {
    match family {
        MatrixFamily::Unique => ("unique", "unique factorisation"),
        MatrixFamily::Interior => ("interior", "many factorisations"),
        MatrixFamily::Gaussians => ("gaussians", "mixture of 5 Gaussians"),
    }
}

/// Returns the number of the poster's figure that shows `method`, and the method's display name.
fn get_figure_number_and_name(method: BaselineMethod) -> (usize, &'static str) {
    match method {
        BaselineMethod::Nndsvd => (2, "NNDSVD"),
        BaselineMethod::Gillis => (3, "Gillis"),
    }
}

/// Normalises a non-negative 3-vector to sum 1, and returns its position in a ternary plot.
fn project_onto_simplex(vector: ArrayView1<f64>) -> PlotPoint {
    let total = vector.sum();
    PlotPoint::new((vector[1] + vector[2] / 2.0) / total, vector[2] * 3f64.sqrt() / 2.0 / total)
}

/// Plots Figure 1: the columns of X, and the triangle spanned by each solution's W, in a ternary plot.
fn plot_solutions(poster: &Poster) -> Figure {
    let outline =
        |w: &ndarray::Array2<f64>| [0, 1, 2, 0].map(|corner| project_onto_simplex(w.column(corner)));
    let mut series = vec![
        Series::new("edge of the orthant", SeriesStyle::Dashed, 7, outline(&ndarray::Array2::eye(3))),
        Series::new(
            "columns of X",
            SeriesStyle::Points,
            6,
            poster.example.columns().into_iter().map(project_onto_simplex),
        ),
    ];
    for (index, solution) in poster.solutions.0.iter().enumerate() {
        let label = format!("W from start {}", index + 1);
        series.push(Series::new(label, SeriesStyle::LineAndPoints, index, outline(&solution.factors.u)));
    }
    Figure {
        name: "figure-1".into(),
        title: "Figure 1: three starts, three solutions".into(),
        caption: format!(
            "The columns of a 3 × {} matrix, and of each W, scaled to sum to 1. The picture does not change \
             when W is scaled or permuted, and any triangle around the points is an exact factorisation. The \
             largest relative error of the three is {}.",
            poster.example.ncols(),
            Cell::Real(poster.solutions.max_relative_error())
        ),
        x: PlotAxis::linear("x₂ + x₃/2"),
        y: PlotAxis::linear("x₃ √3/2"),
        series,
    }
}

/// Plots the median of `values` against the step, with a quantile band, for random starts and for the baseline
/// method. `name` ends the figure's name, and `quantity` names `values` in its title.
fn plot_panel(
    study: &InitialisationStudy,
    (name, quantity): (&str, &str),
    y: PlotAxis,
    values: fn(&ConvergenceCurve) -> &[f64],
) -> Figure {
    let (number, method) = get_figure_number_and_name(study.method);
    let (stem, family) = get_family_names(study.family);
    let band = |label: &str, mark, colour, curves: Vec<&ConvergenceCurve>| {
        let point = |(index, &step): (usize, &usize)| {
            let level =
                |probability| compute_quantile(curves.iter().map(|curve| values(curve)[index]), probability);
            PlotPoint {
                x: step as f64,
                y: level(0.5),
                interval: Some((level(BAND_QUANTILES.0), level(BAND_QUANTILES.1))),
            }
        };
        Series::new(label, mark, colour, study.checkpoints.iter().enumerate().map(point))
    };
    let random: Vec<&ConvergenceCurve> = study.trials.iter().flat_map(|trial| &trial.random).collect();
    let dimensions = || study.trials.iter().map(|trial| trial.dimension);
    Figure {
        name: format!("figure-{number}-{stem}-{name}"),
        title: format!("Figure {number}: {quantity} with {method}, {family}"),
        caption: format!(
            "Medians, with the middle 80% shaded, over {} matrices of {} to {} rows and {} columns, at rank 5: \
             {} random starts, and one run of {method} on each matrix.",
            study.trials.len(),
            dimensions().min().unwrap_or(0),
            dimensions().max().unwrap_or(0),
            study.samples,
            random.len(),
        ),
        x: PlotAxis::logarithmic("step"),
        y,
        series: vec![
            band("random starts", SeriesStyle::Dashed, 0, random),
            band(
                method,
                SeriesStyle::Line,
                number - 1,
                study.trials.iter().map(|trial| &trial.method).collect(),
            ),
        ],
    }
}

/// Plots Figure 1, then the four panels of Figure 2 and of Figure 3, in the poster's order.
pub fn plot_poster_figures(poster: &Poster) -> Vec<Figure> {
    let panels = poster.studies.iter().flat_map(|study| {
        [
            plot_panel(
                study,
                ("error", "error"),
                PlotAxis::logarithmic("‖X − WH‖² / ‖X‖²"),
                |curve| &curve.relative_errors,
            ),
            plot_panel(study, ("sigma", "Πσ"), PlotAxis::linear("ln Πσ"), |curve| {
                &curve.log_sigma_products
            }),
        ]
    });
    std::iter::once(plot_solutions(poster)).chain(panels).collect()
}

/// Counts the matrices on which the baseline method beats the median random start: in Πσ, and in the error.
fn count_wins(study: &InitialisationStudy) -> (usize, usize) {
    let wins = || study.trials.iter().map(|trial| trial.compare_with_median_start());
    (wins().filter(|(product, _)| *product).count(), wins().filter(|(_, error)| *error).count())
}

/// Lists a study's summary. `format_estimate` makes the fields of the agreement and of the correlation, from the keys
/// of the value, its lower limit and its upper limit, and from the interval.
fn list_study_fields(
    study: &InitialisationStudy,
    format_estimate: impl Fn([&'static str; 3], Option<ConfidenceInterval>) -> Fields,
) -> Fields {
    let (figure, method) = get_figure_number_and_name(study.method);
    let (products, errors) = count_wins(study);
    let mut fields = vec![
        ("figure", figure.into()),
        ("data", get_family_names(study.family).0.into()),
        ("method", method.into()),
        ("matrices", study.trials.len().into()),
        ("lower_product", products.into()),
        ("lower_error", errors.into()),
    ];
    fields.extend(format_estimate(
        ["agreement", "agreement_low", "agreement_high"],
        Some(study.estimate_agreement(CONFIDENCE_LEVEL)),
    ));
    fields.extend(format_estimate(
        ["correlation", "correlation_low", "correlation_high"],
        study.estimate_correlation(CONFIDENCE_LEVEL),
    ));
    fields
}

/// Tabulates Figure 1's solutions with their control, and the association of Πσ with the error in Figures 2
/// and 3.
pub fn tabulate_poster(poster: &Poster) -> Vec<Table> {
    let both = [(MatrixFamily::Interior, &poster.solutions), (MatrixFamily::Unique, &poster.control)];
    let all_solutions =
        both.into_iter().flat_map(|(family, all)| (1..).zip(&all.0).map(move |solution| (family, solution)));
    let solutions = Table::of(all_solutions, |(family, solution)| {
        [vec![("matrix", get_family_names(family).1.into())], list_solution_fields(solution)].concat()
    });
    let studies = Table::of(&poster.studies, |study| {
        list_study_fields(study, |[key, ..], estimate| vec![(key, estimate.map(format_interval).into())])
    });
    vec![
        solutions.with_caption(
            "Figure 1 and its control. The distance is to the start with the least error, up to scaling and \
             permutation; it runs from 0 to 1.41.",
        ),
        studies.with_caption(
            "Figures 2 and 3 at the last step, with 95% intervals. The method ends below the median random start \
             in Πσ on lower_product matrices and in the error on lower_error; agreement is the fraction on which the \
             two agree. Correlation is the mean rank correlation of Πσ with the error over random starts.",
        ),
    ]
}

/// Builds the report of `poster`: the tables and figures of the poster's experiments.
pub fn build_poster_report(poster: &Poster) -> Report {
    let results = Table::of(&poster.studies, |study| {
        list_study_fields(study, |keys, estimate| {
            let parts = [estimate.map(|e| e.value), estimate.map(|e| e.lower), estimate.map(|e| e.upper)];
            keys.into_iter().zip(parts.map(Cell::from)).collect()
        })
    });
    let design = &poster.design;
    let report = Report::new("poster", "The poster's experiments", results)
        .with_setting("dimensions", design.dimensions.clone())
        .with_setting("samples", design.samples)
        .with_setting("iterations", design.iterations)
        .with_setting("starts", design.starts)
        .with_setting("large_starts", design.large_starts);
    let report = Report { views: tabulate_poster(poster), figures: plot_poster_figures(poster), ..report };
    report.with_note(format!(
        "Over all matrices, the mean rank correlation of Πσ with the error is {}, with a 95% interval. It would be \
         near 1 if Πσ predicted the error.",
        poster.estimate_correlation(CONFIDENCE_LEVEL).map_or_else(|| "not available".into(), format_interval)
    ))
}
