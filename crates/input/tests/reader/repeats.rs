//! Several matrices as one dataset.

use super::{assert_rejected, build_float_npy, read, read_all, to_rows};
use nmf_input::Options;

const WIDE: &str = "g,a,b\nx,1,2\ny,3,4";
const LONG: &str = "g,s,count\ny,b,40\nx,a,10\nx,b,20\ny,a,30";

#[test]
fn repeats_are_joined_by_label() {
    for second in ["g,b,a\ny,40,30\nx,20,10", LONG] {
        let sum = read_all(&[WIDE, second], &Options::default()).unwrap();
        assert_eq!((sum.n, to_rows(&sum)), (2, vec![vec![11.0, 22.0], vec![33.0, 44.0]]));
    }
    let sum = read_all(&[LONG, WIDE, LONG], &Options::default()).unwrap();
    assert_eq!((sum.n, to_rows(&sum)), (3, vec![vec![84.0, 63.0], vec![42.0, 21.0]]));
}

#[test]
fn mismatched_repeats_are_rejected_with_the_label() {
    for (files, expected_message) in [
        ([WIDE, "g,a,b\nx,1,2\nz,3,4"], "its row `z` is not in"),
        ([WIDE, "g,a\nx,1\ny,3"], "it lacks the column `b`"),
        ([WIDE, "1,2\n3,4"], "only one of"),
        (["g,a\nx,1\ny,2", "g,a\nx,1\ny,2\nx,3"], "`x` occurs twice"),
        (["1,2\n3,4", "1,2"], "it is 1 × 2"),
    ] {
        assert_rejected(read_all(&files, &Options::default()), expected_message);
    }
}

#[test]
fn non_integers_that_sum_to_integers_are_reported() {
    let files = read_all(&["1,2", "1,0.5", "1,0.5"], &Options::default()).unwrap();
    assert!(files.first_non_count().unwrap().ends_with("file2: row 1, column 2 holds 0.5"));
    let array = read(build_float_npy(&[2, 1, 2], &[1.0, 0.5, 1.0, 0.5])).unwrap();
    assert_eq!(array.first_non_count().unwrap(), "repeat 1, row 1, column 2 holds 0.5");
}

#[test]
fn the_hash_depends_on_values_and_not_on_labels() {
    let hash = |files: &[&str]| read_all(files, &Options::default()).unwrap().hash();
    assert_eq!(hash(&[WIDE]), hash(&["1;2\r\n3;4.0"]));
    for other in [&["1,2\n3,5"][..], &["1,3\n2,4"], &["1,2,3,4"], &["1,2\n3,4", "0,0\n0,0"]] {
        assert_ne!(hash(&[WIDE]), hash(other));
    }
}
