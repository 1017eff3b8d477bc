//! The free energy F_n = −ln p(X) of Poisson counts, by sequential Monte Carlo (SMC) with likelihood
//! tempering.
//!
//! The likelihood of all n matrices raised to t/n is that of t matrices with the same mean. So each exposure
//! t has an ordinary posterior, to which the Gibbs sampler's moves apply. Between sweeps, a deterministic
//! transport map contracts the particles as the posterior contracts. Where counts are few, Hamiltonian Monte
//! Carlo replaces most sweeps. A pilot run fixes the tempering schedule and the maps, so the runs that follow
//! are independent, and each is unbiased for p(X).

mod contraction;
mod curve;
mod flow;
mod hamiltonian;
mod pilot;
mod population;
mod precision;
mod runs;
mod tempering;

use super::likelihood::Likelihood;
use super::prior::Prior;
use super::sampler::{Posterior, TemperedTarget};
use super::statistics::{Measured, half_deviance, ln_mean_exp};
use ndarray::{Array2, ArrayView2};
use nmf_core::{Progress, Result, Silent, require, require_parameter};
use rayon::prelude::*;
use runs::run_smc;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;

pub use curve::{FreeEnergyCurve, SMC_RUN_COUNT};
pub use precision::Precision;

/// Above this standard error a few runs dominate the estimate, whose upward bias probably exceeds its error.
pub const MAX_RELIABLE_STD_ERROR: f64 = 0.5;
/// A smaller prior shape makes entries underflow, and the likelihood at low exposures is sensitive to that.
const MIN_SHAPE: f64 = 0.01;
/// The limit on M N H √((M + N) H), to which the running time is roughly proportional. It corresponds to hours.
const MAX_WORK: f64 = 2e8;
/// Each final particle gives two draws, this many sweeps apart.
const SWEEPS_BETWEEN_DRAWS: usize = 4;

/// A draw from the posterior, with its weight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Particle {
    /// U, of shape M × H.
    pub u: Array2<f64>,
    /// V, of shape H × N.
    pub v: Array2<f64>,
    /// The importance weight. The weights of a sample sum to 1.
    pub weight: f64,
}

/// The probability of a matrix of Poisson counts, with both factors integrated out.
///
/// ```
/// use nmf_numeric::MarginalLikelihood;
/// use nmf_numeric::prior::{Gamma, Prior};
///
/// let counts = ndarray::array![[3.0, 1.0], [0.0, 4.0]];
/// let gamma = Gamma { shape: 1.0, rate: 1.0 };
/// let estimate = MarginalLikelihood::new(counts.view(), 1.0, 2, Prior::new(gamma, gamma)?)?.free_energy(1)?;
/// assert!((estimate.value - 8.9888).abs() < 5.0 * estimate.error); // by enumeration
/// # Ok::<(), nmf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MarginalLikelihood {
    posterior: Posterior,
}

impl MarginalLikelihood {
    /// Validates the problem. `counts` is the sum of `n` matrices with mean UV; its entries need not be
    /// integers.
    pub fn new(counts: ArrayView2<f64>, n: f64, rank: usize, prior: Prior) -> Result<Self> {
        check_limits(counts.dim(), rank, prior)?;
        Ok(Self { posterior: Posterior::new(Likelihood::Poisson, counts, n, rank, prior)? })
    }

    /// Estimates −ln p(X), at the default precision.
    pub fn free_energy(&self, seed: u64) -> Result<Measured> {
        Ok(self.measure(Precision::default(), seed, &Silent)?.0)
    }

    /// Estimates −ln p(X), and returns 256 weighted draws from the posterior. It reports through
    /// [`Progress::status`].
    pub fn measure(
        &self,
        precision: Precision,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<(Measured, Vec<Particle>)> {
        let posterior = &self.posterior;
        let n = posterior.n();
        let (curve, mut populations) = run_smc(posterior, &[n], precision, seed, progress)?;
        let cells = posterior.data().iter().zip(posterior.reference());
        let reference_loss: f64 =
            cells.map(|(mean, reference)| poisson_negative_log_likelihood(n * mean, n * reference)).sum();
        let excess = curve.compute_excess(0);
        let free_energy = Measured { value: excess.value + reference_loss, ..excess };

        let log_weights: Vec<f64> =
            populations.iter().flat_map(|population| population.log_weights.clone()).collect();
        let log_total_weight = ln_mean_exp(&log_weights) + (2.0 * log_weights.len() as f64).ln();
        let product_sum = populations.iter().fold(Array2::zeros(posterior.shape()), |sum, population| {
            sum + population.compute_mean_product()
        });
        let target = TemperedTarget::new(posterior, n, &(product_sum / SMC_RUN_COUNT as f64));
        let particles = populations.par_iter_mut().flat_map_iter(|population| {
            let mut draws: Vec<_> = population.iter_particles().collect();
            for _ in 0..SWEEPS_BETWEEN_DRAWS {
                population.rejuvenate_particles(&target, None);
            }
            draws.extend(population.iter_particles());
            let weights =
                population.log_weights.iter().cycle().map(|log_weight| (log_weight - log_total_weight).exp());
            draws.into_iter().zip(weights).map(|((u, v), weight)| Particle { u, v, weight })
        });
        Ok((free_energy, particles.collect()))
    }

    /// Estimates the free energy minus the negative log-likelihood of the means `reference`, at each of the
    /// increasing `exposures`, the last of which should be n.
    pub fn estimate_curve(
        self,
        reference: &Array2<f64>,
        exposures: &[f64],
        precision: Precision,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<FreeEnergyCurve> {
        require!(
            !exposures.is_empty()
                && exposures.is_sorted_by(|a, b| a < b)
                && exposures.iter().all(|&exposure| exposure > 0.0 && exposure.is_finite()),
            Data,
            "the exposures {exposures:?} must be a non-empty, increasing list of positive finite numbers"
        );
        // A cell whose mean is zero has a zero count, so the value that replaces that mean has no effect.
        let posterior = self.posterior.with_reference(reference.mapv(|mean| mean.max(1e-100)))?;
        Ok(run_smc(&posterior, exposures, precision, seed, progress)?.0)
    }
}

/// Rejects a problem that is too large for SMC, or whose prior shape is too small. It needs no dense matrix.
pub fn check_limits((rows, cols): (usize, usize), rank: usize, prior: Prior) -> Result<()> {
    let min_shape = prior.u().shape.min(prior.v().shape);
    require_parameter!(
        min_shape >= MIN_SHAPE,
        "shape" = min_shape,
        "must be at least {MIN_SHAPE} for sequential Monte Carlo"
    );
    Posterior::check_size((rows, cols), rank)?;
    let work = (rows * cols * rank) as f64 * (((rows + cols) * rank) as f64).sqrt();
    require!(
        work <= MAX_WORK,
        TooLarge,
        "{rows} rows by {cols} columns at ⟦rank {rank}⟧ is too large for sequential Monte Carlo: M N H √((M + N) H) is {work:.1e}, above the limit of {MAX_WORK:e}"
    );
    Ok(())
}

/// Computes −ln Poisson(count | mean). Large counts use Stirling's series, since the direct form would
/// cancel.
fn poisson_negative_log_likelihood(count: f64, mean: f64) -> f64 {
    if count < 1e4 {
        return mean - count * mean.ln() + ln_gamma(count + 1.0);
    }
    half_deviance(count, mean) + 0.5 * (std::f64::consts::TAU * count).ln() + 1.0 / (12.0 * count)
}
