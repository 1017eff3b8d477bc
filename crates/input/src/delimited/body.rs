//! Reads the data lines strictly: a line that does not fit the plan is an error.

use super::fields::{Field, FieldOrigin, MergeDirection};
use super::number_parser::{CellError, NumberParser};
use super::numbers::FieldKind;
use super::plan::{NonValueRole, TablePlan};
use super::records::{LineFields, OwnedLine, RecordReader, TableLine};
use super::sample;
use crate::axis::{COLUMNS, ROWS};
use crate::drop_filter::DropFilter;
use crate::limits::check_exact_size;
use crate::lines::{check_lines_without_data, decode_utf8};
use crate::quoting::{format_option_value, quote};
use crate::summaries::SummaryKind;
use crate::{Layout, limits};
use nmf_core::{Error, Result, require, unescape_formula};
use nmf_exact::rational::{self, Rational};
use std::ops::Range;

/// One step through a line: a run of value columns, or a single other column.
pub enum ReadStep {
    Values(Range<usize>),
    NonValue(usize, NonValueRole),
}

/// Parses data lines by a plan, and accumulates their values.
pub struct BodyReader<'a> {
    pub plan: &'a TablePlan<'a>,
    pub steps: &'a [ReadStep],
    pub drop_filter: &'a DropFilter<'a>,
    pub delimiter: u8,
    /// If false, a leading `#` is ordinary text.
    pub skips_comments: bool,
    pub number_parser: NumberParser,
    /// The header's fields, one for each column; none without a header.
    pub headings: Vec<String>,
    /// The values so far, in row-major order.
    pub values: Vec<f64>,
    /// The same values as rationals, if they were requested.
    pub exact_values: Option<Vec<Rational>>,
    /// The first lines that were skipped as footnotes.
    pub footnotes: Vec<String>,
}

/// Splits the plan's columns into steps, so that each run of values can take the fast path.
pub fn plan_steps(plan: &TablePlan) -> Vec<ReadStep> {
    let mut steps = Vec::new();
    let mut next = 0;
    for (&column, &role) in &plan.non_value_columns {
        if next < column {
            steps.push(ReadStep::Values(next..column));
        }
        steps.push(ReadStep::NonValue(column, role));
        next = column + 1;
    }
    if next < plan.width {
        steps.push(ReadStep::Values(next..plan.width));
    }
    steps
}

/// Whether `text`, a line's only field, is a footnote: it contains a colon and a space, starts with `*` or `©`, or has
/// more than four words.
fn is_footnote(text: &str) -> bool {
    text.contains(": ") || text.starts_with(['*', '©']) || text.split_whitespace().count() > 4
}

/// Decodes `field` as a trimmed label; `line` and `column` locate it in errors. Returns an empty label for a cell that
/// continues a merged range in `joined_direction`, so that a joined label has the range's text only once.
#[inline]
pub fn decode_label<'a>(
    field: &'a Field,
    line: TableLine,
    column: usize,
    joined_direction: MergeDirection,
) -> Result<&'a str> {
    require!(
        field.origin != FieldOrigin::UncomputedCell,
        Data,
        "{} {}",
        line.format_location(column),
        CellError::UncomputedFormula
    );
    if field.merge == Some(joined_direction) {
        return Ok("");
    }
    Ok(unescape_formula(decode_utf8(&field.text, line.number)?.trim()))
}

impl BodyReader<'_> {
    /// Appends the line's values to `self.values`, writes its labels to `labels` (one element for each label column),
    /// and returns true. Returns false for a blank line, a comment, a footnote or a dropped row.
    #[inline]
    pub fn read_line(&mut self, line: TableLine, labels: &mut [String]) -> Result<bool> {
        let line = line.trim_padding(self.delimiter);
        let mut fields = line.split_fields(self.delimiter);
        if !line.get_leading_text().first().is_some_and(u8::is_ascii_alphanumeric)
            && (fields.clone().all(|field| field.text.is_empty())
                || self.skips_comments && sample::is_comment(line, self.delimiter, self.plan.width))
        {
            return Ok(false);
        }
        let is_wide = self.plan.layout == Layout::Wide;
        let initial_length = self.values.len();
        let mut label_count = 0;
        for step in self.steps {
            match step {
                ReadStep::Values(columns) => {
                    if let Err(error) =
                        self.read_values(&mut fields, columns.clone(), line, &labels[..label_count])
                    {
                        self.values.truncate(initial_length);
                        return if self.skip_footnote(line) { Ok(false) } else { Err(error) };
                    }
                }
                ReadStep::NonValue(column, NonValueRole::Label) => {
                    let Some(field) = fields.next() else {
                        return if self.skip_footnote(line) {
                            Ok(false)
                        } else {
                            Err(self.build_width_error(line))
                        };
                    };
                    let label = decode_label(&field, line, *column, MergeDirection::Horizontal)?;
                    let is_dropped =
                        (is_wide || label_count == 0) && self.drop_filter.match_name(ROWS, label);
                    // If empty cells are valid, a padded footnote would otherwise parse as a row.
                    if is_dropped || self.number_parser.accepts_blanks() && self.skip_footnote(line) {
                        self.values.truncate(initial_length);
                        return Ok(false);
                    }
                    if !self.plan.blank_label_columns.is_empty()
                        && self.plan.blank_label_columns.contains(column)
                        && field.merge.is_none()
                        && field.classify().as_number().is_some()
                    {
                        return Err(self.build_late_number_error(line, *column));
                    }
                    label.clone_into(&mut labels[label_count]);
                    label_count += 1;
                }
                ReadStep::NonValue(column, role) => {
                    let is_value = |field: Field| {
                        *role == NonValueRole::Spacer
                            && field.merge.is_none()
                            && field.classify().as_number().is_some()
                    };
                    if fields.next().is_some_and(is_value) {
                        return Err(Error::ambiguous(
                            format!(
                                "{} has a value in a column with no heading, which is empty above",
                                line.format_location(*column)
                            ),
                            format!(
                                "give ⟦drop_columns {}⟧ if the column is not data, or else ⟦keep_columns {0}⟧",
                                column + 1
                            ),
                        ));
                    }
                }
            }
        }
        if self.find_extra_columns(fields).next().is_none() {
            Ok(true)
        } else {
            Err(self.build_width_error(line))
        }
    }

    /// The zero-based column indices of the non-empty `fields` that are not dropped. `fields` must start at the first
    /// field past the table's width.
    fn find_extra_columns<'a>(&self, fields: impl Iterator<Item = Field<'a>>) -> impl Iterator<Item = usize> {
        let filled = fields.zip(self.plan.width..).filter(|(field, _)| !field.text.is_empty());
        filled
            .map(|(_, column)| column)
            .filter(|column| !self.drop_filter.match_name(COLUMNS, &(column + 1).to_string()))
    }

    /// Appends the values of `columns`, by the fast path where possible. `labels` are only for error messages.
    #[inline]
    fn read_values(
        &mut self,
        fields: &mut LineFields,
        columns: Range<usize>,
        line: TableLine,
        labels: &[String],
    ) -> Result<()> {
        let end = self.values.len() + columns.len();
        limits::try_reserve(&mut self.values, columns.len())?;
        loop {
            if self.exact_values.is_none() {
                fields.take_numbers(&mut self.values, end, self.number_parser.accepts_points());
            }
            if self.values.len() == end {
                return Ok(());
            }
            let field = fields.next().ok_or_else(|| self.build_width_error(line))?;
            // A merged range has one value, in its first cell.
            let field = if field.merge.is_some() { Field::default() } else { field };
            let column = columns.end - (end - self.values.len());
            let (value, spelling) = match self
                .number_parser
                .parse_field(&field, || line.format_location(column))
            {
                Ok(number) => number,
                Err(error) => return Err(self.build_cell_error(line, column, labels, &field.text, error)),
            };
            self.values.push(value);
            if let Some(exact) = &mut self.exact_values {
                check_exact_size(end)?;
                let prefix = format!("{}: ", line.format_location(column));
                exact.push(rational::parse(&spelling).map_err(|error| error.with_context(prefix, ""))?);
            }
        }
    }

    /// The line's first field, if that is text and the others are empty.
    fn get_only_text(&self, line: TableLine) -> Option<String> {
        let mut fields = line.split_fields(self.delimiter);
        let first = fields.next().filter(|first| {
            fields.all(|field| field.text.is_empty()) && first.classify() == FieldKind::Text
        })?;
        Some(unescape_formula(&String::from_utf8_lossy(&first.text)).into())
    }

    /// Whether the line is a single text field that is a footnote, which is then recorded, or a dropped name.
    fn skip_footnote(&mut self, line: TableLine) -> bool {
        const MAX_FOOTNOTES: usize = 100;
        let Some(text) = self.get_only_text(line) else { return false };
        if self.drop_filter.match_name(ROWS, &text) {
            return true;
        }
        let is_skipped = is_footnote(&text);
        if is_skipped && self.footnotes.len() < MAX_FOOTNOTES {
            self.footnotes.push(text);
        }
        is_skipped
    }

    /// The error for a number in a label `column` that has no heading and was empty throughout the sample.
    #[cold]
    fn build_late_number_error(&self, line: TableLine, column: usize) -> Error {
        let iter_labels = || self.plan.iter_columns(NonValueRole::Label);
        let position = column + 1;
        let mut advice = format!(
            "give ⟦drop_columns {position}⟧ if the column is not data, or ⟦label_columns {}⟧ if it is part of the \
             row label",
            iter_labels().count()
        );
        // Values cannot precede a label column.
        if iter_labels().all(|other| other < column || self.plan.blank_label_columns.contains(&other)) {
            let count = iter_labels().filter(|other| *other < column).count();
            advice += &format!(", or ⟦label_columns {count}⟧ ⟦keep_columns {position}⟧ if it holds values");
        }
        let location = line.format_location(column);
        Error::ambiguous(
            format!("{location} has a number in a column with no heading, which is empty above"),
            advice,
        )
    }

    /// The error for a line with too many or too few fields. It suggests `drop_columns`, `drop_rows` or `skip`.
    #[cold]
    fn build_width_error(&self, line: TableLine) -> Error {
        let width = self.plan.width;
        let fields = line.split_fields(self.delimiter);
        let extra_columns: Vec<_> = self.find_extra_columns(fields.clone().skip(width)).collect();
        let label = fields.clone().next().filter(|_| {
            self.plan.layout == Layout::Wide
                && self.plan.non_value_columns.get(&0) == Some(&NonValueRole::Label)
        });
        let label = label.map(|field| unescape_formula(&String::from_utf8_lossy(&field.text)).to_owned());
        let advice = if !extra_columns.is_empty() {
            let numbers = Vec::from_iter(extra_columns.iter().map(|column| (column + 1).to_string()));
            format!("if the extra fields are not data, give ⟦drop_columns {}⟧", format_option_value(&numbers))
        } else if let Some(label) = self.get_only_text(line).or(label) {
            format!("if it is not a row, give ⟦drop_rows {}⟧", format_option_value(&[label]))
        } else {
            format!("if the table starts below it, give ⟦skip {}⟧", line.number)
        };
        let cause = match line.as_text() {
            Some(text) => format!(
                "line {} has {} fields, but the table has {width}: {}",
                line.number,
                fields.count(),
                quote(text)
            ),
            None => format!(
                "{} is outside the table",
                line.format_location(*extra_columns.first().unwrap_or(&width))
            ),
        };
        Error::data(format!("{cause}; {advice}"))
    }

    /// Suggests the option that would exclude an invalid cell, if its row or column does not look like data.
    fn suggest_remedy(
        &self,
        line: TableLine,
        column: usize,
        labels: &[String],
        error: CellError,
    ) -> Option<String> {
        let label =
            labels.iter().find(|label| !label.is_empty()).filter(|_| self.plan.layout == Layout::Wide);
        let heading = self.headings.get(column);
        let is_summary =
            |name: &&String| SummaryKind::from_label(name, true).is_some_and(SummaryKind::is_strong_hint);
        let cells = line
            .split_fields(self.delimiter)
            .enumerate()
            .filter(|(column_index, _)| !self.plan.non_value_columns.contains_key(column_index));
        let has_values = cells
            .into_iter()
            .any(|(_, cell)| cell.classify().as_number().is_some_and(|value| !value.is_nan()));
        if let Some(label) =
            label.filter(|label| !has_values && error != CellError::UncomputedFormula || is_summary(label))
        {
            Some(format!("if the row is not data, give ⟦drop_rows {}⟧", format_option_value(&[label])))
        } else if let Some(heading) = heading.filter(is_summary) {
            Some(format!(
                "if the column is not data, give ⟦drop_columns {}⟧",
                format_option_value(&[heading])
            ))
        } else if error == CellError::NotANumber {
            let name =
                heading.filter(|heading| !heading.is_empty()).cloned().unwrap_or((column + 1).to_string());
            let drop =
                format!("if the column is not data, give ⟦drop_columns {}⟧", format_option_value(&[name]));
            Some(match self.plan.suggest_label_count(column) {
                Some(count) => {
                    format!("if it is part of the row label, give ⟦label_columns {count}⟧; {drop}")
                }
                None => drop,
            })
        } else {
            None
        }
    }

    /// The error for an invalid cell, with its location, its labels and a remedy.
    #[cold]
    fn build_cell_error(
        &self,
        line: TableLine,
        column: usize,
        labels: &[String],
        text: &[u8],
        error: CellError,
    ) -> Error {
        let names = labels.iter().chain(self.headings.get(column)).filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(quote).collect();
        let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
        let cell = if text.is_empty() {
            "the empty cell".into()
        } else if error == CellError::UncomputedFormula {
            "this".into()
        } else {
            quote(text)
        };
        let remedy = self
            .suggest_remedy(line, column, labels, error)
            .map(|remedy| format!("; {remedy}"))
            .unwrap_or_default();
        let cause = format!("{}{names}: {cell} {error}", line.format_location(column));
        match error.get_resolving_options() {
            Some(options) => Error::ambiguous(cause, format!("{options}{remedy}")),
            None => Error::data(cause + &remedy),
        }
    }
}

/// The data lines of a table: first those of the sample, then the rest of the stream.
pub struct DataLines<'a> {
    pub sample: &'a [OwnedLine],
    pub rest: RecordReader<'a>,
}

impl DataLines<'_> {
    /// Reads each line with `body`, and calls `visit(line_number, labels, values)` after each data row. `values` is
    /// `body.values`: it ends with that row's values, and `visit` may remove elements from it.
    pub fn for_each_row(
        mut self,
        body: &mut BodyReader,
        mut visit: impl FnMut(usize, &[String], &mut Vec<f64>) -> Result<()>,
    ) -> Result<()> {
        let first_line = body.plan.first_line;
        let mut labels = vec![String::new(); body.plan.iter_columns(NonValueRole::Label).count()];
        let mut sample = self.sample.iter().map(OwnedLine::as_line).filter(|line| line.number >= first_line);
        let mut last_data_line = first_line;
        loop {
            let line = if let Some(line) = sample.next() { Some(line) } else { self.rest.read_line()? };
            let Some(line) = line else { return Ok(()) };
            if body.read_line(line, &mut labels)? {
                last_data_line = line.number;
                visit(line.number, &labels, &mut body.values)?;
            } else {
                check_lines_without_data(last_data_line, line.number)?;
            }
        }
    }
}
