//! Recognises numbers as people write them: with a decimal comma, with thousands separators, or as fractions.

use crate::Decimal;
use crate::lines::parse_leading_number;
use std::borrow::Cow;

/// The tokens that programs write for a missing value, in lower case.
pub const MISSING_TOKENS: [&str; 10] =
    ["na", "nan", "n/a", "<na>", "-nan", "null", "missing", "?", "#n/a", "#na"];
/// Tokens that may mean either zero or a missing value.
pub const BLANK_TOKENS: [&str; 6] = ["", "-", "–", "—", ".", "none"];
/// The results of a failed calculation.
pub const ERROR_TOKENS: [&str; 8] =
    ["inf", "-inf", "infinity", "#div/0!", "#value!", "#ref!", "#num!", "#name?"];
/// Thousands separators that are never decimal marks.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '’'];

pub fn contains_ignoring_case(tokens: &[&str], text: &str) -> bool {
    tokens.iter().any(|token| token.eq_ignore_ascii_case(text))
}

/// The apparent type of a field, from which the table's structure is inferred.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    /// NaN for a number with a unit or an accounting sign, such as `12%`.
    Number(f64),
    Missing,
    Text,
}

impl FieldKind {
    /// Classifies `field`, accepting either decimal mark.
    pub fn from_text(field: &[u8]) -> Self {
        if let Some((value, _)) =
            parse_leading_number(field).filter(|(value, length)| *length == field.len() && value.is_finite())
        {
            return Self::Number(value);
        }
        let text = String::from_utf8_lossy(field);
        let text = text.trim();
        let parse = |text: &str| {
            [Decimal::Point, Decimal::Comma]
                .into_iter()
                .find_map(|mark| parse_float(&normalize_number(text, mark)?))
        };
        if contains_ignoring_case(&MISSING_TOKENS, text)
            || contains_ignoring_case(&BLANK_TOKENS, text)
            || contains_ignoring_case(&ERROR_TOKENS, text)
        {
            Self::Missing
        } else if let Some(value) = parse(text) {
            Self::Number(value)
        } else if parse(text.trim_matches(['%', '$', '€', '£', '(', ')', '−', ' '])).is_some() {
            Self::Number(f64::NAN)
        } else {
            Self::Text
        }
    }

    pub fn as_number(self) -> Option<f64> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }
}

/// Whether `text` has only ASCII digits. True if it is empty.
fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is an integer in groups of three digits, separated by characters that satisfy `is_mark`.
pub fn is_grouped(text: &str, is_mark: impl Fn(char) -> bool) -> bool {
    let mut groups = text.trim_start_matches(['+', '-']).split(is_mark);
    let is_leading_group =
        |group: &str| (1..=3).contains(&group.len()) && is_digits(group) && !group.starts_with('0');
    groups.next().is_some_and(is_leading_group) && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Rewrites `text` with a decimal point and no thousands separators; `None` if its grouping is invalid.
pub fn normalize_number(text: &str, decimal: Decimal) -> Option<Cow<'_, str>> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let is_separator = |character: char| character == other || GROUP_SEPARATORS.contains(&character);
    let (integer_part, fraction) = text.split_once(mark).unwrap_or((text, ""));
    if !text.contains(is_separator) {
        Some(if text.contains(',') { text.replace(',', ".").into() } else { text.into() })
    } else {
        is_grouped(integer_part, is_separator)
            .then(|| format!("{}.{fraction}", integer_part.replace(is_separator, "")).into())
    }
}

/// Parses a normalised decimal, or a fraction such as `7/2`.
pub fn parse_float(text: &str) -> Option<f64> {
    let part = |text: &str| fast_float2::parse::<f64, _>(text).ok();
    let value = match text.split_once('/') {
        Some((numerator, denominator)) => part(numerator)? / part(denominator)?,
        None => part(text)?,
    };
    // Adding zero turns -0 into 0. The parser also takes words such as `nan`.
    text.contains(|character: char| character.is_ascii_digit()).then_some(value + 0.0)
}
