//! The tactics for a case with non-linear facts, in order of increasing cost.

use super::case::{EliminatedVariable, SearchCase, contains_variable};
use super::heuristic_splits::{self, SplitHeuristic};
use super::partial_proof::{Inference, PartialProof};
use super::products::{self, MonomialScope, ProductOptions};
use super::sum_of_squares::{self, SosConclusion};
use super::tableau::Tableau;
use super::{
    BranchContext, CaseResult, MAX_INTEGER_SPLITS, ProofSearch, SearchAbort, UnknownReason, combination,
    integer_splits, local_search, squares,
};
use crate::expression::enclose_sqrt;
use crate::kernel::{CaseSplit, Fact, FactSign, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;

/// A method that refutes, splits or solves a non-linear case.
#[derive(Clone, Copy)]
enum NonlinearTactic {
    /// A linear program over products of the facts and of selected squares. The flag adds squares of binomials.
    Products(MonomialScope, bool),
    /// A semidefinite program over all squares, up to this many degrees above that of the facts.
    SumOfSquares(usize),
    /// Runs the dives in this range of attempts, and local searches up to its end, to find a solution.
    SearchCounterexample(u32, u32),
    /// Adds rational bounds on the square root of a constant.
    EncloseRoots,
    /// Splits an integer variable by its residue.
    Residues,
    /// Strengthens a bound by integrality.
    Tighten,
    /// Enumerates the values of an integer form whose range has at most this width.
    Enumerate(usize),
    /// Eliminates an auxiliary variable by division, which clears a denominator; if `true`, any real variable.
    Divide(bool),
    /// Splits by this heuristic.
    HeuristicSplit(SplitHeuristic),
}
use NonlinearTactic::{
    Divide, EncloseRoots, Enumerate, HeuristicSplit, Products, Residues, SearchCounterexample, SumOfSquares,
    Tighten,
};

/// The first tactics. Their splits always simplify a case, so after one of them splits it no other tactic is tried on
/// the unsplit case.
const SIMPLIFYING_TACTICS: [NonlinearTactic; 6] = [
    Products(MonomialScope::Divisors, false),
    SearchCounterexample(0, 2),
    Residues,
    Divide(false),
    Enumerate(2),
    Tighten,
];
/// The tactics that follow, also in the cases of a heuristic split.
const LINEAR_PROGRAMS: [NonlinearTactic; 2] =
    [Products(MonomialScope::Degree(0), false), Products(MonomialScope::Degree(0), true)];
/// The last tactics. They are not tried in the cases of a heuristic split.
const EXPENSIVE_TACTICS: [NonlinearTactic; 15] = [
    EncloseRoots,
    Products(MonomialScope::Divisors, true),
    SearchCounterexample(2, 12),
    SumOfSquares(0),
    HeuristicSplit(SplitHeuristic::Factors),
    Divide(true),
    Enumerate(64),
    Products(MonomialScope::Degree(1), true),
    HeuristicSplit(SplitHeuristic::Order),
    SumOfSquares(1),
    SearchCounterexample(12, 64),
    SumOfSquares(2),
    Products(MonomialScope::Degree(2), true),
    HeuristicSplit(SplitHeuristic::Bisection),
    SumOfSquares(4),
];

/// A case with the inputs that its tactics share.
struct NonlinearCase<'t> {
    case: &'t SearchCase,
    /// The facts that can contribute to a contradiction.
    facts: Vec<Fact>,
    /// The factors of the products in the source expressions.
    factors: Vec<Polynomial>,
    /// A solution of the linear relaxation.
    point: &'t [Number],
}

impl ProofSearch<'_> {
    /// Tries the tactics in order until one refutes `case`, or one of `SIMPLIFYING_TACTICS` creates child cases.
    /// `point` solves the linear relaxation. Below a heuristic split, only the same heuristic follows
    /// `LINEAR_PROGRAMS`.
    pub(super) fn solve_nonlinear_case(
        &mut self,
        case: &SearchCase,
        point: &[Number],
        context: BranchContext,
    ) -> CaseResult {
        let facts = drop_redundant_facts(&case.facts, &case.integer_flags, &mut self.workspace.budget)?;
        let factors = heuristic_splits::collect_written_factors(case, &facts, &mut self.workspace)?;
        let nonlinear_case = &NonlinearCase { case, facts, factors, point };
        for tactic in SIMPLIFYING_TACTICS {
            let before = self.case_count;
            let result = self.apply_tactic(tactic, nonlinear_case, context)?;
            if result.is_some() || self.case_count > before {
                return Ok(result);
            }
        }
        let active_heuristic = context.heuristic.map(|(heuristic, _)| [HeuristicSplit(heuristic)]);
        for &tactic in LINEAR_PROGRAMS
            .iter()
            .chain(active_heuristic.as_ref().map_or(&EXPENSIVE_TACTICS[..], |guess| guess))
        {
            let context = BranchContext { is_speculative: true, ..context };
            let result = if active_heuristic.is_some() {
                self.apply_tactic(tactic, nonlinear_case, context)?
            } else {
                self.apply_with_partial_budget(tactic, nonlinear_case, context)?
            };
            if result.is_some() {
                return Ok(result);
            }
        }
        Ok(self.workspace.budget.spend(1).map(|()| None)?)
    }

    /// Tries the cheapest product certificate for at most `STEPS` steps, which can avoid splitting the remaining
    /// disjunctions of `case`. Returns `None` if that fails, or if `case` is linear or has no disjunctions.
    pub(super) fn try_quick_contradiction(&mut self, case: &SearchCase) -> CaseResult {
        const STEPS: u64 = 50_000;
        if case.disjunctions.is_empty() || case.is_linear() {
            return Ok(None);
        }
        let budget = &mut StepBudget::new(STEPS);
        let options = ProductOptions { scope: MonomialScope::Divisors, binomials: false };
        let terms = find_product_contradiction(
            &drop_unconstraining_facts(&case.facts, &case.integer_flags, budget).unwrap_or_default(),
            &[],
            options,
            budget,
        );
        self.workspace.budget.spend(STEPS - budget.remaining_steps())?;
        Ok(terms.ok().flatten().map(|terms| PartialProof::from_contradiction(terms, &mut self.workspace.ids)))
    }

    /// Applies `tactic` with two fifths of the remaining steps. Exhausting them gives `Ok(None)`, so that later tactics
    /// can run.
    fn apply_with_partial_budget(
        &mut self,
        tactic: NonlinearTactic,
        nonlinear_case: &NonlinearCase,
        context: BranchContext,
    ) -> CaseResult {
        let reserved_steps = self.workspace.budget.remaining_steps() / 5 * 3;
        let inference_count = self.workspace.inferences.len();
        self.workspace.budget.spend(reserved_steps)?;
        let result = self.apply_tactic(tactic, nonlinear_case, context);
        self.workspace.budget = StepBudget::new(reserved_steps + self.workspace.budget.remaining_steps());
        self.workspace.inferences.truncate(inference_count);
        if let Err(SearchAbort::LimitReached(UnknownReason::TooManySteps)) = result {
            Ok(None)
        } else {
            result
        }
    }

    /// Runs one tactic. Tactics that can only yield a certificate are skipped once a case has remained open.
    fn apply_tactic(
        &mut self,
        tactic: NonlinearTactic,
        nonlinear_case @ NonlinearCase { case, facts, factors, point }: &NonlinearCase,
        context: BranchContext,
    ) -> CaseResult {
        let budget = &mut self.workspace.budget;
        let mut child_context = context;
        let split = match tactic {
            SearchCounterexample(..) if context.heuristic.is_some() => None,
            SearchCounterexample(first, last) => {
                let seeds = self.local_search_count..last;
                self.local_search_count = self.local_search_count.max(last);
                local_search::search_locally(self.obligation, seeds, budget)
                    .map_or(Ok(()), |point| Err(SearchAbort::Solution(point)))?;
                return self.run_dives(case, point, first..last).map(|()| None);
            }
            EncloseRoots => return self.bound_constant_roots(nonlinear_case, context),
            Divide(include_declared) if !(include_declared && self.has_open_case) => {
                return self.eliminate_by_division(nonlinear_case, include_declared, context);
            }
            _ if self.has_open_case => None,
            Products(scope, binomials) => {
                let terms =
                    find_product_contradiction(facts, factors, ProductOptions { scope, binomials }, budget)?;
                return Ok(
                    terms.map(|terms| PartialProof::from_contradiction(terms, &mut self.workspace.ids))
                );
            }
            SumOfSquares(extra_degree) => {
                return match sum_of_squares::find_sum_of_squares(facts, extra_degree, budget)? {
                    Some(SosConclusion::Contradiction(terms)) => {
                        Ok(Some(PartialProof::from_contradiction(terms, &mut self.workspace.ids)))
                    }
                    Some(SosConclusion::Equation(inference))
                        if !case.is_known(self.workspace.ids.intern_fact(&inference.fact)) =>
                    {
                        self.solve_child_case(case, context, |case, workspace| {
                            case.apply_inference(inference, workspace)
                        })
                    }
                    _ => Ok(None),
                };
            }
            Residues => {
                child_context.integer_split_count += 1;
                integer_splits::find_modular_obstruction(facts, &case.integer_flags, budget)?
                    .or_else(|| integer_splits::find_residue_split(facts, &case.integer_flags))
                    .filter(|_| context.integer_split_count < MAX_INTEGER_SPLITS)
            }
            Tighten => heuristic_splits::find_tightening_split(case, facts, &mut self.workspace)?,
            Enumerate(max_width) => {
                integer_splits::find_enumeration_split(facts, &case.integer_flags, max_width)
            }
            HeuristicSplit(heuristic) => {
                let split_count = context.heuristic.map_or(0, |(_, split_count)| split_count);
                child_context.heuristic = Some((heuristic, split_count + 1));
                heuristic_splits::choose_split(heuristic, split_count, case, facts, factors, budget)?
            }
            Divide(_) => None,
        };
        split.map_or(Ok(None), |split| self.solve_split(case, split, child_context))
    }

    /// Eliminates a real variable from an equation of degree 1 in it, after a split on the sign of its coefficient, and
    /// solves the resulting cases. Only auxiliary variables qualify, unless `include_declared` is set; `None` if no
    /// variable does.
    fn eliminate_by_division(
        &mut self,
        NonlinearCase { case, facts, .. }: &NonlinearCase,
        include_declared: bool,
        context: BranchContext,
    ) -> CaseResult {
        let system = self.workspace.system;
        let first = if include_declared { 0 } else { system.integer_flags.len() - system.definitions.len() };
        let equations = facts.iter().filter(|fact| fact.sign == FactSign::Zero);
        let mut candidates: Vec<_> =
            equations.flat_map(|fact| fact.polynomial.variables().map(move |x| (x, fact))).collect();
        candidates.sort_by_key(|(variable, _)| std::cmp::Reverse(*variable));
        for (variable, equation) in
            candidates.into_iter().filter(|&(x, _)| x >= first && !case.integer_flags[x])
        {
            let [_, coefficient] = &equation.polynomial.coefficients_in(variable)[..] else { continue };
            let split = CaseSplit::Trichotomy(coefficient.with_integer_coefficients());
            let mut case_facts = split.list_facts().into_iter();
            match case_facts.find(|case_fact| case.is_known(self.workspace.ids.intern_fact(case_fact))) {
                None => return self.solve_split(case, split, context),
                Some(Fact { sign: FactSign::Zero, .. }) => {}
                divisor => {
                    let eliminated = EliminatedVariable { variable, equation: equation.clone(), divisor };
                    return self.solve_child_case(case, context, |case, workspace| {
                        case.eliminate_variable(eliminated, workspace)
                    });
                }
            }
        }
        Ok(None)
    }

    /// From t² = c and t ≥ 0, infers the rational bounds on t of `enclose_sqrt`, and solves the case with them. Returns
    /// `None` if there is no new bound.
    fn bound_constant_roots(
        &mut self,
        NonlinearCase { case, .. }: &NonlinearCase,
        context: BranchContext,
    ) -> CaseResult {
        let mut bounds = Vec::new();
        for equation in case.facts.iter().filter(|fact| fact.sign == FactSign::Zero) {
            let [(square, scale)] = equation.polynomial.nonconstant_terms() else { continue };
            let Some(root) = square.square_root().filter(|root| root.degree() == 1).map(Polynomial::from)
            else {
                continue;
            };
            let [low, high] = enclose_sqrt(&-(&equation.polynomial.constant_term() / scale));
            let non_negative = FactSign::NonNegative.to_fact(root.clone());
            if !case.is_known(self.workspace.ids.intern_fact(&non_negative)) {
                continue;
            }
            for bound in [&root - &low.into(), &Polynomial::from(high) - &root] {
                let split = CaseSplit::Sign(bound.with_integer_coefficients());
                let [within, beyond] = &split.list_facts()[..] else { continue };
                if case.is_known(self.workspace.ids.intern_fact(within)) {
                    continue;
                }
                let facts = [equation.clone(), non_negative.clone(), beyond.clone()];
                let options = ProductOptions { scope: MonomialScope::Degree(0), binomials: false };
                if let Some(terms) =
                    find_product_contradiction(&facts, &[], options, &mut self.workspace.budget)?
                {
                    bounds.push(Inference::new(split, 0, |_| terms.clone()));
                }
            }
        }
        if bounds.is_empty() {
            return Ok(None);
        }
        self.solve_child_case(case, context, |case, workspace| {
            bounds.into_iter().try_for_each(|bound| case.apply_inference(bound, workspace))
        })
    }
}

/// Searches for a contradiction among products of `facts`, completed squares and squares of `factors`, by linear
/// programming.
fn find_product_contradiction(
    facts: &[Fact],
    factors: &[Polynomial],
    options: ProductOptions,
    budget: &mut StepBudget,
) -> Result<Option<Vec<Term>>, BudgetExhausted> {
    let hints = [&squares::complete_squares_of_facts(facts, options.binomials, budget)?, factors].concat();
    let candidates = products::generate_candidates(facts, &hints, options, budget)?.unwrap_or_default();
    combination::find_contradiction(&candidates, budget)
}

/// Repeatedly drops the facts that contain a variable which occurs only in linear terms of inequalities, always with
/// the same sign. Moving that variable far enough satisfies them, so no contradiction needs them.
fn drop_unconstraining_facts(
    facts: &[Fact],
    integer_flags: &[bool],
    budget: &mut StepBudget,
) -> Result<Vec<Fact>, BudgetExhausted> {
    let mut facts = facts.to_vec();
    loop {
        budget.spend(facts.iter().map(|fact| fact.polynomial.cost()).sum())?;
        // Whether each variable is bounded from above and from below.
        let mut is_bounded = vec![[false; 2]; integer_flags.len()];
        for Fact { polynomial, sign } in &facts {
            for (monomial, coefficient) in polynomial.nonconstant_terms() {
                match monomial.factors() {
                    &[x] if *sign != FactSign::Zero => {
                        is_bounded[x][usize::from(coefficient.sign().is_gt())] = true
                    }
                    factors => factors.iter().for_each(|&x| is_bounded[x] = [true; 2]),
                }
            }
        }
        let before = facts.len();
        facts.retain(|fact| fact.polynomial.variables().all(|x| is_bounded[x] == [true; 2]));
        if facts.len() == before {
            return Ok(facts);
        }
    }
}

/// Applies `drop_unconstraining_facts`, and then drops the linear inequalities that the other linear facts imply.
fn drop_redundant_facts(
    facts: &[Fact],
    integer_flags: &[bool],
    budget: &mut StepBudget,
) -> Result<Vec<Fact>, BudgetExhausted> {
    let mut facts = drop_unconstraining_facts(facts, integer_flags, budget)?;
    let is_linear = |fact: &&Fact| fact.polynomial.degree() == 1;
    for index in (0..facts.len()).rev() {
        let Fact { polynomial, sign } = &facts[index];
        let others = || facts.iter().filter(is_linear).filter(|other| **other != facts[index]);
        let is_shared = |x| others().any(|other| contains_variable(&other.polynomial, x));
        if *sign == FactSign::Zero || polynomial.degree() > 1 || !polynomial.variables().all(is_shared) {
            continue;
        }
        let mut tableau = Tableau::default();
        others().try_for_each(|other| tableau.add_fact(other, budget))?;
        let negated_sign =
            if *sign == FactSign::Positive { FactSign::NonNegative } else { FactSign::Positive };
        let negation = negated_sign.to_fact(-polynomial);
        if !tableau.is_consistent_with(&negation, budget)? {
            facts.remove(index);
        }
    }
    Ok(facts)
}
