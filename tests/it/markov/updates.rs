//! Tests of the multiplicative updates and initialisations, against scikit-learn and a reference implementation.

use ndarray::{Array2, array};
use nmf_verify::numeric::create_rng;
use nmf_verify::numeric::matrix::{Csr, Matrix};
use nmf_verify::numeric::updates::{Factors, Init, LeastSquares, Stop, Updates};
use rand::RngExt;

/// Entries from 1/4 to 11/4, by a formula that is easy to reproduce in Python.
fn make_pattern_matrix(rows: usize, columns: usize, salt: usize) -> Array2<f64> {
    let entry = |(i, j)| (1 + (3 * i * i + 5 * j * j + i * j * salt + i + 2 * j + salt) % 11) as f64 / 4.0;
    Array2::from_shape_fn((rows, columns), entry)
}

/// Uniform entries, of which about the fraction `density` are not zero.
pub fn draw_uniform_matrix(shape: (usize, usize), density: f64, seed: u64) -> Array2<f64> {
    let mut rng = create_rng(seed, "test matrix", &[]);
    Array2::from_shape_simple_fn(shape, || if rng.random_bool(density) { rng.random() } else { 0.0 })
}

fn to_dense_and_sparse(values: &Array2<f64>) -> [Matrix; 2] {
    let mut triplets = sprs::TriMatI::<f64, u32>::new(values.dim());
    values.indexed_iter().filter(|(_, x)| **x != 0.0).for_each(|((i, j), &x)| triplets.add_triplet(i, j, x));
    let sparse: Csr = triplets.to_csr();
    [Matrix::Dense(values.clone()), Matrix::Sparse(sparse)]
}

#[track_caller]
pub fn assert_close(actual: &Array2<f64>, expected: &Array2<f64>, tolerance: f64) {
    assert_eq!(actual.dim(), expected.dim());
    for (index, difference) in (actual - expected).indexed_iter() {
        assert!(difference.abs() <= tolerance, "at {index:?}: {} against {}", actual[index], expected[index]);
    }
}

fn compute_initial_factors(matrix: &Matrix, init: Init, rank: usize) -> Factors {
    LeastSquares::new(matrix).unwrap().start(init, rank, &mut create_rng(1, "test start", &[])).unwrap()
}

/// Pinned from `NMF(2, solver="mu", init="custom", tol=0, max_iter=100)`.
#[test]
fn multiplicative_updates_match_scikit_learn() {
    let w = array![
        [0.1539772005181, 0.8105335078353],
        [0.5069684789992, 0.08076954979599],
        [0.3680798667189, 0.8622637789663],
        [0.7878821382853, 0.2047026843693],
        [0.5724347194181, 0.3845981221098]
    ];
    let h = array![
        [0.6426106230869, 2.711314470275, 1.516554095169, 2.960268439987],
        [2.626175266789, 1.214082797084, 2.24573217065, 0.4385214275256]
    ];
    let start = Factors { u: make_pattern_matrix(5, 2, 1), v: make_pattern_matrix(2, 4, 2) };
    for matrix in to_dense_and_sparse(&make_pattern_matrix(5, 4, 7)) {
        let fit = LeastSquares::new(&matrix).unwrap().fit(&start, Stop::After(100)).unwrap();
        assert_close(&fit.factors.u, &w, 1e-11);
        assert_close(&fit.factors.v, &h, 1e-11);
    }
}

/// Pinned from scikit-learn's `nndsvd` start.
#[test]
fn nndsvd_matches_scikit_learn() {
    let w = array![
        [1.165081069803, 0.8050259648241, 0.5361768576356],
        [0.811023786773, 0.0, 0.646096654074],
        [1.528178297743, 0.5912195454528, 0.0],
        [1.353084491097, 0.0, 0.0],
        [1.258757629091, 0.0, 0.3375683961111]
    ];
    let h = array![
        [1.287722726226, 1.509225385927, 1.467260291936, 1.294977587065],
        [0.9031702365921, 0.0, 0.4264866688429, 0.0],
        [0.0, 0.0, 0.8335493697186, 0.3522419330011]
    ];
    let values = make_pattern_matrix(5, 4, 7);
    for matrix in to_dense_and_sparse(&values) {
        let actual = compute_initial_factors(&matrix, Init::Nndsvd, 3);
        assert_close(&actual.u, &w, 1e-11);
        assert_close(&actual.v, &h, 1e-11);
        let filled = w.mapv(|entry| if entry == 0.0 { values.mean().unwrap() } else { entry });
        assert_close(&compute_initial_factors(&matrix, Init::Nndsvda, 3).u, &filled, 1e-11);
        let jittered = compute_initial_factors(&matrix, Init::Nndsvdar, 3).u;
        assert!(jittered.iter().all(|&entry| entry > 0.0));
        assert_close(&jittered, &w, 0.1);
    }
    for matrix in to_dense_and_sparse(&values.t().to_owned()) {
        assert_close(&compute_initial_factors(&matrix, Init::Nndsvd, 3).u, &h.t().to_owned(), 1e-11);
    }
}

/// Disjoint rank-one blocks are their own singular pairs, so NNDSVD must return the largest of them.
#[test]
fn subspace_iteration_finds_the_leading_blocks() {
    let block = |i: usize, j: usize| if i % 30 == j % 30 { 0.7f64.powi((i % 30) as i32) } else { 0.0 };
    let values = Array2::from_shape_fn((300, 210), |(i, j)| block(i, j));
    let leading = Array2::from_shape_fn((300, 210), |(i, j)| if i % 30 < 4 { block(i, j) } else { 0.0 });
    for matrix in to_dense_and_sparse(&values) {
        let Factors { u: w, v: h } = compute_initial_factors(&matrix, Init::Nndsvd, 4);
        assert_close(&w.dot(&h), &leading, 1e-10);
    }
}

/// One multiplicative update of `w` in plain matrix arithmetic. Returns its ratios.
fn apply_reference_update(x: &Array2<f64>, w: &mut Array2<f64>, h: &Array2<f64>) -> Array2<f64> {
    let ratios = x.dot(&h.t()) / w.dot(&h.dot(&h.t()));
    w.zip_mut_with(&ratios, |entry, ratio| *entry *= if ratio.is_finite() { *ratio } else { 1.0 });
    ratios
}

#[test]
fn every_tile_shape_and_storage_matches_the_reference_update() {
    let cases = [
        (1, 1, 1),
        (3, 2, 4),
        (13, 29, 1),
        (77, 45, 9),
        (70, 33, 2),
        (41, 47, 3),
        (32, 32, 4),
        (301, 100, 5),
        (57, 399, 6),
        (45, 300, 20),
        (70, 70, 30),
        (90, 7, 41),
        (4500, 130, 17),
    ];
    for (rows, columns, rank) in cases {
        let x = draw_uniform_matrix((rows, columns), if rows < 5 { 1.0 } else { 0.4 }, 3);
        let start = Factors {
            u: draw_uniform_matrix((rows, rank), 0.9, 4) * 2.0,
            v: draw_uniform_matrix((rank, columns), 1.0, 5),
        };
        for matrix in to_dense_and_sparse(&x) {
            let problem = LeastSquares::new(&matrix).unwrap();
            let mut updates = Updates::new(&problem, &start).unwrap();
            let mut w = start.u.clone();
            let mut h = start.v.t().to_owned();
            for _ in 0..3 {
                let before = w.clone();
                let ratios = apply_reference_update(&x, &mut w, &h.t().to_owned());
                apply_reference_update(&x.t().to_owned(), &mut h, &w.t().to_owned());
                let sorted_ratios = |positive: bool| {
                    let selected =
                        ratios.iter().zip(&before).filter(|(d, w)| (**w > 0.0) == positive && !d.is_nan());
                    let mut selected: Vec<f64> = selected.map(|(d, _)| *d).collect();
                    selected.sort_by(|a, b| b.total_cmp(a));
                    selected
                };
                let states = sorted_ratios(true);
                let zeros = sorted_ratios(false);
                let step = updates.step().unwrap();
                let is_close = |actual: f64, expected: f64| {
                    actual == expected || (actual - expected).abs() < 1e-10 * (1.0 + expected)
                };
                assert!(is_close(step.error, (&x - w.dot(&h.t())).pow2().sum()));
                assert!(is_close(step.ratios.sigma().unwrap(), states.get(1).unwrap_or(&0.0) / states[0]));
                assert!(is_close(step.ratios.max_at_zeros().unwrap_or(9.0), *zeros.first().unwrap_or(&9.0)));
            }
            assert_close(&updates.to_factors().u, &w, 1e-11);
            assert_close(&updates.to_factors().v, &h.t().to_owned(), 1e-11);
        }
    }
}

#[test]
fn result_is_independent_of_thread_count() {
    for matrix in to_dense_and_sparse(&draw_uniform_matrix((150, 3000), 0.5, 6)) {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let run = || {
                LeastSquares::new(&matrix)
                    .unwrap()
                    .fit(&compute_initial_factors(&matrix, Init::Nndsvda, 12), Stop::After(5))
            };
            pool.install(run).unwrap()
        });
        assert!(one.factors == three.factors && one.error == three.error);
    }
}

#[test]
fn exact_fit_converges_and_its_error_has_no_cancellation() {
    for matrix in
        to_dense_and_sparse(&draw_uniform_matrix((40, 1), 0.8, 7).dot(&draw_uniform_matrix((1, 30), 0.8, 8)))
    {
        let stop = Stop::Converged { tolerance: 1e-6, max_iterations: 1000 };
        let fit = LeastSquares::new(&matrix)
            .unwrap()
            .fit(&compute_initial_factors(&matrix, Init::Random, 1), stop)
            .unwrap();
        assert!(fit.converged && fit.iterations < 100);
        assert!(fit.error > 0.0 && fit.error < 1e-26, "{}", fit.error);
    }
}

#[test]
fn invalid_input_is_rejected_with_its_position() {
    let error_message = |matrix: &Matrix| LeastSquares::new(matrix).err().unwrap().to_string();
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        for matrix in to_dense_and_sparse(&array![[1.0, 2.0, 3.0], [4.0, 5.0, bad]]) {
            assert!(error_message(&matrix).contains("row 2, column 3"));
        }
    }
    assert!(error_message(&Matrix::Dense(Array2::zeros((2, 2)))).contains("no positive entry"));
    assert!(error_message(&Matrix::Dense(array![[1e200]])).contains("rescale"));
    let matrix = Matrix::Dense(make_pattern_matrix(3, 2, 1));
    let problem = LeastSquares::new(&matrix).unwrap();
    let too_high = problem.start(Init::Nndsvd, 3, &mut create_rng(1, "", &[])).unwrap_err();
    assert!(too_high.to_string().contains("lower the rank"));
    let huge = Factors { u: make_pattern_matrix(3, 1, 1) * 1e-300, v: make_pattern_matrix(1, 2, 1) * 1e300 };
    assert!(problem.fit(&huge, Stop::After(2)).unwrap_err().to_string().contains("scale"));
}
