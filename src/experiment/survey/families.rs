//! Random settings, whose truths are generic or special in a chosen way.

use crate::Result;
use crate::experiment::search::{RandomCase, draw_cases};
use crate::experiment::truth::{Truth, to_shortest_decimals};
use ndarray::{Array2, array};
use nmf_core::{require, require_parameter};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::rational::{Rational, integer, ratio};
use nmf_numeric::random::{Rng, create_rng};
use nmf_proof::coefficients::TruthKind;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use strum::VariantArray;

const MAX_SETTINGS: usize = 15_000;
/// H0(H0 − 1) at H0 = 3: the maximum number of zeros in a factor with no zero minor.
const MAX_FACTOR_ZEROS: usize = 6;

/// The distribution from which a survey draws a truth.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum TruthFamily {
    /// As [`Truth::random`].
    Generic,
    /// Each row of U0 is a multiple of one of the first H0.
    #[strum(to_string = "repeated rows")]
    RepeatedRows,
    /// The same for the columns of V0.
    #[strum(to_string = "repeated columns")]
    RepeatedColumns,
    /// The last row of U0 is a multiple of another, and so is the last column of V0 if there are more than H0.
    #[strum(to_string = "one repeat")]
    OneRepeat,
    /// H = H0 = 3 and the factors are positive, but another factorisation has up to six zeros in each factor.
    #[strum(to_string = "sparse factorisation")]
    SparseFactorisation,
    /// The factors have zeros, and their product has none.
    #[strum(to_string = "zeros in the factors")]
    ZerosInFactors,
    /// The product has zeros.
    #[strum(to_string = "zero cells")]
    ZeroCells,
    /// The last row is zero, and so is the last column if there are more than H0.
    #[strum(to_string = "zero border")]
    ZeroBorder,
    /// Every rate is zero.
    Zero,
}

impl TruthFamily {
    /// The generic family, and then the special ones.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The name in reports. It also labels the family's random stream.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the family has a truth for this case whose λ is not already given by a result for all truths.
    fn is_applicable_to(self, case: &RandomCase) -> bool {
        let Sizes { rows, cols, rank, true_rank } = case.sizes;
        match self {
            Self::SparseFactorisation => case.shape_tenths.iter().sum::<usize>() < 10,
            Self::Generic | Self::Zero => rank > 1 && rows.min(cols) > 1,
            Self::RepeatedRows | Self::OneRepeat => true_rank >= 2 && rows > true_rank,
            Self::RepeatedColumns => true_rank >= 2 && cols > true_rank,
            Self::ZerosInFactors | Self::ZeroCells => true_rank >= 2,
            Self::ZeroBorder => rows > true_rank,
        }
    }

    /// Returns `sizes`, except for `SparseFactorisation`, which gets H = H0 = 3 and at least min(6, `max_size`) rows
    /// and columns.
    fn adjust_sizes(self, sizes: Sizes, max_size: usize) -> Sizes {
        let min_size = max_size.min(MAX_FACTOR_ZEROS);
        match self {
            Self::SparseFactorisation => Sizes::new(sizes.rows.max(min_size), sizes.cols.max(min_size), 3, 3),
            _ => sizes,
        }
    }

    /// Draws a generic truth, and imposes the family's structure on it.
    fn draw_truth(self, sizes: Sizes, seed: u64) -> Result<Truth> {
        let generic = Truth::try_random(sizes, seed)?;
        let rank = sizes.true_rank;
        let (u, v) = generic.factors();
        // U and Vᵀ, so that both have a column per component.
        let mut factors = [u, v.t()].map(|factor| to_shortest_decimals(&factor.to_owned()));
        let rng = &mut create_rng(seed, self.name(), &[]);
        let factors_with_extra_rows = factors.iter_mut().filter(|factor| factor.nrows() > rank);
        match self {
            Self::Generic => return Ok(generic),
            Self::RepeatedRows | Self::RepeatedColumns => {
                let factor = &mut factors[usize::from(self == Self::RepeatedColumns)];
                (rank..factor.nrows()).for_each(|row| make_row_proportional(factor, row, rank, rng));
            }
            Self::OneRepeat => factors_with_extra_rows.for_each(|factor| {
                make_row_proportional(factor, factor.nrows() - 1, factor.nrows() - 1, rng)
            }),
            Self::SparseFactorisation => return draw_with_sparse_factorisation(sizes, rng),
            Self::ZerosInFactors => return draw_with_zeros(&factors, 0.25, TruthKind::ZerosInFactors, rng),
            Self::ZeroCells => return draw_with_zeros(&factors, 0.4, TruthKind::ZeroCells, rng),
            Self::ZeroBorder => factors_with_extra_rows.for_each(|factor| {
                factor.outer_iter_mut().rev().take(1).for_each(|mut last| last.fill(integer(0)))
            }),
            Self::Zero => factors[0].fill(integer(0)),
        }
        create_truth(factors)
    }
}

/// Creates a truth from U and Vᵀ.
fn create_truth([u, v]: [Array2<Rational>; 2]) -> Result<Truth> {
    Truth::exact(&u, &v.t().as_standard_layout().into_owned())
}

/// Replaces `row` by a random multiple of one of the first `source_row_count` rows.
fn make_row_proportional(factor: &mut Array2<Rational>, row: usize, source_row_count: usize, rng: &mut Rng) {
    let scale = ratio(rng.random_range(2..=8), 4);
    let copy = factor.row(rng.random_range(0..source_row_count)).map(|entry| entry * &scale);
    factor.row_mut(row).assign(&copy);
}

/// Draws factors of rank 3 with two zeros in each component, and rotates them until they are positive.
///
/// The rotation is I + A/4, where (xA)_k = x_(k+1) − x_(k−1) with indices modulo 3. It fills a zero x_k because
/// x_(k+1) > x_(k−1) there.
fn draw_with_sparse_factorisation(sizes: Sizes, rng: &mut Rng) -> Result<Truth> {
    // 4I + A, and 76 times its inverse, transposed.
    let rotations =
        [array![[4, -1, 1], [1, 4, -1], [-1, 1, 4]], array![[17, -3, 5], [5, 17, -3], [-3, 5, 17]]];
    let mut draw_factor = |row_count: usize, rotation: &Array2<i64>| {
        let sparse = Array2::from_shape_fn((row_count, 3), |(row, k)| match (k + 3 - row % 3) % 3 {
            0 if row < MAX_FACTOR_ZEROS => 0,
            1 if row < MAX_FACTOR_ZEROS => rng.random_range(1500..2200) + 1200 * (row as i64 / 3),
            _ => rng.random_range(900..1100),
        });
        sparse.dot(rotation).mapv(|entry| ratio(entry, 1000 * rotation[(0, 0)]))
    };
    create_truth([draw_factor(sizes.rows, &rotations[0]), draw_factor(sizes.cols, &rotations[1])])
}

/// Sets each entry of `factors`, U and Vᵀ, to zero with `zero_probability`. Repeats, with no limit, until the truth
/// has full rank and is of this `kind`.
fn draw_with_zeros(
    factors: &[Array2<Rational>; 2],
    zero_probability: f64,
    kind: TruthKind,
    rng: &mut Rng,
) -> Result<Truth> {
    loop {
        let mut sparsify =
            |entry: &Rational| if rng.random_bool(zero_probability) { integer(0) } else { entry.clone() };
        let truth = create_truth([factors[0].map(&mut sparsify), factors[1].map(&mut sparsify)])?;
        if truth.structure().kind() == kind && truth.structure().has_full_rank() {
            return Ok(truth);
        }
    }
}

/// One setting of a survey.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SurveySetting {
    /// The family of the truth.
    pub family: TruthFamily,
    /// The seed with which [`Truth::random`] reproduces a generic truth.
    pub truth_seed: u64,
    /// The model, with H ≤ 5 and shapes from 0.1 to 4, half of them at most 1.
    pub model: Model,
    /// The truth.
    #[serde(with = "crate::experiment::truth::serde_arc")]
    pub truth: Arc<Truth>,
}

/// Draws `generic_count` generic settings, and then `special_count` that cycle through the special families. Each
/// has at most `max_size` rows and columns.
pub fn draw_settings(
    generic_count: usize,
    special_count: usize,
    max_size: usize,
    seed: u64,
) -> Result<Vec<SurveySetting>> {
    let count = generic_count.saturating_add(special_count);
    require_parameter!(count >= 1, "cases" = count, "must be at least 1");
    require!(
        count <= MAX_SETTINGS,
        TooLarge,
        "⟦cases⟧ asks for {count} settings, and the limit is {MAX_SETTINGS}"
    );
    require_parameter!((4..=100).contains(&max_size), "max_size" = max_size, "must be from 4 to 100");
    // Each family applies to more than 5% of the cases, so this many do not run out.
    let mut cases = draw_cases(40 * count + 400, max_size, seed)?.into_iter();
    let families = std::iter::repeat_n(TruthFamily::Generic, generic_count)
        .chain(TruthFamily::ALL.into_iter().skip(1).cycle());
    let applicable = families
        .take(count)
        .map_while(|family| Some((family, cases.find(|case| family.is_applicable_to(case))?)));
    let drawn = applicable.map(|(family, case)| {
        let sizes = family.adjust_sizes(case.sizes, max_size);
        let truth = family.draw_truth(sizes, case.seed)?;
        let model = case.to_model()?;
        let model = Model::new(truth.sizes(sizes.rank), model.prior_u().clone(), model.prior_v().clone())?;
        Ok(SurveySetting { family, truth_seed: case.seed, model, truth: truth.into() })
    });
    drawn.collect()
}
