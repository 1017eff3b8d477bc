//! Checks and applies rules: steps that replace a chart by child charts.

use super::chart::{Chart, ChartVariable, LocusCondition, VariableRange};
use super::error::{ChartResult, ensure};
use super::moves::find_homogeneous_degree;
use super::tree::ChartRule;
use crate::budget::{BudgetExhausted, BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{collect_variables, compose, get_leading_term};
use std::collections::BTreeSet;
use std::iter::repeat_n;

/// The maximum blow-up weight, and the maximum exponent of the pivot after a blow-up.
const MAX_POWER: usize = 2000;

/// One chart of a blow-up: x = ±y^w for the pivot, and x = y^w·x for the rest of the centre.
#[derive(Clone, Copy, Debug)]
pub struct BlowUpPivot {
    /// The index of the pivot within the centre.
    pub position: usize,
    /// Whether the pivot is −y^w.
    pub negative: bool,
    /// Whether y ≥ 0.
    pub one_sided: bool,
}

impl Chart {
    /// Checks the preconditions of `rule`, and returns the child charts.
    pub fn apply_rule(&self, rule: &ChartRule, budget: &mut StepBudget) -> ChartResult<Vec<Self>> {
        let children = match rule {
            ChartRule::Unresolved | ChartRule::NormalCrossings { .. } => Vec::new(),
            ChartRule::SeparateProduct => {
                let mut rest = self.clone();
                self.isolated_variables().for_each(|variable| rest.variables[variable].order = Number::ZERO);
                vec![rest]
            }
            ChartRule::SeparateSum(variables) => self.separate_sum(&variables.iter().copied().collect())?,
            ChartRule::Split { variable, coordinate } => {
                let nonzero_chart = self.exclude_zeros_of(coordinate)?;
                let mut zero_chart = self.clone();
                if *coordinate != Polynomial::variable(*variable) {
                    zero_chart.change_coordinate(*variable, coordinate, budget)?;
                }
                ensure(self.is_free(*variable), "only a free variable is split")?;
                zero_chart.variables[*variable].range = VariableRange::Small;
                vec![zero_chart, nonzero_chart]
            }
            ChartRule::TubularSplit { surface, direction } => {
                let nonzero_chart = self.exclude_zeros_of(surface)?;
                vec![self.build_tubular_chart(surface, direction, budget)?, nonzero_chart]
            }
            ChartRule::Scale { variable, degrees } => {
                self.check_homogeneous(degrees)?;
                let is_scalable =
                    self.find_condition_on(*variable).is_some() && !degrees[*variable].is_zero();
                ensure(is_scalable, "only a variable that is not zero can be scaled to ±1")?;
                let values = self.list_scaled_values(*variable, degrees);
                values
                    .into_iter()
                    .map(|value| self.fix_variable(*variable, value, budget))
                    .collect::<BudgetResult<_>>()?
            }
            ChartRule::BlowUp(centre) => {
                let variables: BTreeSet<_> = centre.iter().map(|entry| entry.0).collect();
                let is_valid_entry = |&(variable, weight): &(usize, usize)| {
                    variable < self.variables.len()
                        && self.is_small(variable)
                        && (1..=MAX_POWER).contains(&weight)
                };
                let is_centre = !centre.is_empty()
                    && variables.len() == centre.len()
                    && centre.iter().all(is_valid_entry);
                ensure(is_centre, "a centre is distinct small variables with positive weights")?;
                self.list_pivots(centre)
                    .into_iter()
                    .map(|pivot| self.build_blow_up_chart(centre, pivot, budget))
                    .collect::<BudgetResult<_>>()?
            }
        };
        Ok(children.into_iter().map(|child| child.normalize(budget)).collect::<BudgetResult<_>>()?)
    }

    /// The small variables that occur in the common monomial, and in no factor or generator.
    pub fn isolated_variables(&self) -> impl Iterator<Item = usize> {
        let used = collect_variables(self.ideal());
        self.common_monomial_variables()
            .filter(move |variable| self.is_small(*variable) && !used.contains(variable))
    }

    /// Returns two charts: the part of the ideal and constraints in the variables `inside`, and then the rest. Fails if
    /// the parts share a variable or a factor.
    fn separate_sum(&self, inside: &BTreeSet<usize>) -> ChartResult<Vec<Self>> {
        let is_inside =
            |polynomial: &Polynomial| polynomial.variables().any(|variable| inside.contains(&variable));
        let is_in_one_part = |each: &Polynomial| {
            !is_inside(each) || each.variables().all(|variable| inside.contains(&variable))
        };
        ensure(
            self.ideal().chain(self.constraints()).all(is_in_one_part),
            "the parts of a sum share a variable",
        )?;
        let mut first = Self { variables: self.variables.clone(), ..Self::default() };
        let mut second = self.clone();
        first.generators = second.generators.extract_if(.., |generator| is_inside(generator)).collect();
        first.conditions =
            second.conditions.extract_if(.., |condition| is_inside(&condition.polynomial)).collect();
        first.relation = second.relation.take_if(|relation| is_inside(relation));
        first.variables.iter_mut().for_each(|variable| variable.order = Number::ZERO);
        let mut common = collect_variables(self.factors.iter().map(|factor| &factor.0));
        common.extend(self.common_monomial_variables());
        let is_sum = common.is_empty() || first.generators.is_empty() && common.is_disjoint(inside);
        ensure(is_sum, "the parts of a sum share a factor")?;
        Ok(vec![first, second])
    }

    /// Returns the chart with the added condition `polynomial` ≠ 0. Fails if `polynomial` has a small or unknown
    /// variable.
    fn exclude_zeros_of(&self, polynomial: &Polynomial) -> ChartResult<Self> {
        ensure(
            self.has_variables_of(polynomial) && self.restrict_to_locus(polynomial) == *polynomial,
            "a split involves no small variable",
        )?;
        let mut chart = self.clone();
        chart.conditions.push(LocusCondition { polynomial: polynomial.clone(), positive: false });
        Ok(chart)
    }

    /// Builds the chart of a tubular neighbourhood of `surface` = 0, with a new small variable u. `direction` is a
    /// vector field, as (variable, component) pairs. Fails unless it is proved transversal to the surface, which makes
    /// the map `(p, u) ↦ p + u·direction(p)` a local diffeomorphism.
    fn build_tubular_chart(
        &self,
        surface: &Polynomial,
        direction: &[(usize, Polynomial)],
        budget: &mut StepBudget,
    ) -> ChartResult<Self> {
        let parameters = collect_variables([surface]);
        let are_unmarked = parameters
            .iter()
            .all(|&variable| self.variables[variable] == ChartVariable::unmarked(VariableRange::Free));
        ensure(
            self.relation.is_none() && are_unmarked && !parameters.is_empty(),
            "a surface is in unmarked free variables",
        )?;
        let uses_parameters_only = |(variable, component): &(usize, Polynomial)| {
            parameters.contains(variable) && collect_variables([component]).is_subset(&parameters)
        };
        ensure(direction.iter().all(uses_parameters_only), "a direction is in the surface's variables")?;
        let directional_terms = direction
            .iter()
            .map(|(variable, component)| surface.differentiate(*variable).multiply(component, budget));
        let tangency = [directional_terms.sum::<BudgetResult<_>>()?, surface.clone()];
        ensure(
            self.derive_equations(&tangency, budget)?.is_none(),
            "a direction may be tangent to its surface",
        )?;

        let mut chart = Self { relation: Some(surface.clone()), ..self.clone() };
        let mut images: Vec<_> = (0..self.variables.len()).map(Polynomial::variable).collect();
        for (variable, component) in direction {
            images[*variable] =
                &images[*variable] + &(component * &Polynomial::variable(self.variables.len()));
        }
        for polynomial in chart.ideal_mut() {
            *polynomial = compose(polynomial, &images, budget)?;
        }
        parameters.iter().for_each(|&variable| chart.variables[variable].range = VariableRange::Parameter);
        chart.variables.push(ChartVariable::unmarked(VariableRange::Small));
        Ok(chart)
    }

    /// Lists the values among ±1 to which a non-zero `variable` must be scaled, under the scaling of each variable i by
    /// `t^degrees[i]`. One suffices if `variable` has a known sign, or if t = −1 swaps the two and preserves the locus.
    pub fn list_scaled_values(&self, variable: usize, degrees: &[Number]) -> Vec<i64> {
        if let Some(condition) = self.find_condition_on(variable).filter(|condition| condition.positive) {
            return vec![if get_leading_term(&condition.polynomial).1.sign().is_gt() { 1 } else { -1 }];
        }
        let is_even = |degree: &Number| (degree / &Number::from_integer(2)).is_integer();
        let keeps_sign = |condition: &LocusCondition| {
            !condition.positive
                || find_homogeneous_degree(&condition.polynomial, degrees).as_ref().is_some_and(is_even)
        };
        let swaps = !is_even(&degrees[variable])
            && self
                .variables
                .iter()
                .zip(degrees)
                .all(|(each, degree)| if each.one_sided { is_even(degree) } else { degree.is_integer() })
            && self.conditions.iter().all(keeps_sign);
        if swaps { vec![1] } else { vec![1, -1] }
    }

    /// Substitutes `value` for `variable` in the ideal and the conditions.
    fn fix_variable(&self, variable: usize, value: i64, budget: &mut StepBudget) -> BudgetResult<Self> {
        let mut chart = self.clone();
        let value = Polynomial::from(Number::from_integer(value));
        for polynomial in chart.ideal_mut() {
            *polynomial = polynomial.substitute(variable, &value, budget)?;
        }
        for condition in &mut chart.conditions {
            condition.polynomial = condition.polynomial.substitute(variable, &value, budget)?;
        }
        Ok(chart)
    }

    /// Lists the charts of the blow-up of `centre`, a list of (variable, weight) pairs. Each variable is the pivot x =
    /// y^w of one chart, and also x = −y^w of a second if y is restricted to y ≥ 0 and x is not.
    pub fn list_pivots(&self, centre: &[(usize, usize)]) -> Vec<BlowUpPivot> {
        let is_one_sided = |position: usize| self.variables[centre[position].0].one_sided;
        let is_odd = |position: usize| centre[position].1 % 2 == 1;
        let charts = |position| {
            let one_sided =
                !is_odd(position) || (0..centre.len()).any(|other| is_one_sided(other) && is_odd(other));
            let signs = if one_sided && !is_one_sided(position) { &[false, true][..] } else { &[false] };
            signs.iter().map(move |&negative| BlowUpPivot { position, negative, one_sided })
        };
        (0..centre.len()).flat_map(charts).collect()
    }

    /// Builds one chart of a weighted blow-up. It covers the directions whose first non-zero coordinate is the pivot,
    /// so the centre's earlier variables stay small and its later ones become free.
    fn build_blow_up_chart(
        &self,
        centre: &[(usize, usize)],
        pivot: BlowUpPivot,
        budget: &mut StepBudget,
    ) -> BudgetResult<Self> {
        let mut chart = self.clone();
        let y = centre[pivot.position].0;
        let mut weights = vec![0; self.variables.len()];
        centre.iter().for_each(|&(variable, weight)| weights[variable] = weight);
        let sum_over_centre = |power: &dyn Fn(&ChartVariable) -> Number| -> Number {
            centre.iter().map(|&(variable, weight)| power(&self.variables[variable]) * weight.into()).sum()
        };
        let degree =
            |monomial: &Monomial| monomial.factors().iter().map(|&variable| weights[variable]).sum::<usize>();
        let mut order = sum_over_centre(&|variable| variable.order.clone());
        let factors = chart.factors.iter_mut().map(|(factor, power)| (std::slice::from_mut(factor), *power));
        for (group, power) in factors.chain([(&mut chart.generators[..], 1)]) {
            let min_degree = group.iter().flat_map(Polynomial::monomials).map(degree).min().unwrap_or(0);
            order = order + (min_degree * power).into();
            let mut image = |(monomial, coefficient): &(Monomial, Number)| {
                let power = Some(degree(monomial) - min_degree)
                    .filter(|&power| power <= MAX_POWER)
                    .ok_or(BudgetExhausted)?;
                budget.spend(power as u64)?;
                let others = monomial.factors().iter().copied().filter(|&variable| variable != y);
                let flips = pivot.negative && monomial.degree_in(y) % 2 == 1;
                Ok((
                    others.chain(repeat_n(y, power)).collect(),
                    if flips { -coefficient } else { coefficient.clone() },
                ))
            };
            for polynomial in group {
                *polynomial = polynomial.terms().iter().map(&mut image).collect::<BudgetResult<_>>()?;
            }
        }
        // The Jacobian is y^(Σ w − 1), up to a constant.
        let weight = sum_over_centre(&|variable| &variable.weight + &Number::ONE) - Number::ONE;
        chart.variables[y] =
            ChartVariable { range: VariableRange::Small, one_sided: pivot.one_sided, weight, order };
        centre[pivot.position + 1..]
            .iter()
            .for_each(|&(variable, _)| chart.variables[variable].range = VariableRange::Free);
        Ok(chart)
    }
}
