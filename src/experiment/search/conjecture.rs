//! A conjectured bound on λ, with the conditions under which it should hold.

use crate::Result;
use nmf_exact::model::Model;
use nmf_exact::number::Number;
use nmf_exact::rational::Rational;
use nmf_proof::expression::Expression;
use nmf_proof::{ClaimDocument, ClaimLink, ClaimSource};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use std::sync::{Arc, LazyLock};

/// The built-in declarations: the variables M, N, H, H0, a and b, the theorems' domain, and every closed formula.
pub(super) static DOMAIN: LazyLock<ClaimDocument> = LazyLock::new(|| {
    ClaimDocument::read(ClaimSource::BuiltIn("domain.claims".into())).expect("a built-in file parses")
});

/// The two built-in upper bounds on λ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum NamedBound {
    /// λ̄ of Theorem 3.1.
    Upper,
    /// The sharp bound λ*.
    Sharp,
}

impl NamedBound {
    /// The name that [`Conjecture::parse`] accepts. Its definition in `proofs/` is `lambda_NAME`.
    fn name(self) -> &'static str {
        self.into()
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Upper => "λ̄",
            Self::Sharp => "λ*",
        }
    }
}

/// Whether a bound is an upper or a lower bound.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
#[serde(rename_all = "kebab-case")]
pub enum BoundDirection {
    /// λ is at most the bound.
    Upper,
    /// λ is at least the bound.
    Lower,
}

/// How the value of a bound is computed.
#[derive(Clone)]
pub(super) enum BoundDefinition {
    Formula(Expression),
    Closure(Arc<dyn Fn(&Model) -> Rational + Send + Sync>),
}

/// A bound on λ to be tested. By default it is an upper bound on the whole domain of the theorems.
#[derive(Clone)]
pub struct Conjecture {
    text: String,
    /// The unparsed arguments of [`Self::parse`] and of each call of [`Self::given`], for serialisation.
    bound_source: String,
    condition_sources: Vec<String>,
    pub(super) named: Option<NamedBound>,
    pub(super) definition: BoundDefinition,
    pub(super) direction: BoundDirection,
    pub(super) given: Vec<ClaimLink>,
}

impl std::fmt::Debug for Conjecture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Conjecture").field(&self.text).field(&self.direction).finish()
    }
}

/// The serialised form of a [`Conjecture`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ConjectureSource {
    bound: String,
    direction: BoundDirection,
    given: Vec<String>,
}

/// Fails for a conjecture made by [`Conjecture::from_fn`], since a closure has no serialised form.
impl Serialize for Conjecture {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        if let BoundDefinition::Closure(_) = self.definition {
            return Err(ser::Error::custom(format!(
                "the bound `{}` is a closure, and cannot be serialised",
                self.text
            )));
        }
        let source = ConjectureSource {
            bound: self.bound_source.clone(),
            direction: self.direction,
            given: self.condition_sources.clone(),
        };
        source.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conjecture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let ConjectureSource { bound, direction, given } = ConjectureSource::deserialize(deserializer)?;
        let unconditional = Self::parse(&bound).map_err(de::Error::custom)?.with_direction(direction);
        given.iter().map(String::as_str).try_fold(unconditional, Self::given).map_err(de::Error::custom)
    }
}

impl From<NamedBound> for Conjecture {
    fn from(bound: NamedBound) -> Self {
        let formula = get_built_in_formula(&format!("lambda_{}", bound.name()));
        Self { named: Some(bound), ..Self::new(bound.name(), BoundDefinition::Formula(formula)) }
    }
}

/// Returns the body of the definition `name` in [`DOMAIN`]. Panics if there is none.
pub(super) fn get_built_in_formula(name: &str) -> Expression {
    DOMAIN.find_definition(name).expect("proofs/definitions.claims defines it").body.clone()
}

/// Returns the model's M, N, H, H0, a = Mφ_U and b = Nφ_V, in the order of the variables of [`DOMAIN`].
pub(super) fn to_variable_values(model: &Model) -> [Number; 6] {
    let sizes = model.sizes();
    let [rows, cols, rank, true_rank] =
        [sizes.rows, sizes.cols, sizes.rank, sizes.true_rank].map(Number::from);
    let (a, b) = (&rows * &(&model.prior_u().shape).into(), &cols * &(&model.prior_v().shape).into());
    [rows, cols, rank, true_rank, a, b]
}

impl Conjecture {
    /// Creates an upper bound with no conditions. `source` is its text, or the name of a closure.
    fn new(source: &str, definition: BoundDefinition) -> Self {
        Self {
            text: source.split_whitespace().collect::<Vec<_>>().join(" "),
            bound_source: source.into(),
            condition_sources: Vec::new(),
            named: None,
            definition,
            direction: BoundDirection::Upper,
            given: Vec::new(),
        }
    }

    /// Parses `upper`, `sharp`, or an expression of the claim language in `M`, `N`, `H`, `H0`, `a` and `b`.
    pub fn parse(text: &str) -> Result<Self> {
        match [NamedBound::Upper, NamedBound::Sharp].into_iter().find(|bound| bound.name() == text) {
            Some(bound) => Ok(bound.into()),
            None => Ok(Self::new(text, BoundDefinition::Formula(DOMAIN.parse_number("⟦bound⟧", text)?))),
        }
    }

    /// Creates a bound from a closure. The prover cannot read it, so it is compared with the exact λ model by model.
    pub fn from_fn(name: &str, bound: impl Fn(&Model) -> Rational + Send + Sync + 'static) -> Self {
        Self::new(name, BoundDefinition::Closure(Arc::new(bound)))
    }

    /// Returns the conjecture as an upper or a lower bound, according to `direction`.
    pub fn with_direction(self, direction: BoundDirection) -> Self {
        Self { direction, ..self }
    }

    /// Restricts the conjecture to models that also satisfy `conditions`, which are in the claim language.
    pub fn given(mut self, conditions: &str) -> Result<Self> {
        self.given.extend(DOMAIN.parse_conditions("⟦given⟧", conditions)?);
        self.condition_sources.push(conditions.into());
        Ok(self)
    }

    /// The bound as it was written or named.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// λ̄ or λ*, if the bound is a [`NamedBound`].
    pub fn symbol(&self) -> Option<&'static str> {
        self.named.map(NamedBound::symbol)
    }

    /// Whether it is an upper or a lower bound.
    pub fn direction(&self) -> BoundDirection {
        self.direction
    }

    /// The text of each condition.
    pub fn conditions(&self) -> impl Iterator<Item = &str> {
        self.given.iter().map(|link| &*link.text)
    }

    /// Evaluates the bound; `None` if it is undefined or the model fails a condition. An irrational value is rounded
    /// to six decimals, in the direction that weakens the bound.
    pub fn evaluate(&self, model: &Model) -> Option<Rational> {
        let values = to_variable_values(model);
        if !self.given.iter().all(|link| link.condition.holds_at(&values)) {
            return None;
        }
        let bound = match &self.definition {
            BoundDefinition::Closure(bound) => return Some(bound(model)),
            BoundDefinition::Formula(bound) => bound,
        };
        let is_defined =
            bound.collect_domain_conditions().iter().all(|requirement| requirement.holds_at(&values));
        let [low, high] = bound.evaluate_interval(&values).filter(|_| is_defined)?;
        let million = Number::from_integer(1_000_000);
        let value = match self.direction {
            _ if low == high => low,
            BoundDirection::Upper => (&high * &million).ceil() / million,
            BoundDirection::Lower => (&low * &million).floor() / million,
        };
        Some(value.to_rational())
    }
}
