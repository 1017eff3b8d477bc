//! The MCMC driver: warm-up, thinning, recording, and longer attempts until the chains converge.

use super::lane_factors::LaneFactors;
use super::schedule::Schedule;
use super::trace::Trace;
use crate::diagnostics::Diagnostics;
use crate::simd::LANES;
use nmf_core::{Progress, Result};
use rayon::prelude::*;

/// Eight Markov chains that advance together, one in each SIMD lane.
pub trait ChainGroup: Send {
    /// Advances every chain by `sweep_count` sweeps, without adaptation.
    fn advance(&mut self, sweep_count: usize) -> Result<()>;

    /// Returns the current U and V of every chain.
    fn copy_factors(&self) -> LaneFactors;
}

/// A sampling algorithm: how its chains start, what it monitors, and when it runs longer.
pub trait McmcMethod: Sync {
    /// The state of eight chains.
    type Group: ChainGroup;

    /// Returns the group with this `index` after its warm-up. `previous` is its state after the last attempt, or
    /// `None` in the first attempt.
    fn warm_up(&self, index: usize, previous: Option<Self::Group>, schedule: Schedule)
    -> Result<Self::Group>;

    /// Computes quantities that are invariant to the order and scale of the components. `factors` is the
    /// current state of `group`.
    fn compute_monitored(&self, group: &Self::Group, factors: &LaneFactors) -> Vec<[f64; LANES]>;

    /// Returns the length of the next attempt, or `None` to stop, from the last attempt's `length` and
    /// `diagnostics`. A length is the factor by which the first attempt's warm-up and thinning interval are
    /// multiplied.
    fn choose_next_length(&self, length: usize, diagnostics: Diagnostics) -> Option<usize>;
}

/// Runs `chain_count` chains of `method`, with groups in parallel, and stores every `storage_interval`-th draw.
/// Returns the trace, the diagnostics and the schedule of the last attempt.
pub fn run_chains<Method: McmcMethod>(
    method: &Method,
    chain_count: usize,
    schedule: Schedule,
    storage_interval: usize,
    progress: &dyn Progress,
) -> Result<(Trace, Option<Diagnostics>, Schedule)> {
    schedule.check_nonempty(chain_count)?;
    let mut groups: Vec<Option<Method::Group>> = (0..chain_count.div_ceil(LANES)).map(|_| None).collect();
    let run_attempt = |schedule: Schedule| {
        let run_group = |(index, slot): (usize, &mut Option<Method::Group>)| {
            let group = method.warm_up(index, slot.take(), schedule)?;
            let mut draws = Vec::new();
            let mut monitored = Vec::new();
            for_each_draw(slot.insert(group), schedule, |draw_index, group| {
                let Schedule { draws: draw_count, thin, .. } = schedule;
                progress.status(&|| {
                    format!("sampling: draw {} of {draw_count}, {thin} sweeps apart", draw_index + 1)
                });
                let factors = group.copy_factors();
                monitored.push(method.compute_monitored(group, &factors));
                if draw_index.is_multiple_of(storage_interval) {
                    draws.push(factors);
                }
            })?;
            Ok((draws, monitored))
        };
        let outputs: Vec<_> = groups.par_iter_mut().enumerate().map(run_group).collect::<Result<_>>()?;
        let (draws, monitored) = outputs.into_iter().unzip();
        let trace = Trace { chain_count, draws, monitored };
        let diagnostics = trace.compute_diagnostics();
        Ok((trace, diagnostics))
    };
    let choose_next_length = |length, diagnostics| method.choose_next_length(length, diagnostics);
    repeat_attempts(schedule, choose_next_length, progress, run_attempt)
}

/// Advances `group` by `schedule.thin` sweeps for each draw, and calls `record` with the draw's index.
pub fn for_each_draw<Group: ChainGroup>(
    group: &mut Group,
    schedule: Schedule,
    mut record: impl FnMut(usize, &Group),
) -> Result<()> {
    for draw_index in 0..schedule.draws {
        group.advance(schedule.thin)?;
        record(draw_index, group);
    }
    Ok(())
}

/// Calls `run_attempt` on ever longer multiples of `schedule`, until `choose_next_length` returns `None` or the
/// diagnostics are undefined. Returns the output, the diagnostics and the schedule of the last attempt.
pub fn repeat_attempts<Output>(
    schedule: Schedule,
    choose_next_length: impl Fn(usize, Diagnostics) -> Option<usize>,
    progress: &dyn Progress,
    mut run_attempt: impl FnMut(Schedule) -> Result<(Output, Option<Diagnostics>)>,
) -> Result<(Output, Option<Diagnostics>, Schedule)> {
    let mut length = 1;
    loop {
        let (output, diagnostics) = run_attempt(schedule.lengthen(length))?;
        if let Some(diagnostics) = diagnostics
            && let Some(next_length) = choose_next_length(length, diagnostics)
        {
            length = next_length;
            let Diagnostics { max_rhat, min_ess } = diagnostics;
            progress
                .status(&|| format!("R-hat {max_rhat:.2}, ESS {min_ess:.0}: running {length} times as long"));
        } else {
            return Ok((output, diagnostics, schedule.lengthen(length)));
        }
    }
}
