//! A population of points in the level set {K < ε}, distributed according to the weight, and moved by slice
//! sampling.

use super::loss::SumOfSquares;
use crate::random::Rng;
use rand::RngExt;

/// A slice sampling step leaves the point unchanged after this many shrinkages of its interval.
const MAX_SHRINKS: usize = 80;
/// The maximum number of coordinates along which a point moves after one halving.
const MAX_MOVES: usize = 12;

#[derive(Clone)]
struct SamplePoint {
    coordinates: Vec<f64>,
    log_loss: f64,
}

/// The particles of a multilevel splitting run.
pub struct LevelSetPopulation<'a> {
    loss: &'a SumOfSquares,
    points: Vec<SamplePoint>,
    /// ln ε.
    log_threshold: f64,
    stream: Rng,
    /// A buffer for the coordinates of a proposal.
    trial: Vec<f64>,
}

/// Computes sign(x) · |x|^power.
fn signed_power(x: f64, power: f64) -> f64 {
    if power == 1.0 { x } else { x.abs().powf(power).copysign(x) }
}

impl<'a> LevelSetPopulation<'a> {
    /// Draws `count` independent points from the weight on the whole box.
    pub fn new(loss: &'a SumOfSquares, count: usize, mut rng: Rng) -> Self {
        let mut draw = || {
            let draws = loss.domains.iter().map(|axis| {
                axis.high
                    * signed_power(rng.random_range(axis.low / axis.high..1.0), 1.0 / (1.0 + axis.power))
            });
            let coordinates: Vec<_> = draws.collect();
            SamplePoint { log_loss: loss.compute_log_loss(&coordinates), coordinates }
        };
        let points = (0..count).map(|_| draw()).collect();
        Self { loss, points, log_threshold: f64::INFINITY, stream: rng, trial: vec![0.0; loss.domains.len()] }
    }

    /// Whether ε is still above the rounding error of K, for at least 90% of the points.
    pub fn is_above_rounding(&self) -> bool {
        let is_accurate = |point: &&SamplePoint| {
            self.loss.compute_log_loss_bound(&point.coordinates) < self.log_threshold + 1.0
        };
        10 * self.points.iter().filter(is_accurate).count() >= 9 * self.points.len()
    }

    /// Lowers ε to the median K, resamples the population from the points below it, and moves each one.
    /// Returns ln ε and the estimated fraction of the volume that remains.
    pub fn halve_volume(&mut self) -> (f64, f64) {
        self.points.sort_by(|x, y| x.log_loss.total_cmp(&y.log_loss));
        let count = self.points.len();
        let survivor_count = self.points.len() / 2;
        self.log_threshold = self.points[survivor_count].log_loss;
        let survivors = self.points[..survivor_count].to_vec();
        let dimension = self.trial.len();
        let extent = |axis: usize| {
            survivors.iter().map(|survivor| survivor.coordinates[axis].abs()).fold(0.0, f64::max)
        };
        let extents: Vec<_> = (0..dimension).map(extent).collect();
        for index in 0..count {
            let mut point = survivors[index % survivor_count].clone();
            for move_index in 0..dimension.min(MAX_MOVES) {
                let axis =
                    if dimension > MAX_MOVES { self.stream.random_range(0..dimension) } else { move_index };
                self.move_along_axis(&mut point, axis, extents[axis]);
                // Other survivors indicate the directions in which the level set is elongated.
                let others = [(); 3].map(|()| {
                    &survivors[(index + self.stream.random_range(1..survivor_count)) % survivor_count]
                        .coordinates[..]
                });
                match self.stream.random_range(0..4) {
                    0 => self.move_along_curve(&mut point, axis, others),
                    1 => {
                        let log_ratios = others[0].iter().zip(others[1]).map(|(x, y)| (x / y).abs().ln());
                        self.move_by_scaling(&mut point, &Vec::from_iter(log_ratios));
                    }
                    _ => self.move_along_chord(&mut point, others[0], others[1]),
                }
            }
            self.move_by_scaling(&mut point, &vec![1.0; dimension]);
            self.points[index] = point;
        }
        // This makes ln(fraction) unbiased to second order, as the threshold is an order statistic.
        (self.log_threshold, (survivor_count as f64 + 0.5) / (count as f64 + 0.5))
    }

    /// Translates the point along the difference of two other points, as in differential evolution.
    fn move_along_chord(&mut self, point: &mut SamplePoint, start: &[f64], end: &[f64]) {
        self.slice_sample(point, |coordinates, t| {
            for (x, (start, end)) in coordinates.iter_mut().zip(start.iter().zip(end)) {
                *x += 3.0 * t * (end - start);
            }
            0.0
        });
    }

    /// Slice-samples the coordinate x at index `axis`, in the variable x^(1 + p), where the weight |x|^p is uniform.
    /// `extent` is the largest |x| in the population.
    fn move_along_axis(&mut self, point: &mut SamplePoint, axis: usize, extent: f64) {
        let power = 1.0 + self.loss.domains[axis].power;
        let slice_width = 4.0 * extent.powf(power);
        self.slice_sample(point, |coordinates, t| {
            let before = coordinates[axis];
            coordinates[axis] = signed_power(signed_power(before, power) + t * slice_width, 1.0 / power);
            if power == 1.0 { 0.0 } else { (1.0 - power) * (coordinates[axis] / before).abs().ln() }
        });
    }

    /// Shears the point along the cubic curve through the origin and the three `nodes`, parametrised by the
    /// coordinate `axis`.
    fn move_along_curve(&mut self, point: &mut SamplePoint, axis: usize, nodes: [&[f64]; 3]) {
        let [a, b, c] = nodes.map(|node| node[axis]);
        if a == b || b == c || a == c {
            return;
        }
        let lagrange = |x: f64| {
            [[a, b, c], [b, c, a], [c, a, b]].map(|[a, b, c]| x / a * (x - b) / (a - b) * (x - c) / (a - c))
        };
        self.slice_sample(point, |coordinates, t| {
            let [before, after] = [coordinates[axis], coordinates[axis] + 3.0 * t * a].map(lagrange);
            for (index, x) in coordinates.iter_mut().enumerate() {
                *x += (0..3).map(|node| (after[node] - before[node]) * nodes[node][index]).sum::<f64>();
            }
            0.0
        });
    }

    /// Multiplies coordinate i by e^(3t · `degrees[i]`) for a slice-sampled t, which follows the orbits of a
    /// quasi-homogeneous loss.
    fn move_by_scaling(&mut self, point: &mut SamplePoint, degrees: &[f64]) {
        self.slice_sample(point, |coordinates, t| {
            coordinates.iter_mut().zip(degrees).for_each(|(x, degree)| *x *= (3.0 * t * degree).exp());
            3.0 * t * degrees.iter().sum::<f64>()
        });
    }

    /// Takes one step of Neal's slice sampling with shrinkage. `flow` moves the coordinates by the time t,
    /// and returns ln of its Jacobian.
    fn slice_sample(&mut self, point: &mut SamplePoint, flow: impl Fn(&mut [f64], f64) -> f64) {
        let log_height = self.loss.compute_log_weight(&point.coordinates) + self.stream.random::<f64>().ln();
        let mut low = -self.stream.random::<f64>();
        let mut high = low + 1.0;
        for _ in 0..MAX_SHRINKS {
            let time = low + (high - low) * self.stream.random::<f64>();
            self.trial.copy_from_slice(&point.coordinates);
            if flow(&mut self.trial, time) + self.loss.compute_log_weight(&self.trial) > log_height {
                let log_loss = self.loss.compute_log_loss(&self.trial);
                if log_loss < self.log_threshold {
                    point.coordinates.copy_from_slice(&self.trial);
                    point.log_loss = log_loss;
                    return;
                }
            }
            *(if time < 0.0 { &mut low } else { &mut high }) = time;
        }
    }
}
