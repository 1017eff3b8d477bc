//! The length of an MCMC run.

use crate::simd::LANES;
use nmf_core::{Result, require, require_parameter};
use serde::{Deserialize, Serialize};

/// The maximum number of floats stored over all chains: 2 GB.
const MAX_STORED_VALUES: f64 = 2.5e8;

/// The warm-up length, draw count and thinning interval of each chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The number of sweeps before the first draw.
    pub warmup: usize,
    /// The number of draws.
    pub draws: usize,
    /// The number of sweeps per draw.
    pub thin: usize,
}

impl Schedule {
    /// Returns the total number of sweeps of one chain, including the warm-up.
    pub fn count_sweeps(self) -> usize {
        self.warmup.saturating_add(self.draws.saturating_mul(self.thin))
    }

    /// Multiplies `warmup` and `thin` by `factor`. The number of draws is unchanged.
    pub fn lengthen(self, factor: usize) -> Self {
        Self { warmup: self.warmup.saturating_mul(factor), thin: self.thin.saturating_mul(factor), ..self }
    }

    /// Rejects an empty run, and one whose draws of U and V would exceed `MAX_STORED_VALUES` floats.
    pub fn validate(self, chain_count: usize, (rows, cols): (usize, usize), rank: usize) -> Result<()> {
        self.check_nonempty(chain_count)?;
        let values_per_draw = (rows as f64 + cols as f64) * rank as f64 + 16.0;
        let value_count = chain_count.max(LANES) as f64 * self.draws as f64 * values_per_draw;
        require!(
            value_count <= MAX_STORED_VALUES,
            TooLarge,
            "⟦draws {}⟧ would store {value_count:.1e} values, above the limit of {MAX_STORED_VALUES:.1e}: lower it, and raise ⟦thin⟧",
            self.draws
        );
        Ok(())
    }

    /// Rejects a run that has no chains, no draws, or no sweeps between draws.
    pub(crate) fn check_nonempty(self, chain_count: usize) -> Result<()> {
        require_parameter!(chain_count >= 1, "chains" = chain_count, "must be at least 1");
        require_parameter!(self.draws >= 1, "draws" = self.draws, "must be at least 1");
        require_parameter!(self.thin >= 1, "thin" = self.thin, "must be at least 1");
        Ok(())
    }
}
