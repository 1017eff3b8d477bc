//! Arithmetic expressions, by recursive descent.
//!
//! ```text
//! sum     = product { ("+" | "-") product }
//! product = factor { ("*" | "/" | juxtaposition, if enabled) factor }
//! factor  = ("+" | "-") factor | power
//! power   = (number | atom) [ "^" factor ]
//! ```

use super::lexer::{Lexer, Token};
use crate::number::Number;
use crate::rational;
use nmf_core::Result;

/// The maximum recursion depth, which prevents a stack overflow.
const MAX_NESTING_DEPTH: usize = 200;

/// A parsed operand with its position in the text.
pub struct Operand<Value> {
    /// The byte offset at which it starts.
    pub start: usize,
    /// Whether it is subtracted (in a sum) or a divisor (in a product).
    pub is_inverted: bool,
    /// Its value before that inversion.
    pub value: Value,
}

/// The grammar of arithmetic. A language implements its atoms, and builds its own values from the operations.
pub trait ExpressionParser<'a>: Sized {
    /// The result of parsing an expression.
    type Value;

    /// The source of tokens.
    fn lexer(&mut self) -> &mut Lexer<'a>;

    /// Parses a primary expression other than a number: a name, a call, or an expression in brackets.
    fn parse_atom(&mut self) -> Result<Self::Value>;

    /// Builds a numeric literal.
    fn build_constant(&mut self, value: Number) -> Self::Value;

    /// Builds `-operand` if it is inverted, and else `+operand`. The sign is at `sign_position`.
    fn build_signed(&mut self, sign_position: usize, operand: Operand<Self::Value>) -> Result<Self::Value>;

    /// Builds a sum of two or more terms.
    fn build_sum(&mut self, terms: Vec<Operand<Self::Value>>) -> Result<Self::Value>;

    /// Builds a product of two or more factors.
    fn build_product(&mut self, factors: Vec<Operand<Self::Value>>) -> Result<Self::Value>;

    /// Builds `base ^ exponent`. Neither operand is inverted.
    fn build_power(
        &mut self,
        base: Operand<Self::Value>,
        exponent: Operand<Self::Value>,
    ) -> Result<Self::Value>;

    /// Parses what follows `^`. The default makes `^` right-associative.
    fn parse_exponent(&mut self) -> Result<Self::Value> {
        self.parse_factor()
    }

    /// Parses a complete arithmetic expression.
    fn parse_sum(&mut self) -> Result<Self::Value> {
        parse_operand_list(self, parse_product, accept_sum_operator, Self::build_sum)
    }

    /// Parses a power with any number of leading signs.
    fn parse_factor(&mut self) -> Result<Self::Value> {
        let sign_position = self.lexer().position();
        let Some(is_negative) = accept_sum_operator(self.lexer()) else {
            return self.parse_nested(parse_power);
        };
        let operand = parse_operand(self, is_negative, |parser| parser.parse_nested(Self::parse_factor))?;
        self.build_signed(sign_position, operand)
    }

    /// Runs `parse` one level deeper, or fails at the nesting limit. Every cycle of a grammar must pass through here.
    fn parse_nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        let lexer = self.lexer();
        if lexer.nesting_depth > MAX_NESTING_DEPTH {
            let message =
                format!("the expression is nested more than {MAX_NESTING_DEPTH} deep, which is the limit");
            return Err(lexer.create_limit_error(lexer.position(), message));
        }
        lexer.nesting_depth += 1;
        let result = parse(self);
        self.lexer().nesting_depth -= 1;
        result
    }
}

/// Consumes `+` or `-`, and returns whether it was `-`. Returns `None` at any other token.
fn accept_sum_operator(lexer: &mut Lexer) -> Option<bool> {
    if lexer.accept("-") { Some(true) } else { lexer.accept("+").then_some(false) }
}

/// Consumes `*` or `/`, or detects a juxtaposed factor, and returns whether the operator was `/`. Returns `None` if no
/// further factor follows.
fn accept_product_operator(lexer: &mut Lexer) -> Option<bool> {
    if lexer.accept("/") {
        return Some(true);
    }
    let starts_factor = match lexer.current() {
        Token::Name(_) | Token::Symbol("(") => true,
        // Otherwise `1.2.3` would be a product.
        Token::Number(digits) => !digits.starts_with('.'),
        _ => false,
    };
    ((lexer.options.has_shorthand && starts_factor) || lexer.accept("*")).then_some(false)
}

/// Runs `parse`, and records where its value starts.
fn parse_operand<'a, P: ExpressionParser<'a>>(
    parser: &mut P,
    is_inverted: bool,
    parse: impl FnOnce(&mut P) -> Result<P::Value>,
) -> Result<Operand<P::Value>> {
    let start = parser.lexer().position();
    Ok(Operand { start, is_inverted, value: parse(parser)? })
}

/// Parses the operands of one precedence level with `parse`, and combines them with `build` if there are several.
/// `accept_operator` consumes an operator and returns whether it inverts the next operand, or `None` to end the list.
fn parse_operand_list<'a, P: ExpressionParser<'a>>(
    parser: &mut P,
    parse: impl Fn(&mut P) -> Result<P::Value>,
    accept_operator: impl Fn(&mut Lexer) -> Option<bool>,
    build: impl FnOnce(&mut P, Vec<Operand<P::Value>>) -> Result<P::Value>,
) -> Result<P::Value> {
    let first = parse_operand(parser, false, &parse)?;
    let Some(is_inverted) = accept_operator(parser.lexer()) else { return Ok(first.value) };
    let mut operands = vec![first, parse_operand(parser, is_inverted, &parse)?];
    while let Some(is_inverted) = accept_operator(parser.lexer()) {
        operands.push(parse_operand(parser, is_inverted, &parse)?);
    }
    build(parser, operands)
}

fn parse_product<'a, P: ExpressionParser<'a>>(parser: &mut P) -> Result<P::Value> {
    parse_operand_list(parser, P::parse_factor, accept_product_operator, P::build_product)
}

fn parse_power<'a, P: ExpressionParser<'a>>(parser: &mut P) -> Result<P::Value> {
    let base = parse_operand(parser, false, parse_primary)?;
    if !parser.lexer().accept("^") {
        return Ok(base.value);
    }
    let exponent = parse_operand(parser, false, P::parse_exponent)?;
    parser.build_power(base, exponent)
}

/// Parses a numeric literal exactly, or else one of the language's atoms.
fn parse_primary<'a, P: ExpressionParser<'a>>(parser: &mut P) -> Result<P::Value> {
    let lexer = parser.lexer();
    let Token::Number(digits) = lexer.current() else { return parser.parse_atom() };
    // Most literals are small integers, which need no big arithmetic.
    let value = match digits.parse() {
        Ok(integer) => Number::from_integer(integer),
        Err(_) => rational::parse(digits)
            .map_err(|error| lexer.create_syntax_error(lexer.position(), error))?
            .into(),
    };
    lexer.advance();
    Ok(parser.build_constant(value))
}
