//! The size limits of an ideal that is not monomial.

use nmf_core::{Result, require};

/// The maximum degree of a generator.
pub const MAX_DEGREE: usize = 256;
/// The maximum number of terms in all the expanded generators together.
const MAX_TERMS: usize = 20_000;
const MAX_VARIABLES: usize = 256;

pub fn check_term_count(term_count: usize) -> Result<()> {
    require!(term_count <= MAX_TERMS, TooLarge, "{term_count} terms exceed the limit of {MAX_TERMS} terms");
    Ok(())
}

pub fn check_variable_count(variable_count: usize) -> Result<()> {
    require!(
        variable_count <= MAX_VARIABLES,
        TooLarge,
        "at least {variable_count} variables are needed, and the limit for polynomials is {MAX_VARIABLES} variables"
    );
    Ok(())
}
