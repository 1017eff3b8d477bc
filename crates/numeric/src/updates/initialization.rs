//! Initial factors: random, from the SVD (NNDSVD), or around fixed columns.

use super::rule::UpdateRule;
use super::svd::{SvdAccuracy, compute_truncated_svd};
use super::{Algorithm, Factors, LeastSquares, Updates};
use crate::random::Rng;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use nmf_core::{Result, require_parameter};
use nmf_linalg::TruncatedSvd;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// The initialisation method. The names and scales are those of scikit-learn.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum Init {
    /// Half-normal entries, scaled by √(mean / rank)
    Random,
    /// The larger non-negative part of each singular pair; its zeros stay zero for ever
    Nndsvd,
    /// NNDSVD with the matrix's mean in place of its zeros
    Nndsvda,
    /// NNDSVD with small random numbers in place of its zeros
    Nndsvdar,
}

impl Init {
    /// The method's name in scikit-learn.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl LeastSquares<'_> {
    /// Initial factors of the given rank. The NNDSVD methods need a rank of at most min(rows, columns).
    pub fn start(&self, init: Init, rank: usize, rng: &mut Rng) -> Result<Factors> {
        self.check_rank(rank)?;
        let (rows, columns) = self.shape();
        let mut half_normal = || rng.sample::<f64, _>(StandardNormal).abs();
        if init == Init::Random {
            let scale = (self.mean / rank as f64).sqrt();
            let mut draw = |shape| Array2::from_shape_simple_fn(shape, || scale * half_normal());
            return Ok(Factors { u: draw((rows, rank)), v: draw((rank, columns)) });
        }
        let max_rank = rows.min(columns);
        require_parameter!(
            rank <= max_rank,
            "rank" = rank,
            "exceeds the {max_rank} singular pairs of a {rows} × {columns} matrix, and {} needs one per component; \
             lower the rank or use a random start",
            init.name()
        );
        let mut factors = compute_nndsvd(&compute_truncated_svd(self, rank, SvdAccuracy::Full)?);
        // scikit-learn's threshold, lowered for a matrix of tiny entries, whose factors it would set to zero.
        let zero_threshold = 1e-6 * self.max_entry.sqrt().min(1.0);
        for entry in factors.u.iter_mut().chain(&mut factors.v).filter(|entry| **entry < zero_threshold) {
            *entry = match init {
                Init::Nndsvda => self.mean,
                Init::Nndsvdar => self.mean * half_normal() / 100.0,
                Init::Nndsvd | Init::Random => 0.0,
            };
        }
        Ok(factors)
    }

    /// NNDSVD from an approximate SVD, with random components beyond the matrix's numerical rank.
    pub(super) fn initialize_from_approximate_svd(&self, rank: usize, rng: &mut Rng) -> Result<Factors> {
        let triplets =
            compute_truncated_svd(self, rank.min(self.layout.tall_shape().1), SvdAccuracy::Approximate)?;
        let mut factors = pad_to_rank(compute_nndsvd(&triplets), rank);
        let empty = Vec::from_iter((0..rank).filter(|&k| factors.v.row(k).sum() == 0.0));
        self.reinitialize_components(&mut factors, empty, self.clipped_squared_norm, rng);
        Ok(factors)
    }

    /// Returns initial factors whose U starts with `fixed_u`. If `rank` leaves free components, it fits X on
    /// `fixed_u` first, and draws the free ones on the scale of the remaining error. For multiplicative updates,
    /// the weights of `fixed_u` get a positive offset.
    pub(super) fn initialize_with_fixed_columns(
        &self,
        fixed_u: &Array2<f64>,
        rank: usize,
        algorithm: Algorithm,
        rng: &mut Rng,
    ) -> Result<Factors> {
        let mut known = Factors { u: fixed_u.clone(), v: Array2::zeros((fixed_u.ncols(), self.shape().1)) };
        let mut error = self.clipped_squared_norm;
        if rank > fixed_u.ncols() {
            let mut projection = Updates::new_unchecked(self, &known);
            projection.update_v(UpdateRule::ExactNnls);
            error = projection.compute_error()?;
            known = projection.to_factors();
        }
        if algorithm == Algorithm::Multiplicative {
            // Multiplicative updates cannot change a zero, so every weight gets a positive offset.
            let cell_scale = self.estimate_component_scale(error, rank);
            for (mut weights, column) in known.v.rows_mut().into_iter().zip(fixed_u.columns()) {
                weights += column.mean().filter(|&mean| mean > 0.0).map_or(0.0, |mean| cell_scale / mean);
            }
        }
        let mut factors = pad_to_rank(known, rank);
        self.reinitialize_components(&mut factors, fixed_u.ncols()..rank, error, rng);
        Ok(factors)
    }

    /// Estimates one component's typical contribution to a cell, if `rank` components together are to remove the
    /// squared `error`.
    fn estimate_component_scale(&self, error: f64, rank: usize) -> f64 {
        (error / self.observed_count).sqrt().min(self.mean) / rank as f64
    }

    /// Redraws `components` with half-normal entries, on the scale of a residual whose squared norm is `error`.
    pub(super) fn reinitialize_components(
        &self,
        factors: &mut Factors,
        components: impl IntoIterator<Item = usize>,
        error: f64,
        rng: &mut Rng,
    ) {
        let scale = self.estimate_component_scale(error, factors.rank()).sqrt();
        for k in components {
            let entries = factors.u.column_mut(k).into_iter().chain(factors.v.row_mut(k));
            entries.for_each(|entry| *entry = scale * rng.sample::<f64, _>(StandardNormal).abs());
        }
    }
}

/// Appends zero components up to `rank`.
fn pad_to_rank(Factors { mut u, mut v }: Factors, rank: usize) -> Factors {
    let extra_count = rank - u.ncols();
    u.append(Axis(1), Array2::zeros((u.nrows(), extra_count)).view()).expect("as many rows");
    v.append(Axis(0), Array2::zeros((extra_count, v.ncols())).view()).expect("as many columns");
    Factors { u, v }
}

/// The positive part of `sign · vector`, and its norm.
fn take_positive_part(vector: ArrayView1<f64>, sign: f64) -> (Array1<f64>, f64) {
    let part = vector.mapv(|value| (sign * value).max(0.0));
    let norm = part.dot(&part).sqrt();
    (part, norm)
}

/// The non-negative double SVD (Boutsidis and Gallopoulos, 2008). Each singular pair contributes its positive or
/// its negative parts, whichever have the larger product of norms.
fn compute_nndsvd(TruncatedSvd { left, values, right }: &TruncatedSvd) -> Factors {
    let mut w = Array2::zeros(left.dim());
    let mut h = Array2::zeros(right.t().dim());
    w.column_mut(0).assign(&(left.column(0).abs() * values[0].sqrt()));
    h.row_mut(0).assign(&(right.column(0).abs() * values[0].sqrt()));
    for k in 1..values.len() {
        let [plus, minus] =
            [1.0, -1.0].map(|sign| [left, right].map(|vectors| take_positive_part(vectors.column(k), sign)));
        let norm_product = |[(_, left), (_, right)]: &[(Array1<f64>, f64); 2]| left * right;
        let larger = if norm_product(&plus) > norm_product(&minus) { plus } else { minus };
        let scale = (values[k] * norm_product(&larger)).sqrt();
        if scale > 0.0 {
            let [column, row] = larger.map(|(part, norm)| part * (scale / norm));
            w.column_mut(k).assign(&column);
            h.row_mut(k).assign(&row);
        }
    }
    Factors { u: w, v: h }
}
