//! Flags whose values are the variants of a library enum.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::str::FromStr;
use strum::{EnumMessage, VariantArray};

/// Creates a parser that accepts the names and aliases of `T`, and shows each variant's doc comment as its help.
pub fn create_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + FromStr<Err = crate::Error> + Into<&'static str> + Copy + Send + Sync,
{
    let values = T::VARIANTS.iter().map(|&variant| {
        let help =
            variant.get_documentation().unwrap_or_default().trim().trim_end_matches('.').replace('\n', " ");
        let name: &str = variant.into();
        PossibleValue::new(name).aliases(variant.get_serializations().iter().copied()).help(help)
    });
    PossibleValuesParser::new(values).try_map(|name| name.parse::<T>())
}
