//! Extrapolation (Ang and Gillis, 2019): after its update, each factor moves further by a fraction β of its last
//! change. β grows while the error decreases, and is reduced when the error increases.
//!
//! The *long* factor belongs to the longer axis of the matrix, and the *short* factor to the other.

const INITIAL_BETA: f64 = 0.25;
const BETA_GROWTH: f64 = 1.05;
const MAX_BETA_GROWTH: f64 = 1.01;
const BETA_REDUCTION: f64 = 1.5;

/// The extrapolation state of one run.
pub(super) struct Extrapolation {
    pub beta: f64,
    /// The upper bound on β: the last β that failed, which slowly grows back to 1.
    max_beta: f64,
    /// Whether the next iteration extrapolates the short factor, as it does if the last one lowered the error.
    pub is_enabled: bool,
    /// The long and the short factor before their last extrapolation; empty before the first iteration.
    pub previous: [Vec<f64>; 2],
}

impl Extrapolation {
    pub fn new() -> Self {
        Self { beta: INITIAL_BETA, max_beta: 1.0, is_enabled: false, previous: Default::default() }
    }

    /// If `error_decreased`, raises β and its upper bound, and enables extrapolation of the short factor. Otherwise
    /// disables it, sets the upper bound to β, and reduces β.
    pub fn adapt_beta(&mut self, error_decreased: bool) {
        self.is_enabled = error_decreased;
        if error_decreased {
            self.beta = (self.beta * BETA_GROWTH).min(self.max_beta);
            self.max_beta = (self.max_beta * MAX_BETA_GROWTH).min(1.0);
        } else {
            self.max_beta = self.beta;
            self.beta /= BETA_REDUCTION;
        }
    }
}

/// Replaces each entry x by max(0, x + β(x − previous)), and stores x in `previous`.
pub(super) fn extrapolate(entries: &mut [f64], previous: &mut [f64], beta: f64) {
    for (entry, previous) in entries.iter_mut().zip(previous) {
        let extrapolated = *entry + beta * (*entry - *previous);
        *previous = *entry;
        *entry = if extrapolated > 0.0 { extrapolated } else { 0.0 };
    }
}
