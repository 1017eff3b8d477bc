//! Checks the theory of non-negative matrix factorization (NMF), exactly and numerically, and applies it to
//! your matrices.
//!
//! ```
//! use nmf_verify::{Coefficients, Dataset, Model, Sizes, choose_rank, ndarray::array, ratio};
//!
//! // The exact learning coefficient of a rank-2 fit to a 4 × 4 truth of rank 1.
//! let model = Model::with_shape(Sizes::new(4, 4, 2, 1), ratio(1, 2))?;
//! assert_eq!(Coefficients::of(&model).lambda_exact, Some(ratio(9, 2)));
//!
//! // Algebra, for every value of its variables.
//! nmf_verify::assert_claims("real x, y  claim squares: 2*x*y <= x^2 + y^2");
//!
//! // The rank of a matrix of counts.
//! let counts = array![[90., 80., 2., 1.], [70., 95., 0., 3.], [1., 2., 60., 85.], [0., 4., 75., 90.]];
//! assert_eq!(choose_rank(&Dataset::dense(counts)?)?.rank(), 2);
//! # Ok::<(), nmf_verify::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | get a model's exact coefficients, or test a property over random models | [`Coefficients::of`], [`Model`] |
//! | prove algebra in a test | [`assert_claims`], [`prove_claims`] |
//! | measure λ, or the paper's Table 1 | [`Setting::estimate`], [`Table1::measure`] |
//! | get the learning coefficient of polynomials | [`learning_coefficient`] |
//! | read a file, or take an array | [`read`], [`Dataset`] |
//! | factorise it, or choose its rank | [`factorise`], [`choose_rank`] |
//! | see an update as a Markov chain | [`markov_step`] |
//!
//! The modules hold the same with every setting. Imports run one way: from `cli` through [`present`], [`report`],
//! [`claims`], [`experiment`], [`input`], [`numeric`] and [`proof`] to [`exact`]. Only `cli` prints, and
//! `default-features = false` leaves it out.

#![warn(missing_docs)]
// Some reports are only ever asked for by the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod claims;
#[cfg(feature = "cli")]
pub mod cli;
pub mod experiment;
pub mod present;

#[doc(inline)]
pub use {
    nmf_exact as exact, nmf_input as input, nmf_numeric as numeric, nmf_proof as proof, nmf_report as report,
};

pub use exact::ideal::learning_coefficient;
pub use exact::model::{GammaPrior, Model, Sizes};
pub use exact::rational::{Rational, integer, ratio};
pub use experiment::Truth;
pub use experiment::estimate::{Estimate, EstimateOptions, Setting};
pub use experiment::fit::{Factorisation, FitSettings, factorise};
pub use experiment::markov::{MarkovStep, markov_step};
pub use experiment::select::{Selection, choose_rank};
pub use experiment::table1::Table1;
pub use input::{Dataset, read};
pub use nmf_core::{CancellationFlag, Error, Mention, Message, Progress, Result, Silent};
pub use numeric::{CountLaw, Factors, Measured, Noise};
pub use proof::coefficients::Coefficients;
pub use proof::{assert_claims, prove_claims};
// Their types are in this crate's signatures, so users get the very versions.
pub use {ndarray, num_rational, quickcheck, sprs};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/estimate.md")]
#[doc = include_str!("../docs/free-energy.md")]
#[doc = include_str!("../docs/prove.md")]
#[doc = include_str!("../docs/search.md")]
struct Manual;
