//! Bayesian fits of counts: variational Bayes, MCMC and sequential Monte Carlo (SMC).

use super::agreement::RestartSolutions;
use super::draws::MAX_SUMMARISED_DRAWS;
use super::normalisation::normalise_and_sort;
use super::prior::estimate_prior_shapes;
use super::{
    FitSettings, MethodOutcome, MethodResult, NoIntervals, OptimizationSummary, PosteriorSample, PriorChoice,
    RestartAgreement, Runs, Support,
};
use crate::{Progress, Result};
use ndarray::Axis;
use nmf_core::{require, require_parameter};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_numeric::dispersion::{CountLaw, Noise};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::CountModel;
use nmf_numeric::hamiltonian::{HmcOptions, HmcProblem, McmcResult};
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::sampler::{self, Schedule};
use nmf_numeric::smc;
use nmf_numeric::variational::{self, CountFit, CountFitter, SearchBudget};

/// The schedule of the chains that sample intervals after variational Bayes.
const INTERVAL_SCHEDULE: Schedule = Schedule { warmup: 300, draws: 100, thin: 4 };
/// The budget of those chains, in approximate CPU seconds.
const INTERVAL_EFFORT: f64 = 20.0;
/// The limit on the number of intervals. Empty rows need no sampling, but their intervals are stored and written.
const MAX_INTERVAL_COUNT: usize = 10_000_000;
/// The R̂ at which sampling for intervals stops. Intervals pool the chains, so they tolerate more than a mean does.
const TARGET_INTERVAL_RHAT: f64 = 1.1;
/// Intervals are withheld above this R̂.
const MAX_INTERVAL_RHAT: f64 = 1.2;
/// The budget of [`Method::Gibbs`](super::Method::Gibbs), in approximate CPU seconds.
const SAMPLING_EFFORT: f64 = 120.0;
/// Hamiltonian Monte Carlo (HMC) is faster than Gibbs sampling above this many cells.
const MAX_GIBBS_CELLS: usize = 600;
/// Above this mean count the posterior is too ill-conditioned for HMC.
const MAX_HMC_MEAN_COUNT: f64 = 3000.0;
/// Draws that are only summarised are thinned to this many entries in total.
const MAX_SUMMARISED_ENTRIES: usize = 20_000_000;
/// That thinning leaves at least this many draws.
const MIN_SUMMARISED_DRAWS: usize = 400;
/// The limit on the total entries of the draws under `keep_draws`.
const MAX_KEPT_ENTRIES: f64 = 2.5e8;

/// The inputs of one Bayesian fit.
pub struct BayesianFitJob<'a> {
    pub model: CountModel<'a>,
    pub settings: &'a FitSettings,
    pub support: &'a Support,
    pub progress: &'a dyn Progress,
}

impl<'data> BayesianFitJob<'data> {
    /// Minimises the variational free energy, and records the solution of each restart in `solutions`.
    fn find_variational_optimum(
        &self,
        effort: SearchBudget,
        solutions: Option<&RestartSolutions>,
    ) -> Result<CountFit> {
        let record = |restart, means: Factors| {
            solutions.iter().for_each(|solutions| solutions.record(restart, &means))
        };
        let fitter = CountFitter::new(&self.model, self.settings.seed)?;
        let mut rule = self.settings.likelihood.into();
        // The check of a very large dispersion needs further fits, which a fixed iteration count excludes.
        if !matches!(effort, SearchBudget::Full(options) if options.iterations.is_some()) {
            rule = fitter
                .restrict_noise_rule(&self.model, rule, self.settings.rank, self.progress)?
                .unwrap_or(rule);
        }
        fitter.fit(
            &self.model,
            rule,
            self.settings.rank,
            effort,
            self.progress,
            solutions.is_some().then_some(&record),
        )
    }

    /// Creates the budget of a full variational search. If `restarts` is `None`, it is `Support::default_restarts`.
    fn create_full_budget(&self, Runs { restarts, iterations }: Runs) -> SearchBudget {
        let restarts = restarts.unwrap_or(self.support.default_restarts());
        SearchBudget::Full(variational::VariationalOptions { restarts, iterations, ..Default::default() })
    }

    /// Fits by variational Bayes, and then samples intervals if they are requested and `runs.iterations` is `None`.
    /// Also returns the distribution of the counts that the fit used.
    pub fn fit_variational(&self, runs: Runs) -> Result<(MethodResult, Noise)> {
        let solutions = RestartSolutions::default();
        let fit = self.find_variational_optimum(self.create_full_budget(runs), Some(&solutions))?;
        let factors = normalise_and_sort(fit.means.clone(), self.model.data.count_fixed_components());
        let optimization = OptimizationSummary {
            restarts: fit.restart_excesses.len(),
            iterations: fit.iterations,
            converged: runs.iterations.is_none().then_some(fit.converged),
            agreement: RestartAgreement::from_free_energies(&fit.restart_excesses),
            similarities: solutions.compute_similarities(&factors),
        };
        let needs_intervals = self.settings.intervals && runs.iterations.is_none();
        let intervals = if needs_intervals {
            self.sample_intervals(&fit, &factors)?
        } else {
            Err(NoIntervals::NotRequested)
        };
        let outcome = MethodOutcome::Variational {
            free_energy: fit.free_energy,
            active: fit.active_count,
            optimization,
        };
        Ok((MethodResult { factors, intervals, outcome }, fit.noise))
    }

    /// Samples the `[lower, upper]` credible bounds of `factors` by MCMC, because those of the mean-field posterior
    /// `fit` are far too narrow. `factors` is the normalised and sorted mean of `fit`. The inner error says that
    /// sampling would be too costly, or did not converge.
    fn sample_intervals(
        &self,
        fit: &CountFit,
        factors: &Factors,
    ) -> Result<std::result::Result<[Factors; 2], NoIntervals>> {
        let interval_count = (self.support.shape.0 + self.support.shape.1) * self.settings.rank;
        if interval_count > MAX_INTERVAL_COUNT
            || self.create_hmc_start(fit).estimate_seconds(INTERVAL_SCHEDULE) > INTERVAL_EFFORT
        {
            return Ok(Err(NoIntervals::TooCostly));
        }
        let estimates_shapes =
            self.settings.prior == PriorChoice::default() && self.model.data.count_fixed_components() == 0;
        let prior = if estimates_shapes {
            estimate_prior_shapes(&self.model, &fit.means, fit.active_count)?
        } else {
            self.model.prior
        };
        let job = Self { model: CountModel { prior, ..self.model }, ..*self };
        let (rows, cols) = self.model.data.matrix.shape();
        let (draws, diagnostics, _) = if rows * cols <= MAX_GIBBS_CELLS && self.should_use_gibbs(fit.noise) {
            job.sample_with_gibbs(sampler::ChainOptions::default())?
        } else {
            let options = sampler::ChainOptions { schedule: INTERVAL_SCHEDULE, ..Default::default() };
            // A redundant component switches between roles, and longer chains seldom converge on it.
            let effort = INTERVAL_EFFORT / if fit.active_count < self.settings.rank { 8.0 } else { 1.0 };
            job.sample_with_hmc(fit, options, effort, |diagnostics| {
                diagnostics.max_rhat <= TARGET_INTERVAL_RHAT
            })?
        };

        if diagnostics.is_none_or(|diagnostics| diagnostics.max_rhat > MAX_INTERVAL_RHAT) {
            return Ok(Err(NoIntervals::NotConverged));
        }
        Ok(Ok(PosteriorSample::align_to_reference(factors, draws, self.model.data.count_fixed_components())
            .compute_intervals(factors)))
    }

    /// Creates the HMC problem for this model, with the noise model of `fit` and its means as the starting point.
    fn create_hmc_start<'a>(&'a self, fit: &'a CountFit) -> HmcProblem<'a, 'data> {
        HmcProblem { model: &self.model, noise: fit.noise, dispersion: fit.dispersion, means: &fit.means }
    }

    /// Whether to use the Gibbs sampler rather than HMC: the model is homogeneous Poisson and within the sampler's size
    /// limits, and has at most `MAX_GIBBS_CELLS` cells or a mean count above `MAX_HMC_MEAN_COUNT`.
    fn should_use_gibbs(&self, noise: Noise) -> bool {
        let shape = self.model.data.matrix.shape();
        let total = self.model.data.matrix.total();
        let cells = shape.0 * shape.1;
        (noise == Noise::Poisson && self.model.is_homogeneous())
            && (cells <= MAX_GIBBS_CELLS || total > MAX_HMC_MEAN_COUNT * cells as f64)
            && sampler::Posterior::check_size(shape, self.settings.rank).is_ok()
    }

    /// Returns k such that every k-th draw of a chain is stored, so that the draws fit in memory. It is 1 if
    /// `keep_draws` is set.
    fn choose_storage_thinning(
        &self,
        sampler::ChainOptions { chains, schedule, .. }: sampler::ChainOptions,
    ) -> usize {
        let entries_per_draw =
            (self.model.data.matrix.shape().0 + self.model.data.matrix.shape().1) * self.settings.rank;
        let stored_draw_count =
            (MAX_SUMMARISED_ENTRIES / entries_per_draw).clamp(MIN_SUMMARISED_DRAWS, MAX_SUMMARISED_DRAWS);
        if self.settings.keep_draws { 1 } else { (chains * schedule.draws).div_ceil(stored_draw_count) }
    }

    /// Samples by HMC from the variational optimum `fit`. If `options.extend` is set and there are enough draws, the
    /// run is extended until `is_sufficient` holds or about `effort` CPU seconds are spent.
    fn sample_with_hmc(
        &self,
        fit: &CountFit,
        options: sampler::ChainOptions,
        effort: f64,
        is_sufficient: fn(Diagnostics) -> bool,
    ) -> Result<McmcResult> {
        let sampler::ChainOptions { chains, schedule, extend } = options;
        // With fewer draws even independent ones could miss the ESS threshold, so extension would not help.
        let effort = if extend && (chains * schedule.draws) as f64 >= 2.0 * Diagnostics::MIN_ESS {
            effort
        } else {
            0.0
        };
        let plan = HmcOptions {
            chains,
            schedule,
            storage_interval: self.choose_storage_thinning(options),
            budget_seconds: effort,
            is_converged: is_sufficient,
            seed: self.settings.seed,
        };
        self.create_hmc_start(fit).sample(&plan, self.progress)
    }

    /// Samples the Poisson posterior with the Gibbs sampler, and thins the draws for storage.
    fn sample_with_gibbs(&self, options: sampler::ChainOptions) -> Result<McmcResult> {
        let CountModel { data, prior, .. } = self.model;
        let posterior = sampler::Posterior::new(
            Likelihood::Poisson,
            data.matrix.to_dense().view(),
            data.n,
            self.settings.rank,
            prior,
        )?;
        let sampler::Draws { u, v, diagnostics, schedule } =
            sampler::sample_watched(&posterior, options, self.settings.seed, self.progress)?;
        let chains = u.axis_iter(Axis(0)).zip(v.axis_iter(Axis(0)));
        let draws = chains.flat_map(|(u, v)| {
            u.into_outer_iter().zip(v.into_outer_iter()).step_by(self.choose_storage_thinning(options))
        });
        Ok((
            draws.map(|(u, v)| Factors { u: u.to_owned(), v: v.to_owned() }).collect(),
            diagnostics,
            schedule,
        ))
    }

    /// Determines the distribution of the counts from a rough variational fit, unless Poisson was requested.
    fn detect_noise(&self) -> Result<Noise> {
        let is_poisson_requested = self.settings.likelihood == Some(CountLaw::Poisson);
        Ok(if is_poisson_requested {
            Noise::Poisson
        } else {
            self.find_variational_optimum(SearchBudget::Rough, None)?.noise
        })
    }

    /// Fits by Gibbs sampling or HMC. Returns a result whose factors are the posterior mean of the relabelled draws,
    /// and the distribution of the counts that was used.
    pub fn fit_mcmc(&self, options: sampler::ChainOptions) -> Result<(MethodResult, Noise)> {
        let sampler::ChainOptions { chains, schedule, .. } = options;
        require_parameter!((1..=1024).contains(&chains), "chains" = chains, "must be from 1 to 1024");
        require_parameter!(
            (1..=100_000_000 / chains).contains(&schedule.draws),
            "draws" = schedule.draws,
            "must be at least 1, and at most 1e8 over all chains"
        );
        require_parameter!(schedule.thin >= 1, "thin" = schedule.thin, "must be at least 1");
        let shape = self.support.shape;
        let rank = self.settings.rank;
        let kept_entry_count = (chains * schedule.draws) as f64 * ((shape.0 + shape.1) * rank) as f64;
        require!(
            !self.settings.keep_draws || kept_entry_count <= MAX_KEPT_ENTRIES,
            TooLarge,
            "⟦draws {}⟧ would store {kept_entry_count:.1e} entries, and the limit is {MAX_KEPT_ENTRIES:.1e}: reduce it, and raise ⟦thin⟧",
            schedule.draws
        );
        let ((draws, diagnostics, schedule), noise) =
            if self.should_use_gibbs(Noise::Poisson) && self.detect_noise()? == Noise::Poisson {
                (self.sample_with_gibbs(options)?, Noise::Poisson)
            } else {
                let fit = self.find_variational_optimum(self.create_full_budget(Runs::default()), None)?;
                (self.sample_with_hmc(&fit, options, SAMPLING_EFFORT, Diagnostics::converged)?, fit.noise)
            };
        let weights = vec![1.0; draws.len()];
        let (factors, sample) =
            PosteriorSample::align_to_mean(draws, weights, self.model.data.count_fixed_components());
        let intervals = if self.settings.intervals {
            Ok(sample.compute_intervals(&factors))
        } else {
            Err(NoIntervals::NotRequested)
        };
        let min_mass_fraction = sample.compute_min_mass_fraction();
        let sample = self.settings.keep_draws.then_some(sample);
        Ok((
            MethodResult {
                factors,
                intervals,
                outcome: MethodOutcome::Gibbs { schedule, diagnostics, min_mass_fraction, sample },
            },
            noise,
        ))
    }

    /// Estimates the free energy by SMC. Returns a result whose factors are the weighted mean of the relabelled
    /// particles, and always `Noise::Poisson`. Overdispersed counts get no intervals.
    pub fn fit_smc(&self, options: smc::Precision) -> Result<(MethodResult, Noise)> {
        require_smc_support(&self.model, self.settings.likelihood, self.settings.rank)?;
        let (free_energy, particles) = create_marginal_likelihood(&self.model, self.settings.rank)?.measure(
            options,
            self.settings.seed,
            self.progress,
        )?;
        let (draws, weights) =
            particles.into_iter().map(|draw| (Factors { u: draw.u, v: draw.v }, draw.weight)).unzip();
        let (factors, sample) = PosteriorSample::align_to_mean(draws, weights, 0);
        let intervals = if !self.settings.intervals {
            Err(NoIntervals::NotRequested)
        } else if self.detect_noise()? == Noise::Poisson {
            Ok(sample.compute_intervals(&factors))
        } else {
            Err(NoIntervals::Overdispersed)
        };
        let outcome = MethodOutcome::Smc {
            free_energy,
            effective_draws: sample.compute_effective_size(),
            min_mass_fraction: sample.compute_min_mass_fraction(),
        };
        Ok((MethodResult { factors, intervals, outcome }, Noise::Poisson))
    }
}

/// Rejects what SMC does not support: missing cells, fixed components, overdispersion and a model beyond its limits.
pub fn require_smc_support(model: &CountModel, likelihood: Option<CountLaw>, rank: usize) -> Result<()> {
    require!(
        model.data.mask.is_none(),
        Data,
        "smc does not support missing cells: use ⟦method vb⟧ or ⟦method gibbs⟧"
    );
    require_parameter!(model.data.fixed_u.is_none(), "fixed_u", "is not supported by smc");
    require_parameter!(
        likelihood != Some(CountLaw::NegativeBinomial),
        "likelihood" = "negative-binomial",
        "is not supported by smc, which computes the Poisson free energy"
    );
    smc::check_limits(model.data.matrix.shape(), rank, model.prior)
}

/// Creates the SMC problem of a model that has passed [`require_smc_support`].
pub fn create_marginal_likelihood(model: &CountModel, rank: usize) -> Result<smc::MarginalLikelihood> {
    smc::MarginalLikelihood::new(model.data.matrix.to_dense().view(), model.data.n, rank, model.prior)
}
