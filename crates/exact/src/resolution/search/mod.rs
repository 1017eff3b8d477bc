//! The untrusted search for a resolution tree: iterative deepening with branch and bound. The checker replays its
//! result.

mod canonical;
mod cases;
mod centre;
mod factor;
mod grading;
mod points;
mod simplify;

use super::algebra::run_with_step_limit;
use super::kernel::{
    AlgebraicPoint, Chart, ChartResult, ChartRule, ExtendedPole, MAX_DEPTH, PoleBounds, ResolutionBranch,
    ResolutionTree,
};
use crate::budget::{BudgetResult, StepBudget};
use crate::number::Number;
use crate::polynomial::Polynomial;
use centre::CentreStrategy;
use nmf_core::Progress;
use std::collections::HashMap;
use std::sync::Arc;

/// The step limit for finding or applying one move or rule.
const STEP_LIMIT: u64 = 5_000_000;
/// The maximum number of blow-ups on a path, in each round over [`STRATEGIES`].
const BLOW_UP_LIMITS: [usize; 3] = [6, 16, 50];
const STRATEGIES: [ResolutionStrategy; 4] = [
    ResolutionStrategy { centre: CentreStrategy::FewestVariables, splits_early: false },
    ResolutionStrategy { centre: CentreStrategy::MinLambda, splits_early: true },
    ResolutionStrategy { centre: CentreStrategy::NewtonFace, splits_early: false },
    ResolutionStrategy { centre: CentreStrategy::FewestVariables, splits_early: true },
];

/// The heuristics of one pass.
#[derive(Clone, Copy)]
struct ResolutionStrategy {
    centre: CentreStrategy,
    /// Whether to split the locus wherever that could finish the chart, before blowing up.
    splits_early: bool,
}

/// The limits on the rest of a path in the tree.
#[derive(Clone)]
struct PathLimits {
    remaining_rules: usize,
    remaining_blow_ups: usize,
    /// The λ above which a chart cannot affect the result.
    lambda_cutoff: Option<Number>,
}

impl PathLimits {
    /// Lowers the cutoff to the λ of `pole`, if that is smaller.
    fn lower_cutoff(&mut self, pole: &ExtendedPole) {
        self.lambda_cutoff = self.lambda_cutoff.iter().chain(pole.lambda()).min().cloned();
    }

    /// Whether there is a cutoff and the λ of `pole` exceeds it. `Infinite` exceeds every cutoff.
    fn is_above_cutoff(&self, pole: &ExtendedPole) -> bool {
        self.lambda_cutoff.as_ref().is_some_and(|cutoff| pole.lambda().is_none_or(|lambda| lambda > cutoff))
    }

    /// Whether `bounds` need no further work: they are decided, or above the cutoff.
    fn is_satisfied_by(&self, bounds: &PoleBounds) -> bool {
        bounds.is_decided() || self.is_above_cutoff(&bounds.lower)
    }
}

/// A branch with the bounds that it proves.
#[derive(Clone)]
struct BoundedBranch {
    branch: Arc<ResolutionBranch>,
    bounds: PoleBounds,
}

/// The state of the search. The caches are kept between passes.
struct ResolutionSearch<'a> {
    strategy: ResolutionStrategy,
    spent_steps: u64,
    /// The value of `spent_steps` at which this pass stops.
    step_limit: u64,
    progress: &'a dyn Progress,
    /// Each chart's last result, with the blow-up limit under which this pass searched it fully.
    chart_cache: HashMap<Chart, (BoundedBranch, Option<usize>)>,
    /// The ancestors of the current chart, for detecting cycles.
    path: Vec<Chart>,
    factor_cache: HashMap<Polynomial, Vec<Polynomial>>,
    /// Whether this pass cut a path short because of a depth limit or the budget.
    was_truncated: bool,
}

/// Searches for about `steps` steps, and returns the tree with the tightest bounds. The first pass allows no blow-up,
/// and each pass may use a third of the remaining steps.
pub fn search_tree(chart: &Chart, steps: u64, progress: &dyn Progress) -> ResolutionTree {
    let mut search = ResolutionSearch {
        strategy: STRATEGIES[0],
        spent_steps: 0,
        step_limit: steps / 3,
        progress,
        chart_cache: HashMap::new(),
        path: Vec::new(),
        factor_cache: HashMap::new(),
        was_truncated: false,
    };
    let mut limits =
        PathLimits { remaining_rules: MAX_DEPTH / 4, remaining_blow_ups: 0, lambda_cutoff: None };
    // Orders bounds by tightness: having an upper bound first, then by width.
    let gap = |bounds: &PoleBounds| {
        (
            bounds.upper.lambda().is_none(),
            bounds.upper.lambda().zip(bounds.lower.lambda()).map(|(x, y)| x - y),
        )
    };
    let (mut best_tree, mut best_bounds) = search.build_tree(chart.clone(), limits.clone());
    let mut is_finished = [false; STRATEGIES.len()];
    for (blow_ups, index) in BLOW_UP_LIMITS
        .into_iter()
        .flat_map(|blow_ups| (0..STRATEGIES.len()).map(move |index| (blow_ups, index)))
    {
        if best_bounds.is_decided()
            || is_finished[index]
            || search.spent_steps >= steps
            || progress.cancelled()
        {
            continue;
        }
        limits.lower_cutoff(&best_bounds.upper);
        search.chart_cache.values_mut().for_each(|entry| entry.1 = None);
        search.strategy = STRATEGIES[index];
        search.step_limit = search.spent_steps + (steps - search.spent_steps) / 3;
        search.was_truncated = false;
        let (tree, bounds) =
            search.build_tree(chart.clone(), PathLimits { remaining_blow_ups: blow_ups, ..limits.clone() });
        is_finished[index] = !search.was_truncated;
        if bounds.is_decided() || gap(&bounds) < gap(&best_bounds) {
            (best_tree, best_bounds) = (tree, bounds);
        }
    }
    best_tree
}

impl ResolutionSearch<'_> {
    /// Whether this pass has exceeded its `step_limit`, or the job is cancelled.
    fn should_stop(&self) -> bool {
        self.spent_steps > self.step_limit || self.progress.cancelled()
    }

    /// Runs `work` with a budget of at most `STEP_LIMIT` steps, and adds the steps used to `spent_steps`. Returns
    /// `None` if `work` exhausts that budget or fails a precondition.
    fn run_step<T>(&mut self, work: impl FnOnce(&mut Self, &mut StepBudget) -> ChartResult<T>) -> Option<T> {
        // Once the budget is spent, only the bounds of the remaining charts are computed, under a smaller limit.
        let limit = if self.should_stop() && !self.path.is_empty() { STEP_LIMIT / 20 } else { STEP_LIMIT };
        let mut budget = StepBudget::new(limit);
        let outcome = work(self, &mut budget);
        self.spent_steps += limit - budget.remaining_steps();
        outcome.ok()
    }

    /// Factors `polynomial`, with caching. If that exceeds its step limit, the polynomial is its own only factor.
    fn find_factors(
        &mut self,
        polynomial: &Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<Polynomial>> {
        budget.spend(polynomial.cost() / 4)?;
        if !self.factor_cache.contains_key(polynomial) {
            let factors = run_with_step_limit(budget, STEP_LIMIT / 5, |budget| {
                factor::find_factors(polynomial, budget)
            })?;
            self.factor_cache.insert(polynomial.clone(), factors.unwrap_or_else(|| vec![polynomial.clone()]));
        }
        Ok(self.factor_cache[polynomial].clone())
    }

    /// Simplifies and renames `chart`, and then resolves it or reuses a cached branch. Returns the tree and the bounds
    /// that it proves.
    fn build_tree(&mut self, chart: Chart, limits: PathLimits) -> (ResolutionTree, PoleBounds) {
        let (moves, chart) = self.simplify_chart(chart);
        let renaming = self.run_step(|_, budget| Ok(canonical::find_canonical_order(&chart, budget)?));
        let renaming = renaming.unwrap_or_else(|| chart.collect_used_variables().into_iter().collect());
        let chart = chart.rename_variables(&renaming).expect("the renaming lists the variables that occur");
        self.spent_steps += 2 * chart.cost();
        let BoundedBranch { branch, bounds } = match self.chart_cache.get(&chart) {
            Some((result, tried_blow_ups))
                if limits.is_satisfied_by(&result.bounds)
                    || *tried_blow_ups >= Some(limits.remaining_blow_ups) =>
            {
                result.clone()
            }
            _ => {
                self.progress.status(&|| format!("{} charts", self.chart_cache.len()));
                let result = self.build_branch(&chart, limits.clone());
                // A result that stopped early at the cutoff must not be cached as a full attempt.
                let tried_blow_ups =
                    (!limits.is_satisfied_by(&result.bounds)).then_some(limits.remaining_blow_ups);
                self.chart_cache.insert(chart, (result.clone(), tried_blow_ups));
                result
            }
        };
        (ResolutionTree { moves, renaming, branch }, bounds)
    }

    /// Builds a branch for the simplified `chart`: a normal-crossings leaf if its bounds satisfy `limits`, or else
    /// the better of that leaf and a recursive expansion by one rule. Expansion is skipped at the depth or step
    /// limit, on a cycle, or if the lower bound exceeds the cutoff. With neither candidate, the branch is
    /// `Unresolved`. The results of `find_upper_bound` and `find_lower_bound` are attached if tighter.
    fn build_branch(&mut self, chart: &Chart, mut limits: PathLimits) -> BoundedBranch {
        self.was_truncated |= limits.remaining_rules == 0 || self.should_stop();
        let may_expand = limits.remaining_rules > 0 && !self.should_stop() && !self.path.contains(chart);
        let mut leaf = None;
        let mut tangency = Vec::new();
        match self.run_step(|search, budget| search.find_normal_crossings(chart, budget)) {
            Some(Ok(rule)) => leaf = self.expand_rule(chart, rule, &limits),
            Some(Err(vanishing)) => tangency = vanishing,
            None => {}
        }
        if let Some(leaf) = leaf.take_if(|leaf| limits.is_satisfied_by(&leaf.bounds)) {
            return leaf;
        }
        let upper = self.find_upper_bound(chart);
        upper.iter().for_each(|(_, pole)| limits.lower_cutoff(pole));
        let may_be_pruned =
            limits.is_above_cutoff(upper.as_ref().map_or(&ExtendedPole::Infinite, |entry| &entry.1));
        let mut lower = if may_be_pruned { self.find_lower_bound(chart) } else { None };
        let is_pruned = lower.as_ref().is_some_and(|(_, pole)| limits.is_above_cutoff(pole));
        let rule = if may_expand && !is_pruned {
            self.choose_rule(chart, &tangency, limits.remaining_blow_ups > 0)
        } else {
            None
        };
        let expanded = rule.and_then(|rule| self.expand_rule(chart, rule, &limits));
        let best = leaf
            .into_iter()
            .chain(expanded)
            .max_by_key(|result| (result.bounds.is_decided(), result.bounds.lower.clone()));
        let mut result = best.unwrap_or_else(|| {
            let bounds = chart
                .derive_bounds(&ChartRule::Unresolved, &[], &mut StepBudget::new(0))
                .expect("an unresolved chart costs nothing");
            BoundedBranch {
                branch: Arc::new(ResolutionBranch::new(ChartRule::Unresolved, Vec::new())),
                bounds,
            }
        });
        if lower.is_none() && !limits.is_satisfied_by(&result.bounds) {
            lower = self.find_lower_bound(chart);
        }
        let branch = Arc::make_mut(&mut result.branch);
        if let Some((point, pole)) = upper.filter(|entry| entry.1 < result.bounds.upper) {
            (branch.point, result.bounds.upper) = (Some(point), pole);
        }
        if let Some((variable_order, pole)) = lower.filter(|entry| entry.1 > result.bounds.lower) {
            (branch.variable_order, result.bounds.lower) = (Some(variable_order), pole);
        }
        result
    }

    /// Returns the first rule that applies, in the order: separation, scaling, split, blow-up. Unless the strategy
    /// has `splits_early`, a nonlinear split in several variables is tried only if no blow-up is found. `tangency`
    /// holds the equations of the set where normal crossings failed, as extra split candidates. If a blow-up is next
    /// but `may_blow_up` is false, sets `was_truncated` and returns `None`.
    fn choose_rule(
        &mut self,
        chart: &Chart,
        tangency: &[Polynomial],
        may_blow_up: bool,
    ) -> Option<ChartRule> {
        if let Some(rule) = cases::find_separation(chart)
            .or_else(|| self.run_step(|_, budget| Ok(grading::find_unit_scaling(chart, budget)?))?)
        {
            return Some(rule);
        }
        let ResolutionStrategy { centre, splits_early } = self.strategy;
        let ideal: Vec<_> = chart.ideal().cloned().collect();
        let try_linear_split = |search: &mut Self, polynomials: &[Polynomial]| {
            search.run_step(|search, budget| Ok(search.find_linear_split(chart, polynomials, budget)?))?
        };
        let try_nonlinear_split = |search: &mut Self, polynomials: &[Polynomial], max_variables| {
            search.run_step(|search, budget| {
                Ok(search.find_nonlinear_split(chart, polynomials, max_variables, budget)?)
            })?
        };
        if let Some(rule) = try_linear_split(self, &ideal).or_else(|| cases::find_marked_split(chart)) {
            return Some(rule);
        }
        let mut split_candidates = self
            .run_step(|_, budget| Ok(chart.derive_equations(&chart.generators, budget)?))
            .flatten()
            .unwrap_or_default();
        if splits_early || ideal.iter().any(|polynomial| chart.restrict_to_locus(polynomial).degree() > 0) {
            split_candidates.extend_from_slice(tangency);
        }
        split_candidates.extend(ideal);
        let max_variables = if splits_early { usize::MAX } else { 1 };
        if let Some(rule) = try_linear_split(self, &split_candidates)
            .or_else(|| try_nonlinear_split(self, &split_candidates, max_variables))
        {
            return Some(rule);
        }
        let Some(blow_up) =
            self.run_step(|_, budget| Ok(centre::choose_blow_up(chart, centre, budget)?)).flatten()
        else {
            return try_nonlinear_split(self, &split_candidates, usize::MAX);
        };
        self.was_truncated |= !may_blow_up;
        may_blow_up.then_some(blow_up)
    }

    /// Applies `rule`, resolves each child chart, and combines their bounds. Returns `None` if `rule` is invalid for
    /// `chart`, or applying it or combining the bounds exceeds the step limit.
    fn expand_rule(&mut self, chart: &Chart, rule: ChartRule, limits: &PathLimits) -> Option<BoundedBranch> {
        let charts = self.run_step(|_, budget| chart.apply_rule(&rule, budget))?;
        let blow_ups = limits.remaining_blow_ups - usize::from(matches!(rule, ChartRule::BlowUp(_)));
        let mut limits = PathLimits {
            remaining_rules: limits.remaining_rules.saturating_sub(1),
            remaining_blow_ups: blow_ups,
            lambda_cutoff: limits.lambda_cutoff.clone(),
        };
        if let ChartRule::SeparateProduct = rule {
            limits.lower_cutoff(&self.run_step(|_, budget| Ok(chart.compute_isolated_pole(budget)?))?);
        }
        self.path.push(chart.clone());
        let mut children = Vec::new();
        let mut child_bounds = Vec::new();
        for child in charts {
            let (tree, bounds) = self.build_tree(child, limits.clone());
            if let ChartRule::SeparateSum(_) = rule {
                // In a sum the values of λ add, so subtract this part's from the cutoff. If it has no zero, the other
                // part is irrelevant.
                let rest =
                    |cutoff: Number| bounds.lower.lambda().map_or(-Number::ONE, |lambda| &cutoff - lambda);
                limits.lambda_cutoff = limits.lambda_cutoff.map(rest);
            } else {
                limits.lower_cutoff(&bounds.upper);
            }
            children.push(tree);
            child_bounds.push(bounds);
        }
        self.path.pop();
        let bounds = self.run_step(|_, budget| chart.derive_bounds(&rule, &child_bounds, budget))?;
        Some(BoundedBranch { branch: Arc::new(ResolutionBranch::new(rule, children)), bounds })
    }

    /// Finds a real point of the locus, and the Newton polyhedron's upper bound there.
    fn find_upper_bound(&mut self, chart: &Chart) -> Option<(AlgebraicPoint, ExtendedPole)> {
        self.run_step(|_, budget| {
            let Some(point) = points::find_point(chart, &[], budget)? else { return Ok(None) };
            let pole = chart.compute_upper_bound(&point, budget)?;
            Ok(Some((point, pole)))
        })?
    }

    /// Computes the lower bounds for the forward and reverse variable orders, and returns the larger as (variable
    /// order, bound). Returns `None` if both exceed the step limit.
    fn find_lower_bound(&mut self, chart: &Chart) -> Option<(Vec<usize>, ExtendedPole)> {
        let forward: Vec<_> = (0..chart.variables.len()).collect();
        let backward = forward.iter().rev().copied().collect();
        let bound = |variable_order: Vec<usize>| {
            Some((
                self.run_step(|_, budget| chart.compute_lower_bound(&variable_order, budget))?,
                variable_order,
            ))
        };
        [forward, backward]
            .into_iter()
            .filter_map(bound)
            .max()
            .map(|(pole, variable_order)| (variable_order, pole))
    }
}
