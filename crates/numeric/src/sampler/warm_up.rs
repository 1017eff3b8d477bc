//! The warm-up of eight chains by annealing, and the draws that follow it.

use super::chains::GibbsChains;
use super::posterior::Posterior;
use super::starts::restart_near_truth;
use super::target::TemperedTarget;
use crate::mcmc::driver::{ChainGroup, for_each_draw};
use crate::mcmc::lane_factors::LaneFactors;
use crate::mcmc::schedule::Schedule;
use crate::random::Rng;
use crate::simd::LANES;
use ndarray::{Array2, ArrayView2};
use nmf_core::{Progress, Result, require};

/// The number of warm-up sweeps between updates of the exposure and of the expansion point.
const SWEEPS_PER_STAGE: usize = 4;

/// Eight Metropolis-within-Gibbs chains, with proposals that have been adapted to their target.
pub struct GibbsSampler<'a> {
    chains: GibbsChains,
    target: TemperedTarget<'a>,
    /// A moving average of UV over the chains, about which the likelihood is approximated.
    expansion_point: Array2<f64>,
    progress: &'a dyn Progress,
}

impl<'a> GibbsSampler<'a> {
    /// Starts from the prior and runs about `warmup` sweeps. In the first half the exposure (the effective number
    /// of matrices) rises geometrically, from about one count to all n matrices. If `true_factors` is given, the
    /// chains in the even lanes then restart near them. The second half adapts the proposals.
    pub fn from_annealing(
        posterior: &'a Posterior,
        warmup: usize,
        true_factors: Option<(ArrayView2<f64>, ArrayView2<f64>)>,
        rng: Rng,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let n = posterior.n;
        let chains = GibbsChains::from_prior(posterior, rng);
        let expansion_point = chains.compute_mean_product();
        let target = TemperedTarget::new(posterior, n, &expansion_point);
        let mut sampler = Self { chains, target, expansion_point, progress };

        let stage_count = warmup.div_ceil(2 * SWEEPS_PER_STAGE);
        let initial_exposure = posterior.information.recip().min(n);
        for remaining_stages in (0..stage_count).rev() {
            let exposure = n * (initial_exposure / n).powf(remaining_stages as f64 / stage_count as f64);
            sampler.run_warmup_stage(exposure, 0.0)?;
        }
        if let Some((u, v)) = true_factors {
            require!(
                (u.nrows(), v.ncols()) == posterior.shape() && u.ncols() == v.nrows(),
                Data,
                "the true factors have shapes {:?} and {:?}, expected a product of shape {:?}",
                u.dim(),
                v.dim(),
                posterior.shape()
            );
            restart_near_truth(&mut sampler.chains.factors, u, v);
        }
        sampler.adapt_to_exposure(n, stage_count * SWEEPS_PER_STAGE)?;
        Ok(sampler)
    }

    /// Changes the target to the posterior given `exposure` matrices, and adapts the proposals to it over about
    /// `sweep_count` sweeps.
    pub fn adapt_to_exposure(&mut self, exposure: f64, sweep_count: usize) -> Result<()> {
        let stage_count = sweep_count.div_ceil(SWEEPS_PER_STAGE);
        for stage in 0..stage_count {
            let smoothing = if stage > stage_count / 2 { 0.75 } else { 0.0 };
            self.run_warmup_stage(exposure, smoothing)?;
        }
        self.refit_proposals(exposure);
        Ok(())
    }

    /// Rebuilds the target for `exposure` matrices, about the current expansion point.
    fn refit_proposals(&mut self, exposure: f64) {
        self.target = TemperedTarget::new(self.target.posterior, exposure, &self.expansion_point);
    }

    /// Runs [`SWEEPS_PER_STAGE`] sweeps at `exposure`, replaces the chains in poor local optima, and moves the
    /// expansion point to the chains' mean UV. The old expansion point keeps the weight `smoothing`.
    fn run_warmup_stage(&mut self, exposure: f64, smoothing: f64) -> Result<()> {
        self.refit_proposals(exposure);
        self.advance(SWEEPS_PER_STAGE)?;
        self.replace_stuck_chains();
        self.expansion_point =
            &self.expansion_point * smoothing + self.chains.compute_mean_product() * (1.0 - smoothing);
        Ok(())
    }

    /// Copies the chain with the highest log-likelihood over each chain whose log-likelihood is lower by more than
    /// any difference in prior volume could offset. Such a chain is in a local optimum of negligible posterior
    /// probability.
    fn replace_stuck_chains(&mut self) {
        let TemperedTarget { posterior, exposure, log_range, .. } = self.target;
        let (rows, cols) = posterior.shape();
        let parameter_count = ((rows + cols) * posterior.rank) as f64;
        let max_deficit = 20.0 + parameter_count * (1.0 + log_range) / 2.0;
        let log_likelihoods = posterior.compute_log_ratio(&self.chains.factors, posterior.data());
        let best_lane =
            (0..LANES).max_by(|&a, &b| log_likelihoods[a].total_cmp(&log_likelihoods[b])).unwrap_or(0);
        for lane in 0..LANES {
            if exposure * (log_likelihoods[best_lane] - log_likelihoods[lane]) > max_deficit {
                self.copy_chain(lane, best_lane);
            }
        }
    }

    /// Returns `schedule.draws` draws, `schedule.thin` sweeps apart. It ignores `schedule.warmup`.
    pub fn collect_draws(&mut self, schedule: Schedule) -> Result<Vec<LaneFactors>> {
        let mut draws = Vec::new();
        for_each_draw(self, schedule, |_, sampler| draws.push(sampler.copy_factors()))?;
        Ok(draws)
    }

    /// Sets the rounds of slide moves in each later sweep to 8, which is about half of its cost. Chains that
    /// disagree usually lie near different faces of the orthant, between which slides move.
    pub fn increase_slide_rounds(&mut self) {
        self.chains.slides_per_sweep = 8;
    }

    /// The number of sweeps that each chain has run.
    pub fn sweep_count(&self) -> usize {
        self.chains.sweep_count
    }

    /// Overwrites the chain in `lane` with the chain in `source_lane`. Both indices are taken modulo 8.
    pub fn copy_chain(&mut self, lane: usize, source_lane: usize) {
        let source = self.chains.factors.clone();
        self.chains.factors.copy_lane(lane % LANES, &source, source_lane % LANES);
    }
}

impl ChainGroup for GibbsSampler<'_> {
    fn advance(&mut self, sweep_count: usize) -> Result<()> {
        for _ in 0..sweep_count {
            self.progress.check_cancelled()?;
            self.chains.run_sweep(&self.target);
        }
        Ok(())
    }

    fn copy_factors(&self) -> LaneFactors {
        self.chains.factors.clone()
    }
}
