//! Tests of the count likelihoods, the masked variational fit, HMC and the relabelling of draws.

use crate::Silent;
use crate::experiment::fit::PosteriorSample;
use ndarray::{Array2, Axis, array};
use nmf_numeric::dispersion::{DispersionEstimator, DispersionRule, Noise};
use nmf_numeric::factors::Factors;
use nmf_numeric::fit_model::{CountModel, FitModel};
use nmf_numeric::hamiltonian::{HmcOptions, HmcProblem};
use nmf_numeric::mask::Mask;
use nmf_numeric::matrix::{Csr, Matrix};
use nmf_numeric::prior::{Gamma, Prior};
use nmf_numeric::random::create_rng;
use nmf_numeric::sampler::Schedule;
use nmf_numeric::statistics::{Measured, critical_t_value};
use nmf_numeric::variational::{CountFitter, SearchBudget};
use rand::RngExt;
use rand::seq::SliceRandom;
use statrs::distribution::{Discrete, NegativeBinomial, Poisson};

const NOISE_MODELS: [Noise; 3] =
    [Noise::Poisson, Noise::Linear { factor: 3.0 }, Noise::Quadratic { size: 2.5 }];

/// Computes the log probability of `count` under `noise` with this `mean`, using `statrs` as the reference.
fn ln_probability(noise: Noise, count: f64, mean: f64) -> f64 {
    let success_probability = noise.inflation(mean).recip();
    match noise {
        Noise::Poisson => Poisson::new(mean).unwrap().ln_pmf(count as u64),
        _ => NegativeBinomial::new(
            mean * success_probability / (1.0 - success_probability),
            success_probability,
        )
        .unwrap()
        .ln_pmf(count as u64),
    }
}

/// Creates a prior with the shapes `u` and `v`, and the rates 0.5 for U and 0.4 for V.
fn create_prior(u: f64, v: f64) -> Prior {
    Prior::new(Gamma { shape: u, rate: 0.5 }, Gamma { shape: v, rate: 0.4 }).unwrap()
}

#[test]
fn log_likelihood_ratio_matches_the_negative_binomial_pmf() {
    for (noise, count, mean) in NOISE_MODELS.into_iter().flat_map(|noise_model| {
        [(noise_model, 0.0, 3.0), (noise_model, 1.0, 0.01), (noise_model, 40.0, 25.0)]
    }) {
        let expected = ln_probability(noise, count, mean) - ln_probability(Noise::Poisson, count, mean);
        assert!(
            (DispersionEstimator::from_cells([(count, mean)].into_iter()).compute_log_likelihood_gain(noise)
                - expected)
                .abs()
                < 1e-9,
            "{noise:?}"
        );
    }
}

#[test]
fn trivial_masks_and_scales_give_the_homogeneous_free_energy() {
    let mut rng = create_rng(1, "counts", &[]);
    for shape in [(13, 21), (21, 13)] {
        let matrix =
            Matrix::Dense(Array2::from_shape_simple_fn(shape, || f64::from(rng.random_range(0..30))));
        let homogeneous = CountModel {
            data: FitModel::from_matrix(&matrix),
            prior: create_prior(0.5, 2.0),
            scales: [None, None],
        };
        let energy = |model: CountModel| {
            let fitter = CountFitter::new(&model, 1).unwrap();
            let effort = SearchBudget::Full(Default::default());
            fitter.fit(&model, DispersionRule::Poisson, 1, effort, &Silent, None).unwrap().free_energy.total()
        };
        let every_cell = ndarray::indices(shape).into_iter().map(|(i, j)| (i as u32, j as u32)).collect();
        for mask in [Mask::from_missing(shape, Vec::new()), Mask::from_observed(shape, every_cell)] {
            let masked =
                CountModel { data: FitModel { mask: Some(&mask), ..homogeneous.data }, ..homogeneous };
            assert!((energy(masked) - energy(homogeneous)).abs() < 1e-3);
        }
        // Doubling every row's prior mean is halving the rate.
        let twos = vec![2.0; shape.0];
        let halved = Prior::new(Gamma { shape: 0.5, rate: 0.25 }, homogeneous.prior.v()).unwrap();
        let doubled = energy(CountModel { scales: [Some(&twos), None], ..homogeneous });
        assert!((doubled - energy(CountModel { prior: halved, ..homogeneous })).abs() < 1e-3);
        assert!((doubled - energy(homogeneous)).abs() > 0.1);
    }
}

/// Estimates the posterior mean of entry `cell` of UV, for a 2 × 3 `model` at rank 2, by weighting draws from the prior
/// with their likelihood under `noise`.
fn estimate_mean_by_importance_sampling(model: &CountModel, noise: Noise, cell: (usize, usize)) -> Measured {
    let mut rng = create_rng(1, "importance", &[]);
    let mut batch = |_| {
        let (mut total, mut weighted) = (0.0, 0.0);
        for _ in 0..8000 {
            let [mut u, v] = [(0, (2, 2)), (1, (2, 3))].map(|(axis, shape)| {
                let Gamma { shape: phi, rate } = model.prior.for_axis(axis);
                Array2::from_shape_simple_fn(shape, || {
                    rng.sample(rand_distr::Gamma::new(phi, 1.0 / rate).unwrap())
                })
            });
            model.data.fixed_u.iter().for_each(|fixed| u.column_mut(0).assign(&fixed.column(0)));
            let means = u.dot(&v);
            let observed = means
                .indexed_iter()
                .filter(|((i, j), _)| model.data.mask.is_none_or(|mask| mask.is_observed(*i, *j)));
            let weight = observed
                .map(|((i, j), mean)| ln_probability(noise, model.data.matrix.get(i, j), mean.max(1e-12)))
                .sum::<f64>()
                .exp();
            (total, weighted) = (total + weight, weighted + weight * means[cell]);
        }
        weighted / total
    };
    Measured::mean_of(&Vec::from_iter((0..16).map(&mut batch)))
}

#[test]
fn hmc_matches_importance_sampling_only_under_the_same_likelihood() {
    let counts = array![[3.0, 0.0, 0.0], [0.0, 4.0, 1.0]];
    let matrix = Matrix::Sparse(Csr::csr_from_dense(counts.view(), 0.0));
    let fixed = array![[2.0], [0.3]];
    let all_but = Mask::from_missing((2, 3), vec![(0, 2)]);
    let only = Mask::from_observed((2, 3), vec![(0, 0), (0, 1), (1, 1), (1, 2)]);
    let cases = [
        (NOISE_MODELS[0], Some(&all_but), None, create_prior(0.5, 0.5)),
        (NOISE_MODELS[1], None, Some(fixed.view()), create_prior(0.5, 1.5)),
        (NOISE_MODELS[2], Some(&only), None, create_prior(0.35, 1.0)),
    ];
    for (noise, mask, fixed_u, prior) in cases {
        let model = CountModel {
            data: FitModel { matrix: &matrix, mask, n: 1.0, fixed_u },
            prior,
            scales: [None, None],
        };
        let means = Factors { u: array![[2.0, 0.5], [0.3, 1.0]], v: Array2::ones((2, 3)) };
        let plan = HmcOptions {
            chains: 16,
            schedule: Schedule { warmup: 200, draws: 1000, thin: 1 },
            storage_interval: 1,
            budget_seconds: 0.0,
            is_converged: |_| true,
            seed: 1,
        };
        let (draws, ..) = HmcProblem { model: &model, noise, dispersion: 1.0, means: &means }
            .sample(&plan, &Silent)
            .unwrap();
        let chain = |draws: &[Factors]| {
            draws.iter().map(|draw| draw.u.row(0).dot(&draw.v.column(1))).sum::<f64>() / 1000.0
        };
        let sampled = Measured::mean_of(&Vec::from_iter(draws.chunks(1000).map(chain)));
        // A t test at the level 10⁻⁴ in each tail.
        let score = |noise| {
            sampled.minus(estimate_mean_by_importance_sampling(&model, noise, (0, 1))).score().abs()
                / critical_t_value(1e-4, 16)
        };
        assert!(score(noise) < 1.0, "{noise:?}: {sampled}");
        assert!(
            score(if noise == NOISE_MODELS[0] { NOISE_MODELS[1] } else { NOISE_MODELS[0] }) > 1.0,
            "{noise:?}: {sampled}"
        );
    }
}

#[test]
fn alignment_undoes_any_relabelling_and_rescaling() {
    let mut rng = create_rng(1, "labels", &[]);
    let truth = Factors {
        u: array![[0.7, 0.1, 0.2], [0.2, 0.8, 0.1], [0.1, 0.1, 0.7]],
        v: array![[50.0, 40.0], [5.0, 20.0], [3.0, 1.0]],
    };
    let draw = |_| {
        let mut order = [0, 1, 2];
        order.shuffle(&mut rng);
        let Factors { u, v } = truth.reorder_components(&order);
        let scales = Array2::from_shape_simple_fn((1, 3), || rng.random_range(0.1..10.0));
        Factors { u: u * &scales, v: v / scales.t() * rng.random_range(0.3..1.7) }
    };
    // More draws than are summarised, so that the others are seen to be aligned too.
    let (mean, sample) = PosteriorSample::align_to_mean((0..5000).map(draw).collect(), vec![1.0; 5000], 0);
    assert!((mean.u - &truth.u).iter().all(|error| error.abs() < 1e-12));
    assert!((mean.v / &truth.v).iter().all(|ratio| (ratio - 1.0).abs() < 0.05));
    for Factors { u, .. } in sample.draws() {
        assert!((u / &u.sum_axis(Axis(0)) - &truth.u).iter().all(|error| error.abs() < 1e-12));
    }
    assert!((sample.compute_min_mass_fraction() - 4.0 / 119.0).abs() < 1e-12);
}
