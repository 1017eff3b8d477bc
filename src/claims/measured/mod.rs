//! The claims that are decided by measurement.
//!
//! Most checks take the prediction as an argument (a formula, or an offset `shift` that is added to it and is 0 in
//! the registry), so that the negative controls can pass a wrong one.

pub(super) mod coefficient;
pub(super) mod free_energy;
mod hayashi;
mod own;
pub(super) mod rank_selection;
pub(super) mod table_1;
pub(super) mod variational;

use super::{Claim, Finding, Scenario, Verdict, VerificationContext};
use crate::Result;
use crate::experiment::table1;
use crate::experiment::truth::NamedTruth;
use nmf_exact::model::Model;

/// The significance level of each claim: the probability that sampling error alone changes its verdict.
const LEVEL: f64 = 0.001;
/// The assumed claim (Watanabe's theorems) that relates λ̂ and the slope of F_n to λ.
const WATANABE_CLAIM_ID: &str = "hayashi.equations-1-2";

/// Hayashi's claims, and this project's own.
pub const CLAIMS: [&[Claim]; 2] = [hayashi::CLAIMS, own::CLAIMS];

/// Defines a claim whose check uses sampling or floating-point arithmetic.
const fn define_claim(
    id: &'static str,
    source: &'static str,
    statement: &'static str,
    expected: Verdict,
    check: fn(&VerificationContext) -> Result<Finding>,
) -> Claim {
    Claim { id, source, statement, expected, is_exact: false, check }
}

/// Lists Table 1's scenarios, at φ = 1/4, 1/2, 1 and 2.
fn list_table_1_scenarios() -> [Scenario; 4] {
    table1::create_models().map(|model| Scenario { model, truth: Some(NamedTruth::Paper) })
}

/// Formats items as `a, b and c`.
fn format_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// Formats a scenario as `4×4, H = 2, H0 = 1, φ = 1/4`, after the truth's name if it has one.
fn describe_scenario(Scenario { model, truth }: &Scenario) -> String {
    let sizes = model.sizes();
    let [u, v] = [Model::prior_u, Model::prior_v].map(|prior| &prior(model).shape);
    let name = truth.map(|truth| format!("`{}`, ", truth.name())).unwrap_or_default();
    let shapes = if u == v { u.to_string() } else { format!("({u}, {v})") };
    format!("{name}{}×{}, H = {}, H0 = {}, φ = {shapes}", sizes.rows, sizes.cols, sizes.rank, sizes.true_rank)
}
