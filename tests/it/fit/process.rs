//! The program as a process: concurrent runs in one directory, a broken standard error, and Ctrl-C.

use super::{WorkingDirectory, draw_planted, format_csv};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::select::{Planted, Settings, select};
use nmf_verify::{Dataset, Progress};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn create_command(directory: &WorkingDirectory, command_line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nmf-verify"));
    command
        .current_dir(&directory.0)
        .args(command_line.split(' '))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

#[test]
fn concurrent_runs_in_one_directory_each_leave_a_complete_report() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 300.0, 1.0)));
    let start = |rank| {
        create_command(&directory, &format!("fit x.csv --rank {rank} --method mur --iterations 5 --out out"))
            .spawn()
            .unwrap()
    };
    Vec::from_iter((1..=8).map(start))
        .into_iter()
        .for_each(|run| assert!(run.wait_with_output().unwrap().status.success()));
    let report_directories = (1..8).map(|number| format!("out/earlier/fit-{number}")).chain(["out".into()]);
    let read_rank = |report_directory: String| {
        let [u, v] = ["u", "v"]
            .map(|name| directory.read_factor(&format!("{report_directory}/fit-{name}.csv")).1.ncols());
        assert!(
            u == v && directory.read(&format!("{report_directory}/fit.md")).contains(&format!("of rank {u}")),
            "{report_directory}"
        );
        u
    };
    let mut ranks: Vec<_> = report_directories.map(read_rank).collect();
    ranks.sort_unstable();
    assert_eq!(ranks, Vec::from_iter(1..=8));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_or_closed_standard_error_changes_no_exit_code() {
    let directory = WorkingDirectory::with_file("x.csv", "1,2\n3,4\n");
    for (command_line, code) in [("fit x.csv --rank 1 --out out", 0), ("fit x.csv --rank 0", 2)] {
        let closed = std::io::pipe().unwrap().1;
        for broken in [Stdio::from(fs::File::create("/dev/full").unwrap()), closed.into()] {
            assert_eq!(
                create_command(&directory, command_line).stderr(broken).output().unwrap().status.code(),
                Some(code),
                "{command_line}"
            );
        }
    }
}

#[test]
fn a_huge_matrix_with_three_entries_is_fitted_on_its_support() {
    let header = "%%MatrixMarket matrix coordinate integer general\n9000000 9000000 3\n";
    let directory =
        WorkingDirectory::with_file("x.mtx", &format!("{header}1 1 4\n20000 7 1\n9000000 9000000 9\n"));
    assert_eq!(
        directory.run_for_results("fit x.mtx --rank 1")[0]["components"][0]["leading_rows"][0],
        "9000000"
    );
    assert_eq!(directory.run_for_results("select x.mtx").len(), 3);
}

#[test]
fn a_cancelled_selection_returns_its_lowest_ranks_as_partial() {
    struct CancelAfterThreeUnits(AtomicUsize);
    impl Progress for CancelAfterThreeUnits {
        fn advance(&self) {
            self.0.fetch_add(1, Relaxed);
        }
        fn cancelled(&self) -> bool {
            self.0.load(Relaxed) >= 3
        }
    }
    let dataset = Dataset::dense(draw_planted(2, 500.0, 1.0)).unwrap();
    let settings = Settings { ranks: Some((1..=15).collect()), ..Settings::default() };
    let runner = Runner { progress: &CancelAfterThreeUnits(AtomicUsize::new(0)), ..Runner::default() };
    let selection = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
        .install(|| select(&dataset, &settings, &runner))
        .unwrap();
    assert!(selection.partial && selection.rank() == 2);
    assert_eq!(
        Vec::from_iter(selection.candidates.iter().map(|candidate| candidate.measurement.rank)),
        [1, 2, 3]
    );
}

#[test]
#[cfg(unix)]
#[ignore = "waits for lines of progress"]
fn a_long_run_shows_progress_and_reports_on_ctrl_c() {
    let directory = WorkingDirectory::with_file(
        "x.csv",
        &format_csv(&Planted { rows: 150, cols: 150, ..Planted::default() }.draw(1).unwrap().0),
    );
    let mut run =
        create_command(&directory, "select x.csv --ranks 1..100 --threads 1 --format json").spawn().unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.contains("fits done") && !line.starts_with('0')).unwrap();
    assert!(line.contains("rank") && !line.contains("ETA"), "{line}");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap().success());
    let output = run.wait_with_output().unwrap();
    let document: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &document["meta"]["partial"], &document["results"][0]["rank"]),
        (Some(130), &true.into(), &1.into())
    );
}
