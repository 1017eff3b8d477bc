//! Estimates the learning coefficient λ by sampling the posteriors of simulated data sets.

mod replicate;
mod sampling;

pub use replicate::{Estimator, Protocol};

use super::position::{
    DRIFT_FACTOR, POSITION_LEVEL, Position, compute_discrepancy, compute_drift, is_valid_level,
};
use super::runner::Runner;
use super::truth::Truth;
use crate::Result;
use nmf_core::{require, require_parameter};
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::prior::Prior;
use nmf_numeric::sampler::Schedule;
use nmf_numeric::simd::LANES;
use nmf_numeric::statistics::{Measured, critical_t_value};
use nmf_proof::coefficients::{Coefficients, Enclosure};
use rayon::prelude::*;
use replicate::{Replicate, ReplicateSpec};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The number of replicates in one cached unit of work. A large model has one per unit.
const REPLICATES_PER_UNIT: usize = 8;
/// Above this M · N · H a replicate takes most of a second, and its relative error is small.
const LARGE_MODEL_SIZE: usize = 4000;
/// The maximum total number of replicates over all settings of one call.
pub const MAX_REPLICATES: usize = 10_000_000;
/// Algorithm 1 stores n · M · N entries, and is rejected above this many.
const ALGORITHM_1_MAX_ENTRIES: f64 = 1e8;
/// Algorithm 1 is the default up to this many entries and this n.
const ALGORITHM_1_DEFAULT_ENTRIES: f64 = 1e6;
const ALGORITHM_1_DEFAULT_N: u128 = 10_000;

/// A simulation setting: the distribution of the data, and the model that is fitted to them.
///
/// ```
/// use nmf_verify::exact::{model::{Model, Sizes}, rational::integer};
/// use nmf_verify::experiment::estimate::Setting;
///
/// let model = Model::with_shape(Sizes::new(4, 4, 1, 1), integer(1))?;
/// let estimate = Setting::random(model, 1_000_000, 1).estimate()?;
/// assert!(estimate.converged() && (estimate.lambda_hat.value - 3.5).abs() < 0.1); // Lemma 3.2
/// # Ok::<(), nmf_verify::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    /// The sizes and priors.
    pub model: Model,
    /// The factors from which data are drawn.
    #[serde(with = "crate::experiment::truth::serde_arc")]
    pub truth: Arc<Truth>,
    /// The distribution of each entry, given its mean.
    pub likelihood: Likelihood,
    /// The sample size: the number of matrices observed.
    pub n: u128,
}

/// The estimator, the sampling protocol and the compute budget of an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EstimateOptions {
    /// The number of simulated data sets for each setting.
    pub replicates: usize,
    /// If given, replicates are added until the standard error of λ̂ is at most this.
    pub std_error: Option<f64>,
    /// If `None`, Algorithm 1 up to n = 10,000, and the Gibbs loss beyond.
    pub estimator: Option<Estimator>,
    /// How each posterior is sampled.
    pub protocol: Protocol,
    /// The multiplier of each chain's default length.
    pub length: usize,
    /// The budget, in approximate CPU seconds, for extending a replicate's chains until they converge. The paper's
    /// protocol is never extended.
    pub effort: f64,
    /// Whether to allow n above 2⁵², by drawing sums that overflow exact counts from their normal approximation.
    pub normal_limit: bool,
    /// Whether to compute [`Estimate::wbic`] too, which adds about a quarter to the cost.
    pub wbic: bool,
    /// The seed of the simulated data and the chains.
    pub seed: u64,
}

impl Default for EstimateOptions {
    fn default() -> Self {
        Self {
            replicates: 64,
            std_error: None,
            estimator: None,
            protocol: Protocol::Default,
            length: 1,
            effort: 8.0,
            normal_limit: false,
            wbic: false,
            seed: 1,
        }
    }
}

impl EstimateOptions {
    fn validate(&self) -> Result<()> {
        let &Self { replicates, length, std_error, effort, .. } = self;
        require_parameter!(
            replicates >= 2,
            "replicates" = replicates,
            "must be at least 2 to give a standard error"
        );
        require_parameter!((1..=100_000).contains(&length), "length" = length, "must be from 1 to 100000");
        if let Some(std_error) = std_error {
            require_parameter!(std_error > 0.0, "std_error" = std_error, "must be positive");
        }
        require_parameter!((0.0..=1e6).contains(&effort), "effort" = effort, "must be from 0 to 1e6");
        Ok(())
    }
}

/// The estimated learning coefficient of one setting, with diagnostics.
#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    /// The setting that was simulated.
    pub setting: Setting,
    /// The exact coefficients of the setting, or their bounds.
    pub coefficients: Coefficients,
    /// The estimator of `lambda_hat`.
    pub estimator: Estimator,
    /// λ̂: the mean over the replicates, with its standard error.
    pub lambda_hat: Measured,
    /// The estimated singular fluctuation ν, which equals λ in a regular model.
    pub nu_hat: Measured,
    /// The WBIC estimate of λ, from tempered draws. `None` unless it was requested and all tempered runs converged.
    pub wbic: Option<Measured>,
    /// n times the mean generalization error G_n. Only Algorithm 1 computes it.
    pub generalization: Option<Measured>,
    /// Each replicate's estimate of λ.
    pub values: Vec<f64>,
    /// The maximum R̂ and the minimum effective sample size over the replicates.
    pub diagnostics: Option<Diagnostics>,
    /// The number of replicates that had not converged within the budget.
    pub unconverged: usize,
    /// The mean number of sweeps per chain.
    pub sweeps: usize,
    /// The number of replicates in which chains were stuck in a region of higher loss, and were restarted from the
    /// others.
    pub rejoined: usize,
}

impl Estimate {
    /// Whether every replicate converged.
    pub fn converged(&self) -> bool {
        self.unconverged == 0
    }

    /// Tests whether λ̂ exceeds `bound`, by a one-sided t test at the significance `level`.
    ///
    /// Returns `None` if `level` is not in (0, 1), if a replicate did not converge, or if the test lacks power: it
    /// does not reject, but λ̂ plus its standard error is more than ½ above the bound.
    pub fn exceeds(&self, bound: &Rational, level: f64) -> Option<bool> {
        if !is_valid_level(level) {
            return None;
        }
        let excess = self.lambda_hat.minus(Measured::exact(to_f64(bound)));
        let exceeds = excess.score() > critical_t_value(level, self.values.len());
        (self.converged() && (exceeds || excess.value + excess.error <= 0.5)).then_some(exceeds)
    }

    /// Locates λ̂ relative to the bounds that are proved for the truth; `None` without convergence.
    pub fn compare_with_bounds(&self) -> Option<Position> {
        self.compare_with(&self.coefficients.lambda, self.coefficients.multiplicity)
    }

    /// Locates λ̂ relative to the λ of a generic truth; `None` without convergence.
    pub fn compare_with_generic(&self) -> Option<Position> {
        self.compare_with(&self.coefficients.generic.lambda, self.coefficients.generic.multiplicity)
    }

    /// Locates λ̂ relative to the interval `limit`, by a two-sided t test. The lower bound is reduced by `DRIFT_FACTOR`
    /// times the finite-sample bias (`multiplicity` − 1)/ln n. `None` if a replicate did not converge.
    fn compare_with(&self, limit: &Enclosure, multiplicity: Option<usize>) -> Option<Position> {
        let drift = DRIFT_FACTOR * compute_drift(multiplicity, self.setting.model.sizes(), self.setting.n);
        let discrepancy = compute_discrepancy(self.lambda_hat, limit, drift);
        let margin = critical_t_value(POSITION_LEVEL / 2.0, self.values.len()) * discrepancy.error;
        self.converged().then(|| Position::from_discrepancy(discrepancy.value, margin))
    }
}

impl Setting {
    /// Creates a setting of `n` Poisson matrices from [`Truth::random`].
    pub fn random(model: Model, n: u128, seed: u64) -> Self {
        Self { truth: Truth::random(model.sizes(), seed).into(), model, likelihood: Likelihood::Poisson, n }
    }

    /// Estimates λ and ν with the default options, WBIC and [`Self::usual_replicates`].
    pub fn estimate(&self) -> Result<Estimate> {
        self.estimate_with(&EstimateOptions {
            replicates: self.usual_replicates(),
            wbic: true,
            ..Default::default()
        })
    }

    /// Estimates λ and ν with these options, without a cache.
    pub fn estimate_with(&self, options: &EstimateOptions) -> Result<Estimate> {
        Ok(estimate_in_process(std::slice::from_ref(self), options)?.remove(0))
    }

    /// The default number of replicates: 64, or 8 for a large model, where that gives λ̂ to a fraction of a percent.
    pub fn usual_replicates(&self) -> usize {
        if self.is_large() { REPLICATES_PER_UNIT } else { EstimateOptions::default().replicates }
    }

    /// Whether M · N · H exceeds `LARGE_MODEL_SIZE`.
    fn is_large(&self) -> bool {
        let sizes = self.model.sizes();
        sizes.rows.saturating_mul(sizes.cols).saturating_mul(sizes.rank) > LARGE_MODEL_SIZE
    }

    /// Validates the setting, and chooses its estimator and MCMC schedule.
    fn create_replicate_spec(&self, options: &EstimateOptions) -> Result<ReplicateSpec<'_>> {
        let sizes = self.model.sizes();
        let n = self.n;
        let is_paper_protocol = options.protocol == Protocol::Paper;
        self.truth.check(&self.model, self.likelihood, n, options.normal_limit && !is_paper_protocol)?;
        require_parameter!(
            !is_paper_protocol || self.likelihood == Likelihood::Poisson,
            "protocol" = "paper",
            "needs ⟦likelihood poisson⟧: its Gibbs sweep splits counts"
        );
        let entry_count = n as f64 * (sizes.rows * sizes.cols) as f64;
        let is_small = n <= ALGORITHM_1_DEFAULT_N && entry_count <= ALGORITHM_1_DEFAULT_ENTRIES;
        let estimator =
            options.estimator.unwrap_or(if is_small { Estimator::Algorithm1 } else { Estimator::GibbsLoss });
        require_parameter!(
            estimator == Estimator::GibbsLoss || entry_count <= ALGORITHM_1_MAX_ENTRIES,
            "n" = n,
            "is too large for ⟦estimator algorithm-1⟧, which stores every matrix (at most {:e} entries): use gibbs-loss",
            ALGORITHM_1_MAX_ENTRIES
        );
        let schedule = if is_paper_protocol {
            Schedule { warmup: 20_000, draws: if n <= 500 { 1000 } else { 2000 } / LANES, thin: 20 }
        } else {
            // The chains must traverse a singular ridge whose length grows as ln n, so the thinning grows too. A
            // large model is seldom on such a ridge, and is extended if it is.
            let thousands = (n.ilog10() as usize / 3).min(if self.is_large() { 1 } else { usize::MAX });
            let thin = sizes.rank * (2 + thousands) / 2 + 1;
            Schedule { warmup: 32 * thin, draws: 64, thin }
        };
        let draw_multiplier = options.length.min(16);
        let schedule = Schedule {
            warmup: schedule.warmup * options.length,
            draws: schedule.draws * draw_multiplier,
            thin: schedule.thin * options.length.div_ceil(draw_multiplier),
        };
        schedule.validate(LANES, (sizes.rows, sizes.cols), sizes.rank)?;
        Ok(ReplicateSpec {
            truth: &self.truth,
            rank: sizes.rank,
            prior: Prior::from_model(&self.model)?,
            n,
            likelihood: self.likelihood,
            estimator,
            protocol: options.protocol,
            schedule,
            effort: if is_paper_protocol { 0.0 } else { options.effort },
            // For n < 3, WBIC's temperature ln n would be below 1.
            wbic: options.wbic && n >= 3,
            seed: options.seed,
        })
    }
}

/// Estimates λ for each setting. `runner` provides progress, cancellation, caching and sharding.
pub fn estimate(settings: &[Setting], options: &EstimateOptions, runner: &Runner) -> Result<Vec<Estimate>> {
    options.validate()?;
    let specs =
        settings.iter().map(|setting| setting.create_replicate_spec(options)).collect::<Result<Vec<_>>>()?;
    let mut completed = vec![Vec::<Replicate>::new(); settings.len()];
    let mut target_counts = vec![options.replicates; settings.len()];
    loop {
        let total = target_counts.iter().fold(0, |total: usize, &count| total.saturating_add(count));
        require!(
            total <= MAX_REPLICATES,
            TooLarge,
            "⟦replicates⟧ or ⟦std_error⟧ asks for {total} replicates over the grid, and the limit is {MAX_REPLICATES}"
        );
        let mut setting_indices = Vec::new();
        let mut units = Vec::new();
        for (setting_index, spec) in specs.iter().enumerate() {
            let batch = if settings[setting_index].is_large() { 1 } else { REPLICATES_PER_UNIT };
            for first in (completed[setting_index].len()..target_counts[setting_index]).step_by(batch) {
                setting_indices.push(setting_index);
                units.push((spec, first..target_counts[setting_index].min(first + batch)));
            }
        }
        if units.is_empty() {
            break;
        }
        let batches = runner.run("estimate", &units, |(spec, indices)| {
            indices
                .clone()
                .into_par_iter()
                .map(|index| spec.run_replicate(index, runner.progress))
                .collect::<Result<Vec<_>>>()
        })?;
        for (setting_index, batch) in setting_indices.into_iter().zip(batches) {
            completed[setting_index].extend(batch);
        }
        if let Some(std_error) = options.std_error {
            target_counts =
                completed.iter().map(|replicates| count_required_replicates(replicates, std_error)).collect();
        }
    }
    let results = settings.iter().zip(&specs).zip(&completed);
    Ok(results
        .map(|((setting, spec), completed)| summarise_replicates(setting, spec.estimator, completed))
        .collect())
}

/// [`estimate`] with the default [`Runner`], which caches nothing.
pub fn estimate_in_process(settings: &[Setting], options: &EstimateOptions) -> Result<Vec<Estimate>> {
    estimate(settings, options, &Runner::default())
}

/// Extrapolates the total number of replicates at which the standard error of λ̂ reaches `target_std_error`, adds 5%,
/// and rounds up to a multiple of `REPLICATES_PER_UNIT`. Returns `replicates.len()` if the target is met.
fn count_required_replicates(replicates: &[Replicate], target_std_error: f64) -> usize {
    let variance_ratio = (Measured::mean_of(&collect_lambdas(replicates)).error / target_std_error).powi(2);
    if variance_ratio > 1.0 {
        let unit_count =
            (replicates.len() as f64 * variance_ratio * 1.05 / REPLICATES_PER_UNIT as f64).ceil();
        (unit_count as usize).saturating_mul(REPLICATES_PER_UNIT)
    } else {
        replicates.len()
    }
}

fn collect_lambdas(replicates: &[Replicate]) -> Vec<f64> {
    replicates.iter().map(|replicate| replicate.lambda).collect()
}

/// Averages the replicates of one setting, and merges their diagnostics.
fn summarise_replicates(setting: &Setting, estimator: Estimator, replicates: &[Replicate]) -> Estimate {
    let values = collect_lambdas(replicates);
    let generalization: Option<Vec<f64>> =
        replicates.iter().map(|replicate| replicate.generalization).collect();
    let diagnostics = || replicates.iter().map(|replicate| replicate.diagnostics);
    let nu: Vec<f64> = replicates.iter().map(|replicate| replicate.nu).collect();
    let (wbic, wbic_converged): (Vec<f64>, Vec<bool>) =
        replicates.iter().filter_map(|replicate| replicate.wbic).unzip();
    Estimate {
        setting: setting.clone(),
        coefficients: setting.truth.compute_coefficients(&setting.model, setting.likelihood),
        estimator,
        lambda_hat: Measured::mean_of(&values),
        nu_hat: Measured::mean_of(&nu),
        wbic: (!wbic.is_empty() && !wbic_converged.contains(&false)).then(|| Measured::mean_of(&wbic)),
        rejoined: replicates.iter().filter(|replicate| replicate.relocated_chain_count > 0).count(),
        generalization: generalization.as_deref().map(Measured::mean_of),
        values,
        diagnostics: diagnostics().flatten().reduce(Diagnostics::merge_worst),
        unconverged: diagnostics()
            .filter(|diagnostics| !diagnostics.is_some_and(Diagnostics::converged))
            .count(),
        sweeps: replicates.iter().map(|replicate| replicate.sweeps).sum::<usize>() / replicates.len(),
    }
}
