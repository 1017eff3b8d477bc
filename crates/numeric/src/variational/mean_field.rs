//! The public form of the variational posterior, and its conversion to and from the optimiser's state.

use super::Problem;
use super::solver::VariationalState;
use ndarray::{Array1, Array2, Axis};
use nmf_core::{Result, require};
use serde::{Deserialize, Serialize};

/// Independent gamma distributions for the entries of U and V. Within a component of a factor they share a rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeanField {
    /// Rows × rank.
    pub u_shape: Array2<f64>,
    /// One for each component.
    pub u_rate: Array1<f64>,
    /// Rank × columns.
    pub v_shape: Array2<f64>,
    /// One for each component.
    pub v_rate: Array1<f64>,
}

fn check_rate_count(name: &str, rank: usize, rates: &Array1<f64>) -> Result<()> {
    require!(rates.len() == rank, Data, "{name} has {rank} components, but {} rates", rates.len());
    Ok(())
}

impl MeanField {
    /// The posterior mean of U. It is an error unless `u_rate` has one entry per column of `u_shape`.
    pub fn mean_u(&self) -> Result<Array2<f64>> {
        check_rate_count("U", self.u_shape.ncols(), &self.u_rate)?;
        Ok(&self.u_shape / &self.u_rate)
    }

    /// The posterior mean of V. It is an error unless `v_rate` has one entry per row of `v_shape`.
    pub fn mean_v(&self) -> Result<Array2<f64>> {
        check_rate_count("V", self.v_shape.nrows(), &self.v_rate)?;
        Ok(&self.v_shape / &self.v_rate.view().insert_axis(Axis(1)))
    }

    pub(super) fn from_state(problem: &Problem, state: &VariationalState) -> Self {
        let [u, v] = problem.counts.orient(state.factors.each_ref());
        Self {
            u_shape: u.shapes.to_array(),
            u_rate: u.rates.clone().into(),
            v_shape: Array2::from_shape_fn((v.shapes.rank, v.shapes.row_count), |(k, j)| v.shapes[(j, k)]),
            v_rate: v.rates.clone().into(),
        }
    }

    /// Converts to the optimiser's state. Rejects dimensions that do not match `problem`, and shapes or rates outside
    /// 1e-30 to 1e30.
    pub(super) fn to_state(&self, problem: &Problem) -> Result<VariationalState> {
        let rank = self.u_rate.len();
        problem.check_rank(rank)?;
        let mut state = VariationalState::from_prior(problem, rank);
        let given = [("U", self.u_shape.view(), &self.u_rate), ("V", self.v_shape.t(), &self.v_rate)];
        for (factor, (name, shapes, rates)) in state.factors.iter_mut().zip(problem.counts.orient(given)) {
            let row_count = factor.shapes.row_count;
            require!(
                shapes.dim() == (row_count, rank),
                Data,
                "{name} has {} shapes for each of {} components, expected {row_count} for each of {rank}",
                shapes.nrows(),
                shapes.ncols()
            );
            check_rate_count(name, rank, rates)?;
            require!(
                shapes.iter().chain(rates).all(|value| (1e-30..=1e30).contains(value)),
                Data,
                "the shapes and rates of {name} must lie between 1e-30 and 1e30"
            );
            shapes.indexed_iter().for_each(|(index, &shape)| factor.shapes[index] = shape);
            factor.rates = rates.to_vec();
        }
        Ok(state)
    }
}
