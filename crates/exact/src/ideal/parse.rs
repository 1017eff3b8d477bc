//! The polynomial language of `rlct`: the shared expression grammar, evaluated to a [`PowerProduct`].

use super::limits::check_term_count;
use super::product::{PowerProduct, create_expansion_budget};
use crate::budget::StepBudget;
use crate::newton::MAX_VARIABLES;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::syntax::{ExpressionParser, Lexer, Operand, SyntaxOptions, Token};
use nmf_core::{Result, require};

const MAX_NAME_BYTES: usize = 64;
const MAX_BRACKET_DEPTH: usize = 64;

const POLYNOMIAL_SYNTAX: SyntaxOptions = SyntaxOptions {
    unit_name: "polynomial",
    statement_keywords: &[],
    other_keywords: &[],
    has_comments: false,
    has_shorthand: true,
};

/// Returns the first 60 characters of the trimmed `text` in backticks, with `…` if it was truncated.
pub(super) fn quote_excerpt(text: &str) -> String {
    let start: String = text.trim().chars().take(60).collect();
    format!("`{start}{}`", if start.len() < text.trim().len() { "…" } else { "" })
}

/// Parses the generators and the weight of one ideal, which share their variables and an expansion budget.
pub(super) struct GeneratorParser {
    /// The names of the variables, in order of first use.
    pub names: Vec<String>,
    budget: StepBudget,
}

impl GeneratorParser {
    pub fn new() -> Self {
        Self { names: Vec::new(), budget: create_expansion_budget() }
    }

    /// Parses `text` as a non-zero product and drops its constant factors, which do not affect a pole. New variables
    /// are appended to `names`. Error messages call the text `label`.
    pub fn parse(&mut self, label: &str, text: &str) -> Result<PowerProduct> {
        let lexer = Lexer::new(label, text, &POLYNOMIAL_SYNTAX);
        let mut parser =
            PolynomialParser { shared: self, lexer, bracket_depth: 0, slash_after_exponent: None };
        let mut product = parser.parse_sum()?;
        if parser.lexer.current() != Token::End {
            return Err(parser.lexer.reject_token("an operator"));
        }
        let zero_factor = product.factors.iter().find(|(factor, _)| factor.is_zero());
        let is_divisor = zero_factor.is_some_and(|(_, power)| power.sign().is_lt());
        let verb = if is_divisor { "divides by" } else { "is" };
        require!(zero_factor.is_none(), Data, "{label} {} {verb} zero", quote_excerpt(text));
        product.factors.retain(|(factor, _)| factor.degree() > 0);
        // Dividing a monomial by a constant has no effect, so x^1/2 was meant as a square root.
        if let Some(position) = parser.slash_after_exponent.filter(|_| product.factors.is_empty()) {
            return Err(parser
                .lexer
                .create_syntax_error(position, "a fractional power needs brackets, as in x^(1/2)"));
        }
        Ok(product)
    }
}

/// The state of parsing one text.
struct PolynomialParser<'a> {
    shared: &'a mut GeneratorParser,
    lexer: Lexer<'a>,
    bracket_depth: usize,
    /// The position of the first `/` that directly follows an exponent without brackets.
    slash_after_exponent: Option<usize>,
}

impl PolynomialParser<'_> {
    /// Parses a sum and the `closing` bracket, after the opening bracket has been consumed.
    fn parse_bracketed(&mut self, closing: &str) -> Result<PowerProduct> {
        if self.bracket_depth == MAX_BRACKET_DEPTH {
            let message = format!("the limit is {MAX_BRACKET_DEPTH} levels of brackets");
            return Err(self.lexer.create_limit_error(self.lexer.position(), message));
        }
        self.bracket_depth += 1;
        let inner = self.parse_sum()?;
        self.bracket_depth -= 1;
        self.lexer.expect(closing)?;
        Ok(inner)
    }

    /// Consumes the current token, `name`, and returns its variable's index. A new name gets the next index.
    fn parse_variable(&mut self, name: &str) -> Result<usize> {
        let start = self.lexer.position();
        self.lexer.advance();
        if name.len() > MAX_NAME_BYTES {
            let message = format!("the name has {} bytes, and the limit is {MAX_NAME_BYTES}", name.len());
            return Err(self.lexer.create_limit_error(start, message));
        }
        // `x(y + z)` is a product, but `tanh(x)` was meant as a call.
        let is_call = self.is_adjacent("(") && name.chars().filter(|c| c.is_alphabetic()).count() > 2;
        if is_call {
            let message = format!("a polynomial has no functions, and a product is written {name}*(…)");
            return Err(self.lexer.create_syntax_error(self.lexer.position(), message));
        }
        let names = &mut self.shared.names;
        if let Some(index) = names.iter().position(|known| known == name) {
            return Ok(index);
        }
        if names.len() == MAX_VARIABLES {
            return Err(self
                .lexer
                .create_limit_error(start, format!("the limit is {MAX_VARIABLES} variables")));
        }
        names.push(name.into());
        Ok(names.len() - 1)
    }

    /// Whether the current token is `symbol`, with no space before it.
    fn is_adjacent(&self, symbol: &str) -> bool {
        self.lexer.current() == Token::Symbol(symbol) && self.lexer.position() == self.lexer.previous_end()
    }

    /// Evaluates an exponent, which must be a rational constant.
    fn evaluate_exponent(&self, exponent: Operand<PowerProduct>) -> Result<Number> {
        let Operand { start, value: product, .. } = exponent;
        let value = match &product.factors[..] {
            _ if !product.powers.is_empty() => None,
            [(literal, power)] if *power == Number::ONE => literal.as_constant(),
            _ => {
                let expanded = product.expand(&mut create_expansion_budget());
                expanded.map_err(|error| self.lexer.locate_error(start, error))?.as_constant()
            }
        };
        value.ok_or_else(|| self.lexer.create_syntax_error(start, "a power must be a constant"))
    }
}

impl<'a> ExpressionParser<'a> for PolynomialParser<'a> {
    type Value = PowerProduct;

    fn lexer(&mut self) -> &mut Lexer<'a> {
        &mut self.lexer
    }

    fn parse_atom(&mut self) -> Result<PowerProduct> {
        if self.lexer.accept("(") {
            return self.parse_bracketed(")");
        }
        match self.lexer.current() {
            Token::Name(name) if !name.starts_with('_') => {
                let variable = self.parse_variable(name)?;
                Ok(PowerProduct { powers: [(variable, Number::ONE)].into(), factors: Vec::new() })
            }
            _ => Err(self.lexer.reject_token("a polynomial such as x^2*y - 3/2*(x + z)^3")),
        }
    }

    /// Parses what follows `^`, which may be in TeX braces, as in `x^{1/2}`. The bracket depth restarts at 0 within the
    /// exponent. A `/` directly after an unbracketed exponent is recorded in `slash_after_exponent`.
    fn parse_exponent(&mut self) -> Result<PowerProduct> {
        let outer_depth = std::mem::take(&mut self.bracket_depth);
        let is_bracketed = matches!(self.lexer.current(), Token::Symbol("(" | "{"));
        let exponent = if self.lexer.accept("{") { self.parse_bracketed("}")? } else { self.parse_factor()? };
        self.bracket_depth = outer_depth;
        if !is_bracketed && self.is_adjacent("/") {
            self.slash_after_exponent.get_or_insert(self.lexer.position());
        }
        Ok(exponent)
    }

    fn build_constant(&mut self, value: Number) -> PowerProduct {
        Polynomial::from(value).into()
    }

    fn build_signed(&mut self, _: usize, mut operand: Operand<PowerProduct>) -> Result<PowerProduct> {
        if operand.is_inverted {
            operand.value.factors.insert(0, ((-Number::ONE).into(), Number::ONE));
        }
        Ok(operand.value)
    }

    /// Expands each term, so that the sum is a single polynomial factor.
    fn build_sum(&mut self, operands: Vec<Operand<PowerProduct>>) -> Result<PowerProduct> {
        let mut terms = Vec::new();
        for Operand { start, is_inverted, value } in operands {
            let locate = |error| self.lexer.locate_error(start, error);
            let expanded = value.expand(&mut self.shared.budget).map_err(locate)?;
            terms.extend_from_slice(if is_inverted { -&expanded } else { expanded }.terms());
            check_term_count(terms.len()).map_err(locate)?;
        }
        Ok(Polynomial::from_iter(terms).into())
    }

    fn build_product(&mut self, factors: Vec<Operand<PowerProduct>>) -> Result<PowerProduct> {
        let mut product = PowerProduct::default();
        for Operand { is_inverted, value, .. } in factors {
            product.multiply_by_power(value, &Number::from_integer(if is_inverted { -1 } else { 1 }));
        }
        Ok(product)
    }

    fn build_power(
        &mut self,
        base: Operand<PowerProduct>,
        exponent: Operand<PowerProduct>,
    ) -> Result<PowerProduct> {
        let mut power = PowerProduct::default();
        power.multiply_by_power(base.value, &self.evaluate_exponent(exponent)?);
        Ok(power)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<PowerProduct> {
        GeneratorParser::new().parse("generator", text)
    }

    #[test]
    fn equivalent_notations_give_the_same_polynomial() {
        let expand = |text: &str| parse(text).unwrap().expand(&mut create_expansion_budget()).unwrap();
        for (text, expected) in [
            ("1e3x + 2.5E-1*y", "1000*x + y/4"),
            ("3x**2y^{2} − x·y", "3*x^2*y^2 - x*y"),
            ("x/2 y + x(y + 1)", "3/2*x*y + x"),
            ("-x^2 - -y^(4/2)", "0*x + y*y - x*x"),
            ("2e+x", "2*e + x"),
            ("min + if", "a + b"),
        ] {
            assert_eq!(expand(text), expand(expected), "{text}");
        }
    }

    #[test]
    fn malformed_polynomials_are_syntax_errors() {
        for text in ["1.2.3*x", "x # y", "_x", "x^y", "x^(y + 1)", "(x", "x)", "x^{2)", "x²", "x +"] {
            assert!(matches!(parse(text), Err(nmf_core::Error::Syntax { .. })), "{text}");
        }
    }

    #[test]
    fn brackets_nest_exactly_to_the_limit() {
        let nest = |depth| format!("{}-x^(-1/-2){}", "-(".repeat(depth), ")".repeat(depth));
        assert_eq!(parse(&nest(MAX_BRACKET_DEPTH)).unwrap().powers[&0], Number::HALF);
        for text in
            [nest(MAX_BRACKET_DEPTH + 1), "-".repeat(100_000), "x^".repeat(100_000), "x^{".repeat(100_000)]
        {
            assert!(matches!(parse(&text), Err(nmf_core::Error::TooLarge(_))));
        }
    }
}
