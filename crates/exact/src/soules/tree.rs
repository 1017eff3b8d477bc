//! Nested partitions of the states, from one block to singletons.

use nmf_core::{Error, Result, require};

/// The split of one block of states into two non-empty parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BlockSplit {
    pub first: Vec<usize>,
    pub second: Vec<usize>,
}

impl BlockSplit {
    /// The states of both parts.
    pub fn block(&self) -> impl Iterator<Item = usize> + Clone {
        self.first.iter().chain(&self.second).copied()
    }
}

/// A splitting tree, with the order of its splits. States are indexed from 0, by decreasing ratio.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    pub(super) splits: Vec<BlockSplit>,
}

impl Tree {
    /// Creates the tree in which step i splits the states `parts[i]` off their block. There is one more state than
    /// there are parts: `[[0, 1], [0], [2]]` is {0 1 | 2 3}, {0 | 1}, {2 | 3}. Fails unless each part is a non-empty
    /// proper subset of one block.
    pub fn new(parts: &[Vec<usize>]) -> Result<Self> {
        let mut blocks = vec![Vec::from_iter(0..=parts.len())];
        let mut splits = Vec::new();
        for (step, part) in (1..).zip(parts) {
            let block = blocks.iter_mut().find(|block| part.iter().all(|state| block.contains(state)));
            let block = block.ok_or_else(|| Error::data(format!("split {step} is not within one block")))?;
            let (first, second): (Vec<_>, Vec<_>) = block.iter().partition(|state| part.contains(state));
            require!(!first.is_empty() && !second.is_empty(), Data, "split {step} leaves one part empty");
            block.clone_from(&first);
            blocks.push(second.clone());
            splits.push(BlockSplit { first, second });
        }
        Ok(Self { splits })
    }

    /// Creates the balanced tree that halves every block, level by level.
    pub fn halving(state_count: usize) -> Self {
        let mut blocks = std::collections::VecDeque::from([Vec::from_iter(0..state_count)]);
        let mut splits = Vec::new();
        while let Some(mut first) = blocks.pop_front() {
            if first.len() > 1 {
                let second = first.split_off(first.len() / 2);
                blocks.extend([first.clone(), second.clone()]);
                splits.push(BlockSplit { first, second });
            }
        }
        Self { splits }
    }

    /// Creates the tree that splits off one state at a time.
    pub fn one_at_a_time(state_count: usize) -> Self {
        let split = |next| BlockSplit { first: vec![next - 1], second: (next..state_count).collect() };
        Self { splits: (1..state_count).map(split).collect() }
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.splits.len() + 1
    }
}
