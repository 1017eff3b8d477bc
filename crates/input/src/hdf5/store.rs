//! Reads arrays and strings from an HDF5 file, checking each against the size limits first.

use crate::limits;
use crate::limits::MAX_DIMENSION;
use crate::quoting::{quote, sanitize};
use crate::stream::{Seekable, check_expansion_ratio};
use hdf5_pure::{
    AttrValue, DType, Dataset, Datatype, DatatypeByteOrder, File, FormatError, ReadSeekSource,
    VlenStringReadOptions,
};
use nmf_core::{Error, Result, require};
use npyz::half::f16;

/// An upper bound on deflate's compression ratio.
const MAX_DEFLATE_RATIO: u128 = 1100;
/// An allowance for bytes that the file does not store: fill values, and the unused part of a chunk.
const UNWRITTEN_BYTES: u128 = 16 << 20;
/// The maximum size of a chunk, and of a list of labels.
const MAX_PIECE_BYTES: u128 = 256 << 20;

/// An open HDF5 file, addressed by path.
pub struct Hdf5Store(File);

/// One field of every record of an array.
pub enum RecordField {
    Texts(Vec<String>),
    /// Category codes. A negative code wraps to a value above any valid index.
    Codes(Vec<u32>),
}

const REWRITE_ADVICE: &str =
    "save it again with a current anndata, as in `anndata.read_h5ad(old).write_h5ad(new)`";

/// Names a filter by its identifier in The HDF Group's registry.
fn format_filter(id: u16) -> String {
    match id {
        4 => "SZIP".into(),
        307 => "bzip2".into(),
        32001 => "Blosc".into(),
        32004 => "LZ4".into(),
        32008 => "Bitshuffle".into(),
        32015 => "Zstandard (zstd)".into(),
        32026 => "Blosc2".into(),
        _ => format!("number {id}"),
    }
}

/// Converts an HDF5 error to a data error, with specific advice for an unsupported filter or data layout.
fn convert_error(error: impl Into<hdf5_pure::Error>) -> Error {
    Error::data(match error.into() {
        hdf5_pure::Error::Format(FormatError::UnsupportedFilter(id)) => format!(
            "the HDF5 compression filter {} is not supported; after `import hdf5plugin`, {REWRITE_ADVICE}",
            format_filter(id)
        ),
        hdf5_pure::Error::Format(FormatError::InvalidLayoutVersion(5)) => String::from(
            "version 5 of the HDF5 data layout, which HDF5 2 writes for compressed arrays under \
             `libver=\"latest\"`, is not supported; save it again without compression, as in \
             `anndata.read_h5ad(old).write_h5ad(new)`",
        ),
        error => {
            format!(
                "the HDF5 file is truncated or damaged, or uses an unsupported feature ({})",
                sanitize(&error.to_string())
            )
        }
    })
}

/// The product of the dimensions `sizes`, saturating on overflow.
fn count_elements(sizes: &[u64]) -> u128 {
    sizes.iter().fold(1, |product, size| product.saturating_mul(u128::from(*size)))
}

impl Hdf5Store {
    pub fn open(bytes: Box<dyn Seekable>) -> Result<Self> {
        File::from_source(ReadSeekSource::new(bytes).map_err(convert_error)?).map(Self).map_err(convert_error)
    }

    pub fn is_group(&self, path: &str) -> bool {
        self.0.group(path).is_ok() && !self.is_array(path)
    }

    pub fn is_array(&self, path: &str) -> bool {
        self.0.dataset(path).is_ok()
    }

    /// The sorted names in the group at `path`; none if there is no such group.
    pub fn list_members(&self, path: &str) -> Result<Vec<String>> {
        let group = if path.is_empty() { Ok(self.0.root()) } else { self.0.group(path) };
        let Ok(group) = group else { return Ok(Vec::new()) };
        let mut names =
            [group.groups().map_err(convert_error)?, group.datasets().map_err(convert_error)?].concat();
        names.sort();
        Ok(names)
    }

    /// Reads the first of `names` that is an attribute of the group at `path`.
    pub fn read_attribute(&self, path: &str, names: &[&str]) -> Result<Option<AttrValue>> {
        let mut attributes = self.0.group(path).and_then(|group| group.attrs()).map_err(convert_error)?;
        Ok(names.iter().find_map(|name| attributes.remove(*name)))
    }

    /// Returns the array at `path` and its shape. It is an error if the declared size exceeds the limits or what the
    /// file could hold, or if `element_bytes` for each element cannot be allocated.
    fn open_array(&self, path: &str, element_bytes: usize) -> Result<(Dataset, Vec<u64>)> {
        let array = self.0.dataset(path).map_err(convert_error)?;
        let shape = array.shape().map_err(convert_error)?;
        let size = u128::from(array.element_size().map_err(convert_error)?);
        let count = limits::check_declared_size(count_elements(&shape))?;
        let chunk = count_elements(&array.chunk_shape().map_err(convert_error)?.unwrap_or_default())
            .saturating_mul(size);
        let bytes = count as u128 * size;
        let file_size = self.0.file_size();
        let name = quote(path);
        require!(
            bytes.max(chunk) <= UNWRITTEN_BYTES + MAX_DEFLATE_RATIO * u128::from(file_size),
            TooLarge,
            "{name} declares {} bytes, more than a file of {file_size} can hold",
            bytes.max(chunk)
        );
        require!(
            chunk <= MAX_PIECE_BYTES,
            TooLarge,
            "{name} has chunks that exceed the limit of {MAX_PIECE_BYTES} bytes"
        );
        check_expansion_ratio(file_size, bytes)?;
        limits::check_available_memory(count * element_bytes + 2 * chunk as usize)?;
        Ok((array, shape))
    }

    pub fn read_shape(&self, path: &str) -> Result<Vec<u64>> {
        self.0.dataset(path).and_then(|array| array.shape()).map_err(convert_error)
    }

    /// Reads a numeric array of any type as floats, in storage order.
    pub fn read_floats(&self, path: &str) -> Result<Vec<f64>> {
        let (array, _) = self.open_array(path, size_of::<f64>())?;
        // hdf5-pure does not convert half floats.
        if let Datatype::FloatingPoint(float) = array.datatype().map_err(convert_error)?
            && (float.size().get(), float.layout().exponent_bias(), float.byte_order())
                == (2, 15, DatatypeByteOrder::LittleEndian)
        {
            let bytes = array.read_raw().map_err(convert_error)?;
            limits::check_available_memory(bytes.len() / 2 * size_of::<f64>())?;
            return Ok(bytes.as_chunks().0.iter().map(|pair| f16::from_le_bytes(*pair).into()).collect());
        }
        array.read_f64().map_err(convert_error)
    }

    /// Reads indices or sizes. A negative or oversized one becomes a value that fails any bounds check.
    pub fn read_indices(&self, path: &str) -> Result<Vec<u32>> {
        let is_narrow =
            self.0.dataset(path).and_then(|array| array.dtype()).map_err(convert_error)? == DType::I32;
        Ok(if is_narrow {
            self.open_array(path, 4)?
                .0
                .read_i32()
                .map_err(convert_error)?
                .into_iter()
                .map(i32::cast_unsigned)
                .collect()
        } else {
            let wide = self.open_array(path, 12)?.0.read_i64().map_err(convert_error)?;
            wide.iter().map(|index| u32::try_from(*index).unwrap_or(u32::MAX)).collect()
        })
    }

    /// Opens an array, if it is within the limits for a list of labels.
    fn open_labels(&self, path: &str) -> Result<Dataset> {
        let (array, shape) = self.open_array(path, size_of::<String>())?;
        let count = count_elements(&shape);
        let size = array.element_size().map_err(convert_error)?;
        let is_short = count <= MAX_DIMENSION as u128 && count * u128::from(size) <= MAX_PIECE_BYTES;
        require!(is_short, TooLarge, "{} exceeds the limit of a list of labels", quote(path));
        Ok(array)
    }

    /// Reads the field `name`, or the first field if `name` is `None`, of each record of the array at `path`. `None` if
    /// there is no such field; an error unless its type is a fixed-length string or `i8`.
    pub fn read_record_field(&self, path: &str, name: Option<&str>) -> Result<Option<RecordField>> {
        let array = self.open_labels(path)?;
        let record_size = array.element_size().map_err(convert_error)? as usize;
        let (DType::Compound(fields), Datatype::Compound { members, .. }) =
            (array.dtype().map_err(convert_error)?, array.datatype().map_err(convert_error)?)
        else {
            return Ok(None);
        };
        let found = fields
            .iter()
            .zip(&members)
            .find(|((field_name, _), _)| name.is_none_or(|name| field_name == name));
        let Some(((field_name, dtype), member)) = found.filter(|_| record_size > 0) else { return Ok(None) };
        let bytes = array.read_raw().map_err(convert_error)?;
        let offset = member.byte_offset as usize;
        let length = member.datatype.type_size() as usize;
        let values = bytes.chunks(record_size).map(|record| record.iter().copied().skip(offset).take(length));
        match dtype {
            DType::String => {
                let texts = values.map(|value| Vec::from_iter(value.take_while(|byte| *byte != 0)));
                Ok(Some(RecordField::Texts(
                    texts.map(|text| String::from_utf8_lossy(&text).into()).collect(),
                )))
            }
            // pandas stores the codes of fewer than 127 categories in one byte.
            DType::I8 => {
                let codes = values.flatten().map(|code| i32::from(code.cast_signed()).cast_unsigned());
                Ok(Some(RecordField::Codes(codes.collect())))
            }
            _ => Err(Error::data(format!(
                "the type of field {} in {} is not supported; {REWRITE_ADVICE}",
                quote(field_name),
                quote(path)
            ))),
        }
    }

    /// Reads an array as strings: its text, its first record field, or its formatted numbers.
    pub fn read_strings(&self, path: &str) -> Result<Vec<String>> {
        let array = self.open_labels(path)?;
        let limit = VlenStringReadOptions::new().with_max_payload_bytes(MAX_PIECE_BYTES as usize);
        match array.dtype().map_err(convert_error)? {
            DType::VariableLengthString => array.read_vlen_strings(limit).map_err(convert_error),
            DType::String => array.read_string().map_err(convert_error),
            DType::Compound(_) => match self.read_record_field(path, None)? {
                Some(RecordField::Texts(texts)) => Ok(texts),
                _ => Err(Error::data(format!(
                    "{} holds no labels that can be read; {REWRITE_ADVICE}",
                    quote(path)
                ))),
            },
            _ => Ok(self.read_floats(path)?.iter().map(f64::to_string).collect()),
        }
    }
}
