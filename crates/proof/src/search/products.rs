//! Enumerates the products of facts and squares that are the columns of the linear program.

use super::combination::CandidateTerm;
use super::squares;
use crate::kernel::{Fact, FactSign, Term};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::monomial::Monomial;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeSet, HashSet};

/// The maximum number of candidates, and of monomials, in one linear program.
const MAX_CANDIDATES: usize = 6000;

/// Which monomials a candidate may contain.
#[derive(Clone, Copy)]
pub enum MonomialScope {
    /// The divisors of the facts' monomials. They are few, and suffice for most claims.
    Divisors,
    /// All monomials up to this many degrees above the maximum degree of the facts.
    Degree(usize),
}

/// The options that select a set of candidates.
#[derive(Clone, Copy)]
pub struct ProductOptions {
    pub scope: MonomialScope,
    /// Whether to include the squares of all monomials and of their pairwise sums and differences.
    pub binomials: bool,
}

/// The monomials of a `MonomialScope`, for given facts.
enum AllowedMonomials {
    Set(BTreeSet<Monomial>),
    MaxDegree(usize),
}

/// Why an enumeration stopped early.
enum EnumerationError {
    TooMany,
    Exhausted,
}

impl From<BudgetExhausted> for EnumerationError {
    fn from(_: BudgetExhausted) -> Self {
        Self::Exhausted
    }
}

/// Fails with `TooMany` if `count` exceeds `MAX_CANDIDATES`.
fn check_candidate_count(count: usize) -> Result<(), EnumerationError> {
    if count <= MAX_CANDIDATES { Ok(()) } else { Err(EnumerationError::TooMany) }
}

impl AllowedMonomials {
    /// Collects every divisor of a monomial of `facts`.
    fn from_divisors(facts: &[Fact]) -> Result<Self, EnumerationError> {
        let mut monomials = BTreeSet::from([Monomial::ONE]);
        let mut queue: Vec<_> = facts.iter().flat_map(|fact| fact.polynomial.monomials()).cloned().collect();
        while let Some(monomial) = queue.pop() {
            if monomials.insert(monomial.clone()) {
                queue.extend(
                    monomial
                        .factors()
                        .iter()
                        .filter_map(|&x| monomial.divide_exactly(&Monomial::variable(x))),
                );
                check_candidate_count(monomials.len())?;
            }
        }
        Ok(Self::Set(monomials))
    }

    /// Whether the product of the monomials `x` and `y` is allowed.
    fn has_product(&self, x: &Monomial, y: &Monomial) -> bool {
        match self {
            Self::Set(monomials) => {
                monomials.last().is_some_and(|top| x.degree() + y.degree() <= top.degree())
                    && monomials.contains(&x.multiply(y))
            }
            Self::MaxDegree(degree) => x.degree() + y.degree() <= *degree,
        }
    }

    /// Returns `x · y` if all its monomials are allowed. A test of the leading monomials rejects most products before
    /// they are computed.
    fn multiply_if_allowed(
        &self,
        x: &Polynomial,
        y: &Polynomial,
        budget: &mut StepBudget,
    ) -> Result<Option<Polynomial>, BudgetExhausted> {
        budget.spend(2)?;
        let leading = x.monomials().next_back().zip(y.monomials().next_back());
        if !leading.is_some_and(|(x, y)| self.has_product(x, y)) {
            return Ok(None);
        }
        let product = x.multiply(y, budget)?;
        let is_allowed = product.monomials().all(|monomial| self.has_product(monomial, &Monomial::ONE));
        Ok(is_allowed.then_some(product))
    }
}

/// Lists the monomials in `variables` that satisfy `predicate`, which must be closed under taking divisors. Returns
/// `None` if there are more than `MAX_CANDIDATES`. The monomial 1 is always included.
pub fn enumerate_monomials(
    variables: &BTreeSet<usize>,
    predicate: impl Fn(&Monomial) -> bool,
) -> Option<Vec<Monomial>> {
    let mut monomials = vec![Monomial::ONE];
    for variable in variables.iter().map(|&index| Monomial::variable(index)) {
        let mut next = 0;
        while let Some(monomial) = monomials.get(next) {
            monomials.extend(Some(monomial.multiply(&variable)).filter(&predicate));
            check_candidate_count(monomials.len()).ok()?;
            next += 1;
        }
    }
    Some(monomials)
}

/// Lists the candidate terms for `facts`; `None` if there are more than `MAX_CANDIDATES`. The squares of `hints` are
/// included.
pub fn generate_candidates(
    facts: &[Fact],
    hints: &[Polynomial],
    options: ProductOptions,
    budget: &mut StepBudget,
) -> Result<Option<Vec<CandidateTerm>>, BudgetExhausted> {
    match enumerate_candidates(facts, hints, options, budget) {
        Ok(candidates) => Ok(Some(candidates)),
        Err(EnumerationError::TooMany) => Ok(None),
        Err(EnumerationError::Exhausted) => Err(BudgetExhausted),
    }
}

/// Lists the allowed squares, their products with inequalities, and the multiples of equations by monomials.
fn enumerate_candidates(
    facts: &[Fact],
    hints: &[Polynomial],
    options: ProductOptions,
    budget: &mut StepBudget,
) -> Result<Vec<CandidateTerm>, EnumerationError> {
    let polynomials = || facts.iter().map(|fact| &fact.polynomial);
    let allowed = match options.scope {
        MonomialScope::Divisors => AllowedMonomials::from_divisors(facts)?,
        MonomialScope::Degree(extra_degree) => AllowedMonomials::MaxDegree(
            polynomials().map(Polynomial::degree).max().unwrap_or(0) + extra_degree,
        ),
    };
    let variables = polynomials().flat_map(Polynomial::variables).collect();
    let base_monomials = enumerate_monomials(&variables, |monomial| {
        options.binomials && allowed.has_product(monomial, monomial)
    })
    .ok_or(EnumerationError::TooMany)?;
    budget.spend((base_monomials.len() * base_monomials.len()) as u64)?;
    let square_bases = squares::generate_binomials(&base_monomials, |x, y| allowed.has_product(x, y));
    let mut candidates = vec![CandidateTerm::one()];
    let mut seen = HashSet::new();
    for square_base in square_bases
        .chain(hints.iter().map(Polynomial::to_primitive))
        .filter(|square_base| square_base.degree() > 0)
    {
        if let Some(square) = allowed
            .multiply_if_allowed(&square_base, &square_base, budget)?
            .filter(|square| seen.insert(square.clone()))
        {
            candidates.push(CandidateTerm::square(square_base, square));
            check_candidate_count(candidates.len())?;
        }
    }
    for fact in facts.iter().filter(|fact| fact.sign != FactSign::Zero) {
        // New products are appended to the list that is being iterated, which also generates the fact's powers.
        let mut next = 0;
        while let Some(candidate) = candidates.get(next) {
            let product =
                allowed.multiply_if_allowed(&candidate.value.polynomial, &fact.polynomial, budget)?;
            candidates.extend(product.map(|product| candidate.with_fact(fact, product)));
            check_candidate_count(candidates.len())?;
            next += 1;
        }
    }
    for fact in facts.iter().filter(|fact| fact.sign == FactSign::Zero) {
        let fits = |monomial: &Monomial| {
            fact.polynomial.monomials().all(|other| allowed.has_product(monomial, other))
        };
        for factor in enumerate_monomials(&variables, fits)
            .ok_or(EnumerationError::TooMany)?
            .into_iter()
            .map(Polynomial::from)
        {
            let value = Fact { polynomial: factor.multiply(&fact.polynomial, budget)?, sign: FactSign::Zero };
            candidates.push(CandidateTerm {
                term: Term { factor, square_base: Polynomial::one(), facts: vec![fact.clone()] },
                value,
            });
        }
        check_candidate_count(candidates.len())?;
    }
    Ok(candidates)
}
