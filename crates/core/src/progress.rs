//! Progress reporting and cancellation for long jobs.

use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An observer of a long job. It receives progress, and is polled for cancellation.
pub trait Progress: Sync {
    /// Adds `unit_count` units to the planned work.
    fn plan(&self, _unit_count: usize) {}
    /// Reports that the units differ too much in cost for an estimate of the remaining time.
    fn disable_time_estimate(&self) {}
    /// Reports that one unit is complete.
    fn advance(&self) {}
    /// Offers a status line. The observer calls `format_status` only if it will show the line.
    fn status(&self, _format_status: &dyn Fn() -> String) {}
    /// Whether the job should stop. It is polled from worker threads, so it must be as cheap as a [`CancellationFlag`].
    fn cancelled(&self) -> bool {
        false
    }
    /// Returns [`Error::Cancelled`] if the job should stop.
    fn check_cancelled(&self) -> Result<()> {
        if self.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// An observer that reports nothing and never cancels.
pub struct Silent;
impl Progress for Silent {}

/// An atomic flag that cancels the jobs that take it as their [`Progress`]. Clones share the flag.
///
/// ```
/// use nmf_core::{CancellationFlag, Error, Progress};
///
/// let flag = CancellationFlag::default();
/// assert!(flag.check_cancelled().is_ok());
/// flag.clone().cancel(); // from any thread
/// assert!(matches!(flag.check_cancelled(), Err(Error::Cancelled)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancellationFlag(Arc<AtomicBool>);

impl CancellationFlag {
    /// Sets the flag.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

impl Progress for CancellationFlag {
    fn cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The observer of one part of a job. It forwards status lines with a prefix, and cancellation, but not unit counts.
pub struct Prefixed<'a> {
    /// The name of the part.
    pub prefix: String,
    /// The observer of the whole job.
    pub inner: &'a dyn Progress,
}

impl Progress for Prefixed<'_> {
    fn status(&self, format_status: &dyn Fn() -> String) {
        self.inner.status(&|| format!("{}, {}", self.prefix, format_status()));
    }

    fn cancelled(&self) -> bool {
        self.inner.cancelled()
    }
}
