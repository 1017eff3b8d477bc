//! Heuristic polynomial GCDs and partial factorisations. A missed factor costs time, but never correctness.

use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{
    collect_variables, compute_content, degree_in, divide_exactly, iter_powers, normalize,
};
use crate::univariate::Univariate;

/// Returns fixed pseudo-random integers in `2..=44`, one for each variable index up to the highest in `polynomial`.
fn choose_generic_point(polynomial: &Polynomial) -> Vec<Number> {
    (0..=polynomial.variables().max().unwrap_or(0))
        .map(|x| Number::from((x * x * 7 + x * 11 + 3) % 43 + 2))
        .collect()
}

/// Returns `polynomial` as a polynomial in `variable` alone, with the other variables fixed at `choose_generic_point`.
fn restrict_to_line(
    polynomial: &Polynomial,
    variable: usize,
    budget: &mut StepBudget,
) -> BudgetResult<Univariate> {
    budget.spend(2 * polynomial.cost())?;
    let point = choose_generic_point(polynomial);
    Ok(Univariate::new(
        polynomial.coefficients_in(variable).iter().map(|coefficient| coefficient.evaluate(&point)).collect(),
    ))
}

/// Computes the GCD of `polynomials`, with coprime integer coefficients. If the heuristic fails, the result is only a
/// common divisor.
pub fn compute_gcd(mut polynomials: Vec<Polynomial>, budget: &mut StepBudget) -> BudgetResult<Polynomial> {
    polynomials.retain(|polynomial| !polynomial.is_zero());
    polynomials.sort_by_key(|polynomial| (polynomial.terms().len(), polynomial.degree()));
    let mut divisor = polynomials.first().map(normalize).unwrap_or_default();
    for polynomial in polynomials.iter().skip(1) {
        divisor = compute_pair_gcd(&divisor, &normalize(polynomial), budget)?;
    }
    Ok(divisor)
}

/// Like [`compute_gcd`], for two normalised polynomials.
fn compute_pair_gcd(x: &Polynomial, y: &Polynomial, budget: &mut StepBudget) -> BudgetResult<Polynomial> {
    if x.degree() == 0 || divide_exactly(y, x, budget)?.is_some() {
        return Ok(x.clone());
    }
    if x.terms().len() == 1 || y.terms().len() == 1 {
        return Ok(x.factor_out_monomial().0.gcd(&y.factor_out_monomial().0).into());
    }
    let variables = collect_variables([x, y]);
    for &variable in &variables {
        let shared =
            restrict_to_line(x, variable, budget)?.gcd(&restrict_to_line(y, variable, budget)?, budget)?;
        // The GCD does not involve this variable, so it is that of the coefficients.
        if shared.degree() == 0 {
            return compute_gcd([x.coefficients_in(variable), y.coefficients_in(variable)].concat(), budget);
        }
        if variables.len() == 1 {
            return Ok(normalize(&shared.to_polynomial(variable)));
        }
    }
    // GCDHEU (Char, Geddes and Gonnet): the GCD's coefficients are the digits of its value at a large integer.
    let variable = x.variables().next().unwrap_or(0);
    let height = |polynomial: &Polynomial| {
        polynomial.terms().iter().map(|term| term.1.abs()).fold(Number::ZERO, Ord::max)
    };
    let mut radix = height(x).min(height(y)) * Number::from_integer(64) + Number::from_integer(29);
    for _ in 0..3 {
        let value = Polynomial::from(radix.clone());
        let values = [x.substitute(variable, &value, budget)?, y.substitute(variable, &value, budget)?];
        let shared = compute_content(&values[0]).gcd(&compute_content(&values[1]));
        let divisor = normalize(&expand_in_radix(
            &compute_gcd(values.into(), budget)?.scale(&shared),
            variable,
            &radix,
        ));
        if divide_exactly(x, &divisor, budget)?.is_some() && divide_exactly(y, &divisor, budget)?.is_some() {
            return Ok(divisor);
        }
        radix = radix * Number::from_integer(1009) + Number::from_integer(2);
    }
    Ok(Polynomial::one())
}

/// Returns the polynomial with the smallest coefficients that equals `value` at `variable` = `radix`: the balanced
/// radix expansion of each coefficient.
fn expand_in_radix(value: &Polynomial, variable: usize, radix: &Number) -> Polynomial {
    let mut terms = Vec::new();
    for (mut monomial, mut rest) in value.terms().iter().cloned() {
        while !rest.is_zero() {
            let carry = (&rest / radix + Number::HALF).floor();
            terms.push((monomial.clone(), &rest - &(&carry * radix)));
            (monomial, rest) = (monomial.multiply(&Monomial::variable(variable)), carry);
        }
    }
    terms.into_iter().collect()
}

/// Finds a proper divisor of the non-constant `polynomial`: a variable, the content in one variable, a repeated factor
/// or a linear factor. `None` does not prove that `polynomial` is irreducible.
fn find_proper_divisor(polynomial: &Polynomial, budget: &mut StepBudget) -> BudgetResult<Option<Polynomial>> {
    if polynomial.degree() == 1 {
        return Ok(None);
    }
    if let Some((variable, _)) = iter_powers(&polynomial.factor_out_monomial().0).next() {
        return Ok(Some(Polynomial::variable(variable)));
    }
    let mut variables = Vec::from_iter(collect_variables([polynomial]));
    variables.sort_by_cached_key(|&variable| degree_in(polynomial, variable));
    for &variable in &variables {
        budget.spend(polynomial.cost())?;
        let content = compute_gcd(polynomial.coefficients_in(variable), budget)?;
        if content.degree() > 0 {
            return Ok(Some(content));
        }
        if degree_in(polynomial, variable) == 1 {
            return Ok(None);
        }
    }
    let variable = variables[0];
    let repeated = compute_gcd(vec![polynomial.clone(), polynomial.differentiate(variable)], budget)?;
    if repeated.degree() > 0 {
        return Ok(Some(repeated));
    }
    // A linear factor meets the generic line in a rational point, and is the tangent hyperplane there.
    for root in restrict_to_line(polynomial, variable, budget)?.find_rational_roots(budget)? {
        let mut point = choose_generic_point(polynomial);
        point[variable] = root;
        let tangent_term = |&x: &usize| {
            (&Polynomial::variable(x) - &point[x].clone().into())
                .scale(&polynomial.differentiate(x).evaluate(&point))
        };
        let tangent: Polynomial = variables.iter().map(tangent_term).sum();
        if divide_exactly(polynomial, &tangent, budget)?.is_some() {
            return Ok(Some(tangent));
        }
    }
    Ok(None)
}

/// Finds distinct normalised factors, simplest first, whose powers multiply to `polynomial` up to a constant. They are
/// not necessarily irreducible.
pub fn find_factors(polynomial: &Polynomial, budget: &mut StepBudget) -> BudgetResult<Vec<Polynomial>> {
    let mut factors = Vec::new();
    let mut pending = vec![normalize(polynomial)];
    while let Some(next) = pending.pop() {
        if next.degree() == 0 || factors.contains(&next) {
            continue;
        }
        if let Some(divisor) = find_proper_divisor(&next, budget)?
            && let Some(rest) = divide_exactly(&next, &divisor, budget)?
        {
            pending.extend([normalize(&rest), normalize(&divisor)]);
        } else {
            factors.push(next);
        }
    }
    factors.sort_by_key(|factor| (factor.degree(), factor.terms().len()));
    Ok(factors)
}
