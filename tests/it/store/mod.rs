//! Sweeps resume after interruption, and shard, without losing or repeating work.

mod commands;
mod runner;
mod slurm;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Reads every file under `directory`, keyed by its relative path.
fn read_tree(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut pending = vec![directory.to_owned()];
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) if path == directory => {}
            Err(_) => {
                drop(files.insert(path.strip_prefix(directory).unwrap().into(), fs::read(&path).unwrap()))
            }
        }
    }
    files
}
