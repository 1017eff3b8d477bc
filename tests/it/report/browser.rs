//! HTML pages as Chromium lays them out: `cargo test -- --ignored browser`.

use crate::support;
use nmf_verify::report::{Report, Table};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// A page that loads `verify.html` in frames of two widths, and prints the contents and layout of each as JSON.
const PROBE: &str = r#"<iframe src="verify.html" width="1300"></iframe><iframe src="verify.html" width="375"></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify([frames[0], frames[1]].map(frame => {
  const page = frame.document, all = selector => [...page.querySelectorAll(selector)];
  const row = link => {
    const section = page.getElementById(link.getAttribute("href").slice(1));
    return [section.id, link.textContent, section.querySelector("h2 .badge").textContent];
  };
  const figure = svg => ({
    width: svg.getBoundingClientRect().width,
    texts: svg.querySelectorAll("text").length,
    marks: svg.querySelectorAll("circle, polygon, polyline[stroke-width='7']").length,
  });
  return {
    rows: all("body #summary td a:has(.badge)").map(row),
    figures: all("figure svg").map(figure),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all("body #summary .scroll").filter(box => box.scrollWidth > box.clientWidth).length,
    fetched: all("[src], link, script").length,
  };
}));
</script>"#;

/// Runs `command`, asserts that it succeeds, and returns its standard output.
fn run_and_capture_stdout(command: &mut Command) -> String {
    let run = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(run.status.success(), "{command:?}: {stdout}{stderr}");
    stdout.into()
}

/// Opens `PROBE` in headless Chromium, and returns its measurements of `directory/verify.html`.
fn probe_in_browser(directory: &Path) -> Value {
    fs::write(directory.join("probe.html"), PROBE).unwrap();
    let installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let browser = ["chromium", "chromium-browser", "google-chrome"].into_iter().find(installed);
    let is_root = run_and_capture_stdout(Command::new("id").arg("-u")).trim() == "0";
    let dom = run_and_capture_stdout(
        Command::new(browser.expect("Chromium is on the PATH"))
            .args([
                "--headless",
                "--disable-background-networking",
                "--allow-file-access-from-files",
                "--dump-dom",
            ])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", directory.join("profile").display()))
            .arg(format!("file://{}", directory.join("probe.html").display())),
    );
    serde_json::from_str(dom.split_once("<pre>").unwrap().1.split_once("</pre>").unwrap().0).unwrap()
}

/// Runs `verify` on `claim_ids`, and asserts that the page lists `overview_ids` and then every claim, each with its
/// verdict and a link to its section, and shows every figure. Returns the numbers of claims and of figures.
fn check_verify_page(claim_ids: &[&str], overview_ids: &[&str]) -> (usize, usize) {
    let directory = TempDir::new().unwrap();
    let arguments = [&["verify", "--out", directory.path().to_str().unwrap()], claim_ids].concat();
    let document = support::run_for_json(&arguments);
    let claims = document["results"].as_array().unwrap();
    let overview = overview_ids.iter().map(|id| claims.iter().find(|claim| claim["id"] == *id).unwrap());
    let to_row = |claim: &Value| serde_json::json!([claim["id"], claim["verdict"], claim["verdict"]]);
    let expected_rows: Value = overview.chain(claims).map(to_row).collect();
    let files = fs::read_dir(&directory).unwrap().map(|file| file.unwrap().path());
    let figure_count =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "svg")).count();

    for page in probe_in_browser(directory.path()).as_array().unwrap() {
        assert_eq!(page["rows"], expected_rows);
        assert_eq!([&page["overflow"], &page["fetched"]], [0, 0]);
        assert_eq!(page["figures"].as_array().unwrap().len(), figure_count);
        for figure in page["figures"].as_array().unwrap() {
            let [width, texts, marks] = ["width", "texts", "marks"].map(|key| figure[key].as_f64().unwrap());
            assert!(width >= 300.0 && texts >= 5.0 && marks >= 1.0, "{figure}");
        }
    }
    (claims.len(), figure_count)
}

#[test]
#[ignore = "needs Chromium"]
fn browser_shows_every_verdict_and_figure_of_verify() {
    // These claims take seconds. Two of their topics lack their main claim, so the page has no overview.
    let claim_ids = [
        "sharp.lambda-curve",
        "hayashi.theorem-2.1",
        "hayashi.theorem-3.3",
        "hayashi.lemma",
        "redko.theorem-1",
    ];
    let (claim_count, figure_count) = check_verify_page(&claim_ids, &[]);
    assert!(claim_count >= 9 && figure_count >= 5);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_shows_the_overview_of_main_claims() {
    let main_claim_ids = ["hayashi.theorem-2.1", "hayashi.theorem-3.3", "redko.theorem-1"];
    check_verify_page(&main_claim_ids, &main_claim_ids);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_fits_a_table_with_many_prose_columns_in_the_window() {
    let mut cells = vec![("Claim", "hayashi.theorem-3.2-free-energy".into())];
    cells.extend(vec![("Statement", "many words ".repeat(10).into()); 4]);
    let directory = TempDir::new().unwrap();
    Report::new("verify", "Prose", Table::of([cells], |cells| cells)).save(directory.path(), &[]).unwrap();
    for page in probe_in_browser(directory.path()).as_array().unwrap() {
        assert_eq!([&page["overflow"], &page["clipped"]], [0, 0]);
    }
}
