//! Edge cases of `fit` and `select` that other NMF tools mishandle.

use super::{WorkingDirectory, draw_planted, format_csv};
use std::fs;
use std::path::{Path, PathBuf};

const METHODS: [&str; 4] = ["vb", "gibbs", "smc --effort 0.1", "mur"];

#[test]
fn a_zero_row_is_fitted_as_zero_and_keeps_its_index() {
    let directory = WorkingDirectory::with_file("x.csv", "1,2\n0,0\n3,4\n");
    for method in METHODS {
        directory.run_for_stdout(&format!("fit x.csv --rank 1 --out out --method {method}"));
        let (labels, u) = directory.read_factor("out/fit-u.csv");
        assert_eq!(labels, ["1", "2", "3"]);
        assert!(u[(1, 0)] < u[(0, 0)] && u[(0, 0)] < u[(2, 0)], "{method}: {u}");
        assert_eq!(u[(1, 0)], 0.0, "no pseudocount");
    }
}

#[test]
fn count_models_reject_a_non_integer_and_name_its_cell() {
    let directory = WorkingDirectory::with_file("x.csv", "0.867,0.13\n1,2\n");
    for command_line in [
        "select x.csv --criterion sharp",
        "fit x.csv --rank 1 --method vb",
        "fit x.csv --rank 1 --likelihood poisson",
        "fit x.csv --rank 1 --method gibbs",
        "fit x.csv --rank 1 --method smc",
    ] {
        assert!(
            directory.run_for_error(command_line).contains("row 1, column 1 holds 0.867"),
            "{command_line}"
        );
    }
    assert!(
        directory.run_for_results("fit x.csv --rank 2 --method mur")[0]["error"].as_f64().unwrap() < 1e-3
    );
    directory.write("integers.csv", "3.0,1e+05\n1,2\n");
    assert!(directory.run_for_results("fit integers.csv --rank 1")[0]["free_energy"].is_f64());
}

#[test]
fn rank_1_and_an_oversized_rank_both_work() {
    let directory = WorkingDirectory::with_file("x.csv", "1,2\n5,0\n3,4\n");
    for (method, rank) in METHODS.into_iter().flat_map(|method| [(method, 1), (method, 4)]) {
        let result = &directory.run_for_results(&format!("fit x.csv --rank {rank} --method {method}"))[0];
        let fractions: Vec<_> = result["components"]
            .as_array()
            .unwrap()
            .iter()
            .map(|component| component["share"].as_f64().unwrap())
            .collect();
        assert!(fractions.len() == rank && (fractions.iter().sum::<f64>() - 1.0).abs() < 1e-12, "{method}");
        assert!(fractions.is_sorted_by(|a, b| a >= b), "{method}: {fractions:?}");
    }
    for ranks in ["1..4", "3..4"] {
        assert!(
            directory
                .run_for_results(&format!("select x.csv --ranks {ranks}"))
                .iter()
                .all(|result| result["sbic"].is_f64())
        );
    }
}

#[test]
fn an_all_zero_matrix_is_rejected() {
    let directory = WorkingDirectory::with_file("x.csv", "0,0\n0,0\n");
    let fits = METHODS.map(|method| format!("fit x.csv --rank 1 --method {method}"));
    for command_line in fits.iter().map(String::as_str).chain(["select x.csv"]) {
        assert!(directory.run_for_error(command_line).contains("every entry is zero"), "{command_line}");
    }
}

#[test]
fn a_huge_matrix_with_three_entries_stays_sparse() {
    let header = "%%MatrixMarket matrix coordinate integer general\n50000 50000 3\n";
    let directory =
        WorkingDirectory::with_file("x.mtx", &format!("{header}1 1 4\n20000 7 1\n50000 50000 9\n"));
    let result = &directory.run_for_results("fit x.mtx --rank 2 --restarts 1")[0];
    assert!(result["free_energy"].is_f64());
    assert_eq!(result["components"][0]["leading_rows"][0], "50000");
    assert!(
        directory.run_for_results("fit x.mtx --rank 2 --method mur --iterations 20")[0]["error"].is_f64()
    );
    assert_eq!(directory.run_for_results("select x.mtx --restarts 1").len(), 3);
    assert!(directory.run_for_results("fit x.mtx --rank 2 --method gibbs")[0]["max_rhat"].is_f64());
}

#[test]
fn a_best_rank_at_the_boundary_of_the_range_is_reported() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 2000.0, 1.0)));
    assert!(directory.run_for_stdout("select x.csv --ranks 1..2").contains("upper end"));
    assert!(directory.run_for_stdout("select x.csv --ranks 4..5").contains("lower end"));
    assert!(!directory.run_for_stdout("select x.csv --ranks 2..4").contains("end of the range"));
}

#[test]
fn a_single_restart_or_chain_has_no_agreement_statistic() {
    let directory = WorkingDirectory::with_file("x.csv", "10,2\n3,14\n");
    for (command_line, key) in [
        ("fit x.csv --rank 1 --restarts", "restarts_at_best"),
        ("fit x.csv --rank 1 --method mur --restarts", "restarts_at_best"),
        ("fit x.csv --rank 1 --method gibbs --chains", "max_rhat"),
        ("select x.csv --restarts", "restarts_at_best"),
    ] {
        assert!(
            directory.run_for_stdout(&format!("{command_line} 1")).contains("not available"),
            "{command_line}"
        );
        assert!(directory.run_for_results(&format!("{command_line} 1"))[0][key].is_null(), "{command_line}");
        assert!(
            directory.run_for_results(&format!("{command_line} 2"))[0][key].is_number(),
            "{command_line}"
        );
    }
}

#[test]
fn five_seeds_give_the_same_rank_or_show_the_tie() {
    for counts in [40.0, 80.0, 1000.0] {
        let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(4, counts, 1.0)));
        let runs = [1, 2, 3, 4, 5]
            .map(|seed| directory.run_for_results(&format!("select x.csv --ranks 1..6 --seed {seed}")));
        for choice in runs.iter().map(|run| run.iter().position(|result| result["chosen"] == true).unwrap()) {
            assert!(runs.iter().all(|run| run[choice]["chosen"] == true || run[choice]["tied"] == true));
        }
    }
    assert!(
        WorkingDirectory::with_file("x.csv", "1,0\n0,1\n")
            .run_for_stdout("select x.csv")
            .contains("Tied with it")
    );
}

#[test]
fn the_table_states_that_lower_is_better_and_marks_the_chosen_rank() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(2, 2000.0, 1.0)));
    for format in ["table", "markdown", "latex"] {
        let text = directory.run_for_stdout(&format!("select x.csv --format {format}"));
        assert!(text.contains("lower is better") && text.contains("Chosen: rank 2"), "{text}");
        assert!(text.lines().any(|line| line.contains("vb, ") && line.contains("chosen")), "{text}");
    }
}

#[test]
fn labels_are_escaped_in_every_format() {
    let directory = WorkingDirectory::with_file("x.csv", ",a_b&c,s2\n=1+1,9,1\n<script>,2,8\n");
    directory.run_for_stdout("fit x.csv --rank 1 --out out");
    assert_eq!(directory.read_factor("out/fit-u.csv").0, ["'=1+1", "<script>"]);
    assert_eq!(directory.read_factor("out/fit-v.csv").0, ["a_b&c", "s2"]);
    assert!(
        !directory.read("out/fit.html").contains("<script>")
            && !directory.read("out/fit.tex").contains("a_b&c")
    );
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_sweep_recomputes_only_missing_truncated_or_stale_units() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(2, 500.0, 1.0)));
    let command_line = "select x.csv --ranks 1..4 --format json";
    let expected = directory.run_for_stdout(command_line);
    let stored = format!("{command_line} --out out");

    assert_eq!(directory.run_for_stdout(&format!("{stored} --shard 0/2")), "");
    let units = list_files(&directory.0.path().join("out"));
    assert_eq!(units.len(), 2);
    let original_bytes = fs::read(&units[0]).unwrap();
    let get_modified_time = || fs::metadata(&units[1]).unwrap().modified().unwrap();
    let before = get_modified_time();
    fs::write(&units[0], &original_bytes[..original_bytes.len() / 2]).unwrap();
    assert_eq!(directory.run_for_stdout(&stored), expected);
    assert_eq!((fs::read(&units[0]).unwrap(), get_modified_time()), (original_bytes, before));

    directory.write("x.csv", &format_csv(&draw_planted(3, 500.0, 1.0)));
    assert_ne!(directory.run_for_stdout(command_line), expected);
    assert_eq!(directory.run_for_stdout(&stored), directory.run_for_stdout(command_line));
}
