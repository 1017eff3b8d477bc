//! The trusted kernel, which checks a certificate that a [`SignSystem`] has no solution.
//!
//! A verdict of `proved` depends on this module, the parser and polynomial arithmetic, and not on the search.

mod fact;
mod obligation;

pub use fact::{Fact, FactSign, SignFormula};
pub use obligation::{Obligation, SignSystem};

use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::HashSet;
use std::sync::Arc;

/// A proof that no point satisfies the known formulas: a tree of case splits with a contradiction at each leaf.
#[derive(Clone, Debug, PartialEq)]
pub enum ProofCertificate {
    /// A case split, with one certificate per case.
    Split(CaseSplit, Vec<Arc<ProofCertificate>>),
    /// A Positivstellensatz certificate: non-negative terms whose sum is a negative constant, or is zero although one
    /// term is positive.
    Contradiction(Vec<Term>),
}

/// A list of cases, of which every point satisfies at least one.
#[derive(Clone, Debug, PartialEq)]
pub enum CaseSplit {
    /// The disjuncts of a known disjunction.
    Disjunction(Arc<[SignFormula]>),
    /// p ≥ 0 or −p > 0.
    Sign(Polynomial),
    /// p > 0, p = 0 or −p > 0.
    Trichotomy(Polynomial),
    /// p ≥ 0 or −p − 1 ≥ 0, for an integer-valued p.
    IntegerSign(Polynomial),
    /// p = modulus · q + r for each r in `0..modulus`, for an integer-valued p. The new integer variable q has the
    /// index `quotient`, which must be the next unused one.
    Remainder { polynomial: Polynomial, modulus: usize, quotient: usize },
}

/// A summand of a contradiction: `factor` · `square_base`² · the product of the known `facts`.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// A positive constant, unless one of the facts is an equation.
    pub factor: Polynomial,
    pub square_base: Polynomial,
    pub facts: Vec<Fact>,
}

/// The reason why the kernel rejects a certificate.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CertificateError {
    #[error("{0:?} is not known")]
    NotKnown(SignFormula),
    #[error("{0:?} may leave out a point")]
    NotExhaustive(CaseSplit),
    #[error("a term may be negative: {0:?}")]
    MayBeNegative(Term),
    #[error("the terms add up to {0:?}, which contradicts nothing")]
    NoContradiction(Polynomial),
    #[error("checking it takes too many steps")]
    BudgetExhausted,
}

impl From<BudgetExhausted> for CertificateError {
    fn from(_: BudgetExhausted) -> Self {
        Self::BudgetExhausted
    }
}

/// Whether `polynomial` has integer coefficients and only variables that `integer_flags` marks as integers.
pub fn is_integer_valued(polynomial: &Polynomial, integer_flags: &[bool]) -> bool {
    polynomial.terms().iter().all(|(_, coefficient)| coefficient.is_integer())
        && polynomial.variables().all(|variable| integer_flags.get(variable) == Some(&true))
}

impl CaseSplit {
    /// Lists the formula that each case assumes.
    pub fn list_formulas(&self) -> Vec<SignFormula> {
        match self {
            Self::Disjunction(disjuncts) => disjuncts.to_vec(),
            _ => self.list_facts().into_iter().map(SignFormula::Fact).collect(),
        }
    }

    /// Lists the fact that each case assumes, for a split on a polynomial. It is empty for a disjunction.
    pub fn list_facts(&self) -> Vec<Fact> {
        match self {
            Self::Disjunction(_) => Vec::new(),
            Self::Sign(p) => vec![FactSign::NonNegative.to_fact(p.clone()), FactSign::Positive.to_fact(-p)],
            Self::Trichotomy(p) => {
                vec![
                    FactSign::Positive.to_fact(p.clone()),
                    FactSign::Zero.to_fact(p.clone()),
                    FactSign::Positive.to_fact(-p),
                ]
            }
            Self::IntegerSign(p) => {
                vec![
                    FactSign::NonNegative.to_fact(p.clone()),
                    FactSign::NonNegative.to_fact(&-p - &Polynomial::one()),
                ]
            }
            Self::Remainder { polynomial, modulus, quotient } => {
                let rest = polynomial - &Polynomial::variable(*quotient).scale(&(*modulus).into());
                (0..*modulus).map(|r| FactSign::Zero.to_fact(&rest - &Number::from(r).into())).collect()
            }
        }
    }
}

impl Term {
    /// Multiplies the term out, and derives its sign from its square and its facts. The sign of `factor` is not
    /// checked here.
    pub fn expand(&self, budget: &mut StepBudget) -> Result<Fact, BudgetExhausted> {
        let square = self.square_base.multiply(&self.square_base, budget)?;
        let mut sign = if is_positive_constant(&square) { FactSign::Positive } else { FactSign::NonNegative };
        let mut polynomial = square.multiply(&self.factor, budget)?;
        for fact in &self.facts {
            sign = sign.min(fact.sign);
            polynomial = polynomial.multiply(&fact.polynomial, budget)?;
        }
        Ok(Fact { polynomial, sign })
    }
}

fn is_positive_constant(polynomial: &Polynomial) -> bool {
    polynomial.as_constant().is_some_and(|value| value.sign().is_gt())
}

/// Verifies `certificate` against `system`. It succeeds only if the system has no solution.
pub fn check_certificate(
    system: &SignSystem,
    certificate: &ProofCertificate,
    budget: &mut StepBudget,
) -> Result<(), CertificateError> {
    let formulas = system.conditions.iter().chain(system.definitions.iter().map(|(_, formula)| formula));
    let known = formulas.flat_map(SignFormula::conjuncts).cloned().collect();
    BranchChecker { known, integer_flags: system.integer_flags.clone() }.check_branch(certificate, budget)
}

/// The state of the check in one branch of the certificate. Invariant: every solution in the branch satisfies all
/// `known` formulas.
struct BranchChecker {
    known: HashSet<SignFormula>,
    integer_flags: Vec<bool>,
}

impl BranchChecker {
    /// Checks a leaf's contradiction, or checks that a split is exhaustive and then each case under its assumption.
    fn check_branch(
        &mut self,
        certificate: &ProofCertificate,
        budget: &mut StepBudget,
    ) -> Result<(), CertificateError> {
        let (split, branches) = match certificate {
            ProofCertificate::Contradiction(terms) => {
                let mut facts = terms.iter().flat_map(|term| &term.facts);
                facts.try_for_each(|fact| self.require_known(SignFormula::Fact(fact.clone())))?;
                return check_contradiction(terms, budget);
            }
            ProofCertificate::Split(split, branches) => (split, branches),
        };
        let formulas = split.list_formulas();
        if formulas.len() != branches.len() || !self.is_exhaustive(split)? {
            return Err(CertificateError::NotExhaustive(split.clone()));
        }
        let variable_count = self.integer_flags.len();
        if let CaseSplit::Remainder { .. } = split {
            self.integer_flags.push(true);
        }
        for (formula, branch) in formulas.iter().zip(branches) {
            let mut added = formula.conjuncts();
            budget.spend(8 * added.len() as u64)?;
            added.retain(|&part| self.known.insert(part.clone()));
            self.check_branch(branch, budget)?;
            for part in added {
                self.known.remove(part);
            }
        }
        self.integer_flags.truncate(variable_count);
        Ok(())
    }

    /// Whether the side conditions hold under which the cases of `split` cover every point. Splitting a disjunction
    /// that is not known is a `NotKnown` error.
    fn is_exhaustive(&self, split: &CaseSplit) -> Result<bool, CertificateError> {
        Ok(match split {
            CaseSplit::Disjunction(disjuncts) => {
                self.require_known(SignFormula::Or(disjuncts.clone())).map(|()| true)?
            }
            // A fact must not contain a variable that a later remainder split would introduce as its quotient.
            CaseSplit::Sign(p) | CaseSplit::Trichotomy(p) => {
                p.variables().all(|x| x < self.integer_flags.len())
            }
            CaseSplit::IntegerSign(p) => is_integer_valued(p, &self.integer_flags),
            CaseSplit::Remainder { polynomial, modulus, quotient } => {
                is_integer_valued(polynomial, &self.integer_flags)
                    && *modulus > 0
                    && *quotient == self.integer_flags.len()
            }
        })
    }

    /// Fails with `NotKnown` unless `formula` is in `known`.
    fn require_known(&self, formula: SignFormula) -> Result<(), CertificateError> {
        if self.known.contains(&formula) { Ok(()) } else { Err(CertificateError::NotKnown(formula)) }
    }
}

/// Verifies that every term is non-negative and that their sum is a constant of an impossible sign. The caller must
/// check that the terms' facts are known.
pub fn check_contradiction(terms: &[Term], budget: &mut StepBudget) -> Result<(), CertificateError> {
    let mut sign = FactSign::Zero;
    let mut values = Vec::new();
    for term in terms {
        let value = term.expand(budget)?;
        if value.sign != FactSign::Zero && !is_positive_constant(&term.factor) {
            return Err(CertificateError::MayBeNegative(term.clone()));
        }
        sign = sign.max(value.sign);
        values.push(value.polynomial);
    }
    let sum = sign.max(FactSign::NonNegative).to_fact(values.into_iter().sum());
    if sum.is_false_constant() { Ok(()) } else { Err(CertificateError::NoContradiction(sum.polynomial)) }
}

#[cfg(test)]
mod tests;
