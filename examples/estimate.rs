//! Measuring one model's learning coefficient.

use nmf_verify::report::Format;
use nmf_verify::{EstimateOptions, Model, Setting, Sizes, present, ratio};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = Model::with_shape(Sizes::new(5, 4, 3, 2), ratio(1, 2))?;
    let estimate = Setting::random(model, 1_000_000_000, 1).estimate()?;
    println!("λ̂ = {}", estimate.lambda_hat);
    let report = present::estimate_report(&[estimate], &EstimateOptions::default());
    Ok(report.write(Format::Latex, &mut std::io::stdout())?)
}
