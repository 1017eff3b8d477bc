//! Which cells of a matrix were observed, and which are missing.

/// A set of cells as a CSR sparsity pattern, with sorted columns and no duplicates.
#[derive(Clone, Debug, PartialEq, Eq)]
struct CellPattern {
    row_starts: Vec<usize>,
    columns: Vec<u32>,
}

/// Which cells were observed. It lists the missing ones or the observed ones, so that a sparse matrix
/// stays sparse either way. The matrix that goes with it holds zero in every missing cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    shape: (usize, usize),
    listed: CellPattern,
    lists_observed: bool,
}

impl Mask {
    /// Lists the `(row, column)` pairs of `cells`, as the observed cells if `lists_observed` and otherwise as the
    /// missing ones. Duplicates and cells outside `shape` are dropped.
    fn new(shape: (usize, usize), mut cells: Vec<(u32, u32)>, lists_observed: bool) -> Self {
        cells.retain(|&(row, column)| (row as usize) < shape.0 && (column as usize) < shape.1);
        cells.sort_unstable();
        cells.dedup();
        let mut row_starts = vec![0; shape.0 + 1];
        cells.iter().for_each(|&(row, _)| row_starts[row as usize + 1] += 1);
        (0..shape.0).for_each(|row| row_starts[row + 1] += row_starts[row]);
        let columns = cells.into_iter().map(|(_, column)| column).collect();
        Self { shape, listed: CellPattern { row_starts, columns }, lists_observed }
    }

    /// A mask in which only the `(row, column)` cells of `missing` are missing. Cells outside `shape` are ignored.
    pub fn from_missing(shape: (usize, usize), missing: Vec<(u32, u32)>) -> Self {
        Self::new(shape, missing, false)
    }

    /// A mask in which only the `(row, column)` cells of `observed` are observed. Cells outside `shape` are ignored.
    pub fn from_observed(shape: (usize, usize), observed: Vec<(u32, u32)>) -> Self {
        Self::new(shape, observed, true)
    }

    /// Whether the listed cells are the observed ones, and not the missing ones.
    pub fn lists_observed(&self) -> bool {
        self.lists_observed
    }

    /// The listed columns of `row`, in increasing order.
    pub(crate) fn get_listed_columns(&self, row: usize) -> &[u32] {
        &self.listed.columns[self.listed.row_starts[row]..self.listed.row_starts[row + 1]]
    }

    /// Iterates over the listed cells in row-major order.
    pub fn iter_listed_cells(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.shape.0)
            .flat_map(|row| self.get_listed_columns(row).iter().map(move |&column| (row as u32, column)))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The mask of the cells that both masks observe. They should have the same shape.
    pub fn intersect(&self, other: &Self) -> Self {
        match (self.lists_observed, other.lists_observed) {
            (true, _) => self.map_cells(self.shape, |row, column| {
                other.is_observed(row as usize, column as usize).then_some((row, column))
            }),
            (false, true) => other.intersect(self),
            (false, false) => Self::from_missing(
                self.shape,
                self.iter_listed_cells().chain(other.iter_listed_cells()).collect(),
            ),
        }
    }

    /// The `(row, column)` of the first missing cell in row-major order; `None` if no cell is missing.
    pub fn find_first_missing(&self) -> Option<(usize, usize)> {
        let complete_row_length = if self.lists_observed { self.shape.1 } else { 0 };
        let row = (0..self.shape.0).find(|row| self.get_listed_columns(*row).len() != complete_row_length)?;
        Some((row, (0..self.shape.1).find(|column| !self.is_observed(row, *column))?))
    }

    /// Whether a cell was observed; false outside the matrix.
    pub fn is_observed(&self, row: usize, column: usize) -> bool {
        row < self.shape.0
            && column < self.shape.1
            && self.get_listed_columns(row).binary_search(&(column as u32)).is_ok() == self.lists_observed
    }

    /// The number of missing cells.
    pub fn missing(&self) -> usize {
        let listed_count = self.listed.columns.len();
        if self.lists_observed { self.shape.0 * self.shape.1 - listed_count } else { listed_count }
    }

    /// Moves each listed cell to `map_cell(row, column)` in a matrix of `shape`, or drops it on `None`.
    pub fn map_cells(
        &self,
        shape: (usize, usize),
        map_cell: impl Fn(u32, u32) -> Option<(u32, u32)>,
    ) -> Self {
        Self::new(
            shape,
            self.iter_listed_cells().filter_map(|(row, column)| map_cell(row, column)).collect(),
            self.lists_observed,
        )
    }

    /// The mask of the transposed matrix.
    pub fn transpose(&self) -> Self {
        self.map_cells((self.shape.1, self.shape.0), |row, column| Some((column, row)))
    }
}
