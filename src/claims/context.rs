//! The state that the checks of one run share: the seed, and a cache of measurements.

use crate::experiment::estimate::{Estimate, EstimateOptions, Setting, estimate};
use crate::experiment::gap::{self, Gap};
use crate::experiment::runner::Runner;
use crate::experiment::survey::{self, SurveyedEstimate};
use crate::experiment::truth::{NamedTruth, Truth};
use crate::{Progress, Result, Silent};
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::Rational;
use nmf_numeric::likelihood::Likelihood;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;

/// The survey used by the checks: its number of generic settings, max rows and columns, and replicates per
/// setting.
pub(super) const SURVEY_CASES: usize = 24;
pub(super) const SURVEY_MAX_SIZE: usize = 5;
pub(super) const SURVEY_REPLICATES: usize = 6;

/// The sample sizes for free-energy slopes. At smaller n, terms of order 1/ln² n are as large as the term (m
/// − 1)/ln n that some checks test for.
pub(crate) const GAP_SAMPLE_SIZES: [u128; 3] = [10u128.pow(9), 10u128.pow(11), 10u128.pow(13)];

/// A model, and the true factors from which its data are simulated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scenario {
    /// The sizes and priors.
    pub model: Model,
    /// `None` for [`Truth::random`] under the run's seed.
    pub truth: Option<NamedTruth>,
}

impl Scenario {
    /// Creates a scenario with prior shapes `[φ_U, φ_V]`, rates 1 and a random truth. Panics if `sizes` or `shapes` are
    /// invalid.
    pub(super) fn with_random_truth(sizes: Sizes, shapes: [Rational; 2]) -> Self {
        let [prior_u, prior_v] = shapes.map(GammaPrior::with_shape);
        Self {
            model: Model::new(sizes, prior_u, prior_v).expect("the registry's models are valid"),
            truth: None,
        }
    }

    /// Creates a scenario that fits `rank` components to a built-in truth, with prior shapes `[φ_U, φ_V]` and
    /// rates 1.
    pub(super) fn with_named_truth(truth: NamedTruth, rank: usize, shapes: [Rational; 2]) -> Self {
        Self { truth: Some(truth), ..Self::with_random_truth(Truth::named(truth).sizes(rank), shapes) }
    }

    /// Creates Table 1's model and truth, with φ_U = φ_V = `shape`.
    pub(super) fn from_table_1(shape: Rational) -> Self {
        Self::with_named_truth(NamedTruth::Paper, 2, [shape.clone(), shape])
    }
}

/// The input of every check: the seed, and a cache of the measurements made so far.
///
/// A measurement depends only on its cache key and the seed, so a finding does not depend on which other
/// claims are checked.
pub struct VerificationContext<'a> {
    /// The seed of all random draws.
    pub seed: u64,
    progress: CancellationOnly<'a>,
    estimate_cache: RefCell<HashMap<(Scenario, u128, usize), Estimate>>,
    gap_cache: RefCell<HashMap<Scenario, Gap>>,
    survey_cache: OnceCell<Vec<SurveyedEstimate>>,
}

/// Forwards cancellation but not progress, because the caller counts claims and not the work inside them.
struct CancellationOnly<'a>(&'a dyn Progress);

impl Progress for CancellationOnly<'_> {
    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}

/// Returns the cached value of each key, after computing all missing ones in a single call of `measure`.
fn get_or_measure<K: Clone + Eq + Hash, V: Clone>(
    cache: &RefCell<HashMap<K, V>>,
    keys: &[K],
    measure: impl FnOnce(&[K]) -> Result<Vec<V>>,
) -> Result<Vec<V>> {
    let mut cache = cache.borrow_mut();
    let missing: Vec<_> = keys.iter().filter(|key| !cache.contains_key(key)).cloned().collect();
    let values = measure(&missing)?;
    cache.extend(missing.into_iter().zip(values));
    Ok(keys.iter().map(|key| cache[key].clone()).collect())
}

impl<'a> VerificationContext<'a> {
    /// Creates a context with an empty cache.
    pub fn new(seed: u64) -> Self {
        Self::with_progress(seed, &Silent)
    }

    /// Creates a context whose measurements can be cancelled through `progress`.
    pub(super) fn with_progress(seed: u64, progress: &'a dyn Progress) -> Self {
        Self {
            seed,
            progress: CancellationOnly(progress),
            estimate_cache: RefCell::default(),
            gap_cache: RefCell::default(),
            survey_cache: OnceCell::new(),
        }
    }

    /// Creates a cancellable runner that stores nothing on disk.
    pub(super) fn create_runner(&self) -> Runner<'_> {
        Runner { progress: &self.progress, ..Runner::default() }
    }

    /// Returns the scenario's built-in truth, or draws a random one from the seed.
    pub(super) fn resolve_truth(&self, scenario: &Scenario) -> Truth {
        scenario.truth.map_or_else(|| Truth::random(scenario.model.sizes(), self.seed), Truth::named)
    }

    /// Estimates λ for each scenario from `replicates` Poisson data sets of sample size `n`. The results are cached.
    pub(super) fn estimate_lambdas(
        &self,
        scenarios: &[Scenario],
        n: u128,
        replicates: usize,
    ) -> Result<Vec<Estimate>> {
        let keys: Vec<_> = scenarios.iter().map(|scenario| (scenario.clone(), n, replicates)).collect();
        get_or_measure(&self.estimate_cache, &keys, |missing| {
            let settings = missing.iter().map(|(scenario, ..)| Setting {
                model: scenario.model.clone(),
                truth: self.resolve_truth(scenario).into(),
                likelihood: Likelihood::Poisson,
                n,
            });
            let options = EstimateOptions { replicates, seed: self.seed, ..EstimateOptions::default() };
            estimate(&settings.collect::<Vec<_>>(), &options, &self.create_runner())
        })
    }

    /// Measures the variational and Bayesian free energies of each scenario at [`GAP_SAMPLE_SIZES`].
    pub(super) fn measure_gaps(&self, scenarios: &[Scenario]) -> Result<Vec<Gap>> {
        get_or_measure(&self.gap_cache, scenarios, |missing| {
            let cells: Vec<_> = missing
                .iter()
                .map(|scenario| (scenario.model.clone(), self.resolve_truth(scenario).into()))
                .collect();
            gap::gap(
                &cells,
                &gap::GapOptions {
                    sample_sizes: GAP_SAMPLE_SIZES.into(),
                    seed: self.seed,
                    ..Default::default()
                },
                &self.create_runner(),
            )
        })
    }

    /// Estimates λ in [`SURVEY_CASES`] random settings with generic truths. Later calls return the cached result.
    pub(super) fn run_survey(&self) -> Result<&[SurveyedEstimate]> {
        if let Some(rows) = self.survey_cache.get() {
            return Ok(rows);
        }
        let settings = survey::draw_settings(SURVEY_CASES, 0, SURVEY_MAX_SIZE, self.seed)?;
        let rows = survey::survey_estimates(&settings, SURVEY_REPLICATES, self.seed, &self.create_runner())?;
        Ok(self.survey_cache.get_or_init(|| rows))
    }
}
