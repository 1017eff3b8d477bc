//! Projection of new data onto the components of a fit.

use super::{Factorisation, FitSettings, Method, MethodOutcome, fit};
use crate::{Progress, Result, Silent};
use ndarray::{Array2, ArrayView2, Axis};
use nmf_core::require_parameter;
use nmf_input::{Dataset, align_components};
use nmf_numeric::dispersion::{CountLaw, Noise};
use nmf_numeric::factors::Factors;

impl Factorisation {
    /// Estimates the weights of the columns of `dataset`, with U fixed at this fit's components.
    ///
    /// The method, the prior settings, the seed and the family of the likelihood are this fit's. The prior's scale and
    /// the dispersion are estimated from `dataset`. Rows are matched by label, or by position if either dataset has no
    /// labels. In the result, `factors.v` holds the weights, and `factors.u` follows the row order of `dataset`.
    ///
    /// Fails if the rows do not match, or if the method is [`Method::Smc`], which cannot hold U fixed.
    ///
    /// ```
    /// use nmf_verify::{Dataset, factorise, ndarray::array};
    ///
    /// let fitted = factorise(&Dataset::dense(array![[100.0, 200.0], [300.0, 600.0]])?, 1)?;
    /// let projected = fitted.transform(&Dataset::dense(array![[250.0], [750.0]])?)?;
    /// assert!((projected.factors.v[(0, 0)] - 1000.0).abs() < 10.0);
    /// let bounds = projected.interval_bounds().unwrap();
    /// assert!(bounds.lower.v[(0, 0)] < 1000.0 && 1000.0 < bounds.upper.v[(0, 0)]);
    /// # Ok::<(), nmf_verify::Error>(())
    /// ```
    pub fn transform(&self, dataset: &Dataset) -> Result<Factorisation> {
        self.transform_with_progress(dataset, &Silent)
    }

    /// [`Self::transform`], with progress reporting and cancellation.
    pub fn transform_with_progress(
        &self,
        dataset: &Dataset,
        progress: &dyn Progress,
    ) -> Result<Factorisation> {
        require_parameter!(
            !matches!(self.method, Method::Smc(_)),
            "method" = self.method.name(),
            "cannot hold U fixed, so its fit cannot transform data: fit with vb or gibbs"
        );
        // Least squares can leave components at zero. They sort last, and `fixed_u` rejects them.
        let u = self.factors.u.view();
        let nonzero_rank =
            u.axis_iter(Axis(1)).rposition(|column| column.sum() > 0.0).map_or(0, |last| last + 1);
        let components =
            align_components(u.split_at(Axis(1), nonzero_rank).0, self.row_labels.as_deref(), dataset)
                .map_err(|error| error.with_context("the fitted U does not match the data: ", ""))?;
        let likelihood = self.counts.map(|assumptions| match assumptions.noise {
            Noise::Poisson => CountLaw::Poisson,
            _ => CountLaw::NegativeBinomial,
        });
        let settings = FitSettings {
            rank: nonzero_rank,
            method: self.method,
            likelihood,
            fixed_u: Some(components),
            ..self.settings.clone()
        };
        let mut projected = fit(dataset, &settings, progress)?;
        if nonzero_rank < u.ncols() {
            projected.append_zero_components(u.ncols())?;
        }
        Ok(projected)
    }

    /// Extends every array that is indexed by component to `rank` components, with zeros.
    fn append_zero_components(&mut self, rank: usize) -> Result<()> {
        let pad_columns = |matrix: ArrayView2<f64>| {
            Array2::from_shape_fn((matrix.nrows(), rank), |index| matrix.get(index).copied().unwrap_or(0.0))
        };
        let pad_factors = |Factors { u, v }: &Factors| Factors {
            u: pad_columns(u.view()),
            v: pad_columns(v.t()).t().as_standard_layout().into_owned(),
        };
        self.settings.rank = rank;
        for factors in self.intervals.iter_mut().flatten().chain([&mut self.factors]) {
            *factors = pad_factors(factors);
        }
        if let MethodOutcome::Variational { optimization, .. }
        | MethodOutcome::LeastSquares { optimization, .. } = &mut self.outcome
        {
            optimization.similarities = pad_columns(optimization.similarities.view());
        }
        self.outcome.map_draws(|draw| Ok(pad_factors(&draw)))
    }
}
