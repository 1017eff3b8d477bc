//! Rank selection and intervals are accurate with the default settings.

use ndarray::{Array2, Axis};
use nmf_verify::experiment::fit::{Method, MethodOutcome, PriorChoice, fit};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::select::{Criterion, Planted, Settings, calibrate};
use nmf_verify::numeric::Factors;
use nmf_verify::numeric::Noise;
use nmf_verify::numeric::create_rng;
use nmf_verify::numeric::sampler::ChainOptions;
use nmf_verify::{Dataset, choose_rank, factorise};
use nmf_verify::{FitSettings, Silent, ratio};
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

fn create_design(rows: usize, cols: usize, rank: usize) -> Planted {
    Planted { rows, cols, rank, counts: 4000.0, depth_spread: 0.5, ..Planted::default() }
}

fn list_data_classes(base: Planted) -> [Planted; 6] {
    [
        base,
        Planted { size: Some(10.0), ..base },
        Planted { dispersion: 6.0, ..base },
        Planted { empty_rows: 3000, ..base },
        Planted { light_rows: 3000, ..base },
        Planted { deep_column: 1000.0, ..base },
    ]
}

fn draw_dataset(design: Planted) -> Dataset {
    Dataset::dense(design.draw(1).unwrap().0).unwrap()
}

fn draw_poisson(means: &Array2<f64>, seed: u64) -> Dataset {
    let mut rng = create_rng(seed, "test counts", &[]);
    Dataset::dense(means.mapv(|mean| Poisson::new(mean).map_or(0.0, |distribution| rng.sample(distribution))))
        .unwrap()
}

#[test]
fn the_rank_is_found_in_every_class_of_ordinary_data() {
    for design in list_data_classes(create_design(40, 30, 3)) {
        assert_eq!(choose_rank(&draw_dataset(design)).unwrap().rank(), 3, "{design:?}");
    }
}

/// A one-sided binomial test at the level 0.005: at an accuracy of 90%, at most 4 errors in 126 have the probability
/// 0.0036. At an accuracy of 99% the test fails for about 1 seed in 100.
#[test]
#[ignore = "a long study"]
fn more_than_nine_planted_ranks_in_ten_are_found() {
    let designs: Vec<_> = (2..=8).flat_map(|rank| list_data_classes(create_design(80, 70, rank))).collect();
    let mut records = calibrate(&designs, 3, &Settings::default(), &Runner::default()).unwrap();
    records.retain(|record| record.criterion == Criterion::Sharp);
    let errors: Vec<_> = records.iter().flat_map(|record| &record.errors).collect();
    assert_eq!(errors.len(), 126);
    assert!(errors.iter().filter(|error| ***error != 0).count() <= 4, "{records:?}");
    for record in &records {
        assert!(record.compute_fraction(std::cmp::Ordering::Equal) >= 0.9, "{record:?}");
    }
}

#[test]
fn pure_noise_has_rank_1() {
    for (shape, mean) in [((150, 120), 0.04), ((40, 300), 0.03), ((40, 30), 0.5)] {
        assert_eq!(
            choose_rank(&draw_poisson(&Array2::from_elem(shape, mean), 1)).unwrap().rank(),
            1,
            "{shape:?}"
        );
    }
}

#[test]
fn a_table_scaled_to_a_million_keeps_its_rank() {
    let (counts, _) = create_design(30, 12, 3).draw(1).unwrap();
    let scaled = (&counts / &counts.sum_axis(Axis(0)) * 1e6).mapv(f64::round);
    assert_eq!(choose_rank(&Dataset::dense(scaled).unwrap()).unwrap().rank(), 3);
}

#[test]
fn each_variance_function_is_identified_with_its_dispersion() {
    let [equidispersed, quadratic, linear, ..] = list_data_classes(create_design(60, 50, 2));
    let noise =
        |design| choose_rank(&draw_dataset(design)).unwrap().chosen().counts().unwrap().assumptions.noise;
    // Over 2,800 degrees of freedom a variance is known to 4%, so 25% is six standard errors.
    assert_eq!(noise(equidispersed), Noise::Poisson);
    assert!(matches!(noise(quadratic), Noise::Quadratic { size } if (size / 10.0 - 1.0).abs() < 0.25));
    assert!(matches!(noise(linear), Noise::Linear { factor } if (factor / 6.0 - 1.0).abs() < 0.25));
}

#[test]
fn empty_and_low_count_rows_are_fitted_with_their_observed_totals() {
    let (counts, _) =
        Planted { light_rows: 500, empty_rows: 100, ..create_design(20, 15, 2) }.draw(1).unwrap();
    let result = factorise(&Dataset::dense(counts.clone()).unwrap(), 2).unwrap();
    let fitted = result.factors.u.dot(&result.factors.v).sum_axis(Axis(1));
    let observed = counts.sum_axis(Axis(1));
    assert!((20..620).all(|row| (fitted[row] - observed[row]).abs() <= 1e-9 * observed[row]));
    assert_eq!(
        (result.support.count_excluded().0, result.counts.unwrap().low_count_excluded.0 / 10),
        (100, 50)
    );
    let [lower, upper] = result.intervals.unwrap();
    assert!(lower.u[(30, 0)] < result.factors.u[(30, 0)] && result.factors.u[(30, 0)] < upper.u[(30, 0)]);
    assert_eq!(upper.u[(619, 0)], 0.0);
}

/// Computes the fraction of true entries inside the default intervals, scaled about the estimate by `width`.
fn compute_coverage(dataset: &Dataset, truth: &Factors, width: f64) -> f64 {
    let result = factorise(dataset, truth.rank()).unwrap();
    let [lower, upper] = result.intervals.unwrap();
    let sums = truth.u.sum_axis(Axis(0));
    let mut covered_count = 0;
    for k in 0..truth.rank() {
        let (u, v) = (&truth.u.column(k) / sums[k], &truth.v.row(k) * sums[k]);
        let distance = |l: &usize| (&result.factors.u.column(*l) - &u).mapv(f64::abs).sum();
        let l = (0..truth.rank()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
        let entries = |factors: &Factors| {
            Vec::from_iter(factors.u.column(l).into_iter().chain(factors.v.row(l)).copied())
        };
        let low = entries(&lower);
        let centre = entries(&result.factors);
        let high = entries(&upper);
        let is_covered = |&(i, value): &(usize, &f64)| {
            (low[i]..=high[i]).contains(&(centre[i] + (value - centre[i]) / width))
        };
        covered_count += u.iter().chain(&v).enumerate().filter(is_covered).count();
    }
    covered_count as f64 / (truth.u.len() + truth.v.len()) as f64
}

#[test]
#[ignore = "a long study"]
fn default_intervals_cover_and_half_as_wide_ones_do_not() {
    // One matrix's coverage has a standard deviation of about 0.04, so each limit is four standard errors off.
    let mean = |each: &dyn Fn(u64) -> f64| (1..=8).map(each).sum::<f64>() / 8.0;
    for size in [None, Some(20.0)] {
        let planted = |seed, width| {
            let (counts, truth) = Planted { size, ..create_design(40, 30, 3) }.draw(seed).unwrap();
            compute_coverage(&Dataset::dense(counts).unwrap(), &truth, width)
        };
        assert!(mean(&|seed| planted(seed, 1.0)) > 0.85, "{size:?}");
        assert!(mean(&|seed| planted(seed, 0.5)) < 0.85, "{size:?}");
    }
    let from_prior = mean(&|seed| {
        let mut rng = create_rng(seed, "test prior", &[]);
        let [u, v] = [(40, 3), (3, 30)]
            .map(|shape| Array2::from_shape_simple_fn(shape, || rng.sample(Gamma::new(0.5, 6.0).unwrap())));
        compute_coverage(&draw_poisson(&u.dot(&v), seed), &Factors { u, v }, 1.0)
    });
    assert!((0.89..0.99).contains(&from_prior), "{from_prior}");
}

#[test]
fn hmc_mixes_at_shapes_below_and_above_one_half() {
    let dataset = Dataset::dense(create_design(40, 30, 3).draw(1).unwrap().0).unwrap();
    for twentieths in [8, 11, 15, 20] {
        let prior = PriorChoice { shapes: [(); 2].map(|()| ratio(twentieths, 20)), ..PriorChoice::default() };
        let options = ChainOptions { extend: false, ..ChainOptions::default() };
        let settings = FitSettings { method: Method::Gibbs(options), prior, ..FitSettings::rank(3) };
        let MethodOutcome::Gibbs { diagnostics, .. } = fit(&dataset, &settings, &Silent).unwrap().outcome
        else {
            unreachable!()
        };
        // R̂ ≤ 1.05 and ESS ≥ 200, without extension. Chains that stick at the boundary at zero have R̂ > 2.
        assert!(diagnostics.unwrap().converged(), "{twentieths}: {diagnostics:?}");
    }
}

#[test]
fn clusters_and_an_outlier_are_not_modelled_as_overdispersion() {
    let level =
        |(row, col): (usize, usize)| if row / 8 == col / 6 { 200.0 * (1 + row % 4) as f64 } else { 0.0 };
    let means = Array2::from_shape_fn((48, 36), level);
    let clusters = draw_poisson(&means, 1);
    assert_eq!(choose_rank(&clusters).unwrap().rank(), 6);
    let settings = FitSettings { intervals: false, ..FitSettings::rank(6) };
    let Factors { u, v } = fit(&clusters, &settings, &Silent).unwrap().factors;
    assert!((u.dot(&v) - &means).mapv(f64::abs).sum() < 0.05 * means.sum());

    let mut counts = create_design(40, 30, 3).draw(1).unwrap().0;
    counts[(7, 11)] = 1e5;
    assert_eq!(choose_rank(&Dataset::dense(counts).unwrap()).unwrap().rank(), 4, "the cell is a component");
}

#[test]
fn ratings_are_not_classified_as_counts() {
    let mut rng = create_rng(1, "ratings", &[]);
    let [u, v] =
        [(70, 3), (3, 50)].map(|shape| Array2::from_shape_simple_fn(shape, || rng.random_range(0.3..1.6)));
    let means = u.dot(&v);
    let rated = |mean: f64| if rng.random_bool(0.3) { f64::NAN } else { mean.round() };
    let ratings = Dataset::dense(means.mapv(rated)).unwrap();
    let selection = choose_rank(&ratings).unwrap();
    assert_eq!(selection.criterion, Criterion::HeldOut);
    // Rounding is a function of the mean and not noise, so a further component can predict a little of it.
    assert!((3..=4).contains(&selection.rank()));
    assert_eq!(factorise(&ratings, 3).unwrap().method.name(), "hals");
    assert_eq!(choose_rank(&draw_poisson(&means, 1)).unwrap().criterion, Criterion::Sharp);
}
