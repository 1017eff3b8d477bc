//! Exact arithmetic over the rationals: polynomials and their parser, linear programs, resolution of singularities,
//! and Soules matrices. No computation here rounds.

#![warn(missing_docs)]

pub mod blowup;
mod gcd;
pub mod ideal;
pub mod model;
pub mod monomial;
pub mod number;
pub mod polynomial;
pub mod rational;
pub mod serde_text;
pub mod soules;

// These are public only for the other crates of the workspace, which guarantee their preconditions.
#[doc(hidden)]
pub mod budget;
#[doc(hidden)]
pub mod echelon;
#[doc(hidden)]
pub mod newton;
#[doc(hidden)]
pub mod property;
#[doc(hidden)]
pub mod resolution;
#[doc(hidden)]
pub mod simplex;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod univariate;

pub use monomial::Monomial;
pub use number::Number;
pub use polynomial::Polynomial;
