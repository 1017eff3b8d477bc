//! A randomised diving heuristic that searches for a rational solution of non-linear or integer facts.

use super::case::{SearchCase, contains_variable};
use super::tableau::Tableau;
use crate::kernel::{Fact, Obligation};
use nmf_exact::budget::{BudgetExhausted, StepBudget};
use nmf_exact::number::Number;
use nmf_exact::polynomial::Polynomial;
use nmf_exact::rational::Rational;
use nmf_exact::univariate::Univariate;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

/// The number of random values that a dive tries for one variable.
const VALUES_PER_VARIABLE: usize = 12;

/// Searches for a point that satisfies the facts of `case`, from a `start` that satisfies the linear ones. It fixes one
/// variable at a time, without backtracking, until the facts are linear and no integer variable is fractional; `None`
/// if no trial value of a variable is feasible. Random offsets have scales from about 3^−`max_exponent` to
/// 3^`max_exponent`.
pub fn dive_for_solution(
    case: &SearchCase,
    start: &[Number],
    max_exponent: u32,
    rng: &mut Xoshiro256PlusPlus,
    budget: &mut StepBudget,
) -> Result<Option<Vec<Number>>, BudgetExhausted> {
    let mut facts = case.facts.clone();
    let mut point = start.to_vec();
    'variables: while let Some(variable) = choose_variable(&case.integer_flags, &facts, &point, rng) {
        let mut values = if let Some(values) = sample_sign_regions(&facts, variable, budget)? {
            values
                .into_iter()
                .flat_map(|x| if case.integer_flags[variable] { vec![x.floor(), x.ceil()] } else { vec![x] })
                .collect()
        } else {
            let critical_values = find_critical_values(&facts, variable, &point);
            let near = |_| {
                critical_values.choose(rng).expect("zero is always a critical value")
                    + &sample_offset(max_exponent, rng)
            };
            let values = (0..VALUES_PER_VARIABLE).map(near);
            values
                .map(|x| if case.integer_flags[variable] { (x + Number::HALF).floor() } else { x })
                .collect::<Vec<_>>()
        };
        values.dedup();
        for value in values {
            let constant = Polynomial::from(value.clone());
            let fix =
                |fact: &Fact| Ok(fact.sign.to_fact(fact.polynomial.substitute(variable, &constant, budget)?));
            let fixed = facts.iter().map(fix).collect::<Result<Vec<_>, _>>()?;
            if !fixed.iter().any(Fact::is_false_constant)
                && restore_linear_feasibility(&fixed, &mut point, budget)?
            {
                facts = fixed;
                point[variable] = value;
                continue 'variables;
            }
        }
        return Ok(None);
    }
    Ok(Some(point))
}

/// If `point` violates a linear fact, moves it to a solution of the linear facts. Returns false if they are
/// infeasible.
fn restore_linear_feasibility(
    facts: &[Fact],
    point: &mut [Number],
    budget: &mut StepBudget,
) -> Result<bool, BudgetExhausted> {
    let linear = || facts.iter().filter(|fact| fact.polynomial.degree() == 1);
    if !linear().all(|fact| fact.holds_at(point)) {
        let mut tableau = Tableau::default();
        linear().try_for_each(|fact| tableau.add_fact(fact, budget))?;
        if tableau.find_conflict(budget)?.is_some() {
            return Ok(false);
        }
        tableau.write_solution(point);
    }
    Ok(true)
}

/// Chooses a random variable of a non-linear monomial or, if there is none, a fractional integer variable. Returns
/// `None` if there is neither.
fn choose_variable(
    integer_flags: &[bool],
    facts: &[Fact],
    point: &[Number],
    rng: &mut Xoshiro256PlusPlus,
) -> Option<usize> {
    let monomials = facts.iter().flat_map(|fact| fact.polynomial.monomials());
    let mut candidates: Vec<_> =
        monomials.filter(|monomial| monomial.degree() > 1).flat_map(|m| m.factors()).copied().collect();
    if candidates.is_empty() {
        candidates.extend(find_fractional_variables(integer_flags, point));
    }
    candidates.choose(rng).copied()
}

/// Returns the integer variables whose values in `point` are not integers.
pub fn find_fractional_variables(integer_flags: &[bool], point: &[Number]) -> impl Iterator<Item = usize> {
    (0..point.len()).filter(|&variable| integer_flags[variable] && !point[variable].is_integer())
}

/// Returns trial values for `variable`: 0, both ends of an isolating interval of each real root of the facts that
/// contain it, and a point below, between and above those intervals. Returns `None` if one of those facts contains
/// another variable.
fn sample_sign_regions(
    facts: &[Fact],
    variable: usize,
    budget: &mut StepBudget,
) -> Result<Option<Vec<Number>>, BudgetExhausted> {
    let univariate_facts = || {
        facts.iter().map(|fact| &fact.polynomial).filter(|polynomial| contains_variable(polynomial, variable))
    };
    if univariate_facts().any(|polynomial| polynomial.variables().any(|other| other != variable)) {
        return Ok(None);
    }
    let product = univariate_facts()
        .try_fold(Polynomial::one(), |product, polynomial| product.multiply(polynomial, budget))?;
    let mut values = vec![Number::ZERO];
    let mut previous: Option<Number> = None;
    for mut root in
        Univariate::from_polynomial(&product, variable).unwrap_or_default().isolate_real_roots(budget)?
    {
        root.refine(&Number::HALF, budget)?;
        let (low, high) = root.interval();
        let below =
            previous.map_or(low - &Number::ONE, |previous| (&previous + low) / Number::from_integer(2));
        values.extend([below, low.clone(), high.clone()]);
        previous = Some(high.clone());
    }
    values.extend(previous.map(|last| last + Number::ONE));
    Ok(Some(values))
}

/// Returns the first convergent of the nearest-integer continued fraction of `value` that is within `tolerance`, or
/// whose denominator reaches 10⁹.
pub fn approximate_by_fraction(value: f64, tolerance: f64) -> Number {
    let mut rest = value;
    let mut convergent = (1.0, 0.0);
    let mut previous = (0.0, 1.0);
    loop {
        let partial_quotient = rest.round();
        (convergent, previous) = (
            (partial_quotient * convergent.0 + previous.0, partial_quotient * convergent.1 + previous.1),
            convergent,
        );
        let is_far = (convergent.0 / convergent.1 - value).abs() > tolerance && convergent.1.abs() < 1e9;
        if !is_far {
            let denominator = if convergent.1.is_normal() { convergent.1 as i64 } else { 1 };
            return Number::from_integer(convergent.0 as i64) / Number::from_integer(denominator);
        }
        rest = 1.0 / (rest - partial_quotient);
    }
}

/// Samples, with equal probability, zero, an integer of scale 3^k or a fraction of scale 3^−k, for a uniform k ≤
/// `max_exponent`.
fn sample_offset(max_exponent: u32, rng: &mut Xoshiro256PlusPlus) -> Number {
    let scale = 3_i64.pow(rng.random_range(0..=max_exponent));
    match rng.random_range(0..3) {
        0 => Number::ZERO,
        1 => Number::from_integer(rng.random_range(-3 * scale..=3 * scale)),
        _ => Number::from_integer(rng.random_range(-4..=4)) / Number::from_integer(2 * scale),
    }
}

/// Lists values of `variable` near which a fact may change sign, with the other variables fixed at `point`: the mean of
/// its roots, the roots of a quadratic, and the magnitude of the largest root at higher degrees. The list always
/// includes 0 and `point[variable]`.
fn find_critical_values(facts: &[Fact], variable: usize, point: &[Number]) -> Vec<Number> {
    let mut values = vec![Number::ZERO, point[variable].clone()];
    for fact in facts.iter().filter(|fact| contains_variable(&fact.polynomial, variable)) {
        let mut powers: Vec<_> =
            fact.polynomial.coefficients_in(variable).iter().map(|p| p.evaluate(point)).collect();
        while powers.pop_if(|leading| leading.is_zero()).is_some() {}
        let Some(leading) = powers.pop() else { continue };
        let monic: Vec<_> = powers.iter().map(|coefficient| coefficient / &leading).collect();
        let Some(second) = monic.last() else { continue };
        let mean_root = -second / monic.len().into();
        if let [constant, _] = &monic[..] {
            let half_width = approximate_root(&(&mean_root.pow(2) - constant).abs(), 2);
            values.extend([&mean_root - &half_width, &mean_root + &half_width]);
        } else if monic.len() > 2 {
            let magnitudes = monic
                .iter()
                .rev()
                .zip(1..)
                .map(|(coefficient, degree)| approximate_root(&coefficient.abs(), degree));
            values.extend(magnitudes.max().into_iter().flat_map(|size| [-&size, size]));
        }
        values.push(mean_root);
    }
    values
}

/// Approximates the `degree`-th root of `value`. It is exact if the root is rational, and otherwise has a relative
/// error of about 1/16.
fn approximate_root(value: &Number, degree: u32) -> Number {
    let scaled = value.to_rational();
    let [numerator, denominator] =
        [scaled.numer(), scaled.denom()].map(|part| (part << (4 * degree)).nth_root(degree));
    Rational::new(numerator, denominator).into()
}

/// Returns the number of budget steps that one evaluation of `obligation` costs.
pub fn compute_evaluation_cost(obligation: &Obligation) -> u64 {
    1 + obligation.variables.len() as u64
        + obligation.conditions.iter().map(|condition| condition.size()).sum::<u64>()
}
