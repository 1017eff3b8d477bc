//! The claim that is checked by resolution of singularities.

use super::{Claim, Finding, OWN_SOURCE, Verdict};
use crate::Result;
use nmf_exact::ideal::WeightedIdeal;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::ratio;
use nmf_proof::coefficients::Coefficients;

pub const CLAIMS: &[Claim] = &[Claim {
    id: "sharp.by-resolution",
    source: OWN_SOURCE,
    statement: "Resolving the singularities of ‖UV − U0V0‖² gives the exact λ and multiplicity of the formulas.",
    expected: Verdict::Checked,
    is_exact: true,
    check: |_| check_by_resolution(),
}];

/// The tested sizes `[M, N, H, H0]`.
const SIZES: [[usize; 4]; 4] = [[3, 2, 1, 1], [2, 2, 2, 1], [3, 2, 2, 1], [2, 2, 2, 2]];
/// The tested shapes `[φ_U, φ_V]`, in eighths.
const SHAPES: [[i64; 2]; 5] = [[1, 1], [2, 2], [1, 16], [12, 3], [16, 16]];

/// Checks that the λ and multiplicity from an exact resolution equal the closed-form values, for every
/// combination of [`SIZES`] and [`SHAPES`].
fn check_by_resolution() -> Result<Finding> {
    let mut agreeing_count = 0;
    let mut below_printed_count = 0;
    let mut chart_count = 0;
    for ([rows, cols, rank, true_rank], shapes) in
        SIZES.into_iter().flat_map(|sizes| SHAPES.map(|shapes| (sizes, shapes)))
    {
        let [prior_u, prior_v] = shapes.map(|eighths| GammaPrior::with_shape(ratio(eighths, 8)));
        let truth = WeightedIdeal::build_default_truth(rows, cols, true_rank)?;
        let resolution = WeightedIdeal::nmf(&truth, rank, &prior_u.shape, &prior_v.shape)?.resolve()?;
        let formulas =
            Coefficients::of(&Model::new(Sizes::new(rows, cols, rank, true_rank), prior_u, prior_v)?);
        chart_count += resolution.charts().len();
        if let Some(pole) = resolution.pole() {
            let lambda = pole.lambda.to_rational();
            below_printed_count += usize::from(lambda < formulas.lambda_upper);
            agreeing_count += usize::from(
                formulas.lambda_exact == Some(lambda) && formulas.multiplicity == Some(pole.multiplicity),
            );
        }
    }
    let total = SIZES.len() * SHAPES.len();
    let sizes = SIZES
        .map(|[rows, cols, rank, true_rank]| format!("({rows}, {cols}, {rank}, {true_rank})"))
        .join(", ");
    let shapes = SHAPES.map(|[u, v]| format!("({}, {})", ratio(u, 8), ratio(v, 8))).join(", ");
    let evidence = format!(
        "The checker replayed {chart_count} charts that cover every exact non-negative factorisation, and gave the \
         formulas' λ and multiplicity in {agreeing_count} of {total} settings: (M, N, H, H0) = {sizes}, each at \
         (φ_U, φ_V) = {shapes}. In {below_printed_count} of them λ is below the printed λ̄."
    );
    Ok(Finding::new(Verdict::Checked.if_established(agreeing_count == total), evidence))
}
