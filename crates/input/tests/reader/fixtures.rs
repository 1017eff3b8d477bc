//! Builders of small files, and helpers that read them. The command-line tests use them too.

use flate2::{Compression, write::GzEncoder};
use nmf_core::{Error, Mention};
use nmf_input::{Dataset, Options};
use std::io::{Cursor, Write};
use std::path::PathBuf;
use tempfile::TempDir;

pub fn write_file(directory: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    path
}

/// The dataset, or the error message.
pub fn read_all(contents: &[impl AsRef<[u8]>], options: &Options) -> Result<Dataset, String> {
    let directory = TempDir::new().unwrap();
    let paths: Vec<_> = contents
        .iter()
        .zip(1..)
        .map(|(bytes, n)| write_file(&directory, &format!("file{n}"), bytes))
        .collect();
    nmf_input::read(&paths, options).map_err(|error| format_with_flags(&error))
}

/// The message, with flags for its parameters.
pub fn format_with_flags(error: &Error) -> String {
    let flag = |mention: Mention| {
        let flag = format!("--{}", mention.name.replace('_', "-"));
        mention.value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    };
    error.message().map_or_else(|| error.to_string(), |message| message.spelled(flag))
}

pub fn read(content: impl AsRef<[u8]>) -> Result<Dataset, String> {
    read_all(&[content], &Options::default())
}

pub fn get_shape_and_total(dataset: &Dataset) -> ((usize, usize), f64) {
    (dataset.matrix.shape(), dataset.matrix.total())
}

pub fn to_rows(dataset: &Dataset) -> Vec<Vec<f64>> {
    dataset.matrix.to_dense().rows().into_iter().map(|row| row.to_vec()).collect()
}

#[track_caller]
pub fn assert_rejected(result: Result<Dataset, String>, expected_message: &str) {
    let message = result.expect_err(expected_message);
    assert!(message.contains(expected_message), "`{message}` lacks `{expected_message}`");
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A `.npy` file as NumPy lays it out.
pub fn build_npy(descriptor: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

pub fn build_zip(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(name.as_ref(), zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A workbook of named sheets. A cell that starts with `=` is a formula with no stored value, and one
/// that starts with `'` is text.
pub fn build_unmerged_workbook(sheets: &[(&str, &[&[&str]])]) -> Vec<u8> {
    build_workbook(sheets, &[])
}

/// A [`workbook`] with `merged_ranges`, such as `A1:B1`, in each sheet.
pub fn build_workbook(sheets: &[(&str, &[&[&str]])], merged_ranges: &[&str]) -> Vec<u8> {
    let merges =
        String::from_iter(merged_ranges.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)));
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |row: usize, (text, column): (&&str, char)| match *text {
        "" => String::new(),
        _ if text.starts_with('=') => format!(r#"<c r="{column}{row}"><f>{}</f><v/></c>"#, &text[1..]),
        _ if text.parse::<f64>().is_ok() => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
        _ => format!(
            r#"<c r="{column}{row}" t="inlineStr"><is><t>{}</t></is></c>"#,
            text.trim_start_matches('\'')
        ),
    };
    let line = |(cells, row): (&&[&str], usize)| {
        format!(
            r#"<row r="{row}">{}</row>"#,
            String::from_iter(cells.iter().zip('A'..).map(|pair| cell(row, pair)))
        )
    };
    let relation = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let (mut listed, mut related, mut parts) = (String::new(), String::new(), Vec::new());
    for ((name, lines), id) in sheets.iter().zip(1..) {
        let (target, data) =
            (format!("worksheets/sheet{id}.xml"), String::from_iter(lines.iter().zip(1..).map(line)));
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        related += &relation(id, "worksheet", &target);
        let sheet =
            format!("<worksheet><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>");
        parts.push((format!("xl/{target}"), sheet));
    }
    let relations = |inside: &str| format!("<Relationships>{inside}</Relationships>");
    parts.push(("_rels/.rels".into(), relations(&relation(1, "officeDocument", "xl/workbook.xml"))));
    parts.push(("xl/_rels/workbook.xml.rels".into(), relations(&related)));
    parts.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>"#),
    ));
    build_zip(&parts)
}
