//! Monte Carlo estimation of a learning coefficient, from how the volume of {K < ε} shrinks with ε.
//!
//! The volume is of order ε^λ·L^(m−1), where L = ln(1/ε) is called the depth. Multilevel splitting repeatedly
//! halves a population in {K < ε} at its median K, and so reaches volumes far too small for plain sampling.
//! It shares only the generators with the exact resolution, so it is an independent check.

mod loss;
mod population;

use super::random::create_rng;
use super::statistics::Measured;
use loss::SumOfSquares;
use nmf_core::{Progress, Result, Silent};
use nmf_core::{require, require_parameter};
use nmf_exact::ideal::WeightedIdeal;
use population::LevelSetPopulation;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The number of independent runs, whose variance gives the sampling error.
const RUN_COUNT: usize = 8;
/// A run ends at this depth, if its number of halvings is in [`HALVING_COUNT_RANGE`].
const TARGET_DEPTH: f64 = 120.0;
const HALVING_COUNT_RANGE: std::ops::Range<usize> = 32..200;
const POINT_COUNT_RANGE: std::ops::RangeInclusive<usize> = 16..=100_000;

/// The state of a run after one halving. Both values are relative to the first halving.
#[derive(Clone, Copy)]
struct VolumeLevel {
    /// L = ln(1/ε).
    depth: f64,
    /// −ln of the volume.
    log_shrinkage: f64,
}

/// A Monte Carlo estimate of the learning coefficient λ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VolumeEstimate {
    /// The slope of ln volume against ln ε, extrapolated to ε = 0.
    pub lambda: f64,
    /// The sampling error, half of the extrapolation, and the correction for its bias, in quadrature.
    pub std_error: f64,
    /// The half-width of the box around the origin.
    pub radius: f64,
    /// The mean of ln(1/ε) where the runs ended, counted from the median K in the box.
    pub depth: f64,
}

impl VolumeEstimate {
    /// The default number of points in each population.
    pub const DEFAULT_POINT_COUNT: usize = 128;

    /// Estimates the ideal's learning coefficient.
    ///
    /// ```
    /// use nmf_exact::ideal::WeightedIdeal;
    /// use nmf_numeric::VolumeEstimate;
    ///
    /// let estimate = VolumeEstimate::of(&WeightedIdeal::parse(&["x^2 + y^2"], "1")?, 1)?;
    /// assert!((estimate.lambda - 0.5).abs() < 5.0 * estimate.std_error);
    /// # Ok::<(), nmf_core::Error>(())
    /// ```
    pub fn of(ideal: &WeightedIdeal, seed: u64) -> Result<Self> {
        Self::with_point_count(ideal, Self::DEFAULT_POINT_COUNT, seed, &Silent)
    }

    /// [`Self::of`] with `point_count` points in each population, and with progress reporting.
    pub fn with_point_count(
        ideal: &WeightedIdeal,
        point_count: usize,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        require_parameter!(
            POINT_COUNT_RANGE.contains(&point_count),
            "points" = point_count,
            "must be from {} to {}",
            POINT_COUNT_RANGE.start(),
            POINT_COUNT_RANGE.end()
        );
        ideal.check_generators_vanish()?;
        let loss = SumOfSquares::new(ideal);
        progress.plan(RUN_COUNT);
        let run = |index: usize| {
            let rng = create_rng(seed, "volume", &[index as u64]);
            let curve = measure_volume_curve(LevelSetPopulation::new(&loss, point_count, rng), progress);
            progress.advance();
            curve
        };
        let curves: Vec<_> = (0..RUN_COUNT).into_par_iter().map(run).collect::<Result<_>>()?;
        let average = |statistic: &dyn Fn(&[VolumeLevel]) -> f64| {
            Measured::mean_of(&Vec::from_iter(curves.iter().map(|curve| statistic(curve))))
        };
        // Richardson extrapolation: the slope is λ − (m − 1)/L, so its error halves when L doubles.
        let extrapolation = |curve: &[VolumeLevel]| compute_slope(curve, 1.0) - compute_slope(curve, 0.5);
        let lambda = average(&|curve| compute_slope(curve, 1.0) + extrapolation(curve));
        let depth = average(&|curve| curve.last().map_or(0.0, |level| level.depth)).value;
        // A run's volume is unbiased, so its logarithm is biased low by half its variance, which poor mixing raises.
        let bias = RUN_COUNT as f64 * average(&|curve| compute_slope(curve, 1.0)).error.powi(2) * depth / 4.0;
        let std_error = lambda.error.hypot(average(&extrapolation).value / 2.0).hypot(bias);
        require!(
            lambda.value.is_finite(),
            Data,
            "the volume cannot be estimated in floating point: no zero of the generators was approached"
        );
        Ok(Self { lambda: lambda.value - bias, std_error, radius: loss.radius, depth })
    }
}

/// Halves the volume repeatedly, until `TARGET_DEPTH`, the limit on halvings or the rounding error of K is reached.
/// Returns every level, or an empty vector if the population approaches no zero of K.
fn measure_volume_curve(
    mut population: LevelSetPopulation,
    progress: &dyn Progress,
) -> Result<Vec<VolumeLevel>> {
    let (initial_log_threshold, _) = population.halve_volume();
    let mut level = VolumeLevel { depth: 0.0, log_shrinkage: 0.0 };
    let mut curve = vec![level];
    while (level.depth < TARGET_DEPTH || curve.len() < HALVING_COUNT_RANGE.start)
        && curve.len() < HALVING_COUNT_RANGE.end
        && population.is_above_rounding()
    {
        progress.check_cancelled()?;
        let (log_threshold, fraction) = population.halve_volume();
        level.depth = initial_log_threshold - log_threshold;
        level.log_shrinkage -= fraction.ln();
        curve.push(level);
    }
    // If K has a positive minimum, the volume keeps shrinking while ε stalls.
    let approaches_zero = level.depth > 1.0 && compute_slope(&curve, 1.0) < 1e3;
    Ok(if approaches_zero { curve } else { Vec::new() })
}

/// Computes the secant slope of −ln volume between the depths d/2 and d, where d is `depth_fraction` of the final
/// depth. It is NaN for an empty curve.
fn compute_slope(curve: &[VolumeLevel], depth_fraction: f64) -> f64 {
    let end_depth = curve.last().map_or(f64::NAN, |level| level.depth * depth_fraction);
    let interpolate = |depth: f64| {
        let Some([low, high]) = curve.windows(2).find(|pair| pair[1].depth >= depth) else { return f64::NAN };
        let rise = high.log_shrinkage - low.log_shrinkage;
        low.log_shrinkage + rise * (depth - low.depth) / (high.depth - low.depth)
    };
    (interpolate(end_depth) - interpolate(end_depth / 2.0)) / (end_depth / 2.0)
}

#[cfg(test)]
mod tests;
