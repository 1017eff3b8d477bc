//! Tests the claim language: accepted syntax, rejected input, and the locations in error messages.

use super::{decide_last_statement, parse};
use crate::{BUILT_IN, ClaimDocument, ClaimSource, Verdict, prove};
use nmf_core::Error;
use nmf_exact::property::check_property;
use std::fs;

/// Returns the message of the error from parsing `text`. Panics if `text` parses.
fn get_error_message(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn operators_have_standard_precedence() {
    let text = "real x, φ  let f(x, y) = x - 2 * y
        claim c: -x^2 == -(x * x), 2^3^2 == 512, 1 - 2 - 3 == -4, 12 / 2 / 3 == 2, 1 / 2^2 * x == .25 * x,
            x^0 == 1, 0.1 + 2e-1 == 3 / 10, f(φ, x) == φ − 2 * x, min(3, 1, 2) ≤ 1,
            (if x < x then 1 else 2 + 3) == 5  # a comment";
    assert_eq!(decide_last_statement(text), Verdict::Proved);
}

#[test]
fn functions_and_connectives_have_standard_semantics() {
    let text = "real x claim c: mod(-1, 3) == 2, mod(3.5, 1.5) == 0.5, floor(-1/2) == -1, ceil(-1/2) == 0,
        abs(-2) == sqrt(4), 1 ≠ 2, 1 < 2 or 1 < 2 and 2 < 1, not (not 1 < 2 and 2 < 1), not 2 < 1 < 3,
        (x + 1) > x and (x < 0 or (x >= 0)), (if x < 0 or 0 <= x <= 1 or x > 1 then 1 else 0) == 1";
    assert_eq!(decide_last_statement(text), Verdict::Proved);
    assert_eq!(decide_last_statement("claim c: not 1 < 2 and 2 < 1").name(), "refuted");
}

#[test]
fn declared_name_shadows_function_or_built_in_definition() {
    let text = "real and, or, not, floor  let abs(sqrt) = sqrt + 1  let mod(x, y) = x * y
        claim c: abs(not) > not, not + and * or == mod(or, and) + not, floor == floor";
    assert_eq!(decide_last_statement(text), Verdict::Proved);
    assert_eq!(
        decide_last_statement(
            "use \"builtin:domain.claims\" let lambda_upper = 0 claim c: lambda_upper == 0"
        ),
        Verdict::Proved
    );
}

#[test]
fn syntax_and_limit_errors_have_distinct_variants() {
    assert!(matches!(parse("real φ\nclaim c: φ + * 2"), Err(Error::Syntax { line: 2, column: 14, .. })));
    assert!(matches!(parse("real x claim c: x^65 > 0"), Err(Error::TooLarge(_))));
}

#[test]
fn error_reports_line_and_column() {
    for (line, position, cause) in [
        ("claim c: x + * 2 > 0", "2:14", "expected an expression, found `*`"),
        ("claim c: x = 1", "2:12", "`==`"),
        ("claim c: x >\nclaim d: x > 0", "2:13", "the statement ends here"),
        ("claim c: (x > 0", "2:16", "expected `)`"),
        ("claim c: y > 0", "2:10", "`y` is not declared"),
        ("claim c: mod(1, x) > 0", "2:10", "a constant above 0"),
        ("claim c: abs(x, x) > 0", "2:10", "takes 1 argument,"),
        ("claim c: 1 + (x > 0) > 0", "2:14", "found a condition"),
        ("claim c: x > 0 or x", "2:20", "`!=`"),
        ("claim c: x and x > 0", "2:12", "found `and`"),
        ("claim c: x / (1 - 1) > 0", "2:14", "divisor"),
        ("claim c: x^-1 > 0", "2:12", "power"),
        ("claim c: x^(1/2) > 0", "2:12", "power"),
        ("claim c: 0 < 2x", "2:15", "found `x`"),
        ("claim c: 0 < x²", "2:15", "found `²`"),
        ("int x", "2:5", "already declared"),
        ("claim c: x > 0 claim c: x > 1", "2:22", "already a statement"),
        ("let f(y) = y claim c: f(x, x) > 0", "2:23", "not 2"),
        ("use \"missing.claims\"", "2:5", "missing.claims"),
    ] {
        let message = get_error_message(&format!("real x\r\n{line}\n"));
        assert!(
            message.starts_with(&format!("test.claims:{position}: ")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn input_exceeding_a_limit_is_rejected() {
    let doubling: String = (0..60).map(|i| format!("let x{} = x{i} + x{i}\n", i + 1)).collect();
    let nesting: String = (0..300).map(|i| format!("let x{} = x{i} + 1\n", i + 1)).collect();
    for (text, cause) in [
        (format!("claim c: {}x0{} > 0", "(".repeat(100_000), ")".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "not ".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "sqrt(".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "if ".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "-".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "min(1, ".repeat(100_000)), "nested"),
        (format!("claim c: {}x0 > 0", "x0^".repeat(100_000)), "nested"),
        ("claim c: x0^1000000000 > 0".into(), "degree"),
        ("claim c: (x0^9)^9 > 0".into(), "degree"),
        ("claim c: 2^1000000000 > 0".into(), "symbols"),
        ("claim c: 9^9^9^9 > 0".into(), "symbols"),
        ("claim c: 1e999999999 > 0".into(), "exponent"),
        (doubling, "symbols"),
        (format!("let f(y) = y{} claim c: 0 < 1{}", " + y".repeat(5000), ", 0 < f(1)".repeat(2000)), "calls"),
        (nesting, "nested"),
    ] {
        let message = get_error_message(&format!("real x0\n{text}"));
        assert!(message.contains(cause) && message.len() < 500, "{message}");
    }
}

#[test]
fn arbitrary_text_gives_document_or_located_error() {
    /// Whether `text` parses, or fails with an error that starts with the file name.
    fn is_handled(text: &str) -> bool {
        parse(text).err().is_none_or(|error| error.to_string().starts_with("test.claims:"))
    }
    fn handles_random_characters(text: String) -> bool {
        is_handled(&text) && is_handled(&format!("real x claim c: x {text}"))
    }
    fn handles_random_tokens(choices: Vec<u8>) -> bool {
        let words: Vec<_> =
            "x y f 0 1.5 1e ( ) , + - * / ^ < == : = != min abs floor ceil sqrt mod and or not if then else given let int claim \" # \n é"
                .split(' ')
                .collect();
        let chosen: Vec<_> = choices.iter().map(|&choice| words[usize::from(choice) % words.len()]).collect();
        is_handled(&format!("real x let f(y) = y claim c: {}", chosen.join(" ")))
    }
    /// Tests `is_handled` on the built-in file at index `file`, with `length` characters at `offset` replaced by
    /// `patch`. Both `file` and `offset` wrap around.
    fn handles_mutated_file(file: usize, offset: u16, length: u8, patch: String) -> bool {
        let text: Vec<_> =
            BUILT_IN[file % BUILT_IN.len()].1.replace("use \"", "use \"builtin:").chars().collect();
        let (before, after) = text.split_at(usize::from(offset) % text.len());
        is_handled(
            &before
                .iter()
                .copied()
                .chain(patch.chars())
                .chain(after.iter().copied().skip(length.into()))
                .collect::<String>(),
        )
    }
    check_property(5000, 40, handles_random_characters as fn(_) -> _);
    check_property(20_000, 12, handles_random_tokens as fn(_) -> _);
    check_property(2000, 3, handles_mutated_file as fn(_, _, _, _) -> _);
}

#[test]
fn use_imports_everything_except_statements_once() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let read = |name: &str| ClaimDocument::read(ClaimSource::File(directory.path().join(name)));
    fs::create_dir(directory.path().join("parts")).unwrap();
    write("parts/base", "real x assume x > 1 claim wrong: x < 0");
    write("parts/more", "use \"base\" let y = 2 * x");
    write("main", "use \"parts/more\" use \"parts/../parts/base\" claim c: y > 2");
    let document = read("main").unwrap();
    let verdicts: Vec<_> = prove(&document).unwrap().into_iter().map(|outcome| outcome.verdict).collect();
    assert_eq!(verdicts, [Verdict::Proved]);

    write("parts/base", "use \"../main\"");
    assert!(read("main").unwrap_err().to_string().contains("cycle"));
}

#[test]
fn built_in_file_has_its_own_scope() {
    let text = r#"let floor(x) = x  real kappa  use "builtin:domain.claims"
        claim theirs: lambda_sharp == 5 given M == 4, N == 4, H == 2, H0 == 1, a == 4, b == 4
        claim ours: floor(1 / 2) == 1 / 2
        refute free: kappa >= 0"#;
    crate::assert_claims(text);
    assert!(get_error_message(r#"real a use "builtin:domain.claims""#).contains("`a` is already declared"));
}

#[test]
fn deeply_nested_square_roots_terminate() {
    crate::assert_claims(&format!(
        "real x refute r: {}x{} <= 1 given x >= 2",
        "sqrt(".repeat(20),
        ")".repeat(20)
    ));
}
