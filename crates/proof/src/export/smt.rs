//! Export of statements as SMT-LIB 2 scripts, so that an external solver can check the verdicts.
//!
//! The export prints the original expressions, and shares no code with the search or the kernel.

use super::{get_file_stem, reserve_unique_name};
use crate::expression::{Expression, Operator, Relation};
use crate::language::{ClaimDocument, DeclaredVariable, Statement};
use crate::sequent::Sequent;
use nmf_exact::number::Number;
use std::collections::{HashMap, HashSet};

/// Definitions of min, max, abs, floor, ceil and mod on reals.
const PREAMBLE: &str = "(set-logic ALL)
(define-fun least ((x Real) (y Real)) Real (ite (<= x y) x y))
(define-fun greatest ((x Real) (y Real)) Real (ite (<= x y) y x))
(define-fun magnitude ((x Real)) Real (ite (<= 0.0 x) x (- x)))
(define-fun down ((x Real)) Real (to_real (to_int x)))
(define-fun up ((x Real)) Real (- (down (- x))))
(define-fun modulo ((x Real) (k Real)) Real (- x (* k (down (/ x k)))))
";

/// Formats a script that asserts the hypotheses and the negated statement: `unsat` means that it holds.
pub fn export_smt_script(document: &ClaimDocument, statement: &Statement) -> String {
    let sequent = Sequent::from_statement(document, statement);
    let script = format!("; {}: `unsat` proves it and `sat` refutes it.\n{PREAMBLE}", statement.name);
    let mut writer = SmtWriter { variables: sequent.variables, sqrt_symbols: HashMap::new(), script };
    for variable in sequent.variables {
        let sort = if variable.is_integer { "Int" } else { "Real" };
        writer.script += &format!("(declare-const {} {sort})\n", format_symbol(variable));
    }
    for condition in sequent.hypotheses.iter().chain([&sequent.build_conclusion().negate()]) {
        let assertion = format!("(assert {})\n", writer.format_term(condition));
        writer.script += &assertion;
    }
    writer.script + "(check-sat)\n"
}

/// Returns a file name `FILE.STATEMENT.smt2` and a script for each statement. Duplicate names are numbered. A
/// solver's `unsat` means that the statement holds.
pub fn export_smt_scripts(documents: &[ClaimDocument]) -> impl Iterator<Item = (String, String)> {
    let mut taken = HashSet::new();
    let statements =
        documents.iter().flat_map(|document| document.statements.iter().map(move |s| (document, s)));
    statements.map(move |(document, statement)| {
        let name =
            reserve_unique_name(&format!("{}.{}", get_file_stem(document), statement.name), '.', &mut taken);
        (name + ".smt2", export_smt_script(document, statement))
    })
}

/// Formats a variable's name, with a prefix that avoids collisions with SMT-LIB names such as `abs` and `and`.
fn format_symbol(variable: &DeclaredVariable) -> String {
    let name = &variable.name;
    if name.is_ascii() { format!("?{name}") } else { format!("|?{name}|") }
}

/// Applies `operator` to `operands`. A single operand is returned alone, because SMT-LIB requires two.
fn format_variadic(operator: &str, operands: &[String]) -> String {
    if let [only] = operands { only.clone() } else { format!("({operator} {})", operands.join(" ")) }
}

/// Formats a rational constant. `suffix` follows an integer's digits: ".0" for the sort `Real`, "" for `Int`.
fn format_constant(value: &Number, suffix: &str) -> String {
    let magnitude = value.abs().to_rational();
    let numerator = magnitude.numer();
    let denominator = magnitude.denom();
    let magnitude = if value.is_integer() {
        format!("{numerator}{suffix}")
    } else {
        format!("(/ {numerator}.0 {denominator}.0)")
    };
    if value.sign().is_lt() { format!("(- {magnitude})") } else { magnitude }
}

/// Formats a sum, negation, product or power of `operands`, which both `Int` and `Real` have; `None` for any other
/// `operator`. `suffix` is as in `format_constant`.
fn format_arithmetic(operator: &Operator, operands: &[String], suffix: &str) -> Option<String> {
    Some(match operator {
        Operator::Sum => format_variadic("+", operands),
        Operator::Negative => format!("(- {})", operands[0]),
        Operator::Product => format_variadic("*", operands),
        Operator::Power(0) => format_constant(&Number::ONE, suffix),
        Operator::Power(exponent) => format_variadic("*", &vec![operands[0].clone(); *exponent as usize]),
        _ => return None,
    })
}

/// A script under construction.
struct SmtWriter<'a> {
    variables: &'a [DeclaredVariable],
    /// The declared constant that represents the square root of each radicand.
    sqrt_symbols: HashMap<String, String>,
    script: String,
}

impl SmtWriter<'_> {
    /// Formats a polynomial in integers at the sort `Int`, where solvers reason better about `mod`; `None` if
    /// `expression` is not one.
    fn format_integer_term(&self, expression: &Expression) -> Option<String> {
        if let Some(value) = expression.as_constant() {
            return value.is_integer().then(|| format_constant(value, ""));
        }
        if let Operator::Variable(index) = expression.operator() {
            return self.variables[*index].is_integer.then(|| format_symbol(&self.variables[*index]));
        }
        let operands: Option<Vec<_>> =
            expression.operands().iter().map(|operand| self.format_integer_term(operand)).collect();
        format_arithmetic(expression.operator(), &operands?, "")
    }

    /// Returns the constant that represents √`radicand`. On first use it is declared and constrained.
    fn declare_sqrt(&mut self, radicand: &str) -> String {
        let next = format!("root{}", self.sqrt_symbols.len());
        let root = self.sqrt_symbols.entry(radicand.into()).or_insert_with(|| {
            self.script += &format!(
                "(declare-const {next} Real)\n(assert (let ((x {radicand})) (and (>= {next} 0.0) (or (< x 0.0) (= (* {next} {next}) x)))))\n"
            );
            next
        });
        root.clone()
    }

    /// Formats `expression` at the sort `Real`, or `Bool` for a condition. It appends a declaration to the script for
    /// each new square root.
    fn format_term(&mut self, expression: &Expression) -> String {
        if let Some(value) = expression.as_constant() {
            return format_constant(value, ".0");
        }
        let operands: Vec<_> =
            expression.operands().iter().map(|operand| self.format_term(operand)).collect();
        let name = match expression.operator() {
            Operator::Variable(index) if self.variables[*index].is_integer => {
                return format!("(to_real {})", format_symbol(&self.variables[*index]));
            }
            Operator::Variable(index) => return format_symbol(&self.variables[*index]),
            Operator::Sqrt => return self.declare_sqrt(&operands[0]),
            Operator::Mod(modulus) => {
                return match self
                    .format_integer_term(&expression.operands()[0])
                    .filter(|_| modulus.is_integer())
                {
                    Some(dividend) => format!("(to_real (mod {dividend} {modulus}))"),
                    None => format!("(modulo {} {})", operands[0], format_constant(modulus, ".0")),
                };
            }
            Operator::Reciprocal => "/ 1.0",
            Operator::Min => "least",
            Operator::Max => "greatest",
            Operator::Abs => "magnitude",
            Operator::Floor => "down",
            Operator::Ceil => "up",
            Operator::If => "ite",
            Operator::Compare(Relation::Equal) => "=",
            Operator::Compare(Relation::Unequal) => "distinct",
            Operator::Compare(relation) => relation.symbol(),
            Operator::And => "and",
            Operator::Or => "or",
            Operator::Not => "not",
            other => return format_arithmetic(other, &operands, ".0").expect("all else is arithmetic"),
        };
        format!("({name} {})", operands.join(" "))
    }
}
