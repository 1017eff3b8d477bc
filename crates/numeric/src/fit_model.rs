//! The model that every fitting method takes: borrowed data, fixed components and, for counts, a prior.

use super::mask::Mask;
use super::matrix::Matrix;
use super::prior::Prior;
use ndarray::ArrayView2;

/// A view of an [`ObservedMatrix`](crate::observed::ObservedMatrix) whose observed cells have mean n·UV,
/// with the fixed columns of U. Its parts are borrowed separately, so cross-validation can substitute a mask.
#[derive(Clone, Copy)]
pub struct FitModel<'a> {
    /// The data: finite and non-negative, and zero in each missing cell.
    pub matrix: &'a Matrix,
    /// Which cells were observed; `None` if all were.
    pub mask: Option<&'a Mask>,
    /// The number of matrices that were summed.
    pub n: f64,
    /// The leading columns of U, which are not updated.
    pub fixed_u: Option<ArrayView2<'a, f64>>,
}

/// The model of the Bayesian methods: count data with gamma priors on the factors.
#[derive(Clone, Copy)]
pub struct CountModel<'a> {
    /// The counts and the fixed components.
    pub data: FitModel<'a>,
    /// The priors of U and V.
    pub prior: Prior,
    /// The multiplier of the prior mean for each row of U, and for each column of V.
    pub scales: [Option<&'a [f64]>; 2],
}

impl CountModel<'_> {
    /// Whether this is the papers' model: no missing cells, no fixed components and one prior for each factor.
    pub fn is_homogeneous(&self) -> bool {
        self.data.mask.is_none() && self.data.fixed_u.is_none() && self.scales.iter().all(Option::is_none)
    }

    /// The gamma prior's rate for each row of U (`factor_index` 0) or each column of V (`factor_index` 1).
    pub(crate) fn iter_prior_rates(&self, factor_index: usize) -> impl Iterator<Item = f64> {
        let rate = self.prior.for_axis(factor_index).rate;
        let length = <[usize; 2]>::from(self.data.matrix.shape())[factor_index];
        (0..length).map(move |index| rate / self.scales[factor_index].map_or(1.0, |scales| scales[index]))
    }
}

/// One cell of [`SparseEntries`].
#[derive(Clone, Copy)]
pub(crate) struct SparseEntry {
    pub count: f64,
    pub col: u32,
    pub is_observed: bool,
}

/// The cells over which a likelihood is summed, in CSR order.
pub struct SparseEntries {
    row_starts: Vec<usize>,
    entries: Vec<SparseEntry>,
    /// If false, every cell that is not listed is an observed zero.
    pub has_every_observed_cell: bool,
}

impl SparseEntries {
    /// Iterates over the listed cells of each matrix row.
    pub(crate) fn iter_rows(&self) -> impl Iterator<Item = &[SparseEntry]> {
        self.row_starts.windows(2).map(|span| &self.entries[span[0]..span[1]])
    }

    /// The number of listed cells, missing ones included.
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }
}

impl<'a> FitModel<'a> {
    /// The model of one complete matrix, with no fixed components.
    pub fn from_matrix(matrix: &'a Matrix) -> Self {
        Self { matrix, mask: None, n: 1.0, fixed_u: None }
    }

    /// The number of fixed columns of U.
    pub fn count_fixed_components(&self) -> usize {
        self.fixed_u.map_or(0, |fixed| fixed.ncols())
    }

    /// The number of cells that are not missing, zeros included.
    pub fn count_observed_cells(&self) -> usize {
        let (rows, cols) = self.matrix.shape();
        rows * cols - self.mask.map_or(0, Mask::missing)
    }

    /// Lists the non-zero cells and the missing ones. With `includes_zeros`, or with a mask that lists the
    /// observed cells, it lists all observed cells instead.
    pub(crate) fn collect_entries(&self, includes_zeros: bool) -> SparseEntries {
        let (rows, cols) = self.matrix.shape();
        let lists_observed = self.mask.is_some_and(Mask::lists_observed);
        let mut row_starts = vec![0];
        let mut entries = Vec::new();
        for row in 0..rows {
            let listed = self.mask.map_or(&[][..], |mask| mask.get_listed_columns(row));
            let observed_entry = |col: u32, count: f64| SparseEntry { count, col, is_observed: true };
            let value = |col: u32| self.matrix.get(row, col as usize);
            let observed_columns = (0..cols as u32).filter(|col| listed.binary_search(col).is_err());
            match self.matrix {
                _ if lists_observed => {
                    entries.extend(listed.iter().map(|&col| observed_entry(col, value(col))))
                }
                Matrix::Sparse(values) if !includes_zeros => {
                    let stored = values.outer_view(row).expect("the row exists");
                    entries.extend(stored.iter().map(|(col, &count)| observed_entry(col as u32, count)));
                }
                _ => entries.extend(
                    observed_columns
                        .map(|col| observed_entry(col, value(col)))
                        .filter(|entry| includes_zeros || entry.count > 0.0),
                ),
            }
            if !lists_observed && !includes_zeros {
                entries.extend(listed.iter().map(|&col| SparseEntry { count: 0.0, col, is_observed: false }));
            }
            row_starts.push(entries.len());
        }
        SparseEntries { row_starts, entries, has_every_observed_cell: includes_zeros || lists_observed }
    }
}
