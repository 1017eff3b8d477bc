//! Tests of the SIMD kernels against plain arithmetic, for every tile shape.

use super::*;
use crate::updates::Updates;
use ndarray::Axis;

/// (rows, columns, rank).
const SHAPES: [(usize, usize, usize); 8] =
    [(1, 1, 1), (3, 2, 4), (13, 29, 1), (77, 45, 9), (41, 47, 3), (45, 300, 20), (90, 7, 8), (1100, 130, 17)];

#[test]
fn reported_error_matches_the_factors_and_fixed_columns_are_unchanged() {
    let mut rng = create_test_rng(1);
    for (rows, columns, rank) in SHAPES {
        let fixed = draw_factors((rows, 1), rank.div_ceil(2), &mut rng).u;
        for missing_fraction in [0.0, 0.2, 0.7] {
            let mut observed = draw_observed_indicator((rows, columns), missing_fraction, &mut rng);
            observed[[0, 0]] = 1.0;
            let x = multiply_factors(&draw_factors((rows, columns), 30, &mut rng)) * &observed;
            for (matrix, mask) in to_dense_and_sparse(&x).iter().zip(&to_both_mask_forms(&observed)) {
                for (algorithm, fixed_u) in
                    ALGORITHMS.into_iter().flat_map(|a| [(a, None), (a, Some(fixed.view()))])
                {
                    let model = FitModel { matrix, mask: Some(mask), fixed_u, n: 1.0 };
                    let best = fit_model(model, rank, algorithm, Stop::After(3), 1);
                    let expected = ((&x - multiply_factors(&best.state)) * &observed).pow2().sum();
                    let case = format!("{rows} × {columns}, {rank}, {missing_fraction}, {algorithm:?}");
                    assert!((best.status.objective - expected).abs() < 1e-10 * x.pow2().sum(), "{case}");
                    assert!(expected < 0.9 * x.pow2().sum() && best.iterations == 3, "{case}");
                    assert!(best.state.u.iter().chain(&best.state.v).all(|&entry| entry >= 0.0), "{case}");
                    assert!(
                        fixed_u.is_none() || best.state.u.view().split_at(Axis(1), fixed.ncols()).0 == fixed
                    );
                }
            }
        }
    }
}

#[test]
fn a_masked_update_follows_its_definition() {
    let mut rng = create_test_rng(2);
    for (rows, columns, rank) in SHAPES.into_iter().skip(2) {
        for missing_fraction in [0.2, 0.7] {
            let observed = draw_observed_indicator((rows, columns), missing_fraction, &mut rng);
            let x = multiply_factors(&draw_factors((rows, columns), 5, &mut rng)) * &observed;
            let start = draw_factors((rows, columns), rank, &mut rng);
            let weight = (rank as f64 * (0.5 / rows as f64 + 0.5 / columns as f64)).min(0.5);
            let weights = observed.mapv(|indicator| indicator.max(weight));
            let mut expected = start.clone();
            expected.u = &expected.u * x.dot(&expected.v.t())
                / (multiply_factors(&expected) * &weights).dot(&expected.v.t());
            expected.v = &expected.v * expected.u.t().dot(&x)
                / expected.u.t().dot(&(multiply_factors(&expected) * &weights));
            expected
                .u
                .iter_mut()
                .chain(&mut expected.v)
                .filter(|entry| entry.is_nan())
                .for_each(|entry| *entry = 0.0);
            for (matrix, mask) in
                to_dense_and_sparse(&x).iter().zip(to_both_mask_forms(&observed).iter().rev())
            {
                let problem =
                    LeastSquares::from_model(FitModel { mask: Some(mask), ..FitModel::from_matrix(matrix) })
                        .unwrap();
                let mut updates = Updates::new(&problem, &start).unwrap();
                updates.advance();
                assert!(
                    relative_error(&multiply_factors(&updates.to_factors()), &multiply_factors(&expected))
                        < 1e-12,
                    "{rows} × {columns}"
                );
            }
        }
    }
}

#[test]
fn masked_fit_is_independent_of_thread_count() {
    let mut rng = create_test_rng(3);
    let observed = draw_observed_indicator((150, 3000), 0.1, &mut rng);
    let x = multiply_factors(&draw_factors(observed.dim(), 20, &mut rng)) * &observed;
    for (matrix, mask) in to_dense_and_sparse(&x).iter().zip(&to_both_mask_forms(&observed)) {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let model = FitModel { mask: Some(mask), ..FitModel::from_matrix(matrix) };
            pool.install(|| fit_model(model, 12, Algorithm::Hals, Stop::After(4), 2))
        });
        assert!(one.state == three.state && one.objectives == three.objectives);
    }
}
