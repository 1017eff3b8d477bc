//! The linear program that finds most certificates: non-negative weights under which candidate terms cancel.

use super::least_squares;
use crate::kernel::{Fact, FactSign, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::monomial::Monomial;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use nmf_exact::simplex::{Simplex, SparseColumn};
use std::collections::HashMap;

/// A term that a certificate may use, with its expanded polynomial and sign in `value`.
#[derive(Clone)]
pub struct CandidateTerm {
    pub term: Term,
    pub value: Fact,
}

impl CandidateTerm {
    /// Creates the term `square_base`², whose expansion is `square`.
    pub fn square(square_base: Polynomial, square: Polynomial) -> Self {
        let sign = if square_base.degree() == 0 { FactSign::Positive } else { FactSign::NonNegative };
        Self {
            term: Term { factor: Polynomial::one(), square_base, facts: Vec::new() },
            value: Fact { polynomial: square, sign },
        }
    }

    /// Creates the constant term 1, which is strictly positive and uses no fact.
    pub fn one() -> Self {
        Self::square(Polynomial::one(), Polynomial::one())
    }

    /// Multiplies the term by `fact`. `polynomial` is the expansion of the product.
    pub fn with_fact(&self, fact: &Fact, polynomial: Polynomial) -> Self {
        let facts = self.term.facts.iter().chain([fact]).cloned().collect();
        let term =
            Term { factor: self.term.factor.clone(), square_base: self.term.square_base.clone(), facts };
        Self { term, value: self.value.sign.min(fact.sign).to_fact(polynomial) }
    }
}

/// A linear program with a column per candidate and an equation per monomial. Row 0 adds up the weights of the
/// strictly positive terms.
struct CancellationProgram<'a> {
    rows: HashMap<&'a Monomial, usize>,
    columns: Vec<SparseColumn>,
    /// The candidate of each column, and the sign of its weight. An equation gets a column for each sign.
    origins: Vec<(&'a CandidateTerm, Number)>,
}

impl<'a> CancellationProgram<'a> {
    /// Builds a column from the coefficients of each of `candidates`, and also the negated column for an equation.
    fn new(candidates: impl IntoIterator<Item = &'a CandidateTerm>) -> Self {
        let mut program = Self { rows: HashMap::new(), columns: Vec::new(), origins: Vec::new() };
        for candidate in candidates {
            let mut column = SparseColumn::new();
            for (monomial, coefficient) in candidate.value.polynomial.terms() {
                let next = 1 + program.rows.len();
                column.push((*program.rows.entry(monomial).or_insert(next), coefficient.clone()));
            }
            match candidate.value.sign {
                FactSign::Positive => column.push((0, Number::ONE)),
                FactSign::NonNegative => {}
                FactSign::Zero => {
                    program.columns.push(column.iter().map(|(row, entry)| (*row, -entry)).collect());
                    program.origins.push((candidate, -Number::ONE));
                }
            }
            program.columns.push(column);
            program.origins.push((candidate, Number::ONE));
        }
        program
    }

    /// Presolve: repeatedly excludes each column with a monomial that no remaining column can cancel, and returns
    /// which columns remain.
    fn find_usable_columns(&self) -> Vec<bool> {
        let mut usable = vec![true; self.columns.len()];
        loop {
            let mut signs = vec![[false; 2]; 1 + self.rows.len()];
            signs[0] = [true; 2];
            for (row, entry) in
                self.columns.iter().zip(&usable).filter(|pair| *pair.1).flat_map(|pair| pair.0)
            {
                signs[*row][usize::from(entry.sign().is_gt())] = true;
            }
            let cancels = |column: &SparseColumn| column.iter().all(|(row, _)| signs[*row] == [true; 2]);
            let next: Vec<_> = self
                .columns
                .iter()
                .zip(&usable)
                .map(|(column, &is_usable)| is_usable && cancels(column))
                .collect();
            if next == usable {
                return usable;
            }
            usable = next;
        }
    }

    /// Builds the program that has only the candidates of `columns`.
    fn restrict_to_columns(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let mut candidates: Vec<_> = columns.into_iter().map(|column| self.origins[column].0).collect();
        candidates.dedup_by(|x, y| std::ptr::eq(*x, *y));
        Self::new(candidates)
    }

    /// Runs phase one of the exact simplex method, for weights that cancel every monomial while row 0 equals 1.
    /// Returns the weighted terms, or `None` if the program is infeasible.
    fn solve(self, budget: &mut StepBudget) -> Result<Option<Vec<Term>>, BudgetExhausted> {
        let column_count = self.columns.len();
        let row_count = 1 + self.rows.len();
        budget.spend((8 * column_count + row_count * row_count) as u64)?;
        let mut right_hand_side = vec![Number::ZERO; row_count];
        right_hand_side[0] = Number::ONE;
        let objective = [vec![Number::ZERO; column_count], vec![-Number::ONE; row_count]].concat();
        let mut simplex = Simplex::new(self.columns, &right_hand_side);
        simplex.maximise(&objective, &(0..column_count).collect::<Vec<_>>(), budget)?;
        let weighted = |(column, weight): (usize, &Number)| {
            let (CandidateTerm { term, .. }, sign) = self.origins.get(column)?;
            Some(Term { factor: term.factor.scale(&(weight * sign)), ..term.clone() })
        };
        Ok(simplex.solution().map(weighted).collect())
    }
}

/// Searches for weights that make `candidates` a contradiction, and returns the weighted terms; `None` if none are
/// found. With more than `MAX_DIRECT_COLUMNS` columns, non-negative least squares in floats first selects the columns
/// to solve exactly.
pub fn find_contradiction(
    candidates: &[CandidateTerm],
    budget: &mut StepBudget,
) -> Result<Option<Vec<Term>>, BudgetExhausted> {
    /// A program with at most this many columns is solved exactly at once.
    const MAX_DIRECT_COLUMNS: usize = 24;
    /// The largest program that is solved exactly in full when the support found in floats gives no certificate.
    const MAX_FALLBACK_COLUMNS: usize = 400;
    let all = CancellationProgram::new(candidates);
    budget.spend(all.columns.iter().map(|column| 2 * column.len() as u64).sum())?;
    let is_usable = all.find_usable_columns();
    let program = all.restrict_to_columns((0..is_usable.len()).filter(|&column| is_usable[column]));
    if program.columns.len() > MAX_DIRECT_COLUMNS {
        let (support, distance) =
            least_squares::find_nearest_combination(&program.columns, 1 + program.rows.len(), budget)?;
        if distance > 1e-5 {
            return Ok(None);
        }
        let terms = program.restrict_to_columns(support).solve(budget)?;
        if terms.is_some() || program.columns.len() > MAX_FALLBACK_COLUMNS {
            return Ok(terms);
        }
    }
    program.solve(budget)
}
