//! Tests of fits with missing cells or fixed components.

use super::*;
use ndarray::Axis;

/// Fits a random 70 × 50 matrix of rank 4. Returns the relative error over its missing cells, and their largest
/// error relative to the root mean square of the true means.
fn measure_imputation_error(
    seed: u64,
    missing_fraction: f64,
    noise_std_dev: f64,
    rank: usize,
    algorithm: Algorithm,
) -> (f64, f64) {
    let mut rng = create_test_rng(seed);
    let means = multiply_factors(&draw_factors((70, 50), 4, &mut rng));
    let observed = draw_observed_indicator(means.dim(), missing_fraction, &mut rng);
    let matrix = Matrix::Dense(add_noise(&means, noise_std_dev, &mut rng) * &observed);
    let [mask, _] = to_both_mask_forms(&observed);
    let best =
        fit_to_convergence(FitModel { mask: Some(&mask), ..FitModel::from_matrix(&matrix) }, rank, algorithm);
    let missing = 1.0 - observed;
    let actual = multiply_factors(&best.state) * &missing;
    let truth = &means * &missing;
    let max_error = (&actual - &truth).abs().fold(0.0, |max_error: f64, &error| max_error.max(error));
    (relative_error(&actual, &truth), max_error / means.pow2().mean().unwrap().sqrt())
}

#[test]
fn means_of_missing_cells_are_recovered() {
    for (seed, algorithm) in (0..4).zip(ALGORITHMS.into_iter().cycle()) {
        let [noisy, exact] = [0.4, 0.0]
            .map(|noise_std_dev| measure_imputation_error(seed, 0.3, noise_std_dev, 4, algorithm).0);
        assert!(noisy < 0.1 && exact < 1e-3, "{algorithm:?}: {noisy}, {exact}");
    }
    assert!(measure_imputation_error(0, 0.3, 0.4, 2, Algorithm::Hals).0 > 0.2, "too low a rank must show");
}

/// With zero weight on the missing cells, the largest error there would be thousands of times a typical cell.
#[test]
fn excess_rank_stays_bounded_in_missing_cells() {
    for (seed, rank) in (0..12).zip([6, 8, 12].into_iter().cycle()) {
        let (overall_error, max_error) = measure_imputation_error(seed, 0.1, 0.6, rank, Algorithm::Hals);
        assert!(overall_error < 0.6 && max_error < 20.0, "rank {rank}: {overall_error}, {max_error}");
    }
}

#[test]
fn huge_matrix_with_few_observed_cells_is_not_densified() {
    let size = 100_000;
    let mut rng = create_test_rng(5);
    let mut triplets = sprs::TriMatI::<f64, u32>::new((size, size));
    let cells = Vec::from_iter((0..size as u32).flat_map(|i| [(i, i), (i, (7 * i + 1) % size as u32)]));
    cells.iter().for_each(|&(i, j)| triplets.add_triplet(i as usize, j as usize, rng.random_range(1.0..5.0)));
    let matrix = Matrix::Sparse(triplets.to_csr());
    let mask = Mask::from_observed((size, size), cells);
    let model = FitModel { mask: Some(&mask), ..FitModel::from_matrix(&matrix) };
    let best = fit_model(model, 2, Algorithm::Hals, Stop::After(5), 1);
    assert!(best.status.objective < 0.9 * LeastSquares::new(&matrix).unwrap().squared_norm());
}

#[test]
fn projection_on_the_fitted_u_recovers_v() {
    let mut rng = create_test_rng(6);
    for (shape, missing_fraction) in [((60, 40), 0.0), ((30, 90), 0.0), ((60, 40), 0.2), ((30, 90), 0.2)] {
        let observed = draw_observed_indicator(shape, missing_fraction, &mut rng);
        let matrix = Matrix::Dense(
            add_noise(&multiply_factors(&draw_factors(shape, 5, &mut rng)), 0.5, &mut rng) * &observed,
        );
        let [mask, _] = to_both_mask_forms(&observed);
        for algorithm in ALGORITHMS {
            let fitted = fit_to_convergence(
                FitModel { mask: Some(&mask), ..FitModel::from_matrix(&matrix) },
                5,
                algorithm,
            )
            .state;
            let model =
                FitModel { matrix: &matrix, mask: Some(&mask), fixed_u: Some(fitted.u.view()), n: 1.0 };
            let projected = fit_to_convergence(model, 5, algorithm);
            let distance = relative_error(&projected.state.v, &fitted.v);
            assert!(
                projected.converged == Some(true)
                    && distance < if missing_fraction > 0.0 { 1e-3 } else { 1e-9 },
                "{distance}"
            );
        }
    }
}

#[test]
fn the_projection_on_nearly_parallel_columns_is_exact() {
    let mut rng = create_test_rng(7);
    let mut truth = draw_factors((96, 50), 30, &mut rng);
    truth.u += 100.0;
    truth.v.mapv_inplace(|weight| (weight - 0.5).max(0.0));
    let matrix = Matrix::Dense(multiply_factors(&truth));
    let best = fit_to_convergence(
        FitModel { matrix: &matrix, mask: None, fixed_u: Some(truth.u.view()), n: 1.0 },
        30,
        Algorithm::Hals,
    );
    assert!(relative_error(&best.state.v, &truth.v) < 1e-7, "{}", relative_error(&best.state.v, &truth.v));
}

#[test]
fn free_components_are_recovered_alongside_fixed_ones() {
    for (shape, algorithm) in
        [(80, 60), (80, 60), (50, 120), (50, 120)].into_iter().zip(ALGORITHMS.into_iter().cycle())
    {
        let mut rng = create_test_rng(8);
        let truth = draw_factors(shape, 4, &mut rng);
        let matrix = Matrix::Dense(add_noise(&multiply_factors(&truth), 0.05, &mut rng));
        let known = truth.u.view().split_at(Axis(1), 2).0;
        let best = fit_to_convergence(
            FitModel { matrix: &matrix, mask: None, fixed_u: Some(known), n: 1.0 },
            4,
            algorithm,
        );
        let distance = best.state.distance(&truth).unwrap();
        assert!(distance < 0.1, "{algorithm:?}: {distance}");
    }
}
