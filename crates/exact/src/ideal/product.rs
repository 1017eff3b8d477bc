//! Generators in factored form, and their expansion into polynomials.

use super::limits::{MAX_DEGREE, check_term_count};
use crate::budget::{BudgetExhausted, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use nmf_core::{Error, Result, require};
use std::collections::BTreeMap;
use std::iter::repeat_n;

/// The maximum number of steps for expanding all the generators of one ideal.
const MAX_EXPANSION_STEPS: u64 = 20_000_000;

/// A product of rational powers of variables and of polynomials. It is not expanded, so that monomials may have
/// huge or fractional exponents, and the resolution can use the factorisation that the user wrote.
#[derive(Clone, Debug, Default)]
pub struct PowerProduct {
    /// The non-zero exponent of each variable, by its index.
    pub powers: BTreeMap<usize, Number>,
    /// The other factors, each with its non-zero exponent.
    pub factors: Vec<(Polynomial, Number)>,
}

impl From<Polynomial> for PowerProduct {
    fn from(polynomial: Polynomial) -> Self {
        Self { powers: BTreeMap::new(), factors: vec![(polynomial, Number::ONE)] }
    }
}

/// Creates a budget of `MAX_EXPANSION_STEPS` steps, for `PowerProduct::expand`.
pub(super) fn create_expansion_budget() -> StepBudget {
    StepBudget::new(MAX_EXPANSION_STEPS)
}

impl PowerProduct {
    /// Multiplies `self` by `base ^ exponent`.
    pub(super) fn multiply_by_power(&mut self, base: Self, exponent: &Number) {
        if exponent.is_zero() {
            return;
        }
        for (variable, power) in base.powers {
            let sum = self.powers.remove(&variable).unwrap_or(Number::ZERO) + &power * exponent;
            if !sum.is_zero() {
                self.powers.insert(variable, sum);
            }
        }
        self.factors.extend(base.factors.into_iter().map(|(factor, power)| (factor, &power * exponent)));
    }

    /// Returns `factors` as (polynomial, non-negative integer exponent) pairs, inverting constant divisors. Fails if an
    /// exponent has no such form, or the total degree, including that of `powers`, exceeds [`MAX_DEGREE`].
    pub(super) fn to_integer_powers(&self) -> Result<Vec<(Polynomial, usize)>> {
        let degrees = self.factors.iter().map(|(factor, power)| power * &factor.degree().into());
        let degree: Number = degrees.chain(self.powers.values().cloned()).map(|degree| degree.abs()).sum();
        require!(
            degree <= MAX_DEGREE.into(),
            TooLarge,
            "the degree is {degree}, and the limit on a polynomial's degree is {MAX_DEGREE}"
        );
        let convert_factor = |(factor, power): &(Polynomial, Number)| match factor.as_constant() {
            Some(value) if power.sign().is_lt() => {
                require!(!value.is_zero(), Data, "the expression divides by zero");
                Ok(((Number::ONE / value).into(), validate_exponent(&-power)?))
            }
            _ => Ok((factor.clone(), validate_exponent(power)?)),
        };
        self.factors.iter().map(convert_factor).collect()
    }

    /// Multiplies out the product. Fails if a variable or a non-constant factor has a negative exponent, an exponent is
    /// fractional, or a limit on degree, terms or steps is exceeded.
    pub(super) fn expand(&self, budget: &mut StepBudget) -> Result<Polynomial> {
        let factors = self.to_integer_powers()?;
        let mut variables = Vec::new();
        for (&variable, power) in &self.powers {
            variables.extend(repeat_n(variable, validate_exponent(power)?));
        }
        let mut product = Polynomial::from(Monomial::from_iter(variables));
        for factor in factors.iter().flat_map(|(factor, power)| repeat_n(factor, *power)) {
            product = product.multiply(factor, budget).map_err(|BudgetExhausted| {
                Error::TooLarge(format!("expansion exceeds the limit of {MAX_EXPANSION_STEPS} steps").into())
            })?;
            check_term_count(product.terms().len())?;
        }
        Ok(product)
    }
}

/// Converts `power` to an integer in `0..=MAX_DEGREE`, or says why it is not one.
fn validate_exponent(power: &Number) -> Result<usize> {
    require!(
        power.sign().is_ge(),
        Data,
        "the expression has the negative power {power}, or divides by a variable"
    );
    require!(
        power.is_integer(),
        Data,
        "the power {power} is not an integer, as it must be unless all generators are monomials"
    );
    let exponent =
        power.to_u32().map(|exponent| exponent as usize).filter(|&exponent| exponent <= MAX_DEGREE);
    exponent.ok_or_else(|| {
        Error::TooLarge(
            format!("the power {power} exceeds the limit of {MAX_DEGREE} for a polynomial").into(),
        )
    })
}
