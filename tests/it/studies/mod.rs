//! `estimate`, `table1`, `gap`, `search`, `survey` and `verify`.

mod estimate;
mod gap;
mod invalid_values;
mod positions;
mod properties;
mod serialisation;
mod survey;
mod verify;

use serde_json::Value;

fn run_for_results(command: &str) -> Vec<Value> {
    crate::support::run_for_json(&split_arguments(command))["results"].as_array().unwrap().clone()
}

fn split_arguments(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

fn get_number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap_or_else(|| panic!("{key} is no number in {row}"))
}
