//! Dense linear algebra on `ndarray`: factorisations and non-negative least squares.
//!
//! The blocked routines ([`Cholesky::factorize`], [`orthonormalize_columns`], [`compute_leading_eigenpairs`] and
//! [`compute_leading_singular_triplets`]) use `ndarray`'s matrix product, whose rounding depends on the
//! processor. Everything else gives the same bits on every processor, which the prover relies on.
//!
//! As in `ndarray`, arguments whose shapes do not match are a programming error and cause a panic.

#![warn(missing_docs)]

mod active_set;
mod cholesky;
mod eigen;
mod householder;
mod lu;
mod nnls;
mod svd;
#[cfg(test)]
mod testing;
mod vector;

pub use active_set::{ActiveSet, ActiveSetProblem};
pub use cholesky::Cholesky;
pub use eigen::{Eigenpairs, compute_leading_eigenpairs};
pub use householder::orthonormalize_columns;
pub use lu::solve_linear_system;
pub use nnls::{GRADIENT_TOLERANCE, NnlsSolver, NormalEquations};
pub use svd::{TruncatedSvd, compute_leading_singular_triplets};
pub use vector::{add_multiple, dot};
