//! Explains a sample in which no table was found, by searching for the option value that would find one.

use super::fields::SPACES;
use super::records::{OwnedLine, RecordReader, TableLine};
use super::sample;
use crate::Options;
use nmf_core::{Error, Result};
use std::collections::VecDeque;

/// The delimiters that are tried, in order of precedence.
const CANDIDATE_DELIMITERS: &[u8] = b"\t;,|:~^!/@&= ";
/// The number of lines past the sample that are searched for data.
const MAX_SEARCHED_LINES: usize = 100_000;
/// A longer run of full-width lines above the first numbers is data, and must not be skipped.
const MAX_HEADER_LINES: usize = 8;
/// The number of leading fields of a line that are inspected.
const MAX_FIELDS: usize = 256;

/// Returns `(field_count, number_count)` for the leading fields of `line`.
fn count_fields(line: TableLine, delimiter: u8) -> (usize, usize) {
    let fields = line.trim_padding(delimiter).split_fields(delimiter).take(MAX_FIELDS);
    fields.fold((0, 0), |(field_count, number_count), field| {
        (field_count + 1, number_count + usize::from(field.classify().as_number().is_some()))
    })
}

/// The first delimiter with which at least half of `records` hold a number.
fn find_delimiter(records: &[OwnedLine]) -> Option<u8> {
    CANDIDATE_DELIMITERS.iter().copied().find(|delimiter| {
        let has_number = |record: &&OwnedLine| count_fields(record.as_line(), *delimiter).1 > 0;
        2 * records.iter().filter(has_number).count() >= records.len()
    })
}

/// Reads past the sample to the first uncommented line in which at least half of the fields are numbers. Returns the
/// `skip` that starts the table there, or at the header directly above. `None` if no such line is found within
/// `MAX_SEARCHED_LINES`, if reading fails, or if the header would exceed `MAX_HEADER_LINES`.
fn find_skip(records: &[OwnedLine], reader: &mut RecordReader) -> Option<usize> {
    let recent = &records[records.len().saturating_sub(MAX_HEADER_LINES + 1)..];
    let mut recent = VecDeque::from_iter(recent.iter().map(|record| record.as_line().to_owned_line()));
    for _ in 0..MAX_SEARCHED_LINES {
        let record = sample::read_record(reader, recent.back()?.as_line().number).ok()??;
        let delimiter = sample::detect_delimiter(std::slice::from_ref(&record));
        let (width, number_count) = count_fields(record.as_line(), delimiter);
        if 2 * number_count >= width && !sample::starts_with_hash(&record) {
            let is_header = |line: &TableLine| {
                let (field_count, _) = count_fields(*line, delimiter);
                field_count > 1
                    && (width - 1..=width).contains(&field_count)
                    && !sample::is_comment(*line, delimiter, width)
            };
            let header = Vec::from_iter(recent.iter().rev().map(OwnedLine::as_line).take_while(is_header));
            let first_line = header.last().copied().unwrap_or(record.as_line());
            return (header.len() <= MAX_HEADER_LINES).then(|| first_line.number - 1);
        }
        recent.push_back(record);
        if recent.len() > MAX_HEADER_LINES + 1 {
            recent.pop_front();
        }
    }
    None
}

/// The error for `records` without a number, which suggests a `delimiter` or a `skip` if one would find some.
pub fn build_no_numbers_error(records: &[OwnedLine], reader: &mut RecordReader) -> Error {
    let advice = if let Some(delimiter) = find_delimiter(records) {
        let name = match delimiter {
            b'\t' => "tab".into(),
            SPACES => "space".into(),
            other => char::from(other).to_string(),
        };
        format!("; there are some with ⟦delimiter {name}⟧")
    } else if let Some(skip) = find_skip(records, reader) {
        format!("; if the table starts on line {}, give ⟦skip {skip}⟧", skip + 1)
    } else {
        String::new()
    };
    Error::data(format!(
        "no numbers were found in its first lines (True and False are not read as numbers){advice}"
    ))
}

/// For `records` that are all comments, accepts them as data if they are the entire file and `label_columns`
/// makes the `#` a label. Otherwise returns an error that suggests that option, or a `skip`.
pub fn check_commented_table(
    records: &[OwnedLine],
    reader: &mut RecordReader,
    delimiter: u8,
    options: &Options,
) -> Result<()> {
    let last_line = records[records.len() - 1].as_line();
    if let Some(next) = sample::read_record(reader, last_line.number)? {
        let next_line = next.as_line().number;
        let skip =
            if sample::starts_with_hash(&next) { find_skip(&[next], reader) } else { Some(next_line - 1) };
        let advice = skip.map(|skip| format!("; if the table starts below them, give ⟦skip {skip}⟧"));
        return Err(Error::data(format!("its first lines hold only comments{}", advice.unwrap_or_default())));
    }
    if options.label_columns.is_some_and(|count| count > 0) {
        return Ok(());
    }
    let label_count =
        last_line.split_fields(delimiter).take_while(|field| field.classify().as_number().is_none()).count();
    let header = if count_fields(records[0].as_line(), delimiter).1 > 0 { "no" } else { "yes" };
    Err(Error::data(format!(
        "the file holds only comments; if the lines that start with `#` are data, give ⟦label_columns {}⟧ ⟦header {header}⟧",
        label_count.max(1)
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lines::LineReader;

    #[test]
    fn comments_that_fill_the_sample_suggest_a_skip() {
        let mut reader = RecordReader::Text(LineReader::new(Box::new(&b"# 1\n# 2\n# 3\n5 2\n3 4"[..])));
        let records = [sample::read_record(&mut reader, 0).unwrap().unwrap()];
        let options = Options { label_columns: Some(1), ..Options::default() };
        let error = check_commented_table(&records, &mut reader, SPACES, &options).unwrap_err();
        assert!(error.to_string().ends_with("give `skip` = 3"), "{error}");
    }
}
