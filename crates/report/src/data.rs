//! The machine-readable formats, JSON and CSV, which keep full precision.

use super::{Cell, Report, Table, TableColumn};
use nmf_core::escape_formula;
use serde::{Serialize, Serializer};
use std::borrow::{Borrow, Cow};
use std::io::{self, Write};

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Integer(value) => value.serialize(serializer),
            // serde_json writes a float that is not finite as `null`.
            Self::Real(value) | Self::Measured { value, .. } => value.serialize(serializer),
            Self::Exact(value) => serializer.collect_str(value),
            Self::Text(text) | Self::Badge(text) => text.serialize(serializer),
            Self::List(cells) => cells.serialize(serializer),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, cell)| (key, cell))),
        }
    }
}

/// A table row that serialises as an object, with the columns' keys.
struct JsonRow<'a>(&'a [TableColumn], &'a [Cell]);

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|column| &column.key).zip(self.1))
    }
}

/// Writes the report as a JSON object with `meta` and `results`. `extra_meta` is appended to `meta`.
pub(super) fn write_json(
    report: &Report,
    extra_meta: &[(String, Cell)],
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonReport<'a> {
        meta: Cell,
        results: Vec<JsonRow<'a>>,
    }
    let Table { columns, rows, .. } = &report.results;
    let document = JsonReport {
        meta: Cell::Map([&report.meta, extra_meta].concat()),
        results: rows.iter().map(|row| JsonRow(columns, row)).collect(),
    };
    let mut text = serde_json::to_vec_pretty(&document)?;
    text.push(b'\n');
    out.write_all(&text)
}

/// Formats one CSV field. Unknown and non-finite values are empty, and text is escaped against formula injection.
fn format_csv_field(cell: &Cell) -> io::Result<Cow<'_, str>> {
    Ok(match cell {
        Cell::Unknown => "".into(),
        Cell::Real(value) | Cell::Measured { value, .. } if !value.is_finite() => "".into(),
        Cell::Text(text) | Cell::Badge(text) => escape_formula(text),
        Cell::Exact(value) => value.to_string().into(),
        _ => serde_json::to_string(cell)?.into(),
    })
}

/// Writes `table` as CSV. Each (key, value) of `constants` adds a column with that value in every row.
pub(super) fn write_csv(table: &Table, constants: &[(String, Cell)], out: &mut dyn Write) -> io::Result<()> {
    let keys = table.columns.iter().map(|column| &column.key).chain(constants.iter().map(|(key, _)| key));
    let rows = table.rows.iter().map(|row| row.iter().chain(constants.iter().map(|(_, cell)| cell)));
    // Encoding in memory first preserves the `ErrorKind` of an I/O error, which the csv crate would hide.
    out.write_all(&encode_csv(keys, rows)?)
}

/// Encodes a header of `keys` and the `rows` as CSV. It consumes one row at a time, because cells take several times
/// the memory of their text.
pub fn encode_csv(
    keys: impl Iterator<Item = impl AsRef<str>>,
    rows: impl Iterator<Item = impl Iterator<Item = impl Borrow<Cell>>>,
) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(keys.map(|key| escape_formula(key.as_ref()).into_owned()))?;
    for row in rows {
        for cell in row {
            writer.write_field(format_csv_field(cell.borrow())?.as_bytes())?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    let mut bytes = writer.into_inner().map_err(|error| error.into_error())?;
    bytes.shrink_to_fit();
    Ok(bytes)
}
