//! Renders a report as a standalone LaTeX document for pdflatex.

mod escape;

use super::text::{self, TextColumn};
use super::{Report, Table};
use escape::escape_with_subscripts;
use std::io::{self, Write};

/// The line width of an A4 page, in digits of the tables' font.
const PORTRAIT_WIDTH: usize = 104;
const LANDSCAPE_WIDTH: usize = 156;
/// The space between columns, in digits.
const COLUMN_GAP: usize = 2;
/// A table with more rows repeats its header on each page.
const MAX_SHORT_TABLE_ROWS: usize = 30;

const PREAMBLE: &str = r"\usepackage[T1]{fontenc}
\usepackage{lmodern,amssymb,array,booktabs,longtable}
% A character that the loaded fonts lack is shown by its code point.
\newcommand{\unichar}[2]{\ifcsname u8:\detokenize{#2}\endcsname#2\else{\scriptsize[U+#1]}\allowbreak\fi}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\tabcolsep}{4pt}
\setlength{\LTleft}{0pt}
\setcounter{LTchunksize}{200}
\renewcommand{\arraystretch}{1.2}
\begin{document}
\raggedright";

/// Splits the indices of the column `widths` into groups that fit in `max_width`. Every group repeats column 0 and
/// includes at least one other column, if there is one, even if the two exceed `max_width`.
fn partition_columns(widths: &[usize], max_width: usize) -> Vec<Vec<usize>> {
    let mut parts = vec![vec![0]];
    for index in 1..widths.len() {
        let last = parts.last_mut().expect("there is a first part");
        let used: usize = last.iter().map(|column| widths[*column] + COLUMN_GAP).sum();
        if last.len() > 1 && used + widths[index] + COLUMN_GAP > max_width {
            parts.push(vec![0, index]);
        } else {
            last.push(index);
        }
    }
    parts
}

/// Returns the widest cell of `column`, or its title if it has no cells.
fn find_widest_cell(column: &TextColumn) -> &String {
    column.cells.iter().max_by_key(|line| escape::estimate_width(line)).unwrap_or(&column.title)
}

/// A table's formatted columns, with the width of each before wrapping.
struct LatexTable<'a> {
    table: &'a Table,
    columns: Vec<TextColumn>,
    natural_widths: Vec<usize>,
}

impl<'a> LatexTable<'a> {
    /// Formats the cells, with a typographic minus sign in numbers, and measures the columns.
    fn new(table: &'a Table) -> Self {
        let mut columns = TextColumn::from_table(table);
        let numbers = columns.iter_mut().filter(|column| column.numeric).flat_map(|column| &mut column.cells);
        numbers.filter(|number| number.starts_with('-')).for_each(|number| number.replace_range(..1, "−"));
        Self {
            table,
            natural_widths: columns
                .iter()
                .map(|column| {
                    escape::estimate_width(find_widest_cell(column))
                        .max(escape::estimate_width(&column.title))
                })
                .collect(),
            columns,
        }
    }

    /// Whether the table would be split on a portrait page, or has a column wider than twice `PORTRAIT_WIDTH`.
    fn needs_landscape(&self) -> bool {
        let widths = text::fit_column_widths(&self.natural_widths, PORTRAIT_WIDTH, COLUMN_GAP);
        partition_columns(&widths, PORTRAIT_WIDTH).len() > 1
            || self.natural_widths.iter().any(|width| *width > 2 * PORTRAIT_WIDTH)
    }
}

/// Writes one `longtable` for each group of columns that fits in `max_width`. Columns that must shrink are wrapped.
fn write_table(
    LatexTable { table, columns, natural_widths }: &LatexTable,
    max_width: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let widths = text::fit_column_widths(natural_widths, max_width, COLUMN_GAP);
    let specification = |index: &usize| match &columns[*index] {
        _ if natural_widths[*index] > widths[*index] => {
            let fraction = widths[*index] as f64 / max_width as f64;
            format!(r">{{\raggedright\arraybackslash}}p{{{fraction:.3}\linewidth}}")
        }
        column => if column.numeric { "r" } else { "l" }.into(),
    };
    if !table.caption.is_empty() {
        writeln!(out, "\n\\textit{{{}}}\\nopagebreak", escape_with_subscripts(&table.caption))?;
    }
    for part in partition_columns(&widths, max_width) {
        let row = |cell: &dyn Fn(&TextColumn) -> &String| {
            let format_cell = |index: &usize| match cell(&columns[*index]) {
                prose if natural_widths[*index] > widths[*index] => {
                    text::format_code_spans(prose, escape_with_subscripts, format_code)
                }
                word => escape_with_subscripts(word),
            };
            part.iter().map(format_cell).collect::<Vec<_>>().join(" & ")
        };
        let specifications: String = part.iter().map(specification).collect();
        writeln!(out, "\n{{\\small\\begin{{longtable}}{{@{{}}{specifications}@{{}}}}")?;
        let is_long = table.rows.len() > MAX_SHORT_TABLE_ROWS;
        if is_long {
            // An unprinted row of the widest cells aligns a repeated header in the first run of LaTeX.
            writeln!(out, "{} \\kill", row(&find_widest_cell))?;
        }
        writeln!(out, "\\toprule\n{} \\\\\n\\midrule", row(&|column| &column.title))?;
        if is_long {
            writeln!(out, "\\endhead")?;
        }
        for index in 0..table.rows.len() {
            writeln!(out, "{} \\\\", row(&|column| &column.cells[index]))?;
        }
        writeln!(out, "\\bottomrule\n\\end{{longtable}}}}")?;
    }
    Ok(())
}

/// Formats `text` in a monospace font.
fn format_code(text: &str) -> String {
    format!("\\texttt{{{}}}", escape::escape_literal(text))
}

/// Writes the preamble, tables, notes and settings. The page is landscape if any table needs it.
pub(super) fn write_document(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tables: Vec<_> = report.displayed_tables().map(LatexTable::new).collect();
    let (max_width, orientation) = if tables.iter().any(LatexTable::needs_landscape) {
        (LANDSCAPE_WIDTH, ",landscape")
    } else {
        (PORTRAIT_WIDTH, "")
    };
    writeln!(out, "\\documentclass{{article}}\n\\usepackage[a4paper,margin=18mm{orientation}]{{geometry}}")?;
    writeln!(out, "{PREAMBLE}\n\\section*{{{}}}", escape_with_subscripts(&report.title))?;
    tables.iter().try_for_each(|table| write_table(table, max_width, out))?;
    for note in &report.notes {
        writeln!(out, "\n{}", text::format_code_spans(note, escape_with_subscripts, format_code))?;
    }
    writeln!(out, "\n{{\\footnotesize {}\\par}}", escape_with_subscripts(&report.format_settings()))?;
    if let Some(command) = &report.command {
        writeln!(out, "{{\\footnotesize To reproduce: {}\\par}}", format_code(command))?;
    }
    writeln!(out, "\\end{{document}}")
}
