//! Cancellation of the sampler, through the public API.

use ndarray::array;
use nmf_verify::exact::model::{Model, Sizes};
use nmf_verify::exact::rational::integer;
use nmf_verify::experiment::estimate::{EstimateOptions, Setting, estimate};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::numeric::Likelihood;
use nmf_verify::numeric::prior::{Gamma, Prior};
use nmf_verify::numeric::sampler::{ChainOptions, Posterior, sample_watched};
use nmf_verify::{Error, Progress};
use std::sync::atomic::{AtomicUsize, Ordering};

/// An observer that cancels the job after it has been polled `poll_limit` times.
struct CancelAfterPolls {
    poll_limit: usize,
    poll_count: AtomicUsize,
}

impl CancelAfterPolls {
    fn new(poll_limit: usize) -> Self {
        Self { poll_limit, poll_count: 0.into() }
    }
}

impl Progress for CancelAfterPolls {
    fn cancelled(&self) -> bool {
        self.poll_count.fetch_add(1, Ordering::Relaxed) >= self.poll_limit
    }
}

#[test]
fn sampling_stops_only_when_cancelled() {
    let gamma = Gamma { shape: 1.0, rate: 1.0 };
    let counts = array![[3.0, 1.0], [0.0, 4.0]];
    let prior = Prior::new(gamma, gamma).unwrap();
    let posterior = Posterior::new(Likelihood::Poisson, counts.view(), 1.0, 2, prior).unwrap();
    let run = |poll_limit| {
        sample_watched(&posterior, ChainOptions::default(), 1, &CancelAfterPolls::new(poll_limit))
    };
    assert!(matches!(run(100), Err(Error::Cancelled)));
    assert!(run(usize::MAX).is_ok());
}

#[test]
fn an_estimate_can_be_cancelled_during_a_replicate() {
    let settings = [Setting::random(Model::with_shape(Sizes::new(4, 4, 2, 1), integer(1)).unwrap(), 1000, 1)];
    let options = EstimateOptions { replicates: 2, length: 100_000, ..Default::default() };
    let progress = CancelAfterPolls::new(100);
    let result = estimate(&settings, &options, &Runner { progress: &progress, ..Default::default() });
    assert!(matches!(result, Err(Error::Cancelled)));
    assert!(progress.poll_count.into_inner() < 110);
}
