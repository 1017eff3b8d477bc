//! Locates and reads claim files, on disk or in the embedded copy of `proofs/`.

use nmf_core::require;
use nmf_core::{Error, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The maximum size of a claim file.
const MAX_BYTES: u64 = 16 << 20;
/// The prefix of a built-in file's name, as in `builtin:definitions.claims`.
const BUILT_IN_PREFIX: &str = "builtin:";

/// Expands to a slice of (name, contents) pairs, with each named file of `proofs/` included at compile time.
macro_rules! embed {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../proofs/", $name)))),+]
    };
}

/// The name and text of each file in `proofs/`.
pub const BUILT_IN: &[(&str, &str)] = embed![
    "appendix-c.claims",
    "blow-up.claims",
    "definitions.claims",
    "domain.claims",
    "exact-gap.claims",
    "exact-lambda.claims",
    "given-truth.claims",
    "proposition-3-1.claims",
    "regression.claims",
    "sharp-bound.claims",
    "sums-of-squares.claims",
    "theorem-3-1.claims",
    "transposing.claims",
    "variational.claims"
];

/// The location of a claim file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimSource {
    /// A path on disk.
    File(PathBuf),
    /// The name of a file in [`BUILT_IN`].
    BuiltIn(String),
}

impl ClaimSource {
    /// Interprets `builtin:NAME` as a built-in file, and anything else as a path.
    pub fn from_path(path: &Path) -> Self {
        match path.to_str().and_then(|text| text.strip_prefix(BUILT_IN_PREFIX)) {
            Some(name) => Self::BuiltIn(name.into()),
            None => Self::File(path.into()),
        }
    }

    /// Like [`Self::from_path`], but expands a directory to its `.claims` files, sorted by name. A directory without
    /// such a file is an error.
    pub fn list_sources(path: &Path) -> Result<Vec<Self>> {
        if !path.is_dir() {
            return Ok(vec![Self::from_path(path)]);
        }
        let listing = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(Error::at_path(path))?;
        paths.retain(|path| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("claims"))
        });
        require!(!paths.is_empty(), Data, "{}: the directory contains no .claims file", path.display());
        paths.sort();
        Ok(paths.into_iter().map(Self::File).collect())
    }

    /// Resolves `use "name"` relative to this file.
    pub(super) fn resolve_relative(&self, name: &str) -> Self {
        match (self, Self::from_path(name.as_ref())) {
            (_, built_in @ Self::BuiltIn(_)) => built_in,
            (Self::BuiltIn(_), _) => Self::BuiltIn(name.into()),
            (Self::File(path), _) => Self::File(path.parent().unwrap_or(path).join(name)),
        }
    }

    /// Returns a form that is equal for all paths to the same file.
    pub(super) fn canonicalize(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            built_in => built_in.clone(),
        }
    }

    /// Reads the file as UTF-8, or as UTF-16 if it has that byte-order mark. Invalid bytes become U+FFFD. A file larger
    /// than `MAX_BYTES` is an error.
    pub fn read_text(&self) -> Result<String> {
        match self {
            Self::BuiltIn(name) => {
                let text = BUILT_IN.iter().find(|file| file.0 == name).map(|file| file.1.to_owned());
                text.ok_or_else(|| {
                    let names: Vec<_> = BUILT_IN.iter().map(|file| file.0).collect();
                    Error::data(format!("{self}: no such file; the built-in ones are {}", names.join(", ")))
                })
            }
            Self::File(path) => {
                let mut bytes = Vec::new();
                let read = std::fs::File::open(path)
                    .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
                let length = read.map_err(Error::at_path(path))? as u64;
                require!(
                    length <= MAX_BYTES,
                    TooLarge,
                    "{self}: a claim file may hold at most {} MiB",
                    MAX_BYTES >> 20
                );
                Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
            }
        }
    }
}

impl std::fmt::Display for ClaimSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::BuiltIn(name) => write!(formatter, "{BUILT_IN_PREFIX}{name}"),
        }
    }
}
