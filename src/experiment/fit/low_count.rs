//! Excludes low-count rows and columns from a fit, and folds them in afterwards.
//!
//! The mean-field free energy penalises the uncertainty of each of them, so thousands of them would dominate the
//! fit. The components are estimated without them, and their weights are then estimated with those components fixed.

use super::normalisation::normalise_columns;
use super::support::{Support, compute_margins};
use super::{COVERAGE, MethodResult};
use crate::Result;
use ndarray::{Array2, ArrayView2, Axis};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::FitModel;
use nmf_numeric::prior::Prior;
use nmf_numeric::random::create_rng;
use rand::RngExt;
use rand_distr::Gamma;
use statrs::distribution::{ContinuousCDF, Normal};

/// A row or column is low-count if its total is below this and below the threshold of `LOW_COUNT_FRACTION`.
const LOW_COUNT_TOTAL: f64 = 20.0;
/// The relative threshold, as a fraction of the count-weighted mean total.
const LOW_COUNT_FRACTION: f64 = 0.02;
/// Low-count rows (or columns) are excluded only if there are at least this many.
const MIN_EXCLUDED: usize = 20;
/// They must also be at least this fraction of all rows (or columns).
const MIN_EXCLUDED_FRACTION: f64 = 0.2;
/// At least this many others must remain.
const MIN_RETAINED: usize = 4;
const FOLD_IN_ITERATIONS: usize = 20;

/// Finds the rows and columns from which the components are estimated, by excluding the low-count ones of an axis if
/// they are many and at least max(`rank`, `MIN_RETAINED`) others remain. `None` if nothing is excluded, or if no
/// non-zero cell would remain. `data` must have no empty row or column.
pub fn find_high_count_support(data: FitModel, rank: usize) -> Option<Support> {
    let [rows, cols] = compute_margins(data.matrix).map(|totals| {
        let typical = totals.iter().map(|total| total * total).sum::<f64>() / totals.iter().sum::<f64>();
        let is_retained = Vec::from_iter(
            totals.iter().map(|total| *total >= LOW_COUNT_TOTAL.min(LOW_COUNT_FRACTION * typical)),
        );
        let low_count_size = is_retained.iter().filter(|is_retained| !**is_retained).count();
        let are_many =
            low_count_size >= MIN_EXCLUDED.max((MIN_EXCLUDED_FRACTION * totals.len() as f64) as usize);
        if are_many && totals.len() - low_count_size >= MIN_RETAINED.max(rank) {
            is_retained
        } else {
            vec![true; totals.len()]
        }
    });
    let has_excluded = rows.iter().chain(&cols).any(|is_retained| !is_retained);
    has_excluded.then(|| Support::from_allowed(data, [rows, cols])).filter(|support| support.nonzeros > 0)
}

/// The index of a row or column, with the index and the count of each of its non-zero cells.
type SparseVector = (usize, Vec<(usize, f64)>);

/// Estimates the factor entries of the rows and columns that [`find_high_count_support`] excluded.
pub struct LowCountFoldIn<'a, 'data> {
    high_count_support: &'a Support,
    data: FitModel<'data>,
    shapes: [f64; 2],
    /// The excluded rows, and the excluded columns, each with its counts in the retained part of the other axis.
    excluded: [Vec<SparseVector>; 2],
}

impl<'a, 'data> LowCountFoldIn<'a, 'data> {
    /// Collects the counts of the excluded rows and columns.
    pub fn new(data: FitModel<'data>, high_count_support: &'a Support, prior: Prior) -> Self {
        let by_axis = [
            (&high_count_support.rows, high_count_support.shape.0),
            (&high_count_support.cols, high_count_support.shape.1),
        ];
        let mut cells = by_axis.map(|(kept, all)| {
            Vec::from_iter((0..all).map(|index| kept.binary_search(&index).is_err().then(Vec::new)))
        });
        data.matrix.for_each_nonzero(|row, col, count| {
            match [cells[0][row].is_some(), cells[1][col].is_some()] {
                [true, false] => cells[0][row].iter_mut().for_each(|cells| cells.push((col, count))),
                [false, true] => cells[1][col].iter_mut().for_each(|cells| cells.push((row, count))),
                _ => {}
            }
        });
        let excluded = cells.map(|cells| {
            cells.into_iter().enumerate().filter_map(|(index, cells)| Some((index, cells?))).collect()
        });
        Self { high_count_support, data, shapes: [prior.u().shape, prior.v().shape], excluded }
    }

    /// Extends the factors, the intervals and the draws of a fit of the retained part to the full matrix.
    pub fn fold_in(
        &self,
        MethodResult { factors, intervals, mut outcome }: MethodResult,
        seed: u64,
    ) -> Result<MethodResult> {
        let expanded = self.high_count_support.expand(factors)?;
        let mut completed = expanded.clone();
        self.fill_excluded(&expanded, &mut completed, |mean, _| mean);
        let sums = completed.u.sum_axis(Axis(0)).mapv(|sum| sum.max(f64::MIN_POSITIVE));
        let bound = |bound: Factors, level: f64| {
            let mut bound = self.high_count_support.expand(bound)?;
            let score = Normal::standard().inverse_cdf(level);
            // The Wilson–Hilferty approximation of a gamma quantile, which suffices for such wide intervals.
            self.fill_excluded(&expanded, &mut bound, |mean, shape| {
                let ratio = (1.0 - 1.0 / (9.0 * shape) + score / (3.0 * shape.sqrt())).powi(3);
                mean * if score < 0.0 { ratio.max(0.0) } else { ratio.max(1.0) }
            });
            Ok::<_, crate::Error>(Factors {
                u: bound.u / &sums,
                v: bound.v * sums.view().insert_axis(Axis(1)),
            })
        };
        let intervals = match intervals {
            Ok([lower, upper]) => {
                Ok([bound(lower, (1.0 - COVERAGE) / 2.0)?, bound(upper, (1.0 + COVERAGE) / 2.0)?])
            }
            missing => missing,
        };
        let mut rng = create_rng(seed, "light lines", &[]);
        outcome.map_draws(|draw| {
            let expanded = self.high_count_support.expand(draw)?;
            let mut completed = expanded.clone();
            self.fill_excluded(&expanded, &mut completed, |mean, shape| {
                Gamma::new(shape, mean / shape).map_or(mean, |distribution| rng.sample(distribution))
            });
            Ok(completed)
        })?;
        Ok(MethodResult { factors: normalise_columns(completed), intervals, outcome })
    }

    /// Computes a gamma posterior for each excluded entry with `factors` fixed, and writes `value(mean, shape)` to
    /// `output`. The excluded entries of `factors` must be zero. The prior mean of a row or column is its observed
    /// total, divided in proportion to each component's share of the sum of UV.
    fn fill_excluded(&self, factors: &Factors, output: &mut Factors, mut value: impl FnMut(f64, f64) -> f64) {
        let by_axis = [factors.u.view(), factors.v.t()];
        let sums = by_axis.map(|factor| factor.sum_axis(Axis(0)));
        let masses = &sums[0] * &sums[1];
        let rank = factors.rank();
        for axis in 0..2 {
            let prior = (&masses / masses.sum() * rank as f64 * self.shapes[axis]).to_vec();
            let exposures = self.compute_masked_exposures(axis, by_axis[1 - axis]);
            for (index, cells) in &self.excluded[axis] {
                let exposure = |k: usize| {
                    exposures
                        .as_ref()
                        .map_or(sums[1 - axis][k], |all| all[(*index, k)])
                        .max(f64::MIN_POSITIVE)
                };
                let mut shapes = prior.clone();
                for _ in 0..FOLD_IN_ITERATIONS {
                    let weights = Vec::from_iter((0..rank).map(|k| shapes[k] / exposure(k)));
                    shapes.copy_from_slice(&prior);
                    for &(other, count) in cells {
                        let terms =
                            weights.iter().zip(by_axis[1 - axis].row(other)).map(|(own, other)| own * other);
                        let mean = terms.clone().sum::<f64>().max(f64::MIN_POSITIVE);
                        shapes.iter_mut().zip(terms).for_each(|(shape, term)| *shape += count * term / mean);
                    }
                }
                let total = cells.iter().map(|cell| cell.1).sum::<f64>().max(0.5) / self.data.n;
                for (k, &shape) in shapes.iter().enumerate() {
                    let mean = total * shape / shapes.iter().sum::<f64>() / exposure(k);
                    let entry =
                        if axis == 0 { &mut output.u[(*index, k)] } else { &mut output.v[(k, *index)] };
                    *entry = if masses[k] > 0.0 { value(mean, shape) } else { 0.0 };
                }
            }
        }
    }

    /// For each row (`axis` 0) or column (`axis` 1), sums the rows of `other` (Vᵀ or U, respectively) over its observed
    /// cells. The result has a column per component, and is at least that column's mean in `other`. `None` without a
    /// mask.
    fn compute_masked_exposures(&self, axis: usize, other: ArrayView2<f64>) -> Option<Array2<f64>> {
        let mask = self.data.mask?;
        let length = <[usize; 2]>::from(self.high_count_support.shape)[axis];
        let mut listed = Array2::zeros((length, other.ncols()));
        for cell in mask.iter_listed_cells().map(<[u32; 2]>::from) {
            listed.row_mut(cell[axis] as usize).scaled_add(1.0, &other.row(cell[1 - axis] as usize));
        }
        let all = other.sum_axis(Axis(0));
        let observed = if mask.lists_observed() { listed } else { -listed + &all };
        // A row or column that is unobserved wherever a component is positive gets the component's mean entry.
        let minimum = all / other.nrows() as f64;
        Some(Array2::from_shape_fn(observed.dim(), |(index, k)| observed[(index, k)].max(minimum[k])))
    }
}
