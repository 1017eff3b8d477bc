//! Decides which leading lines of a table are titles, and which are its header.

use super::headings;
use super::table::{SampleTable, count_kinds};
use crate::axis::ROWS;
use crate::delimited::numbers::FieldKind;
use crate::delimited::sample::SampleRow;
use crate::delimited::{MergeDirection, heuristics};
use crate::quoting::quote;
use crate::summaries::SummaryKind;
use crate::{Options, drop_filter};
use nmf_core::{Error, Result};
use std::collections::HashSet;

const MAX_HEADER_LINES: usize = 8;

/// Whether the line `above` the table is a header with no field over the row labels, as R's `write.table` saves it.
/// `width` is the number of columns in the file. Returns an ambiguity error if the line may also be a title.
pub fn is_short_header(
    above: &SampleRow,
    table: SampleTable,
    width: usize,
    label_count: usize,
) -> Result<bool> {
    let options = table.options;
    // Padded to full width, it may as well be a title, or a header that lacks its last label.
    let is_padded = above.field_count >= table.first_row().field_count;
    let fits = above.used_width + 1 == width && !(is_padded && above.used_width == 1);
    if !fits || options.header == Some(false) || options.label_columns == Some(0) {
        return Ok(false);
    }
    let is_explicit = options.header.is_some() || options.label_columns.is_some();
    if table.has_text_header(label_count.max(1)) || options.header.is_some() && above.used_width == 1 {
        return Ok(false);
    }
    let has_row_numbers =
        table.rows.len() > 2 && heuristics::is_consecutive_from(1.0, &table.collect_numbers(0));
    let is_unambiguous =
        is_explicit || !above.has_number() && !is_padded && (label_count > 0 || has_row_numbers);
    if !is_unambiguous {
        return Err(Error::ambiguous(
            format!("line {} is one field shorter than the next, which is ambiguous", above.line.number),
            format!(
                "give ⟦header yes⟧ ⟦label_columns 1⟧ if it holds column labels over labelled rows, \
                 or ⟦skip {}⟧ if it is a title",
                above.line.number
            ),
        ));
    }
    Ok(true)
}

/// Whether the first row of `table`, which is not mostly text, is a header. `label_count` is the number of row label
/// columns, and `value_columns` holds the indices of the data columns. Returns `true` only if the cell above the row
/// labels is empty; with `label_count` 0, one axis must also count from 0, or both from 1. Returns an ambiguity error
/// for any other sign of a header, such as text, dates, merged cells or label-like numbers.
pub fn is_numeric_header(table: SampleTable, label_count: usize, value_columns: &[usize]) -> Result<bool> {
    let top = table.first_row();
    let below = table.skip_rows(1);
    let line = top.line.number;
    let Some(next) = below.rows.first() else { return Ok(false) };
    let numbers =
        |row: &SampleRow| Vec::from_iter(value_columns.iter().map(|column| row.get_number(*column)));
    if table.has_blank_corner() && label_count == 0 {
        // pandas numbers unnamed rows and columns from 0, and R from 1.
        let axes = [numbers(top).into_iter().skip(1).collect(), below.collect_numbers(0)];
        let count_from = |first| {
            axes.each_ref().map(|axis| axis.len() > 1 && heuristics::is_consecutive_from(first, axis))
        };
        if !count_from(0.0).contains(&true) && count_from(1.0) != [true; 2] {
            let location = top.line.format_location(table.column_indices[0]);
            return Err(Error::ambiguous(
                format!(
                    "{location} is empty: the corner of numeric labels, or a missing value, which is ambiguous"
                ),
                "for labels give ⟦header yes⟧ ⟦label_columns 1⟧, or else ⟦header no⟧",
            ));
        }
        return Ok(true);
    }
    let label_column = (0..label_count).find(|column| !below.is_blank(*column));
    if label_column.is_some_and(|column| top.get_text(column).is_empty()) {
        return Ok(true);
    }
    if let Some(&column) = value_columns.iter().find(|column| top.get_kind(**column) == FieldKind::Text) {
        let location = top.line.format_location(table.column_indices[column]);
        let text = quote(top.get_text(column));
        let otherwise =
            if column == 0 { ", or ⟦label_columns 1⟧ if that column holds row labels" } else { "" };
        return Err(Error::ambiguous(
            format!("{location}: {text} is not a number, which makes the line ambiguous"),
            format!("give ⟦header yes⟧ if it holds column labels{otherwise}"),
        ));
    }
    let first = numbers(top);
    let is_scale = heuristics::is_axis_scale(&first, &numbers(next));
    let is_ambiguous = label_column.map_or(is_scale, |column| {
        let corner = top.get_text(column);
        let is_counter = |label| {
            SummaryKind::from_label(&String::from_utf8_lossy(label), false) == Some(SummaryKind::Counter)
        };
        let others: Vec<_> = below.iter_texts(column).filter(|label| !is_counter(label)).collect();
        let in_series = heuristics::have_same_pattern([corner, next.get_text(column)])
            && (corner.iter().any(u8::is_ascii_digit) || corner.len() == 1 && corner < next.get_text(column));
        let resembles_labels = is_scale
            || corner.len() == 1
            || first.len() >= 4 && heuristics::is_increasing(&first)
            || first.len() >= 2
                && heuristics::are_large_identifiers(&first, below.rows.iter().flat_map(numbers));
        // A feature without counts is common, whatever its label; a header of zeros is not.
        let is_zero = first.iter().all(|value| *value == 0.0);
        !is_counter(corner)
            && (headings::is_label_heading(corner)
                || !is_zero
                    && (heuristics::differs_in_style(corner, &others) || resembles_labels && !in_series))
    });
    let get_texts = |row| value_columns.iter().map(move |column| SampleRow::get_text(row, *column));
    let has_dates = (label_count > 0 || value_columns.len() > 4)
        && value_columns.len() > 1
        && heuristics::has_exclusive_slashes(get_texts(top), below.rows.iter().flat_map(get_texts));
    if is_ambiguous || has_dates || table.has_merged_top(label_count) {
        return Err(Error::ambiguous(
            format!("line {line} is ambiguous, as its numbers may be labels"),
            "give ⟦header yes⟧ if it holds column labels, or ⟦header no⟧ if it holds values",
        ));
    }
    Ok(false)
}

/// The number of lines in a header that starts at the first row. pandas writes one for each level of its column index,
/// and then one that holds only the names of the row index. Returns an ambiguity error for a line that could be either
/// a header level or data.
pub fn count_header_lines(table: SampleTable, label_count: usize) -> Result<usize> {
    let value_columns = table.find_numeric_columns(label_count);
    let cells = |row: usize| value_columns.iter().map(move |column| table.rows[row].get_text(*column));
    let kinds =
        |row: usize| count_kinds(value_columns.iter().map(|column| table.rows[row].get_kind(*column)));
    let are_distinct = |lines: usize| {
        let names = value_columns.iter().map(|column| Vec::from_iter(table.iter_texts(*column).take(lines)));
        names.collect::<HashSet<_>>().len() == value_columns.len()
    };
    let label = |row: usize| {
        (0..label_count).map(|column| table.rows[row].get_text(column)).find(|text| !text.is_empty())
    };
    let last = MAX_HEADER_LINES.min(table.rows.len() - 1);
    // One word throughout, such as `ND`, may be a row of values.
    let is_text_level = |row: &usize| {
        let has_no_bounds = cells(*row).all(|text| !text.starts_with(b"<") && !text.starts_with(b">"));
        let is_varied = cells(*row).collect::<HashSet<_>>().len() > 1;
        let (text_count, numbers) = kinds(*row);
        let is_merged = |column: usize, direction| table.rows[*row].is_merged(column, direction);
        let has_merge = (0..table.width()).any(|column| is_merged(column, MergeDirection::Vertical))
            || value_columns.iter().any(|column| is_merged(*column, MergeDirection::Horizontal));
        numbers == 0
            && (text_count > 0 && has_no_bounds && is_varied || label(*row).is_none() && label_count > 0)
            || has_merge && !are_distinct(*row)
    };
    let text_level_count = 1 + (1..last).take_while(is_text_level).count();
    // A numeric level, such as replicate numbers, increases within each group of the top level.
    let may_be_numeric_level = |row: usize| {
        let pairs: Vec<_> =
            cells(0).zip(value_columns.iter().map(|column| table.rows[row].get_number(*column))).collect();
        let groups = || pairs.chunk_by(|left, right| left.0 == right.0 || right.0.is_empty());
        let increases = groups().all(|group| group.is_sorted_by(|left, right| left.1 < right.1));
        let restarts = groups().all(|group| group[0].1 == pairs[0].1);
        let others: Vec<_> = (row + 1..table.rows.len()).filter_map(label).collect();
        let is_odd = |label| {
            heuristics::differs_in_style(label, &others)
                || restarts && !heuristics::have_same_pattern(others.iter().take(1).copied().chain([label]))
        };
        let follows = table.rows[row].line.number == table.rows[row - 1].line.number + 1;
        follows && label(row).is_none_or(|label| headings::is_level_name(label) || increases && is_odd(label))
    };
    let numeric = (text_level_count..last)
        .take_while(|row| kinds(*row).1 > 0 && !are_distinct(*row) && may_be_numeric_level(*row));
    let end = text_level_count + if label_count > 0 { numeric.count() } else { 0 };
    let has_no_values = |row: usize| row < last && label_count > 0 && cells(row).all(<[u8]>::is_empty);
    let is_index_name_line =
        |row: usize| has_no_values(row) && label(row).is_some_and(headings::is_label_heading);
    // Below a one-line header, a label without values belongs to the header only if it is a typical index name.
    if has_no_values(end) && end > 1 || is_index_name_line(end) && table.options.blank.is_none() {
        return Ok(end + 1);
    }
    let ends_after_next_line =
        end == text_level_count && !are_distinct(text_level_count) && has_no_values(text_level_count + 1);
    let end = if ends_after_next_line { text_level_count + 2 } else { end };
    let names: Vec<String> =
        (text_level_count..end).filter_map(label).map(|name| String::from_utf8_lossy(name).into()).collect();
    let is_labelled = (end..table.rows.len()).all(|row| label(row).is_some());
    // A workbook has an empty line in place of one with no names.
    let precedes_empty_line = !ends_after_next_line
        && table.rows.get(end).is_some_and(|row| row.line.number > table.rows[end - 1].line.number + 1);
    if ends_after_next_line && is_index_name_line(text_level_count + 1)
        || precedes_empty_line && table.options.drop_rows.is_empty()
        || names.is_empty() && is_labelled
    {
        Ok(end)
    } else if names.iter().all(|name| table.options.is_kept(ROWS, name)) {
        Ok(text_level_count)
    } else {
        Err(drop_filter::build_drop_or_keep_error(
            ROWS,
            &names,
            "may belong to the header, whose names repeat",
        ))
    }
}

/// Rejects as ambiguous a first data line that is the only one without a label.
pub fn check_first_label(body: SampleTable, label_count: usize) -> Result<()> {
    let unlabelled = |row: &SampleRow| (0..label_count).all(|column| row.get_text(column).is_empty());
    let line = body.first_row().line.number;
    let is_unambiguous =
        !unlabelled(body.first_row()) || body.skip_possible_header().rows.iter().any(unlabelled);
    if !is_unambiguous {
        return Err(Error::ambiguous(
            format!("line {line} has no row label, which is ambiguous"),
            format!(
                "give ⟦skip {}⟧ if it is the last of several header lines, \
                 or ⟦label_columns {label_count}⟧ if it holds values",
                line - 1
            ),
        ));
    }
    Ok(())
}

/// Rejects as ambiguous any of `titles`, the lines above the table, that may hold values. A title must start with text
/// and, unless `has_header`, have only one field. `width` is only for the error message.
pub fn check_titles(titles: &[SampleRow], has_header: bool, width: usize) -> Result<()> {
    for row in titles {
        let line = row.line.number;
        let field_count = row.used_width;
        let starts_with_text =
            row.kinds.iter().find(|kind| **kind != FieldKind::Missing) == Some(&FieldKind::Text);
        let last = titles[titles.len() - 1].line.number;
        let is_unambiguous = starts_with_text && (has_header || field_count == 1);
        if !is_unambiguous {
            return Err(Error::ambiguous(
                format!("line {line} has {field_count} fields, but the table has {width}"),
                format!("if it is a title, give ⟦skip {}⟧", if has_header { last } else { line }),
            ));
        }
    }
    Ok(())
}

/// Counts the `titles` directly above line `first_line` that are data rows of empty cells: a label padded to at least
/// `numeric_width` fields. Without `options.blank`, such a line gives an ambiguity error.
pub fn count_empty_rows(
    titles: &[SampleRow],
    first_line: usize,
    numeric_width: usize,
    options: &Options,
) -> Result<usize> {
    let is_empty_row = |(row, above): &(&SampleRow, usize)| {
        row.used_width == 1 && row.field_count >= numeric_width && row.line.number + above == first_line
    };
    let count = titles.iter().rev().zip(1..).take_while(is_empty_row).count();
    let Some(row) = titles.last().filter(|_| count > 0 && options.blank.is_none()) else { return Ok(count) };
    let line = row.line.number;
    let label = quote(row.get_text(0));
    Err(Error::ambiguous(
        format!("line {line} holds only {label} and empty cells, which is ambiguous"),
        format!("give ⟦skip {line}⟧ if it is a title, or ⟦blank missing⟧ or ⟦blank zero⟧ if it is a row"),
    ))
}
