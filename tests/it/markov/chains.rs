//! The exact construction of the Markov chain of a multiplicative update.

use ndarray::Array2;
use nmf_verify::exact::rational::{Rational, integer, parse, ratio};
use nmf_verify::exact::soules::{
    AbsorbingChain, Basis, TransitionMatrix, Tree, Update, ZeroRatio, compute_mixing_bounds, integers,
};
use num_traits::{Pow, Zero};
use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult};

fn parse_fractions(text: &str) -> Vec<Rational> {
    text.split(' ').map(|word| parse(word).unwrap()).collect()
}

fn create_worked_example() -> (Update, Basis) {
    let start = integers([[1, 1], [1, 2]]);
    let tree = Tree::new(&[vec![0, 1], vec![0], vec![2]]).unwrap();
    assert_eq!(tree, Tree::halving(4));
    let update = Update::of_w(&integers([[1, 2], [3, 4]]), &start, &start).unwrap();
    (update, Basis::new(&parse_fractions("1 2 3 4"), tree).unwrap())
}

#[test]
fn the_worked_example_is_reproduced() {
    let (update, basis) = create_worked_example();
    assert_eq!(Vec::from_iter(update.ratios.t().into_iter().cloned()), parse_fractions("3/5 7/8 5/8 11/13"));
    assert_eq!(update.spectrum(), parse_fractions("1 88/91 5/7 24/35"));
    let transition = update.transition(&basis).unwrap();
    assert_eq!(transition.entries().row(0).to_vec(), parse_fractions("2189/2730 239/1365 9/910 6/455"));
    assert!(update.check(&basis, &transition).passed());
}

#[test]
fn each_check_detects_its_own_fault() {
    let (update, basis) = create_worked_example();
    let correct = update.transition(&basis).unwrap();
    let failures = |changes: &[([usize; 2], Rational)]| {
        let mut entries = correct.entries();
        changes.iter().for_each(|(index, change)| entries[*index] += change);
        update.check(&basis, &TransitionMatrix::new(&entries).unwrap()).list_failures()
    };
    assert_eq!(failures(&[([0, 0], ratio(1, 1000))]), ["stochastic", "spectrum", "Soules", "reproduces"]);
    assert!(
        failures(&[([0, 3], integer(-1)), ([0, 0], integer(1))]).starts_with(&["non-negative", "reversible"])
    );

    // The right spectrum in another tree is still a reversible chain, but not this basis's.
    let other = Basis::new(&basis.stationary_distribution(), Tree::one_at_a_time(4)).unwrap();
    assert_eq!(
        update.check(&basis, &update.transition(&other).unwrap()).list_failures(),
        ["Soules", "reproduces"]
    );
    let wrong = basis.build_transition(&parse_fractions("1 88/91 5/7 2/3")).unwrap();
    assert_eq!(update.check(&basis, &wrong).list_failures(), ["spectrum", "Soules", "reproduces"]);

    let mut perturbed = update.clone();
    perturbed.after[[1, 1]] += ratio(1, 1_000_000);
    perturbed.error_after = &perturbed.error_before + ratio(1, 1_000_000);
    assert_eq!(perturbed.check(&basis, &correct).list_failures(), ["reproduces", "descends"]);
    assert!(!AbsorbingChain::new(&perturbed.before).step_and_check(&perturbed));
    let understated = compute_mixing_bounds(&basis, &[(&correct, ratio(1, 2))]).unwrap();
    assert!(!understated.iter().any(|state| state.holds()));
}

/// X, W and H with zeros and ties, and the random numbers that choose π and the tree.
#[derive(Clone, Debug)]
struct RandomUpdateCase {
    matrices: [Array2<Rational>; 3],
    random_choices: Vec<usize>,
}

impl Arbitrary for RandomUpdateCase {
    fn arbitrary(source: &mut Gen) -> Self {
        let [rows, columns, rank] = [(); 3].map(|()| *source.choose(&[1, 2, 2, 3]).unwrap());
        let mut entry =
            || ratio(*source.choose(&[0, 1, 1, 2, 3, 7]).unwrap(), *source.choose(&[1, 1, 2, 5]).unwrap());
        let shapes = [(rows, columns), (rows, rank), (rank, columns)];
        let matrices = shapes.map(|shape| Array2::from_shape_simple_fn(shape, &mut entry));
        Self { matrices, random_choices: (0..64).map(|_| u16::arbitrary(source).into()).collect() }
    }
}

impl RandomUpdateCase {
    /// Creates a basis with a random stationary distribution and a random tree, whose blocks need not be contiguous.
    fn create_basis(&self, states: usize, tree_choice: usize) -> Basis {
        let weights: Vec<_> = self.random_choices[..states]
            .iter()
            .map(|choice| ratio(1 + *choice as i64 % 9, 1 + *choice as i64 % 4))
            .collect();
        let mut choices = self.random_choices.iter().cycle().skip(tree_choice);
        let mut draw_below = |limit: usize| choices.next().unwrap() % limit;
        let mut blocks = vec![Vec::from_iter(0..states)];
        let mut parts = Vec::new();
        while parts.len() + 1 < states {
            blocks.retain(|block| block.len() > 1);
            let mut rest = blocks.swap_remove(draw_below(blocks.len()));
            let part: Vec<_> =
                (0..=draw_below(rest.len() - 1)).map(|_| rest.swap_remove(draw_below(rest.len()))).collect();
            blocks.extend([rest, part.clone()]);
            parts.push(part);
        }
        Basis::new(&weights, Tree::new(&parts).unwrap()).unwrap()
    }

    fn run_step(&self) -> Option<[Update; 2]> {
        let [x, w, h] = &self.matrices;
        Some(Update::of_w_then_h(x, w, h).unwrap())
            .filter(|both| both.iter().all(|update| update.max_ratio().is_some()))
    }
}

fn check_property(property: fn(RandomUpdateCase) -> TestResult) {
    let check = QuickCheck::new().rng(Gen::from_size_and_seed(100, 1));
    check.tests(150).min_tests_passed(150).quickcheck(property);
}

fn multiply(left: &Array2<Rational>, right: &Array2<Rational>) -> Array2<Rational> {
    let entry = |(i, j)| left.row(i).iter().zip(right.column(j)).map(|(a, b)| a * b).sum();
    Array2::from_shape_fn((left.nrows(), right.ncols()), entry)
}

#[test]
fn the_construction_holds_for_both_updates() {
    check_property(|instance| {
        let Some(updates) = instance.run_step() else { return TestResult::discard() };
        let residual = &instance.matrices[0] - multiply(&updates[0].after, &updates[1].after);
        assert_eq!(updates[1].error_after, residual.iter().map(|entry| entry * entry).sum());
        TestResult::from_bool(updates.iter().all(|update| {
            let basis = instance.create_basis(update.states.len(), 0);
            update.check(&basis, &update.transition(&basis).unwrap()).passed()
        }))
    });
}

/// By Newton's identities, the traces of the powers fix the characteristic polynomial.
#[test]
fn the_traces_of_powers_confirm_the_spectrum() {
    check_property(|instance| {
        let Some([update, _]) = instance.run_step() else { return TestResult::discard() };
        let entries = update.transition(&instance.create_basis(update.states.len(), 0)).unwrap().entries();
        let powers = std::iter::successors(Some(entries.clone()), |power| Some(multiply(power, &entries)));
        TestResult::from_bool((1..=update.states.len()).zip(powers).all(|(exponent, power)| {
            power.diag().iter().sum::<Rational>()
                == update.spectrum().iter().map(|mu| Pow::pow(mu, exponent)).sum()
        }))
    });
}

#[test]
fn a_perturbed_matrix_fails_even_if_its_rows_still_sum_to_one() {
    check_property(|instance| {
        let Some([update, _]) = instance.run_step().filter(|[w, _]| w.states.len() > 1) else {
            return TestResult::discard();
        };
        let states = update.states.len();
        let basis = instance.create_basis(states, 0);
        let mut entries = update.transition(&basis).unwrap().entries();
        let row = instance.random_choices[62] % states;
        let column = instance.random_choices[63] % states;
        entries[[row, column]] += parse("1e-40").unwrap();
        entries[[row, (column + 1) % states]] -= parse("1e-40").unwrap();
        let checks = update.check(&basis, &TransitionMatrix::new(&entries).unwrap());
        TestResult::from_bool(checks.stochastic && !checks.soules && !checks.reversible)
    });
}

#[test]
fn two_steps_follow_the_absorbing_chain_and_the_corrected_corollary() {
    check_property(|instance| {
        let Some([first, of_h]) = instance.run_step() else { return TestResult::discard() };
        let second = Update::of_w(&instance.matrices[0], &first.after, &of_h.after).unwrap();
        let mut chain = AbsorbingChain::new(&first.before);
        assert!(chain.step_and_check(&first) && chain.step_and_check(&second));
        let states = first.states.len();
        if second.states.len() != states {
            return TestResult::discard();
        }
        // The same stationary distribution with two trees, so the matrices need not commute.
        let bases = [0, 17].map(|choice| instance.create_basis(states, choice));
        let transitions = [first.transition(&bases[0]).unwrap(), second.transition(&bases[1]).unwrap()];
        let steps = [(&transitions[0], first.sigma().unwrap()), (&transitions[1], second.sigma().unwrap())];
        TestResult::from_bool(
            compute_mixing_bounds(&bases[0], &steps).unwrap().iter().all(|state| state.holds()),
        )
    });
}

#[test]
fn zeros_are_not_states_and_their_ratio_is_reported_separately() {
    let x = integers([[2, 1], [1, 2]]);
    let w = integers([[1, 0], [0, 1]]);
    let h = integers([[2, 1], [0, 2]]);
    let [of_w, of_h] = Update::of_w_then_h(&x, &w, &h).unwrap();
    assert_eq!((of_w.states.len(), of_w.sigma()), (2, Some(integer(1))));
    assert_eq!(of_w.max_ratio_at_zeros, Some(ZeroRatio::Finite(integer(2))));
    assert_eq!(of_h.max_ratio_at_zeros, Some(ZeroRatio::Infinite));
    assert_eq!((of_w.after, of_h.after, of_h.error_after), (w, h, integer(1)));

    let vanishing = Update::of_w(&integers([[0, 1]]), &integers([[1]]), &integers([[1, 0]])).unwrap();
    assert!(vanishing.sigma().is_none() && vanishing.after[[0, 0]].is_zero());
}

#[test]
fn invalid_trees_distributions_and_matrices_are_rejected() {
    let message = |parts: &[Vec<usize>]| Tree::new(parts).unwrap_err().to_string();
    assert!(message(&[vec![0, 1], vec![1, 2], vec![0]]).contains("split 2 is not within one block"));
    assert!(message(&[vec![0, 1]]).contains("empty"));
    assert!(
        Basis::new(&parse_fractions("1 0"), Tree::halving(2)).unwrap_err().to_string().contains("positive")
    );
    assert!(
        create_worked_example()
            .1
            .build_transition(&parse_fractions("1 2 1 1"))
            .unwrap_err()
            .to_string()
            .contains("non-increasing")
    );
    let negative = Update::of_w(&integers([[1, -2]]), &integers([[1]]), &integers([[1, 1]]));
    assert!(negative.unwrap_err().to_string().contains("row 1, column 2"));
}
