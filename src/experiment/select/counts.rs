//! Computes the free energy and the maximum likelihood of a count matrix at one rank.

use crate::experiment::fit::bayesian::create_marginal_likelihood;
use crate::experiment::fit::support::compute_margins;
use crate::experiment::fit::{CountAssumptions, RestartAgreement, ScaledPrior};
use crate::{Progress, Result};
use nmf_numeric::dispersion::DispersionRule;
use nmf_numeric::fit_model::FitModel;
use nmf_numeric::matrix::Matrix;
use nmf_numeric::smc;
use nmf_numeric::statistics::Measured;
use nmf_numeric::variational::{CountFitter, FreeEnergy, SearchBudget};
use serde::{Deserialize, Serialize};

/// A row or column is uninformative if its total is below this, and below half the mean total.
const LOW_COUNT_TOTAL: f64 = 20.0;
/// The total of a row or column is capped at this fraction of all counts.
const MAX_TOTAL_FRACTION: f64 = 0.2;
/// The cap is at least this multiple of the mean total.
const MAX_MEAN_MULTIPLE: f64 = 4.0;
/// The cap is at least this multiple of the median total.
const MIN_CAP_OVER_MEDIAN: f64 = 20.0;

/// The statistics of the Bayesian and the maximum-likelihood fit at one rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountMeasurement {
    /// The prior and the likelihood.
    pub assumptions: CountAssumptions,
    /// The ratio of variance to mean under that likelihood.
    pub dispersion: f64,
    /// The minimum variational free energy that was found.
    pub variational: FreeEnergy,
    /// The number of active components in the variational fit.
    pub active: usize,
    /// Whether that fit is stationary; `None` for a rank that was only screened.
    pub converged: Option<bool>,
    /// The agreement of the restarts; `None` for one restart.
    pub agreement: Option<RestartAgreement>,
    /// Half the Poisson deviance of the maximum-likelihood fit.
    pub ml_half_deviance: f64,
    /// The negative log-likelihood of that fit, minus that of the saturated Poisson model.
    pub ml_excess: f64,
    /// The ratio of the residual variance to the mean, for that fit.
    pub residual_dispersion: f64,
    /// The SMC estimate of −ln p(X) under the Poisson model, if it was requested.
    pub evidence: Option<Measured>,
}

/// A rank to fit, with its compute budget and its rule for choosing the likelihood.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct RankRequest {
    pub rank: usize,
    pub effort: SearchBudget,
    pub noise: DispersionRule,
}

/// The data and the prior that the fits at all ranks share.
pub struct CountRankFitter<'a> {
    pub data: FitModel<'a>,
    pub prior: &'a ScaledPrior<'a>,
    pub fitter: CountFitter<'a>,
    pub low_count_excluded: (usize, usize),
    pub smc: Option<smc::Precision>,
}

impl CountRankFitter<'_> {
    /// Fits one rank by variational Bayes and by maximum likelihood, and by SMC if that was requested.
    pub fn measure_rank(
        &self,
        RankRequest { rank, effort, noise }: RankRequest,
        progress: &dyn Progress,
    ) -> Result<CountMeasurement> {
        let model = self.prior.create_count_model(self.data, rank)?;
        let run_smc =
            |smc| Ok(create_marginal_likelihood(&model, rank)?.measure(smc, self.fitter.seed, progress)?.0);
        let evidence = self.smc.map::<Result<_>, _>(run_smc).transpose()?;
        let fit = self.fitter.fit(&model, noise, rank, effort, progress, None)?;
        let ml_fit = self.fitter.fit_maximum_likelihood(&model, &fit, effort, progress)?;
        Ok(CountMeasurement {
            assumptions: CountAssumptions {
                prior: model.prior,
                has_prior_scales: self.prior.has_scales(),
                low_count_excluded: self.low_count_excluded,
                noise: fit.noise,
            },
            dispersion: fit.dispersion,
            variational: fit.free_energy,
            active: fit.active_count,
            converged: (effort != SearchBudget::Rough).then_some(fit.converged),
            agreement: RestartAgreement::from_free_energies(&fit.restart_excesses),
            ml_half_deviance: ml_fit.divergence,
            ml_excess: ml_fit.excess,
            residual_dispersion: ml_fit.dispersion,
            evidence,
        })
    }
}

/// Counts the row or column `totals` that reach `LOW_COUNT_TOTAL` or half the mean total, whichever is less.
pub fn count_informative(totals: &[f64]) -> usize {
    let threshold = LOW_COUNT_TOTAL.min(totals.iter().sum::<f64>() / totals.len() as f64 / 2.0);
    totals.iter().filter(|total| **total >= threshold).count()
}

/// Scales down the rows and columns whose totals exceed a cap. Returns the scaled copy of `matrix` and the number of
/// scaled rows and columns, or `None` if no total exceeds the cap.
///
/// Such a row determines one mixture of the components very precisely. The mean-field free energy penalises every
/// component for that, and so prefers an extra component for that row alone. One row can add at most 1 to the rank.
pub fn downscale_outliers(matrix: &Matrix) -> Option<(Matrix, usize)> {
    let weights = compute_margins(matrix).map(|totals| {
        let fraction = MAX_TOTAL_FRACTION.max(MAX_MEAN_MULTIPLE / count_informative(&totals) as f64);
        let mut sorted = totals.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        // The cap is `fraction` of the sum that remains after the `cut` larger totals are reduced to the cap.
        let cap = |cut: usize| fraction * sorted[cut..].iter().sum::<f64>() / (1.0 - fraction * cut as f64);
        let cuts = (0..sorted.len()).take_while(|&cut| fraction * (cut as f64) < 1.0);
        let cap = cuts
            .map(|cut| (cut, cap(cut)))
            .find(|&(cut, cap)| sorted[cut] <= cap)
            .map_or(f64::INFINITY, |result| result.1);
        let cap = cap.max(MIN_CAP_OVER_MEDIAN * sorted[count_informative(&totals) / 2]);
        Vec::from_iter(totals.iter().map(|total| (cap / total).min(1.0)))
    });
    let outlier_count = weights.iter().flatten().filter(|weight| **weight < 1.0).count();
    (outlier_count > 0).then(|| {
        let mut matrix = matrix.clone();
        match &mut matrix {
            Matrix::Dense(values) => {
                values.indexed_iter_mut().for_each(|((i, j), value)| *value *= weights[0][i] * weights[1][j])
            }
            Matrix::Sparse(values) => {
                for (i, mut row) in values.outer_iterator_mut().enumerate() {
                    row.iter_mut().for_each(|(j, value)| *value *= weights[0][i] * weights[1][j]);
                }
            }
        }
        (matrix, outlier_count)
    })
}
