//! Exact learning coefficients and free-energy slopes, of a model or of one given truth.
//!
//! A slope is the coefficient of ln n in a free energy. The formulas are those of `proofs/definitions.claims`.

mod cones;
mod enclosure;
mod given_truth;
mod modular;
mod positive;
mod structure;

pub use enclosure::{Enclosure, HoldsFor};
pub use structure::{TruthKind, TruthStructure};

use super::formulas::FORMULAS;
use given_truth::TruthAnalysis;
use ndarray::Array2;
use nmf_core::{Error, Result};
use nmf_exact::model::{Model, Sizes};
use nmf_exact::newton::Pole;
use nmf_exact::number::Number;
use nmf_exact::rational::Rational;
use num_traits::Signed;
use positive::{FreeEnergySlopes, SlopeFormulas};
use std::cmp::Ordering;

/// How Mφ_U + Nφ_V compares with (M + N)/2, the phase boundary of Theorem 2.1. The theorem uses the formula of
/// `Above` on the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    /// Mφ_U + Nφ_V < (M + N)/2.
    Below,
    /// Mφ_U + Nφ_V = (M + N)/2.
    Critical,
    /// Mφ_U + Nφ_V > (M + N)/2.
    Above,
}

impl Phase {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How a value printed in the paper compares with the sharper bounds computed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum PrintedValueStatus {
    /// It is larger than an upper bound on the quantity.
    Refuted,
    /// It is a lower bound of at most zero on a KL divergence, so it holds trivially.
    Vacuous,
    /// It is derived from a refuted value, but no bound known here contradicts it.
    Unfounded,
    /// Nothing known here contradicts it.
    #[strum(serialize = "not refuted")]
    NotRefuted,
}

impl PrintedValueStatus {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The slopes for almost every truth of a model's sizes. A given truth can have other slopes.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct GenericSlopes {
    /// The learning coefficient λ. Its bounds always meet.
    pub lambda: Enclosure,
    /// The multiplicity m of that λ, if it is known.
    pub multiplicity: Option<usize>,
    /// The slope of the variational free energy.
    pub vb_slope: Enclosure,
    /// The slope of the variational approximation error.
    pub gap_slope: Enclosure,
}

/// The slopes in ln n of the free energies, as far as they are known, beside the values that the paper prints.
///
/// All but the printed values are this project's own, and unrefereed.
///
/// ```
/// use nmf_exact::model::{Model, Sizes};
/// use nmf_exact::rational::{integer, ratio};
/// use nmf_proof::coefficients::Coefficients;
///
/// let coefficients = Coefficients::of(&Model::with_shape(Sizes::new(4, 4, 2, 1), integer(2))?);
/// assert_eq!(coefficients.lambda_upper, ratio(15, 2));
/// assert_eq!(coefficients.lambda_exact, Some(integer(5)));
/// assert_eq!(coefficients.gap_slope.exact(), Some(&integer(3)));
/// # Ok::<(), nmf_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Coefficients {
    /// The learning coefficient λ, the slope of the Bayesian free energy F_n − nS_n.
    pub lambda: Enclosure,
    /// λ, if its bounds meet. `lambda.holds_for` says for which truths.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda_exact: Option<Rational>,
    /// The multiplicity m of that λ, if it is known.
    pub multiplicity: Option<usize>,
    /// The slope of the variational free energy, for Cemgil's mean field q(S)q(U)q(V) only.
    pub vb_slope: Enclosure,
    /// The slope of the variational approximation error, which is the difference of those two.
    pub gap_slope: Enclosure,
    /// The same slopes for almost every truth, whether or not one was given.
    pub generic: GenericSlopes,
    /// The class of the truth, if one was given.
    pub truth: Option<TruthKind>,
    /// Whether H0 ≥ 1 and the true factors are positive. If not, the next four formulas bound nothing.
    pub positive_factors: bool,
    /// λ̄ of Theorem 3.1, as printed.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda_upper: Rational,
    /// λ_vb of Theorem 2.1, as printed.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda_vb: Rational,
    /// λ̲ of Theorem 3.3, as printed.
    #[serde(with = "nmf_exact::serde_text")]
    pub gap_lower: Rational,
    /// λ_vb*, an upper bound on the variational slope.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda_vb_sharp: Rational,
    /// The side of Theorem 2.1's phase line.
    pub phase: Phase,
    /// λ*, with λ ≤ λ* ≤ λ̄. It needs positive factors of linear rank H0.
    #[serde(with = "nmf_exact::serde_text")]
    pub lambda_sharp: Option<Rational>,
    /// The multiplicity of λ* for a generic truth, or at a tie between its terms a lower bound on that.
    pub sharp_multiplicity: Option<usize>,
}

impl Coefficients {
    /// Computes the coefficients for truths with positive factors of linear rank H0, or for the zero truth if H0 = 0.
    /// The cost does not depend on the sizes.
    pub fn of(model: &Model) -> Self {
        Self::compute_generic(model, &Number::ONE)
    }

    /// As [`Self::of`], for a likelihood that fits a zero truth once its rates are n^−`zero_rate_exponent`.
    fn compute_generic(model: &Model, zero_rate_exponent: &Number) -> Self {
        let formulas = SlopeFormulas::new(model.sizes(), &get_prior_shapes(model));
        if model.sizes().true_rank == 0 {
            return Self::new(&formulas, formulas.compute_zero_truth_slopes(zero_rate_exponent), None);
        }
        let sharp = formulas.compute_sharp_pole();
        Self::new(&formulas, formulas.compute_slopes(&sharp), Some(sharp.0))
    }

    /// Computes the coefficients for the truth `u0 · v0`, whose factors must have the model's sizes. The slopes
    /// contain only what is proved for that truth; [`Self::generic`] has those of almost every truth.
    ///
    /// ```
    /// use ndarray::array;
    /// use nmf_exact::model::{Model, Sizes};
    /// use nmf_exact::rational::{integer, ratio};
    /// use nmf_proof::coefficients::Coefficients;
    ///
    /// let model = Model::with_shape(Sizes::new(4, 2, 2, 2), ratio(1, 4))?;
    /// let u0 = array![[2, 1], [2, 1], [1, 2], [1, 2]];
    /// let v0 = array![[3, 1], [1, 3]];
    /// let repeated = Coefficients::for_factors(&model, &u0.mapv(integer), &v0.mapv(integer))?;
    /// assert_eq!((repeated.lambda_exact, repeated.lambda_sharp), (Some(ratio(7, 2)), Some(integer(4))));
    /// # Ok::<(), nmf_core::Error>(())
    /// ```
    pub fn for_factors(model: &Model, u0: &Array2<Rational>, v0: &Array2<Rational>) -> Result<Self> {
        Self::for_truth(model, &TruthStructure::from_factors(u0.view(), v0.view())?)
    }

    /// As [`Self::for_factors`], for a `truth` that is analysed once and reused with many models.
    pub fn for_truth(model: &Model, truth: &TruthStructure) -> Result<Self> {
        require_sizes(model.sizes(), truth)?;
        Ok(Self::compute_for_truth(model, truth, Number::ONE))
    }

    /// As [`Self::for_truth`], for a likelihood that fits a zero cell once its rate is n^−`zero_rate_exponent`. The
    /// caller must have checked the sizes with [`require_sizes`].
    #[doc(hidden)]
    pub fn compute_for_truth(model: &Model, truth: &TruthStructure, zero_rate_exponent: Number) -> Self {
        let generic = Self::compute_generic(model, &zero_rate_exponent);
        let positive_factors = truth.has_positive_factors();
        let mut slopes = TruthAnalysis { truth, shapes: get_prior_shapes(model), zero_rate_exponent }
            .compute_slopes(model.sizes().rank);
        for slope in [&mut slopes.lambda, &mut slopes.variational].into_iter().filter(|_| !positive_factors) {
            slope.holds_for = slope.holds_for.max(HoldsFor::ThisTruth);
        }
        let lambda = slopes.lambda.to_rational();
        let has_sharp_bound = positive_factors && truth.has_full_rank();
        Self {
            lambda_exact: lambda.exact().cloned(),
            multiplicity: lambda.exact().and(slopes.multiplicity),
            lambda,
            vb_slope: slopes.variational.to_rational(),
            gap_slope: slopes.compute_gap().to_rational(),
            truth: Some(truth.kind()),
            positive_factors,
            lambda_sharp: generic.lambda_sharp.filter(|_| has_sharp_bound),
            sharp_multiplicity: generic.sharp_multiplicity.filter(|_| has_sharp_bound),
            ..generic
        }
    }

    /// Combines the generic `slopes` and the pole λ* in `sharp` with the values of the paper's formulas.
    fn new(formulas: &SlopeFormulas, slopes: FreeEnergySlopes, sharp: Option<Pole>) -> Self {
        let value = |formula| formulas.context.evaluate(formula);
        let generic = GenericSlopes {
            lambda: slopes.lambda.to_rational(),
            multiplicity: slopes.multiplicity,
            vb_slope: slopes.variational.to_rational(),
            gap_slope: slopes.compute_gap().to_rational(),
        };
        let GenericSlopes { lambda, multiplicity, vb_slope, gap_slope } = generic.clone();
        Self {
            lambda_exact: lambda.exact().cloned(),
            multiplicity,
            lambda,
            vb_slope,
            gap_slope,
            generic,
            truth: None,
            positive_factors: sharp.is_some(),
            lambda_upper: value(&FORMULAS.lambda_upper).to_rational(),
            lambda_vb: value(&FORMULAS.lambda_vb).to_rational(),
            gap_lower: value(&FORMULAS.gap_lower).to_rational(),
            lambda_vb_sharp: value(&FORMULAS.lambda_vb_sharp).to_rational(),
            phase: match value(&FORMULAS.past_phase_line).sign() {
                Ordering::Less => Phase::Below,
                Ordering::Equal => Phase::Critical,
                Ordering::Greater => Phase::Above,
            },
            lambda_sharp: sharp.as_ref().map(|sharp| sharp.lambda.to_rational()),
            sharp_multiplicity: sharp.map(|sharp| sharp.multiplicity),
        }
    }

    /// The smallest known upper bound on λ.
    pub fn best_upper(&self) -> &Rational {
        &self.lambda.upper
    }

    /// Returns the status of Theorem 2.1's λ_vb: refuted if it exceeds the upper bound of `vb_slope`. It is `None`
    /// without `positive_factors`, which that theorem assumes.
    pub fn lambda_vb_standing(&self) -> Option<PrintedValueStatus> {
        let refuted = self.lambda_vb > self.vb_slope.upper;
        self.positive_factors.then_some(if refuted {
            PrintedValueStatus::Refuted
        } else {
            PrintedValueStatus::NotRefuted
        })
    }

    /// Returns the status of Theorem 3.3's λ̲; `None` without `positive_factors`, which that theorem assumes.
    pub fn gap_lower_standing(&self) -> Option<PrintedValueStatus> {
        Some(match self.lambda_vb_standing()? {
            _ if !self.gap_lower.is_positive() => PrintedValueStatus::Vacuous,
            _ if self.gap_lower_holds() == Some(false) => PrintedValueStatus::Refuted,
            PrintedValueStatus::Refuted => PrintedValueStatus::Unfounded,
            other => other,
        })
    }

    /// Whether the gap's slope is at least the printed λ̲, for the truths of `gap_slope`; `None` if that is not known.
    pub fn gap_lower_holds(&self) -> Option<bool> {
        let holds = self.gap_lower <= self.gap_slope.lower;
        (self.positive_factors && (holds || self.gap_lower > self.gap_slope.upper)).then_some(holds)
    }
}

/// Returns `[φ_U, φ_V]`.
fn get_prior_shapes(model: &Model) -> [Number; 2] {
    [model.prior_u(), model.prior_v()].map(|prior| Number::from(&prior.shape))
}

/// Returns a parameter error unless `truth` has the rows, columns and true rank of `expected`.
pub fn require_sizes(expected: Sizes, truth: &TruthStructure) -> Result<()> {
    let actual = truth.sizes(expected.rank);
    let pairs = [
        ("rows", expected.rows, actual.rows),
        ("cols", expected.cols, actual.cols),
        ("true_rank", expected.true_rank, actual.true_rank),
    ];
    for (name, expected, actual) in pairs {
        if expected != actual {
            let requirement = format!("does not match the true factors, which give {actual}");
            return Err(Error::parameter(name, Some(expected.to_string()), requirement));
        }
    }
    Ok(())
}

/// Returns the smallest n with `lambda`/n ≤ `target_error`, which is Theorem 3.2 without its o(1/n) term; `None`
/// unless `target_error` is positive.
pub fn compute_sample_size(lambda: &Rational, target_error: &Rational) -> Option<Rational> {
    target_error.is_positive().then(|| (Number::from(lambda) / target_error.into()).ceil().to_rational())
}

#[cfg(test)]
mod tests;
