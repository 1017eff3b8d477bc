//! Selects the rank of a matrix, by a corrected variational free energy or by cross-validation.
//!
//! ```
//! use ndarray::array;
//! use nmf_verify::{Dataset, choose_rank};
//!
//! let counts = array![[90., 80., 2., 1.], [70., 95., 0., 3.], [1., 2., 60., 85.], [0., 4., 75., 90.]];
//! assert_eq!(choose_rank(&Dataset::dense(counts)?)?.rank(), 2);
//! # Ok::<(), nmf_verify::Error>(())
//! ```

pub(crate) mod calibration;
mod counts;
mod criteria;
mod held_out;
mod planted;
mod schedule;
mod selection;

pub use calibration::{CalibrationRecord, calibrate};
pub use counts::CountMeasurement;
pub use criteria::Criterion;
pub use held_out::HeldOutLoss;
pub use planted::Planted;
pub use selection::{RangeBoundary, RankCandidate, RankMeasurement, Selection, TIE_THRESHOLD};

use super::fit::bayesian::require_smc_support;
use super::fit::support::{RestrictedData, compute_margins};
use super::fit::{PriorChoice, ScaledPrior, Support, is_count_data, low_count, to_fit_model};
use super::runner::Runner;
use crate::{Error, Result};
use counts::{CountRankFitter, RankRequest};
use criteria::CriterionCalculator;
use held_out::Folds;
use nmf_core::{Prefixed, require_parameter};
use nmf_input::Dataset;
use nmf_numeric::dispersion::CountLaw;
use nmf_numeric::smc;
use nmf_numeric::variational::{self, CountFitter, SearchBudget};
use schedule::RankSchedule;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The highest rank that is tried if no ranks are given.
pub const MAX_AUTOMATIC_RANK: usize = 100;
/// From this many non-zero cells on, ranks are screened by a rough fit, and only the best get a full search.
const SCREENING_MIN_NONZEROS: usize = 1 << 14;
/// They are also screened from this M + N at high counts, where a search takes expensive Newton steps.
const SCREENING_MIN_SIZE: usize = 30;
/// The mean count per cell from which counts are high.
const SCREENING_MIN_MEAN: f64 = 3000.0;

/// Everything that a rank selection depends on, except the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The ranks to compare. If `None`, they increase from 1 until the criterion is clearly past its minimum.
    pub ranks: Option<Vec<usize>>,
    /// If `None`, [`Criterion::Sharp`] for counts and [`Criterion::HeldOut`] for other numbers.
    pub criterion: Option<Criterion>,
    /// If `None`, Poisson, or negative binomial if the counts are overdispersed.
    pub likelihood: Option<CountLaw>,
    /// Whether to fit by least squares even if the data are integers.
    pub least_squares: bool,
    /// The prior of a model of counts.
    pub prior: PriorChoice,
    /// The number of restarts at every rank. If `None`, it depends on the size of the matrix.
    pub restarts: Option<usize>,
    /// If given, the free energy is also estimated by SMC at this precision, and every criterion uses the Poisson
    /// model.
    pub smc: Option<smc::Precision>,
    /// The seed of all random draws.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ranks: None,
            criterion: None,
            likelihood: None,
            least_squares: false,
            prior: PriorChoice::default(),
            restarts: None,
            smc: None,
            seed: 1,
        }
    }
}

/// The cached unit of work: everything that a [`RankMeasurement`] depends on.
#[derive(Serialize)]
struct RankUnit<'a> {
    input_hash: &'a str,
    settings: &'a RankSettings<'a>,
    request: RankRequest,
}

/// The resolved settings that affect a measurement. The list of ranks is absent, so that lists share stored units.
#[derive(Serialize)]
struct RankSettings<'a> {
    prior: &'a PriorChoice,
    likelihood: Option<CountLaw>,
    restarts: Option<usize>,
    smc: Option<smc::Precision>,
    scores_held_out: bool,
    uses_count_model: bool,
    seed: u64,
}

/// Chooses the rank of a matrix, with the default [`Settings`].
pub fn choose_rank(dataset: &Dataset) -> Result<Selection> {
    select(dataset, &Settings::default(), &Runner::default())
}

/// Fits each rank as one unit of `runner`, in increasing order, and chooses one. If the run is cancelled after at
/// least one rank is complete, those ranks are returned as a [partial](Selection::partial) selection.
pub fn select(dataset: &Dataset, settings: &Settings, runner: &Runner) -> Result<Selection> {
    let &Settings { smc, seed, .. } = settings;
    let requires_count_model = settings.likelihood.is_some()
        || smc.is_some()
        || settings.prior != PriorChoice::default()
        || settings.criterion.is_some_and(|criterion| criterion != Criterion::HeldOut);
    require_parameter!(
        !(requires_count_model && settings.least_squares),
        "least_squares",
        "has no prior and no ⟦likelihood⟧, and its only criterion is held-out"
    );
    let uses_count_model = requires_count_model || !settings.least_squares && is_count_data(dataset);
    if uses_count_model { dataset.require_counts() } else { dataset.require_nonzero() }?;
    let criterion =
        settings.criterion.unwrap_or(if uses_count_model { Criterion::Sharp } else { Criterion::HeldOut });
    require_parameter!(criterion != Criterion::Smc || smc.is_some(), "criterion" = "smc", "needs ⟦smc⟧");
    let ranks = settings.ranks.as_deref();
    require_parameter!(
        ranks.is_none_or(|ranks| !ranks.is_empty() && !ranks.contains(&0)),
        "ranks" = format!("{:?}", ranks.unwrap_or_default()),
        "must be a non-empty list of ranks of at least 1"
    );

    let support = Support::from_model(to_fit_model(dataset), 1)?;
    let nonempty = support.restrict(to_fit_model(dataset));
    let high_count_support = (uses_count_model && smc.is_none() && settings.prior.is_scaled())
        .then(|| low_count::find_high_count_support(nonempty.as_model(), 1))
        .flatten();
    let low_count_excluded = high_count_support.as_ref().map_or((0, 0), Support::count_excluded);
    let mut restricted = high_count_support.as_ref().map_or_else(
        || RestrictedData::unrestricted(nonempty.as_model()),
        |part| part.restrict(nonempty.as_model()),
    );
    let fitted = high_count_support.clone().unwrap_or_else(|| support.clone());
    let folds = (criterion == Criterion::HeldOut)
        .then(|| Folds::new(restricted.as_model(), fitted.nonzeros, seed))
        .transpose()?;
    let likelihood = settings.likelihood.or(smc.map(|_| CountLaw::Poisson));
    let mut downscaled_count = 0;
    if uses_count_model
        && likelihood != Some(CountLaw::Poisson)
        && let Some((matrix, count)) = counts::downscale_outliers(&restricted.matrix)
    {
        (restricted.matrix, downscaled_count) = (Cow::Owned(matrix), count);
    }
    let data = restricted.as_model();
    let prior = ScaledPrior::new(&settings.prior, data, smc.is_none());
    let counts = uses_count_model
        .then(|| {
            Ok::<_, Error>(CountRankFitter {
                data,
                prior: &prior,
                fitter: CountFitter::new(&prior.create_count_model(data, 1)?, seed)?,
                low_count_excluded,
                smc,
            })
        })
        .transpose()?;

    let has_high_counts = fitted.rows.len() + fitted.cols.len() >= SCREENING_MIN_SIZE
        && data.matrix.total() >= SCREENING_MIN_MEAN * data.count_observed_cells() as f64;
    let screens = uses_count_model
        && settings.restarts.is_none()
        && (fitted.nonzeros >= SCREENING_MIN_NONZEROS || has_high_counts);
    let restarts = settings.restarts.unwrap_or(fitted.default_restarts());
    let efforts = if screens {
        [SearchBudget::Rough, SearchBudget::Lean(restarts)]
    } else {
        [SearchBudget::Full(variational::VariationalOptions { restarts, ..Default::default() }); 2]
    };
    let mut schedule = RankSchedule::new(
        ranks,
        fitted.full_rank(),
        RankRequest { rank: 1, effort: efforts[0], noise: likelihood.into() },
        efforts[1],
    );

    let informative_shape = compute_margins(data.matrix).map(|totals| counts::count_informative(&totals));
    let mut calculator =
        CriterionCalculator::new(informative_shape, &settings.prior.shapes, data.matrix.total(), dataset.n);
    let sample_size = calculator.sample_size;
    let mut selection = Selection {
        candidates: Vec::new(),
        criterion,
        support,
        fitted_support: fitted,
        sample_size,
        restarts,
        levelled: downscaled_count,
        partial: false,
        chosen_index: 0,
    };

    let measure = |&RankUnit { request, .. }: &RankUnit| {
        let rank = request.rank;
        let progress = &Prefixed { prefix: format!("rank {rank}"), inner: runner.progress };
        let score = |folds: &Folds| match uses_count_model {
            true => folds.score_variational(rank, &settings.prior, request.noise, progress),
            false => folds.score_least_squares(rank, settings.restarts, progress),
        };
        let counts = counts.as_ref().map(|counts| counts.measure_rank(request, progress)).transpose()?;
        Ok(RankMeasurement { rank, counts, held_out: folds.as_ref().map(score).transpose()? })
    };
    let input_hash = dataset.hash();
    let rank_settings = RankSettings {
        prior: &settings.prior,
        likelihood,
        restarts: settings.restarts,
        smc,
        scores_held_out: folds.is_some(),
        uses_count_model,
        seed,
    };
    let mut pending = Vec::from_iter(schedule.requests.values().copied());
    let mut measured = BTreeMap::new();
    let mut dispersion_checker = counts.as_ref();
    runner.progress.disable_time_estimate();
    while !pending.is_empty() && !selection.partial {
        for (counts, RankRequest { rank, .. }) in
            counts.iter().flat_map(|counts| pending.iter().map(move |request| (counts, *request)))
        {
            counts.fitter.check_rank(rank)?;
            smc.iter().try_for_each(|_| {
                require_smc_support(&prior.create_count_model(data, rank)?, settings.likelihood, rank)
            })?;
        }
        let units: Vec<_> = pending
            .iter()
            .map(|&request| RankUnit { input_hash: &input_hash, settings: &rank_settings, request })
            .collect();
        let (finished, status) = runner.run_until_stopped("select", &units, measure)?;
        measured.extend(
            finished
                .into_iter()
                .flatten()
                .map(|measurement: RankMeasurement| (measurement.rank, measurement)),
        );
        match status {
            Err(Error::Cancelled) if !measured.is_empty() => selection.partial = true,
            status => status?,
        }
        let measurements = Vec::from_iter(measured.values().cloned());
        let criteria = calculator.compute_criteria(&measurements)?;
        selection.rank_candidates(measurements, criteria);
        pending = if selection.partial { Vec::new() } else { schedule.plan_next_requests(&selection) };
        let is_dispersed = selection.chosen().counts().is_some_and(|fit| fit.dispersion > 1.0);
        if pending.is_empty()
            && !selection.partial
            && is_dispersed
            && let Some(counts) = dispersion_checker.take()
        {
            let rank = selection.rank();
            let model = prior.create_count_model(data, selection.rank())?;
            match counts.fitter.restrict_noise_rule(&model, likelihood.into(), rank, runner.progress) {
                Err(Error::Cancelled) => selection.partial = true,
                rule => pending = rule?.map_or(Vec::new(), |rule| schedule.restart_with_noise(rule)),
            }
        }
    }
    Ok(selection)
}
