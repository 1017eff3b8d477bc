//! Tests `Number` against `num-rational`.

use crate::Number;
use crate::property::check_property;
use crate::rational::{Rational, integer, ratio};
use num_traits::Zero;

/// Maps random input to small values, values near the limits of `i64`, and values beyond them.
fn build_rational((numerator, denominator, scale): (i64, i64, u8)) -> Rational {
    let shrink = |value: i64| if scale.is_multiple_of(3) { value % 7 } else { value };
    let value = ratio(shrink(numerator), if shrink(denominator) == 0 { 1 } else { shrink(denominator) });
    if scale % 5 == 1 { value * integer(u64::MAX) } else { value }
}

#[test]
fn numbers_agree_with_big_rationals() {
    fn agree(x: (i64, i64, u8), y: (i64, i64, u8)) -> bool {
        let (x, y) = (build_rational(x), build_rational(y));
        let (p, q) = (Number::from(&x), Number::from(&y));
        let mut pairs = vec![(&p + &q, &x + &y), (&p - &q, &x - &y), (&p * &q, &x * &y), (-&p, -&x)];
        pairs.extend([(p.floor(), x.floor()), (p.ceil(), x.ceil()), (p.pow(3), x.pow(3))]);
        if !y.is_zero() {
            let divisor = p.gcd(&q);
            let first = &p / &divisor;
            let second = &q / &divisor;
            assert!(first.is_integer() && second.is_integer() && first.gcd(&second) == Number::ONE);
            pairs.push((&p / &q, &x / &y));
        }
        p.cmp(&q) == x.cmp(&y) && pairs.into_iter().all(|(actual, expected)| actual == expected.into())
    }
    check_property(5000, 100, agree as fn(_, _) -> _);
}

#[test]
fn ratio_rejects_a_zero_denominator() {
    assert!(matches!(Number::ratio(1, 0), Err(nmf_core::Error::Parameter { .. })));
    assert_eq!(Number::ratio(-2, -4).unwrap(), Number::HALF);
    assert_eq!(Number::with_denominator::<6>(3), Number::HALF);
}
