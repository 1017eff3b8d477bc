//! Writing a report to a pipe whose reader has exited.

use std::process::{Command, Stdio};

#[test]
fn a_closed_pipe_is_not_an_error() {
    let mut child = Command::new(env!("CARGO_BIN_EXE_nmf-verify"))
        .args(["inspect", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"1,2\n3,4\n").unwrap();
    assert!(child.wait().unwrap().success());
}
