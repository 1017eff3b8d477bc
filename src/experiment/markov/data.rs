//! Generates the test matrices of the poster's experiments. The poster gives only their sizes, so the rest is our
//! choice.

use ndarray::Array2;
use nmf_numeric::random::Rng;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// A distribution of test matrices, with one sample in each column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatrixFamily {
    /// WH with W = [I; A] and H = [I, C], where A and C are uniform on [0, 1). Any other exact
    /// factorisation is (WQ, Q⁻¹H) with Q, Q⁻¹ ≥ 0, so Q only scales and permutes.
    Unique,
    /// WH with every entry uniform on [½, 1) in one component and on [⅒, ⅗) in the others: the samples lie
    /// well inside the orthant, so many cones hold them.
    Interior,
    /// An even mixture of isotropic Gaussians of variance 1, whose means are uniform on [3, 10) in each
    /// coordinate. The rare negative entry is set to zero.
    Gaussians,
}

impl MatrixFamily {
    /// Draws a `dimension` × `samples` matrix with `rank` components.
    pub(super) fn draw_matrix(
        self,
        dimension: usize,
        samples: usize,
        rank: usize,
        rng: &mut Rng,
    ) -> Array2<f64> {
        let mut w = Array2::from_shape_simple_fn((dimension, rank), || rng.random::<f64>());
        if self == Self::Gaussians {
            let entry =
                |(i, j): (usize, usize)| 3.0 + 7.0 * w[[i, j % rank]] + rng.sample::<f64, _>(StandardNormal);
            return Array2::from_shape_fn((dimension, samples), entry).mapv_into(|entry| entry.max(0.0));
        }
        let mut h = Array2::from_shape_simple_fn((rank, samples), || rng.random::<f64>());
        for ((i, j), entry) in w.indexed_iter_mut().chain(h.indexed_iter_mut()) {
            match self {
                Self::Unique if i < rank && j < rank => *entry = f64::from(i == j),
                Self::Interior => *entry = *entry / 2.0 + if i % rank == j % rank { 0.5 } else { 0.1 },
                _ => {}
            }
        }
        w.dot(&h)
    }
}
