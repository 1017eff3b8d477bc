//! Estimation of the diagonal mass matrix from the variance between chains.

use super::potential::PotentialEnergy;
use crate::simd::{LANES, SimdBlock};
use fearless_simd::{Level, dispatch};

/// Each variable's variance between the eight chains, summed over trajectories.
///
/// The scale symmetry uₖ → c uₖ, vₖ → vₖ / c is removed first. Otherwise the variance of a large entry would be far
/// above its conditional variance.
#[derive(Default)]
pub struct VarianceAccumulator {
    variance_sums: Vec<f64>,
    sample_count: f64,
}

impl VarianceAccumulator {
    /// Adds each variable's variance between the chains at `position`, where the entries of U and V are `values`.
    pub fn add_sample(&mut self, potential: &PotentialEnergy, position: &[SimdBlock], values: &[SimdBlock]) {
        let [u_sums, _] = dispatch!(Level::new(), simd => potential.sum_components(simd, values));
        // For U and for V, the multiplier of z that gives a component the same Σuₖ in every chain.
        let multipliers = [(0, -1.0), (potential.row_count, 1.0)].map(|(first_row, sign)| {
            let exponent = sign / potential.get_reparameterization(first_row).power();
            let compute_multiplier = |(k, sum): (usize, &SimdBlock)| {
                if k < potential.fixed_count {
                    return [1.0; LANES];
                }
                let log_sums = sum.0.map(f64::ln);
                let mean = log_sums.iter().sum::<f64>() / LANES as f64;
                log_sums.map(|log_sum| ((log_sum - mean) * exponent).exp())
            };
            Vec::from_iter(u_sums.iter().enumerate().map(compute_multiplier))
        });
        self.variance_sums.resize(position.len(), 0.0);
        self.sample_count += 1.0;
        for (index, (variance_sum, z)) in self.variance_sums.iter_mut().zip(position).enumerate() {
            let row = index / potential.rank;
            let multiplier = &multipliers[potential.get_axis(row)][index % potential.rank];
            let reparameterization = potential.get_reparameterization(row);
            let rescaled: [f64; LANES] =
                std::array::from_fn(|lane| reparameterization.rescale(z.0[lane], multiplier[lane]));
            let mean = rescaled.iter().sum::<f64>() / LANES as f64;
            *variance_sum += rescaled.iter().map(|z| (z - mean).powi(2)).sum::<f64>() / (LANES - 1) as f64;
        }
    }

    /// Replaces each non-zero standard deviation by its new estimate. The old value counts as one more sample.
    pub fn update_std_devs(self, std_devs: &mut [f64]) {
        for (std_dev, sum) in
            std_devs.iter_mut().zip(self.variance_sums).filter(|(std_dev, _)| **std_dev > 0.0)
        {
            *std_dev = ((sum + std_dev.powi(2)) / (self.sample_count + 1.0)).sqrt();
        }
    }
}
