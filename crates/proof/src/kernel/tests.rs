//! Tests that the kernel accepts each rule, and rejects near misses with the right error.

use crate::kernel::{
    self, CaseSplit, CertificateError, Fact, FactSign, Obligation, ProofCertificate, SignFormula, SignSystem,
    Term,
};
use crate::prover::tests::parse;
use crate::search::{self, MAX_STEPS, ProofSearchResult};
use FactSign::{NonNegative, Positive, Zero};
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;

/// Parses the claim file `text`, and calls `work` on the obligation whose conditions are the file's assumptions.
fn with_obligation<T>(text: &str, work: impl FnOnce(&Obligation) -> T) -> T {
    let document = parse(text).unwrap();
    let conditions = document.assumptions.iter().map(|link| link.condition.clone()).collect();
    work(&Obligation { variables: &document.variables, conditions })
}

/// Translates the assumptions of the claim file `text` to sign conditions.
fn build_system(text: &str) -> SignSystem {
    with_obligation(text, |obligation| SignSystem::new(obligation, &mut StepBudget::new(MAX_STEPS)).unwrap())
}

/// Checks `certificate` against the assumptions in `text`.
fn check_against(text: &str, certificate: &ProofCertificate) -> Result<(), CertificateError> {
    kernel::check_certificate(&build_system(text), certificate, &mut StepBudget::new(MAX_STEPS))
}

/// Builds a polynomial in the first variable x from its coefficients of 1, x, x², ….
fn build_univariate(coefficients: &[i64]) -> Polynomial {
    let horner =
        |rest: Polynomial, &next| &(&rest * &Polynomial::variable(0)) + &Number::from_integer(next).into();
    coefficients.iter().rev().fold(Polynomial::default(), horner)
}

/// Builds the term `factor` times the fact that the polynomial with these `coefficients` has `sign`.
fn build_term(factor: i64, sign: FactSign, coefficients: &[i64]) -> Term {
    Term {
        factor: build_univariate(&[factor]),
        square_base: Polynomial::one(),
        facts: vec![sign.to_fact(build_univariate(coefficients))],
    }
}

fn build_contradiction(terms: &[Term]) -> ProofCertificate {
    ProofCertificate::Contradiction(terms.into())
}

fn build_split(cases: &CaseSplit, branches: &[ProofCertificate]) -> ProofCertificate {
    ProofCertificate::Split(cases.clone(), branches.iter().cloned().map(Into::into).collect())
}

/// The expected result for terms that add up to the constant `value`.
fn no_contradiction_error(value: i64) -> Result<(), CertificateError> {
    Err(CertificateError::NoContradiction(build_univariate(&[value])))
}

/// The expected result for a certificate that uses `fact` in a branch where it is not assumed.
fn not_known_error(fact: Fact) -> Result<(), CertificateError> {
    Err(CertificateError::NotKnown(SignFormula::Fact(fact)))
}

#[test]
fn a_sum_of_zero_needs_a_strict_term() {
    let both =
        |sign| build_contradiction(&[build_term(1, sign, &[0, 1]), build_term(1, NonNegative, &[0, -1])]);
    assert_eq!(check_against("real x assume x > 0, x <= 0", &both(Positive)), Ok(()));
    assert_eq!(check_against("real x assume x >= 0, x <= 0", &both(NonNegative)), no_contradiction_error(0));
    assert_eq!(
        check_against("real x assume x >= 0, x <= 0", &both(Positive)),
        not_known_error(Positive.to_fact(build_univariate(&[0, 1])))
    );
    assert_eq!(
        check_against(
            "real x assume 0 < x < 1",
            &build_contradiction(&[build_term(1, Positive, &[0, 1]), build_term(1, Positive, &[1, -1])])
        ),
        no_contradiction_error(1)
    );
    assert_eq!(check_against("real x assume x > 0", &build_contradiction(&[])), no_contradiction_error(0));
}

#[test]
fn only_an_equation_takes_a_factor_that_is_not_positive() {
    let difference =
        |sign| build_contradiction(&[build_term(1, Positive, &[0, 1]), build_term(-1, sign, &[0, 1])]);
    assert_eq!(check_against("real x assume x == 0, x > 0", &difference(Zero)), Ok(()));
    let negative = CertificateError::MayBeNegative(build_term(-1, NonNegative, &[0, 1]));
    assert_eq!(check_against("real x assume x >= 0, x > 0", &difference(NonNegative)), Err(negative));
    let nothing = build_term(0, Positive, &[0, 1]);
    assert_eq!(
        check_against("real x assume x > 0", &build_contradiction(std::slice::from_ref(&nothing))),
        Err(CertificateError::MayBeNegative(nothing))
    );
}

#[test]
fn a_square_may_be_zero() {
    let square = |root| Term { factor: Polynomial::one(), square_base: root, facts: Vec::new() };
    let certificate =
        |sign| build_contradiction(&[build_term(1, sign, &[0, 0, -1]), square(build_univariate(&[0, 1]))]);
    assert_eq!(check_against("real x assume x^2 < 0", &certificate(Positive)), Ok(()));
    assert_eq!(check_against("real x assume x^2 <= 0", &certificate(NonNegative)), no_contradiction_error(0));
    assert_eq!(
        check_against("real x assume x > 0", &build_contradiction(&[square(Polynomial::default())])),
        no_contradiction_error(0)
    );
}

#[test]
fn an_integer_sign_split_needs_an_integer_valued_polynomial() {
    let cases = CaseSplit::IntegerSign(build_univariate(&[-1, 1]));
    let above =
        build_contradiction(&[build_term(1, NonNegative, &[-1, 1]), build_term(1, Positive, &[1, -1])]);
    let below =
        build_contradiction(&[build_term(1, NonNegative, &[0, -1]), build_term(1, Positive, &[0, 1])]);
    let both = build_split(&cases, &[above.clone(), below.clone()]);
    assert_eq!(check_against("int x assume 0 < x < 1", &both), Ok(()));
    assert_eq!(
        check_against("real x assume 0 < x < 1", &both),
        Err(CertificateError::NotExhaustive(cases.clone()))
    );
    let half = CaseSplit::IntegerSign(build_univariate(&[0, 1]).scale(&Number::HALF));
    assert_eq!(
        check_against("int x", &build_split(&half, &[build_contradiction(&[]), build_contradiction(&[])])),
        Err(CertificateError::NotExhaustive(half))
    );
    // Each case needs a branch, and one case's assumption is not known in the next.
    let text = "int x assume 0 < x < 1";
    assert_eq!(
        check_against(text, &build_split(&cases, std::slice::from_ref(&above))),
        Err(CertificateError::NotExhaustive(cases.clone()))
    );
    assert_eq!(
        check_against(text, &build_split(&cases, &[above.clone(), above])),
        not_known_error(NonNegative.to_fact(build_univariate(&[-1, 1])))
    );
}

#[test]
fn a_remainder_split_needs_an_integer_value_a_modulus_and_a_new_variable() {
    let remainder =
        |modulus, quotient| CaseSplit::Remainder { polynomial: build_univariate(&[0, 1]), modulus, quotient };
    let outcome = |text, cases: &CaseSplit| {
        check_against(text, &build_split(cases, &vec![build_contradiction(&[]); cases.list_formulas().len()]))
    };
    assert_eq!(
        outcome("int x, y", &remainder(2, 2)),
        no_contradiction_error(0),
        "it reaches the first branch"
    );
    for (text, cases) in [
        ("real x, y", remainder(2, 2)),
        ("int x, y", remainder(0, 2)),
        ("int x, y", remainder(2, 1)),
        ("int x, y", CaseSplit::Sign(Polynomial::variable(2))),
    ] {
        assert_eq!(outcome(text, &cases), Err(CertificateError::NotExhaustive(cases)));
    }
}

#[test]
fn only_a_known_disjunction_is_split() {
    let text = "real x assume x < 0 or x > 1, 0 <= x <= 1";
    let SignFormula::Or(options) = build_system(text).conditions.remove(0) else { panic!("no disjunction") };
    let below =
        build_contradiction(&[build_term(1, Positive, &[0, -1]), build_term(1, NonNegative, &[0, 1])]);
    let above =
        build_contradiction(&[build_term(1, Positive, &[-1, 1]), build_term(1, NonNegative, &[1, -1])]);
    assert_eq!(check_against(text, &below), not_known_error(Positive.to_fact(build_univariate(&[0, -1]))));
    let both = build_split(&CaseSplit::Disjunction(options.clone()), &[below, above]);
    assert_eq!(check_against(text, &both), Ok(()));
    assert_eq!(
        check_against("real x assume 0 <= x <= 1", &both),
        Err(CertificateError::NotKnown(SignFormula::Or(options)))
    );
}

/// Lists every certificate that differs from `certificate` in the sign of one term's factor.
fn flip_each_weight(certificate: &ProofCertificate) -> Vec<ProofCertificate> {
    match certificate {
        ProofCertificate::Contradiction(terms) => {
            let changed = |index: usize| {
                let mut terms = terms.clone();
                terms[index].factor = -&terms[index].factor;
                ProofCertificate::Contradiction(terms)
            };
            (0..terms.len()).map(changed).collect()
        }
        ProofCertificate::Split(cases, branches) => {
            let within = |index: usize| {
                flip_each_weight(&branches[index]).into_iter().map(move |branch| {
                    let mut branches = branches.clone();
                    branches[index] = branch.into();
                    ProofCertificate::Split(cases.clone(), branches)
                })
            };
            (0..branches.len()).flat_map(within).collect()
        }
    }
}

#[test]
fn corrupted_certificates_and_those_of_other_systems_are_rejected() {
    for (unsatisfiable, from, to) in [
        ("real x, y assume max(x, y) < (x + y) / 2", "max", "min"),
        ("real x, y assume x + y == 2, x * y > 1", ">", ">="),
        ("int n assume n^2 < n", "int", "real"),
        ("int n assume mod(n^2, 4) == 2", "== 2", "== 1"),
        ("real x assume x > 0, x + 1 / x < 2", "x > 0", "x < 0"),
        ("real x, y assume x^4 * y^2 + x^2 * y^4 + 1 < 3 * x^2 * y^2", "3", "4"),
    ] {
        let ProofSearchResult::Unsatisfiable(_, certificate) =
            with_obligation(unsatisfiable, |obligation| search::solve(obligation, MAX_STEPS))
        else {
            panic!("no certificate: {unsatisfiable}")
        };
        assert_eq!(check_against(unsatisfiable, &certificate), Ok(()));
        let copies = flip_each_weight(&certificate);
        assert!(copies.len() >= 3, "{unsatisfiable}");
        for copy in copies {
            let outcome = check_against(unsatisfiable, &copy);
            assert!(
                matches!(
                    outcome,
                    Err(CertificateError::NoContradiction(_) | CertificateError::MayBeNegative(_))
                ),
                "{unsatisfiable}"
            );
        }
        let other_system_result = check_against(&unsatisfiable.replace(from, to), &certificate);
        assert!(
            matches!(
                other_system_result,
                Err(CertificateError::NotKnown(_) | CertificateError::NotExhaustive(_))
            ),
            "{unsatisfiable}"
        );
    }
}
