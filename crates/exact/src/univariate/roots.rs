//! Real roots: counted by Sturm's theorem, and isolated by bisection.

use super::Univariate;
use crate::budget::{BudgetExhausted, StepBudget, estimate_cost};
use crate::number::Number;
use std::cmp::Ordering;

/// The Sturm sequence of a polynomial's square-free part.
#[derive(Clone, Debug)]
pub struct SturmSequence(Vec<Univariate>);

impl SturmSequence {
    /// Builds the sequence. The zero polynomial is treated as having no roots.
    pub fn new(polynomial: &Univariate, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        let mut chain = vec![polynomial.to_square_free(budget)?];
        let mut next = chain[0].differentiate();
        while !next.is_zero() {
            let remainder = chain[chain.len() - 1].div_rem(&next, budget)?.1.to_primitive();
            chain.push(next);
            next = Univariate(remainder.0.iter().map(|value| -value).collect());
        }
        Ok(Self(chain))
    }

    /// Counts the distinct roots x with `low` < x ≤ `high`. `None` means −∞ for `low`, and +∞ for `high`.
    pub fn count_roots(&self, low: Option<&Number>, high: Option<&Number>) -> usize {
        let count_sign_changes = |point: Option<&Number>, is_low: bool| {
            let sign = |member: &Univariate| match (point, member.0.last()) {
                (Some(point), _) => member.evaluate(point).sign(),
                (None, Some(leading)) if is_low && member.degree() % 2 == 1 => leading.sign().reverse(),
                (None, leading) => leading.map_or(Ordering::Equal, Number::sign),
            };
            let signs: Vec<_> = self.0.iter().map(sign).filter(|sign| sign.is_ne()).collect();
            signs.windows(2).filter(|pair| pair[0] != pair[1]).count()
        };
        count_sign_changes(low, true).saturating_sub(count_sign_changes(high, false))
    }
}

/// A real root of a square-free polynomial, represented by an isolating interval.
///
/// If the root is rational, both endpoints equal it. Otherwise it is the only root between the endpoints,
/// and neither endpoint is a root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RealRoot {
    polynomial: Univariate,
    low: Number,
    high: Number,
}

fn compute_midpoint(low: &Number, high: &Number) -> Number {
    (low + high) / Number::from_integer(2)
}

impl RealRoot {
    /// Creates the only root in (`low`, `high`] of a primitive polynomial, and detects whether it is rational.
    fn new(
        polynomial: Univariate,
        low: Number,
        high: Number,
        budget: &mut StepBudget,
    ) -> Result<Self, BudgetExhausted> {
        // By the rational root theorem a rational root is an integer multiple of 1/leading, and a narrower interval
        // holds at most one such multiple.
        let leading = polynomial.0[polynomial.degree()].abs();
        let mut root = Self { polynomial, low, high };
        root.refine(&(Number::HALF / leading.clone()), budget)?;
        let candidate = (&root.high * &leading).floor() / leading;
        if candidate > root.low && root.polynomial.evaluate(&candidate).is_zero() {
            (root.low, root.high) = (candidate.clone(), candidate);
        }
        while root.low != root.high && root.polynomial.evaluate(&root.low).is_zero() {
            root.bisect(budget)?;
        }
        Ok(root)
    }

    /// The lower and upper endpoints of the isolating interval.
    pub fn interval(&self) -> (&Number, &Number) {
        (&self.low, &self.high)
    }

    /// The exact value, or `None` if the root is irrational.
    pub fn as_rational(&self) -> Option<&Number> {
        (self.low == self.high).then_some(&self.low)
    }

    /// Halves the isolating interval, or shrinks it to one point if its midpoint or upper endpoint is the root.
    pub fn bisect(&mut self, budget: &mut StepBudget) -> Result<(), BudgetExhausted> {
        let midpoint = compute_midpoint(&self.low, &self.high);
        budget.spend(self.polynomial.estimate_evaluation_cost(&midpoint))?;
        match [&midpoint, &self.high].map(|point| self.polynomial.evaluate(point).sign()) {
            [_, Ordering::Equal] => self.low = self.high.clone(),
            [Ordering::Equal, _] => (self.low, self.high) = (midpoint.clone(), midpoint),
            [inner, outer] if inner == outer => self.high = midpoint,
            _ => self.low = midpoint,
        }
        Ok(())
    }

    /// Bisects until the interval is no wider than `width`.
    pub fn refine(&mut self, width: &Number, budget: &mut StepBudget) -> Result<(), BudgetExhausted> {
        while &self.high - &self.low > *width {
            self.bisect(budget)?;
        }
        Ok(())
    }

    /// Computes the exact sign of `other` at this root: zero if their GCD has the root, and else the sign on an
    /// interval that is free of the roots of `other`.
    pub fn evaluate_sign(
        &self,
        other: &Univariate,
        budget: &mut StepBudget,
    ) -> Result<Ordering, BudgetExhausted> {
        let contains_root =
            |sturm: &SturmSequence, root: &Self| sturm.count_roots(Some(&root.low), Some(&root.high)) > 0;
        if contains_root(&SturmSequence::new(&self.polynomial.gcd(other, budget)?, budget)?, self) {
            return Ok(Ordering::Equal);
        }
        let sturm = SturmSequence::new(other, budget)?;
        let mut root = self.clone();
        while contains_root(&sturm, &root) {
            root.bisect(budget)?;
        }
        Ok(other.evaluate(&root.high).sign())
    }
}

impl Univariate {
    /// The steps that an evaluation at `point` is charged.
    fn estimate_evaluation_cost(&self, point: &Number) -> u64 {
        estimate_cost(&self.0).saturating_mul(2 + point.bit_length() * self.degree() as u64 / 32)
    }

    /// Isolates the distinct real roots, in increasing order. Their intervals share at most an endpoint.
    pub fn isolate_real_roots(&self, budget: &mut StepBudget) -> Result<Vec<RealRoot>, BudgetExhausted> {
        let sturm = SturmSequence::new(self, budget)?;
        let polynomial = &sturm.0[0];
        let Some(leading) = polynomial.0.last() else { return Ok(Vec::new()) };
        // Cauchy's bound.
        let bound =
            polynomial.0.iter().map(|value| (value / leading).abs().ceil()).fold(Number::ZERO, Ord::max)
                + Number::ONE;
        let mut roots = Vec::new();
        let mut pending = vec![(-&bound, bound)];
        while let Some((low, high)) = pending.pop() {
            budget.spend(
                sturm
                    .0
                    .iter()
                    .map(|member| member.estimate_evaluation_cost(&high))
                    .fold(0, u64::saturating_add),
            )?;
            match sturm.count_roots(Some(&low), Some(&high)) {
                0 => {}
                1 => roots.push(RealRoot::new(polynomial.clone(), low, high, budget)?),
                _ => {
                    let midpoint = compute_midpoint(&low, &high);
                    pending.extend([(midpoint.clone(), high), (low, midpoint)]);
                }
            }
        }
        Ok(roots)
    }

    /// Finds the distinct rational roots, in increasing order.
    pub fn find_rational_roots(&self, budget: &mut StepBudget) -> Result<Vec<Number>, BudgetExhausted> {
        Ok(self.isolate_real_roots(budget)?.iter().filter_map(RealRoot::as_rational).cloned().collect())
    }
}
