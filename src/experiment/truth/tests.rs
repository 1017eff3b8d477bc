//! Tests of the coefficients that are computed for a truth.

use crate::experiment::survey::draw_settings;
use crate::experiment::truth::{Truth, to_shortest_decimals};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::rational::{integer, ratio};
use nmf_numeric::likelihood::Likelihood;
use nmf_proof::coefficients::Coefficients;

#[test]
fn bounds_are_ordered_for_every_kind_of_truth_and_do_not_depend_on_its_orientation() {
    for drawn in draw_settings(50, 350, 8, 1).unwrap() {
        let coefficients = drawn.truth.compute_poisson_coefficients(&drawn.model);
        for slope in [&coefficients.lambda, &coefficients.vb_slope, &coefficients.gap_slope] {
            assert!(slope.lower <= slope.upper, "{coefficients:?} for {drawn:?}");
        }
        if drawn.truth.structure().row_groups().is_empty() {
            continue;
        }
        // Decimals lose the exact proportions, so both orientations are taken from them.
        let (u, v) = drawn.truth.factors();
        let [u, v] = [u, v].map(|factor| to_shortest_decimals(&factor.to_owned()));
        let transposed =
            Coefficients::for_factors(&drawn.model.transposed(), &v.t().to_owned(), &u.t().to_owned());
        assert_eq!(transposed.unwrap(), Coefficients::for_factors(&drawn.model, &u, &v).unwrap());
    }
}

#[test]
fn a_zero_truth_under_squared_error_is_lemma_3_1() {
    let model = Model::with_shape(Sizes::new(3, 2, 2, 0), ratio(1, 2)).unwrap();
    let compute_lambda =
        |likelihood| Truth::random(model.sizes(), 1).compute_coefficients(&model, likelihood).lambda_exact;
    assert_eq!(
        [Likelihood::Poisson, Likelihood::Normal].map(compute_lambda),
        [Some(integer(2)), Some(integer(1))]
    );
}
