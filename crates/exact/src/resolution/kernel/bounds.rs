//! Bounds on a chart's pole, from its children and from monomial ideals.

use super::chart::{Chart, VariableRange};
use super::crossings::NormalCrossings;
use super::error::{ChartResult, ensure};
use super::pole::{ExtendedPole, PoleBounds};
use super::tree::{AlgebraicPoint, ChartRule};
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::newton;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{divide_by_monomial, filter_terms, iter_powers, restrict_monomial};
use crate::simplex::SparseColumn;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The maximum number of monomials in the Newton polyhedron of a product.
const MAX_PRODUCT_MONOMIALS: usize = 400;

/// Iterates over the (variable, exponent) pairs of `monomial ^ multiplicity`.
fn iter_scaled_powers(monomial: &Monomial, multiplicity: usize) -> impl Iterator<Item = (usize, Number)> {
    iter_powers(monomial).map(move |(variable, power)| (variable, (power * multiplicity).into()))
}

/// Computes the pole of a monomial ideal, whose `generators` are lists of (variable, exponent) pairs. The exponents of
/// a repeated variable are summed, and `limit(variable)` is its weight plus 1. An empty generator is the monomial 1,
/// which gives `Infinite`; an empty `generators` gives `ZERO`.
fn compute_sparse_pole(
    generators: Vec<SparseColumn>,
    limit: impl Fn(usize) -> Number,
    budget: &mut StepBudget,
) -> BudgetResult<ExtendedPole> {
    if generators.iter().any(Vec::is_empty) {
        return Ok(ExtendedPole::Infinite);
    }
    if generators.is_empty() {
        return Ok(ExtendedPole::ZERO);
    }
    let mut rows = BTreeMap::new();
    let mut limits = Vec::new();
    let mut compact_rows = |entries: SparseColumn| {
        let mut sums = BTreeMap::new();
        for (row, power) in entries {
            let row = *rows.entry(row).or_insert_with(|| {
                limits.push(limit(row));
                limits.len() - 1
            });
            sums.entry(row).and_modify(|sum: &mut Number| *sum = &*sum + &power).or_insert(power);
        }
        Vec::from_iter(sums)
    };
    let generators = generators.into_iter().map(&mut compact_rows).collect();
    Ok(newton::compute_pole_unchecked(generators, &limits, budget)?.into())
}

impl Chart {
    /// The (variable, exponent) pairs of the ideal's common monomial.
    pub(super) fn common_monomial(&self) -> SparseColumn {
        self.common_monomial_variables()
            .map(|variable| (variable, self.variables[variable].order.clone()))
            .collect()
    }

    /// Computes the pole of the monomial ideal `generators`, each a list of (variable, exponent) pairs, under the
    /// chart's weight. A variable index past the chart's variables has weight 0.
    pub(super) fn compute_monomial_pole(
        &self,
        generators: Vec<SparseColumn>,
        budget: &mut StepBudget,
    ) -> BudgetResult<ExtendedPole> {
        let limit = |row: usize| {
            self.variables.get(row).map_or(Number::ONE, |variable| &variable.weight + &Number::ONE)
        };
        compute_sparse_pole(generators, limit, budget)
    }

    /// Computes the pole of the monomial that [`ChartRule::SeparateProduct`] splits off.
    pub fn compute_isolated_pole(&self, budget: &mut StepBudget) -> BudgetResult<ExtendedPole> {
        let monomial =
            self.isolated_variables().map(|variable| (variable, self.variables[variable].order.clone()));
        self.compute_monomial_pole(vec![monomial.collect()], budget)
    }

    /// Derives the bounds on this chart's pole that `rule` proves. `children` must hold the bounds of each chart that
    /// `apply_rule` returns for `rule`, in order.
    pub fn derive_bounds(
        &self,
        rule: &ChartRule,
        children: &[PoleBounds],
        budget: &mut StepBudget,
    ) -> ChartResult<PoleBounds> {
        let combine_children = |join: &dyn Fn(Vec<&ExtendedPole>) -> ExtendedPole| PoleBounds {
            lower: join(children.iter().map(|child| &child.lower).collect()),
            upper: join(children.iter().map(|child| &child.upper).collect()),
        };
        Ok(match rule {
            ChartRule::Unresolved => {
                PoleBounds { lower: self.with_max_multiplicity(Number::ZERO), upper: ExtendedPole::Infinite }
            }
            ChartRule::NormalCrossings { divisors, points } => {
                NormalCrossings::new(self, divisors, budget)?.derive_bounds(points, budget)?
            }
            ChartRule::SeparateProduct => {
                let isolated = self.compute_isolated_pole(budget)?;
                let bounds = combine_children(&|poles| isolated.combine_product(poles[0]));
                // If the other factor has no known zero, the locus may be empty, so no upper bound follows.
                if children[0].upper == ExtendedPole::Infinite {
                    PoleBounds { upper: ExtendedPole::Infinite, ..bounds }
                } else {
                    bounds
                }
            }
            ChartRule::SeparateSum(_) => combine_children(&|poles| poles[0].combine_sum(poles[1])),
            _ => combine_children(&|poles| {
                poles.into_iter().min().map_or(ExtendedPole::Infinite, ExtendedPole::clone)
            }),
        })
    }

    /// Turns the lower bound `lambda` into a lower bound on the pole. The multiplicity is the number of variables (at
    /// least 1), which no true multiplicity exceeds.
    fn with_max_multiplicity(&self, lambda: Number) -> ExtendedPole {
        ExtendedPole::Finite(lambda, Reverse(self.variables.len().max(1)))
    }

    /// Finds the minimal generators of the monomial ideal of the terms of `polynomials`, after removing from each term
    /// the variables that are not small.
    pub fn find_minimal_monomials<'a>(
        &self,
        polynomials: impl IntoIterator<Item = &'a Polynomial>,
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<Monomial>> {
        let monomials = polynomials.into_iter().flat_map(Polynomial::monomials);
        let mut parts: Vec<_> = monomials
            .map(|monomial| restrict_monomial(monomial, |variable| self.is_small(variable)))
            .collect();
        parts.sort();
        let mut minimal_monomials: Vec<Monomial> = Vec::new();
        for monomial in parts {
            budget.spend(4 + minimal_monomials.len() as u64)?;
            if minimal_monomials.iter().all(|minimal| monomial.divide_exactly(minimal).is_none()) {
                minimal_monomials.push(monomial);
            }
        }
        Ok(minimal_monomials)
    }

    /// Computes an upper bound on the pole from the Newton polyhedron at `point`, and fails if `point` is not on the
    /// locus. Near it, the ideal is contained in the monomial ideal of its terms restricted to the small variables, so
    /// it is at least as singular.
    pub fn compute_upper_bound(
        &self,
        point: &AlgebraicPoint,
        budget: &mut StepBudget,
    ) -> ChartResult<ExtendedPole> {
        self.check_on_locus(point, budget)?;
        let common: SparseColumn =
            self.common_monomial().into_iter().filter(|entry| self.is_small(entry.0)).collect();
        let mut generators = vec![common];
        let factors = self.factors.iter().map(|(factor, power)| (std::slice::from_ref(factor), *power));
        for (group, power) in [(&self.generators[..], 1)].into_iter().chain(factors) {
            let minimal_monomials = self.find_minimal_monomials(group, budget)?;
            // An omitted factor is bounded near the point, so the upper bound still holds.
            if generators.len() == 1 || generators.len() * minimal_monomials.len() <= MAX_PRODUCT_MONOMIALS {
                let pairs = generators
                    .iter()
                    .flat_map(|before| minimal_monomials.iter().map(move |minimal| (before, minimal)));
                generators = pairs
                    .map(|(before, minimal)| {
                        before.iter().cloned().chain(iter_scaled_powers(minimal, power)).collect()
                    })
                    .collect();
            }
        }
        Ok(self.compute_monomial_pole(generators, budget)?)
    }

    /// Finds the initial monomial of `polynomial`, with the parameters removed: the one of lowest total degree in the
    /// small variables. Ties go to the lexicographically lowest small exponents, then the highest free exponents,
    /// both in `variable_order`. Returns `None` if `polynomial` is zero or the monomial's coefficient, a polynomial
    /// in the parameters, is not proved to be a unit.
    fn find_initial_monomial(
        &self,
        polynomial: &Polynomial,
        variable_order: &[usize],
        budget: &mut StepBudget,
    ) -> BudgetResult<Option<Monomial>> {
        budget.spend(polynomial.cost() * (1 + variable_order.len() as u64 / 4))?;
        let without_parameters = |monomial: &Monomial| {
            restrict_monomial(monomial, |variable| self.variables[variable].range != VariableRange::Parameter)
        };
        let key = |monomial: &&Monomial| {
            let among = |range| {
                variable_order.iter().filter(move |&&variable| self.variables[variable].range == range)
            };
            let [small, free] = [VariableRange::Small, VariableRange::Free]
                .map(|range| Vec::from_iter(among(range).map(|&x| monomial.degree_in(x))));
            (small.iter().sum::<usize>(), small, Reverse(free))
        };
        let Some(initial) = polynomial.monomials().min_by_key(key).map(without_parameters) else {
            return Ok(None);
        };
        let coefficient = divide_by_monomial(
            &filter_terms(polynomial, |monomial| without_parameters(monomial) == initial),
            &initial,
        );
        Ok(self.is_unit(&coefficient, budget)?.then_some(initial))
    }

    /// Computes a lower bound on the pole from the initial monomials under `variable_order`, and fails unless that
    /// lists each variable once. A generator with no initial monomial is omitted; a factor with none gives λ = 0.
    ///
    /// The real threshold is at least the complex one, which cannot increase as the ideal degenerates to its initial
    /// monomials (Demailly and Kollár). That needs weights of at most 0, so each variable of an initial monomial is
    /// multiplied by an auxiliary variable of weight 0, with the same exponent.
    pub fn compute_lower_bound(
        &self,
        variable_order: &[usize],
        budget: &mut StepBudget,
    ) -> ChartResult<ExtendedPole> {
        let variable_count = self.variables.len();
        let mut sorted = variable_order.to_vec();
        sorted.sort_unstable();
        ensure(sorted.into_iter().eq(0..variable_count), "a priority lists each variable once")?;
        let duplicate_rows = |initial: &Monomial, power| -> SparseColumn {
            iter_scaled_powers(initial, power)
                .flat_map(|(row, power)| [(row, power.clone()), (variable_count + row, power)])
                .collect()
        };
        let mut common = self.common_monomial();
        for (factor, power) in &self.factors {
            let Some(initial) = self.find_initial_monomial(factor, variable_order, budget)? else {
                return Ok(self.with_max_multiplicity(Number::ZERO));
            };
            common.extend(duplicate_rows(&initial, *power));
        }
        let mut generators = Vec::new();
        for generator in &self.generators {
            let initial = self.find_initial_monomial(generator, variable_order, budget)?;
            generators.extend(initial.map(|initial| [duplicate_rows(&initial, 1), common.clone()].concat()));
        }
        Ok(self
            .compute_monomial_pole(generators, budget)?
            .to_pole()
            .map_or(ExtendedPole::Infinite, |pole| self.with_max_multiplicity(pole.lambda)))
    }
}
