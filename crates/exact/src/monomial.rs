//! Monomials in indexed variables.

use super::number::Number;
use std::cmp::Ordering;

/// A product of variables, stored as their sorted indices with repetition: x₀²x₃ is `[0, 0, 3]`. Monomials are
/// compared in graded lexicographic order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Monomial(Vec<usize>);

impl Monomial {
    /// The empty product.
    pub const ONE: Self = Self(Vec::new());

    /// The variable with this `index`.
    pub fn variable(index: usize) -> Self {
        Self(vec![index])
    }

    /// The variable indices in increasing order, each repeated according to its exponent.
    pub fn factors(&self) -> &[usize] {
        &self.0
    }

    /// The total degree.
    pub fn degree(&self) -> usize {
        self.0.len()
    }

    /// The exponent of `variable`.
    pub fn degree_in(&self, variable: usize) -> usize {
        self.0.iter().filter(|&&factor| factor == variable).count()
    }

    /// Computes `self · other`.
    pub fn multiply(&self, other: &Self) -> Self {
        let mut factors = [self.factors(), other.factors()].concat();
        factors.sort_unstable();
        Self(factors)
    }

    /// Computes `self / gcd(self, other)`.
    fn cancel_common_factors(&self, other: &Self) -> Self {
        let mut others = other.0.iter().peekable();
        let is_kept = |factor: &usize| {
            while others.next_if(|other| *other < factor).is_some() {}
            others.next_if_eq(&factor).is_none()
        };
        Self(self.0.iter().copied().filter(is_kept).collect())
    }

    /// Computes `self / divisor`, or `None` if `divisor` does not divide `self`.
    pub fn divide_exactly(&self, divisor: &Self) -> Option<Self> {
        Some(self.cancel_common_factors(divisor))
            .filter(|quotient| quotient.degree() + divisor.degree() == self.degree())
    }

    /// Computes the greatest common divisor.
    pub fn gcd(&self, other: &Self) -> Self {
        self.cancel_common_factors(&self.cancel_common_factors(other))
    }

    /// Sets the exponent of `variable` to 0.
    pub fn remove_variable(&self, variable: usize) -> Self {
        Self(self.0.iter().copied().filter(|&factor| factor != variable).collect())
    }

    /// Halves every exponent, or returns `None` if one is odd.
    pub fn square_root(&self) -> Option<Self> {
        Some(Self(self.0.iter().copied().step_by(2).collect())).filter(|root| root.multiply(root) == *self)
    }

    /// Evaluates the monomial at `point`. Variables past the end of `point` are 0.
    pub fn evaluate(&self, point: &[Number]) -> Number {
        self.0.iter().map(|&variable| point.get(variable).cloned().unwrap_or(Number::ZERO)).product()
    }
}

impl FromIterator<usize> for Monomial {
    fn from_iter<I: IntoIterator<Item = usize>>(variables: I) -> Self {
        let mut factors = Vec::from_iter(variables);
        factors.sort_unstable();
        Self(factors)
    }
}

impl Ord for Monomial {
    fn cmp(&self, other: &Self) -> Ordering {
        self.degree().cmp(&other.degree()).then_with(|| other.0.cmp(&self.0))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
