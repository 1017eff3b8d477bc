//! The gamma priors of U and V, in floating point.
//!
//! [`Gamma`] is one distribution, and [`Prior`] is the validated pair for U and V. [`GammaPrior`] is the
//! rational counterpart of [`Gamma`], for the exact theory; [`Prior::from_model`] converts from it.

use nmf_core::{Error, Result};
use nmf_exact::model::{GammaPrior, Model};
use nmf_exact::rational::to_f64;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

const SHAPE_RANGE: RangeInclusive<f64> = 1e-3..=1e6;
const RATE_RANGE: RangeInclusive<f64> = 1e-15..=1e15;

/// A gamma distribution, with density proportional to x^(shape − 1) exp(−rate · x).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gamma {
    /// The shape parameter φ.
    pub shape: f64,
    /// The rate parameter θ, which is the reciprocal of the scale.
    pub rate: f64,
}

/// Independent gamma priors: one for every entry of U, and one for every entry of V.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedPrior")]
pub struct Prior {
    u: Gamma,
    v: Gamma,
}

impl Prior {
    /// Rejects a shape outside 10⁻³ to 10⁶, and a rate outside 10⁻¹⁵ to 10¹⁵.
    pub fn new(u: Gamma, v: Gamma) -> Result<Self> {
        for (factor, Gamma { shape, rate }) in [("u", u), ("v", v)] {
            for (name, value, range) in [("shape", shape, SHAPE_RANGE), ("rate", rate, RATE_RANGE)] {
                if !range.contains(&value) {
                    let requirement = format!(
                        "must be from {:e} to {:e} for floating-point work",
                        range.start(),
                        range.end()
                    );
                    return Err(Error::parameter(
                        format!("{name}_{factor}"),
                        Some(format!("{value:?}")),
                        requirement,
                    ));
                }
            }
        }
        Ok(Self { u, v })
    }

    /// Rounds the exact priors of `model` to floating point, and rejects values outside the ranges that `new`
    /// accepts.
    pub fn from_model(model: &Model) -> Result<Self> {
        let rounded = |prior: &GammaPrior| Gamma { shape: to_f64(&prior.shape), rate: to_f64(&prior.rate) };
        Self::new(rounded(model.prior_u()), rounded(model.prior_v()))
    }

    /// The prior of each entry of U.
    pub fn u(&self) -> Gamma {
        self.u
    }

    /// The prior of U for axis 0, and otherwise that of V.
    #[inline(always)]
    pub fn for_axis(&self, axis: usize) -> Gamma {
        if axis == 0 { self.u } else { self.v }
    }

    /// The prior of each entry of V.
    pub fn v(&self) -> Gamma {
        self.v
    }
}

/// The deserialised fields of a [`Prior`], before validation.
#[derive(Deserialize)]
struct UncheckedPrior {
    u: Gamma,
    v: Gamma,
}

impl TryFrom<UncheckedPrior> for Prior {
    type Error = Error;

    fn try_from(fields: UncheckedPrior) -> Result<Self> {
        Self::new(fields.u, fields.v)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deserialising_validates_the_fields() {
        let prior = Prior::new(Gamma { shape: 0.5, rate: 1.0 }, Gamma { shape: 2.0, rate: 3.0 }).unwrap();
        let json = serde_json::to_string(&prior).unwrap();
        assert_eq!(serde_json::from_str::<Prior>(&json).unwrap(), prior);
        let error = serde_json::from_str::<Prior>(&json.replace("3.0", "0.0")).unwrap_err();
        assert!(error.to_string().contains("`rate_v` = 0.0 must be from 1e-15 to 1e15"), "{error}");
    }
}
