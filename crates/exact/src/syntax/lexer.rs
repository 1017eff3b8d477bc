//! Splits text into tokens on demand, and attaches line and column numbers to errors.

use nmf_core::{Error, Result};
use std::fmt::Display;
use std::ops::Range;

const LINE_BREAKS: [char; 2] = ['\n', '\r'];
/// Each operator that is longer than one byte, with its canonical spelling.
const OPERATORS: [(&str, &str); 8] = [
    ("==", "=="),
    ("<=", "<="),
    (">=", ">="),
    ("!=", "!="),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("−", "-"),
];
/// The further spellings that [`SyntaxOptions::has_shorthand`] enables.
const SHORTHAND_OPERATORS: [(&str, &str); 2] = [("**", "^"), ("·", "*")];
/// The maximum number of characters that an error shows on each side of its position.
const EXCERPT_RADIUS: usize = 60;

/// The features in which the languages differ.
pub struct SyntaxOptions {
    /// What error messages call one unit of the input, such as "statement".
    pub unit_name: &'static str,
    /// The reserved words that start a statement.
    pub statement_keywords: &'static [&'static str],
    /// The other reserved words.
    pub other_keywords: &'static [&'static str],
    /// Whether `#` starts a comment.
    pub has_comments: bool,
    /// Whether juxtaposition and `·` mean `*`, and `**` means `^`.
    pub has_shorthand: bool,
}

/// A lexical unit, which borrows its text from the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// An identifier that is not a keyword.
    Name(&'a str),
    /// An unsigned decimal literal, such as `3`, `.25` or `1e-3`.
    Number(&'a str),
    /// The text between double quotes on one line.
    Quoted(&'a str),
    /// A keyword, an operator in its canonical spelling, or any other single character.
    Symbol(&'a str),
    /// The end of the input.
    End,
}

/// A cursor over the tokens of a text, with one token of lookahead. Positions are byte offsets.
pub struct Lexer<'a> {
    /// The name of the text in error messages.
    label: &'a str,
    text: &'a str,
    pub(super) options: &'static SyntaxOptions,
    /// The current recursion depth of the parser.
    pub(super) nesting_depth: usize,
    current: Token<'a>,
    span: Range<usize>,
    previous_end: usize,
    line: usize,
}

impl<'a> Lexer<'a> {
    /// Creates a lexer at the first token of `text`. Error messages call the text `label`.
    pub fn new(label: &'a str, text: &'a str, options: &'static SyntaxOptions) -> Self {
        let mut lexer = Self {
            label,
            text,
            options,
            nesting_depth: 0,
            current: Token::End,
            span: 0..0,
            previous_end: 0,
            line: 1,
        };
        lexer.advance();
        lexer
    }

    /// Moves to the next token.
    pub fn advance(&mut self) {
        self.previous_end = self.span.end;
        let mut rest = self.text[self.previous_end..].trim_start();
        while self.options.has_comments && rest.starts_with('#') {
            rest = rest[rest.find(LINE_BREAKS).unwrap_or(rest.len())..].trim_start();
        }
        let start = self.text.len() - rest.len();
        let (token, length) = scan_token(rest, self.options);
        self.current = token;
        self.span = start..start + length;
        self.line += count_line_breaks(&self.text[self.previous_end..start]);
    }

    /// The lookahead token.
    pub fn current(&self) -> Token<'a> {
        self.current
    }

    /// The byte offset at which the current token starts.
    pub fn position(&self) -> usize {
        self.span.start
    }

    /// The line of the current token, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The byte offset just past the last consumed token.
    pub fn previous_end(&self) -> usize {
        self.previous_end
    }

    /// Returns the text in `span` on one line, without comments and with single spaces.
    pub fn extract_text(&self, span: Range<usize>) -> String {
        let lines = self.text[span].split(LINE_BREAKS);
        let words = lines.flat_map(|line| line.split('#').next().unwrap_or(line).split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    }

    /// Consumes the current token if it is `symbol`, and returns whether it was.
    pub fn accept(&mut self, symbol: &str) -> bool {
        self.accept_token(Token::Symbol(symbol))
    }

    /// Like [`Self::accept`], for a contextual keyword such as `and`, which is also a valid name.
    pub fn accept_name(&mut self, name: &str) -> bool {
        self.accept_token(Token::Name(name))
    }

    fn accept_token(&mut self, token: Token) -> bool {
        let is_match = self.current == token;
        if is_match {
            self.advance();
        }
        is_match
    }

    /// Consumes `symbol`, or returns a syntax error.
    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.reject_token(&format!("`{symbol}`"))) }
    }

    /// Consumes and returns a name, or returns a syntax error.
    pub fn expect_name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.current else { return Err(self.reject_token("a name")) };
        self.advance();
        Ok(name)
    }

    /// Creates the syntax error for a current token that is not the `expected` one.
    pub fn reject_token(&self, expected: &str) -> Error {
        let actual = &self.text[self.span.clone()];
        let starts_line = count_line_breaks(&self.text[self.previous_end..self.span.start]) > 0;
        let starts_statement = starts_line && self.options.statement_keywords.contains(&actual);
        if self.current == Token::End || starts_statement {
            let message = format!("expected {expected}, but the {} ends here", self.options.unit_name);
            return self.create_syntax_error(self.previous_end, message);
        }
        self.create_syntax_error(
            self.span.start,
            format!("expected {expected}, found `{}`", actual.escape_debug()),
        )
    }

    /// Creates an [`Error::Syntax`] at `position`.
    pub fn create_syntax_error(&self, position: usize, message: impl Display) -> Error {
        self.locate_error(position, Error::Syntax { line: 0, column: 0, message: message.to_string().into() })
    }

    /// Creates an [`Error::TooLarge`] at `position`.
    pub fn create_limit_error(&self, position: usize, message: String) -> Error {
        self.locate_error(position, Error::TooLarge(message.into()))
    }

    /// Prefixes `label:line:column:` to `error`, and appends an excerpt with a caret under `position`.
    pub fn locate_error(&self, position: usize, error: Error) -> Error {
        let (before, after) = self.text.split_at(position);
        let line = 1 + count_line_breaks(before);
        let line_prefix = before.rsplit(LINE_BREAKS).next().unwrap_or(before);
        let prefix_length = line_prefix.chars().count();
        let column = prefix_length + 1;
        let indent = prefix_length.min(EXCERPT_RADIUS);
        let line_suffix = after.chars().take_while(|c| !LINE_BREAKS.contains(c)).take(EXCERPT_RADIUS);
        // In a message, `⟦` would start the name of a parameter.
        let excerpt: String = (line_prefix.chars().skip(prefix_length - indent).chain(line_suffix))
            .map(|c| if c.is_control() || c == '⟦' { ' ' } else { c })
            .collect();
        let error = match error {
            Error::Syntax { message, .. } => Error::Syntax { line, column, message },
            // An I/O error cannot carry context, and the location of the `use` matters more than the variant.
            Error::Io { .. } => Error::data(error.to_string()),
            other => other,
        };
        error.with_context(
            format!("{}:{line}:{column}: ", self.label),
            format!("\n    {excerpt}\n    {:indent$}^", ""),
        )
    }
}

/// Returns the token at the start of `text`, and its length in bytes.
fn scan_token<'a>(text: &'a str, options: &SyntaxOptions) -> (Token<'a>, usize) {
    let Some(first) = text.chars().next() else { return (Token::End, 0) };
    if first.is_alphabetic() || first == '_' {
        // Superscripts are not name characters, so `x²` is an error and not a new name.
        let is_name_character = |c: char| c.is_alphabetic() || c.is_ascii_digit() || c == '_';
        let word = &text[..text.find(|c| !is_name_character(c)).unwrap_or(text.len())];
        let is_keyword = options.statement_keywords.contains(&word) || options.other_keywords.contains(&word);
        return (if is_keyword { Token::Symbol(word) } else { Token::Name(word) }, word.len());
    }
    if let Some(length) = scan_number(text) {
        return (Token::Number(&text[..length]), length);
    }
    if let Some(rest) = text.strip_prefix('"')
        && let Some(end) = rest.find(['"', '\n', '\r'])
        && rest[end..].starts_with('"')
    {
        return (Token::Quoted(&rest[..end]), end + 2);
    }
    let shorthand: &[_] = if options.has_shorthand { &SHORTHAND_OPERATORS } else { &[] };
    match OPERATORS.iter().chain(shorthand).find(|(spelling, _)| text.starts_with(spelling)) {
        Some((spelling, operator)) => (Token::Symbol(operator), spelling.len()),
        None => (Token::Symbol(&text[..first.len_utf8()]), first.len_utf8()),
    }
}

/// Returns the length of the decimal literal at the start of `text`, if there is one.
fn scan_number(text: &str) -> Option<usize> {
    let skip_digits = |text| str::trim_start_matches(text, |c: char| c.is_ascii_digit());
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    if !starts_with_digit(text.strip_prefix('.').unwrap_or(text)) {
        return None;
    }
    let mut rest = skip_digits(text);
    rest = rest.strip_prefix('.').map_or(rest, skip_digits);
    // Without digits after it, an `e` starts a name.
    let exponent =
        rest.strip_prefix(['e', 'E']).map(|signed| signed.strip_prefix(['+', '-']).unwrap_or(signed));
    rest = exponent.filter(|digits| starts_with_digit(digits)).map_or(rest, skip_digits);
    Some(text.len() - rest.len())
}

/// Counts LF, CR and CRLF line endings.
fn count_line_breaks(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |&index: &usize| match bytes[index] {
        b'\n' => true,
        b'\r' => bytes.get(index + 1) != Some(&b'\n'),
        _ => false,
    };
    (0..bytes.len()).filter(ends_line).count()
}
