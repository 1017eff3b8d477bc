//! The logical form of a statement, and the step that runs the search on each goal and checks its result.

use super::expression::{Expression, Operator};
use super::kernel::{self, Obligation, ProofCertificate, SignSystem};
use super::language::{ClaimDocument, ClaimLink, DeclaredVariable, Statement};
use super::search::{self, MAX_STEPS, ProofSearchResult};
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use std::collections::HashSet;
use std::sync::Arc;

/// The proposition that, for all values of `variables`, the `hypotheses` imply the `requirements` and the
/// `assertions`.
pub struct Sequent<'a> {
    pub variables: &'a [DeclaredVariable],
    /// Each is weakened to "true or undefined", so that it cannot be used to prove its own domain conditions.
    pub hypotheses: Vec<Expression>,
    /// The domain conditions of the hypotheses and assertions, each with the link that it comes from.
    pub requirements: Vec<(Expression, &'a ClaimLink)>,
    /// The condition of each link.
    pub assertions: Vec<Expression>,
}

/// A certificate that the kernel has accepted, with the system that it refutes.
pub struct Derivation {
    /// The negated goal, followed by the premises that were not skipped.
    pub conditions: Vec<Expression>,
    /// The number of leading premises that were omitted from `conditions`.
    pub skipped_premise_count: usize,
    pub system: SignSystem,
    pub certificate: Arc<ProofCertificate>,
}

/// A search result that the kernel has verified.
pub enum CheckedResult {
    Unsatisfiable(Derivation),
    Satisfiable(Vec<Number>),
    /// The reason why there is neither a certificate nor a solution.
    Unknown(String),
}

/// Runs `search::solve` on `obligation` with the budget `max_steps`, and verifies the certificate or solution with the
/// kernel. A rejected result becomes `Unknown`.
pub fn solve_and_check(obligation: &Obligation, max_steps: u64) -> CheckedResult {
    match search::solve(obligation, max_steps) {
        ProofSearchResult::Unsatisfiable(system, certificate) => {
            match kernel::check_certificate(&system, &certificate, &mut StepBudget::new(2 * MAX_STEPS)) {
                Ok(()) => {
                    let conditions = obligation.conditions.clone();
                    CheckedResult::Unsatisfiable(Derivation {
                        conditions,
                        skipped_premise_count: 0,
                        system,
                        certificate,
                    })
                }
                Err(rejection) => CheckedResult::Unknown(format!(
                    "the kernel rejected the certificate that was found: {rejection}"
                )),
            }
        }
        ProofSearchResult::Satisfiable(point) if obligation.is_solved_by(&point) => {
            CheckedResult::Satisfiable(point)
        }
        ProofSearchResult::Satisfiable(_) => {
            CheckedResult::Unknown("the kernel rejected the counterexample that was found".into())
        }
        ProofSearchResult::Unknown(reason) => CheckedResult::Unknown(reason.to_string()),
    }
}

impl<'a> Sequent<'a> {
    /// Builds the sequent that `hypotheses` imply `links`, and collects their distinct domain conditions.
    pub fn new(
        variables: &'a [DeclaredVariable],
        hypotheses: &[&'a ClaimLink],
        links: &'a [ClaimLink],
    ) -> Self {
        let list_requirements = |link: &'a ClaimLink| {
            link.condition.collect_domain_conditions().into_iter().map(move |requirement| (requirement, link))
        };
        let mut seen = HashSet::new();
        let requirements = hypotheses.iter().copied().chain(links).flat_map(list_requirements);
        Self {
            variables,
            hypotheses: hypotheses.iter().map(|link| link.condition.or_undefined()).collect(),
            requirements: requirements.filter(|(requirement, _)| seen.insert(requirement.clone())).collect(),
            assertions: links.iter().map(|link| link.condition.clone()).collect(),
        }
    }

    pub fn from_statement(document: &'a ClaimDocument, statement: &'a Statement) -> Self {
        Self::new(document.variables_of(statement), &document.hypotheses_of(statement), &statement.links)
    }

    /// The conditions to prove: the requirements, and then the assertions.
    pub fn goals(&self) -> impl Iterator<Item = &Expression> {
        self.requirements.iter().map(|(requirement, _)| requirement).chain(&self.assertions)
    }

    /// Returns the conjunction of all goals.
    pub fn build_conclusion(&self) -> Expression {
        Expression::join(Operator::And, self.goals().cloned().collect())
    }

    /// Decides `goal`, the element of `goals` at `goal_index`, by searching for a solution of its negation. The
    /// premises are the hypotheses and the earlier requirements. `Unsatisfiable` means that `goal` is proved, and
    /// `Satisfiable` holds a shrunk counterexample.
    pub fn decide_goal(&self, goal_index: usize, goal: &Expression) -> CheckedResult {
        /// A short search with only the last premises runs first, because a statement in a long file usually depends
        /// only on what was assumed just before it.
        const RECENT_PREMISE_COUNT: usize = 8;
        let premises =
            || self.hypotheses.iter().chain(self.goals().take(goal_index.min(self.requirements.len())));
        let obligation = |skipped: usize| {
            let conditions = std::iter::once(goal.negate()).chain(premises().skip(skipped).cloned());
            Obligation { variables: self.variables, conditions: conditions.collect() }
        };
        let skipped = premises().count().saturating_sub(RECENT_PREMISE_COUNT);
        if skipped > 3 * RECENT_PREMISE_COUNT
            && let CheckedResult::Unsatisfiable(derivation) =
                solve_and_check(&obligation(skipped), MAX_STEPS / 1000)
        {
            return CheckedResult::Unsatisfiable(Derivation { skipped_premise_count: skipped, ..derivation });
        }
        let obligation = obligation(0);
        match solve_and_check(&obligation, MAX_STEPS) {
            CheckedResult::Satisfiable(point) => {
                CheckedResult::Satisfiable(search::shrink_solution(&obligation, point))
            }
            other => other,
        }
    }
}
