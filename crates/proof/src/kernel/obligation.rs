//! Proof obligations, and their translation to sign conditions on polynomials.

use super::{FactSign, SignFormula};
use crate::expression::{Expression, Operator, Relation};
use crate::language::DeclaredVariable;
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::HashMap;

/// A satisfiability problem: whether some values of `variables` satisfy all `conditions`.
#[derive(Clone, Debug)]
pub struct Obligation<'a> {
    pub variables: &'a [DeclaredVariable],
    pub conditions: Vec<Expression>,
}

impl Obligation<'_> {
    /// Whether `point` has integers for the integer variables and satisfies the original conditions. This is the only
    /// check that a counterexample must pass.
    pub fn is_solved_by(&self, point: &[Number]) -> bool {
        point.len() == self.variables.len()
            && self
                .variables
                .iter()
                .zip(point)
                .all(|(variable, value)| !variable.is_integer || value.is_integer())
            && self.conditions.iter().all(|condition| condition.holds_at(point))
    }
}

/// An obligation in which each non-polynomial subexpression is replaced by an auxiliary variable. A solution of the
/// obligation, extended by the values of those subexpressions, satisfies every formula here.
#[derive(Debug, Default)]
pub struct SignSystem {
    /// Whether each variable is an integer: the declared variables, and then the auxiliary ones.
    pub integer_flags: Vec<bool>,
    /// Each auxiliary variable's subexpression and defining formula. For `mod(x, k)` the variable is ⌊x/k⌋.
    pub definitions: Vec<(Expression, SignFormula)>,
    /// The translation of each condition of the obligation.
    pub conditions: Vec<SignFormula>,
    /// The polynomial of each compound subexpression.
    pub expanded: HashMap<Expression, Polynomial>,
}

/// Builds a fact, with `polynomial` scaled by a positive number to integer coefficients.
fn build_fact(sign: FactSign, polynomial: Polynomial) -> SignFormula {
    SignFormula::Fact(sign.to_fact(polynomial.with_integer_coefficients()))
}

fn build_conjunction<const N: usize>(parts: [SignFormula; N]) -> SignFormula {
    SignFormula::And(parts.into())
}

fn build_disjunction<const N: usize>(disjuncts: [SignFormula; N]) -> SignFormula {
    SignFormula::Or(disjuncts.into())
}

/// Builds the formula x ≥ 0 ∧ y ≥ 0 ∧ (x = 0 ∨ y = 0), which says that min(x, y) = 0.
fn build_complementarity(x: Polynomial, y: Polynomial) -> SignFormula {
    let one_is_zero =
        build_disjunction([build_fact(FactSign::Zero, x.clone()), build_fact(FactSign::Zero, y.clone())]);
    build_conjunction([
        build_fact(FactSign::NonNegative, x),
        build_fact(FactSign::NonNegative, y),
        one_is_zero,
    ])
}

/// Builds the formula 0 ≤ x < 1.
fn build_unit_interval(x: Polynomial) -> SignFormula {
    let rest = &Polynomial::one() - &x;
    build_conjunction([build_fact(FactSign::NonNegative, x), build_fact(FactSign::Positive, rest)])
}

impl SignSystem {
    /// Translates every condition of `obligation`.
    pub fn new(obligation: &Obligation, budget: &mut StepBudget) -> Result<Self, BudgetExhausted> {
        let integer_flags = obligation.variables.iter().map(|variable| variable.is_integer).collect();
        let mut system = Self { integer_flags, ..Self::default() };
        for condition in &obligation.conditions {
            let formula = system.translate_condition(condition, true, budget)?;
            system.conditions.push(formula);
        }
        Ok(system)
    }

    /// Translates `condition`, or its negation if `holds` is false, to negation normal form.
    fn translate_condition(
        &mut self,
        condition: &Expression,
        holds: bool,
        budget: &mut StepBudget,
    ) -> Result<SignFormula, BudgetExhausted> {
        let operands = condition.operands();
        let Operator::Compare(relation) = condition.operator() else {
            if *condition.operator() == Operator::Not {
                return self.translate_condition(&operands[0], !holds, budget);
            }
            let parts = operands.iter().map(|operand| self.translate_condition(operand, holds, budget));
            let parts = parts.collect::<Result<_, _>>()?;
            let is_conjunction = (*condition.operator() == Operator::And) == holds;
            return Ok(if is_conjunction { SignFormula::And(parts) } else { SignFormula::Or(parts) });
        };
        let difference =
            &self.expand_expression(&operands[0], budget)? - &self.expand_expression(&operands[1], budget)?;
        Ok(match (relation, holds) {
            (Relation::Less, true) | (Relation::AtLeast, false) => {
                build_fact(FactSign::Positive, -&difference)
            }
            (Relation::AtMost, true) | (Relation::Greater, false) => {
                build_fact(FactSign::NonNegative, -&difference)
            }
            (Relation::Equal, true) | (Relation::Unequal, false) => build_fact(FactSign::Zero, difference),
            (Relation::AtLeast, true) | (Relation::Less, false) => {
                build_fact(FactSign::NonNegative, difference)
            }
            (Relation::Greater, true) | (Relation::AtMost, false) => {
                build_fact(FactSign::Positive, difference)
            }
            (Relation::Unequal, true) | (Relation::Equal, false) => build_disjunction([
                build_fact(FactSign::Positive, -&difference),
                build_fact(FactSign::Positive, difference),
            ]),
        })
    }

    /// Returns the polynomial of a constant, a variable or an already expanded subexpression; otherwise `None`.
    pub fn get_polynomial(&self, expression: &Expression) -> Option<Polynomial> {
        match (expression.as_constant(), expression.operator()) {
            (Some(value), _) => Some(value.clone().into()),
            (None, Operator::Variable(index)) => Some(Polynomial::variable(*index)),
            _ => self.expanded.get(expression).cloned(),
        }
    }

    /// Converts a numeric expression to a polynomial, with memoisation.
    fn expand_expression(
        &mut self,
        expression: &Expression,
        budget: &mut StepBudget,
    ) -> Result<Polynomial, BudgetExhausted> {
        let polynomial = match self.get_polynomial(expression) {
            Some(known) => known,
            None => {
                let polynomial = self.expand_operator(expression, budget)?;
                self.expanded.insert(expression.clone(), polynomial.clone());
                polynomial
            }
        };
        budget.spend(polynomial.cost())?;
        Ok(polynomial)
    }

    /// Expands the top operator of `expression`. A non-polynomial operator gets a new auxiliary variable and its
    /// defining formula.
    fn expand_operator(
        &mut self,
        expression: &Expression,
        budget: &mut StepBudget,
    ) -> Result<Polynomial, BudgetExhausted> {
        let numeric_operands = expression.operands().iter().filter(|operand| !operand.is_condition());
        let operands = numeric_operands
            .map(|operand| self.expand_expression(operand, budget))
            .collect::<Result<Vec<_>, _>>()?;
        let x = &operands[0];
        let mut branch_conditions = Vec::new();
        match expression.operator() {
            Operator::Sum => return Ok(operands.into_iter().sum()),
            Operator::Negative => return Ok(-x),
            Operator::Product => {
                return operands[1..].iter().try_fold(x.clone(), |x, y| x.multiply(y, budget));
            }
            Operator::Power(exponent) => return x.pow(*exponent as usize, budget),
            Operator::If => {
                for holds in [true, false] {
                    branch_conditions.push(self.translate_condition(
                        &expression.operands()[0],
                        holds,
                        budget,
                    )?);
                }
            }
            _ => {}
        }
        let auxiliary = &Polynomial::variable(self.integer_flags.len());
        let (definition, is_integer) = match expression.operator() {
            Operator::Min => (build_complementarity(x - auxiliary, &operands[1] - auxiliary), false),
            Operator::Max => (build_complementarity(auxiliary - x, auxiliary - &operands[1]), false),
            Operator::Abs => (build_complementarity(auxiliary - x, auxiliary + x), false),
            Operator::Floor => (build_unit_interval(x - auxiliary), true),
            Operator::Ceil => (build_unit_interval(auxiliary - x), true),
            Operator::Mod(modulus) => {
                (build_unit_interval(&x.scale(&(&Number::ONE / modulus)) - auxiliary), true)
            }
            Operator::Reciprocal => (
                build_disjunction([
                    build_fact(FactSign::Zero, x.clone()),
                    build_fact(FactSign::Zero, &(auxiliary * x) - &Polynomial::one()),
                ]),
                false,
            ),
            Operator::Sqrt => {
                let squared = build_disjunction([
                    build_fact(FactSign::Positive, -x),
                    build_fact(FactSign::Zero, &(auxiliary * auxiliary) - x),
                ]);
                (build_conjunction([build_fact(FactSign::NonNegative, auxiliary.clone()), squared]), false)
            }
            Operator::If => {
                let branch =
                    |(test, value)| build_conjunction([test, build_fact(FactSign::Zero, auxiliary - value)]);
                (SignFormula::Or(branch_conditions.into_iter().zip(&operands).map(branch).collect()), false)
            }
            other => unreachable!("{other:?} is a leaf, a polynomial or a condition"),
        };
        self.integer_flags.push(is_integer);
        self.definitions.push((expression.clone(), definition));
        Ok(if let Operator::Mod(modulus) = expression.operator() {
            x - &auxiliary.scale(modulus)
        } else {
            auxiliary.clone()
        })
    }
}
