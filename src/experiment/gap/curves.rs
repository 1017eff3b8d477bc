//! Computes the Bayesian and the variational free energy of one data set at each sample size.

use super::mean_field;
use crate::experiment::truth::Truth;
use crate::{Progress, Result};
use ndarray::Array2;
use nmf_exact::model::Model;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::prior::Prior;
use nmf_numeric::random::create_rng;
use nmf_numeric::smc::{MarginalLikelihood, Precision};
use nmf_numeric::statistics::{Measured, compute_slope_weights, fit_slope};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The variational free energy F̄_n, the Bayesian free energy F_n and their difference; or their slopes in ln n.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FreeEnergies {
    /// F̄_n − nS_n, where S_n is the empirical entropy.
    pub variational: Measured,
    /// F_n − nS_n.
    pub bayes: Measured,
    /// F̄_n − F_n.
    pub gap: Measured,
}

impl FreeEnergies {
    /// Combines F̄_n − nS_n, which has no Monte Carlo error, with F_n − nS_n, and computes their difference.
    fn new(variational: f64, bayes: Measured) -> Self {
        let variational = Measured::exact(variational);
        Self { variational, bayes, gap: variational.minus(bayes) }
    }

    /// Averages over independent data sets. A single one keeps its own Monte Carlo error.
    pub(super) fn mean_of(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> f64| Measured::mean_of(&all.iter().map(part).collect::<Vec<_>>());
        match all {
            [only] => *only,
            _ => Self {
                variational: mean(|energies| energies.variational.value),
                bayes: mean(|energies| energies.bayes.value),
                gap: mean(|energies| energies.gap.value),
            },
        }
    }
}

/// The free energies of one data set at each sample size, and their slopes in ln n.
#[derive(Serialize, Deserialize)]
pub(super) struct FreeEnergyCurves {
    pub free_energies: Vec<FreeEnergies>,
    pub slopes: FreeEnergies,
    pub redundant_active: bool,
}

/// The stored unit of work: one data set at every sample size.
#[derive(Serialize)]
pub(super) struct GapUnit<'a> {
    pub model: &'a Model,
    pub truth: &'a Truth,
    pub sample_sizes: &'a [u128],
    pub precision: Precision,
    pub seed: u64,
    /// The index of the simulated data set; `None` for the expected counts n U0V0.
    pub simulation: Option<usize>,
}

impl GapUnit<'_> {
    /// Estimates F_n by SMC and minimises F̄_n at each sample size, and fits their slopes in ln n.
    pub fn measure_curves(&self, progress: &dyn Progress) -> Result<FreeEnergyCurves> {
        let &Self { model, truth, sample_sizes, precision, seed, simulation } = self;
        let means = truth.means();
        let prior = Prior::from_model(model)?;
        let sizes: Vec<f64> = sample_sizes.iter().map(|&n| n as f64).collect();
        let log_sizes: Vec<f64> = sizes.iter().map(|n| n.ln()).collect();
        let counts = match simulation {
            None => sizes.iter().map(|&n| &means * n).collect(),
            Some(index) => simulate_cumulative_sums(&means, sample_sizes, seed, index),
        };
        let data: Vec<_> = counts.into_iter().zip(sizes.iter().copied()).collect();
        let mut rng = create_rng(seed, "gap", &[simulation.map_or(0, |index| index as u64 + 1)]);
        let mut run_smc = |(counts, n): &(Array2<f64>, f64), stops: &[f64]| {
            let marginal = MarginalLikelihood::new(counts.view(), *n, model.sizes().rank, prior)?;
            marginal.estimate_curve(&means, stops, precision, rng.random(), progress)
        };
        let (bayes, bayes_slope): (Vec<_>, _) = if simulation.is_none() {
            // The counts n U0V0 have the same mean at every n, so one SMC run passes through every sample size.
            let curve = run_smc(&data[data.len() - 1], &sizes)?;
            (
                (0..sizes.len()).map(|stop| curve.compute_excess(stop)).collect(),
                curve.combine_linearly(&compute_slope_weights(&log_sizes)),
            )
        } else {
            let bayes = data
                .iter()
                .map(|data_set| Ok(run_smc(data_set, &[data_set.1])?.compute_excess(0)))
                .collect::<Result<Vec<_>>>()?;
            let trend = Measured::exact(fit_slope(&log_sizes, bayes.iter().map(|estimate| estimate.value)));
            (bayes, trend)
        };
        let minima = mean_field::find_minima(model, truth, &data, seed, progress)?;
        Ok(FreeEnergyCurves {
            free_energies: minima
                .iter()
                .zip(bayes)
                .map(|(minimum, bayes)| FreeEnergies::new(minimum.excess, bayes))
                .collect(),
            slopes: FreeEnergies::new(
                fit_slope(&log_sizes, minima.iter().map(|minimum| minimum.excess)),
                bayes_slope,
            ),
            redundant_active: minima[minima.len() - 1].redundant_active,
        })
    }
}

/// Simulates one sequence of Poisson matrices with these `means`, and returns the sum of the first n for each n in
/// `sample_sizes`, which must be increasing. `seed` and the data set's `index` select the random stream.
fn simulate_cumulative_sums(
    means: &Array2<f64>,
    sample_sizes: &[u128],
    seed: u64,
    index: usize,
) -> Vec<Array2<f64>> {
    let mut rng = create_rng(seed, "gap data", &[index as u64]);
    let mut sums = Array2::zeros(means.dim());
    let mut previous_n = 0;
    let extend_to = |&n: &u128| {
        sums.zip_mut_with(means, |sum, &mean| {
            let mut increment = [0.0];
            Likelihood::Poisson.sample_sums(mean, n - previous_n, &mut increment, &mut rng);
            *sum += increment[0];
        });
        previous_n = n;
        sums.clone()
    };
    sample_sizes.iter().map(extend_to).collect()
}
