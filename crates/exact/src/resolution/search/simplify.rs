//! Finds moves that simplify a chart without changing its pole.

use super::factor::compute_gcd;
use super::{ResolutionSearch, grading};
use crate::budget::{BudgetResult, StepBudget};
use crate::monomial::Monomial;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::algebra::{
    as_variable, build_term, collect_variables, degree_in, divide, divide_by_monomial, divide_exactly,
    filter_terms, get_leading_term, restrict_monomial,
};
use crate::resolution::kernel::{Chart, ChartMove};

const MAX_MOVES: usize = 300;

/// Whether the ideal of `new` has fewer terms than that of `old`, or at most twice as many and a lexicographically
/// greater sorted list of term degrees.
fn is_shorter(new: &Chart, old: &Chart) -> bool {
    let [new, old] = [new, old].map(|chart| {
        let mut degrees = Vec::from_iter(chart.ideal().flat_map(Polynomial::monomials).map(Monomial::degree));
        degrees.sort_unstable();
        degrees
    });
    new.len() < old.len() || new.len() <= 2 * old.len() && new > old
}

/// Finds the lowest monomial in the small variables, and its coefficient in the other variables.
fn find_lowest_term(chart: &Chart, polynomial: &Polynomial) -> (Monomial, Polynomial) {
    let small = |monomial: &Monomial| restrict_monomial(monomial, |variable| chart.is_small(variable));
    let lowest_monomial = polynomial.monomials().map(small).min().unwrap_or(Monomial::ONE);
    let coefficient = divide_by_monomial(
        &filter_terms(polynomial, |monomial| small(monomial) == lowest_monomial),
        &lowest_monomial,
    );
    (lowest_monomial, coefficient)
}

/// Builds the move target ← `target_multiplier`·target − `multiple`·source, where `target` and `source` are indices of
/// generators.
fn build_combination(
    chart: &Chart,
    [target, source]: [usize; 2],
    target_multiplier: Polynomial,
    multiple: &Polynomial,
) -> ChartMove {
    let mut multipliers = vec![Polynomial::default(); chart.generators.len()];
    (multipliers[target], multipliers[source]) = (target_multiplier, -multiple);
    ChartMove::Combine { target, multipliers }
}

/// Finds two generators with the same lowest monomial, and the combination that cancels it.
fn find_cancellation(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Option<ChartMove>> {
    budget.spend(chart.cost())?;
    let lowest_terms: Vec<_> =
        chart.generators.iter().map(|generator| find_lowest_term(chart, generator)).collect();
    let mut sources: Vec<_> = (0..lowest_terms.len()).collect();
    sources.sort_by_key(|&index| (lowest_terms[index].1.degree(), chart.generators[index].terms().len()));
    for &source in &sources {
        for &target in sources
            .iter()
            .filter(|&&target| target != source && lowest_terms[target].0 == lowest_terms[source].0)
        {
            if let Some(multiple) = divide_exactly(&lowest_terms[target].1, &lowest_terms[source].1, budget)?
            {
                return Ok(Some(build_combination(chart, [target, source], Polynomial::one(), &multiple)));
            }
            if chart.is_unit_by_sign(&lowest_terms[source].1, budget)? {
                return Ok(Some(build_combination(
                    chart,
                    [target, source],
                    lowest_terms[source].1.clone(),
                    &lowest_terms[target].1,
                )));
            }
        }
    }
    Ok(None)
}

/// Finds a move that subtracts multiples of the other generators from one generator, so that it becomes zero, or has
/// fewer terms and no lower monomial in the small variables.
fn find_reduction(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Option<ChartMove>> {
    for (target, generator) in chart.generators.iter().enumerate().filter(|_| chart.generators.len() > 1) {
        let is_better = |new: &Polynomial| {
            new.is_zero()
                || new.terms().len() < generator.terms().len()
                    && find_lowest_term(chart, new).0 >= find_lowest_term(chart, generator).0
        };
        let others = [&chart.generators[..target], &chart.generators[target + 1..]].concat();
        let (multiples, rest) = divide(generator, &others, true, budget)?;
        if rest.is_zero() {
            let mut multipliers: Vec<_> = multiples.iter().map(|multiple| -multiple).collect();
            multipliers.insert(target, Polynomial::one());
            return Ok(Some(ChartMove::Combine { target, multipliers }));
        }
        for (source, other) in chart.generators.iter().enumerate().filter(|entry| entry.0 != target) {
            budget.spend(generator.cost() / 2)?;
            for end in [&other.terms()[0], get_leading_term(other)] {
                for (monomial, coefficient) in generator.terms() {
                    let Some(shift) = monomial.divide_exactly(&end.0) else { continue };
                    let multiple = build_term(shift, coefficient / &end.1);
                    budget.spend(generator.cost())?;
                    if is_better(&(generator - &other.multiply(&multiple, budget)?)) {
                        return Ok(Some(build_combination(
                            chart,
                            [target, source],
                            Polynomial::one(),
                            &multiple,
                        )));
                    }
                }
            }
        }
    }
    Ok(None)
}

/// Whether x = `variable` may be replaced by the coordinate x + `rest`: x must be unmarked, and either free, or small
/// with `rest` zero on the locus.
fn may_shift(chart: &Chart, variable: usize, rest: &Polynomial) -> bool {
    !chart.variables[variable].is_marked()
        && (chart.is_free(variable) || chart.is_small(variable) && chart.restrict_to_locus(rest).is_zero())
}

/// Finds up to four shifts x → x + term that may cancel more terms than they create, the most promising first.
fn find_absorbing_shifts(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Vec<ChartMove>> {
    let mut candidates = Vec::new();
    for variable in collect_variables(chart.ideal())
        .into_iter()
        .filter(|&variable| !chart.variables[variable].is_marked())
    {
        budget.spend(chart.cost() / 4)?;
        let derivatives = chart.ideal().map(|polynomial| (polynomial, polynomial.differentiate(variable)));
        let mut derivatives: Vec<_> = derivatives.filter(|entry| !entry.1.is_zero()).collect();
        derivatives.sort_by_key(|entry| entry.1.terms()[0].0.degree());
        let is_linear = derivatives.iter().all(|entry| degree_in(&entry.1, variable) == 0);
        let term_count: usize = derivatives.iter().map(|entry| entry.1.terms().len()).sum();
        let (polynomial, derivative) = &derivatives[0];
        let Some(anchor_term) = derivative.terms().iter().max_by_key(|term| term.0.degree_in(variable))
        else {
            continue;
        };
        let highest = anchor_term.0.degree_in(variable);
        for (monomial, coefficient) in polynomial.terms() {
            let Some(shift) =
                monomial.divide_exactly(&anchor_term.0).filter(|shift| shift.degree_in(variable) == 0)
            else {
                continue;
            };
            budget.spend(4 * term_count as u64)?;
            let ratio = coefficient / &anchor_term.1;
            let cancelled = |(polynomial, derivative): &(&Polynomial, Polynomial)| {
                let cancels = |term: &&(Monomial, Number)| {
                    polynomial.coefficient(&term.0.multiply(&shift)) == &ratio * &term.1
                };
                derivative.terms().iter().filter(cancels).count()
            };
            // In a product of matrices, a later shift removes the terms that this one creates elsewhere.
            let clears_lowest = is_linear && cancelled(&derivatives[0]) == derivative.terms().len();
            let is_likely =
                clears_lowest || 2 * derivatives.iter().map(cancelled).sum::<usize>() > term_count;
            let rest = build_term(shift.clone(), ratio.clone());
            if (is_likely || highest > 0 && cancelled(&derivatives[0]) > 1)
                && may_shift(chart, variable, &rest)
            {
                candidates.push((
                    !is_likely,
                    ChartMove::ChangeCoordinate {
                        variable,
                        coordinate: &Polynomial::variable(variable) + &rest,
                    },
                ));
            }
        }
        if highest == 0 && candidates.iter().any(|candidate| !candidate.0) {
            break;
        }
    }
    candidates.sort_by_key(|candidate| candidate.0);
    Ok(candidates.into_iter().take(4).map(|candidate| candidate.1).collect())
}

impl ResolutionSearch<'_> {
    /// Applies simplifying moves until none is found, `MAX_MOVES` is reached or the pass must stop, and then tries one
    /// scaling to the origin. Returns the moves and the resulting chart.
    pub(super) fn simplify_chart(&mut self, mut chart: Chart) -> (Vec<ChartMove>, Chart) {
        let mut moves = Vec::new();
        let mut seen = vec![chart.clone()];
        while moves.len() < MAX_MOVES
            && !self.should_stop()
            && chart.ideal().any(|polynomial| polynomial.degree() > 0)
            && let Some((chart_move, next)) = self.find_next_move(&chart, &seen)
        {
            moves.push(chart_move);
            seen.push(next.clone());
            chart = next;
        }
        let last = self.run_step(|_, budget| Ok(grading::find_scaling_to_origin(&chart, budget)?)).flatten();
        if let Some(next) = last
            .as_ref()
            .and_then(|chart_move| self.run_step(|_, budget| chart.apply_move(chart_move, budget)))
        {
            moves.extend(last);
            chart = next;
        }
        (moves, chart)
    }

    /// Returns the first valid move, in order of preference, that leads to a chart not in `seen`, with that chart.
    fn find_next_move(&mut self, chart: &Chart, seen: &[Chart]) -> Option<(ChartMove, Chart)> {
        type MoveFinder<S> = fn(&mut S, &Chart, &mut StepBudget) -> BudgetResult<Vec<ChartMove>>;
        // Each finder is paired with whether its move must make the chart shorter.
        let finders: [(MoveFinder<Self>, bool); 7] = [
            (Self::find_factor_moves, false),
            (|_, chart, budget| find_cancellation(chart, budget).map(Vec::from_iter), false),
            (Self::find_coordinate_changes, false),
            (|_, chart, budget| find_absorbing_shifts(chart, budget), true),
            (|_, chart, budget| find_reduction(chart, budget).map(Vec::from_iter), false),
            (|_, chart, budget| grading::find_scaling_to_origin(chart, budget).map(Vec::from_iter), false),
            (Self::find_unit_moves, false),
        ];
        for (finder, must_shorten) in finders {
            for chart_move in
                self.run_step(|search, budget| Ok(finder(search, chart, budget)?)).unwrap_or_default()
            {
                let next = self.run_step(|_, budget| chart.apply_move(&chart_move, budget));
                if let Some(next) =
                    next.filter(|next| !seen.contains(next) && (!must_shorten || is_shorter(next, chart)))
                {
                    return Some((chart_move, next));
                }
            }
        }
        None
    }

    /// Finds polynomials to extract: proper or shared divisors of the factors, the generators' GCD, and their unit
    /// factors.
    fn find_factor_moves(&mut self, chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Vec<ChartMove>> {
        let mut divisors = Vec::new();
        for (index, (factor, _)) in chart.factors.iter().enumerate() {
            divisors.extend(
                self.find_factors(factor, budget)?.into_iter().take(1).filter(|divisor| divisor != factor),
            );
            for (other, _) in &chart.factors[..index] {
                // Only non-linear factors can have an undetected common divisor.
                if divisors.is_empty() && factor.degree() > 1 && other.degree() > 1 {
                    let shared = compute_gcd(vec![factor.clone(), other.clone()], budget)?;
                    divisors.extend((shared.degree() > 0).then_some(shared));
                }
            }
        }
        divisors.push(compute_gcd(chart.generators.clone(), budget)?);
        for generator in &chart.generators {
            for divisor in self.find_factors(generator, budget)? {
                if chart.is_unit_by_sign(&divisor, budget)? {
                    divisors.push(divisor);
                }
            }
        }
        Ok(divisors.into_iter().filter(|divisor| divisor.degree() > 0).map(ChartMove::Factor).collect())
    }

    /// Finds up to two moves that make a factor of the ideal a coordinate, preferring those that create few terms. The
    /// replaced variable must divide no generator, unless the factor is a generator itself.
    fn find_coordinate_changes(
        &mut self,
        chart: &Chart,
        budget: &mut StepBudget,
    ) -> BudgetResult<Vec<ChartMove>> {
        let dividing = Vec::from_iter(
            chart.generators.iter().map(|generator| Polynomial::from(generator.factor_out_monomial().0)),
        );
        let dividing = collect_variables(&dividing);
        let mut occurrence_counts = vec![0; chart.variables.len()];
        chart
            .ideal()
            .chain(chart.constraints())
            .flat_map(Polynomial::variables)
            .for_each(|variable| occurrence_counts[variable] += 1);
        let mut candidates = Vec::new();
        for polynomial in chart.ideal() {
            for divisor in self
                .find_factors(polynomial, budget)?
                .into_iter()
                .filter(|divisor| as_variable(divisor).is_none())
            {
                // If a common factor vanishes on only part of the locus, a split is simpler.
                if chart.generators.len() == 1 && !chart.restrict_to_locus(&divisor).is_zero() {
                    continue;
                }
                // A generator that becomes a coordinate eliminates that variable from all the others.
                let is_generator = chart.generators.contains(&divisor);
                for variable in collect_variables([&divisor])
                    .into_iter()
                    .filter(|variable| is_generator || !dividing.contains(variable))
                {
                    budget.spend(divisor.cost())?;
                    if let [rest, coefficient] = &divisor.coefficients_in(variable)[..]
                        && may_shift(chart, variable, rest)
                        && chart.is_unit_by_sign(coefficient, budget)?
                    {
                        let cost = (
                            coefficient.terms().len(),
                            (occurrence_counts[variable] - 1) * (rest.terms().len() + rest.degree()),
                        );
                        candidates.push((
                            cost,
                            ChartMove::ChangeCoordinate { variable, coordinate: divisor.clone() },
                        ));
                    }
                }
            }
        }
        candidates.sort_by_key(|candidate| candidate.0);
        Ok(candidates.into_iter().take(2).map(|candidate| candidate.1).collect())
    }

    /// Finds at most one move that needs Gröbner elimination: dropping generators that have no common zero, or dividing
    /// out a factor that is a unit.
    fn find_unit_moves(&mut self, chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Vec<ChartMove>> {
        if chart.generators.len() > 1 && chart.derive_equations(&chart.generators, budget)?.is_none() {
            return Ok(vec![ChartMove::DropGenerators]);
        }
        for polynomial in chart.ideal() {
            for divisor in self.find_factors(polynomial, budget)? {
                let restricted = chart.restrict_to_locus(&divisor);
                let is_nonlinear = restricted.degree() > 1
                    && collect_variables([&restricted])
                        .iter()
                        .all(|&variable| degree_in(&restricted, variable) > 1);
                if (is_nonlinear || chart.relation.is_some()) && chart.is_unit(&divisor, budget)? {
                    return Ok(vec![ChartMove::Factor(divisor)]);
                }
            }
        }
        Ok(Vec::new())
    }
}
