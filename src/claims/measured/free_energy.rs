//! Checks of claims about the Bayesian free energy F_n, and its gap from the variational free energy F̄_n.
//!
//! A "slope" is a regression coefficient on ln n. The "drift" is the part of it due to the term (m − 1) ln ln
//! n, where m is the multiplicity.

use super::{LEVEL, WATANABE_CLAIM_ID, describe_scenario, format_list, list_table_1_scenarios};
use crate::Result;
use crate::claims::{
    Evidence, Finding, GAP_SAMPLE_SIZES, Reproduction, Scenario, Verdict, VerificationContext,
};
use crate::experiment::gap::{DEFAULT_SAMPLE_SIZES, FreeEnergies, Gap, explicit};
use crate::experiment::survey::SLOPE_TOLERANCE;
use nmf_exact::model::Sizes;
use nmf_exact::rational::{Rational, integer, ratio, to_f64};
use nmf_numeric::smc::SMC_RUN_COUNT;
use nmf_numeric::statistics::{Measured, critical_t_value, fit_slope};
use nmf_proof::coefficients::Coefficients;

/// The measured drift may differ from (m − 1)/ln n by this factor, because terms of order 1/ln² n are not yet
/// negligible.
const DRIFT_FACTOR: f64 = 2.0;
/// The absolute tolerance for terms that decay as a power of n.
const DRIFT_TOLERANCE: f64 = 0.01;

/// Returns the slopes in ln n of F̄_n, F_n and F̄_n − F_n. Panics if `gap` has a single sample size.
fn get_slopes(gap: &Gap) -> FreeEnergies {
    gap.slopes.expect("there are several sample sizes")
}

/// Creates a finding with `verdict` if `established` is true and every Monte Carlo estimate in `gaps` is reliable, and
/// with `undecided` otherwise. An unreliable estimate is noted in `evidence`.
pub fn conclude_if_reliable(
    verdict: Verdict,
    established: bool,
    gaps: &[Gap],
    mut evidence: String,
) -> Finding {
    let reliable = gaps.iter().all(Gap::is_reliable);
    if !reliable {
        evidence += " Monte Carlo did not converge in some of these, so they establish nothing.";
    }
    Finding::new(verdict.if_established(established && reliable), evidence)
}

/// Computes the one-sided margin of error of `measured`, a mean over `SMC_RUN_COUNT` runs, at [`LEVEL`] with a
/// Bonferroni correction for `test_count` tests.
fn compute_margin_of_error(measured: Measured, test_count: usize) -> f64 {
    critical_t_value(LEVEL / test_count as f64, SMC_RUN_COUNT) * measured.error
}

/// Computes the least-squares slope of (`multiplicity` − 1) ln ln n on ln n over [`GAP_SAMPLE_SIZES`].
fn compute_drift(multiplicity: usize) -> f64 {
    let logs = GAP_SAMPLE_SIZES.map(|n| (n as f64).ln());
    (multiplicity - 1) as f64 * fit_slope(&logs, logs.map(f64::ln))
}

/// Whether `excess`, a deviation of a slope from its limit, equals `compute_drift(multiplicity)` up to
/// [`DRIFT_FACTOR`], `DRIFT_TOLERANCE` and the two-sided margin of error for `test_count` tests.
fn matches_drift(excess: Measured, multiplicity: usize, test_count: usize) -> bool {
    let tolerance = compute_margin_of_error(excess, 2 * test_count) + DRIFT_TOLERANCE;
    let drift = compute_drift(multiplicity);
    (drift / DRIFT_FACTOR - tolerance..=drift * DRIFT_FACTOR + tolerance).contains(&excess.value)
}

/// Computes the measured slope of F̄_n − F_n minus the upper bound on its limit, `gap_slope.upper`. That bound is the
/// limit itself where the slope is known exactly.
fn compute_slope_excess(gap: &Gap) -> Measured {
    get_slopes(gap).gap.minus(Measured::exact(to_f64(&gap.coefficients.gap_slope.upper)))
}

/// Returns the theoretical multiplicity m of `gap`'s model. Panics if it is unknown.
fn get_multiplicity(gap: &Gap) -> usize {
    gap.coefficients.multiplicity.expect("the multiplicity is known in the registry's scenarios")
}

/// Refutes the `claimed` slope of F̄_n with an explicit trial distribution. Its free energy bounds F̄_n from
/// above, and has a smaller slope.
pub fn refute_theorem_2_1(
    claimed: fn(&Coefficients) -> &Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    let scenarios = list_table_1_scenarios();
    let gaps = context.measure_gaps(&scenarios)?;
    let truth = context.resolve_truth(&scenarios[0]);
    let witness = &gaps[0];
    let claimed_slope = claimed(&witness.coefficients);
    let sharp = &witness.coefficients.lambda_vb_sharp;
    let trial_energies = DEFAULT_SAMPLE_SIZES
        .iter()
        .map(|&n| explicit::compute_explicit_excess(&witness.model, &truth, n as f64))
        .collect::<Result<Vec<_>>>()?;
    let trial_slope =
        fit_slope(&DEFAULT_SAMPLE_SIZES.map(|n| (n as f64).ln()), trial_energies.iter().copied());
    let refuted = sharp < claimed_slope && (trial_slope - to_f64(sharp)).abs() < SLOPE_TOLERANCE;
    let evidence = format!(
        "Witness: 4×4, H = 2, H0 = 1, φ = 1/4, where {claimed_slope} is claimed. Give each true entry x the distribution Gamma(nx, n), the redundant u \
         the distribution Gamma(φ, n), and leave the redundant v at its prior. The free energy of that one distribution has the exact slope {sharp}; \
         less nSₙ it is {} at n = 10⁴, 10⁵, …, 10⁹ (slope {trial_slope:.3}), and F̄ₙ is no larger. The minimum itself has slopes {} in \
         Table 1's settings, where {} are claimed. This judges the theorem as Hayashi states it; its source may assume more.",
        format_list(trial_energies.iter().map(|value| format!("{value:.1}"))),
        format_list(gaps.iter().map(|gap| format!("{:.2}", get_slopes(gap).variational.value))),
        format_list(gaps.iter().map(|gap| claimed(&gap.coefficients))),
    );
    // F̄_n is computed without Monte Carlo, so this verdict stands even if F_n is unreliable.
    let finding = Finding::new(Verdict::Refuted.if_established(refuted), evidence)
        .with_assumptions(&["sharp.variational-bound"]);
    Ok(finding
        .with_reproductions([Reproduction::Gap(scenarios[0].clone())])
        .with_evidence_data(Evidence::Gaps(gaps)))
}

/// Checks that the slope of F_n does not significantly exceed `bound` in any of Table 1's settings.
pub fn check_theorem_3_2(
    bound: fn(&Coefficients) -> Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    let gaps = context.measure_gaps(&list_table_1_scenarios())?;
    let is_below = |gap: &Gap| {
        get_slopes(gap).bayes.value - compute_margin_of_error(get_slopes(gap).bayes, gaps.len())
            <= to_f64(&bound(&gap.coefficients))
    };
    let evidence = format!(
        "In Table 1's settings, on the counts n U0V0 for n = 10⁹ to 10¹³, Fₙ − nSₙ by Monte Carlo has slopes {} in log n, \
         against λ̄ = {} (one-sided t tests at the family-wise level {LEVEL}).",
        format_list(gaps.iter().map(|gap| get_slopes(gap).bayes)),
        format_list(gaps.iter().map(|gap| bound(&gap.coefficients))),
    );
    Ok(conclude_if_reliable(Verdict::Supported, gaps.iter().all(is_below), &gaps, evidence))
}

/// Creates the 2 × 6 counterexample to Theorem 3.3.
fn create_wide_scenario() -> Scenario {
    Scenario::with_random_truth(Sizes::new(2, 6, 2, 1), [integer(1), integer(1)])
}

/// Refutes the `claimed` lower bound on the slope of F̄_n − F_n: both the proved upper bound and the measured
/// slope are below it.
pub fn refute_theorem_3_3(
    claimed: fn(&Coefficients) -> Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    let gaps = context.measure_gaps(&[create_wide_scenario()])?;
    let coefficients = &gaps[0].coefficients;
    let measured = get_slopes(&gaps[0]).gap;
    let claimed = claimed(coefficients);
    let max_slope = &coefficients.gap_slope.upper;
    let evidence = format!(
        "Witness: {}, where a slope of at least {claimed} is claimed. There λ = {} and the slope of F̄ₙ is at \
         most {}, so that of the gap tends to at most {max_slope}. Measured from n = 10⁹ to 10¹³ it is {measured} (one-sided t test at the \
         level {LEVEL}). The subtraction in Appendix C is right; the fault comes from Theorem 2.1.",
        describe_scenario(&create_wide_scenario()),
        coefficients.lambda,
        coefficients.vb_slope.upper
    );
    let refuted =
        *max_slope < claimed && measured.value + compute_margin_of_error(measured, 1) < to_f64(&claimed);
    let finding = conclude_if_reliable(Verdict::Refuted, refuted, &gaps, evidence);
    let finding =
        finding.with_assumptions(&[WATANABE_CLAIM_ID, "sharp.exact-values", "sharp.variational-bound"]);
    Ok(finding
        .with_reproductions([Reproduction::Gap(create_wide_scenario())])
        .with_evidence_data(Evidence::Gaps(gaps)))
}

/// Checks that Appendix C omits a term (m − 1) ln ln n: the slope of the gap exceeds its limit by that term's
/// drift. `claimed` maps the proved multiplicity to the one that is tested.
pub fn check_log_log_term(claimed: fn(usize) -> usize, context: &VerificationContext) -> Result<Finding> {
    let scenarios = list_table_1_scenarios();
    let gaps = context.measure_gaps(&scenarios)?;
    let is_repaired =
        |gap: &Gap| matches_drift(compute_slope_excess(gap), claimed(get_multiplicity(gap)), gaps.len());
    let grows = gaps.iter().any(|gap| {
        compute_slope_excess(gap).value > compute_margin_of_error(compute_slope_excess(gap), gaps.len())
    });
    let evidence = format!(
        "The equality drops (m − 1) log log n, which equation (1) has. In Table 1's settings m = 2, and from n = 10⁹ to 10¹³ the slope of \
         F̄ₙ − Fₙ exceeds the difference of the exact coefficients by {} (level {LEVEL}). That term gives {:.3}, and is tested to match within a \
         factor of {DRIFT_FACTOR}. It is never negative, so the inequality that follows is not harmed.",
        format_list(gaps.iter().map(compute_slope_excess)),
        compute_drift(claimed(get_multiplicity(&gaps[0]))),
    );
    let finding =
        conclude_if_reliable(Verdict::Corrected, grows && gaps.iter().all(is_repaired), &gaps, evidence);
    let finding =
        finding.with_assumptions(&[WATANABE_CLAIM_ID, "sharp.exact-values", "sharp.variational-slope"]);
    Ok(finding.with_reproductions([Reproduction::Gap(scenarios[0].clone())]))
}

/// Checks that the slope of F_n is below λ by the drift of the multiplicity, with equal and unequal shapes.
/// `claimed` maps the proved multiplicity to the one that is tested.
pub fn check_multiplicities(claimed: fn(usize) -> usize, context: &VerificationContext) -> Result<Finding> {
    let scenarios = [ratio(1, 4), integer(1)]
        .map(|shape| Scenario::with_random_truth(Sizes::new(4, 4, 3, 1), [ratio(1, 4), shape]));
    let gaps = context.measure_gaps(&scenarios)?;
    let shortfall =
        |gap: &Gap| Measured::exact(to_f64(gap.coefficients.best_upper())).minus(get_slopes(gap).bayes);
    let holds =
        gaps.iter().all(|gap| matches_drift(shortfall(gap), claimed(get_multiplicity(gap)), gaps.len()));
    let evidence = format!(
        "For 4×4, H = 3, H0 = 1, φ_U = 1/4 and φ_V = 1/4 and 1, λ = {} and m = {}. From n = 10⁹ to 10¹³ the slope of Fₙ falls short of λ by {}. \
         The term (m − 1) log log n gives {}, and is tested to match within a factor of {DRIFT_FACTOR} (level {LEVEL}).",
        gaps[0].coefficients.lambda,
        format_list(gaps.iter().map(|gap| claimed(get_multiplicity(gap)))),
        format_list(gaps.iter().map(shortfall)),
        format_list(gaps.iter().map(|gap| format!("{:.3}", compute_drift(claimed(get_multiplicity(gap)))))),
    );
    Ok(conclude_if_reliable(Verdict::Supported, holds, &gaps, evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID])
        .with_reproductions(scenarios.map(Reproduction::Gap)))
}

/// Checks, in six scenarios, that the measured slope of F̄_n − F_n equals its exact limit plus `shift` plus the drift,
/// the slope of (m − 1) ln ln n.
pub fn check_exact_gap(shift: f64, context: &VerificationContext) -> Result<Finding> {
    let rank_two = Scenario::with_random_truth(Sizes::new(4, 3, 3, 2), [integer(1), ratio(1, 10)]);
    let scenarios = [&list_table_1_scenarios()[..], &[create_wide_scenario(), rank_two.clone()]].concat();
    let gaps = context.measure_gaps(&scenarios)?;
    let holds = gaps.iter().all(|gap| {
        matches_drift(
            compute_slope_excess(gap).minus(Measured::exact(shift)),
            get_multiplicity(gap),
            gaps.len(),
        )
    });
    let evidence = format!(
        "In Table 1's settings, at {} and at {}, the gap from n = 10⁹ to 10¹³ has the slopes {}. The formula gives {}, with m = {}; the paper's \
         lower bound is {}. Each excess is tested to be the drift (m − 1)/ln n, within a factor of {DRIFT_FACTOR} (family-wise level {LEVEL}). \
         This is for Cemgil's mean field only.",
        describe_scenario(&create_wide_scenario()),
        describe_scenario(&rank_two),
        format_list(gaps.iter().map(|gap| get_slopes(gap).gap)),
        format_list(gaps.iter().map(|gap| &gap.coefficients.gap_slope)),
        format_list(gaps.iter().map(get_multiplicity)),
        format_list(gaps.iter().map(|gap| &gap.coefficients.gap_lower)),
    );
    let finding = conclude_if_reliable(Verdict::Supported, holds, &gaps, evidence)
        .with_assumptions(&[WATANABE_CLAIM_ID]);
    Ok(finding.with_reproductions([Reproduction::Gap(rank_two)]).with_evidence_data(Evidence::Gaps(gaps)))
}

/// Refutes that subtracting λ̲ ln n from F̄_n improves it as an approximation of F_n: in Table 1's model with φ =
/// `witness_shape`, the absolute error at the largest n grows significantly.
pub fn refute_section_4_1(witness_shape: Rational, context: &VerificationContext) -> Result<Finding> {
    let scenario = Scenario::from_table_1(witness_shape.clone());
    let gaps =
        context.measure_gaps(&[&list_table_1_scenarios()[..], std::slice::from_ref(&scenario)].concat())?;
    let last = |gap: &Gap| gap.free_energies[gap.free_energies.len() - 1];
    let corrected =
        |gap: &Gap, slope: &Rational| last(gap).1.gap.value - to_f64(slope) * (last(gap).0 as f64).ln();
    let errors = |slope: &dyn Fn(&Coefficients) -> Rational| {
        format_list(gaps.iter().map(|gap| format!("{:.1}", corrected(gap, &slope(&gap.coefficients)))))
    };
    let is_worse = |gap: &Gap| {
        let uncorrected = last(gap).1.gap;
        corrected(gap, &gap.coefficients.gap_lower).abs() - uncorrected.value.abs()
            > 2.0 * compute_margin_of_error(uncorrected, 1)
    };
    let table = &gaps[..gaps.len() - 1];
    let witness = &gaps[gaps.len() - 1];
    let evidence = format!(
        "For 4×4, H = 2, H0 = 1 at n = 10¹³, with φ = {}: F̄ₙ misses Fₙ by {}; F̄ₙ − λ̲ log n by {}; and F̄ₙ less the exact correction by {} \
         (standard errors up to {:.2}). The printed correction helps in {} of Table 1's {} settings. Witness: at φ = {witness_shape}, \
         λ̲ = {} and it makes the approximation worse (level {LEVEL}).",
        format_list(gaps.iter().map(|gap| &gap.model.prior_u().shape)),
        errors(&|_| integer(0)),
        errors(&|coefficients| coefficients.gap_lower.clone()),
        errors(&|coefficients| coefficients.gap_slope.upper.clone()),
        gaps.iter().fold(0.0, |max_error: f64, gap| max_error.max(last(gap).1.gap.error)),
        table.iter().filter(|gap| !is_worse(gap)).count(),
        table.len(),
        witness.coefficients.gap_lower,
    );
    let finding = conclude_if_reliable(Verdict::Refuted, is_worse(witness), &gaps, evidence);
    Ok(finding
        .with_reproductions([Reproduction::Gap(scenario)])
        .with_evidence_data(Evidence::Corrections(gaps)))
}
