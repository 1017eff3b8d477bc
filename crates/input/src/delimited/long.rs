//! Reads long form: one line for each entry, with its row label, column label and value.

use super::body::{BodyReader, DataLines};
use super::preamble::Preamble;
use crate::builder::DatasetBuilder;
use crate::quoting::quote;
use crate::sparse::CooBuilder;
use crate::summaries::SummaryKind;
use crate::{Blank, Options, limits};
use nmf_core::{Error, Result, require};
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// Assigns indices to labels in the order of their first appearance.
#[derive(Default)]
struct LabelInterner {
    names: Vec<String>,
    indices: HashMap<String, usize>,
    last_index: usize,
    /// Whether the last index equalled or followed the one before, as in a sorted or melted table.
    is_sequential: bool,
}

impl LabelInterner {
    /// The index of `label`; a new label gets the next index. While labels are sequential, two comparisons replace the
    /// hash lookup.
    fn intern(&mut self, label: &str) -> usize {
        let near = self.last_index..self.last_index + 2;
        let mut guesses = near.clone().filter(|_| self.is_sequential);
        let guessed = guesses.find(|index| self.names.get(*index).is_some_and(|name| name == label));
        self.last_index = guessed.or_else(|| self.indices.get(label).copied()).unwrap_or_else(|| {
            self.indices.insert(label.into(), self.names.len());
            self.names.push(label.into());
            self.names.len() - 1
        });
        self.is_sequential = near.contains(&self.last_index);
        self.last_index
    }
}

/// Rejects labels that differ only in case, Unicode form or trailing dots, which would split one label's counts.
fn check_distinct_labels(labels: &[String]) -> Result<()> {
    let mut seen = HashMap::with_capacity(labels.len());
    for label in labels {
        if let Some(similar) =
            seen.insert(label.trim_end_matches('.').nfkc().collect::<String>().to_lowercase(), label)
        {
            return Err(Error::ambiguous(
                format!(
                    "the labels {} and {} may be the same, which is ambiguous",
                    quote(similar),
                    quote(label)
                ),
                "spell them alike, or give ⟦layout long⟧ to keep them apart",
            ));
        }
    }
    Ok(())
}

/// Reads triplets of one-based indices, and checks them against the declared shape and count.
fn read_indexed(
    source: DataLines,
    body: &mut BodyReader,
    shape: (usize, usize),
    declared_count: usize,
    options: &Options,
) -> Result<DatasetBuilder> {
    let (rows, cols) = shape;
    let mut coo_builder = CooBuilder::new(options);
    let mut line_count = 0;
    let parse_index = |label: &str, size| label.parse().ok().filter(|index| (1..=size).contains(index));
    source.for_each_row(body, |line, labels, values| {
        let Some((row, col)) = parse_index(&labels[0], rows).zip(parse_index(&labels[1], cols)) else {
            return Err(Error::data(format!(
                "line {line} lies outside the {rows} × {cols} matrix; positions count from 1"
            )));
        };
        line_count += 1;
        coo_builder.push(row - 1, col - 1, values.pop().expect("a line has one value"))
    })?;
    require!(
        line_count == declared_count,
        Data,
        "the first lines declare {declared_count} entries, but the file has {line_count}; if they are not sizes, give ⟦layout wide⟧"
    );
    coo_builder.into_builder(rows, cols)
}

/// Reads triplets of labels, ordering rows and columns by first appearance.
fn read_labelled(source: DataLines, body: &mut BodyReader, options: &Options) -> Result<DatasetBuilder> {
    let mut rows = LabelInterner::default();
    let mut cols = LabelInterner::default();
    let mut coo_builder = CooBuilder::new(options);
    let mut line_count = 0;
    source.for_each_row(body, |line, labels, values| {
        let [row, col] = labels else { unreachable!("long form has two columns of labels") };
        // The line of a grand total may have only one label.
        let is_total = |label: &&String| SummaryKind::from_label(label, false) == Some(SummaryKind::Total);
        let (row, col) = match (row.is_empty(), col.is_empty()) {
            (false, false) => Some((row, col)),
            _ => labels.iter().find(is_total).map(|total| (total, total)),
        }
        .ok_or_else(|| {
            let advice = if line_count == 0 { "if it is a header, give ⟦header yes⟧; " } else { "" };
            Error::data(format!(
                "line {line} lacks a row label or a column label; {advice}if both columns label the row, \
                 give ⟦layout wide⟧"
            ))
        })?;
        line_count += 1;
        coo_builder.push(rows.intern(row), cols.intern(col), values.pop().expect("a line has one value"))?;
        limits::check_shape(rows.names.len(), cols.names.len())
    })?;
    let shape = (rows.names.len(), cols.names.len());
    let is_unambiguous = options.layout.is_some()
        || shape.0 < line_count
        || line_count < if shape.1 == line_count { 3 } else { 6 };
    if !is_unambiguous {
        return Err(Error::ambiguous(
            "no row label occurs twice, which is ambiguous",
            "give ⟦layout wide⟧ for one column with two labels a row, \
             or ⟦layout long⟧ for one entry in each row",
        ));
    }
    let (rows, cols) = (rows.names, cols.names);
    if options.layout.is_none() {
        check_distinct_labels(&rows).and(check_distinct_labels(&cols))?;
    }
    Ok(DatasetBuilder { labels: [rows.into(), cols.into()], ..coo_builder.into_builder(shape.0, shape.1)? })
}

/// Reads the body of a long-form table into a sparse matrix.
pub fn read(
    source: DataLines,
    body: &mut BodyReader,
    preamble: &Preamble,
    options: &Options,
) -> Result<DatasetBuilder> {
    let builder = match preamble.shape.zip(preamble.entry_count) {
        Some((shape, declared_count)) => read_indexed(source, body, shape, declared_count, options)?,
        None => read_labelled(source, body, options)?,
    };
    let meaning = if options.blank == Some(Blank::Missing) { "missing" } else { "zero" };
    Ok(builder.with_note(format!("absent pairs read as {meaning}")))
}
