//! Detects leading lines that declare a format: the sizes in a GCT or bag-of-words file, or a factor's header.

use super::records::{OwnedLine, RecordReader};
use super::{heuristics, sample};
use crate::{Layout, Options, limits};
use nmf_core::{Error, Result, require};
use std::borrow::Cow;
use std::ops::Range;

/// What a file's leading lines declare.
#[derive(Default)]
pub struct Preamble {
    /// The shape of the matrix. Long form then holds one-based indices, and not labels.
    pub shape: Option<(usize, usize)>,
    /// The number of lines of long form.
    pub entry_count: Option<usize>,
    /// Columns that describe the row.
    pub description_columns: Range<usize>,
    /// Set for a factor that this crate wrote, in which every row and column is data.
    pub is_factor: bool,
    /// A note that names the format.
    pub format_note: Option<String>,
    /// A note that reports excluded lines.
    pub exclusion_note: Option<String>,
}

/// The non-empty tokens of a line, split at any common delimiter.
fn split_tokens(record: &OwnedLine) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let line = record.as_line();
    let text_words =
        line.as_text().into_iter().flat_map(|text| text.split(|byte| b"\t ,;|\"".contains(byte)));
    let cells = line.as_text().is_none().then(|| line.split_fields(b',')).into_iter().flatten();
    text_words.map(Cow::from).chain(cells.map(|field| field.text)).filter(|word| !word.is_empty())
}

/// The first five tokens of `record`, or all if it has fewer, as integers; empty unless each of them is one.
fn parse_sizes(record: Option<&OwnedLine>) -> Vec<usize> {
    let size = |word: Cow<[u8]>| std::str::from_utf8(&word).ok()?.parse().ok();
    record.and_then(|record| split_tokens(record).take(5).map(size).collect()).unwrap_or_default()
}

/// Consumes the version and size lines of GenePattern's GCT format, and the column annotations of version 1.3. Refills
/// `records` from `reader`, and sets `options.header` and `options.label_columns` if they are unset.
fn read_gct_preamble(
    records: &mut Vec<OwnedLine>,
    reader: &mut RecordReader,
    options: &mut Options,
) -> Result<Preamble> {
    let (shape, [description_column_count, annotation_line_count]) = match parse_sizes(records.get(1))[..] {
        [rows, cols] => ((rows, cols), [1, 0]),
        [rows, cols, description_column_count, annotation_line_count] => {
            ((rows, cols), [description_column_count, annotation_line_count])
        }
        _ => {
            return Err(Error::data(
                "the second line of a GCT file should give its numbers of rows and columns",
            ));
        }
    };
    limits::check_shape(shape.0, shape.1)?;
    limits::check_shape(
        shape.0.saturating_add(annotation_line_count),
        shape.1.saturating_add(description_column_count),
    )?;
    let mut previous = records.last().map_or(0, |record| record.as_line().number);
    records.drain(..2);
    // The annotation lines may continue past the sample.
    let sampled_count = annotation_line_count.min(records.len().saturating_sub(1));
    records.drain(records.len().min(1)..records.len().min(1 + sampled_count));
    for _ in sampled_count..annotation_line_count {
        let Some(record) = sample::read_record(reader, previous)? else { break };
        previous = record.as_line().number;
    }
    sample::fill_records(records, reader, previous)?;
    require!(
        records.len() > 1,
        Data,
        "no values follow the header and the {annotation_line_count} lines that describe the columns"
    );
    let exclusion_note = (annotation_line_count > 0)
        .then(|| format!("lines left out as they describe the columns: {annotation_line_count}"));
    options.header.get_or_insert(true);
    let label_count = *options.label_columns.get_or_insert(1);
    Ok(Preamble {
        shape: Some(shape),
        description_columns: label_count.max(1)..1 + description_column_count,
        format_note: Some("GCT".into()),
        exclusion_note,
        ..Preamble::default()
    })
}

/// Detects `[rows, columns, entries]` above triplets, on one line or on three. Also returns that number of lines.
fn detect_triplet_sizes(records: &[OwnedLine]) -> Option<([usize; 3], usize)> {
    let line_count = if parse_sizes(records.first()).len() == 1 { 3 } else { 1 };
    let sizes: [usize; 3] =
        Vec::from_iter((0..line_count).flat_map(|line| parse_sizes(records.get(line)))).try_into().ok()?;
    let triplets = records.get(line_count..).filter(|rest| !rest.is_empty())?;
    triplets.iter().all(|record| split_tokens(record).take(4).count() == 3).then_some(())?;
    let column = |index: usize| -> Option<Vec<f64>> {
        let parse_index = |record| std::str::from_utf8(&split_tokens(record).nth(index)?).ok()?.parse().ok();
        triplets
            .iter()
            .map(|record| parse_index(record).filter(|value| (1.0..=sizes[index] as f64).contains(value)))
            .collect()
    };
    // A single line of sizes looks like a row of three values, so the indices below it must be sorted.
    (line_count == 3
        || sizes[2] >= triplets.len() && heuristics::are_sorted_index_pairs(&column(0)?, &column(1)?))
    .then_some((sizes, line_count))
}

/// Removes the preamble from `records`, and sets the `options` that it implies.
pub fn read_preamble(
    records: &mut Vec<OwnedLine>,
    reader: &mut RecordReader,
    options: &mut Options,
) -> Result<Preamble> {
    let Some(first) = records.first() else { return Ok(Preamble::default()) };
    if matches!(&Vec::from_iter(split_tokens(first).take(2))[..], [version] if matches!(&**version, b"#1.2" | b"#1.3"))
    {
        return read_gct_preamble(records, reader, options);
    }
    let mut fields = first.as_line().split_fields(b',').map(|field| field.text);
    if fields.next().is_some_and(|corner| matches!(&*corner, b"row" | b"column")) {
        let second = fields.next().unwrap_or_default();
        if fields.last().as_ref().unwrap_or(&second).starts_with(b"component_") {
            options.delimiter.get_or_insert(b',');
            options.header.get_or_insert(true);
            options.label_columns.get_or_insert(1 + usize::from(*second == *b"symbol"));
            return Ok(Preamble { is_factor: true, ..Preamble::default() });
        }
    }
    let may_be_long = options.layout != Some(Layout::Wide) && options.label_columns.is_none();
    let Some(([rows, cols, count], line_count)) = detect_triplet_sizes(records).filter(|_| may_be_long)
    else {
        return Ok(Preamble::default());
    };
    limits::check_declared_size(count as u128)?;
    limits::check_shape(rows, cols)?;
    records.drain(..line_count);
    options.layout = Some(Layout::Long);
    options.header = Some(false);
    let format_note = Some("positions counted from 1, under their sizes".into());
    Ok(Preamble { shape: Some((rows, cols)), entry_count: Some(count), format_note, ..Preamble::default() })
}
