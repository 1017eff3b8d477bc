//! Estimates the dispersion of the counts, and distinguishes it from components that a fit lacks.

use super::count_fit::{APPROXIMATE_OPTIONS, CountFitter};
use super::factor::MeanKind;
use super::moves::ComponentActivity;
use super::search::LocalSearch;
use super::solver::VariationalState;
use super::{Problem, VariationalOptions};
use crate::dispersion::{DispersionRule, Noise};
use crate::fit_model::CountModel;
use crate::random::create_rng;
use nmf_core::{Error, Progress, Result};

/// The largest number of times that the dispersion is re-estimated.
pub const MAX_ESTIMATES: usize = 8;
/// The dispersion has converged when it changes by less than this ratio.
pub const CONVERGED_DISPERSION_RATIO: f64 = 1.03;
/// An *overfit* has up to this many extra components, and leaves this fraction of the cells as degrees of freedom.
const OVERFIT_RANK_LIMITS: (usize, f64) = (20, 0.4);
/// The dispersion is due to missing components if an overfit reduces it by more than this ratio. Overfitting
/// reduces true noise by a factor of up to five.
const MAX_OVERFIT_REDUCTION: f64 = 8.0;
/// An overfit gets the first number divided by its cell count as starts, up to the second number.
const OVERFIT_START_LIMITS: (usize, usize) = (1 << 16, 16);

/// The iteration limit for maximising an overfit's likelihood.
const LIKELIHOOD_ITERATIONS: usize = 96;

/// The method of a pilot fit, from which the dispersion is first estimated.
#[derive(Clone, Copy)]
pub enum PilotFit {
    /// From one start, with the prior.
    SingleStart,
    /// From the best of this many starts, and then without the prior. The prior adds expected counts to the empty cells
    /// outside a cluster, which would be mistaken for dispersion.
    MaximumLikelihood(usize),
}

impl PilotFit {
    /// Runs the pilot fit, from `initial_state` if there is one.
    fn fit_state(
        self,
        search: &mut LocalSearch,
        initial_state: Option<&VariationalState>,
        progress: &dyn Progress,
    ) -> Result<VariationalState> {
        let Self::MaximumLikelihood(start_count) = self else { return Ok(search.warm_up(initial_state)) };
        let mut best: Option<(f64, VariationalState)> = None;
        for _ in 0..if initial_state.is_some() { 1 } else { start_count } {
            progress.check_cancelled()?;
            let state = search.warm_up(initial_state);
            let divergence = search.optimizer.compute_divergence(&state, MeanKind::Arithmetic);
            best = best.filter(|best| best.0 <= divergence).or(Some((divergence, state)));
        }
        search.maximize_likelihood(best.expect("there is a start").1, progress)
    }
}

impl CountFitter<'_> {
    /// Returns a replacement for `rule`, Poisson or with a capped dispersion, if a fit at a higher rank than `rank` has
    /// over `MAX_OVERFIT_REDUCTION` times less dispersion. `None` means that `rule` stands, as it always does with
    /// fixed components or too few observed cells for that test.
    ///
    /// Clusters, or one outlying cell, look like a huge dispersion to a fit that misses them. Under its weights,
    /// fitting them gains nothing, so neither a search nor the next rank would find them.
    pub fn restrict_noise_rule(
        &self,
        model: &CountModel,
        rule: DispersionRule,
        rank: usize,
        progress: &dyn Progress,
    ) -> Result<Option<DispersionRule>> {
        let (rows, columns) = self.data.matrix.shape();
        let observed = self.data.count_observed_cells() as f64;
        let leaves_enough_freedom = |&rank: &usize| {
            rank < rows.min(columns)
                && (rank * (rows + columns - rank)) as f64 <= (1.0 - OVERFIT_RANK_LIMITS.1) * observed
        };
        let overfit_rank =
            (rank..=rank.saturating_add(OVERFIT_RANK_LIMITS.0)).take_while(leaves_enough_freedom).last();
        // Fixed components are judged by their own residuals.
        let Some(overfit_rank) = overfit_rank.filter(|_| self.data.count_fixed_components() == 0) else {
            return Ok(None);
        };
        self.check_rank(rank)?;
        let fit_dispersion = |rank, pilot| {
            let DispersionStage { problem, noise, state, .. } =
                self.run_pilot(model, rule, rank, pilot, progress)?;
            let state = state.filter(|_| noise != Noise::Poisson);
            Ok::<_, Error>((
                noise,
                state.map_or(1.0, |state| {
                    self.measure_dispersion(&state)
                        .estimate_linear_dispersion(count_effective_parameters(&problem, &state))
                }),
            ))
        };
        let (_, dispersion) = fit_dispersion(rank, PilotFit::SingleStart)?;
        if dispersion <= MAX_OVERFIT_REDUCTION {
            return Ok(None);
        }
        let start_count = (OVERFIT_START_LIMITS.0 / (rows * columns)).clamp(1, OVERFIT_START_LIMITS.1);
        let (noise, overfit_dispersion) =
            fit_dispersion(overfit_rank, PilotFit::MaximumLikelihood(start_count))?;
        Ok((dispersion > MAX_OVERFIT_REDUCTION * overfit_dispersion).then_some(match noise {
            Noise::Poisson => DispersionRule::Poisson,
            otherwise => DispersionRule::Capped {
                max_dispersion: MAX_OVERFIT_REDUCTION * overfit_dispersion,
                fallback: otherwise,
            },
        }))
    }

    /// The count distribution that the residuals of `state` indicate, and the mean dispersion under it.
    pub(super) fn estimate_noise(
        &self,
        problem: &Problem,
        state: &VariationalState,
        rule: DispersionRule,
    ) -> (Noise, f64) {
        if rule == DispersionRule::Poisson {
            return (Noise::Poisson, 1.0);
        }
        let statistics = self.measure_dispersion(state);
        let noise = statistics.estimate_distribution(count_effective_parameters(problem, state), rule);
        (noise, statistics.compute_mean_dispersion(noise))
    }

    /// Alternates between a `pilot` fit with every component active and an estimate of the dispersion, until the
    /// estimate converges or `MAX_ESTIMATES` is reached. With the Poisson `rule` it fits nothing, and the stage has no
    /// `state`.
    ///
    /// A dispersion estimated after deactivating components could absorb their signal, and so keep them inactive.
    pub(super) fn run_pilot(
        &self,
        model: &CountModel,
        rule: DispersionRule,
        rank: usize,
        pilot: PilotFit,
        progress: &dyn Progress,
    ) -> Result<DispersionStage> {
        let mut stage = DispersionStage {
            problem: self.build_weighted_problem(model, Noise::Poisson, None)?,
            noise: Noise::Poisson,
            dispersion: 1.0,
            state: None,
            iterations: 0,
        };
        for _ in 0..if rule == DispersionRule::Poisson { 0 } else { MAX_ESTIMATES } {
            progress.check_cancelled()?;
            progress.status(&|| "estimating the dispersion".into());
            let options = VariationalOptions { max_iterations: LIKELIHOOD_ITERATIONS, ..APPROXIMATE_OPTIONS };
            let mut search = LocalSearch::new(
                &stage.problem,
                rank,
                &options,
                create_rng(self.seed, "pilot", &[rank as u64]),
            );
            let state = pilot.fit_state(&mut search, stage.state.as_ref(), progress)?;
            stage.iterations += search.optimizer.iterations;
            let estimated = self.estimate_noise(&stage.problem, &state, rule);
            let has_converged = stage.is_within(CONVERGED_DISPERSION_RATIO, estimated);
            stage = self.advance_stage(model, stage, state, estimated)?;
            if has_converged || stage.noise == Noise::Poisson {
                break;
            }
        }
        Ok(stage)
    }

    /// The next stage: the problem reweighted for a new estimate of the dispersion at `state`.
    pub(super) fn advance_stage(
        &self,
        model: &CountModel,
        stage: DispersionStage,
        state: VariationalState,
        (noise, dispersion): (Noise, f64),
    ) -> Result<DispersionStage> {
        Ok(DispersionStage {
            problem: self.build_weighted_problem(model, noise, Some(&state))?,
            noise,
            dispersion,
            state: Some(state),
            ..stage
        })
    }
}

/// A weighted problem, and the state whose residuals determined its weights.
pub struct DispersionStage {
    pub problem: Problem,
    pub noise: Noise,
    pub dispersion: f64,
    pub state: Option<VariationalState>,
    pub iterations: usize,
}

impl DispersionStage {
    /// Whether a new estimate has this stage's family of distribution, and a dispersion within `ratio` of its own.
    pub fn is_within(&self, ratio: f64, (noise, dispersion): (Noise, f64)) -> bool {
        std::mem::discriminant(&noise) == std::mem::discriminant(&self.noise)
            && (dispersion / self.dispersion).ln().abs() < ratio.ln()
    }
}

/// The effective number of parameters. Each entry counts by the fraction of its shape that the data supply, and the
/// H² directions that leave UV unchanged are subtracted.
pub fn count_effective_parameters(problem: &Problem, state: &VariationalState) -> f64 {
    let active = ComponentActivity::from_state(problem, state).active;
    let (fixed_count, fixed_axis) = problem.fixed_count_and_axis();
    let count_on_axis = |axis: usize| {
        let free = active.iter().filter(|&&k| axis != fixed_axis || k >= fixed_count);
        let shapes = free.flat_map(|&k| state.factors[axis].shapes.iter_component(k));
        shapes
            .map(|shape| (shape - problem.priors[axis].shape).max(0.0))
            .map(|count| count / (count + 0.5))
            .sum::<f64>()
    };
    (count_on_axis(0) + count_on_axis(1) - (active.len() * (active.len() - fixed_count)) as f64).max(0.0)
}
