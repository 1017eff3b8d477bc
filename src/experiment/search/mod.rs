//! Tests a bound on λ: against the exact λ first, and then against λ̂ in random settings.

mod case;
mod comparison;
mod conjecture;

pub(crate) use case::MAX_RANK;
pub use case::{RandomCase, draw_cases};
pub use comparison::{Comparison, Violation};
pub use conjecture::{BoundDirection, Conjecture, NamedBound};

use super::estimate::{Estimate, EstimateOptions, Setting, estimate_in_process};
use crate::{Progress, Result, Silent};
use nmf_core::require_parameter;
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, integer, to_f64};
use quickcheck::Arbitrary;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The sample size of a case's first, screening run.
pub const SCREEN_N: u128 = 10u128.pow(12);
/// The sample size of the confirmation run. Doubling ln n halves a drift, and squares the posterior odds of the
/// asymptotically dominant region.
pub const CONFIRM_N: u128 = 10u128.pow(24);
/// A case gets a confirmation run if its violation is significant at this level.
const SCREEN_LEVEL: f64 = 0.05;
/// The budget for extending each replicate, in approximate CPU seconds. A case that needs more gets no verdict.
const EFFORT: f64 = 1.5;
/// λ is also estimated for an exact counterexample, if its M · N · H is at most this.
const MAX_MEASURABLE_SIZE: f64 = 5000.0;
/// Its prior shapes must also be in this range.
const MEASURABLE_SHAPES: std::ops::RangeInclusive<f64> = 0.01..=1000.0;

/// A search for a counterexample to a bound on λ.
///
/// ```
/// use nmf_verify::exact::{model::Sizes, rational::ratio};
/// use nmf_verify::experiment::search::{Comparison, Conjecture, Search};
///
/// let regular = Conjecture::parse("H * (M + N) / 2")?;
/// assert_eq!(Search::new(regular, 100, 1).compare()?, Comparison::Proved);
///
/// let guess = Conjecture::from_fn("half the rows and columns", |model| {
///     ratio((model.sizes().rows + model.sizes().cols) as i64, 2)
/// });
/// assert!(!Search::new(guess, 100, 1).check()?.passed());
/// # Ok::<(), nmf_verify::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// The bound to test.
    pub conjecture: Conjecture,
    /// Subtracted from the bound. A positive value makes a negative control of an upper bound.
    #[serde(with = "nmf_exact::serde_text")]
    pub lowered_by: Rational,
    /// The number of random settings in which λ is estimated.
    pub cases: usize,
    /// The maximum number of rows and of columns.
    pub max_size: usize,
    /// The family-wise significance level over all cases, with Bonferroni's correction.
    pub level: f64,
    /// The seed of the settings, their truths and their data.
    pub seed: u64,
}

/// The test of the bound in one setting, from its last run.
#[derive(Clone, Debug, Serialize)]
pub struct BoundTrial {
    /// The value of the bound in the setting.
    #[serde(with = "nmf_exact::serde_text")]
    pub bound: Rational,
    /// The options of the last run.
    pub options: EstimateOptions,
    /// The estimate of the last run.
    pub estimate: Estimate,
    /// Whether λ̂ significantly violates the bound. `None` if the chains did not converge, or the test lacks power.
    pub exceeds: Option<bool>,
}

/// The evidence that decided a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecisionSource {
    /// A proof or a counterexample of the prover, about the exact λ.
    Prover,
    /// The exact λ of one model.
    ExactValue,
    /// The estimates λ̂, because nothing else decided or because they contradict a proof.
    Measurement,
}

/// The result of a [`Search`].
#[derive(Clone, Debug, Serialize)]
pub struct SearchOutcome {
    /// The comparison with the exact λ.
    pub comparison: Comparison,
    /// The trials of the random settings, or only that of an exact counterexample.
    pub trials: Vec<BoundTrial>,
    /// The first setting whose λ̂ violates the bound, shrunk as far as it still does.
    pub counterexample: Option<BoundTrial>,
    /// Whether passing needs verdicts from the estimates, even if the bound is proved.
    must_converge: bool,
}

impl SearchOutcome {
    /// Counts the trials with this value of [`BoundTrial::exceeds`].
    pub fn count_trials(&self, exceeds: Option<bool>) -> usize {
        self.trials.iter().filter(|trial| trial.exceeds == exceeds).count()
    }

    /// Whether there is no counterexample, and either a proof or a verdict on at least 90% of the cases. The two
    /// named bounds need those verdicts even with a proof.
    pub fn passed(&self) -> bool {
        self.counterexample.is_none()
            && self.comparison.violation().is_none()
            && (!self.must_converge || self.count_trials(None) * 10 <= self.trials.len())
    }

    /// The evidence on which [`Self::passed`] rests.
    pub fn decided_by(&self) -> DecisionSource {
        match self.comparison {
            Comparison::Refuted(_) => DecisionSource::Prover,
            Comparison::Proved if self.passed() => DecisionSource::Prover,
            Comparison::FailsForOne(_) => DecisionSource::ExactValue,
            _ => DecisionSource::Measurement,
        }
    }
}

impl Search {
    /// Creates a search with up to 8 rows and columns, at the level 0.001.
    pub fn new(bound: impl Into<Conjecture>, cases: usize, seed: u64) -> Self {
        Self { conjecture: bound.into(), lowered_by: integer(0), cases, max_size: 8, level: 0.001, seed }
    }

    /// Compares the bound with the exact λ, and then tests it against λ̂.
    pub fn check(&self) -> Result<SearchOutcome> {
        self.run(&Silent)
    }

    /// [`Self::check`], with cancellation and one unit of progress per setting.
    pub fn run(&self, progress: &dyn Progress) -> Result<SearchOutcome> {
        let cases = self.draw_cases()?;
        self.validate_level()?;
        let comparison = self.compare()?;
        let is_named = self.conjecture.named.is_some();
        let must_converge = is_named || comparison != Comparison::Proved;
        if let Some(Violation { model, .. }) =
            comparison.violation().filter(|_| !is_named || cases.is_empty())
        {
            let trial =
                if is_measurable(model) { self.measure_model(model, self.seed, self.level)? } else { None };
            let counterexample = trial.clone().filter(|trial| trial.exceeds == Some(true));
            return Ok(SearchOutcome {
                comparison,
                trials: Vec::from_iter(trial),
                counterexample,
                must_converge,
            });
        }
        require_parameter!(
            !cases.is_empty() || !must_converge,
            "given",
            "admits none of the random settings, which have H ≤ {MAX_RANK}, shapes in tenths up to 4 and ⟦max_size {}⟧",
            self.max_size
        );
        progress.plan(cases.len());
        let trial = |case: &RandomCase| {
            progress.check_cancelled().and_then(|()| self.run_trial(case)).inspect(|_| progress.advance())
        };
        let trials = cases.par_iter().with_max_len(1).map(trial).collect::<Result<Vec<_>>>()?;
        let trials: Vec<_> = trials.into_iter().flatten().collect();
        let failure = cases.into_iter().zip(&trials).find(|(_, trial)| trial.exceeds == Some(true));
        let counterexample = failure
            .map(|(case, trial)| self.shrink_counterexample(&case, trial.clone(), progress))
            .transpose()?;
        Ok(SearchOutcome { comparison, trials, counterexample, must_converge })
    }

    /// Tests the bound against λ̂ for `case`, at the significance level `level / cases`. Returns `None` if the case
    /// fails the bound's conditions, or if the bound is undefined for it.
    pub fn run_trial(&self, case: &RandomCase) -> Result<Option<BoundTrial>> {
        self.validate_level()?;
        require_parameter!(self.cases >= 1, "cases" = self.cases, "must be at least 1");
        self.measure_model(&case.to_model()?, case.seed, self.level / self.cases as f64)
    }

    fn validate_level(&self) -> Result<()> {
        require_parameter!(
            (1e-12..=0.5).contains(&self.level),
            "level" = self.level,
            "must be from 1e-12 to 0.5"
        );
        Ok(())
    }

    /// Computes the bound minus `lowered_by`; `None` if the bound is undefined or `model` fails a condition.
    fn evaluate_bound(&self, model: &Model) -> Option<Rational> {
        Some(self.conjecture.evaluate(model)? - &self.lowered_by)
    }

    /// Draws up to `self.cases` random cases that satisfy the conditions, and for which the bound is defined.
    fn draw_cases(&self) -> Result<Vec<RandomCase>> {
        case::draw_cases_where(self.cases, self.max_size, self.seed, |case| {
            case.to_model().is_ok_and(|model| self.evaluate_bound(&model).is_some())
        })
    }

    /// Tests the bound against λ̂ for `model`; `None` if the bound does not apply to it. Finite n and stuck chains
    /// can cause an apparent violation, so unless the run at `SCREEN_N` passes, a longer run at `CONFIRM_N` decides,
    /// at the significance `level`.
    fn measure_model(&self, model: &Model, seed: u64, level: f64) -> Result<Option<BoundTrial>> {
        let Some(bound) = self.evaluate_bound(model) else { return Ok(None) };
        let run = |n, options: EstimateOptions, level| -> Result<BoundTrial> {
            let estimate =
                estimate_in_process(&[Setting::random(model.clone(), n, seed)], &options)?.remove(0);
            let exceeds = match self.conjecture.direction {
                BoundDirection::Upper => estimate.exceeds(&bound, level),
                BoundDirection::Lower => is_below_bound(estimate.clone(), &bound, level),
            };
            Ok(BoundTrial { bound: bound.clone(), options, estimate, exceeds })
        };
        let options = EstimateOptions { replicates: 6, effort: EFFORT, seed, ..EstimateOptions::default() };
        let screened = run(SCREEN_N, options, SCREEN_LEVEL)?;
        if screened.exceeds == Some(false) {
            return Ok(Some(screened));
        }
        run(CONFIRM_N, EstimateOptions { replicates: 16, length: 2, normal_limit: true, ..options }, level)
            .map(Some)
    }

    /// Greedily replaces the case `failing`, whose trial is `failure`, by a smaller one that also violates the bound,
    /// until there is none. Returns the trial of the last such case.
    fn shrink_counterexample(
        &self,
        failing: &RandomCase,
        failure: BoundTrial,
        progress: &dyn Progress,
    ) -> Result<BoundTrial> {
        for case in failing.shrink() {
            progress.check_cancelled()?;
            if let Some(trial) = self.run_trial(&case)?.filter(|trial| trial.exceeds == Some(true)) {
                return self.shrink_counterexample(&case, trial, progress);
            }
        }
        Ok(failure)
    }
}

/// Whether M · N · H and both prior shapes are within the limits for estimating λ at an exact counterexample.
fn is_measurable(model: &Model) -> bool {
    let sizes = model.sizes();
    sizes.rows as f64 * sizes.cols as f64 * sizes.rank as f64 <= MAX_MEASURABLE_SIZE
        && [model.prior_u(), model.prior_v()]
            .iter()
            .all(|prior| MEASURABLE_SHAPES.contains(&to_f64(&prior.shape)))
}

/// Whether λ̂ + H/ln n is below `bound` at the significance `level`, or `None` as for [`Estimate::exceeds`]. The term
/// H/ln n allows for the (m − 1)/ln n by which λ̂ lies below λ at finite n.
fn is_below_bound(mut estimate: Estimate, bound: &Rational, level: f64) -> Option<bool> {
    let drift = estimate.setting.model.sizes().rank as f64 / (estimate.setting.n as f64).ln();
    estimate.lambda_hat.value = -(estimate.lambda_hat.value + drift);
    estimate.exceeds(&-bound, level)
}
