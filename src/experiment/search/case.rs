//! Generates and shrinks the random settings on which a bound is tested.

use crate::Result;
use nmf_core::require_parameter;
use nmf_exact::model::{GammaPrior, Model, Sizes};
use nmf_exact::rational::{Rational, ratio};
use quickcheck::{Arbitrary, Gen};
use serde::{Deserialize, Serialize};

/// The maximum H of a random case.
pub(crate) const MAX_RANK: usize = 5;
const MAX_CASES: usize = 1_000_000;
/// The possible values of 4θ. Shrinking moves towards the first.
const RATE_QUARTERS: [i64; 5] = [4, 2, 8, 1, 16];

/// A random setting for quickcheck. The generator's size is the maximum number of rows and of columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RandomCase {
    /// M, N, H and H0.
    pub sizes: Sizes,
    /// φ_U and φ_V in tenths, from 1 to 40.
    pub shape_tenths: [usize; 2],
    /// Indices of θ_U and θ_V among 1, 1/2, 2, 1/4 and 4.
    pub rate_indices: [usize; 2],
    /// The seed of the truth and the data.
    pub seed: u64,
}

impl Arbitrary for RandomCase {
    fn arbitrary(generator: &mut Gen) -> Self {
        let max_size = generator.size();
        let mut draw_up_to =
            |maximum: usize| *generator.choose(&(1..=maximum).collect::<Vec<_>>()).expect("at least one");
        let rows = draw_up_to(max_size);
        let cols = draw_up_to(max_size);
        let rank = draw_up_to(MAX_RANK);
        let sizes = Sizes::new(rows, cols, rank, draw_up_to(rank.min(rows).min(cols)));
        // Half of the shapes are at most 1, where the prior changes the coefficient.
        let shape_tenths =
            [(); 2].map(|()| if draw_up_to(2) == 1 { draw_up_to(10) } else { 10 + draw_up_to(30) });
        Self {
            sizes,
            shape_tenths,
            rate_indices: [(); 2].map(|()| draw_up_to(RATE_QUARTERS.len()) - 1),
            seed: draw_up_to(1000) as u64,
        }
    }

    /// Lists the valid cases with smaller sizes, rate indices or shapes, and the same seed.
    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let Self { sizes: Sizes { rows, cols, rank, true_rank }, shape_tenths, rate_indices, seed } =
            self.clone();
        let smaller = ((rank, true_rank, rows, cols), rate_indices, shape_tenths).shrink();
        let cases = smaller.map(move |((rank, true_rank, rows, cols), rate_indices, shape_tenths)| Self {
            sizes: Sizes::new(rows, cols, rank, true_rank),
            shape_tenths,
            rate_indices,
            seed,
        });
        Box::new(cases.filter(|case| {
            case.sizes.check().is_ok() && case.sizes.true_rank >= 1 && !case.shape_tenths.contains(&0)
        }))
    }
}

impl RandomCase {
    /// Builds the model. Fails if the sizes are invalid, a shape is zero or a rate index is out of range.
    pub fn to_model(&self) -> Result<Model> {
        let create_prior = |axis: usize| {
            let index = self.rate_indices[axis];
            require_parameter!(
                index < RATE_QUARTERS.len(),
                "rate_indices" = index,
                "must be less than {}",
                RATE_QUARTERS.len()
            );
            let shape = Rational::new(self.shape_tenths[axis].into(), 10.into());
            Ok(GammaPrior { shape, rate: ratio(RATE_QUARTERS[index], 4) })
        };
        Model::new(self.sizes, create_prior(0)?, create_prior(1)?)
    }
}

/// Draws `count` cases with at most `max_size` rows and columns.
pub fn draw_cases(count: usize, max_size: usize, seed: u64) -> Result<Vec<RandomCase>> {
    draw_cases_where(count, max_size, seed, |_| true)
}

/// Like [`draw_cases`], but keeps only cases that satisfy `predicate`. It returns fewer if those are rare.
pub(super) fn draw_cases_where(
    count: usize,
    max_size: usize,
    seed: u64,
    predicate: impl Fn(&RandomCase) -> bool,
) -> Result<Vec<RandomCase>> {
    require_parameter!((1..=MAX_CASES).contains(&count), "cases" = count, "must be from 1 to {MAX_CASES}");
    require_parameter!((1..=100).contains(&max_size), "max_size" = max_size, "must be from 1 to 100");
    let mut generator = Gen::from_size_and_seed(max_size, seed);
    let drawn = std::iter::repeat_with(|| RandomCase::arbitrary(&mut generator)).take(100_000 + 10 * count);
    Ok(drawn.filter(predicate).take(count).collect())
}
