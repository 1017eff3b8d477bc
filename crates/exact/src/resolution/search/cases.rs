//! Finds the rules other than blow-ups and scalings: normal crossings, separations, and splits of the locus.

use super::{ResolutionSearch, points};
use crate::budget::{BudgetResult, StepBudget};
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{as_variable, collect_variables};
use crate::resolution::kernel::{Chart, ChartResult, ChartRule, ExtendedPole, NormalCrossings, ensure};
use std::collections::BTreeSet;

/// The maximum number of divisors whose strata are enumerated.
const MAX_DIVISORS: usize = 6;

/// Finds a rule that separates independent variables: isolated ones in the common monomial, or else a connected
/// component of the graph that links the variables of each polynomial.
pub fn find_separation(chart: &Chart) -> Option<ChartRule> {
    if chart.generators.len() > 1 && chart.isolated_variables().next().is_some() {
        return Some(ChartRule::SeparateProduct);
    }
    let used: BTreeSet<_> =
        collect_variables(chart.ideal()).into_iter().chain(chart.common_monomial_variables()).collect();
    let is_sum = chart.factors.is_empty() && chart.common_monomial_variables().next().is_none();
    let variable_sets =
        chart.ideal().chain(chart.constraints()).map(|polynomial| collect_variables([polynomial]));
    let mut components: Vec<BTreeSet<usize>> = Vec::new();
    for mut variable_set in
        variable_sets.chain((!is_sum).then(|| used.clone())).filter(|variable_set| !variable_set.is_empty())
    {
        let joined: Vec<_> =
            components.extract_if(.., |component| !component.is_disjoint(&variable_set)).flatten().collect();
        variable_set.extend(joined);
        components.push(variable_set);
    }
    // Single-variable components are separated together, as one monomial ideal.
    let singletons: BTreeSet<_> =
        components.iter().filter(|component| component.len() == 1).flatten().copied().collect();
    let component = match components.iter().find(|component| component.is_disjoint(&used)) {
        _ if components.len() < 2 => return None,
        Some(unused) => unused,
        None if (1..components.len()).contains(&singletons.len()) => &singletons,
        None => components.iter().min_by_key(|component| component.len())?,
    };
    Some(ChartRule::SeparateSum(component.iter().copied().collect()))
}

/// Finds a used free variable x with a sign restriction, weight or order, and returns the rule that splits at x = 0.
pub fn find_marked_split(chart: &Chart) -> Option<ChartRule> {
    chart
        .collect_used_variables()
        .into_iter()
        .find(|&x| chart.is_free(x) && chart.variables[x].is_marked())
        .map(split_at_zero)
}

/// Builds the rule that splits the locus into `variable` = 0 and `variable` ≠ 0.
fn split_at_zero(variable: usize) -> ChartRule {
    ChartRule::Split { variable, coordinate: Polynomial::variable(variable) }
}

impl ResolutionSearch<'_> {
    /// Builds a `NormalCrossings` rule from the factors of the ideal, with a real point, if one is found, on one of the
    /// four most singular strata. The inner `Err` holds equations for where the divisors may be tangent. The outer
    /// `Err` means that the ideal is not monomial in at most `MAX_DIVISORS` divisors, or that `budget` is exhausted.
    pub(super) fn find_normal_crossings(
        &mut self,
        chart: &Chart,
        budget: &mut StepBudget,
    ) -> ChartResult<Result<ChartRule, Vec<Polynomial>>> {
        let mut divisors = Vec::new();
        for polynomial in chart.ideal() {
            for factor in self.find_factors(polynomial, budget)? {
                if !as_variable(&factor).is_some_and(|variable| chart.is_small(variable))
                    && !divisors.contains(&factor)
                {
                    divisors.push(factor);
                }
            }
            ensure(divisors.len() <= MAX_DIVISORS, "too many divisors")?;
        }
        let mut strata = match NormalCrossings::new(chart, &divisors, budget)?.enumerate_strata(budget)? {
            Ok(strata) => strata,
            Err(tangency) => return Ok(Err(tangency)),
        };
        strata.retain(|stratum| stratum.1 != ExtendedPole::Infinite);
        strata.sort_by(|x, y| x.1.cmp(&y.1));
        let mut points = Vec::new();
        for (vanishing, _) in strata.iter().take(4) {
            if points.is_empty() {
                points.extend(points::find_point(
                    chart,
                    &Vec::from_iter(vanishing.iter().map(|&index| divisors[index].clone())),
                    budget,
                )?);
            }
        }
        Ok(Ok(ChartRule::NormalCrossings { divisors, points }))
    }

    /// Restricts `polynomials` to the locus, and lists their distinct factors that contain a free variable and are not
    /// proved to be units, by increasing degree and term count.
    fn list_split_surfaces(
        &mut self,
        chart: &Chart,
        polynomials: &[Polynomial],
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<Polynomial>> {
        let mut surfaces = Vec::new();
        for polynomial in polynomials {
            for factor in self.find_factors(&chart.restrict_to_locus(polynomial), budget)? {
                if !surfaces.contains(&factor) && !chart.is_unit_by_sign(&factor, budget)? {
                    surfaces.push(factor);
                }
            }
        }
        surfaces.retain(|surface| surface.variables().any(|variable| chart.is_free(variable)));
        surfaces.sort_by_key(|surface| (surface.degree(), surface.terms().len()));
        Ok(surfaces)
    }

    /// Finds a split at a factor of `polynomials` that is linear in a free variable with a unit coefficient. Failing
    /// that, finds a preparatory split: at the zero of such a variable if it is marked, or else at a non-unit
    /// coefficient.
    pub(super) fn find_linear_split(
        &mut self,
        chart: &Chart,
        polynomials: &[Polynomial],
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<ChartRule>> {
        let mut preparatory_split = None;
        let mut coefficients = Vec::new();
        for surface in self.list_split_surfaces(chart, polynomials, budget)? {
            if let Some(variable) = as_variable(&surface) {
                return Ok(Some(split_at_zero(variable)));
            }
            for variable in
                collect_variables([&surface]).into_iter().filter(|&variable| chart.is_free(variable))
            {
                let [_, coefficient] = &surface.coefficients_in(variable)[..] else { continue };
                if !chart.is_unit(coefficient, budget)? {
                    coefficients.push(coefficient.clone());
                } else if chart.variables[variable].is_marked() {
                    preparatory_split.get_or_insert(split_at_zero(variable));
                } else {
                    return Ok(Some(ChartRule::Split { variable, coordinate: surface }));
                }
            }
        }
        coefficients.truncate(8);
        if preparatory_split.is_some() || coefficients.is_empty() {
            Ok(preparatory_split)
        } else {
            self.find_linear_split(chart, &coefficients, budget)
        }
    }

    /// Finds a split at a factor of `polynomials` in at most `max_variables` variables, all free: a tubular split if
    /// the factor is proved smooth, and else a split at an equation of its singular points.
    pub(super) fn find_nonlinear_split(
        &mut self,
        chart: &Chart,
        polynomials: &[Polynomial],
        max_variables: usize,
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<ChartRule>> {
        for surface in self.list_split_surfaces(chart, polynomials, budget)? {
            let variables = collect_variables([&surface]);
            let are_all_free = variables.iter().all(|&variable| chart.is_free(variable));
            if variables.len() > max_variables || !are_all_free || chart.is_unit(&surface, budget)? {
                continue;
            }
            let gradient: Vec<_> =
                variables.iter().map(|&variable| (variable, surface.differentiate(variable))).collect();
            let mut system: Vec<_> = gradient.iter().map(|entry| entry.1.clone()).collect();
            system.push(surface.clone());
            if let Some(singular) = chart.derive_equations(&system, budget)? {
                let linear = self.find_linear_split(chart, &singular, budget)?;
                let rule = if linear.is_some() {
                    linear
                } else {
                    self.find_nonlinear_split(chart, &singular, variables.len() - 1, budget)?
                };
                if rule.is_some() {
                    return Ok(rule);
                }
                continue;
            }
            if chart.relation.is_some() {
                continue;
            }
            for (variable, derivative) in &gradient {
                if chart.derive_equations(&[surface.clone(), derivative.clone()], budget)?.is_none() {
                    return Ok(Some(ChartRule::TubularSplit {
                        surface,
                        direction: vec![(*variable, Polynomial::one())],
                    }));
                }
            }
            return Ok(Some(ChartRule::TubularSplit { surface, direction: gradient }));
        }
        Ok(None)
    }
}
