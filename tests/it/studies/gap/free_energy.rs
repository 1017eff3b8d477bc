//! SMC against exact free energies, and its reported errors against the standard deviation over seeds.

use ndarray::Array2;
use nmf_verify::exact::model::Sizes;
use nmf_verify::experiment::Truth;
use nmf_verify::numeric::prior::{Gamma, Prior};
use nmf_verify::numeric::{MarginalLikelihood, Precision, SMC_RUN_COUNT};
use nmf_verify::numeric::{Measured, critical_t_value};
use nmf_verify::{Error, Progress, Silent};
use serde_json::Value;
use statrs::function::gamma::ln_gamma;
use statrs::statistics::Statistics;
use std::sync::atomic::{AtomicUsize, Ordering};

fn estimate_free_energy(model: &MarginalLikelihood, std_error: f64, seed: u64) -> Measured {
    let (measured, particles) =
        model.measure(Precision::new(std_error, 8.0).unwrap(), seed, &Silent).unwrap();
    assert!((particles.iter().map(|particle| particle.weight).sum::<f64>() - 1.0).abs() < 1e-9);
    measured
}

fn compute_absolute_score(measured: Measured, exact: f64) -> f64 {
    measured.minus(Measured::exact(exact)).score().abs()
}

/// Returns the rounded expected counts of a random truth, and their model with prior rates of 1.
fn create_planted_model(sizes: Sizes, shape: f64, n: f64) -> (Array2<f64>, MarginalLikelihood) {
    let counts = (Truth::random(sizes, 1).means() * n).round();
    let gamma = Gamma { shape, rate: 1.0 };
    let model = MarginalLikelihood::new(counts.view(), n, sizes.rank, Prior::new(gamma, gamma).unwrap());
    (counts, model.unwrap())
}

#[test]
fn enumerated_free_energies_match_and_a_wrong_prior_does_not() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../../crates/numeric/tests/vectors/exact-posteriors.json"))
            .unwrap();
    let score_case = |case: &Value, rate_factor: f64| {
        let number = |key: &str| case[key].as_f64().unwrap();
        let rows: Vec<Vec<f64>> = serde_json::from_value(case["counts"].clone()).unwrap();
        let counts = Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap();
        let u = Gamma { shape: number("phi_u"), rate: number("theta_u") * rate_factor };
        let prior = Prior::new(u, Gamma { shape: number("phi_v"), rate: number("theta_v") }).unwrap();
        let model = MarginalLikelihood::new(counts.view(), number("n"), number("rank") as usize, prior);
        let measured = estimate_free_energy(&model.unwrap(), 0.025, 1);
        assert!(measured.error < 0.05, "the test has no power: {measured}");
        compute_absolute_score(measured, number("free_energy"))
    };
    let critical = critical_t_value(0.001 / 12.0, SMC_RUN_COUNT);
    cases.iter().for_each(|case| assert!(score_case(case, 1.0) < critical, "{case}"));
    assert!(score_case(&cases[2], 1.5) > critical);
}

/// At rank one, U and V are two Dirichlet profiles and two sums. One sum integrates out, which leaves
/// ∫ s^(a + T − 1) e^(−s) (1 + ns)^(−b − T) ds for T counts.
fn integrate_rank_one_free_energy(counts: &Array2<f64>, shape: f64, n: f64) -> f64 {
    let total = counts.sum();
    let [a, b] = [counts.nrows(), counts.ncols()].map(|length| length as f64 * shape);
    let margins = [0, 1].map(|axis| counts.sum_axis(ndarray::Axis(axis)));
    let profiles: f64 = margins.iter().flatten().map(|sum| ln_gamma(shape + sum) - ln_gamma(shape)).sum();
    let integrand = |x: f64| (a - b) * x - x.exp() - (b + total) * ((-x).exp() / n).ln_1p() - b * n.ln();
    let grid: Vec<f64> = (-10_000..10_000).map(|step| integrand(f64::from(step) * 1e-3)).collect();
    let integral = {
        let maximum = grid.iter().copied().fold(f64::MIN, f64::max);
        maximum
            + (20.0 * grid.iter().map(|value| (value - maximum).exp()).sum::<f64>() / grid.len() as f64).ln()
    };
    counts.mapv(|count| ln_gamma(count + 1.0)).sum() - profiles + ln_gamma(a + total) - integral
}

#[test]
fn smc_matches_the_closed_form_at_rank_one() {
    for (shape, n) in [(0.3, 2.0), (1.5, 1e6)] {
        let (counts, model) = create_planted_model(Sizes::new(9, 6, 1, 1), shape, n);
        let measured = estimate_free_energy(&model, 0.05, 1);
        let exact = integrate_rank_one_free_energy(&counts, shape, n);
        assert!(
            measured.error < 0.1
                && compute_absolute_score(measured, exact) < critical_t_value(0.001 / 4.0, SMC_RUN_COUNT),
            "{measured}: {exact}"
        );
    }
}

#[test]
#[ignore = "a long study"]
fn reported_errors_match_the_standard_deviation_over_seeds() {
    for (sizes, shape, n) in [
        (Sizes::new(4, 4, 2, 1), 0.25, 1e9),
        (Sizes::new(8, 7, 3, 2), 1.0, 1e6),
        (Sizes::new(12, 9, 3, 3), 0.5, 1.0),
    ] {
        let model = create_planted_model(sizes, shape, n).1;
        let measured: Vec<_> = (0..32).map(|seed| estimate_free_energy(&model, 0.15, seed)).collect();
        let ratio = measured.iter().map(|estimate| estimate.value).std_dev()
            / measured.iter().map(|estimate| estimate.error).quadratic_mean();
        println!("{sizes:?}: the spread is {ratio:.2} times the stated error");
        // χ² with 31 degrees of freedom, at the level 0.001 in all.
        assert!((0.56..1.52).contains(&ratio), "{sizes:?}: {ratio}");
    }
}

#[test]
fn cancellation_stops_smc_at_the_next_poll() {
    struct CancelAfterPolls(AtomicUsize);
    impl Progress for CancelAfterPolls {
        fn cancelled(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) >= 5000
        }
    }
    let model = create_planted_model(Sizes::new(4, 4, 2, 1), 1.0, 1e6).1;
    let progress = CancelAfterPolls(0.into());
    let stopped = model.measure(Precision::new(1e-6, 1e6).unwrap(), 1, &progress);
    assert!(matches!(stopped, Err(Error::Cancelled)) && progress.0.into_inner() <= 5000 + SMC_RUN_COUNT);
}

#[test]
fn precision_rejects_invalid_values() {
    for (std_error, effort) in [(0.0, 1.0), (f64::NAN, 1.0), (0.1, -1.0), (0.1, f64::INFINITY)] {
        assert!(matches!(Precision::new(std_error, effort), Err(Error::Parameter { .. })));
    }
}
