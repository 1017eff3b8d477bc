//! Matrix Market, 10x directories and `.npy`.

use super::{assert_rejected, build_float_npy, build_npy, gzip, read, read_all, to_rows, write_file};
use nmf_input::Options;
use nmf_numeric::matrix::Matrix;
use tempfile::TempDir;

fn build_matrix_market(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n% a comment\n{body}")
}

#[test]
fn every_kind_of_matrix_market_file_reads() {
    for (kind, body, expected) in [
        ("array integer general", "2 2\n1\n2\n3\n4\n", [[1.0, 3.0], [2.0, 4.0]]),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2", [[0.0, 1.0], [1.0, 1.0]]),
        ("coordinate real general", "2 2 4\n2 2 5\n2 1 1\n2 2 7\n1 1 0", [[0.0, 0.0], [1.0, 12.0]]),
        (
            "Coordinate   REAL General",
            "\n  2 2  2\r\n\r\n1 2\t1.5E1\r\n  2 1 12.",
            [[0.0, 15.0], [12.0, 0.0]],
        ),
    ] {
        assert_eq!(to_rows(&read(build_matrix_market(kind, body)).unwrap()), expected, "{kind}");
    }
    let triangle = read(build_matrix_market("array real symmetric", "3 3\n1\n2\n3\n4\n5\n6")).unwrap();
    assert_eq!(to_rows(&triangle), [[1.0, 2.0, 3.0], [2.0, 4.0, 5.0], [3.0, 5.0, 6.0]]);
}

#[test]
fn an_invalid_matrix_market_file_is_rejected_with_its_line() {
    let general = "coordinate real general";
    for (kind, body, expected_message) in [
        (general, "2 2 1\n1 2 -2.8E2", "line 4: the entry `1 2 -2.8E2` is negative"),
        (general, "2 2 1\n0 1 1", "indices count from 1"),
        (general, "2 2 1\n1 3 1", "outside the 2 × 2 matrix"),
        (general, "2 2 1\n1.5 1 1", "outside"),
        (general, "2 2 1\n1 1 1,5", "is not a row, a column and a value"),
        (general, "2 2 1\n1 1 inf", "not a finite number"),
        (general, "2 2 2\n1 1 1", "ends after 1"),
        (general, "2 2 1\n1 1 1\n2 2 1", "exceeds the 1 that the header declares"),
        (general, "", "ends before"),
        ("coordinate complex general", "1 1 1\n1 1 1 1", "unsupported banner"),
        ("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1", "one triangle"),
    ] {
        assert_rejected(read(build_matrix_market(kind, body)), expected_message);
    }
}

#[test]
fn a_huge_matrix_with_three_entries_stays_sparse() {
    let text =
        build_matrix_market("coordinate integer general", "50000 50000 3\n1 1 1\n50000 49999 2\n7 50000 3");
    let dataset = read_all(&[text], &Options { transpose: true, ..Options::default() }).unwrap();
    let Matrix::Sparse(matrix) = &dataset.matrix else { panic!("it became dense") };
    assert_eq!((matrix.is_csr(), matrix.nnz(), matrix.get(49_998, 49_999)), (true, 3, Some(&2.0)));
}

#[test]
fn a_10x_directory_takes_its_labels_from_the_sidecar_files() {
    let directory = TempDir::new().unwrap();
    let matrix = write_file(
        &directory,
        "s1_matrix.mtx.gz",
        gzip(build_matrix_market("coordinate integer general", "2 1 1\n2 1 6")),
    );
    write_file(
        &directory,
        "s1_features.tsv.gz",
        gzip("E1\tACTB\tGene Expression\nE2\tCD4\tGene Expression\n"),
    );
    write_file(&directory, "s1_barcodes.tsv", "AAAC-1\n");
    for path in [directory.path(), &matrix] {
        let dataset = nmf_input::read(&[path], &Options::default()).unwrap();
        assert_eq!(to_rows(&dataset), [[0.0], [6.0]]);
        assert_eq!([dataset.rows.name(1), dataset.cols.name(0)], ["E2 CD4", "AAAC-1"]);
    }
    write_file(&directory, "s1_barcodes.tsv", "AAAC-1\nAAAG-1\n");
    let message = nmf_input::read(&[matrix], &Options::default()).unwrap_err().to_string();
    assert!(message.contains("s1_barcodes.tsv: it has 2 labels for 1 columns"), "{message}");
}

#[test]
fn npy_reads_in_either_order_and_byte_order() {
    for file in [
        build_npy("|u1", false, "(2, 3)", &[1, 2, 3, 4, 5, 6]),
        build_npy("|i1", true, "(2, 3)", &[1, 4, 2, 5, 3, 6]),
        build_npy(">u2", false, "(2, 3)", &[0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6]),
        build_npy("|u1", false, "(2, 2, 3)", &[1, 1, 1, 1, 1, 1, 0, 1, 2, 3, 4, 5]),
        build_npy("|u1", true, "(2, 2, 3)", &[1, 0, 1, 3, 1, 1, 1, 4, 1, 2, 1, 5]),
        gzip(build_float_npy(&[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])),
    ] {
        assert_eq!(to_rows(&read(file).unwrap()), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    }
}

#[test]
fn an_invalid_npy_is_rejected() {
    for (file, expected_message) in [
        (build_npy("|i1", true, "(2, 2)", &[1, 255, 1, 1]), "row 2, column 1 holds -1"),
        (build_float_npy(&[1, 2], &[1.0, f64::INFINITY]), "row 1, column 2 holds inf"),
        (build_npy("|u1", false, "(2, 2)", &[1, 2, 3]), "truncated"),
        (build_npy("|u1", false, "(1, 2)", &[1, 2, 3]), "more data"),
        (build_npy("|u1", false, "(2,)", &[1, 2]), "needs 2 axes"),
        (build_npy("|u1", false, "(0, 2)", &[]), "empty"),
        (build_npy("<c8", false, "(1, 1)", &[0; 8]), "'<c8'"),
        (build_npy("|O", false, "(1, 1)", &[0; 8]), "numbers"),
        (b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF".into(), "4294967295 bytes"),
    ] {
        assert_rejected(read(file), expected_message);
    }
}
