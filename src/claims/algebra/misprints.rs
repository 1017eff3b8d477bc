//! Misprints in Hayashi's paper. Each formula is evaluated as printed and as corrected, in a case with a
//! known answer.

use super::proofs;
use crate::Result;
use crate::claims::{Finding, Verdict, VerificationContext};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::number::Number;
use nmf_exact::rational::integer;
use nmf_proof::coefficients::Coefficients;
use statrs::distribution::{Discrete, NegativeBinomial, Poisson};

/// Computes Γ(`argument`) = (`argument` − 1)!.
fn compute_gamma_function(argument: u32) -> Number {
    (1..argument).map(|factor| Number::from_integer(factor.into())).product()
}

/// Computes ∫ x^power exp(−rate·x) dx over x > 0, by integration by parts.
fn compute_gamma_integral(power: u32, rate: u32) -> Number {
    let by_parts = |power: u32| Number::from_integer(power.into()) * compute_gamma_integral(power - 1, rate);
    (if power == 0 { Number::ONE } else { by_parts(power) }) / Number::from_integer(rate.into())
}

/// Integrates x^order against rate^shape / Γ(normaliser) · x^(shape − 1) exp(−rate·x), which is the gamma
/// density if `normaliser` = `shape`.
fn compute_gamma_moment(order: u32, shape: u32, rate: u32, normaliser: u32) -> Number {
    Number::from_integer(rate.into()).pow(shape) * compute_gamma_integral(shape - 1 + order, rate)
        / compute_gamma_function(normaliser)
}

/// Checks that the gamma density integrates to 1 with Γ(φ), and not with the printed Γ(θ).
pub fn check_gamma_density(_: &VerificationContext) -> Result<Finding> {
    let shape = 4;
    let rate = 2;
    let [printed, repaired] =
        [rate, shape].map(|normaliser| compute_gamma_moment(0, shape, rate, normaliser));
    let evidence = format!(
        "At φ = {shape}, θ = {rate} the density integrates to {printed} with Γ(θ), and to {repaired} with Γ(φ)."
    );
    Ok(Finding::new(
        Verdict::Corrected.if_established(printed != Number::ONE && repaired == Number::ONE),
        evidence,
    ))
}

/// Checks that the prior of V has the stated mean with the rate θ_V, and not with the printed θ_U.
pub fn check_prior_of_v(_: &VerificationContext) -> Result<Finding> {
    let shape = 3;
    let rate_u = 1;
    let rate_v = 2;
    let [printed, repaired] = [rate_u, rate_v].map(|rate| compute_gamma_moment(1, shape, rate, shape));
    let stated = Number::from_integer(shape.into()) / Number::from_integer(rate_v.into());
    let evidence = format!(
        "At φ_V = {shape}, θ_U = {rate_u}, θ_V = {rate_v} an entry of V has the mean {printed} with θ_U and {repaired} \
         with θ_V. The density written out under it has the mean φ_V/θ_V = {stated}."
    );
    Ok(Finding::new(Verdict::Corrected.if_established(printed != stated && repaired == stated), evidence))
}

/// Checks that the empirical loss in Algorithm 1 needs a logarithm. The test case is one Poisson rate with a
/// Gamma(1, 1) prior, where λ = 1/2 and the posterior is a gamma distribution.
pub fn check_empirical_loss(_: &VerificationContext) -> Result<Finding> {
    const N: f64 = 1000.0;
    const TOLERANCE: f64 = 0.01;
    // The sample has exactly the frequencies of the truth, Poisson(1), so the posterior's shape and rate agree.
    let shape = 1.0 + N;
    let truth = Poisson::new(1.0).expect("the rate is positive");
    let predictive =
        NegativeBinomial::new(shape, shape / (1.0 + shape)).expect("the parameters are in range");
    let expectation =
        |integrand: &dyn Fn(u64) -> f64| (0..30).map(|x| truth.pmf(x) * integrand(x)).sum::<f64>();
    let entropy = expectation(&|x| -truth.ln_pmf(x));
    let generalization = expectation(&|x| -predictive.ln_pmf(x)) - entropy;
    // Var(x log r − r), with the first terms of the series of the trigamma function.
    let trigamma = 1.0 / shape + 0.5 / shape.powi(2);
    let variance = expectation(&|x| (x * x) as f64 * trigamma + (1.0 - 2.0 * x as f64) / shape);
    let losses = [expectation(&|x| -predictive.pmf(x)), expectation(&|x| -predictive.ln_pmf(x))];
    let [printed, repaired] = losses.map(|loss| N * (generalization + loss + variance - entropy) / 2.0);
    let evidence = format!(
        "One Poisson rate has λ = 1/2. On n = {N} counts with the frequencies of Poisson(1), and the exact \
         posterior, Algorithm 1 gives {printed:.1} as printed and {repaired:.3} with the logarithm."
    );
    let is_correct = |estimate: f64| (estimate - 0.5).abs() < TOLERANCE;
    Ok(Finding::new(
        Verdict::Corrected.if_established(!is_correct(printed) && is_correct(repaired)),
        evidence,
    ))
}

/// Checks that the expected log joint density enters the variational free energy F̄_n with a minus sign, and not the
/// printed plus. The test case has two binary parameters with a factorised posterior, so F̄_n must equal F_n.
pub fn check_cross_term(_: &VerificationContext) -> Result<Finding> {
    // The factors are (1/3, 2/3) and (1/4, 3/4). With probabilities in twelfths, exp(12 F) is rational.
    const DENOMINATOR: u32 = 12;
    let first = [4, 8];
    let second = [3, 9];
    let marginal_likelihood = Number::HALF;
    let mass =
        |numerator: u32| Number::from_integer(numerator.into()) / Number::from_integer(DENOMINATOR.into());
    let entropies: Number =
        first.iter().chain(&second).map(|&numerator| mass(numerator).pow(numerator)).product();
    let joint = first.iter().flat_map(|x| second.iter().map(move |y| x * y / DENOMINATOR));
    let cross: Number =
        joint.map(|numerator| (&marginal_likelihood * &mass(numerator)).pow(numerator)).product();
    let printed = &entropies * &cross;
    let repaired = &entropies / &cross;
    let exact = (Number::ONE / marginal_likelihood).pow(DENOMINATOR);
    let evidence = format!(
        "Two binary parameters with the posterior (1/3, 2/3) × (1/4, 3/4) and Z_n = 1/2 have exp(12 F_n) = {exact}. At \
         that posterior the formula gives {repaired} with a minus sign. As printed it gives {printed}, against F̄_n ≥ F_n."
    );
    Ok(Finding::new(Verdict::Corrected.if_established(printed < exact && repaired == exact), evidence))
}

/// Checks that the hypothesis of Proposition 3.1 fails arbitrarily near the truth, so that it gives an
/// inequality and not λ = λ̄.
pub fn check_proposition_3_1(_: &VerificationContext) -> Result<Finding> {
    let coefficients = Coefficients::of(&Model::with_shape(Sizes::new(4, 4, 2, 1), integer(2))?);
    let sharp = coefficients.best_upper();
    let upper = &coefficients.lambda_upper;
    let summary = format!(
        "Shrinking a true entry by any amount makes its f negative, so the hypothesis holds on no neighbourhood of the \
         truth and gives no equality: Table 1's φ = 2 has λ ≤ λ* = {sharp} and λ̄ = {upper}. What holds is the \
         inequality, where every f ≥ 0."
    );
    let names = ["hypothesis_fails_arbitrarily_near", "lower_half"];
    let finding = proofs::prove_statements(
        "proposition-3-1",
        &names,
        Verdict::Corrected.if_established(sharp < upper),
        &summary,
    )?;
    Ok(finding.with_assumptions(&["sharp.upper-bound"]))
}
