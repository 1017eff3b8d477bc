//! Row or column labels, and the join of two lists of labels.

use crate::quoting::quote;
use nmf_core::{Result, require};
use std::collections::HashMap;
use std::fmt::Display;

/// The labels of the rows or of the columns, if there are any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(
    /// The names. That of a 10x feature is its identifier, a space and its symbol.
    pub Option<Vec<String>>,
    /// The length of each name's identifier, if the names have symbols.
    Vec<usize>,
);

impl From<Vec<String>> for Labels {
    fn from(names: Vec<String>) -> Self {
        Self(Some(names), Vec::new())
    }
}

impl Labels {
    /// Labels from `(identifier, symbol)` pairs. A symbol that is empty or equals the identifier is omitted.
    pub(super) fn from_features(features: impl IntoIterator<Item = (String, impl AsRef<str>)>) -> Self {
        let join_symbol = |(mut name, symbol): (String, _)| {
            let length = name.len();
            let symbol: &str = AsRef::as_ref(&symbol);
            if !symbol.is_empty() && symbol != name {
                name.extend([" ", symbol]);
            }
            (name, length)
        };
        let (names, lengths): (Vec<_>, Vec<_>) = features.into_iter().map(join_symbol).unzip();
        let has_symbols = names.iter().zip(&lengths).any(|(name, length)| name.len() > *length);
        Self(Some(names), if has_symbols { lengths } else { Vec::new() })
    }

    /// Copies the labels; `None` if there are none.
    pub fn to_vec(&self) -> Option<Vec<String>> {
        self.0.clone()
    }

    /// The labels; empty if there are none.
    pub(super) fn as_slice(&self) -> &[String] {
        self.0.as_deref().unwrap_or_default()
    }

    /// The label, or else the position counted from 1.
    pub fn name(&self, index: usize) -> String {
        self.as_slice().get(index).cloned().unwrap_or_else(|| index.saturating_add(1).to_string())
    }

    /// The identifier and the symbol, if the labels have both.
    pub(super) fn split_feature(&self, index: usize) -> Option<(&str, &str)> {
        let (identifier, rest) = self.as_slice().get(index)?.split_at_checked(*self.1.get(index)?)?;
        Some((identifier, rest.strip_prefix(' ').unwrap_or(identifier)))
    }

    /// The [`name`](Self::name) without a feature's symbol.
    pub fn identifier(&self, index: usize) -> String {
        self.split_feature(index).map_or_else(|| self.name(index), |(identifier, _)| identifier.into())
    }

    /// The symbol of the 10x feature at `index`, such as `CD4`, or its identifier if only that feature lacks one.
    /// `None` if the labels have no symbols.
    pub fn symbol(&self, index: usize) -> Option<&str> {
        self.split_feature(index).map(|(_, symbol)| symbol)
    }

    /// Formats the one-based position and the label for a message, as in ``2 (`CD4`)``.
    pub(super) fn format_position(&self, index: usize) -> String {
        let label = self.as_slice().get(index).map(|name| format!(" ({})", quote(name)));
        format!("{}{}", index + 1, label.unwrap_or_default())
    }

    /// Keeps the labels that `is_kept` marks.
    pub(super) fn retain(&mut self, is_kept: &[bool]) {
        fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            items.retain(|_| is_kept.next() == Some(&true));
        }
        self.0.iter_mut().for_each(|names| retain(names, is_kept));
        retain(&mut self.1, is_kept);
    }
}

/// Maps each label to its index, and rejects a duplicate.
fn index_labels<'a>(labels: &'a [String], axis_name: &str) -> Result<HashMap<&'a String, usize>> {
    let mut positions = HashMap::with_capacity(labels.len());
    for (position, label) in labels.iter().enumerate() {
        let is_unique = positions.insert(label, position).is_none();
        require!(
            is_unique,
            Data,
            "the {axis_name} label {} occurs twice, so the two cannot be joined",
            quote(label)
        );
    }
    Ok(positions)
}

/// The index of each of `file_labels` in `reference_labels`. The error names a label that only one list has.
pub(super) fn join_labels(
    reference_labels: &[String],
    file_labels: &[String],
    axis_name: &str,
    reference_name: impl Display,
) -> Result<Vec<usize>> {
    if reference_labels == file_labels {
        return Ok((0..file_labels.len()).collect());
    }
    let reference_indices = index_labels(reference_labels, axis_name)?;
    let file_indices = index_labels(file_labels, axis_name)?;
    let extra = file_labels.iter().find(|label| !reference_indices.contains_key(label));
    let missing = reference_labels.iter().find(|label| !file_indices.contains_key(label));
    let differences = [
        extra.map(|label| format!("its {axis_name} {} is not in {reference_name}", quote(label))),
        missing.map(|label| format!("it lacks the {axis_name} {} of {reference_name}", quote(label))),
    ];
    let differences: Vec<_> = differences.into_iter().flatten().collect();
    require!(differences.is_empty(), Data, "{}", differences.join(", and "));
    Ok(file_labels.iter().map(|label| reference_indices[label]).collect())
}
