//! Bounds on λ and on the variational slope for one given truth.
//!
//! "Truths that are not generic" in docs/arguments.md derives each rule. The core of a truth is its matrix without
//! the zero rows and columns, which are its border.

use super::enclosure::{Enclosure, HoldsFor};
use super::positive::{FreeEnergySlopes, SlopeFormulas};
use super::structure::{FactorPattern, ShearEndpoint, TruthStructure};
use crate::formulas::{FORMULAS, Formula};
use nmf_exact::model::Sizes;
use nmf_exact::number::Number;

/// A truth, with the parameters of the prior and the likelihood on which its slopes depend.
pub(super) struct TruthAnalysis<'a> {
    pub truth: &'a TruthStructure,
    /// The prior shapes φ_U and φ_V.
    pub shapes: [Number; 2],
    /// A zero cell is fitted once its rate is n^−`zero_rate_exponent`: 1 for counts, and ½ for squared error.
    pub zero_rate_exponent: Number,
}

fn half() -> Number {
    Number::HALF
}

/// Creates slopes that are known exactly for the given truth.
fn build_exact_slopes(lambda: Number, multiplicity: usize, variational: Number) -> FreeEnergySlopes {
    FreeEnergySlopes {
        lambda: Enclosure::from_exact(lambda, HoldsFor::ThisTruth),
        multiplicity: Some(multiplicity),
        variational: Enclosure::from_exact(variational, HoldsFor::ThisTruth),
    }
}

impl TruthAnalysis<'_> {
    /// Bounds the slopes of a fit with `rank` components, which is at least the true rank: those of the core, plus
    /// the cost of the border.
    pub fn compute_slopes(&self, rank: usize) -> FreeEnergySlopes {
        let truth = self.truth;
        let border_weights = self.weight_by_shapes(|factor| factor.zero_vector_count);
        if truth.active_count == 0 {
            return SlopeFormulas::new(truth.sizes(rank), &self.shapes)
                .compute_zero_truth_slopes(&self.zero_rate_exponent);
        }
        if border_weights.iter().all(Number::is_zero) {
            return self.compute_core_slopes(rank);
        }
        // Each active component must shrink its entries in the zero rows and columns to zero.
        let has_redundant = rank > truth.linear_rank;
        let mut slopes = self.compute_core_slopes(rank);
        let [lambda, variational] = self.compute_redundant_upper_bounds(rank, &border_weights);
        let border_cost = &border_weights[0] + &border_weights[1];
        let parts = [
            (&mut slopes.lambda, &border_cost * &self.zero_rate_exponent, lambda),
            (&mut slopes.variational, border_cost, variational),
        ];
        for (slope, border_cost, redundant_bound) in parts {
            slope.lower = &slope.lower + &(&border_cost * &truth.linear_rank.into());
            slope.upper = redundant_bound.min(&slope.upper + &(border_cost * rank.into()));
            slope.holds_for = slope.holds_for.max(HoldsFor::ThisTruth);
        }
        FreeEnergySlopes { multiplicity: slopes.multiplicity.filter(|_| !has_redundant), ..slopes }
    }

    /// Returns `[φ_U · count(U), φ_V · count(V)]`, where `count` selects one count from a factor's pattern.
    fn weight_by_shapes(&self, count: impl Fn(&FactorPattern) -> usize) -> [Number; 2] {
        [0, 1].map(|factor| &self.shapes[factor] * &count(&self.truth.patterns[factor]).into())
    }

    /// Binds the formulas to the core's dimensions and linear rank, for a fit with `rank` components.
    fn build_formulas(&self, rank: usize) -> SlopeFormulas {
        let [rows, cols] = self.truth.patterns.each_ref().map(|factor| factor.nonzero_vector_count);
        SlopeFormulas::new(Sizes::new(rows, cols, rank, self.truth.linear_rank), &self.shapes)
    }

    /// Bounds the slopes of the core. They are exact at rank 2 and for unique factors. If the core has positive
    /// factors of full rank, the bounds for such truths are applied too.
    fn compute_core_slopes(&self, rank: usize) -> FreeEnergySlopes {
        let truth = self.truth;
        let formulas = self.build_formulas(rank);
        let upper = if rank == truth.active_count {
            self.compute_local_upper_bounds()
        } else {
            self.compute_redundant_upper_bounds(rank, &[Number::ZERO, Number::ZERO])
        };
        let enclose = |lower, upper| Enclosure { lower, upper, holds_for: HoldsFor::ThisTruth };
        let [lambda_lower, vb_lower] = self.compute_lower_bounds(&formulas);
        let [lambda_upper, vb_upper] = upper;
        let mut slopes = match &truth.shear_endpoints {
            Some(endpoints) if rank == 2 => self.compute_rank_two_slopes(endpoints, &formulas),
            _ if truth.is_unique && rank == truth.active_count => {
                build_exact_slopes(lambda_upper, 1, vb_upper)
            }
            _ => FreeEnergySlopes {
                lambda: enclose(lambda_lower, lambda_upper),
                multiplicity: None,
                variational: enclose(vb_lower, vb_upper),
            },
        };
        if truth.has_positive_factorisation && truth.linear_rank == truth.active_count {
            self.tighten_by_groups(&mut slopes, formulas.sizes);
            let positive = formulas.compute_slopes(&formulas.compute_sharp_pole());
            let generic = truth.is_random_draw;
            let is_regular = self.has_nonzero_minors(rank) && &self.shapes[0] + &self.shapes[1] > Number::ONE;
            if generic || is_regular || positive.lambda.holds_for == HoldsFor::Every {
                slopes.multiplicity = slopes.multiplicity.or(positive.multiplicity);
            }
            slopes.lambda.intersect(positive.lambda, generic);
            slopes.variational.intersect(positive.variational, generic);
        }
        slopes
    }

    /// Whether `rank` equals the number of non-zero true components, and every minor of that order in the core was
    /// verified to be non-zero. These are the hypotheses of "No zero minor" in docs/arguments.md.
    fn has_nonzero_minors(&self, rank: usize) -> bool {
        rank == self.truth.active_count && self.truth.has_nonzero_minors()
    }

    /// Returns the best proved lower bounds on λ and on the variational slope.
    fn compute_lower_bounds(&self, formulas: &SlopeFormulas) -> [Number; 2] {
        let [lambda, variational] = formulas.compute_lower_bounds(self.truth.has_positive_product());
        if !self.has_nonzero_minors(formulas.sizes.rank) {
            return [lambda, variational];
        }
        let evaluate = |formula| formulas.context.evaluate_with(formula, &self.shapes);
        [
            lambda.max(evaluate(&FORMULAS.nonzero_minors_at_least)),
            variational.max(evaluate(&FORMULAS.nonzero_minors_vb_at_least)),
        ]
    }

    /// Returns upper bounds on λ and on the variational slope from a neighbourhood of the given factors, up to their
    /// scales. It extends Lemma 3.3 to factors with zeros.
    fn compute_local_upper_bounds(&self) -> [Number; 2] {
        let truth = self.truth;
        let context = self.build_formulas(self.truth.active_count).context;
        let positive =
            Number::from(truth.patterns.iter().map(|factor| factor.positive_entry_count).sum::<usize>());
        let forced: Number = self.weight_by_shapes(|factor| factor.forced_zero_count).into_iter().sum();
        let loose: Number = self.weight_by_shapes(|factor| factor.loose_zero_count).into_iter().sum();
        let loose_vb = truth.patterns.iter().zip(&self.shapes).map(|(factor, shape)| {
            context.evaluate_with(&FORMULAS.loose_zero_vb, std::slice::from_ref(shape))
                * factor.loose_zero_count.into()
        });
        [
            (&positive - &truth.active_count.into() + loose) * half() + &forced * &self.zero_rate_exponent,
            positive * half() + forced + loose_vb.sum(),
        ]
    }

    /// Returns upper bounds on λ and on the variational slope: those at the true rank, plus the cost of making each
    /// redundant component inactive. `border_weights` are the numbers of zero rows and columns times their shapes.
    fn compute_redundant_upper_bounds(&self, rank: usize, border_weights: &[Number; 2]) -> [Number; 2] {
        let active_count = Number::from(self.truth.active_count);
        let redundant_count = Number::from(rank - self.truth.active_count);
        let true_rank_slopes = self.compute_core_slopes(self.truth.active_count);
        let core_weights = self.weight_by_shapes(|factor| factor.nonzero_vector_count);
        let [by_rows, by_cols] = self.weight_by_shapes(|factor| factor.zero_cell_vector_count);
        let extra_exponent = &self.zero_rate_exponent - &half();
        let beside_zero_cells = by_rows.min(by_cols);
        // A redundant component shrinks one factor fully; or shrinks it to n^−½, and further only at zero cells.
        let full_shrink_cost =
            (&core_weights[0] + &border_weights[0]).min(&core_weights[1] + &border_weights[1]);
        let half_shrink_cost = |factor: usize| {
            &core_weights[factor] * &half()
                + &border_weights[factor] * &self.zero_rate_exponent
                + &extra_exponent * &(&border_weights[1 - factor] + &beside_zero_cells)
        };
        let redundant_cost =
            (&full_shrink_cost * &self.zero_rate_exponent).min(half_shrink_cost(0)).min(half_shrink_cost(1));
        let border_cost = &border_weights[0] + &border_weights[1];
        let variational = true_rank_slopes.variational.upper + &active_count * &border_cost;
        // Variational Bayes can also split the cheapest true component, whose cost is at most the mean.
        let redundant_vb_cost = full_shrink_cost.min(&variational / &active_count);
        [
            true_rank_slopes.lambda.upper
                + active_count * (&border_cost * &self.zero_rate_exponent)
                + &redundant_count * &redundant_cost,
            variational + redundant_count * redundant_vb_cost,
        ]
    }

    /// Computes the exact slopes at H = H0 = 2: M + N − 2 for λ and M + N for the variational slope, with a
    /// correction at each of the two shear `endpoints`.
    fn compute_rank_two_slopes(
        &self,
        endpoints: &[ShearEndpoint; 2],
        formulas: &SlopeFormulas,
    ) -> FreeEnergySlopes {
        let mut variational = Number::from(formulas.sizes.rows + formulas.sizes.cols);
        let mut lambda = &variational - &Number::from_integer(2);
        let mut multiplicity = 1;
        for &ShearEndpoint { rows, cols, is_pinned } in endpoints {
            let [shape_u, shape_v] = self.shapes.clone();
            if is_pinned {
                // No shear is possible, so each of these entries contributes its prior shape instead of ½.
                let shapes = shape_u * rows.into() + shape_v * cols.into();
                let entries = Number::from(rows + cols);
                lambda = lambda + &shapes * &self.zero_rate_exponent - (&entries - &Number::ONE) * half();
                variational = variational + shapes - entries * half();
            } else {
                let arguments = [rows.into(), cols.into(), shape_u, shape_v];
                let value = |formula: &Formula| formulas.context.evaluate_with(formula, &arguments);
                lambda = lambda - value(&FORMULAS.end_saving);
                variational = variational - value(&FORMULAS.end_vb_saving);
                multiplicity += usize::from(value(&FORMULAS.end_pull) == Number::ONE);
            }
        }
        build_exact_slopes(lambda, multiplicity, variational)
    }

    /// Lowers the upper bounds if the rows, or the columns, form H0 groups of proportional vectors. Each group can
    /// then be fitted by its own component.
    fn tighten_by_groups(&self, slopes: &mut FreeEnergySlopes, sizes: Sizes) {
        let [shape_u, shape_v] = self.shapes.clone();
        let transposed = Sizes { rows: sizes.cols, cols: sizes.rows, ..sizes };
        let orientations = [(sizes, self.shapes.clone()), (transposed, [shape_v, shape_u])];
        for (factor, (sizes, shapes)) in self.truth.patterns.iter().zip(orientations) {
            if factor.groups.len() != sizes.true_rank {
                continue;
            }
            let context = SlopeFormulas::new(sizes, &shapes).context;
            let cost = |group: &Vec<usize>| {
                context.evaluate_with(&FORMULAS.group_cost, &[group.len().into(), shapes[0].clone()])
            };
            slopes.lambda.tighten_upper(
                context.evaluate_with(&FORMULAS.grouped_rows, &[factor.groups.iter().map(cost).sum()]),
            );
            let zeros = Number::from(sizes.rows * (sizes.true_rank - 1));
            let saving = zeros * context.evaluate_with(&FORMULAS.zero_saving, &shapes[..1]);
            slopes.variational.tighten_upper(context.evaluate(&FORMULAS.lambda_vb_sharp) - saving);
        }
    }
}
