//! Classifies each column of the sample as labels, values or annotation (metadata about the row).
//!
//! A numeric column is excluded only if its values confirm its heading, as when a length equals the end minus
//! the start. Weaker evidence gives an ambiguity error.

use super::headings;
use super::headings::AnnotationKind;
use super::table::SampleTable;
use crate::axis::COLUMNS;
use crate::delimited::heuristics;
use crate::delimited::numbers::FieldKind;
use crate::delimited::sample::SampleRow;
use crate::drop_filter;
use crate::quoting::format_option_value;
use crate::summaries::SummaryKind;
use nmf_core::{Error, Result, require};
use std::collections::HashSet;

/// Numeric annotations are looked for within this many columns of the labels, and at the right end.
const MAX_DISTANCE_FROM_LABELS: usize = 8;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnRole {
    Label,
    Value,
    /// Text about the row.
    TextAnnotation,
    /// Numbers about the row.
    NumericAnnotation,
    /// Either annotation or values.
    Ambiguous,
    /// No heading and no content.
    Spacer,
}

/// The sample's data rows, with the heading and role of each column.
pub struct ClassifiedColumns<'a> {
    pub body: SampleTable<'a>,
    /// The heading of each column; empty if it has none.
    pub headings: Vec<&'a [u8]>,
    pub roles: Vec<ColumnRole>,
    annotation_kinds: Vec<Option<AnnotationKind>>,
}

fn remove_nan(values: Vec<f64>) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).collect()
}

impl<'a> ClassifiedColumns<'a> {
    /// Classifies the columns of `table` below its first `header_line_count` rows. The first `label_count` columns are
    /// labels. `short_header` is a header above `table` that has no field over the row labels.
    pub fn new(
        table: SampleTable<'a>,
        short_header: Option<&'a SampleRow>,
        header_line_count: usize,
        label_count: usize,
    ) -> Result<Self> {
        require!(
            header_line_count < table.rows.len(),
            Data,
            "there are no values below the header; if that line holds values, give ⟦header no⟧"
        );
        // In a multi-line header, the last line names the label columns and the first names the others.
        let heading = |column| {
            let lines = short_header
                .map(|row| row.get_text(column))
                .into_iter()
                .chain(table.rows[..header_line_count].iter().map(|row| row.get_text(column)));
            let mut names = lines.filter(|text| !text.is_empty());
            if column < label_count { names.next_back() } else { names.next() }.unwrap_or_default()
        };
        let body = table.skip_rows(header_line_count);
        let headings = Vec::from_iter((0..table.width()).map(heading));
        let annotation_kinds = headings.iter().map(|heading| AnnotationKind::from_heading(heading)).collect();
        let mut columns = Self { body, headings, roles: Vec::new(), annotation_kinds };
        let role = |column| {
            if column < label_count {
                ColumnRole::Label
            } else {
                columns.classify_column(column, label_count)
            }
        };
        columns.roles = (0..body.width()).map(role).collect();
        Ok(columns)
    }

    /// The column's heading, or else its one-based position in the file.
    pub fn format_name(&self, column: usize) -> String {
        match self.headings[column] {
            [] => (self.body.column_indices[column] + 1).to_string(),
            heading => String::from_utf8_lossy(heading).into(),
        }
    }

    /// The indices, among the inspected columns, of those that have `role`.
    pub fn find_with_role(&self, role: ColumnRole) -> Vec<usize> {
        (0..self.roles.len()).filter(|column| self.roles[*column] == role).collect()
    }

    /// The kind of row metadata that the heading of `column` suggests, if any. The values need not confirm it.
    pub fn get_annotation_kind(&self, column: usize) -> Option<AnnotationKind> {
        self.annotation_kinds[column]
    }

    /// The first column whose heading suggests `kind`.
    fn find_annotation(&self, kind: AnnotationKind) -> Option<usize> {
        self.annotation_kinds.iter().position(|annotation_kind| *annotation_kind == Some(kind))
    }

    /// End minus start for each row, if the rows are genomic intervals. It is NaN for a list of exons.
    fn compute_interval_lengths(&self) -> Option<Vec<f64>> {
        let start = self.find_annotation(AnnotationKind::Start)?;
        let end = self.find_annotation(AnnotationKind::End)?;
        let has_coordinates = self
            .find_annotation(AnnotationKind::Location)
            .is_some_and(|column| column < start || self.body.count_kinds(column).1 == 0);
        let spans: Vec<_> =
            self.body.rows.iter().map(|row| row.get_number(end) - row.get_number(start)).collect();
        (has_coordinates && end == start + 1 && !spans.iter().any(|span| *span < 0.0)).then_some(spans)
    }

    /// Whether the column's numbers confirm the `annotation_kind` that its heading suggests.
    fn confirms_heading(&self, column: usize, annotation_kind: AnnotationKind) -> bool {
        let numbers = self.body.collect_numbers(column);
        match annotation_kind {
            AnnotationKind::Identifier => {
                let is_rare_word = self.headings[column].iter().all(u8::is_ascii_lowercase)
                    && 2 * numbers.iter().filter(|number| **number == 0.0).count() > numbers.len();
                !is_rare_word && heuristics::are_identifiers(&remove_nan(numbers))
            }
            AnnotationKind::Time => heuristics::are_timestamps(&remove_nan(numbers)),
            AnnotationKind::Location | AnnotationKind::Start | AnnotationKind::End => {
                self.compute_interval_lengths().is_some()
                    && (annotation_kind == AnnotationKind::Location
                        || self.find_annotation(annotation_kind) == Some(column))
            }
            AnnotationKind::Length => self.compute_interval_lengths().is_some_and(|spans| {
                let excess =
                    remove_nan(numbers.iter().zip(spans).map(|(length, span)| length - span).collect());
                let agreeing = excess.iter().filter(|excess| [0.0, 1.0].contains(excess)).count();
                2 * agreeing >= excess.len() && self.find_annotation(annotation_kind) == Some(column)
            }),
            AnnotationKind::Remark | AnnotationKind::Attribute => false,
        }
    }

    /// Infers the role of a column to the right of the labels, from its heading and its fields.
    fn classify_column(&self, column: usize, label_count: usize) -> ColumnRole {
        let body = self.body;
        let heading = self.headings[column];
        let annotation_kind = self.annotation_kinds[column];
        let (text_count, number_count) = body.count_kinds(column);
        let words = || {
            body.rows
                .iter()
                .filter(|row| row.get_kind(column) == FieldKind::Text)
                .map(|row| row.get_text(column))
        };
        // `<5` and `12 kg` are malformed values, and not words.
        let are_all_words = || words().all(|text| !text[0].is_ascii_digit() && !b"<>~".contains(&text[0]));
        let has_text_heading =
            matches!(annotation_kind, Some(AnnotationKind::Remark | AnnotationKind::Location));
        let is_explicit_first_value = number_count > text_count
            && column == label_count
            && body.options.label_columns.is_some()
            && headings::is_label_heading(heading);
        if body.options.is_kept(COLUMNS, &self.format_name(column)) || is_explicit_first_value {
            ColumnRole::Value
        } else if heading.is_empty()
            && body.is_blank(column)
            && self.headings.iter().any(|other| !other.is_empty())
        {
            ColumnRole::Spacer
        } else if has_text_heading && (text_count > 0 || number_count == 0)
            || annotation_kind.is_some() && text_count > number_count
        {
            ColumnRole::TextAnnotation
        } else if text_count > number_count {
            if number_count == 0 && are_all_words() && body.rows.len() > 1 {
                ColumnRole::TextAnnotation
            } else {
                ColumnRole::Ambiguous
            }
        } else if number_count > 0
            && annotation_kind.is_some_and(|annotation_kind| self.confirms_heading(column, annotation_kind))
        {
            ColumnRole::NumericAnnotation
        } else if number_count > 0 && self.may_be_annotation(column, label_count) {
            ColumnRole::Ambiguous
        } else {
            ColumnRole::Value
        }
    }

    /// Whether a numeric column may be annotation: by its heading, or, at either end of the values, by looking
    /// like an index, identifiers or timestamps.
    fn may_be_annotation(&self, column: usize, label_count: usize) -> bool {
        let body = self.body;
        let width = body.width();
        let numbers = remove_nan(body.collect_numbers(column));
        let is_at_edge = column == label_count || column + 1 == width;
        // Lengths and positions are seldom zero, and the counts of the word `length` mostly are.
        let is_mostly_nonzero = 5 * numbers.iter().filter(|number| **number == 0.0).count() <= numbers.len();
        let has_annotation_heading = match self.annotation_kinds[column] {
            None | Some(AnnotationKind::Remark) => false,
            Some(AnnotationKind::Time) => heuristics::are_years(&numbers),
            Some(_) => {
                is_mostly_nonzero && (column < label_count + MAX_DISTANCE_FROM_LABELS || column + 3 >= width)
            }
        };
        let is_outlier = || {
            let others = (label_count..width).filter(|other| *other != column && !body.is_text(*other));
            let headings: Vec<_> = others.clone().map(|other| self.headings[other]).collect();
            let has_unusual_heading =
                is_mostly_nonzero && heuristics::differs_in_style(self.headings[column], &headings);
            numbers.len() >= 5
                && headings.len() >= 2
                && SummaryKind::from_label(&self.format_name(column), true).is_none()
                && (heuristics::are_large_identifiers(
                    &numbers,
                    others.clone().flat_map(|other| body.collect_numbers(other)),
                ) || has_unusual_heading
                    && heuristics::has_dominant_median(
                        &numbers,
                        others.map(|other| remove_nan(body.collect_numbers(other))),
                    ))
        };
        let is_index = headings::is_label_heading(self.headings[column])
            && numbers.len() >= 4
            && [0.0, 1.0].iter().any(|first| heuristics::is_consecutive_from(*first, &numbers));
        has_annotation_heading
            || is_at_edge
                && column > 0
                && (is_index
                    || (is_outlier() || numbers.len() > 1 && heuristics::are_timestamps(&numbers))
                        && !self.is_in_series(column, label_count))
    }

    /// Whether the column is headed like the other columns of numbers, and so is data at any magnitude.
    fn is_in_series(&self, column: usize, label_count: usize) -> bool {
        let others =
            (label_count..self.body.width()).filter(|other| *other != column && !self.body.is_text(*other));
        heuristics::is_in_series(
            self.headings[column],
            &Vec::from_iter(others.map(|other| self.headings[other])),
        )
    }

    /// Whether the column would hold values, but mixes numbers with text, as in `1`, `2`, `5+`.
    fn is_mixed(&self, column: usize) -> bool {
        let (text_count, number_count) = self.body.count_kinds(column);
        text_count > 0
            && number_count > 0
            && matches!(self.roles[column], ColumnRole::Value | ColumnRole::Ambiguous)
    }

    /// The number of columns up to and including the last that mixes numbers with text. `None` unless that column is
    /// within `MAX_DISTANCE_FROM_LABELS` of the label columns and a value column follows it.
    pub fn count_mixed_labels(&self) -> Option<usize> {
        let label_count = self.roles.iter().take_while(|role| **role == ColumnRole::Label).count();
        let count = (0..self.roles.len()).rfind(|column| self.is_mixed(*column))? + 1;
        (count <= label_count + MAX_DISTANCE_FROM_LABELS && self.roles[count..].contains(&ColumnRole::Value))
            .then_some(count)
    }

    /// Treats mixed columns that may be labels as values, so that the error names their first text cell and
    /// suggests one `label_columns` for all of them.
    pub fn defer_mixed_columns(&mut self) {
        for column in 0..self.count_mixed_labels().unwrap_or(0) {
            if self.is_mixed(column) {
                self.roles[column] = ColumnRole::Value;
            }
        }
    }

    /// The ambiguity error for a `column` of numbers that may be labels. The `label_columns` that it suggests for
    /// reading them as labels is at least `min_count`.
    fn build_label_error(&self, column: usize, min_count: usize) -> Error {
        let body = self.body;
        // The innermost level of merged labels is not merged itself.
        let merged_count = (column..body.width()).take_while(|index| body.has_merged_rows(*index)).count();
        let count = (column + merged_count + 1)
            .min(body.width() - 1)
            .max(min_count)
            .max(self.count_mixed_labels().unwrap_or(0));
        let name = body.first_row().line.format_column(body.column_indices[column]);
        Error::ambiguous(
            format!("column {name} is ambiguous, as its numbers may be labels"),
            format!(
                "give ⟦label_columns {count}⟧ if it holds row labels, \
                 or ⟦label_columns {column}⟧ if it holds values"
            ),
        )
    }

    /// In a table without text labels, rejects as ambiguous a first column of numbers that may be labels.
    pub fn check_first_column(&self, has_header: bool) -> Result<()> {
        let body = self.body;
        let corner = self.headings[0];
        let width = body.width();
        if width == 1 || matches!(self.roles[0], ColumnRole::TextAnnotation | ColumnRole::NumericAnnotation) {
            return Ok(());
        }
        let others = self.headings[1..].iter().copied();
        let has_numbered_headings = width > 2 && self.headings[1].iter().any(u8::is_ascii_digit);
        let is_in_series = self.is_in_series(0, 0);
        let breaks_pattern = has_numbered_headings
            && !is_in_series
            && heuristics::have_same_pattern(others)
            && !heuristics::have_same_pattern([corner, self.headings[1]]);
        let first = body.collect_numbers(0);
        let rest = || (1..width).filter(|column| self.roles[*column] == ColumnRole::Value);
        let has_dates = heuristics::has_exclusive_slashes(
            body.iter_texts(0),
            rest().flat_map(|column| body.iter_texts(column)),
        );
        let is_ambiguous = has_header && (headings::is_label_heading(corner) || breaks_pattern || has_dates)
            || self.roles[1] == ColumnRole::TextAnnotation && width > 2
            || body.is_stored_as_text(0)
            || body.has_merged_rows(0)
            || !is_in_series
                && heuristics::are_large_identifiers(
                    &first,
                    rest().flat_map(|column| body.collect_numbers(column)),
                )
                && first.len() >= if has_header { 3 } else { 8 }
            || heuristics::is_axis_scale(&first, &body.collect_numbers(1));
        if is_ambiguous { Err(self.build_label_error(0, 1)) } else { Ok(()) }
    }

    /// Rejects as ambiguous a numeric column after the row labels that may hold further labels. That column has the
    /// index `label_count`, which must be at least 1.
    pub fn check_column_after_labels(&self, label_count: usize) -> Result<()> {
        let body = self.body;
        let numbers = body.collect_numbers(label_count);
        let resembles_labels = self.roles[label_count] != ColumnRole::NumericAnnotation
            && headings::is_label_heading(self.headings[label_count])
            && numbers.len() > 1
            && numbers.iter().any(|number| *number != 0.0)
            && (heuristics::are_years(&numbers) || numbers.is_sorted());
        // A BED file has no header.
        let is_bed_file = self.headings[label_count].is_empty()
            && body.width() > label_count + 2
            && body.iter_texts(0).all(|label| label.starts_with(b"chr"))
            && numbers.iter().zip(body.collect_numbers(label_count + 1)).all(|(start, end)| *start < end);
        let are_labels_distinct = || {
            let keys = body
                .rows
                .iter()
                .map(|row| Vec::from_iter((0..label_count).map(|column| row.get_text(column))));
            keys.collect::<HashSet<_>>().len() == body.rows.len()
        };
        let is_text_identifier = body.is_stored_as_text(label_count)
            && body.iter_texts(label_count).flatten().all(u8::is_ascii_digit);
        let is_inner_level = body.has_merged_rows(label_count)
            || body.has_merged_rows(label_count - 1) && !are_labels_distinct();
        let has_cell_evidence =
            self.roles[label_count] == ColumnRole::Value && (is_text_identifier || is_inner_level);
        // The last column cannot hold labels, as none would be left for values.
        if label_count + 1 < body.width() && (resembles_labels || is_bed_file || has_cell_evidence) {
            return Err(self.build_label_error(label_count, label_count + 1 + usize::from(is_bed_file)));
        }
        Ok(())
    }

    /// Rejects columns that may be annotation, including values that text separates from the widest run of
    /// values, and a table with no values.
    pub fn check_unambiguous(&self) -> Result<()> {
        let reject_unless_kept = |columns: &[usize], reason| {
            let names = columns.iter().map(|column| self.format_name(*column));
            let names: Vec<_> = names.filter(|name| !self.body.options.is_kept(COLUMNS, name)).collect();
            if names.is_empty() {
                Ok(())
            } else {
                Err(drop_filter::build_drop_or_keep_error(COLUMNS, &names, reason))
            }
        };
        reject_unless_kept(&self.find_with_role(ColumnRole::Ambiguous), "may describe the row")?;
        let values = self.find_with_role(ColumnRole::Value);
        require!(
            !values.is_empty(),
            Data,
            "none of the table's columns holds values; {}",
            self.suggest_value_columns()
        );
        let are_separated =
            |left: &usize, right: &usize| self.roles[*left..*right].contains(&ColumnRole::TextAnnotation);
        let mut runs: Vec<_> = values.chunk_by(|left, right| !are_separated(left, right)).collect();
        // Only the columns at the ends are inspected, so a run is measured in the file.
        runs.sort_by_key(|run| {
            self.body.column_indices[run[run.len() - 1]] - self.body.column_indices[run[0]]
        });
        runs.pop();
        reject_unless_kept(
            &runs.concat(),
            "may describe the row, as text stands between there and the other values",
        )
    }

    /// For a table with no value column, suggests the option that would make its numbers values.
    fn suggest_value_columns(&self) -> String {
        let body = self.body;
        let has_number = |column: &usize| body.count_kinds(*column).1 > 0;
        let (labels, annotations): (Vec<_>, Vec<_>) =
            (0..body.width()).filter(has_number).partition(|column| self.roles[*column] == ColumnRole::Label);
        let is_mostly_text = labels.iter().chain(&annotations).all(|column| body.is_text(*column));
        let first_numeric_row = body.rows.iter().position(SampleRow::has_number).unwrap_or(0);
        if is_mostly_text && first_numeric_row > 0 {
            let header_line = body.rows[first_numeric_row - 1].line.number;
            format!(
                "if the table starts with a header on line {header_line}, give ⟦skip {}⟧",
                header_line - 1
            )
        } else if !annotations.is_empty() {
            let names = Vec::from_iter(annotations.iter().map(|column| self.format_name(*column)));
            format!("if its numbers are data, give ⟦keep_columns {}⟧", format_option_value(&names))
        } else if let Some(column) = labels.iter().find(|column| !body.is_text(**column)).or(labels.first()) {
            format!("if its numbers are data, give ⟦label_columns {column}⟧")
        } else if !body.options.drop_columns.is_empty() {
            "⟦drop_columns⟧ removes those with numbers".into()
        } else {
            "if the header line holds the values, give ⟦header no⟧".into()
        }
    }

    /// Whether `column` could serve as labels: it is a text annotation, not a remark, with no empty field.
    pub fn could_label(&self, column: usize) -> bool {
        self.roles[column] == ColumnRole::TextAnnotation
            && self.annotation_kinds[column] != Some(AnnotationKind::Remark)
            && self.body.iter_texts(column).all(|text| !text.is_empty())
    }

    /// Selects the label columns. If numeric annotations precede the values, only the first column is the label,
    /// or a chromosome with its start and end. If there are no labels on the left, the last text column is used.
    pub fn choose_labels(&mut self) {
        let first_value_column = self.roles.iter().take_while(|role| **role != ColumnRole::Value).count();
        let first = (0..first_value_column).find(|column| !self.body.is_blank(*column));
        let are_labels_final = |first: &usize| {
            self.roles[*first] == ColumnRole::Label
                && !self.roles[..first_value_column].contains(&ColumnRole::NumericAnnotation)
        };
        if let Some(first) = first.filter(|first| !are_labels_final(first)) {
            let has_coordinates = self.annotation_kinds[first] == Some(AnnotationKind::Location);
            let end = if has_coordinates {
                self.find_annotation(AnnotationKind::End)
                    .filter(|end| *end < first_value_column)
                    .unwrap_or(first)
            } else {
                first
            };
            for (column, role) in self.roles[..first_value_column].iter_mut().enumerate() {
                *role = if column <= end { ColumnRole::Label } else { ColumnRole::TextAnnotation };
            }
        } else if first.is_none()
            && let Some(column) = (0..self.roles.len()).rfind(|column| self.could_label(*column))
        {
            self.roles[column] = ColumnRole::Label;
        }
    }
}
