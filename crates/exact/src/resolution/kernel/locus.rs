//! Infers the signs of polynomials on a chart's locus. Each test is sound, but none is complete.

use super::chart::{Chart, ChartVariable, LocusCondition, VariableRange};
use super::error::{ChartResult, ensure};
use super::tree::AlgebraicPoint;
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{
    as_variable, collect_variables, compose, compute_content, divide_out, get_leading_term, iter_powers,
};
use crate::univariate::{RealRoot, SturmSequence, Univariate};
use std::cmp::Ordering;

/// A proved sign: ≤ 0 if `negative` and else ≥ 0, and also non-zero if `strict`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocusSign {
    pub negative: bool,
    pub strict: bool,
}

impl LocusCondition {
    /// Whether a value with this `sign` satisfies the condition.
    pub fn allows(&self, sign: Ordering) -> bool {
        if self.positive { sign.is_gt() } else { sign.is_ne() }
    }
}

impl Chart {
    /// Finds a condition that keeps `variable` non-zero, preferring one that fixes its sign.
    pub fn find_condition_on(&self, variable: usize) -> Option<&LocusCondition> {
        let matching =
            self.conditions.iter().filter(|condition| as_variable(&condition.polynomial) == Some(variable));
        matching.max_by_key(|condition| condition.positive)
    }

    /// Infers the sign of one term from even exponents and from the known signs of its variables. Returns `None` if a
    /// variable of unknown sign has an odd exponent.
    fn infer_term_sign(&self, (monomial, coefficient): &(Monomial, Number)) -> Option<LocusSign> {
        let mut sign = LocusSign { negative: coefficient.sign().is_lt(), strict: true };
        for (variable, power) in iter_powers(monomial) {
            let condition = self.find_condition_on(variable);
            sign.strict &= condition.is_some();
            match condition.filter(|condition| condition.positive) {
                _ if power % 2 == 0 => {}
                Some(condition) => sign.negative ^= get_leading_term(&condition.polynomial).1.sign().is_lt(),
                None if self.variables[variable].one_sided => {}
                None => return None,
            }
        }
        Some(sign)
    }

    /// Returns the sign that all terms of `polynomial` are proved to share, or `None` if there is none or no term.
    pub(super) fn infer_termwise_sign(&self, polynomial: &Polynomial) -> Option<LocusSign> {
        let mut signs = polynomial.terms().iter().map(|term| self.infer_term_sign(term));
        let first = signs.next()??;
        signs.try_fold(first, |sum, next| {
            next.filter(|next| next.negative == sum.negative)
                .map(|next| LocusSign { strict: sum.strict || next.strict, ..sum })
        })
    }

    /// Infers the sign of `polynomial`: termwise, termwise after subtracting a multiple of a positive condition, or by
    /// completing a square. Returns `None` if no sign is proved.
    fn infer_sign(
        &self,
        polynomial: &Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<LocusSign>> {
        let termwise_sign = self.infer_termwise_sign(polynomial);
        if termwise_sign.is_some_and(|sign| sign.strict) {
            return Ok(termwise_sign);
        }
        for condition in self
            .conditions
            .iter()
            .filter(|condition| condition.positive && condition.polynomial.terms().len() > 1)
        {
            for (monomial, coefficient) in condition.polynomial.terms() {
                let multiple = &polynomial.coefficient(monomial) / coefficient;
                if multiple.is_zero() {
                    continue;
                }
                budget.spend(polynomial.cost() + condition.polynomial.cost())?;
                let rest = polynomial - &condition.polynomial.scale(&multiple);
                let negative = multiple.sign().is_lt();
                if rest.is_zero()
                    || self.infer_termwise_sign(&rest).is_some_and(|sign| sign.negative == negative)
                {
                    return Ok(Some(LocusSign { negative, strict: true }));
                }
            }
        }
        for variable in collect_variables([polynomial]).into_iter().filter(|_| termwise_sign.is_none()) {
            budget.spend(polynomial.cost())?;
            if let [c, b, a] = &polynomial.coefficients_in(variable)[..]
                && let Some(a) = a.as_constant()
            {
                let rest = c - &b.multiply(b, budget)?.scale(&(Number::with_denominator::<4>(1) / a.clone()));
                return Ok(self.infer_sign(&rest, budget)?.filter(|sign| sign.negative == a.sign().is_lt()));
            }
        }
        Ok(termwise_sign)
    }

    /// Removes the factors of `polynomial` that are conditions, and so are units.
    pub(super) fn divide_out_conditions(
        &self,
        polynomial: &Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<Polynomial> {
        let mut rest = polynomial.clone();
        for condition in &self.conditions {
            divide_out(&mut rest, &condition.polynomial, budget)?;
        }
        Ok(rest)
    }

    /// Whether `polynomial` is proved to have no zero on the locus, by sign inference or univariate root counting. It
    /// is cheaper and weaker than [`Self::is_unit`].
    pub fn is_unit_by_sign(&self, polynomial: &Polynomial, budget: &mut StepBudget) -> BudgetResult<bool> {
        let restricted = self.restrict_to_locus(polynomial);
        if let Some(value) = restricted.as_constant() {
            return Ok(!value.is_zero());
        }
        let restricted = self.divide_out_conditions(&restricted, budget)?;
        if self.infer_sign(&restricted, budget)?.is_some_and(|sign| sign.strict) {
            return Ok(true);
        }
        let Some(variable) = restricted.variables().next() else { return Ok(false) };
        let Some(univariate) = Univariate::from_polynomial(&restricted, variable) else { return Ok(false) };
        let is_univariate = |constraint: &Polynomial| constraint.variables().all(|other| other == variable);
        if !self.variables[variable].one_sided && !self.constraints().any(is_univariate) {
            return Ok(SturmSequence::new(&univariate, budget)?.count_roots(None, None) == 0);
        }
        for root in univariate.isolate_real_roots(budget)? {
            if self.is_value_allowed(variable, &root, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `variable` = `root` satisfies the constraints that involve only that variable.
    fn is_value_allowed(
        &self,
        variable: usize,
        root: &RealRoot,
        budget: &mut StepBudget,
    ) -> BudgetResult<bool> {
        let mut sign = |polynomial: &Polynomial| {
            Univariate::from_polynomial(polynomial, variable)
                .map(|univariate| root.evaluate_sign(&univariate, budget))
                .transpose()
        };
        let mut allowed = !self.variables[variable].one_sided
            || sign(&Polynomial::variable(variable))? != Some(Ordering::Less);
        for condition in &self.conditions {
            allowed = allowed && sign(&condition.polynomial)?.is_none_or(|sign| condition.allows(sign));
        }
        if let Some(relation) = &self.relation {
            allowed = allowed && sign(relation)?.is_none_or(Ordering::is_eq);
        }
        Ok(allowed)
    }

    /// Simplifies the conditions, and drops those that the others imply. A variable that divides a condition is
    /// non-zero, so it becomes unmarked. Returns `false` if the conditions are contradictory, leaving them partly
    /// rewritten.
    pub(super) fn normalize_conditions(&mut self, budget: &mut StepBudget) -> BudgetResult<bool> {
        let mut conditions = Vec::new();
        for LocusCondition { polynomial, positive } in std::mem::take(&mut self.conditions) {
            let restricted = self.restrict_to_locus(&polynomial);
            if restricted.is_zero() {
                return Ok(false);
            }
            let (monomial, rest) =
                restricted.scale(&(Number::ONE / compute_content(&restricted))).factor_out_monomial();
            let mut signed = rest;
            for (variable, power) in iter_powers(&monomial) {
                // The variable is non-zero here, so its powers are units and its weight and order can be dropped.
                let range = self.variables[variable].range;
                let previous =
                    std::mem::replace(&mut self.variables[variable], ChartVariable::unmarked(range));
                conditions.push(LocusCondition {
                    polynomial: Polynomial::variable(variable),
                    positive: previous.one_sided,
                });
                if positive && power % 2 == 1 {
                    signed = &signed * &Polynomial::variable(variable);
                }
            }
            conditions.push(LocusCondition { polynomial: signed, positive });
        }
        // The conditions with the most terms are tested first, so that those on single variables are kept.
        conditions.sort_by_key(|condition| {
            (condition.polynomial.terms().len(), condition.polynomial.degree(), !condition.positive)
        });
        self.conditions = conditions;
        for index in (0..self.conditions.len()).rev() {
            let mut condition = self.conditions.remove(index);
            let mut is_implied = false;
            if let Some(variable) = as_variable(&condition.polynomial).filter(|_| !condition.positive) {
                is_implied = self.find_condition_on(variable).is_some();
            } else if condition.positive {
                for known in self.conditions.iter().filter(|known| known.positive) {
                    divide_out(&mut condition.polynomial, &known.polynomial, budget)?;
                }
                match self.infer_sign(&condition.polynomial, budget)? {
                    Some(LocusSign { negative: true, .. }) => return Ok(false),
                    Some(LocusSign { strict: true, .. }) => {
                        is_implied = as_variable(&condition.polynomial).is_none()
                    }
                    _ => {}
                }
            } else {
                condition.polynomial = self.divide_out_conditions(&condition.polynomial, budget)?;
                is_implied = self.is_unit_by_sign(&condition.polynomial, budget)?;
            }
            if !is_implied {
                self.conditions.insert(index, condition);
            }
        }
        Ok(true)
    }

    /// Drops the conditions that involve a free variable outside the ideal, if they all hold as that variable tends
    /// to +∞.
    pub(super) fn drop_unused_conditions(&mut self) {
        let used = collect_variables(self.ideal());
        let is_unused = |chart: &Self, variable: usize| {
            let holds_for_large_values = |condition: &LocusCondition| {
                let coefficients = condition.polynomial.coefficients_in(variable);
                let has_required_sign = |coefficient: &Polynomial| {
                    chart
                        .infer_termwise_sign(coefficient)
                        .is_some_and(|sign| sign.strict && !(condition.positive && sign.negative))
                };
                let deciding = if condition.positive {
                    &coefficients[coefficients.len() - 1..]
                } else {
                    &coefficients[..]
                };
                coefficients.len() == 1 || deciding.iter().any(has_required_sign)
            };
            let ChartVariable { range, order, .. } = &chart.variables[variable];
            *range == VariableRange::Free
                && order.is_zero()
                && !used.contains(&variable)
                && chart.conditions.iter().all(holds_for_large_values)
        };
        while let Some(unused) =
            collect_variables(self.constraints()).into_iter().find(|&variable| is_unused(self, variable))
        {
            self.conditions.retain(|condition| condition.polynomial.variables().all(|other| other != unused));
        }
    }

    /// Computes the exact sign of `polynomial` at `point`, with the small variables set to 0. Fails if `point` has the
    /// wrong number of coordinates, or they do not evaluate to numbers.
    pub fn evaluate_sign(
        &self,
        polynomial: &Polynomial,
        point: &AlgebraicPoint,
        budget: &mut StepBudget,
    ) -> ChartResult<Ordering> {
        ensure(point.coordinates.len() == self.variables.len(), "a point needs every coordinate")?;
        let value = compose(&self.restrict_to_locus(polynomial), &point.coordinates, budget)?;
        match (value.as_constant(), Univariate::from_polynomial(&value, 0), &point.root) {
            (Some(value), ..) => Ok(value.sign()),
            (_, Some(value), Some(root)) => Ok(root.evaluate_sign(&value, budget)?),
            _ => Err(super::error::ChartError::Invalid("a point's coordinates must be numbers")),
        }
    }

    /// Fails unless the point is on the locus.
    pub fn check_on_locus(&self, point: &AlgebraicPoint, budget: &mut StepBudget) -> ChartResult<()> {
        let mut is_on_locus = true;
        for condition in &self.conditions {
            is_on_locus &= condition.allows(self.evaluate_sign(&condition.polynomial, point, budget)?);
        }
        if let Some(relation) = &self.relation {
            is_on_locus &= self.evaluate_sign(relation, point, budget)?.is_eq();
        }
        for variable in (0..self.variables.len()).filter(|&variable| self.variables[variable].one_sided) {
            is_on_locus &= self.evaluate_sign(&Polynomial::variable(variable), point, budget)?.is_ge();
        }
        ensure(is_on_locus, "a point is not on the locus")
    }
}
