//! The arguments that `scripts/slurm-sweep.sh` passes to `sbatch`, which is replaced by a script that logs them.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

const SCRIPT: &str = "scripts/slurm-sweep.sh";

/// The arguments of the first submission, or the error message.
fn submit(arguments: &str) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    for (name, body) in [("sbatch", r#"echo "$*" >>"$0.log"; echo 7"#), ("nmf-verify", "")] {
        let path = directory.path().join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let search_path = format!("{}:{}", directory.path().display(), std::env::var("PATH").unwrap());
    let mut command = std::process::Command::new("bash");
    let output = command.arg(SCRIPT).args(arguments.split(' ')).env("PATH", search_path).output().unwrap();
    let log = fs::read_to_string(directory.path().join("sbatch.log"));
    log.map(|log| log.lines().next().unwrap().into()).map_err(|_| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn options_keep_their_values_in_every_form() {
    for options in
        ["-p short", "--partition short -c 4", "-pshort --time=1:00 --exclusive", "-vJ nmf-verify -H"]
    {
        let expected = format!(
            "--parsable --job-name=nmf-verify {options} --array=0-3 {SCRIPT} as-shard 4 nmf-verify table1 --out sweep"
        );
        assert_eq!(submit(&format!("{options} nmf-verify table1 --out sweep")), Ok(expected.clone()));
        assert_eq!(submit(&format!("{options} -- nmf-verify table1 --out sweep")), Ok(expected));
    }
}

#[test]
fn nothing_is_submitted_if_the_command_is_not_found() {
    let message = submit("--excl nmf-verify table1 --out sweep").unwrap_err();
    assert!(message.contains("'table1' was not found"), "{message}");
}
