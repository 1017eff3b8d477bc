//! The truncated SVD of X, by subspace iteration on its shorter axis with Rayleigh–Ritz projection.

use super::LeastSquares;
use super::layout::for_each_parallel;
use super::padded::{PaddedMatrix, padded_len, sum_into};
use crate::random::create_rng;
use ndarray::{Array2, Axis};
use nmf_core::{Error, Result};
use nmf_linalg::{Eigenpairs, TruncatedSvd, compute_leading_eigenpairs, orthonormalize_columns};
use rand::RngExt;

/// The subspace dimensions beyond those requested, which accelerate convergence.
const OVERSAMPLING: usize = 10;
const APPROXIMATE_OVERSAMPLING: usize = 3;
/// If the shorter axis is at most this long, the subspace is the entire space and one pass is exact.
const MAX_DIRECT_SIZE: usize = 128;
/// The iteration stops once the residuals XᵀXv − σ²v of the requested v have a norm below this fraction of σ₁².
const TOLERANCE: f64 = 1e-13;
/// A flat spectrum never converges, so the passes are limited to this many multiplications in total,
/// but to no fewer than 8 and no more than 60 passes.
const MULTIPLICATION_BUDGET: usize = 500_000_000;
/// The approximate iteration stops at this fraction of the smallest requested σ², or after this many passes.
const APPROXIMATE_TOLERANCE: f64 = 0.05;
const APPROXIMATE_PASSES: usize = 5;
/// An eigenvalue of XᵀX below this fraction of the largest is rounding error.
const RANK_TOLERANCE: f64 = 1e-14;

#[derive(Clone, Copy)]
pub(super) enum SvdAccuracy {
    Full,
    /// Costs about as much as a few iterations of the factorisation.
    Approximate,
}

/// AᵀA · `basis` in one pass over the data, where A is X in its tall orientation, scaled to a largest entry of 1.
fn multiply_by_normal_matrix(problem: &LeastSquares, basis: &Array2<f64>) -> Array2<f64> {
    let (short, subspace_size) = basis.dim();
    let layout = &problem.layout;
    let basis = PaddedMatrix::from_view((basis / problem.max_entry.powi(2)).view());
    let with_sums = |blocks| (blocks, PaddedMatrix::zeros(short, subspace_size));
    let mut partitions: Vec<_> = layout.partition_blocks(subspace_size).into_iter().map(with_sums).collect();
    for_each_parallel(&mut partitions, |(blocks, sums)| {
        let mut image = PaddedMatrix::zeros(layout.max_block_rows(blocks.clone()), subspace_size);
        for (block, _) in layout.iter_blocks(blocks.clone(), subspace_size) {
            block.multiply(&basis, subspace_size, &mut image);
            block.add_transposed_product(&image, subspace_size, sums);
        }
    });
    let mut total = PaddedMatrix::zeros(short, subspace_size);
    sum_into(&mut total, partitions.iter().map(|(_, sums)| &**sums));
    total.view().to_owned()
}

/// The `count` leading singular triplets of X. Those beyond its numerical rank have the value 0.
/// `count` must not exceed the length of the shorter axis. The result does not depend on any seed.
pub(super) fn compute_truncated_svd(
    problem: &LeastSquares,
    count: usize,
    accuracy: SvdAccuracy,
) -> Result<TruncatedSvd> {
    let layout = &problem.layout;
    let (long, short) = layout.tall_shape();
    let subspace_size = short.min(match accuracy {
        SvdAccuracy::Full if short <= MAX_DIRECT_SIZE => short,
        SvdAccuracy::Full => count + OVERSAMPLING,
        SvdAccuracy::Approximate => padded_len(count + APPROXIMATE_OVERSAMPLING),
    });
    let mut basis = if subspace_size == short {
        Array2::eye(short)
    } else {
        let mut rng = create_rng(0, "svd", &[]);
        let random_basis = Array2::from_shape_simple_fn((short, subspace_size), || rng.random::<f64>() - 0.5);
        orthonormalize_columns(random_basis.view())
    };
    let work_per_pass =
        2 * padded_len(subspace_size) * (layout.stored_values().len() + 8 * short * subspace_size);
    let mut remaining_passes = match accuracy {
        _ if subspace_size == short => 1,
        SvdAccuracy::Full => (MULTIPLICATION_BUDGET / work_per_pass).clamp(8, 60),
        SvdAccuracy::Approximate => APPROXIMATE_PASSES,
    };
    let (eigenvalues, vectors) = loop {
        let mut image = multiply_by_normal_matrix(problem, &basis);
        let Eigenpairs { values: eigenvalues, vectors: rotation } =
            compute_leading_eigenpairs(image.t().dot(&basis).view(), count)
                .ok_or_else(|| Error::data("the SVD did not converge; use a random start"))?;
        let vectors = basis.dot(&rotation);
        let leading = eigenvalues.slice_axis(Axis(0), (..count).into());
        let residual = image.dot(&rotation) - &vectors * &leading;
        remaining_passes -= 1;
        let tolerance = match accuracy {
            SvdAccuracy::Full => TOLERANCE * eigenvalues[0],
            SvdAccuracy::Approximate => APPROXIMATE_TOLERANCE * eigenvalues[count - 1],
        };
        if remaining_passes == 0 || residual.pow2().sum().sqrt() <= tolerance {
            break (leading.to_owned(), vectors);
        }
        if let SvdAccuracy::Approximate = accuracy {
            // A shift that centres the trailing eigenvalues on zero saves about half of the passes.
            image.scaled_add(-0.5 * eigenvalues[subspace_size - 1].max(0.0), &basis);
        }
        basis = orthonormalize_columns(image.view());
    };

    // The singular vectors of the longer axis are Av/σ.
    let is_resolved = |eigenvalue: f64| eigenvalue > RANK_TOLERANCE * eigenvalues[0];
    let values = eigenvalues
        .mapv(|eigenvalue| if is_resolved(eigenvalue) { eigenvalue.sqrt() * problem.max_entry } else { 0.0 });
    let inverses = values.mapv(|value| if value > 0.0 { value.recip() } else { 0.0 });
    let mut images = PaddedMatrix::zeros(long, count);
    let scaled = PaddedMatrix::from_view((&vectors * &inverses).view());
    for (block, span) in layout.iter_blocks(layout.all_blocks(), count) {
        block.multiply(&scaled, count, &mut images[span]);
    }
    let (left, right) = layout.orient((images.view().to_owned(), vectors));
    Ok(TruncatedSvd { left, values, right })
}
