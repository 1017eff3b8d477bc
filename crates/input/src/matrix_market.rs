//! Reads Matrix Market files (Boisvert, Pozo and Remington 1996), in coordinate or array format.

use crate::builder::DatasetBuilder;
use crate::lines::{LineReader, TextLine, check_lines_without_data, parse_leading_number};
use crate::quoting::quote;
use crate::sparse::CooBuilder;
use crate::{Options, entries, limits};
use ndarray::Array2;
use nmf_core::{Error, Result, require};
use nmf_numeric::matrix::Matrix;

/// The contents of the banner and of the size line.
struct MatrixMarketHeader {
    is_coordinate: bool,
    /// Entries have no value, and mean 1.
    is_pattern: bool,
    is_symmetric: bool,
    rows: usize,
    cols: usize,
    /// The number of entry lines that follow.
    entry_count: usize,
}

/// Whether `line` is blank or starts with `%`, ignoring leading whitespace.
fn is_comment(line: TextLine) -> bool {
    matches!(line.text.trim_ascii_start().first(), None | Some(b'%'))
}

/// Up to six tokens, in lower case, of the next line that `skip` does not match. The end of the file is an error.
fn read_tokens(lines: &mut LineReader, skip: fn(TextLine) -> bool) -> Result<Vec<String>> {
    while let Some(line) = lines.next_line()? {
        check_lines_without_data(0, line.number)?;
        if !skip(line) {
            let text = String::from_utf8_lossy(line.text).to_lowercase();
            return Ok(text.split_whitespace().take(6).map(Into::into).collect());
        }
    }
    Err(Error::data("the file ends before the line that gives the matrix's size"))
}

/// Parses the banner and the size line. Also returns a note that describes the format.
fn read_header(lines: &mut LineReader) -> Result<(MatrixMarketHeader, String)> {
    let banner = read_tokens(lines, |line| line.text.trim_ascii().is_empty())?;
    let banner: Vec<_> = banner.iter().skip(1).map(String::as_str).collect();
    let (is_coordinate, is_pattern, is_symmetric) = match banner[..] {
        [
            "matrix",
            format @ ("coordinate" | "array"),
            field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] if (format, field) != ("array", "pattern") => {
            (format == "coordinate", field == "pattern", symmetry == "symmetric")
        }
        _ => {
            return Err(Error::data(format!(
                "unsupported banner {}: expected `matrix`, then `coordinate` or `array`, then `real`, `integer` or \
                 `pattern`, then `general` or `symmetric`",
                quote(banner.join(" "))
            )));
        }
    };
    let tokens = read_tokens(lines, is_comment)?;
    let sizes: Vec<usize> =
        tokens.iter().map(|token| token.parse().ok()).collect::<Option<_>>().unwrap_or_default();
    let expected = if is_coordinate { "rows, columns and entries" } else { "rows and columns" };
    let size_line = quote(tokens.join(" "));
    require!(
        sizes.len() == 2 + usize::from(is_coordinate),
        Data,
        "invalid size line {size_line}: expected the numbers of {expected}"
    );
    let (rows, cols) = (sizes[0], sizes[1]);
    let declared_count = limits::check_declared_size(
        sizes.get(2).map_or(rows as u128 * cols as u128, |count| *count as u128),
    )?;
    limits::check_shape(rows, cols)?;
    require!(!is_symmetric || rows == cols, Data, "a symmetric matrix cannot be {rows} × {cols}");
    let entry_count = if is_symmetric && !is_coordinate { rows * (rows + 1) / 2 } else { declared_count };
    let description = format!("Matrix Market ({})", banner[1..].join(" "));
    Ok((MatrixMarketHeader { is_coordinate, is_pattern, is_symmetric, rows, cols, entry_count }, description))
}

/// Fills `numbers` from `text`, reading `NA` as NaN; `None` unless `text` holds exactly `numbers.len()` numbers.
#[inline]
fn parse_numbers(mut text: &[u8], numbers: &mut [f64]) -> Option<()> {
    for number in numbers {
        text = text.trim_ascii_start();
        let (value, length) =
            parse_leading_number(text).or_else(|| text.starts_with(b"NA").then_some((f64::NAN, 2)))?;
        (*number, text) = (value, &text[length..]);
        text.first().is_none_or(u8::is_ascii_whitespace).then_some(())?;
    }
    text.trim_ascii_start().is_empty().then_some(())
}

/// Calls `visit([row, column, value])` for each entry line, with one-based indices that are not yet checked. In array
/// format, only the value is meaningful. Rejects an invalid value, and an entry count other than the header's.
fn read_body(
    mut lines: LineReader,
    header: &MatrixMarketHeader,
    mut visit: impl FnMut([f64; 3]) -> Result<()>,
) -> Result<()> {
    let (field_range, expected) = match header {
        MatrixMarketHeader { is_coordinate: false, .. } => (2..3, "one number"),
        MatrixMarketHeader { is_pattern: true, .. } => (0..2, "a row and a column"),
        _ => (0..3, "a row, a column and a value"),
    };
    let declared_count = header.entry_count;
    let mut count = 0;
    let mut last_data_line = 0;
    while let Some(line) = lines.next_line()? {
        if is_comment(line) {
            check_lines_without_data(last_data_line, line.number)?;
            continue;
        }
        last_data_line = line.number;
        let format_context = || format!("line {}: the entry {} ", line.number, quote(line.text.trim_ascii()));
        let build_error = |cause: &str| Error::data(format_context() + cause);
        let mut numbers = [1.0; 3];
        parse_numbers(line.text, &mut numbers[field_range.clone()])
            .ok_or_else(|| build_error(&format!("is not {expected}")))?;
        if let Some(value_error) = entries::find_value_error(numbers[2]) {
            return Err(build_error(&value_error.to_string()));
        }
        count += 1;
        if count > declared_count {
            return Err(build_error(&format!("exceeds the {declared_count} that the header declares")));
        }
        visit(numbers).map_err(|error| error.with_context(format_context(), ""))?;
    }
    require!(
        count == declared_count,
        Data,
        "the header declares {declared_count} entries, but the file ends after {count}"
    );
    Ok(())
}

/// Reads coordinate format into a sparse matrix, mirroring the triangle of a symmetric one.
fn read_coordinates(
    lines: LineReader,
    header: &MatrixMarketHeader,
    options: &Options,
) -> Result<DatasetBuilder> {
    let &MatrixMarketHeader { rows, cols, is_symmetric, .. } = header;
    let to_index = |number: f64, size: usize| {
        let index = number as u32 as usize;
        (index as f64 == number && (1..=size).contains(&index)).then(|| index - 1)
    };
    let mut coo_builder = CooBuilder::new(options);
    let mut below_diagonal = None;
    read_body(lines, header, |[row, col, value]| {
        let Some((row, col)) = to_index(row, rows).zip(to_index(col, cols)) else {
            return Err(Error::data(format!(
                "lies outside the {rows} × {cols} matrix; indices count from 1"
            )));
        };
        if is_symmetric && row != col {
            let is_same_triangle = *below_diagonal.get_or_insert(row > col) == (row > col);
            require!(
                is_same_triangle,
                Data,
                "is across the diagonal from earlier ones; a symmetric file holds one triangle"
            );
            coo_builder.push(col, row, value)?;
        }
        coo_builder.push(row, col, value)
    })?;
    coo_builder.into_builder(rows, cols)
}

/// Reads array format, which is column-major, into a dense matrix.
fn read_array(lines: LineReader, header: &MatrixMarketHeader) -> Result<Matrix> {
    let mut values = Vec::new();
    read_body(lines, header, |[.., value]| limits::try_push(&mut values, value))?;
    if !header.is_symmetric {
        return entries::from_column_major(header.rows, header.cols, values);
    }
    // The file holds the lower triangle, column by column.
    let size = header.rows;
    Ok(Matrix::Dense(Array2::from_shape_fn((size, size), |(row, col)| {
        let (low, high) = (row.min(col), row.max(col));
        values[low * size - low * (low + 1) / 2 + high]
    })))
}

/// Reads a Matrix Market file from its banner on.
pub fn read(mut lines: LineReader, options: &Options) -> Result<DatasetBuilder> {
    let (header, description) = read_header(&mut lines)?;
    let mut builder = if header.is_coordinate {
        read_coordinates(lines, &header, options)?
    } else {
        read_array(lines, &header)?.into()
    };
    builder.reading.insert(0, description);
    Ok(builder)
}
