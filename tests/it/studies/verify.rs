//! Tests of the claim registry, the `verify` command and the help text.

use super::{run_for_results, split_arguments};
use crate::support::{run_expecting_error, run_for_stdout};
use nmf_verify::Silent;
use nmf_verify::claims::{Claim, Verdict, list_claims, select, verify};
use std::collections::HashSet;

#[test]
#[ignore = "a long study"]
fn every_claim_gets_its_recorded_verdict_and_each_refutation_is_reproducible() {
    // Not the default seed, which the committed report covers. An unexpected verdict gives the exit code 1.
    let rows = run_for_results("verify --seed 2");
    let is_assumed = |id| rows.iter().any(|row| row["id"] == id && row["verdict"] == "assumed");
    for row in &rows {
        assert!(row["rests_on"].as_array().unwrap().iter().cloned().all(is_assumed), "{row}");
        if row["verdict"] == "refuted" {
            let command = row["commands"][0].as_str().unwrap();
            assert!(row["evidence"].as_str().unwrap().contains(command));
            assert!(!run_for_results(command.strip_prefix("nmf-verify ").unwrap()).is_empty());
        }
    }
}

#[test]
fn every_exact_claim_gets_its_recorded_verdict() {
    let exact: Vec<_> = list_claims().into_iter().filter(|claim| claim.is_exact).collect();
    for row in verify(&exact, 1, &Silent).unwrap() {
        assert!(row.has_expected_verdict(), "{}: {:?}", row.claim.id, row.finding.evidence);
    }
}

#[test]
fn each_topic_opens_with_its_main_claim() {
    for rows in list_claims().chunk_by(|a, b| a.topic() == b.topic()) {
        assert_eq!(rows[0].id, rows[0].topic().main_claim_id);
    }
    let text = run_for_stdout(&split_arguments(
        "verify redko.theorem-1 redko.descent hayashi.theorem-3.3 --format markdown",
    ));
    let positions =
        ["The main claim of each topic", "1 checked", "rests on what is assumed"].map(|part| text.find(part));
    assert!(positions[0].is_some() && positions.is_sorted(), "{text}");
}

#[test]
fn a_witness_of_the_poster_is_shown_step_by_step() {
    let row = &run_for_results("verify redko.one-chain")[0];
    let command = row["commands"][0].as_str().unwrap().strip_prefix("nmf-verify ").unwrap();
    let text = run_for_stdout(&split_arguments(&format!("{command} --format markdown")));
    assert!(text.contains("ratios d of W") && text.contains("nmf-verify markov"), "{text}");
}

#[test]
fn a_verdict_that_differs_from_the_registry_is_detected() {
    let wrong = Claim { expected: Verdict::Supported, ..select(&["redko.one-chain"]).unwrap()[0] };
    assert!(!verify(&[wrong], 1, &Silent).unwrap()[0].has_expected_verdict());
}

#[test]
fn ids_are_unique_and_select_by_name_or_by_prefix() {
    assert_eq!(list_claims().iter().map(|claim| claim.id).collect::<HashSet<_>>().len(), list_claims().len());
    let ids = |name| select(&[name]).unwrap().iter().map(|claim| claim.id).collect::<Vec<_>>();
    assert_eq!(ids("Hayashi.Lemma-3.1"), ["hayashi.lemma-3.1"]);
    assert_eq!(
        ids("hayashi.theorem-3.2"),
        [
            "hayashi.theorem-3.2-free-energy",
            "hayashi.theorem-3.2-generalization",
            "hayashi.theorem-3.2-positive-product"
        ]
    );
    assert!(run_expecting_error(&split_arguments("verify hayashi.theorem-9")).contains("hayashi.theorem-9"));
    let row = &run_for_results("verify hayashi.appendix-c")[0];
    assert!(row["verdict"] == "proved" && row["source"].is_string() && row["evidence"].is_string());
}

#[test]
fn completions_and_help_name_the_commands() {
    assert!(run_for_stdout(&["completions", "bash"]).contains("--true-rank"));
    let help = run_for_stdout(&["--help"]);
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = commands
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(names.len() > 12, "{help}");
    for name in names.into_iter().filter(|&name| name != "help") {
        assert!(
            run_for_stdout(&[name, "--help"]).contains(&format!("nmf-verify {name} ")),
            "{name} has no example"
        );
    }
}
