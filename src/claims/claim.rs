//! One entry of the claim registry.

use super::topics::{self, Topic};
use super::{Finding, Verdict, VerificationContext};
use crate::Result;

/// A claim and the check that decides it.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The unique id, such as `hayashi.theorem-3.1`.
    pub id: &'static str,
    /// The paper and the section or theorem that states it.
    pub source: &'static str,
    /// The claim, in one or two sentences.
    pub statement: &'static str,
    /// The verdict that the check is expected to return.
    pub expected: Verdict,
    /// Whether the check uses neither sampling nor rounding, so that its finding is the same on every
    /// machine.
    pub is_exact: bool,
    /// Computes the finding.
    pub check: fn(&VerificationContext) -> Result<Finding>,
}

impl Claim {
    /// The theorem or result under which reports group this claim.
    pub fn topic(&self) -> &'static Topic {
        topics::find_topic(self.id).1
    }
}
