//! Certificates of single cases, with their dependencies, so that unused splits and inferences can be omitted.

use crate::kernel::{CaseSplit, Fact, FactSign, ProofCertificate, SignFormula, Term};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// An interner that assigns consecutive ids to facts and disjunctions.
#[derive(Default)]
pub struct FormulaIds(HashMap<SignFormula, usize>);

impl FormulaIds {
    /// Returns the id of `formula`, and assigns one on first use.
    pub fn intern_formula(&mut self, formula: &SignFormula) -> usize {
        let next = self.0.len();
        *self.0.entry(formula.clone()).or_insert(next)
    }

    pub fn intern_fact(&mut self, fact: &Fact) -> usize {
        self.intern_formula(&SignFormula::Fact(fact.clone()))
    }
}

/// A certificate that refutes one case.
#[derive(Clone)]
pub struct PartialProof {
    pub certificate: Arc<ProofCertificate>,
    /// The ids of the formulas that it uses. It refutes any case in which they are known.
    pub dependencies: BTreeSet<usize>,
    /// Whether it introduces a quotient variable, whose index is valid only at this position in the tree.
    pub has_quotient: bool,
}

impl PartialProof {
    /// Creates a leaf, which depends on the facts of `terms`.
    pub fn from_contradiction(terms: Vec<Term>, ids: &mut FormulaIds) -> Self {
        let dependencies =
            terms.iter().flat_map(|term| &term.facts).map(|fact| ids.intern_fact(fact)).collect();
        Self { certificate: ProofCertificate::Contradiction(terms).into(), dependencies, has_quotient: false }
    }

    /// Combines the proofs of the cases of `split`. Each case's assumption is removed from its dependencies.
    pub fn from_split(split: CaseSplit, branches: Vec<Self>, ids: &mut FormulaIds) -> Self {
        let mut dependencies = BTreeSet::new();
        let mut has_quotient = matches!(split, CaseSplit::Remainder { .. });
        if let CaseSplit::Disjunction(options) = &split {
            dependencies.insert(ids.intern_formula(&SignFormula::Or(options.clone())));
        }
        let mut certificates = Vec::new();
        for (formula, mut branch) in split.list_formulas().iter().zip(branches) {
            for part in formula.conjuncts() {
                branch.dependencies.remove(&ids.intern_formula(part));
            }
            dependencies.extend(branch.dependencies);
            has_quotient |= branch.has_quotient;
            certificates.push(branch.certificate);
        }
        Self { certificate: ProofCertificate::Split(split, certificates).into(), dependencies, has_quotient }
    }
}

/// Builds the term `factor` · the product of `facts`.
pub fn build_product_term(factor: impl Into<Polynomial>, facts: impl IntoIterator<Item = Fact>) -> Term {
    Term { factor: factor.into(), square_base: Polynomial::one(), facts: facts.into_iter().collect() }
}

/// A derived fact. The kernel sees it as a split in which every other case is an immediate contradiction.
pub struct Inference {
    pub fact: Fact,
    split: CaseSplit,
    contradictions: Vec<Vec<Term>>,
}

impl Inference {
    /// Infers case `kept_index` of `split`. `contradict` returns the terms that refute each other case.
    pub fn new(split: CaseSplit, kept_index: usize, contradict: impl FnMut(Fact) -> Vec<Term>) -> Self {
        let mut case_facts = split.list_facts();
        Self {
            fact: case_facts.remove(kept_index),
            split,
            contradictions: case_facts.into_iter().map(contradict).collect(),
        }
    }

    /// Infers the non-constant fact `sum`, which `terms` add up to, scaled to integer coefficients. An inequality in
    /// integer variables is also rounded: 2x > 1 gives x − 1 ≥ 0.
    pub fn from_sum(terms: &[Term], sum: &Fact, integer_flags: &[bool]) -> Self {
        let normalized = sum.polynomial.with_integer_coefficients();
        let (split, kept_index) = match sum.sign {
            FactSign::Zero => (CaseSplit::Trichotomy(normalized), 1),
            _ if sum.polynomial.variables().all(|variable| integer_flags[variable]) => {
                let primitive = sum.polynomial.to_primitive();
                let constant = primitive.constant_term();
                let rounded = if sum.sign == FactSign::Positive {
                    constant.ceil() - Number::ONE
                } else {
                    constant.floor()
                };
                (CaseSplit::IntegerSign(&primitive + &(rounded - constant).into()), 0)
            }
            FactSign::NonNegative => (CaseSplit::Sign(normalized), 0),
            FactSign::Positive => (CaseSplit::Sign(-&normalized), 1),
        };
        Self::new(split, kept_index, |case_fact| {
            let ratio =
                -(&case_fact.polynomial.nonconstant_terms()[0].1 / &sum.polynomial.nonconstant_terms()[0].1);
            let scaled = terms.iter().map(|term| Term { factor: term.factor.scale(&ratio), ..term.clone() });
            scaled.chain([build_product_term(Number::ONE, [case_fact])]).collect()
        })
    }

    /// Returns the proof `rest` preceded by this inference, or unchanged if it does not use the inferred fact.
    pub fn prepend_to(self, rest: PartialProof, ids: &mut FormulaIds) -> PartialProof {
        if !rest.dependencies.contains(&ids.intern_fact(&self.fact)) {
            return rest;
        }
        let closed =
            self.contradictions.into_iter().map(|terms| PartialProof::from_contradiction(terms, ids));
        let mut branches: Vec<_> = closed.collect();
        let fact = SignFormula::Fact(self.fact);
        let kept_index = self.split.list_formulas().iter().take_while(|formula| **formula != fact).count();
        branches.insert(kept_index, rest);
        PartialProof::from_split(self.split, branches, ids)
    }
}
