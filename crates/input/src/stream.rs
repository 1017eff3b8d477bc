//! Opens a path as a decompressed, decoded stream, and detects its format from its first bytes.

use crate::gzip::PaddedGzDecoder;
use crate::quoting::STANDARD_INPUT;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use nmf_core::{Error, Result, require};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::rc::Rc;

pub type ByteStream = Box<dyn Read>;

/// A random-access source, as zip and HDF5 need.
pub trait Seekable: Read + Seek + Send + Sync {}
impl<T: Read + Seek + Send + Sync> Seekable for T {}

/// An opened file, by format. Text is already transcoded to UTF-8.
pub enum DetectedFormat {
    Zip(Box<dyn Seekable>),
    Hdf5(Box<dyn Seekable>),
    Npy(ByteStream),
    MatrixMarket(ByteStream),
    Text(ByteStream),
}

/// A file may decompress to this many bytes, plus `MAX_EXPANSION` times its own size. A table of zeros
/// compresses a thousandfold, so this base admits the largest readable one.
const BASE_DECOMPRESSED_BYTES: u64 = 1 << 30;
pub const MAX_EXPANSION: u64 = 150;
/// The length of the gzip prefix that is kept to detect a decompression bomb early.
const HEAD_BYTES: u64 = 4 << 20;

/// The magic numbers and descriptions of formats that are recognised but not read.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 16] = [
    (b"\xD0\xCF\x11\xE0", "an old or encrypted Excel workbook (.xls)"),
    (b"MATLAB 5", "a MATLAB file"),
    (b"MATLAB 7", "a MATLAB file"),
    (b"PAR1\x15", "a Parquet file"),
    (b"ARROW1", "an Arrow (Feather) file"),
    (b"X\n\0\0", "an R object (.rds)"),
    (b"RDX2\n", "an R workspace (.RData)"),
    (b"RDX3\n", "an R workspace (.RData)"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"SQLite format", "an SQLite database"),
    (b"CDF\x01", "a NetCDF file"),
    (b"%PDF-", "a PDF document"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\xFD7zXZ", "compressed with xz"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
];

/// The error for a `format` that is recognised but not read.
pub fn build_unsupported_error(format: &str) -> Error {
    Error::data(format!("this is {format}, which is not read; save the matrix as CSV, Matrix Market or .npy"))
}

/// Rejects a decompression bomb: a `decompressed_size` above `BASE_DECOMPRESSED_BYTES` plus `MAX_EXPANSION` times
/// `compressed_size`.
pub fn check_expansion_ratio(compressed_size: u64, decompressed_size: u128) -> Result<()> {
    require!(
        decompressed_size
            <= u128::from(BASE_DECOMPRESSED_BYTES) + u128::from(MAX_EXPANSION) * u128::from(compressed_size),
        TooLarge,
        "the file expands more than {MAX_EXPANSION}-fold and past 1 GB, which is the limit; if it is valid, decompress it first"
    );
    Ok(())
}

/// Whether each line is a number followed by `index:value` pairs. The last token of `start` may be truncated.
fn has_index_value_pairs(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let text = text.trim_end_matches(|letter: char| !letter.is_whitespace());
    let is_number = |token: &str| token.parse::<f64>().is_ok();
    let is_pair = |token: &str| token.split_once(':').is_some_and(|(_, value)| is_number(value));
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    lines.clone().any(|tokens| tokens.count() > 1)
        && lines.all(|mut tokens| tokens.next().is_none_or(is_number) && tokens.all(is_pair))
}

/// Describes the format if the lower-cased `start` of the file is text but not a table.
fn detect_unsupported_text(start: &[u8]) -> Option<&'static str> {
    let contains = |word: &[u8]| memchr::memmem::find(start, word).is_some();
    match start {
        [b'{', ..]
            if contains(b"biom") || contains(b"biological observation") || contains(b"\"matrix_type\"") =>
        {
            Some("a BIOM table (`biom convert --to-tsv` makes text of it)")
        }
        [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"' | b'{' | b'[', ..]) => {
            Some("JSON, such as a BIOM table")
        }
        [b'<', b'?' | b'!', ..] | [b'<', b'h', b't', b'm', b'l', ..] => Some("HTML or XML"),
        _ if has_index_value_pairs(start) => Some("a list of `index:value` pairs (LDA-C or SVMlight)"),
        _ if start.starts_with(b"@relation") => Some("an ARFF file"),
        _ if start.starts_with(b"version https://git-lfs") => Some("a Git LFS pointer in place of the data"),
        _ => None,
    }
}

/// A gzip decoder that enforces [`check_expansion_ratio`] while it streams.
struct BoundedGzDecoder {
    decoder: PaddedGzDecoder<ByteStream>,
    decompressed_size: u64,
    /// The first compressed bytes, until they have been decompressed as a trial.
    head: Option<Rc<[u8]>>,
}

impl BoundedGzDecoder {
    /// `head` is a copy of the first bytes of `stream`, for the trial decompression; `None` disables the trial.
    fn new(stream: ByteStream, head: Option<Rc<[u8]>>) -> Self {
        Self { decoder: PaddedGzDecoder::new(stream), decompressed_size: 0, head }
    }

    /// Wraps `stream`, keeping a copy of its first [`HEAD_BYTES`].
    fn with_head(mut stream: ByteStream) -> Result<Self> {
        let mut head = Vec::new();
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(convert_io_error)?;
        let head = Rc::<[u8]>::from(head);
        Ok(Self::new(Box::new(Cursor::new(head.clone()).chain(stream)), Some(head)))
    }
}

impl Read for BoundedGzDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let convert_error = |error| io::Error::other(format!("the gzip is damaged or truncated ({error})"));
        let count = self.decoder.read(buffer).map_err(convert_error)?;
        self.decompressed_size += count as u64;
        let compressed_size = self.decoder.get_compressed_bytes();
        check_expansion_ratio(compressed_size, self.decompressed_size.into()).map_err(io::Error::other)?;
        // Decompression is far faster than parsing, so at a high ratio a trial on the head finds a bomb sooner.
        if let Some(head) =
            self.head.take_if(|_| self.decompressed_size > HEAD_BYTES + MAX_EXPANSION * compressed_size)
            && let Err(error) = io::copy(&mut Self::new(Box::new(Cursor::new(head)), None), &mut io::sink())
            && error.get_ref().is_some_and(|cause| cause.is::<Error>())
        {
            return Err(error);
        }
        Ok(count)
    }
}

/// Recovers an [`Error`] that was passed through `io::Error`, or wraps the I/O error's text.
pub fn convert_io_error(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::data(error.to_string()))
}

/// Returns the first 512 bytes, and a stream that still starts with them.
fn peek(mut stream: ByteStream) -> Result<(Vec<u8>, ByteStream)> {
    let mut start = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut start).map_err(convert_io_error)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Opens `path`, decompresses gzip, and detects the format. Text is decoded from `encoding`, unless it has
/// a byte order mark. A zip or HDF5 file that cannot seek is buffered in memory.
pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<DetectedFormat> {
    let (mut start, mut stream) = peek(if path == STANDARD_INPUT {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(Error::at_path(path))?)
    })?;
    let is_gzip = start.starts_with(b"\x1F\x8B");
    if is_gzip {
        (start, stream) = peek(Box::new(BoundedGzDecoder::with_head(stream)?))?;
    }
    if start.starts_with(b"\x93NUMPY") {
        return Ok(DetectedFormat::Npy(stream));
    }
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\x89HDF") {
        let bytes: Box<dyn Seekable> = if !is_gzip && path != STANDARD_INPUT && path.is_file() {
            Box::new(BufReader::new(File::open(path).map_err(Error::at_path(path))?))
        } else {
            let mut bytes = Vec::new();
            stream.read_to_end(&mut bytes).map_err(convert_io_error)?;
            Box::new(Cursor::new(bytes))
        };
        return Ok(if start[0] == b'P' { DetectedFormat::Zip(bytes) } else { DetectedFormat::Hdf5(bytes) });
    }
    if let Some((_, format)) = UNSUPPORTED_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(build_unsupported_error(format));
    }
    require!(start.get(257..262) != Some(b"ustar"), Data, "this is a tar archive; unpack it first");
    let mut decoding = DecodeReaderBytesBuilder::new();
    decoding.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
    let (start, text) = peek(Box::new(decoding.build(stream)))?;
    require!(
        !start.contains(&0),
        Data,
        "this is binary, or UTF-16 without a byte order mark (then give ⟦encoding utf-16le⟧)"
    );
    let start = start.trim_ascii_start().to_ascii_lowercase();
    if let Some(format) = detect_unsupported_text(&start) {
        return Err(build_unsupported_error(format));
    }
    let has_banner = start.starts_with(b"%%matrixmarket") || start.starts_with(b"%matrixmarket");
    Ok(if has_banner { DetectedFormat::MatrixMarket(text) } else { DetectedFormat::Text(text) })
}
