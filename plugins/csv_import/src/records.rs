//! Reads records in constant memory, and tracks the line number at which each begins.

use std::io::{BufRead, BufReader, Read};

use csv_core::{ReadRecordResult, ReaderBuilder};
use memchr::{memchr, memchr2, memchr2_iter};
use wasmill_sdk::{Error, Result};

const MAX_RECORD_BYTES: usize = 1 << 20;
const MAX_EXCERPT_CHARS: usize = 200;
pub const QUOTE_HINT: &str = "Add the closing quote. Inside a quoted value, write \"\" for a quote";

#[derive(Default)]
pub struct Record {
    pub line: u64,
    pub last_line: u64,
    pub separator: char,
    /// Values to import instead of the fields at these indexes, in index order.
    pub replacements: Vec<(usize, String)>,
    text: String,
    field_ends: Vec<usize>,
}

impl Record {
    pub fn get_field_count(&self) -> usize {
        self.field_ends.len()
    }

    pub fn get_byte_count(&self) -> usize {
        self.text.len()
    }

    /// All fields, concatenated without separators.
    pub fn get_text(&self) -> &str {
        &self.text
    }

    /// Trimmed, and otherwise as in the file. Empty if `index` is past the last field.
    pub fn get_field(&self, index: usize) -> &str {
        let Some(end) = self.field_ends.get(index) else { return "" };
        self.text[index.checked_sub(1).map_or(0, |previous| self.field_ends[previous])..*end].trim_ascii()
    }

    pub fn iter_fields(&self) -> impl Iterator<Item = &str> {
        (0..self.get_field_count()).map(|index| self.get_field(index))
    }

    /// The field's replacement if it has one, or else the field.
    pub fn get_value(&self, index: usize) -> &str {
        match self.replacements.binary_search_by_key(&index, |(index, _)| *index) {
            Ok(position) => &self.replacements[position].1,
            Err(_) => self.get_field(index),
        }
    }

    pub fn count_values(&self) -> usize {
        self.iter_fields().filter(|field| !field.is_empty()).count()
    }

    pub fn format_excerpt(&self) -> String {
        truncate_text(&format!("{:?}", self.iter_fields().collect::<Vec<_>>()))
    }
}

fn truncate_text(text: &str) -> String {
    match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

pub struct RecordReader<R> {
    source: BufReader<R>,
    parser: csv_core::Reader,
    separator: u8,
    /// The current line, with its line terminator normalized to a line feed.
    line: Vec<u8>,
    line_number: u64,
    is_after_carriage_return: bool,
    /// The line number and the byte index of a quote that is not closed yet.
    open_quote: Option<(u64, usize)>,
    /// That quote's line, once reading has moved past it.
    opening_line: Vec<u8>,
    text: Vec<u8>,
    field_ends: Vec<usize>,
}

impl<R: Read> RecordReader<R> {
    pub fn new(source: R) -> Self {
        let (source, parser) = (BufReader::with_capacity(256 << 10, source), csv_core::Reader::new());
        let (text, field_ends) = (vec![0; MAX_RECORD_BYTES], vec![0; 16_384]);
        Self {
            source,
            parser,
            separator: b',',
            line: Vec::new(),
            line_number: 0,
            is_after_carriage_return: false,
            open_quote: None,
            opening_line: Vec::new(),
            text,
            field_ends,
        }
    }

    pub fn set_separator(&mut self, separator: u8) {
        (self.parser, self.separator) = (ReaderBuilder::new().delimiter(separator).build(), separator);
    }

    /// Returns the next line that is not blank.
    pub fn read_nonblank_line(&mut self) -> Result<Option<&[u8]>> {
        while self.read_line()? {
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(&self.line));
            }
        }
        Ok(None)
    }

    fn read_line(&mut self) -> Result<bool> {
        if self.open_quote.is_some_and(|(line, _)| line == self.line_number) {
            std::mem::swap(&mut self.line, &mut self.opening_line);
        }
        self.line.clear();
        self.line_number += 1;
        loop {
            let buffer = self.source.fill_buf()?;
            if std::mem::take(&mut self.is_after_carriage_return) && buffer.first() == Some(&b'\n') {
                self.source.consume(1);
                continue;
            }
            let end = memchr2(b'\n', b'\r', buffer);
            let (length, is_end_of_file) = (end.unwrap_or(buffer.len()), buffer.is_empty());
            self.line.extend_from_slice(&buffer[..length]);
            self.is_after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if self.line.len() > MAX_RECORD_BYTES {
                return Err(Error::fail(format!("line {} is over 1 MiB long. Is this a CSV file?", self.line_number)));
            }
            if end.is_some() || is_end_of_file {
                self.line.push(b'\n');
                return Ok(!is_end_of_file || self.line.len() > 1);
            }
        }
    }

    /// Skips rows whose fields are all empty. Returns false at the end of the file.
    pub fn read_record(&mut self, record: &mut Record) -> Result<bool> {
        while self.read_nonblank_line()?.is_some() {
            self.parse_current_record(record)?;
            if !record.text.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Parses the record that begins on the current line.
    pub fn parse_current_record(&mut self, record: &mut Record) -> Result<()> {
        let line = self.line_number;
        let is_unquoted = self.line.len() < self.field_ends.len() && memchr(b'"', &self.line).is_none();
        let (byte_count, field_count) = if is_unquoted { self.split_unquoted_line() } else { self.parse_fields()? };
        let text = str::from_utf8(&self.text[..byte_count])
            .ok()
            .filter(|text| self.field_ends[..field_count].iter().all(|end| text.is_char_boundary(*end)));
        let text = text.ok_or_else(|| {
            Error::fail(format!(
                "line {line} is not UTF-8. Save the file as CSV UTF-8, or pass its `encoding`, such as windows-1252"
            ))
        })?;
        (record.line, record.last_line, record.separator) = (line, self.line_number, self.separator.into());
        record.replacements.clear();
        text.clone_into(&mut record.text);
        self.field_ends[..field_count].clone_into(&mut record.field_ends);
        Ok(())
    }

    /// Equivalent to `parse_fields` for a line without quotes, and several times faster.
    fn split_unquoted_line(&mut self) -> (usize, usize) {
        let (mut start, mut byte_count, mut field_count) = (0, 0, 0);
        for end in memchr2_iter(self.separator, b'\n', &self.line) {
            self.text[byte_count..][..end - start].copy_from_slice(&self.line[start..end]);
            byte_count += end - start;
            self.field_ends[field_count] = byte_count;
            (start, field_count) = (end + 1, field_count + 1);
        }
        (byte_count, field_count)
    }

    /// Fills `text` and `field_ends`, and returns their lengths.
    fn parse_fields(&mut self) -> Result<(usize, usize)> {
        let (line, mut byte_count, mut field_count) = (self.line_number, 0, 0);
        loop {
            if !self.scan_quotes() {
                return Err(self.describe_unmatched_quote(true));
            }
            let (result, _, added_byte_count, added_field_count) =
                self.parser.read_record(&self.line, &mut self.text[byte_count..], &mut self.field_ends[field_count..]);
            (byte_count, field_count) = (byte_count + added_byte_count, field_count + added_field_count);
            match result {
                ReadRecordResult::Record => return Ok((byte_count, field_count)),
                ReadRecordResult::InputEmpty if self.read_line()? => {}
                ReadRecordResult::OutputEndsFull => {
                    return Err(Error::fail(format!("line {line} has too many values")));
                }
                _ if self.open_quote.is_some() => return Err(self.describe_unmatched_quote(false)),
                _ => return Err(Error::fail(format!("the row on line {line} is over 1 MiB long"))),
            }
        }
    }

    /// Tracks the quotes of the current line, because the parser accepts text after a closing quote, and so pairs
    /// an unmatched quote with the next opening one. Returns false if there is such text.
    fn scan_quotes(&mut self) -> bool {
        let separator = self.separator;
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && **byte != separator;
        let mut index = 0;
        while let Some(offset) = memchr(b'"', &self.line[index..]) {
            index += offset;
            if self.open_quote.is_none() {
                let field_start = index - self.line[..index].iter().rev().take_while(is_padding).count();
                if field_start == 0 || self.line[field_start - 1] == separator {
                    // The parser treats a quote after padding as text. Values are trimmed, so the padding can move inside.
                    self.line.swap(field_start, index);
                    self.open_quote = Some((self.line_number, field_start));
                }
            } else if self.line[index + 1] == b'"' {
                index += 1;
            } else if self.line[index + 1..]
                .iter()
                .find(|byte| !is_padding(byte))
                .is_some_and(|byte| [separator, b'\n'].contains(byte))
            {
                self.open_quote = None;
            } else {
                return false;
            }
            index += 1;
        }
        true
    }

    fn describe_unmatched_quote(&self, has_next_quote: bool) -> Error {
        let (line, quote_index) = self.open_quote.unwrap_or_default();
        let opening_line = if line == self.line_number { &self.line } else { &self.opening_line };
        let excerpt = truncate_text(String::from_utf8_lossy(&opening_line[quote_index..]).trim_end());
        let cause = match has_next_quote {
            true if line == self.line_number => " at the end of its value".into(),
            true => format!(" before the next quote, on line {}", self.line_number),
            false => String::new(),
        };
        Error::fail(format!("line {line} opens a quote that is not closed{cause}: {excerpt}. {QUOTE_HINT}"))
    }
}
