//! Poles extended by +∞, their order, and intervals of them.

use super::error::{ChartResult, ensure};
use crate::newton::Pole;
use crate::number::Number;
use std::cmp::Reverse;

/// A pole or +∞, ordered so that the more singular is less: the smaller λ, and at a tie the higher multiplicity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExtendedPole {
    /// λ and its multiplicity.
    Finite(Number, Reverse<usize>),
    /// The ideal has no zero.
    Infinite,
}

impl ExtendedPole {
    /// The pole of the zero ideal.
    pub(super) const ZERO: Self = Self::Finite(Number::ZERO, Reverse(1));

    /// λ, or `None` for `Infinite`.
    pub fn lambda(&self) -> Option<&Number> {
        if let Self::Finite(lambda, _) = self { Some(lambda) } else { None }
    }

    /// λ and its multiplicity, or `None` for `Infinite`.
    pub fn to_pole(&self) -> Option<Pole> {
        let Self::Finite(lambda, Reverse(multiplicity)) = self.clone() else { return None };
        Some(Pole { lambda, multiplicity })
    }

    /// Computes the pole of the sum of two ideals that share no variable: the values of λ add.
    pub(super) fn combine_sum(&self, other: &Self) -> Self {
        self.to_pole().zip(other.to_pole()).map_or(Self::Infinite, |(x, y)| x.add_independent(&y).into())
    }

    /// Computes the pole of the product of two ideals that share no variable: the smaller λ, with the multiplicities
    /// added at a tie.
    pub(super) fn combine_product(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Finite(x, m), Self::Finite(y, n)) if x == y => Self::Finite(x.clone(), Reverse(m.0 + n.0)),
            _ => self.min(other).clone(),
        }
    }
}

impl From<Pole> for ExtendedPole {
    fn from(pole: Pole) -> Self {
        Self::Finite(pole.lambda, Reverse(pole.multiplicity))
    }
}

/// Proved lower and upper bounds on a pole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoleBounds {
    pub lower: ExtendedPole,
    pub upper: ExtendedPole,
}

impl PoleBounds {
    /// Whether the bounds are equal, in both λ and the multiplicity.
    pub fn is_decided(&self) -> bool {
        self.lower == self.upper
    }

    /// Fails if the lower bound exceeds the upper, which only a bug in this checker could cause.
    pub(super) fn check_consistency(self) -> ChartResult<Self> {
        ensure(self.lower <= self.upper, "a lower bound exceeds an upper one")?;
        Ok(self)
    }
}
