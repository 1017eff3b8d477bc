//! Intervals that bound a quantity, with the set of truths for which they are valid.

use nmf_exact::number::Number;
use nmf_exact::rational::{Rational, to_f64};
use std::fmt;

/// The set of truths for which a value holds, from the strongest guarantee to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum HoldsFor {
    /// Every truth with positive factors and linear rank H0.
    Every,
    /// The truth that was given.
    #[strum(serialize = "this truth")]
    ThisTruth,
    /// Almost every truth with positive factors, which guarantees nothing about a particular one.
    Generic,
}

impl HoldsFor {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The best known bounds on a quantity. They are equal if its value is known.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(bound = "T: nmf_exact::serde_text::RationalText")]
pub struct Enclosure<T = Rational> {
    /// It holds for the truths of `holds_for`.
    #[serde(with = "nmf_exact::serde_text")]
    pub lower: T,
    /// It holds for the truths that are not generic too, except in the slope of the gap.
    #[serde(with = "nmf_exact::serde_text")]
    pub upper: T,
    /// The truths for which both bounds hold.
    pub holds_for: HoldsFor,
}

impl<T: PartialEq> Enclosure<T> {
    /// The value, if the bounds are equal.
    pub fn exact(&self) -> Option<&T> {
        (self.lower == self.upper).then_some(&self.upper)
    }
}

impl Enclosure {
    /// Returns `measured` minus the nearest value in the interval, which is zero inside it.
    pub fn signed_distance(&self, measured: f64) -> f64 {
        measured - measured.max(to_f64(&self.lower)).min(to_f64(&self.upper))
    }
}

/// Such as `9/2`, or `4 to 9/2`.
impl fmt::Display for Enclosure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.exact() {
            Some(value) => value.fmt(formatter),
            None => write!(formatter, "{} to {}", self.lower, self.upper),
        }
    }
}

impl Enclosure<Number> {
    pub(super) fn from_exact(value: Number, holds_for: HoldsFor) -> Self {
        Self { lower: value.clone(), upper: value, holds_for }
    }

    /// Lowers the upper bound to `upper`, if that is smaller.
    pub(super) fn tighten_upper(&mut self, upper: Number) {
        self.upper = upper.min(self.upper.clone());
    }

    /// Intersects with `other`, which bounds the same quantity. If the lower bound of `other` is taken, so is its
    /// `holds_for`. A generic lower bound is used only with `allow_generic`, which is valid only for a randomly drawn
    /// truth.
    pub(super) fn intersect(&mut self, other: Self, allow_generic: bool) {
        self.tighten_upper(other.upper);
        let is_only_generic = other.holds_for == HoldsFor::Generic;
        let applies =
            !is_only_generic || (allow_generic && other.lower > self.lower && other.lower <= self.upper);
        if applies && other.lower >= self.lower {
            (self.lower, self.holds_for) = (other.lower, other.holds_for);
        }
    }

    /// Bounds `self − other` by interval subtraction, for the weaker of the two sets of truths.
    pub(super) fn subtract(&self, other: &Self) -> Self {
        Self {
            lower: &self.lower - &other.upper,
            upper: &self.upper - &other.lower,
            holds_for: self.holds_for.max(other.holds_for),
        }
    }

    pub(super) fn to_rational(&self) -> Enclosure {
        Enclosure {
            lower: self.lower.to_rational(),
            upper: self.upper.to_rational(),
            holds_for: self.holds_for,
        }
    }
}
