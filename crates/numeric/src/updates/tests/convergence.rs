//! Tests of the convergence criterion, and of the error's accuracy beside outliers.

use super::*;
use rand_distr::Poisson;

/// Σ G_kk Δ_k² over the entries of `w`, where G = HHᵀ and Δ_k is the optimal step for that entry alone, subject to
/// non-negativity.
fn compute_coordinate_gain(x: &Array2<f64>, w: &Array2<f64>, h: &Array2<f64>) -> f64 {
    let negative_gradient = (x - w.dot(h)).dot(&h.t());
    let curvatures = h.dot(&h.t()).into_diag();
    let steps = (w + negative_gradient / &curvatures).mapv(|entry| entry.max(0.0)) - w;
    (steps.pow2() * curvatures).sum()
}

#[test]
fn a_converged_fit_is_stationary_on_any_scale() {
    let mut rng = create_test_rng(1);
    let x = add_noise(&multiply_factors(&draw_factors((40, 55), 4, &mut rng)), 0.5, &mut rng);
    for (algorithm, scale) in ALGORITHMS.into_iter().flat_map(|a| [1e-30, 1.0, 1e30].map(|scale| (a, scale)))
    {
        let x = &x * scale;
        let matrix = Matrix::Dense(x.clone());
        let relative_gain = |best: &BestRestart<Factors>| {
            let Factors { u, v } = &best.state;
            let v_gain = compute_coordinate_gain(&x.t().to_owned(), &v.t().to_owned(), &u.t().to_owned());
            (compute_coordinate_gain(&x, u, v) + v_gain) / (4.0 * best.status.objective)
        };
        let best = fit_to_convergence(FitModel::from_matrix(&matrix), 4, algorithm);
        assert!(
            best.converged == Some(true) && relative_gain(&best) < 3e-6,
            "{algorithm:?}: {}",
            relative_gain(&best)
        );
        let early = fit_model(
            FitModel::from_matrix(&matrix),
            4,
            algorithm,
            Stop::Converged { tolerance: 1e-6, max_iterations: 3 },
            1,
        );
        assert!(early.converged == Some(false) && relative_gain(&early) > 3e-6);
    }
}

/// Each outlier takes one component, and the other components must fit the remaining cells as well as without it.
#[test]
fn outliers_do_not_prevent_fitting_the_other_cells() {
    let mut rng = create_test_rng(2);
    let distribution = Poisson::new(5.0).unwrap();
    let counts: Array2<f64> = Array2::from_shape_simple_fn((40, 30), || rng.sample(distribution));
    let baseline_error =
        fit_to_convergence(FitModel::from_matrix(&Matrix::Dense(counts.clone())), 2, Algorithm::Hals)
            .status
            .objective;
    for outliers in [&[1e5][..], &[1e9], &[1e14], &[1e9, 3e7]] {
        let mut x = counts.clone();
        outliers.iter().enumerate().for_each(|(index, &value)| x[[3 + index, 4 + index]] = value);
        for (matrix, algorithm) in to_dense_and_sparse(&x).iter().zip(ALGORITHMS) {
            let best = fit_to_convergence(FitModel::from_matrix(matrix), 2 + outliers.len(), algorithm);
            let error = best.status.objective;
            assert!(
                best.converged == Some(true) && error < baseline_error,
                "{algorithm:?}, {outliers:?}: {error}"
            );
        }
    }
}

#[test]
fn sparse_error_stays_accurate_with_an_outlier() {
    let mut rng = create_test_rng(3);
    let mut x = draw_observed_indicator((900, 700), 0.99, &mut rng);
    x[[5, 6]] = 1e12;
    let best =
        fit_model(FitModel::from_matrix(&to_dense_and_sparse(&x)[1]), 3, Algorithm::Hals, Stop::After(10), 1);
    let expected = (&x - multiply_factors(&best.state)).pow2().sum();
    assert!(expected < 1e4 && (best.status.objective / expected - 1.0).abs() < 1e-6, "{expected}");
}

#[test]
fn excess_rank_fits_exact_and_degenerate_matrices() {
    let mut rng = create_test_rng(4);
    let one_cell = Array2::from_shape_fn((6, 5), |index| f64::from(index == (1, 2)));
    for x in [
        multiply_factors(&draw_factors((20, 12), 2, &mut rng)),
        Array2::ones((7, 9)),
        Array2::eye(4),
        one_cell,
    ] {
        for (rank, stop) in
            [(5, Stop::After(2000)), (14, Stop::Converged { tolerance: 1e-6, max_iterations: 20_000 })]
        {
            let best =
                fit_model(FitModel::from_matrix(&Matrix::Dense(x.clone())), rank, Algorithm::Hals, stop, 3);
            assert!(
                best.converged != Some(false) && relative_error(&multiply_factors(&best.state), &x) < 1e-5,
                "{x}"
            );
        }
    }
}
