//! An approximately canonical variable order, so that charts that differ by a renaming share a cache entry.

use crate::budget::{BudgetResult, StepBudget};
use crate::resolution::kernel::{Chart, ChartVariable};
use std::collections::BTreeMap;

/// Combines two words with the SplitMix64 finaliser. The standard library's hashes may change between releases.
fn mix_hashes(x: u64, y: u64) -> u64 {
    let z = x.rotate_left(23).wrapping_add(y).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Hashes the properties of a variable that do not depend on its index.
fn compute_initial_colour(ChartVariable { range, one_sided, weight, order }: &ChartVariable) -> u64 {
    let numbers =
        [weight, order].map(|number| mix_hashes(number.bit_length(), number.to_u32().unwrap_or(0).into()));
    numbers.into_iter().fold(2 * *range as u64 + u64::from(*one_sided), mix_hashes)
}

/// Runs one round of colour refinement, and returns the new colours. `colours[i]` is a hash of variable i, which is
/// mixed with the hashes of the terms and polynomials that contain the variable.
fn refine_colours(chart: &Chart, colours: &[u64]) -> Vec<u64> {
    let mut next: Vec<_> = colours.iter().map(|&colour| mix_hashes(colour, 0)).collect();
    let factors = chart.factors.iter().map(|(factor, power)| (factor, 1 + *power as u64));
    let others = chart
        .generators
        .iter()
        .map(|generator| (generator, 0))
        .chain(chart.constraints().map(|constraint| (constraint, 1)));
    for (polynomial, role) in factors.chain(others) {
        let term_hashes = polynomial.terms().iter().map(|(monomial, coefficient)| {
            mix_hashes(
                monomial.factors().iter().map(|&variable| colours[variable]).fold(0, u64::wrapping_add),
                coefficient.bit_length(),
            )
        });
        let polynomial_hash = term_hashes.clone().fold(role, u64::wrapping_add);
        for (monomial, term_hash) in polynomial.monomials().zip(term_hashes) {
            monomial.factors().iter().for_each(|&variable| {
                next[variable] = next[variable].wrapping_add(mix_hashes(polynomial_hash, term_hash))
            });
        }
    }
    next
}

/// Orders the used variables by colour refinement (Weisfeiler–Leman). A tie that refinement leaves is broken by
/// individualising one variable.
pub fn find_canonical_order(chart: &Chart, budget: &mut StepBudget) -> BudgetResult<Vec<usize>> {
    let mut order = Vec::from_iter(chart.collect_used_variables());
    let mut colours: Vec<_> = chart.variables.iter().map(compute_initial_colour).collect();
    let mut previous_class_count = 0;
    let cost = chart.cost() / 8;
    loop {
        budget.spend(cost)?;
        colours = refine_colours(chart, &colours);
        let mut classes = BTreeMap::<u64, Vec<usize>>::new();
        order.iter().for_each(|&variable| classes.entry(colours[variable]).or_default().push(variable));
        let Some(tied) = classes.values().find(|class| class.len() > 1) else { break };
        if std::mem::replace(&mut previous_class_count, classes.len()) == classes.len() {
            colours[tied[0]] = mix_hashes(colours[tied[0]], 1);
        }
    }
    order.sort_by_key(|&variable| colours[variable]);
    Ok(order)
}
