//! Tests of the claims about the poster, and of its experiments.

use nmf_verify::Silent;
use nmf_verify::claims::{VerificationContext, list_claims};
use nmf_verify::experiment::markov::{Poster, PosterDesign};
use nmf_verify::present;

#[test]
fn exact_claims_report_the_expected_values() {
    let cases: [(&str, &[&str]); 8] = [
        ("descent", &["80 of 80", "the ratio 2"]),
        ("theorem-1", &["d = 2,", "80 of 80"]),
        ("one-chain", &["(1/4, 1/2) and then (20/17, 5/17)"]),
        ("absorbing-chain", &["80 of 80"]),
        ("many-chains", &["(3/5, 7/8, 5/8, 11/13)", "(2189/2730, 239/1365, 9/910, 6/455)"]),
        ("theorem-2", &["fixed point with error 0", "another with error 1."]),
        (
            "corollary",
            &["root of -2/3", "[[2/3, 1/3], [1/6, 5/6]] give 1/2 on the left and 1/2 on the right"],
        ),
        ("convergence-speed", &["error 0, yet Πσ = 1 ", "error 1 while Πσ = (1/2)ⁿ"]),
    ];
    for (name, expected_texts) in cases {
        let claim = list_claims().into_iter().find(|claim| claim.id == format!("redko.{name}")).unwrap();
        let finding = (claim.check)(&VerificationContext::new(1)).unwrap();
        assert_eq!(finding.verdict, claim.expected, "{name}: {}", finding.evidence);
        assert!(
            expected_texts.iter().all(|text| finding.evidence.contains(text)),
            "{name}: {}",
            finding.evidence
        );
    }
}

#[test]
fn a_small_poster_has_every_panel_and_non_increasing_errors() {
    let design = PosterDesign {
        dimensions: vec![10, 20, 30],
        samples: 300,
        iterations: 60,
        starts: 5,
        large_starts: 3,
    };
    let poster = Poster::run(&design, 1, &Silent).unwrap();
    for trial in poster.studies.iter().flat_map(|study| &study.trials) {
        for curve in &trial.random {
            assert!(curve.relative_errors.is_sorted_by(|a, b| a >= b));
            assert!(curve.log_sigma_products.is_sorted_by(|a, b| a >= b));
        }
    }
    // Preprocessing keeps only the five true columns of a uniquely factorisable matrix.
    assert!(poster.studies[2].trials.iter().all(|trial| trial.compare_with_median_start().1));
    let figures = present::poster_report(&poster).figures;
    assert_eq!(figures.len(), 9);
    for point in figures[1..].iter().flat_map(|figure| &figure.series).flat_map(|series| &series.points) {
        let (low, high) = point.interval.unwrap();
        assert!(low <= point.y && point.y <= high);
    }
}

#[test]
#[ignore = "runs the whole poster"]
fn the_sampled_verdicts_do_not_depend_on_the_seed() {
    for claim in list_claims().into_iter().filter(|claim| claim.id.starts_with("redko.") && !claim.is_exact) {
        // The committed report covers seed 1, and the test of all claims covers seed 2.
        for seed in 3..if claim.id == "redko.figure-1" { 100 } else { 4 } {
            let finding = (claim.check)(&VerificationContext::new(seed)).unwrap();
            assert_eq!(finding.verdict, claim.expected, "seed {seed}: {}", finding.evidence);
        }
    }
}
