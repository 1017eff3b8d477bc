//! The registry entries of Hayashi's claims that are decided by measurement.

use super::{coefficient, define_claim, free_energy, rank_selection, table_1};
use crate::claims::Claim;
use crate::claims::Verdict::{Corrected, NotReproduced, Refuted, Supported};
use crate::experiment::select::Criterion;
use nmf_exact::rational::integer;

pub const CLAIMS: &[Claim] = &[
    define_claim(
        "hayashi.theorem-2.1",
        "Hayashi, Theorem 2.1",
        "F̄ₙ = nSₙ + λ_vb log n + O(1), where a redundant component costs Mφ_U + Nφ_V below the phase line and (M + N)/2 above it.",
        Refuted,
        |context| free_energy::refute_theorem_2_1(|coefficients| &coefficients.lambda_vb, context),
    ),
    define_claim(
        "hayashi.theorem-3.1",
        "Hayashi, Theorem 3.1",
        "λ ≤ λ̄ = [(H − H0) min(Mφ_U, Nφ_V) + H0 (M + N − 1)] / 2.",
        Supported,
        |context| {
            coefficient::check_upper_bound("λ̄", |coefficients| coefficients.lambda_upper.clone(), context)
        },
    ),
    define_claim(
        "hayashi.theorem-3.2-free-energy",
        "Hayashi, Theorem 3.2",
        "Fₙ ≤ nSₙ + λ̄ log n + O(1), for a truth with positive factors.",
        Supported,
        |context| free_energy::check_theorem_3_2(|coefficients| coefficients.lambda_upper.clone(), context),
    ),
    define_claim(
        "hayashi.theorem-3.2-generalization",
        "Hayashi, Theorem 3.2",
        "E[Gₙ] ≤ λ̄/n + o(1/n), for a truth with positive factors.",
        Supported,
        |context| table_1::check_generalization_bound(integer(0), context),
    ),
    define_claim(
        "hayashi.theorem-3.2-positive-product",
        "Hayashi, Theorem 3.2",
        "Both bounds hold under the assumption of Theorem 2.1, which asks only that the product U0V0 be positive.",
        Refuted,
        |context| coefficient::refute_positive_product_hypothesis(integer(2), context),
    ),
    define_claim(
        "hayashi.theorem-3.3",
        "Hayashi, Theorem 3.3",
        "F̄ₙ − Fₙ ≥ λ̲ log n + O(1), with λ̲ = λ_vb − λ̄.",
        Refuted,
        |context| free_energy::refute_theorem_3_3(|coefficients| coefficients.gap_lower.clone(), context),
    ),
    define_claim(
        "hayashi.appendix-c-log-log",
        "Hayashi, Appendix C",
        "F̄ₙ − Fₙ is the difference of the two coefficients times log n, plus O(1).",
        Corrected,
        |context| free_energy::check_log_log_term(|multiplicity| multiplicity, context),
    ),
    define_claim(
        "hayashi.table-1",
        "Hayashi, Table 1",
        "The experiment gives the printed λ̂, each below λ̄.",
        Supported,
        table_1::check_table_1,
    ),
    define_claim(
        "hayashi.section-4.1",
        "Hayashi, section 4.1",
        "F̄ₙ − λ̲ log n approximates Fₙ more accurately than F̄ₙ does.",
        Refuted,
        |context| free_energy::refute_section_4_1(integer(4), context),
    ),
    define_claim(
        "hayashi.section-4.1-ranks",
        "Hayashi, section 4.1",
        "F̄ₙ − λ̲ log n should choose the rank more accurately than F̄ₙ does.",
        NotReproduced,
        |context| rank_selection::compare_criteria(Criterion::Printed, Criterion::Vb, context),
    ),
    define_claim(
        "hayashi.section-4.2",
        "Hayashi, section 4.2",
        "The coefficient ρ(H) of matrix factorization without signs is a lower bound on λ. Read here for bounded priors, φ ≥ 1.",
        Supported,
        |context| coefficient::check_regression_lower_bound(integer(1), context),
    ),
    define_claim(
        "hayashi.section-4.3",
        "Hayashi, section 4.3",
        "The learning coefficient is the same for Poisson, normal, exponential and Bernoulli data.",
        Supported,
        |context| coefficient::check_likelihood_invariance(0.0, context),
    ),
    define_claim(
        "hayashi.equation-5",
        "Hayashi, equation (5)",
        "Gₙ + Wₙ − Sₙ = 2λ/n + o_p(1/n), where Wₙ is WAIC: the sum hardly varies between data sets, though Gₙ does.",
        Supported,
        |context| table_1::check_waic_expansion(0.0, context),
    ),
    define_claim(
        "hayashi.section-4.4-growth",
        "Hayashi, section 4.4",
        "The larger φ_U and φ_V are, the larger λ is (a conjecture).",
        Refuted,
        |context| table_1::refute_growth_conjecture([integer(1), integer(8)], context),
    ),
    define_claim(
        "hayashi.section-4.4-instability",
        "Hayashi, section 4.4",
        "Learning is unstable on the phase line: λ̂ fluctuates markedly more there than on either side.",
        NotReproduced,
        table_1::check_instability,
    ),
];
