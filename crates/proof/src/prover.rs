//! The prover's entry points, which decide the statements of a claim file.

use super::expression::{Expression, Operator, Relation};
use super::kernel::Obligation;
use super::language::{ClaimDocument, ClaimLink, ClaimSource, DeclaredVariable, Statement};
pub use super::outcome::{Counterexample, StatementOutcome, Verdict};
use super::search::MAX_STEPS;
use super::sequent::{CheckedResult, Sequent, solve_and_check};
use nmf_core::{Error, Progress, Result, Silent, require};
use nmf_exact::number::Number;
use rayon::prelude::*;

/// Panics unless every `claim` in `text` is proved and every `refute` is refuted. The message shows each statement
/// with an unexpected verdict, and its counterexample.
///
/// ```
/// nmf_proof::assert_claims(
///     "real x, y
///      claim mean: sqrt(x * y) <= (x + y) / 2 given x >= 0, y >= 0
///      refute root: sqrt(x^2) == x",
/// );
/// ```
#[track_caller]
pub fn assert_claims(text: &str) {
    let unexpected = map_outcomes(text, |outcomes| {
        outcomes
            .iter()
            .filter(|outcome| !outcome.is_as_expected())
            .map(StatementOutcome::to_string)
            .collect::<Vec<_>>()
    });
    match unexpected {
        Ok(unexpected) => assert!(unexpected.is_empty(), "unexpected verdicts:\n{}", unexpected.join("\n")),
        Err(error) => panic!("{error}"),
    }
}

/// Parses `text`, and returns the name and the verdict of each statement.
///
/// ```
/// use nmf_proof::{Verdict, prove_claims};
///
/// let verdicts = prove_claims("int n  claim squares: mod(n^2, 4) <= 1")?;
/// assert_eq!(verdicts, [("squares".into(), Verdict::Proved)]);
/// # Ok::<(), nmf_core::Error>(())
/// ```
pub fn prove_claims(text: &str) -> Result<Vec<(String, Verdict)>> {
    map_outcomes(text, |outcomes| {
        outcomes.into_iter().map(|outcome| (outcome.statement.name.clone(), outcome.verdict)).collect()
    })
}

/// Parses and proves `text`, and passes the outcomes, which borrow the parsed document, to `convert`.
fn map_outcomes<T>(text: &str, convert: impl FnOnce(Vec<StatementOutcome>) -> T) -> Result<T> {
    let document = ClaimDocument::parse(ClaimSource::File("claims".into()), text)?;
    require!(!document.statements.is_empty(), Data, "there is no `claim` or `refute` in the text");
    prove(&document).map(convert)
}

/// Decides every statement of `document`, in parallel. Contradictory hypotheses are an error, because they would
/// prove anything.
pub fn prove(document: &ClaimDocument) -> Result<Vec<StatementOutcome<'_>>> {
    prove_with_progress(document, &Silent)
}

/// As [`prove`], reporting one unit of `progress` per statement.
pub fn prove_with_progress<'a>(
    document: &'a ClaimDocument,
    progress: &dyn Progress,
) -> Result<Vec<StatementOutcome<'a>>> {
    progress.plan(document.statements.len());
    let assumptions: Vec<_> = document.assumptions.iter().collect();
    let example_point = find_satisfying_point(
        &document.variables,
        &assumptions,
        &format!("{}: the assumptions", document.source),
    )?;
    let prove_statement = |statement: &'a Statement| {
        progress.check_cancelled()?;
        let variables = document.variables_of(statement);
        let hypotheses = document.hypotheses_of(statement);
        let verdict = decide_statement(variables, &hypotheses, &statement.links);
        let subject =
            || format!("{}:{}: the hypotheses of `{}`", document.source, statement.line, statement.name);
        let hypotheses_satisfiable = matches!(verdict, Verdict::Refuted { .. })
            || example_point
                .as_ref()
                .is_some_and(|point| statement.given.iter().all(|link| link.condition.holds_at(point)))
            || find_satisfying_point(variables, &hypotheses, &subject())?.is_some();
        progress.advance();
        Ok(StatementOutcome { document, statement, verdict, hypotheses_satisfiable })
    };
    // Collecting in two steps returns the file's first error on any number of threads.
    document.statements.par_iter().map(prove_statement).collect::<Vec<_>>().into_iter().collect()
}

/// Searches for a rational point at which each of `hypotheses` is true or undefined; `None` if the search is
/// inconclusive.
///
/// If they are contradictory, the error starts with `subject` and lists an unsatisfiable core, which is found by
/// deleting one hypothesis at a time.
#[doc(hidden)]
pub fn find_satisfying_point(
    variables: &[DeclaredVariable],
    hypotheses: &[&ClaimLink],
    subject: &str,
) -> Result<Option<Vec<Number>>> {
    /// The maximum number of deletions to try. Each costs a search.
    const MAX_TRIALS: usize = 64;
    let solve = |hypotheses: &[&ClaimLink], max_steps| {
        let conditions = hypotheses.iter().map(|link| link.condition.or_undefined()).collect();
        solve_and_check(&Obligation { variables, conditions }, max_steps)
    };
    match solve(hypotheses, MAX_STEPS / 4) {
        CheckedResult::Unsatisfiable(_) => {}
        CheckedResult::Satisfiable(point) => return Ok(Some(point)),
        CheckedResult::Unknown(_) => return Ok(None),
    }
    let mut core = hypotheses.to_vec();
    for index in (0..core.len().min(MAX_TRIALS)).rev() {
        let others = [&core[..index], &core[index + 1..]].concat();
        if let CheckedResult::Unsatisfiable(_) = solve(&others, MAX_STEPS / MAX_TRIALS as u64) {
            core = others;
        }
    }
    let texts: Vec<_> = core.iter().map(|link| &*link.text).collect();
    Err(Error::data(format!("{subject} are contradictory: nothing satisfies `{}`", texts.join("` and `"))))
}

/// Decides whether `hypotheses` imply every one of `links`, for all values of `variables`.
///
/// The verdict names the first link that is false somewhere; otherwise the first that is undefined somewhere;
/// otherwise the first that is undecided.
#[doc(hidden)]
pub fn decide_statement(
    variables: &[DeclaredVariable],
    hypotheses: &[&ClaimLink],
    links: &[ClaimLink],
) -> Verdict {
    let sequent = Sequent::new(variables, hypotheses, links);
    let refute = |link, point: &[Number], failure| {
        let names = variables.iter().map(|variable| variable.name.clone());
        let values = names.zip(point.iter().map(Number::to_rational)).collect();
        Verdict::Refuted { link, witness: Counterexample { values, failure } }
    };
    let mut undefined = None;
    let mut undecided = None;
    for (goal_index, (requirement, source)) in sequent.requirements.iter().enumerate() {
        // A requirement that comes from a hypothesis is reported at the first link.
        let source_index = links.iter().position(|link| std::ptr::eq(link, *source));
        let link = source_index.unwrap_or(0);
        let domain_error = describe_domain_error(requirement);
        let failure = match source_index {
            Some(_) => domain_error.into(),
            None => format!("rests on `{}`, which {domain_error}", source.text),
        };
        match sequent.decide_goal(goal_index, requirement) {
            CheckedResult::Unsatisfiable(_) => {}
            CheckedResult::Satisfiable(point) => {
                undefined.get_or_insert_with(|| refute(link, &point, failure));
            }
            CheckedResult::Unknown(reason) => {
                let reason = format!("it is not known whether it {failure}: {reason}");
                undecided.get_or_insert(Verdict::Undecided { link, reason });
            }
        }
    }
    for (link, assertion) in sequent.assertions.iter().enumerate() {
        match sequent.decide_goal(sequent.requirements.len() + link, assertion) {
            CheckedResult::Unsatisfiable(_) => {}
            CheckedResult::Satisfiable(point) => {
                return refute(link, &point, describe_false_condition(assertion, &point));
            }
            CheckedResult::Unknown(reason) => {
                undecided.get_or_insert(Verdict::Undecided { link, reason });
            }
        }
    }
    undefined.or(undecided).unwrap_or(Verdict::Proved)
}

/// Names the invalid operation that the domain condition `requirement` excludes.
fn describe_domain_error(requirement: &Expression) -> &'static str {
    match (requirement.operator(), requirement.operands()) {
        (Operator::Or, [.., last]) => describe_domain_error(last),
        (Operator::Compare(Relation::Unequal), _) => "divides by zero",
        _ => "takes the root of a negative number",
    }
}

/// Formats the comparison `condition` with both operands evaluated at `point`, such as "reads 2 < 1". Any other
/// condition gives "is false".
fn describe_false_condition(condition: &Expression, point: &[Number]) -> String {
    let (Operator::Compare(relation), [left, right]) = (condition.operator(), condition.operands()) else {
        return "is false".into();
    };
    let [left, right] = [left, right].map(|side| match side.evaluate_interval(point) {
        Some([low, high]) if low == high => low.to_string(),
        _ => format!("{:.9}…", side.evaluate(point).to_f64()),
    });
    format!("reads {left} {} {right}", relation.symbol())
}

#[cfg(test)]
pub(crate) mod tests;
