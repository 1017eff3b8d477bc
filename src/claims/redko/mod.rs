//! Redko, Sebban and Habrard, *Non-Negative Matrix Factorization Meets Time-Inhomogeneous Markov Chains*.
//!
//! Only the poster was available, so every claim is checked as the poster words it.

mod construction;
mod convergence;
mod examples;
mod experiments;

use super::Claim;
use super::Verdict::{Checked, Corrected, NotReproduced, Refuted, Supported};

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "redko.descent",
        source: "Redko et al., the poster's wording: equations (2) and (3)",
        statement: "The multiplicative updates never raise ‖X − WH‖², but may stop at a point that is not stationary.",
        expected: Checked,
        is_exact: true,
        check: construction::check_descent,
    },
    Claim {
        id: "redko.theorem-1",
        source: "Redko et al., the poster's wording: first theorem",
        statement: "Each update of W has a transition matrix that is similar to a Soules matrix with the \
                    eigenvalues d = vec(XHᵀ ⊘ WHHᵀ).",
        expected: Corrected,
        is_exact: true,
        check: construction::check_eigenvalues,
    },
    Claim {
        id: "redko.one-chain",
        source: "Redko et al., the poster's wording: first theorem",
        statement: "One chain of such matrices, on the entries of W, generates the whole sequence of iterates.",
        expected: Refuted,
        is_exact: true,
        check: construction::refute_single_chain,
    },
    Claim {
        id: "redko.absorbing-chain",
        source: "This project's repair of the poster's first theorem",
        statement: "With one absorbing state added, one chain does generate the whole sequence, up to the scalar \
                    Π d₍₁₎.",
        expected: Checked,
        is_exact: true,
        check: construction::check_absorbing_chain,
    },
    Claim {
        id: "redko.many-chains",
        source: "Redko et al., the poster's wording: remarks on the first theorem",
        statement: "Many chains give the same update, and their stationary distributions differ.",
        expected: Checked,
        is_exact: true,
        check: construction::check_non_uniqueness,
    },
    Claim {
        id: "redko.theorem-2",
        source: "Redko et al., the poster's wording: second theorem",
        statement: "If each step has only one transition matrix, or all share a stationary distribution, the updates \
                    reach the same solution from every start.",
        expected: Refuted,
        is_exact: true,
        check: convergence::refute_unique_solution,
    },
    Claim {
        id: "redko.corollary",
        source: "Redko et al., the poster's wording: corollary",
        statement: "Row j of S₁⋯Sₙ is within (π(j) − 1)^½ Πσ of π, where σ is a second singular value.",
        expected: Corrected,
        is_exact: true,
        check: convergence::check_corollary,
    },
    Claim {
        id: "redko.convergence-speed",
        source: "Redko et al., the poster's wording: remark on the corollary",
        statement: "Πσ measures how fast the updates converge.",
        expected: Refuted,
        is_exact: true,
        check: convergence::refute_convergence_speed,
    },
    Claim {
        id: "redko.figure-1",
        source: "Redko et al., the poster's wording: Figure 1",
        statement: "Different random starts reach different solutions.",
        expected: Supported,
        is_exact: false,
        check: experiments::check_distinct_solutions,
    },
    Claim {
        id: "redko.experiment",
        source: "Redko et al., the poster's wording: Figures 2 and 3",
        statement: "In practice Πσ tells which runs converge faster. Read here as: over starts, its rank \
                    correlation with the error is at least ½.",
        expected: NotReproduced,
        is_exact: false,
        check: experiments::check_error_prediction,
    },
];
