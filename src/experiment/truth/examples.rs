//! Small named truths, one for each way in which a truth can be non-generic.

use ndarray::{Array2, array};
use nmf_exact::rational::{Rational, integer, ratio};
use serde::{Deserialize, Serialize};

/// A truth that the documentation and the claim registry refer to by name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum NamedTruth {
    /// 4 × 4 of rank 1, from the paper's Table 1
    Paper,
    /// 4 × 2 of rank 2, with each row twice
    Ends,
    /// 8 × 7 of rank 2, with each row four times
    Repeated,
    /// 6 × 6 of rank 3: positive, but its only factors have zeros
    Hexagon,
    /// 6 × 6 of rank 3: positive factors and no zero minor, but a second factorisation has twelve zeros
    Rigid,
    /// The 2 × 2 identity
    Identity,
    /// 3 × 3 of rank 1, with a zero row and two zero columns added
    Border,
}

impl NamedTruth {
    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the exact factors U0 and V0.
    pub fn factors(self) -> [Array2<Rational>; 2] {
        let integer_factors = match self {
            // The paper omits its truth. This is the one in the author's notebook, up to 10⁻⁵ in two entries.
            Self::Paper => [array![[1], [2], [3], [1]], array![[1, 9, 9, 1]]],
            Self::Ends => [array![[2, 1], [2, 1], [1, 2], [1, 2]], array![[3, 1], [1, 3]]],
            Self::Repeated => [
                Array2::from_shape_fn((8, 2), |(i, k)| if i % 2 == k { 3 } else { 1 }),
                array![[4, 1, 3, 1, 2, 1, 5], [1, 4, 1, 2, 1, 5, 2]],
            ],
            Self::Hexagon => {
                let quarters = array![[4, 1, 0], [4, 0, 1], [1, 4, 0], [0, 4, 1], [1, 0, 4], [0, 1, 4]];
                let u = quarters.mapv(|entry| ratio(entry, 4));
                return [u.clone(), u.t().as_standard_layout().into_owned()];
            }
            Self::Rigid => {
                let u = array![[1, 9, 2], [2, 1, 9], [9, 2, 1], [2, 13, 1], [1, 2, 13], [13, 1, 2]];
                let v = array![[7, 11, 39, 12, 8, 56], [39, 7, 11, 56, 12, 8], [11, 39, 7, 8, 56, 12]];
                return [u.mapv(integer), v.mapv(|numerator| ratio(numerator, 76))];
            }
            Self::Identity => [Array2::eye(2), Array2::eye(2)],
            Self::Border => [array![[1], [2], [3], [0]], array![[1, 2, 3, 0, 0]]],
        };
        integer_factors.map(|factor| factor.mapv(integer))
    }
}
