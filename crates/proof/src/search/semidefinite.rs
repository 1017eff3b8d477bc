//! A primal-dual interior-point method for the cone {X ⪰ 0 : A(X) = 0}, which ends near a point of maximum rank.
//!
//! It follows the path A(X) = μ A(I), S + Aᵀy = μI, XS = μI from X = S = I down to a small μ, so it needs no
//! strictly feasible point. Its arithmetic gives the same bits, and so the same verdict, on every processor.

use ndarray::Array2;
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_linalg::{Cholesky, add_multiple};

/// A dense matrix, as its rows.
pub type SdpMatrix = Vec<Vec<f64>>;
/// The (row, column, coefficient) entries of a sparse symmetric matrix, in both triangles.
type SdpEntries = Vec<(usize, usize, f64)>;

/// The floating-point operations that are charged to the budget as one step.
pub const FLOPS_PER_STEP: u64 = 32;
/// The barrier parameter μ at which the method stops.
const FINAL_MU: f64 = 1e-9;
const MAX_ITERATIONS: usize = 60;
/// The method does not start unless the budget covers this many iterations.
const MIN_AFFORDABLE_ITERATIONS: u64 = 16;
/// The method stops if the line search needs a smaller step size.
const MIN_STEP_SIZE: f64 = 0.01;
/// A Cholesky pivot below this fraction of its diagonal entry is rounding error, and its equation is dropped.
const PIVOT_TOLERANCE: f64 = 1e-15;

/// A diagonal block of X.
pub struct SdpBlock {
    pub size: usize,
    /// The index of each equation that involves the block, in increasing order, with its coefficients.
    pub equations: Vec<(usize, SdpEntries)>,
}

/// Builds the `size` × `size` matrix that has `entry(i, j)` in row i and column j.
fn build_matrix(size: usize, entry: impl Fn(usize, usize) -> f64) -> SdpMatrix {
    (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect()
}

fn build_identity(size: usize) -> SdpMatrix {
    build_matrix(size, |i, j| f64::from(i == j))
}

fn multiply_matrices(x: &SdpMatrix, y: &SdpMatrix) -> SdpMatrix {
    let mut product = build_matrix(x.len(), |_, _| 0.0);
    for (target, row) in product.iter_mut().zip(x) {
        row.iter().zip(y).for_each(|(&entry, source)| add_multiple(target, entry, source));
    }
    product
}

/// The Cholesky factorisation of a symmetric matrix, given by its lower triangle.
fn factorize(symmetric: &SdpMatrix) -> Cholesky {
    let transpose = Array2::from_shape_fn((symmetric.len(), symmetric.len()), |(i, j)| symmetric[j][i]);
    Cholesky::factorize_semidefinite(transpose, PIVOT_TOLERANCE)
}

fn invert_symmetric(symmetric: &SdpMatrix) -> SdpMatrix {
    let factor = factorize(symmetric);
    let mut inverse = build_identity(symmetric.len());
    inverse.iter_mut().for_each(|row| factor.solve(row));
    inverse
}

/// `start` + `step_size` · `direction`.
fn add_scaled(start: &SdpMatrix, step_size: f64, direction: &SdpMatrix) -> SdpMatrix {
    build_matrix(start.len(), |i, j| start[i][j] + step_size * direction[i][j])
}

fn is_positive_definite(symmetric: &SdpMatrix) -> bool {
    let factor = factorize(symmetric);
    !(0..symmetric.len()).any(|row| factor.is_dependent(row))
}

impl SdpBlock {
    /// Adds the inner product of `matrix` with this block's coefficients in equation k to `sums[k]`, for k ≤ `last`.
    fn add_constraint_values(&self, matrix: &SdpMatrix, last: usize, sums: &mut [f64]) {
        for (equation, entries) in self.equations.iter().take_while(|equation| equation.0 <= last) {
            sums[*equation] += entries.iter().map(|&(i, j, entry)| entry * matrix[i][j]).sum::<f64>();
        }
    }

    /// Returns `matrix` + Aᵀy, where Aᵀy is the sum of this block's coefficient matrices weighted by `y`.
    fn add_adjoint(&self, y: &[f64], mut matrix: SdpMatrix) -> SdpMatrix {
        for (equation, entries) in &self.equations {
            entries.iter().for_each(|&(i, j, entry)| matrix[i][j] += entry * y[*equation]);
        }
        matrix
    }

    /// Adds A (X ⊗ S⁻¹) Aᵀ to the lower triangle of the Schur complement, where `inverse` is S⁻¹.
    fn add_to_schur(&self, x: &SdpMatrix, inverse: &SdpMatrix, schur: &mut SdpMatrix) {
        let mut image = x.clone();
        for (equation, entries) in &self.equations {
            image.iter_mut().for_each(|row| row.fill(0.0));
            for &(i, j, entry) in entries {
                image
                    .iter_mut()
                    .zip(&x[i])
                    .for_each(|(row, left)| add_multiple(row, entry * left, &inverse[j]));
            }
            self.add_constraint_values(&image, *equation, &mut schur[*equation]);
        }
    }

    /// The floating-point operations that one iteration spends on this block.
    fn estimate_flops(&self) -> usize {
        let entries: usize = self.equations.iter().map(|equation| equation.1.len()).sum();
        entries * (self.size * (self.size + 8) + 2 * self.equations.len()) + 12 * self.size.pow(3) + 2000
    }
}

/// Follows the central path, and returns each block of X and the μ that was reached. It fails at once if `budget` does
/// not cover `MIN_AFFORDABLE_ITERATIONS` iterations.
pub fn solve_interior_point(
    blocks: &[SdpBlock],
    equation_count: usize,
    budget: &mut StepBudget,
) -> Result<(Vec<SdpMatrix>, f64), BudgetExhausted> {
    let flops =
        (blocks.iter().map(SdpBlock::estimate_flops).sum::<usize>() + equation_count.pow(3) / 2) as u64;
    if flops / FLOPS_PER_STEP * MIN_AFFORDABLE_ITERATIONS > budget.remaining_steps() {
        return Err(BudgetExhausted);
    }
    let mut primal = Vec::from_iter(blocks.iter().map(|block| build_identity(block.size)));
    let mut slack = primal.clone();
    let mut dual = vec![0.0; equation_count];
    let mut mu = 1.0;
    // The factor by which a full step reduces μ.
    let mut centering = 0.3;
    for _ in 0..MAX_ITERATIONS {
        budget.spend(flops / FLOPS_PER_STEP)?;
        let direction = compute_direction(blocks, &primal, &slack, &dual, mu, centering);
        let Some(step_size) = find_step_size(&primal, &slack, &direction) else { break };
        for (x, change) in primal.iter_mut().zip(&direction.primal) {
            *x = add_scaled(x, step_size, change);
        }
        for (s, decrease) in slack.iter_mut().zip(&direction.slack_decrease) {
            *s = add_scaled(s, -step_size, decrease);
        }
        add_multiple(&mut dual, step_size, &direction.dual);
        mu *= 1.0 - step_size * (1.0 - centering);
        centering = if step_size > 0.7 { 0.15 } else { 0.5 };
        if mu < FINAL_MU {
            break;
        }
    }
    Ok((primal, mu))
}

/// A search direction: ΔX and −ΔS for each block, and Δy.
struct SdpDirection {
    primal: Vec<SdpMatrix>,
    slack_decrease: Vec<SdpMatrix>,
    dual: Vec<f64>,
}

/// The Newton direction from (X, S, y) towards the point of the central path at `centering` · `mu`. Δy solves
/// the Schur complement system, and ΔX is symmetrised (the HKM direction).
fn compute_direction(
    blocks: &[SdpBlock],
    primal: &[SdpMatrix],
    slack: &[SdpMatrix],
    dual: &[f64],
    mu: f64,
    centering: f64,
) -> SdpDirection {
    let equation_count = dual.len();
    let mut schur = build_matrix(equation_count, |_, _| 0.0);
    let mut right_hand_side = vec![0.0; equation_count];
    let mut inverses_and_residuals = Vec::new();
    for ((block, x), s) in blocks.iter().zip(primal).zip(slack) {
        let inverse = invert_symmetric(s);
        block.add_to_schur(x, &inverse, &mut schur);
        let residual = block.add_adjoint(dual, s.clone());
        let scaled = multiply_matrices(&multiply_matrices(x, &residual), &inverse);
        let constant_term = build_matrix(block.size, |i, j| {
            centering * (x[i][j] - mu * inverse[i][j]) - (1.0 - centering) * scaled[i][j]
        });
        block.add_constraint_values(&constant_term, equation_count, &mut right_hand_side);
        inverses_and_residuals.push((inverse, residual));
    }
    factorize(&schur).solve(&mut right_hand_side);

    let mut direction =
        SdpDirection { primal: Vec::new(), slack_decrease: Vec::new(), dual: right_hand_side };
    for ((block, x), (inverse, residual)) in blocks.iter().zip(primal).zip(inverses_and_residuals) {
        let removed_residual = build_matrix(block.size, |i, j| (1.0 - centering) * residual[i][j]);
        let slack_decrease = block.add_adjoint(&direction.dual, removed_residual);
        let scaled = multiply_matrices(&multiply_matrices(x, &slack_decrease), &inverse);
        direction.primal.push(build_matrix(block.size, |i, j| {
            centering * mu * inverse[i][j] - x[i][j] + (scaled[i][j] + scaled[j][i]) / 2.0
        }));
        direction.slack_decrease.push(slack_decrease);
    }
    direction
}

/// Backtracks from 1 to a step size at which a 10% longer step would keep X and S positive definite. Returns `None` if
/// the step size falls below `MIN_STEP_SIZE`.
fn find_step_size(primal: &[SdpMatrix], slack: &[SdpMatrix], direction: &SdpDirection) -> Option<f64> {
    let mut step_size = 1.0;
    for (block, (x, s)) in primal.iter().zip(slack).enumerate() {
        while !(is_positive_definite(&add_scaled(x, 1.1 * step_size, &direction.primal[block]))
            && is_positive_definite(&add_scaled(s, -1.1 * step_size, &direction.slack_decrease[block])))
        {
            step_size *= 0.8;
            if step_size < MIN_STEP_SIZE {
                return None;
            }
        }
    }
    Some(step_size)
}

/// Rows in reduced echelon form that span the range of a positive semidefinite matrix, by Gauss–Jordan
/// elimination with diagonal pivoting. A pivot of at most `threshold` counts as zero.
pub fn compute_range_basis(symmetric: &SdpMatrix, threshold: f64) -> SdpMatrix {
    let mut remainder = symmetric.clone();
    let mut rows = SdpMatrix::new();
    let find_pivot = |remainder: &SdpMatrix| {
        (0..remainder.len()).max_by(|&i, &j| remainder[i][i].total_cmp(&remainder[j][j]))
    };
    while let Some(pivot) = find_pivot(&remainder).filter(|&pivot| remainder[pivot][pivot] > threshold) {
        let pivot_row: Vec<_> =
            remainder[pivot].iter().map(|entry| entry / remainder[pivot][pivot]).collect();
        for row in remainder.iter_mut().chain(&mut rows) {
            let multiple = row[pivot];
            add_multiple(row, -multiple, &pivot_row);
        }
        rows.push(pivot_row);
    }
    rows
}
