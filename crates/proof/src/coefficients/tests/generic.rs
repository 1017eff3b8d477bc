//! Properties of the coefficients of generic truths, over random models.

use crate::coefficients::Coefficients;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::property::check_property;
use nmf_exact::rational::{Rational, integer, ratio};
use quickcheck::{Arbitrary, Gen};

/// Random bytes for the sizes and the prior shapes of a model.
type ModelSeed = ((u8, u8, u8, u8), (u8, u8));

/// Builds a valid model from random bytes. Shapes are multiples of ¼, so that ties are common.
fn build_model(((rows, cols, redundant_count, true_rank), (shape_u, shape_v)): ModelSeed) -> Model {
    let [rows, cols, redundant_count] = [1 + rows % 12, 1 + cols % 12, redundant_count % 14].map(usize::from);
    let true_rank = 1 + usize::from(true_rank) % rows.min(cols);
    let prior = |shape: u8| GammaPrior::with_shape(ratio((1 + shape % 8).into(), 4));
    Model::new(Sizes::new(rows, cols, true_rank + redundant_count, true_rank), prior(shape_u), prior(shape_v))
        .unwrap()
}

#[test]
fn the_gap_is_the_difference_and_the_bounds_are_ordered() {
    fn are_bounds_ordered(model: Model) -> bool {
        let c = Coefficients::of(&model);
        c.gap_lower == &c.lambda_vb - &c.lambda_upper
            && c.lambda_exact == c.lambda_sharp
            && c.lambda.upper <= c.lambda_upper
            && c.gap_slope.lower >= integer(model.sizes().true_rank) / integer(2)
            && [&c.vb_slope.lower, &c.vb_slope.upper, &c.lambda_vb_sharp, &c.lambda_vb].is_sorted()
    }
    check_property(3000, 100, are_bounds_ordered as fn(_) -> _);
}

#[test]
fn transposing_changes_nothing() {
    fn is_symmetric(model: Model) -> bool {
        Coefficients::of(&model) == Coefficients::of(&model.transposed())
    }
    check_property(3000, 100, is_symmetric as fn(_) -> _);
}

#[test]
fn a_failing_model_shrinks_to_a_minimal_one() {
    let fails = |model: &Model| Coefficients::of(model).gap_lower_holds() == Some(false);
    let mut generator = Gen::from_size_and_seed(30, 1);
    let failing = std::iter::repeat_with(|| Model::arbitrary(&mut generator)).filter(fails).take(20);
    for model in failing {
        let minimum = std::iter::successors(Some(model), |model| model.shrink().find(fails)).last().unwrap();
        let Sizes { rank, true_rank, .. } = minimum.sizes();
        assert!((rank, true_rank) == (2, 1) && minimum.prior_u().rate == integer(1), "{minimum:?}");
    }
}

/// Computes λ* and the largest multiplicity among its minimising terms, by enumerating every number of inactive
/// components and every term k of the reduced-rank regression formula.
fn enumerate_sharp_bound(model: &Model) -> (Rational, usize) {
    let Sizes { rows, cols, rank, true_rank } = model.sizes();
    let a = integer(rows) * &model.prior_u().shape;
    let b = integer(cols) * &model.prior_v().shape;
    let term = |inactive_count: usize| {
        let redundant_count = rank - true_rank - inactive_count;
        let m = rows - true_rank;
        let n = cols - true_rank;
        let doubled: Vec<_> = (0..=redundant_count.min(m))
            .map(|k| true_rank * (rows + n) + (redundant_count - k) * (m - k) + k * n)
            .collect();
        let minimum = *doubled.iter().min().unwrap();
        let ties = doubled.iter().filter(|&&value| value == minimum).count()
            + if a == b { inactive_count } else { 0 };
        ((integer(inactive_count) * (&a).min(&b) + integer(minimum)) / integer(2), std::cmp::Reverse(ties))
    };
    (0..=rank - true_rank).map(term).min().map(|(lambda, ties)| (lambda, ties.0)).unwrap()
}

#[test]
fn two_terms_give_the_minimum_over_all() {
    fn matches_enumeration(seed: ModelSeed) -> bool {
        let coefficients = Coefficients::of(&build_model(seed));
        let (lambda, ties) = enumerate_sharp_bound(&build_model(seed));
        coefficients.lambda_sharp == Some(lambda)
            && coefficients.sharp_multiplicity == coefficients.multiplicity.or(Some(ties))
    }
    check_property(3000, 100, matches_enumeration as fn(_) -> _);
}
