//! Factorises a user's matrix by variational Bayes, MCMC, SMC or least squares.
//!
//! ```
//! use ndarray::array;
//! use nmf_verify::{Dataset, factorise};
//!
//! let fitted = factorise(&Dataset::dense(array![[100.0, 200.0], [300.0, 600.0]])?, 1)?;
//! assert!((fitted.factors.u[(0, 0)] - 0.25).abs() < 0.01); // each column of U sums to 1
//! let [lower, upper] = fitted.intervals.unwrap();
//! assert!(lower.v[(0, 0)] < 400.0 && 400.0 < upper.v[(0, 0)]);
//! # Ok::<(), nmf_verify::Error>(())
//! ```

mod agreement;
pub(crate) mod bayesian;
mod count_detection;
mod draws;
mod factorisation;
pub(crate) mod least_squares;
pub(crate) mod low_count;
mod normalisation;
mod prior;
mod settings;
pub(crate) mod support;
mod transform;

pub use agreement::RestartAgreement;
pub(crate) use count_detection::is_count_data;
pub use draws::PosteriorSample;
pub use factorisation::{
    COVERAGE, CountAssumptions, Factorisation, IntervalBounds, MethodOutcome, NoIntervals,
    OptimizationSummary,
};
pub use prior::PriorChoice;
pub(crate) use prior::ScaledPrior;
pub use settings::{FitSettings, Method, Runs};
pub use support::Support;

use crate::{Progress, Result, Silent};
use agreement::RestartSolutions;
use bayesian::BayesianFitJob;
use least_squares::Algorithm;
use ndarray::{Array2, Axis};
use nmf_core::require_parameter;
use nmf_input::Dataset;
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::FitModel;
use support::RestrictedData;

/// The output of a method, on the rows and columns that it fitted.
pub(crate) struct MethodResult {
    factors: Factors,
    intervals: std::result::Result<[Factors; 2], NoIntervals>,
    outcome: MethodOutcome,
}

/// Factorises a matrix at this rank, with the defaults of [`FitSettings`].
pub fn factorise(dataset: &Dataset, rank: usize) -> Result<Factorisation> {
    fit(dataset, &FitSettings::rank(rank), &Silent)
}

/// Factorises the mean of the `dataset.n` matrices whose sum the dataset holds.
pub fn fit(dataset: &Dataset, settings: &FitSettings, progress: &dyn Progress) -> Result<Factorisation> {
    let rank = settings.rank;
    require_parameter!(rank >= 1, "rank" = rank, "must be at least 1");
    let method = match settings.method {
        Method::Automatic(runs) if settings.requires_count_model() || is_count_data(dataset) => {
            Method::Variational(runs)
        }
        Method::Automatic(runs) => Method::Hals(runs),
        method => method,
    };
    dataset.require_nonzero()?;
    settings.fixed_u.iter().try_for_each(|fixed| validate_fixed_u(fixed, dataset, rank))?;
    let full_model =
        FitModel { fixed_u: settings.fixed_u.as_ref().map(|array| array.view()), ..to_fit_model(dataset) };
    let support = Support::from_model(full_model, rank)?;
    support.check_rank(rank)?;
    let data = support.restrict(full_model);

    let (mut result, counts) = if let Method::Updates(runs) | Method::Hals(runs) = method {
        require_parameter!(
            !settings.requires_count_model(),
            "method" = method.name(),
            "has no prior and no ⟦likelihood⟧: omit them"
        );
        let algorithm =
            if let Method::Hals(_) = method { Algorithm::Hals } else { Algorithm::Multiplicative };
        (fit_least_squares(data.as_model(), settings, algorithm, runs, progress)?, None)
    } else {
        dataset.require_counts()?;
        let (result, assumptions) = fit_bayesian(data.as_model(), settings, method, &support, progress)?;
        (result, Some(assumptions))
    };
    result.outcome.map_draws(|draw| support.expand(draw))?;
    let intervals = match result.intervals {
        Ok([lower, upper]) => Ok([support.expand(lower)?, support.expand(upper)?]),
        missing => missing,
    };
    Ok(Factorisation {
        factors: support.expand(result.factors)?,
        intervals,
        method,
        counts,
        outcome: result.outcome,
        support,
        settings: FitSettings { fixed_u: None, prior: settings.prior.clone(), ..*settings },
        row_labels: dataset.rows.to_vec(),
    })
}

/// Views a dataset as the data of a fit, with no fixed components.
pub(crate) fn to_fit_model(dataset: &Dataset) -> FitModel<'_> {
    dataset.as_model()
}

/// Requires that `fixed` has as many rows as `dataset`, 1 to `rank` columns, entries from 0 to 1e100, and no zero
/// column.
fn validate_fixed_u(fixed: &Array2<f64>, dataset: &Dataset, rank: usize) -> Result<()> {
    let (rows, components) = fixed.dim();
    let expected = dataset.matrix.shape().0;
    require_parameter!(
        rows == expected && components >= 1,
        "fixed_u",
        "is {rows} × {components}, but the matrix has {expected} rows"
    );
    require_parameter!(
        rank >= components,
        "rank" = rank,
        "is below the {components} components of ⟦fixed_u⟧"
    );
    require_parameter!(
        fixed.iter().all(|value| (0.0..=1e100).contains(value)),
        "fixed_u",
        "must have entries from 0 to 1e100"
    );
    let zero_component = fixed.sum_axis(Axis(0)).iter().position(|sum| *sum < 1e-100);
    require_parameter!(
        zero_component.is_none(),
        "fixed_u",
        "has only zeros in component {}",
        zero_component.unwrap_or(0) + 1
    );
    Ok(())
}

/// Resolves the prior, and runs `method`, which must be variational Bayes, MCMC or SMC. Unless it is SMC, or a prior
/// rate or `fixed_u` is given, low-count rows and columns may be excluded and estimated afterwards.
fn fit_bayesian(
    data: FitModel,
    settings: &FitSettings,
    method: Method,
    support: &Support,
    progress: &dyn Progress,
) -> Result<(MethodResult, CountAssumptions)> {
    let rank = settings.rank;
    let adapts_prior = !matches!(method, Method::Smc(_));
    let high_count_support = (adapts_prior && settings.prior.is_scaled() && data.fixed_u.is_none())
        .then(|| low_count::find_high_count_support(data, rank))
        .flatten();
    let mut fitted = high_count_support.as_ref().map_or_else(
        || RestrictedData::unrestricted(data),
        |high_count_support| high_count_support.restrict(data),
    );
    let scaled_prior = ScaledPrior::new(&settings.prior, fitted.as_model(), adapts_prior);
    let prior = scaled_prior.resolve_at_rank(rank)?;
    // The prior of V is scaled for a U whose entries have their prior mean, so the fixed columns are scaled to it.
    for mut column in fitted.fixed_u.iter_mut().flat_map(|fixed| fixed.columns_mut()) {
        column *= prior.u().shape / prior.u().rate * column.len() as f64 / column.sum();
    }
    let job = BayesianFitJob {
        model: scaled_prior.create_count_model(fitted.as_model(), rank)?,
        settings,
        support,
        progress,
    };
    let (mut result, noise) = match method {
        Method::Gibbs(options) => job.fit_mcmc(options)?,
        Method::Smc(options) => job.fit_smc(options)?,
        Method::Variational(runs) => job.fit_variational(runs)?,
        _ => unreachable!("the other methods have no prior"),
    };
    if let Some(high_count_support) = &high_count_support {
        result =
            low_count::LowCountFoldIn::new(data, high_count_support, prior).fold_in(result, settings.seed)?;
    }
    let low_count_excluded =
        high_count_support.map_or((0, 0), |high_count_support| high_count_support.count_excluded());
    Ok((
        result,
        CountAssumptions { prior, has_prior_scales: scaled_prior.has_scales(), low_count_excluded, noise },
    ))
}

/// Minimises the squared error, and summarises the restarts.
fn fit_least_squares(
    model: FitModel,
    settings: &FitSettings,
    algorithm: Algorithm,
    runs: Runs,
    progress: &dyn Progress,
) -> Result<MethodResult> {
    let solutions = RestartSolutions::default();
    let record = |restart, solution: &Factors| solutions.record(restart, solution);
    let (best, squared_norm) = least_squares::minimise_squared_error(
        model,
        settings.rank,
        algorithm,
        runs,
        settings.seed,
        progress,
        &record,
    )?;
    let error = best.status.objective;
    let factors = normalisation::normalise_and_sort(best.state, model.count_fixed_components());
    let optimization = OptimizationSummary {
        restarts: best.objectives.len(),
        iterations: best.iterations,
        converged: best.converged,
        agreement: RestartAgreement::from_objectives(&best.objectives, 1e-3 * error + 1e-9 * squared_norm),
        similarities: solutions.compute_similarities(&factors),
    };
    let outcome = MethodOutcome::LeastSquares { error, relative_error: error / squared_norm, optimization };
    Ok(MethodResult { factors, intervals: Err(NoIntervals::NoPosterior), outcome })
}

#[cfg(test)]
mod tests;
