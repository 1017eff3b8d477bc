//! Renders a report as a self-contained HTML page, in which all text is escaped.

use super::markup::{HTML, escape_markup};
use super::text::{self, TextColumn};
use super::{Cell, Figure, Report, ReportSection, Table, svg};
use askama::Template;
use askama::filters::Safe;

/// The maximum number of rows shown of a table, to keep the browser responsive. The CSV file has all rows.
const MAX_ROWS: usize = 1000;
const MAX_ATTACHMENT_ROWS: usize = 100;
/// A column with a cell of more characters gets the CSS class `prose`, and wraps.
const MAX_UNWRAPPED_WIDTH: usize = 36;

/// A table cell, prepared for the template.
struct PageCell<'a> {
    text: String,
    /// The CSS class: `number`, `prose` or `word`.
    class: &'static str,
    badge: bool,
    /// The id of the section that it links to.
    link: Option<&'a str>,
}

/// A table, prepared for the template.
struct PageTable<'a> {
    caption: &'a str,
    /// The title and CSS class of each column.
    header: Vec<(String, &'static str)>,
    rows: Vec<Vec<PageCell<'a>>>,
    /// The number of rows past the limit.
    omitted_row_count: usize,
    /// The number of columns that wrap, which share the width that the style sheet reserves for prose.
    prose_column_count: usize,
}

impl<'a> PageTable<'a> {
    /// Formats the first `max_rows` rows of `table`. A cell that holds the id of one of `sections` links to that
    /// section, and so do the badges in its row.
    fn new(table: &'a Table, sections: &'a [ReportSection], max_rows: usize) -> Self {
        let rows = &table.rows[..table.rows.len().min(max_rows)];
        let columns = TextColumn::from_table(&Table {
            columns: table.columns.clone(),
            rows: rows.into(),
            ..Table::default()
        });
        let class =
            |column: &TextColumn| match column.cells.iter().map(|cell| text::measure_width(cell)).max() {
                Some(widest) if widest > MAX_UNWRAPPED_WIDTH => "prose",
                _ if column.numeric => "number",
                _ => "word",
            };
        let header: Vec<_> = columns.iter().map(|column| (column.title.clone(), class(column))).collect();
        let find_section = |cell: &Cell| {
            sections
                .iter()
                .map(|section| &*section.id)
                .find(|id| matches!(cell, Cell::Text(text) if text == id))
        };
        let row = |(index, cells): (usize, &Vec<Cell>)| {
            let section = cells.iter().find_map(find_section);
            let cell = |((cell, column), (_, class)): ((&Cell, &TextColumn), &(String, &'static str))| {
                let badge = matches!(cell, Cell::Badge(_));
                let link = if badge { section } else { find_section(cell) };
                PageCell { text: column.cells[index].clone(), class, badge, link }
            };
            cells.iter().zip(&columns).zip(&header).map(cell).collect()
        };
        let (rows, omitted_row_count) =
            (rows.iter().enumerate().map(row).collect(), table.rows.len() - rows.len());
        let prose_column_count = header.iter().filter(|(_, class)| *class == "prose").count();
        Self { caption: &table.caption, header, rows, omitted_row_count, prose_column_count }
    }
}

/// The context of `templates/page.html`, which calls the methods below.
#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
}

impl Page<'_> {
    /// Formats the first `MAX_ROWS` rows of `table` for the template, with links to the report's sections.
    fn prepare_table<'a>(&'a self, table: &'a Table) -> PageTable<'a> {
        PageTable::new(table, &self.report.sections, MAX_ROWS)
    }

    /// Formats the first `MAX_ATTACHMENT_ROWS` rows of `table` for the template, without a caption or links.
    fn prepare_attachment<'a>(&self, table: &'a Table) -> PageTable<'a> {
        PageTable { caption: "", ..PageTable::new(table, &[], MAX_ATTACHMENT_ROWS) }
    }

    /// Renders `figure` as an inline `<svg>` element.
    fn render_figure(&self, figure: &Figure) -> String {
        svg::render_svg(figure, "")
    }

    /// Escapes `text` and typesets its symbols. The spaces around ± become non-breaking.
    fn format_math(&self, text: &str) -> Safe<String> {
        Safe(HTML.typeset(&escape_markup(text)).replace(" ± ", "\u{A0}±\u{A0}"))
    }

    /// As `format_math`, with the spans between backticks as `<code>`.
    fn format_prose(&self, text: &str) -> Safe<String> {
        Safe(text::format_code_spans(
            text,
            |words| self.format_math(words).0,
            |code| format!("<code>{}</code>", escape_markup(code)),
        ))
    }
}

pub(super) fn render_page(report: &Report) -> String {
    Page { report }.render().expect("writing into a string cannot fail")
}
