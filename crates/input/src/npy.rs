//! Reads NumPy's `.npy`: one matrix, or repeats along the first of three axes.

use crate::builder::DatasetBuilder;
use crate::entries::is_count;
use crate::stream::convert_io_error;
use crate::{entries, limits};
use ndarray::Array2;
use nmf_core::{Error, Result, require};
use nmf_numeric::matrix::Matrix;
use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

/// NumPy's own limit on a header.
const MAX_HEADER_BYTES: usize = 10_000;

/// Converts an I/O error. An unexpected end of file is reported as truncation, with `describe_expected()`.
fn convert_read_error(error: io::Error, describe_expected: impl FnOnce() -> String) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => {
            Error::data(format!("truncated .npy file: expected {}", describe_expected()))
        }
        _ => convert_io_error(error),
    }
}

/// Reads the header. npyz allocates the declared length and parses any nesting, so both are checked first.
pub fn read_header(bytes: &mut impl Read) -> Result<NpyHeader> {
    let convert_error = |error| convert_read_error(error, || "a complete header".into());
    let mut header = vec![0; 12];
    bytes.read_exact(&mut header).map_err(convert_error)?;
    let start = if header[6] == 1 { 10 } else { 12 };
    let length = header[8..start].iter().rev().fold(0, |length, byte| length << 8 | usize::from(*byte));
    require!(
        (2..=MAX_HEADER_BYTES).contains(&length),
        Data,
        "invalid .npy header length: {length} bytes, expected 2 to {MAX_HEADER_BYTES}"
    );
    header.resize(start + length, 0);
    bytes.read_exact(&mut header[12..]).map_err(convert_error)?;
    let brackets = header[start..].iter().filter(|byte| b"([{".contains(byte)).count();
    require!(brackets <= 3, Data, "the array holds records; save a plain array of numbers");
    NpyHeader::from_reader(&header[..])
        .map_err(|_| Error::data("the .npy header is damaged, or the array holds no plain numbers"))
}

/// Calls `visit` with each element as a float, in storage order.
fn for_each_element(
    header: NpyHeader,
    bytes: &mut impl Read,
    mut visit: impl FnMut(f64) -> Result<()>,
) -> Result<()> {
    let descriptor = header.dtype().descr();
    let unsupported = || {
        Error::data(format!(
            "the array's type is {descriptor}, not booleans or real numbers of up to 64 bits"
        ))
    };
    let DType::Plain(kind) = header.dtype() else { return Err(unsupported()) };
    let shape = header.shape().to_vec();
    let convert_error =
        |error| convert_read_error(error, || format!("{} elements", shape.iter().product::<u64>()));
    let file = NpyFile::with_header(header, bytes);
    macro_rules! read_as {
        ($stored:ty $(as $through:ty)?) => { read_as!($stored, |value| value $(as $through)? as f64) };
        ($stored:ty, $float:expr) => {
            file.data::<$stored>()
                .map_err(|_| unsupported())?
                .try_for_each(|value| visit(value.map($float).map_err(convert_error)?))
        };
    }
    match (kind.type_char(), kind.size_field()) {
        (TypeChar::Bool, 1) => read_as!(bool as u8),
        (TypeChar::Int, 1) => read_as!(i8),
        (TypeChar::Int, 2) => read_as!(i16),
        (TypeChar::Int, 4) => read_as!(i32),
        (TypeChar::Int, 8) => read_as!(i64),
        (TypeChar::Uint, 1) => read_as!(u8),
        (TypeChar::Uint, 2) => read_as!(u16),
        (TypeChar::Uint, 4) => read_as!(u32),
        (TypeChar::Uint, 8) => read_as!(u64),
        (TypeChar::Float, 2) => read_as!(npyz::half::f16, f64::from),
        (TypeChar::Float, 4) => read_as!(f32),
        (TypeChar::Float, 8) => read_as!(f64),
        _ => Err(unsupported()),
    }
}

/// Returns an error if any byte is left in `bytes`.
fn check_end_of_file(mut bytes: impl BufRead) -> Result<()> {
    require!(bytes.fill_buf().map_err(convert_io_error)?.is_empty(), Data, "more data follows the array");
    Ok(())
}

/// Reads an array of any shape as a flat list in storage order, applying `convert` to each element.
pub fn read_elements<T>(bytes: impl Read, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
    let mut bytes = BufReader::with_capacity(1 << 16, bytes);
    let mut elements = Vec::new();
    let header = read_header(&mut bytes)?;
    limits::check_declared_size(
        header.shape().iter().fold(1, |count, size| count.saturating_mul(u128::from(*size))),
    )?;
    for_each_element(header, &mut bytes, |value| limits::try_push(&mut elements, convert(value)))?;
    check_end_of_file(bytes).map(|()| elements)
}

/// Reads a 2-D array, or sums a 3-D array over its first axis while streaming it.
pub fn read(bytes: impl Read) -> Result<DatasetBuilder> {
    let mut bytes = BufReader::with_capacity(1 << 16, bytes);
    let header = read_header(&mut bytes)?;
    let (n, rows, cols) = match *header.shape() {
        [rows, cols] => (1, rows as usize, cols as usize),
        [n, rows, cols] => (n as usize, rows as usize, cols as usize),
        ref shape => {
            return Err(Error::data(format!(
                "the array's shape is {shape:?}; it needs 2 axes, or 3 for repeats"
            )));
        }
    };
    let size = limits::check_declared_size(rows as u128 * cols as u128)?;
    limits::check_shape(rows, cols)?;
    limits::check_declared_size(n as u128 * size as u128)?;
    require!(n > 0, Data, "the array holds no matrix: its first axis is empty");

    let is_fortran_order = header.order() == Order::Fortran;
    let description = format!("NumPy array of type {}", header.dtype().descr());
    let describe = |repeat: usize, cell: usize, value: f64| {
        let (row, col) =
            if is_fortran_order { (cell % rows, cell / rows) } else { (cell / cols, cell % cols) };
        format!("repeat {}, row {}, column {} holds {value:?}", repeat + 1, row + 1, col + 1)
    };
    let mut sum = Vec::new();
    let mut non_count = None;
    // The faster and the slower of the two indices `repeat` and `cell`.
    let (mut inner, mut outer) = (0, 0);
    // A sum would hide an invalid entry, so repeats are checked one by one.
    let add_repeat = |value: f64| {
        let (repeat, cell) = if is_fortran_order { (inner, outer) } else { (outer, inner) };
        if let Some(value_error) = entries::find_value_error(value) {
            return Err(Error::data(format!("{}, which {value_error}", describe(repeat, cell, value))));
        }
        if non_count.is_none() && !is_count(value) && !value.is_nan() {
            non_count = Some(describe(repeat, cell, value));
        }
        match sum.get_mut(cell) {
            Some(sum) => *sum += value,
            None => limits::try_push(&mut sum, value)?,
        }
        inner += 1;
        if inner == if is_fortran_order { n } else { size } {
            (inner, outer) = (0, outer + 1);
        }
        Ok(())
    };
    match n {
        1 => for_each_element(header, &mut bytes, |value| limits::try_push(&mut sum, value))?,
        _ => for_each_element(header, &mut bytes, add_repeat)?,
    }
    check_end_of_file(bytes)?;

    let matrix = if is_fortran_order {
        entries::from_column_major(rows, cols, sum)?
    } else {
        Matrix::Dense(Array2::from_shape_vec((rows, cols), sum).expect("all entries were read"))
    };
    let builder = DatasetBuilder { n, summed_non_count: non_count, ..matrix.into() }.with_note(description);
    Ok(if n > 1 { builder.with_note("repeats along the first axis") } else { builder })
}
