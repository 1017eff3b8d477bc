//! Partitions the units of a sweep among processes.

use crate::{Error, Result};
use nmf_core::require;
use std::fmt;
use std::str::FromStr;

/// One of `count` disjoint subsets of a sweep, written `INDEX/COUNT` with the index counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Fails unless `index < count`.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        require!(index < count, Data, "shard index {index} must be less than shard count {count}");
        Ok(Self { index, count })
    }

    /// Whether this shard computes the unit. Assignment is round-robin, which spreads runs of expensive units.
    pub fn owns(self, unit_index: usize) -> bool {
        unit_index % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.ok_or_else(|| {
            Error::data(format!("invalid shard `{text}`: expected INDEX/COUNT, such as 0/4"))
        })?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
