//! A prover for claims about piecewise polynomials, and the exact learning coefficients of NMF models.
//!
//! An untrusted search proposes a certificate or a counterexample, and a small kernel checks it. [`assert_claims`]
//! runs the prover inside a test, and [`export_coq_scripts`] writes the proofs for Coq to check.

#![warn(missing_docs)]

pub mod coefficients;
mod export;
// These two are public only for the other crates of the workspace.
#[doc(hidden)]
pub mod expression;
#[doc(hidden)]
pub mod formulas;
mod kernel;
pub mod language;
mod outcome;
pub mod prover;
mod search;
mod sequent;

pub use export::{CoqScript, export_coq_scripts, export_smt_scripts};
pub use language::{BUILT_IN, ClaimDocument, ClaimLink, ClaimSource, Intent, Statement};
pub use outcome::{Counterexample, StatementOutcome, Verdict};
pub use prover::{assert_claims, prove, prove_claims, prove_with_progress};
