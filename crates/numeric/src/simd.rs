//! SIMD types, shuffles, exp and ln, shared by every kernel. Callers select the instruction set at run time.

use fearless_simd::{Simd, f64x8, prelude::*};

/// A vector of eight floats on every CPU, so that layouts and random streams do not depend on the register
/// width.
pub type Lanes<S> = f64x8<S>;
/// The number of floats in a vector.
pub const LANES: usize = 8;

/// Eight floats in memory, aligned to one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct SimdBlock(pub [f64; LANES]);

impl SimdBlock {
    /// Loads the block into a vector.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load_array_ref(simd, &self.0)
    }

    /// Overwrites the block with `value`.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Lanes<S>) {
        value.store_array(&mut self.0);
    }
}

/// Returns the vector whose lane i is the horizontal sum of vector i.
#[inline(always)]
pub fn sum_each_vector<S: Simd>([a, b, c, d, e, f, g, h]: [Lanes<S>; LANES]) -> Lanes<S> {
    #[inline(always)]
    fn add_adjacent_pairs<S: Simd>(left: Lanes<S>, right: Lanes<S>) -> Lanes<S> {
        left.unzip_low(right) + left.unzip_high(right)
    }
    add_adjacent_pairs(
        add_adjacent_pairs(add_adjacent_pairs(a, b), add_adjacent_pairs(c, d)),
        add_adjacent_pairs(add_adjacent_pairs(e, f), add_adjacent_pairs(g, h)),
    )
}

/// Transposes the 8 × 8 matrix whose rows are these vectors.
#[inline(always)]
pub fn transpose_lanes<S: Simd>(mut square: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
    for _ in 0..3 {
        let rows = square;
        for i in 0..LANES / 2 {
            (square[2 * i], square[2 * i + 1]) = rows[i].interleave(rows[i + LANES / 2]);
        }
    }
    square
}

/// Adding 1.5·2⁵² rounds to an integer and leaves it in the low bits.
const ROUNDING_OFFSET: f64 = 6_755_399_441_055_744.0;
/// ln 2 in two parts; the first has trailing zeros, so its multiples are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xfff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// Computes Σ cₖ xᵏ by Horner's rule, separately for even and odd terms to halve the dependency chain.
#[inline(always)]
pub fn evaluate_polynomial<S: Simd, const TERMS: usize>(x: Lanes<S>, coefficients: [f64; TERMS]) -> Lanes<S> {
    let square = x * x;
    let mut parts = [Lanes::splat(x.simd, 0.0); 2];
    for k in (0..TERMS).rev() {
        let term = Lanes::splat(x.simd, coefficients[k]);
        parts[k % 2] = if k + 2 >= TERMS { term } else { parts[k % 2].mul_add(square, term) };
    }
    parts[1].mul_add(x, parts[0])
}

/// eˣ within 3 ULP. It returns 0 below x = −708, and saturates at x = 709.
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    const TAYLOR: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut k = 1;
        while k < 14 {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let clamped = x.max(-708.0).min(709.0);
    let shifted = clamped.mul_add(std::f64::consts::LOG2_E, ROUNDING_OFFSET);
    let exponent = shifted - ROUNDING_OFFSET;
    let remainder = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, clamped));
    let scale = Lanes::from_bits((shifted.to_bits() + 1023) << 52);
    x.simd_lt(-708.0).select(Lanes::splat(x.simd, 0.0), evaluate_polynomial(remainder, TAYLOR) * scale)
}

/// Returns (k, m) with `x` = 2ᵏ m and √½ ≤ m < √2.
#[inline(always)]
fn split_exponent<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let offset = 1f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let biased = (x.to_bits() + offset) >> 52;
    let mantissa = Lanes::from_bits(x.to_bits() - (biased << 52) + 1f64.to_bits());
    (Lanes::from_bits(biased | ROUNDING_OFFSET.to_bits()) - (ROUNDING_OFFSET + 1023.0), mantissa)
}

/// (2 artanh s − 2s) / s, for |s| ≤ 3 − 2√2.
#[inline(always)]
fn artanh_tail<S: Simd>(s: Lanes<S>) -> Lanes<S> {
    const SERIES: [f64; 9] =
        [2. / 3., 2. / 5., 2. / 7., 2. / 9., 2. / 11., 2. / 13., 2. / 15., 2. / 17., 2. / 19.];
    s * s * evaluate_polynomial(s * s, SERIES)
}

/// `exponent` · ln 2 + ln(1 + `f`) for small `f`, by the series of 2 artanh(f / (2 + f)).
#[inline(always)]
fn ln_of_parts<S: Simd>(exponent: Lanes<S>, f: Lanes<S>) -> Lanes<S> {
    let s = f / (f + 2.0);
    exponent.mul_add(std::f64::consts::LN_2, s.mul_add(artanh_tail(s) - f, f))
}

/// ln x within 3 ULP, for normal positive x. Zero gives about −709, so 0 · ln 0 is 0.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (exponent, mantissa) = split_exponent(x);
    ln_of_parts(exponent, mantissa - 1.0)
}

/// ln(1 + x) for x ≥ −1, accurate for tiny x too.
#[inline(always)]
pub fn ln_1p<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (exponent, mantissa) = split_exponent(x + 1.0);
    ln_of_parts(exponent, exponent.simd_eq(0.0).select(x, mantissa - 1.0))
}

/// ln(to / from), which keeps its relative accuracy when the two are close.
#[inline(always)]
pub fn ln_ratio<S: Simd>(to: Lanes<S>, from: Lanes<S>) -> Lanes<S> {
    let s = (to - from) / (to + from);
    let is_close = s.abs().simd_lt(0.17);
    let series = s.mul_add(artanh_tail(s), s + s);
    if is_close.all_true() { series } else { is_close.select(series, ln(to / from)) }
}

/// A running product, stored as a binary exponent and a mantissa. It cannot overflow, and its logarithm takes
/// one `ln` for any number of factors.
#[derive(Clone, Copy)]
pub struct LogProduct<S: Simd> {
    exponent: Lanes<S>,
    mantissa: Lanes<S>,
}

impl<S: Simd> LogProduct<S> {
    /// The empty product.
    #[inline(always)]
    pub fn one(simd: S) -> Self {
        Self { exponent: Lanes::splat(simd, 0.0), mantissa: Lanes::splat(simd, 1.0) }
    }

    /// Multiplies the product by a positive `factor`.
    #[inline(always)]
    pub fn multiply(&mut self, factor: Lanes<S>) {
        let (exponent, mantissa) = split_exponent(self.mantissa * factor);
        *self = Self { exponent: self.exponent + exponent, mantissa };
    }

    /// The natural logarithm of the product.
    #[inline(always)]
    pub fn ln(self) -> Lanes<S> {
        ln_of_parts(self.exponent, self.mantissa - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};

    fn count_ulps(actual: f64, expected: f64) -> u64 {
        actual.to_bits().abs_diff(expected.to_bits())
    }

    #[test]
    fn matches_scalar_functions_at_native_and_baseline_simd_levels() {
        for level in [Level::new(), Level::baseline()] {
            for step in -20_000..20_000 {
                let x = f64::from(step) * 0.035_017;
                let wide = x.exp();
                let tiny = (-x.abs() / 20.0).exp().copysign(x) * 0.25;
                let actual = dispatch!(level, simd => {
                    let splat = |value| Lanes::splat(simd, value);
                    [exp(splat(x))[0], ln(splat(wide))[3], ln(splat(1.0 + tiny))[5], ln_1p(splat(tiny))[7]]
                });
                for (actual, expected) in
                    actual.into_iter().zip([wide, wide.ln(), (1.0 + tiny).ln(), tiny.ln_1p()])
                {
                    assert!(count_ulps(actual, expected) <= 3, "at {x}: {actual} against {expected}");
                }
            }
        }
    }

    #[test]
    fn ratios_and_long_products_keep_their_accuracy() {
        dispatch!(Level::new(), simd => {
            let to = [3.0 + 3e-13, 3.1, 4.2, 4.3, 1e-200, 2.9, 3.0, 1e9];
            let ratios = ln_ratio(SimdBlock(to).load(simd), Lanes::splat(simd, 3.0));
            for (actual, to) in ratios.to_array().into_iter().zip(to) {
                let expected = if to > 2.0 { ((to - 3.0) / 3.0).ln_1p() } else { (to / 3.0).ln() };
                assert!(count_ulps(actual, expected) <= 4, "at {to}: {actual} against {expected}");
            }
            let mut product = LogProduct::one(simd);
            (0..50).for_each(|_| product.multiply(Lanes::splat(simd, 1e-190)));
            assert!(count_ulps(product.ln()[0], 50.0 * 1e-190f64.ln()) <= 4);
        });
    }
}
