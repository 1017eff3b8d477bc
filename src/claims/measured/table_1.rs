//! Checks of Table 1, of the WAIC expansion behind its estimator, and of the two remarks in section 4.4.

use super::coefficient::{LARGE_N, LIMIT_REPLICATES, describe_reproduction, is_within_margin};
use super::{LEVEL, WATANABE_CLAIM_ID, format_list, list_table_1_scenarios};
use crate::Result;
use crate::claims::{Evidence, Finding, Reproduction, Scenario, Verdict, VerificationContext};
use crate::experiment::estimate::Estimate;
use crate::experiment::table1::{PUBLISHED_REPLICATES, REPLICATES, SAMPLE_SIZES, Table1Entry};
use crate::experiment::truth::NamedTruth;
use nmf_exact::rational::{Rational, integer, to_f64};
use nmf_numeric::statistics::{Measured, critical_t_value};
use nmf_proof::coefficients::Coefficients;
use statrs::statistics::Statistics;

/// The equivalence margin for λ̂ around its limit.
const MARGIN: f64 = 0.15;

/// Estimates λ in Table 1's four scenarios at sample size `n`.
fn estimate_column(n: u128, context: &VerificationContext) -> Result<Vec<Estimate>> {
    context.estimate_lambdas(&list_table_1_scenarios(), n, REPLICATES)
}

/// Flattens columns of equal length in row-major order.
fn interleave_columns(columns: Vec<Vec<Estimate>>) -> Vec<Estimate> {
    (0..columns[0].len()).flat_map(|row| columns.iter().map(move |column| column[row].clone())).collect()
}

/// Measures Table 1's entries at `sample_sizes`, in row-major order.
pub fn measure_entries(sample_sizes: &[u128], context: &VerificationContext) -> Result<Vec<Table1Entry>> {
    let columns = sample_sizes.iter().map(|&n| estimate_column(n, context)).collect::<Result<_>>()?;
    Ok(interleave_columns(columns).into_iter().map(Table1Entry::new).collect())
}

/// Returns the λ̂ that the paper's Table 1 prints for `entry`. Panics if the paper has none at that sample size.
fn get_printed_estimate(entry: &Table1Entry) -> Measured {
    entry.printed.expect("the paper ran this sample size").lambda_hat
}

/// Measures Table 1 at the paper's sample sizes, and compares it with the published values.
pub fn check_table_1(context: &VerificationContext) -> Result<Finding> {
    Ok(evaluate_table(measure_entries(&SAMPLE_SIZES, context)?))
}

/// Returns `supported` if no entry differs significantly from its published value, and each converged and does not
/// significantly exceed λ̄; otherwise `undecided`.
pub fn evaluate_table(entries: Vec<Table1Entry>) -> Finding {
    let level = LEVEL / entries.len() as f64;
    let max_score = entries
        .iter()
        .map(|entry| entry.ours.lambda_hat.minus(get_printed_estimate(entry)).score().abs())
        .fold(0.0, f64::max);
    let critical = critical_t_value(level / 2.0, PUBLISHED_REPLICATES);
    let below = entries
        .iter()
        .filter(|entry| entry.ours.exceeds(&entry.ours.coefficients.lambda_upper, level) == Some(false))
        .count();
    let evidence = format!(
        "Algorithm 1 gives {} where {} are printed. The largest difference is {max_score:.1} combined standard errors, and {critical:.1} \
         would be significant at the family-wise level {LEVEL}. {below} of {} cells converge and stay below λ̄.",
        format_list(entries.iter().map(|entry| format!("{:.2}", entry.ours.lambda_hat.value))),
        format_list(entries.iter().map(|entry| format!("{:.2}", get_printed_estimate(entry).value))),
        entries.len(),
    );
    Finding::new(Verdict::Supported.if_established(max_score <= critical && below == entries.len()), evidence)
        .with_reproductions([Reproduction::Table1])
        .with_evidence_data(Evidence::Table1(entries))
}

/// Checks Theorem 3.2 at n = 1000: n times the generalization error does not significantly exceed λ̄ −
/// `lowered_by`.
pub fn check_generalization_bound(lowered_by: Rational, context: &VerificationContext) -> Result<Finding> {
    let estimates = estimate_column(1000, context)?;
    let errors: Vec<Measured> = estimates.iter().filter_map(|estimate| estimate.generalization).collect();
    let bounds: Vec<_> =
        estimates.iter().map(|estimate| &estimate.coefficients.lambda_upper - &lowered_by).collect();
    let critical = critical_t_value(LEVEL / estimates.len() as f64, REPLICATES);
    let below = errors
        .iter()
        .zip(&bounds)
        .all(|(error, bound)| error.minus(Measured::exact(to_f64(bound))).score() <= critical);
    let evidence = format!(
        "In Table 1's settings at n = 1000, n E[Gₙ] = {} on fresh test matrices, against λ̄ = {} \
         ({REPLICATES} replicates each; one-sided t tests at the family-wise level {LEVEL}).",
        format_list(&errors),
        format_list(&bounds),
    );
    Ok(Finding::new(
        Verdict::Supported.if_established(below && estimates.iter().all(Estimate::converged)),
        evidence,
    ))
}

/// Checks equation (5): n(G_n + W_n − S_n)/2 averages λ + `shift` in a model without redundant components,
/// and its standard deviation is small relative to that of nG_n.
pub fn check_waic_expansion(shift: f64, context: &VerificationContext) -> Result<Finding> {
    const REGULAR_REPLICATES: usize = 64;
    const MAX_DEVIATION_RATIO: f64 = 0.25;
    let scenario = Scenario::with_named_truth(NamedTruth::Paper, 1, [integer(1), integer(1)]);
    let regular =
        context.estimate_lambdas(std::slice::from_ref(&scenario), 1000, REGULAR_REPLICATES)?.remove(0);
    let lambda = to_f64(regular.coefficients.best_upper()) + shift;
    let singular = estimate_column(1000, context)?;
    let all = || std::iter::once(&regular).chain(&singular);
    let deviation_ratios: Vec<_> = all()
        .filter_map(|estimate| Some(estimate.lambda_hat.error / estimate.generalization?.error))
        .collect();
    let evidence = format!(
        "At n = 1000 with H = H0 = 1, where λ = {lambda} and there is no drift, n(Gₙ + Wₙ − Sₙ)/2 averages {}, which is tested to lie within \
         {MARGIN} of λ (level {LEVEL}). Its standard deviation over data sets is {} times that of nGₙ, there and in Table 1's four settings; \
         under {MAX_DEVIATION_RATIO} counts as hardly varying. In those four, n = 1000 is too small for the mean to have reached λ.",
        regular.lambda_hat,
        format_list(deviation_ratios.iter().map(|deviation_ratio| format!("{deviation_ratio:.2}"))),
    );
    let is_stable = deviation_ratios.iter().all(|&deviation_ratio| deviation_ratio < MAX_DEVIATION_RATIO)
        && all().all(Estimate::converged);
    let finding = Finding::new(
        Verdict::Supported.if_established(is_stable && is_within_margin(&regular, lambda, MARGIN)),
        evidence,
    );
    Ok(finding.with_reproductions([Reproduction::Estimate {
        scenario,
        n: 1000,
        replicates: REGULAR_REPLICATES,
    }]))
}

/// Checks that λ̂ at n = 10¹² is within [`MARGIN`] of the `predicted` limit in each of Table 1's settings.
pub fn check_limits(
    predicted: fn(&Coefficients) -> &Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    let scenarios = list_table_1_scenarios();
    let last = context.estimate_lambdas(&scenarios, LARGE_N, LIMIT_REPLICATES)?;
    let near = last
        .iter()
        .all(|estimate| is_within_margin(estimate, to_f64(predicted(&estimate.coefficients)), MARGIN));
    let evidence = format!(
        "At n = 10¹², λ̂ = {}, against {}. Each is tested to lie within {MARGIN} (equivalence tests at the level {LEVEL}); \
         multiplicity 2 puts λ̂ about 1/ln n = 0.04 below λ.",
        format_list(last.iter().map(|estimate| estimate.lambda_hat)),
        format_list(last.iter().map(|estimate| predicted(&estimate.coefficients))),
    );
    let curves = interleave_columns(vec![
        estimate_column(1000, context)?,
        context.estimate_lambdas(&scenarios, 1_000_000, 24)?,
        last,
    ]);
    Ok(Finding::new(Verdict::Supported.if_established(near), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_evidence_data(Evidence::Estimates(curves)))
}

/// Refutes that λ increases with the prior shapes: Table 1's model has the same exact λ with φ_U = φ_V set to either
/// value in `shapes`, and λ̂ matches it at both.
pub fn refute_growth_conjecture(shapes: [Rational; 2], context: &VerificationContext) -> Result<Finding> {
    let scenarios = shapes.clone().map(Scenario::from_table_1);
    let estimates = context.estimate_lambdas(&scenarios, LARGE_N, LIMIT_REPLICATES)?;
    let exact: Vec<_> =
        estimates.iter().filter_map(|estimate| estimate.coefficients.lambda_exact.as_ref()).collect();
    let all_match =
        |lambda| estimates.iter().all(|estimate| is_within_margin(estimate, to_f64(lambda), MARGIN));
    let is_constant = matches!(exact[..], [first, second] if first == second && all_match(first));
    let evidence = format!(
        "Witness: Table 1's model at φ = {} has λ = {}, while λ̄ = {}. At n = 10¹², λ̂ = {}, each tested to lie within {MARGIN} of the first λ \
         (level {LEVEL}). The paper's estimates rise from φ = 1 to 2 because they approach one limit at different speeds.",
        format_list(&shapes),
        format_list(&exact),
        format_list(estimates.iter().map(|estimate| &estimate.coefficients.lambda_upper)),
        format_list(estimates.iter().map(|estimate| estimate.lambda_hat)),
    );
    let finding = Finding::new(Verdict::Refuted.if_established(is_constant), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID, "sharp.exact-values"]);
    Ok(finding.with_reproductions(
        scenarios.iter().map(|scenario| describe_reproduction(scenario, LIMIT_REPLICATES)),
    ))
}

/// Tests at n = 500 whether λ̂ has a larger variance on the paper's phase line (φ = 1/2 in Table 1) than at φ = 1/4 and
/// 1, as section 4.4 states. The verdict is `not reproduced` or `undecided`.
pub fn check_instability(context: &VerificationContext) -> Result<Finding> {
    Ok(evaluate_instability(&measure_entries(&[500], context)?))
}

/// Returns `not reproduced` if the excess variance of λ̂ on the phase line is significantly less than half of
/// the published excess. `entries[1]` is on the line, and `entries[0]` and `entries[2]` are its neighbours.
pub fn evaluate_instability(entries: &[Table1Entry]) -> Finding {
    let excess = |variance: fn(&Table1Entry) -> Measured| {
        let below = variance(&entries[0]);
        let above = variance(&entries[2]);
        variance(&entries[1]).minus(Measured {
            value: (below.value + above.value) / 2.0,
            error: below.error.hypot(above.error) / 2.0,
        })
    };
    let measured_excess = excess(|entry| {
        let mean = entry.ours.values.iter().mean();
        Measured::mean_of(&entry.ours.values.iter().map(|value| (value - mean).powi(2)).collect::<Vec<_>>())
    });
    let printed_excess = excess(|entry| {
        Measured::exact(get_printed_estimate(entry).error.powi(2) * PUBLISHED_REPLICATES as f64)
    })
    .value;
    let upper_limit =
        measured_excess.value + critical_t_value(LEVEL, entries[1].ours.values.len()) * measured_excess.error;
    let evidence = format!(
        "With chains that converge, the standard deviation of one replicate's λ̂ at n = 500 is {} for φ = 1/4, 1/2 (on the line), 1 and 2; \
         Table 1's errors imply {}. The variance on the line exceeds the mean of its neighbours' by at most {upper_limit:.3} (level {LEVEL}), \
         against {printed_excess:.3} in the paper. Our own threshold is half of that, so a smaller effect is not excluded.",
        format_list(entries.iter().map(|entry| format!("{:.2}", entry.ours.values.iter().std_dev()))),
        format_list(entries.iter().map(|entry| format!(
            "{:.2}",
            get_printed_estimate(entry).error * (PUBLISHED_REPLICATES as f64).sqrt()
        ))),
    );
    let is_effect_absent =
        upper_limit < printed_excess / 2.0 && entries.iter().all(|entry| entry.ours.converged());
    Finding::new(Verdict::NotReproduced.if_established(is_effect_absent), evidence)
        .with_reproductions([Reproduction::Table1])
}
