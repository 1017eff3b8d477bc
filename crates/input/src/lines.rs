//! Splits a stream into lines without copying them. A line ends with LF, CRLF or CR.

use crate::stream::{ByteStream, convert_io_error};
use nmf_core::{Error, Result, require};
use std::io::Read;

const BLOCK_BYTES: usize = 1 << 17;
const MAX_LINE_BYTES: usize = 64 << 20;
/// Bounds a stream of blank lines or comments, which the limit on entries would not.
const MAX_LINES: usize = 1_000_000_000;
/// The maximum number of consecutive lines without data. A spreadsheet may save a million empty ones.
const MAX_LINES_WITHOUT_DATA: usize = 5_000_000;
/// The maximum number of line breaks inside the quotes of one record.
const MAX_QUOTED_BREAKS: usize = 100;

/// A line without its terminator.
#[derive(Clone, Copy)]
pub struct TextLine<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a [u8],
}

/// Reads a stream in blocks, and returns lines that borrow its buffer.
pub struct LineReader {
    stream: ByteStream,
    buffer: Vec<u8>,
    /// Where the next line starts in the buffer.
    start: usize,
    consumed_line_count: usize,
}

/// Whether `text` ends inside a quoted field. A quote opens a field only at the start of `text` or after a possible
/// delimiter. Always false if `text` starts with `#`.
fn ends_inside_quotes(text: &[u8]) -> bool {
    let mut is_inside = false;
    let mut closed_at = usize::MAX - 1;
    for offset in memchr::memchr_iter(b'"', text) {
        if is_inside {
            is_inside = false;
            closed_at = offset;
        } else {
            is_inside = offset == 0 || offset == closed_at + 1 || b",;\t| ".contains(&text[offset - 1]);
        }
    }
    is_inside && !text.starts_with(b"#")
}

impl LineReader {
    pub fn new(stream: ByteStream) -> Self {
        Self { stream, buffer: Vec::new(), start: 0, consumed_line_count: 0 }
    }

    /// Discards the consumed bytes and reads another block. Returns false at the end of the stream.
    fn fill_buffer(&mut self) -> Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let line = self.consumed_line_count + 1;
        let limit = MAX_LINE_BYTES >> 20;
        require!(
            self.buffer.len() <= MAX_LINE_BYTES,
            TooLarge,
            "line {line} is longer than the limit of {limit} MB"
        );
        let mut block = self.stream.by_ref().take(BLOCK_BYTES as u64);
        Ok(block.read_to_end(&mut self.buffer).map_err(convert_io_error)? > 0)
    }

    /// The offset and length of the first line terminator at least `from` bytes into the line. The length
    /// is 0 at the end of the stream.
    #[inline]
    fn find_line_end(&mut self, mut from: usize) -> Result<(usize, usize)> {
        loop {
            let rest = &self.buffer[self.start..];
            let terminator = memchr::memchr2(b'\n', b'\r', &rest[from..]).map(|offset| from + offset);
            match terminator {
                Some(offset) if offset + 1 < rest.len() => {
                    return Ok((offset, 1 + usize::from(rest[offset..offset + 2] == *b"\r\n")));
                }
                _ => from = terminator.unwrap_or(rest.len()),
            }
            if !self.fill_buffer()? {
                return Ok((from, usize::from(terminator.is_some())));
            }
        }
    }

    /// Returns the next `length` bytes as a line, advances past them and the terminator, and adds `line_count` to the
    /// line number. `None` at the end of the stream, where both lengths are 0.
    #[inline]
    fn consume_line(
        &mut self,
        (length, terminator_length): (usize, usize),
        line_count: usize,
    ) -> Result<Option<TextLine<'_>>> {
        require!(
            self.consumed_line_count < MAX_LINES,
            TooLarge,
            "the file exceeds the limit of {MAX_LINES} lines"
        );
        let line =
            TextLine { number: self.consumed_line_count + 1, text: &self.buffer[self.start..][..length] };
        self.start += length + terminator_length;
        self.consumed_line_count += line_count;
        Ok((length + terminator_length > 0).then_some(line))
    }

    /// Reads the next line; `None` at the end of the stream.
    #[inline]
    pub fn next_line(&mut self) -> Result<Option<TextLine<'_>>> {
        let end = self.find_line_end(0)?;
        self.consume_line(end, 1)
    }

    /// Reads the next CSV record, which spans several lines if a quoted field holds line breaks.
    pub fn next_record(&mut self) -> Result<Option<TextLine<'_>>> {
        let (mut length, mut terminator_length) = self.find_line_end(0)?;
        let mut line_count = 1;
        while ends_inside_quotes(&self.buffer[self.start..][..length]) {
            if terminator_length == 0 || line_count > MAX_QUOTED_BREAKS {
                return Err(Error::data(format!(
                    "line {} opens a quote that is not closed",
                    self.consumed_line_count + 1
                )));
            }
            (length, terminator_length) = self.find_line_end(length + terminator_length)?;
            line_count += 1;
        }
        self.consume_line((length, terminator_length), line_count)
    }
}

/// Returns an error if `line_number` is more than `MAX_LINES_WITHOUT_DATA` after `last_data_line`.
pub fn check_lines_without_data(last_data_line: usize, line_number: usize) -> Result<()> {
    let gap = line_number.saturating_sub(last_data_line);
    require!(
        gap <= MAX_LINES_WITHOUT_DATA,
        TooLarge,
        "the file exceeds the limit of {MAX_LINES_WITHOUT_DATA} lines in a row with no data"
    );
    Ok(())
}

/// Decodes `label` as UTF-8. The error names the line number `line`, and suggests the `encoding` option.
#[inline]
pub fn decode_utf8(label: &[u8], line: usize) -> Result<&str> {
    std::str::from_utf8(label).map_err(|_| {
        Error::ambiguous(
            format!("line {line} is not UTF-8"),
            "name its encoding, as in ⟦encoding windows-1252⟧",
        )
    })
}

/// Parses the number at the start of `text`, and returns it with its length in bytes; `None` if there is none. Integers
/// of up to 15 digits bypass the float parser.
#[inline(always)]
pub fn parse_leading_number(text: &[u8]) -> Option<(f64, usize)> {
    const EXACT_DIGITS: usize = 15;
    let mut integer = 0i64;
    let mut length = 0;
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        integer = integer.wrapping_mul(10).wrapping_add(i64::from(digit & 15));
        length += 1;
    }
    if (1..=EXACT_DIGITS).contains(&length) && !matches!(text.get(length), Some(b'.' | b'e' | b'E')) {
        return Some((integer as f64, length));
    }
    // Adding zero turns -0 into 0.
    fast_float2::parse_partial(text).ok().map(|(value, length): (f64, _)| (value + 0.0, length))
}
