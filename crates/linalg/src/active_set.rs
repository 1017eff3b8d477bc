//! Lawson and Hanson's active-set method, for least squares over non-negative variables.
//!
//! Variables are either *free* or held at zero. Each iteration moves towards the minimiser over the free
//! variables. If one of them reaches zero on the way it is held there; otherwise a held variable is freed.

/// The two steps of the method that depend on how a problem is stored.
pub trait ActiveSetProblem {
    /// Why a step failed.
    type Error;

    /// Appends to the empty `minimizer` the optimal value of each variable in [`ActiveSet::free_variables`], in
    /// that order, with the other variables at zero. The values may be negative.
    fn solve_subproblem(&mut self, state: &ActiveSet, minimizer: &mut Vec<f64>) -> Result<(), Self::Error>;

    /// A held variable whose increase lowers the objective, or `None` if the point is optimal. It is called
    /// only at the minimiser of the last subproblem.
    fn select_entering_variable(&mut self, state: &ActiveSet) -> Result<Option<usize>, Self::Error>;
}

/// A feasible point and its free variables. Its memory can be reused from one problem to the next.
#[derive(Clone, Debug, Default)]
pub struct ActiveSet {
    point: Vec<f64>,
    free_variables: Vec<usize>,
    is_free: Vec<bool>,
    /// The buffer for [`ActiveSetProblem::solve_subproblem`].
    minimizer: Vec<f64>,
}

impl ActiveSet {
    /// Starts from a non-negative point, whose positive variables are free.
    pub fn reset(&mut self, point: impl IntoIterator<Item = f64>) {
        self.point.clear();
        self.point.extend(point);
        self.is_free.clear();
        self.is_free.extend(self.point.iter().map(|&value| value > 0.0));
        self.free_variables.clear();
        self.free_variables.extend((0..self.point.len()).filter(|&variable| self.is_free[variable]));
    }

    /// The value of every variable.
    #[inline]
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// The free variables, in the order in which they were freed.
    #[inline]
    pub fn free_variables(&self) -> &[usize] {
        &self.free_variables
    }

    /// The variables that are held at zero, in increasing order.
    #[inline]
    pub fn held_variables(&self) -> impl Iterator<Item = usize> {
        self.is_free.iter().enumerate().filter_map(|(variable, is_free)| (!is_free).then_some(variable))
    }

    /// Runs the method, and returns whether it reached an optimal point within `max_iterations`. In exact
    /// arithmetic it terminates, so the limit only ends a cycle that rounding causes.
    pub fn minimize<P: ActiveSetProblem>(
        &mut self,
        problem: &mut P,
        max_iterations: usize,
    ) -> Result<bool, P::Error> {
        for _ in 0..max_iterations {
            let mut minimizer = std::mem::take(&mut self.minimizer);
            minimizer.clear();
            problem.solve_subproblem(self, &mut minimizer)?;
            let blocking_position = self.move_towards(&minimizer);
            self.minimizer = minimizer;

            if let Some(position) = blocking_position {
                let variable = self.free_variables.remove(position);
                self.point[variable] = 0.0;
                self.is_free[variable] = false;
            } else if let Some(variable) = problem.select_entering_variable(self)? {
                self.free_variables.push(variable);
                self.is_free[variable] = true;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves as far towards `minimizer` as non-negativity allows (the ratio test). Returns the position in
    /// `free_variables` of the variable that blocks the step, if one does.
    fn move_towards(&mut self, minimizer: &[f64]) -> Option<usize> {
        let mut step_size = 1.0;
        let mut blocking_position = None;
        for (position, (&variable, &target)) in self.free_variables.iter().zip(minimizer).enumerate() {
            if target < 0.0 {
                let max_step_size = self.point[variable] / (self.point[variable] - target);
                if max_step_size <= step_size {
                    step_size = max_step_size;
                    blocking_position = Some(position);
                }
            }
        }
        for (&variable, &target) in self.free_variables.iter().zip(minimizer) {
            let value = &mut self.point[variable];
            *value = ((1.0 - step_size) * *value + step_size * target).max(0.0);
        }
        blocking_position
    }
}
