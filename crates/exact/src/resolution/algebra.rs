//! Polynomial operations for the resolution: division, normalisation and changes of variables.

use crate::budget::{BudgetResult, StepBudget, estimate_cost};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use std::collections::{BTreeMap, BTreeSet};

/// Runs `work` with its own budget of `step_limit` steps, and then charges `budget` for the steps used. Returns
/// `Ok(None)` if `work` fails, and `Err` if `budget` has fewer steps than `work` used.
pub fn run_with_step_limit<T>(
    budget: &mut StepBudget,
    step_limit: u64,
    work: impl FnOnce(&mut StepBudget) -> BudgetResult<T>,
) -> BudgetResult<Option<T>> {
    let mut inner_budget = StepBudget::new(step_limit);
    let outcome = work(&mut inner_budget);
    budget.spend(step_limit - inner_budget.remaining_steps())?;
    Ok(outcome.ok())
}

/// Iterates over the (variable, exponent) pairs of `monomial`.
pub fn iter_powers(monomial: &Monomial) -> impl Iterator<Item = (usize, usize)> {
    monomial.factors().chunk_by(usize::eq).map(|run| (run[0], run.len()))
}

/// Drops the variables for which `keep` is false.
pub fn restrict_monomial(monomial: &Monomial, keep: impl Fn(usize) -> bool) -> Monomial {
    monomial.factors().iter().copied().filter(|&variable| keep(variable)).collect()
}

/// Collects the variables that occur in any of `polynomials`.
pub fn collect_variables<'a>(polynomials: impl IntoIterator<Item = &'a Polynomial>) -> BTreeSet<usize> {
    let mut variables = BTreeSet::new();
    variables.extend(polynomials.into_iter().flat_map(Polynomial::variables));
    variables
}

/// The highest exponent of `variable`.
pub fn degree_in(polynomial: &Polynomial, variable: usize) -> usize {
    polynomial.monomials().map(|monomial| monomial.degree_in(variable)).max().unwrap_or(0)
}

/// Returns x if `polynomial` is a constant multiple of the variable x.
pub fn as_variable(polynomial: &Polynomial) -> Option<usize> {
    let [(monomial, _)] = polynomial.terms() else { return None };
    (monomial.degree() == 1).then(|| monomial.factors()[0])
}

/// The (monomial, coefficient) pair with the greatest monomial. Panics if `polynomial` is zero.
pub fn get_leading_term(polynomial: &Polynomial) -> &(Monomial, Number) {
    polynomial.terms().last().expect("the polynomial is not zero")
}

/// Builds the polynomial `coefficient · monomial`.
pub fn build_term(monomial: Monomial, coefficient: Number) -> Polynomial {
    Polynomial::from_iter([(monomial, coefficient)])
}

/// Keeps the terms whose monomials satisfy `keep`.
pub fn filter_terms(polynomial: &Polynomial, keep: impl Fn(&Monomial) -> bool) -> Polynomial {
    if polynomial.monomials().all(&keep) {
        return polynomial.clone();
    }
    polynomial.terms().iter().filter(|term| keep(&term.0)).cloned().collect()
}

/// Divides each term by `divisor`, and drops the terms that it does not divide.
pub fn divide_by_monomial(polynomial: &Polynomial, divisor: &Monomial) -> Polynomial {
    polynomial
        .terms()
        .iter()
        .filter_map(|term| Some((term.0.divide_exactly(divisor)?, term.1.clone())))
        .collect()
}

/// Replaces each variable index by its image under `new_index`.
pub fn renumber_variables(polynomial: &Polynomial, new_index: impl Fn(usize) -> usize) -> Polynomial {
    let image =
        |monomial: &Monomial| monomial.factors().iter().map(|&variable| new_index(variable)).collect();
    polynomial.terms().iter().map(|term| (image(&term.0), term.1.clone())).collect()
}

/// Computes the content: the largest rational of which all coefficients are integer multiples.
pub fn compute_content(polynomial: &Polynomial) -> Number {
    polynomial.terms().iter().fold(Number::ZERO, |content, term| content.gcd(&term.1))
}

/// Scales `polynomial` so that its coefficients are coprime integers and the leading one is positive.
pub fn normalize(polynomial: &Polynomial) -> Polynomial {
    let Some((_, last)) = polynomial.terms().last() else { return Polynomial::default() };
    let divisor =
        if last.sign().is_lt() { -compute_content(polynomial) } else { compute_content(polynomial) };
    if divisor == Number::ONE { polynomial.clone() } else { polynomial.scale(&(Number::ONE / divisor)) }
}

/// Substitutes `images[i]` for each variable i, simultaneously. Panics if a variable has no entry in `images`.
pub fn compose(
    polynomial: &Polynomial,
    images: &[Polynomial],
    budget: &mut StepBudget,
) -> BudgetResult<Polynomial> {
    let image = |(monomial, coefficient): &(Monomial, Number)| {
        let start = Polynomial::from(coefficient.clone());
        monomial
            .factors()
            .iter()
            .try_fold(start, |product, &variable| product.multiply(&images[variable], budget))
    };
    polynomial.terms().iter().map(image).sum()
}

/// Multivariate division: returns a quotient for each divisor, and the remainder. With `stop_at_remainder` it stops at
/// the remainder's first term, which suffices to test for an exact division. No divisor may be zero.
pub fn divide(
    dividend: &Polynomial,
    divisors: &[Polynomial],
    stop_at_remainder: bool,
    budget: &mut StepBudget,
) -> BudgetResult<(Vec<Polynomial>, Polynomial)> {
    budget.spend(dividend.cost())?;
    let mut rest: BTreeMap<_, _> = dividend.terms().iter().cloned().collect();
    let mut quotients = vec![Vec::new(); divisors.len()];
    let mut remainder = Vec::new();
    while let Some((monomial, coefficient)) = rest.pop_last() {
        budget.spend(divisors.len() as u64)?;
        let fits = |(index, divisor)| Some((index, monomial.divide_exactly(&get_leading_term(divisor).0)?));
        let Some((index, shift)) = divisors.iter().enumerate().find_map(fits) else {
            remainder.push((monomial, coefficient));
            if stop_at_remainder {
                break;
            }
            continue;
        };
        let multiple = &coefficient / &get_leading_term(&divisors[index]).1;
        budget.spend(divisors[index].cost().saturating_mul(estimate_cost([&multiple])))?;
        for (monomial, coefficient) in divisors[index].terms().iter().rev().skip(1) {
            let monomial = monomial.multiply(&shift);
            let value = rest.remove(&monomial).unwrap_or(Number::ZERO) - &multiple * coefficient;
            if !value.is_zero() {
                rest.insert(monomial, value);
            }
        }
        quotients[index].push((shift, multiple));
    }
    Ok((quotients.into_iter().map(Polynomial::from_iter).collect(), remainder.into_iter().collect()))
}

/// Reduces `dividend` modulo `divisors`.
pub fn compute_remainder(
    dividend: &Polynomial,
    divisors: &[Polynomial],
    budget: &mut StepBudget,
) -> BudgetResult<Polynomial> {
    if divisors.is_empty() { Ok(dividend.clone()) } else { Ok(divide(dividend, divisors, false, budget)?.1) }
}

/// Computes `dividend / divisor`, or `None` if the division is not exact or either is zero.
pub fn divide_exactly(
    dividend: &Polynomial,
    divisor: &Polynomial,
    budget: &mut StepBudget,
) -> BudgetResult<Option<Polynomial>> {
    // Fast rejection: the divisor's lowest and highest monomials must divide those of the dividend.
    let extreme_monomials = |polynomial: &Polynomial| {
        Some([polynomial.terms().first()?.0.clone(), get_leading_term(polynomial).0.clone()])
    };
    let (Some(dividend_ends), Some(divisor_ends)) = (extreme_monomials(dividend), extreme_monomials(divisor))
    else {
        return Ok(None);
    };
    if dividend_ends
        .iter()
        .zip(&divisor_ends)
        .any(|(multiple, factor)| multiple.divide_exactly(factor).is_none())
    {
        return Ok(None);
    }
    let (mut quotients, remainder) = divide(dividend, std::slice::from_ref(divisor), true, budget)?;
    Ok(quotients.pop().filter(|_| remainder.is_zero()))
}

/// Divides `dividend` in place by the highest power of `divisor` that divides it, and returns that power's exponent.
/// The exponent is 0 if `divisor` is constant or `dividend` is zero.
pub fn divide_out(
    dividend: &mut Polynomial,
    divisor: &Polynomial,
    budget: &mut StepBudget,
) -> BudgetResult<usize> {
    let mut count = 0;
    while divisor.degree() > 0
        && let Some(rest) = divide_exactly(dividend, divisor, budget)?
    {
        (*dividend, count) = (rest, count + 1);
    }
    Ok(count)
}
