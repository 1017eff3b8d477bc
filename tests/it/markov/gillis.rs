//! Tests of Gillis' preprocessing against an interior-point solver.

use super::updates::{assert_close, draw_uniform_matrix};
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus};
use ndarray::{Array1, Array2, Axis, array, concatenate};
use nmf_verify::numeric::matrix::Matrix;
use nmf_verify::numeric::updates::{Factors, Gillis};

fn build_preprocessor(x: &Array2<f64>) -> Gillis {
    Gillis::new(&Matrix::Dense(x.clone())).unwrap()
}

/// The residual of column `index` in its quadratic program, as the Clarabel solver finds it.
fn reduce_column_with_clarabel(x: &Array2<f64>, index: usize, epsilon: f64) -> Array1<f64> {
    let column = x.column(index);
    let others = x.select(Axis(1), &(0..x.ncols()).filter(|&j| j != index).collect::<Vec<_>>());
    let count = others.ncols();
    let relaxation = epsilon * column.fold(0.0, |a: f64, &b| a.max(b));
    let to_csc = |matrix: &Array2<f64>| CscMatrix::from(matrix.rows());
    let constraints = concatenate![Axis(0), others, -Array2::eye(count)];
    let bounds: Vec<f64> = column.iter().map(|entry| entry + relaxation).chain(vec![0.0; count]).collect();
    let quadratic = to_csc(&others.t().dot(&others));
    let linear = (-others.t().dot(&column)).to_vec();
    let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
    let cones = [NonnegativeConeT(bounds.len())];
    let mut solver =
        DefaultSolver::new(&quadratic, &linear, &to_csc(&constraints), &bounds, &cones, settings).unwrap();
    solver.solve();
    assert_eq!(solver.solution.status, SolverStatus::Solved);
    &column - &others.dot(&Array1::from(solver.solution.x))
}

/// Full rank, low rank, nearly low rank, sparse, and small integers with many ties.
fn draw_test_matrices(rows: usize, columns: usize, seed: u64) -> [Array2<f64>; 6] {
    let low_rank = |density| {
        draw_uniform_matrix((rows, 4), density, seed).dot(&draw_uniform_matrix(
            (4, columns),
            density,
            seed + 100,
        ))
    };
    let noise = |density| draw_uniform_matrix((rows, columns), density, seed + 200);
    [
        noise(1.0),
        low_rank(1.0),
        low_rank(0.7),
        low_rank(1.0) + noise(1.0) * 0.01,
        noise(0.5),
        (noise(1.0) * 4.0).floor(),
    ]
}

/// Checks that the reduction of `x` is feasible, and that its first `compared_count` columns have the squared norm
/// of the interior-point solution. Columns that are multiples of others have another definition, and are skipped.
fn assert_reduction_is_optimal(x: &Array2<f64>, epsilon: f64, compared_count: usize) {
    let reduced = build_preprocessor(x).reduced(epsilon).unwrap();
    for (actual, original) in reduced.columns().into_iter().zip(x.columns()) {
        let lower_bound = -epsilon * original.fold(0.0, |a: f64, &b| a.max(b)) - 1e-9 * epsilon.ceil();
        let is_feasible =
            |(&entry, &original): (&f64, &f64)| lower_bound <= entry && entry <= original + 1e-9;
        assert!(actual.iter().zip(original).all(is_feasible), "{actual} from {original}");
    }
    let direction = |j: usize| &x.column(j) / x.column(j).sum();
    let has_multiple =
        |j: usize| (0..x.ncols()).any(|l| l != j && (direction(j) - direction(l)).abs().sum() < 1e-9);
    for index in (0..x.ncols()).filter(|&j| !has_multiple(j)).take(compared_count) {
        let actual = reduced.column(index);
        let expected = reduce_column_with_clarabel(x, index, epsilon);
        assert!(
            (actual.dot(&actual) - expected.dot(&expected)).abs() < 1e-5,
            "{actual}, expected {expected}"
        );
    }
}

#[test]
fn reduced_columns_are_feasible_and_match_an_interior_point_solver() {
    for (rows, columns) in [(9, 20), (25, 12)] {
        for x in draw_test_matrices(rows, columns, 1) {
            for epsilon in [0.0, 0.05] {
                assert_reduction_is_optimal(&x, epsilon, columns);
            }
        }
    }
}

#[test]
fn degenerate_programs_converge_to_the_optimum() {
    let shapes = [(2, 30), (3, 60), (5, 80), (10, 100), (60, 60), (200, 30), (1, 5)];
    for (seed, (rows, columns)) in (0..).zip(shapes) {
        for x in draw_test_matrices(rows, columns, seed).iter().filter(|x| x.sum() > 0.0) {
            for epsilon in [0.0, 0.01] {
                assert_reduction_is_optimal(x, epsilon, 2);
            }
        }
    }
}

#[test]
fn small_cases_match_their_closed_forms() {
    let pair = build_preprocessor(&array![[2.0, 1.0], [1.0, 2.0]]);
    assert_close(&pair.reduced(0.0).unwrap(), &(Array2::eye(2) * 1.5), 1e-9);
    assert_close(&pair.preprocess(0.0).unwrap().to_dense(), &(Array2::eye(2) * 5f64.sqrt()), 1e-12);
    // A column inside the cone vanishes, a zero one stays, and multiples do not cancel each other.
    let x = array![[1.0, 0.0, 1.0, 0.0, 2.0], [0.0, 1.0, 1.0, 0.0, 0.0]];
    let expected = array![[1.0, 0.0, 0.0, 0.0, 2.0], [0.0, 1.0, 0.0, 0.0, 0.0]];
    assert_close(&build_preprocessor(&x).reduced(0.0).unwrap(), &expected, 1e-12);
}

#[test]
fn refit_satisfies_the_nnls_optimality_conditions() {
    let x = draw_uniform_matrix((12, 9), 0.7, 1);
    let w = draw_uniform_matrix((12, 4), 0.7, 2);
    let (Factors { u: w, v: h }, error) = build_preprocessor(&x).refit(w).unwrap();
    let residual = w.dot(&h) - &x;
    assert!((error - residual.pow2().sum()).abs() < 1e-12);
    for (entry, gradient) in h.iter().zip(&w.t().dot(&residual)) {
        assert!(*entry >= 0.0 && *gradient > -1e-10 && (entry * gradient).abs() < 1e-10);
    }
    assert!(h.iter().any(|&entry| entry == 0.0));
}

#[test]
fn refit_rejects_a_non_finite_factor() {
    let error = build_preprocessor(&Array2::eye(2)).refit(array![[1.0], [f64::NAN]]).unwrap_err();
    assert!(error.to_string().contains("W has NaN at row 2, column 1"), "{error}");
}
