//! Tests of the prover against known verdicts, direct evaluation and z3.

mod language;
mod mutation;
mod random_claims;
mod verdicts;
mod z3;

use crate::{ClaimDocument, ClaimSource, Verdict, prove};

/// Parses `text` as the file `test.claims`.
pub(crate) fn parse(text: &str) -> nmf_core::Result<ClaimDocument> {
    ClaimDocument::parse(ClaimSource::File("test.claims".into()), text)
}

/// Proves the document `text`, and returns the verdict of its last statement.
fn decide_last_statement(text: &str) -> Verdict {
    prove(&parse(text).unwrap()).unwrap().pop().unwrap().verdict
}
