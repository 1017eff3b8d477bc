//! Case splits that use integrality: on linear forms, on bounded values and on residues.

use super::case::{SearchCase, is_sum_constant};
use crate::kernel::{CaseSplit, Fact, FactSign, is_integer_valued};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeSet, HashMap};

/// The largest prime whose residues are enumerated.
const MAX_MODULUS: usize = 256;

/// Finds a linear form with integer coefficients that the tight facts fix at a non-integer value, by unimodular
/// elimination. Branching on it terminates on unbounded strips where branching on variables may not (Dillig, Dillig
/// and Aiken 2009).
pub fn find_fractional_form(
    case: &SearchCase,
    point: &[Number],
    budget: &mut StepBudget,
) -> Result<Option<Polynomial>, BudgetExhausted> {
    let mut tight: Vec<_> = case.tableau.tight_facts().collect();
    tight.sort_by_key(|fact| fact.sign != FactSign::Zero);
    let mut rows: Vec<Polynomial> = tight
        .iter()
        .rev()
        .map(|fact| fact.polynomial.nonconstant_terms().iter().cloned().collect())
        .collect();
    // Each variable as a form in the original variables, after the changes of basis of Euclid's algorithm.
    let mut forms = HashMap::new();
    let form = |forms: &HashMap<usize, Polynomial>, x| {
        forms.get(&x).cloned().unwrap_or_else(|| Polynomial::variable(x))
    };
    while let Some(row) = rows.last().cloned() {
        let smallest = row
            .terms()
            .iter()
            .min_by_key(|(x, coefficient)| (case.integer_flags[x.factors()[0]], coefficient.abs()));
        let Some((monomial, pivot)) = smallest else {
            rows.pop();
            continue;
        };
        let variable = monomial.factors()[0];
        let others = row.terms().iter().filter(|term| term.0 != *monomial);
        let value = if !case.integer_flags[variable] {
            others.map(|(x, coefficient)| (x.clone(), -(coefficient / pivot))).collect()
        } else if row.terms().len() > 1 {
            let nearest = |coefficient: &Number| (coefficient / pivot + Number::HALF).floor();
            let shift: Polynomial =
                others.map(|(x, coefficient)| (x.clone(), nearest(coefficient))).collect();
            let shifted =
                shift.terms().iter().map(|(x, multiplier)| form(&forms, x.factors()[0]).scale(multiplier));
            forms.insert(variable, shifted.chain([form(&forms, variable)]).sum());
            &Polynomial::variable(variable) - &shift
        } else if form(&forms, variable).evaluate(point).is_integer() {
            Polynomial::default()
        } else {
            return Ok(Some(form(&forms, variable)));
        };
        for row in &mut rows {
            *row = row.substitute(variable, &value, budget)?;
        }
    }
    Ok(None)
}

/// Builds the split form ≤ ⌊v⌋ or form ≥ ⌈v⌉ for the value v of `form` at `point`, with the case nearer to zero
/// first.
pub fn split_around_value(form: &Polynomial, point: &[Number]) -> CaseSplit {
    let form = if form.evaluate(point).sign().is_gt() { -form } else { form.clone() };
    CaseSplit::IntegerSign(&form - &form.evaluate(point).ceil().into())
}

/// Returns c if `fact` and one of `facts` bound the polynomial p of `fact` as 0 ≤ p ≤ c, and 0 for an equation. Returns
/// `None` if p is not integer-valued or no fact is such an upper bound.
fn compute_range_width(fact: &Fact, facts: &[Fact], integer_flags: &[bool]) -> Option<Number> {
    if !is_integer_valued(&fact.polynomial, integer_flags) {
        return None;
    }
    if fact.sign == FactSign::Zero {
        return Some(Number::ZERO);
    }
    let opposite = facts.iter().find(|other| is_sum_constant(&fact.polynomial, &other.polynomial))?;
    Some(fact.polynomial.constant_term() + opposite.polynomial.constant_term())
}

/// Finds the linear form p with the narrowest range 0 ≤ p ≤ c, for 1 ≤ c ≤ `max_width`, and splits it into p ≤ 0 or p
/// ≥ 1. A parity is the case c = 1.
pub fn find_enumeration_split(facts: &[Fact], integer_flags: &[bool], max_width: usize) -> Option<CaseSplit> {
    let linear = facts.iter().filter(|fact| fact.polynomial.degree() == 1);
    let widths = linear.filter_map(|fact| Some((compute_range_width(fact, facts, integer_flags)?, fact)));
    let (_, fact) = widths
        .filter(|(width, _)| (Number::ONE..=max_width.into()).contains(width))
        .min_by(|x, y| x.0.cmp(&y.0))?;
    Some(CaseSplit::IntegerSign(-&fact.polynomial))
}

/// Finds a fact that constrains a remainder, such as 0 ≤ n² − 4k ≤ 1, and splits one of its variables by its residue
/// modulo a prime factor of the modulus. The prime then divides more of the fact's coefficients.
pub fn find_residue_split(facts: &[Fact], integer_flags: &[bool]) -> Option<CaseSplit> {
    let bounded = facts.iter().filter(|fact| fact.polynomial.degree() > 1 || fact.sign == FactSign::Zero);
    bounded.filter(|fact| compute_range_width(fact, facts, integer_flags).is_some()).find_map(
        |Fact { polynomial, .. }| {
            let terms = polynomial.nonconstant_terms();
            let occurs_once = |x: usize| polynomial.variables().filter(|&other| other == x).count() == 1;
            let linear =
                terms.iter().filter(|(monomial, _)| matches!(monomial.factors(), &[x] if occurs_once(x)));
            let step = linear.map(|(_, coefficient)| coefficient.abs()).min()?;
            let modulus = (2..=MAX_MODULUS).find(|&prime| divides(prime, &step))?;
            let (monomial, _) = terms.iter().rfind(|(_, coefficient)| !divides(modulus, coefficient))?;
            let polynomial = Polynomial::variable(monomial.factors()[0]);
            Some(CaseSplit::Remainder { polynomial, modulus, quotient: integer_flags.len() })
        },
    )
}

/// Finds an equation with no solution modulo a small number, as a² = 3b² + 2 has none modulo 3, and splits its first
/// variable by its residue.
pub fn find_modular_obstruction(
    facts: &[Fact],
    integer_flags: &[bool],
    budget: &mut StepBudget,
) -> Result<Option<CaseSplit>, BudgetExhausted> {
    const MODULI: [usize; 9] = [2, 3, 4, 5, 7, 8, 9, 13, 16];
    const MAX_POINTS: usize = 1000;
    let equations = facts
        .iter()
        .filter(|fact| fact.sign == FactSign::Zero && is_integer_valued(&fact.polynomial, integer_flags));
    for (equation, modulus) in equations.flat_map(|equation| MODULI.map(|modulus| (equation, modulus))) {
        let reduced: Polynomial =
            equation.polynomial.terms().iter().filter(|term| !divides(modulus, &term.1)).cloned().collect();
        let variables = Vec::from_iter(reduced.variables().collect::<BTreeSet<_>>());
        let Some(point_count) =
            modulus.checked_pow(variables.len() as u32).filter(|&point_count| point_count <= MAX_POINTS)
        else {
            continue;
        };
        let mut point = vec![Number::ZERO; integer_flags.len()];
        let is_root = |mut digits: usize| {
            for &variable in &variables {
                point[variable] = (digits % modulus).into();
                digits /= modulus;
            }
            divides(modulus, &reduced.evaluate(&point))
        };
        let root = (0..point_count).position(is_root);
        budget.spend(root.unwrap_or(point_count) as u64 * reduced.cost())?;
        if let (None, Some(&variable)) = (root, variables.first()) {
            return Ok(Some(CaseSplit::Remainder {
                polynomial: Polynomial::variable(variable),
                modulus,
                quotient: integer_flags.len(),
            }));
        }
    }
    Ok(None)
}

/// Whether `value` is an integer multiple of `modulus`.
fn divides(modulus: usize, value: &Number) -> bool {
    (value / &modulus.into()).is_integer()
}
