//! The potential energy of HMC, which is the negative log posterior density, and its gradient, for eight
//! chains at once.

use super::reparameterization::Reparameterization;
use crate::dispersion::{MIN_MEAN, Noise};
use crate::factors::Factors;
use crate::fit_model::{CountModel, SparseEntries, SparseEntry};
use crate::simd::{Lanes, SimdBlock, ln_1p};
use crate::special::digamma_minus_ln;
use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Axis;

/// The negative log posterior density. The variables form a row-major matrix with `rank` columns: U stacked
/// on Vᵀ.
pub struct PotentialEnergy {
    stored_cells: SparseEntries,
    noise: Noise,
    zero_loss_per_mean: f64,
    n: f64,
    pub rank: usize,
    /// The number of rows of U.
    pub row_count: usize,
    /// The number of leading components of U that are fixed.
    pub fixed_count: usize,
    /// The prior's rate for each stacked row.
    prior_rates: Vec<f64>,
    /// For each variable, the size of an entry that contributes one expected count.
    pub units: Vec<f64>,
    reparameterizations: [Reparameterization; 2],
}

/// The entries of U and Vᵀ at one position, and the gradient of the potential energy with respect to that
/// position.
pub struct PotentialEvaluation {
    pub values: Vec<SimdBlock>,
    pub gradient: Vec<SimdBlock>,
}

impl PotentialEnergy {
    /// Builds the potential, with variables scaled to suit `fit` and the variance-to-mean ratio `dispersion`.
    pub fn new(model: &CountModel, noise: Noise, dispersion: f64, fit: &Factors) -> Self {
        let sums = [fit.v.sum_axis(Axis(1)), fit.u.sum_axis(Axis(0))];
        let unit = |rate: f64, sum: &f64| (rate + model.data.n / dispersion * sum).recip();
        let units = sums.iter().enumerate().flat_map(|(axis, sums)| {
            model.iter_prior_rates(axis).flat_map(move |rate| sums.iter().map(move |sum| unit(rate, sum)))
        });
        Self {
            stored_cells: model.data.collect_entries(noise.zero_loss_per_mean().is_none()),
            noise,
            zero_loss_per_mean: noise.zero_loss_per_mean().unwrap_or(0.0),
            n: model.data.n,
            rank: fit.rank(),
            row_count: model.data.matrix.shape().0,
            fixed_count: model.data.count_fixed_components(),
            prior_rates: model.iter_prior_rates(0).chain(model.iter_prior_rates(1)).collect(),
            units: units.collect(),
            reparameterizations: [0, 1]
                .map(|axis| Reparameterization::for_shape(model.prior.for_axis(axis).shape)),
        }
    }

    /// Estimates the time of one gradient, for `cell_count` stored cells and `row_count` stacked rows.
    pub fn estimate_gradient_seconds(cell_count: usize, row_count: usize, rank: usize, noise: Noise) -> f64 {
        let likelihood_cost = if let Noise::Linear { .. } = noise { 40 } else { 4 };
        (cell_count as f64 * (rank + likelihood_cost) as f64 + 8.0 * (row_count * rank) as f64) * 0.7e-9
    }

    /// Returns 0 if the stacked `row` belongs to U, and 1 if it belongs to Vᵀ.
    pub fn get_axis(&self, row: usize) -> usize {
        usize::from(row >= self.row_count)
    }

    /// Returns the reparameterization of the factor that the stacked `row` belongs to.
    pub fn get_reparameterization(&self, row: usize) -> Reparameterization {
        self.reparameterizations[self.get_axis(row)]
    }

    /// Returns the negative log-likelihood per unit of mean of the zero cells that are not stored, or 0 if every
    /// observed cell is stored. Callers add it for all cells through the component sums, and subtract it again for
    /// the stored ones.
    fn get_implicit_zero_loss(&self) -> f64 {
        if self.stored_cells.has_every_observed_cell { 0.0 } else { self.zero_loss_per_mean }
    }

    /// Computes each component's sum over the rows of U, and over the columns of V.
    #[inline(always)]
    pub fn sum_components<S: Simd>(&self, simd: S, values: &[SimdBlock]) -> [Vec<SimdBlock>; 2] {
        let mut component_sums = [0, 1].map(|_| vec![SimdBlock::default(); self.rank]);
        for (row, values) in values.chunks_exact(self.rank).enumerate() {
            for (total, value) in component_sums[self.get_axis(row)].iter_mut().zip(values) {
                total.store(total.load(simd) + value.load(simd));
            }
        }
        component_sums
    }

    /// Computes the entries at `position`, and the gradient of the potential energy there.
    #[simd]
    pub fn compute_gradient<S: Simd>(
        &self,
        simd: S,
        position: &[SimdBlock],
        PotentialEvaluation { values, gradient }: &mut PotentialEvaluation,
    ) {
        let rank = self.rank;
        for (row, (position, values)) in
            position.chunks_exact(rank).zip(values.chunks_exact_mut(rank)).enumerate()
        {
            let reparameterization = self.get_reparameterization(row);
            for ((z, value), &unit) in position.iter().zip(values).zip(&self.units[row * rank..]) {
                value.store(reparameterization.transform(z.load(simd), unit).value);
            }
        }
        let component_sums = self.sum_components(simd, values);
        let implicit_zero_loss = self.get_implicit_zero_loss();
        gradient.fill(SimdBlock::default());
        let (u, v) = values.split_at(self.row_count * rank);
        let (u_gradient, v_gradient) = gradient.split_at_mut(self.row_count * rank);
        for ((cells, u), u_gradient) in
            self.stored_cells.iter_rows().zip(u.chunks_exact(rank)).zip(u_gradient.chunks_exact_mut(rank))
        {
            // Cells are processed four at a time, so that their divisions overlap and they share the row's
            // loads.
            let (chunks, remainder) = cells.as_chunks::<4>();
            for cells in chunks {
                self.accumulate_cell_gradients(
                    simd,
                    cells,
                    implicit_zero_loss,
                    [u, v],
                    u_gradient,
                    v_gradient,
                );
            }
            for cell in remainder {
                self.accumulate_cell_gradients(
                    simd,
                    &[*cell],
                    implicit_zero_loss,
                    [u, v],
                    u_gradient,
                    v_gradient,
                );
            }
        }
        // Add the implicit zeros and the prior, and apply the chain rule from the entries to the position.
        for (row, (gradients, position)) in
            gradient.chunks_exact_mut(rank).zip(position.chunks_exact(rank)).enumerate()
        {
            let reparameterization = self.get_reparameterization(row);
            let other_sums = &component_sums[1 - self.get_axis(row)];
            for (((gradient, z), &unit), other) in
                gradients.iter_mut().zip(position).zip(&self.units[row * rank..]).zip(other_sums)
            {
                let entry_gradient = other
                    .load(simd)
                    .mul_add(implicit_zero_loss, gradient.load(simd))
                    .mul_add(self.n, self.prior_rates[row]);
                let transformed = reparameterization.transform(z.load(simd), unit);
                gradient.store(entry_gradient * transformed.derivative - transformed.log_weight_gradient);
            }
        }
    }

    /// Adds the likelihood terms of `CELLS` cells in one row to the gradients of that row of U and of their columns
    /// of V. `u` and `u_gradient` hold that one row; `v` and `v_gradient` hold all of Vᵀ.
    #[inline(always)]
    fn accumulate_cell_gradients<S: Simd, const CELLS: usize>(
        &self,
        simd: S,
        cells: &[SparseEntry; CELLS],
        implicit_zero_loss: f64,
        [u, v]: [&[SimdBlock]; 2],
        u_gradient: &mut [SimdBlock],
        v_gradient: &mut [SimdBlock],
    ) {
        let rank = u.len();
        // Each cell's entry of UV, and later the derivative of its loss with respect to its mean.
        let mut mean_gradients = [Lanes::splat(simd, 0.0); CELLS];
        let mut columns = [u; CELLS];
        for (column, cell) in columns.iter_mut().zip(cells) {
            *column = &v[cell.col as usize * rank..][..rank];
        }
        for (k, u) in u.iter().enumerate() {
            for (product, column) in mean_gradients.iter_mut().zip(&columns) {
                *product = u.load(simd).mul_add(column[k].load(simd), *product);
            }
        }
        for (mean_gradient, cell) in mean_gradients.iter_mut().zip(cells) {
            let count = cell.count;
            let mean = mean_gradient.mul_add(self.n, MIN_MEAN);
            let derivative = match self.noise {
                _ if !cell.is_observed => Lanes::splat(simd, 0.0),
                Noise::Poisson => (mean - count) / mean,
                Noise::Quadratic { size } => (mean - count) * size / (mean * (mean + size)),
                Noise::Linear { factor } => {
                    let size = mean * (factor - 1.0).recip();
                    let digamma_difference =
                        digamma_minus_ln(size + count) - digamma_minus_ln(size) + ln_1p(size.recip() * count);
                    digamma_difference * (1.0 - factor).recip() + self.zero_loss_per_mean
                }
            };
            *mean_gradient = derivative - implicit_zero_loss;
        }
        for (k, sum) in u_gradient[..rank].iter_mut().enumerate() {
            let mut total = sum.load(simd);
            for (mean_gradient, column) in mean_gradients.iter().zip(&columns) {
                total = mean_gradient.mul_add(column[k].load(simd), total);
            }
            sum.store(total);
        }
        for (mean_gradient, cell) in mean_gradients.iter().zip(cells) {
            for (sum, u) in v_gradient[cell.col as usize * rank..][..rank].iter_mut().zip(u) {
                sum.store(mean_gradient.mul_add(u.load(simd), sum.load(simd)));
            }
        }
    }

    /// Computes the negative log-likelihood and the negative log prior density, each up to a constant. `values`
    /// must hold the entries of U and Vᵀ at `position`.
    #[simd]
    pub fn compute_energy<S: Simd>(
        &self,
        simd: S,
        position: &[SimdBlock],
        values: &[SimdBlock],
    ) -> [SimdBlock; 2] {
        let rank = self.rank;
        let implicit_zero_loss = self.get_implicit_zero_loss();
        let zero = Lanes::splat(simd, 0.0);
        let mut likelihood_term = zero;
        let mut prior_term = zero;
        let [u_sums, v_sums] = self.sum_components(simd, values);
        for (u, v) in u_sums.iter().zip(&v_sums) {
            likelihood_term += u.load(simd) * v.load(simd) * (self.n * implicit_zero_loss);
        }
        let (u, v) = values.split_at(self.row_count * rank);
        for (cells, u) in self.stored_cells.iter_rows().zip(u.chunks_exact(rank)) {
            for cell in cells {
                let mut product = zero;
                for (u, v) in u.iter().zip(&v[cell.col as usize * rank..]) {
                    product = u.load(simd).mul_add(v.load(simd), product);
                }
                let count = Lanes::splat(simd, cell.count);
                let mean = product.mul_add(self.n, MIN_MEAN);
                likelihood_term -= mean * implicit_zero_loss;
                if cell.is_observed {
                    likelihood_term += (mean - count) + count * ln_1p((count - mean) / mean)
                        - self.noise.compute_log_ratio_to_poisson(count, mean);
                }
            }
        }
        for (row, (position, values)) in
            position.chunks_exact(rank).zip(values.chunks_exact(rank)).enumerate()
        {
            for (z, value) in position.iter().zip(values) {
                prior_term += value.load(simd) * self.prior_rates[row]
                    - self.get_reparameterization(row).compute_log_weight(z.load(simd));
            }
        }
        [SimdBlock(likelihood_term.to_array()), SimdBlock(prior_term.to_array())]
    }
}
