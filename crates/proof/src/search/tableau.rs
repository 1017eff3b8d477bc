//! An incremental simplex solver for the linear relaxation of the facts, in which each monomial is a separate
//! variable.
//!
//! It uses the dictionary form and Bland's rule. A strict fact p > 0 is represented as p ≥ δ for an infinitesimal δ
//! (Dutertre and de Moura 2006).

use crate::kernel::{Fact, FactSign, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget, estimate_cost};
use nmf_exact::monomial::Monomial;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A sparse linear combination of non-basic variables, as (index, coefficient) sorted by index.
type TableauRow = Rc<Vec<(usize, Number)>>;
/// The index of the constant term in a row, after those of all variables.
const CONSTANT_INDEX: usize = usize::MAX - 1;
/// The index of the coefficient of δ in a row.
const DELTA_INDEX: usize = usize::MAX;

/// A slack variable or a monomial.
#[derive(Clone)]
struct TableauVariable {
    /// The fact whose slack it is, or `None` for a monomial, which is unbounded.
    fact: Option<Fact>,
    /// Its row, if it is basic. Non-basic variables have the value zero.
    row: Option<TableauRow>,
}

/// The simplex dictionary. Rows are shared, so cloning it for a new case is cheap.
#[derive(Clone, Default)]
pub struct Tableau {
    unknowns: Vec<TableauVariable>,
    /// The index in `unknowns` of each monomial.
    monomials: Rc<BTreeMap<Monomial, usize>>,
}

/// Returns the coefficient of `row` at the index `column`; `None` if it is zero.
fn get_entry(row: &TableauRow, column: usize) -> Option<&Number> {
    row.binary_search_by_key(&column, |entry| entry.0).ok().map(|index| &row[index].1)
}

/// Returns the current value of `row`, as its constant and its coefficient of δ.
fn get_value(row: &TableauRow) -> [Number; 2] {
    [CONSTANT_INDEX, DELTA_INDEX].map(|index| get_entry(row, index).cloned().unwrap_or(Number::ZERO))
}

/// Builds a row by adding the `entries` that have the same index, and dropping zeros.
fn combine_like_terms(mut entries: Vec<(usize, Number)>) -> TableauRow {
    entries.sort_by_key(|entry| entry.0);
    let sums = entries
        .chunk_by(|x, y| x.0 == y.0)
        .map(|group| (group[0].0, group.iter().map(|x| x.1.clone()).sum()));
    Rc::new(sums.filter(|(_, sum): &(usize, Number)| !sum.is_zero()).collect())
}

fn scale_row<'a>(row: &'a TableauRow, factor: &'a Number) -> impl Iterator<Item = (usize, Number)> {
    row.iter().map(move |(index, entry)| (*index, entry * factor))
}

impl Tableau {
    /// Adds a basic slack variable for `fact`, and a variable for each new monomial. It does not restore feasibility.
    pub fn add_fact(&mut self, fact: &Fact, budget: &mut StepBudget) -> Result<(), BudgetExhausted> {
        let mut entries =
            Vec::from_iter((fact.sign == FactSign::Positive).then(|| (DELTA_INDEX, -Number::ONE)));
        entries.push((CONSTANT_INDEX, fact.polynomial.constant_term()));
        for (monomial, coefficient) in fact.polynomial.nonconstant_terms() {
            if !self.monomials.contains_key(monomial) {
                Rc::make_mut(&mut self.monomials).insert(monomial.clone(), self.unknowns.len());
                self.unknowns.push(TableauVariable { fact: None, row: None });
            }
            let index = self.monomials[monomial];
            match &self.unknowns[index].row {
                Some(row) => entries.extend(scale_row(row, coefficient)),
                None => entries.push((index, coefficient.clone())),
            }
        }
        self.unknowns.push(TableauVariable {
            fact: Some(fact.clone()),
            row: Some(combine_like_terms(entries.clone())),
        });
        budget.spend(4 * entries.len() as u64)
    }

    /// Pivots until every fact holds, and returns `None`; or returns the terms of a Farkas certificate if the facts
    /// are infeasible.
    pub fn find_conflict(&mut self, budget: &mut StepBudget) -> Result<Option<Vec<Term>>, BudgetExhausted> {
        loop {
            budget.spend(self.unknowns.len() as u64 / 2)?;
            let Some((leaving, row, direction)) = self.find_violated_row() else { return Ok(None) };
            let others = || row.iter().filter(|entry| entry.0 < CONSTANT_INDEX);
            let can_enter = |(index, multiple): &&(usize, Number)| {
                self.unknowns[*index].fact.as_ref().is_some_and(|fact| fact.sign != FactSign::Zero)
                    && multiple.sign() == direction.sign()
            };
            let free = others().rfind(|entry| self.unknowns[entry.0].fact.is_none());
            let Some((entering, multiple)) = free.or_else(|| others().find(can_enter)) else {
                let term = |index: usize, factor: Number| Term {
                    factor: factor.into(),
                    square_base: Polynomial::one(),
                    facts: Vec::from_iter(self.unknowns[index].fact.clone()),
                };
                let terms = others().map(|(index, multiple)| term(*index, -(multiple * &direction)));
                return Ok(Some(terms.chain([term(leaving, direction.clone())]).collect()));
            };
            let inverse = &Number::ONE / multiple;
            let mut solved: Vec<_> =
                scale_row(&row, &-&inverse).filter(|entry| entry.0 != *entering).collect();
            solved.push((leaving, inverse));
            self.unknowns[leaving].row = None;
            self.make_basic(*entering, combine_like_terms(solved), budget)?;
        }
    }

    /// Finds the first basic slack that violates its bound. Returns its index, its row, and 1 if it must increase or
    /// −1 if it must decrease.
    fn find_violated_row(&self) -> Option<(usize, TableauRow, Number)> {
        self.unknowns.iter().enumerate().find_map(|(index, unknown)| {
            let fact = unknown.fact.as_ref()?;
            let row = unknown.row.as_ref()?;
            let sign = get_entry(row, CONSTANT_INDEX).or_else(|| get_entry(row, DELTA_INDEX))?.sign();
            (sign.is_lt() || fact.sign == FactSign::Zero)
                .then(|| (index, row.clone(), Number::from_integer(-(sign as i64))))
        })
    }

    /// Makes `entering` basic with the row `solved`, and substitutes that row into all others.
    fn make_basic(
        &mut self,
        entering: usize,
        solved: TableauRow,
        budget: &mut StepBudget,
    ) -> Result<(), BudgetExhausted> {
        for row in self.unknowns.iter_mut().filter_map(|unknown| unknown.row.as_mut()) {
            let Some(multiple) = get_entry(row, entering) else { continue };
            let kept = row.iter().filter(|entry| entry.0 != entering).cloned();
            *row = combine_like_terms(kept.chain(scale_row(&solved, multiple)).collect());
            budget.spend(4 + 2 * estimate_cost(row.iter().map(|entry| &entry.1)))?;
        }
        self.unknowns[entering].row = Some(solved);
        Ok(())
    }

    /// Whether the linear relaxation stays feasible when `fact` is added.
    pub fn is_consistent_with(&self, fact: &Fact, budget: &mut StepBudget) -> Result<bool, BudgetExhausted> {
        let mut trial = self.clone();
        trial.add_fact(fact, budget)?;
        Ok(trial.find_conflict(budget)?.is_none())
    }

    /// The facts whose slack is zero at the current solution, ignoring δ.
    pub fn tight_facts(&self) -> impl Iterator<Item = &Fact> {
        let is_tight = |unknown: &&TableauVariable| {
            unknown.row.as_ref().is_none_or(|row| get_entry(row, CONSTANT_INDEX).is_none())
        };
        self.unknowns.iter().filter(is_tight).filter_map(|unknown| unknown.fact.as_ref())
    }

    /// Writes the current value of each variable in the tableau to `point`, with a small positive rational for δ.
    /// `find_conflict` must have returned `None`.
    pub fn write_solution(&self, point: &mut [Number]) {
        let slacks = self.unknowns.iter().filter(|unknown| unknown.fact.is_some());
        let decreasing = slacks
            .filter_map(|unknown| unknown.row.as_ref())
            .map(get_value)
            .filter(|[_, d]| d.sign().is_lt());
        let delta = decreasing.map(|[constant, delta]| -(constant / delta)).fold(Number::ONE, Ord::min)
            / Number::from_integer(16);
        for (monomial, &index) in self.monomials.iter().take_while(|(monomial, _)| monomial.degree() == 1) {
            let [constant, multiple] = self.unknowns[index].row.as_ref().map_or([Number::ZERO; 2], get_value);
            point[monomial.factors()[0]] = constant + &multiple * &delta;
        }
    }
}
