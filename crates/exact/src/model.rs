//! The parameters of Hayashi's model: matrix sizes, ranks and gamma priors.

use super::rational::{Rational, integer, ratio};
use nmf_core::{Error, Result, require_parameter};
use num_traits::{One, Signed};
use quickcheck::{Arbitrary, Gen};

/// A gamma distribution with density proportional to x^(shape − 1) exp(−rate · x).
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct GammaPrior {
    /// The paper's φ.
    #[serde(with = "crate::serde_text")]
    pub shape: Rational,
    /// The paper's θ.
    #[serde(with = "crate::serde_text")]
    pub rate: Rational,
}

impl GammaPrior {
    /// Creates a prior with rate 1, as in the paper's experiment.
    pub fn with_shape(shape: Rational) -> Self {
        Self { shape, rate: integer(1) }
    }
}

/// The dimensions and ranks of a model: the paper's M, N, H and H0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Sizes {
    /// M, the number of rows of the matrix.
    pub rows: usize,
    /// N, the number of columns.
    pub cols: usize,
    /// H, the number of components that are fitted.
    pub rank: usize,
    /// H0, the number of components of the truth. It is 0 if every rate is zero.
    pub true_rank: usize,
}

impl Sizes {
    /// Takes the sizes in the paper's order: M, N, H, H0.
    pub fn new(rows: usize, cols: usize, rank: usize, true_rank: usize) -> Self {
        Self { rows, cols, rank, true_rank }
    }

    /// Fails unless M, N and H are at least 1, and H0 ≤ min(H, M, N).
    pub fn check(self) -> Result<()> {
        let Self { rows, cols, rank, true_rank } = self;
        require_parameter!(rows >= 1, "rows" = rows, "must be at least 1");
        require_parameter!(cols >= 1, "cols" = cols, "must be at least 1");
        require_parameter!(rank >= 1, "rank" = rank, "must be at least 1");
        require_parameter!(
            rank >= true_rank,
            "rank" = rank,
            "is below ⟦true_rank {true_rank}⟧: the model must contain the truth"
        );
        require_parameter!(
            true_rank <= rows.min(cols),
            "true_rank" = true_rank,
            "exceeds min(⟦rows⟧, ⟦cols⟧) = {}, the largest non-negative rank of such a matrix",
            rows.min(cols)
        );
        Ok(())
    }
}

/// Fails unless `value`, the gamma shape or rate called `name`, is positive.
pub(crate) fn check_positive(name: &str, value: &Rational) -> Result<()> {
    if value.is_positive() {
        Ok(())
    } else {
        Err(Error::parameter(name, Some(value.to_string()), "must be positive"))
    }
}

/// An M × N matrix of Poisson counts whose means have H0 components, fitted with H components under gamma priors.
///
/// quickcheck draws models in the domain of the paper's theorems (H0 ≥ 1), and shrinks them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Model {
    sizes: Sizes,
    prior_u: GammaPrior,
    prior_v: GammaPrior,
}

impl Model {
    /// Fails if the sizes do not pass [`Sizes::check`], or a shape or a rate is not positive.
    pub fn new(sizes: Sizes, prior_u: GammaPrior, prior_v: GammaPrior) -> Result<Self> {
        sizes.check()?;
        for (name, value) in [
            ("shape_u", &prior_u.shape),
            ("rate_u", &prior_u.rate),
            ("shape_v", &prior_v.shape),
            ("rate_v", &prior_v.rate),
        ] {
            check_positive(name, value)?;
        }
        Ok(Self { sizes, prior_u, prior_v })
    }

    /// Creates a model in which both priors have this `shape` and rate 1.
    pub fn with_shape(sizes: Sizes, shape: Rational) -> Result<Self> {
        let prior = GammaPrior::with_shape(shape);
        Self::new(sizes, prior.clone(), prior)
    }

    /// M, N, H and H0.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The prior of each entry of U.
    pub fn prior_u(&self) -> &GammaPrior {
        &self.prior_u
    }

    /// The prior of each entry of V.
    pub fn prior_v(&self) -> &GammaPrior {
        &self.prior_v
    }

    /// The same model for the transposed matrix.
    pub fn transposed(&self) -> Self {
        Self {
            sizes: Sizes { rows: self.sizes.cols, cols: self.sizes.rows, ..self.sizes },
            prior_u: self.prior_v.clone(),
            prior_v: self.prior_u.clone(),
        }
    }
}

impl Arbitrary for Model {
    /// The generator's size bounds M, N and H − H0. Small sizes are as common as large ones, and half of the shapes
    /// are at most 1, so that ties and both sides of every phase boundary are sampled.
    fn arbitrary(generator: &mut Gen) -> Self {
        let size = generator.size().clamp(1, usize::MAX / 2);
        let mut draw_up_to = |max: usize| {
            let max = if bool::arbitrary(generator) { max.min(4) } else { max };
            1 + usize::arbitrary(generator) % max
        };
        let rows = draw_up_to(size);
        let cols = draw_up_to(size);
        let true_rank = draw_up_to(rows.min(cols));
        let sizes = Sizes::new(rows, cols, true_rank + draw_up_to(size) - 1, true_rank);
        let [prior_u, prior_v] = [(); 2].map(|()| {
            let denominator = draw_up_to(12);
            let max = if draw_up_to(2) == 1 { denominator } else { 8 * denominator };
            GammaPrior {
                shape: ratio(draw_up_to(max) as i64, denominator as i64),
                rate: ratio(draw_up_to(16) as i64, 4),
            }
        });
        Self { sizes, prior_u, prior_v }
    }

    /// Shrinks to smaller sizes, and then to simpler priors.
    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let Self { sizes, prior_u, prior_v } = self.clone();
        let Sizes { rows, cols, rank, true_rank } = sizes;
        let smaller = (true_rank, rank - true_rank, rows, cols).shrink().filter(|smaller| smaller.0 >= 1);
        let smaller = smaller.map(|(true_rank, redundant_count, rows, cols)| {
            (Sizes::new(rows, cols, true_rank + redundant_count, true_rank), prior_u.clone(), prior_v.clone())
        });
        let simpler_u = prior_u.shrink_prior().map(|prior| (sizes, prior, prior_v.clone()));
        let simpler_v = prior_v.shrink_prior().map(|prior| (sizes, prior_u.clone(), prior));
        let all = smaller.chain(simpler_u).chain(simpler_v);
        Box::new(all.filter_map(|(sizes, u, v)| Self::new(sizes, u, v).ok()).collect::<Vec<_>>().into_iter())
    }
}

impl GammaPrior {
    /// Lists simpler priors: first with rate 1, then with a smaller denominator or numerator of the shape. A listed
    /// shape may be 0 or negative, so the caller must validate it.
    fn shrink_prior(&self) -> impl Iterator<Item = Self> {
        let Self { shape, rate } = self;
        let rounded =
            (1..=4).map(move |denominator| (shape * integer(denominator)).round() / integer(denominator));
        let shapes = [integer(1)].into_iter().chain(rounded).chain([shape - integer(1)]);
        let shapes =
            shapes.filter(move |other| (other.denom(), other.numer()) < (shape.denom(), shape.numer()));
        let unit_rate = (!rate.is_one()).then(|| Self::with_shape(shape.clone()));
        unit_rate.into_iter().chain(shapes.map(move |shape| Self { shape, rate: rate.clone() }))
    }
}
