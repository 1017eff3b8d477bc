//! Converts the cells and merged ranges of a worksheet to typed rows.

use crate::delimited::{CellValue, MergeDirection, SheetCell, SheetRow};
use crate::limits;
use crate::limits::MAX_ENTRIES;
use crate::quoting::sanitize;
use crate::stream::Seekable;
use calamine::{DataRef, Dimensions, ExcelDateTime, Xlsx};
use nmf_core::{Error, Result, require};

/// Shared strings and merged ranges let a small file describe far more cells and text than it stores.
const MAX_SHEET_BYTES: usize = 1 << 30;
/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

pub type Workbook = Xlsx<Box<dyn Seekable>>;

/// Wraps `error` in an `Error::Data` that reports the workbook as damaged.
pub fn convert_workbook_error(error: impl std::fmt::Display) -> Error {
    Error::data(format!("the workbook is damaged ({})", sanitize(&error.to_string())))
}

/// Formats milliseconds as `hh:mm:ss`, with a fraction if there is one. Hours may exceed 23.
fn format_time(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match milliseconds % 1000 {
        0 => time,
        fraction => format!("{time}.{fraction:03}"),
    }
}

/// Formats a duration or a time of day as `hh:mm:ss`, and a date as `yyyy-mm-dd` followed by its time unless that is
/// midnight. Excel stores all three as days; a value below 1 is a time of day.
fn format_date_time(value: &ExcelDateTime) -> String {
    const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
    let days = value.as_f64();
    if value.is_duration() || days < 1.0 {
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", format_time((days.abs() * MILLISECONDS_PER_DAY).round() as u64));
    }
    let (year, month, day, hour, minute, second, millisecond) = value.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
    match seconds * 1000 + u64::from(millisecond) {
        0 => date,
        milliseconds => format!("{date} {}", format_time(milliseconds)),
    }
}

/// Converts a calamine value to a number, or to trimmed text on one line; `None` for an empty or blank cell.
fn convert_value(value: &DataRef) -> Option<CellValue> {
    let convert_text = |text: &str| {
        let text = text.trim();
        (!text.is_empty()).then(|| CellValue::Text(text.replace(['\r', '\n'], " ").into()))
    };
    match value {
        DataRef::Empty => None,
        DataRef::Int(number) => Some(CellValue::Number(*number as f64)),
        // Adding zero turns -0 into 0.
        DataRef::Float(number) => Some(CellValue::Number(number + 0.0)),
        DataRef::Bool(flag) => convert_text(&flag.to_string()),
        DataRef::Error(error) => convert_text(&error.to_string()),
        DataRef::DateTime(value) => convert_text(&format_date_time(value)),
        DataRef::SharedString(text) => convert_text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => convert_text(text),
    }
}

/// Collects the non-empty cells of a sheet, within the size limit.
#[derive(Default)]
struct SheetBuilder {
    rows: Vec<SheetRow>,
    byte_count: usize,
}

impl SheetBuilder {
    /// Appends `cell` to `rows[row_index]`, and adds its size to `byte_count`. Fails above `MAX_SHEET_BYTES`.
    fn push_cell(&mut self, row_index: usize, cell: SheetCell) -> Result<()> {
        self.byte_count +=
            size_of::<SheetCell>() + if let CellValue::Text(text) = &cell.value { text.len() } else { 0 };
        require!(
            self.byte_count <= MAX_SHEET_BYTES,
            TooLarge,
            "the cells exceed the limit of {MAX_SHEET_BYTES} bytes; save the sheet as CSV"
        );
        limits::try_push(&mut self.rows[row_index].cells, cell)
    }

    /// Adds the cell at a zero-based position, which must follow the previous one in row-major order.
    fn append_cell(&mut self, (row, column): (u32, u32), value: CellValue) -> Result<()> {
        let number = row as usize + 1;
        let previous = self.rows.last().and_then(|last| Some((last.number, last.cells.last()?.column)));
        require!(
            previous < Some((number, column)) && row < MAX_ROWS && column < MAX_COLUMNS,
            Data,
            "the workbook is damaged (a cell in row {number} is out of order or out of range)"
        );
        if previous.is_none_or(|(previous_number, _)| previous_number < number) {
            self.rows.last_mut().into_iter().for_each(|last| last.cells.shrink_to_fit());
            limits::try_push(&mut self.rows, SheetRow { number, columns: 0..0, cells: Vec::new() })?;
        }
        self.push_cell(self.rows.len() - 1, SheetCell { column, value, merge: None })
    }

    /// The index in `rows` and the value of the top-left cell of the merged `range`. Returns `None` if that cell is
    /// empty or a title: text that is alone in its row and spans several columns.
    fn find_anchor(&self, range: &Dimensions) -> Option<(usize, CellValue)> {
        let index = self.rows.binary_search_by_key(&(range.start.0 as usize + 1), |row| row.number).ok()?;
        let cells = &self.rows[index].cells;
        let value = &cells[cells.binary_search_by_key(&range.start.1, |cell| cell.column).ok()?].value;
        let is_title = cells.len() == 1 && range.end.1 > range.start.1 && matches!(value, CellValue::Text(_));
        (!is_title).then(|| (index, value.clone()))
    }

    /// Repeats the top-left cell of each range, if `find_anchor` returns it, along the range's first row (in columns
    /// below `column_end`) and down its first column (in non-empty rows only). Cells with a value of their own keep it.
    fn fill_merged_ranges(&mut self, ranges: &[Dimensions], column_end: u32) -> Result<()> {
        let anchors: Vec<_> =
            ranges.iter().filter_map(|range| Some((range, self.find_anchor(range)?))).collect();
        for (range, (row_index, value)) in anchors {
            let repeat_value = |column, merge| SheetCell { column, value: value.clone(), merge: Some(merge) };
            for column in range.start.1 + 1..=range.end.1.min(column_end - 1) {
                self.push_cell(row_index, repeat_value(column, MergeDirection::Horizontal))?;
            }
            let row_end = self.rows.partition_point(|row| row.number <= range.end.0 as usize + 1);
            for index in row_index + 1..row_end {
                self.push_cell(index, repeat_value(range.start.1, MergeDirection::Vertical))?;
            }
        }
        // The sort is stable, so a covered cell that stores a value of its own keeps it.
        for row in &mut self.rows {
            row.cells.sort_by_key(|cell| cell.column);
            row.cells.dedup_by_key(|cell| cell.column);
        }
        Ok(())
    }
}

/// Reads the non-empty rows of `sheet`, and fills its `merged_ranges`. A formula with no stored value becomes
/// `CellValue::Uncomputed`. With `is_recalculated_on_load`, so does one that stores 0 or empty text, as XlsxWriter
/// writes a placeholder 0 for every formula.
pub fn read_rows(
    workbook: &mut Workbook,
    sheet: &str,
    merged_ranges: &[Dimensions],
    is_recalculated_on_load: bool,
) -> Result<Vec<SheetRow>> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(convert_workbook_error)?;
    let mut builder = SheetBuilder::default();
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(convert_workbook_error)? {
        let is_uncomputed = cell.formula.is_some()
            && match &cell.value {
                DataRef::Empty => true,
                DataRef::Float(number) => is_recalculated_on_load && *number == 0.0,
                DataRef::DateTime(value) => is_recalculated_on_load && value.as_f64() == 0.0,
                DataRef::String(text) => is_recalculated_on_load && text.is_empty(),
                _ => false,
            };
        if let Some(value) =
            is_uncomputed.then_some(CellValue::Uncomputed).or_else(|| convert_value(&cell.value))
        {
            builder.append_cell(cell.pos, value)?;
        }
    }
    let used_columns = || builder.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.column);
    let columns = used_columns().min().unwrap_or(0)..used_columns().max().map_or(0, |last| last + 1);
    require!(
        builder.rows.len().saturating_mul(columns.len()) <= MAX_ENTRIES,
        TooLarge,
        "the used range exceeds the limit of {MAX_ENTRIES} cells"
    );
    builder.fill_merged_ranges(merged_ranges, columns.end)?;
    builder.rows.iter_mut().for_each(|row| row.columns = columns.clone());
    Ok(builder.rows)
}
