//! Tests of whether a factorisation is unique, or can be made positive, under (U, V) → (UG, G⁻¹V).
//!
//! Both take the rows of U and the columns of V. Each is a sufficient condition, and returns false past its limit of
//! work.

use super::modular::count_combinations;
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use nmf_exact::rational::{Rational, to_f64};
use nmf_exact::simplex::{Simplex, SparseColumn};

const MAX_COMPONENTS: usize = 16;
const MAX_SIMPLEX_STEPS: u64 = 200_000_000;
const MAX_RAY_STEPS: f64 = 2e6;
const BALANCING_ROUNDS: usize = 200;

/// The rows of U, or the columns of V.
type FactorVectors = [Vec<Number>];

fn has_zero(vector: &[Number]) -> bool {
    vector.iter().any(Number::is_zero)
}

fn dot(x: &[Number], y: &[Number]) -> Number {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// Whether some G = I + tA, for small t, makes both factors strictly positive. A linear program decides this to first
/// order. Returns false if that program exceeds `MAX_COMPONENTS` or `MAX_SIMPLEX_STEPS`.
pub(super) fn can_fill_zeros(factors: [&FactorVectors; 2], rank: usize) -> bool {
    // If one factor is positive, G can add a small multiple of every component to each of the other's.
    if factors.iter().any(|factor| !factor.iter().any(|vector| has_zero(vector))) {
        return true;
    }
    if rank > MAX_COMPONENTS {
        return false;
    }
    // Each zero entry needs a linear form in A to be positive. By Gordan's theorem that is infeasible exactly when a
    // non-trivial non-negative combination of the forms is zero. Row 0 bounds the sum of the weights, and each
    // equation is a pair of inequality rows.
    let mut forms: Vec<SparseColumn> = Vec::new();
    for (factor, vectors) in factors.into_iter().enumerate() {
        for (vector, zero_index) in vectors.iter().flat_map(|vector| (0..rank).map(move |k| (vector, k))) {
            if !vector[zero_index].is_zero() {
                continue;
            }
            let terms =
                vector.iter().enumerate().filter(|(_, entry)| !entry.is_zero()).flat_map(|(k, entry)| {
                    let row = 1 + 2 * if factor == 0 { k * rank + zero_index } else { zero_index * rank + k };
                    [(row + factor, entry.clone()), (row + 1 - factor, -entry)]
                });
            forms.push(terms.chain([(0, Number::ONE)]).collect());
        }
    }
    let mut right_hand_side = vec![Number::ZERO; 1 + 2 * rank * rank];
    right_hand_side[0] = Number::ONE;
    let objective = [vec![Number::ONE; forms.len()], vec![Number::ZERO; right_hand_side.len()]].concat();
    let allowed: Vec<_> = (0..objective.len()).collect();
    let duals = Simplex::new(forms, &right_hand_side).maximise(
        &objective,
        &allowed,
        &mut StepBudget::new(MAX_SIMPLEX_STEPS),
    );
    duals.is_ok_and(|duals| duals[0].is_zero())
}

/// Whether the factors are proved unique up to scaled permutations, even to first order. Both must have full rank.
///
/// It tests the "sufficiently scattered" condition: in some scaling of the components, ‖g‖ ≤ Σg for each g with Ug ≥ 0
/// or gᵀV ≥ 0, with equality only on the axes.
pub(super) fn is_unique(factors: [&FactorVectors; 2], rank: usize) -> bool {
    let Some(scales) = compute_balancing_scales(factors, rank) else { return false };
    let inverses: Vec<_> = scales.iter().map(|scale| &Number::ONE / scale).collect();
    is_sufficiently_scattered(factors[0], &inverses) && is_sufficiently_scattered(factors[1], &scales)
}

/// Computes scales d for which U·diag(d) and diag(1/d)·V give each component equal weight, after Sinkhorn scaling of
/// their product. It uses only the vectors with a zero entry, and returns `None` if a scale is zero or not finite. Any
/// scales are sound, so floats suffice.
fn compute_balancing_scales(factors: [&FactorVectors; 2], rank: usize) -> Option<Vec<Number>> {
    let floats =
        |vector: &Vec<Number>| vector.iter().map(|entry| to_f64(&entry.to_rational())).collect::<Vec<_>>();
    let factors =
        factors.map(|factor| factor.iter().filter(|vector| has_zero(vector)).map(floats).collect::<Vec<_>>());
    let mut sums = [vec![1.0; rank], vec![1.0; rank]];
    for factor in [0, 1].repeat(BALANCING_ROUNDS) {
        let mut sum = vec![0.0; rank];
        for vector in &factors[factor] {
            let total: f64 = vector.iter().zip(&sums[1 - factor]).map(|(x, y)| x * y).sum();
            sum.iter_mut()
                .zip(vector)
                .for_each(|(sum, entry)| *sum += entry / total / factors[factor].len() as f64);
        }
        sums[factor] = sum;
    }
    let scale = |(u, v): (&f64, &f64)| {
        Rational::from_float((v / u).sqrt()).map(Number::from).filter(|d| !d.is_zero())
    };
    sums[0].iter().zip(&sums[1]).map(scale).collect()
}

/// Whether each extreme ray g of the cone {g : `vectors` · g ≥ 0}, multiplied elementwise by `scales`, is on an axis or
/// has ‖g‖ < Σg. Returns false if enumerating the rays would exceed `MAX_COMPONENTS` or `MAX_RAY_STEPS`.
fn is_sufficiently_scattered(vectors: &FactorVectors, scales: &[Number]) -> bool {
    let rank = scales.len();
    let on_axis = |vector: &[Number]| vector.iter().filter(|entry| !entry.is_zero()).count() == 1;
    if (0..rank).all(|k| vectors.iter().any(|vector| on_axis(vector) && !vector[k].is_zero())) {
        return true;
    }
    let passes = |ray: &[Number]| {
        let signs: Vec<_> = vectors.iter().map(|vector| dot(vector, ray).sign()).collect();
        let scaled: Vec<_> = ray.iter().zip(scales).map(|(entry, scale)| entry * scale).collect();
        let sum: Number = scaled.iter().cloned().sum();
        let inside = dot(&scaled, &scaled) < sum.pow(2);
        // `ray` has an arbitrary sign. Each of ±`ray` must be outside the cone, or satisfy ‖g‖ < Σg.
        on_axis(ray)
            || (signs.iter().any(|sign| sign.is_lt()) || (inside && sum.sign().is_gt()))
                && (signs.iter().any(|sign| sign.is_gt()) || (inside && sum.sign().is_lt()))
    };
    let axes: Vec<Vec<_>> =
        (0..rank).map(|k| (0..rank).map(|l| usize::from(k == l).into()).collect()).collect();
    rank <= MAX_COMPONENTS
        && count_combinations(vectors.len(), rank - 1) * (vectors.len() * rank) as f64 <= MAX_RAY_STEPS
        && check_all_rays(vectors, &axes, &passes)
}

/// Whether `passes` accepts every one-dimensional intersection of the span of `basis` with hyperplanes orthogonal to
/// `vectors`.
fn check_all_rays(
    vectors: &FactorVectors,
    basis: &FactorVectors,
    passes: &dyn Fn(&[Number]) -> bool,
) -> bool {
    if let [ray] = basis {
        return passes(ray);
    }
    (0..(vectors.len() + 2).saturating_sub(basis.len())).all(|first| {
        let inner_products: Vec<_> = basis.iter().map(|direction| dot(&vectors[first], direction)).collect();
        inner_products.iter().position(|inner_product| !inner_product.is_zero()).is_none_or(|pivot| {
            let eliminate = |k: usize| {
                let step = &inner_products[k] / &inner_products[pivot];
                basis[k].iter().zip(&basis[pivot]).map(|(own, other)| own - &(&step * other)).collect()
            };
            let kernel: Vec<_> = (0..basis.len()).filter(|&k| k != pivot).map(eliminate).collect();
            check_all_rays(&vectors[first + 1..], &kernel, passes)
        })
    })
}
