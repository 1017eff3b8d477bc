//! Embeds text from a file in an error message, so that it cannot act as message markup or as terminal control.

use nmf_core::{Error, Result, require};
use std::borrow::Cow;
use std::path::Path;

/// The path that means standard input.
pub const STANDARD_INPUT: &str = "-";

/// Puts `text` in backticks, sanitised and truncated.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    const MAX_BYTES: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(MAX_BYTES)]);
    let start = sanitize(&start);
    format!("`{start}{}`", if text.len() > MAX_BYTES { "…" } else { "" })
}

/// Replaces control characters by spaces, and the brackets that mark a parameter in a message by similar ones.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    let replace_character = |character: char| match character {
        '⟦' => '〚',
        '⟧' => '〛',
        _ if character.is_control() => ' ',
        _ => character,
    };
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    String::from_iter(text.chars().map(replace_character)).into()
}

/// Quotes the first `MAX_SHOWN` of `names`, joined by commas, and appends the number of the rest, as in "and 3 more".
pub fn format_list(names: &[impl AsRef<str>]) -> String {
    const MAX_SHOWN: usize = 8;
    let shown = Vec::from_iter(names.iter().take(MAX_SHOWN).map(|name| quote(name.as_ref()))).join(", ");
    if names.len() > MAX_SHOWN { format!("{shown} and {} more", names.len() - MAX_SHOWN) } else { shown }
}

/// Joins `names` with commas as the value of one option. A comma inside a name is escaped with a backslash. Names that
/// would start after `MAX_BYTES` are omitted.
pub fn format_option_value(names: &[impl AsRef<str>]) -> String {
    // Names beyond this limit appear in the error of the next run.
    const MAX_BYTES: usize = 2000;
    let mut bytes = 0;
    let fits = |name: &String| {
        bytes += name.len() + 1;
        bytes <= MAX_BYTES + name.len()
    };
    Vec::from_iter(names.iter().map(|name| sanitize(name.as_ref()).replace(',', r"\,")).take_while(fits))
        .join(",")
}

/// The index of `requested` in `names`, a file's matrices. Without `requested`, it is 0 if there is one name, and an
/// ambiguity error if there are several. Errors name `parameter`, the option that selects a matrix.
pub fn select_by_name(names: &[&str], requested: Option<&str>, parameter: &str) -> Result<usize> {
    require!(!names.is_empty(), Data, "the file holds no matrix");
    match requested {
        None if names.len() == 1 => Ok(0),
        None => Err(Error::ambiguous(
            format!("the file holds {}, which is ambiguous", format_list(names)),
            format!("choose one, as in ⟦{parameter} {}⟧", sanitize(names[0])),
        )),
        Some(requested) => {
            names.iter().position(|name| *name == requested || sanitize(name) == requested).ok_or_else(|| {
                let requirement = format!("was not found: the file holds {}", format_list(names));
                Error::parameter(parameter, Some(sanitize(requested).into()), requirement)
            })
        }
    }
}

/// The sanitised name of an input file.
pub fn format_path(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".into() } else { sanitize(&path.to_string_lossy()).into() }
}

/// Returns a function for `map_err` that puts the file's name before the message.
pub fn prefix_with_path(path: &Path) -> impl FnOnce(Error) -> Error {
    move |error| error.with_context(format_args!("{}: ", format_path(path)), "")
}
