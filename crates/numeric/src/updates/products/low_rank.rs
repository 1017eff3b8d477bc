//! The two dense products when F has two to six columns. Padding would leave a quarter or more of the lanes
//! idle, so the vectors run along the rows of A, and F is transposed on the way in or out.

use super::DenseBlock;
use crate::prefetch::prefetch;
use crate::simd::{LANES, Lanes, sum_each_vector, transpose_lanes};
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// Rows of A in a tile of A·F.
const TILE_ROWS: usize = 4;
/// Vectors of A's columns in a tile of AᵀF.
const TILE_VECTORS: usize = 2;
/// With fewer rows or columns, transposing costs more than it saves.
const MIN_BLOCK_SIZE: usize = 32;

type ProductKernel<S> = fn(S, DenseBlock, &[f64], &mut [f64]);

/// The kernel for A·F, or for AᵀF if `is_transposed`; `None` if the shape does not suit these kernels.
/// Rows of F and of the output are padded to one vector.
#[inline(always)]
pub(super) fn find_kernel<S: Simd>(
    block: DenseBlock,
    rank: usize,
    is_transposed: bool,
) -> Option<ProductKernel<S>> {
    let kernels: [ProductKernel<S>; 2] = match rank {
        _ if block.rows.min(block.columns) < MIN_BLOCK_SIZE => return None,
        2 => [multiply::<S, 2>, add_transposed_product::<S, 2>],
        3 => [multiply::<S, 3>, add_transposed_product::<S, 3>],
        4 => [multiply::<S, 4>, add_transposed_product::<S, 4>],
        5 => [multiply::<S, 5>, add_transposed_product::<S, 5>],
        6 => [multiply::<S, 6>, add_transposed_product::<S, 6>],
        _ => return None,
    };
    Some(kernels[usize::from(is_transposed)])
}

/// The start of the vector that holds column `first`. The last vector is shifted back to end with the row, so its
/// lanes before `first` repeat earlier columns.
#[inline(always)]
fn clamp_vector_start(first: usize, columns: usize) -> usize {
    first.min(columns - LANES)
}

/// `output` = A·F, where F has K columns.
#[simd]
fn multiply<S: Simd, const K: usize>(simd: S, block: DenseBlock, factor: &[f64], output: &mut [f64]) {
    let DenseBlock { values, stride, rows, columns, exceeds_cache } = block;
    let zero = Lanes::splat(simd, 0.0);
    let factor = factor.as_chunks::<LANES>().0;
    let output = output.as_chunks_mut::<LANES>().0;
    // Fᵀ: for each vector of A's columns, one vector per component.
    let mut components = Vec::with_capacity(columns.div_ceil(LANES));
    for first in (0..columns).step_by(LANES) {
        let mut square = [zero; LANES];
        for (column, row) in (clamp_vector_start(first, columns)..).zip(&mut square) {
            *row = if column < first { zero } else { Lanes::load_array_ref(simd, &factor[column]) };
        }
        components.push(*transpose_lanes(square).first_chunk::<K>().expect("K is at most 8"));
    }
    for first_row in (0..rows).step_by(TILE_ROWS) {
        let first_row = first_row.min(rows - TILE_ROWS);
        let mut tile = [&values[..columns]; TILE_ROWS];
        for r in 0..TILE_ROWS {
            tile[r] = &values[(first_row + r) * stride..][..columns];
        }
        let mut sums = [[zero; LANES]; TILE_ROWS];
        for (index, components) in components.iter().enumerate() {
            let start = clamp_vector_start(index * LANES, columns);
            for r in 0..TILE_ROWS {
                let entries = &tile[r][start..][..LANES];
                if exceeds_cache {
                    // Prefetch the same position in the next block.
                    prefetch(simd, &entries[0], values.len());
                }
                for k in 0..K {
                    sums[r][k] = Lanes::from_slice(simd, entries).mul_add(components[k], sums[r][k]);
                }
            }
        }
        for r in 0..TILE_ROWS {
            sum_each_vector(sums[r]).store_array(&mut output[first_row + r]);
        }
    }
}

/// `output` += AᵀF, where F has K columns.
#[simd]
#[expect(clippy::needless_range_loop, reason = "constant index loops unroll into registers")]
fn add_transposed_product<S: Simd, const K: usize>(
    simd: S,
    block: DenseBlock,
    factor: &[f64],
    output: &mut [f64],
) {
    let DenseBlock { values, stride, columns, .. } = block;
    let factor = factor.as_chunks::<LANES>().0;
    let output = output.as_chunks_mut::<LANES>().0;
    for tile_start in (0..columns).step_by(TILE_VECTORS * LANES) {
        let mut sums = [[Lanes::splat(simd, 0.0); LANES]; TILE_VECTORS];
        for (row, scales) in values.chunks_exact(stride).zip(factor) {
            for v in 0..TILE_VECTORS {
                let start = clamp_vector_start(tile_start + v * LANES, columns);
                let entries = Lanes::from_slice(simd, &row[start..][..LANES]);
                for k in 0..K {
                    sums[v][k] = entries.mul_add(scales[k], sums[v][k]);
                }
            }
        }
        for v in 0..TILE_VECTORS {
            let first = tile_start + v * LANES;
            for (column, sum) in (clamp_vector_start(first, columns)..).zip(transpose_lanes(sums[v])) {
                if column >= first {
                    (Lanes::load_array_ref(simd, &output[column]) + sum).store_array(&mut output[column]);
                }
            }
        }
    }
}
