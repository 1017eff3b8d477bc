//! Stochastic local search for a solution: it minimises the violation of the original conditions in floats.
//!
//! It needs no case splits or polynomial expansion, so it also handles statements that are too large for those.

use super::counterexample::{approximate_by_fraction, compute_evaluation_cost};
use crate::expression::{Expression, Operator, Relation};
use crate::kernel::Obligation;
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::ops::Range;

/// Evaluates expressions and constraint violations at one floating-point point.
struct FloatEvaluator<'a> {
    point: &'a [f64],
    /// Whether a violation is divided by the magnitude of its terms, so that the search does not converge to the
    /// origin.
    is_relative: bool,
}

impl FloatEvaluator<'_> {
    /// Returns (value, magnitude) of `expression`. The magnitude is the absolute value, except that a sum adds and a
    /// product multiplies its operands' magnitudes, so it ignores cancellation.
    fn evaluate(&self, expression: &Expression) -> (f64, f64) {
        let operands = expression.operands();
        let all = operands.iter().map(|operand| self.evaluate(operand));
        let x = |i: usize| self.evaluate(&operands[i]).0;
        let value = match expression.operator() {
            Operator::Constant(value) => value.to_f64(),
            Operator::Sum => return all.fold((0.0, 0.0), |x, y| (x.0 + y.0, x.1 + y.1)),
            Operator::Product => return all.fold((1.0, 1.0), |x, y| (x.0 * y.0, x.1 * y.1)),
            Operator::Variable(index) => self.point[*index],
            Operator::Negative => -x(0),
            Operator::Reciprocal => 1.0 / x(0),
            Operator::Power(exponent) => std::iter::repeat_n(x(0), *exponent as usize).product(),
            Operator::Min => x(0).min(x(1)),
            Operator::Max => x(0).max(x(1)),
            Operator::Abs => x(0).abs(),
            Operator::Floor => x(0).floor(),
            Operator::Ceil => x(0).ceil(),
            Operator::Mod(modulus) => x(0).rem_euclid(modulus.to_f64()),
            Operator::Sqrt => x(0).max(0.0).sqrt(),
            _ => x(if self.measure_violation(&operands[0], true) == 0.0 { 1 } else { 2 }),
        };
        (value, value.abs())
    }

    /// Returns 0 if `condition` has the truth value `expected`, and otherwise a penalty that grows with the distance
    /// from it. A conjunction adds its penalties, and a disjunction takes their minimum.
    fn measure_violation(&self, condition: &Expression, expected: bool) -> f64 {
        let operator = condition.operator();
        let operands = condition.operands();
        let parts = operands.iter().map(|operand| self.measure_violation(operand, expected));
        match operator {
            Operator::Not => self.measure_violation(&operands[0], !expected),
            Operator::Compare(relation) => {
                let left = self.evaluate(&operands[0]);
                let right = self.evaluate(&operands[1]);
                let difference = left.0 - right.0;
                let magnitude = left.1 + right.1;
                let is_tie = difference.abs() <= 1e-13 * magnitude;
                let order = if is_tie { std::cmp::Ordering::Equal } else { difference.total_cmp(&0.0) };
                let scale =
                    if self.is_relative && *relation != Relation::Equal { magnitude + 1e-9 } else { 1.0 };
                match difference.abs() / scale {
                    distance if !distance.is_finite() => f64::INFINITY,
                    _ if relation.holds_for(order) == expected => 0.0,
                    // Equal sides that violate the relation get a fixed penalty, so that they do not trap the search.
                    _ if is_tie => 1e-3,
                    distance => distance,
                }
            }
            _ if (*operator == Operator::And) == expected => parts.sum(),
            _ => parts.fold(f64::INFINITY, f64::min),
        }
    }
}

/// Runs hill climbing from a random start for each of `seeds`, rounds each result to rationals, and returns the first
/// exact solution. Returns `None` if there is none within `budget`.
pub fn search_locally(
    obligation: &Obligation,
    seeds: Range<u32>,
    budget: &mut StepBudget,
) -> Option<Vec<Number>> {
    let variables = obligation.variables;
    let cost = compute_evaluation_cost(obligation);
    for seed in seeds.filter(|_| !variables.is_empty()) {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed.into());
        // The first condition is the negated goal. The hypotheses weigh more, so that they are satisfied first.
        let total_violation = |point: &[f64]| -> f64 {
            let evaluator = FloatEvaluator { point, is_relative: seed % 4 < 2 };
            let weights = std::iter::once(1.0).chain(std::iter::repeat(1e3));
            obligation
                .conditions
                .iter()
                .zip(weights)
                .map(|(condition, weight)| weight * evaluator.measure_violation(condition, true))
                .sum()
        };
        // Most assumptions require positive values, so every other start is positive.
        let max_value = 2 + seed.pow(2).min(1000) as i32 / 16;
        let min_value = if seed % 2 == 0 { 1 } else { -max_value };
        let mut point: Vec<_> =
            variables.iter().map(|_| f64::from(rng.random_range(min_value..=max_value))).collect();
        let mut best = total_violation(&point);
        let iteration_count = (60 + 20 * seed as usize).min(300) * variables.len().min(8);
        for _ in 0..iteration_count {
            if best == 0.0 {
                break;
            }
            budget.spend(cost / 4 + 4).ok()?;
            let mut proposal = point.clone();
            let scale = f64::from(1 << rng.random_range(0..14)) / 4096.0;
            let perturbed_count = if rng.random() { 1 } else { variables.len().min(8) };
            for _ in 0..perturbed_count {
                let index = rng.random_range(0..variables.len());
                let step = rng.random_range(-scale..scale) * (proposal[index].abs() + 0.25);
                proposal[index] +=
                    if variables[index].is_integer { step.abs().ceil().copysign(step) } else { step };
            }
            let violation = total_violation(&proposal);
            if violation <= best {
                (point, best) = (proposal, violation);
            }
        }
        for tolerance in [0.5, 0.05, 1e-3, 1e-6, 1e-10].into_iter().filter(|_| best <= 1e-3) {
            let exact: Vec<_> =
                point.iter().map(|&value| approximate_by_fraction(value, tolerance)).collect();
            budget.spend(cost).ok()?;
            if obligation.is_solved_by(&exact) {
                return Some(exact);
            }
        }
    }
    None
}
