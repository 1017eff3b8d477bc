//! Chooses the centre and the weights of a blow-up.

use super::grading::maximise_column_sum;
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::resolution::algebra::iter_powers;
use crate::resolution::kernel::{Chart, ChartRule};
use std::collections::BTreeSet;

/// A heuristic for the centre. No single one terminates on every ideal, so the search tries each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CentreStrategy {
    /// The smallest set of variables that contains a variable of every term.
    FewestVariables,
    /// Such a set that gives the exceptional divisor the smallest λ.
    MinLambda,
    /// The normal of the Newton polyhedron's face that determines its λ.
    NewtonFace,
}

/// The (variable, weight) pairs of a centre.
type BlowUpWeights = Vec<(usize, usize)>;

/// Scales `weights` to coprime integers, or returns `None` if one exceeds `u32`.
fn to_integer_weights(weights: Vec<(usize, Number)>) -> Option<BlowUpWeights> {
    let unit = weights.iter().fold(Number::ZERO, |unit, entry| unit.gcd(&entry.1));
    weights
        .into_iter()
        .map(|(variable, weight)| Some((variable, (&weight / &unit).to_u32()? as usize)))
        .collect()
}

fn compute_weighted_degree(monomial: &Monomial, weights: &BlowUpWeights) -> usize {
    weights.iter().map(|&(variable, weight)| weight * monomial.degree_in(variable)).sum()
}

/// Greedily finds a minimal set of variables that contains a variable of every monomial. It tries to drop the variable
/// `first`, then those that share no monomial with it. `degrees[i]` is the highest exponent of variable i in the ideal:
/// low degrees are dropped earlier, as a change of coordinates may remove those variables later.
fn find_hitting_set(minimal_monomials: &[Monomial], first: usize, degrees: &[usize]) -> BTreeSet<usize> {
    let monomials_with = |variable: usize| {
        minimal_monomials.iter().filter(move |monomial| monomial.factors().contains(&variable))
    };
    let partners: BTreeSet<_> = monomials_with(first).flat_map(Monomial::factors).collect();
    let mut kept: BTreeSet<_> = minimal_monomials.iter().flat_map(Monomial::factors).copied().collect();
    let mut order = Vec::from_iter(kept.clone());
    order.sort_by_cached_key(|&variable| {
        (variable != first, partners.contains(&variable), degrees[variable], monomials_with(variable).count())
    });
    for variable in order {
        kept.remove(&variable);
        if monomials_with(variable)
            .any(|monomial| !monomial.factors().iter().any(|other| kept.contains(other)))
        {
            kept.insert(variable);
        }
    }
    kept
}

/// Chooses coprime weights for `centre` under which the lowest pure powers of its variables in `minimal_monomials`
/// have equal weighted degree. Variables outside `centre` are ignored, and a variable with no pure power counts as
/// having exponent 1. All weights are 1 if a monomial would have a lower degree, or a weight exceeds `u32`.
fn choose_weights(minimal_monomials: &[Monomial], centre: &BTreeSet<usize>) -> BlowUpWeights {
    let pure_power = |variable: usize| {
        let is_pure_power = |monomial: &&Monomial| {
            monomial.factors().iter().all(|other| *other == variable || !centre.contains(other))
        };
        minimal_monomials
            .iter()
            .filter(is_pure_power)
            .map(|monomial| monomial.degree_in(variable))
            .min()
            .unwrap_or(1)
    };
    let weights = to_integer_weights(
        centre.iter().map(|&variable| (variable, Number::ONE / pure_power(variable).into())).collect(),
    );
    let is_face = |weights: &BlowUpWeights| {
        let face_degree = weights[0].1 * pure_power(weights[0].0);
        minimal_monomials.iter().all(|monomial| compute_weighted_degree(monomial, weights) >= face_degree)
    };
    weights.filter(is_face).unwrap_or_else(|| centre.iter().map(|&variable| (variable, 1)).collect())
}

/// Chooses a blow-up for the polynomials that vanish on the whole locus. Returns `None` if `strategy` finds no centre
/// of two or more variables.
pub fn choose_blow_up(
    chart: &Chart,
    strategy: CentreStrategy,
    budget: &mut StepBudget,
) -> BudgetResult<Option<ChartRule>> {
    let minimal_monomials = chart.find_minimal_monomials(
        chart.ideal().filter(|polynomial| chart.restrict_to_locus(polynomial).is_zero()),
        budget,
    )?;
    let limits: Vec<_> = chart.variables.iter().map(|variable| &variable.weight + &Number::ONE).collect();
    budget.spend(chart.cost())?;
    let mut degrees = vec![0; limits.len()];
    for (variable, power) in chart.ideal().flat_map(|polynomial| polynomial.monomials()).flat_map(iter_powers)
    {
        degrees[variable] = power.max(degrees[variable]);
    }
    let mut candidates: Vec<BlowUpWeights> = Vec::new();
    if strategy == CentreStrategy::NewtonFace {
        let columns = minimal_monomials
            .iter()
            .map(|monomial| iter_powers(monomial).map(|(row, power)| (row, power.into())).collect());
        let (_, duals) = maximise_column_sum(columns.collect(), 0..minimal_monomials.len(), &limits, budget)?;
        candidates.extend(to_integer_weights(
            duals.into_iter().enumerate().filter(|entry| !entry.1.is_zero()).collect(),
        ));
    } else {
        for &first in minimal_monomials.iter().take(6).flat_map(Monomial::factors).collect::<BTreeSet<_>>() {
            budget.spend((limits.len() * minimal_monomials.len()) as u64)?;
            candidates.push(choose_weights(
                &minimal_monomials,
                &find_hitting_set(&minimal_monomials, first, &degrees),
            ));
        }
    }
    // The candidate pole that the exceptional divisor contributes.
    let lambda = |weights: &BlowUpWeights| {
        let order: Number =
            weights.iter().map(|&(x, weight)| &chart.variables[x].order * &weight.into()).sum();
        let min_degree = minimal_monomials
            .iter()
            .map(|monomial| compute_weighted_degree(monomial, weights))
            .min()
            .unwrap_or(1);
        weights.iter().map(|&(x, weight)| &limits[x] * &weight.into()).sum::<Number>()
            / (order + min_degree.into())
    };
    let size =
        |weights: &BlowUpWeights| if strategy == CentreStrategy::FewestVariables { weights.len() } else { 0 };
    let best = candidates.into_iter().filter(|weights| weights.len() > 1).min_by_key(|weights| {
        (
            size(weights),
            lambda(weights),
            std::cmp::Reverse(weights.iter().map(|entry| degrees[entry.0]).sum::<usize>()),
        )
    });
    Ok(best.map(|mut weights| {
        // Marked variables come first, so that they stay small.
        weights.sort_by_key(|&(variable, weight)| (!chart.variables[variable].is_marked(), weight));
        ChartRule::BlowUp(weights)
    }))
}
