//! Human-readable formatting of cells and columns, shared by the terminal, Markdown, LaTeX and HTML renderers.

use super::{Cell, Table};
use std::fmt;
use tabled::settings::width::Wrap;

/// The placeholder for a missing value.
const UNKNOWN: &str = "–";
const SIGNIFICANT_DIGITS: i32 = 5;
/// Magnitudes outside this range are written with an exponent.
const POSITIONAL_RANGE: std::ops::Range<f64> = 1e-4..1e13;

/// Returns the number of decimal places that show `digits` significant digits of `value`.
fn count_decimals(value: f64, digits: i32) -> usize {
    (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize
}

/// Returns the decimal places for `SIGNIFICANT_DIGITS`, but at least two, because large free energies are compared by
/// their differences.
fn count_default_decimals(value: f64) -> usize {
    count_decimals(value, SIGNIFICANT_DIGITS).max(2)
}

/// Removes the trailing zeros after a decimal point, and the point itself if no decimals remain.
fn trim_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

/// Formats `value` without trailing zeros, in scientific notation outside `POSITIONAL_RANGE`.
fn format_real(value: f64) -> String {
    if value.is_nan() {
        UNKNOWN.into()
    } else if value.is_infinite() {
        if value > 0.0 { "∞" } else { "-∞" }.into()
    } else if value == 0.0 {
        "0".into()
    } else if POSITIONAL_RANGE.contains(&value.abs()) {
        trim_trailing_zeros(&format!("{value:.*}", count_default_decimals(value))).into()
    } else {
        let text = format!("{value:.3e}");
        let (mantissa, exponent) = text.split_once('e').expect("the format has an exponent");
        format!("{}e{exponent}", trim_trailing_zeros(mantissa))
    }
}

/// Formats `value ± error`, with two significant digits of `error` and the same decimal places in `value`. Extreme
/// magnitudes use `format_real` for both. If either number is not finite, only `value` is shown.
fn format_measurement(value: f64, error: f64) -> String {
    if !error.is_finite() || !value.is_finite() {
        format_real(value)
    } else if (1e-7..POSITIONAL_RANGE.end).contains(&error) && value.abs() < POSITIONAL_RANGE.end {
        format!("{value:.0$} ± {error:.0$}", count_decimals(error, 2))
    } else {
        format!("{} ± {}", format_real(value), format_real(error))
    }
}

impl Cell {
    fn is_number(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Real(_) | Self::Measured { .. } | Self::Exact(_))
    }

    /// Formats the cell as an element of a list or map, where a nested collection needs brackets.
    fn format_nested(&self) -> String {
        match self {
            Self::List(_) | Self::Map(_) => format!("[{self}]"),
            _ => self.to_string(),
        }
    }
}

/// Rounded for reading. JSON and CSV keep every digit.
impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Unknown => UNKNOWN.into(),
            Self::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
            Self::Integer(value) => value.to_string(),
            Self::Real(value) => format_real(*value),
            Self::Measured { value, error } => format_measurement(*value, *error),
            Self::Exact(value) => value.to_string(),
            Self::Text(text) | Self::Badge(text) => replace_control_characters(text),
            Self::List(cells) => cells.iter().map(Self::format_nested).collect::<Vec<_>>().join(", "),
            Self::Map(entries) => format_entries(entries),
        })
    }
}

/// Formats `entries` as `key = value, ...`.
pub(super) fn format_entries(entries: &[(String, Cell)]) -> String {
    let entry = |(key, cell): &(String, Cell)| {
        format!("{} = {}", replace_control_characters(key), cell.format_nested())
    };
    entries.iter().map(entry).collect::<Vec<_>>().join(", ")
}

/// Replaces control whitespace by a space and other control characters by U+FFFD, so that a label cannot inject
/// terminal escape sequences or line breaks.
pub fn replace_control_characters(text: &str) -> String {
    let shown = |character: char| match character {
        _ if !character.is_control() => character,
        _ if character.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().map(shown).collect()
}

/// Splits `text` into pairs of a run of text and the subscript that follows it, which may be empty. It recognises
/// symbols such as `λ_vb`, `F̄_n` and `‖X‖_F`, and `u_k` within a formula. Other underscores, as in most labels, are
/// kept.
pub(super) fn split_subscripts(text: &str) -> Vec<(&str, &str)> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let is_formula = !text.is_ascii() && text.contains(['≤', '≥', '−']);
    for (offset, _) in text.match_indices('_') {
        let after = &text[offset + 1..];
        let subscript = &after[..after.bytes().take_while(u8::is_ascii_alphanumeric).count()];
        let mut before = text[start..offset].chars().rev();
        let is_symbol = match before.next() {
            Some('\u{300}'..='\u{332}' | '‖') => true,
            Some('λ' | 'φ' | 'θ') => matches!(subscript, "U" | "V" | "vb" | "k"),
            Some(character @ ('A'..='Z' | 'a'..='z' | 'Σ' | 'Π')) => {
                let letters_before = before.take_while(char::is_ascii_alphanumeric).take(2).count();
                let is_index = matches!(subscript, "i" | "j" | "k" | "n" | "p" | "w");
                (letters_before, subscript) == (0, "n") && "FGSWZ".contains(character)
                    || letters_before < 2 && is_index && is_formula
            }
            _ => false,
        };
        if is_symbol && (1..=3).contains(&subscript.len()) {
            pieces.push((&text[start..offset], subscript));
            start = offset + 1 + subscript.len();
        }
    }
    pieces.push((&text[start..], ""));
    pieces
}

/// Formats the spans of `text` between backticks with `code`, and the rest with `words`. If the backticks are not
/// paired, all of it goes to `words`.
pub(super) fn format_code_spans(
    text: &str,
    words: impl Fn(&str) -> String,
    code: impl Fn(&str) -> String,
) -> String {
    let paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let piece = |(index, piece): (usize, &str)| if index % 2 == 0 { words(piece) } else { code(piece) };
    text.split(|character| paired && character == '`').enumerate().map(piece).collect()
}

/// Chooses one number of decimal places for a column of `values`; `None` if their magnitudes need more than six or an
/// exponent, or if no value is non-zero.
fn choose_column_decimals(values: &[f64]) -> Option<usize> {
    let magnitudes = values.iter().map(|value| value.abs()).filter(|magnitude| *magnitude > 0.0);
    let min = magnitudes.clone().reduce(f64::min)?;
    let max = magnitudes.reduce(f64::max)?;
    let needed = count_default_decimals(max).max(count_decimals(min, 2));
    if needed > 6 || max >= POSITIONAL_RANGE.end {
        return None;
    }
    let is_lossless = |decimals: &usize| {
        let scale = 10f64.powi(*decimals as i32);
        values.iter().all(|value| (value * scale).round() / scale == *value)
    };
    (0..needed).find(is_lossless).or(Some(needed))
}

/// A table column with its cells formatted as text.
pub(super) struct TextColumn {
    pub title: String,
    pub cells: Vec<String>,
    /// Whether every known cell is a number, so that the column is aligned right.
    pub numeric: bool,
}

impl TextColumn {
    /// Formats every column of `table`.
    pub fn from_table(table: &Table) -> Vec<Self> {
        (0..table.columns.len()).map(|index| Self::new(table, index)).collect()
    }

    /// Formats the column at `index`, with the same decimal places in all its reals where possible.
    fn new(table: &Table, index: usize) -> Self {
        let cells = table.rows.iter().map(|row| row.get(index).unwrap_or(&Cell::Unknown));
        let finite = |cell: &Cell| match cell {
            Cell::Real(value) if value.is_finite() => Some(*value),
            _ => None,
        };
        let decimals = choose_column_decimals(&cells.clone().filter_map(finite).collect::<Vec<_>>());
        let text = |cell: &Cell| match finite(cell).zip(decimals) {
            Some((value, decimals)) => format!("{value:.decimals$}"),
            None => cell.to_string(),
        };
        Self {
            title: replace_control_characters(&table.columns[index].title),
            numeric: cells.clone().all(|cell| cell.is_number() || *cell == Cell::Unknown),
            cells: cells.map(text).collect(),
        }
    }

    /// The title, then the cells.
    pub fn lines(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.title).chain(&self.cells)
    }

    /// The display width of the widest cell or title.
    pub fn max_width(&self) -> usize {
        self.lines().map(|line| measure_width(line)).max().unwrap_or(0)
    }
}

/// Returns the display width of `text`, in terminal columns.
pub(super) fn measure_width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { tabled::grid::util::string::get_line_width(text) }
}

/// Wraps `line` to `width` columns, at word boundaries.
pub(super) fn wrap_words(line: &str, width: usize) -> String {
    let broken = Wrap::wrap(line, width, true);
    broken.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// The minimum width to which a column is wrapped.
const MIN_WRAP_WIDTH: usize = 32;

/// Caps `natural_widths` at the largest common limit for which the columns, each with a `gap`, fit in `max_width`.
/// The limit is at least `MIN_WRAP_WIDTH`.
pub(super) fn fit_column_widths(natural_widths: &[usize], max_width: usize, gap: usize) -> Vec<usize> {
    let capped = |cap: usize| natural_widths.iter().map(move |width| cap.min(*width));
    let fits = |cap: &usize| capped(*cap).map(|width| width + gap).sum::<usize>() <= max_width;
    capped((MIN_WRAP_WIDTH..=max_width).rev().find(fits).unwrap_or(MIN_WRAP_WIDTH)).collect()
}
