//! Reproduces Table 1 of Hayashi's paper: λ̂ for 4 × 4 matrices with H = 2, H0 = 1 and θ = 1.

use super::estimate::{Estimate, EstimateOptions, Setting, estimate};
use super::runner::Runner;
use super::truth::Truth;
use crate::Result;
use nmf_exact::model::{Model, Sizes};
use nmf_exact::rational::ratio;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::statistics::Measured;
use serde::Serialize;

/// M, N, H and H0 in every cell of the table.
pub const SIZES: Sizes = Sizes { rows: 4, cols: 4, rank: 2, true_rank: 1 };
/// The sample sizes n of the paper's two columns.
pub const SAMPLE_SIZES: [u128; 2] = [500, 1000];
/// The default number of replicates, which gives a standard error below 0.02 in every cell.
pub const REPLICATES: usize = 256;
/// The number of replicates in the paper, its D.
pub const PUBLISHED_REPLICATES: usize = 20;

/// For each row, 4φ and then, at each sample size, the published λ̂, λ̄ − λ̂ and their standard error.
const PUBLISHED_ESTIMATES: [(i64, [[f64; 3]; 2]); 4] = [
    (1, [[3.74, 0.260, 0.0412], [3.73, 0.268, 0.0508]]),
    (2, [[4.05, 0.450, 0.0706], [4.15, 0.346, 0.0842]]),
    (4, [[4.52, 0.976, 0.0492], [4.54, 0.965, 0.0628]]),
    (8, [[4.76, 2.74, 0.0454], [4.79, 2.71, 0.0477]]),
];

/// The values that the paper gives for one cell.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PublishedEstimate {
    /// The estimated learning coefficient λ̂.
    pub lambda_hat: Measured,
    /// λ̄ − λ̂, the distance to the upper bound of Theorem 3.1.
    pub slack: Measured,
}

impl PublishedEstimate {
    fn new([value, slack, error]: [f64; 3]) -> Self {
        Self { lambda_hat: Measured { value, error }, slack: Measured { value: slack, error } }
    }
}

/// One cell of the table.
#[derive(Clone, Debug, Serialize)]
pub struct Table1Entry {
    /// Our estimate, with its setting and exact coefficients.
    pub ours: Estimate,
    /// The published values; `None` at a sample size that the paper does not have.
    pub printed: Option<PublishedEstimate>,
}

impl Table1Entry {
    /// Pairs an estimate for the paper's truth with the published cell of the same model and n, if there is one.
    pub(crate) fn new(ours: Estimate) -> Self {
        let row = create_models().iter().position(|model| *model == ours.setting.model);
        let column = SAMPLE_SIZES.iter().position(|&n| n == ours.setting.n);
        Self {
            printed: row
                .zip(column)
                .map(|(row, column)| PublishedEstimate::new(PUBLISHED_ESTIMATES[row].1[column])),
            ours,
        }
    }
}

/// Creates the models of the four rows, with φ = 1/4, 1/2, 1 and 2.
pub fn create_models() -> [Model; 4] {
    PUBLISHED_ESTIMATES.map(|(quarters, _)| {
        Model::with_shape(SIZES, ratio(quarters, 4)).expect("the paper's settings are valid")
    })
}

/// Creates a setting of `n` Poisson matrices from the paper's truth.
pub fn create_setting(model: Model, n: u128) -> Setting {
    Setting { model, truth: Truth::paper().into(), likelihood: Likelihood::Poisson, n }
}

/// A reproduction of the paper's Table 1.
///
/// ```
/// use nmf_verify::experiment::table1::Table1;
///
/// let table = Table1::measure(8, 1)?;
/// let first = &table.entries[0];
/// assert!((first.ours.lambda_hat.value - first.printed.unwrap().lambda_hat.value).abs() < 0.5);
/// assert!(table.to_markdown().contains("| exact λ") && table.to_latex().contains("\\begin"));
/// # Ok::<(), nmf_verify::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Table1 {
    /// The cells, row by row.
    pub entries: Vec<Table1Entry>,
    /// The options with which every cell was estimated.
    pub options: EstimateOptions,
}

impl Table1 {
    /// Estimates every cell at the paper's two sample sizes, from `replicates` simulated data sets. The paper uses
    /// 20.
    pub fn measure(replicates: usize, seed: u64) -> Result<Self> {
        Self::run(
            &SAMPLE_SIZES,
            EstimateOptions { replicates, seed, ..EstimateOptions::default() },
            &Runner::default(),
        )
    }

    /// Estimates a table with one column for each of `sample_sizes`.
    pub fn run(sample_sizes: &[u128], options: EstimateOptions, runner: &Runner) -> Result<Self> {
        let create_row = |model: Model| sample_sizes.iter().map(move |&n| create_setting(model.clone(), n));
        let settings: Vec<_> = create_models().into_iter().flat_map(create_row).collect();
        Ok(Self {
            entries: estimate(&settings, &options, runner)?.into_iter().map(Table1Entry::new).collect(),
            options,
        })
    }
}
