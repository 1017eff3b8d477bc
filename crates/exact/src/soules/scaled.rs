//! Rational matrices stored as integers over a common denominator. Iterates have up to a million bits, where a GCD
//! costs far more than a product, so sums and products here are not reduced.

use crate::rational::Rational;
use ndarray::{Array2, ArrayView2};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

/// The matrix `numerators / denominator`, not necessarily in lowest terms.
#[derive(Clone, Debug)]
pub(super) struct ScaledMatrix {
    pub numerators: Array2<BigInt>,
    /// Always positive.
    pub denominator: BigInt,
}

impl ScaledMatrix {
    /// Converts `values`, using their least common denominator.
    pub fn from_rationals(values: ArrayView2<Rational>) -> Self {
        Self::with_denominator(values, least_common_multiple(values.iter().map(Rational::denom)))
    }

    /// Like [`Self::from_rationals`], but returns `None` as soon as the denominator exceeds `max_bits` bits.
    pub fn from_rationals_bounded(values: ArrayView2<Rational>, max_bits: u64) -> Option<Self> {
        let widen = |common, value: &Rational| {
            Some(lcm(common, value.denom())).filter(|common| common.bits() <= max_bits)
        };
        Some(Self::with_denominator(values, values.iter().try_fold(BigInt::one(), widen)?))
    }

    /// Converts `values`, given a common multiple of their denominators.
    fn with_denominator(values: ArrayView2<Rational>, denominator: BigInt) -> Self {
        Self { numerators: values.map(|value| value.numer() * (&denominator / value.denom())), denominator }
    }

    pub fn transpose(&self) -> Self {
        Self { numerators: self.numerators.t().to_owned(), denominator: self.denominator.clone() }
    }

    /// Computes the matrix product.
    pub fn multiply(&self, other: &Self) -> Self {
        let (left, right) = (&self.numerators, &other.numerators);
        let entry = |(i, j)| left.row(i).iter().zip(right.column(j)).map(|(a, b)| a * b).sum();
        let numerators = Array2::from_shape_fn((left.nrows(), right.ncols()), entry);
        Self { numerators, denominator: &self.denominator * &other.denominator }
    }

    /// Computes the squared Frobenius norm of `self − other`.
    pub fn compute_squared_distance(&self, other: &Self) -> Rational {
        let pairs = self.numerators.iter().zip(&other.numerators);
        let sum = pairs.map(|(a, b)| (a * &other.denominator - b * &self.denominator).pow(2)).sum();
        reduce_fraction(sum, (&self.denominator * &other.denominator).pow(2))
    }

    /// The maximum bit length of the numerators and the denominator.
    pub fn max_bit_length(&self) -> u64 {
        self.numerators.iter().map(BigInt::bits).fold(self.denominator.bits(), u64::max)
    }
}

/// Multiplies `values` by their least common denominator.
pub(super) fn clear_denominators(values: &[Rational]) -> Vec<BigInt> {
    ScaledMatrix::from_rationals(ndarray::aview1(values).insert_axis(ndarray::Axis(0)))
        .numerators
        .into_iter()
        .collect()
}

fn lcm(multiple: BigInt, value: &BigInt) -> BigInt {
    value / gcd(&multiple, value) * multiple
}

pub(super) fn least_common_multiple<'a>(values: impl Iterator<Item = &'a BigInt>) -> BigInt {
    values.fold(BigInt::one(), lcm)
}

/// Reduces a fraction to lowest terms. `denominator` must be positive.
pub(super) fn reduce_fraction(numerator: BigInt, denominator: BigInt) -> Rational {
    let divisor = gcd(&numerator, &denominator);
    Rational::new_raw(numerator / &divisor, denominator / &divisor)
}

/// Whether `numerator / denominator` equals `value`, by cross-multiplication.
pub(super) fn is_equal_fraction(numerator: &BigInt, denominator: &BigInt, value: &Rational) -> bool {
    numerator * value.denom() == denominator * value.numer()
}

/// Computes the non-negative GCD by Lehmer's algorithm (Knuth, 4.5.2 L) on double words. It removes 60 bits per pass,
/// twice as many as the crate's single-word version: faster on the very large integers here, but slower on small ones.
fn gcd(first: &BigInt, second: &BigInt) -> BigInt {
    let (mut large, mut small) = (first.abs(), second.abs());
    if large < small {
        std::mem::swap(&mut large, &mut small);
    }
    while small.bits() > 128 {
        let shift = large.bits() - 124;
        let [mut x, mut y] = [&large, &small].map(|value| (value >> shift).to_i128().expect("124 bits"));
        let (mut a, mut b, mut c, mut d) = (1, 0, 0, 1);
        while y >> 64 != 0 && (x + a) / (y + c) == (x + b) / (y + d) {
            let quotient = (x + a) / (y + c);
            (a, b, c, d, x, y) = (c, d, a - quotient * c, b - quotient * d, y, x - quotient * y);
        }
        (large, small) = if b == 0 {
            let remainder = large % &small;
            (small, remainder)
        } else {
            (&large * a + &small * b, large * c + small * d)
        };
    }
    if small.is_zero() { large } else { (large % &small).gcd(&small) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lehmer_agrees_with_the_library() {
        let numbers: Vec<BigInt> = (0..40u32).map(|k| BigInt::from(7 + k).pow(k * k) - 1 + k % 3).collect();
        for (index, first) in numbers.iter().enumerate() {
            for second in &numbers {
                let shared = &numbers[(7 * index + 1) % 25];
                let first = -first * shared;
                let second = second * shared;
                assert_eq!(gcd(&first, &second), first.gcd(&second));
            }
        }
    }
}
