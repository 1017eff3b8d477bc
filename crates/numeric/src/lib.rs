//! Floats: the sampler, variational Bayes, multiplicative updates and their kernels.

#![warn(missing_docs)]

pub mod corners;
pub mod csr;
pub mod diagnostics;
pub mod dispersion;
pub mod driver;
pub mod factors;
pub mod fit_model;
pub mod hamiltonian;
pub mod likelihood;
pub mod losses;
pub mod mask;
pub mod matrix;
mod mcmc;
pub mod observed;
mod prefetch;
pub mod prior;
pub mod random;
pub mod sampler;
pub mod simd;
pub mod smc;
mod special;
pub mod statistics;
pub mod updates;
pub mod variational;
pub mod volume;

pub use diagnostics::Diagnostics;
pub use dispersion::{CountLaw, Noise};
pub use factors::Factors;
pub use likelihood::Likelihood;
pub use mask::Mask;
pub use random::{Rng, create_rng};
pub use smc::{MarginalLikelihood, Particle, Precision, SMC_RUN_COUNT};
pub use statistics::{Measured, critical_t_value};
pub use volume::VolumeEstimate;
