//! The options that control how a file is read.

use serde::{Deserialize, Serialize};

/// The layout of a text table.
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
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
pub enum Layout {
    /// A line for each row of the matrix
    Wide,
    /// A line for each entry: row label, column label, value
    Long,
}

/// The decimal mark. The other of the two then separates thousands.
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
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
pub enum Decimal {
    /// As in 1,234.5
    Point,
    /// As in 1.234,5
    Comma,
}

/// The meaning of an empty cell, and of a cell that long form or a sparse file omits.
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
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = nmf_core::Error, parse_err_fn = nmf_core::reject_variant::<Self>)]
pub enum Blank {
    /// Nothing was counted there
    Zero,
    /// It was not observed, and is left out of a fit
    Missing,
}

/// The options for reading a file. One that is `None` is inferred; if the file is ambiguous, the error names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether the table's first line holds column labels.
    pub header: Option<bool>,
    /// The number of leading columns that hold row labels.
    pub label_columns: Option<usize>,
    /// Whether a line is a matrix row or a single entry.
    pub layout: Option<Layout>,
    /// The field delimiter. A space means any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The meaning of an empty cell. If `None`, an empty cell is an error and an omitted entry is zero.
    pub blank: Option<Blank>,
    /// The number of leading lines to skip.
    pub skip: usize,
    /// The encoding of text that is neither UTF-8 nor UTF-16 with a byte order mark. It is serialised by name.
    #[serde(with = "encoding_name")]
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// The sheet of a workbook, by name or by number from 1.
    pub sheet: Option<String>,
    /// The layer of an `.h5ad` (or `raw`), the array of an `.npz`, or the genome of an old 10x `.h5`.
    pub layer: Option<String>,
    /// The kind of 10x feature to keep, or `all`. Without it, `Gene Expression` is kept.
    pub assay: Option<String>,
    /// Rows of the file to exclude, by label, or by position from 1 if they have none.
    pub drop_rows: Vec<String>,
    /// Columns of the file to exclude, by heading, or by position from 1 if they have none.
    pub drop_columns: Vec<String>,
    /// Rows that are data, whatever their labels suggest.
    pub keep_rows: Vec<String>,
    /// Columns that are data, whatever their headings suggest.
    pub keep_columns: Vec<String>,
    /// Swaps rows and columns after reading.
    pub transpose: bool,
}

/// Serialises an encoding as its WHATWG name.
mod encoding_name {
    use encoding_rs::Encoding;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(
        encoding: &Option<&'static Encoding>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        encoding.map(Encoding::name).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<&'static Encoding>, D::Error> {
        let parse_name = |name: String| {
            Encoding::for_label(name.as_bytes())
                .ok_or_else(|| D::Error::custom(format!("unknown encoding `{name}`")))
        };
        Option::deserialize(deserializer)?.map(parse_name).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_round_trip_through_json() {
        let expected = Options {
            layout: Some(Layout::Long),
            encoding: Some(encoding_rs::WINDOWS_1252),
            ..Options::default()
        };
        let parse = |json: &str| serde_json::from_str::<Options>(json);
        assert_eq!(parse(r#"{"layout": "long", "encoding": "latin1"}"#).unwrap(), expected);
        assert_eq!(parse(&serde_json::to_string(&expected).unwrap()).unwrap(), expected);
        assert!(parse(r#"{"encoding": "morse"}"#).unwrap_err().to_string().contains("`morse`"));
    }
}
