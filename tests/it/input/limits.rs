//! Input that exceeds the limits is rejected within 2 GB of address space.
#![cfg(target_os = "linux")]

use super::fixtures::{build_unmerged_workbook, build_zip};
use super::{assert_rejected, build_npy, gzip, read};
use nmf_verify::numeric::matrix::Matrix;
use std::io::Write;
use std::process::{Command, Stdio};

/// The message of `inspect` under the memory limit, when it is given `start` and then `repeated` without end.
fn run_with_memory_limit(start: &[u8], repeated: &[u8]) -> String {
    let mut child = Command::new("sh")
        .args(["-c", "ulimit -v 2000000; exec \"$0\" inspect -", env!("CARGO_BIN_EXE_nmf-verify")])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(start).unwrap();
    while !repeated.is_empty() && input.write_all(repeated).is_ok() {}
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn an_excessive_declared_size_is_rejected() {
    for header in [
        b"%%MatrixMarket matrix coordinate real general\n1000000 1000000 1000000000000\n1 1 1\n".into(),
        b"%%MatrixMarket matrix array real general\n1000000 1000000\n1\n".into(),
        build_npy("<f8", false, "(1000000, 1000000)", &[0; 8]),
        build_npy("<f8", false, "(10000, 10000, 10000)", &[0; 8]),
    ] {
        assert!(run_with_memory_limit(&header, b"").contains("declares 1000000000000 entries"));
    }
    let tall = b"%%MatrixMarket matrix coordinate real general\n1000000000000 2 1\n1 1 1\n";
    assert!(run_with_memory_limit(tall, b"").contains("exceeds the limit"));
    // Within the limit, but 3.2 GB if it were allocated.
    assert!(
        run_with_memory_limit(&build_npy("<f8", false, "(20000, 20000)", &[0; 8]), b"").contains("truncated")
    );
}

#[test]
fn an_endless_stream_is_rejected() {
    let row = format!("{}\n", ["10000"; 40].join(","));
    let comment = format!("#{}\n", "x".repeat(1 << 20));
    assert!(
        run_with_memory_limit(&gzip(row.repeat(300)), &gzip("\n".repeat(1 << 20)))
            .contains("in a row with no data")
    );
    let banner = gzip("%%MatrixMarket matrix coordinate real general\n2 2 1\n");
    assert!(run_with_memory_limit(&banner, &gzip(comment.replace('#', "%"))).contains("expands more than"));
    assert!(run_with_memory_limit(b"", "1".repeat(1 << 20).as_bytes()).contains("line 1 is longer than"));
}

#[test]
fn a_truncated_gzip_is_rejected() {
    let compressed = gzip("1,2\n3,4\n".repeat(1000));
    assert_rejected(read(&compressed[..compressed.len() - 4]), "truncated");
}

#[test]
fn a_truncated_zip_or_hdf5_file_is_rejected() {
    for name in ["sheet_title.xlsx", "scipy_csr.npz", "h5ad_csr.h5ad", "tenx_h5.h5"] {
        let bytes = std::fs::read(format!("tests/cases/{name}")).unwrap();
        assert!(run_with_memory_limit(&bytes[..bytes.len() * 2 / 3], b"").contains("truncated"), "{name}");
    }
}

#[test]
fn an_excessive_declared_size_in_a_zip_is_rejected() {
    let oversized = build_zip(&[("x.npy", &build_npy("<f8", false, "(1000000, 1000000)", &[0; 8]))]);
    assert!(run_with_memory_limit(&oversized, b"").contains("declares 1000000000000 entries"));
    // The directory's last entry says how much its member unpacks to.
    for (size, expected_message) in
        [(u32::MAX - 1, "expands more than"), (200 << 20, "exceeds its limit"), (10, "damaged")]
    {
        let mut bytes = build_unmerged_workbook(&[("a", &[&["1", "2"]])]);
        let entry = bytes.windows(4).rposition(|mark| mark == b"PK\x01\x02").unwrap();
        bytes[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
        assert!(run_with_memory_limit(&bytes, b"").contains(expected_message), "{expected_message}");
    }
}

#[test]
fn an_excessive_declared_size_in_hdf5_is_rejected() {
    let bytes = std::fs::read("tests/cases/h5ad_dense.h5ad").unwrap();
    let shape = |rows: u64, cols: u64| [rows, cols, rows, cols].map(u64::to_le_bytes).concat();
    let index = bytes.windows(32).position(|sizes| sizes == shape(5, 7)).unwrap();
    for (dimension, expected_message) in
        [(1_000_000, "declares 1000000000000 entries"), (20_000, "more than a file of")]
    {
        let mut bytes = bytes.clone();
        bytes[index..][..32].copy_from_slice(&shape(dimension, dimension));
        assert!(run_with_memory_limit(&bytes, b"").contains(expected_message), "{expected_message}");
    }
}

#[test]
fn a_large_mostly_zero_table_is_stored_sparse() {
    let block = gzip(format!("{}7\n", "0.0,".repeat(4999)).repeat(100));
    let dataset = read(block.repeat(45)).unwrap();
    assert!(matches!(&dataset.matrix, Matrix::Sparse(values) if values.shape() == (4500, 5000)));
    assert_eq!(dataset.matrix.total(), 31_500.0);
}
