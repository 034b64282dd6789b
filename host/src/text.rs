//! Decodes and parses the text files that users write.

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// Decodes UTF-8, unless a byte order mark specifies another encoding.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "the file is not UTF-8. Save it as UTF-8");
    Ok(text.into_owned())
}

/// An error contains the line number but not the line, which may contain a password.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let error_offset = error.span().map_or(0, |span| span.start);
        let line_number = text.bytes().take(error_offset).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("line {line_number}: {}", error.message().trim_end().replace("unknown field", "unknown setting"))
    })
}
