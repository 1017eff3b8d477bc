//! The claim language: parses text into declarations, assumptions and statements.

mod document;
mod grammar;
mod source;
mod statements;

pub use document::{ClaimDocument, ClaimLink, DeclaredVariable, Definition, Intent, Statement};
pub use source::{BUILT_IN, ClaimSource};
