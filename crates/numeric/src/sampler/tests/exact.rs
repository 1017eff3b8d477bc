//! Posteriors small enough to enumerate, and three for which the mean of the smallest component's fraction of
//! Σ(UV) is known.

use super::create_prior;
use crate::likelihood::Likelihood;
use crate::random::create_rng;
use crate::sampler::{ChainOptions, Draws, Posterior, Schedule, run_paper_protocol, sample};
use crate::statistics::{Measured, critical_t_value};
use ndarray::{Array2, Axis, array};
use nmf_core::Silent;
use serde_json::Value;

const CHAIN_COUNT: usize = 32;

fn load_cases() -> Vec<Value> {
    serde_json::from_str(include_str!("../../../tests/vectors/exact-posteriors.json")).unwrap()
}

fn parse_matrix(rows: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = serde_json::from_value(rows.clone()).unwrap();
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

/// Creates the posterior of `case`, with U's prior rate multiplied by `rate_factor`. Only with a `rate_factor` of 1
/// does it have the case's exact means.
fn create_posterior(case: &Value, rate_factor: f64) -> Posterior {
    let number = |key: &str| case[key].as_f64().unwrap();
    let prior =
        create_prior([number("phi_u"), number("theta_u") * rate_factor, number("phi_v"), number("theta_v")]);
    Posterior::new(
        Likelihood::Poisson,
        parse_matrix(&case["counts"]).view(),
        number("n"),
        number("rank") as usize,
        prior,
    )
    .unwrap()
}

fn sample_posterior(posterior: &Posterior) -> Draws {
    let schedule = Schedule { warmup: 200, draws: 1000, thin: 1 };
    sample(posterior, ChainOptions { chains: CHAIN_COUNT, schedule, extend: false }, 1).unwrap()
}

/// Whether the mean of each entry of UV over independent chains matches its exact value. Each of the fewer than 100
/// two-sided t tests has significance level 1e-5. Panics if a standard error reaches 2% of the exact value.
fn matches_exact_means(chain_means: &[Array2<f64>], case: &Value) -> bool {
    parse_matrix(&case["posterior_mean_uv"]).indexed_iter().all(|(cell, &exact)| {
        let actual = Measured::mean_of(&chain_means.iter().map(|means| means[cell]).collect::<Vec<_>>());
        assert!(actual.error < 0.02 * exact, "the test has no power: {actual}");
        actual.minus(Measured::exact(exact)).score().abs() < critical_t_value(5e-6, chain_means.len())
    })
}

/// Computes each chain's mean of UV.
fn compute_chain_means(Draws { u, v, schedule, .. }: Draws) -> Vec<Array2<f64>> {
    let product = |chain: usize, draw: usize| {
        let [u, v] = [&u, &v].map(|all| all.index_axis(Axis(0), chain).index_axis_move(Axis(0), draw));
        u.dot(&v)
    };
    let sum = |chain| (0..schedule.draws).map(|draw| product(chain, draw)).reduce(|a, b| a + b).unwrap();
    (0..CHAIN_COUNT).map(|chain| sum(chain) / schedule.draws as f64).collect()
}

#[test]
fn the_sampler_gives_the_exact_posterior_means_and_a_wrong_prior_does_not() {
    for case in load_cases() {
        assert!(
            matches_exact_means(&compute_chain_means(sample_posterior(&create_posterior(&case, 1.0))), &case),
            "{case}"
        );
    }
    assert!(!matches_exact_means(
        &compute_chain_means(sample_posterior(&create_posterior(&load_cases()[1], 1.3))),
        &load_cases()[1]
    ));
}

#[test]
fn the_paper_protocol_gives_the_exact_posterior_means() {
    for case in load_cases() {
        let chain = |chain| {
            let trace = run_paper_protocol(
                &create_posterior(&case, 1.0),
                Schedule { warmup: 500, draws: 200, thin: 2 },
                create_rng(1, "plain", &[chain]),
                &Silent,
            )
            .unwrap();
            let products = trace
                .iter()
                .flat_map(|factors| (0..8).map(|lane| factors.extract_lane(lane)))
                .map(|(u, v)| u.dot(&v));
            products.reduce(|a, b| a + b).unwrap() / 1600.0
        };
        assert!(
            matches_exact_means(&(0..CHAIN_COUNT as u64).map(chain).collect::<Vec<_>>(), &case),
            "{case}"
        );
    }
}

#[test]
fn the_min_mass_fraction_mixes_at_any_n() {
    let small_counts = array![
        [501.0, 4463.0, 4572.0, 503.0],
        [1024.0, 8953.0, 8945.0, 960.0],
        [1464.0, 13588.0, 13495.0, 1504.0],
        [501.0, 4524.0, 4522.0, 497.0]
    ];
    let large_counts = array![
        [1000407.0, 9000791.0, 9003380.0, 1000040.0],
        [1998317.0, 18002276.0, 17995832.0, 1998629.0],
        [3002091.0, 27006941.0, 26996491.0, 3000758.0],
        [1001095.0, 8997250.0, 8996382.0, 1001470.0]
    ];
    for (counts, n, shape, expected) in [
        (&small_counts, 500.0, 0.25, 0.00170),
        (&small_counts, 500.0, 1.0, 0.0560),
        (&large_counts, 1e6, 1.0, 0.0215),
    ] {
        let draws = sample_posterior(
            &Posterior::new(Likelihood::Poisson, counts.view(), n, 2, create_prior([shape, 1.0, shape, 1.0]))
                .unwrap(),
        );
        let masses = draws.u.sum_axis(Axis(2)) * draws.v.sum_axis(Axis(3));
        let fractions = masses.map_axis(Axis(2), |masses| masses[0].min(masses[1]) / masses.sum());
        let actual = Measured::mean_of(&fractions.mean_axis(Axis(1)).unwrap().to_vec());
        // The expected values are Monte Carlo estimates too, accurate to about 1%.
        let difference = actual.minus(Measured { value: expected, error: expected / 100.0 });
        assert!(
            difference.score().abs() < critical_t_value(1e-4, CHAIN_COUNT),
            "{actual:?} against {expected}"
        );
        assert!(draws.diagnostics.unwrap().min_ess > 2000.0);
    }
}

#[test]
fn a_run_that_has_not_converged_is_extended_unless_it_keeps_too_few_draws() {
    let run = |draws, extend| {
        let options = ChainOptions { chains: 8, schedule: Schedule { warmup: 1, draws, thin: 1 }, extend };
        sample(&create_posterior(&load_cases()[4], 1.0), options, 1).unwrap()
    };
    assert!(!run(50, false).diagnostics.unwrap().converged());
    let extended = run(50, true);
    assert!(extended.schedule.thin > 1 && extended.diagnostics.unwrap().converged());
    assert_eq!(run(10, true).schedule.thin, 1);
}
