//! The checker's error type.

use crate::budget::BudgetExhausted;

/// The reason why a step was not applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChartError {
    /// The step budget ran out.
    Exhausted,
    /// The precondition that the message describes is false, or could not be proved.
    Invalid(&'static str),
}

impl From<BudgetExhausted> for ChartError {
    fn from(_: BudgetExhausted) -> Self {
        Self::Exhausted
    }
}

/// The result of checking a step.
pub type ChartResult<T> = Result<T, ChartError>;

/// Returns [`ChartError::Invalid`] with `message` unless `condition` holds.
pub fn ensure(condition: bool, message: &'static str) -> ChartResult<()> {
    if condition { Ok(()) } else { Err(ChartError::Invalid(message)) }
}
