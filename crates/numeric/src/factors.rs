//! A pair of factors, and its distance from another pair up to scaling and permutation.

use ndarray::{Array2, Axis};
use nmf_core::{Result, require};
use serde::{Deserialize, Serialize};

/// Two factors, whose product is UV. The poster calls them W and H.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factors {
    /// Rows × rank.
    pub u: Array2<f64>,
    /// Rank × columns.
    pub v: Array2<f64>,
}

impl Factors {
    /// The number of components.
    pub fn rank(&self) -> usize {
        self.u.ncols()
    }

    /// Returns the matrix whose entry (k, l) is the Frobenius inner product of the rank-one component uₖvₖ of
    /// `self` with component l of `other`.
    fn compute_overlaps(&self, other: &Self) -> Array2<f64> {
        self.u.t().dot(&other.u) * self.v.dot(&other.v.t())
    }

    /// The factors with their components in `order`, whose indices must be less than the rank.
    #[doc(hidden)]
    pub fn reorder_components(&self, order: &[usize]) -> Self {
        let u = Array2::from_shape_fn((self.u.nrows(), order.len()), |(row, k)| self.u[(row, order[k])]);
        Self { u, v: self.v.select(Axis(0), order) }
    }

    /// Returns, for each component of `self`, the index of its match in `other`, so that the total overlap is
    /// largest. The first `fixed_count` keep their indices. Both pairs must have the same shapes, and a rank of at
    /// least `fixed_count`.
    #[doc(hidden)]
    pub fn match_components(&self, other: &Self, fixed_count: usize) -> Vec<usize> {
        let overlaps = other.compute_overlaps(self);
        let free = overlaps.view().split_at(Axis(0), fixed_count).1.split_at(Axis(1), fixed_count).1;
        let matched = solve_assignment(&(&free / free.sum().max(f64::MIN_POSITIVE)));
        (0..fixed_count).chain(matched.into_iter().map(|k| fixed_count + k)).collect()
    }

    /// The distance up to scaling and permutation: the Frobenius distance between the best matched rank-one
    /// components, relative to their norm. It ranges from 0 (within 10⁻⁷) to √2 for non-negative factors.
    ///
    /// It is an error if the shapes differ, or if an entry is not finite or so large that a norm overflows.
    pub fn distance(&self, other: &Self) -> Result<f64> {
        let [shapes, other_shapes] = [self, other].map(|factors| (factors.u.dim(), factors.v.dim()));
        require!(
            shapes == other_shapes,
            Data,
            "factors of shapes {shapes:?} and {other_shapes:?} cannot be compared"
        );
        require!(
            self.v.nrows() == self.rank(),
            Data,
            "U has {} columns, but V has {} rows",
            self.rank(),
            self.v.nrows()
        );
        let mean_squared_norm =
            (self.compute_overlaps(self).diag().sum() + other.compute_overlaps(other).diag().sum()) / 2.0;
        require!(
            mean_squared_norm.is_finite(),
            Data,
            "the squared norm of the factors is {mean_squared_norm}; it must be finite"
        );
        if mean_squared_norm == 0.0 {
            return Ok(0.0);
        }
        let overlaps = self.compute_overlaps(other) / mean_squared_norm;
        let matched: f64 =
            solve_assignment(&overlaps).into_iter().enumerate().map(|(j, i)| overlaps[[i, j]]).sum();
        Ok((2.0 - 2.0 * matched).max(0.0).sqrt())
    }
}

/// Solves the assignment problem: returns the row assigned to each column so that the total gain is largest.
/// It is the Hungarian method, which adds one row at a time along a shortest augmenting path.
fn solve_assignment(gains: &Array2<f64>) -> Vec<usize> {
    let size = gains.nrows();
    // The extra column holds the row that is being added.
    let mut row_of: Vec<Option<usize>> = vec![None; size + 1];
    let mut row_potentials = vec![0.0; size];
    let mut column_potentials = vec![0.0; size + 1];
    for new_row in 0..size {
        row_of[size] = Some(new_row);
        let mut slack = vec![f64::INFINITY; size];
        let mut predecessor = vec![size; size];
        let mut unvisited = Vec::from_iter(0..size);
        let mut visited = Vec::new();
        let mut column = size;
        // Dijkstra's search on the reduced costs, until it reaches an unassigned column.
        while let Some(row) = row_of[column] {
            visited.push((row, column));
            for &j in &unvisited {
                let cost = -gains[[row, j]] - row_potentials[row] - column_potentials[j];
                if cost < slack[j] {
                    slack[j] = cost;
                    predecessor[j] = column;
                }
            }
            let nearest =
                (0..unvisited.len()).min_by(|&a, &b| slack[unvisited[a]].total_cmp(&slack[unvisited[b]]));
            column = unvisited.swap_remove(nearest.expect("a free column"));
            let step = slack[column];
            for &(i, j) in &visited {
                row_potentials[i] += step;
                column_potentials[j] -= step;
            }
            unvisited.iter().for_each(|&j| slack[j] -= step);
        }
        // Shift the assignments along the augmenting path.
        while column != size {
            row_of[column] = row_of[predecessor[column]];
            column = predecessor[column];
        }
    }
    row_of.into_iter().take(size).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::create_rng;
    use ndarray::array;
    use rand::RngExt;

    /// Draws uniform factors of a `row_count` × 6 matrix, from a fixed seed.
    fn draw_factors(row_count: usize, rank: usize) -> Factors {
        let mut rng = create_rng(1, "factors", &[]);
        let mut draw = |shape| Array2::from_shape_simple_fn(shape, || rng.random());
        Factors { u: draw((row_count, rank)), v: draw((rank, 6)) }
    }

    #[test]
    fn distance_ignores_scale_and_order_only() {
        let first = draw_factors(8, 3);
        let u = first.u.select(Axis(1), &[2, 0, 1]) * array![2.0, 0.1, 7.0];
        let v = first.v.select(Axis(0), &[2, 0, 1]) / array![[2.0], [0.1], [7.0]];
        assert!(first.distance(&Factors { u: u.clone(), v }).unwrap() < 1e-7);
        assert!(first.distance(&Factors { u, v: first.v.clone() }).unwrap() > 0.1);
    }

    #[test]
    fn distance_rejects_mismatched_shapes_and_non_finite_entries() {
        let valid = draw_factors(8, 3);
        let error_message = |first: &Factors, second| first.distance(&second).unwrap_err().to_string();
        assert!(error_message(&valid, draw_factors(8, 2)).contains("((8, 2), (2, 6))"));
        assert!(error_message(&valid, draw_factors(7, 3)).contains("((7, 3), (3, 6))"));
        let inconsistent = Factors { u: valid.u.clone(), v: draw_factors(8, 2).v };
        assert!(error_message(&inconsistent, inconsistent.clone()).contains("V has 2 rows"));
        assert!(
            error_message(&valid, Factors { u: &valid.u * f64::NAN, v: valid.v.clone() }).contains("NaN")
        );
    }

    #[test]
    fn factors_survive_serialisation() {
        let factors = draw_factors(4, 2);
        assert_eq!(
            serde_json::from_str::<Factors>(&serde_json::to_string(&factors).unwrap()).unwrap(),
            factors
        );
    }

    /// Returns the largest total gain of assigning distinct rows to the columns from `column` on. `used` is the bit
    /// set of the rows already assigned.
    fn maximize_by_enumeration(gains: &Array2<f64>, column: usize, used: u32) -> f64 {
        let free = (0..gains.nrows()).filter(|row| used >> row & 1 == 0);
        free.map(|row| gains[[row, column]] + maximize_by_enumeration(gains, column + 1, used | 1 << row))
            .fold(0.0, f64::max)
    }

    #[test]
    fn assignment_is_the_best_of_all_permutations() {
        let mut rng = create_rng(1, "matching", &[]);
        for size in (1..=6).cycle().take(120) {
            let gains = Array2::from_shape_simple_fn((size, size), || f64::from(rng.random_range(0..9)));
            let actual: f64 =
                solve_assignment(&gains).into_iter().enumerate().map(|(j, i)| gains[[i, j]]).sum();
            assert_eq!(actual, maximize_by_enumeration(&gains, 0, 0));
        }
    }
}
