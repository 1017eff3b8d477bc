//! Decompresses gzip members in sequence. flate2's `MultiGzDecoder` rejects the zero padding that gzip accepts.

use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read, Take};

/// A multi-member gzip decoder that ignores zero bytes after a member.
pub struct PaddedGzDecoder<R> {
    /// `Take` counts the compressed bytes. `None` after the last member.
    member: Option<GzDecoder<BufReader<Take<R>>>>,
    compressed_bytes: u64,
}

/// Consumes leading zero bytes, and returns whether any input follows them.
fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = input.fill_buf()?;
        match buffer.iter().take_while(|byte| **byte == 0).count() {
            0 => return Ok(!buffer.is_empty()),
            zero_count => input.consume(zero_count),
        }
    }
}

impl<R: Read> PaddedGzDecoder<R> {
    pub fn new(input: R) -> Self {
        let input = BufReader::with_capacity(32 << 10, input.take(u64::MAX));
        Self { member: Some(GzDecoder::new(input)), compressed_bytes: 0 }
    }

    /// The number of bytes read from the input so far.
    pub fn get_compressed_bytes(&self) -> u64 {
        self.compressed_bytes
    }
}

impl<R: Read> Read for PaddedGzDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            self.compressed_bytes = u64::MAX - member.get_ref().get_ref().limit();
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_next = skip_padding(member.get_mut())?;
            self.member =
                self.member.take().filter(|_| has_next).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
