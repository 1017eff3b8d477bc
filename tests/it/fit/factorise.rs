//! `fit`: each method's factors, intervals and draws.

use super::{WorkingDirectory, draw_planted, format_csv};
use ndarray::{Axis, array};
use nmf_verify::experiment::fit::{FitSettings, PriorChoice, fit};
use nmf_verify::{Dataset, Silent};

#[test]
fn every_method_normalises_u_and_recovers_the_mean_of_one_matrix() {
    let u = array![[0.6, 0.0], [0.4, 0.1], [0.0, 0.3], [0.0, 0.6]];
    let v = array![[90.0, 0.0, 50.0, 70.0, 20.0], [0.0, 40.0, 10.0, 20.0, 30.0]];
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&(u.dot(&v) * 100.0).mapv(f64::round)));
    for method in ["vb", "gibbs", "smc --effort 0.3", "mur"] {
        directory.run_for_stdout(&format!("fit x.csv --n 1e2 --rank 2 --out out --method {method}"));
        let [fitted_u, fitted_v] =
            ["out/fit-u.csv", "out/fit-v.csv"].map(|name| directory.read_factor(name).1);
        assert!(fitted_u.sum_axis(Axis(0)).iter().all(|sum| (sum - 1.0).abs() < 1e-12), "{method}");
        assert!((&fitted_u - &u).iter().all(|error| error.abs() < 0.01), "{method}: {fitted_u}");
        assert!((&fitted_v - &v.t()).iter().all(|error| error.abs() < 0.5), "{method}: {fitted_v}");
        if method != "mur" {
            // This entry rests on 9,000 counts, so its interval is about 2 × 1.96 × √9000 / 100 wide.
            let [lower, upper] = ["lower", "upper"]
                .map(|bound| directory.read_factor(&format!("out/fit-v-{bound}.csv")).1[(0, 0)]);
            assert!(
                lower < 90.0 && 90.0 < upper && (upper - lower - 3.72).abs() < 0.9,
                "{method}: {lower} {upper}"
            );
        }
    }
}

#[test]
fn smc_gives_the_exact_free_energy_and_vb_bounds_it() {
    let directory = WorkingDirectory::with_file("x.csv", "9,2,0\n1,3,7\n");
    let command_line = "fit x.csv --n 3 --rank 2 --phi-u 1/2 --phi-v 2 --theta-u 2 --theta-v 0.5";
    let smc = &directory.run_for_results(&format!("{command_line} --method smc"))[0];
    let [value, error] = ["free_energy", "std_error"].map(|key| smc[key].as_f64().unwrap());
    // By enumeration. Five standard errors from 16 runs are exceeded once in 6,000 seeds.
    assert!((value - 18.149_624).abs() < 5.0 * error && error < 0.05, "{smc}");
    assert!(directory.run_for_results(command_line)[0]["free_energy"].as_f64().unwrap() > 18.15);
}

#[test]
fn a_fixed_number_of_iterations_is_run_exactly() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 500.0, 1.0)));
    for (method, key) in [("vb", "free_energy"), ("mur", "error")] {
        let [few, more] = [7, 8].map(|iterations| {
            let result = &directory.run_for_results(&format!(
                "fit x.csv --rank 3 --restarts 1 --iterations {iterations} --method {method}"
            ))[0];
            assert_eq!(result["iterations"], iterations);
            result[key].as_f64().unwrap()
        });
        assert!(more < few, "{method}");
    }
}

#[test]
fn saved_draws_have_the_layout_of_arviz() {
    let directory = WorkingDirectory::with_file("x.csv", "30,1,5\n2,40,9\n");
    let command_line =
        "fit x.csv --rank 4 --method gibbs --chains 3 --warmup 50 --draws 7 --thin 2 --save-draws";
    assert!(directory.run_for_error(command_line).contains("--save-draws needs --out"));
    directory.run_for_stdout(&format!("{command_line} --out out"));
    for (name, shape) in [("out/u_draws.npy", [3, 7, 2, 4]), ("out/v_draws.npy", [3, 7, 4, 3])] {
        let file = npyz::NpyFile::new(std::fs::File::open(directory.0.path().join(name)).unwrap()).unwrap();
        assert_eq!(file.shape(), shape);
        assert!(file.into_vec::<f64>().unwrap().iter().all(|value| *value > 0.0));
    }
}

#[test]
fn a_rate_that_is_not_given_matches_the_prior_mean_to_the_data() {
    let dataset = Dataset::dense(array![[10.0, 20.0], [30.0, 60.0]]).unwrap().with_repeats(5).unwrap();
    for rates in [[None, None], [Some(7.0), None], [None, Some(0.1)]] {
        let settings = FitSettings {
            prior: PriorChoice { rates, ..PriorChoice::default() },
            intervals: false,
            ..FitSettings::rank(3)
        };
        let prior = fit(&dataset, &settings, &Silent).unwrap().counts.unwrap().prior;
        let (u, v) = (prior.u(), prior.v());
        assert!((3.0 * u.shape * v.shape / (u.rate * v.rate) - 6.0).abs() < 1e-12);
        assert!(rates[0].is_none_or(|rate| rate == u.rate) && rates[1].is_none_or(|rate| rate == v.rate));
    }
}

#[test]
fn invalid_flags_are_rejected_by_name() {
    let directory = WorkingDirectory::with_file("x.csv", "1,2\n3,4\n");
    for (command_line, cause) in [
        ("fit x.csv --rank 0", "--rank"),
        ("fit x.csv --rank 1e9", "rank"),
        ("fit x.csv --rank 1e9 --method mur", "rank"),
        ("fit x.csv --rank 1e9 --method gibbs", "rank"),
        ("fit x.csv --rank 1 --n 0", "--n"),
        ("fit x.csv x.csv --rank 1 --n 3", "--n"),
        ("fit x.csv --rank 1 --phi -1", "--phi"),
        ("fit x.csv --rank 1 --restarts 0", "--restarts"),
        ("fit x.csv --rank 1 --iterations 0", "--iterations"),
        ("fit x.csv --rank 1 --chains 2", "--method gibbs"),
        ("fit x.csv --rank 1 --method gibbs --draws 0", "--draws"),
        ("fit x.csv --rank 1 --method smc --effort nan", "--effort"),
        ("fit x.csv --rank 1 --method mur --phi 2", "no prior"),
        ("select x.csv --ranks 0..3", "--ranks"),
        ("calibrate --true-rank 65", "--true-rank"),
        ("calibrate --replicates 0", "--replicates"),
    ] {
        let message = directory.run_for_error(command_line);
        assert!(message.contains(cause), "{command_line}: {message}");
    }
}
