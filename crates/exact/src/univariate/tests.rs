//! Tests root counting, root isolation and signs at algebraic numbers.

use crate::budget::StepBudget;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::univariate::{SturmSequence, Univariate};
use std::cmp::Ordering;

/// Multiplies polynomials that are given by their coefficients of 1, x, x², ….
fn multiply_factors(factors: &[&[i64]]) -> Univariate {
    let factor = |coefficients: &&[i64]| {
        Univariate::new(coefficients.iter().map(|&c| Number::from_integer(c)).collect())
    };
    let product =
        factors.iter().map(factor).fold(Polynomial::one(), |product, next| &product * &next.to_polynomial(0));
    Univariate::from_polynomial(&product, 0).unwrap()
}

#[test]
fn roots_are_counted_isolated_and_compared() {
    let budget = &mut StepBudget::new(10_000_000);
    // x(3x − 4)³(x² − 2)²(x² + 1)(x + 1)
    let polynomial = multiply_factors(&[
        &[0, 1],
        &[-4, 3],
        &[-4, 3],
        &[-4, 3],
        &[-2, 0, 1],
        &[-2, 0, 1],
        &[1, 0, 1],
        &[1, 1],
    ]);
    assert_eq!(polynomial.to_square_free(budget).unwrap().degree(), 7);
    let sturm = SturmSequence::new(&polynomial, budget).unwrap();
    assert_eq!([sturm.count_roots(None, None), sturm.count_roots(Some(&Number::ZERO), None)], [5, 2]);
    assert_eq!(
        polynomial.find_rational_roots(budget).unwrap(),
        [-Number::ONE, Number::ZERO, Number::with_denominator::<3>(4)]
    );

    let root_two = polynomial.isolate_real_roots(budget).unwrap().pop().unwrap();
    let signs = [&[-2, 0, 1][..], &[-141_421, 100_000], &[-141_422, 100_000]]
        .map(|other| root_two.evaluate_sign(&multiply_factors(&[other]), budget).unwrap());
    assert_eq!(signs, [Ordering::Equal, Ordering::Greater, Ordering::Less]);
}
