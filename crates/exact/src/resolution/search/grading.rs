//! Finds gradings (degrees of the variables) in which a chart is homogeneous, and the scalings that they allow.

use crate::budget::{BudgetResult, StepBudget};
use crate::echelon::Echelon;
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{collect_variables, iter_powers, normalize};
use crate::resolution::kernel::{Chart, ChartMove, ChartRule};
use crate::simplex::{Simplex, SparseColumn};
use std::collections::BTreeSet;
use std::ops::Range;

/// Maximises the sum of y over the `counted` columns, subject to `columns`·y ≤ `limits` and y ≥ 0. Returns the optimal
/// simplex and the dual solution.
pub fn maximise_column_sum(
    columns: Vec<SparseColumn>,
    counted: Range<usize>,
    limits: &[Number],
    budget: &mut StepBudget,
) -> BudgetResult<(Simplex, Vec<Number>)> {
    let mut simplex = Simplex::new(columns, limits);
    let all: Vec<_> = (0..simplex.columns().len()).collect();
    let objective: Vec<_> = all.iter().map(|column| usize::from(counted.contains(column)).into()).collect();
    let duals = simplex.maximise(&objective, &all, budget)?;
    Ok((simplex, duals))
}

/// Finds a basis of the gradings in which the chart is homogeneous and the `fixed` variables have degree 0. Each
/// grading lists the degree of every variable.
fn find_gradings(
    chart: &Chart,
    fixed: &BTreeSet<usize>,
    budget: &mut StepBudget,
) -> BudgetResult<Vec<Vec<Number>>> {
    budget.spend(2 * chart.cost())?;
    // Consecutive terms of a polynomial must have equal degree. The gradings are the null space of those equations.
    let mut columns = vec![Vec::new(); chart.variables.len()];
    let pairs = chart.ideal().chain(chart.constraints()).flat_map(|polynomial| polynomial.terms().windows(2));
    for (equation, pair) in pairs.enumerate() {
        for (term, sign) in pair.iter().zip([Number::ONE, -Number::ONE]) {
            for (variable, power) in iter_powers(&term.0) {
                columns[variable].push((Monomial::variable(equation), &sign * &power.into()));
            }
        }
    }
    let mut echelon = Echelon::default();
    let mut basis = Vec::new();
    for &variable in chart.collect_used_variables().difference(fixed) {
        let column: Polynomial = std::mem::take(&mut columns[variable]).into_iter().collect();
        if let Some(form) = echelon.insert(column, Polynomial::variable(variable), budget)? {
            let form = normalize(&form);
            basis.push(
                (0..columns.len()).map(|variable| form.coefficient(&Monomial::variable(variable))).collect(),
            );
        }
    }
    Ok(basis)
}

/// Finds the grading that makes the most free variables small, by linear programming. Returns its `ScaleToOrigin` move,
/// or `None` if no free variable can be made small.
pub fn find_scaling_to_origin(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Option<ChartMove>> {
    let fixed = collect_variables(chart.constraints());
    let free: Vec<_> = chart
        .collect_used_variables()
        .difference(&fixed)
        .copied()
        .filter(|&variable| chart.is_free(variable))
        .collect();
    if free.is_empty() {
        return Ok(None);
    }
    let mut basis = find_gradings(chart, &fixed, budget)?;
    basis.retain(|degrees| free.iter().any(|&variable| !degrees[variable].is_zero()));
    // Maximise Σ s subject to 0 ≤ s ≤ min(1, degree), over non-negative combinations of ± each basis grading.
    let opposites: Vec<Vec<_>> =
        basis.iter().map(|degrees| degrees.iter().map(|degree| -degree).collect()).collect();
    basis.extend(opposites);
    let column = |degrees: &Vec<Number>| {
        free.iter()
            .map(|&variable| -&degrees[variable])
            .enumerate()
            .filter(|entry| !entry.1.is_zero())
            .collect()
    };
    let indicator_columns =
        (0..free.len()).map(|row| vec![(row, Number::ONE), (free.len() + row, Number::ONE)]);
    let limits = [vec![Number::ZERO; free.len()], vec![Number::ONE; free.len()]].concat();
    let columns = basis.iter().map(column).chain(indicator_columns).collect();
    let (simplex, _) = maximise_column_sum(columns, basis.len()..basis.len() + free.len(), &limits, budget)?;
    let used = || simplex.solution().filter(|entry| entry.0 < basis.len());
    let degree = |variable: usize| used().map(|(column, multiple)| multiple * &basis[column][variable]).sum();
    let degrees: Vec<Number> = (0..chart.variables.len()).map(degree).collect();
    Ok(free.iter().any(|&variable| !degrees[variable].is_zero()).then_some(ChartMove::ScaleToOrigin(degrees)))
}

/// Finds a rule that scales a non-zero variable to ±1, preferring one with a single child chart.
pub fn find_unit_scaling(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Option<ChartRule>> {
    let units: Vec<_> =
        (0..chart.variables.len()).filter(|&variable| chart.find_condition_on(variable).is_some()).collect();
    if units.is_empty() {
        return Ok(None);
    }
    let basis = find_gradings(chart, &collect_variables(&chart.relation), budget)?;
    let pairs = units.iter().flat_map(|&variable| basis.iter().map(move |degrees| (variable, degrees)));
    let best = pairs
        .filter(|(variable, degrees)| !degrees[*variable].is_zero())
        .min_by_key(|(variable, degrees)| chart.list_scaled_values(*variable, degrees).len());
    Ok(best.map(|(variable, degrees)| ChartRule::Scale { variable, degrees: degrees.clone() }))
}
