//! A candidate transition matrix, and the properties that can be checked from its entries alone.

use super::scaled::{ScaledMatrix, is_equal_fraction, reduce_fraction};
use crate::rational::Rational;
use ndarray::Array2;
use nmf_core::{Result, require};
use num_bigint::BigInt;
use num_traits::Signed;
use std::collections::HashMap;

/// A square rational matrix S. It is not necessarily stochastic.
#[derive(Clone, Debug)]
pub struct TransitionMatrix(pub(super) ScaledMatrix);

impl TransitionMatrix {
    /// Wraps any non-empty square matrix, so that it can be checked.
    pub fn new(entries: &Array2<Rational>) -> Result<Self> {
        require!(
            entries.is_square() && !entries.is_empty(),
            Data,
            "a transition matrix must be square and non-empty, but its shape is {:?}",
            entries.dim()
        );
        Ok(Self(ScaledMatrix::from_rationals(entries.view())))
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.0.numerators.nrows()
    }

    /// The entries of S, in lowest terms.
    pub fn entries(&self) -> Array2<Rational> {
        // Reducing a fraction is slow and few entries are distinct, so the results are cached.
        let mut cache = HashMap::new();
        let lowest = |numerator: &BigInt| reduce_fraction(numerator.clone(), self.0.denominator.clone());
        self.0.numerators.map(|numerator| cache.entry(numerator).or_insert_with(|| lowest(numerator)).clone())
    }

    /// Whether no entry is negative.
    pub fn is_non_negative(&self) -> bool {
        !self.0.numerators.iter().any(Signed::is_negative)
    }

    /// Whether every row sums to 1.
    pub fn has_unit_row_sums(&self) -> bool {
        self.0.numerators.rows().into_iter().all(|row| row.iter().sum::<BigInt>() == self.0.denominator)
    }

    /// Whether the eigenvalues, with multiplicity and in decreasing order, are `expected`. It uses no distribution,
    /// tree or eigenvector. `true` is a proof. It also returns `false` if the states cannot be lumped (merged in pairs
    /// by similarity transformations) down to one.
    pub fn has_spectrum(&self, expected: &[Rational]) -> bool {
        let Some(mut computed) = find_eigenvalues_by_lumping(self.0.numerators.clone()) else { return false };
        computed.sort_by(|a, b| b.cmp(a));
        computed.len() == expected.len()
            && computed
                .iter()
                .zip(expected)
                .all(|(computed, value)| is_equal_fraction(computed, &self.0.denominator, value))
    }
}

/// Finds the eigenvalues by elementary similarity transformations, or returns `None` if no two states can be lumped.
/// If rows x and y agree outside columns x and y, and in their sums over those two, then subtracting row y from row x
/// and adding column x to column y leaves only A(x, x) − A(y, x) in row x. That is an eigenvalue, and the others are
/// those of the remaining states.
fn find_eigenvalues_by_lumping(mut matrix: Array2<BigInt>) -> Option<Vec<BigInt>> {
    let mut remaining = Vec::from_iter(0..matrix.nrows());
    let mut eigenvalues = Vec::new();
    while remaining.len() > 1 {
        let is_lumpable = |&(x, y): &(usize, usize)| {
            remaining.iter().all(|&z| z == x || z == y || matrix[[x, z]] == matrix[[y, z]])
                && &matrix[[x, x]] + &matrix[[x, y]] == &matrix[[y, x]] + &matrix[[y, y]]
        };
        // Try adjacent states first: in most trees they are the lumpable pairs.
        let mut pairs = (1..remaining.len())
            .flat_map(|gap| remaining.iter().copied().zip(remaining[gap..].iter().copied()));
        let (x, y) = pairs.find(is_lumpable)?;
        eigenvalues.push(&matrix[[x, x]] - &matrix[[y, x]]);
        remaining.retain(|&state| state != x);
        for &z in &remaining {
            let moved = std::mem::take(&mut matrix[[z, x]]);
            matrix[[z, y]] += moved;
        }
    }
    eigenvalues.push(std::mem::take(&mut matrix[[remaining[0], remaining[0]]]));
    Some(eigenvalues)
}
