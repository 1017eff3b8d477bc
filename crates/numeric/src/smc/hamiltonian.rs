//! The Hamiltonian Monte Carlo kernel for the exposures at which components emerge from the noise.
//!
//! At those exposures the slowly mixing directions move U and V together, so updates of one factor at a time only
//! diffuse along them. A gradient costs a small fraction of a sweep, and a few dozen leapfrog steps cross such a
//! direction. An entry y² is represented by the position y − c/y: the Poisson information about y is nearly
//! constant, and the barrier c > 0 maps y > 0 onto the real line.

use super::contraction::positive_root;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY};
use crate::mcmc::leapfrog::{HamiltonianSystem, TARGET_ACCEPTANCE_RATE, integrate_leapfrog, sample_momenta};
use crate::prior::Gamma;
use crate::random::Rng;
use crate::sampler::Posterior;
use crate::simd::{LANES, Lanes, LogProduct, SimdBlock};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array2;
use rand::RngExt;
use std::convert::Infallible;

/// The number of leapfrog steps in a trajectory.
const LEAPFROG_STEP_COUNT: usize = 12;

/// The tuning parameters of the trajectories in one tempering step.
#[derive(Clone, Copy)]
pub(super) struct HmcKernel {
    /// The largest component sum of U, and of V. Each determines the Fisher information about the other factor.
    pub max_component_sums: [f64; 2],
    /// The mean leapfrog step size.
    pub step_size: f64,
}

impl HmcKernel {
    /// Estimates the nanoseconds that one trajectory of eight particles takes.
    pub fn estimate_nanoseconds((rows, cols): (usize, usize), rank: usize) -> f64 {
        (LEAPFROG_STEP_COUNT * (rows * cols * (rank + 3) + (rows + cols) * rank * 16)) as f64 * 0.5
    }

    /// Raises the step size if `acceptance_rate` is above its target, and lowers it otherwise.
    pub fn adapt_step_size(&mut self, acceptance_rate: f64) {
        let multiplier = (0.5 * (acceptance_rate - TARGET_ACCEPTANCE_RATE)).exp();
        self.step_size = (self.step_size * multiplier).clamp(0.01, 1.5);
    }

    /// Makes one HMC transition of the eight particles in `factors`, on the Poisson posterior of `exposure`
    /// matrices, and updates their `log_likelihoods`. Returns the fraction that passed the Metropolis test.
    pub fn run_transition(
        self,
        posterior: &Posterior,
        exposure: f64,
        factors: &mut LaneFactors,
        log_likelihoods: &mut [f64],
        rng: &mut Rng,
    ) -> f64 {
        let mut proposed = factors.clone();
        let entries = proposed.entries_mut();
        let states = [0, 1].map(|axis| {
            let prior = posterior.prior().for_axis(axis);
            let std_dev = 0.5 / (prior.rate + exposure * self.max_component_sums[1 - axis]).sqrt();
            FactorPhaseState::new(prior, std_dev, sample_momenta(entries[axis].len(), rng))
        });
        // The step size is jittered, so that no particle is stuck where the mean step size is too large.
        let step_sizes = SimdBlock(std::array::from_fn(|_| self.step_size * rng.random_range(0.6..1.4)));
        let data = posterior.data();
        let mean_gradients = vec![[SimdBlock::default(); 4]; data.ncols()];
        let mut trajectory =
            ParticleTrajectory { states, entries, data, exposure, step_sizes, mean_gradients };
        let log_density_changes = dispatch!(Level::new(), simd => trajectory.integrate(simd));

        let new_log_likelihoods = posterior.compute_log_ratio(&proposed, data);
        let mut accepted_count = 0.0;
        for (lane, log_likelihood) in log_likelihoods.iter_mut().enumerate() {
            let log_ratio =
                log_density_changes.0[lane] + exposure * (new_log_likelihoods[lane] - *log_likelihood);
            if rng.random::<f64>().ln() < log_ratio {
                factors.copy_lane(lane, &proposed, lane);
                *log_likelihood = new_log_likelihoods[lane];
                accepted_count += 1.0;
            }
        }
        accepted_count / LANES as f64
    }
}

/// Eight particles during one trajectory.
struct ParticleTrajectory<'a> {
    states: [FactorPhaseState; 2],
    /// The entries of U and Vᵀ, which follow the positions.
    entries: [&'a mut [SimdBlock]; 2],
    data: &'a Array2<f64>,
    exposure: f64,
    step_sizes: SimdBlock,
    /// A buffer for [`accumulate_gradients`].
    mean_gradients: Vec<[SimdBlock; 4]>,
}

impl ParticleTrajectory<'_> {
    /// Integrates the trajectory, and returns the change in the joint log density, without the likelihood's term.
    #[simd]
    fn integrate<S: Simd>(&mut self, simd: S) -> SimdBlock {
        for (state, entries) in self.states.iter_mut().zip(&self.entries) {
            state.set_positions(simd, entries);
        }
        let initial_log_density = self.compute_log_density(simd);
        self.update_gradient(simd);
        let Ok(()) = integrate_leapfrog(simd, self, LEAPFROG_STEP_COUNT, || Ok::<_, Infallible>(()));
        SimdBlock((self.compute_log_density(simd) - initial_log_density).to_array())
    }

    /// Computes the log density of both factors' momenta and positions under the prior, up to a constant.
    #[inline(always)]
    fn compute_log_density<S: Simd>(&self, simd: S) -> Lanes<S> {
        self.states[0].compute_log_density(simd) + self.states[1].compute_log_density(simd)
    }
}

impl HamiltonianSystem for ParticleTrajectory<'_> {
    #[simd]
    fn update_gradient<S: Simd>(&mut self, simd: S) {
        let Self { states: [u, v], entries, data, mean_gradients, .. } = self;
        v.gradients.fill(SimdBlock::default());
        // Rows are processed four at a time, so that they share the loads of V.
        let blocked_row_count = data.nrows() / 4 * 4;
        for row in (0..blocked_row_count).step_by(4) {
            accumulate_gradients::<S, 4>(
                simd,
                row,
                entries,
                data,
                mean_gradients,
                [&mut u.gradients, &mut v.gradients],
            );
        }
        for row in blocked_row_count..data.nrows() {
            accumulate_gradients::<S, 1>(
                simd,
                row,
                entries,
                data,
                mean_gradients,
                [&mut u.gradients, &mut v.gradients],
            );
        }
    }

    #[inline(always)]
    fn kick_and_drift<S: Simd>(&mut self, simd: S, kick_fraction: f64, drift_fraction: f64) {
        let step_sizes = self.step_sizes.load(simd);
        for (state, entries) in self.states.iter_mut().zip(&mut self.entries) {
            state.update_momenta(self.exposure, step_sizes * kick_fraction);
            if drift_fraction > 0.0 {
                state.update_positions(entries, step_sizes * drift_fraction);
            }
        }
    }
}

/// The positions and momenta of one factor.
struct FactorPhaseState {
    prior: Gamma,
    /// The posterior standard deviation of y where the data are most informative. Its inverse square is the mass.
    std_dev: f64,
    /// The constant c in the position y − c/y.
    barrier: f64,
    positions: Vec<SimdBlock>,
    momenta: Vec<SimdBlock>,
    /// The square root y of each entry.
    roots: Vec<SimdBlock>,
    /// The gradient of one matrix's log-likelihood with respect to the entries.
    gradients: Vec<SimdBlock>,
}

impl FactorPhaseState {
    /// Creates the state with these `momenta`. The positions are zero until `set_positions` is called.
    fn new(prior: Gamma, std_dev: f64, momenta: Vec<SimdBlock>) -> Self {
        let [positions, roots, gradients] =
            std::array::from_fn(|_| vec![SimdBlock::default(); momenta.len()]);
        Self { prior, std_dev, barrier: 2.0 * std_dev * std_dev, positions, momenta, roots, gradients }
    }

    /// Sets the roots and the positions that correspond to `entries`.
    #[inline(always)]
    fn set_positions<S: Simd>(&mut self, simd: S, entries: &[SimdBlock]) {
        for ((position, root), entry) in self.positions.iter_mut().zip(&mut self.roots).zip(entries) {
            root.store(entry.load(simd).sqrt());
            position.store(root.load(simd) - root.load(simd).recip() * self.barrier);
        }
    }

    /// Computes the log density of the momenta and of the positions under the prior, up to a constant. The prior
    /// density of a position is y^(2φ − 1) e^(−θy²) · y²/(y² + c).
    #[inline(always)]
    fn compute_log_density<S: Simd>(&self, simd: S) -> Lanes<S> {
        let mut root_product = LogProduct::one(simd);
        let mut denominator_product = LogProduct::one(simd);
        let mut energy = Lanes::splat(simd, 0.0);
        for (root, momentum) in self.roots.iter().zip(&self.momenta) {
            let root = root.load(simd);
            let momentum = momentum.load(simd);
            root_product.multiply(root);
            denominator_product.multiply(root.mul_add(root, self.barrier));
            energy += (root * root).mul_add(self.prior.rate, momentum * momentum * 0.5);
        }
        root_product.ln() * (2.0 * self.prior.shape + 1.0) - denominator_product.ln() - energy
    }

    /// Adds `time` times the gradient of the log posterior density to the momenta.
    #[inline(always)]
    fn update_momenta<S: Simd>(&mut self, exposure: f64, time: Lanes<S>) {
        let simd = time.simd;
        let Gamma { shape, rate } = self.prior;
        let scaled_time = time * (2.0 * self.std_dev);
        for ((momentum, root), gradient) in self.momenta.iter_mut().zip(&self.roots).zip(&self.gradients) {
            let root = root.load(simd);
            let inverse = root.mul_add(root, self.barrier).recip();
            // The derivative with respect to ln y², which changes by 2y/(y² + c) per unit of position.
            let log_gradient =
                (root * root).mul_add(gradient.load(simd).mul_sub(exposure, rate) - inverse, shape + 0.5);
            momentum.store((log_gradient * root * inverse).mul_add(scaled_time, momentum.load(simd)));
        }
    }

    /// Adds `time` times the velocity to the positions, and updates `entries`. An underflowed entry is unchanged.
    #[inline(always)]
    fn update_positions<S: Simd>(&mut self, entries: &mut [SimdBlock], time: Lanes<S>) {
        let simd = time.simd;
        let scaled_time = time * self.std_dev;
        let barrier = Lanes::splat(simd, self.barrier);
        for (((position, root), entry), momentum) in
            self.positions.iter_mut().zip(&mut self.roots).zip(entries).zip(&self.momenta)
        {
            position.store(momentum.load(simd).mul_add(scaled_time, position.load(simd)));
            let new_root = positive_root(position.load(simd), barrier);
            root.store(new_root);
            let old_entry = entry.load(simd);
            entry.store(old_entry.simd_gt(MIN_ENTRY).select((new_root * new_root).max(MIN_ENTRY), old_entry));
        }
    }
}

/// Sets the Poisson log-likelihood gradient of the `ROWS` rows of U from `first_row` on, and adds these rows' terms
/// to the gradient of V. `mean_gradients` receives the derivative x/μ − 1 with respect to each of their means μ.
#[inline(always)]
fn accumulate_gradients<S: Simd, const ROWS: usize>(
    simd: S,
    first_row: usize,
    [u, v]: &[&mut [SimdBlock]; 2],
    data: &Array2<f64>,
    mean_gradients: &mut [[SimdBlock; 4]],
    [u_gradients, v_gradients]: [&mut [SimdBlock]; 2],
) {
    let (rows, cols) = data.dim();
    let zero = Lanes::splat(simd, 0.0);
    let data = &data.as_slice().expect("row-major")[first_row * cols..][..ROWS * cols];
    let rank = u.len() / rows;
    for (j, mean_gradients) in mean_gradients.iter_mut().enumerate() {
        let mut means = [zero; ROWS];
        for k in 0..rank {
            let u = &u[k * rows + first_row..][..ROWS];
            let v = v[k * cols + j].load(simd);
            for row in 0..ROWS {
                means[row] = u[row].load(simd).mul_add(v, means[row]);
            }
        }
        for row in 0..ROWS {
            mean_gradients[row].store(Lanes::splat(simd, data[row * cols + j]) / means[row] - 1.0);
        }
    }
    for k in 0..rank {
        let u = &u[k * rows + first_row..][..ROWS];
        let mut sums = [zero; ROWS];
        for ((gradient, v), mean_gradients) in
            v_gradients[k * cols..].iter_mut().zip(&v[k * cols..]).zip(&*mean_gradients)
        {
            let mut total = gradient.load(simd);
            for row in 0..ROWS {
                sums[row] = mean_gradients[row].load(simd).mul_add(v.load(simd), sums[row]);
                total = mean_gradients[row].load(simd).mul_add(u[row].load(simd), total);
            }
            gradient.store(total);
        }
        for row in 0..ROWS {
            u_gradients[k * rows + first_row + row].store(sums[row]);
        }
    }
}
