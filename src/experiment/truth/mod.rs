//! The true factors U0 and V0 from which data are simulated.

mod examples;
pub(crate) mod serde_arc;

pub use examples::NamedTruth;

use crate::Result;
use ndarray::{Array2, ArrayView2, Axis};
use nmf_core::require_parameter;
use nmf_exact::model::{Model, Sizes};
use nmf_exact::number::Number;
use nmf_exact::rational::{Rational, from_f64, to_f64};
use nmf_numeric::likelihood::{Likelihood, MAX_COUNT};
use nmf_numeric::random::create_rng;
use nmf_numeric::sampler::{MAX_SUM, Posterior};
use nmf_proof::coefficients::{Coefficients, TruthStructure, require_sizes};
use num_traits::Zero;
use rand::RngExt;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The smallest positive entry of U0 V0. It is far above the square of the smallest entry that the sampler holds.
const MIN_RATE: f64 = 1e-30;

/// Non-negative factors U0 and V0, whose product is the mean of the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Truth {
    u: Array2<f64>,
    v: Array2<f64>,
    structure: TruthStructure,
    definition: TruthDefinition,
}

/// The serialised form of a [`Truth`]. Its floats would lose the exact proportions on which its coefficients depend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TruthDefinition {
    source: TruthSource,
    /// The multiplier of both factors, in (0, 1].
    scale: f64,
}

/// The constructor of a truth, with its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TruthSource {
    #[serde(with = "nmf_exact::serde_text")]
    Exact([Array2<Rational>; 2]),
    Random {
        rows: usize,
        cols: usize,
        true_rank: usize,
        seed: u64,
    },
}

impl TruthDefinition {
    fn unscaled(source: TruthSource) -> Self {
        Self { source, scale: 1.0 }
    }

    /// Constructs the truth, with the validation of the public constructors.
    fn build_truth(self) -> Result<Truth> {
        require_parameter!(self.scale > 0.0 && self.scale <= 1.0, "scale" = self.scale, "must be in (0, 1]");
        let truth = match self.source {
            TruthSource::Exact([u, v]) => Truth::exact(&u, &v)?,
            TruthSource::Random { rows, cols, true_rank, seed } => {
                Truth::try_random(Sizes::new(rows, cols, true_rank, true_rank), seed)?
            }
        };
        Ok(truth.scale_factors(self.scale))
    }
}

impl Serialize for Truth {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.definition.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Truth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        TruthDefinition::deserialize(deserializer)?.build_truth().map_err(de::Error::custom)
    }
}

/// Requires a non-empty matrix within the sampler's size limits.
fn validate_sizes(rows: usize, cols: usize, true_rank: usize) -> Result<()> {
    require_parameter!(rows >= 1, "rows" = rows, "must be at least 1");
    require_parameter!(cols >= 1, "cols" = cols, "must be at least 1");
    Posterior::check_size((rows, cols), true_rank.max(1))
}

impl Truth {
    /// Creates a truth from floats. Each is read as its shortest decimal, so the rows (0.1, 0.3) and (0.3, 0.9) are
    /// exactly proportional.
    pub fn new(u: Array2<f64>, v: Array2<f64>) -> Result<Self> {
        require_parameter!(u.iter().chain(&v).all(|x| x.is_finite()), "u0", "and ⟦v0⟧ must be finite");
        Self::exact(&to_shortest_decimals(&u), &to_shortest_decimals(&v))
    }

    /// Creates a truth from exact factors. If their product is zero, it has no components. Fails if the factors are
    /// invalid or too large, or if a non-zero entry of the product is below 10⁻³⁰ or overflows.
    pub fn exact(u: &Array2<Rational>, v: &Array2<Rational>) -> Result<Self> {
        Posterior::check_size((u.nrows(), v.ncols()), u.ncols().max(1))?;
        let structure = TruthStructure::from_factors(u.view(), v.view())?;
        let kept: Vec<_> = (0..structure.sizes(0).true_rank).collect();
        let (u, v) = (u.select(Axis(1), &kept), v.select(Axis(0), &kept));
        let [support_u, support_v] = [&u, &v].map(|factor| factor.map(|entry| f64::from(!entry.is_zero())));
        let truth = Self {
            u: u.map(to_f64),
            v: v.map(to_f64),
            structure,
            definition: TruthDefinition::unscaled(TruthSource::Exact([u, v])),
        };
        for (((i, j), &rate), &term_count) in truth.means().indexed_iter().zip(&support_u.dot(&support_v)) {
            require_parameter!(
                rate.is_finite() && (rate >= MIN_RATE || term_count == 0.0),
                "u0",
                "and ⟦v0⟧ give the rate {rate:e} in row {}, column {}: a rate must be finite, and either zero or at least {MIN_RATE:e}",
                i + 1,
                j + 1
            );
        }
        Ok(truth)
    }

    /// Creates one of the named truths.
    pub fn named(name: NamedTruth) -> Self {
        let [u, v] = name.factors();
        Self::exact(&u, &v).expect("the named truths are valid")
    }

    /// Creates the truth of the paper's Table 1.
    pub fn paper() -> Self {
        Self::named(NamedTruth::Paper)
    }

    /// Draws each entry uniformly from (½, 3/2). If H0 > 1, component k is tripled in the rows and columns whose
    /// index is k modulo H0, which separates the components. The result is generic with probability 1, so it gets
    /// the generic coefficients.
    ///
    /// Fails if M or N is zero, or if the sizes exceed the sampler's limits. `sizes.rank` is ignored.
    pub fn try_random(sizes: Sizes, seed: u64) -> Result<Self> {
        let Sizes { rows, cols, true_rank, .. } = sizes;
        validate_sizes(rows, cols, true_rank)?;
        let mut rng = create_rng(seed, "truth", &[rows as u64, cols as u64, true_rank as u64]);
        let mut draw_entry = |index: usize, k: usize| {
            rng.random_range(0.5..1.5) * if true_rank > 1 && index % true_rank == k { 3.0 } else { 1.0 }
        };
        let u = Array2::from_shape_fn((rows, true_rank), |(i, k)| draw_entry(i, k));
        let v = Array2::from_shape_fn((true_rank, cols), |(k, j)| draw_entry(j, k));
        let structure =
            TruthStructure::from_factors(to_shortest_decimals(&u).view(), to_shortest_decimals(&v).view())?;
        let definition = TruthDefinition::unscaled(TruthSource::Random { rows, cols, true_rank, seed });
        Ok(Self { u, v, structure: structure.into_random_draw(), definition })
    }

    /// [`Self::try_random`], with its error deferred: invalid sizes give a truth with 0 × 0 factors, for which
    /// [`Self::check`], and so every experiment, returns that error.
    pub fn random(sizes: Sizes, seed: u64) -> Self {
        Self::try_random(sizes, seed).unwrap_or_else(|_| {
            let Sizes { rows, cols, true_rank, .. } = sizes;
            let zero = Array2::<Rational>::zeros((1, 1));
            Self {
                u: Array2::zeros((0, 0)),
                v: Array2::zeros((0, 0)),
                structure: TruthStructure::from_factors(zero.view(), zero.view())
                    .expect("1 × 1 zero factors are valid"),
                definition: TruthDefinition::unscaled(TruthSource::Random { rows, cols, true_rank, seed }),
            }
        })
    }

    /// Repeats the first H0 rows of U0 cyclically, which makes the truth non-generic. An invalid truth is unchanged.
    pub fn with_repeated_rows(self) -> Self {
        let rank = self.u.ncols();
        let u = Array2::from_shape_fn(self.u.dim(), |(i, k)| self.u[(i % rank, k)]);
        Self::new(u, self.v.clone()).unwrap_or(self)
    }

    /// Scales the factors down, if necessary, so that no mean exceeds ¾ of the likelihood's maximum mean.
    pub fn fitted_under(self, likelihood: Likelihood) -> Self {
        let scale = (0.75 * likelihood.max_mean() / self.compute_max_mean()).min(1.0).sqrt();
        self.scale_factors(scale)
    }

    /// Multiplies both U0 and V0 by `scale`, and so the means by its square.
    fn scale_factors(mut self, scale: f64) -> Self {
        self.u *= scale;
        self.v *= scale;
        self.definition.scale *= scale;
        self
    }

    /// Returns U0 and V0.
    pub fn factors(&self) -> (ArrayView2<'_, f64>, ArrayView2<'_, f64>) {
        (self.u.view(), self.v.view())
    }

    /// Computes U0 V0, in row-major order.
    pub fn means(&self) -> Array2<f64> {
        self.u.dot(&self.v).as_standard_layout().into_owned()
    }

    fn compute_max_mean(&self) -> f64 {
        self.means().fold(0.0, |largest, &mean| mean.max(largest))
    }

    /// Returns M, N and H0 of this truth, with H = `rank`.
    pub fn sizes(&self, rank: usize) -> Sizes {
        self.structure.sizes(rank)
    }

    /// The pattern of zeros and proportional rows and columns on which its coefficients depend.
    pub fn structure(&self) -> &TruthStructure {
        &self.structure
    }

    /// [`Self::compute_coefficients`] for the Poisson likelihood.
    pub(crate) fn compute_poisson_coefficients(&self, model: &Model) -> Coefficients {
        self.compute_coefficients(model, Likelihood::Poisson)
    }

    /// Computes the exact coefficients, or their bounds, under a model that has passed [`Self::check`].
    ///
    /// The likelihood matters only at zero cells, whose loss is the fitted mean, or its square if the likelihood is
    /// normal.
    pub(crate) fn compute_coefficients(&self, model: &Model, likelihood: Likelihood) -> Coefficients {
        let depth = if likelihood == Likelihood::Normal { Number::HALF } else { Number::ONE };
        Coefficients::compute_for_truth(model, &self.structure, depth)
    }

    /// Checks that the truth matches `model` and `likelihood`, and that the sum of `n` matrices can be simulated:
    /// exactly, or from its normal approximation if `normal_limit` is set.
    pub fn check(&self, model: &Model, likelihood: Likelihood, n: u128, normal_limit: bool) -> Result<()> {
        if let TruthSource::Random { rows, cols, true_rank, .. } = self.definition.source {
            validate_sizes(rows, cols, true_rank)?;
        }
        let sizes = model.sizes();
        require_sizes(sizes, &self.structure)?;
        Posterior::check_size((sizes.rows, sizes.cols), sizes.rank)?;
        require_parameter!(
            likelihood != Likelihood::Exponential || self.means().iter().all(|&mean| mean > 0.0),
            "likelihood" = "exponential",
            "needs positive means, but the truth has a zero rate"
        );
        let max_mean = self.compute_max_mean();
        require_parameter!(n >= 1, "n" = n, "must be at least 1");
        require_parameter!(
            max_mean < likelihood.max_mean(),
            "likelihood" = "bernoulli",
            "needs every entry of U0 V0 below 1, and the largest is {max_mean}"
        );
        let (limit, limit_text) =
            if normal_limit { (MAX_SUM / 2.0, "1e26") } else { (MAX_COUNT / 2.0, "2^52") };
        require_parameter!(
            n as f64 * max_mean.max(1.0) <= limit,
            "n" = n,
            "would overflow the counts: n, and n times the largest rate ({max_mean:.3}), must stay below {limit_text}"
        );
        Ok(())
    }
}

/// Converts each entry, which must be finite, to the shortest decimal that rounds to it.
pub(crate) fn to_shortest_decimals(factor: &Array2<f64>) -> Array2<Rational> {
    factor.mapv(|entry| from_f64(entry).expect("it is finite"))
}

#[cfg(test)]
mod tests;
