//! Differential tests against z3, which must be on the path: `cargo test -- --ignored z3`.

use super::random_claims::generate_claim;
use super::{mutation, parse};
use crate::export::export_smt_script;
use crate::{BUILT_IN, ClaimDocument, ClaimSource, StatementOutcome, Verdict, prove};
use std::io::Write;
use std::process::{Command, Stdio};

/// Runs z3 on the SMT-LIB `script`. Returns `Some(true)` for `unsat` (the statement holds), `Some(false)` for `sat`,
/// and `None` for `unknown` or a timeout. Panics on any other output.
fn run_z3(script: &str) -> Option<bool> {
    let mut command = Command::new("z3");
    command.args(["-in", "-T:1", "rlimit=200000"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("z3 runs");
    child.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    match String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout).trim() {
        "unsat" => Some(true),
        "sat" => Some(false),
        "unknown" | "timeout" => None,
        other => panic!("z3 said `{other}` to\n{script}"),
    }
}

#[derive(Debug, Default)]
struct VerdictCounts {
    proved: usize,
    refuted: usize,
    undecided: usize,
    /// The number of proved or refuted statements that z3 also decided.
    confirmed: usize,
}

impl VerdictCounts {
    /// Proves `document`, asserts that z3 contradicts no verdict, and updates the counts.
    fn compare_document(&mut self, document: &ClaimDocument) {
        for StatementOutcome { statement, verdict, .. } in prove(document).unwrap() {
            let (count, ours) = match verdict {
                Verdict::Proved => (&mut self.proved, true),
                Verdict::Refuted { .. } => (&mut self.refuted, false),
                Verdict::Undecided { .. } => {
                    self.undecided += 1;
                    continue;
                }
            };
            *count += 1;
            let script = export_smt_script(document, statement);
            if let Some(theirs) = run_z3(&script) {
                assert_eq!(ours, theirs, "z3 contradicts the verdict on\n{script}");
                self.confirmed += 1;
            }
        }
    }

    /// Asserts that z3 confirmed at least two thirds of the verdicts, so that the test cannot pass on timeouts alone.
    fn assert_mostly_confirmed(&self, label: &str) {
        println!("{label}: {self:?}");
        assert!(self.confirmed * 3 >= (self.proved + self.refuted) * 2);
    }
}

#[test]
#[ignore = "needs z3"]
fn z3_contradicts_no_verdict_in_proofs() {
    let mut counts = VerdictCounts::default();
    BUILT_IN.iter().for_each(|(name, _)| {
        counts.compare_document(&ClaimDocument::read(ClaimSource::BuiltIn((*name).into())).unwrap())
    });
    counts.compare_document(
        &parse("real φ, abs  claim names: min(φ, abs, 1)^1 <= abs^0  refute wrong: φ < abs").unwrap(),
    );
    counts.assert_mostly_confirmed("proofs/");
}

#[test]
#[ignore = "needs z3"]
fn z3_contradicts_no_verdict_on_mutants() {
    let mut counts = VerdictCounts::default();
    mutation::generate_mutants().iter().for_each(|mutant| counts.compare_document(&mutant.document));
    counts.assert_mostly_confirmed("mutants");
}

#[test]
#[ignore = "needs z3"]
fn z3_contradicts_no_verdict_on_2000_random_claims() {
    let [mut linear, mut nonlinear] = [VerdictCounts::default(), VerdictCounts::default()];
    for claim in (0..2000).map(generate_claim) {
        if claim.linear { &mut linear } else { &mut nonlinear }
            .compare_document(&parse(&claim.text).unwrap());
    }
    linear.assert_mostly_confirmed("piecewise linear");
    nonlinear.assert_mostly_confirmed("non-linear");
    assert!(linear.undecided * 20 <= linear.proved + linear.refuted + linear.undecided);
}
