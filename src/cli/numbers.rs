//! Parsers for numeric flags: single values, lists and ranges. All parse exactly, through rationals.

use crate::{Error, Result};
use nmf_core::require;
use nmf_exact::rational::{self, Rational, integer, to_f64};
use num_traits::{Signed, ToPrimitive};
use std::str::FromStr;

/// Parses a number such as `0.01`, `1/100` or `1e-2`.
pub fn parse_real(text: &str) -> Result<f64> {
    Ok(to_f64(&rational::parse(text)?))
}

/// Parses a non-negative integer such as `1000` or `1e3`.
pub fn parse_count(text: &str) -> Result<usize> {
    FromRational::from_rational(rational::parse(text)?)
}

/// Parses a rational number above 0.
pub fn parse_positive_rational(text: &str) -> Result<Rational> {
    let value = rational::parse(text)?;
    require!(value.is_positive(), Data, "{value} must be positive");
    Ok(value)
}

/// Parses a non-negative integer that may exceed `usize`.
pub fn parse_step_count(text: &str) -> Result<u64> {
    FromRational::from_rational(rational::parse(text)?)
}

/// The max number of values in a list, and of combinations in a grid.
pub const MAX_CELLS: usize = 1_000_000;

/// A flag's values, such as `500,1e6`, `1/4,1/2`, `1..10` or `1..3,8`. Never empty.
///
/// Give the flag `allow_hyphen_values = true`, so that a negative number reaches this parser.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueList<T>(pub Vec<T>);

/// A checked conversion from a rational, for the elements of a [`ValueList`].
pub trait FromRational: Sized {
    fn from_rational(value: Rational) -> Result<Self>;
}

impl FromRational for Rational {
    fn from_rational(value: Rational) -> Result<Self> {
        Ok(value)
    }
}

impl FromRational for u64 {
    fn from_rational(value: Rational) -> Result<Self> {
        require!(value.is_integer(), Data, "{value} is not an integer");
        require!(!value.is_negative(), Data, "{value} is negative");
        value.numer().to_u64().ok_or_else(|| Error::data(format!("must be at most {}", u64::MAX)))
    }
}

impl FromRational for usize {
    fn from_rational(value: Rational) -> Result<Self> {
        u64::from_rational(value)?
            .try_into()
            .map_err(|_| Error::data(format!("must be at most {}", usize::MAX)))
    }
}

/// Sample sizes. They must also fit in an `i128`, so that counts cannot overflow.
impl FromRational for u128 {
    fn from_rational(value: Rational) -> Result<Self> {
        require!(value.is_integer(), Data, "{value} is not an integer");
        require!(!value.is_negative(), Data, "{value} is negative");
        let sample_size = value.numer().to_i128().map(i128::unsigned_abs);
        sample_size.ok_or_else(|| Error::data(format!("must be at most {}, or counts overflow", i128::MAX)))
    }
}

impl<T: FromRational> FromStr for ValueList<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut values = Vec::new();
        for item in text.split(',') {
            let Some((first, last)) = item.split_once("..") else {
                values.push(T::from_rational(rational::parse(item)?)?);
                continue;
            };
            // In `1...5` the end parses as 0.5, which the integer check rejects.
            let first = rational::parse(first)?;
            let last = rational::parse(last.trim_start_matches('='))?;
            require!(
                first.is_integer() && last.is_integer(),
                Data,
                "the ends of the range `{item}` must be integers"
            );
            require!(first <= last, Data, "the range `{item}` is empty: write the smaller end first");
            let steps = (last.numer() - first.numer()).to_usize().unwrap_or(usize::MAX);
            require!(
                steps < MAX_CELLS.saturating_sub(values.len()),
                TooLarge,
                "a list may hold at most {MAX_CELLS} values"
            );
            for step in 0..=steps {
                values.push(T::from_rational(integer(first.numer() + step))?);
            }
        }
        Ok(Self(values))
    }
}
