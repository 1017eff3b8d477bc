//! λ and the variational slope as functions of the sizes and prior shapes, chiefly for truths with positive factors
//! of linear rank H0.

use super::enclosure::{Enclosure, HoldsFor};
use crate::formulas::{FORMULAS, Formula, FormulaContext};
use nmf_exact::model::Sizes;
use nmf_exact::newton::Pole;
use nmf_exact::number::Number;
use num_traits::ToPrimitive;
use std::cmp::Ordering;

/// The coefficients of ln n in the Bayesian free energy (`lambda`) and in the variational free energy.
#[derive(Clone, Debug)]
pub(super) struct FreeEnergySlopes {
    pub lambda: Enclosure<Number>,
    pub multiplicity: Option<usize>,
    pub variational: Enclosure<Number>,
}

impl FreeEnergySlopes {
    /// Bounds the slope of F̄_n − F_n, which is a KL divergence and so is not negative.
    pub fn compute_gap(&self) -> Enclosure<Number> {
        let gap = self.variational.subtract(&self.lambda);
        Enclosure { lower: gap.lower.max(Number::ZERO), ..gap }
    }
}

/// The closed formulas, bound to the sizes and the two prior shapes.
pub(super) struct SlopeFormulas {
    pub sizes: Sizes,
    pub context: FormulaContext,
    min_shape: Number,
}

impl SlopeFormulas {
    pub fn new(sizes: Sizes, [shape_u, shape_v]: &[Number; 2]) -> Self {
        Self {
            sizes,
            context: FormulaContext::new(sizes, shape_u, shape_v),
            min_shape: shape_u.min(shape_v).clone(),
        }
    }

    /// Evaluates a `formula` whose parameter is min(φ_U, φ_V).
    fn evaluate_at_min_shape(&self, formula: &Formula) -> Number {
        self.context.evaluate_with(formula, std::slice::from_ref(&self.min_shape))
    }

    /// Evaluates an integer-valued `formula` of one parameter at `argument`, saturating at `usize::MAX`.
    fn evaluate_count(&self, formula: &Formula, argument: usize) -> usize {
        convert_to_count(&self.context.evaluate_with(formula, &[argument.into()]))
    }

    /// Returns λ* with a lower bound on its multiplicity, and whether that bound is known to be exact.
    pub fn compute_sharp_pole(&self) -> (Pole, bool) {
        let Sizes { rank, true_rank, .. } = self.sizes;
        let regression = || self.evaluate_count(&FORMULAS.rho_multiplicity, rank);
        let all_inactive = || self.evaluate_count(&FORMULAS.switched_off_multiplicity, rank - true_rank);
        let (multiplicity, is_attained) = match self.context.evaluate(&FORMULAS.past_tie).sign() {
            Ordering::Less => (all_inactive(), true),
            Ordering::Greater => (regression(), true),
            Ordering::Equal if (rank, true_rank) == (2, 1) => {
                (convert_to_count(&self.context.evaluate(&FORMULAS.one_spare_multiplicity)), true)
            }
            Ordering::Equal => (all_inactive().max(regression()), rank == true_rank),
        };
        (Pole { lambda: self.context.evaluate(&FORMULAS.lambda_exact), multiplicity }, is_attained)
    }

    /// Computes the slopes for positive factors, from the result of [`Self::compute_sharp_pole`].
    pub fn compute_slopes(&self, (sharp, is_attained): &(Pole, bool)) -> FreeEnergySlopes {
        // Rescaling rows and columns maps any truth of rank one to any other.
        let scope = |every: bool| {
            if every || self.sizes.true_rank == 1 { HoldsFor::Every } else { HoldsFor::Generic }
        };
        FreeEnergySlopes {
            lambda: Enclosure::from_exact(sharp.lambda.clone(), scope(self.min_shape >= Number::ONE)),
            multiplicity: is_attained.then_some(sharp.multiplicity),
            variational: Enclosure {
                lower: self.evaluate_at_min_shape(&FORMULAS.vb_at_least),
                upper: self.evaluate_at_min_shape(&FORMULAS.vb_at_most),
                holds_for: scope(self.min_shape >= Number::HALF),
            },
        }
    }

    /// Computes the exact slopes at H0 = 0, where the loss is that of Lemma 3.1 to the power
    /// 1/(2·`zero_rate_exponent`).
    pub fn compute_zero_truth_slopes(&self, zero_rate_exponent: &Number) -> FreeEnergySlopes {
        let slope = self.context.evaluate_with(&FORMULAS.switched_off, &[self.sizes.rank.into()])
            * Number::from_integer(2);
        FreeEnergySlopes {
            lambda: Enclosure::from_exact(&slope * zero_rate_exponent, HoldsFor::Every),
            multiplicity: Some(self.evaluate_count(&FORMULAS.switched_off_multiplicity, self.sizes.rank)),
            variational: Enclosure::from_exact(slope, HoldsFor::Every),
        }
    }

    /// Returns lower bounds on λ and on the variational slope for every truth of this linear rank, including those
    /// with zeros.
    pub fn compute_lower_bounds(&self, has_positive_product: bool) -> [Number; 2] {
        let lambda = if has_positive_product {
            self.evaluate_at_min_shape(&FORMULAS.positive_product_at_least)
        } else {
            self.min_shape.clone().min(Number::ONE)
                * self.context.evaluate_with(&FORMULAS.rho_least, &[self.sizes.rank.into()])
        };
        [lambda, self.evaluate_at_min_shape(&FORMULAS.vb_at_least_for_any)]
    }
}

/// Converts a non-negative integer to `usize`, saturating on overflow.
fn convert_to_count(value: &Number) -> usize {
    value.to_rational().numer().to_usize().unwrap_or(usize::MAX)
}
