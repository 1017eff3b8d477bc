//! Reads `.npz`: the arrays of `numpy.savez`, or one matrix of `scipy.sparse.save_npz`.

use super::{Archive, convert_zip_error};
use crate::builder::DatasetBuilder;
use crate::quoting::{format_list, quote, select_by_name};
use crate::sparse::{CompressedArrays, CooBuilder};
use crate::{Options, limits, npy, sparse};
use nmf_core::{Result, require};
use std::io::Read;

/// Opens the array `name`, limited to the size that the archive declares for it.
fn open_member<'a>(archive: &'a mut Archive, name: &str) -> Result<impl Read + use<'a>> {
    let member = archive.by_name(&format!("{name}.npy")).map_err(convert_zip_error)?;
    // One byte more reaches the end, where the checksum is compared.
    let size = member.size().saturating_add(1);
    Ok(member.take(size))
}

/// Reads an index array. A negative, fractional or oversized index becomes `u32::MAX`, which fails any bounds check.
fn read_indices(archive: &mut Archive, name: &str) -> Result<Vec<u32>> {
    npy::read_elements(open_member(archive, name)?, |index| {
        if f64::from(index as u32) == index { index as u32 } else { u32::MAX }
    })
}

/// Reads a SciPy matrix in COO, CSR or CSC format.
fn read_sparse(archive: &mut Archive, options: &Options) -> Result<DatasetBuilder> {
    let mut text = open_member(archive, "format")?;
    let mut letters = Vec::new();
    npy::read_header(&mut text)?;
    text.take(64).read_to_end(&mut letters).map_err(convert_zip_error)?;
    let format: String = letters.into_iter().filter(u8::is_ascii_alphabetic).map(char::from).collect();
    let shape =
        sparse::parse_shape(&npy::read_elements(open_member(archive, "shape")?, |size| size as i64)?)?;
    let values = npy::read_elements(open_member(archive, "data")?, |value| value)?;
    let builder = if format == "coo" {
        let rows = read_indices(archive, "row")?;
        let cols = read_indices(archive, "col")?;
        let mut coo_builder = CooBuilder::new(options);
        require!(
            [rows.len(), cols.len()] == [values.len(); 2],
            Data,
            "the sparse matrix's `row`, `col` and `data` differ in length"
        );
        for ((row, col), value) in rows.into_iter().zip(cols).zip(values) {
            let (row, col) = (row as usize, col as usize);
            require!(
                row < shape.0 && col < shape.1,
                Data,
                "an entry lies outside the {} × {} matrix",
                shape.0,
                shape.1
            );
            coo_builder.push(row, col, value)?;
        }
        coo_builder.into_builder(shape.0, shape.1)?
    } else {
        require!(
            format == "csr" || format == "csc",
            Data,
            "SciPy's format {} is not read; save the matrix after `.tocsr()`",
            quote(&format)
        );
        let indptr = read_indices(archive, "indptr")?;
        let indices = read_indices(archive, "indices")?;
        CompressedArrays { shape, is_csr: format == "csr", indptr, indices, values }.into_builder()?
    };
    Ok(builder.with_note(format!("SciPy sparse matrix ({format})")))
}

/// Reads the sparse matrix, or else the array that `options.layer` names or the only one with two or more axes.
/// `members` are the file names in the archive.
pub fn read(mut archive: Archive, members: &[String], options: &Options) -> Result<DatasetBuilder> {
    let names: Vec<_> = members.iter().filter_map(|name| name.strip_suffix(".npy")).collect();
    if ["format", "shape", "data"].iter().all(|part| names.contains(part)) {
        return read_sparse(&mut archive, options);
    }
    let mut is_matrix = |name: &&str| {
        let header = open_member(&mut archive, name).and_then(|mut bytes| npy::read_header(&mut bytes));
        header.is_ok_and(|header| header.shape().len() > 1)
    };
    let matrices: Vec<_> = names.iter().copied().filter(|name| names.len() == 1 || is_matrix(name)).collect();
    let name = matrices[select_by_name(&matrices, options.layer.as_deref(), "layer")?];
    // A compressed array may exceed the available memory, and finding that out by reading it is slow.
    let header = npy::read_header(&mut open_member(&mut archive, name)?)?;
    let cells = header.shape().iter().rev().take(2).map(|size| u128::from(*size)).product();
    limits::check_available_memory(limits::check_declared_size(cells)? * size_of::<f64>())?;
    let mut builder =
        npy::read(open_member(&mut archive, name)?)?.with_note(format!("named {}", quote(name)));
    let others: Vec<_> = names.iter().filter(|other| **other != name).collect();
    if !others.is_empty() {
        builder.push_exclusion_note(format!("other arrays left out: {}", format_list(&others)));
    }
    Ok(builder)
}
