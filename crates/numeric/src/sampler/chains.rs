//! Eight Metropolis-within-Gibbs chains, and the sweep of moves that advances them together.

use super::elimination::MAX_SLIDE_COMPONENTS;
use super::gauge::{apply_scale_move, apply_shear_move, apply_switch_move};
use super::gibbs::{GibbsWorkspace, sample_gamma};
use super::log_walk::apply_log_walk;
use super::posterior::Posterior;
use super::row_update::update_rows;
use super::simd_rng::SimdRng;
use super::slide::apply_slide_move;
use super::target::TemperedTarget;
use super::workspace::MoveWorkspace;
use crate::mcmc::lane_factors::{LaneFactors, MIN_ENTRY};
use crate::random::Rng;
use crate::simd::LANES;
use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::Array2;
use rand::seq::SliceRandom;

/// Below this prior shape, more than one entry in 10,000 is drawn below [`MIN_ENTRY`].
const UNDERFLOWING_SHAPE: f64 = 0.04;
/// From this count up, the likelihood is so nearly Gaussian that row updates mix well without Gibbs sweeps.
const LARGE_COUNT: f64 = 256.0;

/// The updates that make up a sweep. Each leaves the posterior invariant on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum McmcMove {
    /// Cemgil's Gibbs sweep. It does nothing unless the target is the untempered posterior of integer Poisson
    /// counts.
    Gibbs,
    /// A random walk on the logarithm of each entry.
    LogWalk,
    /// Metropolis–Hastings updates of each row of U and each column of V.
    Rows,
    /// Multiplies a component of U by c and divides that of V by c.
    Scale,
    /// Adds a multiple of one component to another, and compensates in the other factor.
    Shear,
    /// A shear with steps on a log scale, along the faces of the orthant where entries are near zero.
    Slide,
    /// Makes a redundant component inactive, or an inactive one active.
    Switch,
}

/// The state of eight chains, with their random number generators and buffers.
#[derive(Clone, Debug)]
pub struct GibbsChains {
    pub factors: LaneFactors,
    rng: Rng,
    workspace: MoveWorkspace,
    gibbs_workspace: GibbsWorkspace,
    pub(super) sweep_count: usize,
    /// The number of rounds of slides in a sweep. Rounds alternate between U and V.
    pub(super) slides_per_sweep: usize,
    slide_axis: usize,
    /// One sweep in this many includes the Gibbs move; `None` if no sweep does.
    gibbs_period: Option<usize>,
}

impl GibbsChains {
    /// Starts each chain at an independent draw from the prior, shrunk if necessary to keep UV below the
    /// likelihood's maximum mean.
    pub fn from_prior(posterior: &Posterior, mut rng: Rng) -> Self {
        let (rows, cols) = posterior.shape();
        let rank = posterior.rank;
        let mut factors = LaneFactors::new((rows, cols), rank);
        let max_entry = (posterior.likelihood.max_mean() / (rank + 1) as f64).sqrt();
        for (axis, matrix) in factors.matrices.iter_mut().enumerate() {
            let prior = posterior.prior.for_axis(axis);
            for value in matrix.entries.iter_mut().flat_map(|entry| &mut entry.0) {
                let draw = sample_gamma(prior.shape, prior.rate, &mut rng);
                *value = (draw / (1.0 + draw / max_entry)).max(MIN_ENTRY);
            }
        }
        // The Gibbs move costs far more than the others, and mixes more slowly as the counts grow.
        let mean_count = posterior.n * posterior.data().mean().unwrap_or(0.0);
        let has_small_count = posterior.data().iter().any(|mean| posterior.n * mean < LARGE_COUNT);
        Self {
            workspace: MoveWorkspace::new((rows, cols), rank, SimdRng::from_rng(&mut rng)),
            rng,
            gibbs_workspace: GibbsWorkspace::new(&factors),
            factors,
            sweep_count: 0,
            slides_per_sweep: 1,
            slide_axis: 0,
            gibbs_period: has_small_count.then(|| (mean_count as usize).clamp(1, 64)),
        }
    }

    /// Advances every chain by one sweep: the row updates, and those of the other moves that suit `target`. The
    /// Gibbs move runs only once in `gibbs_period` sweeps.
    pub fn run_sweep(&mut self, target: &TemperedTarget) {
        self.sweep_count += 1;
        if self.gibbs_period.is_some_and(|period| self.sweep_count.is_multiple_of(period)) {
            self.apply_move(McmcMove::Gibbs, target);
        }
        let needs_log_walk = target.is_weakly_informed() && !target.has_integer_counts();
        if needs_log_walk {
            self.apply_move(McmcMove::LogWalk, target);
        }
        self.apply_move(McmcMove::Rows, target);
        // The likelihood of a fractional count is sensitive to means as small as MIN_ENTRY, and these moves
        // do not preserve such means.
        if !(needs_log_walk && target.posterior.min_prior_shape() < UNDERFLOWING_SHAPE) {
            [McmcMove::Shear, McmcMove::Slide, McmcMove::Switch, McmcMove::Scale]
                .into_iter()
                .for_each(|update| self.apply_move(update, target));
        }
    }

    /// Applies one move to every chain. A move that updates one factor at a time is applied to U and then to V.
    pub fn apply_move(&mut self, update: McmcMove, target: &TemperedTarget) {
        let level = Level::new();
        let Self { factors, workspace, rng, .. } = self;
        match update {
            McmcMove::Gibbs if !target.has_integer_counts() => {}
            McmcMove::Gibbs => (0..LANES).for_each(|lane| self.run_gibbs_sweep(lane, target.posterior)),
            McmcMove::LogWalk => {
                for axis in 0..2 {
                    dispatch!(level, simd => apply_log_walk(simd, factors, workspace, target, axis));
                }
            }
            McmcMove::Rows => {
                for axis in 0..2 {
                    workspace.order.shuffle(rng);
                    dispatch!(level, simd => update_rows(simd, factors, workspace, target, axis));
                }
            }
            McmcMove::Scale => dispatch!(level, simd => apply_scale_move(simd, factors, workspace, target)),
            McmcMove::Shear => dispatch!(level, simd => apply_shear_move(simd, factors, workspace, target)),
            McmcMove::Slide => (0..self.slides_per_sweep).for_each(|_| self.run_slide_round(target)),
            McmcMove::Switch => {
                for axis in 0..2 {
                    workspace.order.shuffle(rng);
                    dispatch!(level, simd => apply_switch_move(simd, factors, workspace, target, axis));
                }
            }
        }
    }

    /// Slides randomly chosen components of U or V, which alternate between calls. It skips a factor whose prior
    /// shape is at least 1, since only a smaller shape concentrates probability near a face of the orthant.
    fn run_slide_round(&mut self, target: &TemperedTarget) {
        self.slide_axis = 1 - self.slide_axis;
        let axis = self.slide_axis;
        let Self { factors, workspace, rng, .. } = self;
        if target.posterior.prior.for_axis(axis).shape < 1.0 {
            for _ in 0..factors.rank.min(MAX_SLIDE_COMPONENTS) {
                workspace.order.shuffle(rng);
                dispatch!(Level::new(), simd => apply_slide_move(simd, factors, workspace, target, axis));
            }
        }
    }

    /// Applies Cemgil's Gibbs sweep to one chain, if the data are integer Poisson counts.
    pub(super) fn run_gibbs_sweep(&mut self, lane: usize, posterior: &Posterior) {
        if let Some(counts) = &posterior.counts {
            self.gibbs_workspace.run_sweep(&mut self.factors, lane, posterior, counts, &mut self.rng);
        }
    }

    /// Computes the mean of UV over the eight chains.
    pub fn compute_mean_product(&self) -> Array2<f64> {
        let mut mean_product = Array2::zeros(self.factors.shape());
        dispatch!(Level::new(), simd => {
            for ((i, j), mean_product) in mean_product.indexed_iter_mut() {
                *mean_product = self.factors.compute_product_entry(simd, i, j).reduce_sum() / LANES as f64;
            }
        });
        mean_product
    }
}
