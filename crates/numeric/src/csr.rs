//! Construction and in-place filtering of compressed sparse row (CSR) matrices.

use ndarray::Axis;
use nmf_core::{Error, Result, require};

/// A CSR matrix, with sorted column indices and no duplicate entries.
pub type Csr = sprs::CsMatI<f64, u32, usize>;

/// Collects the arrays of a CSR matrix. Until [`build`](Self::build), a row may be unsorted and hold duplicates.
pub struct CsrBuilder {
    column_count: usize,
    row_starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

fn build_bounds_error((rows, cols): (usize, usize)) -> Error {
    Error::data(format!("a sparse entry lies outside the {rows} × {cols} matrix"))
}

impl CsrBuilder {
    /// Starts a matrix with no rows.
    pub fn new(column_count: usize) -> Self {
        Self { column_count, row_starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    /// Groups triplets `(row, column, value)` by row with a counting sort, in linear time.
    /// sprs's own conversion sorts all entries by comparison.
    pub fn from_triplets(
        shape: (usize, usize),
        triplets: impl Iterator<Item = (u32, u32, f64)> + Clone,
    ) -> Result<Self> {
        require!(shape.0 <= u32::MAX as usize, TooLarge, "{} rows exceed the range of an index", shape.0);
        // Slot `row + 2` counts the row; the last slot counts the rows outside the matrix.
        let mut offsets = vec![0; shape.0 + 3];
        triplets.clone().for_each(|(row, ..)| offsets[(row as usize).min(shape.0) + 2] += 1);
        if offsets.pop() != Some(0) {
            return Err(build_bounds_error(shape));
        }
        (1..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
        let entry_count = offsets.pop().unwrap_or(0);

        let mut builder = Self::new(shape.1);
        builder.try_reserve(entry_count)?;
        builder.columns.resize(entry_count, 0);
        builder.values.resize(entry_count, 0.0);
        // Slot `row + 1` advances from the row's start to its end, which is the start of the next row.
        triplets.for_each(|(row, column, value)| {
            let offset = &mut offsets[row as usize + 1];
            builder.columns[*offset] = column;
            builder.values[*offset] = value;
            *offset += 1;
        });
        Ok(Self { row_starts: offsets, ..builder })
    }

    /// Takes SciPy's three arrays, in CSR order (without copying them) or else in CSC order.
    pub fn from_compressed(
        shape: (usize, usize),
        is_csr: bool,
        indptr: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self> {
        let outer_length = if is_csr { shape.0 } else { shape.1 };
        require!(
            indptr.len().checked_sub(1) == Some(outer_length)
                && indptr.is_sorted()
                && indptr[0] == 0
                && indptr[outer_length] == values.len()
                && indices.len() == values.len(),
            Data,
            "invalid sparse matrix: `indptr`, `indices` and `data` do not fit each other and the shape {shape:?}"
        );
        if is_csr {
            return Ok(Self { column_count: shape.1, row_starts: indptr, columns: indices, values });
        }
        let (rows, values) = (&indices[..], &values[..]);
        let triplets = indptr.array_windows().enumerate().flat_map(|(column, &[start, end])| {
            (start..end).map(move |offset| (rows[offset], column as u32, values[offset]))
        });
        Self::from_triplets(shape, triplets)
    }

    /// The number of entries so far.
    pub fn count_entries(&self) -> usize {
        self.values.len()
    }

    /// Reserves memory for `additional` entries, and returns an error if the allocation fails.
    pub fn try_reserve(&mut self, additional: usize) -> Result<()> {
        require!(
            self.columns.try_reserve(additional).is_ok() && self.values.try_reserve(additional).is_ok(),
            TooLarge,
            "there is not enough memory for {} entries",
            self.values.len().saturating_add(additional)
        );
        Ok(())
    }

    /// Appends a row of `(column, value)` entries.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) {
        for (column, value) in entries {
            self.columns.push(column);
            self.values.push(value);
        }
        self.row_starts.push(self.values.len());
    }

    /// Sorts each row by column, and sums duplicate entries in the order in which they were given.
    fn sum_duplicates(&mut self) {
        let Self { row_starts, columns, values, .. } = self;
        let mut row_entries = Vec::new();
        let mut start = 0;
        let mut kept_count = 0;
        for end in &mut row_starts[1..] {
            if kept_count == start && columns[start..*end].is_sorted_by(|left, right| left < right) {
                kept_count = *end;
            } else {
                row_entries.clear();
                row_entries.extend((start..*end).map(|offset| (columns[offset], values[offset])));
                row_entries.sort_by_key(|(column, _)| *column);
                for duplicates in row_entries.chunk_by(|left, right| left.0 == right.0) {
                    columns[kept_count] = duplicates[0].0;
                    values[kept_count] = duplicates.iter().map(|(_, value)| value).sum();
                    kept_count += 1;
                }
            }
            start = std::mem::replace(end, kept_count);
        }
        columns.truncate(kept_count);
        values.truncate(kept_count);
    }

    /// Returns the matrix, with sorted rows and duplicates summed. Rejects a column index out of range.
    pub fn build(mut self) -> Result<Csr> {
        let shape = (self.row_starts.len() - 1, self.column_count);
        match Csr::try_new(shape, self.row_starts, self.columns, self.values) {
            Ok(matrix) => return Ok(matrix),
            Err(parts) => (self.row_starts, self.columns, self.values, _) = parts,
        }
        self.sum_duplicates();
        Csr::try_new(shape, self.row_starts, self.columns, self.values).map_err(|_| build_bounds_error(shape))
    }
}

/// Moves `(row_starts, columns, values)` out of `matrix`, in CSR order, and leaves it 0 × 0.
fn take_arrays(matrix: &mut Csr) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    std::mem::replace(matrix, Csr::zero((0, 0))).into_csr().into_raw_storage()
}

/// Keeps, in place, the stored entries for which `is_kept(row, column, value)` holds.
pub fn retain_entries(matrix: &mut Csr, is_kept: impl Fn(usize, usize, f64) -> bool) {
    let shape = matrix.shape();
    let (mut row_starts, mut columns, mut values) = take_arrays(matrix);
    let mut start = std::mem::take(&mut row_starts[0]);
    let mut kept_count = 0;
    for (row, end) in row_starts[1..].iter_mut().enumerate() {
        for offset in start..*end {
            // Always copying avoids an unpredictable branch.
            columns[kept_count] = columns[offset];
            values[kept_count] = values[offset];
            kept_count += usize::from(is_kept(row, columns[offset] as usize, values[offset]));
        }
        start = std::mem::replace(end, kept_count);
    }
    columns.truncate(kept_count);
    values.truncate(kept_count);
    *matrix = Csr::new(shape, row_starts, columns, values);
}

/// Keeps, in place, the rows or columns that `is_kept` marks. It has one flag for each index along `axis`.
pub(crate) fn retain_along_axis(matrix: &mut Csr, axis: Axis, is_kept: &[bool]) {
    retain_entries(matrix, |row, column, _| is_kept[[row, column][axis.0]]);
    let mut shape = <[usize; 2]>::from(matrix.shape());
    shape[axis.0] = is_kept.iter().filter(|is_kept| **is_kept).count();
    let (mut row_starts, mut columns, values) = take_arrays(matrix);
    if axis == Axis(0) {
        let mut flags = is_kept.iter();
        row_starts.retain(|_| flags.next() != Some(&false));
    } else {
        let count_before =
            |count: &mut u32, is_kept: &bool| Some(std::mem::replace(count, *count + u32::from(*is_kept)));
        let new_indices: Vec<_> = is_kept.iter().scan(0, count_before).collect();
        columns.iter_mut().for_each(|column| *column = new_indices[*column as usize]);
    }
    *matrix = Csr::new(shape.into(), row_starts, columns, values);
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    fn build_from_triplets(triplets: &[(u32, u32, f64)]) -> Result<Csr> {
        CsrBuilder::from_triplets((3, 2), triplets.iter().copied())?.build()
    }

    #[test]
    fn triplets_are_sorted_and_duplicates_are_summed() {
        let matrix = build_from_triplets(&[(2, 1, 1.0), (0, 1, 2.0), (2, 0, 3.0), (0, 1, 4.0)]).unwrap();
        assert_eq!(matrix.to_dense(), array![[0.0, 6.0], [0.0, 0.0], [3.0, 1.0]]);
        assert_eq!(matrix.nnz(), 3);
    }

    #[test]
    fn an_index_out_of_range_is_an_error() {
        for triplet in [(3, 0, 1.0), (u32::MAX, 0, 1.0), (0, 2, 1.0)] {
            assert!(build_from_triplets(&[triplet]).unwrap_err().to_string().contains("outside the 3 × 2"));
        }
    }
}
