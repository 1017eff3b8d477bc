//! Mutation tests: after any small change to a file of `proofs/`, no false statement is proved.

use crate::{BUILT_IN, ClaimDocument, ClaimSource, Intent, Statement, StatementOutcome, Verdict, prove};
use nmf_exact::number::Number;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Text replacements, as (original, replacement).
const MUTATIONS: [(&str, &str); 8] = [
    (" + ", " - "),
    (" - ", " + "),
    ("min(", "max("),
    ("max(", "min("),
    (" 2", " 3"),
    (" 1", " 2"),
    ("^2", "^3"),
    (" <= ", " < "),
];

/// Parses `text` as if it were the built-in file `name`, so that its `use` statements import built-in files.
fn parse_built_in(name: &str, text: &str) -> ClaimDocument {
    ClaimDocument::parse(ClaimSource::BuiltIn(name.into()), text).unwrap()
}

/// Yields every text that differs from `text` by one mutation outside its comments.
fn mutate_text(text: &str) -> impl Iterator<Item = String> {
    let is_code = |offset: usize| !text[..offset].rsplit('\n').next().unwrap().contains('#');
    MUTATIONS.into_iter().flat_map(move |(from, to)| {
        let offsets =
            text.match_indices(from).map(|(offset, _)| offset).filter(move |&offset| is_code(offset));
        offsets.map(move |offset| [&text[..offset], to, &text[offset + from.len()..]].concat())
    })
}

/// A mutated document, reduced to the first claim that the mutation affects.
pub struct Mutant {
    pub document: ClaimDocument,
    /// The indices of the changed links, or of all links if a hypothesis changed. The others are known to hold.
    changed: Vec<usize>,
    /// The prover's verdict on the claim.
    verdict: Verdict,
}

/// Generates the mutants of every built-in file, and runs the prover on each. It skips a mutation that affects no
/// `claim` or makes the hypotheses contradictory.
pub fn generate_mutants() -> Vec<Mutant> {
    let hypotheses = |document: &ClaimDocument, statement| -> Vec<_> {
        document
            .hypotheses_of(&document.statements[statement])
            .iter()
            .map(|link| link.condition.clone())
            .collect()
    };
    let mutant = |original: &ClaimDocument, mut document: ClaimDocument| {
        let (statement, changed) = original.statements.iter().enumerate().find_map(|(index, old)| {
            let new = &document.statements[index];
            let hypotheses_changed = hypotheses(original, index) != hypotheses(&document, index);
            let changed: Vec<_> = (0..old.links.len())
                .filter(|&i| hypotheses_changed || old.links[i].condition != new.links[i].condition)
                .collect();
            (old.intent == Intent::Claim && !changed.is_empty()).then(|| (new.clone(), changed))
        })?;
        document.statements = vec![statement];
        let verdict = match prove(&document) {
            Err(error) if error.to_string().contains("contradictory") => return None,
            outcomes => outcomes.unwrap().remove(0).verdict,
        };
        Some(Mutant { document, changed, verdict })
    };
    let of_file = |&(name, text): &(&'static str, &'static str)| {
        let original = parse_built_in(name, text);
        mutate_text(text).filter_map(move |text| mutant(&original, parse_built_in(name, &text)))
    };
    BUILT_IN.iter().flat_map(of_file).collect()
}

/// Whether `statement` fails at one of 3000 random points. It uses neither the search nor the kernel.
fn has_random_counterexample(document: &ClaimDocument, statement: &Statement) -> bool {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let hypotheses = document.hypotheses_of(statement);
    (0..3000).any(|_| {
        let value = |_| Number::from_integer(*[-1, 0, 1, 1, 1, 2, 2, 3, 4, 7].choose(rng).unwrap());
        let mut point: Vec<_> = document.variables.iter().map(value).collect();
        for (value, _) in
            point.iter_mut().zip(&document.variables).filter(|(_, variable)| !variable.is_integer)
        {
            *value = &*value / &Number::from_integer(rng.random_range(1..=2));
        }
        hypotheses.iter().all(|link| link.condition.holds_at(&point))
            && !statement.links.iter().all(|link| link.condition.holds_at(&point))
    })
}

#[test]
fn every_mutant_is_refuted_at_a_changed_link_or_is_still_true() {
    let mutants = generate_mutants();
    let mut refuted = 0;
    for Mutant { document, changed, verdict } in &mutants {
        let statement = &document.statements[0];
        let context = (&statement.name, &statement.links[changed[0]].text);
        match *verdict {
            Verdict::Proved => {
                assert!(!has_random_counterexample(document, statement), "{context:?}")
            }
            Verdict::Refuted { link, .. } => {
                assert!(changed.contains(&link), "{context:?}");
                refuted += 1;
            }
            Verdict::Undecided { .. } => {}
        }
    }
    println!("{refuted} of {} mutants were refuted", mutants.len());
    assert!(mutants.len() > 300 && refuted * 10 > mutants.len() * 7);
}

/// This shows that the proofs are about the formulas that `bounds` evaluates, and constrain each of them.
#[test]
fn a_change_to_any_printed_formula_breaks_a_proof() {
    let text = |name: &str| ClaimSource::BuiltIn(format!("{name}.claims")).read_text().unwrap();
    let definitions = text("definitions");
    let (printed, rest) = definitions.split_at(definitions.find("let switched_off_multiplicity").unwrap());
    let theorem = text("theorem-3-1");
    let appendix_b =
        &theorem[theorem.find("let lambda_1").unwrap()..theorem.find("claim lemma_3_1").unwrap()];
    let proofs = [&text("domain"), &text("appendix-c"), appendix_b].concat().replace("use \"", "# ");
    let all_hold = |printed: &str| {
        prove(&parse_built_in("all", &[printed, rest, &proofs].concat()))
            .unwrap()
            .iter()
            .all(StatementOutcome::is_as_expected)
    };
    assert!(all_hold(printed));
    let survivors: Vec<_> = mutate_text(printed).map(|variant| all_hold(&variant)).collect();
    assert!(survivors.len() > 30);
    assert!(!survivors.contains(&true));
}

#[test]
fn an_error_in_appendix_c_is_reported_at_its_link() {
    let name = "appendix-c.claims";
    let text = ClaimSource::BuiltIn(name.into()).read_text().unwrap();
    for (from, to, statement, link) in [
        ("M + N - M - N + 1", "M + N - M - N - 1", 0, 1),
        ("a + b + a + b - min", "a + b + a + b + min", 0, 2),
        ("a + b + max", "a + b + min", 0, 3),
        ("H0 * (M + N) / 2 + H0 / 2", "H0 * (M + N) / 2 + H0 / 3", 1, 1),
        ("given a + b < (M + N) / 2", "given a + b < M + N", 0, 0),
    ] {
        let document = parse_built_in(name, &text.replacen(from, to, 1));
        let verdict = prove(&document).unwrap().remove(statement).verdict;
        assert!(
            matches!(verdict, Verdict::Refuted { link: actual, .. } if actual == link),
            "{to}: {verdict:?}"
        );
        assert!(has_random_counterexample(&document, &document.statements[statement]), "{to}");
    }
}
