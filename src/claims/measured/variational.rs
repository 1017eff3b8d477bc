//! Checks of claims about the variational free energy F̄_n alone, which is computed without sampling.

use super::{describe_scenario, format_list};
use crate::Result;
use crate::claims::{Evidence, Finding, Reproduction, Scenario, Verdict, VerificationContext};
use crate::experiment::gap::{compute_slope_and_phase, variational_slope};
use crate::experiment::survey::{SLOPE_SAMPLE_SIZES, SLOPE_TOLERANCE};
use crate::experiment::table1;
use crate::experiment::truth::Truth;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::{Rational, ratio, to_f64};
use nmf_proof::coefficients::Coefficients;
use rayon::prelude::*;

/// Checks the slope of F̄_n in ln n against its formula or bounds plus `shift`, at H0 ≥ 2 with shapes on both
/// sides of ½.
pub fn check_slopes_at_small_shapes(shift: f64, context: &VerificationContext) -> Result<Finding> {
    let twentieths = [[20, 2], [5, 5], [5, 20], [20, 20]];
    let cases = twentieths
        .map(|shapes| (Sizes::new(4, 3, 3, 2), shapes))
        .into_iter()
        .chain([(Sizes::new(3, 3, 3, 3), [5, 5])]);
    let scenarios: Vec<_> = cases
        .map(|(sizes, shapes)| Scenario::with_random_truth(sizes, shapes.map(|shape| ratio(shape, 20))))
        .collect();
    let mut holds = true;
    let mut descriptions = Vec::new();
    for scenario in &scenarios {
        let slope = variational_slope(
            &scenario.model,
            &context.resolve_truth(scenario),
            &SLOPE_SAMPLE_SIZES[0],
            context.seed,
        )?;
        let predicted = Coefficients::of(&scenario.model).vb_slope;
        holds &= predicted.signed_distance(slope - shift).abs() <= SLOPE_TOLERANCE;
        descriptions.push(format!("{slope:.3} for {predicted} ({})", describe_scenario(scenario)));
    }
    let evidence = format!(
        "From n = 10⁸ to 10¹⁰ it is {} (tolerance {SLOPE_TOLERANCE}; nothing is sampled). This is for Cemgil's mean field only. \
         docs/survey.md has a larger study.",
        format_list(descriptions)
    );
    Ok(Finding::new(Verdict::Supported.if_established(holds), evidence)
        .with_reproductions([Reproduction::Gap(scenarios[0].clone())]))
}

/// Checks that the slope of F̄_n in ln n is within `SLOPE_TOLERANCE` of `claimed` on a 7 × 7 grid of shapes (φ_U, φ_V)
/// for Table 1's sizes and truth. Also records where the redundant component is active.
pub fn check_phase_diagram(
    claimed: fn(&Coefficients) -> &Rational,
    context: &VerificationContext,
) -> Result<Finding> {
    const SAMPLE_SIZES: [f64; 2] = [1e11, 1e12];
    let truth = Truth::paper();
    let seed = context.seed;
    let shapes = [1, 3, 5, 7, 10, 13, 16].map(|eighths| GammaPrior::with_shape(ratio(eighths, 8)));
    let priors: Vec<_> =
        shapes.iter().flat_map(|u| shapes.iter().map(move |v| (u.clone(), v.clone()))).collect();
    let point = |(u, v)| {
        let model = Model::new(table1::SIZES, u, v)?;
        let (slope, is_redundant_active) = compute_slope_and_phase(&model, &truth, &SAMPLE_SIZES, seed)?;
        let residual = slope - to_f64(claimed(&Coefficients::of(&model)));
        Ok(((model, is_redundant_active), residual.abs()))
    };
    let (points, residuals): (Vec<_>, Vec<f64>) = priors.into_par_iter().map(point).collect::<Result<_>>()?;
    let coefficients = points.iter().map(|(model, _)| Coefficients::of(model));
    let printed_correct_count = coefficients.filter(|exact| exact.lambda_vb == exact.lambda_vb_sharp).count();
    let max_residual = residuals.into_iter().fold(0.0, f64::max);
    let evidence = format!(
        "On a grid of {} priors for 4×4, H = 2, H0 = 1, the slope of F̄ₙ from n = 10¹¹ to 10¹² lies within {max_residual:.3} of the sharp λ_vb \
         (tolerance {SLOPE_TOLERANCE}; nothing is sampled). The redundant component is active at {} of them. The printed λ_vb is right at {printed_correct_count}.",
        points.len(),
        points.iter().filter(|point| point.1).count(),
    );
    Ok(Finding::new(Verdict::Supported.if_established(max_residual < SLOPE_TOLERANCE), evidence)
        .with_evidence_data(Evidence::Phases(points)))
}
