//! Evaluation of expressions: exact, or by interval arithmetic where a square root is irrational.
//!
//! Here 1/0 and the square root of a negative number are 0, as in Coq. No verdict depends on that, because each
//! statement also asserts the conditions of [`Expression::collect_domain_conditions`].

use super::{Expression, ExpressionNode, Operator};
use nmf_exact::number::Number;
use nmf_exact::rational::Rational;

/// A lower and an upper bound on a value. A condition has the value 1 if true and 0 if false.
type ValueInterval = [Number; 2];

/// Bounds √`value` by rationals. The bounds are equal if it is rational, and otherwise have a relative difference of at
/// most 2⁻⁴⁸. A negative `value` is treated as 0.
pub fn enclose_sqrt(value: &Number) -> ValueInterval {
    const BITS: u32 = 48;
    let value = value.clone().max(Number::ZERO).to_rational();
    let scaled = (value.numer() * value.denom()) << (2 * BITS);
    let below = scaled.sqrt();
    let above = &below + u8::from(&below * &below != scaled);
    [below, above].map(|root| Rational::new(root, value.denom() << BITS).into())
}

fn encode_bool(holds: bool) -> Number {
    Number::from_integer(holds.into())
}

impl ExpressionNode {
    /// Evaluates the node recursively at `point`. An irrational square root is rounded down.
    pub(super) fn evaluate(&self, point: &[Number]) -> Number {
        self.apply_operator(point, |index| self.operands[index].evaluate(point))
    }

    /// Applies the node's operator to the values `operand(index)`, with short-circuit evaluation.
    fn apply_operator(&self, point: &[Number], operand: impl Fn(usize) -> Number) -> Number {
        let mut values = (0..self.operands.len()).map(&operand);
        match &self.operator {
            Operator::Constant(value) => value.clone(),
            Operator::Variable(index) => point[*index].clone(),
            Operator::Sum => values.sum(),
            Operator::Negative => -operand(0),
            Operator::Product => values.product(),
            Operator::Reciprocal => values.filter(|value| !value.is_zero()).map(|x| Number::ONE / x).sum(),
            Operator::Power(exponent) => operand(0).pow(*exponent),
            Operator::Min => operand(0).min(operand(1)),
            Operator::Max => operand(0).max(operand(1)),
            Operator::Abs => operand(0).abs(),
            Operator::Floor => operand(0).floor(),
            Operator::Ceil => operand(0).ceil(),
            Operator::Mod(modulus) => {
                let value = operand(0);
                &value - &(modulus * &(&value / modulus).floor())
            }
            Operator::Sqrt => enclose_sqrt(&operand(0))[0].clone(),
            Operator::If => operand(if operand(0).is_zero() { 2 } else { 1 }),
            Operator::Compare(relation) => encode_bool(relation.holds_for(operand(0).cmp(&operand(1)))),
            Operator::And => encode_bool(values.all(|value| !value.is_zero())),
            Operator::Or => encode_bool(values.any(|value| !value.is_zero())),
            Operator::Not => encode_bool(operand(0).is_zero()),
        }
    }
}

/// Returns the smallest interval that contains `values`; `None` if there are none.
fn compute_hull(values: impl IntoIterator<Item = Number>) -> Option<ValueInterval> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort();
    Some([values.first()?.clone(), values.last()?.clone()])
}

impl Expression {
    /// Evaluates at `point`, which has a value for each variable. The result is exact, except that an irrational
    /// square root is rounded down.
    pub fn evaluate(&self, point: &[Number]) -> Number {
        self.as_constant().cloned().unwrap_or_else(|| self.0.evaluate(point))
    }

    /// Whether interval evaluation proves that the condition holds at `point`.
    pub fn holds_at(&self, point: &[Number]) -> bool {
        self.evaluate_interval(point).is_some_and(|[lower, _]| !lower.is_zero())
    }

    /// Bounds the value at `point` by interval arithmetic; `None` if a divisor's interval contains zero and other
    /// values.
    pub fn evaluate_interval(&self, point: &[Number]) -> Option<ValueInterval> {
        if !self.0.has_sqrt {
            let value = self.evaluate(point);
            return Some([value.clone(), value]);
        }
        if let (Operator::If, [condition, then, otherwise]) = (self.operator(), self.operands()) {
            let [certainly_true, possibly_true] = condition.evaluate_interval(point)?;
            let taken =
                [(!possibly_true.is_zero()).then_some(then), certainly_true.is_zero().then_some(otherwise)];
            let bounds = taken.into_iter().flatten().map(|branch| branch.evaluate_interval(point));
            return compute_hull(bounds.collect::<Option<Vec<_>>>()?.concat());
        }
        let operands = self.operands().iter().map(|operand| operand.evaluate_interval(point));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let evaluate_endpoints =
            || [0, 1].map(|end| self.0.apply_operator(point, |index| operands[index][end].clone()));
        let [low, high] = &operands[0];
        let spans_zero = low != high && low.sign().is_le() && high.sign().is_ge();
        match self.operator() {
            Operator::Sqrt => compute_hull([enclose_sqrt(low), enclose_sqrt(high)].concat()),
            Operator::Product => operands[1..].iter().try_fold(operands[0].clone(), |[a, b], [c, d]| {
                compute_hull([&a * c, &a * d, &b * c, &b * d])
            }),
            Operator::Reciprocal if spans_zero => None,
            Operator::Power(_) | Operator::Abs if spans_zero => {
                compute_hull(evaluate_endpoints().into_iter().chain([Number::ZERO]))
            }
            Operator::Mod(modulus) if (low / modulus).floor() != (high / modulus).floor() => {
                Some([Number::ZERO, modulus.clone()])
            }
            Operator::Compare(relation) => {
                let min_order = low.cmp(&operands[1][1]);
                let max_order = high.cmp(&operands[1][0]);
                let middle = std::cmp::Ordering::Equal.clamp(min_order, max_order);
                compute_hull(
                    [min_order, middle, max_order].map(|order| encode_bool(relation.holds_for(order))),
                )
            }
            // The remaining operators are monotone, in the same direction in every operand.
            _ => compute_hull(evaluate_endpoints()),
        }
    }
}
