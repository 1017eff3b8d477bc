//! Missing cells, held-out scoring, fixed components and the page's figures.

use super::{WorkingDirectory, draw_planted, format_csv};
use ndarray::Array2;
use nmf_verify::experiment::select::Planted;
use nmf_verify::numeric::create_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

/// Draws a 70 × 50 matrix of rank 4, as counts or with normal noise, with 30% missing. Returns it and its means.
fn draw_with_missing_cells(counts: bool, seed: u64) -> (Array2<f64>, Array2<f64>) {
    let (drawn, truth) =
        Planted { rows: 70, cols: 50, rank: 4, counts: 4000.0, ..Planted::default() }.draw(seed).unwrap();
    let means = truth.u.dot(&truth.v);
    let mut rng = create_rng(seed, "holes", &[]);
    let values = if counts {
        drawn
    } else {
        means.mapv(|mean| (mean + 5.0 * rng.sample::<f64, _>(StandardNormal)).max(0.0))
    };
    (values.mapv(|value| if rng.random_bool(0.3) { f64::NAN } else { value }), means)
}

fn get_chosen_result(directory: &WorkingDirectory, command_line: &str) -> serde_json::Value {
    directory.run_for_results(command_line).into_iter().find(|result| result["chosen"] == true).unwrap()
}

#[test]
fn missing_cells_are_imputed_and_the_rank_is_recovered() {
    for counts in [true, false] {
        let (values, means) = draw_with_missing_cells(counts, 1);
        let directory = WorkingDirectory::with_file("x.csv", &format_csv(&values));
        let error = |name: &str| {
            directory.run_for_stdout(&format!("fit {name} --rank 4 --out out --no-intervals"));
            let fitted =
                directory.read_factor("out/fit-u.csv").1.dot(&directory.read_factor("out/fit-v.csv").1.t());
            let missing = || means.indexed_iter().filter(|(index, _)| values[*index].is_nan());
            missing().map(|(index, mean)| (fitted[index] - mean).abs()).sum::<f64>()
                / missing().map(|cell| cell.1).sum::<f64>()
        };
        directory.write("zeros.csv", &format_csv(&values).replace("NaN", "0"));
        assert!(error("x.csv") < 0.1 && error("zeros.csv") > 0.2);
        let best = get_chosen_result(&directory, "select x.csv --restarts 1");
        assert_eq!((&best["rank"], best["held_out"].is_f64()), (&4.into(), !counts));
        assert!(directory.run_for_error("fit x.csv --rank 2 --method smc").contains(if counts {
            "missing"
        } else {
            "count"
        }));
    }
}

#[test]
fn held_out_loss_recovers_the_rank_of_counts() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 2000.0, 1.0)));
    let best = get_chosen_result(&directory, "select x.csv --criterion held-out --restarts 1");
    // Half the deviance of a Poisson count is ½ on average, and a little more about a fitted mean.
    assert_eq!(best["rank"], 3);
    assert!(
        (0.45..1.2).contains(&best["held_out"].as_f64().unwrap())
            && best["held_out_std_error"].as_f64() > Some(0.0),
        "{best}"
    );
}

#[test]
fn projecting_the_training_matrix_recovers_its_weights() {
    let directory = WorkingDirectory::with_file("x.csv", &format_csv(&draw_planted(3, 3000.0, 1.0)));
    for (method, tolerance) in [("vb", 0.01), ("hals", 1e-6)] {
        directory.run_for_stdout(&format!("fit x.csv --rank 3 --method {method} --out first --no-intervals"));
        directory.write("known.csv", &directory.read("first/fit-u.csv").replace("component_", "SBS"));
        directory.run_for_stdout(&format!("fit x.csv --fixed-u known.csv --method {method} --out second"));
        assert!(directory.read("second/fit-v.csv").starts_with("column,SBS1,SBS2,SBS3\n"));
        for (name, tolerance) in [("u", 1e-9), ("v", tolerance)] {
            let [first, second] =
                ["first", "second"].map(|out| directory.read_factor(&format!("{out}/fit-{name}.csv")).1);
            assert!((&first - &second).mapv(f64::abs).sum() <= tolerance * first.sum(), "{method} {name}");
        }
        assert_eq!(directory.0.path().join("second/fit-v-upper.csv").exists(), method == "vb");
    }
}

#[test]
fn a_free_component_is_learnt_beside_the_fixed_ones() {
    let (counts, truth) = Planted { rows: 30, cols: 40, ..Planted::default() }.draw(1).unwrap();
    let table = |header: &str, values: &Array2<f64>| {
        let text = format_csv(values);
        text.lines()
            .enumerate()
            .fold(format!("{header}\n"), |all, (row, line)| all + &format!("g{row},{line}\n"))
    };
    let header = (0..40).fold(String::from("gene"), |all, column| format!("{all},s{column}"));
    let directory = WorkingDirectory::with_file("x.csv", &table(&header, &counts));
    let known = table("gene,A,B", &truth.u.select(ndarray::Axis(1), &[0, 1]));
    directory.write("known.csv", &known);
    directory.run_for_stdout("fit x.csv --fixed-u known.csv --rank 3 --out out --no-intervals");
    assert!((directory.read_factor("out/fit-u.csv").1 - &truth.u).mapv(f64::abs).sum() < 0.25);
    assert!(
        directory
            .run_for_error("fit x.csv --fixed-u known.csv --rank 1")
            .contains("below the 2 components of --fixed-u")
    );
    directory.write("other.csv", &known.replace("g7,", "h7,"));
    assert!(directory.run_for_error("fit x.csv --fixed-u other.csv").contains("7`"));
}

#[test]
fn components_are_plotted_and_labelled_by_their_distinctive_rows() {
    let directory = WorkingDirectory::with_file(
        "x.csv",
        "word,a,b,c,d\nthe,900,800,950,870\ncat,90,80,0,1\nbond,0,1,95,85\nof,500,450,520,480\n",
    );
    let result = &directory.run_for_results("fit x.csv --rank 2 --out out --method hals")[0];
    let mut leading = [0, 1].map(|k| result["components"][k]["leading_rows"][0].as_str().unwrap());
    leading.sort_unstable();
    assert_eq!(leading, ["bond", "cat"]);
    assert_eq!(directory.read("out/fit.html").matches("<svg").count(), 5);
    assert!(
        directory.read("out/fit-profile-1.svg").contains("bond")
            && directory.read("out/fit-stability.svg").contains("cosine")
    );
}

#[test]
fn notes_report_excluded_rows_and_positional_joins() {
    let directory =
        WorkingDirectory::with_file("x.csv", "gene,a,b,c\ng1,50,10,30\ng2,9,70,20\ng3,100,200,300\n");
    directory.write("u.csv", "gene,component_3,other\ng3,0,0\ng1,5,1\ng2,1,5\n");
    let text = directory.run_for_stdout("fit x.csv --fixed-u u.csv --format markdown");
    assert!(text.contains("such as g3, with a total of 600") && !text.contains("as empty"), "{text}");
    assert!(!text.contains("by position"), "{text}");
    directory.run_for_stdout("fit x.csv --fixed-u u.csv --rank 3 --no-intervals --out out");
    assert!(directory.read("out/fit-v.csv").starts_with("column,component_3,other,component_4\n"));
    directory.write("bare.csv", "5.5,1\n1,5.5\n2,2\n");
    assert!(
        directory.run_for_stdout("fit x.csv --fixed-u bare.csv --format markdown").contains("by position")
    );
}
