//! Simulates count matrices of a known rank.

use crate::Result;
use ndarray::{Array2, Axis};
use nmf_core::require_parameter;
use nmf_numeric::factors::Factors;
use nmf_numeric::random::{Rng, create_rng};
use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal};
use serde::{Deserialize, Serialize};

const MAX_CELLS: usize = 10_000_000;

/// A distribution of count matrices: each column mixes Dirichlet components with Dirichlet(1) weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Planted {
    /// The number of rows, excluding `empty_rows` and `light_rows`.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The number of components.
    pub rank: usize,
    /// The Dirichlet parameter of the components. The larger it is, the more alike they are.
    pub concentration: f64,
    /// The median expected total of a column.
    pub counts: f64,
    /// The standard deviation of the logarithm of a column's expected total.
    pub depth_spread: f64,
    /// The multiplier of the first column's expected total.
    pub deep_column: f64,
    /// The ratio of each count's variance to its mean: 1 is Poisson, and more is negative binomial.
    pub dispersion: f64,
    /// If given, mean²/size is added to each count's variance.
    pub size: Option<f64>,
    /// The number of additional rows of zeros.
    pub empty_rows: usize,
    /// The number of additional low-count rows, each with one or two counts in random columns.
    pub light_rows: usize,
}

impl Default for Planted {
    fn default() -> Self {
        Self {
            rows: 96,
            cols: 64,
            rank: 3,
            concentration: 0.3,
            counts: 3000.0,
            depth_spread: 0.0,
            deep_column: 1.0,
            dispersion: 1.0,
            size: None,
            empty_rows: 0,
            light_rows: 0,
        }
    }
}

impl Planted {
    fn total_row_count(&self) -> usize {
        self.rows.saturating_add(self.empty_rows).saturating_add(self.light_rows)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let &Self { rows, cols, rank, .. } = self;
        require_parameter!(
            (1..=MAX_CELLS).contains(&self.total_row_count().saturating_mul(cols)),
            "rows" = rows,
            "times ⟦cols {cols}⟧, with empty and low-count rows, must be from 1 to {MAX_CELLS}"
        );
        require_parameter!(
            (1..=rows.min(cols)).contains(&rank),
            "true_rank" = rank,
            "must be from 1 to min(⟦rows⟧, ⟦cols⟧)"
        );
        require_parameter!(
            (0.05..=1e6).contains(&self.concentration),
            "concentration" = self.concentration,
            "must be from 0.05 to 1e6"
        );
        require_parameter!(
            (1.0..=1e12).contains(&self.counts),
            "counts" = self.counts,
            "must be from 1 to 1e12"
        );
        require_parameter!(
            (0.0..=3.0).contains(&self.depth_spread),
            "depth_spread" = self.depth_spread,
            "must be from 0 to 3"
        );
        require_parameter!(
            (1.0..=1e15).contains(&(self.deep_column * self.counts)),
            "deep_column" = self.deep_column,
            "times ⟦counts⟧ must be from 1 to 1e15"
        );
        require_parameter!(
            (1.0..=1e3).contains(&self.dispersion),
            "dispersion" = self.dispersion,
            "must be from 1 to 1000"
        );
        require_parameter!(
            self.size.is_none_or(|size| (0.01..=1e9).contains(&size)),
            "size" = self.size.unwrap_or_default(),
            "must be from 0.01 to 1e9"
        );
        Ok(())
    }

    /// Draws a matrix, and returns it with the true factors of its first `rows` rows.
    pub fn draw(&self, seed: u64) -> Result<(Array2<f64>, Factors)> {
        self.draw_with_rng(&mut create_rng(seed, "planted", &[self.rank as u64]))
    }

    /// [`Self::draw`] from a given generator. Negative binomial counts are drawn as gamma–Poisson mixtures.
    pub(super) fn draw_with_rng(&self, rng: &mut Rng) -> Result<(Array2<f64>, Factors)> {
        self.validate()?;
        let gamma = |rng: &mut Rng, shape: f64| {
            Gamma::new(shape, 1.0).map_or(0.0, |distribution| rng.sample(distribution))
        };
        let mut dirichlet_columns = |shape, concentration| {
            let draws = Array2::from_shape_simple_fn(shape, || gamma(rng, concentration));
            &draws / &draws.sum_axis(Axis(0))
        };
        let u = dirichlet_columns((self.rows, self.rank), self.concentration);
        let mut v = dirichlet_columns((self.rank, self.cols), 1.0) * self.counts;
        for mut column in v.columns_mut().into_iter().filter(|_| self.depth_spread > 0.0) {
            column *= (self.depth_spread * rng.sample::<f64, _>(StandardNormal)).exp();
        }
        v.column_mut(0).mapv_inplace(|weight| weight * self.deep_column);

        let excess_dispersion = self.dispersion - 1.0;
        let mut counts = Array2::zeros((self.total_row_count(), self.cols));
        for (count, mean) in counts.iter_mut().zip(u.dot(&v)) {
            let mean = self.size.map_or(mean, |size| mean * gamma(rng, size) / size);
            let rate = if excess_dispersion > 0.0 {
                excess_dispersion * gamma(rng, mean / excess_dispersion)
            } else {
                mean
            };
            // The only rate that `Poisson::new` rejects here is 0.
            *count = Poisson::new(rate).map_or(0.0, |distribution| rng.sample(distribution));
        }
        for row in self.rows..self.rows + self.light_rows {
            (0..rng.random_range(1..=2)).for_each(|_| counts[(row, rng.random_range(0..self.cols))] += 1.0);
        }
        Ok((counts, Factors { u, v }))
    }
}
