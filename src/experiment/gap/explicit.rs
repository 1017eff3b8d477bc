//! An explicit variational distribution. F̄_n is a minimum, so the free energy of this one is an upper bound on it.

use crate::Result;
use crate::experiment::truth::Truth;
use ndarray::{Array1, Array2, ArrayView2};
use nmf_core::require_parameter;
use nmf_exact::model::{Model, Sizes};
use nmf_numeric::matrix::Matrix;
use nmf_numeric::prior::Prior;
use nmf_numeric::sampler::Posterior;
use nmf_numeric::variational::{MeanField, Problem};

/// Constructs a mean-field distribution near the true factors `u0` and `v0` at the sample size `n`, without
/// optimisation. The cost of an entry is its contribution to the free energy.
///
/// A positive true entry x gets Gamma(nx, n), which costs ½ ln n, and a zero gets Gamma(φ, n), which costs φ ln n. A
/// redundant component takes the cheapest of three forms: u shrinks to Gamma(φ_U, n) while v keeps its prior, for
/// Mφ_U ln n; the same with u and v exchanged; or a split of the first true component, for (M + N)/2 · ln n. For
/// positive factors the total is the sharp λ_vb times ln n.
pub fn create_explicit_distribution(
    model: &Model,
    (u0, v0): (ArrayView2<f64>, ArrayView2<f64>),
    n: f64,
) -> Result<MeanField> {
    let Sizes { rows, cols, rank, true_rank } = model.sizes();
    Posterior::check_size((rows, cols), rank)?;
    for (name, actual, expected) in [("u0", u0.dim(), (rows, true_rank)), ("v0", v0.dim(), (true_rank, cols))]
    {
        require_parameter!(
            actual == expected,
            name,
            "has shape {actual:?}, but the model needs {expected:?}"
        );
    }
    let prior = Prior::from_model(model)?;
    let (cost_u, cost_v) = (rows as f64 * prior.u().shape, cols as f64 * prior.v().shape);
    let splits_first_component = true_rank > 0 && cost_u.min(cost_v) > (rows + cols) as f64 / 2.0;
    let source = |k: usize| if k < true_rank { Some(k) } else { splits_first_component.then_some(0) };
    let copies =
        |k: usize| if splits_first_component && k == 0 { (rank - true_rank + 1) as f64 } else { 1.0 };
    let rates = |shrinks: bool, prior_rate: f64| {
        Array1::from_shape_fn(rank, |k| if shrinks || source(k).is_some() { n } else { prior_rate })
    };
    Ok(MeanField {
        u_shape: Array2::from_shape_fn((rows, rank), |(i, k)| {
            source(k).map_or(prior.u().shape, |k| prior.u().shape.max(n * u0[(i, k)]))
        }),
        v_shape: Array2::from_shape_fn((rank, cols), |(k, j)| {
            source(k).map_or(prior.v().shape, |k| prior.v().shape.max(n * v0[(k, j)] / copies(k)))
        }),
        u_rate: rates(cost_u <= cost_v, prior.u().rate),
        v_rate: rates(cost_u > cost_v, prior.v().rate),
    })
}

/// Evaluates the free energy of [`create_explicit_distribution`] minus nS_n, on the counts n U0V0, without
/// optimising it.
pub fn compute_explicit_excess(model: &Model, truth: &Truth, n: f64) -> Result<f64> {
    let distribution = create_explicit_distribution(model, truth.factors(), n)?;
    let problem = Problem::new(&Matrix::Dense(truth.means() * n), n, Prior::from_model(model)?)?;
    Ok(problem.evaluate_free_energy(&distribution)?.excess)
}
