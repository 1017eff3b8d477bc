//! The recorded output of an MCMC run.

use super::lane_factors::LaneFactors;
use crate::diagnostics::Diagnostics;
use crate::factors::Factors;
use crate::simd::LANES;
use ndarray::Array2;

/// The stored draws of all chains, and the quantities from which convergence is diagnosed.
pub struct Trace {
    /// The number of chains. Any further lanes of the last group are ignored.
    pub chain_count: usize,
    /// The stored draws, indexed by group and then by draw.
    pub draws: Vec<Vec<LaneFactors>>,
    /// The monitored quantities of every draw, stored or not, indexed by group, draw and quantity.
    pub monitored: Vec<Vec<Vec<[f64; LANES]>>>,
}

impl Trace {
    /// Computes the maximum R-hat and the minimum effective sample size over the monitored quantities. Returns
    /// `None` if they are all constant, or if there are fewer than four draws per chain.
    pub fn compute_diagnostics(&self) -> Option<Diagnostics> {
        let quantity_count = self.monitored.first()?.first()?.len();
        let series: Vec<_> = (0..quantity_count)
            .map(|index| compute_series(&self.monitored, self.chain_count, |quantities| quantities[index]))
            .collect();
        Diagnostics::from_quantities(series.iter().map(|series| series.view()))
    }

    /// Returns all stored draws of the first chain, then those of the second, and so on.
    pub fn into_factors(self) -> Vec<Factors> {
        let mut chains = vec![Vec::new(); self.chain_count];
        for (group_draws, group_chains) in self.draws.into_iter().zip(chains.chunks_mut(LANES)) {
            // Each draw is freed once it is converted, which bounds the peak memory.
            for draw in group_draws {
                for (lane, chain) in group_chains.iter_mut().enumerate() {
                    let (u, v) = draw.extract_lane(lane);
                    chain.push(Factors { u, v });
                }
            }
        }
        chains.into_iter().flatten().collect()
    }
}

/// Evaluates `quantity` on every draw of every group of eight chains. The result is indexed by (chain, draw),
/// and has as many draws as the shortest group.
pub fn compute_series<Draw>(
    groups: &[Vec<Draw>],
    chain_count: usize,
    quantity: impl Fn(&Draw) -> [f64; LANES],
) -> Array2<f64> {
    let draw_count = groups.iter().map(Vec::len).min().unwrap_or(0);
    let mut series = Array2::zeros((chain_count, draw_count));
    for (group_index, draws) in groups.iter().enumerate() {
        for (draw_index, draw) in draws[..draw_count].iter().enumerate() {
            for (chain, value) in (group_index * LANES..chain_count).zip(quantity(draw)) {
                series[(chain, draw_index)] = value;
            }
        }
    }
    series
}
