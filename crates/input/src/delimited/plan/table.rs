//! A view of the sampled rows, restricted to the inspected columns, with queries on each column.

use crate::Options;
use crate::delimited::MergeDirection;
use crate::delimited::fields::FieldOrigin;
use crate::delimited::numbers::FieldKind;
use crate::delimited::sample::SampleRow;
use std::collections::HashSet;

/// The sampled rows from the start of the table. The first may be a header.
#[derive(Clone, Copy)]
pub struct SampleTable<'a> {
    pub rows: &'a [SampleRow<'a>],
    /// The zero-based index in the file of each inspected column.
    pub column_indices: &'a [usize],
    pub options: &'a Options,
}

/// Returns `(text_count, number_count)`.
pub fn count_kinds(kinds: impl Iterator<Item = FieldKind>) -> (usize, usize) {
    kinds.fold((0, 0), |(text_count, number_count), kind| {
        (
            text_count + usize::from(kind == FieldKind::Text),
            number_count + usize::from(kind.as_number().is_some()),
        )
    })
}

impl<'a> SampleTable<'a> {
    /// The number of inspected columns, which may be fewer than the file has.
    pub fn width(self) -> usize {
        self.column_indices.len()
    }

    pub fn first_row(self) -> &'a SampleRow<'a> {
        &self.rows[0]
    }

    /// The table without its first `count` rows.
    pub fn skip_rows(self, count: usize) -> Self {
        Self { rows: &self.rows[count..], ..self }
    }

    /// The table without its first row, unless that is the only one.
    pub fn skip_possible_header(self) -> Self {
        self.skip_rows(usize::from(self.rows.len() > 1))
    }

    pub fn iter_texts(self, column: usize) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.rows.iter().map(move |row| row.get_text(column))
    }

    /// The column's numbers, with NaN for any other field.
    pub fn collect_numbers(self, column: usize) -> Vec<f64> {
        self.rows.iter().map(|row| row.get_number(column)).collect()
    }

    /// Returns `(text_count, number_count)` for the column.
    pub fn count_kinds(self, column: usize) -> (usize, usize) {
        count_kinds(self.rows.iter().map(|row| row.get_kind(column)))
    }

    /// Whether the column holds more text than numbers.
    pub fn is_text(self, column: usize) -> bool {
        let (text_count, number_count) = self.count_kinds(column);
        text_count > number_count
    }

    /// Whether every sampled field of `column` is empty.
    pub fn is_blank(self, column: usize) -> bool {
        self.iter_texts(column).all(<[u8]>::is_empty)
    }

    /// Whether some field of the column occurs twice.
    pub fn has_duplicates(self, column: usize) -> bool {
        self.iter_texts(column).collect::<HashSet<_>>().len() < self.rows.len()
    }

    /// Whether a merged range spans several rows of the column.
    pub fn has_merged_rows(self, column: usize) -> bool {
        self.rows.iter().any(|row| row.is_merged(column, MergeDirection::Vertical))
    }

    /// Whether a merged range spans several columns of the top line, from `first_column` on.
    pub fn has_merged_top(self, first_column: usize) -> bool {
        (first_column + 1..self.width())
            .any(|column| self.first_row().is_merged(column, MergeDirection::Horizontal))
    }

    /// Whether a sheet stores the column as text, and a later one as numbers.
    pub fn is_stored_as_text(self, column: usize) -> bool {
        let has_numeric_cell = |row: &SampleRow| {
            (column + 1..self.width())
                .any(|later| matches!(row.get_origin(later), FieldOrigin::NumericCell(_)))
        };
        !self.is_blank(column)
            && self
                .rows
                .iter()
                .all(|row| row.get_text(column).is_empty() || row.get_origin(column) == FieldOrigin::TextCell)
            && self.rows.iter().any(has_numeric_cell)
    }

    /// The exclusive end of the run of columns, starting at `from`, that are mostly text or wholly empty; the last
    /// column is never included. Merged numbers before such a column are an outer level of its labels.
    pub fn find_text_columns_end(self, from: usize) -> usize {
        let holds_labels =
            |column: &usize| self.skip_possible_header().is_text(*column) || self.is_blank(*column);
        let has_merged_number = |column: usize| {
            self.rows.iter().any(|row| {
                row.is_merged(column, MergeDirection::Vertical) && row.get_kind(column).as_number().is_some()
            })
        };
        let run =
            (from..self.width() - 1).take_while(|column| holds_labels(column) || has_merged_number(*column));
        run.filter(holds_labels).last().map_or(from, |last| last + 1)
    }

    /// The columns, starting at `from`, that are not mostly text.
    pub fn find_numeric_columns(self, from: usize) -> Vec<usize> {
        (from..self.width()).filter(|column| !self.skip_possible_header().is_text(*column)).collect()
    }

    /// Whether the top-left field is empty, and the options allow a header.
    pub fn has_blank_corner(self) -> bool {
        self.first_row().get_text(0).is_empty() && self.options.header != Some(false)
    }

    /// Whether the first row mostly has text above the numeric columns. A text cell above a numeric cell counts,
    /// even if it spells a number.
    pub fn has_text_header(self, label_count: usize) -> bool {
        let columns = self.find_numeric_columns(label_count);
        let classify = |column: &usize| match [self.first_row(), self.skip_possible_header().first_row()]
            .map(|row| row.get_origin(*column))
        {
            [FieldOrigin::TextCell, FieldOrigin::NumericCell(_)]
                if columns.len() > 1 && self.first_row().get_kind(*column) != FieldKind::Missing =>
            {
                FieldKind::Text
            }
            _ => self.first_row().get_kind(*column),
        };
        let (text_count, number_count) = count_kinds(columns.iter().map(classify));
        text_count > number_count
    }
}
