//! Reads zip archives: Excel's `.xlsx`, and `.npz` from NumPy and SciPy.

mod cells;
mod npz;
mod xlsx;

use crate::Options;
use crate::builder::DatasetBuilder;
use crate::drop_filter::DropFilter;
use crate::quoting::{format_list, sanitize};
use crate::stream::{Seekable, build_unsupported_error, check_expansion_ratio};
use nmf_core::{Error, Result};
use zip::ZipArchive;

type Archive = ZipArchive<Box<dyn Seekable>>;

fn convert_zip_error(error: impl std::fmt::Display) -> Error {
    Error::data(format!("the zip archive is truncated or damaged ({})", sanitize(&error.to_string())))
}

/// Checks the archive's declared sizes, and selects a reader by the names of its members. With `is_exact`, the values
/// of a workbook's wide table are also parsed as rationals.
pub fn read(
    mut bytes: Box<dyn Seekable>,
    options: &Options,
    drop_filter: &DropFilter,
    is_exact: bool,
) -> Result<DatasetBuilder> {
    let compressed_size = bytes.seek(std::io::SeekFrom::End(0)).map_err(convert_zip_error)?;
    let archive = ZipArchive::new(bytes).map_err(convert_zip_error)?;
    let get_size = |index| {
        archive.by_index_data(index).map(|member| u128::from(member.size())).map_err(convert_zip_error)
    };
    let decompressed_size = (0..archive.len()).map(get_size).sum::<Result<u128>>()?;
    check_expansion_ratio(compressed_size, decompressed_size)?;
    let names: Vec<String> = archive.file_names().flatten().map(Into::into).collect();
    let has_member = |end: &str| names.iter().any(|name| name.ends_with(end));
    if let Some(part) = names.iter().find(|name| name.ends_with("workbook.xml")) {
        xlsx::read(archive, part, (compressed_size, decompressed_size), options, drop_filter, is_exact)
    } else if has_member(".npy") {
        npz::read(archive, &names, options)
    } else if has_member("workbook.bin") {
        Err(build_unsupported_error("a binary Excel workbook (.xlsb)"))
    } else if has_member("content.xml") {
        Err(build_unsupported_error("an OpenDocument file (.ods)"))
    } else if has_member("provenance/VERSION") {
        Err(build_unsupported_error("a QIIME 2 artifact"))
    } else {
        Err(Error::data(format!("this is a zip archive of {}; unpack it first", format_list(&names))))
    }
}
