//! SIMD kernels that update a row's entries one at a time: coordinate descent (HALS), and the other rules where
//! cells are missing or columns are fixed. Each lane holds a different row, so rows are transposed on the way in
//! and out. The notation is that of [`super::rule`].

use super::padded::{PaddedMatrix, padded_len};
use super::ratios::multiply_by_ratios;
use super::rule::{HalfStep, UpdateRule, UpdateStatistics};
use crate::simd::{LANES, Lanes, transpose_lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use nmf_linalg::{GRADIENT_TOLERANCE, NnlsSolver};

/// The vectors of rows that are swept together when they share G, which hides the latency of each sum.
const INTERLEAVED_VECTORS: usize = 4;
/// Sweeps stop once one gains less than this fraction of the first sweep's gain (Gillis and Glineur, 2012).
const MIN_RELATIVE_GAIN: f64 = 0.01;
/// The sweeps that identify most of a row's zeros before the exact solver starts.
const WARM_START_SWEEPS: usize = 30;

/// One entry of each of R × 8 rows.
type LaneColumn<const R: usize> = [[f64; LANES]; R];

/// An entry of G: a scalar that all rows share, or one value for each lane.
trait GramEntry {
    /// Returns the entry as a vector, with a shared scalar repeated in every lane.
    fn to_lanes<S: Simd>(&self, simd: S) -> Lanes<S>;
    fn get_lane(&self, lane: usize) -> f64;
}

impl GramEntry for f64 {
    #[inline(always)]
    fn to_lanes<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::splat(simd, *self)
    }

    fn get_lane(&self, _: usize) -> f64 {
        *self
    }
}

impl GramEntry for [f64; LANES] {
    #[inline(always)]
    fn to_lanes<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load_array_ref(simd, self)
    }

    fn get_lane(&self, lane: usize) -> f64 {
        self[lane]
    }
}

/// The buffers for updating one group of transposed rows.
pub(super) struct RowUpdater {
    rank: usize,
    /// The transposed rows, their numerators and their denominators.
    columns: [PaddedMatrix; 3],
    /// The G of each of eight rows, if cells are missing.
    grams: PaddedMatrix,
    /// 1/G_kk, or 0 where entry k does not affect the error and so keeps its value.
    inverse_diagonal: PaddedMatrix,
    nnls_solver: NnlsSolver,
}

impl RowUpdater {
    pub fn new(rank: usize, has_mask: bool) -> Self {
        Self {
            rank,
            columns: std::array::from_fn(|_| {
                PaddedMatrix::zeros(padded_len(rank) * INTERLEAVED_VECTORS, LANES)
            }),
            grams: PaddedMatrix::zeros(if has_mask { padded_len(rank).pow(2) } else { 0 }, LANES),
            inverse_diagonal: PaddedMatrix::zeros(rank, LANES),
            nnls_solver: NnlsSolver::default(),
        }
    }

    /// Applies the half-step's rule to `rows`, the padded rows of the factor from `first_row` on. `numerators` has
    /// the same layout as `rows`.
    pub fn update_rows(
        &mut self,
        half_step: &HalfStep,
        first_row: usize,
        rows: &mut [f64],
        numerators: &[f64],
    ) -> UpdateStatistics {
        let Self { rank, columns, grams, inverse_diagonal, nnls_solver } = self;
        let rank = *rank;
        let level = Level::new();
        let inverse_diagonal = inverse_diagonal.as_chunks_mut().0;
        let group_rows = if half_step.missing.is_some() { LANES } else { INTERLEAVED_VECTORS * LANES };
        let group_len = group_rows * padded_len(rank);
        let mut total = UpdateStatistics::EMPTY;
        let groups = rows.chunks_mut(group_len).zip(numerators.chunks(group_len));
        for (index, (rows, numerators)) in groups.enumerate() {
            let statistics = if let Some(missing) = &half_step.missing {
                let group_start = first_row + index * LANES;
                let row_range = group_start..group_start + rows.len() / padded_len(rank);
                let grams = grams.as_chunks_mut().0;
                missing.compute_row_grams(row_range, half_step.other_gram, rank, grams);
                let system = GramSystem { gram: &*grams, rank, inverse_diagonal };
                dispatch!(level, simd => {
                    apply_rule::<_, _, 1>(simd, half_step, system, columns, nnls_solver, rows, numerators)
                })
            } else {
                let system = GramSystem { gram: half_step.other_gram, rank, inverse_diagonal };
                dispatch!(level, simd => apply_rule::<_, _, INTERLEAVED_VECTORS>(
                    simd, half_step, system, columns, nnls_solver, rows, numerators
                ))
            };
            total = total.merge(statistics);
        }
        total
    }
}

/// G with padded rows, and the inverses of its diagonal.
struct GramSystem<'a, E> {
    gram: &'a [E],
    rank: usize,
    inverse_diagonal: &'a mut [[f64; LANES]],
}

impl<E: GramEntry> GramSystem<'_, E> {
    #[inline(always)]
    fn get_entry(&self, k: usize, l: usize) -> &E {
        &self.gram[k * padded_len(self.rank) + l]
    }

    /// Multiplies row `k` of G by each factor row f in `lane_rows`, which gives (Gf)_k.
    #[inline(always)]
    fn multiply_row<S: Simd, const R: usize>(
        &self,
        simd: S,
        k: usize,
        lane_rows: &[LaneColumn<R>],
    ) -> [Lanes<S>; R] {
        let mut sums = [Lanes::splat(simd, 0.0); R];
        for (entry, column) in self.gram[k * padded_len(self.rank)..][..self.rank].iter().zip(lane_rows) {
            for r in 0..R {
                sums[r] = column[r].to_lanes(simd).mul_add(entry.to_lanes(simd), sums[r]);
            }
        }
        sums
    }

    /// One pass of coordinate descent over the entries from `fixed_count` on, which returns Σ G_kk Δ_k². Unless
    /// `APPLY` is set, the steps Δ_k are only measured, and a gradient at the level of rounding error counts as
    /// zero.
    #[inline(always)]
    fn sweep<S: Simd, const R: usize, const APPLY: bool>(
        &self,
        simd: S,
        fixed_count: usize,
        lane_rows: &mut [LaneColumn<R>],
        lane_numerators: &[LaneColumn<R>],
    ) -> f64 {
        let zero = Lanes::splat(simd, 0.0);
        let mut gain = zero;
        for k in fixed_count..self.rank {
            let denominators = self.multiply_row(simd, k, lane_rows);
            let mut squares = zero;
            for r in 0..R {
                let old = lane_rows[k][r].to_lanes(simd);
                let numerator = lane_numerators[k][r].to_lanes(simd);
                let mut negative_gradient = numerator - denominators[r];
                if !APPLY {
                    negative_gradient = negative_gradient
                        .abs()
                        .simd_gt(numerator * GRADIENT_TOLERANCE)
                        .select(negative_gradient, zero);
                }
                let new = negative_gradient.mul_add(self.inverse_diagonal[k].to_lanes(simd), old).max(zero);
                squares = (new - old).mul_add(new - old, squares);
                if APPLY {
                    new.store_array(&mut lane_rows[k][r]);
                }
            }
            gain = squares.mul_add(self.get_entry(k, k).to_lanes(simd), gain);
        }
        gain.reduce_sum()
    }

    /// Replaces each of the first `numerators.len()` rows by its exact non-negative least squares (NNLS) solution,
    /// starting from its current value.
    fn solve_rows<const R: usize>(
        &self,
        solver: &mut NnlsSolver,
        lane_rows: &mut [LaneColumn<R>],
        numerators: std::slice::ChunksExact<f64>,
    ) {
        let mut point = Vec::with_capacity(self.rank);
        for (row, numerator) in numerators.enumerate() {
            let (r, lane) = (row / LANES, row % LANES);
            point.clear();
            point.extend(lane_rows[..self.rank].iter().map(|column| column[r][lane]));
            solver.solve(|k, l| self.get_entry(k, l).get_lane(lane), numerator, &mut point);
            lane_rows.iter_mut().zip(&point).for_each(|(column, &entry)| column[r][lane] = entry);
        }
    }
}

/// Applies the half-step's rule to at most R × 8 padded `rows`, with `columns` as working memory.
#[simd]
fn apply_rule<S: Simd, E: GramEntry, const R: usize>(
    simd: S,
    half_step: &HalfStep,
    system: GramSystem<E>,
    columns: &mut [PaddedMatrix; 3],
    nnls_solver: &mut NnlsSolver,
    rows: &mut [f64],
    numerators: &[f64],
) -> UpdateStatistics {
    let &HalfStep { rule, fixed_count, .. } = half_step;
    let rank = system.rank;
    let zero = Lanes::splat(simd, 0.0);
    let [lane_rows, lane_numerators, denominators] = columns
        .each_mut()
        .map(|buffer| &mut buffer.as_chunks_mut::<LANES>().0.as_chunks_mut::<R>().0[..padded_len(rank)]);
    load_transposed(simd, rows, lane_rows);
    load_transposed(simd, numerators, lane_numerators);
    for k in 0..rank {
        let diagonal = system.get_entry(k, k).to_lanes(simd);
        let inverse = diagonal.simd_gt(f64::MIN_POSITIVE).select(Lanes::splat(simd, 1.0) / diagonal, zero);
        inverse.store_array(&mut system.inverse_diagonal[k]);
    }
    let mut statistics = UpdateStatistics::EMPTY;
    match rule {
        UpdateRule::MeasureGain => {
            statistics.gain = system.sweep::<S, R, false>(simd, fixed_count, lane_rows, lane_numerators)
        }
        UpdateRule::Multiplicative { track_ratios } => {
            for (k, column) in denominators.iter_mut().enumerate().take(rank) {
                for (sum, destination) in system.multiply_row(simd, k, lane_rows).into_iter().zip(column) {
                    sum.store_array(destination);
                }
            }
            let [lane_rows, lane_numerators, denominators] = [&mut *lane_rows, lane_numerators, denominators]
                .map(|columns| columns[fixed_count..rank].as_flattened_mut().as_flattened_mut());
            statistics.ratios = multiply_by_ratios(lane_rows, lane_numerators, denominators, track_ratios);
        }
        UpdateRule::CoordinateDescent { .. } | UpdateRule::ExactNnls => {
            let max_sweeps = match rule {
                UpdateRule::CoordinateDescent { max_sweeps } => max_sweeps,
                _ => WARM_START_SWEEPS,
            };
            let mut first_gain = None;
            for _ in 0..max_sweeps {
                let gain = system.sweep::<S, R, true>(simd, fixed_count, lane_rows, lane_numerators);
                if gain <= MIN_RELATIVE_GAIN * *first_gain.get_or_insert(gain) {
                    break;
                }
            }
        }
    }
    if rule == UpdateRule::ExactNnls {
        system.solve_rows(nnls_solver, lane_rows, numerators.chunks_exact(padded_len(rank)));
    }
    if half_step.missing.is_some() {
        let mut weighted_norm = zero;
        for k in 0..rank {
            weighted_norm = system.multiply_row(simd, k, lane_rows)[0]
                .mul_add(lane_rows[k][0].to_lanes(simd), weighted_norm);
        }
        statistics.weighted_norm = weighted_norm.reduce_sum();
    }
    store_transposed(simd, lane_rows, rows);
    statistics
}

/// Transposes padded rows into columns, and fills the lanes past the last row with zeros.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant index loops unroll into registers")]
fn load_transposed<S: Simd, const R: usize>(simd: S, rows: &[f64], columns: &mut [LaneColumn<R>]) {
    if let [only] = columns {
        *only = [[0.0; LANES]; R];
        return only.as_flattened_mut()[..rows.len()].copy_from_slice(rows);
    }
    let vectors = rows.as_chunks::<LANES>().0;
    let vectors_per_row = columns.len() / LANES;
    for (v, columns) in columns.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        for r in 0..R {
            let mut square = [Lanes::splat(simd, 0.0); LANES];
            for (lane, row) in square.iter_mut().enumerate() {
                *row = vectors
                    .get((r * LANES + lane) * vectors_per_row + v)
                    .unwrap_or(&[0.0; LANES])
                    .to_lanes(simd);
            }
            let square = transpose_lanes(square);
            for k in 0..LANES {
                square[k].store_array(&mut columns[k][r]);
            }
        }
    }
}

/// The inverse of [`load_transposed`].
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant index loops unroll into registers")]
fn store_transposed<S: Simd, const R: usize>(simd: S, columns: &[LaneColumn<R>], rows: &mut [f64]) {
    if let [only] = columns {
        return rows.copy_from_slice(&only.as_flattened()[..rows.len()]);
    }
    let vectors = rows.as_chunks_mut::<LANES>().0;
    let vectors_per_row = columns.len() / LANES;
    for (v, columns) in columns.as_chunks::<LANES>().0.iter().enumerate() {
        for r in 0..R {
            let mut square = [Lanes::splat(simd, 0.0); LANES];
            for k in 0..LANES {
                square[k] = columns[k][r].to_lanes(simd);
            }
            for (lane, row) in transpose_lanes(square).into_iter().enumerate() {
                if let Some(destination) = vectors.get_mut((r * LANES + lane) * vectors_per_row + v) {
                    row.store_array(destination);
                }
            }
        }
    }
}
