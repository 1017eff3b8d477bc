//! SIMD kernels for the products A·F and AᵀF, where A is a block of the data and F a factor with few columns.
//!
//! Vectors run along the padded rows of F, and the entries of A are broadcast, so A needs no packing.
//! Each output entry sums its terms in the same order for every tile size.

mod low_rank;
mod rank_one;

use super::padded::padded_len;

use crate::matrix::Csr;
use crate::prefetch::prefetch;
use crate::simd::{LANES, Lanes};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// How many entries of a sparse block to prefetch ahead.
pub(super) const PREFETCH_DISTANCE: usize = 384;

/// Rows of a row-major matrix, which start `stride` entries apart.
#[derive(Clone, Copy)]
pub(super) struct DenseBlock<'a> {
    pub values: &'a [f64],
    pub stride: usize,
    pub rows: usize,
    pub columns: usize,
    /// Whether it is part of a matrix too large for the cache, so that the next block is worth prefetching.
    pub exceeds_cache: bool,
}

/// Rows of a compressed sparse row matrix.
#[derive(Clone, Copy)]
pub(super) struct SparseBlock<'a> {
    /// Where each row starts in `columns` and `values`, and where the last ends.
    pub row_starts: &'a [usize],
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

impl<'a> SparseBlock<'a> {
    pub fn from_csr(matrix: &'a Csr, rows: std::ops::Range<usize>) -> Self {
        let row_starts = &matrix.indptr().into_raw_storage()[rows.start..=rows.end];
        Self { row_starts, columns: matrix.indices(), values: matrix.data() }
    }

    /// The columns and values of each row.
    #[inline(always)]
    pub fn rows(self) -> impl Iterator<Item = (&'a [u32], &'a [f64])> {
        self.row_starts
            .windows(2)
            .map(|ends| (&self.columns[ends[0]..ends[1]], &self.values[ends[0]..ends[1]]))
    }
}

/// Consecutive rows of a matrix.
#[derive(Clone, Copy)]
pub(super) enum RowBlock<'a> {
    Dense(DenseBlock<'a>),
    /// Stored with its transpose, since gathering rows of F moves half the bytes that scattering to them does.
    Sparse {
        original: SparseBlock<'a>,
        transpose: SparseBlock<'a>,
    },
}

/// One of the two products, restricted to the columns of F and of the output from `first_column` on.
#[derive(Clone, Copy)]
struct ProductPanel<'a> {
    is_transposed: bool,
    factor: &'a [f64],
    /// The length of a padded row of F.
    width: usize,
    first_column: usize,
}

impl<'a> RowBlock<'a> {
    /// Padded rows of a factor, as the left operand of a product.
    pub fn from_factor(values: &'a [f64], rank: usize) -> Self {
        let stride = padded_len(rank);
        Self::Dense(DenseBlock {
            values,
            stride,
            rows: values.len() / stride,
            columns: rank,
            exceeds_cache: false,
        })
    }

    /// `gram` += FᵀF, where `gram` has [`padded_len`] rows. Including some padding columns fills the last tile.
    pub fn add_gram(factor: &'a [f64], rank: usize, gram: &mut [f64]) {
        let tiled_rank = rank.next_multiple_of(4).min(padded_len(rank));
        Self::from_factor(factor, tiled_rank).add_transposed_product(factor, rank, gram);
    }

    /// `output` = A·F, where A is this block and F is `factor`, with `columns` columns before its padding.
    pub fn multiply(self, factor: &[f64], columns: usize, output: &mut [f64]) {
        self.dispatch_product(false, factor, columns, output);
    }

    /// `output` += AᵀF, where A is this block and F is `factor`, with `columns` columns before its padding.
    pub fn add_transposed_product(self, factor: &[f64], columns: usize, output: &mut [f64]) {
        self.dispatch_product(true, factor, columns, output);
    }

    /// `output` = A·F, or `output` += AᵀF if `is_transposed`, with the kernel that suits `columns` and the CPU.
    fn dispatch_product(self, is_transposed: bool, factor: &[f64], columns: usize, output: &mut [f64]) {
        if columns == 1 {
            return rank_one::multiply(self, is_transposed, factor, output);
        }
        let panel = ProductPanel { is_transposed, factor, width: padded_len(columns), first_column: 0 };
        dispatch!(Level::new(), simd => select_kernel(simd, self, panel, columns, output));
    }
}

/// Runs the low-rank kernel where it applies, and else the general one.
#[inline(always)]
fn select_kernel<S: Simd>(simd: S, block: RowBlock, panel: ProductPanel, rank: usize, output: &mut [f64]) {
    if const { has_wide_registers::<S>() }
        && let RowBlock::Dense(dense) = block
        && let Some(kernel) = low_rank::find_kernel::<S>(dense, rank, panel.is_transposed)
    {
        kernel(simd, dense, panel.factor, output);
    } else {
        multiply_all_panels(simd, block, panel, output);
    }
}

/// Whether a tile of 8 × 3 vectors fits in the registers, as it does with AVX-512.
const fn has_wide_registers<S: Simd>() -> bool {
    S::f64s::LEN >= LANES
}

/// Computes the product into `output`, one panel of columns at a time. A panel is one to three vectors wide.
#[inline(always)]
fn multiply_all_panels<S: Simd>(simd: S, block: RowBlock, mut panel: ProductPanel, output: &mut [f64]) {
    while panel.first_column < panel.width {
        let remaining_vectors = (panel.width - panel.first_column) / LANES;
        panel.first_column += if const { !has_wide_registers::<S>() } || remaining_vectors == 1 {
            multiply_panel::<S, 1>(simd, block, panel, output)
        } else if remaining_vectors == 2 || remaining_vectors == 4 {
            multiply_panel::<S, 2>(simd, block, panel, output)
        } else {
            multiply_panel::<S, 3>(simd, block, panel, output)
        };
    }
}

/// Computes V vectors of every output row, and returns the number of columns that they cover.
#[inline(always)]
fn multiply_panel<S: Simd, const V: usize>(
    simd: S,
    block: RowBlock,
    panel: ProductPanel,
    output: &mut [f64],
) -> usize {
    match block {
        RowBlock::Sparse { original, transpose } => {
            let rows = if panel.is_transposed { transpose } else { original };
            multiply_sparse_rows::<S, V>(simd, rows, panel, output);
        }
        RowBlock::Dense(block) => {
            let mut next_row = 0;
            if const { has_wide_registers::<S>() } {
                next_row = multiply_dense_tiles::<S, 8, V>(simd, block, panel, next_row, output);
            }
            next_row = multiply_dense_tiles::<S, 4, V>(simd, block, panel, next_row, output);
            next_row = multiply_dense_tiles::<S, 2, V>(simd, block, panel, next_row, output);
            multiply_dense_tiles::<S, 1, V>(simd, block, panel, next_row, output);
        }
    }
    V * LANES
}

impl ProductPanel<'_> {
    /// The panel's V vectors in one `row` of a padded `matrix`.
    #[inline(always)]
    fn load<S: Simd, const V: usize>(self, simd: S, matrix: &[f64], row: usize) -> [Lanes<S>; V] {
        self.load_from_row(simd, &matrix[row * self.width..])
    }

    /// As [`load`](Self::load), for a row from `chunks_exact`. Those have one length, so a loop checks no bounds.
    #[inline(always)]
    fn load_from_row<S: Simd, const V: usize>(self, simd: S, row: &[f64]) -> [Lanes<S>; V] {
        let values = &row[self.first_column..][..V * LANES];
        let mut vectors = [Lanes::splat(simd, 0.0); V];
        for v in 0..V {
            vectors[v] = Lanes::from_slice(simd, &values[v * LANES..][..LANES]);
        }
        vectors
    }

    /// Writes `vectors` to the panel's columns in one `row` of a padded `matrix`.
    #[inline(always)]
    fn store<S: Simd, const V: usize>(self, vectors: [Lanes<S>; V], matrix: &mut [f64], row: usize) {
        let values = &mut matrix[row * self.width + self.first_column..][..V * LANES];
        for v in 0..V {
            vectors[v].store_slice(&mut values[v * LANES..][..LANES]);
        }
    }
}

/// `sums` += `scale` · `vectors`.
#[inline(always)]
fn add_scaled<S: Simd, const V: usize>(sums: &mut [Lanes<S>; V], scale: f64, vectors: [Lanes<S>; V]) {
    for v in 0..V {
        sums[v] = vectors[v].mul_add(scale, sums[v]);
    }
}

/// Computes output rows in tiles of R from `first_row` on, and returns the first row that no tile covers.
#[simd]
#[expect(clippy::needless_range_loop, reason = "constant index loops unroll into registers")]
fn multiply_dense_tiles<S: Simd, const R: usize, const V: usize>(
    simd: S,
    block: DenseBlock,
    panel: ProductPanel,
    mut first_row: usize,
    output: &mut [f64],
) -> usize {
    let DenseBlock { values, stride, rows, columns, exceeds_cache } = block;
    if panel.is_transposed {
        while first_row + R <= columns {
            let mut sums = [[Lanes::splat(simd, 0.0); V]; R];
            for r in 0..R {
                sums[r] = panel.load(simd, output, first_row + r);
            }
            for (row, factor_row) in values.chunks_exact(stride).zip(panel.factor.chunks_exact(panel.width)) {
                let scales = &row[first_row..][..R];
                if exceeds_cache {
                    // Prefetch the same position in the next block.
                    prefetch(simd, &scales[0], values.len());
                }
                let vectors = panel.load_from_row(simd, factor_row);
                for r in 0..R {
                    add_scaled(&mut sums[r], scales[r], vectors);
                }
            }
            for r in 0..R {
                panel.store(sums[r], output, first_row + r);
            }
            first_row += R;
        }
    } else {
        while first_row + R <= rows {
            let mut sums = [[Lanes::splat(simd, 0.0); V]; R];
            let mut scales = [&values[..columns]; R];
            for r in 0..R {
                scales[r] = &values[(first_row + r) * stride..][..columns];
            }
            for (column, factor_row) in (0..columns).zip(panel.factor.chunks_exact(panel.width)) {
                let vectors = panel.load_from_row(simd, factor_row);
                for r in 0..R {
                    add_scaled(&mut sums[r], scales[r][column], vectors);
                }
            }
            for r in 0..R {
                panel.store(sums[r], output, first_row + r);
            }
            first_row += R;
        }
    }
    first_row
}

/// Computes one panel of every output row, as a weighted sum of the rows of F that the sparse row selects.
#[simd]
fn multiply_sparse_rows<S: Simd, const V: usize>(
    simd: S,
    block: SparseBlock,
    panel: ProductPanel,
    output: &mut [f64],
) {
    let zeros = [Lanes::splat(simd, 0.0); V];
    for (row, (columns, values)) in block.rows().enumerate() {
        // Two independent sums hide the latency of each addition.
        let mut even = if panel.is_transposed { panel.load(simd, output, row) } else { zeros };
        let mut odd = zeros;
        let (column_pairs, last_column) = columns.as_chunks();
        let (value_pairs, last_value) = values.as_chunks();
        for ([first, second], [x, y]) in column_pairs.iter().zip(value_pairs) {
            prefetch(simd, first, PREFETCH_DISTANCE);
            prefetch(simd, x, PREFETCH_DISTANCE);
            add_scaled(&mut even, *x, panel.load(simd, panel.factor, *first as usize));
            add_scaled(&mut odd, *y, panel.load(simd, panel.factor, *second as usize));
        }
        if let (&[column], &[value]) = (last_column, last_value) {
            add_scaled(&mut even, value, panel.load(simd, panel.factor, column as usize));
        }
        add_scaled(&mut even, 1.0, odd);
        panel.store(even, output, row);
    }
}
