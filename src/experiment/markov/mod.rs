//! The multiplicative updates as a Markov chain, and the experiments of Redko's poster.
//!
//! ```
//! use nmf_verify::experiment::markov::{Settings, Start, run};
//! use nmf_verify::Silent;
//! use nmf_verify::numeric::{matrix::Matrix, updates::Init};
//!
//! let matrix = Matrix::Dense(ndarray::array![[1.0, 2.0], [3.0, 4.0]]);
//! let run = run(&matrix, &Settings::new(Start::Made { init: Init::Random, rank: 2 }, 50), &Silent)?;
//! assert!(run.steps[49].error < run.steps[0].error);
//! assert!(run.steps[49].log_sigma_product < Some(0.0));
//! # Ok::<(), nmf_verify::Error>(())
//! ```

mod certificate;
mod data;
mod exact;
mod poster;
mod run;
mod solutions;
mod statistics;
mod step;
mod study;
mod trace;

pub use certificate::{ROUNDING_TOLERANCE, StepCertificate};
pub use data::MatrixFamily;
#[cfg(feature = "cli")]
pub(crate) use exact::run_exactly_with_progress;
pub use exact::{
    ChainSpec, CheckedTransition, ExactRun, ExactStep, Splitting, create_exact_start, run_exactly,
};
pub use poster::{Poster, PosterDesign};
pub use run::{Settings, Start, UpdateRun, run};
pub use solutions::{MultiStartSolutions, StartSolution};
pub use statistics::{ConfidenceInterval, compute_quantile};
pub use step::{MarkovStep, markov_step};
pub use study::{BaselineMethod, ConvergenceCurve, InitialisationStudy, MatrixTrial};
pub use trace::{MAX_ITERATIONS, StepRecord, choose_checkpoints};
