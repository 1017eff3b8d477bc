//! Tests that polynomial arithmetic commutes with evaluation.

use crate::budget::StepBudget;
use crate::property::check_property;
use crate::{Monomial, Number, Polynomial};

/// Each term is a coefficient in halves and a list of variable indices, which are taken modulo 3.
type RandomTerms = Vec<(i8, Vec<u8>)>;

fn build_polynomial(terms: &RandomTerms) -> Polynomial {
    let monomial = |factors: &[u8]| {
        factors
            .iter()
            .fold(Monomial::ONE, |product, &x| product.multiply(&Monomial::variable(usize::from(x % 3))))
    };
    terms
        .iter()
        .map(|(coefficient, factors)| {
            (monomial(factors), Number::with_denominator::<2>((*coefficient).into()))
        })
        .collect()
}

#[test]
fn polynomial_arithmetic_commutes_with_evaluation() {
    fn commutes(p: RandomTerms, q: RandomTerms, (x, y, z): (i8, i8, i8)) -> bool {
        let (p, q) = (build_polynomial(&p), build_polynomial(&q));
        let point = [x, y, z].map(|value| Number::with_denominator::<3>(value.into()));
        let at_p = p.evaluate(&point);
        let at_q = q.evaluate(&point);
        let composed = p.substitute(0, &q, &mut StepBudget::unlimited()).unwrap();
        (&p * &q).evaluate(&point) == &at_p * &at_q
            && (&p - &q).evaluate(&point) == &at_p - &at_q
            && p.to_primitive().evaluate(&point).sign() == at_p.sign()
            && composed.evaluate(&point) == p.evaluate(&[at_q, point[1].clone(), point[2].clone()])
            && &(&p + &q) * &(&p - &q) == &(&p * &p) - &(&q * &q)
    }
    check_property(500, 5, commutes as fn(_, _, _) -> _);
}
