//! Removes rows and columns that summarise the data: totals, subtotals, statistics and counters of unassigned reads.
//!
//! A label makes a candidate, which is removed only if its values confirm it; otherwise the file may be ambiguous.
//! Counters are removed by label alone.

mod names;
mod sums;

pub use names::{SummaryKind, list_contains};

use crate::axis::{COLUMNS, ROWS};
use crate::builder::DatasetBuilder;
use crate::{Options, drop_filter};
use ndarray::Axis;
use nmf_core::Result;
use std::collections::HashMap;
use sums::AxisSums;

/// Statistics such as `Mean` are looked for among this many trailing rows or columns.
const MAX_TRAILING_STATISTICS: usize = 8;

/// The indices along `axis` that may be summaries, in increasing order, each with the kind that its label suggests.
fn find_candidates(builder: &DatasetBuilder, axis: Axis, options: &Options) -> Vec<(usize, SummaryKind)> {
    let [labels, others] = [axis.0, 1 - axis.0].map(|axis| builder.labels[axis].as_slice());
    // A pivot table has both totals under one name, in whatever language.
    let is_pivot = labels.last() == others.last() && labels.first() != others.first();
    let trailing_count = labels
        .iter()
        .rev()
        .take(MAX_TRAILING_STATISTICS)
        .take_while(|label| SummaryKind::from_label(label, true).is_some())
        .count();
    let classify = |(index, label): (usize, &String)| {
        let kind = SummaryKind::from_label(label, index == 0 || index + trailing_count >= labels.len());
        let kind = kind.or((is_pivot && index + 1 == labels.len()).then_some(SummaryKind::WeakHint));
        Some((index, kind.filter(|_| !options.is_kept(axis, label))?))
    };
    let mut candidates: Vec<_> = labels.iter().enumerate().filter_map(classify).collect();
    // A word that most labels share, as in `Population, total`, says nothing about any of them.
    let is_phrase =
        |(_, kind): &(usize, SummaryKind)| matches!(kind, SummaryKind::ContainsTotal | SummaryKind::WeakHint);
    if 2 * candidates.iter().filter(|candidate| is_phrase(candidate)).count() > labels.len() {
        candidates.retain(|candidate| !is_phrase(candidate));
    }
    if candidates.is_empty()
        && labels.last().is_some_and(|last| !options.is_kept(axis, last))
        && sums::may_end_in_total(&builder.matrix, axis)
    {
        candidates.push((labels.len() - 1, SummaryKind::Unknown));
    }
    // HTSeq once wrote its counters without their underscores, and this one is a common word.
    if let Some(position) = candidates.iter().position(|(index, _)| labels[*index] == "no_feature")
        && labels.get(candidates[position].0 + 1).is_some_and(|label| label == "ambiguous")
    {
        candidates.insert(position + 1, (candidates[position].0 + 1, SummaryKind::Counter));
    }
    candidates
}

/// Returns `count` flags, which are false at `indices` and true elsewhere.
fn mark_all_except(count: usize, indices: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut kept = vec![true; count];
    indices.into_iter().for_each(|index| kept[index] = false);
    kept
}

/// The sorted indices of the `candidates` that equal a sum or the mean of the data, at the positions along the other
/// axis that `is_compared` marks. Returns an ambiguity error for a candidate that does not but is unlikely to be data,
/// and for a sum whose label suggests no summary.
fn confirm_summaries(
    builder: &DatasetBuilder,
    axis: Axis,
    candidates: &[(usize, SummaryKind)],
    is_compared: &[bool],
) -> Result<Vec<usize>> {
    let sums = AxisSums::new(&builder.matrix, axis, is_compared);
    let labels = builder.labels[axis.0].as_slice();
    let select = |keep: &dyn Fn(usize, SummaryKind) -> bool| -> Vec<usize> {
        candidates.iter().filter(|(index, kind)| keep(*index, *kind)).map(|(index, _)| *index).collect()
    };
    let is_data = mark_all_except(labels.len(), select(&|_, _| true));
    let data_totals =
        sums.totals.iter().zip(&is_data).filter(|(_, is_data)| **is_data).map(|(total, _)| *total);
    let min_total = data_totals.clone().fold(f64::INFINITY, f64::min);
    let max_total = data_totals.fold(0.0, f64::max);
    let mut label_counts = HashMap::new();
    candidates.iter().for_each(|(index, _)| *label_counts.entry(&labels[*index]).or_insert(0) += 1);
    let is_unique = |index: usize| label_counts[&labels[index]] == 1;
    let is_lowercase = |label: &String| !label.is_empty() && label.chars().all(char::is_lowercase);
    let is_vocabulary = 2 * labels.iter().filter(|label| is_lowercase(label)).count() > labels.len();
    let is_word = |index: usize| is_vocabulary && is_lowercase(&labels[index]) && is_unique(index);
    let is_rare =
        |index: usize| is_unique(index) && sums.is_sparse(index) && sums.totals[index] < max_total / 2.0;
    let is_rare_word = |index: usize| is_word(index) && is_rare(index);
    let statistic_count = candidates.iter().filter(|(_, kind)| *kind == SummaryKind::Statistic).count();
    let is_unlike_data = |index: usize, kind| {
        let is_at_edge = index == 0 || index + 1 == labels.len();
        let total = sums.totals[index];
        match kind {
            SummaryKind::Total => {
                // In a vocabulary, `total` is one word among others.
                let is_ordinary =
                    (is_word(index) || labels[index] == "total") && (!is_at_edge || total >= min_total);
                total >= max_total / 2.0 || !is_ordinary && !is_rare(index)
            }
            SummaryKind::ContainsTotal => is_at_edge && total >= max_total / 2.0 || total >= max_total,
            SummaryKind::Sum => total >= max_total && max_total > 0.0,
            // A minimum or a median may be sparse too, but comes with other statistics.
            SummaryKind::Statistic => statistic_count > 1 || !is_rare_word(index),
            SummaryKind::Counter => true,
            SummaryKind::WeakHint | SummaryKind::Unknown => false,
        }
    };
    let mut totals = sums.find_totals(&select(&|_, _| true), is_rare_word);
    if let ([index], [(_, SummaryKind::Unknown)]) = (&totals[..], candidates) {
        return Err(drop_filter::build_drop_or_keep_error(
            axis,
            &labels[*index..],
            "is the sum of the others",
        ));
    }
    // A candidate that is data belongs in the sums of the others, so they are tested again.
    let likely = select(&|index, kind| totals.binary_search(&index).is_ok() || is_unlike_data(index, kind));
    if likely.len() < candidates.len() {
        totals.extend(sums.find_totals(&likely, is_rare_word));
    }
    let is_data = mark_all_except(labels.len(), likely);
    totals.extend(select(&|index, kind| kind == SummaryKind::Statistic && sums.is_mean(index, &is_data)));
    totals.sort_unstable();
    totals.dedup();

    let unconfirmed =
        select(&|index, kind| totals.binary_search(&index).is_err() && is_unlike_data(index, kind));
    if unconfirmed.is_empty() {
        return Ok(totals);
    }
    let mut names: Vec<_> = unconfirmed.iter().map(|index| labels[*index].clone()).collect();
    names.dedup();
    Err(drop_filter::build_drop_or_keep_error(
        axis,
        &names,
        "may be a summary by name, though not the sum of the others",
    ))
}

/// Removes the rows or columns at `indices`, with a note that gives `reason`.
fn exclude_indices(builder: &mut DatasetBuilder, axis: Axis, indices: &[usize], reason: &str) {
    if !indices.is_empty() {
        let names: Vec<_> = indices.iter().map(|index| builder.labels[axis.0].name(*index)).collect();
        builder.note_excluded(axis, &names, reason);
        builder.retain(axis, &mark_all_except(builder.get_length(axis), indices.iter().copied()));
    }
}

/// Removes the summary rows and columns, and notes each removal.
pub fn remove_summaries(builder: &mut DatasetBuilder, options: &Options) -> Result<()> {
    let candidates = [ROWS, COLUMNS].map(|axis| {
        let candidates = find_candidates(builder, axis, options);
        let counters: Vec<_> = candidates
            .iter()
            .filter(|(_, kind)| *kind == SummaryKind::Counter)
            .map(|(index, _)| *index)
            .collect();
        exclude_indices(builder, axis, &counters, "unassigned reads");
        if counters.is_empty() { candidates } else { find_candidates(builder, axis, options) }
    });
    let totals_along = |axis: Axis| {
        let other = Axis(1 - axis.0);
        let own = &candidates[axis.0];
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let is_compared =
            mark_all_except(builder.get_length(other), candidates[other.0].iter().map(|(index, _)| *index));
        confirm_summaries(
            builder,
            axis,
            own,
            &if is_compared.contains(&true) { is_compared } else { vec![true; is_compared.len()] },
        )
    };
    for (axis, indices) in [(ROWS, totals_along(ROWS)?), (COLUMNS, totals_along(COLUMNS)?)] {
        exclude_indices(builder, axis, &indices, "summing up others");
    }
    Ok(())
}
