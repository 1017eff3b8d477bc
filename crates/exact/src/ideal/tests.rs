//! Tests the resolution against poles that are known from the literature.

use crate::ideal::{Pole, WeightedIdeal};
use crate::number::Number;
use crate::rational::parse;
use nmf_core::Silent;

#[test]
fn known_thresholds_are_decided_or_bounded() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../tests/vectors/rlct.json")).unwrap();
    for case in &cases {
        let generators: Vec<_> = case["generators"]
            .as_array()
            .unwrap()
            .iter()
            .map(|generator| generator.as_str().unwrap())
            .collect();
        let ideal = WeightedIdeal::parse(&generators, case["weight"].as_str().unwrap_or("1")).unwrap();
        let lambda = Number::from(parse(case["lambda"].as_str().unwrap()).unwrap());
        // The bounds must hold at every step budget.
        for steps in [0, 10_000, 300_000] {
            let resolution = ideal.resolve_within(steps, &Silent).unwrap();
            assert!(resolution.lower() <= lambda && resolution.upper().unwrap() >= lambda, "{case}");
        }
        if case["name"] != "tanh_4" {
            let multiplicity = case["multiplicity"].as_u64().unwrap() as usize;
            assert_eq!(ideal.pole().unwrap(), Pole { lambda, multiplicity }, "{case}");
        }
    }
}

/// Uses Aoyagi and Watanabe's formula: the minimum codimension over the ranks k of one factor's redundant block.
#[test]
fn reduced_rank_regression_has_its_known_poles() {
    for [rows, rank, cols, true_rank] in
        [[1, 3, 2, 0], [2, 2, 4, 0], [3, 2, 3, 1], [4, 3, 2, 1], [4, 4, 3, 2], [3, 3, 3, 3], [4, 4, 4, 0]]
    {
        let [m, h, n] = [rows, rank, cols].map(|size| size - true_rank);
        let codimensions: Vec<_> = (0..=h.min(m)).map(|k| (h - k) * (m - k) + k * n).collect();
        let min_codimension = *codimensions.iter().min().unwrap();
        let lambda =
            Number::from(true_rank * (rows + cols - true_rank) + min_codimension) / Number::from_integer(2);
        let multiplicity = codimensions.iter().filter(|&&codimension| codimension == min_codimension).count();
        let pole = WeightedIdeal::deep_linear(&[rows, rank, cols], true_rank).unwrap().pole().unwrap();
        assert_eq!(pole, Pole { lambda, multiplicity }, "{rows} {rank} {cols} {true_rank}");
    }
}
