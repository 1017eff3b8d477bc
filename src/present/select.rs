//! The report of `select`: each criterion at each candidate rank, and the chosen rank.

use super::fit::{assumptions, format_smc_warning};
use crate::experiment::select::{
    Criterion, RangeBoundary, RankCandidate, Selection, Settings, TIE_THRESHOLD,
};
use crate::present::cell::Fields;
use nmf_input::Dataset;
use nmf_numeric::dispersion::Noise;
use nmf_numeric::statistics::Measured;
use nmf_report::{Cell, Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// The range of deviance/df that is reported as consistent with Poisson counts.
const POISSON_DISPERSION: std::ops::Range<f64> = 0.8..1.25;

/// Returns the JSON key of a criterion's value.
fn get_criterion_key(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::Vb => "free_energy",
        Criterion::Printed => "corrected_printed",
        Criterion::Sharp => "corrected_sharp",
        Criterion::Sbic => "sbic",
        Criterion::Smc => "smc_free_energy",
        Criterion::HeldOut => "held_out",
    }
}

/// Returns the value and standard error of the `Smc` or `HeldOut` criterion; `None` for another criterion, or if it
/// was not computed.
fn get_measured_value(candidate: &RankCandidate, criterion: Criterion) -> Option<Measured> {
    match criterion {
        Criterion::Smc => candidate.counts()?.evidence,
        Criterion::HeldOut => Some(candidate.measurement.held_out.as_ref()?.loss()),
        _ => None,
    }
}

/// Lists every criterion and fit diagnostic at one rank.
fn list_candidate_fields(selection: &Selection, candidate: &RankCandidate) -> Fields {
    let fit = candidate.counts();
    let error =
        |criterion| Cell::from(get_measured_value(candidate, criterion).map(|measured| measured.error));
    let mut fields = vec![("rank", candidate.measurement.rank.into())];
    fields.extend(
        Criterion::ALL.map(|criterion| (get_criterion_key(criterion), candidate.value(criterion).into())),
    );
    fields.extend([
        ("smc_std_error", error(Criterion::Smc)),
        ("held_out_std_error", error(Criterion::HeldOut)),
        ("chosen", (candidate == selection.chosen()).into()),
        ("above_best", candidate.above_best.into()),
        ("tied", candidate.tied.into()),
        ("active", fit.map(|fit| fit.active).into()),
        ("restarts_at_best", fit.and_then(|fit| fit.agreement).map(|agreement| agreement.at_best).into()),
        ("converged", fit.and_then(|fit| fit.converged).into()),
        ("deviance", fit.map(|fit| 2.0 * fit.ml_half_deviance).into()),
        ("dispersion", candidate.dispersion.into()),
    ]);
    [fields, assumptions::list_assumption_fields(fit.map(|fit| &fit.assumptions))].concat()
}

/// Lists each computed criterion with the candidate that it selects.
fn list_best_candidates(selection: &Selection) -> impl Iterator<Item = (Criterion, &RankCandidate)> {
    Criterion::ALL.into_iter().filter_map(|criterion| Some((criterion, selection.best_by(criterion)?)))
}

/// Builds the display table, with a row per rank and a column per computed criterion.
fn tabulate_candidates(selection: &Selection) -> Table {
    let row = |candidate: &RankCandidate| {
        let mut fields = vec![("rank", candidate.measurement.rank.into())];
        fields.extend(list_best_candidates(selection).map(|(criterion, _)| {
            let with_error = get_measured_value(candidate, criterion)
                .map(|Measured { value, error }| Cell::Measured { value, error });
            (criterion.name(), with_error.unwrap_or_else(|| candidate.value(criterion).into()))
        }));
        if let Some(fit) = candidate.counts() {
            let selected_by: Vec<_> = list_best_candidates(selection)
                .filter(|&(_, best)| best == candidate)
                .map(|(criterion, _)| criterion.name())
                .collect();
            let agreement =
                fit.agreement.map(|agreement| format!("{}/{}", agreement.at_best, agreement.restarts));
            fields.extend([
                ("in use", fit.active.into()),
                ("agree", agreement.into()),
                ("var/mean", Cell::Real((fit.dispersion * 10.0).round() / 10.0)),
                ("lowest in", selected_by.join(", ").into()),
            ]);
        }
        let status =
            if candidate == selection.chosen() { Some("chosen") } else { candidate.tied.then_some("tied") };
        fields.push(("choice", status.map_or("".into(), |word| Cell::Badge(word.into()))));
        fields
    };
    Table::of(&selection.candidates, row).with_caption(match selection.criterion {
        Criterion::HeldOut => "held-out is the mean loss on held-out cells: lower is better",
        _ => "Each criterion approximates −ln p(X | rank): lower is better",
    })
}

/// Lists notes on the chosen rank: its margin, any ties, and whether it is at the boundary of the range.
fn describe_choice(selection: &Selection) -> Vec<String> {
    let rank = selection.rank();
    let is_held_out = selection.criterion == Criterion::HeldOut;
    let margin = match selection.runner_up() {
        _ if is_held_out => {
            ": the lowest rank within one standard error of the best, on the same cells".into()
        }
        Some(second) => {
            format!(", with a margin of {:.1} over rank {}", second.above_best, second.measurement.rank)
        }
        None => String::new(),
    };
    let opening = if selection.partial {
        "PARTIAL: the run was stopped, and another rank may be better. The best so far"
    } else {
        "Chosen"
    };
    let mut notes =
        vec![format!("{opening}: rank {rank}, by the criterion {}{margin}.", selection.criterion.name())];
    let tied = selection.candidates.iter().filter(|candidate| candidate.tied);
    let tied: Vec<_> = tied.map(|candidate| candidate.measurement.rank.to_string()).collect();
    if !tied.is_empty() {
        let within = if is_held_out {
            "two such errors".into()
        } else {
            format!("{TIE_THRESHOLD}, plus the gap between restarts or the error of SMC")
        };
        notes.push(format!("Tied with it (within {within}): rank {}.", tied.join(", ")));
    }
    notes.extend(selection.edge().map(|edge| {
        String::from(match edge {
            RangeBoundary::Lowest => "The best rank lies at the lower end of the range: try smaller ⟦ranks⟧ too.",
            RangeBoundary::Highest => "The best rank lies at the upper end of the range: try larger ⟦ranks⟧ too.",
            RangeBoundary::Full => "The best rank lies at the upper end of the range, where the matrix can be fitted exactly: no lower rank explains it.",
        })
    }));
    notes
}

/// Lists notes on the reliability of count fits: restart agreement, convergence, dispersion and SMC error.
fn describe_fit_quality(selection: &Selection) -> Vec<String> {
    let Some(fit) = selection.chosen().counts() else { return Vec::new() };
    let fits = selection.candidates.iter().filter_map(RankCandidate::counts);
    let mut notes = Vec::new();
    notes.push(match fit.agreement {
        None => "Agreement between restarts: not available, as there was one restart.".into(),
        Some(agreement) => format!(
            "At that rank {} of {} restarts reached the best fit (the column agree).",
            agreement.at_best, agreement.restarts
        ),
    });
    if fits.clone().any(|fit| fit.converged.is_none()) {
        notes.push("Ranks with no entry under agree were only screened, so their values may be too high. ⟦restarts⟧ gives every rank a full search.".into());
    }
    if selection.levelled > 0 {
        notes.push(format!(
            "Rows or columns with very large totals, scaled down so that they do not dominate the criterion: {}.",
            selection.levelled
        ));
    }
    if fits.clone().any(|fit| fit.converged == Some(false)) {
        notes.push("Some fits stopped before they had converged; see `converged` in the JSON.".into());
    }
    // A full rank leaves no degrees of freedom, so use the dispersion of the nearest lower rank.
    let below =
        selection.candidates.iter().rev().filter(|candidate| candidate.measurement.rank <= selection.rank());
    let dispersion =
        below.filter_map(|candidate| Some((candidate.measurement.rank, candidate.dispersion?))).next();
    notes.extend(dispersion.filter(|_| fit.assumptions.noise == Noise::Poisson).map(|(rank, dispersion)| {
        let meaning = if POISSON_DISPERSION.contains(&dispersion) {
            "as Poisson counts give"
        } else if dispersion > 1.0 {
            "so the counts vary more than Poisson counts do. Redundant components can fit that noise: the chosen rank may be too high, and the margin is overstated by about this factor"
        } else {
            "below the 1 of Poisson counts. That is usual when most expected counts are under 1; otherwise the counts vary less than the model expects, and the chosen rank may be too low: ⟦least_squares⟧ suits rounded measurements"
        };
        format!("Deviance/df is {dispersion:.2} at rank {rank}, {meaning}.")
    }));
    let errors = fits.filter_map(|fit| fit.evidence);
    notes.extend(format_smc_warning(errors.map(|evidence| evidence.error).fold(0.0, f64::max)));
    notes
}

/// Plots the deciding criterion against the rank. The others are only tabulated: some are known to select
/// wrong ranks, so their minima would mislead.
fn plot_criterion(selection: &Selection) -> Figure {
    let name = selection.criterion.name();
    let is_held_out = selection.criterion == Criterion::HeldOut;
    let point = |candidate: &RankCandidate| {
        let rank = candidate.measurement.rank as f64;
        match get_measured_value(candidate, Criterion::HeldOut) {
            Some(loss) => PlotPoint::with_error(rank, loss.value, loss.error),
            None => PlotPoint::new(rank, 1.0 + candidate.above_best),
        }
    };
    let tied = selection.candidates.iter().filter(|candidate| candidate.tied);
    let series = [
        Series::new(name, SeriesStyle::LineAndPoints, 0, selection.candidates.iter().map(point)),
        Series::new("chosen", SeriesStyle::Points, 1, [point(selection.chosen())]),
        Series::new("tied", SeriesStyle::Points, 2, tied.map(point)),
    ];
    Figure {
        name: "select-criteria".into(),
        title: format!(
            "Rank {} is {}, by {name}",
            selection.rank(),
            if selection.partial { "the best so far" } else { "chosen" }
        ),
        caption: "Lower is better.".into(),
        x: PlotAxis::linear("rank H"),
        y: PlotAxis::logarithmic(if is_held_out {
            "mean loss on held-out cells"
        } else {
            "1 + criterion − its minimum"
        }),
        series: series.into_iter().filter(|series| !series.points.is_empty()).collect(),
    }
}

/// Builds the results, the display table, the figure and the notes.
pub fn build_select_report(dataset: &Dataset, settings: &Settings, selection: &Selection) -> Report {
    let results = Table::of(&selection.candidates, |candidate| list_candidate_fields(selection, candidate));
    let title = if selection.partial { "The choice of a rank (partial)" } else { "The choice of a rank" };
    let mut report = Report::new("select", title, results)
        .with_setting("criterion", selection.criterion.name())
        .with_setting("partial", selection.partial)
        .with_setting("ranks", settings.ranks.clone())
        .with_setting("effort", settings.smc.map(|options| options.budget_seconds()));
    (report.views, report.figures) = (vec![tabulate_candidates(selection)], vec![plot_criterion(selection)]);
    report.notes = [describe_choice(selection), describe_fit_quality(selection)].concat();
    let report = assumptions::add_data_summary(report, dataset, &selection.support, 0);
    let Some(fit) = selection.chosen().counts() else {
        let mut report = report
            .with_setting("restarts", settings.restarts)
            .with_note("Each rank is fitted by least squares, and the loss is the squared error.");
        report
            .notes
            .extend((!settings.least_squares).then(|| assumptions::explain_least_squares_choice(dataset)));
        return report;
    };
    let meaning = if selection.sample_size == dataset.n as f64 {
        "the number of matrices"
    } else {
        "the total over M + N, without low-count rows and columns"
    };
    let report = report.with_setting("restarts", selection.restarts).with_setting("sample_size", selection.sample_size).with_note(format!(
        "vb is the variational free energy. printed (section 4.1, which rests on the refuted Theorem 3.3), sharp and \
         sbic use ln n with n = {}: {meaning}. At each rank it is divided by var/mean, which is 1 for Poisson counts.",
        Cell::Real(selection.sample_size)
    ));
    assumptions::add_count_assumptions(report, &settings.prior, &fit.assumptions)
}
