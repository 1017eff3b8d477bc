//! The unconstrained variable z by which HMC represents an entry x of U or V.
//!
//! A Poisson likelihood is nearly Gaussian in the square root of its mean. In z, the gamma prior must have
//! neither a pole nor a hard boundary at x = 0, or leapfrog steps diverge there.

use crate::simd::{Lanes, exp, ln, ln_1p};
use fearless_simd::{Simd, prelude::*};

/// The map from z to x, which depends on the prior's shape φ.
#[derive(Clone, Copy)]
pub enum Reparameterization {
    /// x = |z|^(1/φ), for φ ≤ ½. The Jacobian cancels the prior's pole, and z can change sign.
    Power(f64),
    /// x = unit · ln²(1 + eᶻ), for φ > ½. Then z is a square root for large entries, and a logarithm for
    /// those that the data cannot distinguish from zero. `exponent` is 2φ − 1.
    Softplus { exponent: f64 },
}

/// An entry x, and the derivatives with respect to z that the gradient needs.
pub struct TransformedEntry<S: Simd> {
    pub value: Lanes<S>,
    /// dx/dz.
    pub derivative: Lanes<S>,
    /// The derivative of [`Reparameterization::compute_log_weight`].
    pub log_weight_gradient: Lanes<S>,
}

/// Returns ln(1 + eᶻ) and its derivative, the logistic sigmoid.
#[inline(always)]
fn softplus<S: Simd>(z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let exp_negative_abs = exp(-z.abs());
    (
        z.max(0.0) + ln_1p(exp_negative_abs),
        z.simd_gt(0.0).select(Lanes::splat(z.simd, 1.0), exp_negative_abs) / (exp_negative_abs + 1.0),
    )
}

impl Reparameterization {
    /// Selects the map for a gamma prior with this `shape`.
    pub fn for_shape(shape: f64) -> Self {
        if shape <= 0.5 { Self::Power(shape.recip()) } else { Self::Softplus { exponent: 2.0 * shape - 1.0 } }
    }

    /// The exponent p for which a large entry is proportional to zᵖ.
    pub fn power(self) -> f64 {
        if let Self::Power(power) = self { power } else { 2.0 }
    }

    /// Returns the z of the entry `value`, and its approximate conditional standard deviation. `unit` is the
    /// size of an entry that contributes one expected count.
    pub fn invert(self, value: f64, unit: f64) -> (f64, f64) {
        match self {
            Self::Power(power) => {
                let z = value.powf(power.recip()).max(1e-100);
                (z, z / (power * (value / unit + power.recip()).sqrt()).max(2.0))
            }
            Self::Softplus { .. } => {
                let root = (value / unit).sqrt().max(1e-50);
                (root + (-(-root).exp_m1()).ln(), 0.5)
            }
        }
    }

    /// Approximates the z of this entry after its component is rescaled so that large z are multiplied by
    /// `multiplier`. It drops the sign of z if x does not depend on it.
    pub fn rescale(self, z: f64, multiplier: f64) -> f64 {
        if let Self::Power(_) = self { z.abs() * multiplier } else { z.min(0.0) + z.max(0.0) * multiplier }
    }

    /// Computes x and its derivatives at `z`.
    #[inline(always)]
    pub fn transform<S: Simd>(self, z: Lanes<S>, unit: f64) -> TransformedEntry<S> {
        let zero = Lanes::splat(z.simd, 0.0);
        match self {
            Self::Power(2.0) => {
                TransformedEntry { value: z * z, derivative: z + z, log_weight_gradient: zero }
            }
            Self::Power(power) => {
                let value = exp(ln(z.abs()) * power);
                TransformedEntry { value, derivative: value * power / z, log_weight_gradient: zero }
            }
            Self::Softplus { exponent } => {
                let (root, sigmoid) = softplus(z);
                let log_weight_gradient = sigmoid * exponent / root - sigmoid + 1.0;
                TransformedEntry {
                    value: root * root * unit,
                    derivative: root * sigmoid * (2.0 * unit),
                    log_weight_gradient,
                }
            }
        }
    }

    /// Computes ln(x^(φ − 1) · dx/dz), up to a constant: the log prior density of z without the rate's term.
    #[inline(always)]
    pub fn compute_log_weight<S: Simd>(self, z: Lanes<S>) -> Lanes<S> {
        let Self::Softplus { exponent } = self else { return Lanes::splat(z.simd, 0.0) };
        let (root, sigmoid) = softplus(z);
        ln(root) * exponent + ln(sigmoid)
    }
}
