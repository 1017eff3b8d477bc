//! The flags that give the true factors U0 and V0, and the reading of their files.

use super::enum_parser::create_enum_parser;
use crate::experiment::truth::{NamedTruth, to_shortest_decimals};
use crate::{Error, Result, input};
use ndarray::Array2;
use nmf_exact::rational::Rational;
use nmf_numeric::sampler::Posterior;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Truth")]
pub struct TrueFactorArguments {
    /// A file with U0, of M rows and H0 columns; it may hold zeros [default: a generic truth]
    #[arg(long, value_name = "FILE", requires = "v0")]
    u0: Option<PathBuf>,
    /// A file with V0, of H0 rows and N columns
    #[arg(long, value_name = "FILE", requires = "u0")]
    v0: Option<PathBuf>,
    /// A built-in truth, in place of the two files
    #[arg(long, value_parser = create_enum_parser::<NamedTruth>(), value_name = "NAME", conflicts_with = "u0")]
    truth: Option<NamedTruth>,
}

impl TrueFactorArguments {
    /// Returns U0 and V0 from the files or the built-in truth, if either was given.
    pub fn read_factors(&self) -> Result<Option<[Array2<Rational>; 2]>> {
        let (Some(u), Some(v)) = (&self.u0, &self.v0) else { return Ok(self.truth.map(NamedTruth::factors)) };
        Ok(Some([read_factor("--u0", u)?, read_factor("--v0", v)?]))
    }
}

/// Reads the factor given by `flag` as exact rationals.
///
/// Small integers often look like labels, and these commands have no flag to resolve that. So an ambiguous
/// file is read as unlabelled numbers, unless its top-left cell is empty, which implies labels on both axes.
fn read_factor(flag: &str, path: &Path) -> Result<Array2<Rational>> {
    let values = match read_factor_with_options(path, &input::Options::default()) {
        Err(Error::Ambiguous(message)) => {
            let has_labels = has_empty_corner(path);
            let options = input::Options {
                header: Some(has_labels),
                label_columns: Some(has_labels.into()),
                ..Default::default()
            };
            // The advice in the message names flags that these commands do not have.
            read_factor_with_options(path, &options).map_err(|_| Error::data(message.strip_advice()))
        }
        result => result,
    };
    values.map_err(|error| error.with_context(format_args!("{flag}: "), ""))
}

/// Whether the top-left cell of a table is empty, which is when its first row, read as a header, starts with no label.
fn has_empty_corner(path: &Path) -> bool {
    let options = input::Options { header: Some(true), label_columns: Some(0), ..Default::default() };
    input::read(&[path], &options).is_ok_and(|dataset| dataset.cols.name(0).is_empty())
}

/// Reads a factor exactly if it is a text table. In other formats, each float is taken as its shortest
/// round-trip decimal.
fn read_factor_with_options(path: &Path, options: &input::Options) -> Result<Array2<Rational>> {
    let read_floats = |_| {
        let dataset = input::read(&[path], options)?;
        dataset.require_complete("a true factor")?;
        Posterior::check_size(dataset.matrix.shape(), 1)?;
        Ok(to_shortest_decimals(&dataset.matrix.to_dense()))
    };
    input::read_exact(path, options).map(|read| read.1).or_else(read_floats)
}
