//! One multiplicative update as a step of a Markov chain, in exact arithmetic.

use nmf_verify::{integer, markov_step, ndarray::array};

fn main() -> nmf_verify::Result<()> {
    let (x, start) = (array![[1, 2], [3, 4]].mapv(integer), array![[1, 1], [1, 2]].mapv(integer));
    let step = markov_step(&x, &start, &start)?;
    println!("second eigenvalue {}; every check passed: {}", step.spectrum[1], step.checks.passed());
    Ok(())
}
