//! A chart of the resolution (an ideal, a weight and a set of real points), and its normal form.

use super::error::{ChartResult, ensure};
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{
    collect_variables, compute_remainder, divide_by_monomial, filter_terms, iter_powers, normalize,
    renumber_variables, restrict_monomial,
};
use std::collections::{BTreeMap, BTreeSet};

/// The values that a variable takes in a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VariableRange {
    /// A neighbourhood of 0.
    Small,
    /// Any real value that the chart's conditions allow.
    Free,
    /// With the other parameters, a point of the smooth hypersurface `Chart::relation` = 0.
    Parameter,
}

/// The range, sign and exponents of one variable in a chart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChartVariable {
    /// The values that the variable takes.
    pub range: VariableRange,
    /// Whether the variable is restricted to non-negative values.
    pub one_sided: bool,
    /// The variable's exponent in the prior times the Jacobians so far. It is greater than −1.
    pub weight: Number,
    /// The variable's exponent in the ideal's common monomial.
    pub order: Number,
}

impl ChartVariable {
    /// Creates a variable with no sign restriction, weight or order.
    pub fn unmarked(range: VariableRange) -> Self {
        Self { range, one_sided: false, weight: Number::ZERO, order: Number::ZERO }
    }

    /// Whether the variable has a sign restriction, a weight or an order. Its zero set is then special, and a change
    /// of coordinates must not move it.
    pub fn is_marked(&self) -> bool {
        self.one_sided || !self.weight.is_zero() || !self.order.is_zero()
    }
}

/// The condition `polynomial > 0` if `positive`, and else `polynomial ≠ 0`. It involves no small variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocusCondition {
    pub polynomial: Polynomial,
    pub positive: bool,
}

/// The ideal x^order · Π factor^power · (generators), with a weight. Its *locus* is the set where the small variables
/// are 0 and the others satisfy the constraints. Its pole is the dominant local pole over the locus. A *unit* is a
/// polynomial with no zero on the locus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chart {
    pub variables: Vec<ChartVariable>,
    /// The common factors of the ideal, with their exponents.
    pub factors: Vec<(Polynomial, usize)>,
    /// The remaining generators. The zero ideal has none.
    pub generators: Vec<Polynomial>,
    pub conditions: Vec<LocusCondition>,
    /// The polynomial that the parameters make zero, after a tubular split.
    pub relation: Option<Polynomial>,
}

impl Chart {
    /// Whether `variable` ranges over a neighbourhood of 0.
    pub fn is_small(&self, variable: usize) -> bool {
        self.variables[variable].range == VariableRange::Small
    }

    /// Whether `variable` takes any real value that the conditions allow.
    pub fn is_free(&self, variable: usize) -> bool {
        self.variables[variable].range == VariableRange::Free
    }

    /// Returns `polynomial` with the small variables set to 0.
    pub fn restrict_to_locus(&self, polynomial: &Polynomial) -> Polynomial {
        filter_terms(polynomial, |monomial| {
            !monomial.factors().iter().any(|&variable| self.is_small(variable))
        })
    }

    /// The polynomials of the ideal: the factors, and then the generators.
    pub fn ideal(&self) -> impl Iterator<Item = &Polynomial> {
        self.factors.iter().map(|factor| &factor.0).chain(&self.generators)
    }

    pub(super) fn ideal_mut(&mut self) -> impl Iterator<Item = &mut Polynomial> {
        self.factors.iter_mut().map(|factor| &mut factor.0).chain(&mut self.generators)
    }

    /// The polynomials of the conditions, and the relation.
    pub fn constraints(&self) -> impl Iterator<Item = &Polynomial> {
        self.conditions.iter().map(|condition| &condition.polynomial).chain(&self.relation)
    }

    /// The variables of the common monomial.
    pub fn common_monomial_variables(&self) -> impl Iterator<Item = usize> {
        (0..self.variables.len()).filter(|&variable| !self.variables[variable].order.is_zero())
    }

    /// Collects the variables of the ideal, its common monomial and the constraints. The other variables do not affect
    /// the pole, as every weight is integrable.
    pub fn collect_used_variables(&self) -> BTreeSet<usize> {
        let mut used = collect_variables(self.ideal().chain(self.constraints()));
        used.extend(self.common_monomial_variables());
        used
    }

    /// The steps that one pass over the chart is charged.
    pub fn cost(&self) -> u64 {
        self.ideal().chain(self.constraints()).map(Polynomial::cost).sum::<u64>()
            + 4 * self.variables.len() as u64
    }

    /// Whether every variable of `polynomial` is a valid index in this chart.
    pub(super) fn has_variables_of(&self, polynomial: &Polynomial) -> bool {
        polynomial.variables().all(|variable| variable < self.variables.len())
    }

    /// Makes the old variable `renaming[i]` the new variable i. `renaming` must list each used variable once.
    pub fn rename_variables(&self, renaming: &[usize]) -> ChartResult<Self> {
        let new_indices: BTreeMap<_, _> = renaming.iter().enumerate().map(|(new, &old)| (old, new)).collect();
        let is_complete = new_indices.len() == renaming.len()
            && new_indices.keys().copied().eq(self.collect_used_variables());
        ensure(is_complete, "a renaming must list each variable that occurs, once")?;
        let mut chart = self.clone();
        chart.variables = renaming.iter().map(|&old| self.variables[old].clone()).collect();
        let conditions = chart.conditions.iter_mut().map(|condition| &mut condition.polynomial);
        let factors = chart.factors.iter_mut().map(|factor| &mut factor.0);
        for polynomial in factors.chain(&mut chart.generators).chain(conditions).chain(&mut chart.relation) {
            *polynomial = renumber_variables(polynomial, |old| new_indices[&old]);
        }
        chart.sort_lists();
        Ok(chart)
    }

    /// Scales, sorts and deduplicates the polynomials, so that equivalent charts compare equal.
    fn sort_lists(&mut self) {
        self.ideal_mut().for_each(|polynomial| *polynomial = normalize(polynomial));
        self.generators.sort_by(|x, y| x.terms().cmp(y.terms()));
        self.generators.dedup();
        self.factors.sort_by(|x, y| x.0.terms().cmp(y.0.terms()));
        self.factors.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            kept.1 += if is_same { later.1 } else { 0 };
            is_same
        });
        for condition in self.conditions.iter_mut().filter(|condition| !condition.positive) {
            condition.polynomial = normalize(&condition.polynomial);
        }
        self.conditions.sort_by(|x, y| x.polynomial.terms().cmp(y.polynomial.terms()));
    }

    /// Removes units and redundant conditions, and extracts common monomials, which preserves the pole. Every move and
    /// rule ends with this. An empty locus gives the unit ideal.
    pub fn normalize(mut self, budget: &mut StepBudget) -> BudgetResult<Self> {
        budget.spend(4 * self.cost())?;
        if !self.normalize_conditions(budget)? {
            let variables = vec![ChartVariable::unmarked(VariableRange::Small); self.variables.len()];
            return Ok(Self { variables, generators: vec![Polynomial::one()], ..Self::default() });
        }
        let relation = Vec::from_iter(self.relation.clone());
        for polynomial in self.ideal_mut() {
            *polynomial = compute_remainder(polynomial, &relation, budget)?;
        }
        self.normalize_generators(budget)?;
        for (factor, power) in std::mem::take(&mut self.factors) {
            let (monomial, rest) = self.split_off_units(&factor, budget)?;
            self.multiply_common_monomial(&monomial, power);
            self.factors.extend((rest != Polynomial::one()).then_some((rest, power)));
        }
        self.drop_unused_conditions();
        self.sort_lists();
        Ok(self)
    }

    /// Multiplies the common monomial by `monomial ^ multiplicity`.
    fn multiply_common_monomial(&mut self, monomial: &Monomial, multiplicity: usize) {
        for (variable, power) in iter_powers(monomial) {
            self.variables[variable].order = &self.variables[variable].order + &(power * multiplicity).into();
        }
    }

    /// Factors `polynomial` as unit · monomial · rest, and returns (monomial, rest). The monomial contains no
    /// parameter, and the rest is 1 if `is_unit_by_sign` proves it a unit.
    fn split_off_units(
        &self,
        polynomial: &Polynomial,
        budget: &mut StepBudget,
    ) -> BudgetResult<(Monomial, Polynomial)> {
        let polynomial = self.divide_out_conditions(polynomial, budget)?;
        let monomial = restrict_monomial(&polynomial.factor_out_monomial().0, |variable| {
            self.variables[variable].range != VariableRange::Parameter
        });
        let rest = divide_by_monomial(&polynomial, &monomial);
        Ok((monomial, if self.is_unit_by_sign(&rest, budget)? { Polynomial::one() } else { rest }))
    }

    /// Reduces the generators modulo those that are monomials, and extracts their common monomial. A single remaining
    /// generator becomes a factor.
    fn normalize_generators(&mut self, budget: &mut StepBudget) -> BudgetResult<()> {
        let mut monomials = Vec::<Monomial>::new();
        let mut others = std::mem::take(&mut self.generators);
        let mut previous_count = None;
        // A term that a monomial generator divides is redundant, and dropping it may leave a new monomial.
        while previous_count.replace(monomials.len()) != Some(monomials.len()) {
            for generator in std::mem::take(&mut others) {
                budget.spend(generator.cost() * (1 + monomials.len() as u64 / 4))?;
                let kept = filter_terms(&generator, |term| {
                    monomials.iter().all(|other| term.divide_exactly(other).is_none())
                });
                match self.split_off_units(&kept, budget)? {
                    (_, rest) if rest.is_zero() => {}
                    (monomial, rest) if rest == Polynomial::one() => monomials.push(monomial),
                    (monomial, rest) => others.push(&rest * &monomial.into()),
                }
            }
        }
        let is_minimal = |&monomial: &&Monomial| {
            monomials.iter().all(|other| other == monomial || monomial.divide_exactly(other).is_none())
        };
        others.extend(monomials.iter().filter(is_minimal).cloned().map(Polynomial::from));
        let common = others.iter().flat_map(Polynomial::monomials).cloned().reduce(|x, y| x.gcd(&y));
        let common = restrict_monomial(&common.unwrap_or(Monomial::ONE), |variable| {
            self.variables[variable].range != VariableRange::Parameter
        });
        self.multiply_common_monomial(&common, 1);
        self.generators = others.iter().map(|generator| divide_by_monomial(generator, &common)).collect();
        self.sort_lists();
        if let [only] = &mut self.generators[..] {
            self.factors.push((std::mem::replace(only, Polynomial::one()), 1));
        }
        Ok(())
    }
}
