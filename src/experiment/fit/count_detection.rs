//! Decides whether integers are counts. Ratings and rounded measurements are underdispersed, and a Poisson
//! likelihood would treat their components as noise.

use super::support::compute_margins;
use super::to_fit_model;
use nmf_input::Dataset;
use nmf_numeric::fit_model::FitModel;

/// The dispersions about a rank-1 fit, relative to Poisson, that are too low for counts. Anything lower is a
/// noise-free table, which every method fits.
const UNDERDISPERSED_RANGE: std::ops::Range<f64> = 0.02..0.75;
/// The underdispersion must be significant by this many standard errors.
const MIN_Z_SCORE: f64 = 5.0;
/// A sparser matrix is not tested: small counts in mostly empty cells cannot be that underdispersed.
const MAX_CELLS_PER_NONZERO: usize = 4;
/// The passes of iterative proportional fitting if cells are missing. Otherwise one is exact.
const MASKED_PASSES: usize = 6;

/// Whether every entry is a non-negative integer, and `is_underdispersed` does not reject the data as counts.
pub(crate) fn is_count_data(dataset: &Dataset) -> bool {
    dataset.first_non_count().is_none() && !is_underdispersed(to_fit_model(dataset))
}

/// Calls `visit` with the row and the column of each observed cell.
fn for_each_observed(data: FitModel, mut visit: impl FnMut(usize, usize)) {
    match data.mask {
        Some(mask) if mask.lists_observed() => {
            mask.iter_listed_cells().for_each(|(i, j)| visit(i as usize, j as usize))
        }
        mask => ndarray::indices(data.matrix.shape())
            .into_iter()
            .filter(|&(i, j)| mask.is_none_or(|mask| mask.is_observed(i, j)))
            .for_each(|(i, j)| visit(i, j)),
    }
}

/// Whether the residual variance of a rank-1 fit, relative to Poisson, is in `UNDERDISPERSED_RANGE` and significantly
/// below 1. Further true components could only increase it, so rank 1 suffices. False for a matrix with more than
/// `MAX_CELLS_PER_NONZERO` observed cells per non-zero.
fn is_underdispersed(data: FitModel) -> bool {
    let mut nonzeros = 0;
    data.matrix.for_each_nonzero(|_, _, _| nonzeros += 1);
    if data.count_observed_cells() > MAX_CELLS_PER_NONZERO * nonzeros {
        return false;
    }
    let totals = compute_margins(data.matrix);
    let mut rank_one_factors = totals.clone();
    for axis in [0, 1].into_iter().cycle().take(if data.mask.is_some() { MASKED_PASSES } else { 1 }) {
        let mut exposures = vec![f64::MIN_POSITIVE; totals[axis].len()];
        for_each_observed(data, |i, j| {
            exposures[[i, j][axis]] += rank_one_factors[1 - axis][[i, j][1 - axis]]
        });
        rank_one_factors[axis] =
            totals[axis].iter().zip(exposures).map(|(total, exposure)| total / exposure).collect();
    }
    let mut residual_sum = 0.0;
    let mut expected_sum = 0.0;
    let mut variance = 0.0;
    for_each_observed(data, |i, j| {
        let mean = rank_one_factors[0][i] * rank_one_factors[1][j];
        if mean > 0.0 {
            let residual_variance = mean * (1.0 - mean / totals[0][i]) * (1.0 - mean / totals[1][j]);
            residual_sum += (data.matrix.get(i, j) - mean).powi(2);
            expected_sum += residual_variance;
            variance += residual_variance * (1.0 + 2.0 * mean);
        }
    });
    UNDERDISPERSED_RANGE.contains(&(residual_sum / expected_sum))
        && expected_sum - residual_sum > MIN_Z_SCORE * variance.sqrt()
}
