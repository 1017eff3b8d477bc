//! The input files of a command, and the flags that control how they are parsed.

use super::console::print_to_stderr;
use crate::{Error, Mention, Result};
use clap::builder::BoolishValueParser;
use encoding_rs::Encoding;
use ndarray::Array2;
use nmf_core::require;
use nmf_exact::rational::Rational;
use nmf_input::{Blank, Dataset, Decimal, Layout, Options};
use nmf_report::{Cell, replace_control_characters};
use std::path::PathBuf;

const HEADING: &str = "Reading the input (detected from the file unless given)";

#[derive(clap::Args)]
pub struct InputArguments {
    /// Delimited text, .xlsx, Matrix Market, a 10x directory or .h5, .h5ad, .npy or .npz (each may be gzipped), or -
    /// for standard input. Several files are repeats of one matrix
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Whether the table's first line holds column labels
    #[arg(long, help_heading = HEADING, value_name = "yes|no", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,
    /// How many columns on the left hold row labels
    #[arg(long, help_heading = HEADING, value_name = "COUNT")]
    label_columns: Option<usize>,
    /// Whether a line is a row of the matrix (wide), or a row label, a column label and a value (long)
    #[arg(long, help_heading = HEADING, value_name = "wide|long", hide_possible_values = true)]
    layout: Option<Layout>,
    /// What separates fields: one character, `tab` or `space`
    #[arg(long, help_heading = HEADING, value_name = "CHARACTER", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark; the other one then separates thousands
    #[arg(long, help_heading = HEADING, value_name = "point|comma", hide_possible_values = true)]
    decimal: Option<Decimal>,
    /// What an empty cell means, and a pair that long form or a sparse file leaves out
    #[arg(long, help_heading = HEADING, value_name = "zero|missing", hide_possible_values = true)]
    blank: Option<Blank>,
    /// Skip this many lines at the top
    #[arg(long, help_heading = HEADING, value_name = "LINES")]
    skip: Option<usize>,
    /// The encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, help_heading = HEADING, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,
    /// The sheet of a workbook, by name or number
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    sheet: Option<String>,
    /// The layer of an .h5ad (or `raw`), or the array of an .npz
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    layer: Option<String>,
    /// The kind of 10x feature to keep, or `all` [default: Gene Expression]
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    assay: Option<String>,
    /// Exclude these rows of the file; write a comma in a name as \,
    #[arg(long, help_heading = HEADING, value_name = "NAME,...", allow_hyphen_values = true)]
    drop_rows: Vec<String>,
    /// Exclude these columns of the file; give the number of one that has no heading
    #[arg(long, help_heading = HEADING, value_name = "NAME,...", allow_hyphen_values = true)]
    drop_columns: Vec<String>,
    /// These rows are data, whatever their names suggest
    #[arg(long, help_heading = HEADING, value_name = "NAME,...", allow_hyphen_values = true)]
    keep_rows: Vec<String>,
    /// These columns are data, whatever their names suggest
    #[arg(long, help_heading = HEADING, value_name = "NAME,...", allow_hyphen_values = true)]
    keep_columns: Vec<String>,
    /// Swap rows and columns after reading
    #[arg(long, help_heading = HEADING)]
    transpose: bool,
}

/// Parses `tab`, `space`, or one byte that cannot occur in a number or a quoted field's syntax.
fn parse_delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\".+-\r\n".contains(byte) => Ok(*byte),
        _ => Err("give `tab`, `space`, or one character that is no part of a number"),
    }
}

/// Looks up a WHATWG encoding label.
fn parse_encoding(name: &str) -> std::result::Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("give a name such as windows-1252 or shift_jis")
}

/// Splits comma-separated lists into trimmed names. `\,` is a literal comma.
fn split_name_lists(lists: &[String]) -> Vec<String> {
    // An argument cannot contain NUL, so NUL is a safe placeholder for an escaped comma.
    let split = |list: &String| {
        Vec::from_iter(list.replace(r"\,", "\0").split(',').map(|name| name.trim().replace('\0', ",")))
    };
    lists.iter().flat_map(split).collect()
}

/// Shell-quotes the values that an error suggests. They come from the input file, and must be safe to paste
/// into a shell.
fn quote_suggested_values(error: Error) -> Error {
    let quoted = |Mention { name, value }: Mention| {
        let is_plain =
            |value: &&str| value.chars().all(|letter| letter.is_alphanumeric() || ",._-:/".contains(letter));
        match value {
            None => format!("⟦{name}⟧"),
            Some(value) if is_plain(&value) => format!("⟦{name} {value}⟧"),
            Some(value) => format!("⟦{name} '{}'⟧", value.replace('\'', r"'\''")),
        }
    };
    match error {
        Error::Ambiguous(message) => Error::Ambiguous(message.spelled(quoted).into()),
        Error::Data(message) => Error::Data(message.spelled(quoted).into()),
        other => other,
    }
}

/// Prints the shape, total and interpretation of the input to standard error, so that a wrong parse is
/// noticed early.
fn log_dataset_summary(dataset: &Dataset) {
    let (rows, cols) = dataset.matrix.shape();
    let total = Cell::Real(dataset.matrix.total());
    let repeats = if dataset.n > 1 { format!("{} matrices of ", dataset.n) } else { String::new() };
    let missing = match dataset.missing() {
        0 => String::new(),
        1 => ", 1 cell missing".into(),
        count => format!(", {count} cells missing"),
    };
    print_to_stderr(format_args!(
        "Read {repeats}{rows} × {cols}, total {total}{missing}: {}.",
        replace_control_characters(&dataset.reading.join("; "))
    ));
}

impl InputArguments {
    fn build_options(&self) -> Options {
        let &Self {
            header, label_columns, layout, delimiter, decimal, blank, skip, encoding, transpose, ..
        } = self;
        Options {
            header,
            label_columns,
            layout,
            delimiter,
            decimal,
            blank,
            skip: skip.unwrap_or(0),
            encoding,
            sheet: self.sheet.clone(),
            layer: self.layer.clone(),
            assay: self.assay.clone(),
            drop_rows: split_name_lists(&self.drop_rows),
            drop_columns: split_name_lists(&self.drop_columns),
            keep_rows: split_name_lists(&self.keep_rows),
            keep_columns: split_name_lists(&self.keep_columns),
            transpose,
        }
    }

    /// Reads the files as one dataset, and logs its summary.
    pub fn read_dataset(&self) -> Result<Dataset> {
        nmf_input::read(&self.files, &self.build_options())
            .map_err(quote_suggested_values)
            .inspect(log_dataset_summary)
    }

    /// Reads a single file, with its entries also as exact rationals, and logs its summary.
    pub fn read_exact_dataset(&self) -> Result<(Dataset, Array2<Rational>)> {
        require!(self.files.len() == 1, Data, "--exact takes one input file, not {}", self.files.len());
        nmf_input::read_exact(&self.files[0], &self.build_options())
            .map_err(quote_suggested_values)
            .inspect(|(dataset, _)| log_dataset_summary(dataset))
    }
}
