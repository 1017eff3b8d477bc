//! AnnData's `.h5ad`: its orientation, its older encodings and the HDF5 features that are not supported.

use super::{assert_rejected, get_shape_and_total, read_case};
use nmf_input::Options;

#[test]
fn variables_are_rows_as_in_10x() {
    let tenx = read_case("tenx_h5.h5", &Options::default()).unwrap();
    for name in ["h5ad_dense.h5ad", "h5ad_csr.h5ad"] {
        let dataset = read_case(name, &Options::default()).unwrap();
        assert_eq!(dataset.matrix.to_dense(), tenx.matrix.to_dense(), "{name}");
        assert!(dataset.cols.name(0).ends_with("-1"), "{name}: the columns are not barcodes");
    }
}

#[test]
fn a_transposed_matrix_has_another_hash() {
    let compute_hash = |transpose| {
        read_case(
            "outer_concat.h5ad",
            &Options { transpose, assay: Some("all".into()), ..Options::default() },
        )
        .unwrap()
        .hash()
    };
    assert_ne!(compute_hash(false), compute_hash(true));
}

#[test]
fn variables_without_a_feature_type_are_kept() {
    let dataset = read_case("outer_concat.h5ad", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((6, 6), 62.0));
}

#[test]
fn legacy_categoricals_are_decoded() {
    for name in ["legacy06.h5ad", "legacy07.h5ad"] {
        let dataset = read_case(name, &Options::default()).unwrap();
        assert_eq!(get_shape_and_total(&dataset), ((3, 3), 15.0), "{name}");
        assert_eq!(dataset.rows.0.clone().unwrap(), ["g1", "g2", "g3"], "{name}");
    }
}

#[test]
fn an_unsupported_feature_is_named_with_its_remedy() {
    for (name, feature) in [("zstd.h5ad", "Zstandard"), ("libver_latest.h5ad", "libver")] {
        let result = read_case(name, &Options::default());
        assert!(!result.clone().unwrap_err().contains("damaged"), "{result:?}");
        assert_rejected(result.clone(), feature);
        assert_rejected(result, "write_h5ad");
    }
}

#[test]
fn a_rare_variable_named_like_a_total_is_data() {
    let dataset = read_case("vocabulary.h5ad", &Options::default()).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((121, 40), 1539.0));
}
