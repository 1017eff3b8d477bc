//! The sampling protocol of Hayashi's experiment: one chain of plain Gibbs sweeps.

use super::chains::GibbsChains;
use super::posterior::Posterior;
use crate::mcmc::driver::{ChainGroup, for_each_draw};
use crate::mcmc::lane_factors::LaneFactors;
use crate::mcmc::schedule::Schedule;
use crate::random::Rng;
use crate::simd::LANES;
use nmf_core::{Progress, Result};

/// A group in which only the chain in lane 0 advances, by Cemgil's Gibbs sweep alone.
struct SingleGibbsChain<'a> {
    chains: GibbsChains,
    posterior: &'a Posterior,
    progress: &'a dyn Progress,
}

impl ChainGroup for SingleGibbsChain<'_> {
    fn advance(&mut self, sweep_count: usize) -> Result<()> {
        for _ in 0..sweep_count {
            self.progress.check_cancelled()?;
            self.chains.run_gibbs_sweep(0, self.posterior);
        }
        Ok(())
    }

    fn copy_factors(&self) -> LaneFactors {
        self.chains.factors.clone()
    }
}

/// Runs one Gibbs chain from the prior, and returns eight consecutive segments of it as the eight lanes. Each
/// segment has `schedule.draws` draws. The posterior must be that of integer Poisson counts.
pub fn run_paper_protocol(
    posterior: &Posterior,
    schedule: Schedule,
    rng: Rng,
    progress: &dyn Progress,
) -> Result<Vec<LaneFactors>> {
    let mut chain = SingleGibbsChain { chains: GibbsChains::from_prior(posterior, rng), posterior, progress };
    let mut draws = vec![chain.copy_factors(); schedule.draws];
    chain.advance(schedule.warmup)?;
    for lane in 0..LANES {
        for_each_draw(&mut chain, schedule, |index, chain| {
            draws[index].copy_lane(lane, &chain.chains.factors, 0)
        })?;
    }
    Ok(draws)
}
