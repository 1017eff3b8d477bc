//! This project's own claims that need no sampling: proved algebra, and written arguments recorded as
//! assumptions.

use super::{jacobian_ranks, proofs, record_assumption};
use crate::Result;
use crate::claims::Verdict::{Assumed, Checked, Proved};
use crate::claims::{Claim, Finding, OWN_SOURCE, Verdict, VerificationContext};

/// Defines an exact claim whose source is this project.
const fn define_own_claim(
    id: &'static str,
    statement: &'static str,
    expected: Verdict,
    check: fn(&VerificationContext) -> Result<Finding>,
) -> Claim {
    Claim { id, source: OWN_SOURCE, statement, expected, is_exact: true, check }
}

pub const CLAIMS: &[Claim] = &[
    define_own_claim(
        "sharp.exact-lambda",
        "λ = λ* for almost every truth with positive factors, and for every one if H0 = 1.",
        Assumed,
        |_| {
            let basis = "A written argument in docs/arguments.md, which averages over truths and reduces the rest to reduced-rank \
                regression. The row sharp.exact-lambda-measured tests it.";
            Ok(record_assumption(basis).with_assumptions(&["hayashi.equations-1-2", "sharp.upper-bound"]))
        },
    ),
    define_own_claim(
        "sharp.exact-multiplicity",
        "For those truths, m is that of ρ(H) if κ = 0 or κ < h min(a, b). If κ is larger, m = h + 1 if a = b, and 1 otherwise.",
        Assumed,
        |_| {
            let basis = "A written argument in docs/arguments.md. At the tie it gives only a lower bound, unless H = 2 and H0 = 1. \
                The row sharp.multiplicity-measured tests it.";
            Ok(record_assumption(basis).with_assumptions(&["sharp.exact-lambda"]))
        },
    ),
    define_own_claim(
        "sharp.closed-form",
        "½[D + min(ha, hb, κ)] equals λ*. It lies between min(1, φ_U, φ_V) ρ(H) and λ̄, and it is ρ(H) if both shapes are at least 1.",
        Proved,
        |_| proofs::prove_statements("exact-lambda", &[], Proved, "These hold for all sizes and shapes."),
    ),
    define_own_claim(
        "sharp.below-upper",
        "λ* ≤ λ̄, and its terms s = 0 and s = H − H0 decide it.",
        Proved,
        |_| {
            proofs::prove_statements(
                "sharp-bound",
                &[],
                Proved,
                "The term s = H − H0 is λ̄ − H0(H0 − 1)/2, and no term is below both ends.",
            )
        },
    ),
    define_own_claim(
        "sharp.regression-formula",
        "The minimum ρ(H) over k is the four-case formula of reduced-rank regression.",
        Proved,
        |_| {
            let summary = "The k that `bounds` takes is a minimiser, a second exists only in the odd case, and \
                each case has the formula of Aoyagi and Watanabe (2005).";
            proofs::prove_statements("regression", &[], Proved, summary)
        },
    ),
    define_own_claim(
        "sharp.positive-point",
        "Splitting a true component gives a positive point with the worst singularity of the unconstrained problem.",
        Checked,
        jacobian_ranks::check_positive_point,
    ),
    define_own_claim(
        "sharp.upper-bound",
        "λ ≤ λ* for a positive truth of linear rank H0.",
        Assumed,
        |_| {
            Ok(record_assumption(
                "A written argument in docs/arguments.md, from Lemma 3.1 and the theorem of Aoyagi and Watanabe (2005). \
             The row sharp.positive-point checks the point that it uses.",
            ))
        },
    ),
    define_own_claim(
        "sharp.exact-values",
        "For every positive truth, λ = ρ(H) if both shapes are at least 1, and λ = (M + N − 1 + min(Mφ_U, Nφ_V, M − 1, N − 1))/2 \
         at H = 2, H0 = 1.",
        Assumed,
        |_| {
            let summary = "Written arguments in docs/arguments.md. The machine proves only that the values at H \
                = 1 and at H = 2, H0 = 1 equal λ*.";
            proofs::prove_statements(
                "sharp-bound",
                &["rank_one_is_sharp", "one_spare_is_sharp"],
                Assumed,
                summary,
            )
        },
    ),
    define_own_claim(
        "sharp.variational-bound",
        "The slope of F̄_n − nS_n in log n is at most λ_vb* = H0(M + N)/2 + (H − H0) min(Mφ_U, Nφ_V, (M + N)/2).",
        Assumed,
        |_| Ok(record_assumption("A written argument in docs/arguments.md, from one trial distribution.")),
    ),
    define_own_claim(
        "sharp.variational-slope",
        "For Cemgil's mean field and a generic truth, that slope is λ_vb* less between H0·w and H0(H0 − 1)·w, where \
         w = max(0, ½ − φ) for the smaller shape φ; at H0 = 1 it is λ_vb*.",
        Assumed,
        |_| {
            Ok(record_assumption(
                "A written argument in docs/arguments.md, from the cost of each gamma factor. It fails for a mean field \
                 without the split of the counts. The row sharp.variational-measured tests it.",
            ))
        },
    ),
    define_own_claim(
        "sharp.gap-positive",
        "The exact slope of the gap has the stated closed form, and it is at least H0/2.",
        Proved,
        |_| {
            let names = [
                "the_slope_is_known",
                "the_bounds_are_ordered",
                "closed_form_of_the_gap",
                "the_gap_is_positive",
            ];
            proofs::prove_statements(
                "exact-gap",
                &names,
                Proved,
                "This holds for its lower bound too, where H0 ≥ 3 and φ < ½.",
            )
        },
    ),
    define_own_claim(
        "sharp.gap-against-printed",
        "The printed λ̲ is at most the exact slope of the gap exactly when 2(λ_vb − λ_vb*) ≤ H0(H0 − 1) min(1, 2φ) + max(0, h min(a, b) − κ).",
        Proved,
        |_| {
            let names = [
                "printed_is_right",
                "printed_is_wrong",
                "right_without_spare_components",
                "right_for_large_shapes",
                "wrong_at_true_rank_one",
                "always_right",
            ];
            let summary = "So it is right if H = H0 or min(a, b) ≥ (M + N)/2, and wrong if H > H0 = 1 and h min(a, b) ≤ κ.";
            proofs::prove_statements("exact-gap", &names, Proved, summary)
        },
    ),
    define_own_claim(
        "sharp.no-box",
        "The gamma prior on the whole orthant has the same λ and m as on a large enough box.",
        Assumed,
        |_| {
            let summary = "A written argument in docs/arguments.md, which rescales each component into the box. The machine \
                proves that the prior masses of successive scales fall geometrically. Every measured row uses the prior without a box.";
            proofs::prove_statements("given-truth", &["the_masses_fall_geometrically"], Assumed, summary)
        },
    ),
    define_own_claim(
        "sharp.truth-nonzero-minors",
        "At H = H0, positive factors with no zero minor have D/2 − H0(H0 − 1) max(0, 1 − φ_U − φ_V)/2 ≤ λ ≤ D/2, and m = 1 if \
         φ_U + φ_V > 1. The slope of F̄_n is at least H0(M + N)/2 − H0(H0 − 1)[max(0, ½ − φ_U) + max(0, ½ − φ_V)].",
        Assumed,
        |_| {
            let names = [
                "exact_for_large_shapes",
                "below_the_generic_value",
                "attained_with_the_most_zeros",
                "below_the_generic_slope",
                "generic_value_for_every_truth",
            ];
            let summary = "A written argument in docs/arguments.md, by Hölder's inequality; the row sharp.truth-nonzero-minors-measured \
                tests it. The machine proves that H0(H0 − 1) zeros in each factor attain the lower bound, which can lie below D/2.";
            proofs::prove_statements("given-truth", &names, Assumed, summary)
        },
    ),
    define_own_claim(
        "sharp.truth-positive-product",
        "Every truth with positive rates and linear rank H0 has λ ≥ (1 − φ)(M + N − 1)/2 + φρ(H), where φ = min(1, φ_U, φ_V).",
        Assumed,
        |_| {
            let names = ["improves_on_holder", "regression_for_large_shapes", "below_the_exact_value"];
            let summary = "A written argument in docs/arguments.md, from the concavity of λ in the shapes; the row \
                sharp.truth-positive-product-measured tests it. The machine proves that the bound lies between φρ(H) and the generic λ.";
            proofs::prove_statements("given-truth", &names, Assumed, summary)
        },
    ),
    define_own_claim(
        "sharp.truth-arguments",
        "The values and bounds that `bounds` gives for proportional rows, for zeros in the factors and for zero cells hold.",
        Assumed,
        |_| {
            Ok(record_assumption(
                "Written arguments in docs/arguments.md. The other rows named sharp.truth test them.",
            ))
        },
    ),
];
