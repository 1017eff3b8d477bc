//! The pilot run, which chooses the tempering schedule and tunes the kernels of each step.

use super::contraction::ContractionWorkspace;
use super::flow::TransportMap;
use super::hamiltonian::HmcKernel;
use super::population::{ParticlePopulation, TRAJECTORIES_PER_SWEEP};
use super::tempering::TemperingStep;
use crate::random::create_rng;
use crate::sampler::{Posterior, TemperedTarget};
use ndarray::{Array2, Axis};
use nmf_core::{Progress, Result};
use statrs::statistics::Statistics;

/// The minimum width of a step in ln exposure. Without it, a few outlying particles could stall the schedule.
const MIN_LOG_WIDTH: f64 = 0.02;
const MAX_LOG_WIDTH: f64 = 0.5;
/// The standard deviation of the log weights that the first step aims for.
const FIRST_STEP_STD_DEV: f64 = 0.7;
/// The number of groups of eight particles in the pilot.
const PILOT_GROUP_COUNT: usize = 2;
/// The number of rejuvenations over which each step's weight variance is measured.
const TUNING_ITERATION_COUNT: usize = 8;
/// A transport map costs H² per cell and a sweep costs H, so higher ranks do without the map.
const MAX_TRANSPORT_RANK: usize = 32;
/// The cost of reweighting in one iteration, in sweeps.
const REWEIGHTING_COST: f64 = 0.2;
/// The cost of the transport map in one iteration, in sweeps.
const TRANSPORT_COST: f64 = 0.6;
/// With more counts per parameter, the posterior is too ill-conditioned for HMC.
const MAX_HMC_COUNTS_PER_PARAMETER: f64 = 100.0;

/// Runs a pilot population from the prior and returns its tuned tempering steps. The exposure is the tempered sample
/// size, which starts at 0. Each of the increasing `output_exposures` is the end of a step, with intermediate steps
/// added adaptively. Fails if `progress` is cancelled.
pub(super) fn build_schedule(
    posterior: &Posterior,
    output_exposures: &[f64],
    seed: u64,
    progress: &dyn Progress,
) -> Result<Vec<TemperingStep>> {
    let mut population =
        ParticlePopulation::from_prior(posterior, PILOT_GROUP_COUNT, create_rng(seed, "smc pilot", &[]));
    let mut schedule = Vec::<TemperingStep>::new();
    let mut workspace = ContractionWorkspace::default();
    for &output_exposure in output_exposures {
        while population.exposure < output_exposure {
            progress.status(&|| {
                format!("free energy: pilot run, at n = {:.1e} of {:.1e}", population.exposure, posterior.n())
            });
            // The previous step's kernels and variance are the initial guess for this one.
            let previous = schedule.last().filter(|step| step.start_exposure > 0.0);
            let mut step = create_next_step(posterior, &population, previous, output_exposure);
            let transport_map = previous.and_then(|step| step.transport_map.as_ref());
            let iteration_count =
                previous.map_or(4.0, |step| 3.0 * step.variance_coefficient.sqrt()).clamp(4.0, 64.0) as usize;
            for iteration in 1..=iteration_count {
                progress.check_cancelled()?;
                let exposure = step.interpolate_exposure(iteration as f64 / iteration_count as f64);
                population.increase_exposure(exposure, transport_map, &mut workspace);
                let target = TemperedTarget::new(posterior, exposure, &population.compute_mean_product());
                rejuvenate_and_adapt(&mut step, &mut population, &target);
            }
            tune_step(&mut step, posterior, &mut population, progress)?;
            schedule.push(step);
        }
    }
    Ok(schedule)
}

/// Creates an untuned step from `population.exposure` to at most `max_exposure`. With σ the standard deviation of the
/// particles' log-likelihoods, a step from 0 ends at `FIRST_STEP_STD_DEV` / σ. A later step's width in ln exposure is
/// proportional to 1/(exposure · σ), clamped to `MIN_LOG_WIDTH..=MAX_LOG_WIDTH`. A later step also gets an HMC kernel
/// below `MAX_HMC_COUNTS_PER_PARAMETER`, with the step size of `previous` if that has one.
fn create_next_step(
    posterior: &Posterior,
    population: &ParticlePopulation,
    previous: Option<&TemperingStep>,
    max_exposure: f64,
) -> TemperingStep {
    let (rows, cols) = posterior.shape();
    let parameter_count = ((rows + cols) * posterior.rank()) as f64;
    let start_exposure = population.exposure;
    let std_dev = (&population.log_likelihoods).std_dev();
    let end_exposure = if start_exposure > 0.0 {
        // The standard deviation of a regular model's log weights over the widest step. A larger one means that
        // the posterior is changing shape.
        let regular_std_dev = FIRST_STEP_STD_DEV + MAX_LOG_WIDTH * (parameter_count / 2.0).sqrt();
        let log_width = (regular_std_dev / (start_exposure * std_dev)).max(MIN_LOG_WIDTH);
        start_exposure * log_width.min(MAX_LOG_WIDTH).exp()
    } else {
        (FIRST_STEP_STD_DEV / std_dev).max(1e-300)
    };
    let mean_product = population.compute_mean_product();
    let has_few_counts = start_exposure * mean_product.sum() < MAX_HMC_COUNTS_PER_PARAMETER * parameter_count;
    let hmc_kernel = (start_exposure > 0.0 && has_few_counts).then(|| HmcKernel {
        max_component_sums: compute_max_component_sums(population),
        step_size: previous.and_then(|step| step.hmc_kernel).map_or(0.3, |kernel| kernel.step_size),
    });
    TemperingStep {
        start_exposure,
        end_exposure: end_exposure.min(max_exposure),
        expansion_points: [mean_product.clone(), mean_product],
        transport_map: None,
        hmc_kernel,
        iteration_cost: 0.0,
        variance_coefficient: 0.0,
    }
}

/// Rejuvenates the particles once. If `step` has an HMC kernel, adapts its step size to their acceptance rate.
fn rejuvenate_and_adapt(
    step: &mut TemperingStep,
    population: &mut ParticlePopulation,
    target: &TemperedTarget,
) {
    let acceptance_rate = population.rejuvenate_particles(target, step.hmc_kernel);
    if let Some(kernel) = &mut step.hmc_kernel {
        kernel.adapt_step_size(acceptance_rate);
    }
}

/// Sets the cost, the weight variance and the last expansion point of `step`, by rejuvenating `population` at its
/// end exposure. Gives `step` a transport map if that lowers the product of cost and variance.
fn tune_step(
    step: &mut TemperingStep,
    posterior: &Posterior,
    population: &mut ParticlePopulation,
    progress: &dyn Progress,
) -> Result<()> {
    let exposure = step.end_exposure;
    let expansion_point = population.compute_mean_product();
    let target = TemperedTarget::new(posterior, exposure, &expansion_point);
    step.expansion_points[1].assign(&expansion_point);

    // With less than one count per row or column, the likelihood is far from Gaussian.
    let (rows, cols) = posterior.shape();
    let is_near_gaussian = exposure * expansion_point.sum() > rows.min(cols) as f64;
    let can_transport =
        step.start_exposure > 0.0 && is_near_gaussian && posterior.rank() <= MAX_TRANSPORT_RANK;
    let mut transport_map = can_transport.then(|| {
        TransportMap::new(posterior, exposure, &expansion_point, compute_mean_squared_norms(population))
    });

    let mut workspace = ContractionWorkspace::default();
    let mut log_likelihoods = Vec::new();
    let mut sensitivities = Vec::new();
    for _ in 0..TUNING_ITERATION_COUNT {
        progress.check_cancelled()?;
        rejuvenate_and_adapt(step, population, &target);
        log_likelihoods.extend(population.log_likelihoods.iter().map(|value| value * exposure));
        if let Some(transport_map) = &transport_map {
            for factors in population.iter_groups() {
                sensitivities.extend(transport_map.measure_sensitivities(posterior, factors, &mut workspace));
            }
        }
    }

    let trajectory_cost = HmcKernel::estimate_nanoseconds(posterior.shape(), posterior.rank())
        / posterior.estimate_sweep_nanoseconds() as f64;
    let rejuvenation_cost =
        step.hmc_kernel.map_or(1.0, |_| trajectory_cost + 1.0 / TRAJECTORIES_PER_SWEEP as f64);
    let mut cost = rejuvenation_cost + REWEIGHTING_COST;
    let mut variance = log_likelihoods.variance();
    if let Some(residual_variance) = transport_map.as_mut().and_then(|map| map.fit_rates(&sensitivities))
        && residual_variance * (cost + TRANSPORT_COST) < variance * cost
    {
        step.transport_map = transport_map;
        cost += TRANSPORT_COST;
        variance = residual_variance;
    }
    step.iteration_cost = cost;
    // Successive sweeps are correlated, which about doubles the variance.
    step.variance_coefficient = 2.0 * variance * step.compute_log_width().powi(2);
    Ok(())
}

/// Computes the means of ‖U‖² and ‖V‖² over the particles.
fn compute_mean_squared_norms(population: &ParticlePopulation) -> [f64; 2] {
    let particle_count = population.log_weights.len() as f64;
    population.iter_particles().fold([0.0; 2], |[u_mean, v_mean], (u, v)| {
        [u_mean + u.pow2().sum() / particle_count, v_mean + v.pow2().sum() / particle_count]
    })
}

/// Computes the largest column sum of U and the largest row sum of V, each averaged over the particles.
fn compute_max_component_sums(population: &ParticlePopulation) -> [f64; 2] {
    let max_sum = |factor: Array2<f64>, axis| Statistics::max(factor.sum_axis(Axis(axis)));
    let (u_sums, v_sums): (Vec<_>, Vec<_>) =
        population.iter_particles().map(|(u, v)| (max_sum(u, 0), max_sum(v, 1))).unzip();
    [u_sums.mean(), v_sums.mean()]
}
