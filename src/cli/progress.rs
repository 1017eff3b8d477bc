//! Progress reporting on standard error, and cancellation by Ctrl-C.

use super::console::print_to_stderr;
use crate::{CancellationFlag, Progress};
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The conventional exit code after SIGINT.
pub const INTERRUPTED_CODE: u8 = 130;
const TICK_INTERVAL: Duration = Duration::from_millis(200);
/// If standard error is not a terminal: the delay before the first progress line, and between later ones.
const LOG_INTERVALS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(10)];
/// The time that a job has after Ctrl-C to stop and report, before the process exits.
const CANCELLATION_TIMEOUT: Duration = Duration::from_secs(3);
/// An ETA is shown once this many units are complete, and at least 1/[`ETA_FRACTION_DENOMINATOR`] of the
/// total.
const MIN_UNITS_FOR_ETA: usize = 8;
const ETA_FRACTION_DENOMINATOR: usize = 20;

static INTERRUPTED: LazyLock<CancellationFlag> = LazyLock::new(CancellationFlag::default);
static CANCELLABLE_JOB_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Whether Ctrl-C was pressed.
pub fn is_interrupted() -> bool {
    INTERRUPTED.cancelled()
}

/// Cancels the running jobs on the first Ctrl-C. Exits on the second, or if no job can be cancelled.
fn handle_interrupt() {
    if INTERRUPTED.cancelled() || CANCELLABLE_JOB_COUNT.load(Relaxed) == 0 {
        std::process::exit(INTERRUPTED_CODE.into());
    }
    INTERRUPTED.cancel();
}

/// The counters that the job's threads update and the ticker thread displays.
#[derive(Default)]
struct ProgressState {
    planned_count: AtomicUsize,
    completed_count: AtomicUsize,
    is_eta_disabled: AtomicBool,
    /// Set on each tick, so that a job formats its status only when it will be displayed.
    is_status_requested: AtomicBool,
    status: Mutex<String>,
}

impl ProgressState {
    /// Formats the unit counts, the elapsed time, the ETA and the job's status.
    fn format_line(&self, unit_name: &str, elapsed: Duration) -> String {
        let completed_count = self.completed_count.load(Relaxed);
        let planned_count = self.planned_count.load(Relaxed);
        let has_eta = !self.is_eta_disabled.load(Relaxed);
        let counted = if has_eta {
            format!("{completed_count}/{planned_count} {unit_name}")
        } else {
            format!("{completed_count} {unit_name} done")
        };
        let mut parts = Vec::from_iter((planned_count > 0).then_some(counted));
        parts.push(format!("{:#} elapsed", HumanDuration(elapsed)));
        if has_eta
            && completed_count < planned_count
            && completed_count >= MIN_UNITS_FOR_ETA.max(planned_count / ETA_FRACTION_DENOMINATOR)
        {
            let remaining =
                elapsed.mul_f64((planned_count - completed_count) as f64 / completed_count as f64);
            parts.push(format!("ETA {:#}", HumanDuration(remaining)));
        }
        let status = self.status.lock().expect("the status lock is not poisoned");
        parts.join(", ") + &if status.is_empty() { String::new() } else { format!(": {status}") }
    }
}

/// Shows a job's progress: as a redrawn line on a terminal, and as periodic lines in a log. While it exists,
/// Ctrl-C cancels the job.
pub struct ProgressReporter {
    state: Arc<ProgressState>,
    /// Dropping the sender ends the thread.
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl ProgressReporter {
    /// Starts the thread that displays progress, and installs the Ctrl-C handler on the first call. `unit_name` is the
    /// plural of what is counted, such as "replicates".
    pub fn new(unit_name: &'static str) -> Self {
        static HANDLER: Once = Once::new();
        CANCELLABLE_JOB_COUNT.fetch_add(1, Relaxed);
        // If the handler cannot be installed, Ctrl-C keeps its default action of ending the process.
        HANDLER.call_once(|| drop(ctrlc::try_set_handler(handle_interrupt)));
        let state = Arc::new(ProgressState::default());
        let (sender, receiver) = mpsc::channel();
        let shared = state.clone();
        let ticker = thread::Builder::new().spawn(move || run_ticker(&shared, unit_name, &receiver));
        Self { state, ticker: ticker.ok().map(|ticker| (sender, ticker)) }
    }
}

/// Updates the display every `TICK_INTERVAL` until `stop_signal` disconnects. Exits the process if the job is still
/// running [`CANCELLATION_TIMEOUT`] after Ctrl-C.
fn run_ticker(state: &ProgressState, unit_name: &str, stop_signal: &mpsc::Receiver<()>) {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style);
    let start = Instant::now();
    let mut next_log_time = LOG_INTERVALS[0];
    let mut interrupted_at = None;
    while stop_signal.recv_timeout(TICK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        state.is_status_requested.store(true, Relaxed);
        if !bar.is_hidden() {
            bar.set_message(state.format_line(unit_name, start.elapsed()));
        } else if start.elapsed() >= next_log_time {
            next_log_time += LOG_INTERVALS[1];
            print_to_stderr(state.format_line(unit_name, start.elapsed()));
        }
        if is_interrupted()
            && interrupted_at.get_or_insert_with(Instant::now).elapsed() > CANCELLATION_TIMEOUT
        {
            std::process::exit(INTERRUPTED_CODE.into());
        }
    }
    bar.finish_and_clear();
}

impl Drop for ProgressReporter {
    fn drop(&mut self) {
        if let Some((sender, ticker)) = self.ticker.take() {
            drop(sender);
            drop(ticker.join());
        }
        CANCELLABLE_JOB_COUNT.fetch_sub(1, Relaxed);
    }
}

impl Progress for ProgressReporter {
    fn plan(&self, unit_count: usize) {
        self.state.planned_count.fetch_add(unit_count, Relaxed);
    }

    fn disable_time_estimate(&self) {
        self.state.is_eta_disabled.store(true, Relaxed);
    }

    fn advance(&self) {
        self.state.completed_count.fetch_add(1, Relaxed);
    }

    fn status(&self, format_status: &dyn Fn() -> String) {
        if self.state.is_status_requested.load(Relaxed) && self.state.is_status_requested.swap(false, Relaxed)
        {
            *self.state.status.lock().expect("the status lock is not poisoned") = format_status();
        }
    }

    fn cancelled(&self) -> bool {
        is_interrupted()
    }
}
