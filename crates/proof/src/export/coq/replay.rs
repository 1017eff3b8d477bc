//! Translation of a certificate to Coq tactics: `pose proof` for each split, and `ring` for each contradiction.

use super::notation::{
    CoqPrecedence, CoqPrinter, PrintStyle, format_constant, format_nested_calls, format_polynomial,
};
use super::simplify::simplify_certificate;
use crate::expression::Operator;
use crate::kernel::{CaseSplit, Fact, FactSign, ProofCertificate, SignFormula, Term};
use crate::sequent::Derivation;
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{HashMap, HashSet};

/// The maximum indentation of nested cases, in spaces.
const MAX_INDENT: usize = 24;

/// A tactic script under construction, with the hypotheses that are in scope.
struct TacticWriter {
    /// Each variable as a term of type `R`.
    variables: Vec<String>,
    /// For each formula, a stack of the numbers of the hypotheses that state it.
    known: HashMap<SignFormula, Vec<usize>>,
    hypothesis_count: usize,
    /// The numbers of the hypotheses that the script refers to.
    used: HashSet<usize>,
    script: String,
}

/// Formats tactics that prove `False` from a derivation. `reals` has the declared variables as terms of type `R`, and
/// `proofs` names a hypothesis for each of the derivation's conditions.
pub fn format_tactics(
    Derivation { conditions, system, certificate, .. }: &Derivation,
    reals: &[String],
    proofs: &[String],
) -> String {
    let terms: HashMap<_, _> = system.definitions.iter().map(|(term, _)| term).zip(reals.len()..).collect();
    let variables: Vec<_> =
        reals.iter().cloned().chain((1..=terms.len()).map(|term| format!("t'{term}"))).collect();
    let printer = CoqPrinter { variables: &variables, style: PrintStyle::Inlined(&terms) };
    let mut script = String::new();
    let mut sources = Vec::new();
    for ((condition, formula), proof) in conditions.iter().zip(&system.conditions).zip(proofs) {
        sources.push((
            formula,
            format!(
                "from' {} {proof}",
                printer.format_expression(condition).into_operand(CoqPrecedence::Atom)
            ),
        ));
    }
    for ((term, formula), name) in system.definitions.iter().zip(&variables[reals.len()..]) {
        let mut arguments = printer.format_arguments(term).join(" ");
        let mut value = printer.format_operator(term).0;
        let lemma = match term.operator() {
            Operator::Min => "min'",
            Operator::Max => "max'",
            Operator::Abs => "abs'",
            Operator::Ceil => "ceil'",
            Operator::Reciprocal => "inverse'",
            Operator::Sqrt => "sqrt'",
            Operator::If => "if'",
            Operator::Mod(modulus) => {
                arguments =
                    format!("({arguments} / {})", format_constant(modulus).into_operand(CoqPrecedence::Atom));
                value = format!("floor {arguments}");
                "floor'"
            }
            _ => "floor'",
        };
        script += &format!("    pose ({name} := {value}).\n");
        sources.push((formula, format!("given' ({lemma} {name} {arguments} eq_refl)")));
    }
    let mut writer = TacticWriter {
        variables: variables.clone(),
        known: HashMap::new(),
        hypothesis_count: 0,
        used: HashSet::new(),
        script: String::new(),
    };
    let mut named = Vec::new();
    for (formula, _) in &sources {
        let first = writer.hypothesis_count;
        named.push((writer.introduce_hypotheses(formula), first..writer.hypothesis_count));
    }
    writer.write_certificate(&simplify_certificate(certificate, &mut HashMap::new()), 4);
    for ((formula, source), (pattern, mut numbers)) in sources.iter().zip(named) {
        if numbers.any(|number| writer.used.contains(&number)) {
            let statement = writer.format_formula(formula);
            script +=
                &format!("    assert {statement} as {pattern}\n      by (apply ({source}); restate').\n");
        }
    }
    script + &writer.script
}

/// Formats the intro pattern `[a | [b | c]]` of a disjunction.
fn format_or_pattern(mut patterns: Vec<String>) -> String {
    let last = patterns.pop().unwrap_or_default();
    patterns.into_iter().rev().fold(last, |rest, pattern| format!("[{pattern} | {rest}]"))
}

impl TacticWriter {
    /// Formats `formula` as a Coq proposition.
    fn format_formula(&self, formula: &SignFormula) -> String {
        let (parts, connective) = match formula {
            SignFormula::Fact(Fact { polynomial: value, sign }) => {
                let sign = ["zero'", "nonnegative'", "positive'"][*sign as usize];
                return format!("(is' {sign} {})", format_polynomial(value, &self.variables));
            }
            SignFormula::And(parts) => (parts, " /\\ "),
            SignFormula::Or(options) => (options, " \\/ "),
        };
        format!(
            "({})",
            parts.iter().map(|part| self.format_formula(part)).collect::<Vec<_>>().join(connective)
        )
    }

    /// Numbers the conjuncts of `formula` as new hypotheses, and returns the intro pattern that names them.
    fn introduce_hypotheses(&mut self, formula: &SignFormula) -> String {
        if let SignFormula::And(parts) = formula {
            return format!(
                "({})",
                parts.iter().map(|part| self.introduce_hypotheses(part)).collect::<Vec<_>>().join(" & ")
            );
        }
        self.known.entry(formula.clone()).or_default().push(self.hypothesis_count);
        self.hypothesis_count += 1;
        format!("f'{}", self.hypothesis_count - 1)
    }

    /// Takes the conjuncts of `formula` out of scope.
    fn remove_hypotheses(&mut self, formula: &SignFormula) {
        for part in formula.conjuncts() {
            self.known.get_mut(part).and_then(Vec::pop);
        }
    }

    /// Returns the name of the latest hypothesis in scope that states `formula`, and marks it as used. Panics if there
    /// is none.
    fn use_hypothesis(&mut self, formula: SignFormula) -> String {
        let number = *self.known[&formula].last().expect("the kernel found it known");
        self.used.insert(number);
        format!("f'{number}")
    }

    /// Appends `text` to the script as one line, indented by `indent` spaces, up to `MAX_INDENT`.
    fn write_line(&mut self, indent: usize, text: &str) {
        self.script += &format!("{:width$}{text}\n", "", width = indent.min(MAX_INDENT));
    }

    /// Appends the tactics for `certificate`: a contradiction, or a split followed by each of its cases.
    fn write_certificate(&mut self, certificate: &ProofCertificate, indent: usize) {
        let (split, branches) = match certificate {
            ProofCertificate::Contradiction(terms) => {
                let tactic = self.format_contradiction(terms);
                return self.write_line(indent, &tactic);
            }
            ProofCertificate::Split(split, branches) => (split, branches),
        };
        let formulas = split.list_formulas();
        let first = self.hypothesis_count;
        let variables = self.variables.len();
        let mut patterns: Vec<_> =
            formulas.iter().map(|formula| self.introduce_hypotheses(formula)).collect();
        formulas.iter().for_each(|formula| self.remove_hypotheses(formula));
        let printed = |value: &Polynomial| format_polynomial(value, &self.variables);
        let mut quotient_name = None;
        let rule = match split {
            CaseSplit::Disjunction(options) => self.use_hypothesis(SignFormula::Or(options.clone())),
            CaseSplit::Sign(value) => format!("(by_sign' {})", printed(value)),
            CaseSplit::Trichotomy(value) => format!("(by_trichotomy' {})", printed(value)),
            CaseSplit::IntegerSign(value) => format!("(by_whole' {} ltac:(is_whole'))", printed(value)),
            CaseSplit::Remainder { polynomial, modulus, quotient } => {
                let values = format_nested_calls(
                    "cons",
                    (0..*modulus).map(|r| format!("{r}%Z")).chain(["nil".into()]).collect(),
                );
                patterns.push("[]".into());
                quotient_name = Some(format!("q'{quotient}"));
                format!("(by_remainder' {} {modulus} {values} ltac:(is_whole') eq_refl)", printed(polynomial))
            }
        };
        let pattern =
            quotient_name.iter().fold(format_or_pattern(patterns), |rest, name| format!("[{name} {rest}]"));
        self.write_line(indent, &format!("pose proof {rule} as {pattern}."));
        self.variables.extend(quotient_name.map(|name| format!("IZR {name}")));
        let mut number = first;
        for (formula, branch) in formulas.iter().zip(branches) {
            for part in formula.conjuncts() {
                self.known.entry(part.clone()).or_default().push(number);
                number += 1;
            }
            self.write_certificate(branch, indent + 1);
            self.remove_hypotheses(formula);
        }
        self.variables.truncate(variables);
    }

    /// Formats the `add_up'` tactic for `terms`. They are scaled to integer coefficients, so that `ring` can verify
    /// their sum.
    fn format_contradiction(&mut self, terms: &[Term]) -> String {
        let with_integer_base = |term: &Term| {
            let square_base = term.square_base.with_integer_coefficients();
            let ratio = &term.square_base.terms().first()?.1 / &square_base.terms().first()?.1;
            let factor = term.factor.scale(&ratio.pow(2));
            (!factor.is_zero()).then(|| Term { factor, square_base, facts: term.facts.clone() })
        };
        let terms: Vec<_> = terms.iter().filter_map(with_integer_base).collect();
        let coefficients = terms.iter().flat_map(|term| term.factor.terms());
        let scale = Number::ONE / coefficients.fold(Number::ZERO, |content, (_, next)| content.gcd(next));
        let mut total = Number::ZERO;
        let mut proofs = Vec::new();
        for Term { factor, square_base, facts } in terms {
            let term = Term { factor: factor.scale(&scale), square_base, facts };
            let value = term.expand(&mut StepBudget::new(u64::MAX)).expect("the steps have no limit");
            total = total + value.polynomial.constant_term();
            let mut factors: Vec<_> =
                term.facts.into_iter().map(|fact| self.use_hypothesis(SignFormula::Fact(fact))).collect();
            factors.extend(
                (term.square_base.degree() > 0)
                    .then(|| format!("(square' {})", format_polynomial(&term.square_base, &self.variables))),
            );
            proofs.push(if value.sign == FactSign::Zero {
                format!(
                    "(multiple' {} {})",
                    format_polynomial(&term.factor, &self.variables),
                    format_nested_calls("times'", factors)
                )
            } else {
                let weight = term.factor.constant_term();
                factors.extend(
                    (weight != Number::ONE || factors.is_empty()).then(|| format!("(weight' {weight})")),
                );
                format_nested_calls("times'", factors)
            });
        }
        format!("add_up' ({total})%Z {}.", format_nested_calls("plus'", proofs))
    }
}
