//! The `prove` command: its input encodings, its exit status, its HTML page and its SMT-LIB export.

use crate::support::{create_command, run_expecting_error, run_for_json, run_for_stdout};
use std::fs;

#[test]
fn the_page_shows_each_statement_and_its_assumptions() {
    let directory = tempfile::tempdir().unwrap();
    run_for_stdout(&["prove", "builtin:domain.claims", "--out", directory.path().to_str().unwrap()]);
    let mut paths = fs::read_dir(directory.path()).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.extension().is_some_and(|extension| extension == "html")).unwrap();
    let page = fs::read_to_string(path).unwrap();
    assert!(
        page.contains("claim coefficients_are_positive: lambda_upper &") && page.contains("<code>H0 &"),
        "{page}"
    );
}

#[test]
fn the_command_exits_0_only_if_every_verdict_is_as_expected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    for (text, code) in [
        ("claim c: x < 1", 1),
        ("refute c: x == x", 1),
        ("claim c: x <", 2),
        ("refute c: 2 * x < 1 given x <= .5", 0),
    ] {
        fs::write(path, format!("real x {text}")).unwrap();
        create_command().args(["prove", path]).assert().code(code);
    }
    let result = &run_for_json(&["prove", path])["results"][0];
    assert_eq!([&result["name"], &result["verdict"], &result["witness"]["x"]], ["c", "refuted", "1/2"]);
    let on_threads = |threads| run_for_stdout(&["prove", "builtin:variational.claims", "--threads", threads]);
    assert_eq!(on_threads("1"), on_threads("2"));
}

#[test]
fn the_export_has_a_file_for_each_statement_even_if_names_clash() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("mine.claims");
    let out = directory.path().join("smt");
    fs::write(&file, "int and claim c: and^2 >= 0 refute C: and > -1/2").unwrap();
    run_for_stdout(&["prove", directory.path().to_str().unwrap(), "--smt", out.to_str().unwrap()]);
    assert!(fs::read_to_string(out.join("mine.c.smt2")).unwrap().contains("(declare-const ?and Int)"));
    let second = fs::read_to_string(out.join("mine.C.2.smt2")).unwrap();
    assert!(second.ends_with("(assert (not (> (to_real ?and) (- (/ 1.0 2.0)))))\n(check-sat)\n"), "{second}");
}

#[test]
fn common_encodings_and_line_endings_are_accepted() {
    let text = "\u{feff}# θ\r\nreal x\r\n\r\n\tclaim\u{a0}c: x^2 >= 0\r\n";
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16, text.replace('\n', "").into_bytes()] {
        fs::write(path, bytes).unwrap();
        assert_eq!(run_for_json(&["prove", path])["results"][0]["line"], 4);
    }
    fs::write(path, "real x").unwrap();
    assert!(run_expecting_error(&["prove", path]).contains("no `claim`"));
}
