//! Tests of the renderers and of saving, and their shared fixtures.

mod formats;
mod pdflatex;
mod saving;

use crate::{Cell, Figure, Format, PlotAxis, PlotPoint, Report, ReportSection, Series, SeriesStyle, Table};
use num_rational::BigRational;

/// Labels with characters that are special to a spreadsheet, a browser, Markdown, TeX or a terminal.
const SPECIAL_LABELS: [&str; 9] = [
    "=1+1",
    "<script>",
    "a_b&c",
    "[x](y)|*z*",
    r"\input{none}%#$^~",
    "\u{1b}[31m\nred",
    "λ̄ ≥ λ̲, F̄ₙ ≤ H₀² ± φ",
    "Zoë Łódź ген 遺伝子 🧬",
    "*--<<",
];

/// Builds a report with `SPECIAL_LABELS` in every text field.
fn build_special_label_report() -> Report {
    let all = SPECIAL_LABELS.join(" ");
    let row = |label: &str| {
        vec![
            ("label", label.into()),
            ("exact", BigRational::new((-9).into(), 2.into()).into()),
            ("real", (1.0 / 3.0).into()),
            ("none", f64::NAN.into()),
        ]
    };
    let mut table = Table::of(SPECIAL_LABELS, row).with_caption(&all);
    table.columns[1].title = SPECIAL_LABELS[6].into();
    let points =
        [PlotPoint::with_error(1.0, 2.0, 3.0), PlotPoint::new(10.0, 3.0), PlotPoint::new(0.0, f64::NAN)];
    let figure = Figure {
        name: "../plot".into(),
        title: all.clone(),
        caption: all.clone(),
        x: PlotAxis::logarithmic(SPECIAL_LABELS[1]),
        y: PlotAxis::logarithmic(SPECIAL_LABELS[2]),
        series: vec![Series::new(&all, SeriesStyle::LineAndPoints, 0, points)],
    };
    let section = ReportSection {
        id: "\"><script>".into(),
        title: all.clone(),
        badge: Some(SPECIAL_LABELS[1].into()),
        paragraphs: vec![all.clone()],
        ..ReportSection::default()
    };
    let report = Report::new("odd", &all, table.clone())
        .with_setting("label", SPECIAL_LABELS[1])
        .with_note(&all)
        .with_version_and_seed(7);
    let attachments = vec![Table { name: "table".into(), ..table }];
    Report { figures: vec![figure], sections: vec![section], attachments, command: Some(all), ..report }
}

fn build_single_cell_report(cell: Cell) -> Report {
    Report::new("one", "One cell", Table::of([cell], |cell| vec![("value", cell)]))
}

fn render_to_string(report: &Report, format: Format) -> String {
    let mut bytes = Vec::new();
    report.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
