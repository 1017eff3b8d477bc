//! `nmf-verify search`: the test of a conjectured bound on the learning coefficient.

use super::enum_parser::create_enum_parser;
use super::numbers::{parse_count, parse_real};
use super::progress::ProgressReporter;
use super::{CheckStatus, GlobalArguments};
use crate::experiment::search::{BoundDirection, Conjecture, Search};
use crate::{Result, present};
use nmf_exact::rational::{self, Rational};

#[derive(clap::Args)]
#[command(
    about = "Test a bound on the learning coefficient: against its exact value, then in random settings",
    after_help = "Exits with 1 on a counterexample, or if it rests on the measurements and over a tenth do not converge.

Examples:
  nmf-verify search --bound 'H*(M+N)/2'
  nmf-verify search --bound 'H0*(M+N-H0)/2' --side lower --given 'H > H0'
  nmf-verify search --cases 500 --seed 7
  nmf-verify search --cases 10 --max-size 4 --lower-by 1/2"
)]
pub struct SearchArguments {
    /// upper, sharp, or an expression of the claim language in M, N, H, H0, a = M phi_U and b = N phi_V
    #[arg(long, value_name = "EXPRESSION", default_value = "upper", allow_hyphen_values = true)]
    bound: String,
    /// Whether it is an upper or a lower bound
    #[arg(long, value_parser = create_enum_parser::<BoundDirection>(), default_value = "upper")]
    side: BoundDirection,
    /// Test it only where this holds; may be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    given: Vec<String>,
    /// How many random settings to try
    #[arg(long, default_value = "100", value_parser = parse_count)]
    cases: usize,
    /// The max number of rows and of columns
    #[arg(long, default_value = "8", value_parser = parse_count)]
    max_size: usize,
    /// The family-wise significance level
    #[arg(long, default_value = "0.001", value_parser = parse_real)]
    level: f64,
    /// Subtract this from the bound, as a negative control
    #[arg(long, value_name = "AMOUNT", default_value = "0", value_parser = rational::parse, allow_hyphen_values = true)]
    lower_by: Rational,
}

/// Parses the conjectured bound, searches for a counterexample, and emits the report. Returns `CheckStatus::Failed` if
/// one is found, or if the result depends on the trials and over a tenth of them are inconclusive.
pub fn run_search(
    SearchArguments { bound, side, given, cases, max_size, level, lower_by }: SearchArguments,
    global: &GlobalArguments,
) -> Result<CheckStatus> {
    let conjecture = Conjecture::parse(&bound)?.with_direction(side);
    let conjecture =
        given.iter().try_fold(conjecture, |conjecture, condition| conjecture.given(condition))?;
    let search = Search { conjecture, lowered_by: lower_by, cases, max_size, level, seed: global.seed };
    let outcome = search.run(&ProgressReporter::new("cases"))?;
    global.emit_report(present::search::build_search_report(&search, &outcome))?;
    Ok(CheckStatus::from_passed(outcome.passed()))
}
