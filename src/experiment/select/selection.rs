//! The result of a rank selection: the chosen rank, its margin and any ties.

use super::criteria::CriterionValues;
use super::{CountMeasurement, Criterion, HeldOutLoss};
use crate::experiment::fit::Support;
use serde::{Deserialize, Serialize, Serializer};

/// Ranks within this many nats of the best are tied with it, which is a Bayes factor below 20.
pub const TIE_THRESHOLD: f64 = 3.0;
/// Held-out losses are equal within this fraction of the minimum, by which fits of one optimum differ.
const OPTIMISATION_TOLERANCE: f64 = 2e-3;
/// They are also equal within this fraction of the first rank's loss, which is rounding error.
const ROUNDING_TOLERANCE: f64 = 1e-6;

/// The statistics of the fits at one rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankMeasurement {
    /// The number of components.
    pub rank: usize,
    /// The Bayesian and maximum-likelihood statistics; `None` unless the data are counts.
    pub counts: Option<CountMeasurement>,
    /// The held-out loss; `None` unless it is the deciding criterion.
    pub held_out: Option<HeldOutLoss>,
}

/// One rank, compared with the best.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RankCandidate {
    /// The statistics of its fits.
    pub measurement: RankMeasurement,
    /// The deviance per residual degree of freedom, which is near 1 for Poisson counts that are not small.
    pub dispersion: Option<f64>,
    /// The deciding criterion minus its minimum over the ranks.
    pub above_best: f64,
    /// Whether this rank is not the chosen one, but is not significantly worse.
    pub tied: bool,
    #[serde(serialize_with = "serialize_by_criterion")]
    values: CriterionValues,
}

/// Writes the values as a map from criterion to value.
fn serialize_by_criterion<S: Serializer>(values: &CriterionValues, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(Criterion::ALL.iter().zip(values))
}

impl RankCandidate {
    /// A criterion's value here, if it was computed. Lower is better.
    pub fn value(&self, criterion: Criterion) -> Option<f64> {
        self.values[criterion as usize]
    }

    /// The statistics of the Bayesian and maximum-likelihood fits; `None` unless the data are fitted as counts.
    pub fn counts(&self) -> Option<&CountMeasurement> {
        self.measurement.counts.as_ref()
    }

    /// Whether higher ranks are unlikely to be better, for a candidate above the chosen rank: true unless it is tied.
    /// An inactive component does not change the held-out loss, so under that criterion it is always true.
    pub(super) fn is_past_minimum(&self) -> bool {
        !self.tied || self.measurement.held_out.is_some()
    }
}

/// The end of the range of tried ranks at which the chosen rank lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RangeBoundary {
    /// The lowest rank that was tried, which is above 1.
    Lowest,
    /// The highest rank that was tried.
    Highest,
    /// The highest rank that was tried, at which the matrix is fitted exactly.
    Full,
}

/// The ranks that were compared, and the chosen one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Selection {
    /// The ranks that were fitted, in increasing order.
    pub candidates: Vec<RankCandidate>,
    /// The deciding criterion.
    pub criterion: Criterion,
    /// The rows and columns that are not empty.
    pub support: Support,
    /// The sample size n of the ln n terms, before it is divided by the dispersion.
    pub sample_size: f64,
    /// The number of restarts of each full search.
    pub restarts: usize,
    /// The number of rows and columns with outlying totals that were scaled down.
    pub levelled: usize,
    /// Whether the selection was cancelled, so that it compares only the completed ranks.
    pub partial: bool,
    /// The support without the low-count rows and columns.
    pub(super) fitted_support: Support,
    pub(super) chosen_index: usize,
}

impl Selection {
    /// Sets `candidates` and `chosen_index` from `measurements`, in increasing order of rank, and their `criteria`.
    /// Panics if the deciding criterion has no value at any rank.
    pub(super) fn rank_candidates(
        &mut self,
        measurements: Vec<RankMeasurement>,
        criteria: Vec<CriterionValues>,
    ) {
        let criterion = self.criterion;
        let (best, minimum) =
            find_minimum(criteria.iter().map(|values| values[criterion as usize])).expect("it was computed");
        // The gap between the two best restarts estimates how much a value depends on the seed.
        let error = |fit: &RankMeasurement| match fit
            .counts
            .as_ref()
            .map(|fit| (criterion, fit.evidence, fit.agreement))
        {
            Some((Criterion::Smc, Some(evidence), _)) => 2.0 * evidence.error,
            Some((_, _, Some(agreement))) => agreement.runner_up_gap,
            _ => 0.0,
        };
        let excess_over_best =
            |index: usize| criteria[index][criterion as usize].map_or(f64::INFINITY, |value| value - minimum);
        // Inactive components do not count: the rank equal to the best fit's active count ties with it.
        let best_active_count = measurements[best].counts.as_ref().map(|fit| fit.active);
        let is_tied = |index: usize, std_error_multiple: f64| match (
            &measurements[index].held_out,
            &measurements[best].held_out,
        ) {
            (Some(own), Some(best)) => {
                let negligible = OPTIMISATION_TOLERANCE * minimum.abs()
                    + ROUNDING_TOLERANCE * (excess_over_best(0) + minimum);
                let has_best_active_count =
                    best_active_count.is_some_and(|active| measurements[index].rank == active);
                has_best_active_count
                    || excess_over_best(index)
                        <= std_error_multiple * own.compute_paired_difference(best).error + negligible
            }
            _ => {
                excess_over_best(index)
                    < TIE_THRESHOLD + error(&measurements[index]).hypot(error(&measurements[best]))
            }
        };
        // The one-standard-error rule: a redundant component hardly raises the held-out loss.
        let simplest = (0..best).find(|&index| criterion == Criterion::HeldOut && is_tied(index, 1.0));
        self.chosen_index = simplest.unwrap_or(best);
        let candidate = |(index, measurement): (usize, &RankMeasurement)| {
            let freedom = [&self.fitted_support.rows, &self.fitted_support.cols]
                .map(|indices| indices.len().saturating_sub(measurement.rank) as f64);
            let freedom = freedom[0] * freedom[1] - self.fitted_support.missing as f64;
            let counts = measurement.counts.as_ref().filter(|_| freedom > 0.0);
            RankCandidate {
                measurement: measurement.clone(),
                dispersion: counts.map(|fit| 2.0 * fit.ml_half_deviance / freedom),
                above_best: excess_over_best(index),
                tied: index != self.chosen_index && is_tied(index, 2.0),
                values: criteria[index],
            }
        };
        self.candidates = measurements.iter().enumerate().map(candidate).collect();
    }

    /// The chosen rank.
    pub fn rank(&self) -> usize {
        self.chosen().measurement.rank
    }

    /// The candidate of the chosen rank.
    pub fn chosen(&self) -> &RankCandidate {
        &self.candidates[self.chosen_index]
    }

    /// The best candidate other than the chosen one.
    pub fn runner_up(&self) -> Option<&RankCandidate> {
        let others = self.candidates.iter().enumerate().filter(|&(index, _)| index != self.chosen_index);
        others.map(|(_, other)| other).min_by(|a, b| a.above_best.total_cmp(&b.above_best))
    }

    /// The candidate that a criterion prefers, if it was computed.
    pub fn best_by(&self, criterion: Criterion) -> Option<&RankCandidate> {
        let (index, _) = find_minimum(self.candidates.iter().map(|candidate| candidate.value(criterion)))?;
        Some(&self.candidates[if criterion == self.criterion { self.chosen_index } else { index }])
    }

    /// The end of the range of tried ranks at which the choice lies, if any.
    pub fn edge(&self) -> Option<RangeBoundary> {
        if self.chosen_index + 1 == self.candidates.len() {
            Some(if self.rank() < self.fitted_support.full_rank() {
                RangeBoundary::Highest
            } else {
                RangeBoundary::Full
            })
        } else {
            (self.chosen_index == 0 && self.rank() > 1).then_some(RangeBoundary::Lowest)
        }
    }
}

/// Returns the index and the value of the first minimum, skipping each `None`; `None` if there is no value.
fn find_minimum(values: impl Iterator<Item = Option<f64>>) -> Option<(usize, f64)> {
    values.enumerate().filter_map(|(index, value)| Some((index, value?))).min_by(|a, b| a.1.total_cmp(&b.1))
}
