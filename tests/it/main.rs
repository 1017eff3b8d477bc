//! Integration tests, in one binary so that they link once.

mod command_line;
mod fit;
mod input;
mod manual;
mod markov;
mod proof;
mod released_paths;
mod report;
mod sampler;
mod store;
mod studies;
mod support;
