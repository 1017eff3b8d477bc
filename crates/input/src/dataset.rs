//! A validated matrix with its labels, and the checks and statistics of its entries.

use crate::Labels;
use crate::entries::is_count;
use nmf_core::{Error, Result, require};
use nmf_numeric::mask::Mask;
use nmf_numeric::matrix::{Matrix, StoredRow};
use nmf_numeric::observed::ObservedMatrix;
use std::ops::Deref;

/// A non-negative matrix with its labels and its missing cells.
///
/// Every constructor validates the entries. The fields of its [`DatasetContents`] and of its [`ObservedMatrix`]
/// are readable through `Deref`, as in `dataset.rows` and `dataset.matrix`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset(pub(super) DatasetContents);

impl Deref for Dataset {
    type Target = DatasetContents;

    fn deref(&self) -> &DatasetContents {
        &self.0
    }
}

/// The read-only fields of a [`Dataset`].
#[derive(Clone, Debug, PartialEq)]
pub struct DatasetContents {
    pub(crate) observed: ObservedMatrix,
    /// The labels of the rows.
    pub rows: Labels,
    /// The labels of the columns.
    pub cols: Labels,
    /// Short notes on how the input was interpreted.
    pub reading: Vec<String>,
    /// Those of the notes that report excluded data.
    pub(crate) exclusion_notes: Vec<String>,
    /// Describes the first entry of a repeat that is not a count, as the sum may hide it.
    pub(crate) summed_non_count: Option<String>,
}

impl Deref for DatasetContents {
    type Target = ObservedMatrix;

    fn deref(&self) -> &ObservedMatrix {
        &self.observed
    }
}

/// The numbers of all-zero rows, of all-zero columns and of non-zero entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ZeroCounts {
    /// Rows with no entry above zero.
    pub rows: usize,
    /// Columns with no entry above zero.
    pub cols: usize,
    /// Entries above zero.
    pub nonzero_count: usize,
}

/// The column of the stored entry at `offset`, given the `columns` of a [`StoredRow`].
fn get_column(columns: Option<&[u32]>, offset: usize) -> usize {
    columns.map_or(offset, |columns| columns[offset] as usize)
}

impl Dataset {
    /// The number of missing cells.
    pub fn missing(&self) -> usize {
        self.mask.as_ref().map_or(0, Mask::missing)
    }

    /// Returns an error if any cell is missing. `operation` names what needs a complete matrix.
    pub fn require_complete(&self, operation: &str) -> Result<()> {
        let Some((row, col)) = self.mask.as_ref().and_then(Mask::find_first_missing) else { return Ok(()) };
        let row = self.rows.format_position(row);
        let col = self.cols.format_position(col);
        let count = self.missing();
        Err(Error::data(format!(
            "{operation} cannot mask missing cells, and the matrix has {count}; the first is in row {row}, column {col}"
        )))
    }

    /// Calls `visit(row, column, value)` on each non-zero entry, as [`Matrix::for_each_nonzero`] does.
    pub fn for_each_nonzero(&self, visit: impl FnMut(usize, usize, f64)) {
        self.matrix.for_each_nonzero(visit);
    }

    /// Counts the all-zero rows and columns, and the non-zero entries.
    pub fn zeros(&self) -> ZeroCounts {
        let mut counts = ZeroCounts { cols: self.matrix.shape().1, ..ZeroCounts::default() };
        let mut has_nonzero = vec![false; counts.cols];
        for StoredRow { values, columns } in self.matrix.iter_stored_rows() {
            let nonzero_count = values.iter().filter(|value| **value != 0.0).count();
            counts.nonzero_count += nonzero_count;
            counts.rows += usize::from(nonzero_count == 0);
            // In most matrices, every column has a non-zero entry within a few rows.
            if counts.cols == 0 {
                continue;
            }
            for (offset, value) in values.iter().enumerate() {
                let flag = &mut has_nonzero[get_column(columns, offset)];
                counts.cols -= usize::from((*value != 0.0) & !*flag);
                *flag |= *value != 0.0;
            }
        }
        counts
    }

    /// Describes the position and value of the first entry that is not a count (an integer from 0 to 2⁵³); `None` if
    /// all are counts. For a sum of repeats, the entries of each repeat are reported first.
    pub fn first_non_count(&self) -> Option<String> {
        let are_counts = |values: &[f64]| values.iter().fold(true, |all, value| all & is_count(*value));
        self.summed_non_count.clone().or_else(|| {
            let (row, StoredRow { values, columns }) =
                self.matrix.iter_stored_rows().enumerate().find(|(_, stored)| !are_counts(&stored.values))?;
            let offset = values.iter().position(|value| !is_count(*value))?;
            let row = self.rows.format_position(row);
            let col = self.cols.format_position(get_column(columns, offset));
            Some(format!("row {row}, column {col} holds {:?}", values[offset]))
        })
    }

    /// Checks the data for a count likelihood: rejects an entry that is not a count, and an all-zero matrix.
    pub fn require_counts(&self) -> Result<()> {
        match self.first_non_count() {
            Some(entry) => Err(Error::data(format!(
                "{entry}, which is not a count (an integer up to 2^53); \
                 ⟦method hals⟧ and `markov` take any non-negative numbers"
            ))),
            None => self.require_nonzero(),
        }
    }

    /// Rejects an all-zero matrix, and one whose total overflows.
    pub fn require_nonzero(&self) -> Result<()> {
        let total = self.matrix.total();
        require!(total > 0.0, Data, "every entry is zero, so there is nothing to factorise");
        require!(total.is_finite(), Data, "the entries add up to more than a float can hold");
        Ok(())
    }

    /// The first 32 hex digits of a BLAKE3 hash of the shape, storage, entries, missing cells and `n`. Labels do not
    /// affect it.
    pub fn hash(&self) -> String {
        const BLOCK_BYTES: usize = 1 << 16;
        let (rows, cols) = self.matrix.shape();
        let sparse = matches!(self.matrix, Matrix::Sparse(_));
        let mut hasher = blake3::Hasher::new();
        let mut block = format!("{rows} {cols} {} {sparse};", self.n).into_bytes();
        for StoredRow { values, columns } in self.matrix.iter_stored_rows() {
            block.extend((values.len() as u32).to_le_bytes());
            block.extend(columns.unwrap_or_default().iter().flat_map(|col| col.to_le_bytes()));
            block.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            // Only complete blocks are hashed, as BLAKE3 is fastest on aligned runs of chunks.
            let aligned_length = block.len() / BLOCK_BYTES * BLOCK_BYTES;
            if aligned_length > 0 {
                hasher.update(block.drain(..aligned_length).as_slice());
            }
        }
        if let Some(mask) = &self.mask {
            block.extend(format!(";mask {};", mask.lists_observed()).bytes());
            block.extend(
                mask.iter_listed_cells().flat_map(|(row, col)| [row, col]).flat_map(u32::to_le_bytes),
            );
        }
        hasher.update(&block).finalize().to_hex()[..32].into()
    }

    /// Swaps the rows and columns, with their labels, and adds a note to `reading`.
    pub(crate) fn transpose(self) -> Self {
        let mut contents = self.0;
        contents.observed = contents.observed.transpose();
        std::mem::swap(&mut contents.rows, &mut contents.cols);
        contents.reading.push("transposed".into());
        Self(contents)
    }
}
