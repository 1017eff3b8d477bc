//! Exact checks that a matrix is the transition matrix of an update.

use super::scaled::{ScaledMatrix, is_equal_fraction};
use super::{Basis, TransitionMatrix, Update};
use crate::rational::Rational;
use ndarray::Array2;
use num_traits::{Signed, Zero};

/// The result of each check of an update's transition matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct ChainChecks {
    /// No entry is negative.
    pub non_negative: bool,
    /// Every row sums to 1.
    pub stochastic: bool,
    /// π(x) S(x, y) = π(y) S(y, x).
    pub reversible: bool,
    /// The eigenvalues are d/d₍₁₎, computed without the basis.
    pub spectrum: bool,
    /// BᵀDB is diagonal and SB = B diag(μ): so D^½ S D^−½ = R diag(μ) Rᵀ with R a Soules basis.
    pub soules: bool,
    /// d₍₁₎ Πᵀ B⁻¹ S B Π maps the factor to the updated factor.
    pub reproduces: bool,
    /// ‖X − WH‖² does not increase.
    pub descends: bool,
}

impl ChainChecks {
    /// Lists the names of the checks that failed.
    pub fn list_failures(&self) -> Vec<&'static str> {
        let all = [
            ("non-negative", self.non_negative),
            ("stochastic", self.stochastic),
            ("reversible", self.reversible),
            ("spectrum", self.spectrum),
            ("Soules", self.soules),
            ("reproduces", self.reproduces),
            ("descends", self.descends),
        ];
        all.into_iter().filter(|(_, passed)| !passed).map(|(name, _)| name).collect()
    }

    /// Whether every check passed.
    pub fn passed(&self) -> bool {
        self.list_failures().is_empty()
    }
}

impl Update {
    /// Checks an arbitrary `transition` against this update. All checks fail if the numbers of states differ.
    pub fn check(&self, basis: &Basis, transition: &TransitionMatrix) -> ChainChecks {
        let state_count = self.states.len();
        let Some(largest) = self
            .max_ratio()
            .filter(|_| basis.state_count() == state_count && transition.state_count() == state_count)
        else {
            return ChainChecks::default();
        };
        let spectrum = self.spectrum();
        let vectors = basis.build_eigenvectors();
        // BᵀD, which is B⁻¹ up to the diagonal of BᵀDB.
        let mut dual = vectors.transpose();
        dual.numerators.indexed_iter_mut().for_each(|((_, state), entry)| *entry *= &basis.weights[state]);
        let gram = dual.multiply(&vectors).numerators;
        let orthogonal =
            gram.indexed_iter().all(|((i, j), v)| if i == j { v.is_positive() } else { v.is_zero() });

        let images = transition.0.multiply(&vectors);
        let diagonalised = spectrum.iter().enumerate().all(|(j, value)| {
            // Compare the eigenvalue at one entry, and cross-multiply the other entries with that one, as they have
            // far fewer bits than the eigenvalue.
            let mut pairs = vectors.numerators.column(j).into_iter().zip(images.numerators.column(j));
            let Some((pivot, image)) = pairs.clone().find(|(entry, _)| !entry.is_zero()) else {
                return false;
            };
            is_equal_fraction(image, &(pivot * &images.denominator), value)
                && pairs.all(|(b, sb)| sb * pivot == image * b)
        });

        let sorted =
            Array2::from_shape_fn((state_count, 1), |(state, _)| self.before[self.states[state]].clone());
        let moved = dual.multiply(&images.multiply(&ScaledMatrix::from_rationals(sorted.view())));
        let matches_update = |(state, &cell): (usize, &(usize, usize))| {
            let scale = &moved.denominator * &gram[[state, state]] * largest.denom();
            is_equal_fraction(&(&moved.numerators[[state, 0]] * largest.numer()), &scale, &self.after[cell])
        };
        let stays_zero = |(before, after): (&Rational, &Rational)| !before.is_zero() || after.is_zero();

        ChainChecks {
            non_negative: transition.is_non_negative(),
            stochastic: transition.has_unit_row_sums(),
            reversible: transition.is_reversible(basis),
            spectrum: transition.has_spectrum(&spectrum),
            soules: orthogonal && diagonalised,
            reproduces: self.states.iter().enumerate().all(matches_update)
                && self.before.iter().zip(&self.after).all(stays_zero),
            descends: self.error_after <= self.error_before,
        }
    }
}
