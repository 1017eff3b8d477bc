//! Finds exact real points of a locus that solve given equations, as witnesses for upper bounds.

use crate::budget::{BudgetResult, StepBudget};
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{collect_variables, compute_remainder, run_with_step_limit};
use crate::resolution::kernel::{
    AlgebraicPoint, Chart, build_nearest_point_system, compute_minimal_polynomial, is_zero_dimensional,
};
use crate::univariate::Univariate;
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

const MAX_ATTEMPTS: usize = 24;
/// The attempt that solves for a surface's nearest points. It finds small ovals, which fixed coordinates miss.
const NEAREST_POINT_ATTEMPT: usize = 4;
const STEPS_PER_ATTEMPT: u64 = 1_000_000;

/// A point whose coordinates are being fixed one at a time, with the remaining conditions and equations.
struct PartialPoint {
    chart: Chart,
    equations: Vec<Polynomial>,
    coordinates: Vec<Polynomial>,
}

impl PartialPoint {
    /// Lists values that satisfy the conditions on `variable` alone: simple fractions first, then values around and
    /// between the roots of those conditions.
    fn list_candidate_values(&self, variable: usize, budget: &mut StepBudget) -> BudgetResult<Vec<Number>> {
        let simple_fractions = [(1, 1), (1, 2), (2, 1), (-1, 1), (0, 1), (1, 16), (9, 1), (-1, 3), (-5, 1)];
        let mut values = simple_fractions
            .map(|(numerator, denominator)| {
                Number::from_integer(numerator) / Number::from_integer(denominator)
            })
            .to_vec();
        let conditions = self.chart.conditions.iter().filter_map(|condition| {
            Some((condition, Univariate::from_polynomial(&condition.polynomial, variable)?))
        });
        let conditions: Vec<_> = conditions.collect();
        let mut endpoints = Vec::new();
        for (_, univariate) in &conditions {
            endpoints.extend(
                univariate
                    .isolate_real_roots(budget)?
                    .iter()
                    .flat_map(|root| <[_; 2]>::from(root.interval()))
                    .cloned(),
            );
        }
        endpoints.sort();
        endpoints.dedup();
        values.extend(endpoints.first().map(|endpoint| endpoint - &Number::ONE));
        values.extend(endpoints.last().map(|endpoint| endpoint + &Number::ONE));
        for pair in endpoints.windows(2) {
            values.extend(
                [8, 1, 15]
                    .map(|part| &pair[0] + &((&pair[1] - &pair[0]) * Number::with_denominator::<16>(part))),
            );
        }
        values.retain(|value| {
            conditions
                .iter()
                .all(|(condition, univariate)| condition.allows(univariate.evaluate(value).sign()))
        });
        values.retain(|value| value.sign().is_ge() || !self.chart.variables[variable].one_sided);
        Ok(values)
    }

    /// Sets one coordinate, and substitutes it into the conditions and the equations.
    fn fix_coordinate(
        &mut self,
        variable: usize,
        value: Number,
        budget: &mut StepBudget,
    ) -> BudgetResult<()> {
        self.coordinates[variable] = value.into();
        let conditions = self.chart.conditions.iter_mut().map(|condition| &mut condition.polynomial);
        for polynomial in conditions.chain(&mut self.equations) {
            *polynomial = polynomial.substitute(variable, &self.coordinates[variable], budget)?;
        }
        Ok(())
    }

    /// Finds the real solutions of a zero-dimensional Gröbner basis. Each coordinate is written as a polynomial in one
    /// linear form (the shape lemma). Returns no point if that form does not separate the solutions.
    fn solve_zero_dimensional(&self, budget: &mut StepBudget) -> BudgetResult<Vec<AlgebraicPoint>> {
        let unknowns = collect_variables(&self.equations);
        let weighted = |(position, &variable): (usize, &usize)| {
            Polynomial::variable(variable).scale(&(1 + 6 * position * position).into())
        };
        let form = unknowns.iter().enumerate().map(weighted).sum();
        let (mut echelon, equation) = compute_minimal_polynomial(&form, &self.equations, budget)?;
        let mut coordinates = self.coordinates.clone();
        for variable in unknowns {
            let reduced = compute_remainder(&Polynomial::variable(variable), &self.equations, budget)?;
            let Some(opposite) = echelon.insert(reduced, Polynomial::default(), budget)? else {
                return Ok(Vec::new());
            };
            coordinates[variable] = -&opposite;
        }
        let point = |root| AlgebraicPoint { coordinates: coordinates.clone(), root: Some(root) };
        Ok(equation.isolate_real_roots(budget)?.into_iter().map(point).collect())
    }

    /// Fixes variables until the equations have finitely many solutions, and returns the real ones, which may violate
    /// the conditions. The list is empty if these choices lead to none. `choose(n)` picks an index below n.
    fn complete(
        mut self,
        mut choose: impl FnMut(usize) -> usize,
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<AlgebraicPoint>> {
        let unconstrained = Chart { variables: self.chart.variables.clone(), ..Chart::default() };
        let mut unfixed = collect_variables(self.chart.constraints().chain(&self.equations));
        loop {
            let Some(basis) = unconstrained.eliminate(self.equations, budget)? else { return Ok(Vec::new()) };
            self.equations = basis;
            let constrained = collect_variables(&self.equations);
            let mut choices = Vec::from_iter(unfixed.difference(&constrained).copied());
            if choices.is_empty() && is_zero_dimensional(&self.equations) {
                return self.solve_zero_dimensional(budget);
            }
            if choices.is_empty() {
                choices.extend(constrained);
            }
            let variable = choices[choose(choices.len())];
            let mut values = self.list_candidate_values(variable, budget)?;
            if values.is_empty() {
                return Ok(Vec::new());
            }
            unfixed.remove(&variable);
            self.fix_coordinate(variable, values.swap_remove(choose(values.len())), budget)?;
        }
    }
}

/// Searches for a point of the locus at which all of `vanishing` are zero. The first attempt takes the simplest
/// choices, and the others random ones from a fixed seed. `None` does not prove that there is no such point.
pub fn find_point(
    chart: &Chart,
    vanishing: &[Polynomial],
    budget: &mut StepBudget,
) -> BudgetResult<Option<AlgebraicPoint>> {
    let mut system: Vec<_> = vanishing
        .iter()
        .map(|polynomial| chart.restrict_to_locus(polynomial))
        .chain(chart.relation.clone())
        .collect();
    system.retain(|equation| !equation.is_zero());
    let mut rng = SplitMix64::seed_from_u64(0);
    for attempt_index in 0..MAX_ATTEMPTS {
        let equations = match &system[..] {
            [surface] if attempt_index == NEAREST_POINT_ATTEMPT => build_nearest_point_system(surface),
            _ => system.clone(),
        };
        let partial = PartialPoint {
            chart: chart.clone(),
            equations,
            coordinates: vec![Polynomial::default(); chart.variables.len()],
        };
        let choose = |count: usize| if attempt_index == 0 { 0 } else { rng.next_u32() as usize % count };
        let points =
            run_with_step_limit(budget, STEPS_PER_ATTEMPT, |budget| partial.complete(choose, budget))?;
        if let Some(point) =
            points.into_iter().flatten().find(|point| chart.check_on_locus(point, budget).is_ok())
        {
            return Ok(Some(point));
        }
    }
    Ok(None)
}
