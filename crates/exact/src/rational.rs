//! The rational type of the public API, and exact parsing of decimals and fractions.

use nmf_core::{Error, Result, require, require_parameter};
use num_bigint::BigInt;
use num_traits::{Pow, ToPrimitive, Zero};

/// An arbitrary-precision fraction.
pub type Rational = num_rational::BigRational;

/// The maximum length of a numeric literal, and the maximum magnitude of its exponent.
const MAX_DIGITS: usize = 10_000;

/// Converts an integer to a fraction.
pub fn integer(value: impl Into<BigInt>) -> Rational {
    Rational::from_integer(value.into())
}

/// Creates a constant fraction in lowest terms. Like integer division, it panics if `denominator` is 0: for computed
/// values, use [`try_ratio`].
pub fn ratio(numerator: i64, denominator: i64) -> Rational {
    Rational::new(numerator.into(), denominator.into())
}

/// Creates a fraction in lowest terms, or returns an error if `denominator` is 0.
pub fn try_ratio(numerator: i64, denominator: i64) -> Result<Rational> {
    require_parameter!(denominator != 0, "denominator" = denominator, "must not be zero");
    Ok(ratio(numerator, denominator))
}

/// Rounds to the nearest float.
pub fn to_f64(value: &Rational) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

/// Converts the shortest decimal that rounds to `value`, so 0.1 gives 1/10. Rejects infinity and NaN.
pub fn from_f64(value: f64) -> Result<Rational> {
    parse(&format!("{value:e}"))
}

/// Parses `3`, `-0.25`, `1/4` or `1e6` exactly, without rounding to a float.
///
/// ```
/// use nmf_exact::rational::{parse, ratio};
/// assert_eq!(parse("0.1")?, ratio(1, 10));
/// # Ok::<(), nmf_core::Error>(())
/// ```
pub fn parse(text: &str) -> Result<Rational> {
    require!(
        text.len() <= MAX_DIGITS,
        TooLarge,
        "the number has {} characters, and may have at most {MAX_DIGITS} characters",
        text.len()
    );
    let part = |part: &str| {
        parse_decimal(part.trim()).ok_or_else(|| {
            Error::data(format!("`{text}` is not a number such as 3, 0.25, 1/4 or 1e6 (with an exponent of at most {MAX_DIGITS})"))
        })
    };
    let Some((numerator, denominator)) = text.split_once('/') else {
        return part(text);
    };
    let denominator = part(denominator)?;
    require!(!denominator.is_zero(), Data, "`{text}` divides by zero");
    Ok(part(numerator)? / denominator)
}

/// Parses a signed decimal with an optional exponent. Returns `None` if `text` is malformed, or the exponent's
/// magnitude exceeds `MAX_DIGITS`.
fn parse_decimal(text: &str) -> Option<Rational> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let unsigned = integer_part.strip_prefix(['+', '-']).unwrap_or(integer_part);
    let all_digits = unsigned.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit());
    if !all_digits || exponent.unsigned_abs() as usize > MAX_DIGITS {
        return None;
    }
    let digits: BigInt = format!("{integer_part}{fraction}").parse().ok()?;
    Some(integer(digits) * Pow::pow(integer(10), exponent - fraction.len() as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_notation_exactly() {
        for text in ["0.25", "1/4", ".25", "25e-2", "+2.5E-1", " 1 / 4 "] {
            assert_eq!(parse(text).unwrap(), ratio(1, 4), "{text}");
        }
        assert_eq!(parse("-1e6").unwrap(), integer(-1_000_000));
    }

    #[test]
    fn rejects_invalid_numbers() {
        for text in ["", ".", "-", "1/0", "1_000", "nan", "1e999999999", "1.-5", "1/2/3"] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(try_ratio(1, 0).is_err());
    }
}
