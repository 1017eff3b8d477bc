//! Eight Hamiltonian chains that share a step size and a diagonal mass matrix.

use super::mass_matrix::VarianceAccumulator;
use super::potential::{PotentialEnergy, PotentialEvaluation};
use crate::factors::Factors;
use crate::mcmc::driver::ChainGroup;
use crate::mcmc::lane_factors::LaneFactors;
use crate::mcmc::leapfrog::{HamiltonianSystem, TARGET_ACCEPTANCE_RATE, integrate_leapfrog, sample_momenta};
use crate::mcmc::schedule::Schedule;
use crate::random::Rng;
use crate::simd::{LANES, SimdBlock};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use nmf_core::{Progress, Result};
use rand::RngExt;

/// The number of leapfrog steps that count as one sweep of a [`Schedule`].
pub const STEPS_PER_SWEEP: usize = 16;
/// A longer interval between two draws is divided into several trajectories.
const MAX_SWEEPS_PER_TRAJECTORY: usize = 32;
/// The intervals in which the mass matrix is estimated, as fractions of the warm-up.
const ADAPTATION_WINDOWS: [[f64; 2]; 2] = [[0.15, 0.4], [0.45, 0.8]];

/// The state and the tuning parameters of eight chains.
pub struct HmcChains<'a> {
    potential: &'a PotentialEnergy,
    position: Vec<SimdBlock>,
    /// The entries of U and V, and the gradient, at `position`.
    evaluation: PotentialEvaluation,
    /// The negative log-likelihood and the negative log prior density at `position`.
    potential_terms: [SimdBlock; 2],
    /// Each variable's estimated standard deviation, whose inverse square is its mass. Zero for a fixed variable.
    std_devs: Vec<f64>,
    step_size: f64,
    rng: Rng,
    progress: &'a dyn Progress,
}

impl<'a> HmcChains<'a> {
    /// Starts each variable uniformly within one conditional standard deviation of its value in `fit`. The fixed
    /// columns of U are not perturbed.
    pub fn from_fit(
        potential: &'a PotentialEnergy,
        fit: &Factors,
        mut rng: Rng,
        progress: &'a dyn Progress,
    ) -> Self {
        let mut position = Vec::new();
        let mut std_devs = Vec::new();
        for (index, &entry) in fit.u.iter().chain(fit.v.t()).enumerate() {
            let row = index / potential.rank;
            let is_fixed = potential.get_axis(row) == 0 && index % potential.rank < potential.fixed_count;
            let (z, std_dev) = potential.get_reparameterization(row).invert(entry, potential.units[index]);
            let std_dev = if is_fixed { 0.0 } else { std_dev };
            position.push(SimdBlock(std::array::from_fn(|_| z + std_dev * rng.random_range(-1.0..1.0))));
            std_devs.push(std_dev);
        }
        let evaluation = PotentialEvaluation { values: position.clone(), gradient: position.clone() };
        let potential_terms = Default::default();
        let mut chains = Self {
            potential,
            position,
            evaluation,
            potential_terms,
            std_devs,
            step_size: 0.1,
            rng,
            progress,
        };
        chains.evaluate_potential();
        chains
    }

    /// Each chain's negative log-likelihood, up to a constant.
    pub fn negative_log_likelihoods(&self) -> [f64; LANES] {
        self.potential_terms[0].0
    }

    /// Recomputes the entries, the gradient and the potential energy at the current position.
    fn evaluate_potential(&mut self) {
        dispatch!(Level::new(), simd => {
            self.potential.compute_gradient(simd, &self.position, &mut self.evaluation);
            self.potential_terms = self.potential.compute_energy(simd, &self.position, &self.evaluation.values);
        });
    }

    /// Makes one HMC transition: a trajectory of about `mean_step_count` leapfrog steps, and a Metropolis test in
    /// each lane. Returns the mean acceptance probability.
    fn run_transition(&mut self, mean_step_count: usize) -> Result<f64> {
        // Jitter prevents periodic trajectories, and lets a chain leave a region of high curvature.
        let step_size = self.step_size * self.rng.random_range(0.5..1.25);
        let step_count =
            self.rng.random_range(mean_step_count.div_ceil(2)..=mean_step_count + mean_step_count / 2);
        let momenta = sample_momenta(self.position.len(), &mut self.rng);
        let initial_position = self.position.clone();
        let initial_energy = self.compute_hamiltonian(&momenta);

        let progress = self.progress;
        let mut trajectory = HmcTrajectory { chains: self, momenta, step_size };
        dispatch!(Level::new(), simd => integrate_leapfrog(simd, &mut trajectory, step_count, || progress.check_cancelled()))?;
        let momenta = trajectory.momenta;
        self.potential_terms = dispatch!(Level::new(), simd => {
            self.potential.compute_energy(simd, &self.position, &self.evaluation.values)
        });
        let final_energy = self.compute_hamiltonian(&momenta);

        let mut mean_acceptance = 0.0;
        for lane in 0..LANES {
            let log_ratio = initial_energy[lane] - final_energy[lane];
            let probability = if final_energy[lane].is_finite() { log_ratio.exp().min(1.0) } else { 0.0 };
            mean_acceptance += probability / LANES as f64;
            if self.rng.random::<f64>() >= probability {
                for (z, initial_z) in self.position.iter_mut().zip(&initial_position) {
                    z.0[lane] = initial_z.0[lane];
                }
            }
        }
        self.evaluate_potential();
        Ok(mean_acceptance)
    }

    /// Computes the potential plus the kinetic energy of each chain.
    fn compute_hamiltonian(&self, momenta: &[SimdBlock]) -> [f64; LANES] {
        let [likelihood_term, prior_term] = &self.potential_terms;
        let potential_energy = std::array::from_fn(|lane| likelihood_term.0[lane] + prior_term.0[lane]);
        momenta.iter().fold(potential_energy, |sum, momentum| {
            std::array::from_fn(|lane| sum[lane] + momentum.0[lane].powi(2) / 2.0)
        })
    }

    /// Runs the schedule's warm-up. It adapts the step size after every trajectory, by stochastic approximation,
    /// and the mass matrix at the end of each adaptation window.
    pub fn warm_up(&mut self, schedule: Schedule) -> Result<()> {
        let (_, sweeps_per_trajectory) = divide_into_trajectories(schedule.thin);
        let trajectory_count = schedule.warmup.div_ceil(sweeps_per_trajectory);
        let full_step_count = sweeps_per_trajectory * STEPS_PER_SWEEP;
        let windows = ADAPTATION_WINDOWS
            .map(|window| window.map(|fraction| (fraction * trajectory_count as f64) as usize));
        let mut variances = VarianceAccumulator::default();
        // The number of trajectories since the mass matrix last changed.
        let mut iteration = 0.0f64;
        for index in 0..trajectory_count {
            self.progress.status(&|| format!("sampling: warm-up {} of {trajectory_count}", index + 1));
            iteration += 1.0;
            // The first trajectories after a change are short, as the step size may be far from its optimum.
            let step_count = if iteration <= 4.0 { full_step_count.div_ceil(4) } else { full_step_count };
            let acceptance = self.run_transition(step_count)?;
            self.step_size *= ((acceptance - TARGET_ACCEPTANCE_RATE) * 2.0 / iteration.sqrt()).exp();
            if let Some([_, end]) = windows.iter().find(|[start, end]| (*start..*end).contains(&index)) {
                variances.add_sample(self.potential, &self.position, &self.evaluation.values);
                if index + 1 == *end {
                    std::mem::take(&mut variances).update_std_devs(&mut self.std_devs);
                    iteration = 0.0;
                }
            }
        }
        Ok(())
    }
}

/// Returns the number of trajectories that cover `sweep_count` ≥ 1 sweeps, and the sweeps in each.
fn divide_into_trajectories(sweep_count: usize) -> (usize, usize) {
    let trajectory_count = sweep_count.div_ceil(MAX_SWEEPS_PER_TRAJECTORY);
    (trajectory_count, sweep_count.div_ceil(trajectory_count))
}

impl ChainGroup for HmcChains<'_> {
    fn advance(&mut self, sweep_count: usize) -> Result<()> {
        let (trajectory_count, sweeps_per_trajectory) = divide_into_trajectories(sweep_count);
        for _ in 0..trajectory_count {
            self.run_transition(sweeps_per_trajectory * STEPS_PER_SWEEP)?;
        }
        Ok(())
    }

    fn copy_factors(&self) -> LaneFactors {
        let &PotentialEnergy { rank, row_count, .. } = self.potential;
        let (u, v) = self.evaluation.values.split_at(row_count * rank);
        LaneFactors::from_rows([u, v], rank)
    }
}

/// The chains during one trajectory. Each momentum is scaled to unit variance.
struct HmcTrajectory<'chains, 'a> {
    chains: &'chains mut HmcChains<'a>,
    momenta: Vec<SimdBlock>,
    step_size: f64,
}

impl HamiltonianSystem for HmcTrajectory<'_, '_> {
    #[inline(always)]
    fn update_gradient<S: Simd>(&mut self, simd: S) {
        let HmcChains { potential, position, evaluation, .. } = self.chains;
        potential.compute_gradient(simd, position, evaluation);
    }

    #[simd]
    fn kick_and_drift<S: Simd>(&mut self, simd: S, kick_fraction: f64, drift_fraction: f64) {
        let HmcChains { position, evaluation, std_devs, .. } = self.chains;
        let kick_time = self.step_size * kick_fraction;
        let drift_time = self.step_size * drift_fraction;
        let variables = position.iter_mut().zip(&mut self.momenta).zip(&evaluation.gradient).zip(&*std_devs);
        for (((z, momentum), gradient), &std_dev) in variables.filter(|(_, std_dev)| **std_dev > 0.0) {
            let new_momentum = gradient.load(simd).mul_add(-kick_time * std_dev, momentum.load(simd));
            momentum.store(new_momentum);
            z.store(new_momentum.mul_add(drift_time * std_dev, z.load(simd)));
        }
    }
}
