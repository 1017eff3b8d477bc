//! The two products when F is one column. Padding it would waste seven lanes in eight, so here the
//! vectors run along the rows of A.

use super::{DenseBlock, PREFETCH_DISTANCE, RowBlock, SparseBlock};
use crate::prefetch::prefetch;
use crate::simd::{LANES, Lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// `output` = A·f, or `output` += Aᵀf if `is_transposed`.
pub(super) fn multiply(block: RowBlock, is_transposed: bool, factor: &[f64], output: &mut [f64]) {
    dispatch!(Level::new(), simd => match block {
        RowBlock::Dense(block) => multiply_dense(simd, block, is_transposed, factor, output),
        RowBlock::Sparse { original, transpose } => {
            let rows = if is_transposed { transpose } else { original };
            multiply_sparse(simd, rows, is_transposed, factor, output);
        }
    });
}

/// `output` = `block` · `factor`, or += if `accumulate` is set.
#[simd]
fn multiply_sparse<S: Simd>(
    simd: S,
    block: SparseBlock,
    accumulate: bool,
    factor: &[f64],
    output: &mut [f64],
) {
    for ((columns, values), total) in block.rows().zip(output) {
        let term = |column: u32, value: f64| factor[column as usize] * value;
        let (column_chunks, last_columns) = columns.as_chunks::<4>();
        let (value_chunks, last_values) = values.as_chunks::<4>();
        let mut sum = if accumulate { *total } else { 0.0 };
        for (j, x) in column_chunks.iter().zip(value_chunks) {
            prefetch(simd, &j[0], PREFETCH_DISTANCE);
            prefetch(simd, &x[0], PREFETCH_DISTANCE);
            sum += (term(j[0], x[0]) + term(j[1], x[1])) + (term(j[2], x[2]) + term(j[3], x[3]));
        }
        sum += last_columns.iter().zip(last_values).map(|(&j, &x)| term(j, x)).sum::<f64>();
        *total = sum;
    }
}

/// [`multiply`] for a dense block.
#[simd]
fn multiply_dense<S: Simd>(
    simd: S,
    block: DenseBlock,
    is_transposed: bool,
    factor: &[f64],
    output: &mut [f64],
) {
    let DenseBlock { values, stride, rows, columns, .. } = block;
    if stride == 1 {
        // A is one column too, as in the denominators and Gram matrices.
        if is_transposed {
            output[0] += compute_dot_products(simd, [&values[..rows]], &factor[..rows])[0];
        } else {
            output.iter_mut().zip(values).for_each(|(product, value)| *product = value * factor[0]);
        }
        return;
    }
    let row = |index: usize| &values[index * stride..][..columns];
    let mut first_row = 0;
    while first_row < rows {
        // Four rows at a time share their loads and stores of the other operand.
        first_row += if first_row + 4 <= rows {
            multiply_rows(
                simd,
                [row(first_row), row(first_row + 1), row(first_row + 2), row(first_row + 3)],
                first_row,
                is_transposed,
                factor,
                output,
            )
        } else {
            multiply_rows(simd, [row(first_row)], first_row, is_transposed, factor, output)
        };
    }
}

/// Computes the part of A·f, or of Aᵀf if `is_transposed`, that comes from R `rows` of A starting at `first_row`. A·f
/// overwrites R entries of `output`, and Aᵀf is added to `output`. Returns R.
#[inline(always)]
fn multiply_rows<S: Simd, const R: usize>(
    simd: S,
    rows: [&[f64]; R],
    first_row: usize,
    is_transposed: bool,
    factor: &[f64],
    output: &mut [f64],
) -> usize {
    let columns = rows[0].len();
    if is_transposed {
        let scales: [f64; R] = factor[first_row..][..R].try_into().expect("R scales");
        let (vectors, tail) = output[..columns].as_chunks_mut::<LANES>();
        for (index, vector) in vectors.iter_mut().enumerate() {
            let mut sum = Lanes::from_slice(simd, vector);
            for r in 0..R {
                sum = load_vector(simd, &rows[r][..columns], index).mul_add(scales[r], sum);
            }
            sum.store_slice(vector);
        }
        for (column, sum) in (vectors.len() * LANES..).zip(tail) {
            *sum = (0..R).fold(*sum, |sum, r| sum + scales[r] * rows[r][column]);
        }
    } else {
        output[first_row..][..R].copy_from_slice(&compute_dot_products(simd, rows, &factor[..columns]));
    }
    R
}

/// Loads the `LANES` entries of `row` that start at `index * LANES`.
#[inline(always)]
fn load_vector<S: Simd>(simd: S, row: &[f64], index: usize) -> Lanes<S> {
    Lanes::from_slice(simd, &row.as_chunks::<LANES>().0[index])
}

/// The inner product of each of `rows` with `factor`.
#[inline(always)]
fn compute_dot_products<S: Simd, const R: usize>(simd: S, rows: [&[f64]; R], factor: &[f64]) -> [f64; R] {
    let (vectors, tail) = factor.as_chunks::<LANES>();
    let mut sums = [Lanes::splat(simd, 0.0); R];
    for (index, vector) in vectors.iter().enumerate() {
        let vector = Lanes::from_slice(simd, vector);
        for r in 0..R {
            sums[r] = load_vector(simd, &rows[r][..factor.len()], index).mul_add(vector, sums[r]);
        }
    }
    let mut totals = [0.0; R];
    for r in 0..R {
        totals[r] = sums[r].reduce_sum();
        for (entry, value) in rows[r][vectors.len() * LANES..].iter().zip(tail) {
            totals[r] += entry * value;
        }
    }
    totals
}
