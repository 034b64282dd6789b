//! Parses dates and numbers in regional notations into the text that Postgres reads unambiguously.

use serde::Deserialize;

/// One interpretation of a date or a number.
pub trait Notation: Copy + PartialEq + 'static {
    const ALL: &[Self];
    /// The key under `format` that selects one.
    const SETTING_NAME: &str;

    fn get_setting_value(self) -> &'static str;

    /// The canonical text, or none if `value` is not valid in this notation.
    fn parse_value(self, value: &str) -> Option<String>;
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl Notation for DateOrder {
    const ALL: &[Self] = &[Self::Dmy, Self::Mdy, Self::Ymd];
    const SETTING_NAME: &str = "date_order";

    fn get_setting_value(self) -> &'static str {
        match self {
            Self::Dmy => "dmy",
            Self::Mdy => "mdy",
            Self::Ymd => "ymd",
        }
    }

    /// Keeps a weekday or a time around the date. A date that starts with a four-digit year needs no notation.
    fn parse_value(self, value: &str) -> Option<String> {
        let (prefix, date) = split_prefix(value);
        let (parts, suffix) = split_date(date)?;
        let [year, month, day] = match self {
            Self::Dmy => [parts[2], parts[1], parts[0]],
            Self::Mdy => [parts[2], parts[0], parts[1]],
            Self::Ymd => parts,
        };
        if parts[0].len() > 2 || month.len() > 2 || day.len() > 2 {
            return None;
        }
        let year = match (year.len(), year.parse::<u16>().ok()?) {
            (4, year) => year,
            // Postgres applies the same pivot.
            (2, year @ ..70) => 2000 + year,
            (2, year) => 1900 + year,
            _ => return None,
        };
        let (month @ 1..=12, day @ 1..=31) = (month.parse::<u8>().ok()?, day.parse::<u8>().ok()?) else { return None };
        // Postgres requires the date to precede a weekday.
        Some(format!("{year:04}-{month:02}-{day:02}{suffix} {prefix}").trim_end().into())
    }
}

/// A fast prefilter that accepts every date, in any order.
pub fn may_be_date(value: &str) -> bool {
    split_date(split_prefix(value).1).is_some()
}

/// Splits off the leading words that are a weekday or a time, such as `Sat 10:15 PM `.
fn split_prefix(value: &str) -> (&str, &str) {
    let mut rest = value;
    while matches!(rest.as_bytes(), [b'A'..=b'z', ..] | [_, b':', ..] | [_, _, b':', ..])
        && let Some((_, next_word)) = rest.split_once(' ')
    {
        rest = next_word;
    }
    value.split_at(value.len() - rest.len())
}

/// Three runs of digits at the start of `text`, and the text after them.
fn split_date(text: &str) -> Option<([&str; 3], &str)> {
    let (mut parts, mut rest) = ([""; 3], text);
    for (index, part) in parts.iter_mut().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix(['.', '/', '-', ' '])?.trim_ascii_start();
        }
        (*part, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if part.is_empty() {
            return None;
        }
    }
    // Croatian and Serbian dates end with a period.
    rest = rest.strip_prefix('.').unwrap_or(rest);
    (rest.is_empty() || rest.starts_with([' ', ',', 'T'])).then_some((parts, rest))
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum DecimalSeparator {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl Notation for DecimalSeparator {
    const ALL: &[Self] = &[Self::Point, Self::Comma];
    const SETTING_NAME: &str = "decimal_separator";

    fn get_setting_value(self) -> &'static str {
        match self {
            Self::Point => ".",
            Self::Comma => ",",
        }
    }

    fn parse_value(self, value: &str) -> Option<String> {
        let negated = (value.strip_prefix(['-', '−']))
            .or_else(|| value.strip_suffix('-'))
            .or_else(|| value.strip_prefix('(')?.strip_suffix(')'));
        let (sign, magnitude) = match (negated, value.strip_prefix('+')) {
            (Some(magnitude), _) => ("-", magnitude),
            (None, Some(magnitude)) => ("+", magnitude),
            (None, None) => ("", value),
        };
        let exponent_index = magnitude.bytes().position(|byte| byte | 0x20 == b'e');
        let (mantissa, exponent) = magnitude.split_at(exponent_index.unwrap_or(magnitude.len()));
        let separator_index = mantissa.bytes().position(|byte| [byte] == self.get_setting_value().as_bytes());
        let (integer, fraction) =
            separator_index.map_or((mantissa, ""), |index| (&mantissa[..index], &mantissa[index + 1..]));
        let is_valid = is_digits(fraction)
            && integer.len() + fraction.len() > 0
            && (exponent.is_empty() || exponent[1..].parse::<i32>().is_ok() && is_digits(integer));
        let point = if fraction.is_empty() { "" } else { "." };
        is_valid.then(|| Some(format!("{sign}{}{point}{fraction}{exponent}", remove_grouping(integer)?)))?
    }
}

/// A fast prefilter that accepts every number, with any separator.
pub fn may_be_number(value: &str) -> bool {
    value.bytes().all(|byte| !matches!(byte | 0x20, b'a'..=b'd' | b'f'..=b'z' | b':' | b'/'))
}

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Accepts groups of three digits, and the Indian groups of two before the last.
fn remove_grouping(integer: &str) -> Option<String> {
    // Most text that is not a number fails here, before any allocation.
    match integer.bytes().rev().take_while(u8::is_ascii_digit).count() {
        digit_count if digit_count == integer.len() => return Some(integer.into()),
        3 => {}
        _ => return None,
    }
    let separator = integer.chars().find(|character| !character.is_ascii_digit())?;
    let groups: Vec<&str> = integer.split(separator).collect();
    let [first, middle @ .., _] = &groups[..] else { return None };
    let has_group_length = |length| first.len() <= length && middle.iter().all(|group| group.len() == length);
    let is_valid = ".,'’ \u{A0}\u{2009}\u{202F}".contains(separator)
        && groups.iter().all(|group| is_digits(group))
        && first.starts_with(|digit| digit != '0')
        && (has_group_length(3) || separator == ',' && has_group_length(2));
    is_valid.then(|| groups.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_interpretations<N: Notation>(value: &str) -> Vec<String> {
        N::ALL.iter().map(|notation| notation.parse_value(value).unwrap_or_default()).collect()
    }

    #[test]
    fn numbers_parse_only_with_valid_grouping() {
        for (value, expected) in [
            ("1.250", ["1.250", "1250"]),
            ("1,250", ["1250", "1.250"]),
            ("0.250", ["0.250", ""]),
            ("1250.000", ["1250.000", ""]),
            ("12,50", ["", "12.50"]),
            (",5", ["", ".5"]),
            ("1.234.567,89", ["", "1234567.89"]),
            ("12,34,567.5", ["1234567.5", ""]),
            ("1'234.5", ["1234.5", ""]),
            ("1\u{202F}234", ["1234", "1234"]),
            ("(1,234.50)", ["-1234.50", ""]),
            ("12,5-", ["", "-12.5"]),
            ("−3", ["-3", "-3"]),
            ("1.250E+03", ["1.250E+03", ""]),
            ("1,5e-3", ["", "1.5e-3"]),
            ("1,2,3", ["", ""]),
            ("1.234 567", ["", ""]),
            ("12 kg", ["", ""]),
            ("-", ["", ""]),
        ] {
            assert_eq!(list_interpretations::<DecimalSeparator>(value), expected, "{value}");
        }
    }

    #[test]
    fn dates_parse_in_each_valid_order() {
        for (value, expected) in [
            ("03.04.2027", ["2027-04-03", "2027-03-04", ""]),
            ("3. 4. 2027.", ["2027-04-03", "2027-03-04", ""]),
            ("12/25/2026 8:05 PM", ["", "2026-12-25 8:05 PM", ""]),
            ("10:15 25-12-2026", ["2026-12-25 10:15", "", ""]),
            ("03/04/27", ["2027-04-03", "2027-03-04", "2003-04-27"]),
            ("25/12/85", ["1985-12-25", "", ""]),
            ("2027/04/03", ["", "", ""]),
            ("2027 04 03 10", ["", "", ""]),
            ("13/13/2027", ["", "", ""]),
            ("1.2.3", ["", "", ""]),
        ] {
            assert_eq!(list_interpretations::<DateOrder>(value), expected, "{value}");
        }
    }
}
