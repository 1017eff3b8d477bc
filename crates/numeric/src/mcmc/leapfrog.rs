//! The leapfrog (Störmer–Verlet) integrator of Hamiltonian Monte Carlo.

use crate::random::Rng;
use crate::simd::SimdBlock;
use fearless_simd::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;

/// The Metropolis acceptance rate that step size adaptation aims for.
pub const TARGET_ACCEPTANCE_RATE: f64 = 0.75;

/// The positions, momenta and step size of eight trajectories, one in each SIMD lane.
pub trait HamiltonianSystem {
    /// Recomputes the gradient of the potential energy at the current positions.
    fn update_gradient<S: Simd>(&mut self, simd: S);

    /// Updates the momenta from the gradient (the kick), and then the positions from the momenta (the drift),
    /// each by a fraction of the step size. One method does both, so that they can share a pass over memory.
    fn kick_and_drift<S: Simd>(&mut self, simd: S, kick_fraction: f64, drift_fraction: f64);
}

/// Takes `step_count` ≥ 1 leapfrog steps. The gradient must be current on entry, and is current on return.
/// `check_cancelled` is called before each step.
#[inline(always)]
pub fn integrate_leapfrog<S: Simd, E>(
    simd: S,
    system: &mut impl HamiltonianSystem,
    step_count: usize,
    check_cancelled: impl Fn() -> Result<(), E>,
) -> Result<(), E> {
    for step in 0..step_count {
        check_cancelled()?;
        // The half kick that ends a step and the one that starts the next make one full kick.
        let kick_fraction = if step == 0 { 0.5 } else { 1.0 };
        system.kick_and_drift(simd, kick_fraction, 1.0);
        system.update_gradient(simd);
    }
    system.kick_and_drift(simd, 0.5, 0.0);
    Ok(())
}

/// Draws independent standard normal momenta for `variable_count` variables in every lane.
pub fn sample_momenta(variable_count: usize, rng: &mut Rng) -> Vec<SimdBlock> {
    (0..variable_count).map(|_| SimdBlock(std::array::from_fn(|_| rng.sample(StandardNormal)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};

    /// The harmonic oscillator, with potential energy position² / 2.
    struct Oscillator {
        position: f64,
        momentum: f64,
        gradient: f64,
        step_size: f64,
    }

    impl HamiltonianSystem for Oscillator {
        fn update_gradient<S: Simd>(&mut self, _: S) {
            self.gradient = self.position;
        }

        fn kick_and_drift<S: Simd>(&mut self, _: S, kick_fraction: f64, drift_fraction: f64) {
            self.momentum -= kick_fraction * self.step_size * self.gradient;
            self.position += drift_fraction * self.step_size * self.momentum;
        }
    }

    /// Returns the position and the momentum after one unit of time.
    fn integrate_oscillator(position: f64, momentum: f64, step_count: usize) -> (f64, f64) {
        let mut system =
            Oscillator { position, momentum, gradient: position, step_size: 1.0 / step_count as f64 };
        dispatch!(Level::new(), simd => integrate_leapfrog(simd, &mut system, step_count, || Ok::<_, ()>(()))).unwrap();
        (system.position, system.momentum)
    }

    #[test]
    fn halving_the_step_size_quarters_the_error() {
        let compute_error = |step_count| {
            let (position, momentum) = integrate_oscillator(1.0, 0.0, step_count);
            (position - 1f64.cos()).hypot(momentum + 1f64.sin())
        };
        assert!((compute_error(10) / compute_error(20) - 4.0).abs() < 0.05);
    }

    #[test]
    fn negating_the_momentum_retraces_the_trajectory() {
        let (position, momentum) = integrate_oscillator(0.3, 0.8, 5);
        let (position, momentum) = integrate_oscillator(position, -momentum, 5);
        assert!((position - 0.3).hypot(momentum + 0.8) < 1e-14);
    }
}
