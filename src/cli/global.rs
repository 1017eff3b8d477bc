//! The flags that every command takes, and the output of reports.

use super::console::{format_message, print_to_stderr};
use super::enum_parser::create_enum_parser;
use crate::present::format_notes;
use crate::{Error, Result};
use nmf_report::{Format, Report};
use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Every command")]
pub struct GlobalArguments {
    /// The format of standard output
    #[arg(long, global = true, value_parser = create_enum_parser::<Format>(), default_value = "table")]
    pub format: Format,
    /// The seed of all random draws
    #[arg(long, global = true, default_value_t = 1)]
    pub seed: u64,
    /// Worker threads; the results do not depend on it [default: all cores]
    #[arg(long, global = true, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Also write the results as files in this directory
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

/// The flags that take a value and do not affect the results.
const RESULT_NEUTRAL_FLAGS: [&str; 4] = ["--threads", "--shard", "--out", "--format"];

/// Formats the command line with `--out results` in place of the [`RESULT_NEUTRAL_FLAGS`], so that the saved
/// files do not depend on them.
fn format_reproducing_command(arguments: &[OsString]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let (flags, operands) =
        arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let mut words = vec!["nmf-verify"];
    let mut flags = flags.iter();
    while let Some(word) = flags.next() {
        match word.split_once('=') {
            Some((flag, _)) if RESULT_NEUTRAL_FLAGS.contains(&flag) => {}
            None if RESULT_NEUTRAL_FLAGS.contains(&&**word) => drop(flags.next()),
            _ => words.push(word),
        }
    }
    words.extend(["--out", "results"].into_iter().chain(operands.iter().map(|word| &**word)));
    shlex::try_join(words).expect("an argument holds no NUL")
}

/// Lists every argument, and every value after `=`, as a possible input path that saving must not overwrite.
fn list_possible_input_paths(arguments: &[OsString]) -> Vec<PathBuf> {
    let values = arguments.iter().filter_map(|word| Some(word.to_str()?.split_once('=')?.1.into()));
    arguments.iter().map(PathBuf::from).chain(values).collect()
}

impl GlobalArguments {
    /// Sizes the global thread pool if `--threads` is given.
    pub fn start_thread_pool(&self) -> Result<()> {
        let Some(threads) = self.threads else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
        pool.build_global().map_err(|error| {
            Error::parameter("threads", Some(threads.to_string()), format!("could not be started: {error}"))
        })
    }

    /// Fails before any work is done if `--out` cannot be written.
    pub fn check_output_directory(&self) -> Result<()> {
        self.out.as_deref().map_or(Ok(()), nmf_report::files::require_writable)
    }

    /// Prints `report` in the chosen format, and saves it if `--out` is given. If saving fails, tries to save a copy in
    /// a temporary directory, and returns the error.
    pub fn emit_report(&self, report: Report) -> Result<()> {
        let mut report = format_notes(report, format_message).with_version_and_seed(self.seed);
        // Print first, so that the results are not lost if saving fails.
        let printed =
            write_to_stdout(|out| match (self.format, terminal_size::terminal_size_of(io::stdout())) {
                (Format::Table, Some((width, _))) => report.write_table(width.0.into(), out),
                (format, _) => report.write(format, out),
            });
        let Some(directory) = &self.out else { return printed };
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        report.command = Some(format_reproducing_command(&words));
        let saved = report
            .save(directory, &list_possible_input_paths(&words))
            .inspect_err(|_| save_recovery_copy(&report))?;
        if let Some(earlier) = saved.backup_directory {
            print_to_stderr(format_args!(
                "The directory held other results under these names; they are now in {}.",
                earlier.display()
            ));
        }
        print_to_stderr(format_args!("Wrote {} and the files beside it.", saved.page.display()));
        printed
    }
}

/// Saves a report that could not be written to `--out` in a private temporary directory, and prints its path. Errors
/// are ignored.
fn save_recovery_copy(report: &Report) {
    let Ok(directory) = tempfile::Builder::new().prefix("nmf-verify-").tempdir() else { return };
    if report.save(directory.path(), &[]).is_ok() {
        print_to_stderr(format_args!(
            "--out could not be written, so the results are in {}.",
            directory.keep().display()
        ));
    }
}

/// Runs `write` on buffered standard output. A broken pipe, as from `head`, is not an error.
pub fn write_to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Error::at_path(Path::new("standard output"))),
    }
}
