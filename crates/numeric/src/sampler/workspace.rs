//! The random number generator and the buffers that the Metropolis–Hastings moves share.

use super::elimination::PivotElimination;
use super::gram_schmidt::GramSchmidtBasis;
use super::simd_rng::SimdRng;
use crate::simd::SimdBlock;

/// What a move needs besides the factors and the target. It is allocated once, so that no move allocates.
#[derive(Clone, Debug)]
pub(super) struct MoveWorkspace {
    pub simd_rng: SimdRng,
    /// The order in which moves visit components. All lanes share it, and it is independent of their state.
    pub order: Vec<usize>,
    /// The Gram–Schmidt bases of U and of Vᵀ.
    pub bases: [GramSchmidtBasis; 2],
    /// Buffers that can each hold a row, a column or a component.
    pub scratch: [Vec<SimdBlock>; 4],
    pub elimination: PivotElimination,
}

impl MoveWorkspace {
    pub fn new((rows, cols): (usize, usize), rank: usize, simd_rng: SimdRng) -> Self {
        Self {
            simd_rng,
            order: (0..rank).collect(),
            bases: [rows, cols].map(|length| GramSchmidtBasis::new(rank, length)),
            scratch: std::array::from_fn(|_| vec![SimdBlock::default(); rows.max(cols).max(rank)]),
            elimination: PivotElimination::new(rows.max(cols)),
        }
    }
}
