//! Undoes label switching in posterior draws, and summarises them by means and credible intervals.

use super::COVERAGE;
use super::normalisation::{normalise_columns, order_by_descending_mass};
use ndarray::{Array2, Axis};
use nmf_numeric::factors::Factors;
use serde::Serialize;

/// Relabelling nearly always converges in two or three rounds.
const MAX_RELABELLING_ROUNDS: usize = 10;
/// Means and intervals come from at most this many draws, evenly spaced.
pub const MAX_SUMMARISED_DRAWS: usize = 4000;

/// Posterior draws with aligned components, in the order and on the scale in which they were drawn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PosteriorSample {
    pub(super) draws: Vec<Factors>,
    /// The unnormalised weight of each draw.
    weights: Vec<f64>,
    /// The number of leading components that are fixed, and so keep their labels.
    fixed_count: usize,
}

impl PosteriorSample {
    /// Creates an equally weighted sample, with each draw's components permuted to match those of `reference` most
    /// closely. The first `fixed_count` components are not permuted.
    pub(crate) fn align_to_reference(reference: &Factors, draws: Vec<Factors>, fixed_count: usize) -> Self {
        let mut sample = Self { weights: vec![1.0; draws.len()], draws, fixed_count };
        sample.relabel(reference, 1);
        sample
    }

    /// Alternates between relabelling the draws to match their mean and recomputing the mean, until at most 0.1% of
    /// them change. Returns the mean of the normalised draws, and the aligned sample. `draws` must not be empty.
    pub(crate) fn align_to_mean(
        draws: Vec<Factors>,
        weights: Vec<f64>,
        fixed_count: usize,
    ) -> (Factors, Self) {
        let mut sample = Self { draws, weights, fixed_count };
        let count = sample.weights.len();
        let thinning = sample.summary_thinning();
        let max_weight_index = (0..count).max_by(|&a, &b| sample.weights[a].total_cmp(&sample.weights[b]));
        let mut mean = sample.draws[max_weight_index.expect("there is a draw")].clone();
        for round in 0..MAX_RELABELLING_ROUNDS {
            let changed_count = sample.relabel(&mean, thinning);
            mean = sample.compute_mean();
            if round > 0 && 1000 * changed_count * thinning <= count {
                break;
            }
        }
        sample.relabel(&mean.reorder_components(&order_by_descending_mass(&mean, fixed_count)), 1);
        let mean = sample.compute_mean();
        // The last relabelling can change the order of components with nearly equal sums.
        let order = order_by_descending_mass(&mean, fixed_count);
        if !order.is_sorted() {
            sample.draws.iter_mut().for_each(|draw| *draw = draw.reorder_components(&order));
        }
        (mean.reorder_components(&order), sample)
    }

    /// The draws, chain after chain.
    pub fn draws(&self) -> &[Factors] {
        &self.draws
    }

    /// Computes Kish's effective sample size of the weights, (Σw)²/Σw².
    pub(super) fn compute_effective_size(&self) -> f64 {
        self.weights.iter().sum::<f64>().powi(2)
            / self.weights.iter().map(|weight| weight * weight).sum::<f64>()
    }

    /// Computes the posterior mean of the smallest component's fraction of the sum of UV, which is label-invariant.
    pub(crate) fn compute_min_mass_fraction(&self) -> f64 {
        let fraction = |Factors { u, v }: &Factors| {
            let masses = u.axis_iter(Axis(1)).zip(v.rows()).map(|(u, v)| u.sum() * v.sum());
            let (minimum, total) =
                masses.fold((f64::INFINITY, 0.0), |(minimum, total), mass| (minimum.min(mass), total + mass));
            minimum / total
        };
        self.draws.iter().zip(&self.weights).map(|(draw, weight)| fraction(draw) * weight).sum::<f64>()
            / self.weights.iter().sum::<f64>()
    }

    /// The stride between the draws that are summarised, so that there are at most `MAX_SUMMARISED_DRAWS`.
    fn summary_thinning(&self) -> usize {
        self.weights.len().div_ceil(MAX_SUMMARISED_DRAWS)
    }

    /// Iterates over the thinned, normalised draws, with weights that sum to 1.
    fn iter_summarised(&self) -> impl Iterator<Item = (Factors, f64)> {
        let total: f64 = self.weights.iter().step_by(self.summary_thinning()).sum();
        let draws = self.draws.iter().zip(&self.weights).step_by(self.summary_thinning());
        draws.map(move |(draw, weight)| (normalise_columns(draw.clone()), weight / total))
    }

    /// Computes the weighted mean of the thinned draws, each scaled so that the columns of U sum to 1.
    fn compute_mean(&self) -> Factors {
        let [u, v] = [&self.draws[0].u, &self.draws[0].v].map(|factor| Array2::zeros(factor.dim()));
        self.iter_summarised().fold(Factors { u, v }, |mut mean, (draw, weight)| {
            mean.u.scaled_add(weight, &draw.u);
            mean.v.scaled_add(weight, &draw.v);
            mean
        })
    }

    /// Relabels every `thinning`-th draw to match `reference`, and returns how many changed.
    fn relabel(&mut self, reference: &Factors, thinning: usize) -> usize {
        let mut changed_count = 0;
        for draw in self.draws.iter_mut().step_by(thinning) {
            let order = reference.match_components(draw, self.fixed_count);
            if !order.is_sorted() {
                (*draw, changed_count) = (draw.reorder_components(&order), changed_count + 1);
            }
        }
        changed_count
    }

    /// Computes the lower and upper bounds of each entry's central credible interval, widened to contain `estimate`.
    pub(super) fn compute_intervals(&self, estimate: &Factors) -> [Factors; 2] {
        let draws: Vec<_> = self.iter_summarised().collect();
        let compute_bounds = |factor: fn(&Factors) -> &Array2<f64>| {
            Array2::from_shape_fn(factor(estimate).dim(), |index| {
                let mut values: Vec<_> =
                    draws.iter().map(|(draw, weight)| (factor(draw)[index], *weight)).collect();
                values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let [lower, upper] = [(1.0 - COVERAGE) / 2.0, (1.0 + COVERAGE) / 2.0].map(|level| {
                    let mut cumulative_weight = 0.0;
                    let reached = values.iter().find(|&&(_, weight)| {
                        cumulative_weight += weight;
                        cumulative_weight >= level
                    });
                    reached.unwrap_or(&values[values.len() - 1]).0
                });

                [lower.min(factor(estimate)[index]), upper.max(factor(estimate)[index])]
            })
        };
        let (u, v) = rayon::join(|| compute_bounds(|draw| &draw.u), || compute_bounds(|draw| &draw.v));
        [0, 1].map(|bound| Factors { u: u.mapv(|bounds| bounds[bound]), v: v.mapv(|bounds| bounds[bound]) })
    }
}
