//! The report of `prove`: the verdict on each statement of the claim files.

use crate::present::cell::Fields;
use nmf_proof::{StatementOutcome, Verdict};
use nmf_report::{Cell, Report, ReportSection, Table};

/// Builds a report with a table and a section for each file.
pub fn build_prove_report(outcomes: &[StatementOutcome]) -> Report {
    let mut report = Report::new("prove", "Statements", Table::of(outcomes, list_outcome_fields));
    for (file_index, file) in outcomes.chunk_by(|x, y| std::ptr::eq(x.document, y.document)).enumerate() {
        report.sections.push(build_file_section(file_index, file));
        let view = Table::of(file, |outcome| {
            vec![
                ("statement", outcome.statement.name.as_str().into()),
                ("verdict", Cell::Badge(outcome.verdict.name().into())),
                ("detail", outcome.format_detail().into()),
            ]
        });
        report.views.push(view.with_caption(file[0].document.source.to_string()));
    }
    let unexpected = outcomes.iter().filter(|outcome| !outcome.is_as_expected());
    let unexpected: Vec<_> = unexpected.map(|outcome| outcome.statement.name.as_str()).collect();
    let summary = format!(
        "{} of {} statements came out as intended.",
        outcomes.len() - unexpected.len(),
        outcomes.len()
    );
    report.with_note(if unexpected.is_empty() {
        summary
    } else {
        format!("{summary} These did not: {}.", unexpected.join(", "))
    })
}

/// Lists a statement and its verdict. If it is not proved, `link` is the 1-based index of the failing
/// comparison.
fn list_outcome_fields(outcome: &StatementOutcome) -> Fields {
    let StatementOutcome { document, statement, verdict, .. } = outcome;
    let (link, witness) = match verdict {
        Verdict::Proved => (None, Cell::Unknown),
        Verdict::Undecided { link, .. } => (Some(*link), Cell::Unknown),
        Verdict::Refuted { link, witness } => {
            let values = witness.values.iter().map(|(name, value)| (name.clone(), value.into()));
            (Some(*link), Cell::Map(values.collect()))
        }
    };
    vec![
        ("file", document.source.to_string().into()),
        ("line", statement.line.into()),
        ("name", statement.name.as_str().into()),
        ("kind", statement.intent.keyword().into()),
        ("verdict", Cell::Badge(verdict.name().into())),
        ("as_intended", outcome.is_as_expected().into()),
        ("link", link.map(|link| link + 1).into()),
        ("witness", witness),
        ("detail", Some(outcome.format_detail()).filter(|detail| !detail.is_empty()).into()),
        ("statement", statement.text.as_str().into()),
    ]
}

/// Builds a section with a file's variables and statements, each after the assumptions added before it. `file` holds
/// the file's outcomes and must not be empty; the 0-based `file_index` gives the section's id.
fn build_file_section(file_index: usize, file: &[StatementOutcome]) -> ReportSection {
    let document = file[0].document;
    let format_paragraph = |heading: &str, items: Vec<&str>| {
        (!items.is_empty()).then(|| format!("{heading} `{}`.", items.join("`, `")))
    };
    let variables = |integer| {
        document.variables.iter().filter(move |x| x.is_integer == integer).map(|x| &*x.name).collect()
    };
    let mut paragraphs = Vec::from_iter(
        format_paragraph("Integers:", variables(true))
            .into_iter()
            .chain(format_paragraph("Reals:", variables(false))),
    );
    let mut shown_count = 0;
    for StatementOutcome { statement, verdict, .. } in file {
        let assumptions = document.assumptions_of(statement);
        paragraphs.extend(format_paragraph(
            "Assumed from here on:",
            assumptions[shown_count..].iter().map(|link| &*link.text).collect(),
        ));
        shown_count = assumptions.len();
        let keyword = statement.intent.keyword();
        let name = &statement.name;
        let text = &statement.text;
        paragraphs.push(format!("`{keyword} {name}: {text}` is {}.", verdict.name()));
    }
    ReportSection {
        id: format!("file-{}", file_index + 1),
        title: document.source.to_string(),
        paragraphs,
        ..ReportSection::default()
    }
}
