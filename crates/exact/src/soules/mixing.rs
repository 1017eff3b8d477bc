//! The χ² mixing bound of a product of reversible chains: the poster's corollary, corrected and squared.

use super::scaled::{least_common_multiple, reduce_fraction};
use super::{Basis, TransitionMatrix};
use crate::rational::Rational;
use nmf_core::{Result, require};
use num_bigint::BigInt;

/// The χ² distance from π of the chain that starts in state j, and the bound on it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct MixingBound {
    /// Σ_y (K(j, y) − π(y))²/π(y), with K = S₁⋯Sₙ.
    #[serde(with = "crate::serde_text")]
    pub distance: Rational,
    /// (1/π(j) − 1) Πσ².
    #[serde(with = "crate::serde_text")]
    pub bound: Rational,
}

impl MixingBound {
    /// Whether the distance is within the bound.
    pub fn holds(&self) -> bool {
        self.distance <= self.bound
    }
}

/// Computes the χ² distance and its bound for every starting state. Each of `steps` is a transition matrix with its
/// second eigenvalue σ. Fails if `steps` is empty, or a matrix is not reversible for the distribution of `basis`.
pub fn compute_mixing_bounds(
    basis: &Basis,
    steps: &[(&TransitionMatrix, Rational)],
) -> Result<Vec<MixingBound>> {
    require!(!steps.is_empty(), Data, "a chain needs at least one step");
    require!(
        steps.iter().all(|(step, _)| step.is_reversible(basis)),
        Data,
        "a step is not reversible for the distribution of the basis"
    );
    let product =
        steps[1..].iter().fold(steps[0].0.0.clone(), |product, (step, _)| product.multiply(&step.0));
    let sigma_numerator: BigInt = steps.iter().map(|(_, sigma)| sigma.numer().pow(2)).product();
    let sigma_denominator: BigInt = steps.iter().map(|(_, sigma)| sigma.denom().pow(2)).product();
    let total: BigInt = basis.weights.iter().sum();
    let common_multiple = least_common_multiple(basis.weights.iter());
    let scale = product.denominator.pow(2) * &total * &common_multiple;
    let bound_for_state = |(row, weight): (ndarray::ArrayView1<BigInt>, &BigInt)| {
        let term = |(entry, target): (&BigInt, &BigInt)| {
            (entry * &total - target * &product.denominator).pow(2) * (&common_multiple / target)
        };
        MixingBound {
            distance: reduce_fraction(row.iter().zip(&basis.weights).map(term).sum(), scale.clone()),
            bound: reduce_fraction((&total - weight) * &sigma_numerator, weight * &sigma_denominator),
        }
    };
    Ok(product.numerators.rows().into_iter().zip(&basis.weights).map(bound_for_state).collect())
}
