//! Tests of the Gibbs sampler's moves and runs against exact results.

mod exact;
mod faces;
mod fluctuation;
mod invariance;

use crate::prior::{Gamma, Prior};

fn create_prior([phi_u, theta_u, phi_v, theta_v]: [f64; 4]) -> Prior {
    Prior::new(Gamma { shape: phi_u, rate: theta_u }, Gamma { shape: phi_v, rate: theta_v }).unwrap()
}
