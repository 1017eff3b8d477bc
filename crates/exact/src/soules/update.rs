//! One multiplicative update in exact arithmetic: equation (2) or (3) of the poster.

use super::scaled::{ScaledMatrix, reduce_fraction};
use super::{Basis, TransitionMatrix};
use crate::rational::Rational;
use ndarray::{Array2, ArrayView2, Zip};
use nmf_core::{Error, Result, require};
use num_traits::{One, Signed, Zero};

/// The maximum number of entries in W, and in H.
pub const MAX_STATES: usize = 100;
/// The maximum total bit length of one update's ratios. This bounds the time.
const MAX_RATIO_BITS: u64 = 1 << 21;
/// The maximum total bit length of one transition matrix. This bounds the memory.
const MAX_TRANSITION_BITS: u64 = 1 << 32;

/// The update ratio at a zero entry of the factor, which a multiplicative update cannot change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum ZeroRatio {
    /// The denominator is positive.
    #[serde(with = "crate::serde_text")]
    Finite(Rational),
    /// A positive numerator over a zero denominator.
    Infinite,
}

/// A multiplicative update of W or of H. The factor is vectorised in column-major order.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Update {
    /// The factor before the update.
    #[serde(with = "crate::serde_text")]
    pub before: Array2<Rational>,
    /// The factor after the update.
    #[serde(with = "crate::serde_text")]
    pub after: Array2<Rational>,
    /// The entrywise multipliers d; 1 where the formula's denominator is zero.
    #[serde(with = "crate::serde_text")]
    pub ratios: Array2<Rational>,
    /// The (row, column) indices of the positive entries, by decreasing ratio; ties keep column-major order.
    pub states: Vec<(usize, usize)>,
    /// The maximum ratio over the zero entries. If it exceeds 1, the point is not stationary.
    pub max_ratio_at_zeros: Option<ZeroRatio>,
    /// ‖X − WH‖² before the update.
    #[serde(with = "crate::serde_text")]
    pub error_before: Rational,
    /// ‖X − WH‖² after the update.
    #[serde(with = "crate::serde_text")]
    pub error_after: Rational,
}

/// Checks that the shapes match, that the factors are within [`MAX_STATES`], and that no entry is negative.
fn check_input(x: &Array2<Rational>, w: &Array2<Rational>, h: &Array2<Rational>) -> Result<()> {
    require!(
        !w.is_empty() && !h.is_empty() && w.ncols() == h.nrows() && x.dim() == (w.nrows(), h.ncols()),
        Data,
        "the shapes of W, {:?}, and H, {:?}, do not match the matrix of shape {:?}",
        w.dim(),
        h.dim(),
        x.dim()
    );
    let entry_count = w.len().max(h.len());
    require!(
        entry_count <= MAX_STATES,
        TooLarge,
        "a factor has {entry_count} entries; exact chains take at most {MAX_STATES}"
    );
    for (name, matrix) in [("the matrix", x), ("W", w), ("H", h)] {
        if let Some(((i, j), value)) = matrix.indexed_iter().find(|(_, value)| value.is_negative()) {
            return Err(Error::data(format!(
                "{name} has the negative entry {value} at row {}, column {}",
                i + 1,
                j + 1
            )));
        }
    }
    Ok(())
}

impl Update {
    /// Computes W ← W ∘ XHᵀ ⊘ WHHᵀ.
    pub fn of_w(x: &Array2<Rational>, w: &Array2<Rational>, h: &Array2<Rational>) -> Result<Self> {
        check_input(x, w, h)?;
        Ok(Self::of_left_factor(x.view(), w.view(), h.view())?.with_sorted_states())
    }

    /// Computes H ← H ∘ WᵀX ⊘ WᵀWH, which is the update of the left factor of Xᵀ ≈ HᵀWᵀ.
    pub fn of_h(x: &Array2<Rational>, w: &Array2<Rational>, h: &Array2<Rational>) -> Result<Self> {
        check_input(x, w, h)?;
        let mut update = Self::of_left_factor(x.t(), h.t(), w.t())?;
        for matrix in [&mut update.before, &mut update.after, &mut update.ratios] {
            matrix.swap_axes(0, 1);
        }
        Ok(update.with_sorted_states())
    }

    /// Computes one full iteration: the update of W, and then that of H with the new W.
    pub fn of_w_then_h(
        x: &Array2<Rational>,
        w: &Array2<Rational>,
        h: &Array2<Rational>,
    ) -> Result<[Self; 2]> {
        let of_w = Self::of_w(x, w, h)?;
        let of_h = Self::of_h(x, &of_w.after, h)?;
        Ok([of_w, of_h])
    }

    /// Computes the update of the left factor in `x` ≈ `before · h`, leaving `states` empty. Fails if the exact ratios
    /// would exceed the limit on their bit length.
    fn of_left_factor(
        x: ArrayView2<Rational>,
        before: ArrayView2<Rational>,
        h: ArrayView2<Rational>,
    ) -> Result<Self> {
        let entry_count = before.len() as u64;
        let limit = MAX_RATIO_BITS.min(MAX_TRANSITION_BITS / entry_count.pow(2));
        let too_large =
            || Error::TooLarge(format!("the exact ratios would need more than {limit} bits").into());
        let scaled =
            |values| ScaledMatrix::from_rationals_bounded(values, limit / entry_count).ok_or_else(too_large);
        let x = scaled(x.view())?;
        let w = scaled(before.view())?;
        let h = scaled(h.view())?;
        if entry_count * (x.max_bit_length() + w.max_bit_length() + 2 * h.max_bit_length()) > limit {
            return Err(too_large());
        }

        let fitted = w.multiply(&h);
        let columns = h.transpose();
        let numerator = x.multiply(&columns);
        let denominator = fitted.multiply(&columns);
        let quotients =
            Zip::from(&numerator.numerators).and(&denominator.numerators).map_collect(|top, bottom| {
                if bottom.is_zero() {
                    return top.is_positive().then_some(ZeroRatio::Infinite);
                }
                Some(ZeroRatio::Finite(reduce_fraction(top * &fitted.denominator, bottom * &x.denominator)))
            });
        let ratios = quotients.map(|quotient| match quotient {
            Some(ZeroRatio::Finite(ratio)) => ratio.clone(),
            _ => Rational::one(),
        });
        let at_zeros = quotients.iter().zip(before).filter(|(_, entry)| entry.is_zero());
        let after = Zip::from(before).and(&ratios).map_collect(|entry, ratio| {
            reduce_fraction(entry.numer() * ratio.numer(), entry.denom() * ratio.denom())
        });
        Ok(Self {
            max_ratio_at_zeros: at_zeros.filter_map(|(quotient, _)| quotient.clone()).max(),
            error_before: x.compute_squared_distance(&fitted),
            error_after: x.compute_squared_distance(&ScaledMatrix::from_rationals(after.view()).multiply(&h)),
            before: before.to_owned(),
            after,
            ratios,
            states: Vec::new(),
        })
    }

    /// Fills in `states` from the positive entries and their ratios.
    fn with_sorted_states(mut self) -> Self {
        let (rows, columns) = self.before.dim();
        let cells = (0..columns).flat_map(|j| (0..rows).map(move |i| (i, j)));
        self.states = cells.filter(|&cell| self.before[cell].is_positive()).collect();
        self.states.sort_by(|&a, &b| self.ratios[b].cmp(&self.ratios[a]));
        self
    }

    /// The maximum ratio d₍₁₎. It is `None` if no state has a positive ratio: the factor then becomes zero, and has no
    /// chain.
    pub fn max_ratio(&self) -> Option<&Rational> {
        self.states.first().map(|&cell| &self.ratios[cell]).filter(|ratio| ratio.is_positive())
    }

    /// Computes d/d₍₁₎ at `cell`, a (row, column) index of the factor, or 0 if `max_ratio` is `None`.
    pub(super) fn compute_relative_ratio(&self, cell: (usize, usize)) -> Rational {
        let ratio = &self.ratios[cell];
        let over = |top: &Rational| reduce_fraction(ratio.numer() * top.denom(), ratio.denom() * top.numer());
        self.max_ratio().map_or_else(Rational::zero, over)
    }

    /// The eigenvalues μ = d/d₍₁₎ over the states, in decreasing order.
    pub fn spectrum(&self) -> Vec<Rational> {
        self.states.iter().map(|&cell| self.compute_relative_ratio(cell)).collect()
    }

    /// The second eigenvalue σ = d₍₂₎/d₍₁₎. It is 0 for a single state, and `None` if `max_ratio` is `None`.
    pub fn sigma(&self) -> Option<Rational> {
        self.max_ratio()?;
        Some(self.states.get(1).map_or_else(Rational::zero, |&cell| self.compute_relative_ratio(cell)))
    }

    /// Builds the update's transition matrix in `basis`. Fails if the numbers of states differ, or `max_ratio` is
    /// `None`.
    pub fn transition(&self, basis: &Basis) -> Result<TransitionMatrix> {
        basis.build_transition(&self.states.iter().map(|&cell| self.ratios[cell].clone()).collect::<Vec<_>>())
    }
}
