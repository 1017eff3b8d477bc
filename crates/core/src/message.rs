//! Error text that refers to parameters, so that each front end can spell them as its users do.

use std::fmt;

/// Text that may refer to parameters. The command line shows them as flags, and `Display` by their library names.
///
/// In the source string a parameter is written `⟦name⟧`, or with a value `⟦name value⟧`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    source: String,
    /// The byte offset at which the advice starts, if the message has a cause and advice.
    advice_start: Option<usize>,
}

/// A reference to a parameter in a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// The parameter's name in the library.
    pub name: &'a str,
    /// Its current value, or a suggested one.
    pub value: Option<&'a str>,
}

impl Message {
    /// Joins the `cause` of an error with `advice` on how to resolve it.
    pub(crate) fn with_advice(cause: String, advice: impl fmt::Display) -> Self {
        Self { advice_start: Some(cause.len()), source: format!("{cause}: {advice}") }
    }

    /// Adds text before and after the message.
    pub(crate) fn add_context(&mut self, prefix: &str, suffix: impl fmt::Display) {
        self.source = format!("{prefix}{}{suffix}", self.source);
        self.advice_start = self.advice_start.map(|start| start + prefix.len());
    }
    /// Splits the message into runs of plain text, each with the parameter that follows it.
    fn split_parts(&self) -> impl Iterator<Item = (&str, Option<Mention<'_>>)> {
        self.source.split_inclusive('⟧').map(|part| {
            let Some((text, inside)) = part.strip_suffix('⟧').and_then(|part| part.rsplit_once('⟦'))
            else {
                return (part, None);
            };
            let (name, value) =
                inside.split_once(' ').map_or((inside, None), |(name, rest)| (name, Some(rest)));
            (text, Some(Mention { name, value }))
        })
    }

    /// The parameters that the message refers to, in order.
    pub fn mentions(&self) -> impl Iterator<Item = Mention<'_>> {
        self.split_parts().filter_map(|(_, mention)| mention)
    }

    /// Returns the source text before the advice, or all of it if there is no advice. `⟦name⟧` markers are not
    /// formatted. It is for an [`Error::ambiguous`](crate::Error::ambiguous) whose advice does not apply to the input.
    pub fn strip_advice(&self) -> &str {
        &self.source[..self.advice_start.unwrap_or(self.source.len())]
    }

    /// Formats the message, writing each parameter with `format_mention`.
    pub fn spelled(&self, format_mention: impl Fn(Mention) -> String) -> String {
        self.split_parts()
            .map(|(text, mention)| text.to_owned() + &mention.map(&format_mention).unwrap_or_default())
            .collect()
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { source: text.into(), advice_start: None }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.spelled(|Mention { name, value }| match value {
            Some(value) => format!("`{name}` = {value}"),
            None => format!("`{name}`"),
        }))
    }
}
