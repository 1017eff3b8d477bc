//! An error that finds no table, or a misplaced value, names an option that reads the file correctly.

use super::{build_unmerged_workbook, get_shape_and_total, write_file};
use nmf_core::Mention;
use nmf_input::{Blank, Dataset, Options};
use tempfile::TempDir;

/// The shape and total of the matrix in most of these files.
const EXPECTED: ((usize, usize), f64) = ((2, 2), 14.0);

fn set_option(options: &mut Options, Mention { name, value }: Mention) {
    let value = value.expect("the suggestion has a value");
    match name {
        "blank" => options.blank = Some(value.parse::<Blank>().unwrap()),
        "delimiter" => options.delimiter = Some(if value == "tab" { b'\t' } else { value.as_bytes()[0] }),
        "drop_columns" => options.drop_columns.push(value.into()),
        "drop_rows" => options.drop_rows.push(value.into()),
        "header" => options.header = Some(value == "yes"),
        "keep_columns" => options.keep_columns.push(value.into()),
        "label_columns" => options.label_columns = value.parse().ok(),
        "sheet" => options.sheet = Some(value.into()),
        "skip" => options.skip = value.parse().unwrap(),
        _ => panic!("unexpected option {name}"),
    }
}

/// Checks that the first error contains `cause`. Then, for each step, sets the options that the current error
/// mentions at the given positions.
#[track_caller]
fn read_as_suggested(
    content: impl AsRef<[u8]>,
    mut options: Options,
    cause: &str,
    steps: &[&[usize]],
) -> Dataset {
    let directory = TempDir::new().unwrap();
    let paths = [write_file(&directory, "file", content)];
    let message = nmf_input::read(&paths, &options).expect_err(cause).to_string();
    assert!(message.contains(cause), "{message}");
    for positions in steps {
        let error = nmf_input::read(&paths, &options).unwrap_err();
        let mentions = Vec::from_iter(error.message().unwrap().mentions());
        for position in *positions {
            set_option(&mut options, *mentions.get(*position).unwrap_or_else(|| panic!("{error}")));
        }
    }
    nmf_input::read(&paths, &options).unwrap()
}

#[test]
fn a_sample_without_numbers_suggests_a_delimiter_a_skip_or_a_sheet() {
    let prose = "These are notes\n".repeat(250);
    let book =
        build_unmerged_workbook(&[("notes", &[&["none here"]]), ("data", &[&["5", "2"], &["3", "4"]])]);
    for (content, options) in [
        (b"Title\ng~a~b\nx~5~2\ny~3~4".into(), Options::default()),
        (b"5\t2\n3\t4".into(), Options { delimiter: Some(b';'), ..Options::default() }),
        (format!("{prose}5,2\n3,4").into_bytes(), Options::default()),
        (book, Options { sheet: Some("notes".into()), ..Options::default() }),
    ] {
        let dataset = read_as_suggested(content, options, "no numbers were found", &[&[0]]);
        assert_eq!(get_shape_and_total(&dataset), EXPECTED);
    }
    let text = format!("{prose}saved in 2024\ng,a,b\nx,5,2\ny,3,4");
    let dataset = read_as_suggested(text, Options::default(), "`skip` = 251", &[&[0]]);
    assert_eq!((get_shape_and_total(&dataset), &*dataset.cols.name(1)), (EXPECTED, "b"));
}

#[test]
fn a_table_without_value_columns_suggests_a_skip_or_a_column() {
    const CAUSE: &str = "none of the table's columns holds values";
    let metadata = "made,by,us\nin,the,lab\nwith,great,care\nlast,wet,spring\n";
    let text = format!("{metadata}a,b,note\n5,2,wet\n3,4,dry");
    assert_eq!(get_shape_and_total(&read_as_suggested(text, Options::default(), CAUSE, &[&[0]])), EXPECTED);

    let options = Options { label_columns: Some(3), ..Options::default() };
    let dataset = read_as_suggested("g,a,b,note\nx,5,2,wet\ny,3,4,dry", options, CAUSE, &[&[0]]);
    assert_eq!(get_shape_and_total(&dataset), EXPECTED);

    let dataset = read_as_suggested("g,note\nx,5\ny,9\nz,wet", Options::default(), CAUSE, &[&[0], &[0]]);
    assert_eq!(get_shape_and_total(&dataset), ((2, 1), 14.0));
}

#[test]
fn a_file_of_comments_suggests_reading_the_hash_as_a_label() {
    for text in ["# 5 2\n# 3 4", "# x 5 2\n# y 3 4"] {
        let dataset = read_as_suggested(text, Options::default(), "holds only comments", &[&[0, 1]]);
        assert_eq!(get_shape_and_total(&dataset), EXPECTED, "{text}");
    }
}

#[test]
fn a_late_number_in_an_empty_column_beside_the_labels_is_ambiguous() {
    let filler = String::from_iter((0..300).map(|index| format!("x{index},,0,0\n")));
    let text = format!("g,,a,b\n{filler}y,7,5,9");
    let read = |steps| {
        let dataset = read_as_suggested(&text, Options::default(), "line 302, column 2 has a number", steps);
        (get_shape_and_total(&dataset), dataset.rows.name(300))
    };
    assert_eq!(read(&[&[0]]), (((301, 2), 14.0), "y".into()));
    assert_eq!(read(&[&[1]]), (((301, 2), 14.0), "y 7".into()));
    assert_eq!(read(&[&[2, 3], &[0]]), (((301, 3), 21.0), "y".into()));
}
