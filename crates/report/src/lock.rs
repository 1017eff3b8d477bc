//! Mutual exclusion between processes that write reports to one directory.
//!
//! The lock is a file that exists only while a process writes. Exclusive creation works on network file systems that
//! have no `flock`, and no file remains whose permissions could exclude another user.

use nmf_core::{Error, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const FILE_NAME: &str = ".nmf-verify.writing";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A lock whose modification time has not changed for this long belongs to a process that was killed.
pub(super) const STALE_TIMEOUT: Duration = Duration::from_secs(10);

/// Exclusive access to a directory, until it is dropped.
pub(super) struct DirectoryLock {
    path: PathBuf,
    file: File,
}

impl DirectoryLock {
    /// Waits for the lock of `directory`, and takes over one that is not refreshed within `stale_timeout`.
    pub fn acquire(directory: &Path, stale_timeout: Duration) -> Result<Self> {
        let path = directory.join(FILE_NAME);
        // Only changes of the modification time are used, because the clocks of cluster nodes can differ.
        let mut last_modified = None;
        let mut last_change = Instant::now();
        loop {
            match File::create_new(&path) {
                Ok(file) => return Ok(Self { path, file }),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::at_path(&path)(error)),
            }
            let modified = path.symlink_metadata().and_then(|metadata| metadata.modified()).ok();
            if modified != last_modified {
                last_modified = modified;
                last_change = Instant::now();
            } else if modified.is_some() && last_change.elapsed() > stale_timeout {
                match fs::remove_file(&path) {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        return Err(Error::at_path(&path)(error));
                    }
                    _ => last_modified = None,
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Updates the lock file's modification time, so that waiting processes do not treat the lock as stale. Errors are
    /// ignored.
    pub fn refresh(&self) {
        drop(self.file.set_modified(SystemTime::now()));
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        // A lock that cannot be removed becomes stale.
        drop(fs::remove_file(&self.path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_lock_is_taken_over_and_removed() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(FILE_NAME), "").unwrap();
        drop(DirectoryLock::acquire(directory.path(), Duration::ZERO).unwrap());
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }

    #[test]
    fn a_held_lock_blocks_until_it_is_dropped() {
        let directory = tempfile::tempdir().unwrap();
        let lock = DirectoryLock::acquire(directory.path(), Duration::MAX).unwrap();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| DirectoryLock::acquire(directory.path(), Duration::MAX).is_ok());
            std::thread::sleep(10 * POLL_INTERVAL);
            assert!(!waiter.is_finished());
            drop(lock);
            assert!(waiter.join().unwrap());
        });
    }
}
