//! Which numbers are valid entries, and conversion from column-major order.

use crate::limits;
use ndarray::{Array2, ShapeBuilder};
use nmf_core::Result;
use nmf_numeric::matrix::Matrix;
use std::fmt;

/// Why a number cannot be an entry. It displays as a predicate, such as "is not a finite number".
#[derive(Clone, Copy, PartialEq)]
pub enum ValueError {
    Negative,
    NotFinite,
}

impl fmt::Display for ValueError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Negative => "is negative, and NMF needs entries of 0 or more",
            Self::NotFinite => "is not a finite number",
        })
    }
}

/// Why `value` cannot be an entry; `None` if it is finite and non-negative, or NaN, which marks a missing cell.
#[inline]
pub fn find_value_error(value: f64) -> Option<ValueError> {
    match value {
        0.0..=f64::MAX => None,
        _ if value.is_nan() => None,
        _ if value.is_finite() => Some(ValueError::Negative),
        _ => Some(ValueError::NotFinite),
    }
}

/// Whether `value` is an integer from 0 to 2⁵³, the range in which every integer is a float.
pub fn is_count(value: f64) -> bool {
    const TWO_POW_52: f64 = (1u64 << 52) as f64;
    // Adding 2⁵² rounds to an integer. Unlike `fract`, this is vectorised on any processor.
    ((value + TWO_POW_52 - TWO_POW_52 == value) | (value >= TWO_POW_52))
        & (0.0..=2.0 * TWO_POW_52).contains(&value)
}

/// Copies `rows * cols` column-major `values` into a row-major dense matrix.
pub fn from_column_major(rows: usize, cols: usize, values: Vec<f64>) -> Result<Matrix> {
    let source = Array2::from_shape_vec((rows, cols).f(), values).expect("all entries were read");
    let mut zeros = Vec::new();
    limits::try_reserve(&mut zeros, rows * cols)?;
    zeros.resize(rows * cols, 0.0);
    let mut matrix = Array2::from_shape_vec((rows, cols), zeros).expect("the length matches the shape");
    matrix.assign(&source);
    Ok(Matrix::Dense(matrix))
}
