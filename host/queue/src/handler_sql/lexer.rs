//! Finds token boundaries in SQL, so that text inside a quote or a comment is never parsed as a parameter.

fn is_identifier_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

/// Returns the length of the token at the start of `text`, or `None` if a quote or comment is unterminated.
pub(super) fn measure_token(text: &str) -> Option<usize> {
    let find_identifier_end = |start: usize, allows_dollar: bool| {
        text[start..]
            .find(|next| !(is_identifier_character(next) || allows_dollar && next == '$'))
            .map_or(text.len(), |length| start + length)
    };
    match text.as_bytes() {
        [b'-', b'-', ..] => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => {
            let (mut depth, mut end) = (1, 2);
            while depth > 0 {
                let depth_change = match text.as_bytes().get(end..end + 2)? {
                    b"/*" => 1,
                    b"*/" => -1,
                    _ => 0,
                };
                (depth, end) = (depth + depth_change, end + if depth_change == 0 { 1 } else { 2 });
            }
            Some(end)
        }
        [b'e' | b'E', b'\'', ..] => {
            let mut end = 2;
            loop {
                match text.as_bytes().get(end..)? {
                    [b'\\', _, ..] | [b'\'', b'\'', ..] => end += 2,
                    [b'\'', ..] => return Some(end + 1),
                    _ => end += 1,
                }
            }
        }
        [quote @ (b'\'' | b'"'), ..] => Some(text[1..].find(char::from(*quote))? + 2),
        [b'$', ..] if text[find_identifier_end(1, false)..].starts_with('$') => {
            let tag = &text[..=find_identifier_end(1, false)];
            Some(text[tag.len()..].find(tag)? + 2 * tag.len())
        }
        [b'$', ..] => Some(find_identifier_end(1, false)),
        _ => Some(find_identifier_end(0, true).max(1)),
    }
}
