//! Reports made of tables and figures, with renderers for the terminal, Markdown, LaTeX, CSV, JSON, HTML and SVG.

#![warn(missing_docs)]

mod data;
mod directory;
mod figure;
pub mod files;
mod latex;
mod lock;
mod markup;
mod page;
mod plain;
mod svg;
mod table;
mod text;

pub use data::encode_csv;
pub use directory::SavedReport;
pub use figure::{Figure, PlotAxis, PlotPoint, Series, SeriesStyle};
pub use table::{Cell, Table, TableColumn};
pub use text::replace_control_characters;

use std::borrow::Cow;
use std::io::{self, Write};

/// A text format for a report.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
pub enum Format {
    /// Aligned text for a terminal.
    Table,
    /// GitHub's tables.
    Markdown,
    /// A whole document for `pdflatex`.
    Latex,
    /// The results alone.
    Csv,
    /// The settings and the results.
    Json,
}

/// A titled section of a report.
#[derive(Clone, Debug, Default)]
pub struct ReportSection {
    /// The anchor of the section on the HTML page.
    pub id: String,
    /// The heading.
    pub title: String,
    /// A word shown beside the title, such as a verdict.
    pub badge: Option<String>,
    /// The text under the heading.
    pub paragraphs: Vec<String>,
    /// The tables after the text.
    pub tables: Vec<Table>,
    /// Figures for the HTML page and the SVG files.
    pub figures: Vec<Figure>,
}

impl ReportSection {
    /// Converts the section to tables: its paragraphs as one column under its title, and then its own tables.
    fn to_tables(&self) -> impl Iterator<Item = Table> {
        let title = self.badge.iter().fold(self.title.clone(), |title, badge| format!("{title}: {badge}"));
        let rows = self.paragraphs.iter().map(|paragraph| vec![paragraph.as_str().into()]).collect();
        let text =
            Table { columns: vec![TableColumn { key: self.id.clone(), title }], rows, ..Table::default() };
        std::iter::once(text).chain(self.tables.iter().cloned())
    }
}

/// The complete output of one command.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The stem of its files, such as `table1`.
    pub name: String,
    /// The heading.
    pub title: String,
    /// Every setting that affects the results. The command line adds the version and the seed.
    pub meta: Vec<(String, Cell)>,
    /// The table that JSON and CSV contain: one row per result, under stable keys.
    pub results: Table,
    /// The tables of the human-readable formats. If there are none, those show `results`.
    pub views: Vec<Table>,
    /// Sentences printed under the tables.
    pub notes: Vec<String>,
    /// Figures for the HTML page and the SVG files, which only [`Report::save`] writes.
    pub figures: Vec<Figure>,
    /// Sections after the views, which only [`Report::save`] writes.
    pub sections: Vec<ReportSection>,
    /// Additional tables, such as factors, which only [`Report::save`] writes.
    pub attachments: Vec<Table>,
    /// The names and contents of additional files, such as posterior draws, which only [`Report::save`] writes.
    pub files: Vec<(String, Vec<u8>)>,
    /// The shell command that reproduces the report. The command line sets it for the saved files.
    pub command: Option<String>,
}

impl Report {
    /// Creates a report with one table. `name` is the stem of its files.
    pub fn new(name: &str, title: &str, results: Table) -> Self {
        Self { name: name.into(), title: title.into(), results, ..Self::default() }
    }

    /// Appends a setting to `meta`.
    pub fn with_setting(mut self, key: &str, value: impl Into<Cell>) -> Self {
        self.meta.push((key.into(), value.into()));
        self
    }

    /// Adds a sentence under the tables.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Puts the crate version and `seed` at the start of `meta`, replacing any earlier values.
    pub fn with_version_and_seed(mut self, seed: u64) -> Self {
        self.meta.retain(|(key, _)| key != "version" && key != "seed");
        let stamp = [("version".into(), env!("CARGO_PKG_VERSION").into()), ("seed".into(), seed.into())];
        self.meta.splice(0..0, stamp);
        self
    }

    /// The tables that the human-readable formats show: `views`, or `results` if there are none. A table without
    /// columns is skipped.
    fn displayed_tables(&self) -> impl Iterator<Item = &Table> {
        let tables = if self.views.is_empty() { std::slice::from_ref(&self.results) } else { &self.views };
        tables.iter().filter(|table| !table.columns.is_empty())
    }

    /// Returns the report with its sections appended to its views, for the Markdown and LaTeX files.
    fn flatten_sections(&self) -> Cow<'_, Self> {
        let mut report = Cow::Borrowed(self);
        if !self.sections.is_empty() {
            let tables = self
                .displayed_tables()
                .cloned()
                .chain(self.sections.iter().flat_map(ReportSection::to_tables));
            report.to_mut().views = tables.collect();
        }
        report
    }

    /// The figures of the report and of its sections.
    fn all_figures(&self) -> impl Iterator<Item = &Figure> {
        self.figures.iter().chain(self.sections.iter().flat_map(|section| &section.figures))
    }

    /// The settings whose value is known, which the human-readable formats show.
    fn known_settings(&self) -> Vec<(String, Cell)> {
        self.meta.iter().filter(|(_, value)| *value != Cell::Unknown).cloned().collect()
    }

    /// Formats the known settings on one line.
    fn format_settings(&self) -> String {
        format!("Settings: {}", text::format_entries(&self.known_settings()))
    }

    /// Formats the settings and the reproducing command on one line.
    fn format_provenance(&self) -> String {
        let command = self
            .command
            .as_ref()
            .map(|command| format!(". To reproduce: {}", replace_control_characters(command)));
        self.format_settings() + &command.unwrap_or_default()
    }

    /// Writes [`Format::Table`] for a terminal of the given width.
    pub fn write_table(&self, width: usize, out: &mut dyn Write) -> io::Result<()> {
        plain::write_terminal(self, width, out)
    }

    /// Writes the report in one format.
    ///
    /// ```
    /// use nmf_report::{Format, Report, Table};
    /// let table = Table::of([2usize, 3], |rank| vec![("rank", rank.into()), ("odd", (rank == 3).into())]);
    /// let mut text = Vec::new();
    /// Report::new("ranks", "Two ranks", table).write(Format::Csv, &mut text)?;
    /// assert_eq!(text, b"rank,odd\n2,false\n3,true\n");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => self.write_table(plain::DEFAULT_WIDTH, out),
            Format::Markdown => plain::write_markdown(self, out),
            Format::Latex => latex::write_document(self, out),
            Format::Csv => data::write_csv(&self.results, &[], out),
            Format::Json => data::write_json(self, &[], out),
        }
    }
}

#[cfg(test)]
mod tests;
