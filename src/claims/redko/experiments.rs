//! Checks of the claims that the poster draws from its figures.

use crate::Result;
use crate::claims::{Evidence, Finding, Reproduction, Verdict, VerificationContext};
use crate::experiment::markov::{
    BaselineMethod, ConfidenceInterval, InitialisationStudy, MatrixFamily, MultiStartSolutions, Poster,
    PosterDesign,
};

/// The confidence level of the two-sided intervals.
const LEVEL: f64 = 0.999;
/// The min rank correlation at which Πσ is considered to predict the error.
const MIN_CORRELATION: f64 = 0.5;

/// Whether some solution's distance from the minimum-error one exceeds 0.01 + 10 √`relative_error`, which is more than
/// incomplete convergence could explain.
fn are_distinct(solutions: &MultiStartSolutions) -> bool {
    solutions.0.iter().any(|solution| solution.distance > 0.01 + 10.0 * solution.relative_error.sqrt())
}

/// Checks Figure 1: random starts reach distinct solutions. The result for a matrix with a unique factorisation is
/// reported for comparison, and does not affect the verdict.
pub(super) fn check_distinct_solutions(context: &VerificationContext) -> Result<Finding> {
    let (_, solutions) = Poster::run_figure_1(MatrixFamily::Interior, context.seed)?;
    let (_, control) = Poster::run_figure_1(MatrixFamily::Unique, context.seed)?;
    Ok(Finding::new(
        Verdict::Supported.if_established(are_distinct(&solutions)),
        format!(
            "Three starts on a 3 × 40 matrix of rank 3 end with relative errors of at most {:.1e}, yet up to {:.2} \
             apart after the best scaling and permutation, on a scale to 1.41. On a matrix whose factorisation is \
             unique they end {:.1e} apart.",
            solutions.max_relative_error(),
            solutions.max_distance(),
            control.max_distance()
        ),
    ))
}

/// Returns `supported` if the interval lies above [`MIN_CORRELATION`], `not reproduced` if it lies below, and
/// `undecided` otherwise.
fn evaluate_correlation(correlation: ConfidenceInterval) -> Verdict {
    if correlation.upper < MIN_CORRELATION {
        Verdict::NotReproduced
    } else {
        Verdict::Supported.if_established(correlation.lower >= MIN_CORRELATION)
    }
}

/// Runs the experiments of Figures 2 and 3, and tests the rank correlation between Πσ and the final error.
pub(super) fn check_error_prediction(context: &VerificationContext) -> Result<Finding> {
    let poster = Poster::run(&PosterDesign::default(), context.seed, context.create_runner().progress)?;
    let Some(correlation @ ConfidenceInterval { value, lower, upper }) = poster.estimate_correlation(LEVEL)
    else {
        return Ok(Finding::new(Verdict::Undecided, "Πσ or the error did not vary between starts."));
    };
    let agreement = |study: &InitialisationStudy| {
        let method = if study.method == BaselineMethod::Gillis { "Gillis" } else { "NNDSVD" };
        let data = if study.family == MatrixFamily::Unique { "unique factorisations" } else { "mixtures" };
        format!("{:.0}% for {method} on {data}", 100.0 * study.estimate_agreement(LEVEL).value)
    };
    let evidence = format!(
        "Over random starts on {} matrices, the mean rank correlation of Πσ with the error after {} steps is \
         {value:.2} (99.9% interval {lower:.2} to {upper:.2}). Πσ and the error agree on whether a method beats random \
         starts on this fraction of the matrices: {}. The poster gives only the sizes of its data, so the rest is \
         this project's choice, and so is the threshold.",
        poster.studies.iter().map(|study| study.trials.len()).sum::<usize>(),
        poster.design.iterations,
        poster.studies.iter().map(agreement).collect::<Vec<_>>().join(", ")
    );
    let reproduction = Reproduction::Poster(poster.design.dimensions.clone());
    Ok(Finding::new(evaluate_correlation(correlation), evidence)
        .with_reproductions([reproduction])
        .with_evidence_data(Evidence::Poster(Box::new(poster))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_follows_the_interval() {
        let verdict = |lower, upper| {
            evaluate_correlation(ConfidenceInterval { value: (lower + upper) / 2.0, lower, upper })
        };
        assert_eq!(verdict(-0.2, 0.3), Verdict::NotReproduced);
        assert_eq!(verdict(0.3, 0.7), Verdict::Undecided);
        assert_eq!(verdict(0.6, 0.9), Verdict::Supported);
    }

    #[test]
    fn solutions_differ_only_where_the_factorisation_is_not_unique() {
        for seed in 0..3 {
            assert!(are_distinct(&Poster::run_figure_1(MatrixFamily::Interior, seed).unwrap().1));
            assert!(!are_distinct(&Poster::run_figure_1(MatrixFamily::Unique, seed).unwrap().1));
        }
    }
}
