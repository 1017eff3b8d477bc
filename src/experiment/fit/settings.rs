//! The settings of a fit.

use super::PriorChoice;
use ndarray::Array2;
use nmf_numeric::dispersion::CountLaw;
use nmf_numeric::{sampler, smc};
use serde::{Deserialize, Serialize};

/// The restarts and iterations of an optimiser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Runs {
    /// The number of random restarts. If `None`, it depends on the size of the matrix.
    pub restarts: Option<usize>,
    /// The exact number of iterations of each restart. If `None`, each runs until convergence.
    pub iterations: Option<usize>,
}

/// The fitting algorithm, with its options.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// [`Variational`](Self::Variational) for counts, and [`Hals`](Self::Hals) for other numbers.
    Automatic(Runs),
    /// Variational Bayes.
    #[serde(rename = "vb")]
    #[strum(to_string = "vb")]
    Variational(Runs),
    /// Markov chain Monte Carlo, by Gibbs sampling or Hamiltonian Monte Carlo.
    Gibbs(sampler::ChainOptions),
    /// Sequential Monte Carlo for the Poisson model, which gives the free energy and weighted draws.
    Smc(smc::Precision),
    /// Multiplicative updates for ‖X − UV‖². They accept any non-negative numbers, and use no prior.
    #[serde(rename = "mur")]
    #[strum(to_string = "mur")]
    Updates(Runs),
    /// Hierarchical alternating least squares: coordinate descent for the same error, and much faster.
    Hals(Runs),
}

impl Method {
    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Everything that a fit depends on, except the data. [`FitSettings::rank`] gives the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitSettings {
    /// The number of components, including the fixed ones.
    pub rank: usize,
    /// By default, [`Method::Automatic`].
    pub method: Method,
    /// If `None`, Poisson, or negative binomial if the counts are overdispersed.
    pub likelihood: Option<CountLaw>,
    /// The prior of the Bayesian methods.
    pub prior: PriorChoice,
    /// Fixed leading columns of U, with a row for each row of the data. Only their weights are estimated.
    pub fixed_u: Option<Array2<f64>>,
    /// Whether to compute credible intervals, which is the default. After variational Bayes they are sampled if that
    /// is within the budget.
    pub intervals: bool,
    /// Whether [`Method::Gibbs`] returns every draw.
    pub keep_draws: bool,
    /// The seed of all random draws.
    pub seed: u64,
}

impl FitSettings {
    /// Creates the default settings at this rank.
    pub fn rank(rank: usize) -> Self {
        Self {
            rank,
            method: Method::Automatic(Runs::default()),
            likelihood: None,
            prior: PriorChoice::default(),
            fixed_u: None,
            intervals: true,
            keep_draws: false,
            seed: 1,
        }
    }

    /// Whether a likelihood or a prior was given, which only a model of counts has.
    pub(super) fn requires_count_model(&self) -> bool {
        self.likelihood.is_some() || self.prior != PriorChoice::default()
    }
}
