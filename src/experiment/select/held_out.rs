//! Scores a rank by cross-validation on held-out cells.

use crate::experiment::fit::least_squares::{self, Algorithm};
use crate::experiment::fit::{PriorChoice, Runs, ScaledPrior};
use crate::{Progress, Result};
use nmf_core::require;
use nmf_input::Dataset;
use nmf_numeric::dispersion::{DispersionEstimator, DispersionRule, MIN_MEAN};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::FitModel;
use nmf_numeric::random::create_rng;
use nmf_numeric::statistics::{Measured, half_deviance};
use nmf_numeric::variational::{CountFitter, SearchBudget};
use rand::RngExt;
use rand_distr::Geometric;
use serde::{Deserialize, Serialize};

/// Each fold holds out at most this fraction of the observed cells.
const MAX_HELD_OUT_FRACTION: f64 = 0.125;
/// Folds are added until this many cells, or all, have been held out.
const TARGET_HELD_OUT_CELLS: f64 = 30_000.0;
/// Losses are stored as the means of this many groups of cells, from which standard errors are computed.
const GROUP_COUNT: usize = 128;
const MIN_OBSERVED_CELLS: usize = 9;

/// One rank's loss on the held-out cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldOutLoss {
    group_means: Vec<f64>,
}

impl HeldOutLoss {
    /// The mean loss per cell: the squared error, or half the deviance for counts.
    pub fn loss(&self) -> Measured {
        Measured::mean_of(&self.group_means)
    }

    /// Subtracts another rank's loss on the same cells. Pairing makes the standard error far smaller than either
    /// loss's own.
    pub fn compute_paired_difference(&self, other: &Self) -> Measured {
        Measured::mean_of(&Vec::from_iter(
            self.group_means.iter().zip(&other.group_means).map(|(own, other)| own - other),
        ))
    }
}

/// A training set, and the row, column and value of each cell that it omits.
struct Fold {
    training: Dataset,
    held_out: Vec<(usize, usize, f64)>,
}

/// The cross-validation folds of a matrix, which every rank shares.
pub struct Folds {
    folds: Vec<Fold>,
    seed: u64,
}

impl Folds {
    /// Assigns random observed cells to disjoint folds. `nonzeros`, the number of non-zero cells, limits the size of
    /// a fold. Fails if too few cells are observed or held out.
    pub fn new(data: FitModel, nonzeros: usize, seed: u64) -> Result<Self> {
        let (rows, cols) = data.matrix.shape();
        let observed = data.count_observed_cells();
        require!(
            observed >= MIN_OBSERVED_CELLS,
            Data,
            "held-out scoring needs {MIN_OBSERVED_CELLS} observed cells outside empty rows and columns, but there are {observed}"
        );
        // A fold holds out no more cells than a large matrix has non-zeros, so its mask stays sparse.
        let fraction =
            MAX_HELD_OUT_FRACTION.min((nonzeros as f64).max(TARGET_HELD_OUT_CELLS) / observed as f64);
        let fold_count = (TARGET_HELD_OUT_CELLS / (fraction * observed as f64))
            .ceil()
            .min((1.0 / fraction).floor()) as usize;
        let mut rng = create_rng(seed, "held out", &[]);
        let gaps = Geometric::new((fraction * fold_count as f64).min(1.0)).expect("a probability");
        let listed: Option<Vec<_>> =
            data.mask.filter(|mask| mask.lists_observed()).map(|mask| mask.iter_listed_cells().collect());
        let mut held_out = vec![Vec::new(); fold_count];
        let mut next = rng.sample(gaps) as usize;
        while next < listed.as_ref().map_or(rows * cols, Vec::len) {
            let (row, col) = listed
                .as_ref()
                .map_or((next / cols, next % cols), |cells| (cells[next].0 as usize, cells[next].1 as usize));
            if data.mask.is_none_or(|mask| mask.is_observed(row, col)) {
                held_out[rng.random_range(0..fold_count)].push((row, col, data.matrix.get(row, col)));
            }
            next += 1 + rng.sample(gaps) as usize;
        }
        let fold = |held_out: Vec<(usize, usize, f64)>| {
            let full_dataset = Dataset::new(data.matrix.clone())?.with_repeats(data.n as usize)?;
            let full_dataset = data.mask.into_iter().try_fold(full_dataset, Dataset::with_mask)?;
            let training = full_dataset.with_missing(held_out.iter().map(|&(row, col, _)| (row, col)))?;
            Ok(Fold { training, held_out })
        };
        let folds: Vec<Fold> = held_out.into_iter().map(fold).collect::<Result<_>>()?;
        let folds: Vec<_> = folds.into_iter().filter(|fold| fold.training.matrix.total() > 0.0).collect();
        require!(
            folds.iter().map(|fold| fold.held_out.len()).sum::<usize>() >= 2,
            Data,
            "held-out scoring needs at least 2 held-out cells in folds whose training data are not all zero"
        );
        Ok(Self { folds, seed })
    }

    /// Computes the held-out squared error of a HALS fit of `rank` to each fold, with one restart if `restarts` is
    /// `None`.
    pub fn score_least_squares(
        &self,
        rank: usize,
        restarts: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<HeldOutLoss> {
        self.score_folds(|data, held_out| {
            let runs = Runs { restarts: restarts.or(Some(1)), iterations: None };
            let (best, _) = least_squares::minimise_squared_error(
                data,
                rank,
                Algorithm::Hals,
                runs,
                self.seed,
                progress,
                &|_, _| (),
            )?;
            Ok(predict_held_out(&best.state, data.n, held_out)
                .map(|(value, mean)| (value - mean).powi(2))
                .collect())
        })
    }

    /// Computes the held-out half deviance of variational Bayes, under the likelihood that each fold's fit selects.
    pub fn score_variational(
        &self,
        rank: usize,
        prior: &PriorChoice,
        rule: DispersionRule,
        progress: &dyn Progress,
    ) -> Result<HeldOutLoss> {
        self.score_folds(|data, held_out| {
            let scaled_prior = ScaledPrior::new(prior, data, true);
            let model = scaled_prior.create_count_model(data, rank)?;
            let fit = CountFitter::new(&model, self.seed)?.fit(
                &model,
                rule,
                rank,
                SearchBudget::Lean(1),
                progress,
                None,
            )?;
            let loss = |(count, mean): (f64, f64)| {
                half_deviance(count, mean.max(MIN_MEAN))
                    - DispersionEstimator::from_cells([(count, mean)].into_iter())
                        .compute_log_likelihood_gain(fit.noise)
            };
            Ok(predict_held_out(&fit.means, data.n, held_out).map(loss).collect())
        })
    }

    /// Calls `losses` with each fold's training data and its held-out (row, column, value) cells, and averages the
    /// per-cell losses in interleaved groups.
    fn score_folds(
        &self,
        losses: impl Fn(FitModel, &[(usize, usize, f64)]) -> Result<Vec<f64>>,
    ) -> Result<HeldOutLoss> {
        let score_fold =
            |fold: &Fold| losses(crate::experiment::fit::to_fit_model(&fold.training), &fold.held_out);
        let losses = self.folds.iter().map(score_fold).collect::<Result<Vec<_>>>()?.concat();
        let group_count = GROUP_COUNT.min(losses.len());
        let group = |first: usize| {
            losses[first..].iter().step_by(group_count).sum::<f64>()
                / (losses.len() - first).div_ceil(group_count) as f64
        };
        Ok(HeldOutLoss { group_means: (0..group_count).map(group).collect() })
    }
}

/// Pairs the value of each (row, column, value) in `held_out` with its fitted mean, `n` times that entry of UV.
fn predict_held_out(
    Factors { u, v }: &Factors,
    n: f64,
    held_out: &[(usize, usize, f64)],
) -> impl Iterator<Item = (f64, f64)> {
    held_out.iter().map(move |&(row, col, value)| (value, n * u.row(row).dot(&v.column(col))))
}
