//! Renders a report as plain text: for a terminal, or as Markdown.

use super::text::{self, TextColumn, replace_control_characters, wrap_words};
use super::{Report, Table};
use std::io::{self, Write};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Style};

/// The line width in characters, if that of the terminal is not known.
pub(super) const DEFAULT_WIDTH: usize = 120;

/// Builds a `tabled` table from non-empty `columns`, with numbers aligned right.
fn build_grid(columns: Vec<TextColumn>) -> tabled::Table {
    let mut rows = vec![Vec::with_capacity(columns.len()); columns[0].cells.len() + 1];
    let numeric: Vec<_> = (0..columns.len()).filter(|index| columns[*index].numeric).collect();
    for column in columns {
        let cells = std::iter::once(column.title).chain(column.cells);
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    }
    let mut grid = Builder::from(rows).build();
    for index in numeric {
        grid.modify(Columns::one(index), Alignment::right());
    }
    grid
}

/// Writes `table`, and wraps its widest columns to fit in `max_width` where possible.
fn write_terminal_table(table: &Table, max_width: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut columns = TextColumn::from_table(table);
    let widths =
        text::fit_column_widths(&columns.iter().map(TextColumn::max_width).collect::<Vec<_>>(), max_width, 3);
    for (column, width) in columns.iter_mut().zip(widths) {
        for cell in column.cells.iter_mut().filter(|cell| text::measure_width(cell) > width) {
            *cell = wrap_words(cell, width);
        }
    }
    let grid = build_grid(columns).with(Style::psql()).to_string();
    grid.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

/// Writes the title, tables, notes and settings, wrapped to `max_width`.
pub(super) fn write_terminal(report: &Report, max_width: usize, out: &mut dyn Write) -> io::Result<()> {
    let prose = |line: &str| wrap_words(&replace_control_characters(line), max_width);
    writeln!(out, "{}", prose(&report.title))?;
    for table in report.displayed_tables() {
        writeln!(out)?;
        if !table.caption.is_empty() {
            writeln!(out, "{}", prose(&table.caption))?;
        }
        write_terminal_table(table, max_width, out)?;
    }
    writeln!(out)?;
    report.notes.iter().try_for_each(|note| writeln!(out, "{}", prose(note)))?;
    writeln!(out, "{}", prose(&report.format_settings()))
}

/// Escapes Markdown's special characters. An underscore inside a word is kept, because it cannot start emphasis
/// (CommonMark 6.2).
fn escape_markdown(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    let mut characters = line.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let inside_word =
            previous.is_alphanumeric() && characters.peek().is_some_and(|c| c.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if inside_word => escaped.push(character),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
        previous = character;
    }
    escaped
}

/// Writes `table` as a GitHub table, with numbers aligned right.
fn write_markdown_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let mut columns = TextColumn::from_table(table);
    for column in &mut columns {
        column.title = escape_markdown(&column.title);
        if !column.numeric {
            column.cells.iter_mut().for_each(|cell| *cell = escape_markdown(cell));
        }
    }
    let rule = |column: &TextColumn| {
        format!("|{}{}", "-".repeat(column.max_width() + 1), if column.numeric { ':' } else { '-' })
    };
    let rule: String = columns.iter().map(rule).collect();
    // The delimiter row is built here, because that of `tabled` cannot mark the alignment.
    let grid = build_grid(columns).with(Style::markdown().remove_horizontals()).to_string();
    let (head, body) = grid.split_once('\n').unwrap_or((&grid, ""));
    writeln!(out, "{head}\n{rule}|\n{body}")
}

/// Writes the title, tables, notes, settings and reproducing command.
pub(super) fn write_markdown(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let prose = |line: &str| escape_markdown(&replace_control_characters(line));
    writeln!(out, "# {}", prose(&report.title))?;
    for table in report.displayed_tables() {
        writeln!(out)?;
        if !table.caption.is_empty() {
            writeln!(out, "{}\n", prose(&table.caption))?;
        }
        write_markdown_table(table, out)?;
    }
    for note in &report.notes {
        writeln!(
            out,
            "\n{}",
            text::format_code_spans(note, prose, |code| format!("`{}`", replace_control_characters(code)))
        )?;
    }
    writeln!(out, "\n{}", prose(&report.format_settings()))?;
    report.command.iter().try_for_each(|command| {
        writeln!(out, "\nTo reproduce:\n\n    {}", replace_control_characters(command))
    })
}
