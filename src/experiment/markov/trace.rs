//! Records the error and the second eigenvalue σ along a floating-point run of the multiplicative updates.

use crate::Result;
use nmf_core::require_parameter;
use nmf_numeric::updates::{Factors, LeastSquares, UpdateRatios, Updates};
use serde::Serialize;

/// The maximum number of steps of a run, each of which is a row of the results.
pub const MAX_ITERATIONS: usize = 1_000_000;

/// The statistics of one step: the update of W, and then of H.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StepRecord {
    /// ‖X − WH‖² after the step, where X is the matrix being factorised.
    pub error: f64,
    /// The largest update ratios of W.
    pub ratios: UpdateRatios,
    /// ln Πσ over the steps so far; `None` once an update has had no chain.
    pub log_sigma_product: Option<f64>,
}

/// Chooses about `count` step numbers from 1 to `iterations`: consecutive at first, and then geometrically spaced.
pub fn choose_checkpoints(iterations: usize, count: usize) -> Vec<usize> {
    let mut steps = vec![1];
    while let Some(&last) = steps.last().filter(|&&last| last < iterations) {
        let remaining = count.saturating_sub(steps.len()).max(1) as f64;
        let next = last as f64 * (iterations as f64 / last as f64).powf(remaining.recip());
        steps.push((next.round() as usize).clamp(last + 1, iterations));
    }
    steps
}

/// Runs `iterations` steps, and returns their records and the final factors. After each step it calls `on_step` with
/// the step's number and the state, and an error from that stops the run.
pub(super) fn record_steps(
    problem: &LeastSquares,
    start: &Factors,
    iterations: usize,
    mut on_step: impl FnMut(usize, &Updates) -> Result<()> + Send,
) -> Result<(Vec<StepRecord>, Factors)> {
    require_parameter!(
        (1..=MAX_ITERATIONS).contains(&iterations),
        "iterations" = iterations,
        "must be from 1 to {MAX_ITERATIONS}"
    );
    Updates::new(problem, start)?.run_in_pool(|updates| {
        let mut records = Vec::with_capacity(iterations);
        let mut log_sigma_product = Some(0.0);
        for step_number in 1..=iterations {
            let step = updates.step()?;
            log_sigma_product =
                log_sigma_product.zip(step.ratios.sigma()).map(|(sum, sigma)| sum + sigma.ln());
            records.push(StepRecord { error: step.error, ratios: step.ratios, log_sigma_product });
            on_step(step_number, updates)?;
        }
        Ok((records, updates.to_factors()))
    })
}
