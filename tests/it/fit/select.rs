//! `select` and `calibrate` on matrices of a known rank.

use super::{WorkingDirectory, draw_planted, format_csv};
use nmf_verify::Dataset;
use nmf_verify::experiment::runner::Runner;
use nmf_verify::experiment::select::{Criterion, Selection, Settings, select};
use nmf_verify::numeric::CountLaw;

/// Selects the rank of a planted matrix under the Poisson likelihood.
fn select_under_poisson(rank: usize, counts: f64, dispersion: f64) -> Selection {
    let dataset = Dataset::dense(draw_planted(rank, counts, dispersion)).unwrap();
    let settings = Settings { likelihood: Some(CountLaw::Poisson), restarts: Some(2), ..Settings::default() };
    select(&dataset, &settings, &Runner::default()).unwrap()
}

#[test]
fn ranks_increase_until_the_criterion_is_past_its_minimum() {
    for rank in [1, 3, 6] {
        let actual = select_under_poisson(rank, 5000.0, 1.0);
        assert_eq!(actual.chosen().measurement.rank, rank);
        assert!((rank + 3..=rank + 4).contains(&actual.candidates.len()) && actual.edge().is_none());
        assert!(actual.runner_up().unwrap().above_best > 10.0);
    }
}

#[test]
fn a_small_matrix_with_huge_counts_gets_no_redundant_component() {
    let command_line = "calibrate --rows 10 --cols 10 --counts 1e5 --true-rank 3,4 --restarts 1";
    let results = WorkingDirectory::with_file("unused", "").run_for_results(command_line);
    let too_high =
        |name: &str| results.iter().find(|result| result["criterion"] == name).unwrap()["too_high"].clone();
    assert_eq!(too_high(Criterion::default().name()), 0.0);
    assert_eq!(too_high("printed"), 1.0);
}

#[test]
fn the_estimated_dispersion_matches_the_planted_one() {
    // Over about 500 degrees of freedom, deviance/df has a standard deviation of 6%.
    for dispersion in [1.0, 3.0] {
        let actual = select_under_poisson(2, 20_000.0, dispersion).candidates[1].dispersion.unwrap();
        assert!((actual / dispersion - 1.0).abs() < 0.25, "{actual} against {dispersion}");
    }
    let notes = |dispersion| {
        WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(2, 20_000.0, dispersion)))
            .run_for_stdout("select x.csv")
    };
    assert!(notes(3.0).contains("vary more") && !notes(1.0).contains("vary more"));
}

#[test]
fn at_rank_1_each_criterion_is_its_formula() {
    let counts = draw_planted(2, 1000.0, 1.0);
    let total = counts.sum();
    let actual = select_under_poisson(2, 1000.0, 1.0);
    let first = &actual.candidates[0];
    let ln_n = actual.sample_size.ln();
    let vector_count = total / actual.sample_size;
    assert!(
        (45.0..=50.0).contains(&vector_count.round()) && (vector_count - vector_count.round()).abs() < 1e-9
    );
    let value = |criterion| first.value(criterion).unwrap();
    // The gap is ½ in both forms, λ = (M + N − 1)/2, and the likelihood is greatest at the margins' product.
    let likelihood: f64 = (counts.indexed_iter())
        .map(|((i, j), &x)| {
            let rate = counts.row(i).sum() * counts.column(j).sum() / total;
            statrs::function::gamma::ln_gamma(x + 1.0) + rate - x * rate.max(1e-300).ln()
        })
        .sum();
    assert!((value(Criterion::Sbic) - likelihood - (vector_count - 1.0) / 2.0 * ln_n).abs() < 1e-3);
    for criterion in [Criterion::Printed, Criterion::Sharp] {
        assert!((value(Criterion::Vb) - value(criterion) - ln_n / 2.0).abs() < 1e-9);
    }
}

#[test]
fn smc_decides_on_request_and_matches_enumeration() {
    let directory = WorkingDirectory::with_file("x.csv", "3,1\n0,4\n");
    let results = directory.run_for_results("select x.csv --phi 1 --theta 1 --criterion smc");
    // Five standard errors from 16 runs are exceeded once in 6,000 seeds.
    for (result, exact) in results.iter().zip([10.544_842, 8.988_773]) {
        let [value, error, bound] =
            ["smc_free_energy", "smc_std_error", "free_energy"].map(|key| result[key].as_f64().unwrap());
        assert!((value - exact).abs() < 5.0 * error && bound > exact, "{result}");
    }
    assert_eq!(results[1]["chosen"], true);
}

#[test]
fn output_is_independent_of_the_thread_count() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 300.0, 1.0)));
    for command_line in ["select x.csv", "fit x.csv --rank 4", "fit x.csv --rank 4 --method mur"] {
        let [one, three] = [1, 3].map(|threads| {
            directory.run_for_stdout(&format!("{command_line} --format json --threads {threads}"))
        });
        assert_eq!(one, three, "{command_line}");
    }
}

#[test]
fn the_default_criterion_finds_strong_signals_and_misses_weak_ones() {
    let directory = WorkingDirectory::with_file("unused", "");
    let results =
        directory.run_for_results("calibrate --true-rank 2,4,7 --counts 3000,5 --replicates 1 --restarts 2");
    let get_fraction = |counts: f64, key: &str| {
        let record = results
            .iter()
            .find(|result| result["counts"] == counts && result["criterion"] == Criterion::default().name());
        record.unwrap()[key].as_f64().unwrap()
    };
    assert_eq!(get_fraction(3000.0, "exact"), 1.0);
    assert!(get_fraction(5.0, "too_low") > 0.6);
}
