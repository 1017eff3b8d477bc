//! The flags that control the replicates and the sampler of `estimate` and `table1`.

use super::enum_parser::create_enum_parser;
use super::numbers::{parse_count, parse_real};
use crate::experiment::estimate::{EstimateOptions, Estimator, Protocol};
use crate::experiment::table1::PUBLISHED_REPLICATES;

#[derive(clap::Args)]
#[command(next_help_heading = "Replicates")]
pub struct ReplicateArguments {
    /// Simulated data sets per setting [default: 64; 256 in table1; 20 with --protocol paper]
    #[arg(long, value_name = "D", value_parser = parse_count, allow_hyphen_values = true)]
    replicates: Option<usize>,
    /// Add replicates until the standard error is at most E
    #[arg(long, value_name = "E", value_parser = parse_real, allow_hyphen_values = true)]
    std_error: Option<f64>,
    /// The estimator of λ [default: algorithm-1 up to n = 10,000, and gibbs-loss beyond]
    #[arg(long, value_parser = create_enum_parser::<Estimator>())]
    estimator: Option<Estimator>,
    /// How the posterior is sampled
    #[arg(long, value_parser = create_enum_parser::<Protocol>(), default_value = "default")]
    protocol: Protocol,
    /// Run each chain K times as long
    #[arg(long, value_name = "K", default_value = "1", value_parser = parse_count)]
    length: usize,
    /// The compute budget for extending a replicate that has not converged, in approximate CPU seconds; 0 for none
    #[arg(long, default_value_t = EstimateOptions::default().effort, value_parser = parse_real, allow_hyphen_values = true)]
    effort: f64,
    /// Allow counts up to 1e26, by drawing sums too large to count from their normal limit
    #[arg(long)]
    normal_limit: bool,
}

impl ReplicateArguments {
    /// Builds the estimator's options. Without `--replicates`, the paper's protocol uses the published count,
    /// and the default protocol uses `default_replicates`.
    pub fn into_options(self, default_replicates: usize, seed: u64) -> EstimateOptions {
        let Self { replicates, std_error, estimator, protocol, length, effort, normal_limit } = self;
        let fallback_replicates =
            if protocol == Protocol::Paper { PUBLISHED_REPLICATES } else { default_replicates };
        EstimateOptions {
            replicates: replicates.unwrap_or(fallback_replicates),
            std_error,
            estimator,
            protocol,
            length,
            effort,
            normal_limit,
            seed,
            ..EstimateOptions::default()
        }
    }
}
