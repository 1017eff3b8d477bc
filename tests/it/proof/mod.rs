//! Tests of the commands `bounds` and `prove`, and of the poles of monomial ideals.

mod bounds;
mod coq;
mod given_truth;

mod poles;
mod prover;
