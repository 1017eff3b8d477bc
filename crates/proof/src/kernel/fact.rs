//! Sign conditions on polynomials, and Boolean formulas over them.

use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::sync::Arc;

/// A condition p = 0, p ≥ 0 or p > 0. In this order, a product has the minimum of its factors' signs, and a sum has
/// the maximum of its terms' signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FactSign {
    Zero,
    NonNegative,
    Positive,
}

impl FactSign {
    /// Whether `value` satisfies this sign condition.
    pub fn holds_for(self, value: &Number) -> bool {
        match self {
            Self::Zero => value.is_zero(),
            Self::NonNegative => value.sign().is_ge(),
            Self::Positive => value.sign().is_gt(),
        }
    }

    /// Builds the fact that `polynomial` has this sign.
    pub fn to_fact(self, polynomial: Polynomial) -> Fact {
        Fact { polynomial, sign: self }
    }
}

/// The atomic formula that `polynomial` satisfies the condition `sign`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub polynomial: Polynomial,
    pub sign: FactSign,
}

impl Fact {
    pub fn holds_at(&self, point: &[Number]) -> bool {
        self.sign.holds_for(&self.polynomial.evaluate(point))
    }

    /// Whether the polynomial is a constant that violates the sign condition, as in −1 ≥ 0.
    pub fn is_false_constant(&self) -> bool {
        self.polynomial.as_constant().is_some_and(|value| !self.sign.holds_for(&value))
    }
}

/// A Boolean combination of facts, without negation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SignFormula {
    Fact(Fact),
    And(Arc<[SignFormula]>),
    Or(Arc<[SignFormula]>),
}

impl SignFormula {
    /// Flattens nested conjunctions into a list of facts and disjunctions.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::And(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn holds_at(&self, point: &[Number]) -> bool {
        match self {
            Self::Fact(fact) => fact.holds_at(point),
            Self::And(parts) => parts.iter().all(|part| part.holds_at(point)),
            Self::Or(disjuncts) => disjuncts.iter().any(|option| option.holds_at(point)),
        }
    }
}
