//! Independent SMC runs on one tempering schedule, and the allocation of the compute budget to its steps.
//!
//! Work is measured in sweeps of one run. A pass takes all runs from the prior to the last exposure.

use super::curve::{FreeEnergyCurve, SMC_RUN_COUNT};
use super::pilot::build_schedule;
use super::population::ParticlePopulation;
use super::precision::Precision;
use super::tempering::TemperingStep;
use crate::random::create_rng;
use crate::sampler::Posterior;
use crate::simd::LANES;
use crate::statistics::ln_mean_exp;
use nmf_core::{Progress, Result};
use rayon::prelude::*;
use statrs::statistics::Statistics;

/// The fraction of the expected work that the trial pass takes.
const TRIAL_WORK_FRACTION: f64 = 0.1;
/// A variance estimated from sixteen runs is noisy, so the final pass gets this multiple of the estimated work.
const WORK_SAFETY_FACTOR: f64 = 1.5;

/// Estimates the free energy at each of the increasing `output_exposures`, and returns the final populations too.
///
/// If the budget allows, a trial pass first measures how much work the target standard error needs.
pub(super) fn run_smc<'a>(
    posterior: &'a Posterior,
    output_exposures: &[f64],
    precision: Precision,
    seed: u64,
    progress: &dyn Progress,
) -> Result<(FreeEnergyCurve, Vec<ParticlePopulation<'a>>)> {
    let mut schedule = build_schedule(posterior, output_exposures, seed, progress)?;
    let sweep_seconds = (SMC_RUN_COUNT * posterior.estimate_sweep_nanoseconds()) as f64 * 1e-9;
    let max_work = precision.budget_seconds() / sweep_seconds;
    let min_work = compute_work(&schedule, &allocate_iterations(&schedule, 0.0));
    let estimate_required_work = |schedule: &[TemperingStep]| {
        let particle_count = (SMC_RUN_COUNT * LANES) as f64;
        compute_thermodynamic_length(schedule).powi(2) / particle_count / precision.std_error().powi(2)
    };

    let mut work = max_work;
    if max_work > 4.0 * min_work {
        let trial_work = TRIAL_WORK_FRACTION * estimate_required_work(&schedule).min(max_work);
        let iterations = allocate_iterations(&schedule, trial_work);
        let (trial, _) = run_pass(posterior, &schedule, &iterations, seed, "trial pass", progress)?;
        let remaining_work = max_work - compute_work(&schedule, &iterations);
        let observed_variance = trial.compute_excess(schedule.len() - 1).error.powi(2);
        let explained_variance = update_variance_coefficients(&mut schedule, &iterations, &trial);
        // Only the trial sets the final pass's length: stopping on the final pass's own error would bias that error.
        let variance_ratio = (observed_variance / explained_variance).max(1.0);
        work = (WORK_SAFETY_FACTOR * estimate_required_work(&schedule) * variance_ratio).min(remaining_work);
    }
    let iterations = allocate_iterations(&schedule, work);
    let (curve, populations) = run_pass(posterior, &schedule, &iterations, seed, "last pass", progress)?;
    let log_evidence_ratios = (schedule.iter().zip(curve.log_evidence_ratios))
        .filter(|(step, _)| output_exposures.contains(&step.end_exposure))
        .map(|(_, log_ratios)| log_ratios)
        .collect();
    Ok((FreeEnergyCurve { log_evidence_ratios }, populations))
}

/// Computes L = Σ √(variance coefficient · iteration cost) over the steps. With work W allocated optimally, a
/// particle's log weight has variance L² / W.
fn compute_thermodynamic_length(schedule: &[TemperingStep]) -> f64 {
    schedule.iter().map(|step| (step.variance_coefficient * step.iteration_cost).sqrt()).sum()
}

/// Returns each step's iterations per stage, at least 1, that minimise the variance for this much `work`
/// (Neyman allocation).
fn allocate_iterations(schedule: &[TemperingStep], work: f64) -> Vec<usize> {
    let work_per_length = work / compute_thermodynamic_length(schedule);
    let allocate = |step: &TemperingStep| {
        let iteration_count = work_per_length * (step.variance_coefficient / step.iteration_cost).sqrt();
        ((iteration_count / step.count_stages() as f64).round() as usize).max(1)
    };
    schedule.iter().map(allocate).collect()
}

/// Computes the work of one run that takes `iterations[i]` iterations per stage in step i.
fn compute_work(schedule: &[TemperingStep], iterations: &[usize]) -> f64 {
    schedule
        .iter()
        .zip(iterations)
        .map(|(step, count)| (step.count_stages() * count) as f64 * step.iteration_cost)
        .sum()
}

/// Re-estimates each step's variance coefficient from the variance between the trial's runs, which reveals slow
/// mixing that the pilot cannot detect. Returns the variance of the free energy if the steps were independent.
fn update_variance_coefficients(
    schedule: &mut [TemperingStep],
    iterations: &[usize],
    trial: &FreeEnergyCurve,
) -> f64 {
    let mut increment_variances = Vec::new();
    let mut previous_log_ratios = [0.0; SMC_RUN_COUNT];
    for &log_ratios in &trial.log_evidence_ratios {
        let increments = log_ratios.iter().zip(previous_log_ratios).map(|(new, old)| new - old);
        increment_variances.push(increments.variance());
        previous_log_ratios = log_ratios;
    }
    let observed: Vec<f64> = (0..schedule.len())
        .map(|index| {
            increment_variances[index] * (LANES * schedule[index].count_stages() * iterations[index]) as f64
        })
        .collect();
    for (index, step) in schedule.iter_mut().enumerate() {
        // Poor mixing in one step raises the variance of the next. Half the pilot's coefficient is the value for
        // independent sweeps, which is a lower bound.
        let next = observed.get(index + 1).unwrap_or(&0.0);
        step.variance_coefficient = observed[index].max(next / 2.0).max(step.variance_coefficient / 2.0);
    }
    increment_variances.iter().sum::<f64>() / SMC_RUN_COUNT as f64
}

/// Takes all runs through the schedule in parallel, and records their evidence estimates after every step.
/// `pass_name` labels both the random streams and the status line.
fn run_pass<'a>(
    posterior: &'a Posterior,
    schedule: &[TemperingStep],
    iterations: &[usize],
    seed: u64,
    pass_name: &str,
    progress: &dyn Progress,
) -> Result<(FreeEnergyCurve, Vec<ParticlePopulation<'a>>)> {
    let mut populations: Vec<_> = (0..SMC_RUN_COUNT)
        .map(|run| ParticlePopulation::from_prior(posterior, 1, create_rng(seed, pass_name, &[run as u64])))
        .collect();
    let mut log_evidence_ratios = Vec::new();
    let total_work = compute_work(schedule, iterations);
    let mut completed_work = 0.0;
    for (step, &iterations_per_stage) in schedule.iter().zip(iterations) {
        progress.status(&|| {
            format!("free energy: {pass_name}, {:.0}% done", 100.0 * completed_work / total_work)
        });
        populations.par_iter_mut().try_for_each(|population| {
            step.advance_population(posterior, population, iterations_per_stage, progress)
        })?;
        log_evidence_ratios.push(std::array::from_fn(|run| ln_mean_exp(&populations[run].log_weights)));
        completed_work += compute_work(std::slice::from_ref(step), &[iterations_per_stage]);
    }
    Ok((FreeEnergyCurve { log_evidence_ratios }, populations))
}
