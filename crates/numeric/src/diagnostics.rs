//! Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021).

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

/// Beyond this lag the last autocorrelation is reused, which can only lower the ESS. Vehtari et al. have no
/// such limit; it keeps the cost linear for chains that have not mixed.
const MAX_LAG: usize = 2000;

/// Convergence diagnostics: the worst values over the monitored quantities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The largest R-hat.
    pub max_rhat: f64,
    /// The smallest bulk effective sample size (ESS).
    pub min_ess: f64,
}

impl Diagnostics {
    /// The largest R-hat of a run that has converged.
    pub const MAX_RHAT: f64 = 1.05;
    /// The smallest effective sample size of a run that has converged.
    pub const MIN_ESS: f64 = 200.0;

    /// Computes the worst diagnostics over `quantities`, each indexed by (chain, draw). Returns `None` if
    /// every quantity is constant or has fewer than four draws per chain.
    pub fn from_quantities<'a>(quantities: impl IntoIterator<Item = ArrayView2<'a, f64>>) -> Option<Self> {
        let mut scores = Vec::new();
        quantities
            .into_iter()
            .filter_map(|draws| Self::from_quantity(draws, &mut scores))
            .reduce(Self::merge_worst)
    }

    /// Returns the larger R-hat and the smaller ESS.
    pub fn merge_worst(self, other: Self) -> Self {
        Self { max_rhat: self.max_rhat.max(other.max_rhat), min_ess: self.min_ess.min(other.min_ess) }
    }

    /// Whether R-hat is at most [`Self::MAX_RHAT`] and the ESS is at least [`Self::MIN_ESS`].
    pub fn converged(self) -> bool {
        self.max_rhat <= Self::MAX_RHAT && self.min_ess >= Self::MIN_ESS
    }

    /// Computes the bulk ESS, and the larger of the bulk and the folded R-hat, on chains split in half. `scores`
    /// caches the normal scores between calls. Returns `None` if `draws` is constant or has fewer than four draws
    /// per chain.
    fn from_quantity(draws: ArrayView2<f64>, scores: &mut Vec<f64>) -> Option<Self> {
        let (chain_count, length) = draws.dim();
        let half_length = length / 2;
        if chain_count == 0 || half_length < 2 {
            return None;
        }
        let halves =
            [draws.split_at(Axis(1), half_length).0, draws.split_at(Axis(1), length - half_length).1];
        let mut sorted: Vec<(f64, usize)> = halves.iter().flatten().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let count = sorted.len();
        if sorted[0].0 == sorted[count - 1].0 {
            return None;
        }
        if scores.len() != count {
            *scores = (0..count).map(|rank| compute_normal_score(rank as f64, count)).collect();
        }
        let bulk = rank_normalize(&sorted, scores, 2 * chain_count);
        let median = (sorted[count / 2 - 1].0 + sorted[count / 2].0) / 2.0;
        sorted.iter_mut().for_each(|(value, _)| *value = (*value - median).abs());
        // The folded values form two sorted runs, which the stable sort merges in one pass.
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bulk = VarianceDecomposition::new(bulk);
        let tail = VarianceDecomposition::new(rank_normalize(&sorted, scores, 2 * chain_count));
        Some(Self {
            max_rhat: bulk.compute_rhat().max(tail.compute_rhat()).min(f64::MAX),
            min_ess: bulk.compute_effective_sample_size(),
        })
    }
}

/// Blom's normal score of `rank`, counted from 0, among `count` values.
fn compute_normal_score(rank: f64, count: usize) -> f64 {
    -std::f64::consts::SQRT_2 * erfc_inv(2.0 * (rank + 0.625) / (count as f64 + 0.25))
}

/// Replaces each value by the normal score of its rank, at its original index, in an array of `chain_count` rows.
/// `sorted` holds (value, original index) pairs, and `scores` the score of each rank. Ties get their mean rank.
fn rank_normalize(sorted: &[(f64, usize)], scores: &[f64], chain_count: usize) -> Array2<f64> {
    let mut result = vec![0.0; sorted.len()];
    let mut rank = 0;
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let score = match ties.len() {
            1 => scores[rank],
            tie_count => compute_normal_score(rank as f64 + (tie_count - 1) as f64 / 2.0, sorted.len()),
        };
        ties.iter().for_each(|&(_, index)| result[index] = score);
        rank += ties.len();
    }
    Array2::from_shape_vec((chain_count, sorted.len() / chain_count), result)
        .expect("the halves have equal lengths")
}

/// The centred chains, with the within-chain variance W and the pooled variance estimate var⁺.
struct VarianceDecomposition {
    centred: Array2<f64>,
    within_variance: f64,
    total_variance: f64,
}

impl VarianceDecomposition {
    /// Centres `chains`, which has one row per chain, and computes both variances.
    fn new(mut chains: Array2<f64>) -> Self {
        let chain_count = chains.nrows() as f64;
        let length = chains.ncols() as f64;
        let means = chains.sum_axis(Axis(1)) / length;
        chains -= &means.view().insert_axis(Axis(1));
        let variance = chains.iter().map(|x| x * x).sum::<f64>() / (chain_count * length);
        Self {
            centred: chains,
            within_variance: variance * length / (length - 1.0),
            total_variance: variance + means.var(1.0),
        }
    }

    fn compute_rhat(&self) -> f64 {
        (self.total_variance / self.within_variance).sqrt()
    }

    /// Estimates the autocorrelation at `lag`, pooled over the chains.
    fn compute_autocorrelation(&self, lag: usize) -> f64 {
        let length = self.centred.ncols();
        let products = self
            .centred
            .rows()
            .into_iter()
            .map(|x| x.split_at(Axis(0), lag).1.dot(&x.split_at(Axis(0), length - lag).0));
        1.0 - (self.within_variance - products.sum::<f64>() / self.centred.len() as f64) / self.total_variance
    }

    /// Estimates the ESS with Geyer's initial monotone sequence of sums of adjacent autocorrelations.
    fn compute_effective_sample_size(&self) -> f64 {
        let size = self.centred.len() as f64;
        let length = self.centred.ncols();
        let mut even_lag_correlation = 1.0;
        let mut pair_sum = 1.0 + self.compute_autocorrelation(1);
        let mut autocorrelation_time = -1.0;
        let mut min_pair_sum = f64::INFINITY;
        let mut lag = 0;
        while lag + 4 < length && pair_sum > 0.0 {
            min_pair_sum = min_pair_sum.min(pair_sum);
            autocorrelation_time += 2.0 * min_pair_sum;
            lag += 2;
            if lag < MAX_LAG {
                even_lag_correlation = self.compute_autocorrelation(lag);
                pair_sum = even_lag_correlation + self.compute_autocorrelation(lag + 1);
            }
        }
        autocorrelation_time +=
            if pair_sum >= 0.0 { even_lag_correlation } else { even_lag_correlation.max(0.0) };
        size / autocorrelation_time.max(1.0 / size.log10())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simulates four AR(1) chains from a linear congruential generator, which is easy to reproduce in Python.
    /// Chain i is shifted by i · `offset`.
    fn simulate_chains(autocorrelation: f64, offset: f64) -> Array2<f64> {
        let mut state = 1u64;
        let mut x = 0.0;
        Array2::from_shape_fn((4, 201), |(chain, _)| {
            state = state * 48_271 % 2_147_483_647;
            x = autocorrelation * x + state as f64 / 2_147_483_647.0;
            x + offset * chain as f64
        })
    }

    #[test]
    fn matches_arviz() {
        let tied = simulate_chains(0.5, 0.0).mapv(|x| (x * 3.0).floor());
        let cases = [simulate_chains(0.0, 0.0), simulate_chains(0.9, 0.0), simulate_chains(0.5, 0.2), tied];
        // `az.rhat` and `az.ess(method="bulk")` of ArviZ 0.23.4.
        let expected = [
            (1.000610860, 775.026591),
            (1.030036092, 51.693045),
            (1.234455091, 13.381771),
            (1.001963777, 300.299767),
        ];
        for (draws, (rhat, ess)) in cases.iter().zip(expected) {
            let actual = Diagnostics::from_quantities([draws.view()]).unwrap();
            assert!(
                (actual.max_rhat - rhat).abs() < 1e-8 && (actual.min_ess - ess).abs() < 1e-5,
                "{actual:?}"
            );
        }
    }

    #[test]
    fn flags_chains_that_disagree_and_is_undefined_for_a_constant() {
        assert!(Diagnostics::from_quantities([simulate_chains(0.0, 0.0).view()]).unwrap().converged());
        assert!(
            !Diagnostics::from_quantities([
                simulate_chains(0.0, 0.0).view(),
                simulate_chains(0.0, 0.2).view()
            ])
            .unwrap()
            .converged()
        );
        assert_eq!(Diagnostics::from_quantities([Array2::ones((4, 100)).view()]), None);
    }
}
