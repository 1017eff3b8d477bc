//! Samples the first lines of a table, and infers its delimiter and width from them.

use super::fields::{Field, FieldOrigin, MergeDirection, SPACES, TextFields};
use super::numbers::FieldKind;
use super::records::{OwnedLine, RecordReader, TableLine};
use crate::limits::MAX_DIMENSION;
use crate::lines::check_lines_without_data;
use nmf_core::{Result, require};
use std::collections::HashSet;

/// The sample ends at this many records, or at `MAX_BYTES` once it has `MIN_RECORDS`.
const MAX_RECORDS: usize = 200;
const MIN_RECORDS: usize = 4;
const MAX_BYTES: usize = 1 << 19;
/// Up to this size, comments do not count towards the sample's limits.
const MAX_COMMENT_BYTES: usize = 16 << 20;
/// The number of leading fields of a record that are classified.
const MAX_FIELDS: usize = 256;
/// In order of precedence: a table split by one of them may hold the later ones in its cells.
const DELIMITERS: [u8; 5] = [b'\t', b';', b',', b'|', SPACES];

pub fn starts_with_hash(record: &OwnedLine) -> bool {
    record.as_line().get_leading_text().starts_with(b"#")
}

/// Reads the next record, skipping text lines that are empty or hold only delimiters; `None` at the end. `previous` is
/// the number of the last line read, from which the limit on lines without data is counted.
pub fn read_record(reader: &mut RecordReader, previous: usize) -> Result<Option<OwnedLine>> {
    while let Some(line) = reader.read_line()? {
        if !line.as_text().is_some_and(|text| text.iter().all(|byte| DELIMITERS.contains(byte))) {
            return Ok(Some(line.to_owned_line()));
        }
        check_lines_without_data(previous, line.number)?;
    }
    Ok(None)
}

/// Appends records until the sample is full. `previous` is the number of the last line read.
pub fn fill_records(
    records: &mut Vec<OwnedLine>,
    reader: &mut RecordReader,
    mut previous: usize,
) -> Result<()> {
    let mut count = records.len();
    let mut bytes: usize = records.iter().map(OwnedLine::count_bytes).sum();
    let mut comment_bytes = 0;
    while count < MAX_RECORDS && (bytes < MAX_BYTES || count < MIN_RECORDS) {
        let Some(record) = read_record(reader, previous)? else { break };
        if starts_with_hash(&record) && comment_bytes < MAX_COMMENT_BYTES {
            comment_bytes += record.count_bytes() + size_of::<OwnedLine>();
        } else {
            count += 1;
            bytes += record.count_bytes();
        }
        previous = record.as_line().number;
        records.push(record);
    }
    Ok(())
}

/// The records that do not start with `#`, or all of them if every one does.
fn iter_uncommented(records: &[OwnedLine]) -> impl Iterator<Item = &OwnedLine> {
    let all = records.iter().all(starts_with_hash);
    records.iter().filter(move |record| all || !starts_with_hash(record))
}

/// Scores each delimiter by the lines that it splits into the modal number of fields, one of them a number.
/// Returns the first with at least half the best score, or a comma.
pub fn detect_delimiter(records: &[OwnedLine]) -> u8 {
    let lines_split = DELIMITERS.map(|delimiter| {
        let split = |record: &OwnedLine| {
            let fields: Vec<_> = TextFields::new(record.as_line().as_text()?.trim_ascii(), delimiter)
                .take(MAX_FIELDS)
                .collect();
            let has_number =
                || fields.iter().any(|field| FieldKind::from_text(&field.text).as_number().is_some());
            (fields.len() > 1 && has_number()).then_some(fields.len())
        };
        let lengths: Vec<_> = iter_uncommented(records).take(MAX_RECORDS).filter_map(split).collect();
        let length = find_mode(lengths.clone());
        // Tabs are never inside cells, so lines of any length count for them.
        lengths.iter().filter(|other| **other == length || delimiter == b'\t').count()
    });
    let max_count = lines_split.into_iter().max().unwrap_or(0);
    let first =
        DELIMITERS.into_iter().zip(lines_split).find(|(_, count)| *count > 0 && 2 * count >= max_count);
    first.map_or(b',', |(delimiter, _)| delimiter)
}

/// Whether `line` is a comment: it starts with `#` and does not fit a table of `width` columns. A line that fits is
/// data, as `#OTU ID` and `#1` may be labels.
pub fn is_comment(line: TableLine, delimiter: u8, width: usize) -> bool {
    let text = line.get_leading_text();
    let bare_mark = delimiter == SPACES && text.starts_with(b"# ");
    let fits = || {
        let filled = line.split_fields(delimiter).enumerate().filter(|(_, field)| !field.text.is_empty());
        line.split_fields(delimiter).count() >= width
            && filled
                .last()
                .is_some_and(|(index, field)| index + 1 == width || field.classify().as_number().is_some())
    };
    text.starts_with(b"#") && (bare_mark || width == 1 || !fits())
}

/// A sampled line, split into fields.
pub struct SampleRow<'a> {
    pub line: TableLine<'a>,
    /// Its leading fields.
    pub fields: Vec<Field<'a>>,
    /// The kind of each of `fields`.
    pub kinds: Vec<FieldKind>,
    /// The number of all its fields.
    pub field_count: usize,
    /// The number of fields up to the last non-empty one.
    pub used_width: usize,
}

impl<'a> SampleRow<'a> {
    fn new(line: TableLine<'a>, delimiter: u8) -> Self {
        let mut fields = Vec::new();
        let mut field_count = 0;
        let mut used_width = 0;
        for field in line.trim_padding(delimiter).split_fields(delimiter) {
            field_count += 1;
            used_width = if field.text.is_empty() { used_width } else { field_count };
            fields.extend((field_count <= MAX_FIELDS).then_some(field));
        }
        fields.truncate(used_width);
        let kinds = fields.iter().map(Field::classify).collect();
        Self { line, fields, kinds, field_count, used_width }
    }

    /// The kind of the field at `column`; `Missing` past the stored `fields`.
    pub fn get_kind(&self, column: usize) -> FieldKind {
        self.kinds.get(column).copied().unwrap_or(FieldKind::Missing)
    }

    /// The text of the field at `column`; empty past the stored `fields`.
    pub fn get_text(&self, column: usize) -> &[u8] {
        self.fields.get(column).map_or(&[], |field| &field.text)
    }

    pub fn get_origin(&self, column: usize) -> FieldOrigin {
        self.fields.get(column).map(|field| field.origin).unwrap_or_default()
    }

    /// Whether the cell at `column` continues a merged range in `direction`. False for the range's first cell.
    pub fn is_merged(&self, column: usize, direction: MergeDirection) -> bool {
        self.fields.get(column).is_some_and(|field| field.merge == Some(direction))
    }

    /// Reclassifies quoted integers as text.
    fn mark_quoted_labels(&mut self) {
        for (field, kind) in self.fields.iter().zip(&mut self.kinds) {
            if field.origin == FieldOrigin::Quoted && field.is_digits() {
                *kind = FieldKind::Text;
            }
        }
    }

    /// The number in `column`, or NaN.
    pub fn get_number(&self, column: usize) -> f64 {
        self.get_kind(column).as_number().unwrap_or(f64::NAN)
    }

    pub fn has_number(&self) -> bool {
        self.kinds.iter().any(|kind| kind.as_number().is_some())
    }
}

/// The most frequent of `sizes`, with ties going to the largest; 0 if there are none.
fn find_mode(sizes: Vec<usize>) -> usize {
    let count = |size: &usize| sizes.iter().filter(|other| *other == size).count();
    sizes.iter().copied().max_by_key(|size| (count(size), *size)).unwrap_or(0)
}

/// The sampled lines that are neither blank nor comments, and the widths inferred from them.
pub struct TableSample<'a> {
    pub rows: Vec<SampleRow<'a>>,
    pub delimiter: u8,
    /// The number of columns, without trailing ones that are empty throughout.
    pub width: usize,
    /// The number of columns up to the last that holds numbers.
    pub numeric_width: usize,
    /// Set if some numbers are unquoted. R and pandas can quote only labels, which marks `"12"` as one.
    quotes_mark_labels: bool,
}

impl<'a> TableSample<'a> {
    /// Splits `records` at `delimiter`, and takes the widths from the lines that hold numbers.
    /// Returns `None` if there is no such line. Without `skips_comments`, a leading `#` is ordinary text.
    pub fn new(records: &'a [OwnedLine], delimiter: u8, skips_comments: bool) -> Result<Option<Self>> {
        require!(!records.is_empty(), Data, "the file is empty");
        let mut rows: Vec<_> =
            records.iter().map(|record| SampleRow::new(record.as_line(), delimiter)).collect();
        let uncommented_lines: HashSet<_> =
            iter_uncommented(records).map(|record| record.as_line().number).collect();
        let numeric =
            rows.iter().filter(|row| row.has_number() && uncommented_lines.contains(&row.line.number));
        let numeric: Vec<_> = numeric.rev().take(MAX_RECORDS).collect();
        let used_width = find_mode(numeric.iter().map(|row| row.used_width).collect());
        if used_width == 0 {
            return Ok(None);
        }
        // The last cells of most lines may be empty, and are then padded, or else hold remarks under a heading.
        let length = find_mode(numeric.iter().map(|row| row.field_count).collect());
        let above = rows
            .iter()
            .rfind(|row| row.used_width > 0 && row.line.number < numeric[numeric.len() - 1].line.number);
        let heads_remarks = |header: &&SampleRow| {
            numeric.iter().any(|row| {
                row.used_width == header.used_width && row.get_kind(row.used_width - 1) == FieldKind::Text
            })
        };
        let length = above.filter(heads_remarks).map_or(length, |header| header.used_width.max(length));
        let filled = rows
            .iter()
            .filter(|row| uncommented_lines.contains(&row.line.number) || row.field_count == length);
        let width = filled
            .map(|row| row.used_width)
            .filter(|used_width| *used_width <= length)
            .fold(used_width, usize::max);
        require!(width <= MAX_DIMENSION, TooLarge, "a line has {width} fields; the limit is {MAX_DIMENSION}");
        let find_numeric_width = |row: &&SampleRow| {
            let last = row.line.as_text().and_then(|text| text.rsplit(|byte| *byte == delimiter).next());
            if last.is_some_and(|text| FieldKind::from_text(text).as_number().is_some()) {
                return row.used_width.min(width);
            }
            let fields = row.line.split_fields(delimiter).take(width).enumerate();
            let fields: Vec<_> = fields.skip(row.used_width.saturating_sub(MAX_FIELDS)).collect();
            fields
                .iter()
                .rfind(|(_, field)| field.classify().as_number().is_some())
                .map_or(1, |(column_index, _)| column_index + 1)
        };
        let numeric_width = find_mode(numeric.iter().map(find_numeric_width).collect());
        rows.retain(|row| row.used_width > 0 && !(skips_comments && is_comment(row.line, delimiter, width)));
        let has_unquoted_number = |row: &SampleRow| {
            row.fields
                .iter()
                .zip(&row.kinds)
                .any(|(field, kind)| field.origin != FieldOrigin::Quoted && kind.as_number().is_some())
        };
        let quotes_mark_labels = rows.iter().any(has_unquoted_number);
        rows.iter_mut().filter(|_| quotes_mark_labels).for_each(SampleRow::mark_quoted_labels);
        Ok(Some(Self { rows, delimiter, width, numeric_width, quotes_mark_labels }))
    }

    /// Copies the fields at the sorted `column_indices`, as if the line began with `offset` empty fields.
    fn select_fields<'b>(
        &self,
        row: &SampleRow<'b>,
        column_indices: &[usize],
        offset: usize,
    ) -> SampleRow<'b> {
        let mut fields =
            std::iter::repeat_n(Field::default(), offset).chain(row.line.split_fields(self.delimiter));
        let mut next = 0;
        let field = |column_index: &usize| {
            fields.nth(column_index - std::mem::replace(&mut next, column_index + 1)).unwrap_or_default()
        };
        let fields: Vec<_> = column_indices.iter().map(field).collect();
        let mut selected = SampleRow { kinds: fields.iter().map(Field::classify).collect(), fields, ..*row };
        if self.quotes_mark_labels {
            selected.mark_quoted_labels();
        }
        selected
    }

    /// The row with only the fields at the sorted `column_indices`.
    pub fn select_columns<'b>(&self, row: &SampleRow<'b>, column_indices: &[usize]) -> SampleRow<'b> {
        self.select_fields(row, column_indices, 0)
    }

    /// [`select_columns`](Self::select_columns) for a header that lacks its first field.
    pub fn select_short_header_columns<'b>(
        &self,
        row: &SampleRow<'b>,
        column_indices: &[usize],
    ) -> SampleRow<'b> {
        self.select_fields(row, column_indices, 1)
    }
}
