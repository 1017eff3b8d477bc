//! Properties of the coefficients of one given pair of true factors.

use crate::coefficients::Coefficients;
use ndarray::Array2;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::property::check_property;
use nmf_exact::rational::{Rational, integer, ratio};
use quickcheck::{Arbitrary, Gen};

#[test]
fn minors_that_were_not_checked_prove_nothing() {
    let compute_lambda = |row_count: usize| {
        let vandermonde =
            |count| Array2::from_shape_fn((count, 6), |(row, k)| integer((row + 1).pow(k as u32)));
        let model = Model::with_shape(Sizes::new(row_count, 6, 6, 6), ratio(3, 4)).unwrap();
        Coefficients::for_factors(&model, &vandermonde(row_count), &vandermonde(6)).unwrap().lambda_exact
    };
    assert_eq!(compute_lambda(10), Some(integer(30)));
    assert_eq!(compute_lambda(200), None);
}

/// Two non-negative factorisations of one product, and a model for them.
#[derive(Clone, Debug)]
struct EquivalentFactors {
    model: Model,
    factorisations: [[Array2<Rational>; 2]; 2],
}

impl Arbitrary for EquivalentFactors {
    /// Starts from sparse factors, and applies shears and rotations that keep them non-negative.
    fn arbitrary(generator: &mut Gen) -> Self {
        let mut draw = |count: usize| usize::arbitrary(generator) % count;
        let true_rank = 2 + draw(3).min(1) + draw(6) / 5;
        let zero_rate = [3, 6, 100][draw(3)];
        let has_cyclic_zeros = draw(2) == 0;
        let [u, v] = [(); 2].map(|()| {
            Array2::from_shape_fn((true_rank + draw(5), true_rank), |(row, k)| {
                match (k + true_rank - row % true_rank) % true_rank {
                    0 if has_cyclic_zeros => integer(0),
                    1 if has_cyclic_zeros => integer(20 + draw(15)),
                    _ if has_cyclic_zeros => integer(10),
                    _ if k != row && draw(zero_rate) == 0 => integer(0),
                    _ => integer(1 + draw(9)),
                }
            })
        });
        // Column `to` of U gains `step` times column `from`, and the inverse shear acts on V.
        let shear = |[u, v]: &mut [Array2<Rational>; 2], from: usize, to: usize, step: &Rational| {
            u.outer_iter_mut().for_each(|mut row| row[to] = &row[to] + &row[from] * step);
            v.outer_iter_mut().for_each(|mut row| row[from] = &row[from] - &row[to] * step);
        };
        let mut moved = [u.clone(), v.clone()];
        for _ in 0..12 {
            let mut candidate = moved.clone();
            if draw(2) == 0 {
                for k in 0..true_rank {
                    shear(&mut candidate, (k + 1) % true_rank, k, &ratio(1, 8));
                    shear(&mut candidate, k, (k + 1) % true_rank, &ratio(-1, 8));
                }
            } else {
                // The shear goes as far as one entry allows, which makes it zero.
                let from = draw(true_rank);
                let to = (from + 1 + draw(true_rank - 1)) % true_rank;
                let rows = candidate[1].outer_iter().filter(|row| row[to] != integer(0));
                let step = rows.map(|row| &row[from] / &row[to]).min().unwrap_or_default();
                shear(&mut candidate, from, to, &(step / integer(1 + draw(2))));
            }
            if candidate.iter().flatten().all(|entry| *entry >= integer(0)) {
                moved = candidate;
            }
        }
        let sizes = Sizes::new(u.nrows(), v.nrows(), true_rank + draw(4) / 2 * draw(3), true_rank);
        let [prior_u, prior_v] = [(); 2].map(|()| GammaPrior::with_shape(ratio(1 + draw(12) as i64, 10)));
        let factorisations = [[u, v], moved].map(|[u, v]| [u, v.reversed_axes()]);
        Self { model: Model::new(sizes, prior_u, prior_v).unwrap(), factorisations }
    }
}

#[test]
fn two_factorisations_of_one_product_never_get_disjoint_bounds() {
    fn bounds_overlap(EquivalentFactors { model, factorisations }: EquivalentFactors) -> bool {
        let [first, second] = factorisations.map(|[u, v]| Coefficients::for_factors(&model, &u, &v).unwrap());
        let multiplicities_agree = first.multiplicity.zip(second.multiplicity).is_none_or(|(a, b)| a == b);
        let pairs = [
            (first.lambda, second.lambda),
            (first.vb_slope, second.vb_slope),
            (first.gap_slope, second.gap_slope),
        ];
        multiplicities_agree
            && pairs.iter().all(|(a, b)| (&a.lower).max(&b.lower) <= (&a.upper).min(&b.upper))
    }
    check_property(1500, 100, bounds_overlap as fn(_) -> _);
}

#[test]
fn a_negative_entry_is_reported_with_its_factor_and_position() {
    let model = Model::with_shape(Sizes::new(2, 2, 1, 1), integer(1)).unwrap();
    let u0 = ndarray::array![[integer(1)], [integer(2)]];
    let v0 = ndarray::array![[integer(1), ratio(-1, 2)]];
    let error = Coefficients::for_factors(&model, &u0, &v0).unwrap_err();
    assert_eq!(error.to_string(), "`v0` must not be negative, but row 1, column 2 is -1/2");
}
