//! Atomic file writes, directory creation and `.npy` encoding.

use atomic_write_file::AtomicWriteFile;
use nmf_core::{Error, Result};
use npyz::WriterBuilder;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

/// A file's new contents in a temporary file, which is removed if it is dropped before `commit`.
pub struct Staged {
    path: PathBuf,
    file: AtomicWriteFile,
}

impl Staged {
    /// Writes and syncs `bytes` to a temporary file in the directory of `path`, which must exist. A full disk fails
    /// here, while the earlier file is intact.
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut file = AtomicWriteFile::open(path).map_err(Error::at_path(path))?;
        file.write_all(bytes).and_then(|()| file.sync_all()).map_err(Error::at_path(path))?;
        Ok(Self { path: path.into(), file })
    }

    /// Atomically renames the temporary file to its final path.
    pub fn commit(self) -> Result<()> {
        self.file.commit().map_err(Error::at_path(&self.path))
    }
}

/// Fails unless a file can be created in `directory` or, if it does not exist, in its nearest existing ancestor.
/// Nothing is left on disk.
pub fn require_writable(directory: &Path) -> Result<()> {
    let absolute = std::path::absolute(directory).map_err(Error::at_path(directory))?;
    let existing = absolute.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(&absolute);
    AtomicWriteFile::open(existing.join(".nmf-verify.probe")).map(drop).map_err(Error::at_path(directory))
}

/// Creates `root/relative_path` and returns it. New directories below `root` get its permissions and not those of
/// the umask, so that everyone who can write to `root` can write to them.
pub fn create_subdirectory(root: &Path, relative_path: &Path) -> Result<PathBuf> {
    fs::create_dir_all(root).map_err(Error::at_path(root))?;
    let permissions = fs::metadata(root).map_err(Error::at_path(root))?.permissions();
    let mut directory = root.to_owned();
    for component in relative_path {
        directory.push(component);
        match fs::create_dir(&directory) {
            // A file system without permissions rejects the change, and does not need it.
            Ok(()) => drop(fs::set_permissions(&directory, permissions.clone())),
            Err(error) if error.kind() == ErrorKind::AlreadyExists && directory.is_dir() => {}
            Err(error) => return Err(Error::at_path(&directory)(error)),
        }
    }
    Ok(directory)
}

/// Encodes `values` as a `.npy` array of 64-bit floats in row-major order.
///
/// # Panics
///
/// If the number of `values` is not the product of `shape`.
pub fn npy_bytes(shape: &[usize], values: &[f64]) -> Vec<u8> {
    let shape: Vec<_> = shape.iter().map(|length| *length as u64).collect();
    let mut bytes = Vec::with_capacity(128 + size_of_val(values));
    let writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd();
    let written = writer.and_then(|mut writer| {
        writer.extend(values.iter().copied())?;
        writer.finish()
    });
    written.expect("the values fill the shape");
    bytes
}
