//! The claim registry: every claim of both papers and of this project, with the check that decides it.

mod algebra;
mod claim;
mod context;
mod finding;
mod measured;
mod redko;
mod resolution;
mod topics;
mod verdict;

pub use claim::Claim;
pub(crate) use context::GAP_SAMPLE_SIZES;
pub use context::{Scenario, VerificationContext};
pub use finding::{Evidence, Finding, Reproduction};
pub use topics::Topic;
pub use verdict::Verdict;

#[cfg(test)]
mod controls;

use crate::Progress;
use crate::Result;
use nmf_core::require;

/// The `source` of this project's own claims, whose ids start with `sharp.`.
const OWN_SOURCE: &str = "This project, unrefereed";

/// Lists every claim, grouped by topic, with the main claim of each topic first.
pub fn list_claims() -> Vec<Claim> {
    let mut claims =
        [&measured::CLAIMS[..], &algebra::CLAIMS, &[redko::CLAIMS, resolution::CLAIMS]].concat().concat();
    claims.sort_by_key(|claim| (topics::find_topic(claim.id).0, claim.id != claim.topic().main_claim_id));
    claims
}

/// Selects claims by id, ignoring case. A name that is not an id selects the ids that have it as a prefix, up to a `.`
/// or `-`. An empty list selects every claim. Returns an error if a name matches no claim.
pub fn select(names: &[impl AsRef<str>]) -> Result<Vec<Claim>> {
    let registry = list_claims();
    let mut selected = vec![names.is_empty(); registry.len()];
    for name in names {
        let name = name.as_ref().to_lowercase();
        let is_id = registry.iter().any(|claim| claim.id == name);
        let matches = |claim: &Claim| {
            claim.id == name
                || !is_id && claim.id.strip_prefix(&name).is_some_and(|rest| rest.starts_with(['.', '-']))
        };
        require!(registry.iter().any(matches), Data, "no claim is named `{name}`: ⟦list⟧ shows the ids");
        selected.iter_mut().zip(&registry).for_each(|(selected, claim)| *selected |= matches(claim));
    }
    Ok(registry.into_iter().zip(selected).filter_map(|(claim, selected)| selected.then_some(claim)).collect())
}

/// A claim with the result of its check.
#[derive(Clone, Debug)]
pub struct VerifiedClaim {
    /// The claim that was checked.
    pub claim: Claim,
    /// The result of the check.
    pub finding: Finding,
    /// The seed of the run.
    pub seed: u64,
}

impl VerifiedClaim {
    /// Whether the computed verdict is the one recorded in the registry.
    pub fn has_expected_verdict(&self) -> bool {
        self.finding.verdict == self.claim.expected
    }
}

/// Runs the checks of `claims` sequentially, each on all cores. They share a cache of measurements.
///
/// ```
/// use nmf_verify::claims::{Verdict, select, verify};
/// use nmf_verify::Silent;
///
/// let rows = verify(&select(&["hayashi.theorem-3.3"])?, 1, &Silent)?;
/// assert_eq!(rows[0].finding.verdict, Verdict::Refuted);
/// # Ok::<(), nmf_verify::Error>(())
/// ```
pub fn verify(claims: &[Claim], seed: u64, progress: &dyn Progress) -> Result<Vec<VerifiedClaim>> {
    progress.plan(claims.len());
    progress.disable_time_estimate();
    let context = VerificationContext::with_progress(seed, progress);
    let check = |&claim: &Claim| {
        progress.check_cancelled()?;
        progress.status(&|| claim.id.into());
        let finding = (claim.check)(&context)?;
        progress.advance();
        Ok(VerifiedClaim { claim, finding, seed })
    };
    claims.iter().map(check).collect()
}
