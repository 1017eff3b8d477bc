//! Tests of the learning coefficients.

mod generic;
mod given_truth;
