//! Rejects rows that Postgres would accept but that are not data rows: totals, and rows with shifted or merged values.

use wasmill_sdk::{Error, Result};

use crate::header::Header;
use crate::records::{QUOTE_HINT, Record};
use crate::settings::Format;

/// The number of final rows to search for a total, because notes may follow it.
pub const TRAILING_ROW_COUNT: usize = 4;

const TOTAL_LABELS: &[&str] = &[
    "total",
    "totals",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "totale",
    "totaal",
    "totalt",
    "totaux",
    "suma",
    "summa",
    "somme",
    "soma",
    "razem",
    "celkem",
    "toplam",
    "yhteensä",
    "итого",
    "всего",
    "合計",
    "総計",
    "合计",
    "总计",
    "합계",
];
const SUBTOTAL_LABELS: &[&str] = &["subtotal", "sub-total", "sub total", "sous-total", "zwischensumme", "小計", "小计"];

pub struct StructureValidator<'a> {
    pub header: &'a Header,
    pub format: Format,
}

impl StructureValidator<'_> {
    pub fn check_rows(&self, records: &[Record], is_last_batch: bool) -> Result<()> {
        let checks_totals = self.format.allow_total_rows != Some(true) && self.header.columns.len() > 1;
        let total_line = (checks_totals && is_last_batch).then(|| find_total(records)).flatten();
        for record in records {
            if total_line == Some(record.line) || checks_totals && is_subtotal(record) {
                return Err(Error::fail(format!(
                    "line {} looks like a total, not data: {}. Delete it, or set `format.footer_rows` to the number of \
                     rows to skip at the end. If it is data, set `format.allow_total_rows`",
                    record.line,
                    record.format_excerpt()
                )));
            }
            self.check_width(record)?;
            self.check_unnamed_columns(record)?;
            self.check_merged_rows(record)?;
        }
        Ok(())
    }

    /// Spreadsheets add empty columns at the right. With any other mismatch, values may have shifted.
    fn check_width(&self, record: &Record) -> Result<()> {
        let (width, column_count) = (record.get_field_count(), self.header.columns.len());
        let is_short = width < column_count;
        let may_be_short = width >= self.header.required_width;
        if is_short && may_be_short && self.format.allow_short_rows == Some(true)
            || !is_short && (column_count..width).all(|index| record.get_field(index).trim().is_empty())
        {
            return Ok(());
        }
        let separator = record.separator;
        let mut hint = if is_short {
            format!(
                "It ends before the column {:?}. Add a {separator:?} for each empty value",
                self.header.get_name(width)
            )
        } else {
            format!("Put quotes around a value that contains {separator:?}")
        };
        if is_short && may_be_short {
            hint += ". If rows omit only their last values, set `format.allow_short_rows`";
        }
        if record.last_line > record.line {
            hint += &format!(". A quote extends this row to line {}, and may be unmatched", record.last_line);
        }
        let (line, excerpt) = (record.line, record.format_excerpt());
        let noun = if width == 1 { "value" } else { "values" };
        Err(Error::fail(format!(
            "line {line} has {width} {noun}, and the header has {column_count} columns: {excerpt}. {hint}"
        )))
    }

    fn check_unnamed_columns(&self, record: &Record) -> Result<()> {
        let Some(index) = self.header.unnamed_indexes.iter().find(|index| !record.get_field(**index).is_empty()) else {
            return Ok(());
        };
        Err(Error::fail(format!(
            "line {} has {:?} in column {}, which has no name. Name or remove the column, or set `ignore_other_columns` \
             under [config]",
            record.line,
            record.get_field(*index),
            index + 1
        )))
    }

    /// An unmatched quote and a later one at the end of a value, as in `5"`, make valid CSV. It is detected when
    /// each of three or more lines has exactly the separators of a row, and none has a space after it as prose has.
    fn check_merged_rows(&self, record: &Record) -> Result<()> {
        if record.last_line < record.line + 2
            || record.get_field_count() < 2
            || self.format.allow_rows_in_values == Some(true)
        {
            return Ok(());
        }
        let separator = record.separator.to_string();
        let text = record.iter_fields().collect::<Vec<_>>().join(&separator);
        let has_rows = text.lines().count() > 2
            && text.lines().all(|line| line.split(&separator).count() == record.get_field_count());
        if !has_rows || text.contains(&format!("{separator} ")) {
            return Ok(());
        }
        Err(Error::fail(format!(
            "line {} opens a quote that encloses whole rows, up to line {}: {}. {QUOTE_HINT}. If it is one value, set \
             `format.allow_rows_in_values`",
            record.line,
            record.last_line,
            record.format_excerpt()
        )))
    }
}

/// A number, optionally with a currency symbol or a short unit.
fn is_amount(value: &str) -> bool {
    let digits = value.trim_matches(|character: char| !character.is_ascii_digit());
    !digits.is_empty()
        && value.chars().filter(|character| character.is_alphabetic()).count() <= 3
        && !digits.contains(|character: char| character.is_alphabetic() || "-/:".contains(character))
}

/// The first value in lowercase, if only amounts follow it.
fn extract_label(record: &Record) -> Option<String> {
    let mut values = record.iter_fields().filter(|field| !matches!(*field, "" | "-"));
    let label = values.next()?;
    values.all(is_amount).then(|| label.trim_matches(|character: char| !character.is_alphanumeric()).to_lowercase())
}

fn is_subtotal(record: &Record) -> bool {
    // This runs for every row, so it first excludes most rows by their first byte.
    matches!(record.get_text().as_bytes().first(), Some(b's' | b'S' | b'z' | b'Z' | 0xE5))
        && record.iter_fields().find(|field| !field.is_empty()).is_some_and(|label| label.len() <= 16)
        && extract_label(record).is_some_and(|label| SUBTOTAL_LABELS.contains(&&*label))
}

/// The line of a total at the end of `records`. Elsewhere, "Total" is more likely a name.
fn find_total(records: &[Record]) -> Option<u64> {
    for (index, record) in records.iter().enumerate().rev().take(TRAILING_ROW_COUNT) {
        let previous_records = &records[..index];
        if previous_records.is_empty() {
            break;
        }
        if is_total(record, previous_records) {
            return Some(record.line);
        }
        if record.count_values() > 1 {
            break;
        }
    }
    None
}

fn is_total(record: &Record, previous_records: &[Record]) -> bool {
    let Some(label) = extract_label(record) else { return false };
    let is_omitted = |index| {
        record.get_field(index).is_empty() && previous_records.iter().all(|row| !row.get_field(index).is_empty())
    };
    let words: Vec<&str> = label.split(|character: char| !character.is_alphanumeric()).collect();
    let has_total_word = [words[0], words[words.len() - 1]].iter().any(|word| TOTAL_LABELS.contains(word));
    // A longer label may be a product's name, so it also requires an omitted value.
    let is_only_total = matches!(words[..], [_] | ["grand", _]);
    let is_unlabeled = is_amount(&label) && !label.contains(char::is_alphabetic) && is_omitted(0);
    is_unlabeled
        || has_total_word
            && !label.contains('@')
            && (is_only_total || (0..previous_records[0].get_field_count()).any(is_omitted))
}
