//! The expressions of the claim language: conditions, names and calls on top of the shared arithmetic grammar.
//!
//! ```text
//! disjunction = conjunction { "or" conjunction }
//! conjunction = negation { "and" negation }
//! negation    = "not" negation | sum { relation sum }
//! atom        = name [ arguments ] | "(" disjunction ")" | "if" disjunction "then" sum "else" sum
//! ```

use super::document::{ClaimLink, SymbolTable};
use crate::expression::{DefinitionCall, Expression, Operator, Relation};
use nmf_core::Result;
use nmf_exact::budget::StepBudget;
use nmf_exact::number::Number;
use nmf_exact::syntax::{ExpressionParser, Lexer, Operand, SyntaxOptions, Token};
use std::ops::Range;

/// The keywords and lexical rules of claim files.
pub const CLAIM_SYNTAX: SyntaxOptions = SyntaxOptions {
    unit_name: "statement",
    statement_keywords: &["int", "real", "assume", "let", "claim", "refute", "use"],
    other_keywords: &["given", "if", "then", "else", "min", "max"],
    has_comments: true,
    has_shorthand: false,
};

/// The maximum total size, in symbols, of a document's expanded calls of definitions with parameters.
pub const MAX_EXPANDED_SYMBOLS: u64 = 5_000_000;

/// The built-in functions of one argument. A declared name shadows these, and also `mod` and `not`.
const UNARY_FUNCTIONS: [(&str, Operator); 4] =
    [("abs", Operator::Abs), ("floor", Operator::Floor), ("ceil", Operator::Ceil), ("sqrt", Operator::Sqrt)];

/// Parses numeric expressions and conditions, and expands the definitions that they use.
pub struct ClaimParser<'p, 'a> {
    lexer: &'p mut Lexer<'a>,
    names: &'p SymbolTable,
    /// The parameters of the definition being parsed, which shadow `names`.
    parameters: &'p [(&'a str, Expression)],
    /// The remainder of [`MAX_EXPANDED_SYMBOLS`].
    budget: &'p mut StepBudget,
}

/// An expression with the byte range of its text.
struct SpannedExpression {
    span: Range<usize>,
    expression: Expression,
}

/// The operands of a conjunction, or else a single numeric expression. It is never empty.
type Conjuncts = Vec<SpannedExpression>;

impl<'p, 'a> ClaimParser<'p, 'a> {
    pub fn new(
        lexer: &'p mut Lexer<'a>,
        names: &'p SymbolTable,
        parameters: &'p [(&'a str, Expression)],
        budget: &'p mut StepBudget,
    ) -> Self {
        Self { lexer, names, parameters, budget }
    }

    /// Parses comma-separated conditions. Each comparison of a chain, and each operand of an outermost `and`,
    /// becomes a link.
    pub fn parse_links(&mut self) -> Result<Vec<ClaimLink>> {
        let mut links = Vec::new();
        while links.is_empty() || self.lexer.accept(",") {
            let conjuncts = self.parse_disjunction()?;
            for SpannedExpression { span, expression } in self.require_conditions(conjuncts)? {
                links.push(ClaimLink { text: self.lexer.extract_text(span), condition: expression });
            }
        }
        Ok(links)
    }

    /// Parses an expression whose value is a number.
    pub fn parse_numeric(&mut self) -> Result<Expression> {
        let start = self.lexer.position();
        let sum = self.parse_sum()?;
        self.require_numeric(start, sum)
    }

    /// Returns `expression`, or a syntax error at the byte offset `start` if it is a condition.
    fn require_numeric(&self, start: usize, expression: Expression) -> Result<Expression> {
        if expression.is_condition() {
            return Err(self.lexer.create_syntax_error(start, "expected a number, found a condition"));
        }
        Ok(expression)
    }

    /// Returns `conjuncts`, or a syntax error at the current token if they are a single numeric expression.
    fn require_conditions(&self, conjuncts: Conjuncts) -> Result<Conjuncts> {
        if !conjuncts[0].expression.is_condition() {
            return Err(self.lexer.reject_token("an operator or one of `==`, `!=`, `<=`, `<`, `>=`, `>`"));
        }
        Ok(conjuncts)
    }

    /// Builds an operator node. If it exceeds a size limit, the error is located at `start`.
    fn build_node(&self, start: usize, operator: Operator, operands: Vec<Expression>) -> Result<Expression> {
        let node = Expression::apply(operator, operands);
        node.map(Expression::fold_deep_constant).map_err(|error| self.lexer.locate_error(start, error))
    }

    /// Joins several conjuncts with `and`, or returns the only one.
    fn join_conjuncts(&self, conjuncts: Conjuncts) -> Result<Expression> {
        let start = conjuncts[0].span.start;
        let mut operands: Vec<_> = conjuncts.into_iter().map(|conjunct| conjunct.expression).collect();
        if operands.len() == 1 {
            Ok(operands.remove(0))
        } else {
            self.build_node(start, Operator::And, operands)
        }
    }

    /// Like [`Self::join_conjuncts`], but rejects a numeric expression.
    fn join_conditions(&self, conjuncts: Conjuncts) -> Result<Expression> {
        self.join_conjuncts(self.require_conditions(conjuncts)?)
    }

    /// Pairs `expression` with the byte range from `start` to the end of the last consumed token.
    fn attach_span(&self, start: usize, expression: Expression) -> SpannedExpression {
        SpannedExpression { span: start..self.lexer.previous_end(), expression }
    }

    /// Parses conjunctions separated by `or` into a single conjunct. Without an `or`, it returns the conjuncts of the
    /// only conjunction, which may be a single numeric expression.
    fn parse_disjunction(&mut self) -> Result<Conjuncts> {
        let start = self.lexer.position();
        let first = self.parse_conjunction()?;
        if self.lexer.current() != Token::Name("or") {
            return Ok(first);
        }
        let mut disjuncts = vec![self.join_conditions(first)?];
        while self.lexer.accept_name("or") {
            let next = self.parse_conjunction()?;
            disjuncts.push(self.join_conditions(next)?);
        }
        Ok(vec![self.attach_span(start, self.build_node(start, Operator::Or, disjuncts)?)])
    }

    /// Parses negations separated by `and`, and concatenates their conjuncts.
    fn parse_conjunction(&mut self) -> Result<Conjuncts> {
        let mut conjuncts = self.parse_negation()?;
        while conjuncts[0].expression.is_condition() && self.lexer.accept_name("and") {
            let next = self.parse_negation()?;
            conjuncts.extend(self.require_conditions(next)?);
        }
        Ok(conjuncts)
    }

    /// Parses `not CONDITION`, or else a comparison chain. A parameter or a declared name `not` shadows the operator.
    fn parse_negation(&mut self) -> Result<Conjuncts> {
        let start = self.lexer.position();
        let is_shadowed = || self.find_parameter("not").is_some() || self.names.get("not").is_some();
        if self.lexer.current() != Token::Name("not") || is_shadowed() {
            return self.parse_comparison_chain();
        }
        self.lexer.advance();
        let operand = self.parse_nested(Self::parse_negation)?;
        let negation = self.build_node(start, Operator::Not, vec![self.join_conditions(operand)?])?;
        Ok(vec![self.attach_span(start, negation)])
    }

    /// Parses `a <= b < c` into `a <= b` and `b < c`. A sum without a relation is returned as it is.
    fn parse_comparison_chain(&mut self) -> Result<Conjuncts> {
        let mut left_start = self.lexer.position();
        let mut left = self.parse_sum()?;
        let mut comparisons = Vec::new();
        while let Some(relation) =
            Relation::ALL.into_iter().find(|relation| self.lexer.accept(relation.symbol()))
        {
            left = self.require_numeric(left_start, left)?;
            let right_start = self.lexer.position();
            let right = self.parse_numeric()?;
            let comparison =
                self.build_node(left_start, Operator::Compare(relation), vec![left, right.clone()])?;
            comparisons.push(self.attach_span(left_start, comparison));
            left = right;
            left_start = right_start;
        }
        Ok(if comparisons.is_empty() { vec![self.attach_span(left_start, left)] } else { comparisons })
    }

    /// Builds a sum or a product, applying `inverse` to each operand that is subtracted or is a divisor.
    fn build_variadic(
        &self,
        operator: Operator,
        inverse: Operator,
        operands: Vec<Operand<Expression>>,
    ) -> Result<Expression> {
        let first_start = operands[0].start;
        let convert_operand = |Operand { start, is_inverted, value }| {
            let value = self.require_numeric(start, value)?;
            if !is_inverted {
                return Ok(value);
            }
            if inverse == Operator::Reciprocal && value.as_constant().is_some_and(Number::is_zero) {
                return Err(self.lexer.create_syntax_error(start, "this divisor is 0"));
            }
            self.build_node(start, inverse.clone(), vec![value])
        };
        self.build_node(
            first_start,
            operator,
            operands.into_iter().map(convert_operand).collect::<Result<_>>()?,
        )
    }

    /// Applies the binary `operator` to one or more `operands` as a balanced tree, whose depth is logarithmic in their
    /// number. A size-limit error is located at `start`.
    fn build_balanced_tree(
        &self,
        start: usize,
        operator: &Operator,
        operands: &[Expression],
    ) -> Result<Expression> {
        if let [only] = operands {
            return Ok(only.clone());
        }
        let (left, right) = operands.split_at(operands.len() / 2);
        let left = self.build_balanced_tree(start, operator, left)?;
        let right = self.build_balanced_tree(start, operator, right)?;
        self.build_node(start, operator.clone(), vec![left, right])
    }

    /// Parses `CONDITION then X else Y`, after the `if` at `start`.
    fn parse_conditional(&mut self, start: usize) -> Result<Expression> {
        let conjuncts = self.parse_disjunction()?;
        let condition = self.join_conditions(conjuncts)?;
        self.lexer.expect("then")?;
        let then_value = self.parse_numeric()?;
        self.lexer.expect("else")?;
        let else_value = self.parse_numeric()?;
        self.build_node(start, Operator::If, vec![condition, then_value, else_value])
    }

    /// Parses one or more numeric arguments in brackets.
    fn parse_arguments(&mut self) -> Result<Vec<Expression>> {
        self.lexer.expect("(")?;
        let mut arguments = vec![self.parse_numeric()?];
        while self.lexer.accept(",") {
            arguments.push(self.parse_numeric()?);
        }
        self.lexer.expect(")")?;
        Ok(arguments)
    }

    /// Parses exactly `arity` arguments for the call of `name` at `start`.
    fn parse_fixed_arguments(&mut self, arity: usize, start: usize, name: &str) -> Result<Vec<Expression>> {
        let arguments = self.parse_arguments()?;
        if arguments.len() != arity {
            let noun = if arity == 1 { "argument" } else { "arguments" };
            let message = format!("`{name}` takes {arity} {noun}, not {}", arguments.len());
            return Err(self.lexer.create_syntax_error(start, message));
        }
        Ok(arguments)
    }

    /// Returns the variable that represents the parameter `name` of the definition being parsed, if there is one.
    fn find_parameter(&self, name: &str) -> Option<&Expression> {
        self.parameters.iter().find(|(parameter, _)| *parameter == name).map(|(_, variable)| variable)
    }

    /// Resolves the consumed `name` as a parameter, a declared name or a built-in function, in that order, and
    /// parses its arguments if it takes any.
    fn parse_reference(&mut self, start: usize, name: &str) -> Result<Expression> {
        if let Some(variable) = self.find_parameter(name) {
            return Ok(variable.clone());
        }
        let Some((index, definition)) = self.names.get(name) else {
            return self.parse_built_in_call(start, name);
        };
        if definition.is_variable {
            return Ok(definition.body.clone());
        }
        if definition.parameters.is_empty() {
            let call = DefinitionCall { definition: index, arguments: Vec::new() };
            return Ok(definition.body.clone().with_call(call));
        }
        let arguments = self.parse_fixed_arguments(definition.parameters.len(), start, name)?;
        if self.budget.spend(definition.body.size()).is_err() {
            let message =
                format!("the file's calls expand to more than the limit of {MAX_EXPANDED_SYMBOLS} symbols");
            return Err(self.lexer.create_limit_error(start, message));
        }
        let expanded = definition.body.substitute(definition.first_parameter, &arguments);
        let expanded = expanded.map_err(|error| self.lexer.locate_error(start, error))?;
        Ok(expanded.with_call(DefinitionCall { definition: index, arguments }))
    }

    /// Parses the arguments of `mod` or of one of [`UNARY_FUNCTIONS`], and builds the call. Any other `name` gives a
    /// "not declared" syntax error at `start`.
    fn parse_built_in_call(&mut self, start: usize, name: &str) -> Result<Expression> {
        if name == "mod" {
            let mut operands = self.parse_fixed_arguments(2, start, name)?;
            let modulus = operands.pop().and_then(|last| last.evaluate_if_constant());
            let Some(modulus) = modulus.filter(|modulus| modulus.sign().is_gt()) else {
                let message = "the second argument of `mod` must be a constant above 0";
                return Err(self.lexer.create_syntax_error(start, message));
            };
            return self.build_node(start, Operator::Mod(modulus), operands);
        }
        let Some((_, operator)) = UNARY_FUNCTIONS.into_iter().find(|(function, _)| *function == name) else {
            let message = format!("`{name}` is not declared: declare it first with `int`, `real` or `let`");
            return Err(self.lexer.create_syntax_error(start, message));
        };
        let operands = self.parse_fixed_arguments(1, start, name)?;
        self.build_node(start, operator, operands)
    }
}

impl<'a> ExpressionParser<'a> for ClaimParser<'_, 'a> {
    /// A numeric expression, or a condition in brackets.
    type Value = Expression;

    fn lexer(&mut self) -> &mut Lexer<'a> {
        self.lexer
    }

    fn parse_atom(&mut self) -> Result<Expression> {
        let start = self.lexer.position();
        let token = self.lexer.current();
        if !matches!(token, Token::Name(_) | Token::Symbol("(" | "min" | "max" | "if")) {
            return Err(self.lexer.reject_token("an expression"));
        }
        self.lexer.advance();
        match token {
            Token::Name(name) => self.parse_reference(start, name),
            Token::Symbol("if") => self.parse_conditional(start),
            Token::Symbol(keyword @ ("min" | "max")) => {
                let operator = if keyword == "min" { Operator::Min } else { Operator::Max };
                let operands = self.parse_arguments()?;
                self.build_balanced_tree(start, &operator, &operands)
            }
            _ => {
                let inner = self.parse_disjunction()?;
                self.lexer.expect(")")?;
                self.join_conjuncts(inner)
            }
        }
    }

    fn build_constant(&mut self, value: Number) -> Expression {
        Expression::constant(value)
    }

    fn build_signed(&mut self, sign_position: usize, operand: Operand<Expression>) -> Result<Expression> {
        let value = self.require_numeric(operand.start, operand.value)?;
        if operand.is_inverted {
            self.build_node(sign_position, Operator::Negative, vec![value])
        } else {
            Ok(value)
        }
    }

    fn build_sum(&mut self, terms: Vec<Operand<Expression>>) -> Result<Expression> {
        self.build_variadic(Operator::Sum, Operator::Negative, terms)
    }

    fn build_product(&mut self, factors: Vec<Operand<Expression>>) -> Result<Expression> {
        self.build_variadic(Operator::Product, Operator::Reciprocal, factors)
    }

    fn build_power(
        &mut self,
        base: Operand<Expression>,
        exponent: Operand<Expression>,
    ) -> Result<Expression> {
        let constant = self.require_numeric(exponent.start, exponent.value)?.evaluate_if_constant();
        let Some(power) = constant.and_then(|constant| constant.to_u32()) else {
            let message = "a power must be a constant 0, 1, 2, … within the limit on degrees";
            return Err(self.lexer.create_syntax_error(exponent.start, message));
        };
        self.build_node(
            base.start,
            Operator::Power(power),
            vec![self.require_numeric(base.start, base.value)?],
        )
    }
}
