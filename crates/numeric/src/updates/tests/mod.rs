//! Tests of coordinate descent, missing cells, fixed columns and the stationarity test, with their fixtures.

mod convergence;
mod kernels;
mod partial;

use crate::driver::{BestRestart, Stop};
use crate::factors::Factors;
use crate::fit_model::FitModel;
use crate::mask::Mask;
use crate::matrix::{Csr, Matrix};
use crate::random::{Rng, create_rng};
use crate::updates::{Algorithm, LeastSquares, LeastSquaresSolver};
use ndarray::Array2;
use nmf_core::Silent;
use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};

const ALGORITHMS: [Algorithm; 2] = [Algorithm::Hals, Algorithm::Multiplicative];

fn create_test_rng(seed: u64) -> Rng {
    create_rng(seed, "least-squares tests", &[])
}

/// Factors with gamma-distributed entries, many of them near zero.
fn draw_factors((rows, columns): (usize, usize), rank: usize, rng: &mut Rng) -> Factors {
    let distribution = Gamma::new(0.5, 2.0).unwrap();
    let mut draw = |shape| Array2::from_shape_simple_fn(shape, || rng.sample(distribution));
    Factors { u: draw((rows, rank)), v: draw((rank, columns)) }
}

fn multiply_factors(factors: &Factors) -> Array2<f64> {
    factors.u.dot(&factors.v)
}

/// Adds normal noise, and clips the result at zero.
fn add_noise(means: &Array2<f64>, noise_std_dev: f64, rng: &mut Rng) -> Array2<f64> {
    means.mapv(|mean| (mean + noise_std_dev * rng.sample::<f64, _>(StandardNormal)).max(0.0))
}

/// 1 in the observed cells, and 0 in about `missing_fraction` of all cells.
fn draw_observed_indicator(shape: (usize, usize), missing_fraction: f64, rng: &mut Rng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || f64::from(!rng.random_bool(missing_fraction)))
}

/// The same mask, listing the missing cells and listing the observed cells.
fn to_both_mask_forms(observed: &Array2<f64>) -> [Mask; 2] {
    let cells = |value: f64| {
        observed
            .indexed_iter()
            .filter(|(_, x)| **x == value)
            .map(|((i, j), _)| (i as u32, j as u32))
            .collect()
    };
    [Mask::from_missing(observed.dim(), cells(0.0)), Mask::from_observed(observed.dim(), cells(1.0))]
}

fn to_dense_and_sparse(values: &Array2<f64>) -> [Matrix; 2] {
    [Matrix::Dense(values.clone()), Matrix::Sparse(Csr::csr_from_dense(values.view(), 0.0))]
}

/// Returns the best of `restarts` least-squares fits, with a fixed seed.
fn fit_model(
    model: FitModel,
    rank: usize,
    algorithm: Algorithm,
    stop: Stop,
    restarts: usize,
) -> BestRestart<Factors> {
    let problem = LeastSquares::from_model(model).unwrap();
    let solver =
        LeastSquaresSolver { problem: &problem, algorithm, rank, stop, seed: 1, initial_factors: None };
    solver.minimize(restarts, &Silent, |_, _| ()).unwrap()
}

/// Returns the best of three restarts, each run to a tolerance of 1e-6 or for 20,000 iterations.
fn fit_to_convergence(model: FitModel, rank: usize, algorithm: Algorithm) -> BestRestart<Factors> {
    fit_model(model, rank, algorithm, Stop::Converged { tolerance: 1e-6, max_iterations: 20_000 }, 3)
}

/// ‖actual − expected‖ / ‖expected‖.
fn relative_error(actual: &Array2<f64>, expected: &Array2<f64>) -> f64 {
    ((actual - expected).pow2().sum() / expected.pow2().sum()).sqrt()
}
