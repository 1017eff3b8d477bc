//! What every crate of `nmf-verify` shares: the error type, and progress reporting with cancellation.

#![warn(missing_docs)]

mod error;
mod formula_guard;
mod message;
mod progress;

pub use error::{Error, Result, reject_variant};
pub use formula_guard::{escape_formula, unescape_formula};
pub use message::{Mention, Message};
pub use progress::{CancellationFlag, Prefixed, Progress, Silent};
