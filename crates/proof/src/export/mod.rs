//! Export of statements to SMT solvers and of proofs to Coq, for independent checking.

mod coq;
mod smt;

pub use coq::{CoqScript, export_coq_scripts};
#[cfg(test)]
pub(crate) use smt::export_smt_script;
pub use smt::export_smt_scripts;

use super::language::ClaimDocument;
use std::collections::HashSet;
use std::path::Path;

/// Returns the document's file name without its directory and extension.
fn get_file_stem(document: &ClaimDocument) -> String {
    let source = document.source.to_string().replace(':', "/");
    Path::new(&source).file_stem().unwrap_or_default().display().to_string()
}

/// Returns `stem`, with `separator` and a number appended if it is in `taken`, and adds it to `taken`. The comparison
/// ignores case, as some file systems do.
fn reserve_unique_name(stem: &str, separator: char, taken: &mut HashSet<String>) -> String {
    let mut names =
        (1..).map(|copy| if copy == 1 { stem.into() } else { format!("{stem}{separator}{copy}") });
    names.find(|name| taken.insert(name.to_lowercase())).expect("the names never end")
}
