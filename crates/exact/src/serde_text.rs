//! Serialisation of rationals as text such as `"3/4"`, for use as `#[serde(with = "nmf_exact::serde_text")]`.
//!
//! It also holds the serde implementations of the types whose fields have invariants.

use crate::model::{GammaPrior, Model, Sizes};
use crate::rational::{Rational, parse};
use crate::soules::{Basis, TransitionMatrix};
use ndarray::Array2;
use nmf_core::Result;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A rational, or a container of rationals, that converts to and from strings.
pub trait RationalText: Sized {
    /// The same container, holding strings.
    type Text: Serialize + DeserializeOwned;
    /// Formats each rational as an integer or a reduced fraction.
    fn to_text(&self) -> Self::Text;
    /// Parses each string as a fraction or a decimal.
    fn from_text(text: Self::Text) -> Result<Self>;
}

impl RationalText for Rational {
    type Text = String;

    fn to_text(&self) -> String {
        self.to_string()
    }

    fn from_text(text: String) -> Result<Self> {
        parse(&text)
    }
}

impl<T: RationalText> RationalText for Option<T> {
    type Text = Option<T::Text>;

    fn to_text(&self) -> Self::Text {
        self.as_ref().map(T::to_text)
    }

    fn from_text(text: Self::Text) -> Result<Self> {
        text.map(T::from_text).transpose()
    }
}

impl<T: RationalText> RationalText for [T; 2] {
    type Text = [T::Text; 2];

    fn to_text(&self) -> Self::Text {
        self.each_ref().map(T::to_text)
    }

    fn from_text([first, second]: Self::Text) -> Result<Self> {
        Ok([T::from_text(first)?, T::from_text(second)?])
    }
}

impl RationalText for Vec<Rational> {
    type Text = Vec<String>;

    fn to_text(&self) -> Self::Text {
        self.iter().map(Rational::to_text).collect()
    }

    fn from_text(text: Self::Text) -> Result<Self> {
        text.into_iter().map(Rational::from_text).collect()
    }
}

impl RationalText for Array2<Rational> {
    type Text = Array2<String>;

    fn to_text(&self) -> Self::Text {
        self.map(Rational::to_text)
    }

    fn from_text(text: Self::Text) -> Result<Self> {
        let entries = text.iter().map(|entry| parse(entry)).collect::<Result<_>>()?;
        Ok(Array2::from_shape_vec(text.dim(), entries).expect("there is one entry per cell"))
    }
}

/// Serialises `value` with each rational as a string.
pub fn serialize<T: RationalText, S: Serializer>(
    value: &T,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    value.to_text().serialize(serializer)
}

/// The inverse of [`serialize`].
pub fn deserialize<'de, T: RationalText, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<T, D::Error> {
    T::from_text(T::Text::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// Validates the fields with [`Model::new`].
impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct ModelFields {
            sizes: Sizes,
            prior_u: GammaPrior,
            prior_v: GammaPrior,
        }
        let ModelFields { sizes, prior_u, prior_v } = ModelFields::deserialize(deserializer)?;
        Self::new(sizes, prior_u, prior_v).map_err(D::Error::custom)
    }
}

/// Writes the stationary distribution. The splitting tree is not written.
impl Serialize for Basis {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serialize(&self.stationary_distribution(), serializer)
    }
}

/// Writes the entries.
impl Serialize for TransitionMatrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serialize(&self.entries(), serializer)
    }
}
