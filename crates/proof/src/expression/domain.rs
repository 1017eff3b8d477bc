//! Domain conditions, under which an expression is defined.

use super::{Expression, Operator, Relation};
use nmf_exact::number::Number;
use std::collections::HashSet;

impl Expression {
    /// Lists the distinct conditions that each divisor is non-zero and each radicand is non-negative, innermost
    /// first. A condition from a branch of an `if` applies only where that branch is taken.
    pub fn collect_domain_conditions(&self) -> Vec<Self> {
        let mut conditions = Vec::new();
        self.push_domain_conditions(&mut Vec::new(), &mut conditions);
        let mut seen = HashSet::new();
        conditions.retain(|requirement| seen.insert(requirement.clone()));
        conditions
    }

    /// Builds the condition that `self` is true or that one of its domain conditions fails.
    pub fn or_undefined(&self) -> Self {
        let failures = self.collect_domain_conditions().into_iter().map(|requirement| requirement.negate());
        Self::join(Operator::Or, failures.chain([self.clone()]).collect())
    }

    /// Appends this subtree's domain conditions to `conditions`. Each is a disjunction with `skip_conditions`, under
    /// which an enclosing `if` does not evaluate the subtree.
    fn push_domain_conditions(&self, skip_conditions: &mut Vec<Self>, conditions: &mut Vec<Self>) {
        if !self.0.is_partial {
            return;
        }
        if let (Operator::If, [condition, then, otherwise]) = (self.operator(), self.operands()) {
            condition.push_domain_conditions(skip_conditions, conditions);
            for (skip_condition, branch) in [(condition.negate(), then), (condition.clone(), otherwise)] {
                skip_conditions.push(skip_condition);
                branch.push_domain_conditions(skip_conditions, conditions);
                skip_conditions.pop();
            }
            return;
        }
        self.operands()
            .iter()
            .for_each(|operand| operand.push_domain_conditions(skip_conditions, conditions));
        let relation = match self.operator() {
            Operator::Reciprocal => Relation::Unequal,
            Operator::Sqrt => Relation::AtLeast,
            _ => return,
        };
        let requirement = self.operands()[0].compare(relation, &Self::constant(Number::ZERO));
        conditions.push(Self::join(Operator::Or, [&skip_conditions[..], &[requirement]].concat()));
    }
}
