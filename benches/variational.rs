//! Benchmarks of variational Bayes iterations on matrices of several shapes, and of a complete rank selection.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::select::{Planted, Settings, select};
use nmf_verify::numeric::create_rng;
use nmf_verify::numeric::matrix::{Csr, Matrix};
use nmf_verify::numeric::prior::{Gamma, Prior};
use nmf_verify::numeric::variational::{Problem, VariationalOptions};
use rand::RngExt;
use rand::seq::index::sample;

const ITERATIONS: usize = 50;

fn draw_counts(row_count: usize, column_count: usize, nonzeros_per_row: usize) -> Matrix {
    let mut rng = create_rng(1, "bench", &[]);
    let mut columns = Vec::new();
    for _ in 0..row_count {
        columns
            .extend(sample(&mut rng, column_count, nonzeros_per_row).into_iter().map(|column| column as u32));
        let start = columns.len() - nonzeros_per_row;
        columns[start..].sort_unstable();
    }
    let values = columns.iter().map(|_| f64::from(rng.random_range(1..9))).collect();
    Matrix::Sparse(Csr::new(
        (row_count, column_count),
        (0..=row_count).map(|row| row * nonzeros_per_row).collect(),
        columns,
        values,
    ))
}

fn bench_iterations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("variational");
    group.sample_size(10).throughput(Throughput::Elements(ITERATIONS as u64));
    for (name, row_count, column_count, nonzeros_per_row, rank, shape) in [
        ("dense", 96, 500, 500, 10, 1.0),
        ("dense, H = 1", 96, 500, 500, 1, 1.0),
        ("dense, H = 30, shape 0.05", 96, 500, 500, 30, 0.05),
        ("tall", 20_000, 100, 100, 5, 1.0),
        ("wide", 100, 20_000, 20_000, 5, 1.0),
        ("sparse", 20_000, 5000, 50, 20, 1.0),
    ] {
        let gamma = Gamma { shape, rate: 1.0 };
        let problem = Problem::new(
            &draw_counts(row_count, column_count, nonzeros_per_row),
            1.0,
            Prior::new(gamma, gamma).unwrap(),
        )
        .unwrap();
        let options =
            VariationalOptions { restarts: 1, iterations: Some(ITERATIONS), ..VariationalOptions::default() };
        group.bench_function(name, |bencher| bencher.iter(|| problem.fit(rank, &options, 1).unwrap()));
    }
}

fn bench_rank_selection(criterion: &mut Criterion) {
    let design = Planted { rows: 96, cols: 64, rank: 6, counts: 3000.0, ..Planted::default() };
    let dataset = nmf_verify::Dataset::dense(design.draw(1).unwrap().0).unwrap();
    let settings = Settings { ranks: Some((1..=20).collect()), ..Settings::default() };
    criterion.benchmark_group("select").sample_size(10).bench_function("96 × 64, ranks 1 to 20", |bencher| {
        bencher.iter(|| select(&dataset, &settings, &Runner::default()).unwrap())
    });
}

criterion_group!(benches, bench_iterations, bench_rank_selection);
criterion_main!(benches);
