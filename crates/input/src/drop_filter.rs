//! The rows and columns that the options drop, or keep, by name.

use crate::Options;
use crate::axis::{AXIS_NAMES, COLUMNS, ROWS};
use crate::builder::DatasetBuilder;
use crate::quoting::{format_list, format_option_value, sanitize};
use ndarray::Axis;
use nmf_core::{Error, Result};
use std::cell::Cell;
use std::collections::BTreeMap;

/// The row names and the column names to drop, each with whether the file contained it.
pub struct DropFilter<'a>([BTreeMap<&'a str, Cell<bool>>; 2]);

impl Options {
    /// Whether `keep_rows` or `keep_columns` lists `name`, as it is or as an error message shows it.
    pub(crate) fn is_kept(&self, axis: Axis, name: &str) -> bool {
        [&self.keep_rows, &self.keep_columns][axis.0]
            .iter()
            .any(|kept| kept == name || *kept == sanitize(name))
    }
}

/// The error for rows or columns that may not be data. It suggests the options that drop or keep them.
pub fn build_drop_or_keep_error(axis: Axis, names: &[String], reason: &str) -> Error {
    let axis_name = AXIS_NAMES[axis.0];
    let (plural, it_is) = if names.len() > 1 { ("s", "they are") } else { ("", "it is") };
    let value = format_option_value(names);
    Error::ambiguous(
        format!("the {axis_name}{plural} {} {reason}, which is ambiguous", format_list(names)),
        format!("give ⟦drop_{axis_name}s {value}⟧ if {it_is} not data, or else ⟦keep_{axis_name}s {value}⟧"),
    )
}

impl<'a> DropFilter<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self(
            [&options.drop_rows, &options.drop_columns]
                .map(|names| names.iter().map(|name| (name.as_str(), false.into())).collect()),
        )
    }

    /// Whether there are no names to drop along `axis`.
    pub fn is_empty(&self, axis: Axis) -> bool {
        self.0[axis.0].is_empty()
    }

    /// Whether `name` is to be dropped, as it is or as an error message shows it. If so, marks it as matched.
    #[inline]
    pub fn match_name(&self, axis: Axis, name: &str) -> bool {
        let names = &self.0[axis.0];
        !names.is_empty()
            && names
                .get(name)
                .or_else(|| names.get(&*sanitize(name)))
                .inspect(|is_matched| is_matched.set(true))
                .is_some()
    }

    /// Iterates over the names that were matched, or over those that were not.
    fn iter_names(&self, axis: Axis, is_matched: bool) -> impl Iterator<Item = &'a str> {
        self.0[axis.0]
            .iter()
            .filter(move |(_, was_matched)| was_matched.get() == is_matched)
            .map(|(name, _)| *name)
    }

    /// Drops the rows and columns that the format's reader has not dropped already, and notes all of them.
    pub fn apply(&self, builder: &mut DatasetBuilder) {
        for axis in [ROWS, COLUMNS].into_iter().filter(|axis| !self.is_empty(*axis)) {
            // A position that matched a column of the file must not also match a column of the matrix.
            let consumed_numbers: Vec<_> =
                self.iter_names(axis, true).filter(|name| name.parse::<usize>().is_ok()).collect();
            let is_dropped = |name: &str| !consumed_numbers.contains(&name) && self.match_name(axis, name);
            let labels = &builder.labels[axis.0];
            let is_kept = |index| {
                !is_dropped(&labels.name(index))
                    && !labels
                        .split_feature(index)
                        .is_some_and(|(id, symbol)| is_dropped(id) | is_dropped(symbol))
            };
            let kept: Vec<_> = (0..builder.get_length(axis)).map(is_kept).collect();
            if kept.contains(&false) {
                builder.retain(axis, &kept);
            }
            builder.note_excluded(axis, &Vec::from_iter(self.iter_names(axis, true)), "as asked");
        }
    }

    /// Marks as matched in `self` the names that `other`, the filter of one file, has matched.
    pub fn merge(&self, other: &Self) {
        for axis in [ROWS, COLUMNS] {
            other.iter_names(axis, true).for_each(|name| _ = self.match_name(axis, name));
        }
    }

    /// Rejects a name to drop that no file contained.
    pub fn check_all_matched(&self) -> Result<()> {
        for axis in [ROWS, COLUMNS] {
            if let Some(name) = self.iter_names(axis, false).next() {
                let axis_name = AXIS_NAMES[axis.0];
                let requirement = format!("matches no {axis_name} of the file");
                return Err(Error::parameter(
                    format!("drop_{axis_name}s"),
                    Some(format_option_value(&[name])),
                    requirement,
                ));
            }
        }
        Ok(())
    }
}
