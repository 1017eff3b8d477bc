//! Tables of typed cells, which every renderer takes.

use num_rational::BigRational as Rational;

/// One value of a table. It keeps its type, so that each format can represent it natively.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// A missing value: `null` in JSON.
    Unknown,
    /// A Boolean.
    Flag(bool),
    /// An integer.
    Integer(i128),
    /// A floating-point number.
    Real(f64),
    /// An estimate with its standard error. JSON and CSV contain only the estimate.
    Measured {
        /// The estimate.
        value: f64,
        /// Its standard error.
        error: f64,
    },
    /// An exact rational: a string such as `"9/2"` in JSON.
    Exact(Rational),
    /// Text, which every format escapes.
    Text(String),
    /// A word that the HTML page shows as a coloured badge, such as a verdict.
    Badge(String),
    /// An array in JSON.
    List(Vec<Cell>),
    /// An object in JSON.
    Map(Vec<(String, Cell)>),
}

/// Implements `From<source>` for `Cell` with each conversion function.
macro_rules! cell_from {
    ($($source:ty => $convert:expr),+ $(,)?) => {$(
        impl From<$source> for Cell {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )+};
}

cell_from! {
    bool => Cell::Flag,
    usize => |value| Cell::Integer(value as i128),
    u64 => |value| Cell::Integer(value as i128),
    f64 => Cell::Real,
    Rational => Cell::Exact,
    &Rational => |value: &Rational| Cell::Exact(value.clone()),
    String => Cell::Text,
    &str => |value: &str| Cell::Text(value.into()),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

impl<T: Into<Cell>> From<Vec<T>> for Cell {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

/// The machine-readable and the human-readable name of a column.
#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    /// The name in JSON and CSV.
    pub key: String,
    /// The heading in the human-readable formats. It may contain Greek letters and symbols such as λ̄ and ≤.
    pub title: String,
}

/// Rows of cells under named columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The stem of its file, when it is an attachment.
    pub name: String,
    /// A description, shown above the table.
    pub caption: String,
    /// The columns, from left to right.
    pub columns: Vec<TableColumn>,
    /// The rows, each with one cell per column.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Builds a table with one row per item. `fields` returns each cell with its column's key, and the first row
    /// determines the columns.
    pub fn of<T>(
        items: impl IntoIterator<Item = T>,
        fields: impl Fn(T) -> Vec<(&'static str, Cell)>,
    ) -> Self {
        let mut table = Self::default();
        for item in items {
            let (keys, cells): (Vec<_>, _) = fields(item).into_iter().unzip();
            if table.rows.is_empty() {
                let column = |key: &str| TableColumn { key: key.into(), title: key.into() };
                table.columns = keys.into_iter().map(column).collect();
            }
            table.rows.push(cells);
        }
        table
    }

    /// Sets the caption.
    pub fn with_caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }
}

impl From<u128> for Cell {
    /// Converts `value` to an `Integer` if it fits in a `u64`, and otherwise to a rounded `Real`.
    fn from(value: u128) -> Self {
        u64::try_from(value).map_or(Self::Real(value as f64), Self::from)
    }
}
