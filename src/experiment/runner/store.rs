//! The cache of completed units: one file each, at `units/VERSION/KIND/KEY.unit` under the output directory.
//!
//! Format 1 is three lines and then the result:
//!
//! ```text
//! nmf-verify unit 1
//! the unit, as JSON
//! the BLAKE3 hash of the result's bytes, in hexadecimal
//! the result in postcard's encoding, which keeps every float, finite or not
//! ```

use crate::{Error, Result};
use nmf_report::files::{Staged, create_subdirectory, require_writable};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};

const FORMAT_LINE: &str = "nmf-verify unit 1";

/// The cached units of one kind. Each version of the program has its own, as its results may differ.
pub struct UnitStore {
    output_directory: PathBuf,
    /// The directory of the units, relative to `output_directory`.
    relative_path: PathBuf,
}

/// The file of one unit's result.
pub struct UnitFile {
    path: PathBuf,
    /// The first two lines of the file.
    header: String,
    /// The first four bytes of the cache key.
    pub key_prefix: u32,
}

fn create_serialisation_error(error: impl std::fmt::Display) -> Error {
    Error::data(format!("cannot serialise a unit of work: {error}"))
}

impl UnitStore {
    /// Creates the store of the units of `kind` under `output_directory`, without accessing the file system.
    pub fn new(output_directory: &Path, kind: &str) -> Self {
        let relative_path = PathBuf::from_iter(["units", env!("CARGO_PKG_VERSION"), kind]);
        Self { output_directory: output_directory.into(), relative_path }
    }

    /// Creates the directory of the units, and checks that it is writable before any unit is computed.
    pub fn create_directory(&self) -> Result<()> {
        require_writable(&create_subdirectory(&self.output_directory, &self.relative_path)?)
    }

    /// Computes the unit's cache key, a BLAKE3 hash of its serialisation, and from it the path of its file.
    pub fn locate_unit(&self, unit: &impl Serialize) -> Result<UnitFile> {
        let header =
            format!("{FORMAT_LINE}\n{}\n", serde_json::to_string(unit).map_err(create_serialisation_error)?);
        // The key covers both encodings: JSON names the fields, but writes every non-finite float as `null`.
        let key = blake3::hash(
            &postcard::to_extend(unit, header.clone().into_bytes()).map_err(create_serialisation_error)?,
        );
        let key_prefix = u32::from_le_bytes(*key.as_bytes().first_chunk().expect("a hash has 32 bytes"));
        let file_name = format!("{}.unit", &key.to_hex()[..32]);
        Ok(UnitFile {
            path: self.output_directory.join(&self.relative_path).join(file_name),
            header,
            key_prefix,
        })
    }
}

impl UnitFile {
    /// Reads the result. Returns `None` if the file is missing, fails its checksum or belongs to another unit.
    pub fn load<R: DeserializeOwned>(&self) -> Option<R> {
        let bytes = std::fs::read(&self.path).ok()?;
        let (hash, rest) =
            bytes.strip_prefix(self.header.as_bytes())?.split_at_checked(2 * blake3::OUT_LEN)?;
        let encoded =
            rest.strip_prefix(b"\n").filter(|bytes| blake3::hash(bytes).to_hex().as_bytes() == hash)?;
        let (result, trailing_bytes) = postcard::take_from_bytes(encoded).ok()?;
        trailing_bytes.is_empty().then_some(result)
    }

    /// Writes the header, the checksum and the result atomically.
    pub fn save(&self, result: &impl Serialize) -> Result<()> {
        let encoded = postcard::to_stdvec(result).map_err(create_serialisation_error)?;
        let header = format!("{}{}\n", self.header, blake3::hash(&encoded));
        Staged::new(&self.path, &[header.as_bytes(), &encoded].concat())?.commit()
    }
}
