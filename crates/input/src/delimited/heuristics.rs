//! Statistical evidence that numbers or names are labels. It mostly makes a file ambiguous, rather than deciding.

use std::collections::HashSet;

/// This many random values are increasing with probability 1/8! = 1/40,320.
const MIN_MONOTONE_LENGTH: usize = 8;

/// Maps `label` to its character classes, with runs of digits collapsed: `gene12` and `site3` both give `aaaa0`.
fn compute_pattern(label: &[u8]) -> Vec<u8> {
    let class = |byte: &u8| match byte {
        b'0'..=b'9' => b'0',
        b'a'..=b'z' => b'a',
        b'A'..=b'Z' => b'A',
        other => *other,
    };
    let mut pattern: Vec<_> = label.iter().map(class).collect();
    pattern.dedup_by(|left, right| (*left, *right) == (b'0', b'0'));
    pattern
}

/// Whether `compute_pattern` gives the same character classes for all `labels`. True if there are none.
pub fn have_same_pattern<'a>(labels: impl IntoIterator<Item = &'a [u8]>) -> bool {
    let mut patterns = labels.into_iter().map(compute_pattern);
    patterns.next().is_none_or(|first| patterns.all(|pattern| pattern == first))
}

/// Whether `heading` belongs to a naming series with the `others`, as `s0` does with `s1`, `WT_liver` with
/// `KO_liver` and `potA` with `potB`. Unrelated words, such as `elevation` and `oak`, form no series.
pub fn is_in_series(heading: &[u8], others: &[&[u8]]) -> bool {
    fn split_words(label: &[u8]) -> impl Iterator<Item = &[u8]> {
        label.split(|byte| b" _-.".contains(byte)).filter(|word| word.len() > 1)
    }
    let collapse_letters = |label: &[u8]| {
        let mut classes = compute_pattern(&label.to_ascii_lowercase());
        classes.dedup();
        classes
    };
    let classes = collapse_letters(heading);
    let is_related = |other: &&[u8]| {
        classes.contains(&b'0') && classes == collapse_letters(other)
            || split_words(heading).any(|word| split_words(other).any(|other_word| other_word == word))
            || heading.len() > 3
                && heading.len() == other.len()
                && other.starts_with(&heading[..heading.len() - 1])
    };
    !heading.is_empty()
        && (others.iter().any(is_related)
            || others.len() > 1 && have_same_pattern(others.iter().copied().chain([heading])))
}

/// Whether the values are `first`, `first + 1` and so on.
pub fn is_consecutive_from(first: f64, values: &[f64]) -> bool {
    values.iter().enumerate().all(|(index, value)| *value == first + index as f64)
}

/// Whether `values` are strictly increasing.
pub fn is_increasing(values: &[f64]) -> bool {
    values.is_sorted_by(|left, right| left < right)
}

/// Whether there are at least three values, which increase by a constant step.
fn is_arithmetic_progression(values: &[f64]) -> bool {
    values.len() > 2
        && is_increasing(values)
        && values.windows(3).all(|three| three[1] - three[0] == three[2] - three[1])
}

/// Whether all `values` are integers from 1900 to 2100. True if there are none.
pub fn are_years(values: &[f64]) -> bool {
    values.iter().all(|value| (1900.0..=2100.0).contains(value) && value.fract() == 0.0)
}

/// Whether `first`, the numbers of a row or column, look like axis labels (evenly spaced positions, years or an
/// increasing scale), while `next`, those of the following row or column, do not.
pub fn is_axis_scale(first: &[f64], next: &[f64]) -> bool {
    let length = first.len();
    let positions =
        length >= 3 && is_consecutive_from(0.0, first) || length >= 4 && is_arithmetic_progression(first);
    let years = length >= 2 && is_increasing(first) && are_years(first) && !are_years(next);
    let scale = length >= MIN_MONOTONE_LENGTH && is_increasing(first) && !is_increasing(next);
    let falling: Vec<f64> = first.iter().map(|value| -value).collect();
    let positions = positions
        || length >= MIN_MONOTONE_LENGTH
            && is_arithmetic_progression(&falling)
            && !next.is_sorted_by(|left, right| left > right);
    !next.is_empty() && (positions && !is_arithmetic_progression(next) || years || scale)
}

/// Whether `values` are Unix times from 1990 to 2040, in seconds or in milliseconds.
pub fn are_timestamps(values: &[f64]) -> bool {
    let in_unit = |unit: f64| {
        values.iter().all(|value| (6.3e8..2.2e9).contains(&(value / unit)) && value.fract() == 0.0)
    };
    in_unit(1.0) || in_unit(1000.0)
}

/// Whether the non-zero `values` are integers and mostly distinct. Zero means no identifier.
pub fn are_identifiers(values: &[f64]) -> bool {
    let nonzeros = || values.iter().filter(|value| **value != 0.0);
    let distinct = nonzeros().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
    nonzeros().all(|value| value.fract() == 0.0) && 2 * distinct > nonzeros().count()
}

/// Whether `first` differs from over 95% of the `others` in having an initial capital, lower case or digits.
pub fn differs_in_style(first: &[u8], others: &[&[u8]]) -> bool {
    let traits: [fn(&[u8]) -> bool; 3] = [
        |label| label.first().is_some_and(u8::is_ascii_uppercase),
        |label| label.iter().any(u8::is_ascii_lowercase),
        |label| label.iter().any(u8::is_ascii_digit),
    ];
    let sets_apart = |has: fn(&[u8]) -> bool| {
        20 * others.iter().filter(|other| has(other) == has(first)).count() < others.len()
    };
    others.len() > 1 && traits.into_iter().any(sets_apart)
}

/// Whether all of `first` contain a slash, as `2008/09` does, and none of the `others` do.
pub fn has_exclusive_slashes<'a>(
    first: impl IntoIterator<Item = &'a [u8]>,
    others: impl IntoIterator<Item = &'a [u8]>,
) -> bool {
    first.into_iter().all(|text| text.contains(&b'/')) && !others.into_iter().any(|text| text.contains(&b'/'))
}

/// Whether `first` are distinct integers of at least 100, and above all the `others`.
pub fn are_large_identifiers(first: &[f64], mut others: impl Iterator<Item = f64>) -> bool {
    let mut sorted = first.to_vec();
    sorted.sort_by(f64::total_cmp);
    let identifiers =
        sorted.len() >= 2 && is_increasing(&sorted) && sorted.iter().all(|value| value.fract() == 0.0);
    identifiers && sorted[0] >= 100.0 && !others.any(|value| value >= sorted[0])
}

/// Whether the median of `column` is at least 100 and over `MIN_RATIO` times the median of each of `others`, as for
/// gene lengths beside counts.
pub fn has_dominant_median(column: &[f64], mut others: impl Iterator<Item = Vec<f64>>) -> bool {
    const MIN_RATIO: f64 = 5.0;
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    };
    let own = median(column.into());
    own >= 100.0 && others.all(|other| MIN_RATIO * median(other) < own)
}

/// Whether `(rows[i], cols[i])` are at least `MIN_MONOTONE_LENGTH` distinct integer pairs in row-major or column-major
/// order, with some major index repeated, as in long form.
pub fn are_sorted_index_pairs(rows: &[f64], cols: &[f64]) -> bool {
    let ordered = |major: &[f64], minor: &[f64]| {
        !is_increasing(major) && major.iter().zip(minor).is_sorted_by(|left, right| left < right)
    };
    let are_integers = rows.iter().chain(cols).all(|value| value.fract() == 0.0);
    rows.len() >= MIN_MONOTONE_LENGTH && are_integers && (ordered(rows, cols) || ordered(cols, rows))
}

/// Whether two integer columns never repeat a pair, although independent columns would be expected to.
pub fn has_improbably_unique_pairs(rows: &[f64], cols: &[f64]) -> bool {
    /// With this expectation, the Poisson probability of no collision is below 1/50.
    const MIN_EXPECTED_COLLISIONS: f64 = 4.0;
    /// The number of unordered pairs of equal `items`.
    fn count_collisions<T: Ord>(items: impl Iterator<Item = T>) -> f64 {
        let mut items: Vec<_> = items.collect();
        items.sort_unstable();
        items.chunk_by(T::eq).map(|same| (same.len() * (same.len() - 1) / 2) as f64).sum()
    }
    let bits = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    let pairs = (rows.len() * rows.len().saturating_sub(1) / 2) as f64;
    rows.iter().chain(cols).all(|value| value.fract() == 0.0)
        && count_collisions(bits(rows).iter().zip(bits(cols))) == 0.0
        && count_collisions(bits(rows).iter()) * count_collisions(bits(cols).iter())
            > MIN_EXPECTED_COLLISIONS * pairs
}
