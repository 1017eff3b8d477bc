//! Runs the multiplicative updates in floating point on a user's matrix, without forming a transition matrix.

use super::exact::{check_size, to_exact};
use super::trace::{StepRecord, record_steps};
use super::{ChainSpec, MultiStartSolutions, StepCertificate};
use crate::{Progress, Result};
use nmf_numeric::matrix::Matrix;
use nmf_numeric::random::create_rng;
use nmf_numeric::updates::{Factors, Gillis, Init, LeastSquares};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The initial factors of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// Factors that are initialised from the matrix.
    Made {
        /// The initialisation method.
        init: Init,
        /// The number of columns of W.
        rank: usize,
    },
    /// The given W and H.
    Given(Factors),
}

/// The settings of [`run`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The initial W and H.
    pub start: Start,
    /// The exact number of steps.
    pub iterations: usize,
    /// If given, Gillis' preprocessing with this ε is applied to the matrix.
    pub gillis: Option<f64>,
    /// If given, every step is checked in exact arithmetic with this chain.
    pub certify: Option<ChainSpec>,
    /// If given, the solutions from this many random starts are compared too.
    pub starts: Option<usize>,
    /// The seed of the random starts.
    pub seed: u64,
}

impl Settings {
    /// Creates settings with the seed 1, and without preprocessing, certificates or further starts.
    pub fn new(start: Start, iterations: usize) -> Self {
        Self { start, iterations, gillis: None, certify: None, starts: None, seed: 1 }
    }
}

/// The result of [`run`].
#[derive(Clone, Debug, Serialize)]
pub struct UpdateRun {
    /// The record of each step.
    pub steps: Vec<StepRecord>,
    /// The final iterates. After Gillis' preprocessing, H is refitted to the original matrix.
    pub factors: Factors,
    /// After Gillis' preprocessing, the squared error of `factors` on the original matrix.
    pub refit_error: Option<f64>,
    /// The certificate of each step, if [`Settings::certify`] was given.
    pub certificates: Vec<StepCertificate>,
    /// The solutions from random starts, if [`Settings::starts`] was given.
    pub solutions: Option<MultiStartSolutions>,
}

impl UpdateRun {
    /// Whether every certificate holds; true if the run was not certified.
    pub fn passed(&self) -> bool {
        self.certificates.iter().all(|certificate| certificate.list_failures().is_empty())
    }
}

/// Runs the multiplicative updates in floating point, and records the second eigenvalue σ of every step's chain.
pub fn run(matrix: &Matrix, settings: &Settings, progress: &dyn Progress) -> Result<UpdateRun> {
    let &Settings { iterations, seed, .. } = settings;
    let gillis = settings.gillis.map(|_| Gillis::new(matrix)).transpose()?;
    let preprocessed = gillis
        .as_ref()
        .zip(settings.gillis)
        .map(|(gillis, epsilon)| gillis.preprocess_with_progress(epsilon, progress));
    let preprocessed = preprocessed.transpose()?;
    let matrix = preprocessed.as_ref().unwrap_or(matrix);
    let problem = LeastSquares::new(matrix)?;
    let start = match &settings.start {
        &Start::Made { init, rank } => {
            problem.start(init, rank, &mut create_rng(seed, "markov start", &[0]))?
        }
        Start::Given(factors) => factors.clone(),
    };
    let mut iterates = Vec::new();
    if settings.certify.is_some() {
        check_size(problem.shape(), start.rank())?;
        iterates.push(start.clone());
        progress.plan(iterations);
    }
    let solutions = settings
        .starts
        .map(|starts| MultiStartSolutions::solve(&problem, start.rank(), starts, iterations, seed, progress));
    let solutions = solutions.transpose()?;

    progress.plan(iterations);
    let (steps, mut factors) = record_steps(&problem, &start, iterations, |_, updates| {
        iterates.extend(settings.certify.is_some().then(|| updates.to_factors()));
        progress.advance();
        progress.check_cancelled()
    })?;
    let mut certificates = Vec::new();
    if let Some(chain) = &settings.certify {
        let x = to_exact(&matrix.to_dense())?;
        let certify = |pair: &[Factors]| {
            progress.check_cancelled()?;
            StepCertificate::certify(&x, &pair[0], &pair[1], chain).inspect(|_| progress.advance())
        };
        certificates = iterates.par_windows(2).map(certify).collect::<Result<_>>()?;
    }
    let mut refit_error = None;
    if let Some(gillis) = gillis {
        let (refitted, error) = gillis.refit(factors.u)?;
        (factors, refit_error) = (refitted, Some(error));
    }
    Ok(UpdateRun { steps, factors, refit_error, certificates, solutions })
}
