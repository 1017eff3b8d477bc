//! The typed cells of a spreadsheet row, as fields of a table.

use super::fields::{Field, FieldOrigin, MergeDirection};
use std::ops::Range;
use std::rc::Rc;

/// The value of a non-empty cell.
#[derive(Clone)]
pub enum CellValue {
    Number(f64),
    Text(Rc<str>),
    /// A formula whose result the workbook does not store.
    Uncomputed,
}

/// A non-empty cell of a [`SheetRow`].
#[derive(Clone)]
pub struct SheetCell {
    /// Zero-based, in the sheet.
    pub column: u32,
    pub value: CellValue,
    /// Set if the cell repeats the value of the first cell of its merged range.
    pub merge: Option<MergeDirection>,
}

/// A non-empty row of a sheet.
#[derive(Clone)]
pub struct SheetRow {
    /// One-based, as the spreadsheet displays it.
    pub number: usize,
    /// The used columns of the whole sheet.
    pub columns: Range<u32>,
    /// The non-empty cells, in column order.
    pub cells: Vec<SheetCell>,
}

/// Formats a zero-based column index as letters: `A`, …, `Z`, `AA`.
pub fn format_column_letters(index: usize) -> String {
    let mut letters = (index / 26).checked_sub(1).map(format_column_letters).unwrap_or_default();
    letters.push(char::from(b'A' + (index % 26) as u8));
    letters
}

/// Yields one field for each used column of the sheet.
#[derive(Clone)]
pub struct CellFields<'a> {
    columns: Range<u32>,
    cells: &'a [SheetCell],
}

impl<'a> CellFields<'a> {
    pub fn new(row: &'a SheetRow) -> Self {
        Self { columns: row.columns.clone(), cells: &row.cells }
    }

    /// Moves leading unmerged cells that hold finite non-negative numbers to `values`, until `values.len()` is `end`.
    pub fn take_numbers(&mut self, values: &mut Vec<f64>, end: usize) {
        while values.len() < end
            && let [
                SheetCell { column, value: CellValue::Number(value @ 0.0..=f64::MAX), merge: None },
                rest @ ..,
            ] = self.cells
            && *column == self.columns.start
        {
            values.push(*value);
            self.cells = rest;
            self.columns.start += 1;
        }
    }
}

impl<'a> Iterator for CellFields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let column = self.columns.next()?;
        let Some((cell, rest)) = self.cells.split_first().filter(|(cell, _)| cell.column == column) else {
            return Some(Field::default());
        };
        self.cells = rest;
        let (text, origin) = match &cell.value {
            CellValue::Number(value) => {
                (value.to_string().into_bytes().into(), FieldOrigin::NumericCell(*value))
            }
            CellValue::Text(text) => (text.as_bytes().into(), FieldOrigin::TextCell),
            CellValue::Uncomputed => (b"=".into(), FieldOrigin::UncomputedCell),
        };
        Some(Field { text, origin, merge: cell.merge })
    }
}
