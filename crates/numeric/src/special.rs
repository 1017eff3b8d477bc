//! SIMD digamma and log-gamma functions, as differences from their leading asymptotic terms.
//!
//! At a shape of 10¹² the leading terms cancel in the free energy, so they are never computed.

use crate::simd::{Lanes, evaluate_polynomial, exp, ln, ln_1p};
use fearless_simd::{Simd, prelude::*};

/// The recurrence raises arguments by this much, to where the asymptotic series reach full precision.
const SHIFT: f64 = 8.0;
/// The Bernoulli numbers B₂, B₄, …, B₁₄.
const BERNOULLI: [f64; 7] = [1. / 6., -1. / 30., 1. / 42., -1. / 30., 5. / 66., -691. / 2730., 7. / 6.];
/// The asymptotic series' coefficients: B₂ₖ / 2k for digamma, and B₂ₖ / (2k (2k − 1)) for log-gamma.
const SERIES: [[f64; 7]; 2] = {
    let mut series = [BERNOULLI; 2];
    let mut k = 0;
    while k < 7 {
        let order = 2.0 * (k + 1) as f64;
        series[0][k] /= order;
        series[1][k] /= order * (order - 1.0);
        k += 1;
    }
    series
};
/// ½ ln 2π.
pub const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

/// x(x + 1)⋯(x + 7) and its derivative. Factors pair up as x(x + 7) + 0, 6, 10 and 12.
#[inline(always)]
fn rising_factorial<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let y = x * (x + 7.0);
    let outer = y * (y + 6.0);
    let inner = (y + 10.0) * (y + 12.0);
    let derivative = y.mul_add(2.0, 6.0).mul_add(inner, y.mul_add(2.0, 22.0) * outer);
    (outer * inner, derivative * x.mul_add(2.0, 7.0))
}

/// ψ(x) − ln(x + 8).
#[inline(always)]
fn digamma_minus_shifted_ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (product, derivative) = rising_factorial(x);
    let inverse = (x + SHIFT).recip();
    let series = inverse.mul_add(evaluate_polynomial(inverse * inverse, SERIES[0]), 0.5);
    -inverse.mul_add(series, derivative / product)
}

/// exp ψ(x), with a floor of about e⁻³⁰⁰ so that a product of two does not underflow. The floor applies below
/// x = 1/300.
#[inline(always)]
pub fn exp_digamma<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    (x + SHIFT) * exp(digamma_minus_shifted_ln(x).max(-300.0))
}

/// ψ(x) − ln x, to full relative precision for 0 < x < 10³⁰.
#[inline(always)]
pub fn digamma_minus_ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    digamma_minus_shifted_ln(x) + ln_1p(x.recip() * SHIFT)
}

/// ln Γ(x) minus Stirling's approximation (x − ½) ln x − x + ½ ln 2π.
#[inline(always)]
pub fn ln_gamma_minus_stirling<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let inverse = (x + SHIFT).recip();
    let recurrence =
        (x + (SHIFT - 0.5)) * ln_1p(x.recip() * SHIFT) + (ln(x) - 1.0) * SHIFT - ln(rising_factorial(x).0);
    inverse.mul_add(evaluate_polynomial(inverse * inverse, SERIES[1]), recurrence)
}

/// 1 − eˣ for x ≤ 0, accurate for tiny x too.
#[inline(always)]
pub fn one_minus_exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let series = -x * evaluate_polynomial(x, [1.0, 1. / 2., 1. / 6., 1. / 24., 1. / 120.]);
    x.simd_gt(-2e-3).select(series, -exp(x) + 1.0)
}

/// The trigamma function ψ′(x).
pub fn trigamma(x: f64) -> f64 {
    let inverse = (x + SHIFT).recip();
    let series = BERNOULLI.iter().rev().fold(0.0, |sum, term| sum * inverse * inverse + term);
    let recurrence: f64 = (0..SHIFT as u8).map(|step| (x + f64::from(step)).powi(-2)).sum();
    recurrence + inverse * (1.0 + inverse * (0.5 + inverse * series))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};
    use statrs::function::gamma::{digamma, ln_gamma};

    /// Returns `exp_digamma`, `digamma_minus_ln` and `ln_gamma_minus_stirling` at `x`.
    fn evaluate_simd_functions(x: f64) -> [f64; 3] {
        dispatch!(Level::new(), simd => {
            let x = Lanes::splat(simd, x);
            [exp_digamma(x)[0], digamma_minus_ln(x)[1], ln_gamma_minus_stirling(x)[2]]
        })
    }

    #[test]
    fn agrees_with_scalar_functions() {
        for x in (-50..50).map(|step| 1.1f64.powi(step)) {
            let stirling = (x - 0.5) * x.ln() - x + HALF_LN_TAU;
            let expected = [digamma(x).exp(), digamma(x) - x.ln(), ln_gamma(x) - stirling];
            for (actual, expected_value) in evaluate_simd_functions(x).into_iter().zip(expected) {
                assert!(
                    (actual - expected_value).abs() < 1e-11 * (1.0 + expected_value.abs()),
                    "at {x}: {actual}, {expected_value}"
                );
            }
            let derivative = (digamma(x * 1.0001) - digamma(x * 0.9999)) / (0.0002 * x);
            assert!((trigamma(x) / derivative - 1.0).abs() < 1e-6, "at {x}");
        }
    }

    #[test]
    fn keeps_its_precision_at_huge_arguments() {
        for x in [1e9, 1e15, 1e25] {
            let [_, digamma_remainder, remainder] = evaluate_simd_functions(x);
            assert!((digamma_remainder * x + 0.5 + 1.0 / (12.0 * x)).abs() < 1e-13);
            assert!((remainder - 1.0 / (12.0 * x)).abs() < 1e-12);
        }
    }
}
