//! The free energy as a function of the exposure, with jackknife standard errors.

use crate::statistics::{Measured, ln_mean_exp};
use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

/// The number of independent runs in a free energy estimate. Its standard error has one degree of freedom fewer.
pub const SMC_RUN_COUNT: usize = 16;

/// Estimates of the free energy at several exposures. They come from the same runs, so they are correlated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FreeEnergyCurve {
    /// For each exposure, each run's estimate of ln E_prior[likelihood / likelihood of the reference means].
    pub(super) log_evidence_ratios: Vec<[f64; SMC_RUN_COUNT]>,
}

impl FreeEnergyCurve {
    /// Computes Σᵢ `weights[i]` · `compute_excess(i)`, with a leave-one-run-out jackknife standard error.
    pub fn combine_linearly(&self, weights: &[f64]) -> Measured {
        let estimate_without = |omitted_run: Option<usize>| -> f64 {
            let estimate_excess = |log_ratios: &[f64]| {
                let runs = (0..SMC_RUN_COUNT).filter(|&run| Some(run) != omitted_run);
                -ln_mean_exp(&runs.map(|run| log_ratios[run]).collect::<Vec<_>>())
            };
            let terms = weights.iter().zip(&self.log_evidence_ratios);
            terms.map(|(weight, log_ratios)| weight * estimate_excess(log_ratios)).sum()
        };
        let variance = (0..SMC_RUN_COUNT).map(|run| estimate_without(Some(run))).population_variance();
        Measured { value: estimate_without(None), error: (variance * (SMC_RUN_COUNT - 1) as f64).sqrt() }
    }

    /// Computes the free energy minus the negative log-likelihood of the reference means, at the exposure with
    /// this index. If the reference is the truth, that is F_n − nS_n. An index out of range gives NaN.
    pub fn compute_excess(&self, index: usize) -> Measured {
        if index >= self.log_evidence_ratios.len() {
            return Measured { value: f64::NAN, error: f64::NAN };
        }
        let mut weights = vec![0.0; index + 1];
        weights[index] = 1.0;
        self.combine_linearly(&weights)
    }
}
