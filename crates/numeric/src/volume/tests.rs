//! Tests on random ideals: the pole is invariant under equivalent descriptions, and the volume estimate agrees with
//! it.

use crate::random::{Rng, create_rng};
use crate::volume::VolumeEstimate;
use nmf_core::Silent;
use nmf_exact::echelon::compute_rank;
use nmf_exact::ideal::{Resolution, WeightedIdeal};
use nmf_exact::number::Number;
use nmf_exact::rational::to_f64;
use rand::RngExt;

const NAMES: [&str; 3] = ["x", "y", "z"];
const STEPS: u64 = 3_000_000;

/// One to three generators in two or three variables, each of up to three terms of degree 1 to 5.
struct RandomIdeal {
    dimension: usize,
    generators: Vec<Vec<(i64, Vec<usize>)>>,
    rng: Rng,
}

impl RandomIdeal {
    /// Draws the ideal from the random stream that `index` selects.
    fn new(index: u64) -> Self {
        let mut stream = create_rng(1, "random ideal", &[index]);
        let dimension = stream.random_range(2..=3);
        let generator = |stream: &mut Rng| {
            let mut monomials = std::collections::BTreeSet::new();
            for _ in 0..[2, 2, 3, 3, 1][stream.random_range(0..5)] {
                let degree = [1, 2, 2, 2, 3, 3, 3, 4, 4, 5][stream.random_range(0..10)];
                let mut monomial: Vec<_> = (0..degree).map(|_| stream.random_range(0..dimension)).collect();
                monomial.sort_unstable();
                monomials.insert(monomial);
            }
            monomials
                .into_iter()
                .map(|monomial| ([-2, -1, 1, 3][stream.random_range(0..4)], monomial))
                .collect()
        };
        let generators = (0..stream.random_range(1..=3)).map(|_| generator(&mut stream)).collect();
        Self { dimension, generators, rng: stream }
    }

    /// Formats the generators, with `images[i]` in place of variable i.
    fn format_generators(&self, images: &[impl AsRef<str>]) -> Vec<String> {
        let term = |(coefficient, monomial): &(i64, Vec<usize>)| {
            monomial.iter().fold(coefficient.to_string(), |text, &variable| {
                format!("{text}*({})", images[variable].as_ref())
            })
        };
        self.generators.iter().map(|terms| Vec::from_iter(terms.iter().map(term)).join(" + ")).collect()
    }

    /// Formats the generators after a random invertible linear change of variables.
    fn change_variables(&mut self) -> Vec<String> {
        loop {
            let mut row = || {
                Vec::from_iter(
                    (0..self.dimension).map(|_| Number::from_integer(self.rng.random_range(-2..=2))),
                )
            };
            let matrix: Vec<_> = (0..self.dimension).map(|_| row()).collect();
            if compute_rank(matrix.clone()) == self.dimension {
                let form = |row: &Vec<Number>| {
                    Vec::from_iter(row.iter().zip(NAMES).map(|(entry, name)| format!("{entry}*{name}")))
                        .join(" + ")
                };
                return self.format_generators(&Vec::from_iter(matrix.iter().map(form)));
            }
        }
    }

    /// Formats other generators of the same ideal: each times a unit plus a multiple of its predecessor, and one
    /// redundant generator.
    fn change_generators(&mut self) -> Vec<String> {
        let mut generators = self.format_generators(&NAMES);
        for index in 0..generators.len() {
            let [first, second] = [(); 2].map(|()| NAMES[self.rng.random_range(0..self.dimension)]);
            let multiple = self.rng.random_range(-2..=2);
            let added =
                generators[..index].last().map(|before| format!(" + ({multiple} + {second}^2)*({before})"));
            generators[index] = format!("(7 - {first})*({}){}", generators[index], added.unwrap_or_default());
        }
        generators.push(format!("x*({}) + 5*y*({})", generators[0], generators[generators.len() - 1]));
        generators
    }
}

/// Resolves the ideal of `generators` within `STEPS` steps, and panics on an error. `weight` is the monomial density of
/// the volume, and `positive` names the variables that are restricted to be non-negative.
fn resolve_ideal(generators: &[String], weight: &str, positive: &[&str]) -> Resolution {
    let ideal = WeightedIdeal::parse(generators, weight).unwrap().positive(positive).unwrap();
    ideal.resolve_within(STEPS, &Silent).unwrap_or_else(|error| panic!("{generators:?}: {error}"))
}

/// Asserts that the bounds overlap, and that the poles are equal if both are decided. Returns whether both are.
fn assert_consistent(x: &Resolution, y: &Resolution, case: &impl std::fmt::Debug) -> bool {
    assert!(x.lower() <= y.upper().unwrap() && y.lower() <= x.upper().unwrap(), "{case:?}");
    x.pole().zip(y.pole()).map(|(x, y)| assert_eq!(x, y, "{case:?}")).is_some()
}

/// Compares the poles of `count` random ideals with those of equivalent descriptions. At least 80% must be decided.
fn check_invariance(count: u64) {
    let mut compared = [0; 3];
    for mut case in (0..count).map(RandomIdeal::new) {
        let forms = [case.format_generators(&NAMES), case.change_variables(), case.change_generators()];
        let resolutions = forms.each_ref().map(|generators| resolve_ideal(generators, "1", &[]));
        for (compared, other) in compared.iter_mut().zip(&resolutions) {
            *compared += u64::from(assert_consistent(&resolutions[0], other, &forms));
        }
    }
    println!(
        "of {count}, decided as drawn, and also in other variables, and with other generators: {compared:?}"
    );
    assert!(compared.iter().all(|&compared| 10 * compared >= 8 * count), "{compared:?}");
}

#[test]
fn pole_is_invariant_under_changes_of_variables_and_generators() {
    check_invariance(40);
}

#[test]
#[ignore = "a long study"]
fn pole_is_invariant_for_500_ideals() {
    check_invariance(500);
}

/// With x ≥ 0 and the weight x^w, putting x² for x gives the weight x^(2w + 1) and no sign.
#[test]
fn nonnegative_weighted_variable_is_equivalent_to_a_square() {
    let mut compared = 0;
    for (index, case) in (1000..1100).map(RandomIdeal::new).enumerate() {
        let [weight, squared] = [["x^(-1/2)*y", "x^0*y^3"], ["x^0*y^(-3/4)", "x*y^(-1/2)"]][index % 2];
        let [signed, squares] =
            [case.format_generators(&NAMES), case.format_generators(&["x^2", "y^2", "z"])];
        compared += usize::from(assert_consistent(
            &resolve_ideal(&signed, weight, &["x", "y"]),
            &resolve_ideal(&squares, squared, &[]),
            &signed,
        ));
    }
    assert!(compared >= 80, "{compared}");
}

/// Student's t with 7 degrees of freedom lies within 3.5 with probability 99%. The test asks for 95%.
#[test]
#[ignore = "a long study"]
fn volume_estimate_agrees_with_the_pole_of_500_ideals() {
    let (mut decided, mut agreeing, mut shifted, mut errors) = (0, 0, 0, Vec::new());
    for index in 0..500 {
        let generators = RandomIdeal::new(index).format_generators(&NAMES);
        let Some(pole) = resolve_ideal(&generators, "1", &[]).pole() else { continue };
        let estimate = VolumeEstimate::with_point_count(
            &WeightedIdeal::parse(&generators, "1").unwrap(),
            24,
            index,
            &Silent,
        )
        .unwrap();
        let is_near = |lambda: f64| usize::from((estimate.lambda - lambda).abs() <= 3.5 * estimate.std_error);
        let lambda = to_f64(&pole.lambda.to_rational());
        (decided, agreeing, shifted) =
            (decided + 1, agreeing + is_near(lambda), shifted + is_near(lambda + 0.25));
        errors.push(estimate.std_error);
    }
    errors.sort_by(f64::total_cmp);
    println!(
        "{agreeing} of {decided} agree, {shifted} with λ + 1/4; median error {:.3}",
        errors[decided / 2]
    );
    assert!(100 * agreeing >= 95 * decided && 4 * shifted <= decided);
}
