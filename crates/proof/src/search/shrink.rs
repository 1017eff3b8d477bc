//! Shrinking a counterexample to small, simple values.

use super::MAX_STEPS;
use super::counterexample::compute_evaluation_cost;
use crate::kernel::Obligation;
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;

/// Greedily moves one variable at a time to the simplest value that keeps `point` a solution of `obligation`.
pub fn shrink_solution(obligation: &Obligation, mut point: Vec<Number>) -> Vec<Number> {
    const MAX_ROUNDS: usize = 16;
    let mut budget = StepBudget::new(MAX_STEPS / 4);
    let cost = compute_evaluation_cost(obligation);
    // Values are ordered by denominator, then by magnitude, then by sign.
    let complexity =
        |value: &Number| (Number::ONE / value.gcd(&Number::ONE), value.abs(), value.sign().is_lt());
    for _ in 0..MAX_ROUNDS {
        let before = point.clone();
        for variable in 0..point.len() {
            let value = point[variable].clone();
            let mut simpler = list_simple_values_near(&value);
            simpler.retain(|other| complexity(other) < complexity(&value));
            simpler.sort_by_cached_key(complexity);
            simpler.dedup();
            let keeps_solution = |other: &Number| {
                point[variable] = other.clone();
                budget.spend(cost).is_ok() && obligation.is_solved_by(&point)
            };
            let chosen = simpler.into_iter().find(keeps_solution);
            point[variable] = chosen.unwrap_or(value);
        }
        if point == before {
            break;
        }
    }
    point
}

/// Lists candidate replacements for `value`: small integers, its roundings to small denominators, and integers
/// between it and zero.
fn list_simple_values_near(value: &Number) -> Vec<Number> {
    let mut values: Vec<_> = (-4..=4).map(Number::from_integer).collect();
    for denominator in [1, 2, 3, 4, 5, 8, 10, 100, 1000].map(Number::from_integer) {
        let scaled = value * &denominator;
        values
            .extend([scaled.floor(), scaled.ceil(), Number::ONE].map(|numerator| &numerator / &denominator));
    }
    // Steps of a half, a quarter, … of the value towards zero locate a threshold by bisection.
    let steps = std::iter::successors(Some(value.clone()), |step| Some(step / &Number::from_integer(2)));
    values.extend(
        steps.take_while(|step| step.abs() >= Number::HALF).take(64).map(|step| (value - &step).floor()),
    );
    values
}
