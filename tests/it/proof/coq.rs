//! The export to Coq. The ignored tests need `coqc` on the path: `cargo test -- --ignored coq`.

use crate::support::{create_command, run_for_stdout};
use rayon::prelude::*;
use std::fs;
use std::path::Path;

/// Claims that use every construct of the language and every rule of the kernel, with names that are reserved in Coq.
const SAMPLE: &str = "int n, Z, fun  real x, φ, R, 变
    let sqrt2 = sqrt(2)  let f(n, R) = mod(n, 3) + R + x  let g(x) = f(x, -x)
    claim residues: mod(n^2, 4) == 0 or mod(n^2, 4) == 1, floor(n / 2) + ceil(n / 2) == n
    claim f: g(fun) - x <= 2 - fun, abs(φ) >= max(φ, 0, min(R, 变, -φ))
    claim mean: sqrt(x * φ) <= (x + φ) / 2, x + 1 / x >= 2 given x > 0, φ >= 0
    claim guarded: (if x != 0 and not (x > 1 or Z == 0) then x / x else 1) == 1 given 1 / φ > 0, φ != 0
    claim motzkin: x^4 * φ^2 + x^2 * φ^4 + 1 >= 3 * x^2 * φ^2
    claim constants: x / 2^3 - x / min(1, 2) * φ^0 == -7 * x / 8, -0 * x == -3^2 + 9
    refute irrational: sqrt2 * sqrt(x) > x - 1 / 2 given x > 2.9, n < 0
    refute undefined: x >= 0 given sqrt(x) >= 0";

/// Runs `prove --coq` on `text`, saved as `directory/name`, and asserts its exit status.
fn export_claims(directory: &Path, name: &str, text: &str, expected_status: i32) {
    let file = directory.join(name);
    fs::write(&file, text).unwrap();
    create_command().arg("prove").arg(file).arg("--coq").arg(directory).assert().code(expected_status);
}

/// Runs `coqc` on `file`, and returns its error output if it fails.
fn run_coqc(file: &Path) -> Option<String> {
    let run = std::process::Command::new("coqc")
        .arg(file)
        .current_dir(file.parent().unwrap())
        .output()
        .expect("coqc runs");
    (!run.status.success()).then(|| String::from_utf8_lossy(&run.stderr).into())
}

#[test]
fn the_export_preserves_statements_and_omits_undecided_ones() {
    let directory = tempfile::tempdir().unwrap();
    let text =
        "int n real x let half = n / 2 assume n > 0 claim a: half > 0 refute b: x > 0 claim c: x^2 != 2";
    // The exit status is 1 because claim `c` is undecided.
    export_claims(directory.path(), "1st try.claims", text, 1);
    let script = fs::read_to_string(directory.path().join("claims_1st_try.v")).unwrap();
    let words = script.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("Definition half (n : Z) : R := IZR n / 2."), "{script}");
    assert!(words.contains("Theorem a : forall (n : Z) (x : R), IZR n > 0 -> half n > 0."), "{script}");
    assert!(words.contains("Theorem b : ~ ( forall (n : Z) (x : R), IZR n > 0 -> x > 0)."), "{script}");
    assert!(["Theorem c", "Admitted", "admit", "Axiom"].iter().all(|word| !script.contains(word)));
}

#[test]
#[ignore = "needs coqc"]
fn coq_accepts_all_of_proofs() {
    let directory = tempfile::tempdir().unwrap();
    let proofs = concat!(env!("CARGO_MANIFEST_DIR"), "/proofs");
    run_for_stdout(&["prove", proofs, "--coq", directory.path().to_str().unwrap()]);
    let files: Vec<_> = fs::read_dir(directory.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), nmf_verify::proof::BUILT_IN.len());
    files.into_par_iter().with_max_len(1).for_each(|file| {
        assert!(!fs::read_to_string(&file).unwrap().contains("no theorem"), "{}", file.display());
        assert_eq!(run_coqc(&file), None);
    });
}

#[test]
#[ignore = "needs coqc"]
fn coq_accepts_every_construct_and_rejects_a_falsified_constant() {
    let directory = tempfile::tempdir().unwrap();
    export_claims(directory.path(), "sample.claims", SAMPLE, 0);
    let file = directory.path().join("sample.v");
    let script = fs::read_to_string(&file).unwrap();
    assert_eq!((script.matches("\nTheorem ").count(), run_coqc(&file)), (8, None));
    // A constant is falsified in a theorem's statement only, in a definition, and in a statement with its proof.
    for (from, to, replacement_count) in [
        ("^ 2) 4 = 1", "^ 2) 4 = 2", 1),
        (") / 2 /\\", ") / 3 /\\", 1),
        ("_1 3 + ", "_1 4 + ", 1),
        ("<= 2 - IZR", "<= 1 - IZR", 99),
    ] {
        assert!(script.contains(from), "{from}");
        fs::write(&file, script.replacen(from, to, replacement_count)).unwrap();
        assert!(run_coqc(&file).is_some(), "{to}");
    }
}
