//! The report of `search`: the exact and the statistical test of a conjectured bound on λ.

use super::estimate;
use crate::experiment::search::{
    BoundDirection, BoundTrial, CONFIRM_N, Comparison, DecisionSource, MAX_RANK, Search, SearchOutcome,
    Violation,
};
use crate::present::cell::{Fields, ToCell};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::rational::{integer, to_f64};
use nmf_report::{Figure, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table};

/// Lists a trial's estimate, with its comparison to the conjectured bound in place of the verdict on λ̄.
fn list_trial_fields(trial: &BoundTrial) -> Fields {
    let mut fields = estimate::list_estimate_fields(&trial.estimate);
    fields.retain(|field| field.0 != "verdict");
    fields.extend([
        ("seed", trial.options.seed.into()),
        ("bound", (&trial.bound).into()),
        ("exceeds", trial.exceeds.into()),
    ]);
    fields
}

/// Plots λ̂ against the bound, for each trial that has a verdict.
fn plot_trials(search: &Search, outcome: &SearchOutcome) -> Figure {
    let symbol = search.conjecture.symbol().unwrap_or("the bound");
    let side = search.conjecture.direction();
    let point = |trial: &BoundTrial| {
        let bound = to_f64(&trial.bound);
        let estimate = trial.estimate.lambda_hat;
        PlotPoint::with_error(bound, estimate.value, 2.0 * estimate.error)
    };
    let points: Vec<_> = outcome.trials.iter().filter(|trial| trial.exceeds.is_some()).map(point).collect();
    let max_bound = points.iter().fold(1.0, |max_bound: f64, point| max_bound.max(point.x));
    Figure {
        name: format!("search-{}", search.conjecture.symbol().map_or("bound", |_| search.conjecture.text())),
        title: format!("Random settings against {symbol}"),
        caption: format!(
            "Each point is one setting's λ̂, with two standard errors. A point {} the line would be a counterexample.",
            if side == BoundDirection::Upper { "above" } else { "below" }
        ),
        x: PlotAxis::linear(symbol),
        y: PlotAxis::linear("measured λ̂"),
        series: vec![
            Series::new(
                format!("λ̂ = {symbol}"),
                SeriesStyle::Dashed,
                1,
                [PlotPoint::new(0.0, 0.0), PlotPoint::new(max_bound, max_bound)],
            ),
            Series::new("settings", SeriesStyle::Points, 0, points),
        ],
    }
}

/// Formats the bound for use in a sentence, with the amount by which it was lowered.
fn format_bound(search: &Search) -> String {
    let bound =
        search.conjecture.symbol().map_or_else(|| format!("`{}`", search.conjecture.text()), String::from);
    if search.lowered_by == integer(0) { bound } else { format!("{bound} − {}", search.lowered_by) }
}

/// Formats the counts of trials that violate the bound, were rerun, or have no verdict.
fn summarise_trials(search: &Search, outcome: &SearchOutcome) -> String {
    format!(
        "λ̂ {} {} in {} of {} random settings up to {size}×{size} with H ≤ {MAX_RANK} (one-sided t tests at the family-wise level {}). \
             All ran at n = 10¹², and {} suspects again at n = 10²⁴; {} got no verdict.",
        if search.conjecture.direction() == BoundDirection::Upper { "exceeds" } else { "falls below" },
        format_bound(search),
        outcome.count_trials(Some(true)),
        outcome.trials.len(),
        search.level,
        outcome.trials.iter().filter(|trial| trial.estimate.setting.n == CONFIRM_N).count(),
        outcome.count_trials(None),
        size = search.max_size,
    )
}

/// Formats the model as the flags of a command that reproduces a result.
fn format_model_flags(model: &Model) -> String {
    let Sizes { rows, cols, rank, true_rank } = model.sizes();
    let u = model.prior_u();
    let v = model.prior_v();
    format!(
        "--rows {rows} --cols {cols} --rank {rank} --true-rank {true_rank} --phi-u {} --phi-v {} --theta-u {} --theta-v {}",
        u.shape, v.shape, u.rate, v.rate
    )
}

/// Formats λ̂, the bound, and the command that reproduces the measurement.
fn describe_trial(BoundTrial { bound, options, estimate, .. }: &BoundTrial) -> String {
    format!(
        "λ̂ = {} against {bound}: `nmf-verify estimate {} --n {:e}{} --replicates {} --length {} --effort {} --seed {}`",
        estimate.lambda_hat,
        format_model_flags(&estimate.setting.model),
        estimate.setting.n,
        if options.normal_limit { " --normal-limit" } else { "" },
        options.replicates,
        options.length,
        options.effort,
        options.seed
    )
}

/// Formats the result of comparing the bound with the exact λ, with the smallest counterexample if there is
/// one.
fn describe_exact_comparison(search: &Search, outcome: &SearchOutcome) -> String {
    let relation = if search.conjecture.direction() == BoundDirection::Upper { "≤" } else { "≥" };
    let conditions: Vec<_> = search.conjecture.conditions().collect();
    let given =
        if conditions.is_empty() { String::new() } else { format!(" given `{}`", conditions.join(", ")) };
    let claim = format!("λ {relation} {}{given}", format_bound(search));
    let smallest = |Violation { model, lambda, bound }: &Violation| {
        let Sizes { rows, cols, rank, true_rank } = model.sizes();
        let u = model.prior_u();
        let v = model.prior_v();
        format!(
            "The smallest counterexample found is M = {rows}, N = {cols}, H = {rank}, H0 = {true_rank}, φ_U = {}, φ_V = {}, \
             where λ = {lambda} and the bound is {bound}: `nmf-verify bounds {}`.",
            u.shape,
            v.shape,
            format_model_flags(model)
        )
    };
    match &outcome.comparison {
        Comparison::Proved => format!(
            "The prover shows that {claim}, at all sizes and shapes, for the exact λ of a generic truth."
        ),
        Comparison::Refuted(violation) => {
            format!("The prover refutes {claim}, for the exact λ of a generic truth. {}", smallest(violation))
        }
        Comparison::FailsForOne(violation) => {
            format!("The prover does not decide {claim}, but an exact λ refutes it. {}", smallest(violation))
        }
        Comparison::Open(reason) => {
            format!("The prover does not decide {claim}: {reason}. No exact λ that was tried refutes it.")
        }
    }
}

/// Formats the result of the statistical test, or the reason why nothing was measured.
fn describe_measurements(search: &Search, outcome: &SearchOutcome) -> String {
    let violation = outcome.comparison.violation();
    let is_violating_model = |trial: &BoundTrial| {
        violation.is_some_and(|violation| violation.model == trial.estimate.setting.model)
    };
    match (&outcome.trials[..], &outcome.counterexample) {
        ([], _) if violation.is_some() => {
            "That setting is too large, or its shapes too extreme, to be measured here.".into()
        }
        ([], _) => format!(
            "Nothing was measured: no random setting up to {0}×{0} with H ≤ {MAX_RANK} meets the conditions.",
            search.max_size
        ),
        ([only], confirmed) if is_violating_model(only) => {
            let finding = if confirmed.is_some() { "confirms" } else { "does not resolve" };
            format!("The measurement {finding} it, with {}.", describe_trial(only))
        }
        (_, None) => summarise_trials(search, outcome),
        (_, Some(trial)) => format!(
            "{} The smallest has {}. A measurement alone refutes nothing: the limit may lie beyond any n that can be run.",
            summarise_trials(search, outcome),
            describe_trial(trial)
        ),
    }
}

/// Builds a report of the exact comparison and the measurements, and of which one decided.
pub fn build_search_report(search: &Search, outcome: &SearchOutcome) -> Report {
    let (key, decider) = match outcome.decided_by() {
        DecisionSource::Prover => ("prover", "the prover"),
        DecisionSource::ExactValue => ("exact value", "an exact value"),
        DecisionSource::Measurement => ("measurement", "the measurement"),
    };
    let measured = outcome.counterexample.as_ref().map(|trial| &trial.estimate.setting.model);
    let counterexample = outcome.comparison.violation().map(|violation| &violation.model).or(measured);
    let verdict = match counterexample {
        Some(_) => "fails",
        None if outcome.passed() => "passes",
        None => "has too few verdicts to pass",
    };
    let conjecture = &search.conjecture;
    let side = search.conjecture.direction();
    let given =
        Some(conjecture.conditions().collect::<Vec<_>>().join(", ")).filter(|given| !given.is_empty());
    let mut report =
        Report::new("search", "A search for a counterexample", Table::of(&outcome.trials, list_trial_fields))
            .with_setting("bound", conjecture.text())
            .with_setting("side", format!("{side:?}").to_lowercase())
            .with_setting("given", given)
            .with_setting("lower_by", &search.lowered_by)
            .with_setting("cases", search.cases)
            .with_setting("max_size", search.max_size)
            .with_setting("level", search.level)
            .with_setting("decided_by", key)
            .with_setting(
                "counterexample",
                counterexample.map(|model| format!("nmf-verify bounds {}", format_model_flags(model))),
            )
            .with_note(describe_exact_comparison(search, outcome))
            .with_note(describe_measurements(search, outcome))
            .with_note(format!("The bound {verdict}, as decided by {decider}."));
    if !outcome.trials.is_empty() {
        let mut nearest: Vec<_> = outcome.trials.iter().collect();
        let sign = if side == BoundDirection::Upper { 1.0 } else { -1.0 };
        let excess = |trial: &BoundTrial| sign * (trial.estimate.lambda_hat.value - to_f64(&trial.bound));
        nearest.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        let view = Table::of(nearest.into_iter().take(10), list_trial_cells);
        report.views.push(view.with_caption("The settings whose λ̂ is nearest to breaking the bound"));
        report.figures.push(plot_trials(search, outcome));
    }
    report
}

/// Lists a trial's model, bound, λ̂ and verdict for display.
fn list_trial_cells(trial: &BoundTrial) -> Fields {
    let estimate = &trial.estimate;
    let model = &trial.estimate.setting.model;
    let Sizes { rows, cols, rank, true_rank } = model.sizes();
    let verdict = trial.exceeds.map_or("no verdict", |exceeds| if exceeds { "breaks it" } else { "within" });
    vec![
        ("M", rows.into()),
        ("N", cols.into()),
        ("H", rank.into()),
        ("H0", true_rank.into()),
        ("φ_U", (&model.prior_u().shape).into()),
        ("φ_V", (&model.prior_v().shape).into()),
        ("n", format!("{:e}", estimate.setting.n).into()),
        ("bound", (&trial.bound).into()),
        ("λ", estimate.coefficients.lambda.to_cell()),
        ("λ̂", estimate.lambda_hat.to_cell()),
        ("verdict", verdict.into()),
    ]
}
