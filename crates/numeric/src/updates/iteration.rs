//! One iteration of multiplicative updates or of coordinate descent, and the error after it. W and H are the
//! factors U and V.
//!
//! The *long* factor belongs to the longer axis of X, and the *short* factor to the other. An iteration reads X
//! once: each block of rows updates its rows of the long factor, and adds to the short factor's numerator while
//! the block is still in the cache.

use super::extrapolation::{Extrapolation, extrapolate};
use super::half_step::{HalfStepWorker, STRIP_ROWS, combine_workers};
use super::layout::for_each_parallel;
use super::masked_gram::MissingCells;
use super::padded::{PaddedMatrix, dot, padded_len, sum_into};
use super::products::RowBlock;
use super::rule::{HalfStep, UpdateRule, UpdateStatistics};
use super::{Factors, LeastSquares, UpdateRatios, residual};
use nmf_core::{Result, require};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Below this fraction of ‖X‖², the error computed from inner products has lost too many digits to cancellation.
const CANCELLATION_THRESHOLD: f64 = 1e-8;
/// The ratio of squared norms at which a component's two vectors are rebalanced, long before either overflows.
const MAX_SCALE_IMBALANCE: f64 = 1e40;

/// The outcome of one multiplicative step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpdateStep {
    /// ‖X − WH‖² after the step.
    pub error: f64,
    /// The extreme ratios of W's update.
    pub ratios: UpdateRatios,
}

/// W or Hᵀ, with its Gram matrix.
pub(super) struct FactorWithGram {
    pub factor: PaddedMatrix,
    pub gram: PaddedMatrix,
    /// The number of leading columns that are fixed.
    fixed_count: usize,
}

impl FactorWithGram {
    fn new(factor: PaddedMatrix, rank: usize, fixed_count: usize) -> Self {
        let mut result = Self { factor, gram: PaddedMatrix::zeros(padded_len(rank), rank), fixed_count };
        result.recompute_gram(rank);
        result
    }

    fn recompute_gram(&mut self, rank: usize) {
        self.gram.fill(0.0);
        self.factor
            .chunks(STRIP_ROWS * padded_len(rank))
            .for_each(|strip| RowBlock::add_gram(strip, rank, &mut self.gram));
    }
}

/// The consecutive rows of the long factor that one thread updates.
struct RowPartition {
    blocks: Range<usize>,
    /// These rows' contribution to the short factor's numerator.
    sums: PaddedMatrix,
    worker: HalfStepWorker,
}

/// The factors and working memory of a run, which can be advanced one step at a time.
pub struct Updates<'a> {
    problem: &'a LeastSquares<'a>,
    rank: usize,
    pub(super) long: FactorWithGram,
    pub(super) short: FactorWithGram,
    partitions: Vec<RowPartition>,
    short_workers: Vec<HalfStepWorker>,
    /// Whether the partitions' sums belong to the current long factor.
    sums_are_current: bool,
    /// The weight of a missing cell, which counts as a zero, relative to an observed one.
    missing_weight: f64,
    /// Σ weight · (WH)² over all cells after the last half-step, if cells are missing.
    weighted_norm: f64,
    /// The last computed squared error over the observed cells.
    error: f64,
    /// Σ (WH)² over the missing cells at that time.
    missing_norm: f64,
}

impl<'a> Updates<'a> {
    /// Rejects initial factors of the wrong shape, or with a negative or non-finite entry.
    pub fn new(problem: &'a LeastSquares<'a>, start: &Factors) -> Result<Self> {
        problem.check_factors(start)?;
        Ok(Self::new_unchecked(problem, start))
    }

    /// As `new`, without validating the initial factors `start`.
    pub(super) fn new_unchecked(problem: &'a LeastSquares<'a>, start: &Factors) -> Self {
        let layout = &problem.layout;
        let rank = start.rank();
        let u = FactorWithGram::new(PaddedMatrix::from_view(start.u.view()), rank, problem.fixed_count());
        let v = FactorWithGram::new(PaddedMatrix::from_view(start.v.t()), rank, 0);
        let (long, short) = layout.orient((u, v));
        let (_, short_len) = layout.tall_shape();
        let worker = |row_count| HalfStepWorker::new(row_count, rank, problem.masks.is_some());
        let partition = |blocks: Range<usize>| RowPartition {
            sums: PaddedMatrix::zeros(short_len, rank),
            worker: worker(layout.max_block_rows(blocks.clone())),
            blocks,
        };
        let partitions: Vec<RowPartition> =
            layout.partition_blocks(rank).into_iter().map(partition).collect();
        let worker_count = short_len.div_ceil(short_len.div_ceil(partitions.len()).max(STRIP_ROWS));
        Self {
            problem,
            rank,
            long,
            short,
            partitions,
            short_workers: (0..worker_count).map(|_| worker(STRIP_ROWS)).collect(),
            sums_are_current: false,
            missing_weight: problem.compute_missing_weight(rank, f64::INFINITY),
            weighted_norm: 0.0,
            error: f64::INFINITY,
            missing_norm: 0.0,
        }
    }

    /// One multiplicative update of W and then H, with the error and the extremes of W's ratios.
    pub fn step(&mut self) -> Result<UpdateStep> {
        let ratios = self.update_u(UpdateRule::Multiplicative { track_ratios: true }).ratios;
        self.update_v(UpdateRule::Multiplicative { track_ratios: false });
        Ok(UpdateStep { error: self.compute_error()?, ratios })
    }

    /// As [`step`](Self::step), without computing the error or the ratios.
    pub fn advance(&mut self) {
        self.update_u(UpdateRule::Multiplicative { track_ratios: false });
        self.update_v(UpdateRule::Multiplicative { track_ratios: false });
    }

    /// One iteration of coordinate descent with extrapolation, which also adapts `extrapolation`. Returns the
    /// squared error.
    pub(super) fn run_hals_iteration(&mut self, extrapolation: &mut Extrapolation) -> Result<f64> {
        let beta = extrapolation.beta;
        let [previous_long, previous_short] = &mut extrapolation.previous;
        let is_first = previous_long.is_empty();
        previous_long.resize(self.long.factor.len(), 0.0);
        if extrapolation.is_enabled {
            extrapolate(&mut self.short.factor, previous_short, beta);
            self.short.recompute_gram(self.rank);
        } else {
            self.short.factor.clone_into(previous_short);
        }
        let (long, short) = self.problem.layout.tall_shape();
        let rule = |rows| UpdateRule::CoordinateDescent {
            max_sweeps: self.problem.choose_sweep_count(rows, self.rank),
        };
        let [long_rule, short_rule] = [long, short].map(rule);
        self.update_long(long_rule, previous_long, if is_first { 0.0 } else { beta });
        self.update_short(short_rule);
        // Both objectives use the weight that this iteration minimised under.
        let missing_weight = self.missing_weight;
        let previous_objective = self.error + missing_weight * self.missing_norm;
        let error = self.compute_error()?;
        extrapolation.adapt_beta(error + missing_weight * self.missing_norm <= previous_objective);
        extrapolation.is_enabled &= !is_first;
        Ok(error)
    }

    /// Σ G_kk Δ_k² over both factors, where G is the other factor's Gram matrix and Δ_k is the optimal step of one
    /// entry alone. It is 0 exactly at a stationary point. Moving one factor by Δ/rank lowers the error by at least
    /// that factor's sum divided by the rank.
    pub(super) fn measure_coordinate_gain(&mut self) -> f64 {
        self.update_u(UpdateRule::MeasureGain).gain + self.update_v(UpdateRule::MeasureGain).gain
    }

    /// Whether the squared norms of some free component's two vectors are non-zero and differ by a factor above
    /// `MAX_SCALE_IMBALANCE`. The error does not depend on that ratio.
    pub(super) fn has_scale_imbalance(&self) -> bool {
        let [long, short] = [self.long.gram.view(), self.short.gram.view()];
        let squares = long.diag().into_iter().zip(short.diag()).skip(self.problem.fixed_count());
        squares
            .map(|(a, b)| (a.min(*b), a.max(*b)))
            .any(|(low, high)| low > 0.0 && high > MAX_SCALE_IMBALANCE * low)
    }

    /// Applies `rule` to W. It does nothing if every column of W is fixed.
    fn update_u(&mut self, rule: UpdateRule) -> UpdateStatistics {
        match self.problem.layout.is_transposed {
            _ if self.problem.fixed_count() == self.rank => UpdateStatistics::EMPTY,
            true => self.update_short(rule),
            false => self.update_long(rule, &mut [], 0.0),
        }
    }

    /// Applies `rule` to H.
    pub(super) fn update_v(&mut self, rule: UpdateRule) -> UpdateStatistics {
        if self.problem.layout.is_transposed {
            self.update_long(rule, &mut [], 0.0)
        } else {
            self.update_short(rule)
        }
    }

    /// Updates the long factor, and accumulates the short factor's numerator in the same pass over X.
    /// Unless `previous` is empty, the factor is then extrapolated from it by `beta`.
    fn update_long(&mut self, rule: UpdateRule, mut previous: &mut [f64], beta: f64) -> UpdateStatistics {
        let layout = &self.problem.layout;
        let rank = self.rank;
        let short = &self.short;
        let missing =
            |(mask, _): &'a (_, _)| MissingCells { mask, other: &short.factor, weight: self.missing_weight };
        let missing = self.problem.masks.as_ref().map(missing);
        let half_step =
            HalfStep { rule, fixed_count: self.long.fixed_count, other_gram: &short.gram, missing };
        let mut rest = &mut *self.long.factor;
        let mut tasks = Vec::with_capacity(self.partitions.len());
        for partition in &mut self.partitions {
            let range = ..layout.row_range(partition.blocks.clone()).len() * padded_len(rank);
            let factor = rest.split_off_mut(range).expect("the partition's rows");
            tasks.push((partition, factor, previous.split_off_mut(range).unwrap_or_default()));
        }
        for_each_parallel(&mut tasks, |(RowPartition { blocks, sums, worker }, factor, previous)| {
            worker.reset();
            sums.fill(0.0);
            let first_row = layout.row_range(blocks.clone()).start;
            for (block, span) in layout.iter_blocks(blocks.clone(), rank) {
                block.multiply(&short.factor, rank, &mut worker.numerator);
                let previous = previous.get_mut(span.clone()).unwrap_or_default();
                worker.update_rows(
                    &half_step,
                    first_row + span.start / padded_len(rank),
                    &mut factor[span.clone()],
                    |offset, strip| {
                        extrapolate(strip, previous.get_mut(offset..).unwrap_or_default(), beta);
                    },
                );
                block.add_transposed_product(&factor[span], rank, sums);
            }
        });
        let statistics =
            combine_workers(self.partitions.iter().map(|partition| &partition.worker), &mut self.long.gram);
        self.sums_are_current = true;
        self.weighted_norm = statistics.weighted_norm;
        statistics
    }

    /// Updates the short factor from the partitions' sums, which it first computes if they are not current.
    fn update_short(&mut self, rule: UpdateRule) -> UpdateStatistics {
        let layout = &self.problem.layout;
        let rank = self.rank;
        let long = &self.long;
        let width = padded_len(rank);
        if !std::mem::replace(&mut self.sums_are_current, true) {
            for_each_parallel(&mut self.partitions, |RowPartition { blocks, sums, .. }| {
                let factor = &long.factor[layout.row_range(blocks.clone()).start * width..];
                for (block, span) in layout.iter_blocks(blocks.clone(), rank) {
                    block.add_transposed_product(&factor[span], rank, sums);
                }
            });
        }
        let missing =
            |(_, mask): &'a (_, _)| MissingCells { mask, other: &long.factor, weight: self.missing_weight };
        let missing = self.problem.masks.as_ref().map(missing);
        let half_step =
            HalfStep { rule, fixed_count: self.short.fixed_count, other_gram: &long.gram, missing };
        let rows_per_worker = layout.tall_shape().1.div_ceil(self.short_workers.len());
        let worker_rows = self.short.factor.chunks_mut(rows_per_worker * width);
        let mut tasks = Vec::from_iter(worker_rows.zip(&mut self.short_workers).enumerate());
        for_each_parallel(&mut tasks, |(index, (factor, worker))| {
            worker.reset();
            for (first_row, strip) in
                (*index * rows_per_worker..).step_by(STRIP_ROWS).zip(factor.chunks_mut(STRIP_ROWS * width))
            {
                let terms = self.partitions.iter().map(|partition| &partition.sums[first_row * width..]);
                sum_into(&mut worker.numerator[..strip.len()], terms);
                worker.update_rows(&half_step, first_row, strip, |_, _| ());
            }
        });
        let statistics = combine_workers(self.short_workers.iter(), &mut self.short.gram);
        self.weighted_norm = statistics.weighted_norm;
        statistics
    }

    /// Computes and stores the squared error ‖X‖² − 2⟨WᵀX, H⟩ + ‖WH‖² over the observed cells: from the products of
    /// the last half-step, or from the residuals if those products cancel. It also adapts the weight of missing
    /// cells to the result. Fails if the result overflows.
    pub(super) fn compute_error(&mut self) -> Result<f64> {
        let problem = self.problem;
        let cross_term: f64 =
            self.partitions.iter().map(|partition| dot(&partition.sums, &self.short.factor)).sum();
        let product_norm = dot(&self.long.gram, &self.short.gram);
        let missing_norm = if problem.masks.is_some() {
            (product_norm - self.weighted_norm) / (1.0 - self.missing_weight)
        } else {
            0.0
        };
        let mut error = problem.squared_norm() - 2.0 * cross_term + (product_norm - missing_norm);
        require!(
            error.is_finite(),
            Data,
            "the squared error overflowed to {error}; the initial factors must be closer to the matrix in scale"
        );
        if error < CANCELLATION_THRESHOLD * problem.squared_norm().max(product_norm) {
            error = residual::sum_squared_residuals(
                problem,
                &self.long.factor,
                &self.short.factor,
                &self.short.gram,
            );
        }
        self.error = error;
        self.missing_norm = missing_norm;
        self.missing_weight = problem.compute_missing_weight(self.rank, error);
        Ok(error)
    }

    /// A copy of the current W and H.
    pub fn to_factors(&self) -> Factors {
        let (w, h) = self.problem.layout.orient((self.long.factor.view(), self.short.factor.view()));
        Factors { u: w.as_standard_layout().into_owned(), v: h.t().as_standard_layout().into_owned() }
    }

    /// Calls `steps`, inside the thread pool if the problem is large, so that its threads stay awake between steps.
    pub fn run_in_pool<T: Send>(&mut self, steps: impl FnOnce(&mut Self) -> T + Send) -> T {
        if self.partitions.len() > 1 { rayon::scope(|_| steps(self)) } else { steps(self) }
    }
}
