//! Sparse factorisations of a given product UV: the corners of the set of factors with that product.
//!
//! A gamma prior with a small shape favours zeros, so the posterior has modes at these corners.

// For the workspace's own experiments, which guarantee matching shapes.
#![doc(hidden)]

use super::factors::Factors;
use ndarray::{Array2, ArrayView2, Axis};

/// An entry that falls below this fraction of its previous value is zero up to rounding.
const CANCELLATION_TOLERANCE: f64 = 1e-14;

/// Two factorisations of UV: one with many zeros in U, and one with many zeros in V.
pub fn find_corners(u: ArrayView2<f64>, v: ArrayView2<f64>) -> [Factors; 2] {
    let (sparse_u, other_v) = sparsify_factor(u, v.t());
    let (sparse_v, other_u) = sparsify_factor(v.t(), u);
    [(sparse_u, other_v), (other_u, sparse_v)].map(|(u, v)| Factors { u, v: v.reversed_axes() })
}

/// Returns non-negative replacements for `(factor, other)` with the same product `factor` · `other`ᵀ, of which the
/// first has many zeros. Both have a column per component.
fn sparsify_factor(factor: ArrayView2<f64>, other: ArrayView2<f64>) -> (Array2<f64>, Array2<f64>) {
    let row_sums = factor.sum_axis(Axis(1));
    // Gauss–Jordan elimination on the extreme rows gives each its own component. The result is non-negative if
    // the other rows lie in the cone of those.
    let mut anchored = apply_shears(factor, other, |factor, k, l| {
        let relative_size = |i: usize| factor[(i, l)].abs() / row_sums[i].max(f64::MIN_POSITIVE);
        let pivot =
            (0..factor.nrows()).max_by(|&a, &b| relative_size(a).total_cmp(&relative_size(b))).unwrap_or(0);
        factor[(pivot, k)] / factor[(pivot, l)]
    });
    let signs = anchored.0.sum_axis(Axis(0)).mapv(f64::signum);
    anchored = (anchored.0 * &signs, anchored.1 * &signs);
    if anchored.0.iter().chain(&anchored.1).all(|&entry| entry >= 0.0) {
        return anchored;
    }
    // Otherwise, subtract the largest multiple that keeps `factor` non-negative.
    apply_shears(factor, other, |factor, k, l| {
        let rows = factor.rows().into_iter().filter(|row| row[l] > 0.0);
        rows.map(|row| row[k] / row[l]).fold(f64::INFINITY, f64::min)
    })
}

/// For each ordered pair of columns (k, l), subtracts `choose_multiplier(sheared, k, l)` times column l from column k
/// of `sheared`, and applies the inverse to `other`, which preserves the product. A non-finite multiplier is skipped.
/// Returns the updated copies `(sheared, other)`.
fn apply_shears(
    sheared: ArrayView2<f64>,
    other: ArrayView2<f64>,
    choose_multiplier: impl Fn(&Array2<f64>, usize, usize) -> f64,
) -> (Array2<f64>, Array2<f64>) {
    let rank = sheared.ncols();
    let mut sheared = sheared.to_owned();
    let mut other = other.to_owned();
    let add_column_multiple = |factor: &mut Array2<f64>, to: usize, from: usize, multiplier: f64| {
        for mut row in factor.rows_mut() {
            let sum = row[to] + multiplier * row[from];
            row[to] = if sum.abs() < CANCELLATION_TOLERANCE * row[to].abs() { 0.0 } else { sum };
        }
    };
    for l in 0..rank {
        for k in (0..rank).filter(|&k| k != l) {
            let multiplier = choose_multiplier(&sheared, k, l);
            if multiplier.is_finite() {
                add_column_multiple(&mut sheared, k, l, -multiplier);
                add_column_multiple(&mut other, l, k, multiplier);
            }
        }
    }
    (sheared, other)
}
