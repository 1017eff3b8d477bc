//! Reads tables, wide or long: delimited text as R, pandas and spreadsheets save it, or the typed cells of a sheet.
//!
//! The [`plan`] of the table's structure is inferred from a [`sample`] of its first lines. The [`body`] must then fit it.

mod body;
mod diagnosis;
mod fast_path;
mod fields;
mod heuristics;
mod long;
mod number_parser;
mod numbers;
mod plan;
mod preamble;
mod records;
mod sample;
mod sheet;
mod wide;

pub use records::RecordReader;
pub use sheet::{CellValue, SheetCell, SheetRow};

use crate::axis::COLUMNS;
use crate::builder::DatasetBuilder;
use crate::drop_filter::DropFilter;
use crate::quoting::format_list;
use crate::{Layout, Options};
use body::{BodyReader, DataLines};
pub use fields::MergeDirection;
use fields::SPACES;
use nmf_core::Result;
use number_parser::NumberParser;
use numbers::FieldKind;
use plan::{NonValueRole, TablePlan};
use records::TableLine;
use sample::TableSample;

/// The heading of each column, with the levels of a multi-line header joined by spaces. An empty field of the
/// top level repeats the name to its left, as merged cells are saved that way.
fn read_headings(plan: &TablePlan, delimiter: u8) -> Result<Vec<String>> {
    let mut headings = vec![String::new(); if plan.header.is_empty() { 0 } else { plan.width }];
    for (level, line) in plan.header.iter().enumerate() {
        let mut fields = line.split_fields(delimiter);
        let mut name = String::new();
        let columns = headings.iter_mut().enumerate().skip(usize::from(plan.has_short_header));
        for (column_index, heading) in columns {
            let field = fields.next().unwrap_or_default();
            let text = body::decode_label(&field, *line, column_index, MergeDirection::Vertical)?
                .trim_start_matches("# ");
            let text = if level > 0 && FieldKind::from_text(text.as_bytes()) == FieldKind::Missing {
                ""
            } else {
                text
            };
            if !text.is_empty() || level > 0 || plan.header.len() == 1 {
                text.clone_into(&mut name);
            }
            if !heading.is_empty() && !name.is_empty() {
                heading.push(' ');
            }
            heading.push_str(&name);
            if plan.non_value_columns.contains_key(&column_index) {
                name.clear();
            }
        }
    }
    Ok(headings)
}

/// The name of `delimiter` in a note, such as `tabs`, or else the character in backticks.
fn describe_delimiter(delimiter: u8) -> String {
    match delimiter {
        b'\t' => "tabs".into(),
        b',' => "commas".into(),
        b';' => "semicolons".into(),
        SPACES => "spaces".into(),
        other => format!("`{}`", char::from(other)),
    }
}

/// The notes that tell the user which delimiter, header and label columns were inferred.
fn describe_plan(
    plan: &TablePlan,
    first_line: TableLine,
    delimiter: u8,
    decimal_commas: bool,
) -> impl Iterator<Item = String> {
    let labels: Vec<_> =
        plan.iter_columns(NonValueRole::Label).map(|index| first_line.format_column(index)).collect();
    let notes = [
        first_line.as_text().map(|_| format!("text separated by {}", describe_delimiter(delimiter))),
        decimal_commas.then(|| "decimal commas".into()),
        (plan.title_count > 0).then(|| format!("title lines passed over: {}", plan.title_count)),
        Some(match plan.header[..] {
            [] => "no header".into(),
            [line] => format!("header on line {}", line.number),
            [first, .., last] => format!("header on lines {} to {}", first.number, last.number),
        }),
        Some(match (plan.layout, &labels[..]) {
            (Layout::Long, _) => "long form (row label, column label, value)".into(),
            (Layout::Wide, []) => "no row labels".into(),
            (Layout::Wide, [column]) => format!("row labels in column {column}"),
            (Layout::Wide, [first, .., last]) => format!("row labels in columns {first} to {last}"),
        }),
    ];
    notes.into_iter().flatten()
}

/// Whether a sampled field of the last value column has only digits. Locales that group thousands with a point save `7`
/// beside `1.234`.
fn has_integer_value(sample: &TableSample, plan: &TablePlan) -> bool {
    let last = (0..plan.width).rfind(|column| !plan.non_value_columns.contains_key(column)).unwrap_or(0);
    sample.rows.iter().any(|row| sample.select_columns(row, &[last]).fields[0].is_digits())
}

/// Reads a table. With `is_exact`, a wide table's values are also parsed as rationals.
pub fn read(
    mut reader: RecordReader,
    options: &Options,
    drop_filter: &DropFilter,
    is_exact: bool,
) -> Result<DatasetBuilder> {
    let mut options = options.clone();
    let mut records = Vec::new();
    let is_sheet = matches!(reader, RecordReader::Sheet(_));
    if is_sheet {
        options.delimiter = None;
    }
    reader.skip_lines(options.skip)?;
    sample::fill_records(&mut records, &mut reader, options.skip)?;
    let preamble = preamble::read_preamble(&mut records, &mut reader, &mut options)?;
    let delimiter = options.delimiter.unwrap_or_else(|| sample::detect_delimiter(&records));
    let mut sample = TableSample::new(&records, delimiter, true)?
        .ok_or_else(|| diagnosis::build_no_numbers_error(&records, &mut reader))?;
    let skips_comments = !sample.rows.is_empty();
    if !skips_comments {
        diagnosis::check_commented_table(&records, &mut reader, delimiter, &options)?;
        sample = TableSample::new(&records, delimiter, false)?.unwrap_or(sample);
    }
    let plan = &TablePlan::new(&mut sample, &preamble, drop_filter, &options)?;
    // In locales where a point separates thousands, spreadsheets delimit with semicolons or tabs.
    let is_point_ambiguous =
        is_sheet || delimiter == b';' || delimiter == b'\t' && has_integer_value(&sample, plan);
    let mut body = BodyReader {
        plan,
        steps: &body::plan_steps(plan),
        drop_filter,
        delimiter,
        skips_comments,
        number_parser: NumberParser::new(&options, is_point_ambiguous),
        headings: read_headings(plan, delimiter)?,
        values: Vec::new(),
        exact_values: (is_exact && plan.layout == Layout::Wide).then(Vec::new),
        footnotes: Vec::new(),
    };
    let source = DataLines { sample: &records, rest: reader };
    let mut builder = match plan.layout {
        Layout::Wide => wide::read(source, &mut body, &preamble, &options)?,
        Layout::Long => long::read(source, &mut body, &preamble, &options)?,
    };
    builder.is_validated = !body.number_parser.has_missing;
    builder.reading.splice(
        0..0,
        describe_plan(plan, records[0].as_line(), delimiter, body.number_parser.finish()?)
            .chain(preamble.format_note)
            .chain(preamble.exclusion_note.clone()),
    );
    builder.exclusion_notes.extend(preamble.exclusion_note);
    let name = |column_index: usize| {
        body.headings
            .get(column_index)
            .filter(|name| !name.is_empty())
            .cloned()
            .unwrap_or((column_index + 1).to_string())
    };
    builder.note_excluded(
        COLUMNS,
        &Vec::from_iter(plan.iter_columns(NonValueRole::Description).map(name)),
        "describing the row",
    );
    if !body.footnotes.is_empty() {
        builder.push_exclusion_note(format!("notes left out: {}", format_list(&body.footnotes)));
    }
    Ok(builder)
}
