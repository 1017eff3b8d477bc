//! Per-row Gram matrices for data with missing cells.
//!
//! Missing cells hold zero, so the numerators need no change, but each row has its own Gram matrix over its
//! observed cells. That is computed from the mask's listed cells alone, so sparse data stay sparse.

use super::padded::padded_len;
use crate::mask::Mask;
use crate::simd::{LANES, Lanes, transpose_lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;
use std::ops::Range;

/// Returns `mask` and its transpose, for updating U and V. Both list the missing cells or the observed cells, whichever
/// are fewer.
pub(super) fn build_factor_masks(mask: &Mask, (rows, columns): (usize, usize)) -> (Mask, Mask) {
    let mask = if (2 * mask.missing() > rows * columns) == mask.lists_observed() {
        mask.clone()
    } else {
        let unlisted = (0..rows).flat_map(|row| {
            let mut listed = mask.get_listed_columns(row).iter().peekable();
            (0..columns as u32).filter(move |j| listed.next_if_eq(&j).is_none()).map(move |j| (row as u32, j))
        });
        let build_mask = if mask.lists_observed() { Mask::from_missing } else { Mask::from_observed };
        build_mask((rows, columns), unlisted.collect())
    };
    let transposed = mask.transpose();
    (mask, transposed)
}

/// The missing cells, oriented so that the mask has a row for each row of the factor being updated.
#[derive(Clone, Copy)]
pub(super) struct MissingCells<'a> {
    pub mask: &'a Mask,
    /// The padded rows of the other factor.
    pub other: &'a [f64],
    /// The weight of a missing cell, which counts as a zero, relative to an observed one.
    pub weight: f64,
}

impl MissingCells<'_> {
    /// Writes the Gram matrices of at most eight `rows` to `output`, one in each lane. `full_gram` is that of a row
    /// with no missing cell.
    pub fn compute_row_grams(
        &self,
        rows: Range<usize>,
        full_gram: &[f64],
        rank: usize,
        output: &mut [[f64; LANES]],
    ) {
        let mut lists: [&[u32]; LANES] = [&[]; LANES];
        lists.iter_mut().zip(rows).for_each(|(list, row)| *list = self.mask.get_listed_columns(row));
        let weight_complement = 1.0 - self.weight;
        let coefficients = if self.mask.lists_observed() {
            [self.weight, weight_complement]
        } else {
            [1.0, -weight_complement]
        };
        if rank == 1 {
            let listed = |list: &[u32]| list.iter().map(|&j| self.other[j as usize].powi(2)).sum::<f64>();
            output[0] = lists.map(|list| coefficients[0] * full_gram[0] + coefficients[1] * listed(list));
        } else {
            dispatch!(Level::new(), simd => {
                accumulate_gram_tiles(simd, self.other, lists, full_gram, coefficients, rank, output);
            });
        }
    }
}

/// `output` = c₀ · `full_gram` + c₁ · Σ hhᵀ, with c the `coefficients` and h the rows of `other` in each lane's
/// list. It works in tiles of 8 × 8 entries.
#[simd]
fn accumulate_gram_tiles<S: Simd>(
    simd: S,
    other: &[f64],
    lists: [&[u32]; LANES],
    full_gram: &[f64],
    coefficients: [f64; 2],
    rank: usize,
    output: &mut [[f64; LANES]],
) {
    let width = padded_len(rank);
    let zero = Lanes::splat(simd, 0.0);
    let other = other.as_chunks::<LANES>().0;
    let vectors_per_row = width / LANES;
    let mut square = [[zero; LANES]; LANES];
    for tile_row in 0..vectors_per_row {
        for tile_column in tile_row..vectors_per_row {
            for lane in 0..LANES {
                let mut sums = [zero; LANES];
                for &j in lists[lane] {
                    let first = j as usize * vectors_per_row;
                    let scales = &other[first + tile_row];
                    let vector = Lanes::load_array_ref(simd, &other[first + tile_column]);
                    for r in 0..LANES {
                        sums[r] = vector.mul_add(scales[r], sums[r]);
                    }
                }
                for r in 0..LANES {
                    square[r][lane] = sums[r];
                }
            }
            for (k, sums) in (tile_row * LANES..rank).zip(&square) {
                for (l, sum) in (tile_column * LANES..).zip(transpose_lanes(*sums)) {
                    let entry = sum.mul_add(coefficients[1], coefficients[0] * full_gram[k * width + l]);
                    entry.store_array(&mut output[k * width + l]);
                    entry.store_array(&mut output[l * width + k]);
                }
            }
        }
    }
}
