//! The report of `fit`: the summary of a factorisation, its components, and its output files.

pub(super) mod assumptions;
mod components;
mod figures;

pub use components::ComponentNames;

use super::factor_table::factor_csv;
use crate::experiment::fit::{
    COVERAGE, Factorisation, FitSettings, Method, MethodOutcome, NoIntervals, OptimizationSummary,
};
use crate::present::cell::{Fields, nest_fields};
use components::list_component_fields;
use ndarray::Array2;
use nmf_input::Dataset;
use nmf_numeric::dispersion::Noise;
use nmf_numeric::factors::Factors;
use nmf_report::files::npy_bytes;
use nmf_report::{Cell, Report, Table};
use std::collections::BTreeMap;

fn list_optimization_fields(summary: &OptimizationSummary) -> Fields {
    vec![
        ("iterations", summary.iterations.into()),
        ("converged", summary.converged.into()),
        ("restarts_at_best", summary.agreement.map(|agreement| agreement.at_best).into()),
    ]
}

/// Adds the number of restarts, and notes on their agreement and convergence.
fn add_optimization_notes(
    report: Report,
    &OptimizationSummary { restarts, converged, agreement, .. }: &OptimizationSummary,
) -> Report {
    let report = report.with_setting("restarts", restarts).with_note(match agreement {
        None => "Agreement between restarts: not available, as there was one restart.".into(),
        Some(agreement) if agreement.at_best == 1 => {
            format!("Only 1 of {restarts} restarts reached the best fit, so more ⟦restarts⟧ may find a better one.")
        }
        Some(agreement) => format!("{} of {restarts} restarts reached the best fit.", agreement.at_best),
    });
    if converged == Some(false) {
        report.with_note("The best restart stopped before it had converged.")
    } else {
        report
    }
}

/// Returns the fields specific to the fitting method, and the report with that method's settings and notes.
fn describe_outcome(report: Report, factorisation: &Factorisation) -> (Fields, Report) {
    let rank = factorisation.factors.rank();
    match &factorisation.outcome {
        MethodOutcome::Variational { free_energy, active, optimization } => {
            let fields = vec![("free_energy", free_energy.total().into()), ("active", (*active).into())];
            let is_bound =
                factorisation.counts.is_some_and(|assumptions| assumptions.noise == Noise::Poisson);
            let relation = if is_bound { "is an upper bound on" } else { "approximates" };
            let mut report = add_optimization_notes(report, optimization)
                .with_note(format!("The free energy {relation} −ln p(X); lower is better."));
            if *active < rank {
                report = report.with_note(format!(
                    "Only {active} of {rank} components are active; the rest are inactive."
                ));
            }
            ([fields, list_optimization_fields(optimization)].concat(), report)
        }
        MethodOutcome::Gibbs { schedule, diagnostics, min_mass_fraction, .. } => {
            let chains = count_chains(factorisation);
            let report = report.with_setting("chains", chains).with_setting("warmup", schedule.warmup);
            let report = report.with_setting("draws", schedule.draws).with_setting("thin", schedule.thin);
            let report = report.with_note(match diagnostics {
                _ if chains == 1 => "Agreement between chains (R̂): not available, as there was one chain.",
                None => "Agreement between chains (R̂): not available from so few draws.",
                Some(diagnostics) if diagnostics.converged() => {
                    "The chains agree on every monitored quantity."
                }
                Some(_) => {
                    "The chains have NOT converged, so do not rely on this fit: raise ⟦warmup⟧ and ⟦thin⟧."
                }
            });
            let between_chains = diagnostics.filter(|_| chains > 1);
            let fields = vec![
                ("max_rhat", between_chains.map(|diagnostics| diagnostics.max_rhat).into()),
                ("min_ess", diagnostics.map(|diagnostics| diagnostics.min_ess).into()),
                ("converged", between_chains.map(|diagnostics| diagnostics.converged()).into()),
                ("smallest_share", (*min_mass_fraction).into()),
            ];
            (fields, report)
        }
        MethodOutcome::Smc { free_energy, effective_draws, min_mass_fraction } => {
            let fields = vec![
                ("free_energy", free_energy.value.into()),
                ("std_error", free_energy.error.into()),
                ("effective_particles", (*effective_draws).into()),
                ("smallest_share", (*min_mass_fraction).into()),
            ];
            let mut report = report.with_note("The free energy is −ln p(X); lower is better.");
            report.notes.extend(format_smc_warning(free_energy.error));
            (fields, report)
        }
        MethodOutcome::LeastSquares { error, relative_error, optimization } => {
            let fields = vec![("error", (*error).into()), ("relative_error", (*relative_error).into())];
            let report = add_optimization_notes(report, optimization)
                .with_note("The error is ‖X − n UV‖²; lower is better.");
            ([fields, list_optimization_fields(optimization)].concat(), report)
        }
    }
}

/// Returns a warning if `std_error` is too large for the SMC estimate of the free energy to be reliable.
pub(super) fn format_smc_warning(std_error: f64) -> Option<String> {
    let warning = "A standard error above 0.5 means that a few SMC runs carry all the weight. The free energy is \
                   then likely too high, by more than that error: raise ⟦effort⟧.";
    (std_error > nmf_numeric::smc::MAX_RELIABLE_STD_ERROR).then(|| warning.into())
}

/// Returns the number of MCMC chains, or 0 for another method.
fn count_chains(factorisation: &Factorisation) -> usize {
    if let Method::Gibbs(options) = factorisation.method { options.chains } else { 0 }
}

/// Builds a display table from `rows`, omitting the columns in which every cell is `Cell::Unknown`. Panics if `rows`
/// is empty.
fn tabulate_known_columns(rows: Vec<Fields>) -> Table {
    let is_known: Vec<_> =
        (0..rows[0].len()).map(|index| rows.iter().any(|row| row[index].1 != Cell::Unknown)).collect();
    let mut table = Table::of(rows, |fields| {
        fields.into_iter().zip(&is_known).filter_map(|(field, known)| known.then_some(field)).collect()
    });
    table.columns.iter_mut().for_each(|column| column.title = column.key.replace('_', " "));
    table
}

/// Sums each non-empty row that was excluded because every fixed component is zero in it. The keys are row
/// indices.
fn sum_uncovered_rows(dataset: &Dataset, factorisation: &Factorisation) -> BTreeMap<usize, f64> {
    let mut totals = BTreeMap::new();
    dataset.matrix.for_each_nonzero(|row, _, value| {
        if factorisation.support.rows.binary_search(&row).is_err() {
            *totals.entry(row).or_default() += value;
        }
    });
    totals
}

/// Builds a report of the data, the model's assumptions, the goodness of fit and the components.
pub fn build_fit_report(
    dataset: &Dataset,
    settings: &FitSettings,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> Report {
    let rank = factorisation.factors.rank();
    let report = Report::new("fit", &format!("A factorisation of rank {rank}"), Table::default());
    let report = report.with_setting("method", factorisation.method.name()).with_setting("rank", rank);
    let report = match factorisation.method {
        Method::Variational(runs) | Method::Updates(runs) | Method::Hals(runs) => {
            report.with_setting("iterations", runs.iterations)
        }
        Method::Smc(options) => report.with_setting("effort", options.budget_seconds()),
        Method::Gibbs(_) | Method::Automatic(_) => report,
    };
    let (fields, report) = describe_outcome(report, factorisation);
    let uncovered_rows =
        settings.fixed_u.as_ref().map_or(BTreeMap::new(), |_| sum_uncovered_rows(dataset, factorisation));
    let mut report =
        assumptions::add_data_summary(report, dataset, &factorisation.support, uncovered_rows.len());
    if let Some(&first) = uncovered_rows.keys().next() {
        report = report.with_setting("unreached_rows", uncovered_rows.len()).with_note(format!(
            "Excluded, as every fixed component is zero there: {} rows, such as {}, with a total of {}. A higher ⟦rank⟧ fits them.",
            uncovered_rows.len(),
            dataset.rows.name(first),
            Cell::Real(uncovered_rows.values().sum())
        ));
    }
    if matches!((settings.method, factorisation.method), (Method::Automatic(_), Method::Hals(_))) {
        report = report.with_note(assumptions::explain_least_squares_choice(dataset));
    }
    let mut summary = [vec![("rank", rank.into())], fields].concat();
    if let Some(assumptions) = &factorisation.counts {
        report = assumptions::add_count_assumptions(report, &settings.prior, assumptions);
        summary.extend(assumptions::list_assumption_fields(Some(assumptions)));
    }
    let order = if let Some(fixed) = &settings.fixed_u {
        report = report.with_setting("fixed_u", Dataset::dense(fixed.clone()).map(|fixed| fixed.hash()).ok());
        "the fixed components come first"
    } else {
        "components are ordered by mass"
    };
    let mut report =
        report.with_note(format!("Each column of U sums to 1, UV is the mean of one matrix, and {order}."));
    let components = list_component_fields(dataset, factorisation, names);
    let component_list = ("components", Cell::List(components.iter().cloned().map(nest_fields).collect()));
    report.results = Table::of([[summary.clone(), vec![component_list]].concat()], |fields| fields);
    report.views = vec![tabulate_known_columns(vec![summary]), tabulate_known_columns(components)];
    report
}

/// Adds the outputs that exist only as files: U, V and their credible intervals as CSV, any MCMC draws as
/// .npy, and the figures.
pub fn add_fit_files(
    mut report: Report,
    dataset: &Dataset,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> Report {
    let mut add_factors = |suffix: &str, Factors { u, v }: &Factors| {
        report
            .files
            .push((format!("fit-u{suffix}.csv"), factor_csv("row", &dataset.rows, names.0, u.view())));
        report
            .files
            .push((format!("fit-v{suffix}.csv"), factor_csv("column", &dataset.cols, names.0, v.t())));
    };
    add_factors("", &factorisation.factors);
    let explain_absence = |reason: &str| Some(format!("No intervals are written, as {reason}."));
    report.notes.extend(match &factorisation.intervals {
        Ok([lower, upper]) => {
            add_factors("-lower", lower);
            add_factors("-upper", upper);
            Some(format!("The -lower and -upper files hold the ends of central {:.0}% intervals, from posterior draws.", 100.0 * COVERAGE))
        }
        Err(NoIntervals::NoPosterior) => None,
        Err(NoIntervals::NotRequested) => explain_absence("⟦iterations⟧ or ⟦no_intervals⟧ was given"),
        Err(NoIntervals::TooCostly) => explain_absence("sampling a matrix of this size takes long: ⟦method gibbs⟧ gives them"),
        Err(NoIntervals::NotConverged) => explain_absence("short chains did not agree: ⟦method gibbs⟧ runs longer ones, and a lower rank mixes sooner"),
        Err(NoIntervals::Overdispersed) => explain_absence("the counts vary more than smc's Poisson likelihood allows: ⟦method vb⟧ and gibbs give them"),
    });
    if let MethodOutcome::Gibbs { sample: Some(sample), .. } = &factorisation.outcome {
        type FactorAccessor = fn(&Factors) -> &Array2<f64>;
        let factors: [(&str, FactorAccessor); 2] =
            [("u_draws.npy", |draw| &draw.u), ("v_draws.npy", |draw| &draw.v)];
        for (name, factor) in factors {
            let draws = sample.draws();
            let (rows, cols) = factor(&factorisation.factors).dim();
            let values = Vec::from_iter(draws.iter().flat_map(factor).copied());
            report.files.push((
                name.into(),
                npy_bytes(
                    &[count_chains(factorisation), draws.len() / count_chains(factorisation), rows, cols],
                    &values,
                ),
            ));
        }
    }
    let (overview, profiles) = figures::plot_factorisation(dataset, factorisation, names);
    (report.figures, report.sections) = (overview, vec![profiles]);
    report
}
