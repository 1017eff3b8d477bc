//! The prover's verdicts, counterexamples and errors on statements whose truth is known.

use super::{decide_last_statement, parse};
use crate::{BUILT_IN, ClaimDocument, ClaimSource, Verdict, assert_claims, prove, prove_claims};
use std::fs;

/// Decides the claim `body` over the reals x, y, z and the integers m, n, k.
fn decide_claim(body: &str) -> Verdict {
    decide_last_statement(&format!("real x, y, z int m, n, k claim c: {body}"))
}

#[test]
fn every_file_in_proofs_is_built_in_and_has_the_expected_verdicts() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/proofs")).unwrap();
    assert_eq!(files.count(), BUILT_IN.len());
    for (name, _) in BUILT_IN {
        for outcome in prove(&ClaimDocument::read(ClaimSource::BuiltIn((*name).into())).unwrap()).unwrap() {
            assert!(
                outcome.is_as_expected() && outcome.hypotheses_satisfiable,
                "{}: {:?}",
                outcome.statement.name,
                outcome.verdict
            );
        }
    }
}

#[test]
fn true_statements_are_proved() {
    let bodies = [
        "min(x, y) + max(x, y) == x + y",
        "min(x, y) * max(x, y) == x * y",
        "max(x + y, -x - y) <= max(x, -x) + max(y, -y)",
        "(if x == y then x^2 else x * y) == x * y",
        "x^2 + y^2 + z^2 >= x * y + y * z + z * x",
        "x^2 - 6 * x * y + 9 * y^2 + 4 * x - 12 * y + 4 >= 0",
        "(x^2 + y^2) * (z^2 + m^2) >= (x * z + y * m)^2",
        "x^4 - x + 1 > 0",
        "x^4 + y^4 + 2 >= 4 * x * y",
        "x^4 + y^4 >= x^3 * y + x * y^3",
        "x^3 + y^3 + z^3 >= 3 * x * y * z given x >= 0, y >= 0, z >= 0",
        "(x + y) * (y + z) * (z + x) >= 8 * x * y * z given x > 0, y > 0, z > 0",
        "x * y <= 1 / 4 given x + y == 1",
        "x^2 + y^2 >= 5 given x + 2 * y >= 5",
        "x + y >= 2 given x * y == 1, x > 0",
        "x + y < 3 / 2 given x^2 + y^2 <= 1",
        "x >= 0 given x * y >= 0, y > 0",
        "x == 0 given x^2 == 0",
        "x <= y given x^2 <= y^2, y >= 0",
        "x^3 < y^3 given x < y",
        "(1 + x)^5 >= 1 + 5 * x given x >= -1",
        "x^9 >= x^4 given x >= 1",
        "(x + y)^64 >= 0",
        "n^2 >= n",
        "(n - 3) * (n - 4) >= 0",
        "n^2 - 7 * n + 12 >= 0",
        "m * n >= m + n - 1 given m > 0, n > 0",
        "m >= n + 1 given m > n",
        "k < 0 given m == 2 * n, m == 2 * k + 1 + min(k, 0)",
        "m + n <= 1 given m >= 0, n >= 0, 5 * m + 3 * n < 6",
    ];
    let failures: Vec<_> = bodies
        .map(|body| (body, decide_claim(body)))
        .into_iter()
        .filter(|pair| pair.1 != Verdict::Proved)
        .collect();
    assert_eq!(failures, []);
}

#[test]
fn false_statements_get_small_witnesses() {
    for (body, values) in [
        ("x^2 >= x", "x = 1/2"),
        ("x^2 > 0", "x = 0"),
        ("n^2 < 1000 given n > 0", "n = 32"),
        ("x^2 - 2000 * x + 1000000 > 0", "x = 1000"),
        ("(3 * x - 1)^2 + (7 * y - 2)^2 > 0", "x = 1/3, y = 2/7"),
        ("x >= y + 1 given x > y, y == 0", "x = 1/2, y = 0"),
        ("m < 0 given 7 * m + 11 * n == 62, n >= 0", "m = 1, n = 5"),
        ("x^2 <= 1.9 given x^2 < 2, x > 0", "x = 7/5"),
        ("m == n given m * n == 91, 1 < m <= n", "m = 7, n = 13"),
    ] {
        let Verdict::Refuted { mut witness, .. } = decide_claim(body) else {
            panic!("{body} is not refuted")
        };
        witness.values.retain(|(name, _)| values.contains(name));
        assert_eq!(witness.to_string(), values, "{body}");
    }
}

#[test]
fn a_chain_names_its_first_false_link() {
    assert!(matches!(decide_claim("x <= x + 1 <= x + 2 <= 2 * x < x"), Verdict::Refuted { link: 2, .. }));
}

#[test]
fn irrational_counterexamples_and_oversized_claims_are_undecided() {
    let reason = |body: &str| match decide_claim(body) {
        Verdict::Undecided { reason, .. } => reason,
        other => panic!("{body}: {other:?}"),
    };
    // It is false at √2 only.
    assert!(reason("(x^2 - 2)^2 > 0").contains("neither"));
    assert!(reason("(x + y + z + m + n + k + 1)^64 >= 0").contains("steps"));
}

#[test]
fn statements_from_textbooks_and_papers_get_their_known_verdicts() {
    for file in [
        include_str!("../../../tests/vectors/claims.json"),
        include_str!("../../../tests/vectors/claims-2.json"),
        include_str!("../../../tests/vectors/claims-3.json"),
    ] {
        for case in serde_json::from_str::<Vec<serde_json::Value>>(file).unwrap() {
            let [header, claim] = ["header", "claim"].map(|key| case[key].as_str().unwrap());
            let expected = if case["truth"] == true { "proved" } else { "refuted" };
            let actual = decide_last_statement(&format!("{header}\nclaim c: {claim}")).name();
            assert_eq!(actual, expected, "{claim}");
        }
    }
}

#[test]
fn a_possibly_undefined_statement_is_never_proved() {
    for (body, failure) in [
        ("x / x == 1", "divides by zero"),
        ("0 * (1 / x) == 0", "divides by zero"),
        ("x == 0 or x / x == 1", "divides by zero"),
        ("1 / (x - x) == 1 / (x - x)", "divides by zero"),
        ("(if x >= 0 then 1 / x else 1) > 0", "divides by zero"),
        ("sqrt(x) >= 0", "takes the root of a negative number"),
        ("x > 0 given 1 / x > 0", "rests on `1 / x > 0`, which divides by zero"),
        (
            "x >= 0 given sqrt(x)^2 == x",
            "rests on `sqrt(x)^2 == x`, which takes the root of a negative number",
        ),
    ] {
        let Verdict::Refuted { witness, .. } = decide_claim(body) else { panic!("{body} is not refuted") };
        assert_eq!(witness.failure, failure, "{body}");
    }
    for body in ["x > 0 given 1 / x > 0 and x != 0", "(if x > 0 then 1 / x else 1) > 0", "1 / (1 + x^2) <= 1"]
    {
        assert_eq!(decide_claim(body), Verdict::Proved, "{body}");
    }
}

#[test]
fn a_long_file_and_a_long_sum_are_proved() {
    let pairs: String =
        (0..300).map(|i| format!("real x{i} assume x{i} > {i} claim c{i}: x{i} > 0\n")).collect();
    assert!(prove_claims(&pairs).unwrap().iter().all(|(_, verdict)| *verdict == Verdict::Proved));
    let kinks: Vec<_> = (0..200).map(|i| format!("max(x - {i}, 0)")).collect();
    assert_eq!(decide_claim(&format!("{} >= 0", kinks.join(" + "))), Verdict::Proved);
}

#[test]
#[should_panic(
    expected = "claim square: x^2 >= x\n    refuted: link 1 of 1, x^2 >= x, reads 1/4 >= 1/2 at x = 1/2"
)]
fn a_failed_assertion_shows_the_statement_and_its_witness() {
    assert_claims("real x claim sign: x^2 >= 0 claim square: x^2 >= x");
}

#[test]
fn contradictory_hypotheses_are_an_error_that_names_them() {
    let error = |text| prove(&parse(text).unwrap()).unwrap_err().to_string();
    assert!(error("real x, y assume x > 1, y > 0, x < 0 claim c: 1 < 0").ends_with("`x > 1` and `x < 0`"));
    assert!(error("int n claim c: 1 < 0 given 2 * n == 1").contains("the hypotheses of `c`"));
    assert!(error("real x claim c: 0 < 1 assume x^2 < 0").contains("contradictory"));
    assert!(
        !prove(&parse("real x claim c: x^4 == 4 given x^2 == 2").unwrap()).unwrap()[0].hypotheses_satisfiable
    );
}

#[test]
fn an_assumption_holds_for_what_follows_and_a_given_for_one_statement() {
    let document =
        parse("real x claim a: x > 0 claim b: x > 0 given x > 1 claim c: x > 0 assume x > 1 claim d: x > 0")
            .unwrap();
    let verdicts: Vec<_> = prove(&document).unwrap().iter().map(|outcome| outcome.verdict.name()).collect();
    assert_eq!(verdicts, ["refuted", "proved", "refuted", "proved"]);
}
