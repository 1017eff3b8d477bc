//! A budget of arithmetic steps. Unlike a timeout, it stops a search at the same point on every machine.

use super::number::Number;

/// The number of arithmetic steps that a computation may still take.
#[derive(Clone, Debug)]
pub struct StepBudget(u64);

/// The error of a computation that needs more steps than its [`StepBudget`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BudgetExhausted;

/// The result of a computation that is charged to a [`StepBudget`].
pub type BudgetResult<T> = Result<T, BudgetExhausted>;

impl StepBudget {
    /// Creates a budget of `steps` steps.
    pub fn new(steps: u64) -> Self {
        Self(steps)
    }

    /// Creates a budget that no feasible computation exhausts.
    pub fn unlimited() -> Self {
        Self(u64::MAX)
    }

    /// The steps that may still be spent.
    pub fn remaining_steps(&self) -> u64 {
        self.0
    }

    /// Deducts `steps`. If fewer remain, empties the budget and fails.
    pub fn spend(&mut self, steps: u64) -> BudgetResult<()> {
        let remaining = self.0.checked_sub(steps);
        self.0 = remaining.unwrap_or(0);
        remaining.map(drop).ok_or(BudgetExhausted)
    }
}

/// Estimates the steps for one operation on each number: 1 up to 64 bits, and one per byte beyond that.
pub fn estimate_cost<'a>(numbers: impl IntoIterator<Item = &'a Number>) -> u64 {
    numbers.into_iter().map(Number::bit_length).map(|bits| if bits <= 64 { 1 } else { bits / 8 }).sum()
}
