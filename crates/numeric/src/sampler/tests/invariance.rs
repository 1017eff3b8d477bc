//! A paired version of Geweke's joint distribution test. If (U, V) is drawn from the prior and the data from
//! (U, V), then (U, V) is an exact posterior draw. A move that leaves the posterior invariant must preserve
//! the mean of every statistic.

use super::create_prior;
use crate::likelihood::Likelihood;
use crate::random::{Rng, create_rng};
use crate::sampler::{GibbsChains, GibbsSampler, McmcMove, Posterior, Schedule, TemperedTarget};
use crate::statistics::{Measured, critical_t_value};
use ndarray::{Array2, array};
use nmf_core::Silent;
use rand::RngExt;

const DATASET_COUNT: usize = 3000;
/// The significance level of each test. There are fewer than 500, so the family-wise error rate is below
/// 0.001.
const SIGNIFICANCE_LEVEL: f64 = 2e-6;
const MOVES: [McmcMove; 7] = [
    McmcMove::Gibbs,
    McmcMove::LogWalk,
    McmcMove::Rows,
    McmcMove::Scale,
    McmcMove::Shear,
    McmcMove::Slide,
    McmcMove::Switch,
];

#[derive(Clone, Copy, Debug)]
struct GewekeCase {
    shape: (usize, usize),
    rank: usize,
    prior: [f64; 4],
    n: u128,
    likelihood: Likelihood,
}

const BASE_CASE: GewekeCase =
    GewekeCase { shape: (3, 4), rank: 3, prior: [0.4, 1.0, 2.0, 2.0], n: 3, likelihood: Likelihood::Poisson };

/// Draws U and V from the prior, by rejection until every mean is in the likelihood's range.
fn sample_prior_factors(case: GewekeCase, rng: &mut Rng) -> (Array2<f64>, Array2<f64>) {
    let mut factor = |shape, distribution: &[f64]| {
        let distribution = rand_distr::Gamma::new(distribution[0], 1.0 / distribution[1]).unwrap();
        Array2::from_shape_simple_fn(shape, || rng.sample::<f64, _>(distribution).max(1e-100))
    };
    loop {
        let u = factor((case.shape.0, case.rank), &case.prior[..2]);
        let v = factor((case.rank, case.shape.1), &case.prior[2..]);
        if u.dot(&v).iter().all(|&mean| mean < case.likelihood.max_mean()) {
            return (u, v);
        }
    }
}

/// Computes nine test statistics of the components' contributions to Σ(UV), the residuals and the entries.
fn compute_statistics(u: &Array2<f64>, v: &Array2<f64>, posterior: &Posterior) -> Vec<f64> {
    let log = |x: &f64| x.max(1e-40).ln();
    let masses = u.sum_axis(ndarray::Axis(0)) * v.sum_axis(ndarray::Axis(1));
    let product = u.dot(v);
    let squared_residuals = (&product - posterior.data()).mapv(|x| x * x * posterior.n()) / (&product + 0.1);
    let mut statistics =
        vec![masses.iter().map(log).sum(), squared_residuals.sum().ln_1p(), product.iter().map(log).sum()];
    for factor in [u, v] {
        statistics.extend([
            factor.sum(),
            factor.iter().map(log).sum(),
            factor.iter().map(|x| log(x).abs().sqrt()).sum(),
        ]);
    }
    statistics
}

/// Returns the largest |t| of any statistic's mean change, when `update` targets the posterior under
/// `assumed_prior`, which is `[phi_u, theta_u, phi_v, theta_v]`. Panics unless U changes in over a tenth of the
/// data sets.
fn compute_max_t_statistic(case: GewekeCase, update: McmcMove, assumed_prior: [f64; 4]) -> f64 {
    let mut rng = create_rng(1, "invariance", &[update as u64]);
    let mut changes = vec![Vec::new(); 9];
    let mut moved_count = 0;
    for index in 0..DATASET_COUNT {
        let (u, v) = sample_prior_factors(case, &mut rng);
        let sums = u.dot(&v).mapv(|mean| {
            let mut sum = [0.0];
            case.likelihood.sample_sums(mean, case.n, &mut sum, &mut rng);
            sum[0]
        });
        let posterior = Posterior::new(
            case.likelihood,
            sums.view(),
            case.n as f64,
            case.rank,
            create_prior(assumed_prior),
        )
        .unwrap();
        let target = TemperedTarget::new(&posterior, posterior.n(), posterior.reference());
        let mut chains = GibbsChains::from_prior(&posterior, create_rng(1, "moves", &[index as u64]));
        (0..8).for_each(|lane| chains.factors.set_lane(lane, u.view(), v.view()));
        (0..3).for_each(|_| chains.apply_move(update, &target));
        let final_states = [0, 3, 7].map(|lane| chains.factors.extract_lane(lane));
        moved_count += usize::from(final_states.iter().any(|state| state.0 != u));
        let after = final_states.map(|(u, v)| compute_statistics(&u, &v, &posterior));
        for (statistic, before) in compute_statistics(&u, &v, &posterior).into_iter().enumerate() {
            changes[statistic].push(after.iter().map(|after| after[statistic] - before).sum::<f64>());
        }
    }
    assert!(moved_count > DATASET_COUNT / 10, "{update:?} hardly moves in {case:?}");
    // A statistic that the move preserves changes only by rounding error.
    let changes =
        changes.iter().map(|changes| Measured::mean_of(changes)).filter(|change| change.error > 1e-7);
    changes.map(|change| change.score().abs()).fold(0.0, f64::max)
}

/// Asserts that `update` changes the mean of no statistic significantly, under the true prior of `case`.
fn assert_invariant(case: GewekeCase, update: McmcMove) {
    let score = compute_max_t_statistic(case, update, case.prior);
    assert!(
        score < critical_t_value(SIGNIFICANCE_LEVEL / 2.0, DATASET_COUNT),
        "{update:?} in {case:?}: score {score}"
    );
}

#[test]
fn every_move_leaves_the_posterior_invariant() {
    let cases = [
        BASE_CASE,
        GewekeCase { shape: (5, 3), prior: [1.0, 0.5, 0.25, 3.0], n: 1_000_000, ..BASE_CASE },
        GewekeCase { shape: (4, 4), prior: [0.6, 1.0, 0.6, 1.0], n: 1_000_000_000_000, ..BASE_CASE },
        GewekeCase { prior: [50.0, 20.0, 5.0, 1.0], ..BASE_CASE },
        GewekeCase { prior: [0.01, 0.1, 0.5, 0.1], n: 100, ..BASE_CASE },
    ];
    for case in cases {
        // With large counts nearly every log-walk proposal is rejected. Slides need a shape below 1.
        let moves = MOVES.into_iter().filter(|&update| update != McmcMove::LogWalk || case.n < 1000);
        let moves =
            moves.filter(|&update| update != McmcMove::Slide || case.prior[0].min(case.prior[2]) < 1.0);
        moves.for_each(|update| assert_invariant(case, update));
    }
}

#[test]
fn slides_with_several_pivots_leave_the_posterior_invariant() {
    let case = GewekeCase { shape: (6, 5), rank: 5, prior: [0.3, 1.0, 0.8, 1.0], ..BASE_CASE };
    assert_invariant(case, McmcMove::Slide);
    assert!(
        compute_max_t_statistic(case, McmcMove::Slide, [0.35, 1.0, 0.8, 1.0])
            > critical_t_value(SIGNIFICANCE_LEVEL / 2.0, DATASET_COUNT)
    );
}

#[test]
fn row_updates_leave_the_posterior_invariant_for_every_likelihood() {
    for likelihood in Likelihood::ALL {
        for n in [4, 10_000] {
            assert_invariant(
                GewekeCase { prior: [0.7, 2.0, 1.5, 5.0], n, likelihood, ..BASE_CASE },
                McmcMove::Rows,
            );
        }
    }
}

#[test]
fn a_move_with_a_wrong_shape_fails_the_same_test() {
    for update in MOVES {
        let score = compute_max_t_statistic(BASE_CASE, update, [0.5, 1.0, 2.0, 2.0]);
        assert!(
            score > critical_t_value(SIGNIFICANCE_LEVEL / 2.0, DATASET_COUNT),
            "{update:?}: score {score}"
        );
    }
}

#[test]
fn gauge_moves_preserve_the_product_up_to_rounding_near_zero_entries() {
    // The components are nearly orthogonal, so the projection of one on the other is mostly rounding error.
    let u = array![[1e-7, 1.5], [2.5, 1e-8], [1e-7, 1.5], [2.5, 1e-8]];
    let v = array![[2.0, 6.0, 3.0], [5.0, 5.0, 6.0]];
    let means = u.dot(&v);
    let n = 1e24;
    let posterior =
        Posterior::new(Likelihood::Poisson, (&means * n).view(), n, 2, create_prior([0.5, 2.0, 4.0, 1.0]))
            .unwrap();
    let target = TemperedTarget::new(&posterior, n, &means);
    let mut chains = GibbsChains::from_prior(&posterior, create_rng(1, "gauge", &[]));
    for _ in 0..1000 {
        (0..8).for_each(|lane| chains.factors.set_lane(lane, u.view(), v.view()));
        [McmcMove::Switch, McmcMove::Shear, McmcMove::Slide, McmcMove::Scale]
            .into_iter()
            .for_each(|update| chains.apply_move(update, &target));
        assert!((chains.compute_mean_product() / &means).iter().all(|ratio| (ratio - 1.0).abs() < 1e-14));
    }
}

#[test]
fn rounding_does_not_degrade_the_likelihood_when_components_are_nearly_dependent() {
    // The first and last rows of U0 are equal.
    let u0 = array![[3.1, 0.8], [1.2, 2.6], [3.1, 0.8]];
    let v0 = array![[2.4, 1.3, 3.9, 0.6, 1.9, 1.1], [0.7, 3.3, 1.4, 2.2, 0.9, 4.1]];
    let n = 1e24;
    let sums = u0.dot(&v0) * n;
    let posterior =
        Posterior::new(Likelihood::Poisson, sums.view(), n, 4, create_prior([0.4, 2.0, 1.2, 4.0])).unwrap();
    let schedule = Schedule { warmup: 1000, draws: 10_000, thin: 1 };
    let true_factors = Some((u0.view(), v0.view()));
    let rng = create_rng(1, "dependent", &[]);
    let mut sampler =
        GibbsSampler::from_annealing(&posterior, schedule.warmup, true_factors, rng, &Silent).unwrap();
    for factors in sampler.collect_draws(schedule).unwrap() {
        // The loss is approximately Gamma(8), which exceeds 60 once in 10¹⁷ draws.
        assert!(
            posterior
                .compute_log_ratio(&factors, posterior.data())
                .iter()
                .all(|log_ratio| -n * log_ratio < 60.0)
        );
    }
}
