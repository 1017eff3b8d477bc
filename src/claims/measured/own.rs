//! The registry entries of this project's own claims that are tested by measurement.

use super::{coefficient, define_claim, free_energy, table_1, variational};
use crate::claims::Verdict::Supported;
use crate::claims::{Claim, OWN_SOURCE, Scenario};
use crate::experiment::truth::NamedTruth::{Border, Ends, Hexagon, Identity, Repeated, Rigid};
use nmf_exact::model::Sizes;
use nmf_exact::rational::{Rational, integer, ratio};

/// Returns the shapes `[u/20, v/20]`.
fn shapes_from_twentieths(u: i64, v: i64) -> [Rational; 2] {
    [u, v].map(|twentieths| ratio(twentieths, 20))
}

pub const CLAIMS: &[Claim] = &[
    define_claim(
        "sharp.exact-lambda-measured",
        OWN_SOURCE,
        "For a generic truth, λ = ½[D + min(ha, hb, κ)], where h = H − H0, a = Mφ_U, b = Nφ_V, D = H0(M + N − H0) and κ = 2ρ(H) − D.",
        Supported,
        |context| coefficient::check_exact_lambda_in_survey(0.0, context),
    ),
    define_claim(
        "sharp.lambda-curve",
        OWN_SOURCE,
        "As the shape φ grows, λ rises to ρ(H) and stays there, while the paper's bound λ̄ rises for ever.",
        Supported,
        |context| coefficient::check_shape_curve(0.0, context),
    ),
    define_claim(
        "sharp.random-settings",
        OWN_SOURCE,
        "λ ≤ λ*, the minimum coefficient over the ways to make redundant components inactive or split true ones among them.",
        Supported,
        |context| {
            coefficient::check_upper_bound("λ*", |coefficients| coefficients.best_upper().clone(), context)
        },
    ),
    define_claim(
        "sharp.table-1-limits",
        OWN_SOURCE,
        "Table 1's four settings have λ = 4, 9/2, 5 and 5, where λ̄ = 4, 9/2, 11/2 and 15/2.",
        Supported,
        |context| table_1::check_limits(|coefficients| coefficients.best_upper(), context),
    ),
    define_claim(
        "sharp.multiplicity-measured",
        OWN_SOURCE,
        "Where redundant components are inactive, m = H − H0 + 1 if Mφ_U = Nφ_V, and m = 1 otherwise.",
        Supported,
        |context| free_energy::check_multiplicities(|multiplicity| multiplicity, context),
    ),
    define_claim(
        "sharp.gap-measured",
        OWN_SOURCE,
        "For a generic truth with φ ≥ ½ or H0 ≤ 2, F̄ₙ − Fₙ has the slope H0²/2 + h min(a, b, (M + N)/2) − min(ha, hb, κ)/2 − H0(H0 − 1) max(0, ½ − φ), where φ is the smaller shape.",
        Supported,
        |context| free_energy::check_exact_gap(0.0, context),
    ),
    define_claim(
        "sharp.variational-measured",
        OWN_SOURCE,
        "The slope of F̄ₙ is λ_vb* if φ ≥ ½ or H0 = 1, and λ_vb* − (1 − 2φ) for a smaller φ at H0 = 2. At H0 ≥ 3 it is at least λ_vb* − H0(H0 − 1)(½ − φ).",
        Supported,
        |context| variational::check_slopes_at_small_shapes(0.0, context),
    ),
    define_claim(
        "sharp.phase-line",
        OWN_SOURCE,
        "Variational Bayes keeps a redundant component inactive until min(Mφ_U, Nφ_V) reaches (M + N)/2, far past the printed phase line.",
        Supported,
        |context| variational::check_phase_diagram(|coefficients| &coefficients.lambda_vb_sharp, context),
    ),
    define_claim(
        "sharp.truth-repeated-rows",
        OWN_SOURCE,
        "With a shape below 1, proportional rows can bring λ below λ*. If they form H0 groups, 2λ ≤ H0·N + M − H0 + (H0 − 1)c + h min(b, c), where c adds min(μφ_U, μ − 1) over the group sizes μ.",
        Supported,
        |context| {
            coefficient::check_non_generic_truths(
                &[Scenario::with_named_truth(Repeated, 3, shapes_from_twentieths(12, 4))],
                0.0,
                context,
            )
        },
    ),
    define_claim(
        "sharp.truth-rank-two",
        OWN_SOURCE,
        "At H = H0 = 2, λ and the slope of F̄ₙ are known for every truth, from how many rows and columns lie at each end.",
        Supported,
        |context| {
            coefficient::check_non_generic_truths(
                &[2, 5, 15]
                    .map(|shape| Scenario::with_named_truth(Ends, 2, shapes_from_twentieths(shape, shape))),
                0.0,
                context,
            )
        },
    ),
    define_claim(
        "sharp.truth-nonzero-minors-measured",
        OWN_SOURCE,
        "Positive factors and non-zero minors do not make a truth generic: `rigid` attains the lower bounds on λ and on the slope of F̄ₙ, which meet the generic λ at φ_U + φ_V = 1.",
        Supported,
        |context| {
            let scenarios = [shapes_from_twentieths(5, 5), shapes_from_twentieths(12, 12)]
                .map(|shapes| Scenario::with_named_truth(Rigid, 3, shapes));
            coefficient::check_lower_bounds_attained(&scenarios, 0.0, context)
        },
    ),
    define_claim(
        "sharp.truth-positive-product-measured",
        OWN_SOURCE,
        "λ ≥ (1 − φ)(M + N − 1)/2 + φρ(H) for φ ≤ 1, also where proportional rows bring λ below the generic value.",
        Supported,
        |context| coefficient::check_positive_product_bound(integer(0), context),
    ),
    define_claim(
        "sharp.truth-rigid",
        OWN_SOURCE,
        "If the only factors of a positive truth have zeros and are rigid, each zero adds half its shape to λ in place of ½.",
        Supported,
        |context| {
            coefficient::check_non_generic_truths(
                &[10, 40].map(|shape| {
                    Scenario::with_named_truth(Hexagon, 3, shapes_from_twentieths(shape, shape))
                }),
                0.0,
                context,
            )
        },
    ),
    define_claim(
        "sharp.truth-zero-cells",
        OWN_SOURCE,
        "An entry that a zero cell forces to vanish adds its whole shape to λ. So a zero truth has λ = H min(a, b), and each zero row adds H0·φ_U at H = H0.",
        Supported,
        |context| {
            let scenarios = [
                Scenario::with_random_truth(Sizes::new(3, 2, 2, 0), shapes_from_twentieths(10, 5)),
                Scenario::with_named_truth(Identity, 2, shapes_from_twentieths(40, 5)),
                Scenario::with_named_truth(Border, 1, shapes_from_twentieths(10, 20)),
                Scenario::with_named_truth(Border, 2, shapes_from_twentieths(10, 20)),
            ];
            coefficient::check_non_generic_truths(&scenarios, 0.0, context)
        },
    ),
];
