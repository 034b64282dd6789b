//! The job's args and the plugin's `[config]`.

use serde::Deserialize;

use crate::notation::{DateOrder, DecimalSeparator};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    /// A path inside the directory `uploads`.
    pub file: Option<String>,
    pub url: Option<String>,
    /// An encoding such as `windows-1252`, for a file that is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    #[serde(default)]
    pub format: Format,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub required: Vec<String>,
    #[serde(default)]
    pub optional: Vec<String>,
    #[serde(default)]
    pub ignore_other_columns: bool,
    #[serde(default)]
    pub format: Format,
}

/// Settings that resolve ambiguities in a file.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Format {
    pub date_order: Option<DateOrder>,
    pub decimal_separator: Option<DecimalSeparator>,
    /// The number of rows to skip at the end of the file.
    pub footer_rows: Option<u8>,
    pub allow_short_rows: Option<bool>,
    pub allow_total_rows: Option<bool>,
    pub allow_rows_in_values: Option<bool>,
}

impl Format {
    pub fn apply_defaults(self, defaults: Self) -> Self {
        Self {
            date_order: self.date_order.or(defaults.date_order),
            decimal_separator: self.decimal_separator.or(defaults.decimal_separator),
            footer_rows: self.footer_rows.or(defaults.footer_rows),
            allow_short_rows: self.allow_short_rows.or(defaults.allow_short_rows),
            allow_total_rows: self.allow_total_rows.or(defaults.allow_total_rows),
            allow_rows_in_values: self.allow_rows_in_values.or(defaults.allow_rows_in_values),
        }
    }
}
