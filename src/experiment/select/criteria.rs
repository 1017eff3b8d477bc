//! The criteria of rank selection. Lower is better, and all but the held-out loss approximate −ln p(X | rank).

use super::{CountMeasurement, RankMeasurement};
use crate::Result;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::statistics::ln_mean_exp;
use nmf_proof::coefficients::Coefficients;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use strum::VariantArray;

/// With c counts per row and column, c/4 − 1 components are identifiable. Any further ones are weak.
const MIN_COUNTS_PER_COMPONENT: f64 = 4.0;
/// The penalty of a weak component, in nats per row and column.
const WEAK_COMPONENT_PENALTY: f64 = 0.1;
/// Those counts are divided by the dispersion, up to this. A larger one comes from cells with high counts.
const MAX_DISPERSION_DISCOUNT: f64 = 3.0;

/// The statistic by which ranks are compared.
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
pub enum Criterion {
    /// The variational free energy
    Vb,
    /// The same, minus Theorem 3.3's gap times ln n, as in section 4.1
    Printed,
    /// The same, minus the gap between the sharp coefficients times ln n
    #[default]
    Sharp,
    /// Singular BIC, from the maximum likelihood and the sharp coefficient
    Sbic,
    /// The free energy itself, by sequential Monte Carlo (slow)
    Smc,
    /// The loss on held-out cells; it accepts any non-negative numbers
    HeldOut,
}

impl Criterion {
    /// Every criterion, in the order of declaration.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The value of each criterion, in the order of [`Criterion::ALL`].
pub type CriterionValues = [Option<f64>; Criterion::ALL.len()];

/// The coefficients of the ln n and ln ln n terms, for one rank and one true rank.
#[derive(Clone, Copy)]
struct PenaltyCoefficients {
    printed_gap: f64,
    sharp_gap: f64,
    lambda: f64,
    multiplicity: f64,
}

/// Computes the criteria for one matrix, and caches their coefficients by rank and true rank.
pub struct CriterionCalculator {
    shape: [usize; 2],
    priors: [GammaPrior; 2],
    pub sample_size: f64,
    counts_per_vector: f64,
    cache: HashMap<(usize, usize), PenaltyCoefficients>,
}

impl CriterionCalculator {
    /// Creates a calculator for a matrix of `shape` whose counts sum to `total`. The sample size n of the ln n terms
    /// is `total`/(M + N), and at least 1. If the data sum `repeats` > 1 matrices, n is at most `repeats`.
    pub fn new(shape: [usize; 2], prior_shapes: &[Rational; 2], total: f64, repeats: usize) -> Self {
        let counts_per_vector = (total / (shape[0] + shape[1]) as f64).max(1.0);
        let sample_size = if repeats > 1 { counts_per_vector.min(repeats as f64) } else { counts_per_vector };
        let priors = prior_shapes.clone().map(GammaPrior::with_shape);
        Self { shape, priors, sample_size, counts_per_vector, cache: HashMap::new() }
    }

    /// Returns the penalty coefficients of a generic truth of rank min(`true_rank`, M, N) fitted at `rank`, and
    /// caches them.
    fn get_coefficients(&mut self, rank: usize, true_rank: usize) -> Result<PenaltyCoefficients> {
        let [rows, cols] = self.shape;
        let [prior_u, prior_v] = &self.priors;
        let vacant = match self.cache.entry((rank, true_rank)) {
            Entry::Occupied(coefficients) => return Ok(*coefficients.get()),
            Entry::Vacant(vacant) => vacant,
        };
        let sizes = Sizes::new(rows, cols, rank, true_rank.min(rows).min(cols));
        let coefficients = Coefficients::of(&Model::new(sizes, prior_u.clone(), prior_v.clone())?);
        let lambda = to_f64(coefficients.lambda_sharp.as_ref().unwrap_or(&coefficients.lambda_upper));
        Ok(*vacant.insert(PenaltyCoefficients {
            printed_gap: to_f64(&coefficients.gap_lower),
            sharp_gap: to_f64(&coefficients.lambda_vb_sharp) - lambda,
            lambda,
            multiplicity: coefficients.sharp_multiplicity.unwrap_or(1) as f64,
        }))
    }

    /// Computes each criterion at each rank. The ranks must be increasing.
    pub fn compute_criteria(&mut self, measurements: &[RankMeasurement]) -> Result<Vec<CriterionValues>> {
        let fits: Vec<_> = measurements
            .iter()
            .filter_map(|measurement| Some((measurement.rank, measurement.counts.as_ref()?)))
            .collect();
        let mut solved: [Vec<f64>; 3] = Default::default();
        let mut criteria = Vec::new();
        for (index, measurement) in measurements.iter().enumerate() {
            let held_out = measurement.held_out.as_ref().map(|held_out| held_out.loss().value);
            let Some(fit) = &measurement.counts else {
                criteria.push([None, None, None, None, None, held_out]);
                continue;
            };
            self.append_next_rank(&fits[..=index], &mut solved)?;
            let [printed, sharp, sbic] =
                solved.each_ref().map(|values| Some(values[index] + fit.variational.saturated));
            let smc = fit.evidence.map(|evidence| evidence.value);
            criteria.push([Some(fit.variational.total()), printed, sharp, sbic, smc, held_out]);
        }
        Ok(criteria)
    }

    /// Computes the `printed`, `sharp` and `sbic` criteria of the last of `fits`, which pair a rank with its
    /// statistics. Appends them to the three lists of `solved`, which hold those of the lower ranks. All values omit
    /// the negative log-likelihood of the saturated model.
    fn append_next_rank(
        &mut self,
        fits: &[(usize, &CountMeasurement)],
        solved: &mut [Vec<f64>; 3],
    ) -> Result<()> {
        let (&(rank, fit), lower) = fits.split_last().expect("there is a fit");
        // Overdispersion reduces the effective sample size.
        let ln_n = (self.sample_size / fit.dispersion).max(1.0).ln();
        let mut given_truth: [Vec<f64>; 3] = Default::default();
        // The true rank is at most min(M, N). If every candidate is larger, the first represents that rank.
        let feasible_count = fits.partition_point(|truth| truth.0 <= self.shape[0].min(self.shape[1]));
        for &(true_rank, _) in &fits[..feasible_count.max(1)] {
            let slopes = self.get_coefficients(rank, true_rank)?;
            let values = [
                fit.variational.excess - slopes.printed_gap * ln_n,
                fit.variational.excess - slopes.sharp_gap * ln_n,
                fit.ml_excess + slopes.lambda * ln_n - (slopes.multiplicity - 1.0) * ln_n.max(1.0).ln(),
            ];
            given_truth.iter_mut().zip(values).for_each(|(list, value)| list.push(value));
        }
        // The sharp slope assumes that every true component is active, which excludes larger true ranks.
        given_truth[1].truncate(fits.partition_point(|truth| truth.0 <= fit.active).max(1));
        let mut values =
            [0, 1, 2].map(|criterion| average_over_truths(&given_truth[criterion], &solved[criterion]));
        // With so few counts per entry, a redundant component stays active and fits noise at almost no cost. So it
        // gets no correction, and a penalty offsets what it gains by narrowing the prior of the totals.
        let informative = self.counts_per_vector / fit.dispersion.min(MAX_DISPERSION_DISCOUNT);
        let weak_count =
            (rank as f64 - (informative / MIN_COUNTS_PER_COMPONENT - 1.0).floor().max(1.0)).max(0.0);
        if weak_count > 0.0 {
            let penalty = weak_count * WEAK_COMPONENT_PENALTY * (self.shape[0] + self.shape[1]) as f64;
            values[1] =
                fit.variational.excess - self.get_coefficients(rank, rank)?.sharp_gap * ln_n + penalty;
        }
        // An inactive component adds half as much to the Bayesian free energy as to the variational one. With few
        // counts the asymptotic correction can exceed its whole cost, so the correction is limited to half.
        if let Some(sufficient_index) = lower.iter().position(|(rank, _)| *rank >= fit.active) {
            let cost = (fit.variational.excess - lower[sufficient_index].1.variational.excess).max(0.0);
            values[1] = values[1].max(solved[1][sufficient_index] + cost / 2.0);
        }
        solved.iter_mut().zip(values).for_each(|(solved, value)| solved.push(value));
        Ok(())
    }
}

/// Computes −ln L, the criterion of one rank with the unknown true rank marginalised, by the singular BIC equations
/// of Drton and Plummer (2017) with a uniform prior.
///
/// Let Lⱼ = exp(−`solved[j]`) be the evidence of the smaller ranks, and Kⱼ = exp(−`given_truth[j]`) that of this
/// rank if the truth is rank j. Its evidence L solves L = (Σ KⱼLⱼ + KL)/(Σ Lⱼ + L). If this rank cannot be the true
/// one, `given_truth` has no entry for it, and the terms in its own K and L are omitted.
fn average_over_truths(given_truth: &[f64], solved: &[f64]) -> f64 {
    if solved.is_empty() {
        return given_truth[0];
    }
    let pairs = given_truth.iter().zip(solved);
    let weight = ln_sum_exp(pairs.clone().map(|(_, smaller)| -smaller));
    let weighted = ln_sum_exp(pairs.map(|(given, smaller)| -given - smaller));
    let Some(&own) = given_truth.get(solved.len()) else {
        return weight - weighted;
    };
    // Solves L² + bL − c = 0 with b = Σ Lⱼ − K in log space, since the terms differ by thousands of nats.
    let ln_b = weight.max(-own) + (-(-(weight + own).abs()).exp_m1()).ln();
    let ln_root = ln_sum_exp([2.0 * ln_b, 4f64.ln() + weighted].into_iter()) / 2.0;
    let ln_half_sum = ln_sum_exp([ln_b, ln_root].into_iter()) - 2f64.ln();
    if weight > -own { ln_half_sum - weighted } else { -ln_half_sum }
}

fn ln_sum_exp(terms: impl Iterator<Item = f64>) -> f64 {
    let terms = Vec::from_iter(terms);
    ln_mean_exp(&terms) + (terms.len() as f64).ln()
}

#[cfg(test)]
mod tests {
    use super::average_over_truths;

    #[test]
    fn solves_the_fixed_point_equation_at_any_scale() {
        for given in [[1.0, 2.5, 0.2], [0.3, 0.1, 4.0], [3.0, 3.0, 3.0]] {
            let solved = [2.0, 1.5];
            let value = average_over_truths(&given, &solved);
            let weights = [solved[0], solved[1], value].map(|energy| (-energy).exp());
            let weighted: f64 =
                weights.iter().zip(given).map(|(weight, given)| weight * (-given).exp()).sum();
            assert!((weighted / weights.iter().sum::<f64>() / weights[2] - 1.0).abs() < 1e-12);
            let shifted = average_over_truths(&given.map(|x| x + 1e6), &solved.map(|x| x + 1e6));
            assert!((shifted - 1e6 - value).abs() < 1e-8);
        }
    }

    #[test]
    fn a_rank_beyond_every_possible_truth_takes_the_weighted_mean() {
        assert_eq!(average_over_truths(&[7.0], &[5.0, 6.0]), 7.0);
    }
}
