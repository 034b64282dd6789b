//! Finds the header and the separator, and maps the file's columns to the configured ones.

use std::io::Read;

use unicode_normalization::UnicodeNormalization;
use wasmill_sdk::{Error, Result, info};

use crate::records::{Record, RecordReader};
use crate::settings::Config;

const SEPARATORS: &[u8] = b",;\t|";
/// Titles and export details above the header.
const MAX_PREAMBLE_ROWS: usize = 50;

pub struct Header {
    /// The configured name of each column, or none for an ignored column.
    pub columns: Vec<Option<String>>,
    /// The number of values that a row needs to reach every required column.
    pub required_width: usize,
    /// Columns without a name, which must be empty.
    pub unnamed_indexes: Vec<usize>,
    record: Record,
}

impl Header {
    /// Concatenated and paginated exports repeat the header.
    pub fn is_repeated_by(&self, record: &Record) -> bool {
        self.columns.len() > 1
            && record.get_text().strip_prefix('\u{FEFF}').unwrap_or(record.get_text()) == self.record.get_text()
    }

    pub fn get_separator(&self) -> char {
        self.record.separator
    }

    pub fn get_name(&self, index: usize) -> &str {
        self.record.get_field(index)
    }
}

/// `Full Name`, `full-name` and `FULL_NAME` normalize to the same name.
fn normalize_name(name: &str) -> String {
    name.nfkc().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn find_column<'a>(config: &'a Config, name: &str) -> Option<&'a String> {
    let name = normalize_name(name);
    config.required.iter().chain(&config.optional).find(|known| normalize_name(known) == name)
}

/// The header is the first row that names every required column.
pub fn read_header(records: &mut RecordReader<impl Read>, config: &Config) -> Result<Header> {
    let (mut preamble, mut declared_separator) = (Vec::new(), None);
    while preamble.len() <= MAX_PREAMBLE_ROWS {
        let record = match read_candidate(records, config, &mut declared_separator) {
            Ok(Some(record)) => record,
            Ok(None) => break,
            // An incomplete header is the first error in the file.
            Err(Error::Fail(_)) if preamble.iter().any(|row| count_known_columns(row, config) > 0) => break,
            Err(error) => return Err(error),
        };
        if find_missing_column(&record, config).is_some() || count_known_columns(&record, config) == 0 {
            preamble.push(record);
            continue;
        }
        // A row as wide as the header may be data, which must not be skipped.
        let min_value_count = record.count_values().max(2);
        if let Some(row) =
            preamble.iter().find(|row| row.separator == record.separator && row.count_values() >= min_value_count)
        {
            return Err(Error::fail(format!(
                "line {} has as many values as the header on line {}: {}. Delete it, or move the header above it",
                row.line,
                record.line,
                row.format_excerpt()
            )));
        }
        if !preamble.is_empty() {
            info!("skipped the lines above the header on line {}", record.line);
        }
        return map_columns(record, config);
    }
    let best_candidate =
        preamble.iter().rev().max_by_key(|row| (count_known_columns(row, config), row.count_values() > 1));
    let best_candidate = best_candidate.ok_or_else(|| Error::fail("the file is empty"))?;
    Err(Error::fail(format!(
        "line {}: the header has no column {}. It has: {}. Add or rename the column",
        best_candidate.line,
        find_missing_column(best_candidate, config)
            .or(config.optional.first())
            .map_or("that [config] lists", String::as_str),
        best_candidate.format_excerpt()
    )))
}

/// Parses the next row with the separator that yields the most known names.
fn read_candidate(
    records: &mut RecordReader<impl Read>,
    config: &Config,
    declared_separator: &mut Option<u8>,
) -> Result<Option<Record>> {
    while let Some(line) = records.read_nonblank_line()? {
        match line.trim_ascii_start() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\n'] => *declared_separator = Some(*separator),
            _ if line.iter().all(|byte| SEPARATORS.contains(byte) || b"\" \n".contains(byte)) => {}
            _ => {
                let line = String::from_utf8_lossy(line);
                let compute_score = |separator: &&u8| {
                    let names = || line.split(char::from(**separator));
                    (names().filter(|name| find_column(config, name).is_some()).count(), names().count())
                };
                let separator = declared_separator.or(SEPARATORS.iter().rev().max_by_key(compute_score).copied());
                records.set_separator(separator.unwrap_or(b','));
                let mut record = Record::default();
                records.parse_current_record(&mut record)?;
                return Ok(Some(record));
            }
        }
    }
    Ok(None)
}

fn count_known_columns(record: &Record, config: &Config) -> usize {
    record.iter_fields().filter(|name| find_column(config, name).is_some()).count()
}

fn find_missing_column<'a>(record: &Record, config: &'a Config) -> Option<&'a String> {
    let names: Vec<String> = record.iter_fields().map(normalize_name).collect();
    config.required.iter().find(|required| !names.contains(&normalize_name(required)))
}

fn map_columns(record: Record, config: &Config) -> Result<Header> {
    let mut names: Vec<&str> = record.iter_fields().map(str::trim).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    let columns: Vec<Option<String>> = names.iter().map(|name| find_column(config, name).cloned()).collect();
    let create_error = |cause: String| Err(Error::fail(format!("line {}: the header {cause}", record.line)));
    let mut unnamed_indexes = Vec::new();
    for (index, (name, column)) in names.iter().zip(&columns).enumerate() {
        match column {
            Some(_) if columns[..index].contains(column) => {
                return create_error(format!("has {name:?} twice. Remove one"));
            }
            Some(_) => {}
            None if config.ignore_other_columns => {}
            None if name.is_empty() => unnamed_indexes.push(index),
            None => {
                let known_names = [&config.required[..], &config.optional].concat().join(", ");
                return create_error(format!(
                    "has the unknown column {name:?}. Remove it, set `ignore_other_columns` under [config], or rename \
                     it to one of: {known_names}"
                ));
            }
        }
    }
    let last_required =
        columns.iter().rposition(|column| column.as_ref().is_some_and(|name| config.required.contains(name)));
    Ok(Header { required_width: last_required.map_or(0, |index| index + 1), columns, unnamed_indexes, record })
}
