//! Exact analysis of a pair of true factors: the zeros, proportional vectors, rank and uniqueness on which λ depends.

use super::{cones, modular};
use ndarray::{ArrayView2, Axis};
use nmf_core::{Error, Result, require, require_parameter};
use nmf_exact::model::Sizes;
use nmf_exact::number::Number;
use nmf_exact::rational::Rational;
use num_traits::{Signed, Zero};
use std::collections::BTreeMap;

/// The maximum number of steps for finding the zero cells. Rows with the same zero pattern count once, and so do
/// columns.
const MAX_PATTERN_STEPS: f64 = 1e10;

/// The class of a truth: the first variant that applies to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum TruthKind {
    /// Every rate is zero.
    Zero,
    /// Some rates are zero.
    #[strum(serialize = "zero cells")]
    ZeroCells,
    /// The rates are positive, but an entry of U0 or V0 is zero.
    #[strum(serialize = "zeros in the factors")]
    ZerosInFactors,
    /// The linear rank of U0V0 is below H0.
    #[strum(serialize = "lower linear rank")]
    Deficient,
    /// H0 ≥ 2, and two rows or two columns of U0V0 are proportional.
    #[strum(serialize = "proportional rows or columns")]
    Proportional,
    /// Some other H0 × H0 minor of U0V0 is zero.
    #[strum(serialize = "a zero minor")]
    ZeroMinor,
    /// None of the above was found. That does not show that the generic values hold for the truth.
    Generic,
}

impl TruthKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Counts that describe the vectors of one factor: the rows of U0 or the columns of V0, restricted to the active
/// components.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FactorPattern {
    /// The number of zero vectors. The other counts exclude them.
    pub zero_vector_count: usize,
    pub nonzero_vector_count: usize,
    /// The number of vectors whose row or column of the product has a zero cell.
    pub zero_cell_vector_count: usize,
    pub positive_entry_count: usize,
    /// The number of zero entries whose perturbation changes a zero cell at first order.
    pub forced_zero_count: usize,
    /// The number of other zero entries.
    pub loose_zero_count: usize,
    /// The indices of each class of proportional vectors.
    pub groups: Vec<Vec<usize>>,
}

/// At rank 2, the numbers of rows of U and of columns of V that limit one of the two shears: those with the most
/// extreme direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ShearEndpoint {
    pub rows: usize,
    pub cols: usize,
    /// Whether those rows and columns intersect in zero cells, so that no shear is possible.
    pub is_pinned: bool,
}

/// The properties of one truth U0V0 that determine λ. It is the input of
/// [`Coefficients::for_truth`](super::Coefficients::for_truth).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TruthStructure {
    component_count: usize,
    /// The number of components that are not zero.
    pub(super) active_count: usize,
    pub(super) linear_rank: usize,
    pub(super) patterns: [FactorPattern; 2],
    /// Whether some `active_count` distinct rows or columns are linearly dependent; `None` if there are too many
    /// subsets to check.
    has_zero_minor: Option<bool>,
    /// Whether the factors were drawn from a continuous distribution, so that they are generic with probability 1.
    pub(super) is_random_draw: bool,
    /// Whether the matrix without its zero rows and columns is known to have positive factors with `active_count`
    /// components.
    pub(super) has_positive_factorisation: bool,
    /// Whether the factors are known to be unique up to order and scale, and infinitesimally rigid.
    pub(super) is_unique: bool,
    pub(super) shear_endpoints: Option<[ShearEndpoint; 2]>,
}

impl TruthStructure {
    /// Analyses the true factors: `u` is M × H0, and `v` is H0 × N. Rejects different inner dimensions, M = 0 or N = 0,
    /// a negative entry, and too many distinct zero patterns to compare.
    pub fn from_factors(u: ArrayView2<Rational>, v: ArrayView2<Rational>) -> Result<Self> {
        require_parameter!(
            u.ncols() == v.nrows(),
            "u0",
            "has {} columns and ⟦v0⟧ has {} rows: both must be the true rank",
            u.ncols(),
            v.nrows()
        );
        require_parameter!(u.nrows() >= 1, "u0", "has 0 rows: it must have at least 1");
        require_parameter!(v.ncols() >= 1, "v0", "has 0 columns: it must have at least 1");
        require_non_negative("u0", u)?;
        require_non_negative("v0", v)?;
        let factors = [u.view(), v.t()];
        let is_active = |&k: &usize| factors.iter().all(|factor| !factor.column(k).iter().all(Zero::is_zero));
        let active: Vec<_> = (0..u.ncols()).filter(is_active).collect();
        let [(rows, row_pattern), (cols, col_pattern)] =
            factors.map(|factor| group_by_direction(factor.select(Axis(1), &active).view()));
        let vectors = [&rows[..], &cols[..]];
        let mut patterns = [row_pattern, col_pattern];
        let rank = active.len();
        count_zeros(vectors, &mut patterns, rank)?;

        let modular = vectors.map(|factor| {
            factor.iter().map(|vector| modular::reduce_modulo_prime(vector)).collect::<Vec<_>>()
        });
        let linear_rank = modular::compute_product_rank(&modular[0], &modular[1]);
        let has_full_rank = rank >= 1 && linear_rank == rank;
        // At rank 2, a shear makes positive each zero entry that does not belong to a zero cell.
        let has_positive_factorisation =
            patterns[0].zero_cell_vector_count == 0 && (rank <= 2 || cones::can_fill_zeros(vectors, rank));
        Ok(Self {
            component_count: if rank == 0 { 0 } else { u.ncols() },
            active_count: rank,
            linear_rank,
            has_zero_minor: if has_full_rank && rank > 2 {
                find_zero_minor(&modular, rank)
            } else {
                Some(false)
            },
            is_random_draw: false,
            has_positive_factorisation,
            is_unique: has_full_rank && !has_positive_factorisation && cones::is_unique(vectors, rank),
            shear_endpoints: (has_full_rank && rank == 2).then(|| find_shear_endpoints(vectors, &patterns)),
            patterns,
        })
    }

    /// Records that the factors were drawn from a continuous distribution, so that bounds for generic truths apply. The
    /// flag is set only if `kind` is `Generic`.
    pub fn into_random_draw(self) -> Self {
        Self { is_random_draw: self.kind() == TruthKind::Generic, ..self }
    }

    /// The sizes of a fit with `rank` components. H0 is the factors' inner dimension, or 0 if their product is zero.
    pub fn sizes(&self, rank: usize) -> Sizes {
        let [rows, cols] =
            self.patterns.each_ref().map(|factor| factor.zero_vector_count + factor.nonzero_vector_count);
        Sizes::new(rows, cols, rank, self.component_count)
    }

    /// Classifies the truth by its first non-generic property.
    pub fn kind(&self) -> TruthKind {
        let features = [
            (self.active_count == 0, TruthKind::Zero),
            (
                self.patterns
                    .iter()
                    .any(|factor| factor.zero_vector_count + factor.zero_cell_vector_count > 0),
                TruthKind::ZeroCells,
            ),
            (!self.has_positive_factors(), TruthKind::ZerosInFactors),
            (!self.has_full_rank(), TruthKind::Deficient),
            (self.has_proportional(), TruthKind::Proportional),
            (self.has_zero_minor == Some(true), TruthKind::ZeroMinor),
        ];
        features.into_iter().find(|feature| feature.0).map_or(TruthKind::Generic, |feature| feature.1)
    }

    /// The indices of each class of proportional rows of U0, without the zero rows.
    pub fn row_groups(&self) -> &[Vec<usize>] {
        &self.patterns[0].groups
    }

    /// The indices of each class of proportional columns of V0, without the zero columns.
    pub fn column_groups(&self) -> &[Vec<usize>] {
        &self.patterns[1].groups
    }

    /// Whether H0 ≥ 1 and no entry of U0 or V0 is zero, as the paper's section 3.1 assumes.
    pub fn has_positive_factors(&self) -> bool {
        self.active_count >= 1
            && self.patterns.iter().all(|factor| {
                factor.positive_entry_count
                    == (factor.zero_vector_count + factor.nonzero_vector_count) * self.component_count
            })
    }

    /// Whether U0V0 has linear rank H0.
    pub fn has_full_rank(&self) -> bool {
        self.linear_rank == self.component_count
    }

    /// Whether two rows or two columns are proportional, at rank 2 or more.
    fn has_proportional(&self) -> bool {
        self.active_count >= 2
            && self.patterns.iter().any(|factor| factor.groups.len() < factor.nonzero_vector_count)
    }

    /// Whether every minor of order `active_count`, outside the zero rows and columns, was verified to be non-zero.
    pub(super) fn has_nonzero_minors(&self) -> bool {
        self.linear_rank == self.active_count
            && !self.has_proportional()
            && self.has_zero_minor == Some(false)
    }

    /// Whether every rate outside the zero rows and columns is positive.
    pub(super) fn has_positive_product(&self) -> bool {
        self.patterns[0].zero_cell_vector_count == 0
    }
}

/// Returns a parameter error for `name` that gives the first negative entry of `factor`, if it has one.
fn require_non_negative(name: &str, factor: ArrayView2<Rational>) -> Result<()> {
    let Some(((row, column), entry)) = factor.indexed_iter().find(|(_, entry)| entry.is_negative()) else {
        return Ok(());
    };
    let requirement = format!("must not be negative, but row {}, column {} is {entry}", row + 1, column + 1);
    Err(Error::parameter(name, None, requirement))
}

/// Whether either factor has a zero minor of order `rank`; `None` if none was found but not all were checked.
fn find_zero_minor(factors: &[Vec<modular::ModularVector>; 2], rank: usize) -> Option<bool> {
    match factors.each_ref().map(|factor| modular::has_zero_minor(factor, rank)) {
        [Some(true), _] | [_, Some(true)] => Some(true),
        [in_u, in_v] => in_u.and(in_v),
    }
}

/// Groups the non-zero rows of `factor` by direction. Returns the directions, normalised to sum 1 and sorted, and a
/// pattern with the groups and vector counts.
fn group_by_direction(factor: ArrayView2<Rational>) -> (Vec<Vec<Number>>, FactorPattern) {
    let mut classes = BTreeMap::<Vec<Number>, Vec<usize>>::new();
    for (index, row) in factor.outer_iter().enumerate() {
        let sum: Number = row.iter().map(Number::from).sum();
        if !sum.is_zero() {
            classes
                .entry(row.iter().map(|entry| &Number::from(entry) / &sum).collect())
                .or_default()
                .push(index);
        }
    }
    let (directions, groups): (_, Vec<Vec<_>>) = classes.into_iter().unzip();
    let nonzero_vector_count = groups.iter().map(Vec::len).sum();
    (
        directions,
        FactorPattern {
            zero_vector_count: factor.nrows() - nonzero_vector_count,
            nonzero_vector_count,
            groups,
            ..FactorPattern::default()
        },
    )
}

/// Fills in the counts of positive entries, forced and loose zeros and vectors with a zero cell in `patterns`.
/// `vectors` has one direction per group. A cell is zero where the supports of its row and column are disjoint. Fails
/// above `MAX_PATTERN_STEPS`.
fn count_zeros(vectors: [&[Vec<Number>]; 2], patterns: &mut [FactorPattern; 2], rank: usize) -> Result<()> {
    let supports = [0, 1].map(|factor| {
        let mut counts = BTreeMap::<Vec<bool>, usize>::new();
        for (vector, group) in vectors[factor].iter().zip(&patterns[factor].groups) {
            *counts.entry(vector.iter().map(|entry| !entry.is_zero()).collect()).or_default() += group.len();
        }
        counts
    });
    require!(
        supports[0].len() as f64 * supports[1].len() as f64 * rank as f64 <= MAX_PATTERN_STEPS,
        TooLarge,
        "⟦u0⟧ and ⟦v0⟧ have {} and {} distinct zero patterns: their product times the true rank {rank} must be at most {MAX_PATTERN_STEPS:e}",
        supports[0].len(),
        supports[1].len()
    );
    for (index, factor) in patterns.iter_mut().enumerate() {
        for (support, count) in &supports[index] {
            let mut forced = vec![false; rank];
            for other in
                supports[1 - index].keys().filter(|other| !other.iter().zip(support).any(|(x, y)| x & y))
            {
                forced.iter_mut().zip(other).for_each(|(forced, used)| *forced |= used);
            }
            let [positive, forced] =
                [support, &forced].map(|flags| flags.iter().filter(|&&flag| flag).count());
            factor.zero_cell_vector_count += count * usize::from(forced > 0);
            factor.positive_entry_count += count * positive;
            factor.forced_zero_count += count * forced;
            factor.loose_zero_count += count * (rank - positive - forced);
        }
    }
    Ok(())
}

/// Finds the two endpoints at rank 2. Each pairs the rows with the smallest fraction of one component with the
/// columns with the smallest fraction of the other.
fn find_shear_endpoints(
    [rows, cols]: [&[Vec<Number>]; 2],
    patterns: &[FactorPattern; 2],
) -> [ShearEndpoint; 2] {
    [(0, 0, cols.len() - 1), (1, rows.len() - 1, 0)].map(|(k, row, col)| ShearEndpoint {
        rows: patterns[0].groups[row].len(),
        cols: patterns[1].groups[col].len(),
        is_pinned: rows[row][k].is_zero() && cols[col][1 - k].is_zero(),
    })
}
