//! Workbooks, `.npz` archives and HDF5 files.

use super::{
    assert_rejected, build_float_npy, build_npy, build_unmerged_workbook, build_zip, gzip, read, read_all,
    to_rows, write_file,
};
use hdf5_pure::{AttrValue, FileBuilder};
use nmf_input::Options;
use nmf_numeric::matrix::Matrix;
use tempfile::TempDir;

#[test]
fn a_sheet_is_read_by_the_rules_of_text() {
    let table: &[&[&str]] = &[
        &[],
        &["", "Counts, 2024"],
        &["", "g", "a", "b"],
        &["", "x, \"y\"", "1.234", "NA"],
        &["", "z", "3", "4"],
    ];
    let book = build_unmerged_workbook(&[("Read me", &[&["Made by us"]]), ("Data", table)]);
    let dataset = read(&book).unwrap();
    assert_eq!((to_rows(&dataset), dataset.missing()), (vec![vec![1.234, 0.0], vec![3.0, 4.0]], 1));
    assert_eq!(dataset.rows.name(0), "x, \"y\"");
    let sheet = |name: &str| read_all(&[&book], &Options { sheet: Some(name.into()), ..Options::default() });
    assert_eq!(sheet("2"), Ok(dataset));
    assert_rejected(sheet("Dada"), "--sheet Dada was not found: the file holds `Read me`, `Data`");
    assert_rejected(
        read(build_unmerged_workbook(&[("s", &[&["a", "b"], &["1", "2"], &["3"]])])),
        "cell B3 (`b`): the empty",
    );
    assert_rejected(
        read(build_unmerged_workbook(&[("s", &[&["a", "b"], &["1", "2"], &["3", "=A1"]])])),
        "formula with no stored value",
    );
}

fn build_scipy_npz(format: &str, parts: [(&str, &[u8]); 2]) -> Vec<u8> {
    let list = |bytes: &[u8]| build_npy("|i1", false, &format!("({},)", bytes.len()), bytes);
    let mut members = parts.map(|(name, bytes)| (format!("{name}.npy"), list(bytes))).to_vec();
    members.push(("format.npy".into(), build_npy("|S3", false, "()", format.as_bytes())));
    members.push(("shape.npy".into(), list(&[2, 3])));
    members.push(("data.npy".into(), build_float_npy(&[3], &[5.0, f64::NAN, 4.0])));
    build_zip(&members)
}

#[test]
fn each_of_scipys_layouts_stays_sparse() {
    for file in [
        build_scipy_npz("csr", [("indptr", &[0, 2, 3]), ("indices", &[2, 0, 2])]),
        build_scipy_npz("coo", [("row", &[0, 0, 1]), ("col", &[2, 0, 2])]),
    ] {
        let dataset = read(gzip(file)).unwrap();
        assert!(matches!(dataset.matrix, Matrix::Sparse(_)) && dataset.missing() == 1);
        assert_eq!(to_rows(&dataset), [[0.0, 0.0, 5.0], [0.0, 0.0, 4.0]]);
    }
    let by_columns =
        read(build_scipy_npz("csc", [("indptr", &[0, 1, 2, 3]), ("indices", &[1, 0, 0])])).unwrap();
    assert_eq!(to_rows(&by_columns), [[0.0, 0.0, 4.0], [5.0, 0.0, 0.0]]);
    for (file, expected_message) in [
        (build_scipy_npz("csr", [("indptr", &[0, 2, 3]), ("indices", &[0, 3, 2])]), "outside"),
        (build_scipy_npz("csr", [("indptr", &[0, 2, 3]), ("indices", &[0, 255, 2])]), "outside"),
        (build_scipy_npz("csr", [("indptr", &[0, 4, 3]), ("indices", &[0, 1, 2])]), "do not fit"),
        (build_scipy_npz("coo", [("row", &[0, 0, 2]), ("col", &[2, 0, 2])]), "outside"),
        (build_scipy_npz("dia", [("offsets", &[0]), ("other", &[0])]), "`dia` is not read"),
        (build_zip(&[("counts.csv", "1,2")]), "`counts.csv`; unpack it"),
    ] {
        assert_rejected(read(file), expected_message);
    }
}

#[test]
fn a_layer_of_an_h5ad_is_chosen_by_name() {
    let mut file = FileBuilder::new();
    file.create_dataset("X").with_f64_data(&[-1.5, 1.0, 0.5, 0.0]).with_shape(&[2, 2]);
    let mut layers = file.create_group("layers");
    let mut counts = layers.create_group("counts");
    counts.set_attr("encoding-type", AttrValue::String("csc_matrix".into()));
    counts.set_attr("shape", AttrValue::I64Array(vec![2, 2]));
    counts.create_dataset("data").with_i32_data(&[3, 7]);
    counts.create_dataset("indices").with_i64_data(&[1, 0]);
    counts.create_dataset("indptr").with_i64_data(&[0, 1, 2]);
    layers.add_group(counts.finish());
    file.add_group(layers.finish());
    let bytes = file.finish().unwrap();
    assert_rejected(
        read(&bytes),
        "negative, and NMF needs entries of 0 or more; the file has other layers, which are read as in --layer counts",
    );
    let dataset =
        read_all(&[&bytes], &Options { layer: Some("counts".into()), ..Options::default() }).unwrap();
    assert!(matches!(dataset.matrix, Matrix::Sparse(_)));
    assert_eq!(to_rows(&dataset), [[0.0, 3.0], [7.0, 0.0]]);

    let mut biom = FileBuilder::new();
    let observations = biom.create_group("observation").finish();
    biom.add_group(observations);
    assert_rejected(read(biom.finish().unwrap()), "a BIOM table");
}

#[test]
fn an_assay_is_chosen_by_name() {
    let directory = TempDir::new().unwrap();
    write_file(&directory, "matrix.mtx", "%%MatrixMarket matrix array real general\n3 1\n1\n2\n4");
    write_file(&directory, "features.tsv", "a\tA\tPeaks\nb\tB\tAntibody Capture\nc\tC\tPeaks\n");
    let total = |assay: Option<&str>| {
        let options = Options { assay: assay.map(Into::into), ..Options::default() };
        nmf_input::read(&[directory.path()], &options)
            .map(|dataset| dataset.matrix.total())
            .map_err(|error| error.to_string())
    };
    assert!(total(None).unwrap_err().contains("`assay` = Antibody Capture"));
    assert_eq!(["Antibody Capture", "Peaks", "all"].map(Some).map(total), [Ok(2.0), Ok(5.0), Ok(7.0)]);
    assert!(total(Some("Genes")).is_err());
}
