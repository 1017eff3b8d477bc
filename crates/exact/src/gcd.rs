//! The greatest common divisor of big integers.
//!
//! Reducing fractions is most of the work of exact pivoting, and `num-bigint` removes one bit per pass.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};

/// Computes the non-negative GCD by Lehmer's algorithm: runs Euclid's steps on the leading words while they determine
/// the quotients, then applies the accumulated 2 × 2 matrix to the full integers.
pub fn gcd(x: &BigInt, y: &BigInt) -> BigInt {
    const WORD: u64 = 62;
    let (mut x, mut y) = (x.abs(), y.abs());
    if x < y {
        (x, y) = (y, x);
    }
    let word = |value: BigInt| value.to_i64().expect("it has at most 62 bits");
    while y.bits() > WORD {
        let shift = x.bits() - WORD;
        let (mut p, mut q) = (word(&x >> shift), word(&y >> shift));
        let (mut a, mut b, mut c, mut d) = (1, 0, 0, 1);
        while q + c != 0 && q + d != 0 && (p + a) / (q + c) == (p + b) / (q + d) {
            let quotient = (p + a) / (q + c);
            (a, b, c, d) = (c, d, a - quotient * c, b - quotient * d);
            (p, q) = (q, p - quotient * q);
        }
        (x, y) = if b == 0 { (y.clone(), x % y) } else { (&x * a + &y * b, x * c + y * d) };
    }
    match word(y) {
        0 => x,
        last => word(x % last).gcd(&last).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::property::check_property;

    #[test]
    fn gcd_agrees_with_num_bigint() {
        fn agrees(x: Vec<u8>, y: Vec<u8>, common: Vec<u8>) -> bool {
            let [x, y] = [x, y]
                .map(|bytes| BigInt::from_signed_bytes_le(&bytes) * BigInt::from_signed_bytes_le(&common));
            gcd(&x, &y) == x.gcd(&y)
        }
        check_property(20_000, 40, agrees as fn(_, _, _) -> _);
    }
}
