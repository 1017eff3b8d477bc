//! The entry points: detects a file's format, reads it, and removes the rows and columns that are not data.

use crate::builder::DatasetBuilder;
use crate::delimited::{self, RecordReader};
use crate::drop_filter::DropFilter;
use crate::lines::LineReader;
use crate::quoting::prefix_with_path;
use crate::stream::{self, DetectedFormat};
use crate::{Blank, Dataset, Options, archive, hdf5, limits, matrix_market, npy, repeats, summaries, tenx};
use ndarray::Array2;
use nmf_core::{Error, Result};
use nmf_exact::rational::{self, Rational};
use std::path::Path;

/// Reads the files as repeats of one matrix, joins them by label and sums them. `-` is standard input.
///
/// ```
/// use nmf_input::{Options, read};
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("counts.csv");
/// std::fs::write(&path, "gene;left;right\nACTB;1;2\nCD4;3;4\n")?;
/// let dataset = read(&[path], &Options::default())?;
/// assert_eq!((dataset.matrix.shape(), dataset.matrix.total()), ((2, 2), 10.0));
/// assert_eq!(dataset.rows.name(1), "CD4");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read(paths: &[impl AsRef<Path>], options: &Options) -> Result<Dataset> {
    let mut paths = paths.iter().map(AsRef::as_ref);
    let first = paths.next().ok_or_else(|| Error::data("no input file was given"))?;
    let all_files_filter = DropFilter::new(options);
    let read = |path| build_dataset(read_data(path, options, &all_files_filter, false)?, options);
    let mut sum = read(first).map_err(prefix_with_path(first))?;
    for (index, path) in paths.enumerate() {
        sum = read(path)
            .and_then(|repeat| repeats::add_repeat(sum, first, &repeat, path, index == 0))
            .map_err(prefix_with_path(path))?;
    }
    all_files_filter.check_all_matched().map_err(prefix_with_path(first))?;
    Ok(if options.transpose { sum.transpose() } else { sum })
}

/// Reads one matrix as rationals: `0.1` and `1/3` in a wide text table are not rounded.
/// The other formats must hold integers.
pub fn read_exact(path: &Path, options: &Options) -> Result<(Dataset, Array2<Rational>)> {
    let (dataset, values) = read_rationals(path, options).map_err(prefix_with_path(path))?;
    Ok(if options.transpose {
        (dataset.transpose(), values.t().as_standard_layout().into_owned())
    } else {
        (dataset, values)
    })
}

/// [`read_exact`], before transposition and without the file name in its errors.
fn read_rationals(path: &Path, options: &Options) -> Result<(Dataset, Array2<Rational>)> {
    let all_files_filter = DropFilter::new(options);
    let mut builder = read_data(path, options, &all_files_filter, true)?;
    all_files_filter.check_all_matched()?;
    let table = builder.exact_values.take();
    let dataset = build_dataset(builder, options)?;
    dataset.require_complete("an exact reading")?;
    if let Some(table) = table {
        return Ok((dataset, table));
    }
    let (rows, cols) = dataset.matrix.shape();
    limits::check_exact_size(rows * cols)?;
    if let Some(entry) = dataset.first_non_count() {
        return Err(Error::data(format!("{entry}; only a wide table of text gives fractions exactly")));
    }
    let table = dataset.matrix.to_dense().mapv(|count| rational::integer(count as u64));
    Ok((dataset, table))
}

/// Validates the entries. Under `Blank::Missing`, the cells that a sparse format omits become missing.
fn build_dataset(builder: DatasetBuilder, options: &Options) -> Result<Dataset> {
    let is_absent_missing = options.blank == Some(Blank::Missing) && builder.is_sparse_format;
    builder.build(is_absent_missing)
}

/// Reads one file, and removes its dropped and summary rows and columns. The names to drop that occur in it are marked
/// in `all_files_filter`. With `is_exact`, a wide table's values are also parsed as rationals.
fn read_data(
    path: &Path,
    options: &Options,
    all_files_filter: &DropFilter,
    is_exact: bool,
) -> Result<DatasetBuilder> {
    let drop_filter = DropFilter::new(options);
    let mut builder = read_format(path, options, &drop_filter, is_exact)?;
    drop_filter.apply(&mut builder);
    all_files_filter.merge(&drop_filter);
    if !builder.skips_summary_detection {
        summaries::remove_summaries(&mut builder, options)?;
    }
    Ok(builder)
}

/// Detects the format of `path` from its first bytes, and calls that format's reader. A directory is read through its
/// 10x `matrix.mtx`.
fn read_format(
    path: &Path,
    options: &Options,
    drop_filter: &DropFilter,
    is_exact: bool,
) -> Result<DatasetBuilder> {
    if path.is_dir() {
        return read_format(&tenx::find_matrix_file(path)?, options, drop_filter, is_exact);
    }
    match stream::open(path, options.encoding)? {
        DetectedFormat::Npy(bytes) => npy::read(bytes),
        DetectedFormat::Zip(bytes) => archive::read(bytes, options, drop_filter, is_exact),
        DetectedFormat::Hdf5(bytes) => hdf5::read(bytes, options),
        DetectedFormat::MatrixMarket(text) => {
            tenx::attach_labels(matrix_market::read(LineReader::new(text), options)?, path, options)
        }
        DetectedFormat::Text(text) => {
            delimited::read(RecordReader::Text(LineReader::new(text)), options, drop_filter, is_exact)
        }
    }
}
