//! Checks of claims about the learning coefficient λ, against its estimate λ̂ at large n.

use super::{LEVEL, WATANABE_CLAIM_ID, describe_scenario, format_list, list_table_1_scenarios};
use crate::Result;
use crate::claims::context::{SURVEY_CASES, SURVEY_MAX_SIZE, SURVEY_REPLICATES};
use crate::claims::{Evidence, Finding, Reproduction, Scenario, Verdict, VerificationContext};
use crate::experiment::Position;
use crate::experiment::estimate::{Estimate, EstimateOptions, Setting, estimate};
use crate::experiment::gap::variational_slope;
use crate::experiment::survey::{
    self, SLOPE_SAMPLE_SIZES, SLOPE_TOLERANCE, SurveyVerdict, SurveyedEstimate, compute_shifted_discrepancy,
};
use crate::experiment::truth::{NamedTruth, Truth};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::rational::{Rational, integer, ratio, to_f64};
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::statistics::{Measured, critical_t_value};
use nmf_proof::coefficients::Coefficients;
use nmf_proof::formulas::{self, FORMULAS};

pub(super) const LARGE_N: u128 = 10u128.pow(12);
/// The number of replicates for Table 1's model at [`LARGE_N`].
pub(super) const LIMIT_REPLICATES: usize = 96;
const NON_GENERIC_REPLICATES: usize = 16;
const SURVEY_REPRODUCTION: Reproduction =
    Reproduction::Survey { cases: SURVEY_CASES, max_size: SURVEY_MAX_SIZE, replicates: SURVEY_REPLICATES };

/// Describes the job that estimates λ for `scenario` at [`LARGE_N`].
pub(super) fn describe_reproduction(scenario: &Scenario, replicates: usize) -> Reproduction {
    Reproduction::Estimate { scenario: scenario.clone(), n: LARGE_N, replicates }
}

/// Whether the chains converged and λ̂ is within `margin` of `value`, by an equivalence test (two one-sided t tests at
/// `LEVEL`).
pub(super) fn is_within_margin(estimate: &Estimate, value: f64, margin: f64) -> bool {
    let Measured { value: lambda_hat, error } = estimate.lambda_hat;
    estimate.converged()
        && (lambda_hat - value).abs() + critical_t_value(LEVEL, estimate.values.len()) * error <= margin
}

/// Whether every estimate converged, is precise enough, and does not differ significantly from its theoretical value
/// plus `shift`, at `LEVEL` with a Bonferroni correction.
fn all_match_theory(estimates: &[Estimate], shift: f64) -> bool {
    estimates.iter().all(|estimate| survey::matches_theory(estimate, shift, LEVEL / estimates.len() as f64))
}

/// Checks that λ̂ significantly exceeds `bound` in no setting of the survey, and that at most a tenth of the
/// settings are inconclusive. `symbol` names the bound in the evidence.
pub fn check_upper_bound(
    symbol: &str,
    bound: fn(&Coefficients) -> Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    let rows = context.run_survey()?;
    let exceeds = |last: &Estimate| last.exceeds(&bound(&last.coefficients), LEVEL / rows.len() as f64);
    let count = |verdict| rows.iter().filter(|row| exceeds(row.last()) == verdict).count();
    let evidence = format!(
        "λ̂ exceeds {symbol} in {} of {} random settings up to {SURVEY_MAX_SIZE}×{SURVEY_MAX_SIZE} with H ≤ 5 (one-sided t tests at the family-wise level {LEVEL}). \
         All ran at n = 10¹², and {} suspects again at n = 10²⁴; {} got no verdict.",
        count(Some(true)),
        rows.len(),
        rows.iter().filter(|row| row.second.is_some()).count(),
        count(None),
    );
    let verdict = Verdict::Supported.if_established(count(Some(true)) == 0 && count(None) * 10 <= rows.len());
    Ok(Finding::new(verdict, evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions([SURVEY_REPRODUCTION]))
}

/// Checks the exact λ against the survey: no setting contradicts it, at least 90% agree, and the mean
/// residual from λ + `shift` is within a margin of zero.
pub fn check_exact_lambda_in_survey(shift: f64, context: &VerificationContext) -> Result<Finding> {
    const MARGIN: f64 = 0.125;
    let rows = context.run_survey()?;
    let count = |counts: fn(SurveyVerdict) -> bool| rows.iter().filter(|row| counts(row.agreement)).count();
    let agreeing = count(|verdict| verdict == SurveyVerdict::Agrees);
    let contradicting = count(SurveyVerdict::contradicts_theory);
    let converged = rows.iter().map(SurveyedEstimate::last).filter(|last| last.converged());
    let residuals: Vec<_> = converged.map(|last| compute_shifted_discrepancy(last, shift).value).collect();
    let mean = Measured::mean_of(&residuals);
    let is_near_zero = mean.value.abs() + critical_t_value(LEVEL, residuals.len()) * mean.error <= MARGIN;
    let evidence = format!(
        "Of {} random settings up to {SURVEY_MAX_SIZE}×{SURVEY_MAX_SIZE} with H ≤ 5, {agreeing} agree with it and {contradicting} contradict it (two-sided t tests at the \
         family-wise level {}). Beyond the drift (m − 1)/ln n, λ̂ − λ averages {mean}, which is tested to lie within {MARGIN} of zero \
         (level {LEVEL}). docs/survey.md has a larger study.",
        rows.len(),
        survey::LEVEL,
    );
    let verdict = Verdict::Supported
        .if_established(is_near_zero && contradicting == 0 && agreeing * 10 >= rows.len() * 9);
    Ok(Finding::new(verdict, evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions([SURVEY_REPRODUCTION])
        .with_evidence_data(Evidence::Survey(rows.into())))
}

/// Checks that λ̂ matches λ + `shift` for one 5 × 4 model, at shapes from 1/8 to 2.
pub fn check_shape_curve(shift: f64, context: &VerificationContext) -> Result<Finding> {
    const REPLICATES: usize = 16;
    let scenarios = [2, 4, 6, 8, 12, 16, 24, 32].map(|sixteenths| {
        Scenario::with_random_truth(Sizes::new(5, 4, 3, 2), [(); 2].map(|()| ratio(sixteenths, 16)))
    });
    let estimates = context.estimate_lambdas(&scenarios, LARGE_N, REPLICATES)?;
    let evidence = format!(
        "For 5×4, H = 3, H0 = 2 at n = 10¹² and φ = {}: λ̂ = {}, against λ = {} and λ̄ = {} (two-sided t tests at the family-wise level {LEVEL}).",
        format_list(scenarios.iter().map(|scenario| &scenario.model.prior_u().shape)),
        format_list(estimates.iter().map(|estimate| estimate.lambda_hat)),
        format_list(estimates.iter().map(|estimate| to_f64(estimate.coefficients.best_upper()))),
        format_list(estimates.iter().map(|estimate| to_f64(&estimate.coefficients.lambda_upper))),
    );
    let finding =
        Finding::new(Verdict::Supported.if_established(all_match_theory(&estimates, shift)), evidence)
            .with_assumptions(&[WATANABE_CLAIM_ID]);
    Ok(finding
        .with_reproductions([describe_reproduction(&scenarios[7], REPLICATES)])
        .with_evidence_data(Evidence::ShapeCurve(estimates)))
}

/// Checks that, in each of `scenarios`, λ̂ and the slope of F̄_n in ln n match their theoretical values or bounds plus
/// `shift`. `shift` is 0 except in negative controls.
pub fn check_non_generic_truths(
    scenarios: &[Scenario],
    shift: f64,
    context: &VerificationContext,
) -> Result<Finding> {
    let estimates = context.estimate_lambdas(scenarios, LARGE_N, NON_GENERIC_REPLICATES)?;
    let mut holds = all_match_theory(&estimates, shift);
    let mut sentences = Vec::new();
    for (scenario, Estimate { coefficients, lambda_hat, setting, .. }) in scenarios.iter().zip(&estimates) {
        let slope = variational_slope(&scenario.model, &setting.truth, &SLOPE_SAMPLE_SIZES[0], context.seed)?;
        holds &= coefficients.vb_slope.signed_distance(slope - shift).abs() <= SLOPE_TOLERANCE;
        let sharp =
            coefficients.lambda_sharp.iter().map(|sharp| format!(" (λ* = {sharp})")).collect::<String>();
        sentences.push(format!(
            "{}: λ̂ = {lambda_hat} for {}{sharp}, and F̄ₙ has the slope {slope:.2} for {}.",
            describe_scenario(scenario),
            coefficients.lambda,
            coefficients.vb_slope
        ));
    }
    let evidence = format!(
        "{} λ̂ is at n = 10¹² (two-sided t tests at the family-wise level {LEVEL}); slopes have the tolerance {SLOPE_TOLERANCE}.",
        sentences.join(" ")
    );
    let reproductions =
        scenarios.iter().map(|scenario| describe_reproduction(scenario, NON_GENERIC_REPLICATES));
    Ok(Finding::new(Verdict::Supported.if_established(holds), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions(reproductions))
}

/// Checks that λ̂ and the variational slope equal the proved lower bounds plus `shift`, and that some λ̂ is
/// below the generic λ.
pub fn check_lower_bounds_attained(
    scenarios: &[Scenario],
    shift: f64,
    context: &VerificationContext,
) -> Result<Finding> {
    const MARGIN: f64 = 0.25;
    let estimates = context.estimate_lambdas(scenarios, LARGE_N, 2 * NON_GENERIC_REPLICATES)?;
    let mut holds = estimates.iter().any(|estimate| estimate.compare_with_generic() == Some(Position::Below));
    let mut sentences = Vec::new();
    for (scenario, estimate) in scenarios.iter().zip(&estimates) {
        let Coefficients { lambda, vb_slope, generic, .. } = &estimate.coefficients;
        let slope = variational_slope(
            &scenario.model,
            &estimate.setting.truth,
            &SLOPE_SAMPLE_SIZES[0],
            context.seed,
        )?;
        holds &= is_within_margin(estimate, to_f64(&lambda.lower) + shift, MARGIN);
        holds &= (slope - to_f64(&vb_slope.lower) - shift).abs() <= SLOPE_TOLERANCE;
        sentences.push(format!(
            "{}: λ̂ = {} for the bound {} (generic λ = {}), and F̄ₙ has the slope {slope:.2} for the bound {}.",
            describe_scenario(scenario),
            estimate.lambda_hat,
            lambda.lower,
            generic.lambda,
            vb_slope.lower,
        ));
    }
    let evidence = format!(
        "{} λ̂ is at n = 10¹², and is tested to lie within {MARGIN} of its bound (level {LEVEL}); slopes have the tolerance {SLOPE_TOLERANCE}.",
        sentences.join(" ")
    );
    let reproductions =
        scenarios.iter().map(|scenario| describe_reproduction(scenario, 2 * NON_GENERIC_REPLICATES));
    Ok(Finding::new(Verdict::Supported.if_established(holds), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions(reproductions))
}

/// Checks, for two truths with proportional rows, that λ̂ significantly exceeds `shift` plus (1 − φ)(M + N − 1)/2 +
/// φρ(H), the lower bound on λ for U0V0 > 0. Here φ is the smaller shape.
pub fn check_positive_product_bound(shift: Rational, context: &VerificationContext) -> Result<Finding> {
    let scenarios = [
        Scenario::with_named_truth(NamedTruth::Ends, 2, [ratio(1, 10), ratio(1, 10)]),
        Scenario::with_named_truth(NamedTruth::Repeated, 3, [ratio(3, 5), ratio(1, 5)]),
    ];
    let estimates = context.estimate_lambdas(&scenarios, LARGE_N, NON_GENERIC_REPLICATES)?;
    let mut holds = true;
    let mut descriptions = Vec::new();
    for (scenario, estimate) in scenarios.iter().zip(&estimates) {
        let [shape_u, shape_v] =
            [scenario.model.prior_u(), scenario.model.prior_v()].map(|prior| (&prior.shape).into());
        let setting = formulas::FormulaContext::new(scenario.model.sizes(), &shape_u, &shape_v);
        let bound =
            setting.evaluate_with(&FORMULAS.positive_product_at_least, &[shape_u.min(shape_v)]).to_rational();
        holds &= estimate.exceeds(&(&bound + &shift), LEVEL) == Some(true);
        descriptions.push(format!(
            "{} against {bound} ({})",
            estimate.lambda_hat,
            describe_scenario(scenario)
        ));
    }
    let evidence = format!(
        "At n = 10¹², λ̂ = {}; each is tested to lie above its bound (level {LEVEL}).",
        format_list(descriptions)
    );
    let reproductions =
        scenarios.iter().map(|scenario| describe_reproduction(scenario, NON_GENERIC_REPLICATES));
    Ok(Finding::new(Verdict::Supported.if_established(holds), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions(reproductions))
}

/// Refutes Theorem 3.2 under the weaker hypothesis U0V0 > 0: for the truth `hexagon`, whose factors have zeros, both
/// the proved λ and λ̂ exceed λ̄ at φ_U = φ_V = `shape`.
pub fn refute_positive_product_hypothesis(shape: Rational, context: &VerificationContext) -> Result<Finding> {
    let scenario = Scenario::with_named_truth(NamedTruth::Hexagon, 3, [shape.clone(), shape]);
    let estimate =
        context.estimate_lambdas(std::slice::from_ref(&scenario), LARGE_N, NON_GENERIC_REPLICATES)?.remove(0);
    let Coefficients { lambda, lambda_upper, .. } = &estimate.coefficients;
    let evidence = format!(
        "Witness: {}. U0's rows are the six orderings of (1, ¼, 0) and V0 = U0ᵀ, so every rate is at least 1/16, and no other factors \
         exist. There λ = {lambda} and λ̄ = {lambda_upper}; at n = 10¹², λ̂ = {} (one-sided t test at the level {LEVEL}). \
         The theorem needs positive factors, as Theorem 3.1 has.",
        describe_scenario(&scenario),
        estimate.lambda_hat,
    );
    let verdict = Verdict::Refuted
        .if_established(lambda.lower > *lambda_upper && estimate.exceeds(lambda_upper, LEVEL) == Some(true));
    let finding =
        Finding::new(verdict, evidence).with_assumptions(&[WATANABE_CLAIM_ID, "sharp.truth-arguments"]);
    Ok(finding.with_reproductions([describe_reproduction(&scenario, NON_GENERIC_REPLICATES)]))
}

/// Checks that λ̂ is not below the reduced-rank regression coefficient ρ(H) by more than a margin, in Table
/// 1's settings with φ ≥ `min_shape`.
pub fn check_regression_lower_bound(min_shape: Rational, context: &VerificationContext) -> Result<Finding> {
    let scenarios = list_table_1_scenarios();
    let estimates = context.estimate_lambdas(&scenarios, LARGE_N, LIMIT_REPLICATES)?;
    // With shapes of 1 the exact λ is ρ(H).
    let regression =
        Coefficients::of(&Model::with_shape(scenarios[0].model.sizes(), integer(1))?).lambda.lower;
    let (inside, outside): (Vec<_>, Vec<_>) =
        estimates.iter().partition(|estimate| estimate.setting.model.prior_u().shape >= min_shape);
    let margin = 0.15;
    let is_above = |estimate: &&Estimate| {
        is_within_margin(estimate, estimate.lambda_hat.value.max(to_f64(&regression)), margin)
    };
    let descriptions = |group: &[&Estimate]| {
        format_list(group.iter().map(|estimate| {
            format!("{} at φ = {}", estimate.lambda_hat, estimate.setting.model.prior_u().shape)
        }))
    };
    let evidence = format!(
        "Table 1's model has ρ(H) = {regression}. At n = 10¹², λ̂ = {}, each tested to lie less than {margin} below it (level {LEVEL}). \
         The bound does not carry over to the paper's smaller shapes, whose prior is unbounded: λ̂ = {}.",
        descriptions(&inside),
        descriptions(&outside),
    );
    let finding = Finding::new(Verdict::Supported.if_established(inside.iter().all(is_above)), evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID]);
    Ok(finding.with_reproductions(
        [&scenarios[2], &scenarios[0]].map(|scenario| describe_reproduction(scenario, LIMIT_REPLICATES)),
    ))
}

/// Checks that λ̂ is within a margin of the same λ + `shift` under every likelihood, for one model and truth.
pub fn check_likelihood_invariance(shift: f64, context: &VerificationContext) -> Result<Finding> {
    const MARGIN: f64 = 0.25;
    let [_, _, Scenario { model, .. }, _] = list_table_1_scenarios();
    let truth = Truth::random(model.sizes(), context.seed).fitted_under(Likelihood::Bernoulli);
    let settings = Likelihood::ALL.map(|likelihood| Setting {
        model: model.clone(),
        truth: truth.clone().into(),
        likelihood,
        n: 10u128.pow(9),
    });
    let estimates = estimate(
        &settings,
        &EstimateOptions { replicates: 96, seed: context.seed, ..EstimateOptions::default() },
        &context.create_runner(),
    )?;
    let lambda = to_f64(estimates[0].coefficients.best_upper()) + shift;
    let evidence = format!(
        "For 4×4, H = 2, H0 = 1, φ = 1 and one random truth with means below 1, where λ = {lambda}: at n = 10⁹, λ̂ = {}. \
         Each is tested to lie within {MARGIN} of λ (equivalence tests at the level {LEVEL}).",
        format_list(estimates.iter().map(|estimate| format!(
            "{} ({})",
            estimate.lambda_hat,
            estimate.setting.likelihood.name()
        )))
    );
    let verdict = Verdict::Supported
        .if_established(estimates.iter().all(|estimate| is_within_margin(estimate, lambda, MARGIN)));
    Ok(Finding::new(verdict, evidence).with_assumptions(&[WATANABE_CLAIM_ID]))
}
