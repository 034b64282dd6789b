//! Text that a database of any encoding can store.

pub fn escape_non_ascii(text: &str) -> String {
    let escape = |character: char| match character {
        '\0' => '?'.to_string(),
        '\x01'..='\x7f' => character.to_string(),
        _ => character.escape_unicode().to_string(),
    };
    text.chars().map(escape).collect()
}
