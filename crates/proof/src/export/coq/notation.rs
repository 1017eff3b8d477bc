//! A pretty-printer of identifiers, numbers and expressions in Coq's syntax.

use crate::expression::{Expression, Operator, Relation};
use crate::language::ClaimDocument;
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Coq's keywords and the library names that a script uses. All other generated names contain a prime, which no
/// user's name does.
const RESERVED: &str = "_ Admitted Axiom CoFixpoint Definition Eval Fixpoint Hypothesis IF Inline Parameter Prop SProp Set \
    Theorem Type Variable admit as at by cofix else end exists exists2 fix for forall fun if in let match mod return then \
    using where with ltac constr IZR R Rabs Replay Req_EM_T Rge_dec Rgt_dec Rle_dec Rlt_dec Rmax Rmin Z ceil conj cons eq_refl \
    floor modulo nil sqrt";

/// Precedence levels, from the tightest binding to the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CoqPrecedence {
    Atom,
    Application,
    Power,
    Product,
    Sum,
    Comparison,
    Negation,
    Lowest,
}

/// A printed term, with the precedence of its outermost operator.
pub struct CoqTerm(pub String, CoqPrecedence);

impl CoqTerm {
    /// Returns the text, in parentheses if it binds more loosely than `precedence`.
    pub fn into_operand(self, precedence: CoqPrecedence) -> String {
        if self.1 > precedence { format!("({})", self.0) } else { self.0 }
    }
}

/// The symbol table that maps a document's names to Coq identifiers.
pub struct CoqSymbols<'a> {
    pub document: &'a ClaimDocument,
    pub taken: HashSet<String>,
    /// The identifier of each definition, by its index.
    names: Vec<String>,
    /// For each definition, the declared variables that it uses. In Coq they are its first arguments.
    arguments: Vec<BTreeSet<usize>>,
    /// The identifier of each declared variable.
    pub variables: Vec<String>,
}

/// Converts `name` to a valid Coq identifier that is not in `taken`.
pub fn make_identifier(name: &str, taken: &HashSet<String>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | 'α'..='ω' | 'Α'..='Ω');
    let plain: String =
        name.chars().map(|c| if is_plain(c) { c.into() } else { format!("u{:x}", u32::from(c)) }).collect();
    let mut names = (0..).map(|copy| if copy == 0 { plain.clone() } else { format!("{plain}'_{copy}") });
    names.find(|name| !taken.contains(name)).expect("the names never end")
}

/// Calls `visit` on each subexpression in pre-order. The children of a call are its arguments, and not its inlined
/// body.
pub fn visit_subexpressions(expression: &Expression, visit: &mut impl FnMut(&Expression)) {
    visit(expression);
    let children = expression.call().map_or(expression.operands(), |call| &call.arguments);
    children.iter().for_each(|part| visit_subexpressions(part, visit));
}

/// Formats a rational number, such as `-3 / 2`.
pub fn format_constant(value: &Number) -> CoqTerm {
    let precedence = match (value.sign().is_lt(), value.is_integer()) {
        (true, _) => CoqPrecedence::Sum,
        (false, true) => CoqPrecedence::Atom,
        (false, false) => CoqPrecedence::Product,
    };
    CoqTerm(value.to_string().replace('/', " / "), precedence)
}

/// Formats `polynomial` in parentheses. `variables` has each variable as a term of type `R`.
pub fn format_polynomial(polynomial: &Polynomial, variables: &[String]) -> String {
    let mut text = String::new();
    for (monomial, coefficient) in polynomial.terms().iter().rev() {
        let subtracted = !text.is_empty() && coefficient.sign().is_lt();
        let magnitude = if subtracted { -coefficient } else { coefficient.clone() };
        let scale = (magnitude != Number::ONE || monomial.degree() == 0)
            .then(|| format_constant(&magnitude).into_operand(CoqPrecedence::Atom));
        let factors: Vec<_> =
            scale.into_iter().chain(monomial.factors().iter().map(|&x| variables[x].clone())).collect();
        text += if text.is_empty() {
            ""
        } else if subtracted {
            " - "
        } else {
            " + "
        };
        text += &factors.join(" * ");
    }
    format!("({})", if text.is_empty() { "0" } else { &text })
}

impl<'a> CoqSymbols<'a> {
    /// Assigns an identifier to every definition of `document`, and finds the variables that each uses.
    pub fn new(document: &'a ClaimDocument) -> Self {
        let taken = RESERVED.split_whitespace().map(String::from).collect();
        let mut symbols =
            Self { document, taken, names: Vec::new(), arguments: Vec::new(), variables: Vec::new() };
        for definition in &document.names.definitions {
            let name = symbols.reserve_name(&definition.name);
            symbols.variables.extend(definition.is_variable.then(|| name.clone()));
            symbols.names.push(name);
            let mut arguments = BTreeSet::new();
            visit_subexpressions(&definition.body, &mut |part| match (part.call(), part.operator()) {
                (Some(call), _) => arguments.extend(&symbols.arguments[call.definition]),
                (None, &Operator::Variable(index)) if index < definition.first_parameter => {
                    arguments.extend([index])
                }
                _ => {}
            });
            symbols.arguments.push(arguments);
        }
        symbols
    }

    /// Returns an unused identifier for `name`, and marks it as taken.
    pub fn reserve_name(&mut self, name: &str) -> String {
        let name = make_identifier(name, &self.taken);
        self.taken.insert(name.clone());
        name
    }

    /// Formats the binders of `variables`, such as ` (M N : Z) (a : R)`.
    pub fn format_binders(&self, variables: impl IntoIterator<Item = usize>) -> String {
        let variables = Vec::from_iter(variables);
        let is_integer = |x: &usize| self.document.variables[*x].is_integer;
        let group = |group: &[usize]| {
            let names: Vec<_> = group.iter().map(|&x| &*self.variables[x]).collect();
            format!(" ({} : {})", names.join(" "), if is_integer(&group[0]) { "Z" } else { "R" })
        };
        variables.chunk_by(|x, y| is_integer(x) == is_integer(y)).map(group).collect()
    }

    /// Formats the first `count` variables as terms of type `R`: an integer `n` becomes `IZR n`.
    pub fn format_real_variables(&self, count: usize) -> Vec<String> {
        let variables = self.variables.iter().zip(&self.document.variables).take(count);
        variables
            .map(|(name, variable)| if variable.is_integer { format!("IZR {name}") } else { name.clone() })
            .collect()
    }

    /// Formats the Coq `Definition` of the `let` at `index`.
    pub fn format_definition(&self, index: usize) -> String {
        let definition = &self.document.names.definitions[index];
        let mut taken = self.taken.clone();
        let mut reals = self.format_real_variables(definition.first_parameter);
        let mut binders = self.format_binders(self.arguments[index].iter().copied());
        for parameter in &definition.parameters {
            let name = make_identifier(parameter, &taken);
            binders += &format!(" ({name} : R)");
            taken.insert(name.clone());
            reals.push(name);
        }
        let body = CoqPrinter { variables: &reals, style: PrintStyle::Named(self) }
            .format_expression(&definition.body)
            .0;
        format!("Definition {}{binders} : R :=\n  {body}.\n", self.names[index])
    }
}

/// How calls of definitions are printed. Coq proves the two styles equal by unfolding alone.
#[derive(Clone, Copy)]
pub enum PrintStyle<'a> {
    /// Definitions are called by name.
    Named(&'a CoqSymbols<'a>),
    /// Definitions are inlined, and each subexpression in the map is replaced by the auxiliary variable with that
    /// index.
    Inlined(&'a HashMap<&'a Expression, usize>),
}

/// Prints expressions in one style.
pub struct CoqPrinter<'a> {
    /// Each variable as a term of type `R`.
    pub variables: &'a [String],
    pub style: PrintStyle<'a>,
}

/// Formats the application of `function` to `arguments`, which must be atoms.
fn format_application(function: &str, arguments: impl IntoIterator<Item = String>) -> CoqTerm {
    let text = arguments.into_iter().fold(function.into(), |text: String, argument| text + " " + &argument);
    let precedence = if text.contains(' ') { CoqPrecedence::Application } else { CoqPrecedence::Atom };
    CoqTerm(text, precedence)
}

impl CoqPrinter<'_> {
    /// Formats each operand of `expression` as a function argument. A condition becomes the `sumbool` term that decides
    /// it.
    pub fn format_arguments(&self, expression: &Expression) -> Vec<String> {
        let argument = |x: &Expression| {
            if x.is_condition() {
                self.format_decider(x)
            } else {
                self.format_expression(x).into_operand(CoqPrecedence::Atom)
            }
        };
        expression.operands().iter().map(argument).collect()
    }

    /// Formats the `sumbool` term that decides the condition of an `if`, in parentheses.
    fn format_decider(&self, condition: &Expression) -> String {
        let function = match condition.operator() {
            Operator::Compare(Relation::Less) => "Rlt_dec",
            Operator::Compare(Relation::AtMost) => "Rle_dec",
            Operator::Compare(Relation::AtLeast) => "Rge_dec",
            Operator::Compare(Relation::Greater) => "Rgt_dec",
            Operator::Compare(Relation::Equal) => "Req_EM_T",
            Operator::Compare(Relation::Unequal) => {
                return format!("(not' (Req_EM_T {}))", self.format_arguments(condition).join(" "));
            }
            Operator::And => "and'",
            Operator::Or => "or'",
            _ => return format!("(not' {})", self.format_arguments(condition)[0]),
        };
        format_nested_calls(function, self.format_arguments(condition))
    }

    /// Formats `expression` as a call or an auxiliary variable if the style has one for it, and otherwise by its
    /// operator.
    pub fn format_expression(&self, expression: &Expression) -> CoqTerm {
        match (self.style, expression.call()) {
            (PrintStyle::Named(symbols), Some(call)) => {
                let variables =
                    symbols.arguments[call.definition].iter().map(|&x| symbols.variables[x].clone());
                let arguments = call
                    .arguments
                    .iter()
                    .map(|argument| self.format_expression(argument).into_operand(CoqPrecedence::Atom));
                format_application(&symbols.names[call.definition], variables.chain(arguments))
            }
            (PrintStyle::Inlined(terms), _) if terms.contains_key(expression) => {
                let term = self.variables[terms[expression]].clone();
                let Operator::Mod(modulus) = expression.operator() else {
                    return CoqTerm(term, CoqPrecedence::Atom);
                };
                let dividend =
                    self.format_expression(&expression.operands()[0]).into_operand(CoqPrecedence::Sum);
                CoqTerm(
                    format!(
                        "{dividend} - {} * {term}",
                        format_constant(modulus).into_operand(CoqPrecedence::Atom)
                    ),
                    CoqPrecedence::Sum,
                )
            }
            _ => self.format_operator(expression),
        }
    }

    /// Formats `expression` by its top operator, even if the style has a call or an auxiliary variable for it.
    pub fn format_operator(&self, expression: &Expression) -> CoqTerm {
        let operands = expression.operands();
        let operand =
            |index: usize, precedence| self.format_expression(&operands[index]).into_operand(precedence);
        let joined = |symbol: &str, precedence| {
            (0..operands.len()).map(|i| operand(i, precedence)).collect::<Vec<_>>().join(symbol)
        };
        let function = |name| format_application(name, self.format_arguments(expression));
        match expression.operator() {
            Operator::Constant(value) => format_constant(value),
            Operator::Variable(index) => format_application(&self.variables[*index], []),
            Operator::Sum => self.format_chain(
                operands,
                ["+", "-"],
                &Operator::Negative,
                [CoqPrecedence::Sum, CoqPrecedence::Product],
            ),
            Operator::Product => self.format_chain(
                operands,
                ["*", "/"],
                &Operator::Reciprocal,
                [CoqPrecedence::Product, CoqPrecedence::Power],
            ),
            // Coq would read -0 as the constant 0.
            Operator::Negative if operands[0].as_constant().is_some_and(Number::is_zero) => {
                CoqTerm(format!("- ({})", operand(0, CoqPrecedence::Lowest)), CoqPrecedence::Sum)
            }
            Operator::Negative => {
                CoqTerm(format!("- {}", operand(0, CoqPrecedence::Application)), CoqPrecedence::Sum)
            }
            Operator::Reciprocal => {
                CoqTerm(format!("/ {}", operand(0, CoqPrecedence::Application)), CoqPrecedence::Sum)
            }
            Operator::Power(exponent) => CoqTerm(
                format!("{} ^ {exponent}", operand(0, CoqPrecedence::Application)),
                CoqPrecedence::Power,
            ),
            Operator::Min => function("Rmin"),
            Operator::Max => function("Rmax"),
            Operator::Abs => function("Rabs"),
            Operator::Floor => function("floor"),
            Operator::Ceil => function("ceil"),
            Operator::Sqrt => function("sqrt"),
            Operator::Mod(modulus) => format_application(
                "modulo",
                [operand(0, CoqPrecedence::Atom), format_constant(modulus).into_operand(CoqPrecedence::Atom)],
            ),
            Operator::If => {
                let test = self.format_decider(&operands[0]);
                let then = operand(1, CoqPrecedence::Sum);
                CoqTerm(
                    format!("if {test} then {then} else {}", operand(2, CoqPrecedence::Lowest)),
                    CoqPrecedence::Lowest,
                )
            }
            Operator::Compare(relation) => {
                let symbol = relation.symbol().replace("==", "=").replace("!=", "<>");
                CoqTerm(joined(&format!(" {symbol} "), CoqPrecedence::Sum), CoqPrecedence::Comparison)
            }
            Operator::And => CoqTerm(joined(" /\\ ", CoqPrecedence::Negation), CoqPrecedence::Lowest),
            Operator::Or => CoqTerm(joined(" \\/ ", CoqPrecedence::Negation), CoqPrecedence::Lowest),
            Operator::Not => {
                CoqTerm(format!("~ {}", operand(0, CoqPrecedence::Atom)), CoqPrecedence::Negation)
            }
        }
    }

    /// Formats a sum or a product of the given `precedence`. An operand whose operator is `inverse` is joined by the
    /// second of `symbols`, which gives `a - b` for a + (−b). Operands after the first get parentheses if they bind
    /// more loosely than `tighter`.
    fn format_chain(
        &self,
        operands: &[Expression],
        symbols: [&str; 2],
        inverse: &Operator,
        [precedence, tighter]: [CoqPrecedence; 2],
    ) -> CoqTerm {
        let mut text = self.format_expression(&operands[0]).into_operand(precedence);
        for operand in &operands[1..] {
            let is_named = match self.style {
                PrintStyle::Named(_) => operand.call().is_some(),
                PrintStyle::Inlined(terms) => terms.contains_key(operand),
            };
            let inverted = operand.operator() == inverse && !is_named;
            let shown = if inverted { &operand.operands()[0] } else { operand };
            text += &format!(
                " {} {}",
                symbols[usize::from(inverted)],
                self.format_expression(shown).into_operand(tighter)
            );
        }
        CoqTerm(text, precedence)
    }
}

/// Formats the right fold `(f a (f b c))`, where f is `function`. A single argument is returned alone, and no arguments
/// give an empty string.
pub fn format_nested_calls(function: &str, mut arguments: Vec<String>) -> String {
    let last = arguments.pop().unwrap_or_default();
    let opening: String = arguments.iter().map(|argument| format!("({function} {argument} ")).collect();
    opening + &last + &")".repeat(arguments.len())
}
