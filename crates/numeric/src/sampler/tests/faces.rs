//! The slide move against a known distribution near a face of the orthant, which draws from the prior never
//! reach.

use super::create_prior;
use crate::likelihood::Likelihood;
use crate::random::create_rng;
use crate::sampler::{GibbsChains, McmcMove, Posterior, TemperedTarget};
use crate::statistics::{Measured, critical_t_value};
use ndarray::array;

const RUN_COUNT: usize = 32;
const SHAPE: f64 = 0.6;
/// The distance between adjacent ones of the four nearly equal rows.
const SPACING: f64 = 1e-8;

/// Estimates the mean log distance from the face of the second of four nearly equal rows, after 200 rounds of
/// `updates`.
fn measure_log_distance(updates: &[McmcMove]) -> Measured {
    let u = ndarray::Array2::from_shape_fn((5, 2), |(i, k)| match (i, k) {
        (4, _) => [1.0, 1e-3][k],
        (_, 0) => 0.5 + SPACING * i as f64,
        _ => 1.0,
    });
    let v = array![[1.0, 1e-3], [1e-3, 1.0]];
    let n = 1e16;
    let means = u.dot(&v);
    let flat_prior = create_prior([SHAPE, 1e-9, 1.0, 1e-9]);
    let posterior = Posterior::new(Likelihood::Poisson, (&means * n).view(), n, 2, flat_prior).unwrap();
    let target = TemperedTarget::new(&posterior, n, &means);
    let run = |index| {
        let mut chains = GibbsChains::from_prior(&posterior, create_rng(1, "faces", &[index as u64]));
        (0..8).for_each(|lane| chains.factors.set_lane(lane, u.view(), v.view()));
        (0..200).for_each(|_| updates.iter().for_each(|&update| chains.apply_move(update, &target)));
        (0..8)
            .map(|lane| {
                (chains.factors.get_u_entry(lane, 1, 0) / chains.factors.get_u_entry(lane, 1, 1)).ln()
            })
            .sum::<f64>()
            / 8.0
    };
    Measured::mean_of(&(0..RUN_COUNT).map(run).collect::<Vec<_>>())
}

/// Computes by quadrature the mean that `measure_log_distance` estimates. With the first row x spacings from the
/// face, the density is Π (x + i)^(φ − 1) over the four rows, and the second row is x + 1 spacings away.
fn integrate_log_distance() -> f64 {
    let mut mass = 0.0;
    let mut moment = 0.0;
    for x in (-4000..1770).map(|step| (f64::from(step) / 100.0).exp()) {
        let weight = x * (0..4).map(|i| (x + f64::from(i)).powf(SHAPE - 1.0)).product::<f64>();
        mass += weight;
        moment += weight * x.ln_1p();
    }
    moment / mass + SPACING.ln()
}

#[test]
fn slides_sample_the_distribution_near_a_face_and_shears_do_not() {
    let score = |updates: &[McmcMove]| {
        measure_log_distance(updates).minus(Measured::exact(integrate_log_distance())).score().abs()
    };
    // Two-sided at 0.001.
    let critical = critical_t_value(0.0005, RUN_COUNT);
    assert!(
        score(&[McmcMove::Slide]) < critical,
        "{} against {}",
        measure_log_distance(&[McmcMove::Slide]),
        integrate_log_distance()
    );
    assert!(score(&[McmcMove::Shear]) > critical);
}
