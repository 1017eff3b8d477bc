//! `markov` and `poster` from the command line.

use crate::support::{run_expecting_error, run_for_json, run_for_stdout};
use nmf_verify::exact::rational::to_f64;
use nmf_verify::experiment::markov::{
    ChainSpec, Poster, PosterDesign, Settings, Start, StepCertificate, run,
};
use nmf_verify::numeric::matrix::Matrix;
use nmf_verify::numeric::updates::{Factors, Init};
use serde_json::{Value, json};

struct ScratchDirectory(tempfile::TempDir);

impl ScratchDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn write_file(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}

fn build_arguments<'a>(file: &'a str, flags: &'a str) -> Vec<&'a str> {
    ["markov", file].into_iter().chain(flags.split(' ')).collect()
}

fn run_for_steps(file: &str, flags: &str) -> Vec<Value> {
    run_for_json(&build_arguments(file, flags))["results"].as_array().unwrap().clone()
}

fn parse_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| to_f64(&value.as_str().unwrap().parse().unwrap()))
}

const MATRIX: &str = "4,1,0,2\n1,5,2,2\n0,2,6,1\n3,3,1,4\n2,0,1,5\n";

#[test]
fn the_worked_example_is_reproduced_exactly_and_in_floats() {
    let directory = ScratchDirectory::new();
    let x = directory.write_file("x.csv", "1,2\n3,4\n");
    let start = directory.write_file("start.csv", "1,1\n1,2\n");
    let run = |flags: &[&str]| {
        run_for_json(&[&["markov", &x, "--w0", &start, "--h0", &start, "--iterations", "3"], flags].concat())
    };
    let exact = run(&["--exact", "--pi", "1/10,0.2,0.3,0.4"]);
    let float = run(&[]);
    let first = &exact["results"][0];
    assert_eq!(first["ratios"], json!(["3/5", "7/8", "5/8", "11/13"]));
    assert_eq!(first["transition"][0], json!(["2189/2730", "239/1365", "9/910", "6/455"]));
    assert_eq!((&first["sigma"], &first["states"]), (&json!("88/91"), &json!([2, 4, 3, 1])));
    for step in 0..3 {
        let exact = &exact["results"][step];
        let float = &float["results"][step];
        assert_eq!(exact["checks"], "pass");
        for key in ["error", "sigma", "largest_ratio"] {
            assert!((parse_number(&exact[key]) - parse_number(&float[key])).abs() < 1e-12, "{key}");
        }
    }
}

#[test]
fn degenerate_matrices_work_in_every_mode() {
    let directory = ScratchDirectory::new();
    for (text, rank) in
        [("2\n", 1), ("1,2\n0,0\n3,4\n", 2), ("1,1\n1,1\n", 1), ("1,2\n3,4\n5,6\n", 4), ("0,0.75\n", 2)]
    {
        let file = directory.write_file("x.csv", text);
        for mode in ["--iterations 30", "--iterations 30 --certify --tree peeling", "--iterations 1 --exact"]
        {
            let errors: Vec<f64> = run_for_steps(&file, &format!("--rank {rank} {mode}"))
                .iter()
                .map(|step| parse_number(&step["error"]))
                .collect();
            assert!(!errors.is_empty() && errors.is_sorted_by(|a, b| a + 1e-12 >= *b), "{text} {mode}");
        }
    }
    let fraction = run_for_steps(&directory.write_file("x.csv", "3/4\n"), "--rank 1 --iterations 1 --exact");
    assert_eq!((&fraction[0]["error"], &fraction[0]["transition"]), (&json!("0"), &json!([["1"]])));
}

#[test]
fn a_blocked_zero_is_reported() {
    let directory = ScratchDirectory::new();
    let [x, w, h] = [("x", "2,1\n1,2\n"), ("w", "1,0\n0,1\n"), ("h", "2,1\n0,2\n")]
        .map(|(name, text)| directory.write_file(name, text));
    for mode in ["--certify", "--exact"] {
        let arguments = ["markov", &x, "--w0", &w, "--h0", &h, "--iterations", "3", mode];
        let last = &run_for_json(&arguments)["results"][2];
        assert_eq!([&last["error"], &last["sigma"], &last["zero_ratio"]].map(parse_number), [1.0, 1.0, 2.0]);
        assert_eq!(last["blocked"], true);
        assert!(run_for_stdout(&arguments).contains("not stationary"));
    }
}

#[test]
fn a_long_run_is_certified_and_a_wrong_step_is_not() {
    let directory = ScratchDirectory::new();
    let run = run_for_steps(
        &directory.write_file("x.csv", MATRIX),
        "--rank 2 --iterations 150 --init nndsvda --certify",
    );
    assert!(run.len() == 150 && run.iter().all(|step| step["checks"] == "pass"));

    let x = nmf_verify::exact::soules::integers([[2]]);
    let factors = |w, h| Factors { u: ndarray::array![[w]], v: ndarray::array![[h]] };
    let failures = |w| {
        StepCertificate::certify(&x, &factors(1.0, 1.0), &factors(w, 1.0), &ChainSpec::default())
            .unwrap()
            .list_failures()
    };
    assert!(failures(2.0).is_empty());
    assert_eq!(failures(2.0 + 1e-11), ["rounding"]);
}

#[test]
fn saved_factors_continue_the_run() {
    let directory = ScratchDirectory::new();
    let x = directory.write_file("x.csv", MATRIX);
    let out = directory.path("out");
    run_for_stdout(&["markov", &x, "--rank", "2", "--iterations", "5", "--out", &out]);
    let (w, h) = (directory.path("out/markov-w.npy"), directory.path("out/markov-h.npy"));
    let resumed = run_for_json(&["markov", &x, "--w0", &w, "--h0", &h, "--iterations", "5"]);
    let straight = run_for_steps(&x, "--rank 2 --iterations 10");
    assert!(
        (parse_number(&resumed["results"][4]["error"]) - parse_number(&straight[9]["error"])).abs() < 1e-12
    );
}

#[test]
fn preprocessing_and_starts_are_reported_in_the_last_step() {
    let directory = ScratchDirectory::new();
    let run = run_for_steps(&directory.write_file("pair.csv", "2,1\n1,2\n"), "--rank 2 --preprocess gillis");
    assert!(run[0]["refit_error"].is_null() && parse_number(&run[199]["refit_error"]) < 1e-20);

    let x = directory.write_file("x.csv", MATRIX);
    let [one, two] = [1, 2].map(|threads| {
        run_for_steps(&x, &format!("--rank 3 --iterations 20 --starts 6 --threads {threads}"))
    });
    assert_eq!(one, two);
    let starts = one[19]["starts"].as_array().unwrap();
    assert_eq!(starts[0]["log_sigma_product"], one[19]["log_sigma_product"]);
    assert_eq!(starts.iter().filter(|start| parse_number(&start["distance"]) > 0.0).count(), 5);
}

#[test]
fn error_messages_name_their_cause() {
    let directory = ScratchDirectory::new();
    let x = directory.write_file("x.csv", MATRIX);
    for (flags, cause) in [
        ("--rank 0", "rank"),
        ("--rank 2 --iterations 0", "iterations"),
        ("--rank 5 --init nndsvd", "lower the rank"),
        ("--rank 2 --exact --iterations 9", "--certify"),
        ("--rank 30 --certify", "100 entries"),
        ("--rank 2 --exact --pi 1,0", "positive"),
        ("--rank 2 --pi 1,2", "--exact"),
        ("--rank 2 --preprocess gillis --epsilon 2", "epsilon"),
        ("--rank 2 --starts 1", "starts"),
    ] {
        assert!(run_expecting_error(&build_arguments(&x, flags)).contains(cause), "{flags}");
    }
    assert!(
        run_expecting_error(&build_arguments(&directory.write_file("zero.csv", "0,0\n0,0\n"), "--rank 1"))
            .contains("nothing to factorise")
    );
    assert!(run_expecting_error(&["markov", &x, "--w0", &x, "--h0", &x]).contains("--h0 is 5 × 4"));
    let labelled = directory.write_file("labelled.csv", "id,p,q\na,1,2\nb,3,4\n");
    let swapped = directory.write_file("swapped.csv", "id,p,q\nb,1,2\na,3,4\n");
    assert!(
        run_expecting_error(&["markov", &labelled, "--w0", &swapped, "--h0", &labelled])
            .contains("row 1 is labelled")
    );
}

#[test]
fn the_poster_writes_its_figures() {
    let directory = ScratchDirectory::new();
    let out = directory.path("out");
    let poster = run_for_json(&[
        "poster",
        "--dimensions",
        "10,20",
        "--samples",
        "100",
        "--iterations",
        "20",
        "--out",
        &out,
    ]);
    assert_eq!(poster["results"].as_array().unwrap().len(), 4);
    let is_figure =
        |entry: &std::fs::DirEntry| entry.path().extension().is_some_and(|extension| extension == "svg");
    assert_eq!(std::fs::read_dir(out).unwrap().flatten().filter(is_figure).count(), 9);
}

#[test]
fn one_huge_cell_does_not_end_a_fit_early() {
    let entry =
        |i: usize, j: usize| if (i, j) == (3, 4) { 1_000_000_000 } else { 3 + (i * i + 7 * j + i * j) % 5 };
    let format_row = |i| Vec::from_iter((0..30).map(|j| entry(i, j).to_string())).join(",") + "\n";
    let directory = ScratchDirectory::new();
    let file = directory.write_file("x.csv", &(0..40).map(format_row).collect::<String>());
    for method in ["mur", "hals"] {
        let result = &run_for_json(&["fit", &file, "--rank", "2", "--method", method])["results"][0];
        // A constant fit leaves a squared error of at most 4 per small cell. A fit of zero leaves about 27.
        assert!(result["converged"] == true && result["error"].as_f64().unwrap() < 4.0 * 1200.0, "{result}");
    }
}

#[test]
fn a_cancelled_run_stops() {
    struct AlwaysCancelled;
    impl nmf_verify::Progress for AlwaysCancelled {
        fn cancelled(&self) -> bool {
            true
        }
    }
    let matrix = Matrix::Dense(ndarray::array![[1.0, 2.0], [3.0, 4.0]]);
    let default_settings = Settings::new(Start::Made { init: Init::Random, rank: 2 }, 10);
    for settings in [
        Settings { starts: Some(3), ..default_settings.clone() },
        Settings { gillis: Some(0.0), ..default_settings.clone() },
        default_settings,
    ] {
        assert!(matches!(run(&matrix, &settings, &AlwaysCancelled), Err(nmf_verify::Error::Cancelled)));
    }
    assert!(matches!(
        Poster::run(&PosterDesign::default(), 1, &AlwaysCancelled),
        Err(nmf_verify::Error::Cancelled)
    ));
}

#[test]
fn missing_cells_are_rejected() {
    let directory = ScratchDirectory::new();
    let complete = directory.write_file("whole.csv", "1,2\n3,4\n");
    let incomplete = directory.write_file("holed.csv", "1,2\n3,NA\n");
    let incomplete_start = format!("--w0 {incomplete} --h0 {complete}");
    for (file, flags) in
        [(&incomplete, "--rank 1"), (&incomplete, "--rank 1 --exact"), (&complete, &incomplete_start)]
    {
        assert!(run_expecting_error(&build_arguments(file, flags)).contains("missing"), "{flags}");
    }
}
