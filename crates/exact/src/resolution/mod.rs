//! Real resolution of singularities: a search proposes a tree of charts, and a checker replays it.

mod algebra;
pub mod kernel;
pub(crate) mod search;
mod transcript;

pub use transcript::ChartRecord;

use super::budget::StepBudget;
use super::newton::Pole;
use super::number::Number;
use kernel::{Chart, CheckedChart, ExtendedPole, PoleBounds, ResolutionTree};
use nmf_core::{Error, Progress, Result, require};
use std::sync::Arc;

/// The default budget of arithmetic steps, after which the search returns bounds.
pub const DEFAULT_STEPS: u64 = 150_000_000;

/// The proved value of a learning coefficient, or bounds on it, with the charts that prove them.
#[derive(Clone, Debug)]
pub struct Resolution {
    bounds: PoleBounds,
    names: Vec<String>,
    /// The tree and its checked charts. It is `None` for a monomial ideal, which needs no chart.
    proof: Option<(ResolutionTree, Arc<CheckedChart>)>,
}

impl Resolution {
    /// Wraps the pole of a monomial ideal.
    pub(super) fn from_pole(pole: Pole) -> Self {
        let level = ExtendedPole::from(pole);
        Self { bounds: PoleBounds { lower: level.clone(), upper: level }, names: Vec::new(), proof: None }
    }

    /// Searches for a tree within about `steps` steps, and keeps only the bounds that the checker derives from it.
    /// `names` are the names of the chart's variables. Fails if the chart is too large to normalise, the job is
    /// cancelled, or the ideal is proved to have no real zero.
    pub(super) fn search_and_check(
        chart: Chart,
        names: &[String],
        steps: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let too_large = |_| Error::TooLarge("the generators are too long to simplify".into());
        let chart = chart.normalize(&mut StepBudget::new(DEFAULT_STEPS / 4)).map_err(too_large)?;
        let tree = search::search_tree(&chart, steps, progress);
        progress.check_cancelled()?;
        // The check needs no budget: the search has already performed every step of the tree within its own.
        let checked = kernel::check_tree(&chart, &tree, &mut StepBudget::unlimited()).map_err(|error| {
            Error::data(format!("the checker rejected the search's tree, which is a bug: {error:?}"))
        })?;
        require!(
            checked.bounds.lower != ExtendedPole::Infinite,
            Data,
            "the generators have no common real zero, so there is no pole"
        );
        Ok(Self { bounds: checked.bounds.clone(), names: names.to_vec(), proof: Some((tree, checked)) })
    }

    /// λ and its multiplicity, if both are decided.
    pub fn pole(&self) -> Option<Pole> {
        self.bounds.upper.to_pole().filter(|_| self.bounds.is_decided())
    }

    /// A proved lower bound on λ.
    pub fn lower(&self) -> Number {
        self.bounds.lower.lambda().cloned().unwrap_or(Number::ZERO)
    }

    /// A proved upper bound on λ, or `None` if no real zero of the generators was found.
    pub fn upper(&self) -> Option<Number> {
        self.bounds.upper.lambda().cloned()
    }

    /// The charts of the tree, in preorder. A monomial ideal has none.
    pub fn charts(&self) -> Vec<ChartRecord> {
        self.proof
            .iter()
            .flat_map(|(tree, checked)| transcript::build_records(tree, checked, &self.names))
            .collect()
    }
}
