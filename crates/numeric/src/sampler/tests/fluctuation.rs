//! The functional variance against Watanabe's equation of state, which gives an independent estimate of ν.

use super::create_prior;
use crate::likelihood::Likelihood;
use crate::losses::estimate_singular_fluctuation;
use crate::random::create_rng;
use crate::sampler::{GibbsSampler, Posterior, Schedule};
use crate::statistics::{Measured, critical_t_value};
use ndarray::array;
use nmf_core::Silent;

const DATASET_COUNT: usize = 1000;

#[test]
fn the_fluctuation_is_half_the_gap_between_the_two_gibbs_losses() {
    let means = array![[1.0], [2.0], [3.0], [1.0]].dot(&array![[1.0, 9.0, 9.0, 1.0]]);
    let n = 1e6;
    let estimate_both_ways = |index| {
        let mut rng = create_rng(1, "fluctuation", &[index as u64]);
        let sums = means.mapv(|mean| {
            let mut sum = [0.0];
            Likelihood::Poisson.sample_sums(mean, n as u128, &mut sum, &mut rng);
            sum[0]
        });
        let posterior =
            Posterior::new(Likelihood::Poisson, sums.view(), n, 2, create_prior([2.0, 1.0, 2.0, 1.0]));
        let posterior = posterior.unwrap().with_reference(means.clone()).unwrap();
        let schedule = Schedule { warmup: 160, draws: 32, thin: 2 };
        let mut run = GibbsSampler::from_annealing(&posterior, schedule.warmup, None, rng, &Silent).unwrap();
        let trace = run.collect_draws(schedule).unwrap();
        let mean_log_ratio = |data| {
            trace.iter().flat_map(|factors| posterior.compute_log_ratio(factors, data)).sum::<f64>() / 256.0
        };
        (
            estimate_singular_fluctuation(&posterior, &trace),
            n * (mean_log_ratio(posterior.data()) - mean_log_ratio(&means)) / 2.0,
        )
    };
    let pairs: Vec<_> = (0..DATASET_COUNT).map(estimate_both_ways).collect();
    let agree = |factor: f64| {
        let differences: Vec<_> = pairs.iter().map(|(nu, half_gap)| factor * nu - half_gap).collect();
        // Two-sided at 0.001.
        Measured::mean_of(&differences).score().abs() < critical_t_value(0.0005, DATASET_COUNT)
    };
    assert!(agree(1.0) && !agree(1.15));
}
