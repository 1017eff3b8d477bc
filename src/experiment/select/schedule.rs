//! Decides which ranks to fit next, and with what compute budget.

use super::counts::RankRequest;
use super::{Criterion, MAX_AUTOMATIC_RANK, RankCandidate, Selection};
use nmf_numeric::dispersion::{DispersionRule, Noise};
use nmf_numeric::variational::SearchBudget;
use std::collections::BTreeMap;

/// The number of ranks above the best that must be worse before the search stops.
const LOOK_AHEAD: usize = 3;
/// A fit can estimate the dispersion only if it leaves this many residual degrees of freedom.
const MIN_RESIDUAL_FREEDOM: usize = 20;
/// They must also be this fraction of the observed cells.
const MIN_RESIDUAL_FRACTION: f64 = 0.25;
/// The count per row and column from which the criteria tolerate a dispersion of 2.
const LARGE_SAMPLE_SIZE: f64 = 100.0;

/// The state of the search over ranks.
pub struct RankSchedule {
    /// The latest request for each rank.
    pub requests: BTreeMap<usize, RankRequest>,
    /// The budget and the dispersion rule of a rank's first fit.
    initial: RankRequest,
    /// The budget for refitting a screened rank that may be the best.
    refinement_effort: SearchBudget,
    /// The highest rank of an automatic search; `None` if the ranks were given.
    max_rank: Option<usize>,
}

impl RankSchedule {
    /// Requests the given `ranks`, or else those from 1 to `1 + LOOK_AHEAD`, with the budget and dispersion rule of
    /// `initial`. Without `ranks`, no rank above `full_rank` is ever requested.
    pub fn new(
        ranks: Option<&[usize]>,
        full_rank: usize,
        initial: RankRequest,
        refinement_effort: SearchBudget,
    ) -> Self {
        let max_rank = ranks.is_none().then_some(full_rank.min(MAX_AUTOMATIC_RANK));
        let lowest: Vec<_> = (1..=full_rank.min(1 + LOOK_AHEAD)).collect();
        let requests =
            ranks.unwrap_or(&lowest).iter().map(|&rank| (rank, RankRequest { rank, ..initial })).collect();
        Self { requests, initial, refinement_effort, max_rank }
    }

    /// Returns the next fits that `selection` needs, and records them in `requests`. The list is empty once the
    /// choice is final.
    pub fn plan_next_requests(&mut self, selection: &Selection) -> Vec<RankRequest> {
        let steps = [Self::request_higher_ranks, Self::request_refinements, Self::request_poisson_refits];
        let requests = steps
            .iter()
            .map(|step| step(self, selection))
            .find(|requests| !requests.is_empty())
            .unwrap_or_default();
        self.requests.extend(requests.iter().map(|request| (request.rank, *request)));
        requests
    }

    /// Resets every request to the initial budget and the dispersion rule `noise`, and returns them all. Later ranks
    /// use `noise` too.
    pub fn restart_with_noise(&mut self, noise: DispersionRule) -> Vec<RankRequest> {
        self.initial.noise = noise;
        self.requests
            .values_mut()
            .for_each(|request| *request = RankRequest { rank: request.rank, ..self.initial });
        self.requests.values().copied().collect()
    }

    /// Requests the next ranks, unless the criterion is past its minimum or the ranks were given.
    fn request_higher_ranks(&self, selection: &Selection) -> Vec<RankRequest> {
        let best = selection.rank();
        let last = selection.candidates.len();
        let is_past_minimum = last >= best + LOOK_AHEAD && selection.candidates[last - 1].is_past_minimum();
        let Some(max_rank) = self.max_rank.filter(|_| !is_past_minimum) else { return Vec::new() };
        (last + 1..=(best + LOOK_AHEAD).max(last + 2).min(max_rank))
            .map(|rank| RankRequest { rank, ..self.initial })
            .collect()
    }

    /// Requests a full search for screened ranks whose rough fit, in a poor local minimum, could change the choice:
    /// the best rank, the next, the best fit's number of active components, and any whose criterion is close.
    fn request_refinements(&self, selection: &Selection) -> Vec<RankRequest> {
        let best = selection.rank();
        let close = (selection.fitted_support.rows.len() + selection.fitted_support.cols.len()) as f64 / 8.0;
        let active_count = selection.chosen().counts().map_or(best, |fit| fit.active);
        let close = selection
            .candidates
            .iter()
            .filter(|candidate| candidate.above_best < close && selection.criterion != Criterion::HeldOut);
        let ranks = close.map(|candidate| candidate.measurement.rank).chain([active_count, best, best + 1]);
        let near = ranks.filter_map(|rank| self.requests.range(rank..).next());
        let rough: BTreeMap<_, _> =
            near.filter(|(_, request)| request.effort == SearchBudget::Rough).collect();
        rough
            .into_values()
            .map(|request| RankRequest { effort: self.refinement_effort, ..*request })
            .collect()
    }

    /// Requests Poisson refits of the ranks that were fitted as overdispersed, if a higher rank leaves too little
    /// dispersion to justify another component. Otherwise a rank could win by modelling weak components as noise.
    fn request_poisson_refits(&self, selection: &Selection) -> Vec<RankRequest> {
        let best = selection.rank();
        let rows = selection.fitted_support.rows.len();
        let cols = selection.fitted_support.cols.len();
        let is_mild = |candidate: &RankCandidate| {
            let rank = candidate.measurement.rank;
            let fit = candidate.counts()?;
            let freedom = (rows.saturating_sub(rank) * cols.saturating_sub(rank))
                .saturating_sub(selection.fitted_support.missing);
            let fraction = freedom as f64 / (rows * cols - selection.fitted_support.missing) as f64;
            let component_cost = (rows + cols) as f64 / 2.0 * selection.sample_size.ln();
            // With many counts the criteria tolerate a dispersion of 2. A fit with few residual degrees of freedom
            // absorbs part of it.
            let tolerated = 1.0 + fraction * (selection.sample_size / LARGE_SAMPLE_SIZE).min(1.0);
            let is_mild =
                fit.residual_dispersion <= tolerated && fit.ml_half_deviance - fit.ml_excess < component_cost;
            (rank > best && fraction >= MIN_RESIDUAL_FRACTION && freedom >= MIN_RESIDUAL_FREEDOM)
                .then_some(is_mild)
        };
        let is_mild = selection.candidates.iter().rev().find_map(is_mild) == Some(true);
        let is_dispersed = |candidate: &&RankCandidate| {
            candidate.counts().is_some_and(|fit| fit.assumptions.noise != Noise::Poisson)
        };
        // Refitting cannot make a lower rank win, but it lets the other criteria compare equal likelihoods.
        let aligns_lower = !is_dispersed(&selection.chosen()) && self.initial.effort != SearchBudget::Rough;
        let ranks =
            selection.candidates.iter().filter(is_dispersed).map(|candidate| candidate.measurement.rank);
        ranks
            .filter(|&rank| if rank < best { aligns_lower } else { is_mild })
            .map(|rank| self.requests[&rank])
            .filter(|request| request.noise == DispersionRule::Automatic)
            .map(|request| RankRequest { noise: DispersionRule::Poisson, ..request })
            .collect()
    }
}
