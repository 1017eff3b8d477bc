//! One step of the tempering schedule, which takes the particles from one exposure to the next.

use super::contraction::ContractionWorkspace;
use super::flow::TransportMap;
use super::hamiltonian::HmcKernel;
use super::population::ParticlePopulation;
use crate::sampler::{Posterior, TemperedTarget};
use ndarray::{Array2, Zip};
use nmf_core::{Progress, Result};

/// The maximum change in ln exposure over which the same proposals are used.
const STAGE_WIDTH: f64 = 0.13;

/// An interval of exposures, with the kernels that the pilot run tuned for it.
///
/// It is divided into stages, which each refit the proposals. A stage is divided into iterations, which each
/// reweight and rejuvenate the particles once.
pub(super) struct TemperingStep {
    pub start_exposure: f64,
    pub end_exposure: f64,
    /// The pilot's mean UV at the start and at the end.
    pub expansion_points: [Array2<f64>; 2],
    pub transport_map: Option<TransportMap>,
    pub hmc_kernel: Option<HmcKernel>,
    /// The cost of one iteration, in sweeps.
    pub iteration_cost: f64,
    /// The variance that this step adds to a particle's log weight, times the number of iterations.
    pub variance_coefficient: f64,
}

impl TemperingStep {
    /// Returns the change in ln exposure, or 1 for the first step, which starts from exposure 0.
    pub fn compute_log_width(&self) -> f64 {
        if self.start_exposure > 0.0 { (self.end_exposure / self.start_exposure).ln() } else { 1.0 }
    }

    /// Returns the exposure after `fraction` of the step. The first step is linear, and the others geometric.
    pub fn interpolate_exposure(&self, fraction: f64) -> f64 {
        if self.start_exposure > 0.0 {
            self.end_exposure * ((fraction - 1.0) * self.compute_log_width()).exp()
        } else {
            self.end_exposure * fraction
        }
    }

    /// Returns the number of stages. Each takes at least one iteration.
    pub fn count_stages(&self) -> usize {
        (self.compute_log_width() / STAGE_WIDTH).ceil().max(1.0) as usize
    }

    /// Takes `population` from the start exposure to the end exposure.
    pub fn advance_population(
        &self,
        posterior: &Posterior,
        population: &mut ParticlePopulation,
        iterations_per_stage: usize,
        progress: &dyn Progress,
    ) -> Result<()> {
        let stage_count = self.count_stages();
        let iteration_count = stage_count * iterations_per_stage;
        let mut workspace = ContractionWorkspace::default();
        for stage in 0..stage_count {
            let midpoint = (stage as f64 + 0.5) / stage_count as f64;
            let expansion_point = Zip::from(&self.expansion_points[0])
                .and(&self.expansion_points[1])
                .map_collect(|start, end| start + midpoint * (end - start));
            let mut target =
                TemperedTarget::new(posterior, self.interpolate_exposure(midpoint), &expansion_point);
            for iteration in stage * iterations_per_stage + 1..=(stage + 1) * iterations_per_stage {
                progress.check_cancelled()?;
                let exposure = self.interpolate_exposure(iteration as f64 / iteration_count as f64);
                population.increase_exposure(exposure, self.transport_map.as_ref(), &mut workspace);
                target.set_exposure(exposure);
                population.rejuvenate_particles(&target, self.hmc_kernel);
            }
        }
        Ok(())
    }
}
