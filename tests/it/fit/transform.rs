//! `Factorisation::transform`, and the named bounds of intervals.

use super::WorkingDirectory;
use ndarray::{Array2, Axis, Slice, array};
use nmf_verify::experiment::fit::{Method, NoIntervals, Runs, fit};
use nmf_verify::experiment::select::Planted;
use nmf_verify::{Dataset, Error, Factorisation, FitSettings, Noise, Silent, factorise};

/// Draws a 20 × 40 matrix of rank 2, and splits it into 30 training columns and 10 new ones.
fn draw_split(dispersion: f64) -> [Dataset; 2] {
    let (counts, _) =
        Planted { rows: 20, cols: 40, rank: 2, dispersion, ..Planted::default() }.draw(1).unwrap();
    [Slice::from(..30), Slice::from(30..)]
        .map(|columns| Dataset::dense(counts.slice_axis(Axis(1), columns).to_owned()).unwrap())
}

fn fit_with(dataset: &Dataset, rank: usize, method: Method) -> Factorisation {
    fit(dataset, &FitSettings { method, intervals: false, ..FitSettings::rank(rank) }, &Silent).unwrap()
}

fn read_csv(text: &str) -> Dataset {
    let directory = WorkingDirectory::with_file("x.csv", text);
    nmf_verify::read(&[directory.0.path().join("x.csv")], &Default::default()).unwrap()
}

fn compute_relative_error(actual: &Array2<f64>, expected: &Array2<f64>) -> f64 {
    (actual - expected).mapv(f64::abs).sum() / expected.sum()
}

#[test]
fn new_columns_get_the_weights_of_a_fit_to_all_columns() {
    let [training, new] = draw_split(1.0);
    let all = ndarray::concatenate![Axis(1), training.matrix.to_dense(), new.matrix.to_dense()];
    let all = Dataset::dense(all).unwrap();
    for method in [Method::Variational(Runs::default()), Method::Hals(Runs::default())] {
        let fitted = fit_with(&training, 2, method);
        let projected = fitted.transform(&new).unwrap();
        assert_eq!(projected.method, method);
        assert!(compute_relative_error(&projected.factors.u, &fitted.factors.u) < 1e-9);
        // The products are compared, as the factors of two fits can differ by a rotation.
        let joint = fit_with(&all, 2, method).factors;
        let expected = joint.u.dot(&joint.v.slice_axis(Axis(1), Slice::from(30..)));
        let error = compute_relative_error(&projected.factors.u.dot(&projected.factors.v), &expected);
        assert!(error < 0.03, "{method:?}: {error}");
    }
}

#[test]
fn the_family_of_the_likelihood_is_that_of_the_fit() {
    let [poisson_training, _] = draw_split(1.0);
    let [overdispersed_training, overdispersed_new] = draw_split(6.0);
    let get_noise = |training| {
        let fitted = fit_with(training, 2, Method::Variational(Runs::default()));
        fitted.transform(&overdispersed_new).unwrap().counts.unwrap().noise
    };
    assert_eq!(get_noise(&poisson_training), Noise::Poisson);
    assert_ne!(get_noise(&overdispersed_training), Noise::Poisson);
}

#[test]
fn rows_are_matched_by_label_and_otherwise_by_position() {
    let fitted =
        fit_with(&read_csv("gene,a,b,c\ng1,9,0,18\ng2,1,0,2\ng3,0,4,8\n"), 2, Method::Hals(Runs::default()));
    let expected = array![[20.0], [4.0]];
    let permuted = read_csv("gene,d\ng3,4\ng1,18\ng2,2\n");
    let unlabelled = Dataset::dense(array![[18.0], [2.0], [4.0]]).unwrap();
    for dataset in [permuted, unlabelled] {
        let weights = fitted.transform(&dataset).unwrap().factors.v;
        assert!(compute_relative_error(&weights, &expected) < 1e-3, "{weights}");
    }
}

#[test]
fn rows_that_do_not_match_are_rejected() {
    let fitted = fit_with(&read_csv("gene,a,b\ng1,9,18\ng2,1,2\n"), 1, Method::Hals(Runs::default()));
    for (dataset, cause) in [
        (read_csv("gene,c,d\ng1,3,1\nother,4,1\n"), "other"),
        (Dataset::dense(Array2::ones((3, 1))).unwrap(), "it has 2 rows, but the matrix has 3"),
    ] {
        let message = fitted.transform(&dataset).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_zero_component_gets_zero_weights() {
    let dataset = Dataset::dense(array![[1.0, 2.0], [3.0, 6.0]]).unwrap();
    let mut fitted = fit_with(&dataset, 2, Method::Hals(Runs::default()));
    fitted.factors.u = array![[0.25, 0.0], [0.75, 0.0]];
    let weights = fitted.transform(&dataset).unwrap().factors.v;
    assert!(compute_relative_error(&weights, &array![[4.0, 8.0], [0.0, 0.0]]) < 1e-9, "{weights}");
}

#[test]
fn an_smc_fit_cannot_transform() {
    let dataset = Dataset::dense(array![[1.0, 2.0], [3.0, 6.0]]).unwrap();
    let precision = nmf_verify::numeric::Precision::new(0.5, 0.1).unwrap();
    let error = fit_with(&dataset, 1, Method::Smc(precision)).transform(&dataset).unwrap_err();
    assert!(matches!(&error, Error::Parameter { name, .. } if name == "method"), "{error}");
}

#[test]
fn named_bounds_enclose_the_estimate() {
    let dataset = Dataset::dense(array![[100.0, 200.0], [300.0, 600.0]]).unwrap();
    let fitted = factorise(&dataset, 1).unwrap();
    let bounds = fitted.interval_bounds().unwrap();
    let estimate = fitted.factors.v[(0, 0)];
    assert!(bounds.lower.v[(0, 0)] < estimate && estimate < bounds.upper.v[(0, 0)]);
    let least_squares = fit_with(&dataset, 1, Method::Hals(Runs::default()));
    assert_eq!(least_squares.interval_bounds(), Err(NoIntervals::NoPosterior));
}
