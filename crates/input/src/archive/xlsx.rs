//! Opens an Excel workbook and selects the sheet whose typed cells are read as a table.

use super::cells::{self, Workbook, convert_workbook_error};
use super::{Archive, convert_zip_error};
use crate::builder::DatasetBuilder;
use crate::delimited::RecordReader;
use crate::drop_filter::DropFilter;
use crate::quoting::{format_list, quote, sanitize, select_by_name};
use crate::stream::MAX_EXPANSION;
use crate::{Options, delimited};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use nmf_core::{Result, require};
use quick_xml::events::Event;
use std::io::{self, BufReader, Read, Write};

/// The maximum size of the decompressed workbook.
const MAX_BYTES: usize = 512 << 20;
/// The maximum size of a part that calamine buffers, such as the shared strings. Any workbook may expand this far.
const MAX_PART_BYTES: u64 = 64 << 20;

/// A sink that records whether the bytes written to it contain the name of the XML element for merged ranges.
#[derive(Default)]
struct MergedRangeDetector {
    /// The end of the bytes so far, in case the name spans two writes.
    tail: Vec<u8>,
    is_detected: bool,
}

impl Write for MergedRangeDetector {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const ELEMENT_NAME: &[u8] = b"mergeCells";
        self.tail.extend_from_slice(bytes);
        self.is_detected |= memchr::memmem::find(&self.tail, ELEMENT_NAME).is_some();
        self.tail.drain(..self.tail.len().saturating_sub(ELEMENT_NAME.len()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Checks that each part (archive member) decompresses to its declared size, within the limits, before calamine buffers
/// any. The tuple holds the sizes of the whole archive, in bytes. The decompressed bytes are written to `sink`.
fn check_part_sizes(
    archive: &mut Archive,
    (compressed_size, decompressed_size): (u64, u128),
    sink: &mut impl Write,
) -> Result<()> {
    let limit = (MAX_PART_BYTES + MAX_EXPANSION * compressed_size).min(MAX_BYTES as u64);
    require!(
        decompressed_size <= limit.into(),
        TooLarge,
        "the workbook expands to {decompressed_size} bytes, which exceeds its limit of {limit}"
    );
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(convert_zip_error)?;
        let size = part.size();
        let name = part.name().map_err(convert_zip_error)?.into_owned();
        let is_buffered =
            !name.contains("worksheets/") && (name.ends_with(".xml") || name.ends_with(".rels"));
        require!(
            !is_buffered || size <= MAX_PART_BYTES,
            TooLarge,
            "{} exceeds the limit of {MAX_PART_BYTES} bytes",
            quote(&name)
        );
        let actual_size = io::copy(&mut part.take(size + 1), sink).map_err(convert_zip_error)?;
        require!(
            actual_size == size,
            Data,
            "the zip archive is damaged: {} does not have its declared size of {size} bytes",
            quote(&name)
        );
    }
    Ok(())
}

/// Whether the workbook sets `fullCalcOnLoad`, which calamine does not expose.
fn is_recalculated_on_load(archive: &mut Archive, workbook_part: &str) -> Result<bool> {
    let part = archive.by_name(workbook_part).map_err(convert_zip_error)?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(convert_workbook_error)? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == "calcPr" => {
                let attribute =
                    element.try_get_attribute("fullCalcOnLoad").map_err(convert_workbook_error)?;
                return Ok(attribute.is_some_and(|attribute| matches!(&*attribute.value, "1" | "true")));
            }
            Event::Eof => return Ok(false),
            _ => buffer.clear(),
        }
    }
}

/// Whether `sheet` has a numeric cell.
fn has_numbers(workbook: &mut Workbook, sheet: &str) -> Result<bool> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(convert_workbook_error)?;
    while let Some(cell) = cells.next_cell().map_err(convert_workbook_error)? {
        if matches!(cell.get_value(), DataRef::Int(_) | DataRef::Float(_)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns `(selected_name, other_names)`. Selects the sheet `requested` by name or one-based number, or else the only
/// sheet, or the only visible one with numbers. Any other case is an error.
fn select_sheet(workbook: &mut Workbook, requested: Option<&str>) -> Result<(String, Vec<String>)> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (mut names, visible): (Vec<_>, Vec<_>) =
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).unzip();
    let mut candidates = Vec::new();
    for (name, visible) in names.iter().zip(visible).filter(|_| requested.is_none() && names.len() > 1) {
        if visible && has_numbers(workbook, name)? {
            candidates.push(name.as_str());
        }
    }
    if candidates.is_empty() {
        candidates.extend(names.iter().map(String::as_str));
    }
    let numbered = requested
        .filter(|requested| !candidates.contains(requested))
        .and_then(|requested| requested.parse::<usize>().ok());
    let numbered = numbered.and_then(|number| candidates.get(number.checked_sub(1)?).copied());
    let selected = candidates[select_by_name(&candidates, numbered.or(requested), "sheet")?].to_owned();
    names.retain(|name| *name != selected);
    Ok((selected, names))
}

/// If `sheet` has no numeric cell, returns text to append to an error, which names the first of `others` that has one.
/// `None` if there is no such sheet, or if `sheet` cannot be read.
fn suggest_other_sheet(workbook: &mut Workbook, sheet: &str, others: &[String]) -> Option<String> {
    if others.is_empty() || has_numbers(workbook, sheet).ok()? {
        return None;
    }
    let other = others.iter().find(|other| has_numbers(workbook, other).unwrap_or(false))?;
    Some(format!("; another sheet has numeric cells, and is read with ⟦sheet {}⟧", sanitize(other)))
}

/// Reads the selected sheet as a table. `workbook_part` is the path of `workbook.xml` in the archive, and `sizes` is
/// the archive's `(compressed, decompressed)` size in bytes. With `is_exact`, a wide table is also parsed as rationals.
pub fn read(
    mut archive: Archive,
    workbook_part: &str,
    sizes: (u64, u128),
    options: &Options,
    drop_filter: &DropFilter,
    is_exact: bool,
) -> Result<DatasetBuilder> {
    let mut detector = MergedRangeDetector::default();
    check_part_sizes(&mut archive, sizes, &mut detector)?;
    let is_recalculated = is_recalculated_on_load(&mut archive, workbook_part)?;
    let mut workbook = Xlsx::new(archive.into_inner()).map_err(convert_workbook_error)?;
    let (sheet, others) = select_sheet(&mut workbook, options.sheet.as_deref())?;
    let name = format!("sheet {}", quote(&sheet));
    // calamine parses the whole sheet a second time to list its merged ranges, which most workbooks do not have.
    let merged_ranges =
        if detector.is_detected { workbook.merge_cells_by_sheet_name(&sheet) } else { Ok(Vec::new()) };
    let mut builder = merged_ranges
        .map_err(convert_workbook_error)
        .and_then(|ranges| cells::read_rows(&mut workbook, &sheet, &ranges, is_recalculated))
        .and_then(|rows| delimited::read(RecordReader::Sheet(&rows), options, drop_filter, is_exact))
        .map_err(|error| {
            let advice = suggest_other_sheet(&mut workbook, &sheet, &others).unwrap_or_default();
            error.with_context(format_args!("{name}: "), advice)
        })?;
    builder.reading.insert(0, format!("Excel {name}"));
    builder.reading.extend((!others.is_empty()).then(|| format!("other sheets: {}", format_list(&others))));
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_ranges_are_detected_across_writes() {
        for (xml, expected) in [("</sheetData><mergeCells count=\"1\">", true), ("<v>merge Cells</v>", false)]
        {
            let mut detector = MergedRangeDetector::default();
            xml.as_bytes().chunks(3).for_each(|chunk| detector.write_all(chunk).unwrap());
            assert_eq!(detector.is_detected, expected, "{xml}");
        }
    }
}
