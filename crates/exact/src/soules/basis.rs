//! A Soules basis, unnormalised to avoid square roots, and the transition matrices that it diagonalises.

use super::scaled::{ScaledMatrix, clear_denominators, least_common_multiple};
use super::{TransitionMatrix, Tree};
use crate::rational::Rational;
use ndarray::Array2;
use nmf_core::{Error, Result, require};
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

/// The maximum bit length of a weight. Every block's total weight is a factor of the denominator of S, so weights with
/// many bits would multiply its size.
const MAX_WEIGHT_BITS: u64 = 256;

/// A positive distribution π and a splitting tree, which define the matrix B. With D = diag(π), the normalised columns
/// of D^½ B are a Soules basis.
#[derive(Clone, Debug)]
pub struct Basis {
    /// Integers proportional to π.
    pub(super) weights: Vec<BigInt>,
    tree: Tree,
}

impl Basis {
    /// Creates the basis in which π is `weights` divided by their sum. Fails unless there is one positive weight for
    /// each state of `tree`, within the limit on their bit length.
    pub fn new(weights: &[Rational], tree: Tree) -> Result<Self> {
        let weight_count = weights.len();
        let state_count = tree.state_count();
        require!(
            weight_count == state_count,
            Data,
            "the distribution has {weight_count} weights, but there are {state_count} states"
        );
        if let Some(weight) = weights.iter().find(|weight| !weight.is_positive()) {
            return Err(Error::parameter(
                "pi",
                None,
                format!("has the weight {weight}, but every weight must be positive"),
            ));
        }
        let weights = clear_denominators(weights);
        require!(
            weights.iter().all(|weight| weight.bits() <= MAX_WEIGHT_BITS),
            TooLarge,
            "over a common denominator, a weight of ⟦pi⟧ has more than {MAX_WEIGHT_BITS} bits"
        );
        Ok(Self { weights, tree })
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.weights.len()
    }

    /// The distribution π.
    pub fn stationary_distribution(&self) -> Vec<Rational> {
        let total = self.sum_weights(0..self.state_count());
        self.weights.iter().map(|weight| Rational::new(weight.clone(), total.clone())).collect()
    }

    fn sum_weights(&self, states: impl IntoIterator<Item = usize>) -> BigInt {
        states.into_iter().map(|state| &self.weights[state]).sum()
    }

    /// Builds B: a column of ones, then for each split {A | A′} a multiple of 1_A/π(A) − 1_A′/π(A′).
    pub(super) fn build_eigenvectors(&self) -> ScaledMatrix {
        let mut numerators = Array2::zeros((self.state_count(), self.state_count()));
        numerators.column_mut(0).fill(BigInt::one());
        for (column, split) in (1..).zip(&self.tree.splits) {
            let [first, second] =
                [&split.first, &split.second].map(|part| self.sum_weights(part.iter().copied()));
            split.first.iter().for_each(|&state| numerators[[state, column]] = second.clone());
            split.second.iter().for_each(|&state| numerators[[state, column]] = -&first);
        }
        ScaledMatrix { numerators, denominator: BigInt::one() }
    }

    /// Builds S = Σⱼ (μⱼ − μⱼ₊₁) Pⱼ, where Pⱼ averages by π over the blocks of the j-th partition, and μ is `ratios`
    /// divided by the first. `ratios` must be non-increasing and non-negative, with a positive first entry.
    pub fn build_transition(&self, ratios: &[Rational]) -> Result<TransitionMatrix> {
        let state_count = self.state_count();
        require!(
            ratios.len() == state_count,
            Data,
            "there are {} ratios for {state_count} states",
            ratios.len()
        );
        let eigenvalues = clear_denominators(ratios);
        require!(
            eigenvalues.is_sorted_by(|a, b| a >= b)
                && eigenvalues[0].is_positive()
                && !eigenvalues[state_count - 1].is_negative(),
            Data,
            "the ratios must be non-increasing and non-negative, and the first must be positive"
        );
        let masses: Vec<BigInt> =
            self.tree.splits.iter().map(|split| self.sum_weights(split.block())).collect();
        let common_multiple = least_common_multiple(masses.iter().chain(&self.weights));

        // A block that exists from partition s until partition e adds (μₛ − μₑ) π(y)/π(block) to S(x, y) within it.
        // For each state, `carried` holds its current block's s and the sum over its earlier blocks.
        let mut carried = vec![(0, BigInt::zero()); state_count];
        let mut numerators = Array2::zeros((state_count, state_count));
        for (end, (split, mass)) in (1..).zip(self.tree.splits.iter().zip(&masses)) {
            let (start, earlier) = &carried[split.first[0]];
            let density = earlier + (&eigenvalues[*start] - &eigenvalues[end]) * (&common_multiple / mass);
            for (&x, &y) in split.first.iter().flat_map(|x| split.second.iter().map(move |y| (x, y))) {
                numerators[[x, y]] = &density * &self.weights[y];
                numerators[[y, x]] = &density * &self.weights[x];
            }
            split.block().for_each(|state| carried[state] = (end, density.clone()));
        }
        for (state, (start, earlier)) in carried.into_iter().enumerate() {
            numerators[[state, state]] =
                earlier * &self.weights[state] + &eigenvalues[start] * &common_multiple;
        }
        Ok(TransitionMatrix(ScaledMatrix { numerators, denominator: &eigenvalues[0] * common_multiple }))
    }
}

impl TransitionMatrix {
    /// Whether detailed balance, π(x) S(x, y) = π(y) S(y, x), holds for the distribution of `basis`.
    pub fn is_reversible(&self, basis: &Basis) -> bool {
        let flow = |x: usize, y: usize| &basis.weights[x] * &self.0.numerators[[x, y]];
        basis.state_count() == self.state_count()
            && (0..self.state_count()).all(|x| (0..x).all(|y| flow(x, y) == flow(y, x)))
    }
}
