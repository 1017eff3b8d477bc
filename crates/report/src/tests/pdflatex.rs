//! The LaTeX output, compiled by pdflatex: `cargo test -- --ignored pdflatex`.

use super::{build_single_cell_report, build_special_label_report};
use crate::{Cell, Report, Table};
use std::process::Command;
use tempfile::TempDir;

#[test]
#[ignore = "needs pdflatex"]
fn pdflatex_compiles_odd_labels_long_cells_and_wide_tables() {
    let directory = TempDir::new().unwrap();
    let wide = Table::of(0..100usize, |row| vec![("a_long_heading", Cell::from(row * 1001)); 40]);
    let every_sign = (' '..'\u{2300}').filter(|sign| *sign < '\u{450}' || *sign >= '\u{2000}');
    let long =
        build_single_cell_report("1234567890".repeat(300).into()).with_note(every_sign.collect::<String>());
    for report in [build_special_label_report(), long, Report::new("wide", "Wide", wide)] {
        report.save(directory.path(), &[]).unwrap();
        let arguments = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", &report.name];
        let run =
            Command::new("pdflatex").args(arguments).current_dir(&directory).output().expect("pdflatex runs");
        let log = String::from_utf8_lossy(&run.stdout);
        assert!(run.status.success(), "{log}");
        assert!(log.contains("Output written") && !log.contains(r"Overfull \hbox"), "{log}");
    }
}
