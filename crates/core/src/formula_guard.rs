//! Protection against CSV formula injection: a leading apostrophe keeps a spreadsheet from evaluating a label.

use std::borrow::Cow;

/// Whether a spreadsheet would evaluate `text`. Leading apostrophes are skipped, so that escaping is reversible.
fn needs_escape(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.trim_start().starts_with(['=', '+', '-', '@']) && bare.parse::<f64>().is_err()
}

/// Prefixes an apostrophe to `text` if a spreadsheet would evaluate it as a formula.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`escape_formula`].
pub fn unescape_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(text)
}
