//! Exact Jacobian ranks at rational truths: Lemmas 3.2 and 3.3, and the positive point used to prove λ ≤ λ*.
//!
//! By the constant rank theorem, if the Jacobian of a map has rank r on a neighbourhood of the truth, the
//! squared distance from the truth is locally a sum of r squared coordinates, so λ = r/2.

use crate::Result;
use crate::claims::{Finding, Verdict, VerificationContext};
use ndarray::{Array2, Axis};
use nmf_exact::echelon::compute_rank;
use nmf_exact::model::Sizes;
use nmf_exact::number::Number;
use nmf_proof::formulas::{FORMULAS, Formula, FormulaContext};

type ExactMatrix = Array2<Number>;

/// The max number of rows and of columns that is checked.
const MAX_SIZE: usize = 5;

/// The factors U and V, with rational entries.
struct ExactFactorPair {
    u: ExactMatrix,
    v: ExactMatrix,
}

fn compute_matrix_rank(matrix: &ExactMatrix) -> usize {
    compute_rank(matrix.rows().into_iter().map(|row| row.to_vec()))
}

impl ExactFactorPair {
    /// Creates true factors from Cauchy matrices, which are positive and have full rank.
    fn from_cauchy_matrices(Sizes { rows, cols, true_rank, .. }: Sizes) -> Self {
        let entry = |denominator: usize| Number::ONE / denominator.into();
        Self {
            u: ExactMatrix::from_shape_fn((rows, true_rank), |(i, k)| entry(1 + i + k)),
            v: ExactMatrix::from_shape_fn((true_rank, cols), |(k, j)| entry(2 + k + 2 * j)),
        }
    }

    fn compute_product(&self) -> ExactMatrix {
        let entry = |(i, j)| self.u.row(i).iter().zip(self.v.column(j)).map(|(u, v)| u * v).sum();
        ExactMatrix::from_shape_fn((self.u.nrows(), self.v.ncols()), entry)
    }

    /// Returns column `k` of U and row `k` of V.
    fn extract_component(&self, k: usize) -> Self {
        Self { u: self.u.select(Axis(1), &[k]), v: self.v.select(Axis(0), &[k]) }
    }

    /// Repeats the last column of U until there are `component_count` columns, and divides its row of V
    /// equally among the copies. The product is unchanged.
    fn split_last_component(&self, component_count: usize) -> Self {
        let last = self.u.ncols() - 1;
        let copies = |k: usize| Number::from(if k < last { 1 } else { component_count - last });
        Self {
            u: ExactMatrix::from_shape_fn((self.u.nrows(), component_count), |(i, k)| {
                self.u[(i, k.min(last))].clone()
            }),
            v: ExactMatrix::from_shape_fn((component_count, self.v.ncols()), |(k, j)| {
                &self.v[(k.min(last), j)] / &copies(k)
            }),
        }
    }

    /// Computes the rank of the Jacobian of (U, V) ↦ UV, with one flattened matrix per partial derivative.
    fn compute_jacobian_rank(&self) -> usize {
        let shape = (self.u.nrows(), self.v.ncols());
        let partial = |entry: &dyn Fn((usize, usize)) -> Option<Number>| {
            ndarray::indices(shape).into_iter().map(|cell| entry(cell).unwrap_or(Number::ZERO)).collect()
        };
        let by_u = self
            .u
            .indexed_iter()
            .map(|((row, k), _)| partial(&|(i, j)| (i == row).then(|| self.v[(k, j)].clone())));
        let by_v = self
            .v
            .indexed_iter()
            .map(|((k, col), _)| partial(&|(i, j)| (j == col).then(|| self.u[(i, k)].clone())));
        compute_rank(by_u.chain(by_v))
    }
}

/// Lists all sizes with M, N ≤ [`MAX_SIZE`], 1 ≤ H0 ≤ min(`max_true_rank`, M, N) and H − H0 in
/// `redundant_counts`.
fn enumerate_sizes(max_true_rank: usize, redundant_counts: std::ops::RangeInclusive<usize>) -> Vec<Sizes> {
    let mut sizes = Vec::new();
    for (rows, cols) in (1..=MAX_SIZE).flat_map(|rows| (1..=MAX_SIZE).map(move |cols| (rows, cols))) {
        for true_rank in 1..=max_true_rank.min(rows).min(cols) {
            sizes.extend(
                redundant_counts
                    .clone()
                    .map(|redundant_count| Sizes::new(rows, cols, true_rank + redundant_count, true_rank)),
            );
        }
    }
    sizes
}

/// Whether `rank` equals twice the value of `formula` at `sizes` and `arguments`. The prior shapes φ_U and φ_V are set
/// to 1, as these formulas do not depend on them.
fn is_twice_formula(formula: &Formula, arguments: &[Number], sizes: Sizes, rank: usize) -> bool {
    FormulaContext::new(sizes, &Number::ONE, &Number::ONE).evaluate_with(formula, arguments)
        * Number::from_integer(2)
        == rank.into()
}

/// Returns a finding with the verdict `checked` if `passes` holds for each of `sizes`. In its evidence sentence,
/// `description` states the property, and `range` follows the bound on M and N.
fn check_all_sizes(sizes: Vec<Sizes>, passes: fn(Sizes) -> bool, description: &str, range: &str) -> Finding {
    let passed = sizes.iter().filter(|&&sizes| passes(sizes)).count();
    let total = sizes.len();
    let evidence = format!(
        "At a positive rational truth, {description} in {passed} of {total} sizes: all M, N ≤ {MAX_SIZE}{range}."
    );
    Finding::new(Verdict::Checked.if_established(passed == total), evidence)
}

/// Checks Lemma 3.2: at H = H0 = 1 the Jacobian has rank M + N − 1.
pub fn check_lemma_3_2(_: &VerificationContext) -> Result<Finding> {
    let passes = |sizes| {
        is_twice_formula(
            &FORMULAS.rank_one,
            &[],
            sizes,
            ExactFactorPair::from_cauchy_matrices(sizes).compute_jacobian_rank(),
        )
    };
    let description =
        "the Jacobian of uvᵀ has the exact rank M + N − 1, the most that scaling u against v allows,";
    Ok(check_all_sizes(enumerate_sizes(1, 0..=0), passes, description, ""))
}

/// Checks Lemma 3.3: at H = H0 the ranks of the components' Jacobians sum to 2λ̄, while the Jacobian of UV
/// has rank H0(M + N − H0).
pub fn check_lemma_3_3(_: &VerificationContext) -> Result<Finding> {
    let passes = |sizes: Sizes| {
        let truth = ExactFactorPair::from_cauchy_matrices(sizes);
        let rank_sum = (0..sizes.true_rank).map(|k| truth.extract_component(k).compute_jacobian_rank()).sum();
        is_twice_formula(&FORMULAS.lambda_upper, &[], sizes, rank_sum)
            && is_twice_formula(
                &FORMULAS.sharp_term,
                &[Number::ZERO, Number::ZERO],
                sizes,
                truth.compute_jacobian_rank(),
            )
    };
    let description = "the components' Jacobians have ranks that add up to H0(M + N − 1), and that of UV has only H0(M + N − H0),";
    Ok(check_all_sizes(enumerate_sizes(MAX_SIZE, 0..=0), passes, description, " and every H0"))
}

/// Whether `point` is positive, has the same product as `truth`, and has the same factor and Jacobian ranks
/// as the truth padded with zeros.
fn is_positive_and_most_singular(point: &ExactFactorPair, truth: &ExactFactorPair) -> bool {
    let true_rank = truth.u.ncols();
    point.compute_product() == truth.compute_product()
        && point.u.iter().chain(&point.v).all(|entry| entry.sign().is_gt())
        && [&point.u, &point.v, &truth.compute_product()]
            .into_iter()
            .all(|matrix| compute_matrix_rank(matrix) == true_rank)
        && point.compute_jacobian_rank() == truth.compute_jacobian_rank()
}

/// Checks that `split_last_component` gives positive factors with the same product, the same factor ranks and the same
/// Jacobian rank as the truth.
pub fn check_positive_point(_: &VerificationContext) -> Result<Finding> {
    let passes = |sizes: Sizes| {
        let truth = ExactFactorPair::from_cauchy_matrices(sizes);
        is_positive_and_most_singular(&truth.split_last_component(sizes.rank), &truth)
    };
    let description = "the split factors are positive, multiply to it, have the exact rank H0 and add no rank to the Jacobian";
    Ok(check_all_sizes(enumerate_sizes(3, 1..=3), passes, description, ", H0 ≤ 3 and H − H0 from 1 to 3"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_positive_factorisation_of_higher_rank_is_not_most_singular() {
        let truth = ExactFactorPair::from_cauchy_matrices(Sizes::new(3, 3, 1, 1));
        let mut point = truth.split_last_component(2);
        assert!(is_positive_and_most_singular(&point, &truth));
        // Dividing one column of V unequally keeps the product, and raises the rank of V.
        let shift = &point.v[(0, 0)] / &Number::from_integer(2);
        (point.v[(0, 0)], point.v[(1, 0)]) = (&point.v[(0, 0)] + &shift, &point.v[(1, 0)] - &shift);
        assert_eq!(point.compute_product(), truth.compute_product());
        assert!(!is_positive_and_most_singular(&point, &truth));
    }

    #[test]
    fn the_rank_of_lemma_3_2_drops_at_a_zero_truth() {
        let zero = ExactFactorPair {
            u: ExactMatrix::from_elem((3, 1), Number::ZERO),
            ..ExactFactorPair::from_cauchy_matrices(Sizes::new(3, 4, 1, 1))
        };
        assert_eq!(zero.compute_jacobian_rank(), 3);
    }
}
