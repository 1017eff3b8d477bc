//! The result cache and sharding, through the library.

use super::read_tree;
use nmf_verify::Error;
use nmf_verify::experiment::runner::{Runner, Shard};
use serde::{Deserialize, Serialize};
use std::fs;
use std::sync::Mutex;
use tempfile::TempDir;

fn create_runner(directory: &TempDir, shard: Option<Shard>) -> Runner<'static> {
    Runner { folder: Some(directory.path().into()), shard, ..Runner::default() }
}

/// Returns the squares of the units, and the units that were not cached.
fn run_squares(runner: &Runner, units: &[u64]) -> (Option<Vec<u64>>, Vec<u64>) {
    let computed = Mutex::new(Vec::new());
    let results = runner.run("squares", units, |unit| {
        computed.lock().unwrap().push(*unit);
        Ok(unit * unit)
    });
    let mut computed = computed.into_inner().unwrap();
    computed.sort();
    assert!(matches!(results, Ok(_) | Err(Error::AwaitingShards)));
    (results.ok(), computed)
}

#[test]
fn only_missing_units_are_computed() {
    let directory = TempDir::new().unwrap();
    let runner = create_runner(&directory, None);
    assert_eq!(run_squares(&runner, &[1, 2]), (Some(vec![1, 4]), vec![1, 2]));
    assert_eq!(run_squares(&runner, &[3, 2, 1]), (Some(vec![9, 4, 1]), vec![3]));
    assert_eq!(runner.run("cubes", &[2u64], |unit| Ok(unit.pow(3))).unwrap(), [8]);
}

#[test]
fn a_failed_unit_is_an_error_and_is_not_stored() {
    let directory = TempDir::new().unwrap();
    assert!(
        create_runner(&directory, None).run("squares", &[1u64], |_| Err::<u64, _>(Error::Cancelled)).is_err()
    );
    assert!(read_tree(directory.path()).is_empty());
}

#[test]
fn a_truncated_corrupted_or_misplaced_result_is_recomputed() {
    let [directory, other] = [(); 2].map(|()| TempDir::new().unwrap());
    run_squares(&create_runner(&other, None), &[301]);
    let runner = create_runner(&directory, None);
    run_squares(&runner, &[300]);
    let (name, original) = read_tree(directory.path()).pop_first().unwrap();
    let flipped =
        |index: usize| [&original[..index], &[original[index] ^ 1], &original[index + 1..]].concat();
    let offsets = || (0..original.len()).rev().step_by(7);
    let damaged = offsets().map(|length| original[..length].to_vec()).chain(offsets().map(flipped));
    for bytes in damaged.chain(read_tree(other.path()).into_values()) {
        fs::write(directory.path().join(&name), bytes).unwrap();
        assert_eq!(run_squares(&runner, &[300]), (Some(vec![90_000]), vec![300]));
        assert_eq!(fs::read(directory.path().join(&name)).unwrap(), original);
    }
}

#[test]
fn shards_partition_the_units_evenly() {
    let directory = TempDir::new().unwrap();
    let units: Vec<_> = (0..10).collect();
    let mut all = Vec::new();
    for index in 0..3 {
        let (results, computed) = run_squares(&create_runner(&directory, Shard::new(index, 3).ok()), &units);
        assert!((3..=4).contains(&computed.len()));
        assert_eq!(results.is_some(), index == 2, "only the last finds every result");
        all.extend(computed);
    }
    all.sort();
    assert_eq!(all, units);
    assert!(["3/3", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
}

/// Files written by earlier builds must stay readable: a change here needs a new format number.
#[test]
fn format_1_matches_the_pinned_file() {
    #[derive(Serialize)]
    struct PinnedUnit {
        rank: usize,
        shape: f64,
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct PinnedResult {
        energies: Vec<f64>,
        note: Option<String>,
    }
    let fit = || PinnedResult { energies: vec![0.1, f64::INFINITY], note: Some("φ".into()) };
    let units = [PinnedUnit { rank: 3, shape: 0.25 }];
    let name = concat!("units/", env!("CARGO_PKG_VERSION"), "/pinned/eb21ee28bd0e526519a49f1a0a1e8a22.unit");
    let fixture = include_bytes!("format-1.unit");

    let directory = TempDir::new().unwrap();
    create_runner(&directory, None).run("pinned", &units, |_| Ok(fit())).unwrap();
    assert_eq!(read_tree(directory.path()), [(name.into(), fixture.to_vec())].into());
    let stored = create_runner(&directory, None)
        .run::<_, PinnedResult>("pinned", &units, |_| unreachable!("it is stored"));
    assert_eq!(stored.unwrap(), [fit()]);
}
