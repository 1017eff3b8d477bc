//! Tests that the manual's commands run, that its links resolve, and that the committed reports are current.

use crate::support::{create_command, run_for_json};
use nmf_verify::claims::list_claims;
use serde_json::Value;
use std::fs;
use std::path::Path;

/// Returns the contents of the fenced code blocks of `page` that are tagged with `language`.
fn read_code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let starts = text.split(&format!("```{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    starts.iter().map(|rest| rest.split("```").next().unwrap().into()).collect()
}

#[test]
fn every_command_in_the_readme_and_the_tutorials_runs() {
    let directory = tempfile::tempdir().unwrap();
    for file in [
        "examples/counts.csv",
        "proofs/definitions.claims",
        "proofs/domain.claims",
        "proofs/appendix-c.claims",
    ] {
        fs::create_dir_all(directory.path().join(file).parent().unwrap()).unwrap();
        fs::copy(file, directory.path().join(file)).unwrap();
    }
    fs::write(
        directory.path().join("mine.claims"),
        &read_code_blocks("docs/tutorial-theorist.md", "text")[0],
    )
    .unwrap();
    for page in ["README.md", "docs/tutorial-theorist.md", "docs/tutorial-analyst.md"] {
        let script = read_code_blocks(page, "sh").concat();
        let lines: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("nmf-verify ")).collect();
        assert!(lines.len() >= 5, "{page}");
        for line in lines {
            let run = create_command().current_dir(&directory).args(shlex::split(line).unwrap()).assert();
            let run = run.code(i32::from(line.ends_with("# exits 1")));
            assert!(!run.get_output().stdout.is_empty(), "{line}");
        }
    }
    let chosen = run_for_json(&["select", "examples/counts.csv"]);
    assert_eq!(chosen["results"][2]["chosen"], true, "the README says that the example has rank 3");
}

#[test]
fn readme_rust_blocks_match_the_examples() {
    let shown = read_code_blocks("README.md", "rust");
    assert_eq!(shown.len(), 3);
    for (block, name) in shown.iter().zip(["coefficients", "prove", "table1"]) {
        assert!(fs::read_to_string(format!("examples/{name}.rs")).unwrap().contains(block), "{name}");
    }
}

#[test]
fn every_relative_link_has_a_target() {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    for page in docs.chain(["README.md".into(), "reports/README.md".into()]) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                link.contains("://") || page.parent().unwrap().join(link).exists(),
                "{}: {link}",
                page.display()
            );
        }
    }
}

/// Reads the `results` array of `reports/NAME/NAME.json`.
fn read_committed_results(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(Path::new("reports").join(name).join(name).with_extension("json")).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()["results"].as_array().unwrap().clone()
}

#[test]
fn the_exact_parts_of_the_reports_are_current() {
    const STALE: &str = "is stale: run scripts/reports.sh";
    let (claims, rows) = (list_claims(), read_committed_results("verify"));
    let recorded: Vec<_> =
        rows.iter().map(|row| ["id", "statement", "verdict"].map(|key| row[key].as_str().unwrap())).collect();
    let current: Vec<_> =
        claims.iter().map(|claim| [claim.id, claim.statement, claim.expected.name()]).collect();
    assert_eq!(recorded, current, "reports/verify {STALE}");

    let exact_ids = claims.iter().filter(|claim| claim.is_exact).map(|claim| claim.id);
    let exact_rows = rows.into_iter().filter(|row| row["exact"] == true).collect();
    let reports = [
        (["verify"].into_iter().chain(exact_ids).collect(), exact_rows),
        (vec!["bounds", "--phi", "1/4,1/2,1,2"], read_committed_results("bounds")),
        (vec!["prove", "proofs"], read_committed_results("prove")),
    ];
    for (arguments, rows) in reports {
        assert_eq!(
            run_for_json(&arguments)["results"],
            Value::Array(rows),
            "reports/{} {STALE}",
            arguments[0]
        );
    }
}
