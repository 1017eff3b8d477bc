//! Benchmarks of the exact coefficients, the prover, and the poles of monomial ideals.

use criterion::{Criterion, criterion_group, criterion_main};
use nmf_verify::exact::Number;
use nmf_verify::exact::blowup::Factors;
use nmf_verify::exact::model::{Model, Sizes};
use nmf_verify::exact::rational::ratio;
use nmf_verify::proof::coefficients::Coefficients;
use nmf_verify::proof::{BUILT_IN, ClaimDocument, ClaimSource, prove};
use std::hint::black_box;

/// Times `Coefficients::of` on a small and a large model.
fn bench_coefficients(criterion: &mut Criterion) {
    for (name, sizes) in
        [("4x4", Sizes::new(4, 4, 2, 1)), ("200000x50000", Sizes::new(200_000, 50_000, 100, 30))]
    {
        let model = Model::with_shape(sizes, ratio(1, 4)).unwrap();
        criterion.bench_function(&format!("coefficients/{name}"), |b| {
            b.iter(|| Coefficients::of(black_box(&model)))
        });
    }
}

/// Times parsing and proving one built-in file, and all of them.
fn bench_prover(criterion: &mut Criterion) {
    let statements =
        |name: &str| prove(&ClaimDocument::read(ClaimSource::BuiltIn(name.into())).unwrap()).unwrap().len();
    criterion.bench_function("prove/appendix-c", |b| b.iter(|| statements("appendix-c.claims")));
    criterion.bench_function("prove/all", |b| {
        b.iter(|| BUILT_IN.iter().map(|file| statements(file.0)).sum::<usize>())
    });
}

/// Times the pole of Lemma 3.1's ideal, by blow-ups and by the Newton polyhedron.
fn bench_lemma_3_1(criterion: &mut Criterion) {
    let small = Factors { rows: 4, cols: 4, rank: 3 };
    let large = Factors { rows: 20, cols: 20, rank: 10 };
    let shape = Number::with_denominator::<4>(1);
    criterion.bench_function("blow-ups/4x4x3", |b| b.iter(|| small.pole_by_blow_ups(&shape, &shape)));
    criterion.bench_function("newton/4x4x3", |b| b.iter(|| small.pole_by_newton_polyhedron(&shape, &shape)));
    criterion
        .bench_function("newton/20x20x10", |b| b.iter(|| large.pole_by_newton_polyhedron(&shape, &shape)));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = bench_coefficients, bench_prover, bench_lemma_3_1
}
criterion_main!(benches);
