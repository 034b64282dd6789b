//! Checks that text is JSON that `jsonb` can store and return, without building the value in memory.

use std::fmt;

use bytesize::ByteSize;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Returns the value's length as Postgres renders it, which is what every size limit counts.
/// serde_json itself rejects nesting deeper than 127 levels, lone surrogates and numbers beyond f64.
pub(crate) fn validate_json(text: &str, max_bytes: usize) -> serde_json::Result<usize> {
    serde_json::from_str::<Storable>(text)?;
    match measure_rendered_length(text.as_bytes()) {
        length if length <= max_bytes => Ok(length),
        length => Err(serde_json::Error::custom(format!(
            "Postgres would render it as {length} bytes, and the limit is {}. Postgres writes numbers without an \
             exponent, and a space after each comma and colon. Store large data elsewhere, and pass a reference to it",
            ByteSize(max_bytes as u64)
        ))),
    }
}

/// `text` is valid JSON. A repeated key is counted each time, although `jsonb` keeps only the last.
fn measure_rendered_length(mut text: &[u8]) -> usize {
    let mut length = 0_usize;
    while let Some(first) = text.first() {
        let (written, rendered) = match first {
            b'"' => measure_string(text),
            b'-' | b'0'..=b'9' => measure_number(text),
            b',' | b':' => (1, 2),
            _ => (1, usize::from(!first.is_ascii_whitespace())),
        };
        (text, length) = (&text[written..], length.saturating_add(rendered));
    }
    length
}

/// Returns the length of the string that `text` starts with, as written and as rendered.
fn measure_string(text: &[u8]) -> (usize, usize) {
    let (mut index, mut saved_bytes) = (1, 0);
    loop {
        index += text[index..].iter().position(|byte| matches!(byte, b'"' | b'\\')).expect("the string is closed");
        let (written, rendered) = match text[index..] {
            [b'"', ..] => return (index + 1, index + 1 - saved_bytes),
            [_, b'/', ..] => (2, 1),
            [_, b'u', ..] => match u16::from_str_radix(&String::from_utf8_lossy(&text[index + 2..index + 6]), 16) {
                Ok(0x08..=0x0a | 0x0c | 0x0d | 0x22 | 0x5c | 0x80..0x800 | 0xd800..0xe000) => (6, 2),
                Ok(0x20..0x80) => (6, 1),
                Ok(0x800..) => (6, 3),
                _ => (6, 6),
            },
            _ => (2, 2),
        };
        (index, saved_bytes) = (index + written, saved_bytes + written - rendered);
    }
}

/// Returns the length of the number that `text` starts with, as written and as rendered.
fn measure_number(text: &[u8]) -> (usize, usize) {
    let written = text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')).count();
    let number = str::from_utf8(&text[..written]).expect("it is ASCII");
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let Ok(exponent) = exponent.parse::<i32>().map(i64::from) else { return (written, usize::MAX) };
    let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = integer_part.trim_start_matches('-').bytes().chain(fraction.bytes());
    let significant_count = digits.skip_while(|digit| *digit == b'0').count() as i64;
    let scale = fraction.len() as i64 - exponent;
    let integer_length = match significant_count {
        0 => 1,
        _ => (significant_count - scale).max(1) + i64::from(integer_part.starts_with('-')),
    };
    (written, (integer_length + if scale > 0 { scale + 1 } else { 0 }) as usize)
}

/// Deserializes from any JSON value without a NUL character, and discards it.
struct Storable;

impl<'de> Deserialize<'de> for Storable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept_values {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Storable {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept_values!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        if text.contains('\0') { Err(E::custom("a string contains a NUL character")) } else { Ok(self) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        while entries.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::validate_json;

    #[test]
    fn measures_length_as_postgres_renders_it() {
        for (written, rendered) in [
            (r#" {"a":[1 ,true,false,null]}"#, r#"{"a": [1, true, false, null]}"#),
            (r#""\u0041\/\u00e9\ud83d\ude00\u20ac\u000a\u0001\"é""#, r#""A/é😀€\n\u0001\"é""#),
            ("[1e-5,-1.50E+3,12.345e1,0.05e1]", "[0.00001, -1500, 123.45, 0.5]"),
            ("[-0,0e9,-0.00,0e-3,100]", "[0, 0, 0.00, 0.000, 100]"),
        ] {
            assert_eq!(validate_json(written, rendered.len()).unwrap(), rendered.len(), "{written}");
            assert!(validate_json(written, rendered.len() - 1).is_err());
        }
    }
}
