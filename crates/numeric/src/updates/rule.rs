//! The inputs and outputs of a half-step, the update of one factor F while the other is fixed.
//!
//! Each row f of F is a separate problem: minimise fᵀGf − 2bᵀf over f ≥ 0. G is the other factor's Gram matrix,
//! and the *numerator* b is that row of X times the other factor.

use super::masked_gram::MissingCells;
use super::ratios::UpdateRatios;

/// How each row of the factor is updated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UpdateRule {
    /// f ← f ∘ b ⊘ Gf. With `track_ratios`, it also computes [`UpdateStatistics::ratios`].
    Multiplicative { track_ratios: bool },
    /// Cyclic coordinate descent, for at most `max_sweeps` passes over the row.
    CoordinateDescent { max_sweeps: usize },
    /// The exact non-negative least-squares solution.
    ExactNnls,
    /// Leaves the row unchanged, and computes [`UpdateStatistics::gain`].
    MeasureGain,
}

/// What all rows of one half-step share.
#[derive(Clone, Copy)]
pub(super) struct HalfStep<'a> {
    pub rule: UpdateRule,
    /// The number of leading columns of F that are fixed.
    pub fixed_count: usize,
    /// G for a row with no missing cell, with padded rows.
    pub other_gram: &'a [f64],
    pub missing: Option<MissingCells<'a>>,
}

/// The by-products of a half-step, accumulated over rows.
#[derive(Clone, Copy)]
pub(super) struct UpdateStatistics {
    pub ratios: UpdateRatios,
    /// Σ fᵀGf after the update, computed only if cells are missing.
    pub weighted_norm: f64,
    /// Σ G_kk Δ_k², where Δ_k is the optimal step for entry k alone.
    pub gain: f64,
}

impl UpdateStatistics {
    pub const EMPTY: Self = Self { ratios: UpdateRatios::EMPTY, weighted_norm: 0.0, gain: 0.0 };

    /// The statistics of two disjoint sets of rows together.
    pub fn merge(self, other: Self) -> Self {
        Self {
            ratios: self.ratios.merge(other.ratios),
            weighted_norm: self.weighted_norm + other.weighted_norm,
            gain: self.gain + other.gain,
        }
    }
}
