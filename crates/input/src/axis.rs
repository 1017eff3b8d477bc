//! The two axes of a matrix, and their names in messages.

use ndarray::Axis;

pub const ROWS: Axis = Axis(0);
pub const COLUMNS: Axis = Axis(1);
pub const AXIS_NAMES: [&str; 2] = ["row", "column"];
