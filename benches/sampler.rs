//! Benchmarks of the Gibbs sampler: sweeps at small and very large n, and one cell of Table 1.

use criterion::{Criterion, criterion_group, criterion_main};
use nmf_verify::exact::model::Sizes;
use nmf_verify::experiment::estimate::{EstimateOptions, Protocol, estimate_in_process};
use nmf_verify::experiment::{Truth, table1};
use nmf_verify::numeric::Likelihood;
use nmf_verify::numeric::prior::{Gamma, Prior};
use nmf_verify::numeric::sampler::{ChainOptions, Posterior, Schedule, sample};

/// Creates the posterior of the rounded expected counts of a random truth.
fn create_posterior(sizes: Sizes, n: f64) -> Posterior {
    let gamma = Gamma { shape: 0.5, rate: 1.0 };
    let counts = (Truth::random(sizes, 1).means() * n).round();
    Posterior::new(Likelihood::Poisson, counts.view(), n, sizes.rank, Prior::new(gamma, gamma).unwrap())
        .unwrap()
}

/// Times 1,000 sweeps of eight chains, whose cost should not grow with n.
fn bench_sweeps(criterion: &mut Criterion) {
    for sizes in [table1::SIZES, Sizes::new(30, 20, 5, 3)] {
        for n in [500.0, 1e12] {
            let posterior = create_posterior(sizes, n);
            let schedule = Schedule { warmup: 200, draws: 4, thin: 200 };
            let options = ChainOptions { chains: 8, schedule, extend: false };
            let name =
                format!("1000 sweeps of 8 chains/{}x{} H={} n={n:e}", sizes.rows, sizes.cols, sizes.rank);
            criterion
                .bench_function(&name, |bencher| bencher.iter(|| sample(&posterior, options, 1).unwrap()));
        }
    }
}

/// Times two replicates of the first cell of Table 1, under each protocol.
fn bench_estimates(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("studies");
    group.sample_size(10);
    let [model, ..] = table1::create_models();
    let settings = [table1::create_setting(model, 500)];
    for protocol in [Protocol::Default, Protocol::Paper] {
        let options = EstimateOptions { replicates: 2, protocol, ..EstimateOptions::default() };
        group.bench_function(format!("two replicates, {} protocol", protocol.name()), |bencher| {
            bencher.iter(|| estimate_in_process(&settings, &options).unwrap())
        });
    }
}

criterion_group!(benches, bench_sweeps, bench_estimates);
criterion_main!(benches);
