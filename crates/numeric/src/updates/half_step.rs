//! Applies a half-step to the rows of a factor, strip by strip, and accumulates the factor's Gram matrix.

use super::coordinate_descent::RowUpdater;
use super::padded::{PaddedMatrix, padded_len, sum_into};
use super::products::RowBlock;
use super::ratios::multiply_by_ratios;
use super::rule::{HalfStep, UpdateRule, UpdateStatistics};

/// The rows of a factor that are updated together, which fit in the L1 cache.
pub(super) const STRIP_ROWS: usize = 64;

/// One thread's buffers and partial results for updating rows of the factor F.
pub(super) struct HalfStepWorker {
    rank: usize,
    /// The numerators of the rows to be updated, which the caller fills.
    pub numerator: PaddedMatrix,
    denominator: PaddedMatrix,
    row_updater: RowUpdater,
    /// FᵀF over the rows updated since the last reset.
    pub gram: PaddedMatrix,
    statistics: UpdateStatistics,
}

impl HalfStepWorker {
    /// A worker for at most `row_count` rows at a time.
    pub fn new(row_count: usize, rank: usize, has_mask: bool) -> Self {
        Self {
            rank,
            numerator: PaddedMatrix::zeros(row_count, rank),
            denominator: PaddedMatrix::zeros(STRIP_ROWS, rank),
            row_updater: RowUpdater::new(rank, has_mask),
            gram: PaddedMatrix::zeros(padded_len(rank), rank),
            statistics: UpdateStatistics::EMPTY,
        }
    }

    /// Clears the partial results before a half-step.
    pub fn reset(&mut self) {
        self.gram.fill(0.0);
        self.statistics = UpdateStatistics::EMPTY;
    }

    /// Updates `factor`, which holds the rows from `first_row` on, from `self.numerator`, and adds them to
    /// `self.gram`. `postprocess_strip` gets each updated strip and its offset in `factor`, and may change it
    /// before it enters the Gram matrix.
    pub fn update_rows(
        &mut self,
        half_step: &HalfStep,
        first_row: usize,
        factor: &mut [f64],
        mut postprocess_strip: impl FnMut(usize, &mut [f64]),
    ) {
        let rank = self.rank;
        let strip_len = self.denominator.len();
        let is_unrestricted = half_step.fixed_count == 0 && half_step.missing.is_none();
        let strips = factor.chunks_mut(strip_len).zip(self.numerator.chunks(strip_len));
        for (index, (strip, numerator)) in strips.enumerate() {
            let statistics = match half_step.rule {
                // All entries are updated at once with one G, so the rows need no transposition.
                UpdateRule::Multiplicative { track_ratios } if is_unrestricted => {
                    let block = RowBlock::from_factor(strip, rank);
                    block.multiply(half_step.other_gram, rank, &mut self.denominator);
                    let ratios = multiply_by_ratios(strip, numerator, &self.denominator, track_ratios);
                    UpdateStatistics { ratios, ..UpdateStatistics::EMPTY }
                }
                _ => {
                    let strip_start = first_row + index * STRIP_ROWS;
                    self.row_updater.update_rows(half_step, strip_start, strip, &numerator[..strip.len()])
                }
            };
            self.statistics = self.statistics.merge(statistics);
            postprocess_strip(index * strip_len, strip);
            RowBlock::add_gram(strip, rank, &mut self.gram);
        }
    }
}

/// Sets `gram` to the sum of the workers' Gram matrices, and returns their merged statistics.
pub(super) fn combine_workers<'a>(
    workers: impl Iterator<Item = &'a HalfStepWorker> + Clone,
    gram: &mut PaddedMatrix,
) -> UpdateStatistics {
    sum_into(gram, workers.clone().map(|worker| &*worker.gram));
    workers.fold(UpdateStatistics::EMPTY, |total, worker| total.merge(worker.statistics))
}
