//! `nmf-verify table1`: the replication of the paper's Table 1.

use super::numbers::ValueList;
use super::replicates::ReplicateArguments;
use super::shard::ShardArguments;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::table1::{REPLICATES, Table1};
use crate::{Result, present};

#[derive(clap::Args)]
#[command(
    about = "Run the paper's experiment, and set the results beside its Table 1",
    after_help = "Examples:
  nmf-verify table1 --format latex
  nmf-verify table1 --n 1e12 --std-error 0.01
  nmf-verify table1 --protocol paper"
)]
pub struct Table1Arguments {
    /// The sample sizes, one column each
    #[arg(long, default_value = "500,1000", allow_hyphen_values = true)]
    n: ValueList<u128>,
    #[command(flatten)]
    replicates: ReplicateArguments,
    #[command(flatten)]
    sweep: ShardArguments,
}

/// Estimates λ for the paper's four models at each sample size.
pub fn run_table1(
    Table1Arguments { n, replicates, sweep }: Table1Arguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let options = replicates.into_options(REPLICATES, global.seed);
    if let Some(table) = sweep.run_job(global, "batches", |runner| Table1::run(&n.0, options, runner))? {
        global.emit_report(present::table1::build_table1_report(&table).with_setting("n", n.0))?;
    }
    Ok(CheckStatus::Passed)
}
