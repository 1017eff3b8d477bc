//! Fixes the scale and the order of the components, which the product UV does not identify.

use ndarray::Axis;
use nmf_numeric::factors::Factors;

/// Scales each column of U to sum to 1, and preserves UV. A zero column stays zero, and its row of V becomes zero.
pub fn normalise_columns(Factors { u, v }: Factors) -> Factors {
    let sums = u.sum_axis(Axis(0));
    Factors { u: u / &sums.mapv(|sum| if sum > 0.0 { sum } else { 1.0 }), v: v * sums.insert_axis(Axis(1)) }
}

/// Returns the component indices `0..fixed_count`, followed by the others by decreasing mass: the sum of the
/// component's row of V. The columns of U must sum to 1.
pub fn order_by_descending_mass(factors: &Factors, fixed_count: usize) -> Vec<usize> {
    let masses = factors.v.sum_axis(Axis(1));
    let mut order = Vec::from_iter(0..masses.len());
    order[fixed_count..].sort_by(|&k, &l| masses[l].total_cmp(&masses[k]));
    order
}

/// Applies [`normalise_columns`], and sorts all but the first `fixed_count` components by decreasing row sum of V.
pub fn normalise_and_sort(factors: Factors, fixed_count: usize) -> Factors {
    let factors = normalise_columns(factors);
    factors.reorder_components(&order_by_descending_mass(&factors, fixed_count))
}
