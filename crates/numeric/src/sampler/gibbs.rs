//! Cemgil's (2009) Gibbs sweep on the summed counts, one chain at a time.

use super::posterior::Posterior;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY};
use crate::random::Rng;
use ndarray::Array2;
use rand::RngExt;
use rand_distr::{Binomial, Gamma};

/// The buffers of a Gibbs sweep, allocated once.
#[derive(Clone, Debug)]
pub(super) struct GibbsWorkspace {
    /// The sum of the latent counts assigned to each entry of U and of Vᵀ.
    latent_counts: [Vec<f64>; 2],
    /// For one cell, the cumulative sums of uᵢₖ vₖⱼ over k.
    cumulative_means: Vec<f64>,
}

/// Draws from Gamma(`shape`, `rate`), with [`MIN_ENTRY`] as a floor.
pub(super) fn sample_gamma(shape: f64, rate: f64, rng: &mut Rng) -> f64 {
    let distribution = Gamma::new(shape, 1.0).expect("shapes are positive");
    (rng.sample(distribution) / rate).max(MIN_ENTRY)
}

impl GibbsWorkspace {
    pub fn new(factors: &LaneFactors) -> Self {
        let latent_counts = factors.matrices.each_ref().map(|matrix| vec![0.0; matrix.entries.len()]);
        Self { latent_counts, cumulative_means: vec![0.0; factors.rank] }
    }

    /// Updates the chain in `lane` by data augmentation: splits each count multinomially among the
    /// components, then draws U and V from their gamma full conditionals.
    pub fn run_sweep(
        &mut self,
        factors: &mut LaneFactors,
        lane: usize,
        posterior: &Posterior,
        counts: &Array2<u64>,
        rng: &mut Rng,
    ) {
        let (rows, cols) = factors.shape();
        let rank = factors.rank;
        self.latent_counts.iter_mut().for_each(|counts| counts.fill(0.0));
        for ((i, j), &count) in counts.indexed_iter().filter(|&(_, &count)| count > 0) {
            let component_mean = |k| factors.get_u_entry(lane, i, k) * factors.get_v_entry(lane, k, j);
            let mut sum = 0.0;
            for (k, cumulative_mean) in self.cumulative_means.iter_mut().enumerate() {
                sum += component_mean(k);
                *cumulative_mean = sum;
            }
            // A multinomial draw, as a sequence of conditional binomials.
            let mut remaining_count = count;
            for k in (0..rank).rev() {
                let binomial = Binomial::new(remaining_count, component_mean(k) / self.cumulative_means[k])
                    .expect("a fraction of a sum is in [0, 1]");
                let latent_count = if k == 0 { remaining_count } else { rng.sample(binomial) };
                self.latent_counts[0][k * rows + i] += latent_count as f64;
                self.latent_counts[1][k * cols + j] += latent_count as f64;
                remaining_count -= latent_count;
                if remaining_count == 0 {
                    break;
                }
            }
        }
        for (axis, latent_counts) in self.latent_counts.iter().enumerate() {
            let (own, other) = factors.split_by_axis(axis);
            let prior = posterior.prior.for_axis(axis);
            for (k, latent_counts) in latent_counts.chunks_exact(own.length).enumerate() {
                let rate = prior.rate
                    + posterior.n * other.component(k).iter().map(|entry| entry.0[lane]).sum::<f64>();
                for (entry, count) in own.component_mut(k).iter_mut().zip(latent_counts) {
                    entry.0[lane] = sample_gamma(prior.shape + count, rate, rng);
                }
            }
        }
    }
}
