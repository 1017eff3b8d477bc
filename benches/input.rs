//! Reading each format, and rendering a long table.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use nmf_verify::input::{self, Options};
use nmf_verify::present::npy_bytes;
use nmf_verify::report::{Format, Report, Table};

const ROWS: usize = 4000;
const COLS: usize = 250;

/// Counts of one to three digits, in no order that a branch predictor could learn.
fn generate_count(row: usize, col: usize) -> usize {
    let digest = blake3::hash(&(row * COLS + col).to_le_bytes());
    usize::from(digest.as_bytes()[0]) >> (digest.as_bytes()[1] % 8)
}

fn build_table(cell: impl Fn(usize) -> String) -> String {
    let header: String = (0..COLS).map(|col| format!(",s{col}")).collect();
    let line =
        |row| (0..COLS).fold(format!("\ng{row}"), |line, col| line + "," + &cell(generate_count(row, col)));
    header + &(0..ROWS).map(line).collect::<String>()
}

fn bench_reading(criterion: &mut Criterion) {
    let cells = || (0..COLS).flat_map(|col| (0..ROWS).map(move |row| (row, col)));
    let long: String =
        cells().map(|(row, col)| format!("g{row},s{col},{}\n", generate_count(row, col))).collect();
    let entries: String =
        cells().map(|(row, col)| format!("{} {} {}\n", row + 1, col + 1, generate_count(row, col))).collect();
    let banner = format!("%%MatrixMarket matrix coordinate integer general\n{ROWS} {COLS} {}\n", ROWS * COLS);
    let values: Vec<_> = cells().map(|(row, col)| generate_count(row, col) as f64).collect();
    let files = [
        ("counts.csv", build_table(|count| count.to_string()).into_bytes()),
        ("reals.csv", build_table(|count| (count as f64).sqrt().to_string()).into_bytes()),
        ("long.csv", long.into_bytes()),
        ("sparse.mtx", (banner + &entries).into_bytes()),
        ("dense.npy", npy_bytes(&[COLS, ROWS], &values)),
    ];
    let directory = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("read");
    for (name, bytes) in files {
        let path = directory.path().join(name);
        std::fs::write(&path, &bytes).unwrap();
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| input::read(&[&path], &Options::default()).unwrap())
        });
    }
}

fn bench_rendering(criterion: &mut Criterion) {
    let row =
        |row: usize| vec![("row", row.into()), ("root", (row as f64).sqrt().into()), ("label", "λ̄".into())];
    let report = Report::new("long", "A long table", Table::of(0..100_000, row));
    for format in [Format::Table, Format::Markdown, Format::Latex, Format::Csv, Format::Json] {
        let write = || report.write(format, &mut std::io::sink()).unwrap();
        criterion.bench_function(&format!("render/{format:?}"), |bencher| bencher.iter(write));
    }
}

criterion_group!(name = benches; config = Criterion::default().sample_size(10); targets = bench_reading, bench_rendering);
criterion_main!(benches);
