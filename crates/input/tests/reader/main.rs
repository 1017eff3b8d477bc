//! The reader, on small files with the quirks of real ones.

mod anndata;
mod cases;
mod containers;
mod exclusion;
mod fixtures;
mod formats;
mod missing;
mod remedies;
mod repeats;
mod text;

use fixtures::*;
use nmf_input::{Dataset, Options};

/// Reads a file of the workspace's `tests/cases`.
fn read_case(name: &str, options: &Options) -> Result<Dataset, String> {
    nmf_input::read(&[format!("../../tests/cases/{name}")], options)
        .map_err(|error| format_with_flags(&error))
}

/// A `.npy` file of floats in row-major order.
fn build_float_npy(shape: &[usize], values: &[f64]) -> Vec<u8> {
    let shape = String::from_iter(shape.iter().map(|size| format!("{size},")));
    let data = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    build_npy("<f8", false, &format!("({shape})"), &data)
}
