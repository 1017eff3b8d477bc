//! The report of `table1`: Table 1 in the paper's layout, with the published values beside the measured ones.

use super::estimate;
use crate::experiment::table1::{PublishedEstimate, Table1, Table1Entry};
use crate::present::cell::ToCell;
use nmf_exact::rational::{Rational, to_f64};
use nmf_numeric::statistics::Measured;
use nmf_report::{
    Cell, Figure, Format, PlotAxis, PlotPoint, Report, Series, SeriesStyle, Table, TableColumn,
};

type EstimateAccessor = fn(&Table1Entry) -> Option<Measured>;

/// Groups consecutive entries by model. Each group has one entry per sample size.
fn group_by_model(entries: &[Table1Entry]) -> impl Iterator<Item = &[Table1Entry]> {
    entries.chunk_by(|a, b| a.ours.setting.model == b.ours.setting.model)
}

/// Builds the paper's layout: five rows per model, and a measured and a published column per sample size.
pub(super) fn tabulate_entries(entries: &[Table1Entry]) -> Table {
    let mut titles = vec!["Hyperparameters".to_string(), "Coefficient".to_string()];
    for entry in group_by_model(entries).next().unwrap_or_default() {
        let n = entry.ours.setting.n;
        titles.push(format!("n = {n}"));
        titles.extend(entry.printed.map(|_| format!("paper, n = {n}")));
    }
    let mut table = Table::default().with_caption("M = N = 4, H = 2, H0 = 1, θ = 1; ± is one standard error");
    table.columns = titles.into_iter().map(|title| TableColumn { key: title.clone(), title }).collect();
    for row in group_by_model(entries) {
        let coefficients = &row[0].ours.coefficients;
        let upper = Measured::exact(to_f64(&coefficients.lambda_upper));
        let mut add_row = |first: String,
                           name: &str,
                           ours: &dyn Fn(Measured) -> Cell,
                           printed: &dyn Fn(PublishedEstimate) -> Cell| {
            let cells =
                row.iter().flat_map(|entry| [Some(ours(entry.ours.lambda_hat)), entry.printed.map(printed)]);
            table.rows.push([first.into(), name.into()].into_iter().chain(cells.flatten()).collect());
        };
        let vb = Cell::from(&coefficients.lambda_vb);
        let bound = Cell::from(&coefficients.lambda_upper);
        let shape = row[0].ours.setting.model.prior_u().shape.to_string();
        add_row(format!("φ_U = φ_V = {shape}"), "λ_vb", &|_| vb.clone(), &|_| vb.clone());
        add_row(String::new(), "λ̄", &|_| bound.clone(), &|_| bound.clone());
        add_row(String::new(), "λ̂", &|value| value.to_cell(), &|printed| printed.lambda_hat.to_cell());
        add_row(String::new(), "λ̄ − λ̂", &|ours| upper.minus(ours).to_cell(), &|printed| {
            printed.slack.to_cell()
        });
        add_row(String::new(), "exact λ", &|_| coefficients.lambda_exact.as_ref().into(), &|_| {
            Cell::Unknown
        });
    }
    table
}

/// Plots the measured and published λ̂ against φ, with the bound λ̄ and the exact λ.
pub(super) fn plot_entries(entries: &[Table1Entry]) -> Figure {
    let shape = |entry: &Table1Entry| to_f64(&entry.ours.setting.model.prior_u().shape);
    let exact = |value: fn(&Table1Entry) -> Option<&Rational>| {
        group_by_model(entries)
            .filter_map(move |row| Some(PlotPoint::new(shape(&row[0]), to_f64(value(&row[0])?))))
    };
    let mut series = vec![
        Series::new(
            "printed bound λ̄",
            SeriesStyle::Dashed,
            0,
            exact(|entry| Some(&entry.ours.coefficients.lambda_upper)),
        ),
        Series::new(
            "exact λ",
            SeriesStyle::Line,
            0,
            exact(|entry| entry.ours.coefficients.lambda_exact.as_ref()),
        ),
    ];
    for (column, first) in group_by_model(entries).next().unwrap_or_default().iter().enumerate() {
        let sources: [(&str, EstimateAccessor); 2] = [
            ("ours", |entry| Some(entry.ours.lambda_hat)),
            ("paper", |entry| Some(entry.printed?.lambda_hat)),
        ];
        for (name, value) in sources.into_iter().filter(|(_, value)| value(first).is_some()) {
            let colour = series.len() - 1;
            let jitter = 1.04f64.powf(colour as f64 - 2.5);
            let point = |entry: &Table1Entry| {
                value(entry).map(|measured| {
                    PlotPoint::with_error(shape(entry) * jitter, measured.value, 2.0 * measured.error)
                })
            };
            let points = group_by_model(entries).filter_map(|row| point(row.get(column)?));
            series.push(Series::new(
                format!("{name}, n = {}", first.ours.setting.n),
                SeriesStyle::Points,
                colour,
                points,
            ));
        }
    }
    Figure {
        name: "table1-against-paper".into(),
        title: "Table 1 against the paper".into(),
        caption: "λ̂ with two standard errors, set slightly apart along φ. Estimates approach λ from below, as 1/log n.".into(),
        x: PlotAxis::logarithmic("prior shape φ"),
        y: PlotAxis::linear("learning coefficient"),
        series,
    }
}

impl Table1 {
    /// Formats the table in the paper's layout, as Markdown.
    pub fn to_markdown(&self) -> String {
        self.render(Format::Markdown)
    }

    /// Formats the table in the paper's layout, as a LaTeX document.
    pub fn to_latex(&self) -> String {
        self.render(Format::Latex)
    }

    /// Formats the whole report of `table1`, with the version and the seed, in `format`.
    fn render(&self, format: Format) -> String {
        let mut text = Vec::new();
        super::table1_report(self)
            .with_version_and_seed(self.options.seed)
            .write(format, &mut text)
            .expect("writing to memory cannot fail");
        String::from_utf8(text).expect("reports are UTF-8")
    }
}

/// Builds the results, the table in the paper's layout, and its figure.
pub fn build_table1_report(Table1 { entries, options }: &Table1) -> Report {
    let results = Table::of(entries, |entry| {
        let mut fields = estimate::list_estimate_fields(&entry.ours);
        fields.push(("paper_lambda_hat", entry.printed.map(|printed| printed.lambda_hat.value).into()));
        fields.push(("paper_std_error", entry.printed.map(|printed| printed.lambda_hat.error).into()));
        fields
    });
    let mut estimators: Vec<_> = entries.iter().map(|entry| entry.ours.estimator.name()).collect();
    estimators.sort_unstable();
    estimators.dedup();
    let mut report = Report::new("table1", "Hayashi's Table 1", results)
        .with_note(format!(
            "Estimator: {}. The truth is U0 = (1, 2, 3, 1)ᵀ, V0 = (1, 9, 9, 1).",
            estimators.join(" and ")
        ))
        .with_note("λ_vb is as printed; `verify hayashi.theorem-2.1` shows where it is too large.");
    report.views.push(tabulate_entries(entries));
    report.figures.push(plot_entries(entries));
    estimate::annotate_report(report, entries.iter().map(|entry| &entry.ours), options)
}
