//! Tests of variational Bayes against exact marginal likelihoods, the textbook formulas and known slopes in ln n.

use ndarray::{Array2, array};
use nmf_verify::numeric::create_rng;
use nmf_verify::numeric::matrix::{Csr, Matrix};
use nmf_verify::numeric::prior::{Gamma, Prior};
use nmf_verify::numeric::variational::{MeanField, Problem, VariationalFit, VariationalOptions};
use rand::RngExt;
use serde_json::Value;
use statrs::function::gamma::{digamma, ln_gamma};

fn make_prior(shape: f64) -> Prior {
    Prior::new(Gamma { shape, rate: 1.0 }, Gamma { shape, rate: 1.0 }).unwrap()
}

fn with_fixed_iterations(iterations: usize) -> VariationalOptions {
    VariationalOptions { restarts: 1, iterations: Some(iterations), ..VariationalOptions::default() }
}

/// Fits the expected counts n · `truth`, under a prior with that `shape` for both factors.
fn fit_noiseless_counts(truth: &Array2<f64>, n: f64, rank: usize, shape: f64, seed: u64) -> VariationalFit {
    let problem = Problem::new(&Matrix::Dense(truth * n), n, make_prior(shape)).unwrap();
    problem.fit(rank, &VariationalOptions::default(), seed).unwrap()
}

fn table_1_truth() -> Array2<f64> {
    array![[1.0], [2.0], [3.0], [1.0]].dot(&array![[1.0, 9.0, 9.0, 1.0]])
}

/// Counts from 1 to 8 in about the fraction `density` of the cells, and zero elsewhere.
fn draw_counts(shape: (usize, usize), density: f64) -> Array2<f64> {
    let mut rng = create_rng(1, "counts", &[]);
    Array2::from_shape_simple_fn(shape, || {
        f64::from(rng.random_bool(density)) * rng.random_range(1..9) as f64
    })
}

/// The variational free energy by the textbook formula, term by term.
fn compute_reference_free_energy(counts: &Array2<f64>, n: f64, prior: Prior, q: &MeanField) -> f64 {
    let mut total = n * q.mean_u().unwrap().dot(&q.mean_v().unwrap()).sum();
    let factors = [(q.u_shape.view(), &q.u_rate, prior.u()), (q.v_shape.t(), &q.v_rate, prior.v())];
    let [u, v] = factors.map(|(shapes, rates, Gamma { shape, rate })| {
        for ((_, k), &a) in shapes.indexed_iter() {
            total += (a - shape) * digamma(a) - ln_gamma(a) + ln_gamma(shape);
            total += shape * (rates[k] / rate).ln() + a * (rate / rates[k] - 1.0);
        }
        shapes.mapv(|a| digamma(a).exp()) / rates
    });
    let cells = counts.iter().zip(u.dot(&v.t()));
    total + cells.map(|(&x, rate)| ln_gamma(x + 1.0) - x * (n * rate).ln()).sum::<f64>()
}

#[test]
fn bounds_the_exact_free_energy_and_never_increases() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../crates/numeric/tests/vectors/exact-posteriors.json"))
            .unwrap();
    for case in cases {
        let get_number = |key: &str| case[key].as_f64().unwrap();
        let rows: Vec<Vec<f64>> = serde_json::from_value(case["counts"].clone()).unwrap();
        let counts = Array2::from_shape_fn((rows.len(), rows[0].len()), |(i, j)| rows[i][j]);
        let gamma = |shape, rate| Gamma { shape: get_number(shape), rate: get_number(rate) };
        let prior = Prior::new(gamma("phi_u", "theta_u"), gamma("phi_v", "theta_v")).unwrap();
        let problem = Problem::new(&Matrix::Dense(counts), get_number("n"), prior).unwrap();
        let rank = get_number("rank") as usize;

        let best = problem.fit(rank, &VariationalOptions::default(), 1).unwrap().free_energy.total();
        let gap = best - get_number("free_energy");
        assert!(gap > 0.0 && gap < 8.0, "{gap} in {case}");
        let mut fit = problem.fit(rank, &with_fixed_iterations(1), 1).unwrap();
        for _ in 0..100 {
            let next = problem.refine(&fit.posterior, &with_fixed_iterations(1)).unwrap();
            assert!(next.free_energy.excess <= fit.free_energy.excess + 1e-11, "{case}");
            fit = next;
        }
        assert!(best <= fit.free_energy.total() + 1e-4, "{case}");
    }
}

#[test]
fn every_layout_gives_the_textbook_free_energy_and_update() {
    let prior = Prior::new(Gamma { shape: 0.3, rate: 2.0 }, Gamma { shape: 1.5, rate: 0.7 }).unwrap();
    let layouts = [
        ((5, 3), 0.8, 4),
        ((13, 700), 0.9, 9),
        ((1100, 150), 0.5, 3),
        ((90, 301), 0.03, 17),
        ((2100, 400), 0.05, 2),
        ((200, 60), 0.05, 11),
        ((70, 90), 0.05, 30),
    ];
    for (shape, density, rank) in layouts {
        let counts = draw_counts(shape, density);
        let problem = Problem::new(&Matrix::Dense(counts.clone()), 3.0, prior).unwrap();
        let VariationalFit { posterior: q, free_energy, .. } =
            problem.fit(rank, &with_fixed_iterations(5), 1).unwrap();
        let expected = compute_reference_free_energy(&counts, 3.0, prior, &q);
        assert!(
            (free_energy.total() / expected - 1.0).abs() < 1e-10,
            "{shape:?}: {free_energy:?}, {expected}"
        );

        let next = problem.refine(&q, &with_fixed_iterations(1)).unwrap().posterior;
        let u = q.u_shape.mapv(|a| digamma(a).exp()) / &q.u_rate / &q.v_rate;
        let v = q.v_shape.mapv(|a| digamma(a).exp());
        let ratios = &counts / u.dot(&v);
        let errors = [
            &u * ratios.dot(&v.t()) + 0.3 - &next.u_shape,
            &v * u.t().dot(&ratios) + 1.5 - &next.v_shape,
            next.mean_v().unwrap().dot(&Array2::ones((shape.1, 1))).t().mapv(|sum| 2.0 + 3.0 * sum)
                - &next.u_rate,
            Array2::ones((1, shape.0)).dot(&next.mean_u().unwrap()).mapv(|sum| 0.7 + 3.0 * sum)
                - &next.v_rate,
        ];
        assert!(errors.iter().flatten().all(|error| error.abs() < 1e-7), "{shape:?}");

        let sparse = Matrix::Sparse(Csr::csr_from_dense(counts.view(), 0.0));
        let same =
            Problem::new(&sparse, 3.0, prior).unwrap().fit(rank, &with_fixed_iterations(5), 1).unwrap();
        assert_eq!(same.posterior, q);
    }
}

#[test]
fn reaches_the_reference_values_of_table_1s_setting() {
    for (n, expected) in [(1e3, 71.64), (1e6, 106.12), (1e9, 140.66)] {
        let excess = fit_noiseless_counts(&table_1_truth(), n, 2, 0.25, 1).free_energy.excess;
        assert!((excess - expected).abs() < 0.006, "{excess} at {n}");
    }
    for (shape, expected) in [(0.25, 5.0), (0.5, 6.0), (1.0, 8.0), (2.0, 8.0)] {
        let [low, high] =
            [1e6, 1e15].map(|n| fit_noiseless_counts(&table_1_truth(), n, 2, shape, 1).free_energy.excess);
        let slope = (high - low) / 1e9f64.ln();
        assert!((slope - expected).abs() < 0.005, "{slope} at {shape}");
    }
}

#[test]
fn reaches_the_minimum_at_large_n_with_several_true_components() {
    let mut rng = create_rng(1, "truth", &[]);
    let mut draw_factor = |shape| Array2::from_shape_simple_fn(shape, || rng.random_range(0.2..2.0));
    // The slope is H0 (M + N)/2 + (H − H0) min(a, b, (M + N)/2) when the shapes are above ½.
    for (rows, columns, rank, true_rank, shape, expected) in
        [(5, 5, 2, 2, 1.0, 10.0), (6, 5, 4, 2, 0.75, 18.5), (6, 5, 3, 2, 2.0, 16.5), (8, 8, 4, 3, 0.75, 30.0)]
    {
        let truth = draw_factor((rows, true_rank)).dot(&draw_factor((true_rank, columns)));
        let excess = |n, seed| fit_noiseless_counts(&truth, n, rank, shape, seed).free_energy.excess;
        let low = excess(1e9, 1);
        let high = excess(1e12, 2);
        let high_other_seed = excess(1e12, 3);
        assert!((high - high_other_seed).abs() < 0.01, "{high} and {high_other_seed} at rank {rank}");
        let slope = (high - low) / 1e3f64.ln();
        assert!((slope - expected).abs() < 0.01, "{slope} against {expected}");
    }
    let truth = draw_factor((2, 2)).dot(&draw_factor((2, 2)));
    let [low, high] = [1e9, 1e12].map(|n| fit_noiseless_counts(&truth, n, 2, 0.25, 1).free_energy.excess);
    let slope = (high - low) / 1e3f64.ln();
    assert!((slope - 3.5).abs() < 0.01, "a factorisation with zeros is cheaper, but the slope is {slope}");
}

#[test]
fn a_small_shape_does_not_trap_entries_at_zero() {
    let mut rng = create_rng(1, "truth", &[]);
    let mut draw_factor = |shape| Array2::from_shape_simple_fn(shape, || rng.random_range(0.2..2.0));
    // A trapped entry leaves a deviance that grows like n, whereas the minimum grows like ln n.
    let fit = fit_noiseless_counts(&draw_factor((8, 3)).dot(&draw_factor((3, 8))), 1e9, 3, 0.1, 1);
    assert!(fit.restart_excesses.iter().all(|&excess| excess < 1000.0), "{:?}", fit.restart_excesses);
}

#[test]
fn result_is_independent_of_thread_count() {
    for (shape, density) in [((300, 1200), 0.7), ((3000, 500), 0.04)] {
        let problem =
            Problem::new(&Matrix::Dense(draw_counts(shape, density)), 1.0, make_prior(0.5)).unwrap();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                problem.fit(3, &VariationalOptions { restarts: 2, ..with_fixed_iterations(10) }, 1).unwrap()
            })
        });
        assert_eq!(one, three);
    }
}

#[test]
fn means_reject_a_wrong_number_of_rates() {
    let mut posterior = fit_noiseless_counts(&table_1_truth(), 1.0, 2, 1.0, 1).posterior;
    posterior.u_rate = array![1.0, 1.0, 1.0];
    posterior.v_rate = array![1.0];
    assert_eq!(posterior.mean_u().unwrap_err().to_string(), "U has 2 components, but 3 rates");
    assert_eq!(posterior.mean_v().unwrap_err().to_string(), "V has 2 components, but 1 rates");
}
