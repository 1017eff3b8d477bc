//! The error type, and the macros that validate input.

use crate::Message;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a job could not be done. A failed check is a result, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its domain, or conflicts with another.
    #[error("{message}")]
    Parameter {
        /// Its name, such as `true_rank`.
        name: String,
        /// The rejected value, if it is a scalar.
        value: Option<String>,
        /// The name, the value and the requirement that it fails.
        message: Message,
    },
    /// A matrix, a file or a formula is invalid. The message gives the line or the cell.
    #[error("{0}")]
    Data(Message),
    /// A file has two possible readings. [`Message::mentions`] lists the options that select one.
    #[error("{0}")]
    Ambiguous(Message),
    /// A claim or a polynomial cannot be parsed.
    #[error("{message}")]
    Syntax {
        /// The line, counted from 1.
        line: usize,
        /// The column in characters, counted from 1.
        column: usize,
        /// The position and the cause.
        message: Message,
    },
    /// The job exceeds a stated limit of size or nesting.
    #[error("{0}")]
    TooLarge(Message),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
    /// The job was cancelled through its [`Progress`](crate::Progress).
    #[error("the job was cancelled")]
    Cancelled,
    /// This shard's units are stored, and the result also needs those of other shards.
    #[error("other shards have not finished")]
    AwaitingShards,
}

/// The result of a fallible operation.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An [`Error::Parameter`], whose message is the parameter and its value followed by `requirement`.
    pub fn parameter(name: impl Into<String>, value: Option<String>, requirement: impl Display) -> Self {
        let name = name.into();
        let message = match &value {
            Some(value) => format!("⟦{name} {value}⟧ {requirement}"),
            None => format!("⟦{name}⟧ {requirement}"),
        };
        Self::Parameter { name, value, message: message.into() }
    }

    /// An [`Error::Data`].
    pub fn data(message: impl Into<Message>) -> Self {
        Self::Data(message.into())
    }

    /// An [`Error::Ambiguous`], from its `cause` and the `advice` that names the options to set.
    pub fn ambiguous(cause: impl Into<String>, advice: impl Display) -> Self {
        Self::Ambiguous(Message::with_advice(cause.into(), advice))
    }

    /// Returns a function for `map_err` that attaches `path` to an I/O error.
    pub fn at_path(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    /// Adds `prefix` and `suffix` to the message, such as a file name and advice. The variant is unchanged. `Io`,
    /// `Cancelled` and `AwaitingShards` have no message, and are returned as they are.
    pub fn with_context(mut self, prefix: impl Display, suffix: impl Display) -> Self {
        if let Self::Parameter { message, .. }
        | Self::Syntax { message, .. }
        | Self::Data(message)
        | Self::Ambiguous(message)
        | Self::TooLarge(message) = &mut self
        {
            message.add_context(&prefix.to_string(), suffix);
        }
        self
    }

    /// The message, if the error is about the job's input.
    pub fn message(&self) -> Option<&Message> {
        match self {
            Self::Parameter { message, .. } | Self::Syntax { message, .. } => Some(message),
            Self::Data(message) | Self::Ambiguous(message) | Self::TooLarge(message) => Some(message),
            Self::Io { .. } | Self::Cancelled | Self::AwaitingShards => None,
        }
    }
}

/// The error of `FromStr` for a `name` that is no variant of the enum `T`. It lists the valid names.
pub fn reject_variant<T: strum::VariantArray + Copy + Into<&'static str>>(name: &str) -> Error {
    let valid_names: Vec<&str> = T::VARIANTS.iter().map(|&variant| variant.into()).collect();
    Error::data(format!("unknown value `{name}`: expected one of {}", valid_names.join(", ")))
}

/// Unless the condition holds, returns the named variant (`Data`, `Ambiguous` or `TooLarge`) with a formatted message.
#[macro_export]
macro_rules! require {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$variant(format!($($message)+).into()));
        }
    };
}

/// Unless the condition holds, returns an [`Error::Parameter`] for `"name" = value`, or for a name alone.
///
/// ```
/// fn check_rank(rank: usize) -> nmf_core::Result<()> {
///     nmf_core::require_parameter!(rank >= 1, "rank" = rank, "must be at least 1");
///     Ok(())
/// }
/// assert_eq!(check_rank(0).unwrap_err().to_string(), "`rank` = 0 must be at least 1");
/// ```
#[macro_export]
macro_rules! require_parameter {
    ($condition:expr, $name:literal = $value:expr, $($requirement:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::parameter($name, Some($value.to_string()), format!($($requirement)+)));
        }
    };
    ($condition:expr, $name:expr, $($requirement:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::parameter($name, None, format!($($requirement)+)));
        }
    };
}
