//! Splits a record into fields, as RFC 4180 does, but with padding allowed around them.

use super::numbers::FieldKind;
use std::borrow::Cow;

/// The delimiter that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// The direction in which a merged range of a sheet extends from its first cell.
#[derive(Clone, Copy, PartialEq)]
pub enum MergeDirection {
    Horizontal,
    Vertical,
}

/// How the file stores a field.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum FieldOrigin {
    #[default]
    Unquoted,
    Quoted,
    NumericCell(f64),
    TextCell,
    UncomputedCell,
}

/// One field of a text line, or one cell of a sheet.
#[derive(Clone, Default)]
pub struct Field<'a> {
    /// Without its quotes and padding. For a numeric cell, this is only its spelling as a label.
    pub text: Cow<'a, [u8]>,
    pub origin: FieldOrigin,
    /// Set if the cell repeats the value of the first cell of its merged range.
    pub merge: Option<MergeDirection>,
}

impl Field<'_> {
    pub fn is_digits(&self) -> bool {
        !self.text.is_empty() && self.text.iter().all(u8::is_ascii_digit)
    }

    /// Classifies the field by its cell type, or else by its text.
    pub fn classify(&self) -> FieldKind {
        match self.origin {
            FieldOrigin::NumericCell(value) => FieldKind::Number(value),
            FieldOrigin::UncomputedCell => FieldKind::Number(f64::NAN),
            // Identifiers such as `007` are stored as text to preserve their zeros.
            FieldOrigin::TextCell if matches!(*self.text, [b'0', _, ..]) && self.is_digits() => {
                FieldKind::Text
            }
            _ => FieldKind::from_text(&self.text),
        }
    }
}

/// An iterator over the fields of a text line.
#[derive(Clone)]
pub struct TextFields<'a> {
    /// What follows the last delimiter; `None` after the last field.
    pub rest: Option<&'a [u8]>,
    pub delimiter: u8,
}

/// Splits `text`, which starts after an opening quote, into the unescaped content and the text after the closing quote.
/// A doubled quote means one. `None` if the quote is not closed.
fn parse_quoted(text: &[u8]) -> Option<(Cow<'_, [u8]>, &[u8])> {
    let mut content = Cow::Borrowed(&text[..0]);
    let mut rest = text;
    loop {
        let index = memchr::memchr(b'"', rest)?;
        let doubled = rest.get(index + 1) == Some(&b'"');
        match &rest[..index + usize::from(doubled)] {
            piece if content.is_empty() => content = piece.into(),
            piece => content.to_mut().extend(piece),
        }
        rest = &rest[index + 1 + usize::from(doubled)..];
        if !doubled {
            return Some((content, rest));
        }
    }
}

impl<'a> TextFields<'a> {
    pub fn new(record: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(record), delimiter }
    }

    /// Returns the trimmed text before the next delimiter, and advances past that delimiter.
    fn take_until_delimiter(&mut self, text: &'a [u8]) -> &'a [u8] {
        let ends = |byte: &u8| *byte == self.delimiter || (self.delimiter == SPACES && *byte == b'\t');
        let end = text.iter().position(ends);
        self.rest = end.map(|end| &text[end + 1..]);
        text[..end.unwrap_or(text.len())].trim_ascii()
    }
}

impl<'a> Iterator for TextFields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let rest = self.rest?;
        let padding = |byte: &&u8| **byte == b' ' || (**byte == b'\t' && self.delimiter != b'\t');
        let rest = &rest[rest.iter().take_while(padding).count()..];
        if let Some((text, after)) = rest.strip_prefix(b"\"").and_then(parse_quoted)
            && self.take_until_delimiter(after).is_empty()
        {
            let padded = text.trim_ascii().len() < text.len();
            return Some(Field {
                text: if padded { text.trim_ascii().to_vec().into() } else { text },
                origin: FieldOrigin::Quoted,
                merge: None,
            });
        }
        Some(Field { text: self.take_until_delimiter(rest).into(), ..Field::default() })
    }
}
