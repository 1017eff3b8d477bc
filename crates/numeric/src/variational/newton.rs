//! Damped Newton (Levenberg–Marquardt) steps on the free energy, for small problems with large counts.
//!
//! Along the set of equal products UV the free energy has curvature 1, and across it curvature n, so first-order
//! iterations stall. The variables here are l = E\[ln u\] and E\[ln v\]. In them the gradient is α − φ − S, with α
//! the shapes, φ the prior's shape and S the allocated counts, and the Hessian is ∂α/∂l − ∂S/∂l.

use super::factor::MeanKind;
use super::solver::{MeanFieldOptimizer, VariationalState};
use crate::special::trigamma;
use ndarray::Array2;
use nmf_linalg::Cholesky;

const MAX_STEPS: usize = 150;
/// A decrease in free energy below this counts as no progress.
const MIN_GAIN: f64 = 1e-7;
/// The method stops after this many steps without progress that a change of damping cannot improve.
const MAX_STALLS: usize = 4;
/// The largest change of one variable in a step.
const MAX_LOG_STEP: f64 = 5.0;

/// The second-order expansion of the free energy at one state.
struct QuadraticModel {
    negative_gradient: Vec<f64>,
    /// Only the upper triangle is complete.
    hessian: Array2<f64>,
    /// 1/ψ′(α), the scale of each variable's curvature and so of its damping.
    curvatures: Vec<f64>,
}

impl QuadraticModel {
    /// An estimate of the attainable gain: that of a step whose Hessian is the damping alone.
    fn estimate_gain(&self, damping: f64) -> f64 {
        let pairs = self.negative_gradient.iter().zip(&self.curvatures);
        pairs.map(|(gradient, curvature)| gradient.powi(2) / curvature).sum::<f64>() / damping
    }

    /// The damped Newton step; `None` if the damped Hessian is not positive definite.
    fn solve_step(&self, damping: f64) -> Option<Vec<f64>> {
        let mut damped = self.hessian.clone();
        for (variable, curvature) in self.curvatures.iter().enumerate() {
            damped[(variable, variable)] += damping * curvature;
        }
        let mut step = self.negative_gradient.clone();
        Cholesky::factorize(damped)?.solve(&mut step);
        Some(step)
    }
}

impl MeanFieldOptimizer<'_> {
    /// Moves `state` towards its local minimum, by at most `MAX_STEPS` damped Newton steps. `state.excess` must be up
    /// to date. It does nothing if the counts are in sparse storage.
    pub fn minimize_by_newton(&mut self, state: &mut VariationalState) {
        let Some(get_count) = self.problem.counts.get_dense_accessor() else { return };
        let min_damping = 1e-3 / (self.data_fraction * self.problem.counts.total);
        let mut damping = 1e-4;
        let mut stalls = 0;
        let mut model = self.build_quadratic_model(state, &get_count);
        for _ in 0..MAX_STEPS {
            let trial = self.try_newton_step(state, &model, damping);
            let gain = trial.as_ref().map_or(f64::NEG_INFINITY, |trial| state.excess - trial.excess);
            if let Some(trial) = trial.filter(|_| gain > 0.0) {
                *state = trial;
                model = self.build_quadratic_model(state, &get_count);
            }
            let reduces_damping = gain > -MIN_GAIN;
            if gain > MIN_GAIN {
                stalls = 0;
            } else if damping <= min_damping || (!reduces_damping && model.estimate_gain(damping) < MIN_GAIN)
            {
                stalls += 1;
            }
            if stalls == MAX_STALLS {
                return;
            }
            damping = if reduces_damping { (damping / 10.0).max(min_damping) } else { damping * 4.0 };
        }
    }

    /// The state after a damped step and three plain updates; `None` if the damped Hessian is not positive definite, or
    /// if the new excess is not finite.
    fn try_newton_step(
        &mut self,
        state: &VariationalState,
        model: &QuadraticModel,
        damping: f64,
    ) -> Option<VariationalState> {
        let step = model.solve_step(damping)?;
        self.load_means(state, MeanKind::Geometric);
        for ((axis, index), change) in self.iter_variables().zip(step) {
            self.weights[axis][index] *= change.clamp(-MAX_LOG_STEP, MAX_LOG_STEP).exp();
        }
        // The set of equal products is curved, so a linear step leaves it. Plain iterations return to it.
        let mut trial = state.clone();
        self.update_posterior(&mut trial, None);
        (0..2).for_each(|_| self.run_step(&mut trial));
        self.evaluate_excess(&mut trial);
        trial.excess.is_finite().then_some(trial)
    }

    /// The axis and the (row, component) index of each variable, in the order of [`QuadraticModel`].
    fn iter_variables(&self) -> impl Iterator<Item = (usize, (usize, usize))> + use<> {
        let axis_lengths = self.problem.counts.axis_lengths;
        let rank = self.rank();
        (0..2).flat_map(move |axis| (0..axis_lengths[axis] * rank).map(move |a| (axis, (a / rank, a % rank))))
    }

    /// The gradient and Hessian at `state`. `get_count` takes the indices on the shorter and the longer axis. It
    /// overwrites `self.weights` and `self.sums`.
    fn build_quadratic_model(
        &mut self,
        state: &VariationalState,
        get_count: &impl Fn(usize, usize) -> f64,
    ) -> QuadraticModel {
        self.load_means(state, MeanKind::Geometric);
        self.accumulate_statistics();
        let mut curvatures = Vec::new();
        let mut negative_gradient = Vec::new();
        for (axis, index) in self.iter_variables() {
            let shape = state.factors[axis].shapes[index];
            let allocated = self.weights[axis][index] * self.sums[axis][index] * self.data_fraction;
            curvatures.push(trigamma(shape).recip());
            negative_gradient.push(allocated + self.problem.priors[axis].shape - shape);
        }
        let mut hessian = Array2::zeros((curvatures.len(), curvatures.len()));
        self.add_shape_jacobian(state, &curvatures, &mut hessian);
        self.subtract_allocation_covariance(get_count, &mut hessian);
        QuadraticModel { negative_gradient, hessian, curvatures }
    }

    /// Adds ∂α/∂l to `hessian`. As l = ψ(α) − ln β, it is diagonal but for each component's two rates β, which
    /// couple all variables of that component.
    fn add_shape_jacobian(&self, state: &VariationalState, curvatures: &[f64], hessian: &mut Array2<f64>) {
        let rank = self.rank();
        let long_start = self.problem.counts.axis_lengths[0] * rank;
        for k in 0..rank {
            // The variables of component k on each axis.
            let members = [(k..long_start).step_by(rank), (long_start + k..curvatures.len()).step_by(rank)];
            let coupling = self.exposure() / (state.factors[0].rates[k] * state.factors[1].rates[k]);
            let feedback = [0, 1].map(|axis| {
                let shapes = state.factors[axis].shapes.iter_component(k);
                coupling
                    * shapes.zip(members[axis].clone()).map(|(shape, a)| shape - curvatures[a]).sum::<f64>()
            });
            let cross_term = coupling / (1.0 - feedback[0] * feedback[1]);
            for (axis, other_axis) in [(0, 0), (1, 0), (1, 1)] {
                let factor = if axis == other_axis { -cross_term * feedback[1 - axis] } else { cross_term };
                for b in members[other_axis].clone() {
                    for a in members[axis].clone() {
                        hessian[(b, a)] += factor * curvatures[a] * curvatures[b];
                    }
                }
            }
        }
        curvatures.iter().enumerate().for_each(|(a, curvature)| hessian[(a, a)] += curvature);
    }

    /// Subtracts ∂S/∂l from `hessian`: the covariance of each count's multinomial allocation to components.
    fn subtract_allocation_covariance(
        &self,
        get_count: &impl Fn(usize, usize) -> f64,
        hessian: &mut Array2<f64>,
    ) {
        let rank = self.rank();
        let [short, long] = self.problem.counts.axis_lengths;
        let mut probabilities = vec![0.0; rank];
        for (i, j) in (0..short).flat_map(|i| (0..long).map(move |j| (i, j))) {
            for (k, probability) in probabilities.iter_mut().enumerate() {
                *probability = self.weights[0][(i, k)] * self.weights[1][(j, k)];
            }
            let total = probabilities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            probabilities.iter_mut().for_each(|probability| *probability /= total);
            let count = get_count(i, j) * self.data_fraction;
            // The first variables of the two factor rows that meet in this cell.
            let [u, v] = [i * rank, (short + j) * rank];
            for (l, k) in (0..rank).flat_map(|l| (0..rank).map(move |k| (l, k))) {
                let covariance = count * probabilities[k] * (f64::from(k == l) - probabilities[l]);
                for index in [(u + l, u + k), (u + l, v + k), (v + l, v + k)] {
                    hessian[index] -= covariance;
                }
            }
        }
    }
}
