//! The transport map of SMC: a contraction of U and then of V, at rates that minimise the variance of the
//! weights.

use super::contraction::{
    ContractionGeometry, ContractionRates, ContractionStep, ContractionWorkspace, contract_factor,
};
use crate::sampler::{LaneFactors, Posterior};
use crate::simd::LANES;
use ndarray::{Array1, Array2, Axis};
use nmf_linalg::{Cholesky, compute_leading_singular_triplets};

/// Three contraction rates for each of the two factors.
const RATE_COUNT: usize = 6;
/// The bound on each rate. With δ ≤ ½, the map is monotone for rates up to twice this.
const MAX_RATE: f64 = 2.0;
/// The step in ln exposure at which a rate's effect on the weights is measured.
const FINITE_DIFFERENCE_STEP: f64 = 0.01;
/// The floor of the expansion point, which keeps the inverse variances finite.
const MIN_MEAN: f64 = 1e-60;

/// A deterministic map from the posterior at one exposure to approximately that at a higher one.
pub(super) struct TransportMap {
    geometries: [ContractionGeometry; 2],
    rates: [ContractionRates; 2],
}

/// The derivative of one particle's log weight with respect to ln exposure: `baseline` + Σ rateᵢ ·
/// `effects[i]`.
pub(super) struct WeightSensitivity {
    baseline: f64,
    effects: [f64; RATE_COUNT],
}

impl TransportMap {
    /// Creates a map whose rates are zero. `expansion_point` is the particles' mean UV, and `squared_norms`
    /// their mean ‖U‖² and ‖V‖².
    pub fn new(
        posterior: &Posterior,
        exposure: f64,
        expansion_point: &Array2<f64>,
        squared_norms: [f64; 2],
    ) -> Self {
        let expansion_point = expansion_point.mapv(|mean| mean.max(MIN_MEAN));
        let (rows, cols) = expansion_point.dim();
        let total = expansion_point.sum();
        let root_margins = [1, 0].map(|axis| expansion_point.sum_axis(Axis(axis)).mapv(f64::sqrt));
        let singular_vectors = find_resolved_singular_vectors(
            &expansion_point,
            &root_margins,
            exposure * total,
            posterior.rank(),
        );
        // The curvatures of a redundant component in U and in V have approximately this product.
        let curvature_product = exposure * (rows.min(cols) * rows * cols) as f64 / total;
        let geometries = [0, 1].map(|axis| {
            let orient = |matrix: &Array2<f64>| {
                if axis == 0 { matrix.view() } else { matrix.t() }.as_standard_layout().into_owned()
            };
            let length = root_margins[axis].len();
            let roots = &root_margins[axis];
            let scale_vectors = |power: i32| {
                Array2::from_shape_fn(singular_vectors[axis].dim(), |(i, l)| {
                    singular_vectors[axis][(i, l)] * roots[i].powi(power)
                })
            };
            ContractionGeometry {
                data: orient(posterior.data()),
                weights: orient(&expansion_point).mapv(f64::recip),
                metric: root_margins[1 - axis].iter().map(|root| length as f64 / (root * root)).collect(),
                lift: scale_vectors(1),
                lower: scale_vectors(-1),
                owning_curvature: (curvature_product * squared_norms[1 - axis] / squared_norms[axis]).sqrt(),
                prior_curvature: (length * posterior.rank()) as f64 / squared_norms[axis],
                exposure,
                prior: posterior.prior().for_axis(axis),
            }
        });
        Self { geometries, rates: Default::default() }
    }

    /// Moves eight particles from `exposure` to `exposure` · e^`log_exposure_step`. Returns ln(Jacobian ·
    /// ratio of prior densities) for each.
    pub fn transport_particles(
        &self,
        factors: &mut LaneFactors,
        exposure: f64,
        log_exposure_step: f64,
        workspace: &mut ContractionWorkspace,
    ) -> [f64; LANES] {
        let [u, v] = [0, 1].map(|axis| {
            let step = ContractionStep {
                geometry: &self.geometries[axis],
                rates: self.rates[axis],
                log_exposure_step,
                exposure,
            };
            apply_contraction(&step, axis, factors, workspace)
        });
        std::array::from_fn(|lane| u[lane] + v[lane])
    }

    /// Measures the effect of each rate on these particles' log weights, by finite differences.
    pub fn measure_sensitivities(
        &self,
        posterior: &Posterior,
        factors: &LaneFactors,
        workspace: &mut ContractionWorkspace,
    ) -> [WeightSensitivity; LANES] {
        let exposure = self.geometries[0].exposure;
        let log_likelihoods = posterior.compute_log_ratio(factors, posterior.data());
        let effects: [[f64; LANES]; RATE_COUNT] = std::array::from_fn(|index| {
            let axis = index / 3;
            let mut moved = factors.clone();
            let rates = std::array::from_fn(|rate| f64::from(rate == index % 3));
            let step = ContractionStep {
                geometry: &self.geometries[axis],
                rates,
                log_exposure_step: FINITE_DIFFERENCE_STEP,
                exposure,
            };
            let log_jacobians = apply_contraction(&step, axis, &mut moved, workspace);
            let new_log_likelihoods = posterior.compute_log_ratio(&moved, posterior.data());
            std::array::from_fn(|lane| {
                (log_jacobians[lane] + exposure * (new_log_likelihoods[lane] - log_likelihoods[lane]))
                    / FINITE_DIFFERENCE_STEP
            })
        });
        std::array::from_fn(|lane| WeightSensitivity {
            baseline: exposure * log_likelihoods[lane],
            effects: effects.map(|effect| effect[lane]),
        })
    }

    /// Sets the rates by ridge regression on `sensitivities`, to minimise the variance of the log weights'
    /// derivative. Returns the residual variance, or `None` if the regression fails or that variance is not finite.
    pub fn fit_rates(&mut self, sensitivities: &[WeightSensitivity]) -> Option<f64> {
        let count = sensitivities.len();
        let mut columns = Array2::from_shape_fn((count, RATE_COUNT + 1), |(draw, column)| {
            *sensitivities[draw].effects.get(column).unwrap_or(&sensitivities[draw].baseline)
        });
        columns -= &columns.mean_axis(Axis(0))?;
        let moments = columns.t().dot(&columns);
        // Rates with nearly the same effect would otherwise grow large, and cancel.
        let ridge = moments[(RATE_COUNT, RATE_COUNT)] * 2e-4;
        let normal_matrix = Array2::from_shape_fn((RATE_COUNT, RATE_COUNT), |(a, b)| {
            moments[(a, b)] + if a == b { ridge } else { 0.0 }
        });
        let mut solution: [f64; RATE_COUNT] = std::array::from_fn(|a| -moments[(a, RATE_COUNT)]);
        Cholesky::factorize(normal_matrix)?.solve(&mut solution);
        let rate = |index: usize| solution[index].clamp(-MAX_RATE, MAX_RATE);
        self.rates = [0, 3].map(|first| std::array::from_fn(|index| rate(first + index)));
        let residuals = columns.dot(&(0..RATE_COUNT).map(rate).chain([1.0]).collect::<Array1<_>>());
        Some(residuals.dot(&residuals) / (count - RATE_COUNT - 1) as f64)
            .filter(|variance| variance.is_finite())
    }
}

/// Contracts the factor that `axis` selects, and returns ln(Jacobian · ratio of prior densities) for each
/// lane.
fn apply_contraction(
    step: &ContractionStep,
    axis: usize,
    factors: &mut LaneFactors,
    workspace: &mut ContractionWorkspace,
) -> [f64; LANES] {
    let [u, v] = factors.entries_mut();
    let (own, other) = if axis == 0 { (u, v) } else { (v, u) };
    fearless_simd::dispatch!(fearless_simd::Level::new(), simd => contract_factor(simd, step, own, other, workspace)).0
}

/// Returns at most `rank` left and right singular vectors of the correspondence analysis of `expansion_point`:
/// those whose singular values exceed the sampling noise of `total_count` counts, or none if the SVD fails.
/// `root_margins` holds the square roots of the row sums and of the column sums.
fn find_resolved_singular_vectors(
    expansion_point: &Array2<f64>,
    root_margins: &[Array1<f64>; 2],
    total_count: f64,
    rank: usize,
) -> [Array2<f64>; 2] {
    let (rows, cols) = expansion_point.dim();
    let scaled = Array2::from_shape_fn((rows, cols), |(i, j)| {
        expansion_point[(i, j)] / (root_margins[0][i] * root_margins[1][j])
    });
    let Some(svd) = compute_leading_singular_triplets(scaled.view(), rank) else {
        return [rows, cols].map(|length| Array2::zeros((length, 0)));
    };
    let resolved_count =
        svd.values.iter().take_while(|&value| total_count * value * value > (rows + cols) as f64).count();
    [svd.left, svd.right]
        .map(|vectors| Array2::from_shape_fn((vectors.nrows(), resolved_count), |index| vectors[index]))
}
