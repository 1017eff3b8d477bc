//! Measures the variational approximation error F̄_n − F_n, and its slope in ln n.

mod curves;
pub(crate) mod explicit;
mod mean_field;

pub use curves::FreeEnergies;
pub use explicit::{compute_explicit_excess, create_explicit_distribution};
pub use mean_field::variational_slope;
pub(crate) use mean_field::{compute_corner_slope, compute_slope_and_phase};

use super::position::{DRIFT_FACTOR, POSITION_LEVEL, Position, compute_discrepancy, compute_drift};
use super::runner::Runner;
use super::truth::Truth;
use crate::Result;
use curves::{FreeEnergyCurves, GapUnit};
use nmf_core::{require, require_parameter};
use nmf_exact::model::Model;
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::prior::Prior;
use nmf_numeric::smc::{self, Precision};
use nmf_numeric::statistics::{Measured, critical_t_value};
use nmf_proof::coefficients::{Coefficients, Enclosure};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The default sample sizes. Below 10⁴ the global minimum of F̄_n can differ, and the slope is far from its limit.
pub const DEFAULT_SAMPLE_SIZES: [u128; 6] =
    [10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
/// The allowed difference between a slope at finite sample sizes and its limit.
pub const SLOPE_TOLERANCE: f64 = 0.05;
/// Student's t with this many replicates is the normal distribution to three digits.
const NORMAL_REPLICATES: usize = 10_000;
const MAX_FREE_ENERGIES: usize = 10_000_000;

/// The data and the Monte Carlo precision with which the free energies are measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GapOptions {
    /// Increasing sample sizes.
    pub sample_sizes: Vec<u128>,
    /// The number of simulated data sets, each of which grows through the sample sizes; `None` for the counts n
    /// U0V0.
    pub simulations: Option<usize>,
    /// The target standard error of each F_n. If `None`, it is 0.1, and rises to 0.2 from 40 to 80 parameters.
    pub std_error: Option<f64>,
    /// The budget of each SMC run for reaching that target, in approximate CPU seconds.
    pub effort: f64,
    /// The seed of all random draws.
    pub seed: u64,
}

impl Default for GapOptions {
    fn default() -> Self {
        Self {
            sample_sizes: DEFAULT_SAMPLE_SIZES.into(),
            simulations: None,
            std_error: None,
            effort: 60.0,
            seed: 1,
        }
    }
}

impl GapOptions {
    /// Returns the SMC precision: `std_error` if given, and otherwise 0.1 to 0.2, rising with the number of
    /// parameters. A large model's error is mostly an offset common to all sample sizes, which hardly affects the
    /// slope.
    fn resolve_precision(&self, model: &Model) -> Result<Precision> {
        let sizes = model.sizes();
        let parameter_count = (sizes.rows + sizes.cols) as f64 * sizes.rank as f64;
        Precision::new(self.std_error.unwrap_or((parameter_count / 400.0).clamp(0.1, 0.2)), self.effort)
    }
}

/// The Bayesian and the variational free energy of one model and truth, at each sample size.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// The sizes and the prior.
    pub model: Model,
    /// The exact coefficients of this truth, or their bounds.
    pub coefficients: Coefficients,
    /// Each n, with the free energies minus nS_n.
    pub free_energies: Vec<(u128, FreeEnergies)>,
    /// The least-squares slopes in ln n; `None` for a single sample size.
    pub slopes: Option<FreeEnergies>,
    /// Whether variational Bayes keeps a redundant component active at the largest n.
    pub redundant_active: bool,
    /// The maximum standard error of any F_n.
    pub monte_carlo_error: f64,
    /// The number of simulated data sets behind each slope; `None` for the counts n U0V0.
    pub simulations: Option<usize>,
}

impl Gap {
    /// Measures one model on the counts n U0V0, with the default sample sizes and precision.
    ///
    /// ```
    /// use nmf_verify::exact::model::{Model, Sizes};
    /// use nmf_verify::exact::rational::ratio;
    /// use nmf_verify::experiment::{gap::Gap, Truth};
    ///
    /// let model = Model::with_shape(Sizes::new(4, 4, 2, 1), ratio(1, 4))?;
    /// let slopes = Gap::measure(&model, &Truth::paper(), 1)?.slopes.unwrap();
    /// assert!((slopes.variational.value - 5.0).abs() < 0.05 && (slopes.bayes.value - 4.0).abs() < 0.3);
    /// # Ok::<(), nmf_verify::Error>(())
    /// ```
    pub fn measure(model: &Model, truth: &Truth, seed: u64) -> Result<Self> {
        let setting = (model.clone(), truth.clone().into());
        let options = GapOptions { seed, ..Default::default() };
        Ok(gap(&[setting], &options, &Runner::default())?.remove(0))
    }

    /// False if some F_n has too large a standard error, or significantly exceeds its upper bound F̄_n.
    pub fn is_reliable(&self) -> bool {
        self.monte_carlo_error <= smc::MAX_RELIABLE_STD_ERROR
            && self.free_energies.iter().all(|(_, energies)| energies.gap.value > -4.0 * energies.gap.error)
    }

    /// Locates the slopes of F̄_n and of F_n, in that order, relative to the bounds that are proved for the truth. A
    /// position is `None` if there is no slope, and that of F_n also if the result is not reliable.
    pub fn compare_with_bounds(&self) -> [Option<Position>; 2] {
        let Coefficients { vb_slope, lambda, multiplicity, .. } = &self.coefficients;
        self.compare_with(vb_slope, lambda, *multiplicity)
    }

    /// As [`Self::compare_with_bounds`], relative to the slopes of almost every truth.
    pub fn compare_with_generic(&self) -> [Option<Position>; 2] {
        let generic = &self.coefficients.generic;
        self.compare_with(&generic.vb_slope, &generic.lambda, generic.multiplicity)
    }

    /// Locates the slope of F̄_n relative to `vb_slope`, and that of F_n relative to `lambda`, with the result of
    /// `compare_with_bounds`. `multiplicity` sets how far below `lambda` the slope may lie at finite n.
    fn compare_with(
        &self,
        vb_slope: &Enclosure,
        lambda: &Enclosure,
        multiplicity: Option<usize>,
    ) -> [Option<Position>; 2] {
        let (Some(slopes), Some(&(min_n, _))) = (self.slopes, self.free_energies.first()) else {
            return [None, None];
        };
        let critical = critical_t_value(POSITION_LEVEL / 2.0, self.simulations.unwrap_or(NORMAL_REPLICATES));
        let locate = |slope: Measured, limit, drift| {
            let margin = SLOPE_TOLERANCE + critical * slope.error;
            Position::from_discrepancy(compute_discrepancy(slope, limit, drift).value, margin)
        };
        let drift = DRIFT_FACTOR * compute_drift(multiplicity, self.model.sizes(), min_n);
        [
            Some(locate(slopes.variational, vb_slope, 0.0)),
            self.is_reliable().then(|| locate(slopes.bayes, lambda, drift)),
        ]
    }

    /// The limit of the gap's slope, where the theory gives it for this truth.
    pub fn sharp_slope(&self) -> Option<Rational> {
        self.coefficients.gap_slope.exact().cloned()
    }

    /// Computes F̄_n − slope · ln n − F_n, the error of the approximation in section 4.1 of the paper.
    pub fn compute_corrected_error((n, energies): (u128, FreeEnergies), slope: &Rational) -> Measured {
        energies.gap.minus(Measured::exact(to_f64(slope) * (n as f64).ln()))
    }
}

/// Measures the free energies of each pair of a model and a truth.
pub fn gap(settings: &[(Model, Arc<Truth>)], options: &GapOptions, runner: &Runner) -> Result<Vec<Gap>> {
    let &GapOptions { ref sample_sizes, simulations, seed, .. } = options;
    require_parameter!(
        !sample_sizes.is_empty() && sample_sizes.is_sorted_by(|a, b| a < b),
        "n" = format!("{sample_sizes:?}"),
        "must be a non-empty, strictly increasing list of sample sizes"
    );
    let data_set_count = simulations.unwrap_or(1);
    require_parameter!(
        simulations.is_none() || data_set_count >= 2,
        "replicates" = data_set_count,
        "must be at least 2 to give a standard error"
    );
    let free_energy_count = settings.len().saturating_mul(data_set_count).saturating_mul(sample_sizes.len());
    require!(
        free_energy_count <= MAX_FREE_ENERGIES,
        TooLarge,
        "⟦n⟧, ⟦replicates⟧ and the models span {free_energy_count} free energies, and the limit is {MAX_FREE_ENERGIES}"
    );
    let mut units = Vec::new();
    for (model, truth) in settings {
        for n in [sample_sizes[0], sample_sizes[sample_sizes.len() - 1]] {
            truth.check(model, Likelihood::Poisson, n, false)?;
        }
        let sizes = model.sizes();
        smc::check_limits((sizes.rows, sizes.cols), sizes.rank, Prior::from_model(model)?)?;
        let precision = options.resolve_precision(model)?;
        units.extend((0..data_set_count).map(|index| {
            let simulation = simulations.map(|_| index);
            GapUnit { model, truth, sample_sizes, precision, seed, simulation }
        }));
    }
    let curves = runner.run("gap", &units, |unit| unit.measure_curves(runner.progress))?;
    let by_setting = settings.iter().zip(curves.chunks(data_set_count));
    Ok(by_setting.map(|((model, truth), curves)| average_curves(model, truth, options, curves)).collect())
}

/// Averages the curves of one setting over its data sets.
fn average_curves(model: &Model, truth: &Truth, options: &GapOptions, curves: &[FreeEnergyCurves]) -> Gap {
    let average = |select: &dyn Fn(&FreeEnergyCurves) -> FreeEnergies| {
        FreeEnergies::mean_of(&curves.iter().map(select).collect::<Vec<_>>())
    };
    let average_at_size = |(index, &n): (usize, &u128)| (n, average(&|curve| curve.free_energies[index]));
    let std_errors =
        curves.iter().flat_map(|curve| &curve.free_energies).map(|energies| energies.bayes.error);
    let redundant_count = curves.iter().filter(|curve| curve.redundant_active).count();
    Gap {
        model: model.clone(),
        coefficients: truth.compute_poisson_coefficients(model),
        free_energies: options.sample_sizes.iter().enumerate().map(average_at_size).collect(),
        slopes: (options.sample_sizes.len() > 1).then(|| average(&|curve| curve.slopes)),
        monte_carlo_error: std_errors.fold(0.0, f64::max),
        simulations: options.simulations,
        redundant_active: 2 * redundant_count > curves.len(),
    }
}
