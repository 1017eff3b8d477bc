//! The trusted checker: it replays a tree of charts, tests each step's preconditions, and derives bounds on the pole.

mod bounds;
mod chart;
mod crossings;
mod elimination;
mod error;
mod locus;
mod moves;
mod pole;
mod rules;
mod tree;

pub use chart::{Chart, ChartVariable, LocusCondition, VariableRange};
pub use crossings::NormalCrossings;
pub use elimination::{build_nearest_point_system, compute_minimal_polynomial, is_zero_dimensional};
pub use error::{ChartError, ChartResult, ensure};
pub use pole::{ExtendedPole, PoleBounds};
pub use rules::BlowUpPivot;
pub use tree::{AlgebraicPoint, ChartMove, ChartRule, ResolutionBranch, ResolutionTree};

use crate::budget::StepBudget;
use std::collections::HashMap;
use std::sync::Arc;

/// The maximum number of rules on a path from the root.
pub const MAX_DEPTH: usize = 400;

/// A chart after its moves and renaming, with the bounds that its subtree proves.
#[derive(Debug)]
pub struct CheckedChart {
    pub chart: Chart,
    pub bounds: PoleBounds,
    pub children: Vec<Arc<Self>>,
}

/// Replays `tree` from `chart`, and returns the checked charts with their proved bounds. Fails at the first invalid
/// step, or when `budget` is exhausted.
pub fn check_tree(
    chart: &Chart,
    tree: &ResolutionTree,
    budget: &mut StepBudget,
) -> ChartResult<Arc<CheckedChart>> {
    check_subtree(chart.clone(), tree, 0, &mut HashMap::new(), budget)
}

/// Checks `tree`, which is `depth` rules below the root, and its descendants. `cache` holds the results of shared
/// branches, which are reused only for an equal chart.
fn check_subtree(
    chart: Chart,
    tree: &ResolutionTree,
    depth: usize,
    cache: &mut HashMap<*const ResolutionBranch, Arc<CheckedChart>>,
    budget: &mut StepBudget,
) -> ChartResult<Arc<CheckedChart>> {
    ensure(depth <= MAX_DEPTH, "the tree is too deep")?;
    let chart = tree
        .moves
        .iter()
        .try_fold(chart, |chart, step| chart.apply_move(step, budget))?
        .rename_variables(&tree.renaming)?;
    if let Some(cached) = cache.get(&Arc::as_ptr(&tree.branch)).filter(|earlier| earlier.chart == chart) {
        return Ok(cached.clone());
    }
    let ResolutionBranch { rule, children: trees, point, variable_order: priority } = &*tree.branch;
    let charts = chart.apply_rule(rule, budget)?;
    ensure(charts.len() == trees.len(), "each chart of a rule needs its tree")?;
    let mut children = Vec::new();
    for (chart, tree) in charts.into_iter().zip(trees) {
        children.push(check_subtree(chart, tree, depth + 1, cache, budget)?);
    }
    let child_bounds: Vec<_> = children.iter().map(|child| child.bounds.clone()).collect();
    let mut bounds = chart.derive_bounds(rule, &child_bounds, budget)?;
    if let Some(point) = point {
        bounds.upper = bounds.upper.min(chart.compute_upper_bound(point, budget)?);
    }
    if let Some(variable_order) = priority {
        bounds.lower = bounds.lower.max(chart.compute_lower_bound(variable_order, budget)?);
    }
    let checked = Arc::new(CheckedChart { chart, bounds: bounds.check_consistency()?, children });
    cache.insert(Arc::as_ptr(&tree.branch), checked.clone());
    Ok(checked)
}

#[cfg(test)]
mod tests;
