//! The 10x Genomics layout: `matrix.mtx`, with its labels in sidecar files.

use crate::axis::{COLUMNS, ROWS};
use crate::builder::DatasetBuilder;
use crate::limits::MAX_DIMENSION;
use crate::lines::{LineReader, decode_utf8};
use crate::quoting::prefix_with_path;
use crate::stream::DetectedFormat;
use crate::{Labels, Options, assays, stream};
use nmf_core::{Error, Result, require};
use std::path::{Path, PathBuf};

/// The text before `matrix.mtx` in the file name, where archives put a sample's name. `None` for any
/// other file, including the `._` metadata files of macOS.
fn get_sample_prefix(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str().filter(|name| !name.starts_with("._"))?;
    name.strip_suffix(".gz").unwrap_or(name).strip_suffix("matrix.mtx")
}

/// Finds the only matrix in `directory`, preferring its uncompressed copy.
pub fn find_matrix_file(directory: &Path) -> Result<PathBuf> {
    let files = directory.read_dir().map_err(Error::at_path(directory))?.flatten().map(|entry| entry.path());
    let mut matrices: Vec<_> =
        files.filter(|path| get_sample_prefix(path).is_some() && path.is_file()).collect();
    matrices.sort();
    matrices.dedup_by(|later, earlier| get_sample_prefix(later) == get_sample_prefix(earlier));
    require!(matrices.len() < 2, Data, "this directory holds several matrices; name the file to read");
    matrices.pop().ok_or_else(|| Error::data("this is a directory, but not a 10x one: it has no matrix.mtx"))
}

/// Reads `expected` labels, with their assays if the file lists any. The fields of a line are an identifier,
/// an optional symbol and an optional assay.
fn read_labels(path: &Path, expected: usize, plural_axis_name: &str) -> Result<(Labels, Vec<String>)> {
    let DetectedFormat::Text(text) = stream::open(path, None)? else {
        return Err(Error::data("this is not a list of labels"));
    };
    let mut lines = LineReader::new(text);
    let mut labels = Vec::new();
    let mut assay_names = Vec::new();
    while let Some(line) = lines.next_line()? {
        let mut fields = decode_utf8(line.text, line.number)?.trim().split('\t').map(String::from);
        if let Some(identifier) = fields.next().filter(|identifier| !identifier.is_empty()) {
            labels.push((identifier, fields.next().unwrap_or_default()));
            assay_names.extend(fields.next());
        }
        require!(
            line.number <= 2 * MAX_DIMENSION,
            Data,
            "it has more labels than the matrix's {expected} {plural_axis_name}"
        );
    }
    require!(
        labels.len() == expected,
        Data,
        "it has {} labels for {expected} {plural_axis_name}",
        labels.len()
    );
    // A third field that is a number is a position or a count, and not an assay.
    if assay_names.len() != expected || !assay_names.iter().all(|assay| assay.starts_with(char::is_uppercase))
    {
        assay_names.clear();
    }
    Ok((Labels::from_features(labels), assay_names))
}

/// Adds the labels from the sidecar files of `matrix`, if it has any, and selects the assay.
pub fn attach_labels(
    mut builder: DatasetBuilder,
    matrix: &Path,
    options: &Options,
) -> Result<DatasetBuilder> {
    let Some(prefix) = get_sample_prefix(matrix) else { return Ok(builder) };
    for (stems, axis, plural_axis_name) in
        [(&["features", "genes"][..], ROWS, "rows"), (&["barcodes"], COLUMNS, "columns")]
    {
        let mut names =
            stems.iter().flat_map(|stem| ["tsv", "tsv.gz"].map(|end| format!("{prefix}{stem}.{end}")));
        let Some(name) = names.find(|name| matrix.with_file_name(name).is_file()) else { continue };
        let (labels, assay_names) =
            read_labels(&matrix.with_file_name(&name), builder.get_length(axis), plural_axis_name)
                .map_err(prefix_with_path(name.as_ref()))?;
        builder.labels[axis.0] = labels;
        builder.reading.push(format!("{plural_axis_name} labelled from {name}"));
        if axis == ROWS {
            assays::select_assay(&mut builder, &assay_names, options)?;
        }
    }
    Ok(builder)
}
