//! Keeps secrets out of the logs, errors and values that are stored in the database.

use std::sync::Arc;

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{HostCallError, require};

const PLACEHOLDER: &str = "[secret]";
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Clones share their patterns.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Each secret that the instance may have received: verbatim, JSON-escaped and percent-encoded.
    patterns: Arc<Mutex<Vec<String>>>,
}

impl Redactor {
    pub fn add_secret(&self, secret: &str) {
        let mut patterns = self.patterns.lock();
        if patterns.iter().any(|pattern| pattern == secret) {
            return;
        }
        let json_string = serde_json::Value::from(secret).to_string();
        let percent_encoded = utf8_percent_encode(secret, ESCAPED_IN_URLS).to_string();
        patterns.extend([secret.into(), json_string[1..json_string.len() - 1].into(), percent_encoded]);
        // Longest first, so that a pattern that contains another is replaced completely.
        patterns.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
        patterns.dedup();
    }

    pub fn get_max_pattern_length(&self) -> usize {
        self.patterns.lock().first().map_or(0, String::len)
    }

    pub fn redact_text(&self, text: String) -> String {
        self.patterns.lock().iter().fold(text, |text, pattern| text.replace(pattern, PLACEHOLDER))
    }

    /// For a value that a later attempt or job reads, which redaction would corrupt. The error names `description`.
    pub fn require_no_secret(&self, text: &str, description: &str) -> Result<(), HostCallError> {
        require!(
            !self.patterns.lock().iter().any(|pattern| text.contains(pattern)),
            "{description} contains a secret, and would be stored. Remove the secret from it"
        );
        Ok(())
    }
}
