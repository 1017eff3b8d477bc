//! An absorbing Markov chain that generates a whole sequence of iterates in the standard basis.

use super::scaled::{ScaledMatrix, is_equal_fraction};
use super::{TransitionMatrix, Update};
use crate::rational::Rational;
use ndarray::Array2;
use num_bigint::BigInt;
use num_traits::One;

/// A chain with one state for each entry of the factor, in column-major order, and a final absorbing state. A state's
/// *mass* is its unnormalised probability. In each step a state retains the fraction d/d₍₁₎ of its mass, where d is its
/// update ratio and d₍₁₎ the largest. The factor is the mass times the product Π d₍₁₎ over the steps so far.
#[derive(Clone, Debug)]
pub struct AbsorbingChain {
    /// The mass of each state times Π d₍₁₎, as a row vector.
    mass: ScaledMatrix,
}

impl AbsorbingChain {
    /// Creates the chain whose initial mass is the factor `start`.
    pub fn new(start: &Array2<Rational>) -> Self {
        let entries = start.t().into_iter().cloned().chain([Rational::default()]);
        let row = Array2::from_shape_vec((1, start.len() + 1), entries.collect()).expect("one row");
        Self { mass: ScaledMatrix::from_rationals(row.view()) }
    }

    /// Builds the block matrix `[[diag(d)/d₍₁₎, 1 − d/d₍₁₎], [0, 1]]`. Zero entries of the factor have no mass, and
    /// lead to the absorbing state.
    pub fn build_transition(update: &Update) -> TransitionMatrix {
        let row_count = update.before.nrows();
        let absorbing_state = update.before.len();
        let mut kept = Array2::<Rational>::zeros((1, absorbing_state));
        update.states.iter().for_each(|&(i, j)| kept[[0, j * row_count + i]] = update.ratios[[i, j]].clone());
        let kept = ScaledMatrix::from_rationals(kept.view()).numerators;
        let denominator = kept.iter().fold(&BigInt::one(), Ord::max).clone();
        let mut numerators = Array2::zeros((absorbing_state + 1, absorbing_state + 1));
        for (state, retained) in kept.into_iter().enumerate() {
            numerators[[state, absorbing_state]] = &denominator - &retained;
            numerators[[state, state]] = retained;
        }
        numerators[[absorbing_state, absorbing_state]] = denominator.clone();
        TransitionMatrix(ScaledMatrix { numerators, denominator })
    }

    /// Advances the chain by `update`. Returns whether the transition matrix is stochastic and the new mass times Π
    /// d₍₁₎ equals `update.after`. If the numbers of states differ, returns `false` without advancing.
    pub fn step_and_check(&mut self, update: &Update) -> bool {
        let transition = Self::build_transition(update);
        if transition.state_count() != self.mass.numerators.len() {
            return false;
        }
        self.mass = self.mass.multiply(&transition.0);
        if let Some(largest) = update.max_ratio() {
            self.mass.numerators.map_inplace(|entry| *entry *= largest.numer());
            self.mass.denominator *= largest.denom();
        }
        let mut pairs = self.mass.numerators.iter().zip(update.after.t());
        transition.is_non_negative()
            && transition.has_unit_row_sums()
            && pairs.all(|(mass, entry)| is_equal_fraction(mass, &self.mass.denominator, entry))
    }
}
