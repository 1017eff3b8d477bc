//! Initial states in the regions that can hold most posterior probability, for use when the true factors are known.
//!
//! All have the true product, with the redundant components inactive. They are the truth itself, and the
//! equivalent factorisations in which U, or V, has the most zeros: there, proportional rows vanish together.

use crate::corners::find_corners;
use crate::mcmc::lane_factors::LaneFactors;
use ndarray::ArrayView2;

/// Sets the chains in lanes 0 and 6 to the true factors `u` and `v`, and those in lanes 2 and 4 to the two
/// equivalent factorisations from `find_corners`. The odd lanes are unchanged.
pub(super) fn restart_near_truth(factors: &mut LaneFactors, u: ArrayView2<f64>, v: ArrayView2<f64>) {
    let [by_rows, by_columns] = find_corners(u, v);
    factors.set_lane(0, u, v);
    factors.set_lane(2, by_rows.u.view(), by_rows.v.view());
    factors.set_lane(4, by_columns.u.view(), by_columns.v.view());
    factors.set_lane(6, u, v);
}
