//! Bounds and escapes text that a guest supplied.

const TRUNCATION_MARKER: &str = " [truncated]";
const MAX_QUOTED_BYTES: usize = 300;

/// Truncates `text` to at most `max_bytes`, including the marker that it appends.
pub(crate) fn truncate_text(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes - TRUNCATION_MARKER.len()));
        text.push_str(TRUNCATION_MARKER);
        text.shrink_to_fit();
    }
    text
}

/// Formats `text` as a TOML string, so that a guest cannot inject settings into a suggested line.
pub(crate) fn quote_toml_string(text: &str) -> String {
    serde_json::Value::from(truncate_text(text.into(), MAX_QUOTED_BYTES)).to_string()
}
