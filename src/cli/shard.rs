//! The flag that divides a sweep among processes.

use super::GlobalArguments;
use super::console::print_to_stderr;
use super::progress::ProgressReporter;
use crate::experiment::runner::{Runner, Shard};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct ShardArguments {
    /// Compute only shard I (from 0) of N into --out; a last run without it writes the report
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl ShardArguments {
    /// Runs `job` with progress counted in `unit_name`, and stores its completed units under `--out` if that is given.
    /// With `--shard`, prints a notice and returns `None`, because a shard has no report.
    pub fn run_job<T>(
        &self,
        global: &GlobalArguments,
        unit_name: &'static str,
        job: impl FnOnce(&Runner) -> Result<T>,
    ) -> Result<Option<T>> {
        let progress = ProgressReporter::new(unit_name);
        let result = job(&Runner { progress: &progress, folder: global.out.clone(), shard: self.shard });
        drop(progress);
        let (Some(shard), Ok(_) | Err(Error::AwaitingShards)) = (self.shard, &result) else {
            return result.map(Some);
        };
        print_to_stderr(format_args!(
            "Shard {shard} is done. When all are, run the command without --shard for the report."
        ));
        Ok(None)
    }
}
