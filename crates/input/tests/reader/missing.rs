//! Missing cells, and datasets made in memory.

use super::{assert_rejected, build_float_npy, read, read_all, to_rows};
use ndarray::{Array2, array};
use nmf_input::{Blank, Dataset, Options};
use nmf_numeric::matrix::Matrix;
use sprs::{CsMat, CsMatI};

fn build_blank_options(meaning: Blank) -> Options {
    Options { blank: Some(meaning), ..Options::default() }
}

/// The rows, with -1 where a cell is missing. The matrix itself must hold zero there.
fn mark_missing(dataset: &Dataset) -> Array2<f64> {
    let mut values = dataset.matrix.to_dense();
    for ((row, col), value) in values.indexed_iter_mut() {
        if dataset.mask.as_ref().is_some_and(|mask| !mask.is_observed(row, col)) {
            assert_eq!(std::mem::replace(value, -1.0), 0.0);
        }
    }
    assert_eq!(dataset.missing(), values.iter().filter(|value| **value < 0.0).count());
    values
}

#[test]
fn na_is_a_missing_cell_in_every_format() {
    for content in [
        b"1,NA\n0,4".into(),
        b"g;a;b\nx;1;#N/A\ny;0;4".into(),
        b"g,s,count\nx,a,1\nx,b,NaN\ny,b,4".into(),
        b"%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n1 2 nan\n2 2 4".into(),
        b"%%MatrixMarket matrix array real general\n2 2\n1\n0\nNA\n4".into(),
        build_float_npy(&[2, 2], &[1.0, f64::NAN, 0.0, 4.0]),
        build_float_npy(&[2, 2, 2], &[1.0, 7.0, 0.0, 1.0, 0.0, f64::NAN, 0.0, 3.0]),
    ] {
        let dataset = read(&content).unwrap();
        assert_eq!(mark_missing(&dataset), array![[1.0, -1.0], [0.0, 4.0]]);
        assert!(dataset.require_counts().is_ok());
        let message = dataset.require_complete("`markov`").unwrap_err().to_string();
        assert!(message.starts_with("`markov` cannot mask") && message.contains("column 2"), "{message}");
    }
}

#[test]
fn a_blank_cell_requires_the_blank_option() {
    let text = "1,NA\n,4";
    assert_rejected(read(text), "line 2, column 1: the empty cell may mean zero");
    assert_eq!(
        mark_missing(&read_all(&[text], &build_blank_options(Blank::Zero)).unwrap()),
        array![[1.0, -1.0], [0.0, 4.0]]
    );
    assert_eq!(
        mark_missing(&read_all(&[text], &build_blank_options(Blank::Missing)).unwrap()),
        array![[1.0, -1.0], [-1.0, 4.0]]
    );
}

#[test]
fn an_absent_pair_differs_from_a_zero_that_is_given() {
    let text = "user,film,rating\nx,a,1\nx,b,0\ny,b,4\nz,a,NA";
    assert_eq!(mark_missing(&read(text).unwrap()), array![[1.0, 0.0], [0.0, 4.0], [-1.0, 0.0]]);
    let dataset =
        read_all(&[text], &Options { transpose: true, ..build_blank_options(Blank::Missing) }).unwrap();
    assert_eq!(mark_missing(&dataset), array![[1.0, -1.0, -1.0], [0.0, 4.0, -1.0]]);
    assert!(matches!(&dataset.matrix, Matrix::Sparse(values) if values.nnz() == 2));
}

#[test]
fn a_cell_missing_from_one_repeat_is_missing_from_the_sum() {
    let files = ["g,a,b\nx,NA,2\ny,3,4", "g,b,a\ny,NA,30\nx,20,10", "g,a,b\nx,1,1\ny,1,1"];
    assert_eq!(
        mark_missing(&read_all(&files, &Options::default()).unwrap()),
        array![[-1.0, 23.0], [34.0, -1.0]]
    );
    assert_ne!(read("1,NA\n3,4").unwrap().hash(), read("1,0\n3,4").unwrap().hash());
}

#[test]
fn a_dataset_is_made_from_any_order_of_storage() {
    let expected = array![[1.0, 0.0, -1.0], [0.0, 4.0, 5.0]];
    let columns = array![[1.0, 0.0], [0.0, 4.0], [f64::NAN, 5.0]];
    let values = vec![1.0, 4.0, f64::NAN, 5.0];
    let csc = CsMat::new_csc((2, 3), vec![0, 1, 2, 4], vec![0, 1, 0, 1], values.clone());
    let narrow = CsMatI::<_, i16>::new_csc((2, 3), vec![0, 1, 2, 4], vec![0, 1, 0, 1], values);
    for dataset in [
        Dataset::dense(columns.t()),
        Dataset::new(Matrix::Dense(columns.clone().reversed_axes())),
        Dataset::sparse(&csc),
        Dataset::sparse(&narrow.to_csr().view()),
        Dataset::new(Matrix::Sparse(csc.to_other_types())),
    ] {
        assert_eq!(mark_missing(&dataset.unwrap()), expected);
    }
    let dataset = || Dataset::sparse(&csc).unwrap();
    let masked = dataset().with_missing([(1, 1)]).unwrap().with_only_observed([(0, 1), (1, 1), (1, 2)]);
    assert_eq!(mark_missing(&masked.unwrap()), array![[-1.0, 0.0, -1.0], [-1.0, -1.0, 5.0]]);
    assert_eq!(to_rows(&Dataset::sparse(&csc.to_csr().slice_outer(1..)).unwrap()), [[0.0, 4.0, 5.0]]);

    for (result, expected_message) in [
        (Dataset::dense(array![[1.0, -2.0]]), "row 1, column 2 holds -2.0, which is negative"),
        (Dataset::sparse(&csc.map(|value| value / 0.0)), "holds inf"),
        (Dataset::dense(Array2::zeros((0, 3))), "empty"),
        (dataset().with_repeats(0), "at least 1"),
        (dataset().with_row_labels(["x"]), "1 labels for 2 rows"),
        (dataset().with_column_labels(1..), "more labels than the 3 columns"),
        (dataset().with_missing([(2, 0)]), "outside"),
        (dataset().with_mask(read("1,NA\n3,4").unwrap().mask.as_ref().unwrap()), "the mask is 2 × 2"),
    ] {
        assert_rejected(result.map_err(|error| error.to_string()), expected_message);
    }
}
