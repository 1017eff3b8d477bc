//! Truths whose slopes differ from the paper's: corners, zeros in the factors, and zero cells.

use super::{get_number, run_for_results};
use ndarray::{Array2, array};
use nmf_verify::exact::model::Sizes;
use nmf_verify::exact::model::{GammaPrior, Model};
use nmf_verify::exact::rational::ratio;
use nmf_verify::experiment::Truth;
use nmf_verify::experiment::gap::variational_slope;
use serde_json::Value;

/// Runs `gap` on these factors, from n = 10⁶ to 10¹⁰.
fn run_gap_on_truth(factors: [Array2<f64>; 2], flags: &str) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let [u, v] = [0, 1].map(|factor_index| {
        let format_row = |row: ndarray::ArrayView1<f64>| {
            row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n"
        };
        let path = directory.path().join(format!("{factor_index}.csv"));
        std::fs::write(&path, factors[factor_index].rows().into_iter().map(format_row).collect::<String>())
            .unwrap();
        path.display().to_string()
    });
    let flags = format!("gap --n 1e6,1e8,1e10 --std-error 0.3 {flags}");
    let arguments = [super::split_arguments(&flags), vec!["--u0", &u, "--v0", &v]].concat();
    crate::support::run_for_json(&arguments)["results"][0].clone()
}

#[test]
#[ignore = "a long study"]
fn small_shapes_put_the_variational_minimum_in_a_corner() {
    // Shapes in twentieths.
    let table = [
        (5, 2, [6.2, 6.5]),
        (20, 2, [6.2, 6.5]),
        (5, 5, [6.5, 7.25]),
        (20, 5, [6.5, 7.25]),
        (5, 20, [6.5, 7.5]),
        (20, 20, [7.0, 10.0]),
    ];
    let settings = table
        .iter()
        .flat_map(|&(u, v, slopes)| [2, 3].map(|rank| (Sizes::new(4, 3, rank, 2), u, v, slopes[rank - 2])));
    for (sizes, u, v, exact) in settings.chain([(Sizes::new(5, 5, 3, 3), 5, 5, 13.5)]) {
        let [u, v] = [u, v].map(|shape| GammaPrior::with_shape(ratio(shape, 20)));
        let model = Model::new(sizes, u, v).unwrap();
        let slope = variational_slope(&model, &Truth::random(sizes, 1), &[1e6, 1e8, 1e10], 1).unwrap();
        assert!((slope - exact).abs() < 2e-3, "{model:?}: {slope}");
    }
}

#[test]
fn factors_with_zeros_get_no_bound_that_assumes_none() {
    let u = array![
        [1., 0.25, 0.],
        [1., 0., 0.25],
        [0.25, 1., 0.],
        [0., 1., 0.25],
        [0.25, 0., 1.],
        [0., 0.25, 1.]
    ];
    let row = run_gap_on_truth([u.clone(), u.reversed_axes()], "--rank 3 --phi 2");
    assert!(
        (get_number(&row, "vb_slope") - 27.0).abs() < 0.05
            && (get_number(&row, "bayes_slope") - 22.5).abs() < 0.2,
        "{row}"
    );
    assert!(
        ["lambda_upper", "lambda_vb", "lambda_vb_sharp", "gap_lower"].iter().all(|&key| row[key].is_null()),
        "{row}"
    );
}

#[test]
fn zero_rates_add_their_full_shape_to_the_slope() {
    let identity = run_gap_on_truth([Array2::eye(2), Array2::eye(2)], "--rank 2 --phi-u 1/2 --phi-v 1/4");
    let zero = &run_for_results(
        "gap --rows 3 --cols 2 --true-rank 0 --phi-u 1/2 --phi-v 1 --n 1e6,1e10 --std-error 0.3",
    )[0];
    for (row, lambda) in [(&identity, 2.5), (zero, 3.0)] {
        assert!((get_number(row, "bayes_slope") - lambda).abs() < 0.15 && row["reliable"] == true, "{row}");
    }
}
