//! Parses the value cells of a table, and enforces one decimal mark throughout the file.

use super::fields::{Field, FieldOrigin};
use super::numbers::{
    BLANK_TOKENS, ERROR_TOKENS, FieldKind, MISSING_TOKENS, contains_ignoring_case, is_grouped,
    normalize_number, parse_float,
};
use crate::entries::{self, ValueError};
use crate::quoting::quote;
use crate::{Blank, Decimal, Options};
use nmf_core::{Error, Result};
use std::borrow::Cow;
use std::fmt;

/// Why a cell has no valid value. It displays as a predicate, such as "is not a number".
#[derive(Clone, Copy, PartialEq)]
pub enum CellError {
    NotANumber,
    InvalidValue(ValueError),
    UncomputedFormula,
    AmbiguousBlank,
    AmbiguousDecimalMark,
}

impl CellError {
    /// The options that resolve the error, if it is an ambiguity.
    pub fn get_resolving_options(self) -> Option<&'static str> {
        match self {
            Self::AmbiguousBlank => Some("give ⟦blank zero⟧ or ⟦blank missing⟧"),
            Self::AmbiguousDecimalMark => Some("give ⟦decimal point⟧ or ⟦decimal comma⟧"),
            Self::NotANumber | Self::InvalidValue(_) | Self::UncomputedFormula => None,
        }
    }
}

impl fmt::Display for CellError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotANumber => "is not a number",
            Self::InvalidValue(error) => return error.fmt(formatter),
            Self::UncomputedFormula => {
                "is a formula with no stored value; recalculate the workbook in a spreadsheet program and save it"
            }
            Self::AmbiguousBlank => "may mean zero or a missing value, which is ambiguous",
            Self::AmbiguousDecimalMark => "makes the decimal mark ambiguous",
        })
    }
}

/// Rejects a negative or infinite value.
fn check_value(value: f64) -> std::result::Result<f64, CellError> {
    entries::find_value_error(value).map_or(Ok(value), |error| Err(CellError::InvalidValue(error)))
}

/// Parses the value cells of one file, and tracks its decimal mark.
pub struct NumberParser {
    /// The mark that the user gave. The other mark then separates thousands.
    explicit_mark: Option<Decimal>,
    /// The mark of the first number that had one.
    detected_mark: Option<Decimal>,
    /// The location and text of the first number such as `1,234`, until another proves its mark to be decimal.
    ambiguous_number: Option<(String, String)>,
    /// Whether `1.234` is ambiguous too.
    is_point_ambiguous: bool,
    blank: Option<Blank>,
    /// Whether any cell so far was missing.
    pub has_missing: bool,
}

impl NumberParser {
    /// With `is_point_ambiguous`, the point in a number such as `1.234` may separate thousands.
    pub fn new(options: &Options, is_point_ambiguous: bool) -> Self {
        Self {
            explicit_mark: options.decimal,
            blank: options.blank,
            has_missing: false,
            detected_mark: None,
            ambiguous_number: None,
            is_point_ambiguous,
        }
    }

    /// Whether the point is known to be the decimal mark, so that the fast path may parse decimals.
    pub fn accepts_points(&self) -> bool {
        self.explicit_mark.or(self.detected_mark) == Some(Decimal::Point) && self.ambiguous_number.is_none()
    }

    /// Whether the user gave a meaning for empty cells.
    pub fn accepts_blanks(&self) -> bool {
        self.blank.is_some()
    }

    /// Returns the explicit decimal mark, or else that of `text` (a point if it has none). Records a detected mark, and
    /// rejects one that conflicts with earlier numbers. `locate` formats the cell's location for the error of `finish`.
    fn detect_decimal_mark(
        &mut self,
        text: &str,
        locate: impl Fn() -> String,
    ) -> std::result::Result<Decimal, CellError> {
        let Some(index) = text.rfind(['.', ',']).filter(|_| self.explicit_mark.is_none()) else {
            return Ok(self.explicit_mark.unwrap_or(Decimal::Point));
        };
        let mark = if text.as_bytes()[index] == b'.' { Decimal::Point } else { Decimal::Comma };
        if FieldKind::from_text(text.as_bytes()).as_number().is_none() {
            return Ok(mark);
        }
        if text[..index].contains(['.', ',']) && !text.contains('/')
            || self.detected_mark.is_some_and(|seen| seen != mark)
        {
            return Err(CellError::AmbiguousDecimalMark);
        }
        let is_ambiguous =
            (mark == Decimal::Comma || self.is_point_ambiguous) && is_grouped(text, |c| ".,".contains(c));
        if !is_ambiguous {
            self.ambiguous_number = None;
        } else if self.detected_mark.is_none() {
            self.ambiguous_number = Some((locate(), text.into()));
        }
        self.detected_mark = Some(mark);
        Ok(mark)
    }

    /// Returns the field's value, which is NaN if it is missing, and its normalised text for exact parsing. Updates
    /// `has_missing` and the detected decimal mark. `locate` formats the cell's location.
    pub fn parse_field<'a>(
        &mut self,
        field: &'a Field,
        locate: impl Fn() -> String,
    ) -> std::result::Result<(f64, Cow<'a, str>), CellError> {
        let text = std::str::from_utf8(&field.text).or(Err(CellError::NotANumber))?.trim();
        match field.origin {
            FieldOrigin::NumericCell(value) => {
                self.has_missing |= value.is_nan();
                return Ok((check_value(value)?, text.into()));
            }
            FieldOrigin::UncomputedCell => return Err(CellError::UncomputedFormula),
            FieldOrigin::Unquoted | FieldOrigin::Quoted | FieldOrigin::TextCell => {}
        }
        let blank = contains_ignoring_case(&BLANK_TOKENS, text)
            .then(|| self.blank.ok_or(CellError::AmbiguousBlank))
            .transpose()?;
        if blank.is_some() || contains_ignoring_case(&MISSING_TOKENS, text) {
            let missing = blank != Some(Blank::Zero);
            self.has_missing |= missing;
            return Ok((if missing { f64::NAN } else { 0.0 }, "0".into()));
        }
        let normalized = normalize_number(text, self.detect_decimal_mark(text, locate)?);
        match normalized.and_then(|normalized| {
            Some((parse_float(&normalized).filter(|value| !value.is_nan())?, normalized))
        }) {
            Some((value, normalized)) => Ok((check_value(value)?, normalized)),
            None if contains_ignoring_case(&ERROR_TOKENS, text) => {
                Err(CellError::InvalidValue(ValueError::NotFinite))
            }
            None => Err(CellError::NotANumber),
        }
    }

    /// Returns whether the file had decimal commas. Rejects a number whose mark is still ambiguous.
    pub fn finish(self) -> Result<bool> {
        match self.ambiguous_number {
            Some((location, text)) => Err(Error::ambiguous(
                format!(
                    "{location}: {} is ambiguous, as its mark may set off decimals or thousands",
                    quote(text)
                ),
                "name the decimal mark with ⟦decimal point⟧ or ⟦decimal comma⟧",
            )),
            None => Ok(self.explicit_mark.or(self.detected_mark) == Some(Decimal::Comma)),
        }
    }
}
