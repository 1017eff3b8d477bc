//! Minimises the variational free energy F̄_n at a sequence of sample sizes.
//!
//! A minimiser at one n, rescaled, is close to one at the next. So the global search runs only at the first and the
//! last n, and its results warm-start the others.

use super::explicit::create_explicit_distribution;
use crate::experiment::truth::Truth;
use crate::{Progress, Result, Silent};
use ndarray::{Array1, Array2, Axis};
use nmf_core::require_parameter;
use nmf_exact::model::Model;
use nmf_numeric::corners::find_corners;
use nmf_numeric::factors::Factors;
use nmf_numeric::likelihood::Likelihood;
use nmf_numeric::matrix::Matrix;
use nmf_numeric::prior::Prior;
use nmf_numeric::statistics::{fit_slope, half_deviance};
use nmf_numeric::variational::{MeanField, Problem, VariationalFit, VariationalOptions};

/// From this n on the local minima seldom change their order, so a global search at the last n suffices.
const ASYMPTOTIC_N: f64 = 1e8;
const TOLERANCE: f64 = 1e-9;

/// The minimum of the variational free energy at one n.
pub(super) struct VariationalMinimum {
    /// F̄_n − nS_n.
    pub excess: f64,
    /// Whether more than H0 components are active.
    pub redundant_active: bool,
}

/// Computes the least-squares slope of F̄_n − nS_n in ln n on the counts n U0V0, without sampling. `sizes` must hold
/// at least two increasing sample sizes.
pub fn variational_slope(model: &Model, truth: &Truth, sizes: &[f64], seed: u64) -> Result<f64> {
    Ok(compute_slope_and_phase(model, truth, sizes, seed)?.0)
}

/// Returns [`variational_slope`], and whether more than H0 components are active at the largest n.
pub(crate) fn compute_slope_and_phase(
    model: &Model,
    truth: &Truth,
    sizes: &[f64],
    seed: u64,
) -> Result<(f64, bool)> {
    require_parameter!(
        sizes.len() >= 2 && sizes.is_sorted_by(|a, b| a < b),
        "n" = format!("{sizes:?}"),
        "must be a strictly increasing list of at least two sample sizes"
    );
    for &n in sizes {
        truth.check(model, Likelihood::Poisson, n as u128, false)?;
    }
    let data: Vec<_> = sizes.iter().map(|&n| (truth.means() * n, n)).collect();
    let log_sizes: Vec<f64> = sizes.iter().map(|n| n.ln()).collect();
    let minima = find_minima(model, truth, &data, seed, &Silent)?;
    Ok((
        fit_slope(&log_sizes, minima.iter().map(|minimum| minimum.excess)),
        minima[sizes.len() - 1].redundant_active,
    ))
}

/// Computes the slope in ln n, from n = `low` to `high`, of the local minimum at each corner of the truth
/// ([`find_corners`]). Returns the smallest slope, or infinity if there is no corner.
///
/// F̄_n is below each local minimum, so its asymptotic slope is no larger, even if a corner becomes the global
/// minimum only at an n too large to simulate.
pub(crate) fn compute_corner_slope(model: &Model, truth: &Truth, [low, high]: [f64; 2]) -> Result<f64> {
    let prior = Prior::from_model(model)?;
    let (u0, v0) = truth.factors();
    let refine = |start: &MeanField, n: f64| {
        let options = VariationalOptions { tolerance: TOLERANCE, ..Default::default() };
        Problem::new(&Matrix::Dense(truth.means() * n), n, prior)?.refine(start, &options)
    };
    find_corners(u0, v0).iter().try_fold(f64::INFINITY, |min_slope, Factors { u, v }| {
        let high_fit = refine(&create_explicit_distribution(model, (u.view(), v.view()), high)?, high)?;
        let low_fit = refine(&rescale_to_sample_size(&high_fit.posterior, prior, high, low), low)?;
        Ok(min_slope.min((high_fit.free_energy.excess - low_fit.free_energy.excess) / (high / low).ln()))
    })
}

/// Minimises F̄_n for each pair of counts and n in `data`, which must be non-empty and in increasing order of n. The
/// starting points are the explicit distribution at the truth and at its corners, random restarts, and the minimisers
/// at the neighbouring n.
pub(super) fn find_minima(
    model: &Model,
    truth: &Truth,
    data: &[(Array2<f64>, f64)],
    seed: u64,
    progress: &dyn Progress,
) -> Result<Vec<VariationalMinimum>> {
    let prior = Prior::from_model(model)?;
    let sizes = model.sizes();
    let last = data.len() - 1;
    let options = VariationalOptions {
        restarts: choose_restart_count(model, prior),
        tolerance: TOLERANCE,
        ..Default::default()
    };
    let create_problem = |size_index: usize| {
        progress.check_cancelled()?;
        progress.status(&|| format!("variational Bayes at n = {:.0e}", data[size_index].1));
        Problem::new(&Matrix::Dense(data[size_index].0.clone()), data[size_index].1, prior)
    };
    let pick_lower = |a: VariationalFit, b: VariationalFit| {
        if b.free_energy.excess < a.free_energy.excess { b } else { a }
    };
    let warm_start = |fit: &VariationalFit, from: usize, to: usize| {
        create_problem(to)?
            .refine(&rescale_to_sample_size(&fit.posterior, prior, data[from].1, data[to].1), &options)
    };

    let (u0, v0) = truth.factors();
    let corner_factors =
        Vec::from_iter(has_corner_minima(model, prior).then(|| find_corners(u0, v0)).into_iter().flatten());
    let mut fits: Vec<VariationalFit> = Vec::new();
    for (size_index, (_, n)) in data.iter().enumerate() {
        let mut best = create_problem(size_index)?
            .refine(&create_explicit_distribution(model, truth.factors(), *n)?, &options)?;
        for Factors { u, v } in &corner_factors {
            let start = create_explicit_distribution(model, (u.view(), v.view()), *n)?;
            best = pick_lower(best, create_problem(size_index)?.refine(&start, &options)?);
        }
        if size_index == last || size_index == 0 && *n < ASYMPTOTIC_N {
            best = pick_lower(best, create_problem(size_index)?.fit(sizes.rank, &options, seed)?);
        }
        if let Some(previous) = fits.last() {
            best = pick_lower(best, warm_start(previous, size_index - 1, size_index)?);
        }
        fits.push(best);
    }
    for size_index in (0..last).rev() {
        fits[size_index] = pick_lower(
            fits[size_index].clone(),
            warm_start(&fits[size_index + 1], size_index + 1, size_index)?,
        );
    }
    let means = truth.means();
    let minimum = |(fit, (counts, n)): (&VariationalFit, &(Array2<f64>, f64))| {
        let true_half_deviance: f64 =
            counts.iter().zip(&means).map(|(&count, mean)| half_deviance(count, n * mean)).sum();
        let active = find_active_components(&fit.posterior, prior).iter().filter(|&&active| active).count();
        VariationalMinimum {
            excess: fit.free_energy.excess - true_half_deviance,
            redundant_active: active > sizes.true_rank,
        }
    };
    Ok(fits.iter().zip(data).map(minimum).collect())
}

/// Whether the corners of the set of factors with UV = U0V0 are local minima, as they are for a shape below ½.
fn has_corner_minima(model: &Model, prior: Prior) -> bool {
    model.sizes().true_rank > 1 && prior.u().shape.min(prior.v().shape) < 0.5
}

/// Chooses the number of random restarts, from 1 to 32. It falls with the square of the number of parameters, and is
/// higher if there are corner minima.
fn choose_restart_count(model: &Model, prior: Prior) -> usize {
    let sizes = model.sizes();
    let has_corners = has_corner_minima(model, prior);
    let budget = if has_corners { 8_000 } else { 2_000 };
    (budget / ((sizes.rows + sizes.cols) * sizes.rank).pow(2)).clamp(if has_corners { 2 } else { 1 }, 32)
}

/// Marks the active components, which are allocated O(n) counts. An inactive one is allocated O(1).
fn find_active_components(distribution: &MeanField, prior: Prior) -> Array1<bool> {
    let counts = (&distribution.u_shape - prior.u().shape).sum_axis(Axis(0));
    counts.mapv(|count| count > counts.sum().sqrt().max(1.0))
}

/// Rescales a distribution from the sample size `from` to `to`. An active component keeps its means. An inactive one
/// keeps its allocated counts, so whichever of its u and v has shrunk shrinks further.
fn rescale_to_sample_size(distribution: &MeanField, prior: Prior, from: f64, to: f64) -> MeanField {
    let active = find_active_components(distribution, prior);
    let ratio = to / from;
    let mut distribution = distribution.clone();
    let scale = |shape: f64, prior: f64| prior + (shape - prior).max(0.0) * ratio;
    for (k, &active) in active.iter().enumerate() {
        let u_shrunk = distribution.u_rate[k] / prior.u().rate > distribution.v_rate[k] / prior.v().rate;
        if active {
            distribution.u_shape.column_mut(k).mapv_inplace(|shape| scale(shape, prior.u().shape));
            distribution.v_shape.row_mut(k).mapv_inplace(|shape| scale(shape, prior.v().shape));
        }
        distribution.u_rate[k] *= if active || u_shrunk { ratio } else { 1.0 };
        distribution.v_rate[k] *= if active || !u_shrunk { ratio } else { 1.0 };
    }
    distribution
}
