//! Escapes text for HTML and SVG, and typesets its subscripts and overlines.

use super::text::{replace_control_characters, split_subscripts};
use askama::filters::{Html, escape};

/// The inline element of HTML or SVG, and its attributes for a subscript and for an overline.
pub struct MarkupDialect {
    element: &'static str,
    subscript: &'static str,
    bar: &'static str,
}

pub const HTML: MarkupDialect =
    MarkupDialect { element: "span", subscript: r#"class="sub""#, bar: r#"class="bar""# };
pub const SVG: MarkupDialect = MarkupDialect {
    element: "tspan",
    subscript: r#"baseline-shift="-20%" font-size="75%""#,
    bar: r#"text-decoration="overline""#,
};

/// Replaces the control characters in `text`, and escapes it for HTML or XML.
pub fn escape_markup(text: &str) -> String {
    escape(replace_control_characters(text), Html).expect("escaping cannot fail").to_string()
}

impl MarkupDialect {
    /// Wraps the subscripts and the letters with a combining macron of `escaped` text in elements. Most fonts draw a
    /// macron too much like a circumflex.
    pub fn typeset(&self, escaped: &str) -> String {
        let Self { element, subscript, bar } = self;
        let mark_subscript = |(text, index): (&str, &str)| match index {
            "" => text.into(),
            _ => format!("{text}<{element} {subscript}>{index}</{element}>"),
        };
        let text: String = split_subscripts(escaped).into_iter().map(mark_subscript).collect();
        let mark_overline = |piece: &str| {
            let mut before = piece.strip_suffix('\u{304}')?.chars();
            let character = before.next_back().filter(|character| character.is_alphabetic())?;
            Some(format!("{}<{element} {bar}>{character}</{element}>", before.as_str()))
        };
        text.split_inclusive('\u{304}')
            .map(|piece| mark_overline(piece).unwrap_or_else(|| piece.into()))
            .collect()
    }
}
