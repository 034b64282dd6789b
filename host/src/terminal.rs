//! Escapes untrusted text from jobs and plugins, so that it cannot inject terminal control sequences.

/// Escapes control characters, including line breaks.
pub fn escape_line(text: &str) -> String {
    escape_control_characters(text, &[])
}

/// Preserves line breaks and tabs. Every line is indented, so that none can be mistaken for this program's output.
pub fn indent_block(text: &str, indent: &str) -> String {
    let indent_line = |line| format!("{indent}{}", escape_control_characters(line, &['\t']));
    text.trim_end().lines().map(indent_line).collect::<Vec<_>>().join("\n")
}

/// Escapes `text` as one line, and replaces everything after `max_length` characters with an ellipsis.
pub fn truncate_line(text: &str, max_length: usize) -> String {
    let escaped = escape_line(&text.chars().take(max_length + 1).collect::<String>());
    match escaped.char_indices().nth(max_length) {
        Some((end_offset, _)) => format!("{}…", &escaped[..end_offset]),
        None => escaped,
    }
}

/// The result is still valid JSON. JSON strings already escape the control characters below DEL.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7F}'..='\u{9F}' => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            '\r' => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn escape_control_characters(text: &str, allowed_characters: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let is_bidi_control = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if (character.is_control() || is_bidi_control) && !allowed_characters.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
