//! The poster's Figures 2 and 3: the error and Πσ along runs, for different initialisations.

use super::statistics::{ConfidenceInterval, compute_quantile, compute_rank_correlation};
use super::trace::{StepRecord, record_steps};
use super::{MatrixFamily, choose_checkpoints};
use crate::{Progress, Result};
use nmf_numeric::matrix::Matrix;
use nmf_numeric::random::create_rng;
use nmf_numeric::updates::{Gillis, Init, LeastSquares};
use rayon::prelude::*;
use serde::Serialize;

/// The number of components, in the data and in the fit.
pub(super) const RANK: usize = 5;

/// The method with which random starts are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaselineMethod {
    /// Initialisation by NNDSVD, the non-negative double singular value decomposition.
    Nndsvd,
    /// Gillis' preprocessing with ε = 0, from a random start.
    Gillis,
}

/// The values of one run at the study's checkpoints.
#[derive(Clone, Debug, Serialize)]
pub struct ConvergenceCurve {
    /// ‖X − WH‖²/‖X‖² on the original matrix. After Gillis' preprocessing, H is refitted first.
    pub relative_errors: Vec<f64>,
    /// ln Πσ, where σ is the second eigenvalue of each step's chain.
    pub log_sigma_products: Vec<f64>,
}

impl ConvergenceCurve {
    /// Returns ln Πσ and the relative error at the last checkpoint, or NaN for an empty curve.
    pub fn final_values(&self) -> (f64, f64) {
        let get_last = |values: &[f64]| values.last().copied().unwrap_or(f64::NAN);
        (get_last(&self.log_sigma_products), get_last(&self.relative_errors))
    }
}

/// The runs on one matrix.
#[derive(Clone, Debug, Serialize)]
pub struct MatrixTrial {
    /// The number of rows of the matrix.
    pub dimension: usize,
    /// The curve from each random start.
    pub random: Vec<ConvergenceCurve>,
    /// The curve of the study's method.
    pub method: ConvergenceCurve,
}

impl MatrixTrial {
    /// Returns whether the baseline method's final Πσ, and whether its final error, is below the median of the random
    /// starts.
    pub fn compare_with_median_start(&self) -> (bool, bool) {
        let (products, errors): (Vec<f64>, Vec<f64>) =
            self.random.iter().map(ConvergenceCurve::final_values).unzip();
        let (product, error) = self.method.final_values();
        (product < compute_quantile(products, 0.5), error < compute_quantile(errors, 0.5))
    }

    /// Computes Spearman's correlation of the final Πσ with the final error, over the random starts. Returns `None`
    /// if either is constant.
    pub(super) fn compute_correlation(&self) -> Option<f64> {
        compute_rank_correlation(&self.random.iter().map(ConvergenceCurve::final_values).collect::<Vec<_>>())
    }
}

/// A comparison of one method with random starts, on one matrix of each dimension.
#[derive(Clone, Debug, Serialize)]
pub struct InitialisationStudy {
    /// The distribution of the matrices.
    pub family: MatrixFamily,
    /// The number of columns of each matrix.
    pub samples: usize,
    /// The method with which random starts are compared.
    pub method: BaselineMethod,
    /// The step numbers at which the curves are recorded.
    pub checkpoints: Vec<usize>,
    /// The runs on the matrix of each dimension.
    pub trials: Vec<MatrixTrial>,
}

impl InitialisationStudy {
    /// Creates a study with no trials, for matrices of `samples` columns, with about 24 checkpoints up to
    /// `iterations`.
    pub(super) fn new(
        family: MatrixFamily,
        samples: usize,
        method: BaselineMethod,
        iterations: usize,
    ) -> Self {
        Self { family, samples, method, checkpoints: choose_checkpoints(iterations, 24), trials: Vec::new() }
    }

    /// Runs one trial for each row count in `dimensions`, in parallel, and returns the study with those trials.
    pub(super) fn run(
        mut self,
        dimensions: &[usize],
        starts: usize,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let trial = |(index, &dimension)| {
            self.run_trial(index, dimension, starts, seed, progress).inspect(|_| progress.advance())
        };
        self.trials = dimensions.par_iter().enumerate().with_max_len(1).map(trial).collect::<Result<_>>()?;
        Ok(self)
    }

    /// Draws a matrix with `dimension` rows, and factorises it from `starts` random starts and by the study's method.
    /// `index`, the trial's position in the study, selects its random stream.
    fn run_trial(
        &self,
        index: usize,
        dimension: usize,
        starts: usize,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<MatrixTrial> {
        let mut rng = create_rng(seed, "poster", &[self.family as u64, self.method as u64, index as u64]);
        let matrix = Matrix::Dense(self.family.draw_matrix(dimension, self.samples, RANK, &mut rng));
        let problem = LeastSquares::new(&matrix)?;
        let iterations = self.checkpoints[self.checkpoints.len() - 1];
        let curve = |records: Vec<StepRecord>| {
            let at_checkpoints = || self.checkpoints.iter().map(|step| records[step - 1]);
            ConvergenceCurve {
                relative_errors: at_checkpoints()
                    .map(|record| record.error / problem.squared_norm())
                    .collect(),
                log_sigma_products: at_checkpoints()
                    .map(|record| record.log_sigma_product.unwrap_or(f64::NAN))
                    .collect(),
            }
        };
        let mut run = |init| {
            let start = problem.start(init, RANK, &mut rng)?;
            Ok(curve(record_steps(&problem, &start, iterations, |_, _| progress.check_cancelled())?.0))
        };
        let from_random = (0..starts).map(|_| run(Init::Random)).collect::<Result<_>>()?;
        let method = match self.method {
            BaselineMethod::Nndsvd => run(Init::Nndsvd)?,
            BaselineMethod::Gillis => {
                let gillis = Gillis::new(&matrix)?;
                let preprocessed = gillis.preprocess(0.0)?;
                let problem = LeastSquares::new(&preprocessed)?;
                let start = problem.start(Init::Random, RANK, &mut rng)?;
                let mut iterates = Vec::new();
                let (mut records, _) = record_steps(&problem, &start, iterations, |step, updates| {
                    iterates.extend(self.checkpoints.contains(&step).then(|| updates.to_factors().u));
                    progress.check_cancelled()
                })?;
                for (step, w) in self.checkpoints.iter().zip(iterates) {
                    records[step - 1].error = gillis.refit(w)?.1;
                }
                curve(records)
            }
        };
        Ok(MatrixTrial { dimension, random: from_random, method })
    }

    /// Estimates the mean, over the matrices, of the rank correlation between Πσ and the error of random starts, at
    /// the confidence `level`. It would be near 1 if Πσ predicted the error. Returns `None` if fewer than two
    /// matrices have a correlation, or if `level` is not in (0, 1).
    pub fn estimate_correlation(&self, level: f64) -> Option<ConfidenceInterval> {
        ConfidenceInterval::for_mean_correlation(
            &self.trials.iter().filter_map(MatrixTrial::compute_correlation).collect::<Vec<_>>(),
            level,
        )
    }

    /// Estimates the fraction of matrices on which Πσ and the error agree on whether the method beats random starts.
    /// The confidence limits are NaN if `level` is not in (0, 1).
    pub fn estimate_agreement(&self, level: f64) -> ConfidenceInterval {
        let agreeing = self
            .trials
            .iter()
            .map(MatrixTrial::compare_with_median_start)
            .filter(|(product, error)| product == error);
        ConfidenceInterval::for_proportion(agreeing.count(), self.trials.len(), level)
    }
}
