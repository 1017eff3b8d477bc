//! The Markov chain of a single multiplicative update, as plain arrays.

use super::{ChainSpec, CheckedTransition};
use crate::{Error, Result};
use ndarray::Array2;
use nmf_exact::rational::Rational;
use nmf_exact::soules::{ChainChecks, Update};
use serde::Serialize;

/// One multiplicative update of W, and the Markov transition that reproduces it.
#[derive(Clone, Debug, Serialize)]
pub struct MarkovStep {
    /// The updated W, which is W ∘ XHᵀ ⊘ WHHᵀ.
    #[serde(with = "nmf_exact::serde_text")]
    pub next_w: Array2<Rational>,
    /// The indices of W's positive entries, by decreasing update ratio. `law` and `transition` follow this order.
    pub states: Vec<(usize, usize)>,
    /// The stationary distribution π.
    #[serde(with = "nmf_exact::serde_text")]
    pub law: Vec<Rational>,
    /// The stochastic matrix S.
    #[serde(with = "nmf_exact::serde_text")]
    pub transition: Array2<Rational>,
    /// The eigenvalues of S, decreasing from 1. The second is σ.
    #[serde(with = "nmf_exact::serde_text")]
    pub spectrum: Vec<Rational>,
    /// The properties of S that were checked, in exact arithmetic.
    pub checks: ChainChecks,
}

/// Builds the Markov chain of W's update for X ≈ WH, with a uniform stationary distribution.
/// [`ChainSpec::build_step`] takes any other.
///
/// ```
/// use ndarray::array;
/// use nmf_verify::experiment::markov::markov_step;
/// use num_rational::BigRational;
///
/// let to_rational = |entry: i32| BigRational::from_integer(entry.into());
/// let x = array![[1, 2], [3, 4]].mapv(to_rational);
/// let start = array![[1, 1], [1, 2]].mapv(to_rational);
/// let step = markov_step(&x, &start, &start)?;
/// assert_eq!(step.spectrum[1].to_string(), "88/91");
/// assert!(step.checks.passed());
/// # Ok::<(), nmf_verify::Error>(())
/// ```
pub fn markov_step(x: &Array2<Rational>, w: &Array2<Rational>, h: &Array2<Rational>) -> Result<MarkovStep> {
    ChainSpec::default().build_step(x, w, h)
}

impl ChainSpec {
    /// Builds this chain's transition for W's update. Fails if the update makes W zero.
    pub fn build_step(
        &self,
        x: &Array2<Rational>,
        w: &Array2<Rational>,
        h: &Array2<Rational>,
    ) -> Result<MarkovStep> {
        let update = Update::of_w(x, w, h)?;
        let checked = self.build_transition(&update)?;
        let CheckedTransition { basis, transition, checks } =
            checked.ok_or_else(|| Error::data("the update makes W zero, so it has no chain"))?;
        Ok(MarkovStep {
            law: basis.stationary_distribution(),
            transition: transition.entries(),
            spectrum: update.spectrum(),
            checks,
            next_w: update.after,
            states: update.states,
        })
    }
}
