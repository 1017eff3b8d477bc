//! Simulation studies of the learning coefficient, fitting and rank selection, and the store of their results.

pub mod estimate;
pub mod fit;
pub mod gap;
pub mod markov;
mod position;
pub mod runner;
pub mod search;
pub mod select;
pub mod survey;
pub mod table1;
pub(crate) mod truth;

pub use position::{POSITION_LEVEL, Position};
pub use truth::{NamedTruth, Truth};
