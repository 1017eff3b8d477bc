//! Runs the units of a sweep in parallel, and caches each result on disk so that a sweep can resume or be sharded.

mod shard;
mod store;

pub use shard::Shard;

use crate::{Error, Progress, Result, Silent};
use nmf_core::require_parameter;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::PathBuf;
use store::UnitStore;

/// The execution context of a sweep: progress reporting, the result cache and sharding.
pub struct Runner<'a> {
    /// Receives each completed unit, and can cancel the run.
    pub progress: &'a dyn Progress,
    /// The output directory under which results are cached; `None` disables the cache.
    pub folder: Option<PathBuf>,
    /// The subset of the units to compute; all of them if `None`.
    pub shard: Option<Shard>,
}

impl Default for Runner<'_> {
    fn default() -> Self {
        Self { progress: &Silent, folder: None, shard: None }
    }
}

impl Runner<'_> {
    /// Returns the result of each unit, in order, from the cache or else from `compute`.
    ///
    /// The serialised unit is the cache key, so it must hold everything that its result depends on: settings, seed
    /// and a hash of the input. `kind` names the cache's subdirectory. A shard never waits for another: if their
    /// results are missing, it returns [`Error::AwaitingShards`].
    ///
    /// ```
    /// use nmf_verify::experiment::runner::Runner;
    /// let directory = tempfile::tempdir()?;
    /// let runner = Runner { folder: Some(directory.path().into()), ..Runner::default() };
    /// assert_eq!(runner.run("squares", &[2, 3], |unit| Ok(unit * unit))?, [4, 9]);
    /// assert_eq!(runner.run("squares", &[3], |_| Ok(0))?, [9]); // it is stored
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run<U, R>(
        &self,
        kind: &str,
        units: &[U],
        compute: impl Fn(&U) -> Result<R> + Sync,
    ) -> Result<Vec<R>>
    where
        U: Serialize + Sync,
        R: Serialize + DeserializeOwned + Send,
    {
        let (results, status) = self.run_until_stopped(kind, units, compute)?;
        status.map(|()| results.into_iter().flatten().collect())
    }

    /// Like [`Self::run`], but returns each unit's result, `None` if it is incomplete, and the error that stopped the
    /// run, if any. The outer error is a failure before any unit was computed.
    pub(crate) fn run_until_stopped<U, R>(
        &self,
        kind: &str,
        units: &[U],
        compute: impl Fn(&U) -> Result<R> + Sync,
    ) -> Result<(Vec<Option<R>>, Result<()>)>
    where
        U: Serialize + Sync,
        R: Serialize + DeserializeOwned + Send,
    {
        require_parameter!(
            self.shard.is_none() || self.folder.is_some(),
            "shard",
            "needs ⟦folder⟧, the directory that the shards share"
        );
        let store = self.folder.as_ref().map(|directory| UnitStore::new(directory, kind));
        let files = store.iter().flat_map(|store| units.iter().map(|unit| store.locate_unit(unit)));
        let files: Vec<_> = files.collect::<Result<_>>()?;
        let load_stored = |index: usize| files.get(index)?.load();
        let mut results: Vec<Option<R>> = (0..units.len()).into_par_iter().map(load_stored).collect();

        // The offset from the first key rotates the assignment, which balances many small calls across shards.
        let is_owned =
            |index: usize| self.shard.is_none_or(|shard| shard.owns(files[0].key_prefix as usize + index));
        let missing =
            results.iter_mut().enumerate().filter(|(index, result)| result.is_none() && is_owned(*index));
        let missing: Vec<_> = missing.collect();
        if !missing.is_empty() {
            store.iter().try_for_each(UnitStore::create_directory)?;
        }
        self.progress.plan(missing.len());
        // Units start in order, so a cancelled run has completed the first ones.
        let status = missing.into_iter().par_bridge().try_for_each(|(index, result_slot)| {
            self.progress.check_cancelled()?;
            let result = result_slot.insert(compute(&units[index])?);
            files.get(index).map_or(Ok(()), |file| file.save(result))?;
            self.progress.advance();
            Ok(())
        });
        let results = Vec::from_iter(
            results.into_iter().enumerate().map(|(index, result)| result.or_else(|| load_stored(index))),
        );
        let completeness =
            if results.iter().all(Option::is_some) { Ok(()) } else { Err(Error::AwaitingShards) };
        Ok((results, status.and(completeness)))
    }
}
