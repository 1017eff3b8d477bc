//! Checks whether section 4.1's correction improves rank selection.

use super::LEVEL;
use crate::Result;
use crate::claims::{Evidence, Finding, Reproduction, Verdict, VerificationContext};
use crate::experiment::select::calibration::calibrate;
use crate::experiment::select::{Criterion, Planted, Settings};
use statrs::distribution::{Binomial, DiscreteCDF};

const REPLICATES: usize = 8;
const RESTARTS: usize = 2;

/// Tests whether `claimed` recovers a planted rank more often than `baseline`, by a sign test on the matrices where
/// exactly one of them is correct. The verdict is `supported` if significantly more often, `not reproduced` if
/// significantly less often, and `undecided` otherwise.
pub fn compare_criteria(
    claimed: Criterion,
    baseline: Criterion,
    context: &VerificationContext,
) -> Result<Finding> {
    let designs =
        [2, 3].map(|rank| Planted { rows: 24, cols: 16, rank, counts: 1000.0, ..Planted::default() });
    let settings = Settings { restarts: Some(RESTARTS), seed: context.seed, ..Settings::default() };
    let records = calibrate(&designs, REPLICATES, &settings, &context.create_runner())?;
    let errors = |criterion| -> Vec<i64> {
        records
            .iter()
            .filter(|record| record.criterion == criterion)
            .flat_map(|record| record.errors.clone())
            .collect()
    };
    let [claimed_errors, baseline_errors, sharp_errors] = [claimed, baseline, Criterion::Sharp].map(errors);
    let count_wins = |right: &[i64], wrong: &[i64]| {
        right.iter().zip(wrong).filter(|(right, wrong)| **right == 0 && **wrong != 0).count() as u64
    };
    let wins = count_wins(&claimed_errors, &baseline_errors);
    let losses = count_wins(&baseline_errors, &claimed_errors);
    let is_significantly_low =
        |count| Binomial::new(0.5, wins + losses).is_ok_and(|binomial| binomial.cdf(count) <= LEVEL);
    let count_correct = |errors: &[i64]| errors.iter().filter(|&&error| error == 0).count();
    let evidence = format!(
        "On {} planted 24×16 matrices of rank 2 and 3, the corrected value finds the rank in {} and chooses too high in {}. F̄ₙ alone finds it \
         in {} (sign test at the level {LEVEL}), and F̄ₙ less the sharp correction in {}. λ̲ needs H0, and the paper does not say which to \
         take; the average over H0 that `select` takes is our own choice, and so are the matrices.",
        claimed_errors.len(),
        count_correct(&claimed_errors),
        claimed_errors.iter().filter(|&&error| error > 0).count(),
        count_correct(&baseline_errors),
        count_correct(&sharp_errors),
    );
    let verdict = if is_significantly_low(wins) {
        Verdict::NotReproduced
    } else {
        Verdict::Supported.if_established(is_significantly_low(losses))
    };
    let reproduction =
        Reproduction::Calibration { designs: designs.into(), replicates: REPLICATES, restarts: RESTARTS };
    Ok(Finding::new(verdict, evidence)
        .with_reproductions([reproduction])
        .with_evidence_data(Evidence::Calibration(records, settings.into())))
}
