//! Reads labelled matrices from files: delimited text, Excel, Matrix Market, 10x, AnnData, NumPy and SciPy.
//!
//! A file is read in one pass. An ambiguous file is rejected with an error that names the option to set.

#![warn(missing_docs)]

mod archive;
mod assays;
mod axis;
mod builder;
mod components;
mod dataset;
mod delimited;
mod drop_filter;
mod entries;
mod gzip;
mod hdf5;
mod in_memory;
mod labels;
mod limits;
mod lines;
mod matrix_market;
mod npy;
mod options;
mod quoting;
mod read;
mod repeats;
mod sparse;
mod stream;
mod summaries;
mod tenx;

pub use components::{Components, align_components, format_component_name, read_components};
pub use dataset::{Dataset, DatasetContents, ZeroCounts};
pub use labels::Labels;
pub use options::{Blank, Decimal, Layout, Options};
pub use read::{read, read_exact};
