//! Eight xoshiro256+ generators, one in each SIMD lane, and the Metropolis acceptance test.

use crate::random::Rng;
use crate::simd::{LANES, Lanes, exp, ln};
use fearless_simd::{Simd, mask64x8, prelude::*, u64x8};
use rand::RngExt;

/// The four state words of each lane's generator.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct SimdRng([[u64; LANES]; 4]);

impl SimdRng {
    /// Seeds every lane from `rng`.
    pub fn from_rng(rng: &mut Rng) -> Self {
        Self(rng.random())
    }

    /// Draws from the uniform distribution on the open interval (0, 1).
    #[inline(always)]
    pub fn sample_uniform<S: Simd>(&mut self, simd: S) -> Lanes<S> {
        let [a, b, c, d] = &mut self.0;
        let (s0, s1) = (u64x8::load_array_ref(simd, a), u64x8::load_array_ref(simd, b));
        let (s2, s3) = (u64x8::load_array_ref(simd, c), u64x8::load_array_ref(simd, d));
        let (t2, t3) = (s2 ^ s0, s3 ^ s1);
        (s0 ^ t3).store_array(a);
        (s1 ^ t2).store_array(b);
        (t2 ^ (s1 << 17)).store_array(c);
        ((t3 << 45) | (t3 >> 19)).store_array(d);
        Lanes::from_bits(((s0 + s3) >> 12) | 1f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
    }

    /// Draws a step with a random sign, and with ln |step| uniform between `min_log_step` and `max_log_step`.
    #[inline(always)]
    pub fn sample_log_uniform_step<S: Simd>(
        &mut self,
        simd: S,
        min_log_step: f64,
        max_log_step: f64,
    ) -> Lanes<S> {
        let draw = self.sample_uniform(simd).mul_add(2.0, -1.0);
        exp(draw.abs().mul_add(max_log_step - min_log_step, min_log_step)).copysign(draw)
    }

    /// The Metropolis test: true with probability min(1, `factor` · exp(`log_ratio`)), and false for NaN.
    #[inline(always)]
    pub fn sample_acceptance<S: Simd>(&mut self, log_ratio: Lanes<S>, factor: Lanes<S>) -> mask64x8<S> {
        ln(self.sample_uniform(factor.simd) / factor).simd_lt(log_ratio) & factor.simd_gt(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};
    use rand::SeedableRng;

    #[test]
    fn each_lane_is_the_reference_generator() {
        let mut simd_rng = SimdRng::from_rng(&mut crate::random::create_rng(1, "test", &[]));
        let bytes: Vec<u8> = simd_rng.0.iter().flat_map(|word| word[5].to_le_bytes()).collect();
        let mut reference = rand_xoshiro::Xoshiro256Plus::from_seed(bytes.try_into().unwrap());
        for _ in 0..100 {
            let actual = dispatch!(Level::new(), simd => simd_rng.sample_uniform(simd)[5]);
            assert_eq!(actual, ((reference.random::<u64>() >> 12) as f64 + 0.5) * f64::EPSILON);
        }
    }
}
