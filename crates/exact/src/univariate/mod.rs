//! Polynomials in one variable over the rationals, and their real roots.

mod roots;

pub use roots::{RealRoot, SturmSequence};

use super::budget::{BudgetExhausted, StepBudget, estimate_cost};
use super::echelon::subtract_multiple;
use super::number::Number;
use super::polynomial::Polynomial;

/// A dense polynomial in one variable, without trailing zero coefficients.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Univariate(Vec<Number>);

impl Univariate {
    /// Creates the polynomial from the coefficients of 1, x, x², ….
    pub fn new(mut coefficients: Vec<Number>) -> Self {
        while coefficients.pop_if(|last| last.is_zero()).is_some() {}
        Self(coefficients)
    }

    /// Converts a polynomial in `variable`, or returns `None` if another variable occurs.
    pub fn from_polynomial(polynomial: &Polynomial, variable: usize) -> Option<Self> {
        let powers = polynomial.coefficients_in(variable);
        powers.iter().map(Polynomial::as_constant).collect::<Option<_>>().map(Self::new)
    }

    /// Converts to a multivariate polynomial in `variable`.
    pub fn to_polynomial(&self, variable: usize) -> Polynomial {
        let x = Polynomial::variable(variable);
        self.0.iter().rev().fold(Polynomial::default(), |sum, next| &(&sum * &x) + &next.clone().into())
    }

    /// Whether this is the zero polynomial.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The degree, which is 0 for every constant.
    pub fn degree(&self) -> usize {
        self.0.len().saturating_sub(1)
    }

    /// Evaluates the polynomial by Horner's rule.
    pub fn evaluate(&self, point: &Number) -> Number {
        self.0.iter().rev().fold(Number::ZERO, |sum, next| &(&sum * point) + next)
    }

    /// Computes the first derivative.
    pub fn differentiate(&self) -> Self {
        Self(self.0.iter().enumerate().skip(1).map(|(power, value)| value * &power.into()).collect())
    }

    /// Scales by a positive constant so that the coefficients are coprime integers.
    pub fn to_primitive(&self) -> Self {
        let content = self.0.iter().fold(Number::ZERO, |content, value| content.gcd(value));
        Self(self.0.iter().map(|value| value / &content).collect())
    }

    /// Computes (quotient, remainder) by long division. Panics if `divisor` is zero.
    fn div_rem(&self, divisor: &Self, budget: &mut StepBudget) -> Result<(Self, Self), BudgetExhausted> {
        let leading = divisor.0.last().expect("division by zero");
        let mut remainder = self.0.clone();
        let mut quotient = vec![Number::ZERO; (remainder.len() + 1).saturating_sub(divisor.0.len())];
        for (power, multiple) in quotient.iter_mut().enumerate().rev() {
            *multiple = &remainder[power + divisor.degree()] / leading;
            budget.spend(estimate_cost([&*multiple]).saturating_mul(estimate_cost(&divisor.0)))?;
            subtract_multiple(&mut remainder[power..], multiple, &divisor.0);
        }
        Ok((Self::new(quotient), Self::new(remainder)))
    }

    /// Computes the greatest common divisor by Euclid's algorithm. It is primitive, and may have either sign.
    pub fn gcd(&self, other: &Self, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        let (mut x, mut y) = (self.to_primitive(), other.to_primitive());
        while !y.is_zero() {
            let remainder = x.div_rem(&y, budget)?.1.to_primitive();
            (x, y) = (y, remainder);
        }
        Ok(x)
    }

    /// Computes the primitive square-free part, which has the same roots with multiplicity 1.
    pub fn to_square_free(&self, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        if self.is_zero() {
            return Ok(Self::default());
        }
        Ok(self.div_rem(&self.gcd(&self.differentiate(), budget)?, budget)?.0.to_primitive())
    }
}

#[cfg(test)]
mod tests;
