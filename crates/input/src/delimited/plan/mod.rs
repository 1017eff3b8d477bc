//! Infers from the sample where a table's header, labels and values are.

mod columns;
mod header;
mod headings;
mod long_form;
mod table;

use super::numbers::FieldKind;
use super::preamble::Preamble;
use super::records::TableLine;
use super::sample::{SampleRow, TableSample};
use crate::axis::{COLUMNS, ROWS};
use crate::drop_filter::DropFilter;
use crate::{Layout, Options};
use columns::{ClassifiedColumns, ColumnRole};
use nmf_core::{Error, Result, require, require_parameter, unescape_formula};
use std::collections::{BTreeMap, HashSet};
use table::SampleTable;

/// In a very wide table, only this many columns on the left and on the right are inspected.
const INSPECTED_LEFT_COLUMNS: usize = 192;
const INSPECTED_RIGHT_COLUMNS: usize = 64;

/// The role of a column that holds no values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonValueRole {
    Label,
    /// An annotation of the row, which is excluded with a note.
    Description,
    /// Excluded by the user, or an unnamed index.
    Dropped,
    /// Empty in the sample. A later number in it is an error.
    Spacer,
}

/// The structure of a table, by which its data lines are read.
pub struct TablePlan<'a> {
    /// The number of fields in a line, labels included.
    pub width: usize,
    /// The columns that hold no values, by zero-based index.
    pub non_value_columns: BTreeMap<usize, NonValueRole>,
    pub layout: Layout,
    /// The header, with one line for each level.
    pub header: Vec<TableLine<'a>>,
    /// The header has no field over the row labels, as R's `write.table` saves it.
    pub has_short_header: bool,
    /// The number of the first line of values.
    pub first_line: usize,
    /// The number of lines that were skipped as titles.
    pub title_count: usize,
    /// The inferred label columns that have no heading and are empty in the sample. A later number is ambiguous.
    pub blank_label_columns: Vec<usize>,
    /// How many leading columns are row labels if those that mix numbers and text are included.
    mixed_label_count: Option<usize>,
}

/// The index in the sample of the table's first row: the first that reaches the last numeric column, or
/// a data row or header level directly above it that ends in empty cells.
fn find_table_start(sample: &TableSample) -> Result<usize> {
    let TableSample { rows, numeric_width, .. } = sample;
    let start = rows.iter().position(|row| (*numeric_width..=sample.width).contains(&row.used_width));
    let start =
        start.ok_or_else(|| Error::data("no line of full width is left after comments and ⟦drop_rows⟧"))?;
    let (text_count, number_count) =
        table::count_kinds(rows[start].kinds.iter().take(*numeric_width).skip(1).copied());
    let ends_in_blanks = |row: &&SampleRow| {
        text_count <= number_count && row.field_count >= *numeric_width && row.has_number()
    };
    // The upper levels of a header end early where their cells were merged.
    let top = &rows[start];
    let has_duplicates =
        top.fields.iter().map(|field| &field.text).collect::<HashSet<_>>().len() < top.fields.len();
    let precedes_index_names = rows
        .get(start + 1)
        .is_some_and(|next| next.used_width == 1 && next.field_count >= *numeric_width && *numeric_width > 2);
    let is_level = |(row, above): &(&SampleRow, usize)| {
        row.used_width > 1
            && row.field_count >= *numeric_width
            && !row.has_number()
            && row.line.number + above == top.line.number
    };
    let is_lower_level = precedes_index_names
        || has_duplicates
            && (text_count > number_count
                || top.get_text(0).is_empty()
                || headings::is_level_name(top.get_text(0)));
    let above = || rows[..start].iter().rev();
    let header_line_count = above().zip(1..).take_while(is_level).filter(|_| is_lower_level).count();
    Ok(start - header_line_count.max(above().take_while(ends_in_blanks).count()))
}

/// Removes from `sample` the rows whose first field is a name to drop. The header is kept even if it matches, as that
/// name is how the user drops the header's copies in concatenated files.
fn remove_dropped_rows(sample: &mut TableSample, drop_filter: &DropFilter) {
    let is_dropped = |row: &SampleRow| {
        row.get_kind(0) == FieldKind::Text
            && drop_filter.match_name(ROWS, unescape_formula(&String::from_utf8_lossy(row.get_text(0))))
    };
    let mut table_rows = sample.rows.iter().skip_while(|row| row.used_width < sample.numeric_width);
    let header = table_rows.next().filter(|top| {
        let names: HashSet<_> = top.fields.iter().map(|field| &field.text).collect();
        let precedes_values = table_rows.find(|row| !is_dropped(row)).is_some_and(SampleRow::has_number);
        top.kinds.iter().all(|kind| *kind == FieldKind::Text)
            && names.len() == top.fields.len()
            && precedes_values
    });
    let header_number = header.map(|row| row.line.number);
    sample.rows.retain(|row| !is_dropped(row) || Some(row.line.number) == header_number);
}

/// The zero-based indices of the columns that the user drops, by heading or, for a column without one, by position.
/// `header` is the heading row with the number of leading fields that it lacks.
fn find_dropped_columns(
    header: Option<(&SampleRow, usize)>,
    sample: &TableSample,
    drop_filter: &DropFilter,
    options: &Options,
) -> Vec<usize> {
    if drop_filter.is_empty(COLUMNS) {
        return Vec::new();
    }
    let mut names = vec![String::new(); header.map_or(0, |(_, offset)| offset)];
    let fields = header.into_iter().flat_map(|(row, _)| row.line.split_fields(sample.delimiter));
    names
        .extend(fields.map(|field| unescape_formula(String::from_utf8_lossy(&field.text).trim()).to_owned()));
    // In three columns of long form, a number can only be a label.
    let matches_positions = options.layout != Some(Layout::Long) || sample.width > 3;
    let is_dropped = |column_index: &usize| match names.get(*column_index).filter(|name| !name.is_empty()) {
        Some(name) => drop_filter.match_name(COLUMNS, name),
        None => matches_positions && drop_filter.match_name(COLUMNS, &(column_index + 1).to_string()),
    };
    (0..sample.width).filter(is_dropped).collect()
}

/// Returns the indices of the inspected columns, and `rows` restricted to those columns. They are the leftmost and
/// rightmost columns that are not in `non_value_columns`; it is an error if there are none.
fn select_inspected_columns<'a>(
    rows: &[SampleRow<'a>],
    sample: &TableSample,
    non_value_columns: &BTreeMap<usize, NonValueRole>,
    options: &Options,
) -> Result<(Vec<usize>, Vec<SampleRow<'a>>)> {
    let left = INSPECTED_LEFT_COLUMNS.max(options.label_columns.unwrap_or(0).saturating_add(1));
    let present = || (0..sample.width).filter(|column_index| !non_value_columns.contains_key(column_index));
    let mut column_indices: Vec<_> =
        present().take(left).chain(present().rev().take(INSPECTED_RIGHT_COLUMNS)).collect();
    column_indices.sort_unstable();
    column_indices.dedup();
    let rows = rows.iter().map(|row| sample.select_columns(row, &column_indices)).collect();
    require!(!column_indices.is_empty(), Data, "⟦drop_columns⟧ leaves no column");
    Ok((column_indices, rows))
}

/// The number of label columns if the first heading is `row` or `column`, as in the factors that this crate writes.
fn count_factor_label_columns(table: SampleTable) -> Option<usize> {
    let top = table.first_row();
    let is_factor =
        [&b"row"[..], b"column"].iter().any(|corner| top.get_text(0).eq_ignore_ascii_case(corner))
            && table.options.layout != Some(Layout::Long)
            && table.width() > 1
            && (top.get_text(1) == b"symbol"
                || !headings::are_long_form_headings(top.get_text(0), top.get_text(1)))
            && !(table.width() == 3 && table.skip_rows(1).has_duplicates(0))
            && table.has_text_header(1);
    is_factor.then(|| table.find_text_columns_end(1))
}

/// Whether the first row is a header, by the `header` option, by its text or by an empty top-left field.
fn is_header(table: SampleTable, label_count: usize) -> bool {
    let is_corner = label_count > 0 && table.has_blank_corner() && !table.is_blank(0);
    table.options.header.unwrap_or_else(|| table.has_text_header(label_count) || is_corner)
}

/// Classifies the columns of a wide table. Also returns `header_line_count`, raised from 0 to 1 if the first row is a
/// numeric header. With `is_factor`, every column after the labels holds values.
fn classify_wide_columns<'a>(
    table: SampleTable<'a>,
    short_header: Option<&'a SampleRow>,
    mut header_line_count: usize,
    mut label_count: usize,
    is_factor: bool,
) -> Result<(ClassifiedColumns<'a>, usize)> {
    if header_line_count == 0 && short_header.is_none() && table.options.header.is_none() {
        header_line_count = usize::from(header::is_numeric_header(
            table,
            label_count,
            &table.find_numeric_columns(label_count),
        )?);
    }
    let has_header = header_line_count > 0 || short_header.is_some();
    let infers_labels = table.options.label_columns.is_none();
    if label_count == 0 && infers_labels && has_header && table.has_blank_corner() {
        label_count = table.find_text_columns_end(1);
    }
    let mut columns = ClassifiedColumns::new(table, short_header, header_line_count, label_count)?;
    if is_factor {
        columns.roles[label_count..].fill(ColumnRole::Value);
    }
    columns.defer_mixed_columns();
    match label_count {
        _ if !infers_labels => {}
        0 => columns.check_first_column(has_header)?,
        _ => columns.check_column_after_labels(label_count)?,
    }
    if label_count > 0 && infers_labels && has_header {
        header::check_first_label(columns.body, label_count)?;
    }
    columns.check_unambiguous()?;
    if infers_labels {
        columns.choose_labels();
    }
    Ok((columns, header_line_count))
}

/// Returns the classified columns, the number of header lines and the layout. `short_header` is a header above `table`
/// that lacks its first field, and `is_factor` is `Preamble::is_factor`.
fn classify_columns<'a>(
    table: SampleTable<'a>,
    short_header: Option<&'a SampleRow>,
    is_factor: bool,
) -> Result<(ClassifiedColumns<'a>, usize, Layout)> {
    // An unnamed first column is the index that pandas and R write.
    let is_first_unnamed = short_header.is_some()
        || table.has_blank_corner() && table.has_text_header(table.find_text_columns_end(0).max(1));
    let has_index_column = is_first_unnamed && table.column_indices[0] == 0;
    let options = table.options;
    let width = table.width();
    let label_count =
        options.label_columns.unwrap_or_else(|| table.find_text_columns_end(usize::from(has_index_column)));
    require_parameter!(
        label_count < width,
        "label_columns" = label_count,
        "leaves none of the {width} columns for values"
    );
    let header_line_count = match short_header.is_none() && is_header(table, label_count) {
        true if options.layout == Some(Layout::Long) || is_factor => 1,
        true => header::count_header_lines(table, label_count)?,
        // Merged numbers head groups of columns if a further header line follows.
        false if short_header.is_none() && options.header.is_none() && table.has_merged_top(label_count) => {
            Some(header::count_header_lines(table, label_count)?)
                .filter(|header_line_count| *header_line_count > 1)
                .unwrap_or(0)
        }
        false => 0,
    };
    let mut columns = ClassifiedColumns::new(table, short_header, header_line_count, label_count)?;
    let Some([row, col, value]) = long_form::find_long_form_columns(&columns, has_index_column)? else {
        return classify_wide_columns(table, short_header, header_line_count, label_count, is_factor)
            .map(|(columns, header_line_count)| (columns, header_line_count, Layout::Wide));
    };
    columns
        .roles
        .iter_mut()
        .filter(|role| **role != ColumnRole::Spacer)
        .for_each(|role| *role = ColumnRole::TextAnnotation);
    columns.roles[row] = ColumnRole::Label;
    columns.roles[col] = ColumnRole::Label;
    columns.roles[value] = ColumnRole::Value;
    Ok((columns, header_line_count, Layout::Long))
}

impl<'a> TablePlan<'a> {
    /// Infers the plan: finds the table's start, applies the dropped names, and classifies the header and columns.
    /// Removes the dropped rows from `sample`.
    pub fn new(
        sample: &mut TableSample<'a>,
        preamble: &Preamble,
        drop_filter: &DropFilter,
        options: &Options,
    ) -> Result<Self> {
        remove_dropped_rows(sample, drop_filter);
        let sample = &*sample;
        let width = sample.width;
        let (mut titles, lines) = sample.rows.split_at(find_table_start(sample)?);
        let mut non_value_columns: BTreeMap<_, _> = preamble
            .description_columns
            .clone()
            .map(|column_index| (column_index, NonValueRole::Description))
            .collect();
        let (mut column_indices, mut rows) =
            select_inspected_columns(lines, sample, &non_value_columns, options)?;

        let table = SampleTable { rows: &rows, column_indices: &column_indices, options };
        let label_count = options.label_columns.unwrap_or_else(|| table.find_text_columns_end(0));
        let is_short = titles
            .last()
            .map(|above| header::is_short_header(above, table, width, label_count))
            .transpose()?;
        let short_header = if is_short == Some(true) { titles.split_off_last() } else { None };
        let heading_row =
            short_header.map(|row| (row, 1)).or(is_header(table, label_count).then_some((&lines[0], 0)));
        let dropped = find_dropped_columns(heading_row, sample, drop_filter, options);
        if !dropped.is_empty() {
            non_value_columns
                .extend(dropped.into_iter().map(|column_index| (column_index, NonValueRole::Dropped)));
            (column_indices, rows) = select_inspected_columns(lines, sample, &non_value_columns, options)?;
        }

        let table = SampleTable { rows: &rows, column_indices: &column_indices, options };
        let options = &Options {
            label_columns: options.label_columns.or(count_factor_label_columns(table)),
            ..options.clone()
        };
        let short_header = short_header.map(|row| sample.select_short_header_columns(row, &column_indices));
        let (columns, header_line_count, layout) =
            classify_columns(SampleTable { options, ..table }, short_header.as_ref(), preamble.is_factor)?;
        let header: Vec<_> =
            short_header.iter().chain(&rows[..header_line_count]).map(|row| row.line).collect();
        let mut first_line = rows[header_line_count].line.number;
        if header.is_empty() && layout == Layout::Wide && columns.roles[0] == ColumnRole::Label {
            let count = header::count_empty_rows(titles, first_line, sample.numeric_width, options)?;
            titles = &titles[..titles.len() - count];
            first_line -= count;
        }
        header::check_titles(titles, !header.is_empty(), width)?;

        non_value_columns.extend(columns.roles.iter().zip(&column_indices).filter_map(
            |(role, &column_index)| match role {
                ColumnRole::Value => None,
                ColumnRole::Label => Some((column_index, NonValueRole::Label)),
                ColumnRole::Spacer => Some((column_index, NonValueRole::Spacer)),
                _ if column_index == 0 && columns.headings[0].is_empty() => {
                    Some((column_index, NonValueRole::Dropped))
                }
                _ => Some((column_index, NonValueRole::Description)),
            },
        ));
        let is_blank_label = |column: &usize| {
            options.label_columns.is_none()
                && columns.headings[*column].is_empty()
                && columns.body.is_blank(*column)
        };
        let blank_labels = columns.find_with_role(ColumnRole::Label).into_iter().filter(is_blank_label);
        Ok(Self {
            blank_label_columns: blank_labels.map(|column| column_indices[column]).collect(),
            width,
            non_value_columns,
            layout,
            header,
            has_short_header: short_header.is_some(),
            first_line,
            title_count: titles.len(),
            mixed_label_count: columns.count_mixed_labels(),
        })
    }

    /// The `label_columns` that makes the field at `column` part of the row label, if that is plausible.
    pub fn suggest_label_count(&self, column: usize) -> Option<usize> {
        let is_value = |index: &usize| !self.non_value_columns.contains_key(index);
        let is_first_value = !(0..column).any(|index| is_value(&index));
        let count =
            column + 1 - self.iter_columns(NonValueRole::Dropped).filter(|index| *index < column).count();
        let count =
            self.mixed_label_count.filter(|mixed| *mixed >= count).or(is_first_value.then_some(count));
        count
            .filter(|_| self.layout == Layout::Wide && (column + 1..self.width).any(|index| is_value(&index)))
    }

    /// Iterates over the indices of the columns that have `role`.
    pub fn iter_columns(&self, role: NonValueRole) -> impl Iterator<Item = usize> {
        self.non_value_columns
            .iter()
            .filter(move |(_, other)| **other == role)
            .map(|(column_index, _)| *column_index)
    }
}
