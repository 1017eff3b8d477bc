//! Differential tests on seeded random claims. Each claim has its own evaluator, so the parser is tested too.

use super::parse;
use crate::{Verdict, prove};
use nmf_exact::number::Number;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use std::rc::Rc;

const VARIABLES: [&str; 4] = ["w", "x", "y", "z"];

/// Why the reference evaluator has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum EvaluationError {
    Undefined,
    /// A square root that the evaluator cannot compute exactly.
    Inexact,
}

type Evaluator<T> = Rc<dyn Fn(&[Number]) -> Result<T, EvaluationError>>;

/// A random expression or condition, as source text and as a reference evaluator.
#[derive(Clone)]
struct GeneratedTerm<T> {
    text: String,
    evaluate: Evaluator<T>,
}

/// Builds the term `text`, whose value is `operation` applied to the values of `x` and `y`.
fn combine_terms<T: 'static, U: 'static>(
    text: String,
    x: &GeneratedTerm<T>,
    y: &GeneratedTerm<T>,
    operation: fn(T, T) -> Result<U, EvaluationError>,
) -> GeneratedTerm<U> {
    let x = x.evaluate.clone();
    let y = y.evaluate.clone();
    GeneratedTerm { text, evaluate: Rc::new(move |point| operation(x(point)?, y(point)?)) }
}

fn build_constant(value: Number) -> GeneratedTerm<Number> {
    GeneratedTerm { text: format!("({value})"), evaluate: Rc::new(move |_| Ok(value.clone())) }
}

/// Generates a fraction with a numerator from −7 to 7 and a denominator of 1, 2 or 3.
fn generate_constant(rng: &mut Random) -> GeneratedTerm<Number> {
    build_constant(Number::ratio(rng.random_range(-7..=7), *[1, 1, 1, 2, 3].choose(rng).unwrap()).unwrap())
}

/// Returns the square root of `value` if that root is k/12 for an integer k < 400. Otherwise the error is `Undefined`
/// for a negative `value`, or else `Inexact`. The second argument is unused.
fn compute_exact_sqrt(value: Number, _: Number) -> Result<Number, EvaluationError> {
    let mut candidates = (0..400).map(Number::with_denominator::<12>);
    let error = if value.sign().is_lt() { EvaluationError::Undefined } else { EvaluationError::Inexact };
    candidates.find(|root| root * root == value).ok_or(error)
}

/// Generates a numeric expression of the given `depth`, which is piecewise linear if `linear` is set.
fn generate_expression(rng: &mut Random, depth: u32, linear: bool) -> GeneratedTerm<Number> {
    if depth == 0 {
        let index = rng.random_range(0..=VARIABLES.len());
        let Some(name) = VARIABLES.get(index) else { return generate_constant(rng) };
        return GeneratedTerm {
            text: (*name).into(),
            evaluate: Rc::new(move |point| Ok(point[index].clone())),
        };
    }
    let other_depth = rng.random_range(0..depth);
    let x = generate_expression(rng, depth - 1, linear);
    let y = generate_expression(rng, other_depth, linear);
    let a = &x.text;
    let b = &y.text;
    match rng.random_range(0..if linear { 10 } else { 15 }) {
        0 => combine_terms(format!("({a} + {b})"), &x, &y, |x, y| Ok(x + y)),
        1 => combine_terms(format!("({a} - {b})"), &x, &y, |x, y| Ok(x - y)),
        2 => combine_terms(format!("min({a}, {b})"), &x, &y, |x, y| Ok(x.min(y))),
        3 => combine_terms(format!("max({a}, {b})"), &x, &y, |x, y| Ok(x.max(y))),
        4 => {
            let test = generate_condition(rng, other_depth, linear);
            let text = format!("(if {} then {a} else {b})", test.text);
            let value = move |point: &[Number]| {
                if (test.evaluate)(point)? { (x.evaluate)(point) } else { (y.evaluate)(point) }
            };
            GeneratedTerm { text, evaluate: Rc::new(value) }
        }
        5 => {
            let scale = generate_constant(rng);
            combine_terms(format!("{} * {a}", scale.text), &scale, &x, |x, y| Ok(x * y))
        }
        6 => combine_terms(format!("abs({a})"), &x, &x, |x, y| Ok(x.max(-y))),
        7 => {
            combine_terms(format!("floor({a} / 2)"), &x, &x, |x, _| Ok((x / Number::from_integer(2)).floor()))
        }
        8 => combine_terms(format!("ceil({a})"), &x, &x, |x, _| Ok(-(-x).floor())),
        9 => {
            let k = build_constant(
                Number::ratio(rng.random_range(2..=5), *[1, 1, 1, 2].choose(rng).unwrap()).unwrap(),
            );
            combine_terms(format!("mod({a}, {})", k.text), &x, &k, |x, k| Ok(&x - &((&x / &k).floor() * k)))
        }
        10 => combine_terms(format!("({b})^2"), &y, &y, |x, y| Ok(x * y)),
        11 => combine_terms(format!("sqrt({a})"), &x, &x, compute_exact_sqrt),
        // The variable keeps the divisor from being the constant 0, which the parser rejects.
        12 => combine_terms(format!("({a} / ({b} + 0 * w))"), &x, &y, |x, y| {
            (!y.is_zero()).then(|| x / y).ok_or(EvaluationError::Undefined)
        }),
        _ => combine_terms(format!("{a} * {b}"), &x, &y, |x, y| Ok(x * y)),
    }
}

type NamedRelation = (&'static str, fn(Number, Number) -> Result<bool, EvaluationError>);
const RELATIONS: [NamedRelation; 6] = [
    ("<", |x, y| Ok(x < y)),
    ("<=", |x, y| Ok(x <= y)),
    ("==", |x, y| Ok(x == y)),
    ("!=", |x, y| Ok(x != y)),
    (">=", |x, y| Ok(x >= y)),
    (">", |x, y| Ok(x > y)),
];

/// Generates a comparison, or a Boolean combination of conditions. `depth` limits the nesting, and `linear` restricts
/// the operands to piecewise linear expressions.
fn generate_condition(rng: &mut Random, depth: u32, linear: bool) -> GeneratedTerm<bool> {
    let choice = rng.random_range(0..12);
    let lower = depth.saturating_sub(1);
    if choice > 2 || depth == 0 {
        let x = generate_expression(rng, depth, linear);
        let y = generate_expression(rng, lower, linear);
        let (symbol, test) = RELATIONS.choose(rng).unwrap();
        return combine_terms(format!("{} {symbol} {}", x.text, y.text), &x, &y, *test);
    }
    let p = generate_condition(rng, lower, linear);
    let q = generate_condition(rng, lower, linear);
    match choice {
        0 => combine_terms(format!("({} and {})", p.text, q.text), &p, &q, |p, q| Ok(p && q)),
        1 => combine_terms(format!("({} or {})", p.text, q.text), &p, &q, |p, q| Ok(p || q)),
        _ => combine_terms(format!("not {}", p.text), &p, &p, |p, _| Ok(!p)),
    }
}

/// A document with one claim, and the evaluators of its hypotheses and goal.
pub struct RandomClaim {
    pub text: String,
    pub linear: bool,
    /// Points where the hypotheses hold.
    samples: Vec<Vec<Number>>,
    hypotheses: Vec<GeneratedTerm<bool>>,
    goal: GeneratedTerm<bool>,
}

/// Generates the claim for `seed`. Two in three are piecewise linear. Most goals are chosen to hold at the sample
/// points that satisfy the hypotheses, because an unfiltered goal is nearly always trivially false.
pub fn generate_claim(seed: u64) -> RandomClaim {
    let rng = &mut Random::seed_from_u64(seed);
    let linear = !seed.is_multiple_of(3);
    let integer_count = rng.random_range(0..=VARIABLES.len());
    let mut samples: Vec<Vec<_>> = Vec::new();
    for _ in 0..100 {
        let value = |index| {
            Number::ratio(rng.random_range(-6..=6), if index < integer_count { 1 } else { 2 }).unwrap()
        };
        samples.push((0..VARIABLES.len()).map(value).collect());
    }
    let mut hypotheses = Vec::new();
    for _ in 0..rng.random_range(0..=4) {
        let depth = rng.random_range(0..=2);
        let hypothesis = generate_condition(rng, depth, linear);
        if samples.iter().any(|point| (hypothesis.evaluate)(point) == Ok(true)) {
            samples.retain(|point| (hypothesis.evaluate)(point) == Ok(true));
            hypotheses.push(hypothesis);
        }
    }
    let mut goals = std::iter::repeat_with(|| generate_condition(rng, 3, linear)).take(200);
    let first = goals.next().unwrap();
    let goal =
        goals.find(|goal| samples.iter().all(|point| (goal.evaluate)(point) != Ok(false))).unwrap_or(first);
    let declare = |(index, name)| format!("{} {name}\n", if index < integer_count { "int" } else { "real" });
    let declarations: String = VARIABLES.iter().enumerate().map(declare).collect();
    let assumptions: String =
        hypotheses.iter().map(|hypothesis| format!("assume {}\n", hypothesis.text)).collect();
    RandomClaim {
        text: format!("{declarations}{assumptions}claim c: {}\n", goal.text),
        linear,
        samples,
        hypotheses,
        goal,
    }
}

impl RandomClaim {
    /// Whether `point` is a counterexample: no hypothesis is false, and the goal is false or something is undefined.
    /// Returns `None` if a value is inexact.
    fn fails_at(&self, point: &[Number]) -> Option<bool> {
        let values: Vec<_> =
            self.hypotheses.iter().chain([&self.goal]).map(|part| (part.evaluate)(point)).collect();
        let is_hypothesis_false = values[..self.hypotheses.len()].contains(&Ok(false));
        (!values.contains(&Err(EvaluationError::Inexact)))
            .then(|| !is_hypothesis_false && values.iter().any(|value| *value != Ok(true)))
    }
}

#[test]
fn verdicts_on_random_claims_agree_with_evaluation() {
    let mut proved = 0;
    let mut refuted = 0;
    let mut undecided = 0;
    for claim in (0..300).map(generate_claim) {
        match prove(&parse(&claim.text).unwrap()).unwrap().remove(0).verdict {
            Verdict::Proved => {
                // The goal was chosen on the samples, so test it on multiples of them as well.
                for (multiplier, point) in [1, -1, 2, 5]
                    .into_iter()
                    .flat_map(|multiplier| claim.samples.iter().map(move |x| (multiplier, x)))
                {
                    let point: Vec<_> = point.iter().map(|x| x * &Number::from_integer(multiplier)).collect();
                    assert_ne!(claim.fails_at(&point), Some(true), "{}", claim.text);
                }
                proved += 1;
            }
            Verdict::Refuted { witness, .. } => {
                let point: Vec<_> = witness.values.iter().map(|(_, value)| value.into()).collect();
                assert_ne!(claim.fails_at(&point), Some(false), "{}", claim.text);
                let is_integer = |name| claim.text.contains(&format!("int {name}"));
                assert!(witness.values.iter().all(|(name, value)| value.is_integer() || !is_integer(name)));
                refuted += 1;
            }
            Verdict::Undecided { .. } => undecided += 1,
        }
    }
    assert!(
        proved >= 60 && refuted >= 60 && undecided <= 6,
        "{proved} proved, {refuted} refuted, {undecided} undecided"
    );
}
