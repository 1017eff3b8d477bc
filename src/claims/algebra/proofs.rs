//! Findings obtained by running the prover on the built-in claim files.

use crate::Result;
use crate::claims::{Finding, Reproduction, Verdict};
use nmf_proof::language::{ClaimDocument, ClaimSource};
use nmf_proof::prover::{self, StatementOutcome};

/// Runs the prover on the statements `names` of the built-in `file`, or on all if `names` is empty. Returns
/// `verdict` with `summary` as its evidence if each has its expected outcome, and `undecided` otherwise.
pub fn prove_statements(
    file: &'static str,
    names: &[&str],
    verdict: Verdict,
    summary: &str,
) -> Result<Finding> {
    let mut document = ClaimDocument::read(ClaimSource::BuiltIn(format!("{file}.claims")))?;
    document.statements.retain(|statement| names.is_empty() || names.contains(&&*statement.name));
    Ok(evaluate_document(&document, names.len(), verdict, summary)?
        .with_reproductions([Reproduction::Proof(file)]))
}

/// Runs the prover on `document`. Returns `verdict` if it has at least `min_statement_count` statements, and each has
/// its expected outcome under satisfiable hypotheses; otherwise `undecided`. The evidence is `summary`, followed by the
/// counterexamples of the `refute` statements and the number of checked comparisons.
fn evaluate_document(
    document: &ClaimDocument,
    min_statement_count: usize,
    verdict: Verdict,
    summary: &str,
) -> Result<Finding> {
    let outcomes = prover::prove(document)?;
    let is_sound = |outcome: &&StatementOutcome| outcome.is_as_expected() && outcome.hypotheses_satisfiable;
    let sound_count = outcomes.iter().filter(is_sound).count();
    let statement_count = outcomes.len().max(min_statement_count);
    if sound_count < statement_count {
        return Ok(Finding::new(
            Verdict::Undecided,
            format!("Only {sound_count} of {statement_count} statements hold."),
        ));
    }
    let mut link_count = 0;
    let mut counterexamples = String::new();
    for StatementOutcome { statement, verdict, .. } in &outcomes {
        match verdict {
            prover::Verdict::Refuted { link, witness } => {
                counterexamples += &format!(" `{}` fails at {witness}.", statement.links[*link].text);
            }
            _ => link_count += statement.links.len(),
        }
    }
    let certified = if link_count == 1 { "1 comparison".into() } else { format!("{link_count} comparisons") };
    Ok(Finding::new(verdict, format!("{summary}{counterexamples} The kernel checked {certified}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_false_or_missing_statement_gives_no_verdict() {
        let verdict = |text, min_statement_count| {
            let document = ClaimDocument::parse(ClaimSource::File("test".into()), text).unwrap();
            evaluate_document(&document, min_statement_count, Verdict::Proved, "").unwrap().verdict
        };
        assert_eq!(verdict("real x claim c: x^2 >= 0", 1), Verdict::Proved);
        assert_eq!(verdict("real x claim c: x^2 > 0", 1), Verdict::Undecided);
        assert_eq!(verdict("real x claim c: x^2 >= 0", 2), Verdict::Undecided);
    }
}
