//! The shell commands that reproduce a finding.

use crate::claims::{GAP_SAMPLE_SIZES, Reproduction, Scenario, VerifiedClaim};
use ndarray::Array2;
use nmf_exact::model::Sizes;
use nmf_exact::rational::Rational;

fn join_items(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Formats a scenario as command-line flags. The prior rates are omitted, because every scenario in the registry has
/// the default.
fn format_scenario_flags(Scenario { model, truth }: &Scenario) -> String {
    let Sizes { rows, cols, rank, true_rank } = model.sizes();
    let truth = match truth {
        Some(truth) => format!("--truth {}", truth.name()),
        None => format!("--rows {rows} --cols {cols} --true-rank {true_rank}"),
    };
    let (u, v) = (&model.prior_u().shape, &model.prior_v().shape);
    let shapes = if u == v { format!("--phi {u}") } else { format!("--phi-u {u} --phi-v {v}") };
    format!("{truth} --rank {rank} {shapes}")
}

/// Formats the shell command of `reproduction` for the claim in `row`. A command that draws random numbers gets
/// `row.seed`.
fn format_command(reproduction: &Reproduction, row: &VerifiedClaim) -> String {
    let sampled = match reproduction {
        Reproduction::Proof(file) => return format!("nmf-verify prove builtin:{file}.claims"),
        Reproduction::Evidence => return format!("nmf-verify verify {} --witness", row.claim.id),
        Reproduction::Estimate { scenario, n, replicates } => {
            format!("estimate {} --n {n:e} --replicates {replicates}", format_scenario_flags(scenario))
        }
        Reproduction::Gap(scenario) => format!(
            "gap {} --n {}",
            format_scenario_flags(scenario),
            join_items(GAP_SAMPLE_SIZES.map(|n| format!("{n:e}")), ",")
        ),
        Reproduction::Table1 => "table1".into(),
        Reproduction::Survey { cases, max_size, replicates } => {
            format!("survey --cases {cases} --special 0 --max-size {max_size} --replicates {replicates}")
        }
        Reproduction::Calibration { designs, replicates, restarts } => format!(
            "calibrate --rows {} --cols {} --true-rank {} --counts {} --concentration {} --replicates {replicates} --restarts {restarts}",
            designs[0].rows,
            designs[0].cols,
            join_items(designs.iter().map(|design| design.rank), ","),
            designs[0].counts,
            designs[0].concentration,
        ),
        Reproduction::Poster(dimensions) => format!("poster --dimensions {}", join_items(dimensions, ",")),
    };
    format!("nmf-verify {sampled} --seed {}", row.seed)
}

/// Lists one command for each of the finding's reproductions.
pub(super) fn list_commands(row: &VerifiedClaim) -> Vec<String> {
    row.finding.reproductions.iter().map(|reproduction| format_command(reproduction, row)).collect()
}

/// Formats a command that runs exact updates from `[X, W, H]`. It needs a shell with process substitution,
/// such as bash.
pub(super) fn format_markov_command(matrices: [&Array2<Rational>; 3], iterations: usize) -> String {
    let [x, w, h] = matrices.map(|matrix| {
        format!("<(printf '{}\\n')", join_items(matrix.outer_iter().map(|row| join_items(row, ",")), "\\n"))
    });
    format!("nmf-verify markov {x} --w0 {w} --h0 {h} --exact --iterations {iterations}")
}
