//! The typed cells and merged ranges of a workbook.

use super::fixtures::build_workbook;
use super::suggestions::apply_suggestions;
use super::{assert_rejected, get_shape_and_total, read, read_case};
use nmf_verify::input::{Dataset, Decimal, Options};

/// A one-sheet workbook from comma-separated lines.
fn build_sheet(text: &str, merged_ranges: &[&str]) -> Vec<u8> {
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    build_workbook(&[("data", &Vec::from_iter(rows.iter().map(Vec::as_slice)))], merged_ranges)
}

fn read_with_defaults(name: &str) -> Dataset {
    read_case(name, &Options::default()).unwrap()
}

#[test]
fn the_decimal_mark_applies_to_text_cells_only() {
    let options = Options { decimal: Some(Decimal::Comma), ..Options::default() };
    for (name, total) in [("decimal.xlsx", 19.0), ("decimal2.xlsx", 19.25)] {
        assert_eq!(get_shape_and_total(&read_case(name, &options).unwrap()), ((3, 2), total));
        assert_eq!(get_shape_and_total(&read_with_defaults(name)), ((3, 2), total));
    }
}

#[test]
fn text_that_may_hold_thousands_is_ambiguous() {
    let content = std::fs::read("tests/cases/text_thousands.xlsx").unwrap();
    assert_eq!(apply_suggestions(&content, &["--decimal comma"]), [3.0, 2.0, 9104.0]);
}

#[test]
fn zero_padded_text_is_a_label() {
    let dataset = read_with_defaults("text_ids.xlsx");
    assert_eq!(get_shape_and_total(&dataset), ((4, 3), 52.0));
    assert_eq!(dataset.rows.name(0), "007");
}

#[test]
fn a_leading_column_of_numeric_text_is_ambiguous() {
    let first = build_sheet("quadrat,oak,ash\n'7,5,2\n'3,3,4", &[]);
    assert_eq!(apply_suggestions(&first, &["--label-columns 1"]), [2.0, 2.0, 14.0]);
    assert_eq!(apply_suggestions(&first, &["--label-columns 0"]), [2.0, 3.0, 24.0]);
    let second = build_sheet("site,quadrat,oak,ash\nx,'7,5,2\ny,'3,3,4", &[]);
    assert_eq!(apply_suggestions(&second, &["--label-columns 2"]), [2.0, 2.0, 14.0]);
}

#[test]
fn numeric_text_above_numeric_cells_is_a_header() {
    let dataset = read(build_sheet("'7,'3\n5,2\n3,4", &[])).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((2, 2), 14.0));
}

#[test]
fn an_uncomputed_formula_is_an_error() {
    assert_rejected(read_case("formula_zero.xlsx", &Options::default()), "cell D2");
    for (text, cell) in
        [("g,a,b\nx,5,2\ny,1,1\n=A2,3,4", "cell A4"), ("g,a,=B1,c\nx,5,2,1\ny,3,4,1", "cell C1")]
    {
        let result = read(build_sheet(text, &[]));
        assert_rejected(result.clone(), cell);
        assert_rejected(result, "formula with no stored value");
    }
}

#[test]
fn merged_labels_apply_to_their_whole_range() {
    let [rows, years, long] =
        ["merged_rows.xlsx", "merged_years.xlsx", "merged_long.xlsx"].map(read_with_defaults);
    assert_eq!(rows.rows.0.clone().unwrap(), ["wet north", "wet south", "dry north", "dry south"]);
    assert_eq!(years.cols.0.clone().unwrap(), ["2023 north", "2023 south", "2024 north", "2024 south"]);
    assert_eq!(long.rows.0.clone().unwrap(), ["north", "south", "east", "west"]);
    assert_eq!([rows, years, long].map(|dataset| dataset.matrix.total()), [52.0; 3]);
}

#[test]
fn merged_titles_corners_and_numeric_labels_are_read() {
    for (text, ranges, row, column) in [
        ("Survey\ng,a,b\nx,5,2\ny,3,4", &["A1:C1"][..], "y", "b"),
        ("g,wet\n,1,2\nx,5,2\ny,3,4", &["A1:A2", "B1:C1"], "y", "wet 2"),
        ("year,site,a,b\n2023,x,5,2\n,y,3,4", &["A2:A3"], "2023 y", "b"),
    ] {
        let dataset = read(build_sheet(text, ranges)).unwrap();
        assert_eq!(get_shape_and_total(&dataset), ((2, 2), 14.0), "{text}");
        assert_eq!([dataset.rows.name(1), dataset.cols.name(1)], [row, column]);
    }
}

#[test]
fn numbers_beside_merged_labels_are_ambiguous() {
    let content = build_sheet("season,quadrat,a,b\nwet,7,5,2\n,3,3,4", &["A2:A3"]);
    assert_eq!(apply_suggestions(&content, &["--label-columns 2"]), [2.0, 2.0, 14.0]);
}

#[test]
fn a_remark_merged_beside_the_table_does_not_extend_the_header() {
    let dataset = read(build_sheet("g,a,b,provisional\nx,5,2\ny,3,4\nz,1,0", &["D1:D4"])).unwrap();
    assert_eq!(get_shape_and_total(&dataset), ((3, 2), 15.0));
}

#[test]
fn a_merged_value_is_counted_once() {
    for (text, range) in [("g,a,b\nx,5,2\ny,7,", "B3:C3"), ("g,a,b\nx,5,2\ny,7,", "C2:C3")] {
        assert_eq!(apply_suggestions(&build_sheet(text, &[range]), &["--blank zero"]), [2.0, 2.0, 14.0]);
    }
}

#[test]
fn times_and_durations_are_labelled_as_such() {
    for (name, labels) in [
        ("times.xlsx", ["00:00:00", "06:00:00", "12:00:00", "18:00:00"]),
        ("durations.xlsx", ["00:00:00", "24:00:00", "48:00:00", "72:00:00"]),
    ] {
        assert_eq!(read_with_defaults(name).rows.0.clone().unwrap(), labels);
    }
}

#[test]
fn an_error_names_the_spreadsheet_cell() {
    assert_rejected(
        read_case("offset.xlsx", &Options::default()),
        "cell E7 (`south`, `ash`): `-1` is negative",
    );
}
