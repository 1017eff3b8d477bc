//! Ranks and minors modulo a prime, whose cost does not depend on the length of the fractions.
//!
//! A non-zero residue proves a non-zero value. About one non-zero value in 2⁶¹ has the residue zero, and a truth is
//! then only classified as more degenerate than it is.

use nmf_exact::number::Number;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

/// A 61-bit prime far from any power of 2 or 10, since those are common in the input.
const PRIME: u64 = 0x1b5a_d4ec_eda1_ce39;
/// The maximum number of steps for enumerating all minors.
const MAX_MINOR_STEPS: f64 = 1e8;

/// A vector modulo `PRIME`, up to a scalar factor.
pub(super) type ModularVector = Vec<u64>;

/// Clears the denominators of the non-negative `vector`, and reduces it modulo `PRIME`.
pub(super) fn reduce_modulo_prime(vector: &[Number]) -> ModularVector {
    let entries: Vec<_> = vector.iter().map(Number::to_rational).collect();
    let denominator =
        entries.iter().fold(BigInt::from(1), |denominator, entry| denominator.lcm(entry.denom()));
    let residues = entries.iter().map(|entry| entry.numer() * (&denominator / entry.denom()) % PRIME);
    residues.map(|residue| residue.to_u64().expect("entries are not negative")).collect()
}

/// Returns `x · y` modulo `PRIME`.
fn multiply_modular(x: u64, y: u64) -> u64 {
    (u128::from(x) * u128::from(y) % u128::from(PRIME)) as u64
}

/// Projects `others` to the quotient space by `pivot`, which is one step of Gaussian elimination and removes one
/// coordinate. Returns `None` if `pivot` is zero.
fn project_to_quotient(pivot: &[u64], others: &[ModularVector]) -> Option<Vec<ModularVector>> {
    let index = pivot.iter().position(|&entry| entry != 0)?;
    let project = |other: &ModularVector| {
        let kept = (0..pivot.len()).filter(|&k| k != index);
        kept.map(|k| {
            (multiply_modular(other[k], pivot[index]) + PRIME - multiply_modular(pivot[k], other[index]))
                % PRIME
        })
        .collect()
    };
    Some(others.iter().map(project).collect())
}

/// Returns the `vectors` that are outside the span of the preceding ones.
fn select_basis(vectors: &[ModularVector]) -> Vec<&ModularVector> {
    let mut basis = Vec::new();
    let mut rest = vectors.to_vec();
    while let Some(index) = rest.iter().position(|vector| vector.iter().any(|&entry| entry != 0)) {
        basis.push(&vectors[vectors.len() - rest.len() + index]);
        rest = project_to_quotient(&rest[index], &rest[index + 1..]).expect("it is not zero");
    }
    basis
}

/// Computes the rank modulo `PRIME` of the matrix of inner products of `rows` and `cols`.
pub(super) fn compute_product_rank(rows: &[ModularVector], cols: &[ModularVector]) -> usize {
    let dot = |x: &ModularVector, y: &ModularVector| {
        x.iter().zip(y).fold(0, |sum, (&x, &y)| (sum + multiply_modular(x, y)) % PRIME)
    };
    let cols = select_basis(cols);
    let product: Vec<ModularVector> =
        select_basis(rows).iter().map(|row| cols.iter().map(|col| dot(row, col)).collect()).collect();
    select_basis(&product).len()
}

/// Returns the binomial coefficient C(`count`, `chosen`) as a float.
pub(super) fn count_combinations(count: usize, chosen: usize) -> f64 {
    (0..chosen).map(|taken| count.saturating_sub(taken) as f64 / (taken + 1) as f64).product()
}

/// Whether some `rank` of the `vectors`, each of length `rank`, are linearly dependent; `None` if there are too many
/// subsets to check.
pub(super) fn has_zero_minor(vectors: &[ModularVector], rank: usize) -> Option<bool> {
    /// The recursive search, with no limit on its steps.
    fn has_dependent_subset(vectors: &[ModularVector], rank: usize) -> bool {
        if rank == 1 {
            return vectors.iter().any(|vector| vector[0] == 0);
        }
        (0..(vectors.len() + 1).saturating_sub(rank)).any(|first| {
            project_to_quotient(&vectors[first], &vectors[first + 1..])
                .is_none_or(|rest| has_dependent_subset(&rest, rank - 1))
        })
    }
    (count_combinations(vectors.len(), rank) * (rank as f64).powi(3).max(32.0) <= MAX_MINOR_STEPS)
        .then(|| has_dependent_subset(vectors, rank))
}
