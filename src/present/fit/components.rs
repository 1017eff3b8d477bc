//! The names of the components of a fit, and the rows and columns that characterise each.

use crate::experiment::fit::Factorisation;
use crate::present::cell::Fields;
use ndarray::ArrayView2;
use nmf_input::{Dataset, Labels};
use nmf_numeric::factors::Factors;
use nmf_report::Cell;

/// The number of rows, and of columns, listed for each component.
const LEADING_COUNT: usize = 3;

/// The names of the fixed components, which come first. The other components are numbered from 1.
pub struct ComponentNames<'a>(pub &'a [String]);

impl ComponentNames<'_> {
    /// Formats component `k` for an axis: its name or number.
    pub(super) fn format_label(&self, k: usize) -> String {
        self.0.get(k).cloned().unwrap_or_else(|| (k + 1).to_string())
    }

    /// Formats component `k` for a heading: its name, or `Component` and its number.
    pub(super) fn format_title(&self, k: usize) -> String {
        self.0.get(k).cloned().unwrap_or_else(|| format!("Component {}", k + 1))
    }
}

/// Finds the `count` rows among `indices` that best distinguish component `k`, in descending order of score.
///
/// Each column of `factor` is divided by its entry of `totals`. A row's score is its term in the KL
/// divergence of column `k` from the mean column; rows at or below the mean come last. Ranking by weight
/// alone would list the same frequent rows for every component.
pub(super) fn find_distinctive_rows(
    factor: ArrayView2<f64>,
    indices: &[usize],
    totals: &[f64],
    k: usize,
    count: usize,
) -> Vec<usize> {
    let score = |index: usize| {
        let fractions = factor
            .row(index)
            .into_iter()
            .zip(totals)
            .map(|(value, total)| value / total.max(f64::MIN_POSITIVE));
        let own = factor[(index, k)] / totals[k];
        let mean = fractions.sum::<f64>() / totals.len() as f64;
        if totals.len() == 1 {
            own
        } else if own > mean {
            own * (own / mean).ln()
        } else {
            own - mean
        }
    };
    let mut scored = Vec::from_iter(indices.iter().map(|&index| (score(index), index)));
    let by_descending_score = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if scored.len() > count {
        scored.select_nth_unstable_by(count, by_descending_score);
        scored.truncate(count);
    }
    scored.sort_by(by_descending_score);
    scored.into_iter().map(|(_, index)| index).collect()
}

/// Lists one row per component: its number, name, fraction of the total of UV, mean cosine similarity across
/// restarts, and distinctive rows and columns.
pub(super) fn list_component_fields(
    dataset: &Dataset,
    factorisation: &Factorisation,
    names: &ComponentNames,
) -> Vec<Fields> {
    let Factors { u, v } = &factorisation.factors;
    let fractions = factorisation.shares();
    let ones = vec![1.0; fractions.len()];
    let masses = v.sum_axis(ndarray::Axis(1)).to_vec();
    let labelled = |indices: Vec<usize>, labels: &Labels| {
        Cell::from(Vec::from_iter(indices.into_iter().map(|index| labels.name(index))))
    };
    let component = |k: usize| {
        // An inactive component equals its prior, so its leading rows and stability are meaningless.
        let is_active = !factorisation.is_off(k);
        let shown_count = if factorisation.is_off(k) { 0 } else { LEADING_COUNT };
        let stability = factorisation
            .progression()
            .filter(|_| is_active)
            .and_then(|summary| summary.similarities.column(k).mean());
        vec![
            ("component", (k + 1).into()),
            ("name", names.0.get(k).cloned().into()),
            ("share", fractions[k].into()),
            ("stability", stability.into()),
            (
                "leading_rows",
                labelled(
                    find_distinctive_rows(u.view(), &factorisation.support.rows, &ones, k, shown_count),
                    &dataset.rows,
                ),
            ),
            (
                "leading_columns",
                labelled(
                    find_distinctive_rows(v.t(), &factorisation.support.cols, &masses, k, shown_count),
                    &dataset.cols,
                ),
            ),
        ]
    };
    (0..fractions.len()).map(component).collect()
}
