//! The fast path through a line, for unquoted numbers with nothing around them but delimiters.
//!
//! Numbers have unpredictable lengths, so a byte-by-byte parser mispredicts a branch in most fields. Here a
//! block's delimiters are found first, and common fields are parsed eight bytes at a time (SWAR: SIMD within
//! a register). Any other number goes to fast-float2.

use super::fields::TextFields;
use crate::lines::parse_leading_number;

const WORD_BYTES: usize = 8;
const BLOCK_BYTES: usize = 64;
/// A one in each byte of a word.
const ONES: u64 = u64::MAX / 0xFF;

/// The maximum number of decimal places on this path: 10¹⁹ fits in a `u64`.
const MAX_DECIMALS: usize = 19;
const POWERS_OF_TEN: [u64; MAX_DECIMALS + 1] = {
    let mut powers = [1; MAX_DECIMALS + 1];
    let mut exponent = 0;
    while exponent < MAX_DECIMALS {
        powers[exponent + 1] = 10 * powers[exponent];
        exponent += 1;
    }
    powers
};

/// A mask with the top bit set in each byte of `word` that equals `byte`.
#[inline(always)]
fn match_bytes(word: &[u8; WORD_BYTES], byte: u8) -> u64 {
    let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
    !(((differences & (0x7F * ONES)) + 0x7F * ONES) | differences) & (0x80 * ONES)
}

/// A bit mask of the bytes of `block` that equal `delimiter`.
#[inline(always)]
fn find_delimiters(block: &[u8], delimiter: u8) -> u64 {
    // The product gathers the top bit of each byte in the top byte.
    let gathered = |word| (match_bytes(word, delimiter) >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    block.as_chunks().0.iter().rev().fold(0, |bits, word| bits << 8 | gathered(word))
}

/// Parses the last `length` bytes of `word` as a decimal integer; `None` unless all are digits.
#[inline(always)]
fn parse_trailing_digits(word: &[u8; WORD_BYTES], length: usize) -> Option<u64> {
    let mask = !u64::MAX.unbounded_shr(8 * length as u32);
    let digits = (u64::from_le_bytes(*word) ^ (0x30 * ONES)) & mask;
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_FFFF_0000_FFFF;
    let number = fours.wrapping_mul(1 + (10_000 << 32)) >> 32;
    ((digits | digits.wrapping_add(0x76 * ONES)) & (0x80 * ONES) == 0).then_some(number)
}

/// Parses `text[start..stop]` if it is an integer of at most eight digits. Also `None` if `stop` is below 8, as the
/// eight bytes before `stop` are loaded.
#[inline(always)]
fn parse_short_integer(text: &[u8], start: usize, stop: usize) -> Option<u64> {
    parse_trailing_digits(
        text[..stop].last_chunk().filter(|_| (1..=WORD_BYTES).contains(&(stop - start)))?,
        stop - start,
    )
}

/// `numerator / denominator`, correctly rounded to `f64`. The 62 or 63 leading bits of the quotient, with a sticky bit
/// for any remainder, round as the exact quotient does. `denominator` must not be zero.
#[inline(always)]
fn divide_rounded(numerator: u64, denominator: u64) -> f64 {
    let numerator_shift = (numerator | 1).leading_zeros();
    let denominator_shift = denominator.leading_zeros();
    let dividend = u128::from(numerator << numerator_shift) << 62;
    let divisor = u128::from(denominator << denominator_shift);
    let quotient = (dividend / divisor) as u64;
    let inexact = u128::from(quotient) * divisor != dividend;
    let power_of_two = f64::from_bits(u64::from(1023 + denominator_shift - numerator_shift - 62) << 52);
    (quotient as i64 | i64::from(inexact)) as f64 * power_of_two
}

/// Parses `text[start..stop]` if it is a decimal such as `12.5`, whose digits together fit in a `u64`. Also `None` if
/// the point is not among its first eight bytes, or if the field is too near an end of `text` for whole words to be
/// loaded.
#[inline(always)]
fn parse_short_decimal(text: &[u8], start: usize, stop: usize) -> Option<f64> {
    let point = start + match_bytes(text[start..].first_chunk()?, b'.').trailing_zeros() as usize / 8;
    let decimals =
        stop.checked_sub(point + 1).filter(|count| *count <= MAX_DECIMALS && text[point] == b'.')?;
    let words = text[..stop].last_chunk::<{ 3 * WORD_BYTES }>()?.as_chunks().0;
    let part = |word_index: usize| {
        parse_trailing_digits(&words[2 - word_index], decimals.saturating_sub(word_index * WORD_BYTES))
    };
    let fraction = part(0)? + part(1)? * POWERS_OF_TEN[WORD_BYTES] + part(2)? * POWERS_OF_TEN[2 * WORD_BYTES];
    let scale = POWERS_OF_TEN[decimals];
    Some(divide_rounded(
        parse_short_integer(text, start, point)?.checked_mul(scale)?.checked_add(fraction)?,
        scale,
    ))
}

/// Whether `value` is finite and non-negative, and its `field` has no point unless `accepts_points`.
#[inline(always)]
fn is_accepted(value: f64, field: &[u8], accepts_points: bool) -> bool {
    value.to_bits() <= f64::MAX.to_bits() && (accepts_points || !field.contains(&b'.'))
}

/// Appends to `values` the fields of `text` that end within complete 64-byte blocks, and returns the number of bytes
/// consumed. Stops at a field that needs the slow path, or at a block that would make `values` longer than `end`.
fn parse_blocks(
    text: &[u8],
    delimiter: u8,
    values: &mut Vec<f64>,
    end: usize,
    accepts_points: bool,
) -> usize {
    let mut start = 0;
    let mut block = 0;
    while block + BLOCK_BYTES <= text.len() {
        let mut delimiter_bits = find_delimiters(&text[block..][..BLOCK_BYTES], delimiter);
        if values.len() + delimiter_bits.count_ones() as usize > end {
            break;
        }
        while delimiter_bits != 0 {
            let stop = block + delimiter_bits.trailing_zeros() as usize;
            let field = &text[start..stop];
            let value = parse_short_integer(text, start, stop)
                .map(|count| f64::from(count as u32))
                .or_else(|| accepts_points.then(|| parse_short_decimal(text, start, stop))?)
                .or_else(|| {
                    fast_float2::parse(field).ok().filter(|value| is_accepted(*value, field, accepts_points))
                });
            let Some(value) = value else { return start };
            values.push(value);
            start = stop + 1;
            delimiter_bits &= delimiter_bits - 1;
        }
        block += BLOCK_BYTES;
    }
    start
}

/// Moves leading numbers from `fields` to `values`, until `values.len()` is `end` or a field needs the slow path. A
/// number with a decimal point is taken only with `accepts_points`.
pub fn take_numbers(fields: &mut TextFields, values: &mut Vec<f64>, end: usize, accepts_points: bool) {
    let Some(text) = fields.rest else { return };
    fields.rest = Some(&text[parse_blocks(text, fields.delimiter, values, end, accepts_points)..]);
    while let Some(rest) = fields.rest.filter(|_| values.len() < end)
        && let Some((value, length)) = parse_leading_number(rest)
        && rest.get(length).is_none_or(|byte| *byte == fields.delimiter)
        && is_accepted(value, &rest[..length], accepts_points)
    {
        values.push(value);
        fields.rest = rest.get(length + 1..);
    }
}
