//! Shortens a certificate before Coq replays it, by inlining each inferred fact that few contradictions use.

use crate::kernel::{self, CaseSplit, Fact, ProofCertificate, Term};
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use std::collections::HashMap;
use std::sync::Arc;

/// The maximum number of contradictions into which one inferred fact is inlined.
const MAX_SUMS: usize = 2;
/// The maximum number of terms in a contradiction after inlining.
const MAX_TERMS: usize = 32;

/// Simplified certificates by the address of the original, because a learned certificate is shared by many branches.
type SimplifiedCache = HashMap<*const ProofCertificate, Arc<ProofCertificate>>;

/// Removes, from the leaves upwards, every split that `eliminate_split` can inline.
pub fn simplify_certificate(
    certificate: &Arc<ProofCertificate>,
    cache: &mut SimplifiedCache,
) -> Arc<ProofCertificate> {
    let ProofCertificate::Split(split, branches) = &**certificate else { return certificate.clone() };
    if let Some(simplified) = cache.get(&Arc::as_ptr(certificate)) {
        return simplified.clone();
    }
    let branches: Vec<_> = branches.iter().map(|branch| simplify_certificate(branch, cache)).collect();
    let simplified = eliminate_split(split, &branches)
        .unwrap_or_else(|| ProofCertificate::Split(split.clone(), branches).into());
    cache.insert(Arc::as_ptr(certificate), simplified.clone());
    simplified
}

/// Replaces `split` by one of its `branches`, if every other branch is an immediate contradiction. The kept branch's
/// fact is replaced by terms of those contradictions. Returns `None` if that works for no branch, and always for a
/// disjunction or a remainder split.
fn eliminate_split(split: &CaseSplit, branches: &[Arc<ProofCertificate>]) -> Option<Arc<ProofCertificate>> {
    if matches!(split, CaseSplit::Disjunction(_) | CaseSplit::Remainder { .. }) {
        return None;
    }
    let case_facts = split.list_facts();
    let cancelling_terms: Vec<_> = case_facts
        .iter()
        .zip(branches)
        .map(|(case_fact, branch)| extract_cancelling_terms(case_fact, branch))
        .collect();
    (0..case_facts.len()).find_map(|kept| {
        let others = cancelling_terms.iter().zip(&case_facts).enumerate().filter(|(index, _)| *index != kept);
        let leading = |fact: &Fact| fact.polynomial.terms().last().map(|term| term.1.clone());
        let scaled = |(_, (terms, case_fact)): (usize, (&Option<Vec<Term>>, &Fact))| {
            let ratio = -(leading(&case_facts[kept])? / leading(case_fact)?);
            Some(
                terms
                    .as_ref()?
                    .iter()
                    .map(|term| Term { factor: term.factor.scale(&ratio), ..term.clone() })
                    .collect(),
            )
        };
        let replacements: Vec<Vec<_>> = others.map(scaled).collect::<Option<_>>()?;
        substitute_in_certificate(&branches[kept], &case_facts[kept], &replacements, &mut 0)
    })
}

/// If `branch` is a contradiction in which exactly one term uses `case_fact`, and that term is a non-zero constant
/// multiple of it, returns the other terms divided by that constant.
fn extract_cancelling_terms(case_fact: &Fact, branch: &ProofCertificate) -> Option<Vec<Term>> {
    let ProofCertificate::Contradiction(terms) = branch else { return None };
    let (own, others): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.facts.contains(case_fact));
    let [Term { factor, square_base, facts }] = own[..] else { return None };
    let weight = (factor * &(square_base * square_base))
        .as_constant()
        .filter(|weight| facts.len() == 1 && !weight.is_zero())?;
    let scale = Number::ONE / weight;
    Some(others.into_iter().map(|term| Term { factor: term.factor.scale(&scale), ..term.clone() }).collect())
}

/// Replaces `fact` in each contradiction by the first of `replacements` that the kernel accepts, and counts those
/// contradictions in `rewritten_count`. Returns `None` if none is accepted, or if the count exceeds `MAX_SUMS`.
fn substitute_in_certificate(
    certificate: &Arc<ProofCertificate>,
    fact: &Fact,
    replacements: &[Vec<Term>],
    rewritten_count: &mut usize,
) -> Option<Arc<ProofCertificate>> {
    match &**certificate {
        ProofCertificate::Split(split, branches) => {
            let branches = branches
                .iter()
                .map(|branch| substitute_in_certificate(branch, fact, replacements, rewritten_count));
            Some(ProofCertificate::Split(split.clone(), branches.collect::<Option<_>>()?).into())
        }
        ProofCertificate::Contradiction(terms) if terms.iter().any(|term| term.facts.contains(fact)) => {
            *rewritten_count += 1;
            let contradicts = |terms: &Vec<Term>| {
                kernel::check_contradiction(terms, &mut StepBudget::new(1_000_000)).is_ok()
            };
            let mut attempts = replacements
                .iter()
                .filter(|_| *rewritten_count <= MAX_SUMS)
                .filter_map(|replacements| substitute_in_terms(terms.clone(), fact, replacements));
            Some(ProofCertificate::Contradiction(attempts.find(contradicts)?).into())
        }
        ProofCertificate::Contradiction(_) => Some(certificate.clone()),
    }
}

/// Replaces `fact` by the sum `replacement` in the `pending` terms, multiplies out and combines like terms. Returns
/// `None` if `replacement` itself uses `fact`, or if there would be more than `MAX_TERMS` terms.
fn substitute_in_terms(mut pending: Vec<Term>, fact: &Fact, replacement: &[Term]) -> Option<Vec<Term>> {
    // If the fact was known before it was inferred, the replacement can contain it and would never terminate.
    if replacement.iter().any(|part| part.facts.contains(fact)) {
        return None;
    }
    let mut terms: Vec<Term> = Vec::new();
    while let Some(mut term) = pending.pop() {
        if let Some(index) = term.facts.iter().position(|other| other == fact) {
            term.facts.remove(index);
            pending.extend(replacement.iter().map(|part| Term {
                factor: &term.factor * &part.factor,
                square_base: &term.square_base * &part.square_base,
                facts: [&term.facts[..], &part.facts].concat(),
            }));
        } else if let Some(like_term) = terms
            .iter_mut()
            .find(|other| (&other.square_base, &other.facts) == (&term.square_base, &term.facts))
        {
            like_term.factor = &like_term.factor + &term.factor;
        } else {
            terms.push(term);
        }
        if terms.len() + pending.len() > MAX_TERMS {
            return None;
        }
    }
    terms.retain(|term| !term.factor.is_zero());
    Some(terms)
}
