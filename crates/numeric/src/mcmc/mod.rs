//! What the Gibbs and Hamiltonian samplers share: the chain state, the schedule, the trace, the driver and
//! the leapfrog integrator.
//!
//! Chains run in groups of eight, one chain in each SIMD lane.

pub mod driver;
pub mod lane_factors;
pub mod leapfrog;
pub mod schedule;
pub mod trace;
