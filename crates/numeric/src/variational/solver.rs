//! The mean-field iteration (Cemgil 2009), the free energy, and descent to a local minimum.

use super::Problem;
use super::counts::{CountBuffers, sum_product};
use super::factor::{GammaFactor, MeanKind, ShapeUpdate};
use super::layout::FactorTable;
use crate::factors::Factors;
use crate::prior::Gamma;
use nmf_core::{Progress, Result};

/// The iterations in a *round*, between two evaluations of the free energy. An evaluation costs about two.
pub const CHECK_INTERVAL: usize = 8;
/// A trial is abandoned if this many rounds at its current rate would not reach the excess that it has to beat.
const EXTRAPOLATION_HORIZON: f64 = 30.0;
/// The tolerance is relative to the excess, capped at this value per variable.
const MAX_EXCESS_PER_VARIABLE: f64 = 30.0;

/// q(U) q(V), in the order (shorter axis, longer axis), with its last evaluated excess free energy.
#[derive(Clone)]
pub struct VariationalState {
    pub factors: [GammaFactor; 2],
    pub excess: f64,
}

/// The stopping rules of a descent.
#[derive(Clone, Copy)]
pub struct DescentCriteria {
    /// A descent has converged when a round lowers the excess by less than this fraction.
    pub tolerance: f64,
    pub max_iterations: usize,
    /// The excess that a trial has to beat.
    pub excess_to_beat: f64,
}

/// The working memory of one run.
pub struct MeanFieldOptimizer<'a> {
    pub problem: &'a Problem,
    /// The run fits this multiple of both X and n.
    pub data_fraction: f64,
    /// The means in proportion to which the counts are allocated.
    pub weights: [FactorTable; 2],
    /// The sufficient statistics of the last E-step.
    pub sums: [FactorTable; 2],
    /// The number of passes over the data so far.
    pub iterations: usize,
    priors: [Gamma; 2],
    /// Geometric means minimise the free energy, and arithmetic means maximise the likelihood.
    objective_mean_kind: MeanKind,
    /// The kind of mean that `weights` holds.
    loaded_mean_kind: MeanKind,
    /// The last allocated counts, for momentum.
    previous_allocated: [FactorTable; 2],
    short_means: FactorTable,
    buffers: CountBuffers,
}

impl<'a> MeanFieldOptimizer<'a> {
    pub fn new(problem: &'a Problem, rank: usize) -> Self {
        let tables =
            || problem.counts.axis_lengths.map(|row_count| FactorTable::filled(row_count, rank, 0.0));
        Self {
            problem,
            data_fraction: problem.cell_weight,
            weights: tables(),
            sums: tables(),
            iterations: 0,
            priors: problem.priors,
            objective_mean_kind: MeanKind::Geometric,
            loaded_mean_kind: MeanKind::Arithmetic,
            previous_allocated: tables(),
            short_means: FactorTable::filled(problem.counts.axis_lengths[0], rank, 0.0),
            buffers: CountBuffers::default(),
        }
    }

    /// Switches to maximum likelihood: iterations become EM steps, and the excess is the divergence alone.
    pub fn drop_prior(&mut self) {
        self.priors = self.priors.map(|prior| Gamma { shape: 1e-9, rate: prior.rate * 1e-9 });
        self.objective_mean_kind = MeanKind::Arithmetic;
    }

    pub fn rank(&self) -> usize {
        self.weights[0].rank
    }

    /// The effective sample size: n times `data_fraction`.
    pub fn exposure(&self) -> f64 {
        self.problem.n * self.data_fraction
    }

    /// Sets `weights` to the geometric or arithmetic means of `state`, by `mean_kind`.
    pub fn load_means(&mut self, state: &VariationalState, mean_kind: MeanKind) {
        self.loaded_mean_kind = mean_kind;
        for (factor, weights) in state.factors.iter().zip(&mut self.weights) {
            factor.compute_means(mean_kind, weights);
        }
    }

    /// The E-step: fills `sums`, whose products with `weights` are the counts allocated to each entry.
    pub fn accumulate_statistics(&mut self) {
        self.problem.counts.accumulate_statistics(&self.weights, &mut self.sums, &mut self.buffers);
    }

    /// Allocates the counts by the current `weights`, and sets `state` to the optimal distributions for that
    /// allocation. `momentum` is as in `ShapeUpdate`. It counts as one iteration, and does not update `state.excess`.
    pub fn update_posterior(&mut self, state: &mut VariationalState, momentum: Option<f64>) {
        let heterogeneous = self.problem.heterogeneous.as_ref();
        if let Some(heterogeneous) = heterogeneous {
            for (axis, weights) in self.weights.iter_mut().enumerate() {
                heterogeneous.write_fixed_components(axis, weights, |shape, rate| shape / rate);
            }
        }
        self.accumulate_statistics();
        self.iterations += 1;
        let n = self.exposure();
        let Self { priors, data_fraction, ref mut weights, ref mut sums, ref mut previous_allocated, .. } =
            *self;
        let mut update_shapes = |axis: usize,
                                 state: &mut VariationalState,
                                 weights: &[FactorTable; 2],
                                 sums: &[FactorTable; 2]| {
            let update = ShapeUpdate { prior_shape: priors[axis].shape, data_fraction, momentum };
            state.factors[axis].update_shapes(
                update,
                &weights[axis],
                &sums[axis],
                &mut previous_allocated[axis],
            )
        };
        let Some(heterogeneous) = heterogeneous else {
            let allocated = [0, 1].map(|axis| update_shapes(axis, state, weights, sums));
            return self.solve_rates(state, &allocated);
        };
        // Rates depend on the other factor's means: the longer axis uses the old ones, and the shorter the new.
        update_shapes(1, state, weights, sums);
        let old_means = if self.loaded_mean_kind == MeanKind::Arithmetic {
            &weights[0]
        } else {
            state.factors[0].compute_means(MeanKind::Arithmetic, &mut self.short_means);
            &self.short_means
        };
        heterogeneous.compute_exposures(1, old_means, &mut sums[1]);
        update_shapes(0, state, weights, sums);
        for axis in [1, 0] {
            heterogeneous.set_rates(axis, &mut state.factors[axis], priors[axis], &sums[axis], n);
            state.factors[axis].compute_means(MeanKind::Arithmetic, &mut weights[axis]);
            if axis == 1 {
                heterogeneous.compute_exposures(0, &weights[1], &mut sums[0]);
            }
        }
        heterogeneous.balance_scales(&mut state.factors, priors, weights);
    }

    /// Sets both factors' rates to their joint optimum, given each component's `allocated` count.
    fn solve_rates(&self, state: &mut VariationalState, allocated: &[Vec<f64>; 2]) {
        let priors = self.priors;
        // The rates satisfy β_U = θ_U + n A_V/β_V and the same with U and V exchanged, where A is the sum of a
        // component's shapes. With a and b the sums of its prior shapes, A_U − A_V = a − b. So x = θ_V β_U solves
        // x² − (c − n(a − b)) x − c n A_U = 0, where c = θ_U θ_V.
        let n = self.exposure();
        let c = priors[0].rate * priors[1].rate;
        let prior_counts =
            [0, 1].map(|axis| self.problem.counts.axis_lengths[axis] as f64 * priors[axis].shape);
        for axis in 0..2 {
            let half = (c - n * (prior_counts[axis] - prior_counts[1 - axis])) / 2.0;
            for (rate, count) in state.factors[axis].rates.iter_mut().zip(&allocated[axis]) {
                let product = c * n * (prior_counts[axis] + count);
                let root = (half * half + product).sqrt();
                // Each form of the positive solution avoids cancellation for its sign of `half`.
                let x = if half >= 0.0 { half + root } else { product / (root - half) };
                *rate = x / priors[1 - axis].rate;
            }
        }
    }

    /// One plain iteration, without momentum. It cannot increase the free energy.
    pub fn run_step(&mut self, state: &mut VariationalState) {
        self.load_means(state, self.objective_mean_kind);
        self.update_posterior(state, None);
    }

    /// One iteration with Nesterov's momentum t/(t + 3) for each t in `momentum_ages`.
    pub fn run_momentum_steps(
        &mut self,
        state: &mut VariationalState,
        mean_kind: MeanKind,
        momentum_ages: std::ops::Range<usize>,
    ) {
        for momentum_age in momentum_ages {
            self.load_means(state, mean_kind);
            self.update_posterior(state, Some(momentum_age as f64 / (momentum_age as f64 + 3.0)));
        }
    }

    /// Runs exactly `iterations` plain iterations, and updates `state.excess`.
    pub fn run_steps_and_evaluate(&mut self, state: &mut VariationalState, iterations: usize) {
        (0..iterations).for_each(|_| self.run_step(state));
        self.evaluate_excess(state);
    }

    /// Half the weighted Poisson deviance of X, at the `mean_kind` means of `state`. In a heterogeneous model, the term
    /// for the cells' expected counts always uses the arithmetic means. It overwrites `weights`, and may overwrite
    /// `sums`.
    pub fn compute_divergence(&mut self, state: &VariationalState, mean_kind: MeanKind) -> f64 {
        self.load_means(state, mean_kind);
        let Problem { counts, n, heterogeneous, .. } = self.problem;
        let divergence = counts.compute_divergence(&self.weights, *n, &mut self.buffers);
        let Some(heterogeneous) = heterogeneous else { return self.data_fraction * divergence };
        let unweighted = sum_product(&self.weights[0], &self.weights[1]);
        self.load_means(state, MeanKind::Arithmetic);
        heterogeneous.compute_exposures(0, &self.weights[1], &mut self.sums[0]);
        let entries = self.weights[0].values().zip(self.sums[0].values());
        let expected: f64 = entries.map(|(mean, exposure)| mean * exposure).sum();
        self.data_fraction * (divergence + n * (expected - unweighted) - heterogeneous.ln_weights)
    }

    /// Sets `state.excess`: the divergence of X from the geometric means, plus the variational penalty. After
    /// `drop_prior` it is the divergence from the arithmetic means alone.
    pub fn evaluate_excess(&mut self, state: &mut VariationalState) {
        let divergence = self.compute_divergence(state, self.objective_mean_kind);
        state.excess = divergence + self.compute_penalty(state);
    }

    /// The sum of two non-negative terms: the expected counts that the arithmetic means add to the geometric ones, and
    /// the Kullback–Leibler divergence from the prior. A heterogeneous model has the first in its divergence instead.
    /// It is 0 after `drop_prior`.
    fn compute_penalty(&self, state: &VariationalState) -> f64 {
        if self.objective_mean_kind == MeanKind::Arithmetic {
            return 0.0;
        }
        if let Some(heterogeneous) = &self.problem.heterogeneous {
            let divergence = |axis: usize| {
                heterogeneous.compute_prior_divergence(axis, &state.factors[axis], self.priors[axis])
            };
            return (0..2).map(divergence).sum();
        }
        let [short, long] = [0, 1].map(|axis| {
            let GammaFactor { shapes, rates, .. } = &state.factors[axis];
            GammaFactor::summarize_components(shapes, rates, self.priors[axis])
        });
        let components = short.iter().zip(&long).map(|(u, v)| {
            let mean_gap = u.mean * v.mean_gap + u.mean_gap * (v.mean - v.mean_gap);
            self.exposure() * mean_gap + u.prior_divergence + v.prior_divergence
        });
        components.sum()
    }

    /// The norm of the natural gradient, which is zero exactly at a stationary point: the root mean square of a
    /// plain iteration's changes to the entries, in units of their standard deviations.
    pub fn compute_natural_gradient_norm(&mut self, state: &VariationalState) -> f64 {
        let mut next = state.clone();
        self.run_step(&mut next);
        let squared_change = |(old, new): (&GammaFactor, &GammaFactor)| {
            let shapes = old.shapes.values().zip(new.shapes.values());
            shapes.map(|(old, new)| (new - old).powi(2) / new.max(old)).sum::<f64>()
        };
        let squares: f64 = state.factors.iter().zip(&next.factors).map(squared_change).sum();
        (squares / self.problem.variable_count(self.rank()) as f64).sqrt()
    }

    /// The decrease in free energy below which a round counts as stalled.
    pub fn negligible_gain(&self, state: &VariationalState, tolerance: f64) -> f64 {
        let max_excess = MAX_EXCESS_PER_VARIABLE * self.problem.variable_count(self.rank()) as f64;
        tolerance * state.excess.abs().min(max_excess)
    }

    /// Lowers the free energy of `state` until it stalls, `criteria.max_iterations` is reached, or its current rate of
    /// decrease would not reach `criteria.excess_to_beat` within `EXTRAPOLATION_HORIZON` rounds.
    pub fn descend(
        &mut self,
        state: &mut VariationalState,
        criteria: DescentCriteria,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut descent = MomentumDescent::new(self, state);
        for _ in 0..criteria.max_iterations.div_ceil(CHECK_INTERVAL) {
            progress.check_cancelled()?;
            let gain = descent.run_round(self, state, criteria.tolerance);
            let falls_short =
                |gain: f64| state.excess - EXTRAPOLATION_HORIZON * gain > criteria.excess_to_beat;
            if descent.has_stalled() || gain.is_some_and(falls_short) {
                break;
            }
        }
        Ok(())
    }
}

/// Accelerated descent with adaptive restart: a round that increases the free energy is undone, and resets the
/// momentum.
pub struct MomentumDescent {
    trial: VariationalState,
    /// The iterations since the momentum was last reset.
    momentum_age: usize,
    /// The number of consecutive rounds with a negligible gain.
    stalled_rounds: usize,
    /// Whether the next round is plain, because even fresh momentum overshot.
    skips_momentum: bool,
}

impl MomentumDescent {
    /// Starts a descent from `state`, and updates `state.excess`.
    pub fn new(optimizer: &mut MeanFieldOptimizer, state: &mut VariationalState) -> Self {
        optimizer.evaluate_excess(state);
        Self { trial: state.clone(), momentum_age: 0, stalled_rounds: 0, skips_momentum: false }
    }

    /// Runs `CHECK_INTERVAL` iterations, and keeps the result in `state` only if the free energy fell. Returns the
    /// decrease; `None` if the momentum overshot, which says nothing about convergence.
    pub fn run_round(
        &mut self,
        optimizer: &mut MeanFieldOptimizer,
        state: &mut VariationalState,
        tolerance: f64,
    ) -> Option<f64> {
        if self.skips_momentum {
            (0..CHECK_INTERVAL).for_each(|_| optimizer.run_step(&mut self.trial));
        } else {
            optimizer.run_momentum_steps(
                &mut self.trial,
                optimizer.objective_mean_kind,
                self.momentum_age..self.momentum_age + CHECK_INTERVAL,
            );
        }
        optimizer.evaluate_excess(&mut self.trial);
        let gain = state.excess - self.trial.excess;
        if gain > 0.0 {
            state.copy_from(&self.trial);
            self.momentum_age = if self.skips_momentum { 0 } else { self.momentum_age + CHECK_INTERVAL };
            self.skips_momentum = false;
        } else {
            self.trial.copy_from(state);
            if !self.skips_momentum {
                self.skips_momentum = self.momentum_age == 0;
                self.momentum_age = 0;
                return None;
            }
        }
        self.stalled_rounds =
            if gain > optimizer.negligible_gain(state, tolerance) { 0 } else { self.stalled_rounds + 1 };
        Some(gain)
    }

    /// Whether two rounds in a row had a negligible gain, not counting rounds in which the momentum overshot.
    pub fn has_stalled(&self) -> bool {
        self.stalled_rounds >= 2
    }
}

impl VariationalState {
    pub fn from_prior(problem: &Problem, rank: usize) -> Self {
        let factor = |axis: usize| {
            GammaFactor::from_prior(problem.counts.axis_lengths[axis], rank, problem.priors[axis])
        };
        Self { factors: [factor(0), factor(1)], excess: f64::INFINITY }
    }

    /// The posterior means of U and V.
    pub fn compute_means(&self, problem: &Problem) -> Factors {
        let [u, v] = problem.counts.orient(self.factors.each_ref()).map(|factor| {
            let mut means = factor.shapes.clone();
            factor.compute_means(MeanKind::Arithmetic, &mut means);
            means.to_array()
        });
        Factors { u, v: v.t().as_standard_layout().into_owned() }
    }

    /// Overwrites this state with `other`, without allocating. Both must have the same dimensions, and both or neither
    /// must have `scales`.
    fn copy_from(&mut self, other: &Self) {
        for (destination, other) in self.factors.iter_mut().zip(&other.factors) {
            destination.shapes.blocks.copy_from_slice(&other.shapes.blocks);
            destination.rates.copy_from_slice(&other.rates);
            for (destination, other) in destination.scales.iter_mut().zip(&other.scales) {
                destination.blocks.copy_from_slice(&other.blocks);
            }
        }
        self.excess = other.excess;
    }
}
