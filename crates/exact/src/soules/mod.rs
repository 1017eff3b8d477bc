//! The multiplicative updates in rationals, and the Markov chain of each update.
//!
//! An update multiplies vec(W) entrywise by ratios d. Sorted and divided by the largest, they are the
//! spectrum of a stochastic matrix S = B diag(μ) B⁻¹, where B comes from any positive distribution π and
//! any splitting tree. Then vec(W′) = d₍₁₎ Πᵀ B⁻¹ S B Π vec(W).
//!
//! ```
//! use nmf_exact::rational::ratio;
//! use nmf_exact::soules::{Basis, Tree, Update, integers};
//!
//! let start = integers([[1, 1], [1, 2]]);
//! let update = Update::of_w(&integers([[1, 2], [3, 4]]), &start, &start)?;
//! let basis = Basis::new(&[1, 2, 3, 4].map(|weight| ratio(weight, 10)), Tree::halving(4))?;
//! let transition = update.transition(&basis)?;
//! assert_eq!(transition.entries()[[0, 0]], ratio(2189, 2730));
//! assert!(update.check(&basis, &transition).passed());
//! # Ok::<(), nmf_core::Error>(())
//! ```

mod absorbing;
mod basis;
mod checks;
mod mixing;
mod scaled;
mod transition;
mod tree;
mod update;

pub use absorbing::AbsorbingChain;
pub use basis::Basis;
pub use checks::ChainChecks;
pub use mixing::{MixingBound, compute_mixing_bounds};
pub use transition::TransitionMatrix;
pub use tree::Tree;
pub use update::{MAX_STATES, Update, ZeroRatio};

use super::rational::{Rational, integer};
use ndarray::Array2;

/// Converts rows of integers to a rational matrix.
pub fn integers<const ROWS: usize, const COLUMNS: usize>(rows: [[i64; COLUMNS]; ROWS]) -> Array2<Rational> {
    Array2::from_shape_fn((ROWS, COLUMNS), |(i, j)| integer(rows[i][j]))
}
