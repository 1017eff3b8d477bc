//! The global search for the minimum free energy: random restarts, tempering in n, and moves between minima.

use super::factor::MeanKind;
use super::moves::{ComponentActivity, SearchMove};
use super::solver::{CHECK_INTERVAL, DescentCriteria, MeanFieldOptimizer, MomentumDescent, VariationalState};
use super::{Problem, VariationalOptions};
use crate::driver::{self, IterationStatus};
use crate::random::{Rng, create_rng};
use nmf_core::{Progress, Result};
use rand::RngExt;
use rand_distr::Exp1;

/// The iterations with arithmetic means that precede a descent.
const WARM_UP_ITERATIONS: usize = 40;
/// Newton steps are used with at most this many variables, and at least this mean count per cell.
const MAX_NEWTON_VARIABLES: usize = 600;
const MIN_NEWTON_MEAN_COUNT: f64 = 300.0;
/// The first-order iterations that precede Newton steps.
const ITERATIONS_BEFORE_NEWTON: usize = 64;
/// The ratio of n between successive tempering steps.
const TEMPERING_RATIO: f64 = 10.0;
/// Above this many variables, restarts run in sequence and each uses all threads, which bounds the memory.
const MAX_PARALLEL_RESTART_VARIABLES: usize = 500_000;

/// Variational Bayes at one rank, as a [`driver::Solver`].
pub struct VariationalSolver<'a> {
    pub problem: &'a Problem,
    pub rank: usize,
    pub options: &'a VariationalOptions,
    pub seed: u64,
    /// The initial state of the first restart, instead of a random one. It may belong to another problem.
    pub initial_state: Option<&'a VariationalState>,
    /// Whether search moves are tried at each local minimum.
    pub tries_moves: bool,
    pub progress: &'a dyn Progress,
}

/// One restart in progress.
pub struct VariationalRestart<'a> {
    pub search: LocalSearch<'a>,
    pub state: VariationalState,
    descent: Option<MomentumDescent>,
    move_count: usize,
}

impl<'a> driver::Solver for VariationalSolver<'a> {
    type State = VariationalRestart<'a>;

    fn check_interval(&self) -> usize {
        // Evaluating the free energy costs two iterations, and a fixed number of iterations does not need it.
        if self.options.iterations.is_some() { 16 * CHECK_INTERVAL } else { CHECK_INTERVAL }
    }

    fn allows_parallel_restarts(&self) -> bool {
        self.problem.variable_count(self.rank) <= MAX_PARALLEL_RESTART_VARIABLES
    }

    fn initialize(&self, index: usize) -> Result<VariationalRestart<'a>> {
        let rng = create_rng(self.seed, "variational", &[self.rank as u64, index as u64]);
        let mut search = LocalSearch::new(self.problem, self.rank, self.options, rng);
        let state = match self.initial_state.filter(|_| index == 0) {
            Some(state) => search.transfer_state(state),
            None if self.options.iterations.is_some() => search.draw_initial_state(),
            None => search.initialize_by_tempering(index, self.tries_moves, self.progress)?,
        };
        if self.options.iterations.is_some() {
            search.optimizer.iterations = 0;
        }
        Ok(VariationalRestart { search, state, descent: None, move_count: 0 })
    }

    /// Runs `iterations` plain iterations if the options fix their number. Otherwise it runs a whole descent if
    /// `is_stiff`, and else one round. The residual is the natural gradient's norm once the descent stalls, and
    /// infinite until then.
    fn iterate(
        &self,
        VariationalRestart { search, state, descent, .. }: &mut VariationalRestart<'a>,
        iterations: usize,
    ) -> Result<IterationStatus> {
        let has_stalled = if self.options.iterations.is_some() {
            search.optimizer.run_steps_and_evaluate(state, iterations);
            false
        } else if search.is_stiff {
            search.minimize_locally(state, f64::INFINITY, self.progress)?;
            true
        } else {
            let descent = descent.get_or_insert_with(|| MomentumDescent::new(&mut search.optimizer, state));
            descent.run_round(&mut search.optimizer, state, self.options.tolerance);
            descent.has_stalled()
        };
        let residual =
            if has_stalled { search.optimizer.compute_natural_gradient_norm(state) } else { f64::INFINITY };
        Ok(IterationStatus { objective: state.excess, residual })
    }

    /// Tries the search moves if `tries_moves` is set, at most 2 × `rank` times per restart. Returns whether one
    /// lowered the free energy.
    fn escape_stationary_point(
        &self,
        restart: &mut VariationalRestart<'a>,
        progress: &dyn Progress,
    ) -> Result<bool> {
        restart.descent = None;
        restart.move_count += 1;
        Ok(self.tries_moves
            && restart.move_count <= 2 * self.rank
            && restart.search.try_moves(&mut restart.state, progress)?)
    }
}

/// Initialisation, descent and search moves for one restart.
pub struct LocalSearch<'a> {
    pub optimizer: MeanFieldOptimizer<'a>,
    options: &'a VariationalOptions,
    rng: Rng,
    /// Whether the problem is small and its counts large, so that it uses Newton steps and tempering.
    is_stiff: bool,
}

impl<'a> LocalSearch<'a> {
    pub fn new(problem: &'a Problem, rank: usize, options: &'a VariationalOptions, rng: Rng) -> Self {
        let is_stiff = problem.heterogeneous.is_none()
            && problem.variable_count(rank) <= MAX_NEWTON_VARIABLES
            && problem.mean_count() >= MIN_NEWTON_MEAN_COUNT;
        Self { optimizer: MeanFieldOptimizer::new(problem, rank), options, rng, is_stiff }
    }

    /// The state after one allocation of the counts by the optimiser's current weights.
    fn allocate_counts(&mut self) -> VariationalState {
        let mut state = VariationalState::from_prior(self.optimizer.problem, self.optimizer.rank());
        self.optimizer.update_posterior(&mut state, None);
        state
    }

    /// The state after one allocation of the counts by random weights.
    pub fn draw_initial_state(&mut self) -> VariationalState {
        for weights in &mut self.optimizer.weights {
            for index in ndarray::indices((weights.row_count, weights.rank)) {
                weights[index] = 0.1 + self.rng.sample::<f64, _>(Exp1);
            }
        }
        self.allocate_counts()
    }

    /// The state after one allocation of the counts by the means of `other`, which may belong to another problem.
    fn transfer_state(&mut self, other: &VariationalState) -> VariationalState {
        self.optimizer.load_means(other, MeanKind::Arithmetic);
        self.allocate_counts()
    }

    /// Runs iterations with arithmetic means, which deactivate no component, from `start` or from a random state.
    pub fn warm_up(&mut self, start: Option<&VariationalState>) -> VariationalState {
        let mut state = match start {
            Some(start) => self.transfer_state(start),
            None => self.draw_initial_state(),
        };
        self.optimizer.run_momentum_steps(&mut state, MeanKind::Arithmetic, 0..WARM_UP_ITERATIONS);
        state
    }

    /// The initial state of restart `index`, from a random warm-up. If `is_stiff`, the problem is then solved with
    /// scaled-down counts, where descent is faster, and the scale is raised in steps. The smallest scale depends on
    /// `index`, which spreads the restarts over more minima.
    fn initialize_by_tempering(
        &mut self,
        index: usize,
        tries_moves: bool,
        progress: &dyn Progress,
    ) -> Result<VariationalState> {
        let problem = self.optimizer.problem;
        let min_mean_count = 30.0 * TEMPERING_RATIO.powi(index as i32 % 3);
        let step_count = if self.is_stiff {
            ((problem.mean_count() / min_mean_count).log(TEMPERING_RATIO) as i32).max(0)
        } else {
            0
        };
        self.optimizer.data_fraction = problem.cell_weight * TEMPERING_RATIO.powi(-step_count);
        let mut state = self.warm_up(None);
        self.optimizer.run_step(&mut state);
        for step in (0..step_count).rev() {
            self.minimize_locally(&mut state, f64::INFINITY, progress)?;
            for _ in 0..if tries_moves { 2 * self.optimizer.rank() } else { 0 } {
                if !self.try_moves(&mut state, progress)? {
                    break;
                }
            }
            self.optimizer.data_fraction = problem.cell_weight * TEMPERING_RATIO.powi(-step);
            self.optimizer.run_step(&mut state);
        }
        Ok(state)
    }

    /// Descends to the local minimum. The first-order phase ends early once it cannot reach `excess_to_beat`.
    pub fn minimize_locally(
        &mut self,
        state: &mut VariationalState,
        excess_to_beat: f64,
        progress: &dyn Progress,
    ) -> Result<()> {
        let VariationalOptions { tolerance, max_iterations, .. } = *self.options;
        let max_iterations =
            if self.is_stiff { max_iterations.min(ITERATIONS_BEFORE_NEWTON) } else { max_iterations };
        let criteria = DescentCriteria { tolerance, max_iterations, excess_to_beat };
        self.optimizer.descend(state, criteria, progress)?;
        if self.is_stiff {
            self.optimizer.minimize_by_newton(state);
        }
        Ok(())
    }

    /// Applies the first move whose local minimum has a lower free energy, and returns whether there was one.
    fn try_moves(&mut self, state: &mut VariationalState, progress: &dyn Progress) -> Result<bool> {
        let excess_to_beat =
            state.excess - (10.0 * self.optimizer.negligible_gain(state, self.options.tolerance)).max(1e-3);
        // A prior shape below ½ favours zeros, so each corner of the set of equal products is a local minimum.
        let problem = self.optimizer.problem;
        let includes_shears = self.is_stiff && problem.priors.iter().any(|prior| prior.shape < 0.5);
        let activity = ComponentActivity::from_state(problem, state);
        for search_move in SearchMove::list_candidates(state, activity, includes_shears) {
            let mut trial = self.apply_move(state, search_move);
            self.minimize_locally(&mut trial, excess_to_beat, progress)?;
            if trial.excess < excess_to_beat {
                *state = trial;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The state after `search_move`, from which a descent can start.
    fn apply_move(&mut self, state: &VariationalState, search_move: SearchMove) -> VariationalState {
        let mut trial = state.clone();
        self.optimizer.load_means(state, MeanKind::Arithmetic);
        let total_count = self.optimizer.problem.counts.total * self.optimizer.data_fraction;
        search_move.apply(&mut self.optimizer.weights, total_count, &mut self.rng);
        self.optimizer.update_posterior(&mut trial, None);
        if let SearchMove::Split { .. } | SearchMove::LiftZeros = search_move {
            self.optimizer.run_momentum_steps(&mut trial, MeanKind::Arithmetic, 0..WARM_UP_ITERATIONS / 2);
        }
        trial
    }

    /// Maximises the likelihood by EM from a variational `state`, after reactivating its inactive components.
    pub fn maximize_likelihood(
        &mut self,
        mut state: VariationalState,
        progress: &dyn Progress,
    ) -> Result<VariationalState> {
        let ComponentActivity { active, inactive, .. } =
            ComponentActivity::from_state(self.optimizer.problem, &state);
        self.optimizer.drop_prior();
        for (&into, &component) in inactive.iter().zip(active.iter().cycle()) {
            state = self.apply_move(&state, SearchMove::Split { component, into });
        }
        let VariationalOptions { tolerance, max_iterations, .. } = *self.options;
        let criteria = DescentCriteria { tolerance, max_iterations, excess_to_beat: f64::INFINITY };
        self.optimizer.descend(&mut state, criteria, progress)?;
        Ok(state)
    }
}
