//! Least-squares NMF: minimises ‖X − WH‖² over non-negative factors, for dense and sparse matrices. The methods
//! are Lee and Seung's multiplicative updates, and coordinate descent (hierarchical alternating least squares,
//! HALS).
//!
//! One multiplicative step is W ← W ∘ XHᵀ ⊘ WHHᵀ and then H ← H ∘ WᵀX ⊘ WᵀWH. An entry whose denominator
//! is zero keeps its value.
//!
//! ```
//! use ndarray::array;
//! use nmf_numeric::updates::{Init, LeastSquares, Stop};
//! use nmf_numeric::{matrix::Matrix, create_rng};
//!
//! let matrix = Matrix::Dense(array![[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]);
//! let problem = LeastSquares::new(&matrix)?;
//! let start = problem.start(Init::Random, 1, &mut create_rng(1, "example", &[]))?;
//! let fit = problem.fit(&start, Stop::After(10))?;
//! assert!(fit.error < 1e-20);
//! # Ok::<(), nmf_core::Error>(())
//! ```

mod bounded_nnls;
mod coordinate_descent;
mod extrapolation;
mod gillis;
mod half_step;
mod initialization;
mod iteration;
mod layout;
mod masked_gram;
mod padded;
mod problem;
mod products;
mod ratios;
mod residual;
mod rule;
mod solver;
mod svd;

pub use super::driver::Stop;
pub use super::factors::Factors;
pub use gillis::Gillis;
pub use initialization::Init;
pub use iteration::{UpdateStep, Updates};
pub use problem::{LeastSquares, MAX_RANK};
pub use ratios::UpdateRatios;
pub use solver::{Algorithm, LeastSquaresFit, LeastSquaresSolver};

#[cfg(test)]
mod tests;
