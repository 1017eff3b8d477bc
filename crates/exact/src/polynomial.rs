//! Sparse multivariate polynomials over the rationals, in a normal form: equal polynomials have equal terms.

use super::budget::{BudgetExhausted, StepBudget, estimate_cost};
use super::monomial::Monomial;
use super::number::Number;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// A polynomial, stored as its non-zero terms in increasing monomial order. Clones share the terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(Arc<Vec<(Monomial, Number)>>);

impl FromIterator<(Monomial, Number)> for Polynomial {
    /// Sums the terms: sorts them, combines like terms and drops zeros.
    fn from_iter<I: IntoIterator<Item = (Monomial, Number)>>(terms: I) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|x, y| x.0.cmp(&y.0));
        terms.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 = &kept.1 + &later.1;
            }
            is_same
        });
        terms.retain(|term| !term.1.is_zero());
        Self(Arc::new(terms))
    }
}

impl From<Monomial> for Polynomial {
    fn from(monomial: Monomial) -> Self {
        Self::from_iter([(monomial, Number::ONE)])
    }
}

impl From<Number> for Polynomial {
    fn from(value: Number) -> Self {
        Self::from_iter([(Monomial::ONE, value)])
    }
}

impl Polynomial {
    /// The constant 1.
    pub fn one() -> Self {
        Number::ONE.into()
    }

    /// The variable with this `index`.
    pub fn variable(index: usize) -> Self {
        Monomial::variable(index).into()
    }

    /// The terms in increasing order: the constant first, and the leading term last.
    pub fn terms(&self) -> &[(Monomial, Number)] {
        &self.0
    }

    /// The monomials of the terms, in increasing order.
    pub fn monomials(&self) -> impl DoubleEndedIterator<Item = &Monomial> {
        self.0.iter().map(|term| &term.0)
    }

    /// The variable indices of all terms, with repetition.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.monomials().flat_map(Monomial::factors).copied()
    }

    /// Whether this is the zero polynomial.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The total degree, which is 0 for every constant.
    pub fn degree(&self) -> usize {
        self.0.last().map_or(0, |term| term.0.degree())
    }

    /// The coefficient of `monomial`, which is 0 if there is no such term.
    pub fn coefficient(&self, monomial: &Monomial) -> Number {
        let position = self.0.binary_search_by(|term| term.0.cmp(monomial));
        position.map_or(Number::ZERO, |index| self.0[index].1.clone())
    }

    /// The value at the origin.
    pub fn constant_term(&self) -> Number {
        self.coefficient(&Monomial::ONE)
    }

    /// The value of a constant polynomial, or `None` if a variable occurs.
    pub fn as_constant(&self) -> Option<Number> {
        (self.degree() == 0).then(|| self.constant_term())
    }

    /// Evaluates the polynomial at `point`. Variables past the end of `point` are 0.
    pub fn evaluate(&self, point: &[Number]) -> Number {
        self.0.iter().map(|(monomial, coefficient)| coefficient * &monomial.evaluate(point)).sum()
    }

    /// The steps that one pass over the terms is charged to a [`StepBudget`].
    pub fn cost(&self) -> u64 {
        estimate_cost(self.0.iter().map(|term| &term.1)) * (4 + self.degree() as u64 / 4)
    }

    /// Multiplies by the constant `factor`.
    pub fn scale(&self, factor: &Number) -> Self {
        self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), coefficient * factor)).collect()
    }

    /// Scales by a positive constant so that the coefficients of the non-constant terms are coprime integers.
    pub fn to_primitive(&self) -> Self {
        self.divide_by_content_of(self.nonconstant_terms())
    }

    /// The terms other than the constant.
    pub fn nonconstant_terms(&self) -> &[(Monomial, Number)] {
        &self.0[self.0.iter().take_while(|term| term.0.degree() == 0).count()..]
    }

    /// Scales by a positive constant so that all coefficients are coprime integers.
    pub fn with_integer_coefficients(&self) -> Self {
        self.divide_by_content_of(&self.0)
    }

    /// Divides the whole polynomial by the GCD of the coefficients of `terms`. It is unchanged if `terms` is empty.
    fn divide_by_content_of(&self, terms: &[(Monomial, Number)]) -> Self {
        let content = terms.iter().fold(Number::ZERO, |content, term| content.gcd(&term.1));
        if content.is_zero() || content == Number::ONE {
            self.clone()
        } else {
            self.scale(&(Number::ONE / content))
        }
    }

    /// Computes `self · other`. It charges `budget` first, so an oversized product is never formed.
    pub fn multiply(&self, other: &Self, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        budget.spend(self.cost().saturating_mul(other.cost()) / 4)?;
        Ok(self * other)
    }

    /// Computes `self ^ exponent`, charging `budget` for each multiplication.
    pub fn pow(&self, exponent: usize, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        (0..exponent).try_fold(Self::one(), |power, _| power.multiply(self, budget))
    }

    /// Returns the coefficients of 1, x, x², … for x = `variable`, as polynomials in the other variables.
    pub fn coefficients_in(&self, variable: usize) -> Vec<Self> {
        let mut coefficients = vec![Vec::new()];
        for (monomial, coefficient) in self.terms() {
            let power = monomial.degree_in(variable);
            coefficients.resize(coefficients.len().max(power + 1), Vec::new());
            coefficients[power].push((monomial.remove_variable(variable), coefficient.clone()));
        }
        coefficients.into_iter().map(Self::from_iter).collect()
    }

    /// Replaces `variable` by `value`, using Horner's rule.
    pub fn substitute(
        &self,
        variable: usize,
        value: &Self,
        budget: &mut StepBudget,
    ) -> Result<Self, BudgetExhausted> {
        budget.spend(self.cost() / 4)?;
        if !self.variables().any(|other| other == variable) {
            return Ok(self.clone());
        }
        let mut coefficients = self.coefficients_in(variable).into_iter().rev();
        let leading = coefficients.next().unwrap_or_default();
        coefficients
            .try_fold(leading, |horner, coefficient| Ok(&horner.multiply(value, budget)? + &coefficient))
    }

    /// Solves `self = 0` for `variable`, as a polynomial in the other variables. Returns `None` unless `self` has
    /// degree exactly 1 in `variable`, with a constant coefficient.
    pub fn solve_for(&self, variable: usize) -> Option<Self> {
        let [rest, coefficient] = &self.coefficients_in(variable)[..] else { return None };
        Some(rest.scale(&(-Number::ONE / coefficient.as_constant()?)))
    }

    /// Computes the partial derivative with respect to `variable`.
    pub fn differentiate(&self, variable: usize) -> Self {
        let divisor = Monomial::variable(variable);
        let derive = |(monomial, coefficient): &(Monomial, Number)| {
            Some((monomial.divide_exactly(&divisor)?, coefficient * &monomial.degree_in(variable).into()))
        };
        self.0.iter().filter_map(derive).collect()
    }

    /// Returns the GCD of the monomials, and the quotient by it.
    pub fn factor_out_monomial(&self) -> (Monomial, Self) {
        let common = self.monomials().cloned().reduce(|x, y| x.gcd(&y)).unwrap_or(Monomial::ONE);
        let quotient = self
            .0
            .iter()
            .filter_map(|term| Some((term.0.divide_exactly(&common)?, term.1.clone())))
            .collect();
        (common, quotient)
    }
}

impl std::iter::Sum for Polynomial {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.flat_map(|part| Arc::unwrap_or_clone(part.0)).collect()
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;
    fn add(self, other: Self) -> Polynomial {
        self.terms().iter().chain(other.terms()).cloned().collect()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;
    fn neg(self) -> Polynomial {
        self.scale(&-Number::ONE)
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;
    fn sub(self, other: Self) -> Polynomial {
        let negated = other.terms().iter().map(|(monomial, coefficient)| (monomial.clone(), -coefficient));
        self.terms().iter().cloned().chain(negated).collect()
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;
    fn mul(self, other: Self) -> Polynomial {
        let pairs = self.terms().iter().flat_map(|x| other.terms().iter().map(move |y| (x, y)));
        pairs.map(|(x, y)| (x.0.multiply(&y.0), &x.1 * &y.1)).collect()
    }
}

#[cfg(test)]
mod tests;
