//! Tests of escaping, number formatting and wrapping in each format.

use super::{SPECIAL_LABELS, build_single_cell_report, build_special_label_report, render_to_string};
use crate::{Cell, Figure, Format, PlotAxis, PlotPoint, Report, Series, SeriesStyle};
use serde_json::{Value, json};
use std::fs;

use tempfile::TempDir;

#[test]
fn json_keeps_labels_and_digits() {
    let document: Value =
        serde_json::from_str(&render_to_string(&build_special_label_report(), Format::Json)).unwrap();
    assert_eq!(
        document["meta"],
        json!({"version": env!("CARGO_PKG_VERSION"), "seed": 7, "label": "<script>"})
    );
    let row = |label| json!({"label": label, "exact": "-9/2", "real": 1.0 / 3.0, "none": null});
    assert_eq!(document["results"], json!(SPECIAL_LABELS.map(row)));
}

#[test]
fn csv_escapes_formulas_but_not_numbers() {
    let csv = render_to_string(&build_special_label_report(), Format::Csv);
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(rows[0], vec!["'=1+1", "-9/2", "0.3333333333333333", ""]);
    assert!(rows.iter().zip(SPECIAL_LABELS).skip(1).all(|(row, label)| &row[0] == label));
}

#[test]
fn labels_are_escaped_in_every_display_format() {
    let [table, markdown, latex] = [Format::Table, Format::Markdown, Format::Latex]
        .map(|f| render_to_string(&build_special_label_report(), f));
    assert!(table.contains("<script>") && !table.contains('\u{1b}'));
    for escaped in ["| &lt;script> ", "| a_b&amp;c ", r"| \[x\](y)\|\*z\* "] {
        assert!(markdown.contains(escaped), "{markdown}");
    }
    assert!(
        latex.contains(r"a\_b\&c") && latex.contains(r"$\overline{\lambda}$") && !latex.contains(r"\input")
    );

    let directory = TempDir::new().unwrap();
    build_special_label_report().save(directory.path(), &[]).unwrap();
    for name in ["odd.html", "odd-..-plot.svg"] {
        let markup = fs::read_to_string(directory.path().join(name)).unwrap();
        assert!(
            markup.contains("script") && !markup.contains("<script") && !markup.contains("b&c"),
            "{name}"
        );
        assert!(!markup.contains('\u{1b}') || name.ends_with("html"), "XML forbids control characters");
    }
}

#[test]
fn numbers_are_rounded_for_reading() {
    for (cell, expected) in [
        (Cell::Real(1.0 / 3.0), "0.33333"),
        (Cell::Real(123_456.789), "123456.79"),
        (Cell::Real(100.0), "100"),
        (Cell::Real(-2.5e-17), "-2.5e-17"),
        (Cell::Measured { value: 3.73219, error: 0.0123 }, "3.732 ± 0.012"),
        (Cell::Measured { value: 1234.5, error: f64::NAN }, "1234.5"),
        (vec![vec![1usize, 2], vec![3]].into(), "[1, 2], [3]"),
    ] {
        assert_eq!(cell.to_string(), expected);
    }
}

#[test]
fn only_symbols_get_subscripts() {
    let latex =
        render_to_string(&build_single_cell_report("λ_vb, F_n, β_actin, CD_n and a_b".into()), Format::Latex);
    let expected = r"$\lambda$\textsubscript{vb}, F\textsubscript{n}, $\beta$\_actin, CD\_n and a\_b";
    assert!(latex.contains(expected), "{latex}");
}

#[test]
fn long_text_wraps_in_the_terminal_and_in_latex() {
    let report = build_single_cell_report("many words ".repeat(60).into());
    let table = render_to_string(&report, Format::Table);
    assert!(table.lines().all(|line| line.chars().count() <= 120));
    assert_eq!(table.matches("words").count(), 60);
    assert!(render_to_string(&report, Format::Latex).contains(r"\arraybackslash}p{"));
}

#[test]
fn a_figure_is_drawn_whatever_its_values() {
    let cases: [&[f64]; 7] = [
        &[],
        &[0.0],
        &[5.0, 5.0],
        &[-1e299, 1e299],
        &[1e-290, 1e290],
        &[1e9, 1e9 + 2.0],
        &[f64::INFINITY, 1e-320],
    ];
    let figure = |values: &[f64], axis: PlotAxis| {
        let points = values.iter().map(|value| PlotPoint::with_error(*value, *value, *value));
        let series =
            [SeriesStyle::Dashed, SeriesStyle::Points].map(|mark| Series::new("s", mark, 11, points.clone()));
        Figure { x: axis.clone(), y: axis, series: series.into(), ..Figure::default() }
    };
    let figures = cases
        .iter()
        .flat_map(|values| [PlotAxis::linear("x"), PlotAxis::logarithmic("x")].map(|a| figure(values, a)));
    let report = Report { figures: figures.collect(), ..build_single_cell_report(Cell::Unknown) };
    let directory = TempDir::new().unwrap();
    let page = fs::read_to_string(report.save(directory.path(), &[]).unwrap().page).unwrap();
    assert_eq!(page.matches("<svg").count(), 2 * cases.len());
    assert!(!page.contains("NaN") && page.len() < 1 << 20);
}
