//! A population of weighted particles, and the three SMC operations: reweighting, resampling and rejuvenation.

use super::contraction::ContractionWorkspace;
use super::flow::TransportMap;
use super::hamiltonian::HmcKernel;
use crate::random::Rng;
use crate::sampler::{GibbsChains, LaneFactors, Posterior, TemperedTarget};
use crate::simd::LANES;
use crate::statistics::ln_mean_exp;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};

/// HMC barely moves tiny entries and redundant components, so a Gibbs sweep precedes one trajectory in this many.
pub(super) const TRAJECTORIES_PER_SWEEP: usize = 6;

/// Weighted particles that approximate the posterior at `exposure`.
pub(super) struct ParticlePopulation<'a> {
    posterior: &'a Posterior,
    /// The number of calls of [`Self::rejuvenate_particles`] so far.
    rejuvenation_count: usize,
    /// Groups of eight particles.
    groups: Vec<GibbsChains>,
    /// Each particle's log-likelihood for one matrix, minus that of the reference means.
    pub log_likelihoods: Vec<f64>,
    /// Unnormalised log weights. The mean weight estimates the evidence at `exposure`, relative to the likelihood
    /// of the reference means.
    pub log_weights: Vec<f64>,
    pub exposure: f64,
    rng: Rng,
}

impl<'a> ParticlePopulation<'a> {
    /// Draws `group_count` groups of equally weighted particles from the prior, which is exposure 0.
    pub fn from_prior(posterior: &'a Posterior, group_count: usize, mut rng: Rng) -> Self {
        let groups =
            (0..group_count).map(|_| GibbsChains::from_prior(posterior, Rng::from_rng(&mut rng))).collect();
        let mut population = Self {
            posterior,
            rejuvenation_count: 0,
            groups,
            log_likelihoods: Vec::new(),
            log_weights: vec![0.0; group_count * LANES],
            exposure: 0.0,
            rng,
        };
        population.update_log_likelihoods();
        population
    }

    /// Iterates over the factors of each group of eight particles.
    pub fn iter_groups(&self) -> impl Iterator<Item = &LaneFactors> {
        self.groups.iter().map(|group| &group.factors)
    }

    /// Iterates over copies of each particle's U and V.
    pub fn iter_particles(&self) -> impl Iterator<Item = (Array2<f64>, Array2<f64>)> {
        self.iter_groups().flat_map(|factors| (0..LANES).map(|lane| factors.extract_lane(lane)))
    }

    /// Computes the unweighted mean of UV over the particles.
    pub fn compute_mean_product(&self) -> Array2<f64> {
        let group_means = self.groups.iter().map(GibbsChains::compute_mean_product);
        group_means.reduce(|a, b| a + b).expect("a population has at least one group")
            / self.groups.len() as f64
    }

    fn update_log_likelihoods(&mut self) {
        let posterior = self.posterior;
        self.log_likelihoods = self
            .iter_groups()
            .flat_map(|factors| posterior.compute_log_ratio(factors, posterior.data()))
            .collect();
    }

    /// Moves every particle by an MCMC kernel that leaves `target` invariant: a Gibbs sweep or, with `hmc_kernel`,
    /// an HMC transition and an occasional sweep. Returns the HMC acceptance rate, or 0 without HMC.
    pub fn rejuvenate_particles(&mut self, target: &TemperedTarget, hmc_kernel: Option<HmcKernel>) -> f64 {
        self.rejuvenation_count += 1;
        if hmc_kernel.is_none() || self.rejuvenation_count.is_multiple_of(TRAJECTORIES_PER_SWEEP) {
            self.groups.iter_mut().for_each(|group| group.run_sweep(target));
            self.update_log_likelihoods();
        }
        let Some(kernel) = hmc_kernel else { return 0.0 };
        let mut acceptance_sum = 0.0;
        for (group, log_likelihoods) in
            self.groups.iter_mut().zip(self.log_likelihoods.chunks_exact_mut(LANES))
        {
            acceptance_sum += kernel.run_transition(
                self.posterior,
                self.exposure,
                &mut group.factors,
                log_likelihoods,
                &mut self.rng,
            );
        }
        acceptance_sum / self.groups.len() as f64
    }

    /// Raises the exposure: moves the particles by `transport_map` if there is one, multiplies their weights by the
    /// incremental importance weights, and resamples if necessary.
    pub fn increase_exposure(
        &mut self,
        exposure: f64,
        transport_map: Option<&TransportMap>,
        workspace: &mut ContractionWorkspace,
    ) {
        let old_exposure = self.exposure;
        let old_log_likelihoods = self.log_likelihoods.clone();
        if let Some(transport_map) = transport_map {
            let log_step = (exposure / old_exposure).ln();
            let increments = self.groups.iter_mut().flat_map(|group| {
                transport_map.transport_particles(&mut group.factors, old_exposure, log_step, workspace)
            });
            for (log_weight, increment) in self.log_weights.iter_mut().zip(increments) {
                *log_weight += increment;
            }
            self.update_log_likelihoods();
        }
        for ((log_weight, old), new) in
            self.log_weights.iter_mut().zip(old_log_likelihoods).zip(&self.log_likelihoods)
        {
            *log_weight += (exposure - old_exposure) * old + exposure * (new - old);
        }
        self.exposure = exposure;
        self.resample_if_degenerate();
    }

    /// Applies systematic resampling when the effective sample size is at most half the particle count.
    fn resample_if_degenerate(&mut self) {
        let particle_count = self.log_weights.len();
        let log_mean_weight = ln_mean_exp(&self.log_weights);
        // These have mean 1, so the effective sample size is particle_count² / Σ weight².
        let weights: Vec<f64> =
            self.log_weights.iter().map(|log_weight| (log_weight - log_mean_weight).exp()).collect();
        if weights.iter().map(|weight| weight * weight).sum::<f64>() < 2.0 * particle_count as f64 {
            return;
        }
        let parents: Vec<_> = self.iter_groups().cloned().collect();
        let offset = self.rng.random::<f64>();
        let mut parent = 0;
        let mut cumulative_weight = weights[0];
        for child in 0..particle_count {
            while cumulative_weight < child as f64 + offset && parent + 1 < particle_count {
                parent += 1;
                cumulative_weight += weights[parent];
            }
            let child_group = &mut self.groups[child / LANES].factors;
            child_group.copy_lane(child % LANES, &parents[parent / LANES], parent % LANES);
        }
        self.log_weights.fill(log_mean_weight);
        self.update_log_likelihoods();
    }
}
