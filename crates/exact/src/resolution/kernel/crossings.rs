//! Normal crossings: charts whose ideal is monomial in local coordinates at every point.

use super::chart::Chart;
use super::error::{ChartError, ChartResult, ensure};
use super::pole::{ExtendedPole, PoleBounds};
use super::tree::AlgebraicPoint;
use crate::budget::{BudgetResult, StepBudget};
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{divide_by_monomial, divide_out, iter_powers, restrict_monomial};
use crate::simplex::SparseColumn;
use std::collections::{BTreeMap, BTreeSet};

/// A chart's ideal, written as monomials in its small variables and in `divisors`. In the exponent columns, divisor i
/// has the row (number of chart variables) + i.
pub struct NormalCrossings<'a> {
    chart: &'a Chart,
    divisors: &'a [Polynomial],
    generators: Vec<SparseColumn>,
}

/// Each set of divisors that may vanish together, with the pole on that stratum.
pub type Strata = Vec<(Vec<usize>, ExtendedPole)>;

impl<'a> NormalCrossings<'a> {
    /// Factors each polynomial of the ideal into small variables, `divisors` and a unit, or fails.
    pub fn new(chart: &'a Chart, divisors: &'a [Polynomial], budget: &mut StepBudget) -> ChartResult<Self> {
        ensure(
            divisors.iter().all(|divisor| chart.has_variables_of(divisor)),
            "a divisor must be a polynomial in the variables",
        )?;
        let is_small_or_unmarked =
            |variable: usize| chart.is_small(variable) || !chart.variables[variable].is_marked();
        ensure(
            chart.collect_used_variables().into_iter().all(is_small_or_unmarked),
            "a marked variable must be split first",
        )?;
        let mut to_exponents = |polynomial: &Polynomial, multiplicity: usize| -> ChartResult<SparseColumn> {
            let monomial =
                restrict_monomial(&polynomial.factor_out_monomial().0, |variable| chart.is_small(variable));
            let mut rest = divide_by_monomial(polynomial, &monomial);
            let mut column = Vec::from_iter(iter_powers(&monomial));
            for (index, divisor) in divisors.iter().enumerate() {
                column.push((chart.variables.len() + index, divide_out(&mut rest, divisor, budget)?));
            }
            ensure(chart.is_unit(&rest, budget)?, "the ideal is not monomial in the divisors")?;
            Ok(column
                .into_iter()
                .filter(|entry| entry.1 > 0)
                .map(|(row, power)| (row, (power * multiplicity).into()))
                .collect())
        };
        let mut common = chart.common_monomial();
        for (factor, power) in &chart.factors {
            common.extend(to_exponents(factor, *power)?);
        }
        let generators = chart
            .generators
            .iter()
            .map(|generator| Ok([to_exponents(generator, 1)?, common.clone()].concat()));
        Ok(Self { chart, divisors, generators: generators.collect::<ChartResult<_>>()? })
    }

    /// Computes the pole where exactly the divisors with the indices `vanishing` are zero, assuming that they are local
    /// coordinates.
    fn compute_stratum_pole(
        &self,
        vanishing: &[usize],
        budget: &mut StepBudget,
    ) -> BudgetResult<ExtendedPole> {
        let variable_count = self.chart.variables.len();
        let vanishes = |entry: &&(usize, Number)| {
            entry.0 < variable_count || vanishing.contains(&(entry.0 - variable_count))
        };
        let generators =
            self.generators.iter().map(|column| column.iter().filter(vanishes).cloned().collect());
        self.chart.compute_monomial_pole(generators.collect(), budget)
    }

    /// Enumerates the strata that are not proved empty, and checks that the divisors are transversal on each that has a
    /// finite pole. If that cannot be shown, the inner `Err` holds equations for the possible tangency.
    pub fn enumerate_strata(&self, budget: &mut StepBudget) -> BudgetResult<Result<Strata, Vec<Polynomial>>> {
        let (always, sometimes): (Vec<_>, Vec<_>) = (0..self.divisors.len())
            .partition(|&index| self.chart.restrict_to_locus(&self.divisors[index]).is_zero());
        let mut strata = Vec::new();
        let mut pending = vec![(always, 0)];
        while let Some((vanishing, next)) = pending.pop() {
            let mut system: Vec<_> = vanishing.iter().map(|&index| self.divisors[index].clone()).collect();
            if self.chart.derive_equations(&system, budget)?.is_none() {
                continue;
            }
            let pole = self.compute_stratum_pole(&vanishing, budget)?;
            if pole != ExtendedPole::Infinite {
                system.extend(self.compute_jacobian_minors(&vanishing, budget)?);
                if let Some(tangency) = self.chart.derive_equations(&system, budget)? {
                    return Ok(Err(tangency));
                }
            }
            pending.extend(
                (next..sometimes.len())
                    .map(|added| ([&vanishing[..], &[sometimes[added]]].concat(), added + 1)),
            );
            strata.push((vanishing, pole));
        }
        Ok(Ok(strata))
    }

    /// Computes the maximal minors of the Jacobian matrix of the `vanishing` divisors, as the wedge product of their
    /// gradients. Only variables that a divisor may replace as a coordinate are differentiated.
    fn compute_jacobian_minors(
        &self,
        vanishing: &[usize],
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<Polynomial>> {
        let in_monomials: BTreeSet<_> = self.generators.iter().flatten().map(|entry| entry.0).collect();
        let is_replaceable = |&variable: &usize| {
            let is_coordinate = self.chart.is_small(variable) || self.chart.is_free(variable);
            is_coordinate && !self.chart.variables[variable].is_marked() && !in_monomials.contains(&variable)
        };
        let mut wedge = BTreeMap::from([(Vec::new(), Polynomial::one())]);
        for divisor in vanishing.iter().map(|&index| &self.divisors[index]) {
            let mut next_wedge = BTreeMap::<Vec<usize>, Polynomial>::new();
            for variable in (0..self.chart.variables.len()).filter(is_replaceable) {
                budget.spend(divisor.cost())?;
                let derivative = self.chart.restrict_to_locus(&divisor.differentiate(variable));
                for (columns, minor) in wedge.iter().filter(|_| !derivative.is_zero()) {
                    let Err(position) = columns.binary_search(&variable) else { continue };
                    let product = minor.multiply(&derivative, budget)?;
                    budget.spend(20)?;
                    let sum = next_wedge
                        .entry([&columns[..position], &[variable], &columns[position..]].concat())
                        .or_default();
                    *sum = if position % 2 == 0 { &*sum + &product } else { &*sum - &product };
                }
            }
            wedge = next_wedge;
        }
        Ok(wedge.into_values().collect())
    }

    /// Derives the lower bound from the most singular stratum, and the upper bound from the strata that contain one of
    /// `points`. Fails if the divisors are not proved transversal, or a point is not on the locus.
    pub fn derive_bounds(
        &self,
        points: &[AlgebraicPoint],
        budget: &mut StepBudget,
    ) -> ChartResult<PoleBounds> {
        let strata = self
            .enumerate_strata(budget)?
            .map_err(|_| ChartError::Invalid("the divisors may not cross normally"))?;
        let mut upper = ExtendedPole::Infinite;
        for point in points {
            self.chart.check_on_locus(point, budget)?;
            let signs = self.divisors.iter().map(|divisor| self.chart.evaluate_sign(divisor, point, budget));
            let signs: Vec<_> = signs.collect::<ChartResult<_>>()?;
            let is_stratum_of_point =
                |set: &[usize]| (0..signs.len()).all(|index| signs[index].is_eq() == set.contains(&index));
            upper = strata
                .iter()
                .filter(|stratum| is_stratum_of_point(&stratum.0))
                .map(|stratum| stratum.1.clone())
                .fold(upper, Ord::min);
        }
        Ok(PoleBounds {
            lower: strata.into_iter().map(|stratum| stratum.1).fold(ExtendedPole::Infinite, Ord::min),
            upper,
        })
    }
}
