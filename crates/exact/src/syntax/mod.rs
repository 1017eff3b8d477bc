//! The lexer and the arithmetic expression parser that claim files and polynomials share.

mod lexer;
mod parser;

pub use lexer::{Lexer, SyntaxOptions, Token};
pub use parser::{ExpressionParser, Operand};
