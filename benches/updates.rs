//! Benchmarks of one multiplicative step, with and without tracking σ, and of the NNDSVD initialisation.

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::Array2;
use nmf_verify::numeric::create_rng;
use nmf_verify::numeric::matrix::{Csr, Matrix};
use nmf_verify::numeric::updates::{Init, LeastSquares, Updates};
use rand::RngExt;

fn draw_dense_matrix(rows: usize, columns: usize) -> Matrix {
    let mut rng = create_rng(1, "bench", &[]);
    Matrix::Dense(Array2::from_shape_simple_fn((rows, columns), || rng.random()))
}

/// Uniform entries in about 1% of the cells.
fn draw_sparse_matrix(rows: usize, columns: usize) -> Matrix {
    let mut rng = create_rng(1, "bench", &[]);
    let mut triplets = sprs::TriMatI::<f64, u32>::new((rows, columns));
    for _ in 0..rows * columns / 100 {
        triplets.add_triplet(rng.random_range(0..rows), rng.random_range(0..columns), rng.random());
    }
    let matrix: Csr = triplets.to_csr();
    Matrix::Sparse(matrix)
}

fn bench_updates(criterion: &mut Criterion) {
    let cases = [
        ("200x50, k=5", draw_dense_matrix(200, 50), 5),
        ("20000x100, k=5", draw_dense_matrix(20_000, 100), 5),
        ("2000x2000, k=20", draw_dense_matrix(2_000, 2_000), 20),
        ("sparse 20000x5000, k=20", draw_sparse_matrix(20_000, 5_000), 20),
        ("100x20000, k=5", draw_dense_matrix(100, 20_000), 5),
        ("20000x100, k=1", draw_dense_matrix(20_000, 100), 1),
        ("20000x100, k=30", draw_dense_matrix(20_000, 100), 30),
    ];
    for (name, matrix, rank) in cases {
        let problem = LeastSquares::new(&matrix).unwrap();
        let start = |init| problem.start(init, rank, &mut create_rng(1, "start", &[])).unwrap();
        let mut group = criterion.benchmark_group(name);
        let mut updates = Updates::new(&problem, &start(Init::Random)).unwrap();
        group.bench_function("step", |bencher| bencher.iter(|| updates.advance()));
        group.bench_function("tracked step", |bencher| bencher.iter(|| updates.step().unwrap()));
        group.bench_function("nndsvd", |bencher| bencher.iter(|| start(Init::Nndsvd)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = bench_updates
}
criterion_main!(benches);
