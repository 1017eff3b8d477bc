//! The search for a certificate or a solution, by recursive case splitting. It is untrusted: the kernel checks its
//! results.

mod case;
mod combination;
mod counterexample;
mod heuristic_splits;
mod integer_splits;
mod least_squares;
mod local_search;
mod nonlinear;
mod partial_proof;
mod products;
mod semidefinite;
mod shrink;
mod squares;
mod sum_of_squares;
mod tableau;

pub use shrink::shrink_solution;

use super::kernel::{CaseSplit, Obligation, ProofCertificate, SignFormula, SignSystem};
use case::{SearchCase, SearchWorkspace};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use partial_proof::{FormulaIds, PartialProof};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use std::ops::Range;
use std::sync::Arc;

/// The maximum number of arithmetic steps in one search, which take a few seconds.
pub const MAX_STEPS: u64 = 60_000_000;
/// The maximum number of cases in one search.
const MAX_CASES: usize = 100_000;
/// The maximum number of nested splits.
const MAX_DEPTH: usize = 400;
/// The maximum number of inferences between the root and one case.
const MAX_INFERENCES: usize = 2000;
/// The maximum number of nested splits on an integer's value or residue.
const MAX_INTEGER_SPLITS: usize = 48;
/// The number of recent proofs that are kept for reuse in other cases.
const MAX_LEARNED: usize = 1000;

/// The unverified result of a search.
pub enum ProofSearchResult {
    Unsatisfiable(SignSystem, Arc<ProofCertificate>),
    /// A value for each variable.
    Satisfiable(Vec<Number>),
    Unknown(UnknownReason),
}

/// Why a search ended without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownReason {
    #[error("neither a certificate nor a rational counterexample was found")]
    NothingFound,
    #[error("it has more than {MAX_CASES} cases or {MAX_DEPTH} nested ones, which is the limit")]
    TooManyCases,
    #[error("it takes more than {MAX_STEPS} arithmetic steps, which is the limit")]
    TooManySteps,
}

/// An event that ends the whole search. It propagates as an `Err`.
enum SearchAbort {
    Solution(Vec<Number>),
    LimitReached(UnknownReason),
}

impl From<BudgetExhausted> for SearchAbort {
    fn from(_: BudgetExhausted) -> Self {
        Self::LimitReached(UnknownReason::TooManySteps)
    }
}

/// The proof that a case is unsatisfiable, or `None` if the case remains open.
type CaseResult = Result<Option<PartialProof>, SearchAbort>;

/// A summary of the splits between the root and a case.
#[derive(Clone, Copy, Default)]
struct BranchContext {
    depth: usize,
    integer_split_count: usize,
    /// The heuristic whose splits led to this case, and the number of those splits.
    heuristic: Option<(heuristic_splits::SplitHeuristic, usize)>,
    /// Whether the case belongs to a tactic whose failure is followed by another tactic.
    is_speculative: bool,
}

/// The state of one search.
struct ProofSearch<'a> {
    obligation: &'a Obligation<'a>,
    workspace: SearchWorkspace<'a>,
    case_count: usize,
    /// Proofs of earlier cases. Each also closes any case in which its dependencies are known.
    learned: Vec<PartialProof>,
    /// Once a case remains open no certificate is possible, so the search looks only for a solution.
    has_open_case: bool,
    /// The number of local searches so far, which is the next unused seed.
    local_search_count: u32,
    rng: Xoshiro256PlusPlus,
}

/// Searches for a certificate that `obligation` is unsatisfiable, or for a solution. If case splitting fails, local
/// search gets a further `max_steps / 4` steps. The result depends only on the arguments.
pub fn solve(obligation: &Obligation, max_steps: u64) -> ProofSearchResult {
    let mut budget = StepBudget::new(max_steps);
    let mut reason = UnknownReason::TooManySteps;
    if let Ok(system) = SignSystem::new(obligation, &mut budget) {
        let workspace =
            SearchWorkspace { system: &system, ids: FormulaIds::default(), budget, inferences: Vec::new() };
        let rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut search = ProofSearch {
            obligation,
            workspace,
            case_count: 0,
            learned: Vec::new(),
            has_open_case: false,
            local_search_count: 0,
            rng,
        };
        let conditions = SignFormula::And(system.conditions[..].into());
        reason = match search.solve_child_case(
            &SearchCase::new(&system),
            BranchContext::default(),
            |case, workspace| case.assume_formula(&conditions, workspace),
        ) {
            Ok(Some(proof)) => return ProofSearchResult::Unsatisfiable(system, proof.certificate),
            Ok(None) => UnknownReason::NothingFound,
            Err(SearchAbort::Solution(point)) => return ProofSearchResult::Satisfiable(point),
            Err(SearchAbort::LimitReached(reason)) => reason,
        };
    }
    local_search::search_locally(obligation, 0..400, &mut StepBudget::new(max_steps / 4))
        .map_or(ProofSearchResult::Unknown(reason), ProofSearchResult::Satisfiable)
}

impl ProofSearch<'_> {
    /// Solves a copy of `case` after applying `change` to it, and prepends to the proof the inferences that it uses.
    fn solve_child_case(
        &mut self,
        case: &SearchCase,
        context: BranchContext,
        change: impl FnOnce(&mut SearchCase, &mut SearchWorkspace) -> Result<(), BudgetExhausted>,
    ) -> CaseResult {
        self.case_count += 1;
        let mut case = case.clone();
        let inference_count = self.workspace.inferences.len();
        if self.case_count > MAX_CASES || context.depth > MAX_DEPTH || inference_count > MAX_INFERENCES {
            return Err(SearchAbort::LimitReached(UnknownReason::TooManyCases));
        }
        self.workspace
            .budget
            .spend((8 * case.facts.len() + case.disjunctions.len() + self.learned.len() / 4 + 16) as u64)?;
        change(&mut case, &mut self.workspace)?;
        let result = self.solve_case(&mut case, BranchContext { depth: context.depth + 1, ..context })?;
        let SearchWorkspace { inferences, ids: register, .. } = &mut self.workspace;
        let new_inferences = inferences.drain(inference_count..).rev();
        Ok(result
            .map(|proof| new_inferences.fold(proof, |rest, inference| inference.prepend_to(rest, register))))
    }

    /// Tries to refute `case`, in this order: a learned proof, the simplex method, a quick product certificate, a
    /// split of a disjunction, and then branch and bound or the non-linear tactics.
    fn solve_case(&mut self, case: &mut SearchCase, context: BranchContext) -> CaseResult {
        if let Some(proof) =
            self.learned.iter().rfind(|proof| proof.dependencies.iter().all(|&need| case.is_known(need)))
        {
            return Ok(Some(proof.clone()));
        }
        // While all facts are linear, the tableau handles equations without elimination.
        while let Some(solved) = (!case.is_linear()).then(|| case.find_eliminable_variable()).flatten() {
            case.eliminate_variable(solved, &mut self.workspace)?;
        }
        if let Some(terms) = case.find_conflict(&mut self.workspace.budget)? {
            return Ok(Some(PartialProof::from_contradiction(terms, &mut self.workspace.ids)));
        }
        let point = case.compute_feasible_point();
        let result = if let Some(proof) = self.try_quick_contradiction(case)? {
            Some(proof)
        } else if let Some(disjuncts) = self.select_disjunction(case, &point)? {
            self.solve_split(case, CaseSplit::Disjunction(disjuncts), context)?
        } else {
            let result = if case.is_linear() {
                self.branch_and_bound(case, &point, context)?
            } else {
                self.solve_nonlinear_case(case, &point, context)?
            };
            self.has_open_case |= result.is_none() && !context.is_speculative;
            result
        };
        if case.integer_flags.len() == self.workspace.system.integer_flags.len() {
            self.learned.extend(result.iter().filter(|proof| !proof.has_quotient).cloned());
            self.learned.drain(..self.learned.len().saturating_sub(MAX_LEARNED));
        }
        Ok(result)
    }

    /// Removes and returns the next disjunction to split; `None` if each already has a known disjunct. It prefers one
    /// that passes `is_split_relevant`, and then one that `point` violates. If none does both, `point` is checked as a
    /// solution, which may abort the search.
    fn select_disjunction(
        &mut self,
        case: &mut SearchCase,
        point: &[Number],
    ) -> Result<Option<Arc<[SignFormula]>>, SearchAbort> {
        let SearchWorkspace { ids: register, budget, .. } = &mut self.workspace;
        let mut best = None;
        for (index, disjuncts) in case.disjunctions.iter().enumerate() {
            budget.spend(16 + case.facts.len() as u64)?;
            if disjuncts.iter().any(|option| {
                option.conjuncts().iter().all(|part| case.is_known(register.intern_formula(part)))
            }) {
                continue;
            }
            let priority = (
                !case.is_split_relevant(disjuncts),
                disjuncts.iter().any(|option| option.holds_at(point)),
                index,
            );
            best = best.into_iter().chain([priority]).min();
            if !priority.0 && !priority.1 {
                break;
            }
        }
        if best.is_none_or(|(is_irrelevant, holds, _)| is_irrelevant || holds) {
            self.check_candidate(point)?;
        }
        Ok(best.map(|(.., index)| case.disjunctions.remove(index)))
    }

    /// Aborts the search with a solution if the declared variables' values in `point` solve the obligation.
    fn check_candidate(&mut self, point: &[Number]) -> Result<(), SearchAbort> {
        let point = &point[..self.obligation.variables.len()];
        if self.obligation.is_solved_by(point) {
            return Err(SearchAbort::Solution(point.to_vec()));
        }
        Ok(self.workspace.budget.spend(counterexample::compute_evaluation_cost(self.obligation) / 4)?)
    }

    /// Solves each case of `split` and combines the proofs. A proof that does not depend on its case's assumption is
    /// returned at once (backjumping). Returns `None` if a case remains open.
    fn solve_split(&mut self, case: &SearchCase, split: CaseSplit, context: BranchContext) -> CaseResult {
        let formulas = split.list_formulas();
        let mut branches = Vec::new();
        let has_quotient = matches!(split, CaseSplit::Remainder { .. });
        for formula in &formulas {
            let result = self.solve_child_case(case, context, |part, workspace| {
                part.integer_flags.extend(has_quotient.then_some(true));
                part.assume_formula(formula, workspace)
            })?;
            let Some(proof) = result else {
                if context.is_speculative {
                    return Ok(None);
                }
                continue;
            };
            let mut assumed =
                formula.conjuncts().into_iter().map(|part| self.workspace.ids.intern_formula(part));
            if !has_quotient
                && !assumed.any(|part| proof.dependencies.contains(&part) && !case.is_known(part))
            {
                return Ok(Some(proof));
            }
            branches.push(proof);
        }
        Ok((branches.len() == formulas.len())
            .then(|| PartialProof::from_split(split, branches, &mut self.workspace.ids)))
    }

    /// Branches on an integer variable or linear form that is fractional at `point`, the solution of the linear
    /// relaxation. It also runs dives, which may abort the search with a solution. Returns `None` if `case` is not
    /// refuted.
    fn branch_and_bound(
        &mut self,
        case: &SearchCase,
        point: &[Number],
        context: BranchContext,
    ) -> CaseResult {
        if context.integer_split_count % 8 == 4 {
            self.run_dives(case, point, 0..4)?;
        }
        let fractional: Vec<_> =
            counterexample::find_fractional_variables(&case.integer_flags, point).collect();
        let is_free = |variable: &usize| case.eliminated.iter().all(|solved| solved.variable != *variable);
        let fractional: Vec<_> = fractional.into_iter().filter(is_free).collect();
        if !fractional.is_empty() && context.integer_split_count < MAX_INTEGER_SPLITS && !self.has_open_case {
            // The forms' coefficients can grow without bound, so every fourth split is on a single variable.
            let form = match context.integer_split_count % 4 {
                3 => None,
                _ => integer_splits::find_fractional_form(case, point, &mut self.workspace.budget)?,
            };
            let form = form.unwrap_or_else(|| {
                Polynomial::variable(fractional[context.integer_split_count / 4 % fractional.len()])
            });
            let child_context = BranchContext {
                integer_split_count: context.integer_split_count + 1,
                is_speculative: true,
                ..context
            };
            if let Some(proof) =
                self.solve_split(case, integer_splits::split_around_value(&form, point), child_context)?
            {
                return Ok(Some(proof));
            }
        }
        self.run_dives(case, point, 0..if context.is_speculative { 0 } else { 64 }).map(|()| None)
    }

    /// Runs the diving heuristic once for each of `attempts`, and aborts the search if one finds a solution. Later
    /// attempts sample a wider range of scales.
    fn run_dives(
        &mut self,
        case: &SearchCase,
        start: &[Number],
        attempts: Range<u32>,
    ) -> Result<(), SearchAbort> {
        for attempt in attempts {
            if let Some(point) = counterexample::dive_for_solution(
                case,
                start,
                attempt / 6,
                &mut self.rng,
                &mut self.workspace.budget,
            )? {
                self.check_candidate(&case.back_substitute(point))?;
            }
        }
        Ok(())
    }
}
