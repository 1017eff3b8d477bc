//! Compares a bound with the exact λ of a generic truth: by the prover, and else on a grid of models.

use super::Search;
use super::case::{MAX_RANK, RandomCase};
use super::conjecture::{BoundDefinition, BoundDirection, DOMAIN, get_built_in_formula, to_variable_values};
use crate::{Error, Result};
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::{Rational, ratio};
use nmf_proof::expression::{Expression, Operator, Relation};
use nmf_proof::prover::{decide_statement, find_satisfying_point};
use nmf_proof::{ClaimLink, Counterexample, Verdict};
use num_traits::ToPrimitive;
use serde::Serialize;

/// The maximum number of rows and of columns in the grid of small models.
const MAX_GRID_SIZE: usize = 8;
/// The grid's prior shapes in tenths, the simplest first.
const GRID_SHAPE_TENTHS: [i64; 5] = [10, 5, 20, 1, 40];

/// A model whose exact λ violates the bound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    /// The smallest such model that was found.
    pub model: Model,
    /// Its exact λ.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda: Rational,
    /// The value of the bound for the model.
    #[serde(with = "nmf_exact::serde_text")]
    pub bound: Rational,
}

/// The result of comparing a bound with the exact λ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    /// The prover shows that it holds at all sizes and shapes.
    Proved,
    /// The prover shows that it fails.
    Refuted(Violation),
    /// The prover does not decide it, but it fails for a model that was tried.
    FailsForOne(Violation),
    /// The prover does not decide it, for this reason, and it holds for every model that was tried.
    Open(String),
}

impl Comparison {
    /// The counterexample, if there is one.
    pub fn violation(&self) -> Option<&Violation> {
        match self {
            Self::Refuted(violation) | Self::FailsForOne(violation) => Some(violation),
            Self::Proved | Self::Open(_) => None,
        }
    }
}

/// Computes M + N + H + H0, by which counterexamples are ordered.
fn sum_sizes(Sizes { rows, cols, rank, true_rank }: Sizes) -> u128 {
    [rows, cols, rank, true_rank].into_iter().map(|size| size as u128).sum()
}

/// Lists the grid of small models in increasing order of M + N + H + H0.
fn enumerate_small_models() -> impl Iterator<Item = Model> {
    let shapes = (1..=MAX_GRID_SIZE).flat_map(|rows| (1..=MAX_GRID_SIZE).map(move |cols| (rows, cols)));
    let ranks = || (1..=MAX_RANK).flat_map(|rank| (1..=rank).map(move |true_rank| (rank, true_rank)));
    let mut all: Vec<_> = shapes
        .flat_map(|(rows, cols)| {
            ranks().map(move |(rank, true_rank)| Sizes::new(rows, cols, rank, true_rank))
        })
        .collect();
    all.sort_by_key(|&sizes| sum_sizes(sizes));
    let prior = |tenths| GammaPrior::with_shape(ratio(tenths, 10));
    let priors = move |sizes| {
        GRID_SHAPE_TENTHS
            .into_iter()
            .flat_map(move |u| GRID_SHAPE_TENTHS.map(|v| Model::new(sizes, prior(u), prior(v))))
    };
    all.into_iter().filter(|sizes| sizes.check().is_ok()).flat_map(priors).flatten()
}

/// Converts the prover's values of M, N, H, H0, a = Mφ_U and b = Nφ_V to a model.
fn convert_witness_to_model(witness: &Counterexample) -> Result<Model> {
    let value = |index: usize| &witness.values[index].1;
    let too_large =
        || Error::TooLarge(format!("the bound fails at {witness}, which is too large for a model").into());
    let size = |index| value(index).to_usize().ok_or_else(too_large);
    let prior = |axis: usize| GammaPrior::with_shape(value(4 + axis) / value(axis));
    Model::new(Sizes::new(size(0)?, size(1)?, size(2)?, size(3)?), prior(0), prior(1))
}

impl Search {
    /// Compares the bound with the exact λ, without sampling: by the prover or, if it does not decide, on the grid of
    /// small models and the random cases. Fails if the conditions are unsatisfiable or the bound is undefined under
    /// them.
    pub fn compare(&self) -> Result<Comparison> {
        let lambda = get_built_in_formula("lambda_exact");
        let violation = |model: Model| {
            let bound = self.evaluate_bound(&model)?;
            let lambda = lambda.evaluate(&to_variable_values(&model)).to_rational();
            Some(Violation { model, lambda, bound })
        };
        let fails = |candidate: &Violation| match self.conjecture.direction {
            BoundDirection::Upper => candidate.lambda > candidate.bound,
            BoundDirection::Lower => candidate.lambda < candidate.bound,
        };
        let reason = match self.run_prover(&lambda)? {
            Verdict::Proved => return Ok(Comparison::Proved),
            Verdict::Undecided { reason, .. } => reason,
            Verdict::Refuted { witness, .. } => {
                let candidate = convert_witness_to_model(&witness)?;
                let smaller = enumerate_small_models()
                    .take_while(|model| sum_sizes(model.sizes()) <= sum_sizes(candidate.sizes()));
                let smallest =
                    smaller.filter_map(violation).find(fails).or_else(|| violation(candidate.clone()));
                let undecided = || Comparison::Open(format!("the bound could not be evaluated at {witness}"));
                return Ok(smallest.map_or_else(undecided, Comparison::Refuted));
            }
        };
        let mut drawn = self.draw_cases()?.iter().map(RandomCase::to_model).collect::<Result<Vec<_>>>()?;
        drawn.sort_by_key(|model| sum_sizes(model.sizes()));
        let smallest = enumerate_small_models().chain(drawn).filter_map(violation).find(fails);
        Ok(smallest.map_or(Comparison::Open(reason), Comparison::FailsForOne))
    }

    /// Asks the prover whether the bound holds for `lambda`. Fails if the conditions are unsatisfiable, or if the
    /// bound is undefined at some point that satisfies them.
    fn run_prover(&self, lambda: &Expression) -> Result<Verdict> {
        let hypotheses: Vec<_> = DOMAIN.assumptions.iter().chain(&self.conjecture.given).collect();
        find_satisfying_point(&DOMAIN.variables, &hypotheses, "⟦given⟧ and the theorems' domain")?;
        let decide = |condition| {
            decide_statement(&DOMAIN.variables, &hypotheses, &[ClaimLink { text: String::new(), condition }])
        };
        let BoundDefinition::Formula(bound) = &self.conjecture.definition else {
            return Ok(Verdict::Undecided { link: 0, reason: "it cannot read a closure".into() });
        };
        if let Verdict::Refuted { witness, .. } = decide(bound.compare(Relation::AtMost, bound)) {
            let fault = &witness.failure;
            return Err(Error::parameter(
                "bound",
                None,
                format!("{fault} at {witness}: exclude that point with ⟦given⟧"),
            ));
        }
        let raised = vec![lambda.clone(), Expression::constant((&self.lowered_by).into())];
        let relation = if self.conjecture.direction == BoundDirection::Upper {
            Relation::AtMost
        } else {
            Relation::AtLeast
        };
        Ok(decide(Expression::join(Operator::Sum, raised).compare(relation, bound)))
    }
}
