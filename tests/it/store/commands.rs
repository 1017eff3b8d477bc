//! Sweeps through the command line, with kills, shards, corrupted units and a full disk.

use super::read_tree;
use crate::support;
use nmf_verify::numeric::create_rng;
use rand::RngExt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_nmf-verify");
const ESTIMATE: &str = "estimate --phi 1/4,1/2,1,2 --n 100,200 --replicates 48 --effort 1";
const SELECT: &str = "select counts.csv --ranks 1..8";

/// A working directory that holds a matrix, and a command to run there.
struct SweepFixture {
    directory: TempDir,
    arguments: &'static str,
}

impl SweepFixture {
    fn new(arguments: &'static str) -> Self {
        let sweep = Self { directory: TempDir::new().unwrap(), arguments };
        sweep.write_counts(1);
        sweep
    }

    fn write_counts(&self, seed: u64) {
        let mut rng = create_rng(seed, "counts", &[]);
        let mut entry = |row: usize, col: usize| rng.random_range(0..if row % 3 == col % 3 { 60 } else { 6 });
        let format_row =
            |row| (0..24).map(|col| entry(row, col).to_string()).collect::<Vec<_>>().join(",") + "\n";
        fs::write(self.path("counts.csv"), (0..30).map(format_row).collect::<String>()).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn create_command(&self, extra_arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(&self.directory).args(self.arguments.split(' ')).args(extra_arguments.split(' '));
        command
    }

    fn spawn(&self, extra_arguments: &str) -> Child {
        self.create_command(extra_arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Runs the command, and returns its standard output.
    fn run_to_completion(&self, extra_arguments: &str) -> Vec<u8> {
        assert_cmd::Command::from(self.create_command(extra_arguments)).unwrap().stdout
    }

    fn list_unit_files(&self, out: &str) -> Vec<PathBuf> {
        let kind = self.arguments.split(' ').next().unwrap();
        let directory = self.path(out).join("units").join(env!("CARGO_PKG_VERSION")).join(kind);
        let files = fs::read_dir(directory).into_iter().flatten().map(|file| file.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "unit")).collect()
    }

    /// Resumes the sweep in `out`, and asserts that its output equals that of an uninterrupted run.
    fn assert_completes(&self, out: &str) {
        assert_eq!(
            self.run_to_completion(&format!("--out {out}")),
            self.run_to_completion("--out uninterrupted --threads 1")
        );
        let visible = |out: &str| {
            let mut files = read_tree(&self.path(out));
            // A kill during a rename can leave a hidden temporary file, which nothing reads.
            files.retain(|path, _| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
            files
        };
        assert!(visible(out) == visible("uninterrupted"), "the directory {out} differs");
    }
}

fn get_modified_time(path: &Path) -> std::time::SystemTime {
    path.metadata().unwrap().modified().unwrap()
}

#[test]
fn a_sweep_killed_twenty_times_gives_the_same_bytes() {
    for sweep in [ESTIMATE, SELECT].map(SweepFixture::new) {
        let mut rng = create_rng(1, "kills", &[]);
        let mut interrupted = 0;
        for _ in 0..20 {
            // Each kill comes at a random moment after one more unit, however slow the machine is.
            let before = sweep.list_unit_files("killed").len();
            let mut child = sweep.spawn("--out killed --threads 1");
            while sweep.list_unit_files("killed").len() == before && child.try_wait().unwrap().is_none() {
                sleep(Duration::from_micros(200));
            }
            sleep(Duration::from_micros(rng.random_range(0..4000)));
            child.kill().unwrap();
            interrupted += usize::from(!child.wait().unwrap().success());
        }
        assert!(interrupted >= 3, "only {interrupted} runs were interrupted");
        sweep.assert_completes("killed");
    }
}

#[test]
fn four_concurrent_shards_and_a_truncated_unit_give_the_same_bytes() {
    for sweep in [ESTIMATE, SELECT].map(SweepFixture::new) {
        let shards = [0, 1, 2, 3].map(|index| sweep.spawn(&format!("--out shared --shard {index}/4")));
        assert!(shards.map(|mut shard| shard.wait().unwrap()).iter().all(|status| status.success()));
        assert_eq!(fs::read_dir(sweep.path("shared")).unwrap().count(), 1, "shards write no report");

        let units = sweep.list_unit_files("shared");
        let times: Vec<_> = units.iter().map(|unit| get_modified_time(unit)).collect();
        fs::write(&units[0], &fs::read(&units[0]).unwrap()[..60]).unwrap();
        sweep.assert_completes("shared");
        assert!(
            units.iter().zip(times).skip(1).all(|(unit, time)| get_modified_time(unit) == time),
            "work was redone"
        );
        assert!(units.len() >= 8);
    }
}

#[test]
fn units_of_another_seed_or_input_are_not_reused() {
    let sweep = SweepFixture::new(SELECT);
    let first = sweep.run_to_completion("--out reused --format json");
    assert_eq!(sweep.run_to_completion("--out reused --seed 2"), sweep.run_to_completion("--seed 2"));
    sweep.write_counts(2);
    let changed = sweep.run_to_completion("--out reused --format json");
    assert!(changed == sweep.run_to_completion("--format json") && changed != first);
    assert!(sweep.path("reused/earlier/select-2/select.json").exists());
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_leaves_earlier_results_intact() {
    let sweep = SweepFixture::new("estimate --replicates 8 --effort 1 --out full");
    sweep.run_to_completion("--n 100");
    let before = read_tree(&sweep.path("full"));
    // A limit on the size of files fails a write as a full disk does: in the store, or else in the page.
    for (blocks, extra_arguments) in [(0, "--n 200"), (4, "--n 100 --theta 1")] {
        let script =
            format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {} {extra_arguments}", sweep.arguments);
        let run =
            Command::new("sh").args(["-c", &script, BINARY]).current_dir(&sweep.directory).output().unwrap();
        let message = String::from_utf8(run.stderr).unwrap();
        assert!(run.status.code() == Some(2) && message.starts_with("error: full/"), "{message}");
        assert!(read_tree(&sweep.path("full")) == before);
    }
}

#[test]
fn the_error_names_an_unwritable_directory() {
    let sweep = SweepFixture::new(ESTIMATE);
    let out = sweep.path("counts.csv/out").display().to_string();
    assert!(support::run_expecting_error(&["estimate", "--out", &out]).contains(&out));
    assert!(support::run_expecting_error(&["estimate", "--shard", "0/2"]).contains("--shard needs --out"));
}
