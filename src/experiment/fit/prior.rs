//! The gamma priors of a fit, with empirical Bayes defaults for their rates and shapes.

use super::normalisation::normalise_and_sort;
use super::support::compute_margins;
use crate::Result;
use ndarray::Axis;
use nmf_exact::rational::{Rational, ratio, to_f64};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::{CountModel, FitModel};
use nmf_numeric::prior::{Gamma, Prior};
use serde::{Deserialize, Serialize};

/// Rows (or columns) get individual prior scales if the geometric mean of their totals is below this fraction of the
/// arithmetic mean. A common prior would then penalise every small row in every component.
const MAX_GEOMETRIC_MEAN_RATIO: f64 = 1.0 / 3.0;
/// With fewer rows (or columns) than this, that penalty is too small to matter.
const MIN_SCALED_LENGTH: usize = 20;
/// The range to which an estimated shape is clamped.
const ESTIMATED_SHAPE_RANGE: [f64; 2] = [0.3, 2.0];
/// The weight of the given shape against the estimated one, in degrees of freedom.
const SHAPE_PRIOR_WEIGHT: f64 = 40.0;

/// The gamma priors of the entries of U and V.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PriorChoice {
    /// The shapes φ of U and of V; ½ by default.
    #[serde(with = "nmf_exact::serde_text")]
    pub shapes: [Rational; 2],
    /// The rates θ of U and of V. One that is `None` is scaled to the data.
    pub rates: [Option<f64>; 2],
}

impl Default for PriorChoice {
    fn default() -> Self {
        Self { shapes: [ratio(1, 2), ratio(1, 2)], rates: [None, None] }
    }
}

impl PriorChoice {
    /// Whether both `rates` are `None`, so that both are derived from the mean entry of the data.
    pub(crate) fn is_scaled(&self) -> bool {
        self.rates.iter().all(Option::is_none)
    }
}

/// Estimates both shapes by the method of moments from the `active` largest components of `fit`, and shrinks them
/// towards those of `model.prior`, whose means are kept. The default shapes serve to deactivate redundant components,
/// and do not describe the active ones. `active` must be at least 1.
pub fn estimate_prior_shapes(model: &CountModel, fit: &Factors, active: usize) -> Result<Prior> {
    let normalised = normalise_and_sort(fit.clone(), 0);
    let [u, v] = [(0, normalised.u.view()), (1, normalised.v.t())].map(|(axis, factor)| {
        let given = model.prior.for_axis(axis);
        let active_part = factor.split_at(Axis(1), active).0;
        let active_part = &active_part / &active_part.sum_axis(Axis(0));
        let rank = active as f64;
        // Dirichlet(φ) proportions have E Σp² = (φ + 1)/(Hφ + 1). Rows are weighted by their totals.
        let squares: f64 = active_part
            .rows()
            .into_iter()
            .map(|weights| weights.dot(&weights) / weights.sum().max(f64::MIN_POSITIVE))
            .sum::<f64>()
            / rank;
        let moment_estimate = ((1.0 - squares) / (rank * squares - 1.0).max(1e-9))
            .clamp(ESTIMATED_SHAPE_RANGE[0], ESTIMATED_SHAPE_RANGE[1]);
        let degrees_of_freedom = (active_part.len() - active_part.nrows()) as f64;
        let shape = given.shape
            * (moment_estimate / given.shape)
                .powf(degrees_of_freedom / (degrees_of_freedom + SHAPE_PRIOR_WEIGHT));
        Gamma { shape, rate: given.rate * shape / given.shape }
    });
    Prior::new(u, v)
}

/// A [`PriorChoice`] with the statistics of the data that determine its default rates.
pub struct ScaledPrior<'a> {
    choice: &'a PriorChoice,
    /// The mean observed entry of one matrix.
    mean: f64,
    /// The relative prior mean of each row, and of each column, if they differ.
    scales: [Option<Vec<f64>>; 2],
}

impl<'a> ScaledPrior<'a> {
    /// Computes the statistics of `data`. If `allows_scales` is set, an axis with skewed totals and no given rate
    /// gets a scale for each of its rows or columns.
    pub fn new(choice: &'a PriorChoice, data: FitModel, allows_scales: bool) -> Self {
        let (rows, cols) = data.matrix.shape();
        let totals = compute_margins(data.matrix);
        let mut observed = [vec![cols as f64; rows], vec![rows as f64; cols]];
        if let Some(mask) = data.mask {
            let change = if mask.lists_observed() { 1.0 } else { -1.0 };
            observed.iter_mut().filter(|_| mask.lists_observed()).for_each(|observed| observed.fill(0.0));
            for (row, col) in mask.iter_listed_cells() {
                observed[0][row as usize] += change;
                observed[1][col as usize] += change;
            }
        }
        let scales = [0, 1].map(|axis| {
            let cell_means = totals[axis]
                .iter()
                .zip(&observed[axis])
                .map(|(total, cells)| total.max(0.5) / cells.max(1.0));
            let length = totals[axis].len() as f64;
            let mean = cell_means.clone().sum::<f64>() / length;
            let may_scale =
                allows_scales && choice.rates[axis].is_none() && totals[axis].len() >= MIN_SCALED_LENGTH;
            let is_skewed = cell_means.clone().map(|cell_mean| (cell_mean / mean).ln()).sum::<f64>()
                < length * MAX_GEOMETRIC_MEAN_RATIO.ln();
            (may_scale && is_skewed).then(|| cell_means.map(|cell_mean| cell_mean / mean).collect())
        });
        let mean = totals[0].iter().sum::<f64>() / (data.count_observed_cells() as f64 * data.n);
        Self { choice, mean, scales }
    }

    /// Whether the rows, and whether the columns, have individual prior scales.
    pub fn has_scales(&self) -> [bool; 2] {
        self.scales.each_ref().map(Option::is_some)
    }

    /// Computes the prior at `rank`. A missing rate makes the prior mean of an entry of UV equal the mean entry of
    /// one matrix. If both are missing, U and V get the same prior mean.
    pub fn resolve_at_rank(&self, rank: usize) -> Result<Prior> {
        let product = self.mean / rank as f64;
        let shapes = self.choice.shapes.each_ref().map(to_f64);
        let rates = self.choice.rates;
        let [u, v] = [0, 1].map(|axis| {
            let mean = rates[1 - axis].map_or(product.sqrt(), |rate| product * rate / shapes[1 - axis]);
            Gamma { shape: shapes[axis], rate: rates[axis].unwrap_or(shapes[axis] / mean) }
        });
        Prior::new(u, v)
    }

    /// Combines `data` with the prior at `rank`.
    pub fn create_count_model<'b, 'data: 'b>(
        &'b self,
        data: FitModel<'data>,
        rank: usize,
    ) -> Result<CountModel<'b>> {
        let FitModel { matrix, mask, n, fixed_u } = data;
        let data = FitModel { matrix, mask, n, fixed_u: fixed_u.map(|fixed| fixed.reborrow()) };
        Ok(CountModel {
            data,
            prior: self.resolve_at_rank(rank)?,
            scales: self.scales.each_ref().map(Option::as_deref),
        })
    }
}
