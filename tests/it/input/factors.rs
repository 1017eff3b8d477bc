//! The factors that are written are read back, with the same labels.

use super::{read, to_rows, write_file};
use ndarray::{Array2, array};
use nmf_verify::input::{self, Dataset, Labels, Options};
use nmf_verify::present::factor_csv;
use tempfile::TempDir;

fn collect_names(labels: &Labels, count: usize) -> Vec<String> {
    (0..count).map(|index| labels.name(index)).collect()
}

#[test]
fn labels_round_trip() {
    let odd = [
        "+/+",
        "'+/+",
        "=1+1",
        "-1",
        "'tis",
        "NA",
        "#3",
        "a;1;b",
        "x, \"y\"",
        "__no_feature",
        "Total",
        "1",
        "1",
    ];
    let lists = [
        Labels::default(),
        odd.map(String::from).to_vec().into(),
        Vec::from_iter((2001..2014).map(|year| year.to_string())).into(),
    ];
    for (labels, rank) in lists.iter().flat_map(|labels| [1, 2, 3].map(|rank| (labels, rank))) {
        let values = Array2::from_shape_fn((13, rank), |(row, k)| (row * 3 + k) as f64 / 7e9);
        let text = factor_csv("row", labels, &[], values.view());
        assert!(!text.windows(2).any(|start| start == b"\n+" || start == b"\n="));
        let dataset = read(text).unwrap();
        assert_eq!(
            (collect_names(&dataset.rows, 13), dataset.matrix.to_dense()),
            (collect_names(labels, 13), values)
        );
    }
    let named = ["SBS1", "+x"].map(String::from);
    let weights = read(factor_csv("column", &lists[2], &named, Array2::ones((13, 2)).view())).unwrap();
    assert_eq!((&weights.rows, &weights.cols), (&lists[2], &named.to_vec().into()));
}

#[test]
fn feature_identifier_and_symbol_round_trip() {
    let data = input::read(&["tests/cases/tenx_antibodies"], &Options::default()).unwrap();
    let text = factor_csv("row", &data.rows, &[], Array2::ones((7, 1)).view());
    assert!(text.starts_with(b"row,symbol,component_1\nINVG00092012,BOKE1,1.0\n"));
    assert_eq!(read(text).unwrap().rows, data.rows);
}

#[test]
fn factors_of_the_first_release_read_back() {
    let numbered = input::read(&["tests/cases/fit-u.csv"], &Options::default()).unwrap();
    assert_eq!((numbered.matrix.shape(), numbered.matrix.total()), ((7, 2), 2.0));
    let guarded = read("column,component_1\n'+/+,0.25\nE2 CD4,0.75\n").unwrap();
    assert_eq!(
        (collect_names(&guarded.rows, 2), to_rows(&guarded)),
        (vec!["+/+".into(), "E2 CD4".into()], vec![vec![0.25], vec![0.75]])
    );
}

#[test]
fn known_components_are_joined_by_label() {
    let directory = TempDir::new().unwrap();
    let plain = Dataset::dense(Array2::ones((2, 3))).unwrap();
    let labelled = plain.clone().with_row_labels(["x", "total"]).unwrap();
    let known = |text: &str, dataset| {
        input::read_components(&write_file(&directory, "u.csv", text), dataset)
            .map_err(|error| error.to_string())
    };
    for (text, dataset, name) in [
        ("Type\tSBS1\tSBS5\ntotal\t3\t4\nx\t1\t2", &labelled, "SBS5"),
        ("row,component_1,component_2\n2,3,4\n1,1,2", &plain, "component_2"),
        ("1,2\n3,4", &labelled, "component_2"),
    ] {
        let components = known(text, dataset).unwrap();
        assert_eq!((components.values, &*components.names[1]), (array![[1.0, 2.0], [3.0, 4.0]], name));
    }
    for (text, expected_message) in [
        ("row,component_1\nx,1\nw,2", "its row `w` is not in the matrix, and it lacks the row `total`"),
        ("1\n2\n3", "it has 3 rows, but the matrix has 2"),
        ("row,component_1\nx,1\ntotal,NA", "cannot mask"),
    ] {
        assert!(known(text, &labelled).unwrap_err().contains(expected_message), "{expected_message}");
    }
}
