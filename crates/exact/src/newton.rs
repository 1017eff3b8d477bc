//! The learning coefficient of a sum of squared monomials, from its Newton polyhedron.
//!
//! Let P be the convex hull of the generators' exponents α_i plus the positive orthant, and τ the
//! weight's exponents. The ray through τ + 1 enters P at t(τ + 1). Then λ = 1/(2t), and the
//! multiplicity is the codimension of the face that it enters.

use super::budget::{BudgetExhausted, StepBudget};
use super::echelon::Echelon;
use super::number::Number;
use super::simplex::{Simplex, SparseColumn};
use nmf_core::{Error, Result, require};

/// The maximum number of variables in a monomial ideal and its weight.
pub const MAX_VARIABLES: usize = 1000;
const MAX_STEPS: u64 = 2_000_000_000;

/// The largest pole −λ of a zeta function, and its order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pole {
    /// The learning coefficient, or real log canonical threshold.
    pub lambda: Number,
    /// The order of the pole.
    pub multiplicity: usize,
}

impl Pole {
    /// Computes the pole of f + g from those of f and g, which share no variable.
    pub fn add_independent(&self, other: &Self) -> Self {
        Self {
            lambda: &self.lambda + &other.lambda,
            multiplicity: self.multiplicity.saturating_add(other.multiplicity).saturating_sub(1),
        }
    }

    /// Selects the pole over the union of two regions: the smaller λ, or at a tie the higher multiplicity.
    pub fn select_dominant(self, other: Self) -> Self {
        let order = |x: &Self, y: &Self| x.lambda.cmp(&y.lambda).then(y.multiplicity.cmp(&x.multiplicity));
        std::cmp::min_by(self, other, order)
    }
}

/// Computes the largest pole of ∫ (Σ generator²)^z · |x|^weight dx near the origin, by linear programming.
///
/// Each generator is a monomial, as (variable index, positive exponent) pairs with distinct variables. `weight[i]` is
/// the exponent of variable i, and must exceed −1. Fails on other input, or above the variable or step limit.
pub fn compute_pole(generators: Vec<SparseColumn>, weight: &[Number]) -> Result<Pole> {
    require!(
        weight.len() <= MAX_VARIABLES,
        TooLarge,
        "the ideal has {} variables, and the limit is {MAX_VARIABLES} variables",
        weight.len()
    );
    require!(!generators.is_empty(), Data, "an ideal needs a generator");
    let is_power = |(variable, power): &(usize, Number)| *variable < weight.len() && power.sign().is_gt();
    require!(
        generators.iter().all(|generator| !generator.is_empty() && generator.iter().all(is_power)),
        Data,
        "each generator must be a product of positive powers of the weight's variables"
    );
    let limits: Vec<_> = weight.iter().map(|power| power + &Number::ONE).collect();
    require!(
        limits.iter().all(|limit| limit.sign().is_gt()),
        Data,
        "a weight with a power of -1 or less has no integral"
    );
    compute_pole_unchecked(generators, &limits, &mut StepBudget::new(MAX_STEPS)).map_err(|BudgetExhausted| {
        Error::TooLarge(format!("the ideal needs more than {MAX_STEPS} steps").into())
    })
}

/// Like [`compute_pole`], without validation. `limits` is τ + 1, the weight's exponents plus 1.
pub(super) fn compute_pole_unchecked(
    generators: Vec<SparseColumn>,
    limits: &[Number],
    budget: &mut StepBudget,
) -> std::result::Result<Pole, BudgetExhausted> {
    let generator_count = generators.len();
    let variable_count = limits.len();
    let indicator = |is_set: bool| Number::from(usize::from(is_set));
    // 1/t is the largest Σ y_i with Σ y_i α_i ≤ τ + 1.
    let mut simplex = Simplex::new(generators, limits);
    let mut tight: Vec<_> = (0..generator_count + variable_count).collect();
    let mut objective: Vec<_> = tight.iter().map(|&column| indicator(column < generator_count)).collect();
    let duals = simplex.maximise(&objective, &tight, budget)?;
    let inverse_distance: Number = duals.iter().zip(limits).map(|(dual, limit)| dual * limit).sum();
    tight.retain(|&column| simplex.compute_reduced_cost(column, &objective, &duals).is_zero());

    // The face's generators and directions are the columns that are positive in some optimum. Their rank is the face's
    // dimension plus 1. Each iteration finds an optimum outside the current span, if one exists.
    let to_dense = |column: &SparseColumn| {
        let mut vector = vec![Number::ZERO; variable_count];
        column.iter().for_each(|(row, entry)| vector[*row] = entry.clone());
        vector
    };
    let mut span = Echelon::default();
    loop {
        let previous_dimension = span.rank();
        simplex.solution().for_each(|(column, _)| span.extend_span(to_dense(&simplex.columns()[column])));
        if span.rank() == previous_dimension || span.rank() == variable_count {
            let multiplicity = variable_count + 1 - span.rank();
            return Ok(Pole { lambda: inverse_distance / Number::from_integer(2), multiplicity });
        }
        for &column in &tight {
            objective[column] = indicator(!span.contains(to_dense(&simplex.columns()[column])));
        }
        simplex.maximise(&objective, &tight, budget)?;
    }
}

#[cfg(test)]
mod tests;
