//! Checks of Appendix A at specific sizes: the pole of Lemma 3.1, by blow-ups and by the Newton polyhedron.

use crate::Result;
use crate::claims::{Finding, Verdict, VerificationContext};
use nmf_exact::blowup::Factors;
use nmf_exact::model::Sizes;
use nmf_exact::newton::Pole;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use nmf_proof::formulas::{FORMULAS, FormulaContext};

/// One combination of sizes and shapes, with the pole that each method computes.
struct LemmaInstance {
    setting: FormulaContext,
    rank: usize,
    /// The pole by blow-ups, then by the Newton polyhedron.
    poles: [Option<Pole>; 2],
}

const INSTANCES_DESCRIPTION: &str =
    "all M, N ≤ 4 and H ≤ 3, each with Mφ_U below, at and above Nφ_V for φ_V = 1/4 and 2";

/// Computes the poles of the instances in [`INSTANCES_DESCRIPTION`], with Mφ_U / Nφ_V equal to 2/3, 1 and 3/2.
fn compute_instances() -> Result<Vec<LemmaInstance>> {
    let mut instances = Vec::new();
    let dimensions = (1..=4).flat_map(|rows| (1..=4).map(move |cols| (rows, cols)));
    for (rows, cols, rank) in dimensions.flat_map(|(rows, cols)| (1..=3).map(move |rank| (rows, cols, rank)))
    {
        let factors = Factors { rows, cols, rank };
        for shape_v in [Number::with_denominator::<4>(1), Number::from_integer(2)] {
            for shape_ratio in
                [Number::with_denominator::<3>(2), Number::ONE, Number::with_denominator::<2>(3)]
            {
                let shape_u = &shape_ratio * &shape_v * cols.into() / rows.into();
                let by_polyhedron = factors.pole_by_newton_polyhedron(&shape_u, &shape_v)?;
                let poles = [factors.pole_by_blow_ups(&shape_u, &shape_v), Some(by_polyhedron)];
                let setting = FormulaContext::new(Sizes::new(rows, cols, rank, 0), &shape_u, &shape_v);
                instances.push(LemmaInstance { setting, rank, poles });
            }
        }
    }
    Ok(instances)
}

/// Returns a finding with the verdict `checked` if, on every instance, the poles by blow-ups and by the Newton
/// polyhedron both satisfy `passes`. `description` names the expected value in the evidence sentence.
fn check_with_both_methods(
    description: &str,
    passes: impl Fn(&LemmaInstance, &Pole) -> bool,
) -> Result<Finding> {
    let instances = compute_instances()?;
    let [by_blow_ups, by_polyhedron] = [0, 1].map(|method_index| {
        let agrees = |instance: &&LemmaInstance| {
            instance.poles[method_index].as_ref().is_some_and(|pole| passes(instance, pole))
        };
        instances.iter().filter(agrees).count()
    });
    let total = instances.len();
    let evidence = format!(
        "Blow-ups in every chart give {description} in {by_blow_ups} of {total} settings, and the Newton polyhedron in \
         {by_polyhedron}: {INSTANCES_DESCRIPTION}."
    );
    Ok(Finding::new(
        Verdict::Checked.if_established(by_blow_ups == total && by_polyhedron == total),
        evidence,
    ))
}

/// Checks that the pole is at λ = H min(Mφ_U, Nφ_V)/2.
pub fn check_coefficient(_: &VerificationContext) -> Result<Finding> {
    let as_printed = |LemmaInstance { setting, rank, .. }: &LemmaInstance, pole: &Pole| {
        pole.lambda == setting.evaluate_with(&FORMULAS.switched_off, &[(*rank).into()])
    };
    check_with_both_methods("the printed λ", as_printed)
}

/// Checks that the pole has order H + 1 if Mφ_U = Nφ_V, and 1 otherwise.
pub fn check_multiplicity(_: &VerificationContext) -> Result<Finding> {
    let as_stated = |LemmaInstance { setting, rank, .. }: &LemmaInstance, pole: &Pole| {
        Number::from(pole.multiplicity)
            == setting.evaluate_with(&FORMULAS.switched_off_multiplicity, &[(*rank).into()])
    };
    check_with_both_methods("the multiplicity H + 1 if Mφ_U = Nφ_V and 1 otherwise", as_stated)
}

/// The sizes of the worked example in Appendix A.
const EXAMPLE: Factors = Factors { rows: 2, cols: 2, rank: 2 };

/// Checks that the blow-up of U at u11 gives the loss, prior and Jacobian printed in the worked example.
pub fn check_worked_example(_: &VerificationContext) -> Result<Finding> {
    let chart = EXAMPLE.blow_up_u(0, 0)?;
    let [u11, u21, v11, v12] =
        [EXAMPLE.u_index(0, 0), EXAMPLE.u_index(1, 0), EXAMPLE.v_index(0, 0), EXAMPLE.v_index(0, 1)];
    let square = |variable| &Polynomial::variable(variable) * &Polynomial::variable(variable);
    let first = &(&square(u11) * &(&Polynomial::one() + &square(u21))) * &(&square(v11) + &square(v12));
    let second = EXAMPLE.build_component_loss(1);
    let loss_agrees = chart.substitute(&(&EXAMPLE.build_component_loss(0) + &second)) == &first + &second;

    let before =
        EXAMPLE.compute_prior_exponents(&Number::with_denominator::<3>(1), &Number::with_denominator::<2>(5));
    let mut printed = before.clone();
    printed[u11] = &before[u11] * &Number::from_integer(2);
    let prior_agrees = chart.substitute_exponents(&before) == printed;

    let jacobian_agrees = chart.compute_jacobian() == Polynomial::variable(u11);
    let format_verb = |agrees| if agrees { "is" } else { "is not" };
    let evidence = format!(
        "After substituting u11·u21 for u21, the loss {} as printed, the prior at φ = (1/3, 5/2) {} as printed, and \
         the determinant of the 8 × 8 Jacobian {} u11.",
        format_verb(loss_agrees),
        format_verb(prior_agrees),
        format_verb(jacobian_agrees)
    );
    Ok(Finding::new(
        Verdict::Checked.if_established(loss_agrees && prior_agrees && jacobian_agrees),
        evidence,
    ))
}

/// Checks that the blow-up of V as printed has the wrong Jacobian, and that scaling only the pivot's row
/// gives the one that the proof uses.
pub fn check_blow_up_of_v(_: &VerificationContext) -> Result<Finding> {
    let pivot = EXAMPLE.v_index(0, 0);
    let charts = [EXAMPLE.blow_up_v_as_printed(0, 0)?, EXAMPLE.blow_up_v(0, 0)?];
    let [printed, repaired] =
        charts.map(|chart| chart.compute_jacobian().factor_out_monomial().0.degree_in(pivot));
    let expected_power = EXAMPLE.cols - 1;
    let evidence = format!(
        "At M = N = H = 2 the map as defined has the Jacobian v11^{printed}. The proof goes on with v11^(N−1) = \
         v11^{expected_power}, and scaling only the rest of the row gives v11^{repaired}."
    );
    Ok(Finding::new(
        Verdict::Corrected.if_established(printed != expected_power && repaired == expected_power),
        evidence,
    ))
}
