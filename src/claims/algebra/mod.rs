//! The claims about Hayashi's paper that need no sampling.
//!
//! A `proved` claim runs the prover on a file of `proofs/`. A `checked` or `corrected` claim computes on
//! specific instances. An `assumed` claim records a step that is not machine-checked.

mod jacobian_ranks;
mod lemma_3_1;
mod misprints;
mod own;
pub(super) mod proofs;

use super::Verdict::{Assumed, Checked, Corrected, Proved};
use super::{Claim, Finding};

/// Hayashi's claims, and this project's own.
pub const CLAIMS: [&[Claim]; 2] = [HAYASHI_CLAIMS, own::CLAIMS];

/// Creates an `assumed` finding whose evidence is the citation or argument in `basis`.
fn record_assumption(basis: &str) -> Finding {
    Finding::new(Assumed, basis)
}

const HAYASHI_CLAIMS: &[Claim] = &[
    Claim {
        id: "hayashi.equations-1-2",
        source: "Hayashi, equations (1) and (2)",
        statement: "F_n = nS_n + λ log n − (m − 1) log log n + O_p(1), and E[G_n] = λ/n + o(1/n).",
        expected: Assumed,
        is_exact: true,
        check: |_| {
            let basis = "Watanabe's theorems, which the paper cites. Nothing here proves them. They assume a smooth \
                prior and positive rates; their use with a shape below 1 or a zero rate is an open step.";
            Ok(record_assumption(basis))
        },
    },
    Claim {
        id: "hayashi.section-2.2",
        source: "Hayashi, section 2.2",
        statement: "F̄_n is the least of the two negative entropies plus the mean log joint density.",
        expected: Corrected,
        is_exact: true,
        check: misprints::check_cross_term,
    },
    Claim {
        id: "hayashi.gamma-density",
        source: "Hayashi, Theorem 2.1",
        statement: "The gamma density is normalised by θ^φ/Γ(θ).",
        expected: Corrected,
        is_exact: true,
        check: misprints::check_gamma_density,
    },
    Claim {
        id: "hayashi.prior-of-v",
        source: "Hayashi, Theorem 2.1",
        statement: "The prior of V is Gam(V | φ_V, θ_U).",
        expected: Corrected,
        is_exact: true,
        check: misprints::check_prior_of_v,
    },
    Claim {
        id: "hayashi.theorem-2.1-continuity",
        source: "Hayashi, Theorem 2.1",
        statement: "The printed λ_vb is continuous across the phase line.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "The two branches agree on the line, and λ_vb is the lesser of them everywhere.";
            proofs::prove_statements(
                "variational",
                &["continuous_across_the_phase_line", "lambda_vb_is_the_lesser_branch"],
                Proved,
                summary,
            )
        },
    },
    Claim {
        id: "hayashi.theorem-2.1-excess",
        source: "Hayashi, Theorem 2.1",
        statement: "The printed λ_vb exceeds the sharp one exactly when H > H0 and min(Mφ_U, Nφ_V) < (M \
            + N)/2.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "It is larger there and equal elsewhere. With a = Mφ_U and b = Nφ_V:";
            proofs::prove_statements(
                "variational",
                &[
                    "too_large",
                    "equal_without_spare_components",
                    "equal_for_large_shapes",
                    "printed_slope_is_attainable",
                ],
                Proved,
                summary,
            )
        },
    },
    Claim {
        id: "hayashi.theorem-3.3-vacuous",
        source: "Hayashi, Theorem 3.3",
        statement: "The lower bound λ̲ on a divergence is at most 0 exactly when H > H0 and min(Mφ_U, \
            Nφ_V) ≥ M + N + H0/(H − H0).",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "Both directions hold. With a = Mφ_U and b = Nφ_V:";
            proofs::prove_statements(
                "variational",
                &["vacuous", "not_vacuous", "never_vacuous"],
                Proved,
                summary,
            )
        },
    },
    Claim {
        id: "hayashi.lemma-3.1",
        source: "Hayashi, Lemma 3.1",
        statement: "‖UV‖² under the gamma priors has λ = H min(Mφ_U, Nφ_V)/2.",
        expected: Checked,
        is_exact: true,
        check: lemma_3_1::check_coefficient,
    },
    Claim {
        id: "hayashi.lemma-3.1-inequality",
        source: "Hayashi, Appendix A",
        statement: "For non-negative entries, Σ_k u_k²v_k² ≤ (Σ_k u_k v_k)² ≤ H Σ_k u_k²v_k².",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "It holds at H = 2 and 3, and so does the step from any H to H + 1.";
            proofs::prove_statements(
                "sums-of-squares",
                &["one_entry_at_rank_2", "one_entry_at_rank_3", "lower_half_step", "upper_half_step"],
                Proved,
                summary,
            )
        },
    },
    Claim {
        id: "hayashi.lemma-3.1-multiplicity",
        source: "Hayashi, Lemma 3.1",
        statement: "The lemma's pole, whose order it does not give, has the order H + 1 if Mφ_U = Nφ_V, and 1 otherwise.",
        expected: Checked,
        is_exact: true,
        check: lemma_3_1::check_multiplicity,
    },
    Claim {
        id: "hayashi.lemma-3.2",
        source: "Hayashi, Lemma 3.2",
        statement: "At H = H0 = 1, λ = (M + N − 1)/2.",
        expected: Checked,
        is_exact: true,
        check: jacobian_ranks::check_lemma_3_2,
    },
    Claim {
        id: "hayashi.lemma-3.3",
        source: "Hayashi, Lemma 3.3",
        statement: "At H = H0, λ ≤ H0(M + N − 1)/2.",
        expected: Checked,
        is_exact: true,
        check: jacobian_ranks::check_lemma_3_3,
    },
    Claim {
        id: "hayashi.lemma-cases",
        source: "Hayashi, section 3.2",
        statement: "Lemmas 3.1 to 3.3 are the cases H0 = 0, H = H0 = 1 and H = H0 of λ̄.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "λ̄ reduces to each lemma's formula.";
            proofs::prove_statements("theorem-3-1", &["lemma_3_1", "lemma_3_2", "lemma_3_3"], Proved, summary)
        },
    },
    Claim {
        id: "hayashi.proposition-3.1",
        source: "Hayashi, Proposition 3.1",
        statement: "λ = λ̄ if every component's error f is non-negative.",
        expected: Corrected,
        is_exact: true,
        check: misprints::check_proposition_3_1,
    },
    Claim {
        id: "hayashi.proposition-3.1-inequality",
        source: "Hayashi, Proposition 3.1",
        statement: "For non-negative f and H ≤ 5, Σ_k f_k² ≤ (Σ_k f_k)² ≤ H Σ_k f_k².",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "The upper half holds for any f, and the lower half needs the hypothesis:";
            proofs::prove_statements(
                "proposition-3-1",
                &[
                    "upper_half_at_rank_2",
                    "upper_half_at_rank_3",
                    "upper_half_at_rank_4",
                    "upper_half_at_rank_5",
                    "lower_half",
                    "lower_half_without_the_hypothesis",
                ],
                Proved,
                summary,
            )
        },
    },
    Claim {
        id: "hayashi.bound-of-2017",
        source: "Hayashi, section 4.3",
        statement: "At φ_U = φ_V = 1, λ̄ is the earlier bound ½[(H − H0) min(M, N) + H0(M + N − 1)].",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "The two formulas are equal there.";
            proofs::prove_statements("theorem-3-1", &["bound_of_2017"], Proved, summary)
        },
    },
    Claim {
        id: "hayashi.equation-3",
        source: "Hayashi, equation (3) and Algorithm 1",
        statement: "The empirical loss is −(1/n) Σ_i E_w[p(X_i | w)].",
        expected: Corrected,
        is_exact: false,
        check: misprints::check_empirical_loss,
    },
    Claim {
        id: "hayashi.appendix-a-divergence",
        source: "Hayashi, Appendix A",
        statement: "At a positive truth, the Poisson divergence has the same λ as ‖UV − U0V0‖².",
        expected: Assumed,
        is_exact: true,
        check: |_| {
            let basis = "The paper cites Hayashi and Watanabe (2017), and docs/arguments.md gives the \
                argument. It fails at a zero rate, where the divergence is linear.";
            Ok(record_assumption(basis))
        },
    },
    Claim {
        id: "hayashi.appendix-a-example",
        source: "Hayashi, Appendix A",
        statement: "At M = N = H = 2, the blow-up of U gives the printed loss, prior and Jacobian.",
        expected: Checked,
        is_exact: true,
        check: lemma_3_1::check_worked_example,
    },
    Claim {
        id: "hayashi.appendix-a-blow-up",
        source: "Hayashi, Appendix A",
        statement: "The blow-up of V scales every other entry of V.",
        expected: Corrected,
        is_exact: true,
        check: lemma_3_1::check_blow_up_of_v,
    },
    Claim {
        id: "hayashi.appendix-b",
        source: "Hayashi, Appendix B",
        statement: "λ̄ = λ₁ + λ₂.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary =
                "λ̄ is H0 times the value of Lemma 3.2, plus that of Lemma 3.1 for H − H0 components.";
            proofs::prove_statements("theorem-3-1", &["sum_of_two_parts"], Proved, summary)
        },
    },
    Claim {
        id: "hayashi.appendix-c",
        source: "Hayashi, Appendix C",
        statement: "λ̲ = λ_vb − λ̄, line by line, in both phases.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "Every printed line equals the next, for all sizes and shapes. This is the \
                subtraction only, not Theorem 2.1 that it starts from.";
            proofs::prove_statements("appendix-c", &[], Proved, summary)
        },
    },
    Claim {
        id: "hayashi.transposing",
        source: "Hayashi, Theorems 2.1, 3.1 and 3.3",
        statement: "Transposing the matrix and swapping the priors changes no coefficient.",
        expected: Proved,
        is_exact: true,
        check: |_| {
            let summary = "Each printed formula, and each sharper one, equals a form that is symmetric.";
            proofs::prove_statements("transposing", &[], Proved, summary)
        },
    },
];
