//! The files that `--out` writes, and the files that it must not change.

use crate::support;

use std::fs;
use tempfile::TempDir;

#[test]
fn every_file_says_how_to_reproduce_it_wherever_it_was_written() {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join("my counts.csv"), "1,2\n3,4\n").unwrap();
    let run = |rest: &[&str]| {
        support::create_command()
            .current_dir(&home)
            .args(["inspect", "my counts.csv", "--seed", "42"])
            .args(rest)
            .unwrap()
    };
    run(&[]);
    assert_eq!(fs::read_dir(&home).unwrap().count(), 1, "nothing is written without --out");
    run(&["--out", "a", "--threads", "2"]);
    run(&["--threads=1", "--format", "csv", "--out=b/c"]);
    for extension in ["md", "tex", "csv", "json", "html"] {
        let read = |directory| {
            fs::read_to_string(home.path().join(format!("{directory}/inspect.{extension}"))).unwrap()
        };
        assert_eq!(read("a"), read("b/c"));
        for part in [env!("CARGO_PKG_VERSION"), "42", "nmf-verify inspect"] {
            assert!(read("a").contains(part), "{extension} lacks {part}");
        }
    }
    let markdown = fs::read_to_string(home.path().join("a/inspect.md")).unwrap();
    assert!(markdown.ends_with("nmf-verify inspect 'my counts.csv' --seed 42 --out results\n"));
}

#[test]
fn an_input_is_never_overwritten() {
    let directory = TempDir::new().unwrap();
    let input = directory.path().join("inspect.csv");
    fs::write(&input, "1,2\n3,4\n").unwrap();
    let recovery = TempDir::new().unwrap();
    let mut command = support::create_command();
    let run =
        command.arg("inspect").arg(&input).arg("--out").arg(directory.path()).env("TMPDIR", recovery.path());
    let message = String::from_utf8(run.assert().code(2).get_output().stderr.clone()).unwrap();
    assert!(message.contains("inspect.csv is an input"), "{message}");
    let copy = fs::read_dir(&recovery).unwrap().next().expect("a recovery copy").unwrap().path();
    assert!(message.contains(copy.to_str().unwrap()) && copy.join("inspect.json").exists(), "{message}");
    assert_eq!(fs::read_to_string(input).unwrap(), "1,2\n3,4\n");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1, "only the input");
}

#[test]
fn an_unwritable_output_directory_is_rejected_before_the_fit() {
    let run = ["fit", "examples/counts.csv", "--rank", "2", "--out", "examples/counts.csv/results"];
    support::create_command().args(run).assert().code(2).stdout("");
}

#[test]
fn a_rejected_command_creates_no_output_directory() {
    let directory = TempDir::new().unwrap();
    support::create_command()
        .args(["inspect", "missing.csv", "--out", "a/b"])
        .current_dir(&directory)
        .assert()
        .code(2);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

/// A lock file that cannot be opened or locked has the same effect as another user's, or as a missing `flock`.
#[test]
fn saving_does_not_depend_on_a_persistent_lock_file() {
    let directory = TempDir::new().unwrap();
    fs::create_dir(directory.path().join(".nmf-verify.lock")).unwrap();
    support::create_command().args(["bounds", "--out", "."]).current_dir(&directory).assert().success();
    assert!(directory.path().join("bounds.json").exists());
}

#[cfg(unix)]
#[test]
fn subdirectories_of_a_shared_directory_are_writable_by_its_group() {
    use std::os::unix::fs::PermissionsExt;
    let directory = TempDir::new().unwrap();
    fs::set_permissions(&directory, fs::Permissions::from_mode(0o770)).unwrap();
    let script =
        r#"umask 022; for n in 10 20; do "$0" estimate --rank 1 --replicates 2 --n $n --out .; done"#;
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_nmf-verify")]).current_dir(&directory).assert().success();
    for path in ["earlier", concat!("units/", env!("CARGO_PKG_VERSION"), "/estimate")] {
        let mode = fs::metadata(directory.path().join(path)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o770, "{path}");
    }
}
