//! The library paths that a released manual shows outside its code blocks. Removing one is a compile error here.
#![allow(unused_imports)]

use nmf_verify::exact::blowup::Factors;
use nmf_verify::exact::ideal::{Resolution, WeightedIdeal, learning_coefficient};
use nmf_verify::exact::soules;
use nmf_verify::experiment::estimate::{EstimateOptions, estimate};
use nmf_verify::experiment::fit::fit;
use nmf_verify::experiment::gap::{Gap, GapOptions, gap, variational_slope};
use nmf_verify::experiment::markov::{run, run_exactly};
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::select::{Settings, select};
use nmf_verify::input::{Options, read, read_components, read_exact};
use nmf_verify::numeric::sampler::{sample, sample_watched};
use nmf_verify::numeric::{Precision, VolumeEstimate, updates, variational};
use nmf_verify::present::estimate_report;
use nmf_verify::proof::coefficients::Coefficients;
use nmf_verify::report::Report;
use nmf_verify::{Message, markov_step, ndarray, num_rational, prove_claims, quickcheck, sprs};
