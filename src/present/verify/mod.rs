//! The report of `verify`: the main claim of each topic, the verdicts by topic, then each claim with its
//! evidence.

mod commands;
mod evidence;

use crate::claims::{Claim, Verdict, VerifiedClaim};
use nmf_report::{Cell, Report, ReportSection, Table};
use strum::VariantArray;

/// How much of each claim the display tables show. JSON, CSV and the saved files always hold the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DetailLevel {
    /// The statement and the verdict.
    Verdicts,
    /// Also the text of the evidence.
    Evidence,
    /// Also the tables behind the evidence.
    EvidenceTables,
}

fn format_badge(verdict: Verdict) -> Cell {
    Cell::Badge(verdict.name().into())
}

/// Formats the evidence, the assumptions it depends on, and the commands that reproduce it.
fn format_evidence(row: &VerifiedClaim) -> String {
    let mut text = row.finding.evidence.clone();
    if !row.finding.assumption_ids.is_empty() {
        text += &format!(" This rests on what is assumed in {}.", row.finding.assumption_ids.join(", "));
    }
    let commands: Vec<_> =
        commands::list_commands(row).iter().map(|command| format!("`{command}`")).collect();
    if !commands.is_empty() {
        text += &format!(" Run {}.", commands.join(", then "));
    }
    text
}

/// Builds a section with one claim's statement, evidence, tables and figures.
fn build_claim_section(row: &VerifiedClaim) -> ReportSection {
    let VerifiedClaim { claim, finding, .. } = row;
    let (tables, mut figures) =
        finding.evidence_data.as_ref().map(evidence::render_evidence).unwrap_or_default();
    figures.iter_mut().for_each(|figure| figure.name = format!("{}-{}", claim.id, figure.name));
    let mut paragraphs = vec![format!("{}: {}", claim.source, claim.statement), format_evidence(row)];
    paragraphs.extend(
        (!row.has_expected_verdict())
            .then(|| format!("The claim registry expects `{}`.", claim.expected.name())),
    );
    ReportSection {
        id: claim.id.into(),
        title: claim.id.into(),
        badge: Some(finding.verdict.name().into()),
        paragraphs,
        tables,
        figures,
    }
}

/// Counts the rows with each verdict, omitting zero counts.
fn count_verdicts(rows: &[VerifiedClaim]) -> impl Iterator<Item = (Verdict, usize)> {
    let count = |verdict| (verdict, rows.iter().filter(|row| row.finding.verdict == verdict).count());
    Verdict::VARIANTS.iter().copied().map(count).filter(|(_, count)| *count > 0)
}

/// Tabulates the main claim of each topic, with the verdict counts of the topic's other claims. Each slice in
/// `topics` must start with its main claim.
fn tabulate_main_claims(topics: &[&[VerifiedClaim]]) -> Table {
    let table = Table::of(topics, |rows| {
        let VerifiedClaim { claim, finding, .. } = &rows[0];
        let others: Vec<_> = count_verdicts(&rows[1..])
            .map(|(verdict, count)| format!("{count} {}", verdict.name()))
            .collect();
        vec![
            ("Topic", claim.topic().title.into()),
            ("Main claim", claim.id.into()),
            ("Verdict", format_badge(finding.verdict)),
            ("Statement", claim.statement.into()),
            ("Other rows", others.join(", ").into()),
        ]
    });
    table.with_caption("The main claim of each topic")
}

/// Tabulates the claims of one topic. `rows` must not be empty.
fn tabulate_topic(rows: &[VerifiedClaim], detail: DetailLevel) -> Table {
    let table = Table::of(rows, |row| {
        let mut cells = vec![
            ("Claim", row.claim.id.into()),
            ("Verdict", format_badge(row.finding.verdict)),
            ("Statement", row.claim.statement.into()),
        ];
        cells.extend((detail >= DetailLevel::Evidence).then(|| ("Evidence", format_evidence(row).into())));
        cells
    });
    table.with_caption(rows[0].claim.topic().title)
}

/// Builds the report of `verify`. `rows` should be in registry order, as consecutive rows are grouped by
/// topic.
pub fn build_verify_report(rows: &[VerifiedClaim], detail: DetailLevel) -> Report {
    let results = Table::of(rows, |row @ VerifiedClaim { claim, finding, .. }| {
        vec![
            ("id", claim.id.into()),
            ("source", claim.source.into()),
            ("statement", claim.statement.into()),
            ("verdict", format_badge(finding.verdict)),
            ("expected", claim.expected.name().into()),
            ("exact", claim.is_exact.into()),
            ("evidence", format_evidence(row).into()),
            ("topic", claim.topic().title.into()),
            ("rests_on", finding.assumption_ids.clone().into()),
            ("commands", commands::list_commands(row).into()),
        ]
    });
    let mut report = Report::new("verify", "What holds in two papers on NMF", results);
    let topics: Vec<_> = rows.chunk_by(|a, b| a.claim.topic() == b.claim.topic()).collect();
    let starts_with_main_claim =
        |rows: &&[VerifiedClaim]| rows[0].claim.id == rows[0].claim.topic().main_claim_id;
    report.views.extend(
        (topics.len() > 1 && topics.iter().all(starts_with_main_claim))
            .then(|| tabulate_main_claims(&topics)),
    );
    report.views.extend(topics.iter().map(|rows| tabulate_topic(rows, detail)));
    report.sections = rows.iter().map(build_claim_section).collect();
    if detail == DetailLevel::EvidenceTables {
        report.views.extend(report.sections.iter().flat_map(|section| section.tables.clone()));
    }
    report.views.push(Table::of(count_verdicts(rows), |(verdict, count)| {
        vec![
            ("Verdict", format_badge(verdict)),
            ("Claims", count.into()),
            ("Meaning", verdict.meaning().into()),
        ]
    }));
    for row in rows.iter().filter(|row| !row.has_expected_verdict()) {
        let id = row.claim.id;
        let actual = row.finding.verdict.name();
        let expected = row.claim.expected.name();
        report.notes.push(format!(
            "UNEXPECTED: {id} is {actual}, and the claim registry has {expected}. {}",
            format_evidence(row)
        ));
    }
    report.notes.extend((detail == DetailLevel::Verdicts).then(|| {
        "`verify ID` prints a claim's evidence; JSON, CSV and the saved files hold all of it.".into()
    }));
    report.with_note("Claims named `sharp.` are this project's own and unrefereed. Those named `redko.` are judged by the poster's wording.")
}

/// Builds a list of claims with their expected verdicts, without running a check.
pub fn build_claim_list_report(claims: &[Claim]) -> Report {
    let results = Table::of(claims, |claim| {
        vec![
            ("id", claim.id.into()),
            ("source", claim.source.into()),
            ("expected", claim.expected.name().into()),
            ("statement", claim.statement.into()),
        ]
    });
    Report::new("claims", "The claim registry", results)
}
