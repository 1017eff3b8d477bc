//! Sum-of-squares certificates, found by semidefinite programming in floats and rounded to rationals (Peyrl and
//! Parrilo 2008).
//!
//! The Gram matrices of a sharp inequality are singular, and rounding would make them indefinite. Facial reduction
//! first restricts each to its range, whose echelon form usually has small fractions, and solves the program again.

use super::counterexample::approximate_by_fraction;
use super::partial_proof::{Inference, build_product_term};
use super::products::enumerate_monomials;
use super::semidefinite::{self, SdpBlock, SdpMatrix};
use crate::kernel::{CaseSplit, Fact, FactSign, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::echelon::Echelon;
use nmf_exact::monomial::Monomial;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeMap, HashMap};

/// The maximum number of products of inequalities.
const MAX_BLOCKS: usize = 300;
/// The maximum order of one Gram matrix.
const MAX_BASIS_SIZE: usize = 130;

/// What a sum of terms that is identically zero proves.
pub enum SosConclusion {
    Contradiction(Vec<Term>),
    /// No term is strictly positive, but one forces the linear base of its square to be zero.
    Equation(Inference),
}

/// One Gram matrix of the program: the terms `term` · r², for r in the span of `basis`. `value` is the expansion of
/// `term`.
#[derive(Clone)]
struct SosBlock {
    term: Term,
    value: Fact,
    basis: Vec<Polynomial>,
}

/// Searches for sum-of-squares multipliers under which products of `facts` add up to zero, with at most
/// `extra_degree` more than the degree of the facts.
pub fn find_sum_of_squares(
    facts: &[Fact],
    extra_degree: usize,
    budget: &mut StepBudget,
) -> Result<Option<SosConclusion>, BudgetExhausted> {
    let Some(mut sos_blocks) = build_blocks(facts, extra_degree, budget)? else { return Ok(None) };
    while prune_bases(&mut sos_blocks, budget)? {}
    solve_with_facial_reduction(sos_blocks, 4, budget)
}

/// Creates a block for each product of distinct inequalities, and for each signed monomial multiple of an equation, up
/// to `extra_degree` above the degree of `facts`. Returns `None` if `MAX_BLOCKS`, `MAX_BASIS_SIZE` or the limit of
/// `enumerate_monomials` is exceeded.
fn build_blocks(
    facts: &[Fact],
    extra_degree: usize,
    budget: &mut StepBudget,
) -> Result<Option<Vec<SosBlock>>, BudgetExhausted> {
    let degree = facts.iter().map(|fact| fact.polynomial.degree()).max().unwrap_or(0) + extra_degree;
    let variables = facts.iter().flat_map(|fact| fact.polynomial.variables()).collect();
    let (equations, inequalities): (Vec<_>, Vec<_>) =
        facts.iter().partition(|fact| fact.sign == FactSign::Zero);
    let mut terms = vec![(build_product_term(Number::ONE, []), 0)];
    for fact in inequalities {
        let longer = terms.iter().map(|(term, term_degree)| {
            (
                build_product_term(Number::ONE, term.facts.iter().chain([fact]).cloned()),
                term_degree + fact.polynomial.degree(),
            )
        });
        terms.extend(longer.filter(|(_, term_degree)| *term_degree <= degree).collect::<Vec<_>>());
        if terms.len() > MAX_BLOCKS {
            return Ok(None);
        }
    }
    // An equation makes the multiples of its leading monomial redundant under a square.
    let leading: Vec<_> =
        equations.iter().filter_map(|fact| fact.polynomial.monomials().next_back()).collect();
    let is_reduced =
        |monomial: &Monomial| leading.iter().all(|leading| monomial.divide_exactly(leading).is_none());
    let mut listed = Vec::new();
    for (term, term_degree) in terms {
        let basis =
            enumerate_monomials(&variables, |x| 2 * x.degree() + term_degree <= degree && is_reduced(x));
        let Some(basis) = basis.filter(|basis| basis.len() <= MAX_BASIS_SIZE) else { return Ok(None) };
        listed.push((term, basis));
    }
    for equation in equations {
        let remaining_degree = degree - equation.polynomial.degree();
        let Some(factors) = enumerate_monomials(&variables, |x| x.degree() <= remaining_degree) else {
            return Ok(None);
        };
        let signed = factors.into_iter().map(Polynomial::from).flat_map(|factor| [-&factor, factor]);
        listed.extend(
            signed.map(|factor| (build_product_term(factor, [equation.clone()]), vec![Monomial::ONE])),
        );
    }
    let sos_block = |(mut term, basis): (Term, Vec<Monomial>)| {
        let largest = term.expand(budget)?.polynomial.terms().iter().map(|term| term.1.abs()).max();
        term.factor = term.factor.scale(&(Number::ONE / largest.unwrap_or(Number::ONE)));
        Ok(SosBlock {
            value: term.expand(budget)?,
            term,
            basis: basis.into_iter().map(Polynomial::from).collect(),
        })
    };
    listed.into_iter().map(sos_block).collect::<Result<_, _>>().map(Some)
}

impl SosBlock {
    /// Returns (i, j, p) for each j ≤ i, where p is the polynomial that entry (i, j) of the Gram matrix multiplies.
    fn compute_columns(
        &self,
        budget: &mut StepBudget,
    ) -> Result<Vec<(usize, usize, Polynomial)>, BudgetExhausted> {
        let mut columns = Vec::new();
        for (i, left) in self.basis.iter().enumerate() {
            let scaled = left.multiply(&self.value.polynomial, budget)?;
            for (j, right) in self.basis[..=i].iter().enumerate() {
                columns.push((i, j, scaled.multiply(right, budget)?));
            }
        }
        Ok(columns)
    }

    /// Whether the block can yield a conclusion: its term is strictly positive, and its basis has an element of
    /// degree at most 1.
    fn is_informative(&self) -> bool {
        self.value.sign == FactSign::Positive
            && self.basis.iter().any(|square_base| square_base.degree() <= 1)
    }
}

/// Drops each basis element whose square has a monomial that no other entry can cancel. Returns whether any was
/// dropped.
fn prune_bases(sos_blocks: &mut Vec<SosBlock>, budget: &mut StepBudget) -> Result<bool, BudgetExhausted> {
    let columns = sos_blocks
        .iter()
        .map(|sos_block| sos_block.compute_columns(budget))
        .collect::<Result<Vec<_>, _>>()?;
    let mut signs: HashMap<&Monomial, [bool; 2]> = HashMap::new();
    for (i, j, column) in columns.iter().flatten() {
        for (monomial, coefficient) in column.terms() {
            let seen = signs.entry(monomial).or_default();
            *seen = [
                seen[0] || i != j || coefficient.sign().is_lt(),
                seen[1] || i != j || coefficient.sign().is_gt(),
            ];
        }
    }
    let mut changed = false;
    for (sos_block, columns) in sos_blocks.iter_mut().zip(&columns) {
        for (i, _, square) in columns.iter().rev().filter(|(i, j, _)| i == j) {
            if square.monomials().any(|monomial| signs[monomial] != [true; 2]) {
                sos_block.basis.remove(*i);
                changed = true;
            }
        }
    }
    sos_blocks.retain(|sos_block| !sos_block.basis.is_empty());
    Ok(changed)
}

/// Solves the semidefinite program, and rounds the Gram matrices if they have full rank. Otherwise it restricts each
/// basis to its matrix's range and recurses, to a depth of `remaining_rounds`. Returns `None` without a conclusion.
fn solve_with_facial_reduction(
    sos_blocks: Vec<SosBlock>,
    remaining_rounds: u32,
    budget: &mut StepBudget,
) -> Result<Option<SosConclusion>, BudgetExhausted> {
    if remaining_rounds == 0 || !sos_blocks.iter().any(SosBlock::is_informative) {
        return Ok(None);
    }
    let columns = sos_blocks
        .iter()
        .map(|sos_block| sos_block.compute_columns(budget))
        .collect::<Result<Vec<_>, _>>()?;
    let mut rows = HashMap::new();
    let mut sdp_blocks = Vec::new();
    for (sos_block, columns) in sos_blocks.iter().zip(&columns) {
        let mut equations: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for &(i, j, ref column) in columns {
            for (monomial, coefficient) in column.terms() {
                let next = rows.len();
                let entry = coefficient.to_f64();
                let entries = equations.entry(*rows.entry(monomial).or_insert(next)).or_default();
                entries.extend([(i, j, entry), (j, i, entry)].into_iter().take(1 + usize::from(i != j)));
            }
        }
        sdp_blocks.push(SdpBlock { size: sos_block.basis.len(), equations: equations.into_iter().collect() });
    }
    let (grams, mu) = semidefinite::solve_interior_point(&sdp_blocks, rows.len(), budget)?;
    let mut previous_rank = 0;
    // An eigenvalue that converges to zero is about μ, or √μ in a degenerate problem.
    for (threshold, tolerance) in [(30.0 * mu.sqrt(), 2e-3), (300.0 * mu, 1e-5)] {
        let ranges: Vec<_> =
            grams.iter().map(|gram| semidefinite::compute_range_basis(gram, threshold)).collect();
        let rank = ranges.iter().map(Vec::len).sum();
        if rank == grams.iter().map(Vec::len).sum::<usize>() {
            return round_to_certificate(&sos_blocks, &columns, &grams, budget);
        }
        let restrict_to_range = |(sos_block, range): (&SosBlock, &SdpMatrix)| {
            let combined = |row: &Vec<f64>| {
                sos_block
                    .basis
                    .iter()
                    .zip(row)
                    .map(|(square_base, &x)| square_base.scale(&approximate_by_fraction(x, tolerance)))
                    .sum()
            };
            (!range.is_empty())
                .then(|| SosBlock { basis: range.iter().map(combined).collect(), ..sos_block.clone() })
        };
        if std::mem::replace(&mut previous_rank, rank) != rank
            && let Some(conclusion) = solve_with_facial_reduction(
                sos_blocks.iter().zip(&ranges).filter_map(restrict_to_range).collect(),
                remaining_rounds - 1,
                budget,
            )?
        {
            return Ok(Some(conclusion));
        }
    }
    Ok(None)
}

/// Rounds `grams` to successively finer grids, corrects some entries so that the sum is exactly zero, and decomposes
/// each matrix into squares; `None` if no grid gives a conclusion. `columns` holds `compute_columns` of each block.
fn round_to_certificate(
    sos_blocks: &[SosBlock],
    columns: &[Vec<(usize, usize, Polynomial)>],
    grams: &[SdpMatrix],
    budget: &mut StepBudget,
) -> Result<Option<SosConclusion>, BudgetExhausted> {
    let numbered = columns
        .iter()
        .enumerate()
        .flat_map(|(f, columns)| columns.iter().map(move |(i, j, x)| (f, *i, *j, x)));
    let mut entries: Vec<_> = numbered.collect();
    entries.sort_by_key(|&(sos_block, _, _, column)| {
        (sos_blocks[sos_block].value.sign != FactSign::Zero, column.terms().len())
    });
    let mut echelon = Echelon::default();
    for (index, (.., column)) in entries.iter().enumerate() {
        echelon.insert((*column).clone(), Polynomial::variable(index), budget)?;
    }
    'grids: for grid in [16.0, 1024.0, 1e5, 1e8] {
        let multiplicity = |i: usize, j: usize| if i == j { 1 } else { 2 };
        let round_entry = |&(f, i, j, _): &(usize, usize, usize, _)| {
            Number::from_integer(multiplicity(i, j) * (grams[f][i][j] * grid).round() as i64)
        };
        let error = entries.iter().map(|entry| entry.3.scale(&round_entry(entry))).sum();
        let (_, correction) = echelon.reduce(error, Polynomial::default(), budget)?;
        let mut exact: Vec<_> =
            grams.iter().map(|gram| vec![vec![Number::ZERO; gram.len()]; gram.len()]).collect();
        for (index, entry @ &(f, i, j, _)) in entries.iter().enumerate() {
            exact[f][i][j] = (round_entry(entry) + correction.coefficient(&Monomial::variable(index)))
                / Number::from_integer(multiplicity(i, j));
        }
        let mut terms = Vec::new();
        for (sos_block, gram) in sos_blocks.iter().zip(exact) {
            let Some(squares) = decompose_into_squares(sos_block, gram, budget)? else { continue 'grids };
            terms.extend(squares);
        }
        if let Some(found) = derive_conclusion(terms) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Converts the lower triangle `gram` to weighted squares by exact LDLᵀ factorisation; `None` if it is not positive
/// semidefinite, unless `sos_block` is a multiple of an equation. Pivots of the highest degree come first, so that the
/// last bases are the simplest.
fn decompose_into_squares(
    sos_block: &SosBlock,
    mut gram: Vec<Vec<Number>>,
    budget: &mut StepBudget,
) -> Result<Option<Vec<Term>>, BudgetExhausted> {
    let mut remaining = Vec::from_iter(0..gram.len());
    let mut terms = Vec::new();
    remaining.sort_by_key(|&i| sos_block.basis[i].degree());
    while let Some(pivot) = remaining.pop() {
        let weight = gram[pivot][pivot].clone();
        let row: Vec<_> = remaining.iter().map(|&j| (j, gram[pivot.max(j)][pivot.min(j)].clone())).collect();
        if weight.is_zero() && row.iter().all(|(_, entry)| entry.is_zero()) {
            continue;
        }
        if weight.sign().is_le() && sos_block.value.sign != FactSign::Zero {
            return Ok(None);
        }
        budget.spend(
            nmf_exact::budget::estimate_cost(row.iter().map(|entry| &entry.1)) * 2 * row.len() as u64,
        )?;
        let mut square_base = sos_block.basis[pivot].clone();
        for (i, entry) in &row {
            let ratio = entry / &weight;
            square_base = &square_base + &sos_block.basis[*i].scale(&ratio);
            row.iter()
                .filter(|(j, _)| j <= i)
                .for_each(|(j, other)| gram[*i][*j] = &gram[*i][*j] - &(&ratio * other));
        }
        let integer_base = square_base.with_integer_coefficients();
        let Some(((_, old), (_, new))) = square_base.terms().first().zip(integer_base.terms().first()) else {
            continue;
        };
        let factor = sos_block.term.factor.scale(&(weight * (old / new).pow(2)));
        terms.push(Term { factor, square_base: integer_base, facts: sos_block.term.facts.clone() });
    }
    Ok(Some(terms))
}

/// Derives a conclusion from `terms`, whose sum is zero. Among the terms whose facts are all strict, a constant
/// `square_base` gives a contradiction, and a linear one gives the equation that it is zero; otherwise `None`.
fn derive_conclusion(mut terms: Vec<Term>) -> Option<SosConclusion> {
    let strict = terms
        .iter()
        .enumerate()
        .filter(|(_, term)| term.facts.iter().all(|fact| fact.sign == FactSign::Positive));
    let (degree, index) = strict.map(|(index, term)| (term.square_base.degree(), index)).min()?;
    if degree == 0 {
        return Some(SosConclusion::Contradiction(terms));
    }
    let Term { factor, square_base: root, facts } = terms.swap_remove(index);
    let contradict = |case_fact: Fact| {
        let positive =
            build_product_term(factor.clone(), facts.iter().cloned().chain([case_fact.clone(), case_fact]));
        terms.iter().cloned().chain([positive]).collect()
    };
    (degree == 1).then(|| SosConclusion::Equation(Inference::new(CaseSplit::Trichotomy(root), 1, contradict)))
}
