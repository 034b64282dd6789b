//! Replaces regional dates and numbers with canonical ones, and rejects those that are ambiguous.

use memchr::{memchr2, memchr3};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use wasmill_sdk::{Error, Result};

use crate::database::{ColumnType, probe_column_type};
use crate::header::Header;
use crate::notation::{DateOrder, DecimalSeparator, Notation, is_digits, may_be_date, may_be_number};
use crate::records::Record;
use crate::settings::Format;

/// The notations that are valid for all values of a column so far.
struct Candidates<N> {
    notations: Vec<N>,
    /// Applies if the column's values remain ambiguous.
    fallback: Option<N>,
    /// The value or setting that excluded the other notations, for error messages.
    reason: String,
}

impl<N: Notation> Candidates<N> {
    fn new(configured: Option<N>, fallback: Option<N>) -> Self {
        let notations = configured.map_or(N::ALL.to_vec(), |notation| vec![notation]);
        let reason =
            configured.map(|notation| format!("`format.{}` = {:?}", N::SETTING_NAME, notation.get_setting_value()));
        Self { notations, fallback, reason: reason.unwrap_or_default() }
    }

    /// Drops the notations in which the field is invalid, unless none would remain. Returns its distinct
    /// interpretations.
    fn narrow_by_field(&mut self, record: &Record, index: usize) -> Vec<String> {
        let value = get_trimmed_field(record, index);
        let (notations, mut interpretations): (Vec<N>, Vec<String>) =
            self.notations.iter().filter_map(|notation| Some((*notation, notation.parse_value(value)?))).unzip();
        if (1..self.notations.len()).contains(&notations.len()) {
            (self.notations, self.reason) = (notations, format!("{value:?} on line {}", record.line));
        }
        interpretations.dedup();
        interpretations
    }

    /// The interpretations of the field in `records[0]`. If it has several, the later records may exclude some.
    fn resolve_field(&mut self, records: &[Record], index: usize) -> Vec<String> {
        let interpretations = self.narrow_by_field(&records[0], index);
        if interpretations.len() < 2 {
            return interpretations;
        }
        for record in &records[1..] {
            self.narrow_by_field(record, index);
            if self.notations.len() == 1 {
                break;
            }
        }
        let value = get_trimmed_field(&records[0], index);
        if let Some(fallback) = self.fallback
            && self.notations.len() > 1
            && fallback.parse_value(value).is_some_and(|interpretation| interpretation == value)
        {
            (self.notations, self.reason) = (vec![fallback], format!("{value:?} on line {}", records[0].line));
        }
        self.narrow_by_field(&records[0], index)
    }

    fn describe_error(&self, value: &str, interpretations: &[String]) -> String {
        let setting = N::SETTING_NAME;
        if interpretations.is_empty() {
            return format!(
                "contradicts {}. Use one notation in the column, and set `format.{setting}` to it",
                self.reason
            );
        }
        let describe_choice =
            |notation: &N| Some(format!("{:?} for {}", notation.get_setting_value(), notation.parse_value(value)?));
        let choices: Vec<String> = self.notations.iter().filter_map(describe_choice).collect();
        format!("is ambiguous. Set `format.{setting}` to {}", choices.join(", or "))
    }
}

struct Column {
    index: usize,
    /// Unknown until a value depends on it.
    column_type: Option<ColumnType>,
    date_orders: Candidates<DateOrder>,
    decimal_separators: Candidates<DecimalSeparator>,
}

pub struct Converter<'a> {
    header: &'a Header,
    columns: Vec<Column>,
}

impl<'a> Converter<'a> {
    pub fn new(header: &'a Header, format: Format) -> Self {
        // Locales with a decimal comma separate fields with another character.
        let fallback = (header.get_separator() == ',').then_some(DecimalSeparator::Point);
        let create_column = |index| Column {
            index,
            column_type: None,
            date_orders: Candidates::new(format.date_order, None),
            decimal_separators: Candidates::new(format.decimal_separator, fallback),
        };
        let indexes = (0..header.columns.len()).filter(|index| header.columns[*index].is_some());
        Self { header, columns: indexes.map(create_column).collect() }
    }

    pub fn convert_rows(&mut self, records: &mut [Record]) -> Result<()> {
        for row_index in 0..records.len() {
            let checks_text = may_need_normalization(records[row_index].get_text());
            for column in &mut self.columns {
                let mut replacement = column.convert_field(&records[row_index..], self.header)?;
                if replacement.is_none() && checks_text {
                    replacement = normalize_text(&records[row_index], column.index);
                }
                if let Some(replacement) = replacement {
                    records[row_index].replacements.push((column.index, replacement));
                }
            }
        }
        Ok(())
    }
}

impl Column {
    /// The replacement for this column's field in `records[0]`, if it needs one.
    fn convert_field(&mut self, records: &[Record], header: &Header) -> Result<Option<String>> {
        let (record, index) = (&records[0], self.index);
        let field = record.get_field(index);
        if self.column_type == Some(ColumnType::Other)
            || !may_need_conversion(field)
            || self.decimal_separators.notations == [DecimalSeparator::Point] && is_plain_decimal(field)
        {
            return Ok(None);
        }
        let value = get_trimmed_field(record, index);
        let (value_type, interpretations) = if may_be_number(value) && is_valid::<DecimalSeparator>(value) {
            (ColumnType::Number, self.decimal_separators.resolve_field(records, index))
        } else if may_be_date(value) && is_valid::<DateOrder>(value) {
            (ColumnType::Date, self.date_orders.resolve_field(records, index))
        } else {
            return Ok(None);
        };
        if interpretations == [value] {
            return Ok(None);
        }
        if self.column_type.is_none() {
            self.column_type = Some(probe_column_type(header, record, index, may_need_conversion)?);
        }
        let cause = match &interpretations[..] {
            _ if self.column_type != Some(value_type) => return Ok(None),
            [interpretation] => return Ok(Some(interpretation.clone())),
            _ if value_type == ColumnType::Date => self.date_orders.describe_error(value, &interpretations),
            _ => self.decimal_separators.describe_error(value, &interpretations),
        };
        Err(Error::fail(format!("line {}: {value:?} in the column {:?} {cause}", record.line, header.get_name(index))))
    }
}

fn is_valid<N: Notation>(value: &str) -> bool {
    N::ALL.iter().any(|notation| notation.parse_value(value).is_some())
}

/// Cheaply excludes text, integers and ISO dates, which is nearly every field of a large file.
fn may_need_conversion(field: &str) -> bool {
    match field.as_bytes() {
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', _, ..] => false,
        // 0xC2 starts a no-break space, and 0xE2 a minus sign.
        [b'0'..=b'9' | b'-' | b'+' | b'(' | b'.' | b',' | 0xC2 | 0xE2, ..] => {
            field.len() <= 64 && !is_digits(field.strip_prefix('-').unwrap_or(field))
        }
        [first, second, third, .., _] => matches!(
            &[first | 0x20, second | 0x20, third | 0x20],
            b"mon" | b"tue" | b"wed" | b"thu" | b"fri" | b"sat" | b"sun"
        ),
        _ => false,
    }
}

fn is_plain_decimal(value: &str) -> bool {
    let magnitude = value.strip_prefix('-').unwrap_or(value);
    let integer_length = magnitude.bytes().take_while(u8::is_ascii_digit).count();
    magnitude[integer_length..].strip_prefix('.').is_some_and(is_digits)
}

/// Text that is pasted from a web page has no-break spaces around it.
fn get_trimmed_field(record: &Record, index: usize) -> &str {
    record.get_field(index).trim_matches([' ', '\u{A0}'])
}

/// Looks for the first UTF-8 byte of a no-break space, a combining accent, a Hangul jamo or a kana voicing mark.
fn may_need_normalization(text: &str) -> bool {
    let bytes = text.as_bytes();
    !text.is_ascii() && (memchr3(0xC2, 0xCC, 0xCD, bytes).is_some() || memchr2(0xE1, 0xE3, bytes).is_some())
}

/// Composes a letter and its combining accent, as macOS may save them, so that equal text compares equal.
fn normalize_text(record: &Record, index: usize) -> Option<String> {
    let value = get_trimmed_field(record, index);
    if may_need_normalization(value) && is_nfc_quick(value.chars()) == IsNormalized::Maybe {
        return Some(value.nfc().collect());
    }
    (value.len() < record.get_field(index).len()).then(|| value.into())
}
