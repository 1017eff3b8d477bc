//! `fit`, `select` and `calibrate`, and the variational Bayes under them.

mod defaults;
mod edge_cases;
mod factorise;
mod fixed_and_missing;
mod process;
mod select;
mod transform;
mod variational;

use crate::support;
use ndarray::Array2;
use nmf_verify::experiment::select::Planted;
use serde_json::Value;
use std::fs;

/// A temporary directory in which commands run.
struct WorkingDirectory(tempfile::TempDir);

impl WorkingDirectory {
    fn with_file(name: &str, text: &str) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write(name, text);
        directory
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs a command line that must exit with `code`, and returns its standard output and error.
    fn run(&self, command_line: &str, code: i32) -> [String; 2] {
        let run =
            support::create_command().current_dir(&self.0).args(command_line.split(' ')).assert().code(code);
        [&run.get_output().stdout, &run.get_output().stderr].map(|text| String::from_utf8_lossy(text).into())
    }

    fn run_for_stdout(&self, command_line: &str) -> String {
        self.run(command_line, 0)[0].clone()
    }

    fn run_for_error(&self, command_line: &str) -> String {
        self.run(command_line, 2)[1].clone()
    }

    fn run_for_results(&self, command_line: &str) -> Vec<Value> {
        let document: Value =
            serde_json::from_str(&self.run_for_stdout(&format!("{command_line} --format json"))).unwrap();
        document["results"].as_array().unwrap().clone()
    }

    /// Reads the row labels and the values of a factor table.
    fn read_factor(&self, name: &str) -> (Vec<String>, Array2<f64>) {
        let records: Vec<_> =
            csv::Reader::from_reader(self.read(name).as_bytes()).records().map(Result::unwrap).collect();
        let shape = (records.len(), records[0].len() - 1);
        let labels = records.iter().map(|record| record[0].to_owned()).collect();
        (labels, Array2::from_shape_fn(shape, |(i, k)| records[i][k + 1].parse().unwrap()))
    }
}

fn format_csv(matrix: &Array2<f64>) -> String {
    let format_row =
        |row: ndarray::ArrayView1<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    matrix.rows().into_iter().map(format_row).collect()
}

fn draw_planted(rank: usize, counts: f64, dispersion: f64) -> Array2<f64> {
    let design = Planted { rows: 30, cols: 20, rank, counts, dispersion, ..Planted::default() };
    design.draw(1).unwrap().0
}
