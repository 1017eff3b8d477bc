//! Notes on measurements that lie outside the proved bounds, or away from the generic value.

use crate::experiment::{POSITION_LEVEL, Position};
use nmf_numeric::statistics::Measured;
use nmf_proof::coefficients::Enclosure;

/// A note lists at most this many measurements, and counts the rest.
const MAX_LISTED: usize = 4;

/// One measurement of a slope, with its position relative to each of two limits.
pub(super) struct TheoryComparison<'a> {
    /// The measured quantity and its setting, such as `λ̂ at φ = 1/4, n = 1000`.
    pub label: String,
    pub measured: Measured,
    pub proved: (&'a Enclosure, Option<Position>),
    pub generic: (&'a Enclosure, Option<Position>),
}

impl TheoryComparison<'_> {
    /// Formats the measurement against `limit`; `None` if `position` is `Within` or `None`.
    fn describe_deviation(&self, (limit, position): (&Enclosure, Option<Position>)) -> Option<String> {
        let position = position.filter(|&position| position != Position::Within)?;
        let Measured { value, error } = self.measured;
        let measured = if error > 0.0 { self.measured.to_string() } else { format!("{value:.2}") };
        Some(format!("{} is {measured}, {} {limit}", self.label, position.name()))
    }
}

/// Formats one note on the measurements outside the proved bounds, and one on the others that differ from the generic
/// value. A note with no measurements is omitted.
pub(super) fn describe_deviations(comparisons: &[TheoryComparison]) -> Vec<String> {
    let mut outside_bounds = Vec::new();
    let mut not_generic = Vec::new();
    for comparison in comparisons {
        match comparison.describe_deviation(comparison.proved) {
            Some(deviation) => outside_bounds.push(deviation),
            None => not_generic.extend(comparison.describe_deviation(comparison.generic)),
        }
    }
    let notes = [
        ("Outside the proved bounds", outside_bounds, "The bounds are limits in n, so try a larger ⟦n⟧."),
        ("Away from the generic value", not_generic, "Either the truth is not generic, or n is too small."),
    ];
    let format_note = |(heading, mut deviations, advice): (&str, Vec<String>, &str)| {
        if deviations.len() > MAX_LISTED {
            let omitted_count = deviations.drain(MAX_LISTED..).count();
            deviations.push(format!("and {omitted_count} more"));
        }
        let list = deviations.join("; ");
        format!(
            "{heading}, by more than the error (level {POSITION_LEVEL}) and the drift in n: {list}. {advice}"
        )
    };
    notes.into_iter().filter(|note| !note.1.is_empty()).map(format_note).collect()
}
