//! Heuristics that propose polynomials whose squares a certificate may need.

use crate::kernel::Fact;
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::monomial::Monomial;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;

/// The maximum number of terms in one completed square, and of squares taken from one polynomial.
const MAX_COMPLETION_STEPS: usize = 64;

/// Returns each of `monomials`, and the sum and difference of each pair that `is_allowed_pair` accepts.
pub fn generate_binomials(
    monomials: &[Monomial],
    is_allowed_pair: impl Fn(&Monomial, &Monomial) -> bool,
) -> impl Iterator<Item = Polynomial> {
    let pairs =
        monomials.iter().enumerate().flat_map(|(index, x)| monomials[..index].iter().map(move |y| (x, y)));
    let both_signs = pairs.filter(move |(x, y)| is_allowed_pair(x, y)).flat_map(|(x, y)| {
        [Number::ONE, -Number::ONE]
            .map(|sign| Polynomial::from_iter([(x.clone(), Number::ONE), (y.clone(), sign)]))
    });
    monomials.iter().cloned().map(Polynomial::from).chain(both_signs)
}

/// Completes squares in the negation of each non-linear fact, and returns their bases. With `on_boundaries` it also
/// does so on the hyperplane p = 0 of each linear fact p, by substituting for each variable of p in turn.
pub fn complete_squares_of_facts(
    facts: &[Fact],
    on_boundaries: bool,
    budget: &mut StepBudget,
) -> Result<Vec<Polynomial>, BudgetExhausted> {
    let polynomials = || facts.iter().map(|fact| &fact.polynomial);
    let mut square_bases = Vec::new();
    for target in polynomials().filter(|polynomial| polynomial.degree() > 1).map(|polynomial| -polynomial) {
        complete_squares(target.clone(), &mut square_bases, budget)?;
        for boundary in polynomials().filter(|polynomial| on_boundaries && polynomial.degree() == 1) {
            for (variable, value) in boundary.variables().filter_map(|x| Some((x, boundary.solve_for(x)?))) {
                complete_squares(target.substitute(variable, &value, budget)?, &mut square_bases, budget)?;
            }
        }
    }
    Ok(square_bases)
}

/// Repeatedly subtracts a square that cancels the leading square term of `rest`, by the long-division square root,
/// and appends its base to `square_bases`. On a quadratic this is the LDLᵀ factorisation, which finds a sum of
/// squares whenever one exists.
fn complete_squares(
    mut rest: Polynomial,
    square_bases: &mut Vec<Polynomial>,
    budget: &mut StepBudget,
) -> Result<(), BudgetExhausted> {
    for _ in 0..MAX_COMPLETION_STEPS {
        let as_square = |(monomial, scale): &(Monomial, Number)| {
            Some((monomial.square_root().filter(|_| scale.sign().is_gt())?, scale.clone()))
        };
        let Some((head, scale)) = rest.terms().iter().rev().find_map(as_square) else { break };
        let mut square_base = Polynomial::from(head.clone());
        let mut last = head.clone();
        let mut remainder = &rest - &(&square_base * &square_base).scale(&scale);
        while square_base.terms().len() < MAX_COMPLETION_STEPS {
            let lower_quotient = |(monomial, coefficient): &(Monomial, Number)| {
                let quotient = monomial.divide_exactly(&head).filter(|quotient| *quotient < last)?;
                Some((quotient, coefficient / &(&scale + &scale)))
            };
            let Some(term) = remainder.terms().iter().rev().find_map(lower_quotient) else { break };
            last = term.0.clone();
            square_base = &square_base + &Polynomial::from_iter([term]);
            budget.spend(rest.cost())?;
            remainder = &rest - &square_base.multiply(&square_base, budget)?.scale(&scale);
        }
        budget.spend(rest.cost())?;
        square_bases.push(square_base);
        rest = remainder;
    }
    Ok(())
}
