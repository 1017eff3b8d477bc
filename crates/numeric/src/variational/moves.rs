//! Search moves, which take a local minimum of the free energy to the basin of another.

use super::Problem;
use super::layout::FactorTable;
use super::solver::VariationalState;
use crate::random::Rng;
use rand::RngExt;

/// The number of components that one pass tries to deactivate, and the number that it tries to split.
const MAX_CANDIDATES: usize = 4;

/// A change to the factors' means, from which a new descent starts.
#[derive(Clone, Copy)]
pub enum SearchMove {
    /// Sets one component to zero.
    Deactivate(usize),
    /// Divides `component` at random between itself and `into`, whose own counts go to the other components.
    Split { component: usize, into: usize },
    /// Adds a small constant to every entry. Under a small prior shape no iteration would raise an entry near zero,
    /// however much that would improve the fit.
    LiftZeros,
    /// On `axis`, subtracts the largest multiple of `source` from `target` that keeps it non-negative. The other
    /// factor compensates, so UV is unchanged.
    Shear { axis: usize, target: usize, source: usize },
}

/// Which components are active in a fit.
pub struct ComponentActivity {
    /// The total count allocated to each component.
    counts: Vec<f64>,
    /// In decreasing order of count.
    pub active: Vec<usize>,
    pub inactive: Vec<usize>,
    /// The number of leading components that are fixed.
    fixed_count: usize,
}

impl ComponentActivity {
    /// Classifies the components. One is active if it is fixed, or if its count exceeds either min(a, b) + ½ or half
    /// the largest count. Here a and b are the sums of its prior shapes on the two axes: the prior alone can give an
    /// inactive component up to min(a, b) counts.
    pub fn from_state(problem: &Problem, state: &VariationalState) -> Self {
        let (fixed_count, fixed_axis) = problem.fixed_count_and_axis();
        let shapes = &state.factors[1 - fixed_axis].shapes;
        let phi = problem.priors[1 - fixed_axis].shape;
        let counts: Vec<f64> =
            (0..shapes.rank).map(|k| shapes.iter_component(k).map(|shape| shape - phi).sum()).collect();
        let [a, b] = problem.counts.axis_lengths.map(|length| length as f64);
        let prior_count = (a * problem.priors[0].shape).min(b * problem.priors[1].shape) + 0.5;
        let threshold = prior_count.min(counts.iter().copied().fold(0.0, f64::max) / 2.0);
        let (mut active, inactive): (Vec<_>, Vec<_>) =
            (0..counts.len()).partition(|&k| k < fixed_count || counts[k] > threshold);
        active.sort_by(|&k, &l| counts[l].total_cmp(&counts[k]));
        Self { counts, active, inactive, fixed_count }
    }
}

impl SearchMove {
    /// The moves to try, the most promising first.
    pub fn list_candidates(
        state: &VariationalState,
        ComponentActivity { counts, active, inactive, fixed_count }: ComponentActivity,
        includes_shears: bool,
    ) -> Vec<Self> {
        let mut removable = if active.len() > 1 { active.clone() } else { Vec::new() };
        removable.retain(|&k| k >= fixed_count);
        let importance = score_importance(state, &active, &counts);
        removable.sort_by(|&k, &l| importance[k].total_cmp(&importance[l]));

        let mut moves: Vec<_> = removable.iter().take(MAX_CANDIDATES).map(|&k| Self::Deactivate(k)).collect();
        if let Some(&into) = inactive.first().or(removable.first()) {
            let others = active.iter().filter(|&&component| component != into);
            moves.extend(others.take(MAX_CANDIDATES).map(|&component| Self::Split { component, into }));
        }
        moves.extend((active.len() > 1).then_some(Self::LiftZeros));
        if includes_shears {
            moves.extend(
                iter_ordered_pairs(&active)
                    .flat_map(|(target, source)| [0, 1].map(|axis| Self::Shear { axis, target, source })),
            );
        }
        moves
    }

    /// Applies the move to the `means` of both factors. `total_count` is the sum of the matrix.
    pub fn apply(self, means: &mut [FactorTable; 2], total_count: f64, rng: &mut Rng) {
        let min_ratio = |table: &FactorTable, target, source| {
            table
                .iter_component(target)
                .zip(table.iter_component(source))
                .map(|(x, y)| x / y)
                .fold(f64::MAX, f64::min)
        };
        let multiplier = if let Self::Shear { axis, target, source } = self {
            min_ratio(&means[axis], target, source)
        } else {
            0.0
        };
        for (table_axis, table) in means.iter_mut().enumerate() {
            let rows = 0..table.row_count;
            match self {
                Self::Deactivate(component) => rows.for_each(|row| table[(row, component)] = 0.0),
                Self::Split { component, into } => rows.for_each(|row| {
                    let scaled = table[(row, component)] * std::f64::consts::SQRT_2;
                    let fraction = rng.random_range(0.25..0.75);
                    table[(row, component)] = scaled * fraction;
                    table[(row, into)] = scaled * (1.0 - fraction);
                }),
                Self::LiftZeros => (0..table.rank).for_each(|k| {
                    // About one entry's standard deviation, so that the fit changes little.
                    let floor =
                        table.iter_component(k).sum::<f64>() / (total_count * table.row_count as f64).sqrt();
                    rows.clone().for_each(|row| table[(row, k)] += floor);
                }),
                Self::Shear { axis, target, source } => rows.for_each(|row| {
                    if table_axis == axis {
                        table[(row, target)] =
                            (table[(row, target)] - multiplier * table[(row, source)]).max(0.0);
                    } else {
                        table[(row, source)] += multiplier * table[(row, target)];
                    }
                }),
            }
        }
    }
}

/// Every ordered pair of two different `components`.
fn iter_ordered_pairs(components: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    components.iter().flat_map(|&k| components.iter().map(move |&l| (k, l))).filter(|(k, l)| k != l)
}

/// For each component, its count times its squared Hellinger distance from the nearest other in either factor.
/// A small or duplicated component scores low, and is the best candidate for removal.
fn score_importance(state: &VariationalState, active: &[usize], counts: &[f64]) -> Vec<f64> {
    let mut max_overlaps = vec![0.0f64; counts.len()];
    for factor in &state.factors {
        let roots = factor.shapes.to_array().mapv_into(f64::sqrt);
        let overlaps = roots.t().dot(&roots);
        for (k, l) in iter_ordered_pairs(active) {
            max_overlaps[k] =
                max_overlaps[k].max(overlaps[(k, l)] / (overlaps[(k, k)] * overlaps[(l, l)]).sqrt());
        }
    }
    counts.iter().zip(max_overlaps).map(|(count, overlap)| count * (1.0 - overlap)).collect()
}
