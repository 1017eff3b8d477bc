//! The command line: argument parsing, dispatch and exit codes. Each command has its own module.

mod bounds;
mod calibrate;
mod console;
mod enum_parser;
mod estimate;
mod fit;
mod gap;
mod global;
mod grid;
mod input_files;
mod inspect;
mod markov;
mod model_flags;
mod numbers;
mod poster;
mod progress;
mod prove;
mod replicates;
mod rlct;
mod search;
mod select;
mod shard;
mod simulation;
mod survey;
mod table1;
mod true_factors;
mod verify;

use crate::Result;
use clap::{CommandFactory, Parser, Subcommand};
use console::print_to_stderr;
use global::GlobalArguments;
use std::process::ExitCode;

/// Checks the theory of non-negative matrix factorization, and applies it to your matrices.
#[derive(Parser)]
#[command(
    name = "nmf-verify",
    version,
    after_help = "Examples:
  nmf-verify verify                    what holds in the two papers
  nmf-verify select counts.csv         choose the rank of your matrix
  nmf-verify help estimate             one command's flags and examples

Exit codes: 0 success, 1 a check failed, 2 bad input or usage."
)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArguments,
}

#[derive(Subcommand)]
enum Command {
    Verify(verify::VerifyArguments),
    Bounds(bounds::BoundsArguments),
    Table1(table1::Table1Arguments),
    Estimate(estimate::EstimateArguments),
    Gap(gap::GapArguments),
    Search(search::SearchArguments),
    Survey(survey::SurveyArguments),
    Prove(prove::ProveArguments),
    Rlct(rlct::RlctArguments),
    Markov(markov::MarkovArguments),
    Poster(poster::PosterArguments),
    Inspect(inspect::InspectArguments),
    Fit(fit::FitArguments),
    Select(select::SelectArguments),
    Calibrate(calibrate::CalibrateArguments),
    /// Print a completion script for your shell
    #[command(after_help = "Examples:
  nmf-verify completions bash > ~/.local/share/bash-completion/completions/nmf-verify")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Whether every check of a command passed. It decides between the exit codes 0 and 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckStatus {
    Passed,
    Failed,
}

impl CheckStatus {
    fn from_passed(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Applies the global flags, and runs the subcommand.
fn run_command(CommandLine { command, global }: CommandLine) -> Result<CheckStatus> {
    global.start_thread_pool()?;
    global.check_output_directory()?;
    match command {
        Command::Verify(arguments) => verify::run_verify(arguments, &global),
        Command::Bounds(arguments) => bounds::run_bounds(arguments, &global),
        Command::Table1(arguments) => table1::run_table1(arguments, &global),
        Command::Estimate(arguments) => estimate::run_estimate(arguments, &global),
        Command::Gap(arguments) => gap::run_gap(arguments, &global),
        Command::Search(arguments) => search::run_search(arguments, &global),
        Command::Survey(arguments) => survey::run_survey_command(arguments, &global),
        Command::Prove(arguments) => prove::run_prove(arguments, &global),
        Command::Rlct(arguments) => rlct::run_rlct(arguments, &global),
        Command::Markov(arguments) => markov::run_markov(arguments, &global),
        Command::Poster(arguments) => poster::run_poster(arguments, &global),
        Command::Inspect(arguments) => inspect::run_inspect(arguments, &global),
        Command::Fit(arguments) => fit::run_fit(arguments, &global),
        Command::Select(arguments) => select::run_select(arguments, &global),
        Command::Calibrate(arguments) => calibrate::run_calibrate(arguments, &global),
        Command::Completions { shell } => print_completions(shell),
    }
}

/// Prints the completion script for `shell`.
fn print_completions(shell: clap_complete::Shell) -> Result<CheckStatus> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "nmf-verify", &mut script);
    global::write_to_stdout(|out| out.write_all(&script)).map(|()| CheckStatus::Passed)
}

/// Runs the command line. The exit code is 0 for success, 1 for a failed check, 2 for invalid input and 130
/// after Ctrl-C.
pub fn main() -> ExitCode {
    match run_command(CommandLine::parse()) {
        Ok(_) | Err(crate::Error::Cancelled) if progress::is_interrupted() => {
            print_to_stderr(
                "Stopped. Under --out, a sweep keeps the units that it has finished, and the same command resumes.",
            );
            ExitCode::from(progress::INTERRUPTED_CODE)
        }
        Ok(CheckStatus::Passed) => ExitCode::SUCCESS,
        Ok(CheckStatus::Failed) => ExitCode::from(1),
        Err(error) => {
            print_to_stderr(format_args!("error: {}", console::format_error(&error)));
            ExitCode::from(2)
        }
    }
}
