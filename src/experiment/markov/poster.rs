//! Runs the experiments behind the poster's three figures.

use super::study::RANK;
use super::{
    BaselineMethod, ConfidenceInterval, InitialisationStudy, MatrixFamily, MatrixTrial, MultiStartSolutions,
};
use crate::{Progress, Result, Silent};
use ndarray::Array2;
use nmf_core::require_parameter;
use nmf_numeric::matrix::Matrix;
use nmf_numeric::random::create_rng;
use nmf_numeric::updates::LeastSquares;
use serde::{Deserialize, Serialize};

/// The poster's number of columns for Gillis' preprocessing. The uniquely factorisable matrices have it too.
const SMALL_SAMPLE_COUNT: usize = 200;
/// The runs of Figure 1 are cheap, so they get enough iterations to converge.
const FIGURE_1_ITERATIONS: usize = 20_000;

/// The sizes of the experiments. The poster fixes the dimensions and the samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PosterDesign {
    /// The numbers of rows. Each study has one matrix for each.
    pub dimensions: Vec<usize>,
    /// The number of columns of the Gaussian mixture on which NNDSVD is tested.
    pub samples: usize,
    /// The number of iterations of each run.
    pub iterations: usize,
    /// The number of random starts on each matrix of 200 columns.
    pub starts: usize,
    /// The number of random starts on each matrix of `samples` columns.
    pub large_starts: usize,
}

impl Default for PosterDesign {
    fn default() -> Self {
        let dimensions = (10..=100).step_by(10).collect();
        Self { dimensions, samples: 20_000, iterations: 200, starts: 20, large_starts: 4 }
    }
}

/// The results behind the poster's figures.
#[derive(Clone, Debug, Serialize)]
pub struct Poster {
    /// The sizes that were used.
    pub design: PosterDesign,
    /// The matrix of Figure 1, with three rows.
    pub example: Array2<f64>,
    /// Three solutions of rank 3 for `example`, from random starts.
    pub solutions: MultiStartSolutions,
    /// The negative control: three solutions for a matrix whose factorisation is unique.
    pub control: MultiStartSolutions,
    /// The studies of Figure 2 on both families, and then those of Figure 3.
    pub studies: Vec<InitialisationStudy>,
}

impl Poster {
    /// Runs every experiment of `design`.
    pub fn run(design: &PosterDesign, seed: u64, progress: &dyn Progress) -> Result<Self> {
        let &PosterDesign { ref dimensions, samples, iterations, starts, large_starts } = design;
        require_parameter!(
            dimensions.len() >= 2
                && dimensions.iter().all(|dimension| (RANK + 1..=1_000).contains(dimension)),
            "dimensions" = format!("{dimensions:?}"),
            "must list at least two values, each from {} to 1000",
            RANK + 1
        );
        require_parameter!(
            (10..=200_000).contains(&samples),
            "samples" = samples,
            "must be from 10 to 200000"
        );
        require_parameter!(iterations > 0, "iterations" = iterations, "must be at least 1");
        require_parameter!((3..=1_000).contains(&starts), "starts" = starts, "must be from 3 to 1000");
        require_parameter!(
            (3..=1_000).contains(&large_starts),
            "large_starts" = large_starts,
            "must be from 3 to 1000"
        );
        let plans = [
            (MatrixFamily::Unique, SMALL_SAMPLE_COUNT, BaselineMethod::Nndsvd, starts),
            (MatrixFamily::Gaussians, samples, BaselineMethod::Nndsvd, large_starts),
            (MatrixFamily::Unique, SMALL_SAMPLE_COUNT, BaselineMethod::Gillis, starts),
            (MatrixFamily::Gaussians, SMALL_SAMPLE_COUNT, BaselineMethod::Gillis, starts),
        ];
        progress.plan(plans.len() * dimensions.len());
        let studies = plans.into_iter().map(|(family, samples, method, starts)| {
            InitialisationStudy::new(family, samples, method, iterations)
                .run(dimensions, starts, seed, progress)
        });
        let studies = studies.collect::<Result<_>>()?;
        let (example, solutions) = Self::run_figure_1(MatrixFamily::Interior, seed)?;
        let (_, control) = Self::run_figure_1(MatrixFamily::Unique, seed)?;
        Ok(Self { design: design.clone(), example, solutions, control, studies })
    }

    /// Draws a 3 × 40 matrix of `family`, and returns it with its factorisations of rank 3 from three random starts.
    pub fn run_figure_1(family: MatrixFamily, seed: u64) -> Result<(Array2<f64>, MultiStartSolutions)> {
        let values = family.draw_matrix(3, 40, 3, &mut create_rng(seed, "poster example", &[]));
        let matrix = Matrix::Dense(values.clone());
        Ok((
            values,
            MultiStartSolutions::solve(
                &LeastSquares::new(&matrix)?,
                3,
                3,
                FIGURE_1_ITERATIONS,
                seed,
                &Silent,
            )?,
        ))
    }

    /// [`InitialisationStudy::estimate_correlation`], pooled over the matrices of all studies. They are independent,
    /// and differences between their means can only widen the interval.
    pub fn estimate_correlation(&self, level: f64) -> Option<ConfidenceInterval> {
        let trials = self.studies.iter().flat_map(|study| &study.trials);
        ConfidenceInterval::for_mean_correlation(
            &trials.filter_map(MatrixTrial::compute_correlation).collect::<Vec<_>>(),
            level,
        )
    }
}
