//! Tests that the checker rejects each step whose preconditions fail, and accepts a similar valid step.

use crate::budget::StepBudget;
use crate::ideal::WeightedIdeal;
use crate::number::Number;
use crate::polynomial::Polynomial;
use crate::resolution::kernel::{
    AlgebraicPoint, Chart, ChartError, ChartMove, ChartResult, ChartRule, MAX_DEPTH, ResolutionBranch,
    ResolutionTree, check_tree,
};
use crate::resolution::search::search_tree;
use nmf_core::Silent;
use std::sync::Arc;

fn create_budget() -> StepBudget {
    StepBudget::new(100_000_000)
}

/// Parses `generators` so that x, y and z are the variables 0, 1 and 2.
fn parse_ideal(generators: &[&str]) -> WeightedIdeal {
    let texts: Vec<_> = generators.iter().map(|text| format!("x - x + y - y + z - z + {text}")).collect();
    WeightedIdeal::parse(&texts, "1").unwrap()
}

/// Builds the normalised chart of `generators`. The variables named in `free` take any value, the others are small, and
/// those named in `positive` are non-negative.
fn build_chart(generators: &[&str], free: &[&str], positive: &[&str]) -> Chart {
    parse_ideal(generators)
        .anywhere(free)
        .unwrap()
        .positive(positive)
        .unwrap()
        .build_chart()
        .unwrap()
        .normalize(&mut create_budget())
        .unwrap()
}

fn parse_polynomial(text: &str) -> Polynomial {
    parse_ideal(&[text]).generators[0].factors[0].0.clone()
}

fn build_point(coordinates: [i64; 3]) -> AlgebraicPoint {
    AlgebraicPoint {
        coordinates: coordinates.map(|value| Number::from_integer(value).into()).to_vec(),
        root: None,
    }
}

/// Asserts that `outcome` is a `ChartError::Invalid` whose message contains `cause`.
#[track_caller]
fn assert_rejected<T: std::fmt::Debug>(outcome: ChartResult<T>, cause: &str) {
    assert!(matches!(outcome, Err(ChartError::Invalid(message)) if message.contains(cause)), "{outcome:?}");
}

#[test]
fn moves_are_rejected_when_preconditions_fail() {
    let apply_move = |chart: Chart, step: &ChartMove| chart.apply_move(step, &mut create_budget());
    let change_coordinate =
        |text| ChartMove::ChangeCoordinate { variable: 0, coordinate: parse_polynomial(text) };
    assert!(apply_move(build_chart(&["x + y^2"], &[], &[]), &change_coordinate("x + y^2")).is_ok());
    assert_rejected(
        apply_move(build_chart(&["x + y^2"], &[], &["x"]), &change_coordinate("x + y^2")),
        "cannot be moved",
    );
    assert_rejected(
        apply_move(build_chart(&["x + y^2"], &["y"], &[]), &change_coordinate("x + y^2")),
        "stay small",
    );
    assert_rejected(
        apply_move(build_chart(&["x + y^2"], &[], &[]), &change_coordinate("x*z + y^2")),
        "leading coefficient",
    );
    assert_rejected(apply_move(build_chart(&["x + y^2"], &[], &[]), &change_coordinate("x^2 + y")), "linear");

    let pair = || build_chart(&["x + y^2", "y*z + x^2"], &[], &[]);
    let combine = |text| ChartMove::Combine {
        target: 0,
        multipliers: vec![parse_polynomial(text), parse_polynomial("z")],
    };
    assert!(apply_move(pair(), &combine("1 + x")).is_ok());
    assert_rejected(apply_move(pair(), &combine("x")), "unit only");
    assert_rejected(apply_move(pair(), &ChartMove::Factor(parse_polynomial("x + y^2"))), "must divide");
    assert_rejected(apply_move(pair(), &ChartMove::DropGenerators), "common zero");

    let scale_to_origin =
        |degrees: [i64; 3]| ChartMove::ScaleToOrigin(degrees.map(Number::from_integer).to_vec());
    assert!(apply_move(build_chart(&["x^2 - y^3"], &["x"], &[]), &scale_to_origin([3, 2, 0])).is_ok());
    assert_rejected(
        apply_move(build_chart(&["x^2 - y^3"], &["x"], &[]), &scale_to_origin([1, 1, 0])),
        "not homogeneous",
    );
    assert_rejected(
        apply_move(build_chart(&["x*y - 1"], &["x", "y"], &[]), &scale_to_origin([1, -1, 0])),
        "no limit",
    );
}

#[test]
fn rules_are_rejected_when_preconditions_fail() {
    let apply_rule = |chart: Chart, rule: ChartRule| chart.apply_rule(&rule, &mut create_budget());
    let circle = || build_chart(&["(x^2 + y^2 - 1)^2 + z^2"], &["x", "y"], &[]);
    assert_rejected(apply_rule(circle(), ChartRule::BlowUp(vec![(0, 1), (2, 1)])), "small variables");
    assert_rejected(
        apply_rule(circle(), ChartRule::Split { variable: 2, coordinate: parse_polynomial("z") }),
        "no small variable",
    );
    assert_rejected(apply_rule(circle(), ChartRule::SeparateSum(vec![2])), "share a variable");
    let tube = |direction| ChartRule::TubularSplit { surface: parse_polynomial("x^2 + y^2 - 1"), direction };
    assert!(apply_rule(circle(), tube(vec![(0, parse_polynomial("x")), (1, parse_polynomial("y"))])).is_ok());
    assert_rejected(apply_rule(circle(), tube(vec![(0, Polynomial::one())])), "tangent");
    assert_rejected(
        apply_rule(build_chart(&["x*z", "y*z"], &[], &[]), ChartRule::SeparateSum(vec![0])),
        "share a factor",
    );
    let scale = ChartRule::Scale { variable: 0, degrees: vec![Number::ONE; 3] };
    assert_rejected(apply_rule(build_chart(&["x - y"], &["x"], &[]), scale), "not zero");
}

#[test]
fn crossings_must_be_normal_and_real() {
    let derive_bounds = |text: &str, free: &[&str], positive: &[&str], points| {
        build_chart(&[text], free, positive).derive_bounds(
            &ChartRule::NormalCrossings { divisors: vec![parse_polynomial(text)], points },
            &[],
            &mut create_budget(),
        )
    };
    assert!(derive_bounds("x^2 - y", &[], &[], vec![build_point([0, 0, 0])]).unwrap().is_decided());
    assert_rejected(derive_bounds("x^2 - y^3", &[], &[], Vec::new()), "cross normally");
    assert_rejected(derive_bounds("x^2 + y", &[], &["y"], Vec::new()), "cross normally");
    assert!(derive_bounds("x^2 - 4", &["x"], &[], vec![build_point([2, 0, 0])]).unwrap().is_decided());
    assert!(!derive_bounds("x^2 - 4", &["x"], &[], vec![build_point([1, 0, 0])]).unwrap().is_decided());
    assert_rejected(
        build_chart(&["x + y"], &["x"], &["x"])
            .compute_upper_bound(&build_point([-1, 0, 0]), &mut create_budget()),
        "not on the locus",
    );
}

/// Lists the trees that differ from `tree` by one mutation: a dropped move or child, other blow-up weights, or
/// reordered children.
fn list_mutations(tree: &ResolutionTree) -> Vec<ResolutionTree> {
    let with_branch = |change: &dyn Fn(&mut ResolutionBranch)| {
        let mut tree = tree.clone();
        change(Arc::make_mut(&mut tree.branch));
        tree
    };
    let mut trees = Vec::new();
    for index in 0..tree.moves.len() {
        trees.push(ResolutionTree {
            moves: [&tree.moves[..index], &tree.moves[index + 1..]].concat(),
            ..tree.clone()
        });
    }
    if let ChartRule::BlowUp(centre) = &tree.branch.rule {
        let heavier: Vec<_> = centre
            .iter()
            .enumerate()
            .map(|(position, &(variable, weight))| (variable, weight + 2 * position))
            .collect();
        trees.push(with_branch(&|branch| branch.rule = ChartRule::BlowUp(heavier.clone())));
        trees.push(with_branch(&|branch| branch.children.reverse()));
    }
    for (index, child) in tree.branch.children.iter().enumerate() {
        trees.push(with_branch(&|branch| drop(branch.children.remove(index))));
        trees.extend(
            list_mutations(child)
                .into_iter()
                .map(|child| with_branch(&|branch| branch.children[index] = child.clone())),
        );
    }
    trees
}

#[test]
fn mutated_tree_is_rejected_or_still_sound() {
    let mut rejected_count = 0;
    let mut mutation_count = 0;
    for generators in [
        &["(y^2 - x^3)^2 - 4*x^5*y - x^7"][..],
        &["x^3 - y*z", "y^2 - x*z", "z^2 - x^2*y"],
        &["(x^2 - 2*y^2)^2 + y^6"],
    ] {
        let chart = build_chart(generators, &[], &[]);
        let tree = search_tree(&chart, 10_000_000, &Silent);
        let expected = check_tree(&chart, &tree, &mut create_budget()).unwrap().bounds.clone();
        assert!(expected.is_decided());
        for tree in list_mutations(&tree) {
            mutation_count += 1;
            match check_tree(&chart, &tree, &mut create_budget()) {
                Ok(checked) => {
                    assert!(checked.bounds.lower <= expected.lower && checked.bounds.upper >= expected.upper)
                }
                Err(_) => rejected_count += 1,
            }
        }
        let mut pruned = tree.clone();
        Arc::make_mut(&mut pruned.branch).children.pop();
        assert_rejected(check_tree(&chart, &pruned, &mut create_budget()), "needs its tree");
    }
    assert!(4 * rejected_count >= 3 * mutation_count, "{rejected_count} of {mutation_count}");
}

#[test]
fn tree_exceeding_the_depth_limit_is_rejected() {
    let build_node = |rule, children| ResolutionTree {
        moves: Vec::new(),
        renaming: vec![0, 1],
        branch: ResolutionBranch::new(rule, children).into(),
    };
    let tree = (0..=MAX_DEPTH).fold(build_node(ChartRule::Unresolved, Vec::new()), |below, _| {
        build_node(ChartRule::SeparateProduct, vec![below])
    });
    assert_rejected(check_tree(&build_chart(&["x + y"], &[], &[]), &tree, &mut create_budget()), "too deep");
}
