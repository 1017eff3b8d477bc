//! The records of a table: lines of delimited text, or rows of a sheet.

use super::fast_path;
use super::fields::{Field, SPACES, TextFields};
use super::sheet::{CellFields, CellValue, SheetCell, SheetRow, format_column_letters};
use crate::lines::LineReader;
use nmf_core::{Result, require_parameter};

/// A source of table lines.
pub enum RecordReader<'a> {
    Text(LineReader),
    Sheet(&'a [SheetRow]),
}

impl RecordReader<'_> {
    /// Skips `count` lines, and rejects a count past the end of the file.
    pub fn skip_lines(&mut self, count: usize) -> Result<()> {
        let mut is_exhausted = false;
        match self {
            Self::Text(lines) => {
                for _ in 0..count {
                    is_exhausted = lines.next_line()?.is_none();
                    if is_exhausted {
                        break;
                    }
                }
            }
            Self::Sheet(rows) => {
                *rows = &rows[rows.partition_point(|row| row.number <= count)..];
                is_exhausted = count > 0 && rows.is_empty();
            }
        }
        require_parameter!(!is_exhausted, "skip" = count, "passes the end of the file");
        Ok(())
    }

    /// Reads the next line; `None` at the end.
    #[inline]
    pub fn read_line(&mut self) -> Result<Option<TableLine<'_>>> {
        Ok(match self {
            Self::Text(lines) => lines
                .next_record()?
                .map(|line| TableLine { number: line.number, content: LineContent::Text(line.text) }),
            Self::Sheet(rows) => rows.split_off_first().map(TableLine::from),
        })
    }
}

/// An owned [`TableLine`].
pub enum OwnedLine {
    Text { number: usize, text: Vec<u8> },
    Cells(SheetRow),
}

impl OwnedLine {
    pub fn as_line(&self) -> TableLine<'_> {
        match self {
            Self::Text { number, text } => TableLine { number: *number, content: LineContent::Text(text) },
            Self::Cells(row) => row.into(),
        }
    }

    /// The approximate size, which bounds the sample.
    pub fn count_bytes(&self) -> usize {
        match self {
            Self::Text { text, .. } => text.len(),
            Self::Cells(row) => row.cells.len() * size_of::<f64>(),
        }
    }
}

#[derive(Clone, Copy)]
enum LineContent<'a> {
    Text(&'a [u8]),
    Cells(&'a SheetRow),
}

/// A line of text or a row of a sheet, not yet split into fields.
#[derive(Clone, Copy)]
pub struct TableLine<'a> {
    /// One-based.
    pub number: usize,
    content: LineContent<'a>,
}

impl<'a> From<&'a SheetRow> for TableLine<'a> {
    fn from(row: &'a SheetRow) -> Self {
        Self { number: row.number, content: LineContent::Cells(row) }
    }
}

impl<'a> TableLine<'a> {
    pub fn to_owned_line(self) -> OwnedLine {
        match self.content {
            LineContent::Text(text) => OwnedLine::Text { number: self.number, text: text.into() },
            LineContent::Cells(row) => OwnedLine::Cells(row.clone()),
        }
    }

    /// The bytes of a text line; `None` for a row of a sheet.
    pub fn as_text(self) -> Option<&'a [u8]> {
        if let LineContent::Text(text) = self.content { Some(text) } else { None }
    }

    /// The whole of a text line, or the text in a sheet row's first used column (empty if there is none). Its first
    /// byte shows whether the line may be a comment.
    #[inline]
    pub fn get_leading_text(self) -> &'a [u8] {
        match self.content {
            LineContent::Text(text) => text,
            LineContent::Cells(row) => match row.cells.first() {
                Some(SheetCell { column, value: CellValue::Text(text), .. })
                    if *column == row.columns.start =>
                {
                    text.as_bytes()
                }
                _ => &[],
            },
        }
    }

    /// Removes surrounding whitespace if whitespace is the `delimiter`.
    #[inline]
    pub fn trim_padding(self, delimiter: u8) -> Self {
        match self.content {
            LineContent::Text(text) if delimiter == SPACES => {
                Self { content: LineContent::Text(text.trim_ascii()), ..self }
            }
            _ => self,
        }
    }

    /// Iterates over the fields. A row of a sheet is already split, and ignores `delimiter`.
    #[inline]
    pub fn split_fields(self, delimiter: u8) -> LineFields<'a> {
        match self.content {
            LineContent::Text(text) => LineFields::Text(TextFields::new(text, delimiter)),
            LineContent::Cells(row) => LineFields::Cells(CellFields::new(row)),
        }
    }

    /// Formats a zero-based field index as the user sees its column: `3` in text, `C` in a sheet.
    pub fn format_column(self, index: usize) -> String {
        match self.content {
            LineContent::Text(_) => (index + 1).to_string(),
            LineContent::Cells(row) => format_column_letters(row.columns.start as usize + index),
        }
    }

    /// Formats the location of a field: `line 7, column 3` in text, `cell C7` in a sheet.
    pub fn format_location(self, index: usize) -> String {
        let column = self.format_column(index);
        match self.content {
            LineContent::Text(_) => format!("line {}, column {column}", self.number),
            LineContent::Cells(_) => format!("cell {column}{}", self.number),
        }
    }
}

/// An iterator over the fields of a [`TableLine`].
#[derive(Clone)]
pub enum LineFields<'a> {
    Text(TextFields<'a>),
    Cells(CellFields<'a>),
}

impl LineFields<'_> {
    /// Moves leading fields that are plain non-negative numbers to `values`, until `values.len()` is `end`. Text with a
    /// decimal point is taken only with `accepts_points`.
    #[inline]
    pub fn take_numbers(&mut self, values: &mut Vec<f64>, end: usize, accepts_points: bool) {
        match self {
            Self::Text(fields) => fast_path::take_numbers(fields, values, end, accepts_points),
            Self::Cells(fields) => fields.take_numbers(values, end),
        }
    }
}

impl<'a> Iterator for LineFields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        match self {
            Self::Text(fields) => fields.next(),
            Self::Cells(fields) => fields.next(),
        }
    }
}
