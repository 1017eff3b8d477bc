//! Table cells for the mathematical types that the report crate does not know.

use nmf_numeric::Measured;
use nmf_proof::coefficients::Enclosure;
use nmf_report::Cell;

/// One row of a table, as pairs of a column key and a cell.
pub(super) type Fields = Vec<(&'static str, Cell)>;

/// Nests a row in a single cell, which JSON writes as an object.
pub(super) fn nest_fields(fields: Fields) -> Cell {
    Cell::Map(fields.into_iter().map(|(key, cell)| (key.into(), cell)).collect())
}

/// Conversion to a table cell.
pub(super) trait ToCell {
    fn to_cell(&self) -> Cell;
}

impl ToCell for Measured {
    fn to_cell(&self) -> Cell {
        Cell::Measured { value: self.value, error: self.error }
    }
}

/// The exact value if the bounds meet, and otherwise both bounds.
impl ToCell for Enclosure {
    fn to_cell(&self) -> Cell {
        self.exact().map_or_else(|| self.to_string().into(), Cell::from)
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell {
        self.as_ref().map(T::to_cell).into()
    }
}
