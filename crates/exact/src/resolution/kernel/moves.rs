//! Checks and applies moves: transformations of a chart that preserve its pole.

use super::chart::{Chart, VariableRange};
use super::error::{ChartError, ChartResult, ensure};
use super::tree::ChartMove;
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{collect_variables, degree_in, divide_exactly, divide_out};

/// Returns the weighted degree that all terms of `polynomial` share when variable i has the degree `degrees[i]`.
/// Returns `None` if their degrees differ, or `polynomial` is zero.
pub(super) fn find_homogeneous_degree(polynomial: &Polynomial, degrees: &[Number]) -> Option<Number> {
    let degree = |monomial: &Monomial| {
        monomial.factors().iter().map(|&variable| degrees[variable].clone()).sum::<Number>()
    };
    let first = degree(polynomial.monomials().next()?);
    polynomial.monomials().all(|monomial| degree(monomial) == first).then_some(first)
}

/// Substitutes (x − `rest`)/`leading` for x = `variable` in `polynomial`, and multiplies the result by the power of
/// `leading` that clears the denominator and leaves no factor `leading`. With `keep_sign` that power's exponent is
/// rounded up to an even one, which preserves the sign.
fn substitute_inverse(
    polynomial: &Polynomial,
    variable: usize,
    [rest, leading]: [&Polynomial; 2],
    keep_sign: bool,
    budget: &mut StepBudget,
) -> BudgetResult<Polynomial> {
    if degree_in(polynomial, variable) == 0 {
        return Ok(polynomial.clone());
    }
    let numerator = &Polynomial::variable(variable) - rest;
    let mut sum = Polynomial::default();
    let mut scale = Polynomial::one();
    let coefficients = polynomial.coefficients_in(variable);
    for coefficient in coefficients.iter().rev() {
        sum = &sum.multiply(&numerator, budget)? + &coefficient.multiply(&scale, budget)?;
        scale = scale.multiply(leading, budget)?;
    }
    let cleared = coefficients.len() - 1 + divide_out(&mut sum, leading, budget)?;
    if keep_sign && cleared % 2 == 1 { sum.multiply(leading, budget) } else { Ok(sum) }
}

impl Chart {
    /// Checks the preconditions of `chart_move`, and returns the resulting chart.
    pub fn apply_move(&self, chart_move: &ChartMove, budget: &mut StepBudget) -> ChartResult<Self> {
        let mut chart = self.clone();
        match chart_move {
            ChartMove::Factor(divisor) => chart.extract_factor(divisor, budget)?,
            ChartMove::Combine { target, multipliers } => {
                let is_well_formed = multipliers.len() == self.generators.len()
                    && multipliers.iter().all(|multiplier| self.has_variables_of(multiplier));
                ensure(is_well_formed && *target < multipliers.len(), "each generator needs a multiplier")?;
                ensure(
                    self.is_unit(&multipliers[*target], budget)?,
                    "a generator may be multiplied by a unit only",
                )?;
                let products = multipliers.iter().zip(&self.generators).map(|(x, y)| x.multiply(y, budget));
                chart.generators[*target] = products.sum::<BudgetResult<_>>()?;
            }
            ChartMove::DropGenerators => {
                ensure(
                    self.derive_equations(&self.generators, budget)?.is_none(),
                    "the generators may have a common zero",
                )?;
                chart.generators = vec![Polynomial::one()];
            }
            ChartMove::ChangeCoordinate { variable, coordinate } => {
                chart.change_coordinate(*variable, coordinate, budget)?
            }
            ChartMove::ScaleToOrigin(degrees) => {
                // The scaling preserves local poles and takes each point to a limit, which is at least as singular by
                // semicontinuity.
                self.check_homogeneous(degrees)?;
                let is_fixed =
                    collect_variables(self.constraints()).iter().all(|&variable| degrees[variable].is_zero());
                ensure(is_fixed, "a scaling with a limit must not move a condition")?;
                for (variable, degree) in chart.variables.iter_mut().zip(degrees) {
                    if variable.range == VariableRange::Free && !degree.is_zero() {
                        ensure(degree.sign().is_gt(), "a free variable of negative degree has no limit")?;
                        variable.range = VariableRange::Small;
                    }
                }
            }
        }
        Ok(chart.normalize(budget)?)
    }

    /// Fails unless the ideal and the constraints are weighted homogeneous, and the parameters have degree 0.
    pub(super) fn check_homogeneous(&self, degrees: &[Number]) -> ChartResult<()> {
        ensure(degrees.len() == self.variables.len(), "each variable needs a degree")?;
        let fixes_parameters =
            collect_variables(&self.relation).iter().all(|&variable| degrees[variable].is_zero());
        let mut polynomials = self.ideal().chain(self.constraints());
        let is_homogeneous =
            polynomials.all(|polynomial| find_homogeneous_degree(polynomial, degrees).is_some());
        ensure(fixes_parameters && is_homogeneous, "the chart is not homogeneous in these degrees")
    }

    /// Moves the highest power of `divisor` that divides the ideal into `factors`, or divides `divisor` out everywhere
    /// if it is a unit. Fails if `divisor` is constant, or is not a unit and does not divide the ideal.
    fn extract_factor(&mut self, divisor: &Polynomial, budget: &mut StepBudget) -> ChartResult<()> {
        ensure(
            self.has_variables_of(divisor) && divisor.degree() > 0,
            "a factor must be a polynomial in the variables",
        )?;
        let mut power = 0;
        for (factor, multiplicity) in &mut self.factors {
            power += *multiplicity * divide_out(factor, divisor, budget)?;
        }
        if self.is_unit(divisor, budget)? {
            return Ok(self
                .generators
                .iter_mut()
                .try_for_each(|generator| divide_out(generator, divisor, budget).map(drop))?);
        }
        while !self.generators.is_empty() {
            let quotients =
                self.generators.iter().map(|generator| divide_exactly(generator, divisor, budget));
            let Some(quotients) = quotients.collect::<BudgetResult<_>>()? else { break };
            (self.generators, power) = (quotients, power + 1);
        }
        ensure(power > 0, "a factor must divide the ideal")?;
        self.factors.push((divisor.clone(), power));
        Ok(())
    }

    /// Makes `coordinate` = leading·x + rest the new x, where x is `variable`. Fails unless the Jacobian `leading` is a
    /// unit, and x is unmarked and either free, or small with `rest` zero on the locus.
    pub(super) fn change_coordinate(
        &mut self,
        variable: usize,
        coordinate: &Polynomial,
        budget: &mut StepBudget,
    ) -> ChartResult<()> {
        let [rest, leading] = &coordinate.coefficients_in(variable)[..] else {
            return Err(ChartError::Invalid("a new coordinate must be linear in the old one"));
        };
        ensure(self.has_variables_of(coordinate), "a new coordinate must be a polynomial in the variables")?;
        ensure(
            !self.variables[variable].is_marked(),
            "a variable with a weight, a power or a sign cannot be moved",
        )?;
        let keeps_locus =
            self.is_free(variable) || self.is_small(variable) && self.restrict_to_locus(rest).is_zero();
        ensure(keeps_locus, "a small variable must stay small")?;
        ensure(self.is_unit(leading, budget)?, "a new coordinate's leading coefficient must be a unit")?;
        let restricted = [rest, leading].map(|polynomial| self.restrict_to_locus(polynomial));
        // `leading` ≠ 0 was proved in the old coordinates. Record it, so that it is also known in the new ones.
        let unit = super::chart::LocusCondition { polynomial: restricted[1].clone(), positive: false };
        self.conditions.extend((unit.polynomial.degree() > 0).then_some(unit));
        for polynomial in self.ideal_mut() {
            *polynomial = substitute_inverse(polynomial, variable, [rest, leading], false, budget)?;
        }
        for condition in &mut self.conditions {
            condition.polynomial = substitute_inverse(
                &condition.polynomial,
                variable,
                restricted.each_ref(),
                condition.positive,
                budget,
            )?;
        }
        Ok(())
    }
}
