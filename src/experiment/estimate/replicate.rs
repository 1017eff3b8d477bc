//! One replicate: simulate data, sample the posterior, and estimate λ from the draws.

use super::sampling::{DiagnosedDraws, ReplicateSampler};
use crate::experiment::truth::Truth;
use crate::{Progress, Result};
use ndarray::{Array2, Axis};
use nmf_numeric::diagnostics::Diagnostics;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::losses::{PosteriorPredictive, estimate_singular_fluctuation, estimate_wbic_coefficient};
use nmf_numeric::prior::Prior;
use nmf_numeric::random::{Rng, create_rng};
use nmf_numeric::sampler::{GibbsSampler, LaneFactors, Posterior, Schedule, run_paper_protocol};
use nmf_numeric::simd::LANES;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

/// The number of test matrices for the generalization error. A control variate makes so few sufficient.
const TEST_MATRIX_COUNT: usize = 256;
/// WBIC needs a second run, so only replicates whose index is below this, or a multiple of it, compute it.
const WBIC_SPACING: usize = 4;

/// The statistic that estimates λ from a replicate's posterior draws.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum Estimator {
    /// The paper's Algorithm 1: n (G_n + W_n − S_n) / 2. It needs each of the n matrices.
    #[strum(to_string = "algorithm-1", serialize = "waic")]
    #[serde(rename = "algorithm-1")]
    Algorithm1,
    /// The posterior mean of (nK + nK_n) / 2. It needs only their sum.
    GibbsLoss,
}

impl Estimator {
    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How a replicate's posterior is sampled.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Eight annealed chains with every move, extended until they converge.
    #[default]
    Default,
    /// As the paper: one chain of Gibbs sweeps, burn-in 20,000, thinning 20, 100 n test matrices.
    #[strum(to_string = "paper", serialize = "plain")]
    Paper,
}

impl Protocol {
    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Everything that a replicate depends on, except its index.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ReplicateSpec<'a> {
    pub truth: &'a Truth,
    pub rank: usize,
    pub prior: Prior,
    pub n: u128,
    pub likelihood: Likelihood,
    pub estimator: Estimator,
    pub protocol: Protocol,
    pub schedule: Schedule,
    pub effort: f64,
    pub wbic: bool,
    pub seed: u64,
}

/// The estimates from one simulated data set.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Replicate {
    pub lambda: f64,
    /// n G_n, which only Algorithm 1 measures.
    pub generalization: Option<f64>,
    pub nu: f64,
    /// The WBIC estimate of λ, and whether its tempered draws converged.
    pub wbic: Option<(f64, bool)>,
    pub diagnostics: Option<Diagnostics>,
    /// The number of sweeps per chain, excluding those for WBIC.
    pub sweeps: usize,
    /// The number of chains that were restarted from a region of lower loss.
    pub relocated_chain_count: usize,
}

impl ReplicateSpec<'_> {
    /// Simulates the data set with this index, samples its posterior, and estimates λ and ν.
    pub fn run_replicate(&self, index: usize, progress: &dyn Progress) -> Result<Replicate> {
        let means = self.truth.means();
        let u = self.prior.u();
        let v = self.prior.v();
        let sizes = [index, means.nrows(), means.ncols(), self.rank, self.truth.sizes(0).true_rank]
            .map(|size| size as u64);
        let stream_key =
            [&sizes[..], &[u.shape, u.rate, v.shape, v.rate].map(f64::to_bits), &[(self.n as f64).to_bits()]]
                .concat();
        let mut rng = create_rng(self.seed, self.likelihood.name(), &stream_key);

        let training = match self.estimator {
            Estimator::Algorithm1 => self.simulate_sums(&means, 1, self.n as usize, &mut rng),
            Estimator::GibbsLoss => self.simulate_sums(&means, self.n, 1, &mut rng),
        };
        let sums = training.sum_axis(Axis(1)).into_shape_with_order(means.dim()).expect("one sum per cell");
        let posterior = Posterior::new(self.likelihood, sums.view(), self.n as f64, self.rank, self.prior)?
            .with_reference(means)?;

        let Self { schedule, effort, .. } = *self;
        let chain_rng = Rng::from_rng(&mut rng);
        let mut summarise = |draws: DiagnosedDraws, sweeps| {
            let (lambda, generalization) = match self.estimator {
                Estimator::Algorithm1 => {
                    self.estimate_by_algorithm_1(&posterior, &draws.trace, &training, &mut rng)
                }
                Estimator::GibbsLoss => (draws.losses.sum() / draws.losses.len() as f64, None),
            };
            let nu = estimate_singular_fluctuation(&posterior, &draws.trace);
            let diagnostics = draws.diagnostics;
            Replicate {
                lambda,
                generalization,
                nu,
                wbic: None,
                diagnostics,
                sweeps,
                relocated_chain_count: 0,
            }
        };
        if self.protocol == Protocol::Paper {
            let trace = run_paper_protocol(&posterior, schedule, chain_rng, progress)?;
            let sweeps = Schedule { draws: schedule.draws * LANES, ..schedule }.count_sweeps();
            return Ok(summarise(DiagnosedDraws::new(&posterior, trace, posterior.n()), sweeps));
        }

        let n = posterior.n();
        let true_factors = Some(self.truth.factors());
        let mut run =
            GibbsSampler::from_annealing(&posterior, schedule.warmup, true_factors, chain_rng, progress)?;
        let mut sampler =
            ReplicateSampler { posterior: &posterior, schedule, effort, progress, relocated_chain_count: 0 };
        let draws = sampler.sample_until_converged(&mut run, n)?;
        let mut replicate = Replicate {
            relocated_chain_count: sampler.relocated_chain_count,
            ..summarise(draws, run.sweep_count())
        };
        if self.wbic && (index < WBIC_SPACING || index.is_multiple_of(WBIC_SPACING)) {
            let beta = n.ln().recip();
            run.adapt_to_exposure(n * beta, schedule.warmup / 2)?;
            let tempered = sampler.sample_until_converged(&mut run, n * beta)?;
            replicate.wbic =
                Some((estimate_wbic_coefficient(&posterior, &tempered.trace, beta), tempered.is_converged()));
        }
        Ok(replicate)
    }

    /// Draws `count` independent sums of `n` matrices. The result has a row per cell and a column per sum.
    fn simulate_sums(&self, means: &Array2<f64>, n: u128, count: usize, rng: &mut Rng) -> Array2<f64> {
        let mut sums = Array2::zeros((means.len(), count));
        for (&mean, mut row) in means.iter().zip(sums.rows_mut()) {
            self.likelihood.sample_sums(mean, n, row.as_slice_mut().expect("row-major"), rng);
        }
        sums
    }

    /// Returns the estimate of λ, n (G_n + W_n − S_n) / 2, and `Some(n G_n)`, where G_n is the generalization error on
    /// new test matrices, W_n is WAIC and S_n is the empirical entropy. `trace` holds the posterior draws, and
    /// `training` has a row per cell and a column per observed matrix.
    fn estimate_by_algorithm_1(
        &self,
        posterior: &Posterior,
        trace: &[LaneFactors],
        training: &Array2<f64>,
        rng: &mut Rng,
    ) -> (f64, Option<f64>) {
        let predictive = PosteriorPredictive::new(posterior, trace);
        let truth = posterior.reference();
        let training_scores = predictive.score_matrices(training.view());
        let mut score_test_matrices =
            |count| predictive.score_matrices(self.simulate_sums(truth, 1, count, rng).view());
        let generalization = match self.protocol {
            Protocol::Paper => {
                -(0..100).map(|_| score_test_matrices(self.n as usize).log_predictive).sum::<f64>() / 100.0
            }
            // E_w[ℓ] is a control variate: it has most of the variance of ln E_w[exp ℓ], and a known mean over x.
            Protocol::Default => {
                let scores = score_test_matrices(TEST_MATRIX_COUNT);
                scores.mean - scores.log_predictive - predictive.compute_expected_log_ratio(truth)
            }
        };
        let n = self.n as f64;
        (
            n * (generalization - training_scores.log_predictive + training_scores.variance) / 2.0,
            Some(n * generalization),
        )
    }
}
