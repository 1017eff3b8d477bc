//! Heuristic case splits, after which products of the facts often refute each case.

use super::case::{SearchCase, SearchWorkspace, contains_variable};
use super::squares;
use crate::expression::Operator;
use crate::kernel::{CaseSplit, Fact, FactSign, is_integer_valued};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeSet, HashSet};

/// A rule for choosing the polynomials to split on.
#[derive(Clone, Copy)]
pub enum SplitHeuristic {
    /// Splits on the signs of factors and variables, and on the integers next to the zero of a factor in integers.
    Factors,
    /// Splits on the signs and the pairwise order of the variables, which proves many symmetric inequalities.
    Order,
    /// Bisects the range of each variable in turn.
    Bisection,
}

/// Lists the compound factors of products and bases of powers in the source expressions, with the eliminated variables
/// of `case` substituted. Only non-constant ones whose variables all occur in `facts` are kept.
pub fn collect_written_factors(
    case: &SearchCase,
    facts: &[Fact],
    workspace: &mut SearchWorkspace,
) -> Result<Vec<Polynomial>, BudgetExhausted> {
    let products = workspace.system.expanded.keys();
    let products =
        products.filter(|expression| matches!(expression.operator(), Operator::Product | Operator::Power(_)));
    let written =
        products.flat_map(|product| product.operands()).filter_map(|x| workspace.system.expanded.get(x));
    workspace.budget.spend(workspace.system.expanded.len() as u64)?;
    let variables: HashSet<_> = facts.iter().flat_map(|fact| fact.polynomial.variables()).collect();
    let mut factors = Vec::new();
    for factor in written {
        let mut factor = FactSign::Zero.to_fact(factor.clone());
        for eliminated in &case.eliminated {
            if contains_variable(&factor.polynomial, eliminated.variable) {
                factor = eliminated.reduce_fact(&factor, &mut workspace.budget)?.1;
            }
        }
        if factor.polynomial.degree() > 0 && factor.polynomial.variables().all(|x| variables.contains(&x)) {
            factors.push(factor.polynomial.with_integer_coefficients());
        }
    }
    factors.sort_by(|x, y| (x.degree(), x.terms()).cmp(&(y.degree(), y.terms())));
    factors.dedup();
    Ok(factors)
}

/// Finds an integer split that tightens a bound of the real relaxation: one that shows that an integer variable is at
/// least 0 or 1, or that k = ⌊√n⌋ has n ≤ k² + 2k (likewise for ⌈√n⌉). Returns `None` if there is none.
pub fn find_tightening_split(
    case: &SearchCase,
    facts: &[Fact],
    workspace: &mut SearchWorkspace,
) -> Result<Option<CaseSplit>, BudgetExhausted> {
    let system = workspace.system;
    let variables = collect_nonlinear_variables(facts);
    for variable in variables.iter().filter(|variable| is_integer_valued(variable, &case.integer_flags)) {
        for difference in [variable - &Polynomial::one(), variable.clone()] {
            let negative = FactSign::Positive.to_fact(-&difference);
            let split = CaseSplit::IntegerSign(difference);
            // The difference can be negative over the reals, but cannot be −1 or less.
            if case.tableau.is_consistent_with(&negative, &mut workspace.budget)?
                && !case.tableau.is_consistent_with(&split.list_facts()[1], &mut workspace.budget)?
            {
                return Ok(Some(split));
            }
        }
    }
    for (expression, _) in &system.definitions {
        let step = match expression.operator() {
            Operator::Floor => Number::ONE,
            Operator::Ceil => -Number::ONE,
            _ => continue,
        };
        let root = &expression.operands()[0];
        let radicand = root.operands().first().filter(|_| *root.operator() == Operator::Sqrt);
        let Some((radicand, rounded)) =
            radicand.and_then(|x| system.get_polynomial(x)).zip(system.get_polynomial(expression))
        else {
            continue;
        };
        let next = &rounded + &step.into();
        for difference in [&radicand - &(&next * &next), &radicand - &(&rounded * &rounded)] {
            let is_applicable = is_integer_valued(&difference, &case.integer_flags)
                && facts
                    .iter()
                    .any(|fact| rounded.variables().any(|x| contains_variable(&fact.polynomial, x)));
            let split = CaseSplit::IntegerSign(difference);
            if is_applicable
                && !split
                    .list_facts()
                    .iter()
                    .any(|case_fact| case.is_known(workspace.ids.intern_fact(case_fact)))
            {
                return Ok(Some(split));
            }
        }
    }
    Ok(None)
}

/// Lists the variables that occur in a monomial of degree 2 or more.
fn collect_nonlinear_variables(facts: &[Fact]) -> Vec<Polynomial> {
    let monomials = facts.iter().flat_map(|fact| fact.polynomial.monomials()).filter(|x| x.degree() > 1);
    let variables: BTreeSet<_> = monomials.flat_map(|monomial| monomial.factors()).collect();
    variables.into_iter().map(|&x| Polynomial::variable(x)).collect()
}

/// Returns the first split of `heuristic` whose cases are all consistent with the linear relaxation; `None` if there is
/// none, or if `split_count`, the number of its splits above `case`, has reached the heuristic's limit. `factors` is
/// the result of `collect_written_factors`.
pub fn choose_split(
    heuristic: SplitHeuristic,
    split_count: usize,
    case: &SearchCase,
    facts: &[Fact],
    factors: &[Polynomial],
    budget: &mut StepBudget,
) -> Result<Option<CaseSplit>, BudgetExhausted> {
    let variables = collect_nonlinear_variables(facts);
    let mut candidates = Vec::new();
    match heuristic {
        SplitHeuristic::Factors if split_count < 5 => {
            let roots = squares::complete_squares_of_facts(facts, false, budget)?;
            let primitives =
                roots.iter().filter(|root| root.degree() == 1).chain(factors).map(Polynomial::to_primitive);
            for root in primitives
                .filter(|root| root.variables().all(|x| case.integer_flags[x]))
                .flat_map(|root| [-&root, root])
            {
                let constant = root.constant_term();
                candidates.push(&root + &(constant.floor() - constant).into());
            }
            let linear = factors.iter().filter(|factor| factor.degree() == 1).chain(&variables);
            candidates.extend(linear.flat_map(|factor| [-factor, factor.clone()]));
        }
        SplitHeuristic::Order if split_count < 10 => {
            candidates.extend(variables.iter().cloned());
            let pairs =
                variables.iter().enumerate().flat_map(|(i, x)| variables[..i].iter().map(move |y| x - y));
            candidates.extend(pairs.take(64));
        }
        SplitHeuristic::Bisection if split_count < 24 => {
            candidates
                .extend(variables.iter().map(|x| subtract_midpoint(x, &case.facts, &case.integer_flags)));
            candidates.rotate_left(split_count % variables.len().max(1));
        }
        _ => {}
    }
    'candidates: for candidate in candidates {
        let split = if is_integer_valued(&candidate, &case.integer_flags) {
            CaseSplit::IntegerSign(candidate)
        } else {
            CaseSplit::Sign(candidate)
        };
        for case_fact in split.list_facts() {
            if !case.tableau.is_consistent_with(&case_fact, budget)? {
                continue 'candidates;
            }
        }
        return Ok(Some(split));
    }
    Ok(None)
}

/// Returns a positive multiple of `variable` − c, where c is the midpoint of its bounds in `facts`. With one bound b, c
/// is max(|b|, 1) inside that bound; with none, c is 0. For an integer variable, c is rounded up.
fn subtract_midpoint(variable: &Polynomial, facts: &[Fact], integer_flags: &[bool]) -> Polynomial {
    let bounds = |is_lower: bool| {
        facts.iter().filter_map(move |Fact { polynomial, .. }| {
            let [(monomial, coefficient)] = polynomial.nonconstant_terms() else { return None };
            (*monomial == variable.terms()[0].0 && coefficient.sign().is_gt() == is_lower)
                .then(|| -(&polynomial.constant_term() / coefficient))
        })
    };
    let midpoint = match (bounds(true).max(), bounds(false).min()) {
        (Some(low), Some(high)) => (low + high) / Number::from_integer(2),
        (Some(low), None) => low.abs().max(Number::ONE) + low,
        (None, Some(high)) => &high - &high.abs().max(Number::ONE),
        (None, None) => Number::ZERO,
    };
    let midpoint = if is_integer_valued(variable, integer_flags) { midpoint.ceil() } else { midpoint };
    (variable - &midpoint.into()).with_integer_coefficients()
}
