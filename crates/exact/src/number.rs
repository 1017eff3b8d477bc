//! The rational type of the inner loops, which uses two machine words until a value overflows them.
//!
//! Proof search and grids of coefficients use almost only small fractions, where
//! [`Rational`] would spend its time allocating.

use super::gcd::gcd;
use super::rational::Rational;
use nmf_core::{Result, require_parameter};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Pow, Signed, ToPrimitive, Zero};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

/// An exact rational of any size. Like the standard integers, the `/` operator panics on a zero divisor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number(NumberRepr);

/// A fraction in lowest terms with a positive denominator. It is `Small` whenever it fits, so the derived equality and
/// hash are those of the value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum NumberRepr {
    Small(i64, i64),
    Big(Arc<Rational>),
}
use NumberRepr::{Big, Small};

impl Number {
    /// 0.
    pub const ZERO: Self = Self::from_integer(0);
    /// 1.
    pub const ONE: Self = Self::from_integer(1);
    /// 1/2.
    pub const HALF: Self = Self(Small(1, 2));

    /// Converts an integer.
    pub const fn from_integer(value: i64) -> Self {
        Self(Small(value, 1))
    }

    /// Creates `numerator / denominator`, or returns an error if `denominator` is 0.
    pub fn ratio(numerator: i64, denominator: i64) -> Result<Self> {
        require_parameter!(denominator != 0, "denominator" = denominator, "must not be zero");
        Ok(Self::from_integer(numerator) / Self::from_integer(denominator))
    }

    /// Creates `numerator / DENOMINATOR`. The compiler checks that the denominator is positive.
    pub fn with_denominator<const DENOMINATOR: i64>(numerator: i64) -> Self {
        const { assert!(DENOMINATOR > 0) };
        Self::reduce_small(numerator.into(), DENOMINATOR.into())
    }

    /// Reduces a fraction to lowest terms, without allocating if it fits `i64`. `denominator` must be positive.
    #[inline]
    fn reduce_small(numerator: i128, denominator: i128) -> Self {
        match (i64::try_from(numerator), i64::try_from(denominator)) {
            (Ok(numerator), Ok(1)) => Self::from_integer(numerator),
            (Ok(numerator), Ok(denominator)) => {
                let divisor = (numerator % denominator).gcd(&denominator);
                Self(Small(numerator / divisor, denominator / divisor))
            }
            _ => Self::reduce_big(numerator.into(), denominator.into()),
        }
    }

    /// Like [`Self::reduce_small`], for big integers.
    #[cold]
    fn reduce_big(numerator: BigInt, denominator: BigInt) -> Self {
        let divisor = gcd(&numerator, &denominator);
        Rational::new_raw(numerator / &divisor, denominator / divisor).into()
    }

    fn as_rational(&self) -> Cow<'_, Rational> {
        match &self.0 {
            Small(numerator, denominator) => {
                Cow::Owned(Rational::new_raw((*numerator).into(), (*denominator).into()))
            }
            Big(value) => Cow::Borrowed(value),
        }
    }

    /// Converts to a `Rational`, the arbitrary-precision type of the public API.
    pub fn to_rational(&self) -> Rational {
        self.as_rational().into_owned()
    }

    /// Converts to a float, with a rounding error of a few units in the last place.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Small(numerator, denominator) => *numerator as f64 / *denominator as f64,
            Big(value) => super::rational::to_f64(value),
        }
    }

    /// The result of comparing the value with zero.
    #[inline]
    pub fn sign(&self) -> Ordering {
        match &self.0 {
            Small(numerator, _) => numerator.cmp(&0),
            Big(value) if value.is_negative() => Ordering::Less,
            Big(_) => Ordering::Greater,
        }
    }

    /// Whether the value is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.sign().is_eq()
    }

    /// Whether the value is an integer.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Small(_, denominator) => *denominator == 1,
            Big(value) => value.is_integer(),
        }
    }

    /// Converts to `u32`, or returns `None` if the value is not an integer in its range.
    pub fn to_u32(&self) -> Option<u32> {
        let Small(numerator, 1) = self.0 else { return None };
        numerator.try_into().ok()
    }

    /// The absolute value.
    pub fn abs(&self) -> Self {
        if self.sign().is_lt() { -self } else { self.clone() }
    }

    /// Rounds down to an integer.
    pub fn floor(&self) -> Self {
        match &self.0 {
            Small(numerator, denominator) => Self::from_integer(numerator.div_euclid(*denominator)),
            Big(value) => value.floor().into(),
        }
    }

    /// Rounds up to an integer.
    pub fn ceil(&self) -> Self {
        -(-self).floor()
    }

    /// Raises the value to the power `exponent`.
    pub fn pow(&self, exponent: u32) -> Self {
        match &self.0 {
            Small(..) if exponent <= 8 => (0..exponent).map(|_| self.clone()).product(),
            _ => Pow::pow(self.to_rational(), exponent).into(),
        }
    }

    /// Computes the largest rational of which both values are integer multiples.
    pub fn gcd(&self, other: &Self) -> Self {
        if let (Small(a, b), Small(c, d)) = (&self.0, &other.0) {
            let numerator = a.unsigned_abs().gcd(&c.unsigned_abs());
            return Self::reduce_small(numerator.into(), i128::from(b / b.gcd(d)) * i128::from(*d));
        }
        let (x, y) = (self.as_rational(), other.as_rational());
        Self::reduce_big(gcd(x.numer(), y.numer()), x.denom() / gcd(x.denom(), y.denom()) * y.denom())
    }

    /// The total number of bits in the numerator and the denominator.
    pub fn bit_length(&self) -> u64 {
        match &self.0 {
            Small(a, b) => (128 - a.unsigned_abs().leading_zeros() - b.leading_zeros()).into(),
            Big(value) => value.numer().bits() + value.denom().bits(),
        }
    }
}

impl From<Cow<'_, Rational>> for Number {
    fn from(value: Cow<Rational>) -> Self {
        Self(match (value.numer().to_i64(), value.denom().to_i64()) {
            (Some(numerator), Some(denominator)) => Small(numerator, denominator),
            _ => Big(Arc::new(value.into_owned())),
        })
    }
}

impl From<Rational> for Number {
    fn from(value: Rational) -> Self {
        Cow::<Rational>::Owned(value).into()
    }
}

impl From<&Rational> for Number {
    fn from(value: &Rational) -> Self {
        Cow::Borrowed(value).into()
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Self {
        Self::reduce_small(value as i128, 1)
    }
}

/// Implements a binary operator. `$unreduced` gives the numerator and denominator of the result for a/b and c/d.
/// Small operands use `i128`, which none of the four formulas can overflow.
macro_rules! operator {
    ($trait:ident, $method:ident, |$a:ident, $b:ident, $c:ident, $d:ident| $unreduced:expr) => {
        impl $trait<&Number> for &Number {
            type Output = Number;
            #[inline]
            fn $method(self, other: &Number) -> Number {
                #[cold]
                fn big(left: &Number, right: &Number) -> Number {
                    let (x, y) = (left.as_rational(), right.as_rational());
                    let [$a, $b, $c, $d] = [x.numer(), x.denom(), y.numer(), y.denom()];
                    let (numerator, denominator) = $unreduced;
                    Number::reduce_big(numerator, denominator)
                }
                let (&Small(a, b), &Small(c, d)) = (&self.0, &other.0) else { return big(self, other) };
                let [$a, $b, $c, $d] = [a, b, c, d].map(i128::from);
                let (numerator, denominator) = $unreduced;
                Number::reduce_small(numerator, denominator)
            }
        }

        impl $trait for Number {
            type Output = Number;
            #[inline]
            fn $method(self, other: Number) -> Number {
                (&self).$method(&other)
            }
        }
    };
}

operator!(Add, add, |a, b, c, d| (a * d + c * b, b * d));
operator!(Sub, sub, |a, b, c, d| (a * d - c * b, b * d));
operator!(Mul, mul, |a, b, c, d| (a * c, b * d));
operator!(Div, div, |a, b, c, d| {
    assert!(!c.is_zero(), "division by zero");
    (a * d * c.signum(), b * c.abs())
});

impl Neg for &Number {
    type Output = Number;
    fn neg(self) -> Number {
        &Number::ZERO - self
    }
}

impl Neg for Number {
    type Output = Number;
    fn neg(self) -> Number {
        -&self
    }
}

impl std::iter::Sum for Number {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).unwrap_or(Self::ZERO)
    }
}

impl std::iter::Product for Number {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or(Self::ONE)
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => {
                (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b)))
            }
            _ => {
                let (x, y) = (self.as_rational(), other.as_rational());
                (x.numer() * y.denom()).cmp(&(y.numer() * x.denom()))
            }
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.as_rational().fmt(formatter)
    }
}

#[cfg(test)]
mod tests;
